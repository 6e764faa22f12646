"""Regions of interest: named shapes on a picture, which may move from keyframe to keyframe."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gazekin.core.data.intervals import IntervalSet
from gazekin.core.errors import MissingData

Kind = Literal["rectangle", "ellipse", "polygon"]
KINDS: tuple[Kind, ...] = ("rectangle", "ellipse", "polygon")

FOREVER = 1e12
"""Stands for no end, or negated for no start, in a hidden span. JSON has no infinity."""

_SAME_TIME = 1e-6
_ELLIPSE_ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False)
_UNIT_CIRCLE = np.column_stack([np.cos(_ELLIPSE_ANGLES), np.sin(_ELLIPSE_ANGLES)])
_UNIT_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
_BLOCK = 4096  # positions tested at once, which bounds memory


@dataclass(frozen=True)
class Keyframe:
    """A shape at one moment: a polygon's vertices, or two opposite corners of another shape's box."""

    time: float
    points: tuple[tuple[float, float], ...]
    tracked: bool = False
    """Found by tracking, so tracking may replace it. What a person placed is never replaced."""

    @classmethod
    def of(cls, time: float, points: ArrayLike, tracked: bool = False) -> Keyframe:
        rounded = np.asarray(points, float).reshape(-1, 2).round(2).tolist()
        return cls(float(time), tuple((x, y) for x, y in rounded), tracked)


@dataclass(frozen=True)
class Roi:
    """Points are pixels from the top left, and times are on the video's own clock.

    The shape moves in a straight line between keyframes, and stands still beyond the first and the last.
    """

    name: str
    kind: Kind
    keyframes: tuple[Keyframe, ...]
    hidden: tuple[tuple[float, float], ...] = ()
    margin_deg: float = 0.0

    def __post_init__(self) -> None:
        counts = {len(keyframe.points) for keyframe in self.keyframes}
        if self.kind not in KINDS or len(counts) != 1:
            raise ValueError(f"ROI {self.name!r} needs a known kind, and as many points in each keyframe")
        if min(counts) < 3 if self.kind == "polygon" else counts != {2}:
            raise ValueError(f"ROI {self.name!r}: a polygon needs three points or more, other shapes two")
        if not (np.isfinite(self._shapes).all() and np.all(np.diff(self.times) > 0)):
            raise ValueError(f"ROI {self.name!r} needs finite points, and keyframes in order of time")
        if not 0 <= self.margin_deg < 90:
            raise ValueError(f"ROI {self.name!r}: the margin must be between 0° and 90°")

    @classmethod
    def still(cls, name: str, kind: Kind, points: ArrayLike, margin_deg: float = 0.0) -> Roi:
        return cls(name, kind, (Keyframe.of(0.0, points),), margin_deg=margin_deg)

    @cached_property
    def times(self) -> np.ndarray:
        return np.array([keyframe.time for keyframe in self.keyframes])

    @cached_property
    def _shapes(self) -> np.ndarray:
        shapes = np.array([keyframe.points for keyframe in self.keyframes], float)
        # Corners given the other way round would turn a box inside out between keyframes.
        return shapes if self.kind == "polygon" else np.sort(shapes, axis=1)

    @cached_property
    def hidden_spans(self) -> IntervalSet:
        return IntervalSet.of(self.hidden)

    def visible_at(self, times: ArrayLike) -> np.ndarray:
        return ~self.hidden_spans.contains(np.asarray(times, float) + _SAME_TIME)

    def keyframe_at(self, time: float) -> Keyframe | None:
        near = np.flatnonzero(np.abs(self.times - time) < _SAME_TIME)
        return self.keyframes[near[0]] if len(near) else None

    def points_at(self, times: ArrayLike = 0.0) -> np.ndarray:
        """The shape's points (... × points × 2), whether or not it is hidden."""
        position = np.interp(np.asarray(times, float), self.times, np.arange(len(self.times)))
        before = np.floor(position).astype(int)
        after = np.ceil(position).astype(int)
        share = np.asarray(position - before)[..., None, None]
        return self._shapes[before] * (1 - share) + self._shapes[after] * share

    def outline_at(self, times: ArrayLike = 0.0) -> np.ndarray:
        """The shape as a polygon (... × vertices × 2)."""
        return outline(self.kind, self.points_at(times))

    def contains(
        self, xy: ArrayLike, times: ArrayLike | None = None, px_per_deg: float | None = None
    ) -> np.ndarray:
        """Which positions (n × 2) lie in the shape or its margin, each at its time. NaN is outside."""
        positions = np.asarray(xy, float).reshape(-1, 2)
        if self.margin_deg and not px_per_deg:
            raise MissingData(
                f"The ROI “{self.name}” has a margin in degrees, but the size of a degree is not known here. "
                "Enter the screen's size and distance, or set the margin to 0."
            )
        margin = self.margin_deg * (px_per_deg or 0)
        moments = np.broadcast_to(
            np.asarray(self.times[0] if times is None else times, float), len(positions)
        )
        hits = np.isfinite(positions).all(axis=1) & np.isfinite(moments)
        if times is not None:
            hits &= self.visible_at(moments)
        candidates = np.flatnonzero(hits)
        for first in range(0, len(candidates), _BLOCK):
            rows = candidates[first : first + _BLOCK]
            hits[rows] = _within(self.kind, self.points_at(moments[rows]), positions[rows], margin)
        return hits

    def with_keyframes(self, keyframes: Sequence[Keyframe]) -> Roi:
        """With these added. Each replaces any at the same time."""
        added = np.sort([keyframe.time for keyframe in keyframes] + [np.inf])
        taken = added[np.searchsorted(added, self.times - _SAME_TIME)] < self.times + _SAME_TIME
        kept = [keyframe for keyframe, gone in zip(self.keyframes, taken, strict=True) if not gone]
        return replace(self, keyframes=tuple(sorted([*kept, *keyframes], key=lambda frame: frame.time)))

    def without_keyframe(self, time: float) -> Roi:
        """The only keyframe stays."""
        unwanted = self.keyframe_at(time)
        kept = tuple(keyframe for keyframe in self.keyframes if keyframe is not unwanted)
        return replace(self, keyframes=kept or self.keyframes)

    def hiding(self, start: float, end: float) -> Roi:
        return replace(self, hidden=tuple(self.hidden_spans | IntervalSet.of([(start, end)])))

    def showing(self, start: float, end: float) -> Roi:
        return replace(self, hidden=tuple(self.hidden_spans - IntervalSet.of([(start, end)])))

    def hidden_from(self, time: float) -> Roi:
        """Hidden up to the next keyframe that a person placed."""
        placed = (
            frame.time for frame in self.keyframes if not frame.tracked and frame.time > time + _SAME_TIME
        )
        return self.hiding(time, next(placed, FOREVER))

    def shown_from(self, time: float) -> Roi:
        """Shown for the rest of the hidden span that holds this time."""
        span = int(self.hidden_spans.index(time + _SAME_TIME))
        if span < 0:
            return self
        start, end = self.hidden_spans.starts[span], float(self.hidden_spans.ends[span])
        return self.showing(float(start) if time - start < _SAME_TIME else time, end)


