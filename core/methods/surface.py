"""Find a flat surface in video frames, as a homography from each frame to a picture of the surface.

Frames come in grey and free of lens distortion. A frame in which the surface cannot be placed gets NaN.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

MARKER_FAMILIES = (
    "DICT_APRILTAG_36h11",
    "DICT_6X6_1000",
    "DICT_5X5_1000",
    "DICT_4X4_1000",
    "DICT_7X7_1000",
    "DICT_ARUCO_ORIGINAL",
    "DICT_ARUCO_MIP_36h12",
    "DICT_APRILTAG_25h9",
    "DICT_APRILTAG_16h5",
)

_REFERENCE_SIDE = 900  # pixels at which the picture is described
_SEARCH_EVERY = 8  # frames between searches while the surface is out of sight
_MIN_POINTS = 15
_MIN_AGREEMENT = 0.25  # correlation of fine detail, between the frame and the picture laid over it
_MARKER_MEMORY = 10  # frames for which a marker is followed without being read
_CORNER_NOISE = 0.6  # pixels; the least error assumed of a marker's corner
_SHARED_ERROR = 3
_MAX_DOUBT = 0.004  # the standard error allowed, as a share of the frame: about 0.3° on wearable cameras


class NoFeatures(ValueError):
    """The picture has too little detail to be recognised."""


def apply(homographies: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Points (n × 2) through one homography, or through one each. NaN beyond the surface's horizon."""
    mapped = (homographies @ np.column_stack([xy, np.ones(len(xy))])[..., None])[..., 0]
    return mapped[:, :2] / np.where(mapped[:, 2:] > 1e-12, mapped[:, 2:], np.nan)


def scaling(factor: float) -> np.ndarray:
    """The homography of `cv2.resize`, which keeps the picture's edges, not its first pixel's centre."""
    shift = (factor - 1) / 2
    return np.array([[factor, 0, shift], [0, factor, shift], [0, 0, 1]])


def locate_by_features(frames: Iterable[np.ndarray], reference: np.ndarray) -> np.ndarray:
    """Frames × 3 × 3, from the picture's own detail.

    SIFT finds the surface, and optical flow follows it. Every frame is aligned with the picture itself,
    so error does not build up. A search is slow and runs only now and then; when it succeeds, the frames
    that were passed over are filled in backwards.
    """
    surface = _Surface(reference)
    placed: list[np.ndarray | None] = []
    passed: list[np.ndarray] = []
    previous, place = None, None
    for frame in frames:
        had_it = place is not None
        if place is not None and previous is not None:
            place = surface.follow(previous, frame, place)
        if place is None and (had_it or previous is None or len(passed) >= _SEARCH_EVERY - 1):
            place = surface.search(frame)
            later, later_place = frame, place
            for back, earlier in enumerate(reversed(passed), 1):
                if later_place is not None:
                    placed[-back] = later_place = surface.follow(later, earlier, later_place)
                    later = earlier
            passed = []
        elif place is None:
            passed.append(frame)
        placed.append(place)
        previous = frame
    to_reference = np.linalg.inv(scaling(surface.scale))
    return _stacked([None if place is None else to_reference @ np.linalg.inv(place) for place in placed])


def _stacked(homographies: list[np.ndarray | None]) -> np.ndarray:
    unknown = np.full((3, 3), np.nan)
    return np.array([unknown if each is None else each for each in homographies]).reshape(-1, 3, 3)


def _fit(source: np.ndarray, target: np.ndarray, tolerance: float, least: int) -> np.ndarray | None:
    """A homography that enough of the pairs agree on, with those points in front of its horizon."""
    if len(source) < least:
        return None
    homography, agreeing = cv2.findHomography(source, target, cv2.USAC_MAGSAC, tolerance, maxIters=1500)
    if homography is None or agreeing.sum() < least:
        return None
    middle = source[agreeing.ravel() > 0].mean(axis=0)
    homography = homography / (homography[2] @ (*middle, 1))
    return homography if np.linalg.det(homography) > 1e-9 else None  # otherwise it is a mirror image


