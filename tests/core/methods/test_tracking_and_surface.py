"""Generated footage with known motion, motion blur, noise and a passing occlusion.

Run as a script, it measures accuracy on ten clips that the methods were not developed on.
"""

import cv2
import numpy as np
import pytest

from gazekin.core.methods import surface, tracking

SIZE = (640, 360)
PX_PER_DEG = 8  # a camera that sees about 70° across
FRAMES = 90


def collage(seed, size, shapes, largest):
    random = np.random.default_rng(seed)
    picture = cv2.resize(random.integers(40, 215, (4, 4, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
    for _ in range(shapes):
        vertices = random.uniform(0, size) + random.uniform(-largest, largest, (3, 2))
        cv2.fillPoly(picture, [vertices.astype(int)], random.integers(0, 255, 3).tolist(), cv2.LINE_AA)
    return picture


def corners_of(picture):
    return np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * np.float32(picture.shape[1::-1])


def film(seed, picture, width, cover_width):
    """Frames of a picture that sways, turns, tilts and nears over a panning background, and its places."""
    random = np.random.default_rng(seed)
    background, cover = (
        collage(seed + 100, (900, 500), 300, 50),
        collage(seed + 200, (cover_width, 360), 6, 60),
    )
    phases = random.uniform(0, 2 * np.pi, 6)
    unit = (corners_of(picture) - corners_of(picture).mean(axis=0)) / picture.shape[1] @ (1, 1j)

    def place(frame):
        x, y, size, turn, tilt, shake = np.sin(np.array([1.9, 2.7, 1.3, 1.1, 1.7, 11]) * frame / 30 + phases)
        shape = unit * (1 + 0.25 * tilt * unit.real) * width * (1 + 0.25 * size) * np.exp(0.2j * turn)
        shape = shape + complex(320 + 130 * x + 9 * shake, 180 + 50 * y)
        return cv2.getPerspectiveTransform(corners_of(picture), np.float32([shape.real, shape.imag]).T.copy())

    frames = []
    for frame in range(FRAMES):
        left = int(130 + 120 * np.sin(frame / 20))
        exposure = np.zeros((360, 640, 3), np.float32)
        for moment in frame + np.array([-0.35, 0, 0.35]):
            shot = background[60:420, left : left + 640].copy()
            cv2.warpPerspective(picture, place(moment), SIZE, shot, borderMode=cv2.BORDER_TRANSPARENT)
            exposure += shot
        shot = cv2.blur(exposure, (2 * (frame % 30 > 24) * 3 + 1, 3)) * (0.28 + 0.04 * np.sin(frame / 9))
        edge = int(surface.apply(place(45), corners_of(picture).mean(axis=0)[None])[0, 0]) + (frame - 48) * 14
        columns = np.arange(max(edge, 0), min(edge + cover_width, 640))
        shot[:, columns] = cover[:, columns - edge]
        frames.append(cv2.convertScaleAbs(shot + 3 * random.standard_normal((360, 640, 1), np.float32)))
    return frames, np.array([place(frame) for frame in range(FRAMES)])


def grey(picture):
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def overlaps(seed):
    thing = collage(seed, (120, 150), 25, 40)
    frames, places = film(seed, thing, 60, 70)
    true = np.float32([surface.apply(place, corners_of(thing)) for place in places])
    result = tracking.track(frames, np.array([true[0].min(axis=0), true[0].max(axis=0)]))
    found = np.float32(tracking.moved_points(true[0], result.motions))
    scores = np.zeros(FRAMES)
    for frame, shape in enumerate(found):
        shared = cv2.intersectConvexConvex(shape, true[frame])[0]
        scores[frame] = shared / (cv2.contourArea(shape) + cv2.contourArea(true[frame]) - shared)
    return scores, result


@pytest.mark.parametrize("seed", [20, 21, 22])
def test_tracking_keeps_its_overlap_through_blur_and_occlusion(seed):
    scores, result = overlaps(seed)
    assert not result.lost
    assert scores.mean() > 0.7
    assert scores[result.seen].min() > 0.7


def test_tracking_stops_where_the_object_goes():
    scene = collage(0, SIZE, 200, 50)
    with_thing = scene.copy()
    with_thing[100:160, 200:250] = collage(1, (50, 60), 20, 20)
    frames = iter([with_thing] * 5 + [scene] * 50)
    result = tracking.track(frames, np.array([[200, 100], [250, 160]]), patience=10)
    assert result.lost and len(result.motions) == 5
    assert len(list(frames)) == 39


def test_a_blank_patch_is_refused():
    with pytest.raises(tracking.TooPlain):
        tracking.track([np.full((99, 99, 3), 128, np.uint8)], np.array([[20, 20], [60, 60]]))


def test_only_the_corners_of_a_path_become_keyframes():
    times = np.arange(21.0)
    shapes = np.abs(times - 8)[:, None, None] * 5 + np.array([[0, 0], [10, 10]])
    assert tracking.needed_keyframes(times, shapes, 0.5).tolist() == [0, 8, 20]


def errors_deg(homographies, places, picture):
    """For each mapped frame, the worst error over the picture, as an angle seen from the camera."""
    grid = np.mgrid[0.05:1:0.225, 0.05:1:0.225].reshape(2, -1).T * picture.shape[1::-1]
    errors = []
    for homography, place in zip(homographies, places, strict=True):
        gaze = surface.apply(place, grid)
        errors.append(np.hypot(*(surface.apply(place @ homography, gaze) - gaze).T).max() / PX_PER_DEG)
    return np.array(errors)


def marked_sheet():
    sheet = np.full((450, 600, 3), 235, np.uint8)
    family = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    for number, (x, y) in enumerate([(15, 15), (505, 15), (505, 355), (15, 355), (260, 15), (260, 355)]):
        sheet[y : y + 80, x : x + 80] = cv2.aruco.generateImageMarker(family, number, 80)[..., None]
    return sheet


def mapping_errors(seed, method):
    picture = collage(seed, (600, 450), 250, 45) if method == "features" else marked_sheet()
    frames, places = film(seed, picture, 280, 110)
    if method == "features":
        homographies = surface.locate_by_features(map(grey, frames), grey(picture))
    else:
        layout = surface.find_markers(grey(picture))
        homographies = surface.locate_by_markers(map(grey, frames), layout, (600, 450))
    return errors_deg(homographies, places, picture)


@pytest.mark.parametrize("method", ["features", "markers"])
@pytest.mark.parametrize("seed", [20, 21])
def test_nearly_every_mapped_frame_is_within_a_degree(seed, method):
    errors = mapping_errors(seed, method)
    mapped = np.isfinite(errors)
    assert mapped.mean() > (0.9 if method == "features" else 0.5)  # the cover and the blur hide markers
    assert np.mean(errors[mapped] < 1) > 0.98


def test_frames_without_the_surface_are_lost_and_its_return_is_caught_at_once():
    picture, room = grey(collage(0, (300, 225), 200, 25)), grey(collage(1, SIZE, 300, 50))
    hung = room.copy()
    hung[60:285, 100:400] = picture
    present = np.repeat([False, True, False, True], [3, 9, 11, 10])
    homographies = surface.locate_by_features([hung if there else room for there in present], picture)
    assert np.array_equal(np.isfinite(homographies[:, 0, 0]), present)
    assert surface.apply(homographies[-1], np.array([[150, 100]])) == pytest.approx(
        np.array([[50, 40]]), abs=0.5
    )


def test_a_blank_picture_is_refused():
    with pytest.raises(surface.NoFeatures):
        surface.locate_by_features([], np.full((300, 400), 255, np.uint8))


if __name__ == "__main__":
    runs = [overlaps(seed) for seed in range(30, 40)]
    scores = np.concatenate([scores for scores, _ in runs])
    print(
        f"tracking: mean IoU {scores.mean():.2f}, {np.mean(scores >= 0.7):.1%} of frames at 0.7 or more,",
        end=" ",
    )
    print(
        f"worst clip {min(clip.mean() for clip, _ in runs):.2f}, {sum(run.lost for _, run in runs)} clips lost"
    )
    for method in ("features", "markers"):
        errors = np.concatenate([mapping_errors(seed, method) for seed in range(30, 40)])
        mapped = errors[np.isfinite(errors)]
        print(f"{method}: {len(mapped) / len(errors):.0%} mapped, median {np.median(mapped):.2f}°,", end=" ")
        print(f"{np.mean(mapped < 1):.1%} within 1°, worst {mapped.max():.2f}°")
