"""Follow a patch of picture from frame to frame as it shifts, turns and changes size.

The patch is cut into cells that vote on its place by normalised correlation, so it is still found when a
hand covers some of them. Its pose is then refined on the cells that match, and only those learn the
object's changing look. Part of the template always stays the first frame's, which stops drift.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

_TEMPLATE_SIDE = 48  # pixels; the geometric mean of the template's sides
_CELL_SIDE = 12
_CONTEXT = 1.12  # a plain object is known by its edges, so the template reaches past them
_FOUND = 0.55  # the score that keeps an object
_FOUND_AGAIN = 0.68  # a wider search meets more lookalikes, so it asks for more
_CELL_MATCHES = 0.65
_LEARNING_RATE = 0.15
_FIRST_LOOK_SHARE = 0.25
_REACH = 0.07  # of the frame's longer side: how far from its predicted place the object is sought
_MAX_REACH = 150  # template pixels
_CHANGES = np.exp([0.15 + 0.12j, -0.15 - 0.12j, 0.15 - 0.12j, -0.15 + 0.12j]).tolist()
_PLAIN = 1.5  # grey levels; a cell with less contrast has no vote


@dataclass(frozen=True)
class Track:
    """Motion from the first frame, up to the last frame in which the object was seen."""

    motions: np.ndarray
    """Frames × 2 × 3: maps from positions in the first frame to positions in each."""
    seen: np.ndarray
    """False where the object was covered or blurred and its motion is interpolated."""
    lost: bool
    """Whether it was missing when tracking stopped."""


class TooPlain(ValueError):
    """The patch has nothing to follow."""


def track(frames: Iterable[np.ndarray], box: np.ndarray, patience: int = 30) -> Track:
    """Follow a box (two corners) of the first frame. Gives up after `patience` frames without it."""
    pictures = iter(frames)
    tracker = _Tracker(next(pictures), np.asarray(box, float))
    poses = {0: tracker.pose}
    for number, frame in enumerate(pictures, 1):
        if tracker.find(frame):
            poses[number] = tracker.pose
        elif tracker.missed > patience:
            break
    found, values = np.array(list(poses)), np.array(list(poses.values()))
    numbers = np.arange(found[-1] + 1)
    centres, turns = (np.interp(numbers, found, column) for column in values.T)
    turns = turns / turns[0]
    motions = np.array([_affine(c - turn * centres[0], turn) for c, turn in zip(centres, turns, strict=True)])
    return Track(motions, np.isin(numbers, found), tracker.missed > 0)


def moved_points(points: np.ndarray, motions: np.ndarray) -> np.ndarray:
    """Points (k × 2) of the first frame in every frame (n × k × 2)."""
    return points @ motions[:, :, :2].transpose(0, 2, 1) + motions[:, None, :, 2]


def moved_box(corners: np.ndarray, motions: np.ndarray) -> np.ndarray:
    """An upright box in every frame. As it turns, it bounds the ellipse that the first one held."""
    centres = moved_points(corners.mean(axis=0, keepdims=True), motions)
    radii = np.linalg.norm(motions[:, :, :2] * np.abs(corners[1] - corners[0]) / 2, axis=2)
    return centres + radii[:, None] * np.array([[-1], [1]])


def needed_keyframes(times: np.ndarray, shapes: np.ndarray, tolerance: float) -> np.ndarray:
    """The shapes from which straight-line motion gives all the others within `tolerance` pixels."""
    flat = shapes.reshape(len(shapes), -1)
    kept = {0, len(flat) - 1}
    spans = [(0, len(flat) - 1)]
    while spans:
        first, last = spans.pop()
        if last - first > 1:
            share = (times[first:last, None] - times[first]) / (times[last] - times[first])
            errors = np.abs(flat[first] + share * (flat[last] - flat[first]) - flat[first:last]).max(axis=1)
            if errors.max() > tolerance:
                worst = first + int(errors.argmax())
                kept.add(worst)
                spans += [(first, worst), (worst, last)]
    return np.array(sorted(kept))


def _affine(shift: complex, turn: complex) -> np.ndarray:
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


class _Tracker:
    """A pose is two complex numbers: template point z (from its middle) lies at centre + turn × z."""

    def __init__(self, frame: np.ndarray, box: np.ndarray) -> None:
        sides = np.maximum(np.abs(box[1] - box[0]) * _CONTEXT, 8)
        step = max(float(np.sqrt(sides.prod())) / _TEMPLATE_SIDE, 0.5)
        self._size = np.maximum(np.round(sides / step), 8).astype(int)
        self._centre, self._turn = complex(*box.mean(axis=0)), complex(step)
        self._velocity = 0j
        self.missed = 0
        self._look_at(frame)
        self._first = self._patch(self._centre, self._turn)
        self._recent = self._first.copy()
        self._template = self._first.copy()
        across, down = (np.linspace(0, n, max(1, round(n / _CELL_SIDE)) + 1).astype(int) for n in self._size)
        cells = [
            (slice(*down[row : row + 2]), slice(*across[column : column + 2]))
            for row in range(len(down) - 1)
            for column in range(len(across) - 1)
        ]
        self._cells = [cell for cell in cells if _contrast(self._first[cell]) > _PLAIN]
        if not self._cells:
            raise TooPlain("The patch has no contrast")
        middles = np.array([[part.start + part.stop for part in cell] for cell in self._cells])
        outwards = ((middles / self._size[::-1] - 1) ** 2).sum(axis=1)  # the rim is partly background
        self._worth = np.sqrt([_contrast(self._first[cell]) for cell in self._cells]) * np.exp(-2 * outwards)
        self._steadiness = np.full(len(self._cells), 0.8)

    @property
    def pose(self) -> tuple[complex, complex]:
        return self._centre, self._turn

    @property
    def _votes(self) -> np.ndarray:
        """Cells that keep changing show the background, and lose their say."""
        votes = self._worth * self._steadiness**2
        return votes / votes.sum()

    def find(self, frame: np.ndarray) -> bool:
        """Move to the object in the next frame. False if it is not there."""
        self._look_at(frame)
        height, width = frame.shape[:2]
        steps = self.missed + 1
        expected = self._centre + self._velocity * min(steps, 6)
        reach = _REACH * max(height, width) / abs(self._turn)
        for widening, change in self._attempts():
            turn = self._turn * change
            centre = self._search(expected, turn, int(np.clip(reach * widening, 8, _MAX_REACH)))
            centre, turn = self._refined_pose(centre, turn)
            patch = self._patch(centre, turn)
            matches = self._matches(patch)
            score = float(np.dot(self._votes, matches))
            if score > _FOUND_AGAIN:
                break
        inside = 0 <= centre.real < width and 0 <= centre.imag < height
        near = abs(centre - expected) < 0.5 * reach * abs(self._turn) and self.missed < 3
        if not inside or score < (_FOUND if near else _FOUND_AGAIN):
            self.missed += 1
            return False
        self._velocity = 0.3 * self._velocity + 0.7 * (centre - self._centre) / steps
        self._centre, self._turn, self.missed = centre, turn, 0
        self._learn(patch, matches)
        return True

    def _attempts(self) -> list[tuple[float, complex]]:
        """How widely to search, and at what change of size and turn. Unseen, an object may have changed."""
        if not self.missed:
            return [(0.5, 1), (2, 1)]
        widening = min(1 + self.missed / 4, 4)
        return [(widening, 1), (widening, _CHANGES[self.missed % len(_CHANGES)] ** min(self.missed / 12, 2))]

    def _look_at(self, frame: np.ndarray) -> None:
        """Halve the frame until its pixels are about the template's, so that sampling does not alias."""
        self._shrink = 1
        while abs(self._turn) / self._shrink > 2:
            frame, self._shrink = cv2.pyrDown(frame), self._shrink * 2
        self._frame = frame

    def _patch(self, centre: complex, turn: complex, border: int = 0) -> np.ndarray:
        width, height = (self._size + 2 * border).tolist()
        corner = centre - turn * complex(width - 1, height - 1) / 2
        patch = cv2.warpAffine(
            self._frame,
            _affine(corner, turn) / self._shrink,
            (width, height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return cv2.GaussianBlur(patch.astype(np.float32), (5, 5), 0.9).reshape(height, width, -1)

    def _search(self, expected: complex, turn: complex, reach: int) -> complex:
        """The best place within `reach` template pixels. A wide search runs at half size."""
        window = self._patch(expected, turn, reach)
        stride = 2 if reach > 24 else 1
        window = np.ascontiguousarray(window[::stride, ::stride])
        side = 2 * reach // stride
        scores = np.zeros((side, side), np.float32)
        for (rows, columns), vote in zip(self._cells, self._votes.tolist(), strict=True):
            top, left = rows.start // stride, columns.start // stride
            cell = self._template[top * stride : rows.stop : stride, left * stride : columns.stop : stride]
            area = window[top : top + len(cell) + side - 1, left : left + cell.shape[1] + side - 1]
            scores += vote * np.maximum(cv2.matchTemplate(area, cell, cv2.TM_CCOEFF_NORMED), 0)
        offsets = np.arange(side) * stride - reach
        scores *= 1 - 0.1 * (offsets**2 + offsets[:, None] ** 2) / reach**2  # of lookalikes, the nearest
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        return expected + turn * complex(offsets[column], offsets[row])

    def _matches(self, patch: np.ndarray) -> np.ndarray:
        """Each cell's correlation with the template, from 0 to 1."""
        pairs = ((patch[cell], self._template[cell]) for cell in self._cells)
        return np.array([max(cv2.matchTemplate(*pair, cv2.TM_CCOEFF_NORMED).item(), 0) for pair in pairs])

    def _refined_pose(self, centre: complex, turn: complex) -> tuple[complex, complex]:
        """Gauss-Newton steps on shift, turn and size, over the cells that match."""
        y, x = np.indices(self._size[::-1], np.float32)[..., None]
        x, y = x - x.mean(), y - y.mean()
        down, across = np.gradient(self._template, axis=(0, 1))
        slopes = np.stack([across, down, across * x + down * y, down * x - across * y], axis=-1)
        for _ in range(3):
            patch = self._patch(centre, turn)
            curvature, pull = np.zeros((4, 4)), np.zeros(4)
            for cell, match in zip(self._cells, self._matches(patch), strict=True):
                if match > 0.4:
                    wanted, seen = _centred(self._template[cell]), _centred(patch[cell])
                    error = wanted - seen * np.sqrt((wanted @ wanted) / max(seen @ seen, 1e-6))
                    rows = slopes[cell].reshape(-1, 4)
                    curvature += match**6 * (rows.T @ rows)
                    pull += match**6 * (rows.T @ error)
            # Turn and size change slowly, so weak evidence should hardly move them.
            damping = np.trace(curvature[:2, :2]) * np.array([0.01, 0.01, 25, 25]) + 1e-6
            change = np.linalg.solve(curvature + np.diag(damping), pull)
            centre += turn * complex(*np.clip(change[:2], -2, 2))
            turn *= 1 + complex(*np.clip(change[2:], -0.03, 0.03))
        return centre, turn

    def _learn(self, patch: np.ndarray, matches: np.ndarray) -> None:
        if np.dot(self._votes, matches) > _CELL_MATCHES:
            self._steadiness += _LEARNING_RATE * (matches - self._steadiness)
            for cell, match in zip(self._cells, matches, strict=True):
                if match > _CELL_MATCHES:
                    self._recent[cell] += _LEARNING_RATE * (patch[cell] - self._recent[cell])
            self._template = self._recent + _FIRST_LOOK_SHARE * (self._first - self._recent)


def _centred(cell: np.ndarray) -> np.ndarray:
    return (cell - cell.mean(axis=(0, 1))).ravel()


def _contrast(cell: np.ndarray) -> float:
    return float(_centred(cell).std())