def _detail(picture: np.ndarray) -> np.ndarray:
    """Local contrast, which is alike in a scan and in a dim video."""
    smooth = cv2.GaussianBlur(picture, (5, 5), 1.0).astype(np.float32)
    difference = smooth - cv2.blur(smooth, (15, 15))
    spread = cv2.blur(np.abs(difference), (15, 15))
    return cv2.convertScaleAbs(np.maximum(difference / (spread + 2) * 40 + 128, 0))


def _flow(
    before: np.ndarray, after: np.ndarray, points: np.ndarray, levels: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where points went, and which of them could be followed."""
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.03)
    start = points.astype(np.float32)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, start, start.copy(), winSize=(17, 17), maxLevel=levels, criteria=until
    )
    return moved.reshape(-1, 2), found.ravel() > 0


class _Surface:
    """A place is the homography from the scaled picture to a frame."""

    def __init__(self, reference: np.ndarray) -> None:
        self.scale = min(1.0, _REFERENCE_SIDE / max(reference.shape))
        picture = cv2.resize(reference, None, fx=self.scale, fy=self.scale, interpolation=cv2.INTER_AREA)
        self._size = picture.shape[1], picture.shape[0]
        self._levels = [picture]
        for _ in range(3):
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        self._sift = cv2.SIFT.create(1000, contrastThreshold=0.02)
        # The surface is mostly seen smaller than its picture, whose finest features then never match.
        near, far = self._described(picture), self._described(self._levels[1])
        corners = cv2.goodFeaturesToTrack(self._levels[1], 250, 0.01, max(picture.shape) / 70, blockSize=5)
        if corners is None or min(len(corners), len(near[0]), len(far[0])) < _MIN_POINTS:
            raise NoFeatures("The picture has too few features")
        self._points, self._descriptors = np.vstack([near[0], far[0] * 2]), np.vstack([near[1], far[1]])
        self._corners = corners.reshape(-1, 2) * 2

    def _described(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keypoints, descriptors = self._sift.detectAndCompute(picture, None)
        if descriptors is None:
            return np.empty((0, 2)), np.empty((0, 128))
        unit = np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1))  # RootSIFT
        return np.array([keypoint.pt for keypoint in keypoints]), unit

    def search(self, frame: np.ndarray) -> np.ndarray | None:
        points, descriptors = self._described(frame)
        if len(points) < _MIN_POINTS:
            return None
        distances = np.sqrt(np.maximum(2 - 2 * self._descriptors @ descriptors.T, 0))
        nearest, runner_up = np.partition(distances, 1, axis=1)[:, :2].T
        clear = np.flatnonzero(nearest < 0.8 * runner_up)
        clear = clear[np.argsort(nearest[clear])]
        partners, firsts = np.unique(distances[clear].argmin(axis=1), return_index=True)
        place = _fit(self._points[clear[firsts]], points[partners], 4, 8)
        return None if place is None else self._aligned(frame, place)

    def follow(self, before: np.ndarray, frame: np.ndarray, place: np.ndarray) -> np.ndarray | None:
        corners, points = self._in_sight(place, frame)
        if len(corners) < _MIN_POINTS:
            return None
        every = max(1, len(corners) // 60)
        moved, found = _flow(before, frame, points[::every], 4)
        guess = _fit(corners[::every][found], moved[found], 3, 8)
        return self._aligned(frame, place if guess is None else guess)

    def _in_sight(self, place: np.ndarray, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points = apply(place, self._corners)
        inside = ((points > 4) & (points < np.subtract(frame.shape[::-1], 5))).all(axis=1)
        return self._corners[inside], points[inside]

    def _aligned(self, frame: np.ndarray, place: np.ndarray) -> np.ndarray | None:
        """A rough place made exact against the picture, or None if the picture is not there."""
        corners, points = self._in_sight(place, frame)
        if len(corners) < _MIN_POINTS or points.std(axis=0).min() < 5:
            return None
        shrinkage = corners.std(axis=0).sum() / points.std(axis=0).sum()
        level = int(np.clip(np.log2(shrinkage) + 0.3, 0, len(self._levels) - 1))
        low = np.maximum(points.min(axis=0) - 20, 0).astype(int)
        high = (points.max(axis=0) + 20).astype(int)
        seen = _detail(frame[low[1] : high[1], low[0] : high[0]])
        to_crop = np.array([[1, 0, -low[0]], [0, 1, -low[1]], [0, 0, 1]]) @ place
        to_crop = to_crop @ np.diag([2**level, 2**level, 1])
        drawn = _detail(
            cv2.warpPerspective(self._levels[level], to_crop, seen.shape[::-1], None, 1, cv2.BORDER_REPLICATE)
        )
        moved, found = _flow(drawn, seen, points - low, 2)
        found &= _agreement(drawn, seen, points - low, moved) > 2 * _MIN_AGREEMENT
        least = max(_MIN_POINTS, int(_MIN_AGREEMENT * len(corners)))
        corners, moved = corners[found], moved[found] + low
        exact = _fit(corners, moved, 2.5, least)
        if exact is None:
            return None
        misses = np.hypot(*(apply(exact, corners) - moved).T)
        close = misses < 2.5
        # Neighbouring points share their errors, so together they count for less than their number.
        noise = _SHARED_ERROR * max(_CORNER_NOISE, float(np.sqrt(np.mean(misses[close] ** 2) / 2)))
        return exact if _pinned_down(exact, self._size, moved[close], noise, frame) else None


def _agreement(first: np.ndarray, second: np.ndarray, points: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """The correlation between the surroundings of each point in one picture and its partner in the other."""
    offsets = np.mgrid[-8:9:2, -8:9:2].reshape(2, -1).T
    patches = []
    for picture, centres in ((first, points), (second, moved)):
        where = (centres[:, None] + offsets).astype(np.float32)
        patch = cv2.remap(picture, where[..., 0], where[..., 1], cv2.INTER_LINEAR).astype(np.float32)
        patch -= patch.mean(axis=1, keepdims=True)
        patches.append(patch / (np.linalg.norm(patch, axis=1, keepdims=True) + 1e-6))
    return (patches[0] * patches[1]).sum(axis=1)


@dataclass(frozen=True)
class Markers:
    """Where each marker's four corners lie, by its number."""

    family: str
    corners: dict[int, np.ndarray]

    def moved(self, homography: np.ndarray) -> Markers:
        return Markers(self.family, {key: apply(homography, xy) for key, xy in self.corners.items()})


def _detector(family: str) -> cv2.aruco.ArucoDetector:
    settings = cv2.aruco.DetectorParameters()
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    settings.adaptiveThreshWinSizeMin, settings.adaptiveThreshWinSizeStep = 9, 14
    return cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, family)), settings)


