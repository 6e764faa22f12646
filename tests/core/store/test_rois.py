from dataclasses import replace

import cv2
import numpy as np
import pytest

from gazekin.core.analyses.reference_mapping import map_to_reference
from gazekin.core.analyses.roi_tracking import track_roi
from gazekin.core.data.clock import ClockMap
from gazekin.core.data.geometry import Lens, Screen
from gazekin.core.data.recording import Showing, VideoSource
from gazekin.core.data.roi import Keyframe, Roi
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.errors import GazekinError
from gazekin.core.store.adding import add_stimulus
from gazekin.core.store.rois import add_roi, roi_hits, roi_presence
from gazekin.core.store.surfaces import gaze_video, mapped_time, on_stimulus

SIZE = (480, 360)


def texture(seed, size, grain=8):
    noise = np.random.default_rng(seed).integers(0, 255, (size[1] // grain, size[0] // grain, 3), np.uint8)
    return cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)


@pytest.fixture
def film(add_session, tmp_path):
    def session_of(frames, **fields):
        with VideoWriter(tmp_path / "ego.mp4", SIZE, preset="ultrafast") as writer:
            for frame in frames:
                writer.write(frame)
        return add_session(videos=(VideoSource("ego", "ego", (writer.path,)),), **fields)

    return session_of


@pytest.fixture
def stimulus_of(study, tmp_path):
    def add(picture):
        cv2.imwrite(str(tmp_path / "poster.png"), picture[..., ::-1])
        return add_stimulus(study, "poster", tmp_path / "poster.png")

    return add


def sliding(present):
    """A patch whose left edge is at 50 + 4 × frame."""
    for number in range(60):
        frame = texture(0, SIZE, 40)
        if number in present:
            frame[100:160, 50 + 4 * number : 110 + 4 * number] = texture(1, (60, 60))
        yield frame


def box_at(number):
    return [(50 + 4 * number, 100), (110 + 4 * number, 160)]


def test_a_stimulus_roi_serves_every_session_wherever_it_was_shown(study, add_session, stimulus_of):
    stimulus = stimulus_of(texture(0, (200, 100)))
    screen = Screen(1000, 1000, 500, 500, 573)  # 20 px a degree
    full = add_session("full", trials=(Showing(0, 1, "poster"),), screen=screen)
    boxed = add_session("boxed", trials=(Showing(0, 1, "poster", box=(100, 100, 400, 200)),), screen=screen)
    add_roi(study, stimulus, Roi.still("left", "rectangle", [(0, 0), (100, 100)], margin_deg=1))
    names, hits = roi_hits(boxed, [0.5, 0.5, 0.5, 2], [(290, 150), (319, 150), (321, 150), (290, 150)])
    assert (names, hits[:, 0].tolist()) == (["left"], [True, True, False, False])
    assert roi_hits(full, [0.5, 0.5], [(490, 500), (530, 500)])[1][:, 0].tolist() == [True, False]


def test_a_video_roi_stays_on_its_frames_after_a_sync(study, film):
    session = film(sliding(range(60)))
    roi = Roi("patch", "rectangle", (Keyframe.of(0, box_at(0)), Keyframe.of(1, box_at(30))), ((1.5, 9),))
    add_roi(study, gaze_video(session), roi)
    with study.edit("Sync") as edit:
        edit.change(session.devices[0], clock=ClockMap.linear(100))
    hits = roi_hits(
        session, [100, 101, 101, 101.7, 50], [(80, 130), (80, 130), *[(200, 130)] * 2, (80, 130)]
    )[1]
    assert hits[:, 0].tolist() == [True, False, True, False, False]
    assert list(roi_presence(session)["patch"]) == [pytest.approx((100, 101.5))]


def test_tracking_both_ways_hides_the_roi_where_the_object_is_lost(study, film):
    session = film(sliding(range(10, 45)))
    entry = add_roi(study, gaze_video(session), Roi("patch", "rectangle", (Keyframe.of(1, box_at(30)),)))
    for backwards in (False, True):
        tracked = track_roi(session, entry, 1.0, backwards=backwards)
        assert tracked.message.startswith("Lost")
        entry = replace(entry, roi=tracked.applied(entry.roi))
    assert np.flatnonzero(entry.roi.visible_at(np.arange(60) / 30)).tolist() == list(range(10, 45))
    for number in (10, 20, 44):
        assert entry.roi.points_at(number / 30) == pytest.approx(np.array(box_at(number)), abs=2)


def test_tracking_stops_at_a_correction_and_keeps_it(study, film):
    session = film(sliding(range(60)))
    correction = Keyframe.of(1, [(0, 0), (20, 20)])
    entry = add_roi(study, gaze_video(session), Roi("a", "ellipse", (Keyframe.of(0, box_at(0)), correction)))
    roi = track_roi(session, entry, 0.0).applied(entry.roi)
    assert (roi.keyframes[0], roi.keyframes[-1]) == entry.roi.keyframes
    assert roi.points_at(29 / 30) == pytest.approx(np.array(box_at(29)), abs=2)


@pytest.mark.parametrize("model", [((-0.25, 0.06, 0, 0), "radial"), ((0.02, 0.0, 0.0, 0.0), "fisheye")])
def test_mapping_sees_through_a_wide_lens(study, film, stimulus_of, model):
    lens, poster = Lens(*SIZE, 300.0, 300.0, 240.0, 180.0, *model), texture(2, (600, 400), 16)
    rays = lens.to_directions(np.mgrid[: SIZE[1], : SIZE[0]][::-1].reshape(2, -1).T.astype(float))
    wall = (-rays[:, 1:] / rays[:, :1] * 500 + (300, 200)).reshape(SIZE[1], SIZE[0], 2).astype(np.float32)
    frames = [cv2.remap(poster, wall + np.float32([5 * n, 0]), None, cv2.INTER_LINEAR) for n in range(10)]
    session = film([*frames, *[texture(3, SIZE)] * 5], lens=lens)
    stimulus = stimulus_of(poster)
    surface = map_to_reference(session, stimulus)
    gaze, times = np.array([(120, 100), (350, 250), (240, 180)]), np.array([0, 4.5, 12]) / 30
    mapped = on_stimulus(session, session.trials[0], times, gaze)
    assert mapped[:2] == pytest.approx(np.array([wall[100, 120], wall[250, 350] + (22.5, 0)]), abs=2)
    assert np.isnan(mapped[2]).all()
    assert surface.px_per_deg == pytest.approx(500 * np.radians(1), rel=0.03)
    assert mapped_time(session, session.trials[0]).duration == pytest.approx(10 / 30)

    map_to_reference(session, stimulus, span=(0.1, 0.2))
    assert sum(mapped_time(session, trial).duration for trial in session.trials) == pytest.approx(10 / 30)


def test_markers_around_a_blank_surface_need_only_its_corners(film, stimulus_of):
    desk = np.full((SIZE[1], SIZE[0], 3), 230, np.uint8)
    family = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
    for number, (x, y) in enumerate([(40, 30), (340, 30), (340, 270), (40, 270)]):
        desk[y : y + 56, x : x + 56] = cv2.aruco.generateImageMarker(family, number, 56)[..., None]
    session = film(np.roll(desk, 6 * number, axis=1) for number in range(6))
    stimulus = stimulus_of(np.full((300, 400, 3), 255, np.uint8))
    for method, problem in (("features", "too little detail"), ("markers", "No ArUco")):
        with pytest.raises(GazekinError, match=problem):
            map_to_reference(session, stimulus, method)
    assert not session.trials
    map_to_reference(
        session, stimulus, "markers", corners=(0, [(120, 100), (320, 100), (320, 250), (120, 250)])
    )
    mapped = on_stimulus(session, session.trials[0], [5 / 30], [(250, 175)])
    assert mapped[0] == pytest.approx((200, 150), abs=2)


def test_the_real_bottle_is_followed_to_the_end(data, study, add_session):
    session = add_session(
        videos=(VideoSource("ego", "ego", (data / "wearable/glasses3_clip/scenevideo.mp4",)),)
    )
    entry = add_roi(study, gaze_video(session), Roi.still("bottle", "rectangle", [(968, 496), (1022, 650)]))
    tracked = track_roi(session, entry, 0.05)
    # Its label in frames 62 and 156, read off the picture.
    assert (
        tracked.applied(entry.roi).contains([(930, 730), (990, 720)], session.egovideo.times[[62, 156]]).all()
    )
    assert tracked.hidden is None