def outline(kind: Kind, points: np.ndarray) -> np.ndarray:
    """A shape's points (... × points × 2) as a polygon."""
    if kind == "polygon":
        return points
    centre, radii = points.mean(axis=-2, keepdims=True), np.abs(np.diff(points, axis=-2)) / 2
    return centre + radii * (_UNIT_CIRCLE if kind == "ellipse" else _UNIT_SQUARE)


def _within(kind: Kind, shapes: np.ndarray, xy: np.ndarray, margin: float) -> np.ndarray:
    """Whether each position is inside its own shape, or no further than `margin` from its edge."""
    low, high = shapes.min(axis=1), shapes.max(axis=1)
    hits = np.hypot(*np.maximum(np.maximum(low - xy, xy - high), 0).T) <= margin
    if kind == "rectangle":
        return hits
    near = np.flatnonzero(hits)
    if kind == "ellipse":
        radii = np.maximum((high - low)[near] / 2, 1e-9)
        hits[near] = np.hypot(*((xy - (low + high) / 2)[near] / radii).T) <= 1
    else:
        hits[near] = _in_polygon(shapes[near] - xy[near, None])
    if margin:
        rest = near[~hits[near]]
        hits[rest] = _edge_distance(outline(kind, shapes[rest]) - xy[rest, None]) <= margin
    return hits


def _in_polygon(vertices: np.ndarray) -> np.ndarray:
    """Whether each polygon holds the origin: an odd number of its edges cross the ray to the right."""
    x, y = np.moveaxis(vertices, -1, 0)
    next_x, next_y = np.roll(x, -1, axis=1), np.roll(y, -1, axis=1)
    crossing = ((y > 0) != (next_y > 0)) & ((x * next_y - next_x * y > 0) == (next_y > y))
    return crossing.sum(axis=1) % 2 == 1


def _edge_distance(vertices: np.ndarray) -> np.ndarray:
    """From the origin to each polygon's edge."""
    edges = np.roll(vertices, -1, axis=1) - vertices
    along = -(vertices * edges).sum(axis=2) / np.maximum((edges**2).sum(axis=2), 1e-12)
    return np.linalg.norm(vertices + np.clip(along, 0, 1)[..., None] * edges, axis=2).min(axis=1)