def _detect(detector: cv2.aruco.ArucoDetector, picture: np.ndarray) -> dict[int, np.ndarray]:
    """A number that appears twice says nothing, and is left out."""
    corners, found, _ = detector.detectMarkers(picture)
    numbers: list[int] = [] if found is None else found.ravel().astype(int).tolist()
    pairs = zip(numbers, corners, strict=True)
    return {number: xy.reshape(4, 2) for number, xy in pairs if numbers.count(number) == 1}


def find_markers(picture: np.ndarray) -> Markers:
    """The ArUco or AprilTag markers in a picture, of whichever family has most there."""
    border = 20  # a marker that touches the edge needs white around it
    padded = np.pad(picture, border, constant_values=255)
    found = [Markers(family, _detect(_detector(family), padded)) for family in MARKER_FAMILIES]
    best = max(found, key=lambda markers: len(markers.corners))
    return Markers(best.family, {number: xy - border for number, xy in best.corners.items()})


def locate_by_markers(frames: Iterable[np.ndarray], layout: Markers, size: tuple[int, int]) -> np.ndarray:
    """Frames × 3 × 3, from markers whose places on a picture of `size` are known. They may lie outside it.

    A marker too blurred to read is followed by optical flow for a few frames.
    """
    detector = _detector(layout.family)
    homographies: list[np.ndarray | None] = []
    seen: dict[int, np.ndarray] = {}
    last_read: dict[int, int] = {}
    previous = None
    for count, frame in enumerate(frames):
        read = {number: xy for number, xy in _detect(detector, frame).items() if number in layout.corners}
        last_read |= dict.fromkeys(read, count)
        unread = {
            number: xy for number, xy in seen.items() if 0 < count - last_read[number] <= _MARKER_MEMORY
        }
        seen = read if previous is None else read | _followed(previous, frame, unread)
        previous = frame
        place = _fit_markers(layout, seen, size, frame)
        homographies.append(None if place is None else np.linalg.inv(place))
    return _stacked(homographies)


def _followed(before: np.ndarray, after: np.ndarray, markers: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
    """The markers whose four corners can all be followed there and back."""
    if not markers:
        return {}
    points = np.vstack(list(markers.values()))
    moved, _ = _flow(before, after, points, 3)
    returned, _ = _flow(after, before, moved, 3)
    sound = (np.hypot(*(returned - points).T) < 1) & (_agreement(before, after, points, moved) > 0.7)
    rows = zip(markers, moved.reshape(-1, 4, 2), sound.reshape(-1, 4), strict=True)
    return {number: xy for number, xy, corners_sound in rows if corners_sound.all()}


def _fit_markers(
    layout: Markers, seen: dict[int, np.ndarray], size: tuple[int, int], frame: np.ndarray
) -> np.ndarray | None:
    """The surface's place, if the markers agree on it and are enough to fix it."""
    if not seen:
        return None
    on_picture = np.vstack([layout.corners[number] for number in seen])
    in_frame = np.vstack(list(seen.values()))
    place, _ = cv2.findHomography(on_picture, in_frame)
    if place is None:
        return None
    place = place / (place[2] @ (*on_picture.mean(axis=0), 1))
    misses = np.hypot(*(apply(place, on_picture) - in_frame).T)
    if not misses.max() < 5:
        worst = list(seen)[int(misses.argmax()) // 4]
        return _fit_markers(layout, {key: xy for key, xy in seen.items() if key != worst}, size, frame)
    noise = max(_CORNER_NOISE, float(np.sqrt((misses**2).sum() / max(2 * len(misses) - 8, 1))))
    return place if _pinned_down(place, size, in_frame, noise, frame) else None


def _pinned_down(
    place: np.ndarray, size: tuple[int, int], points: np.ndarray, noise: float, frame: np.ndarray
) -> bool:
    """Whether points with this much error fix all of the surface that is in the frame."""
    targets = apply(place, np.mgrid[0:1:5j, 0:1:5j].reshape(2, -1).T * size)
    targets = targets[((targets > 0) & (targets < frame.shape[::-1])).all(axis=1)]
    return noise * _leverage(points, targets) < _MAX_DOUBT * max(frame.shape)


def _leverage(points: np.ndarray, targets: np.ndarray) -> float:
    """How much an error in the points that a homography is fitted to grows, at the worst of the targets.

    Points in a row, or in one corner, place the far side of a surface badly.
    """

    def slopes(xy: np.ndarray) -> np.ndarray:
        x, y = ((xy - points.mean(axis=0)) / points.std(axis=0).max()).T
        one, zero = np.ones_like(x), np.zeros_like(x)
        along_x = [x, y, one, zero, zero, zero, x * x, x * y]
        along_y = [zero, zero, zero, x, y, one, x * y, y * y]
        return np.hstack([along_x, along_y]).T

    return float(np.linalg.norm(slopes(targets) @ np.linalg.pinv(slopes(points)), axis=1).max(initial=0))


def from_corners(corners: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The homography that takes four points, clockwise from the top left, to a picture's corners."""
    target = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    homography = cv2.getPerspectiveTransform(corners.astype(np.float32), target.astype(np.float32))
    return homography / (homography[2] @ (*corners.mean(axis=0), 1))
