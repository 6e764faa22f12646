"""The network looks along a drawing. The paper gives the step; starting, stopping and moving on are ours."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from gazekin.core.methods.dbn.lines import PAPER_PX_PER_DEG, Lines
from gazekin.core.methods.dbn.model import (
    DIRECTIONS,
    OUTPUT_SD,
    Dbn,
    nearest_direction,
    nearest_orientation,
)

PAPER_STEP_DEG = 1.65
MOST_FIXATIONS = 2000
FOVEA_SD_PX = 7.0
LINE_BLUR_PX = 2.0
SEEN_STEPS = 0.6
"""A line this many steps from a fixation, or nearer, needs no fixation of its own."""

Move = Literal["follow", "aim", "lift"]
"""follow: the filter carries on. aim: a stroke starts. lift: the pen leaves for an undrawn line."""


@dataclass(frozen=True, eq=False)
class Choice:
    """What the network saw and inferred at a fixation. Windows are square and centred on the fixation."""

    orientation: int
    belief: np.ndarray
    eye: float
    hand: float
    saliency: np.ndarray
    gaussian: np.ndarray


@dataclass(frozen=True, eq=False)
class Step:
    """From one fixation to the next, in the model's pixels. A lift has no `choice`."""

    origin: np.ndarray
    target: np.ndarray
    move: Move
    object: int
    choice: Choice | None = None


def trace(
    lines: Lines,
    model: Dbn,
    rng: np.random.Generator,
    start: np.ndarray | None = None,
    step_deg: float = PAPER_STEP_DEG,
    saliency: np.ndarray | None = None,
    most: int = MOST_FIXATIONS,
) -> list[Step]:
    """The steps that draw each object once, from the line nearest to `start`, or from the top left.

    `start` is in pixels of the original. `saliency`, of any size, weighs the lines. The list ends when
    all is drawn, or at `most` fixations.
    """
    return list(
        islice(_steps(lines, model, rng, start, step_deg, saliency), max(min(most, MOST_FIXATIONS) - 1, 1))
    )


def scanpath(lines: Lines, steps: list[Step]) -> np.ndarray:
    """The fixations of a trace, in pixels of the original."""
    fixations = [step.origin for step in steps[:1]] + [step.target for step in steps]
    return lines.to_original(np.array(fixations).reshape(-1, 2))


def orientations_at(lines: Lines, fixations: np.ndarray) -> np.ndarray:
    """The input `ue` at fixations in pixels of the original; -1 where no line is within 1°."""
    radius = int(PAPER_PX_PER_DEG)
    found = np.full(len(fixations), -1)
    for index, place in enumerate(lines.from_original(fixations) if len(lines.points) else ()):
        if np.hypot(*(lines.points - place).T).min() <= radius:
            offsets = lines.points - lines.points[_nearest(lines.points, place)]
            near = offsets[abs(offsets).max(axis=1) <= radius]
            found[index] = _orientation(_ridge(near, np.ones(len(near)), radius))
    return found


def _steps(
    lines: Lines,
    model: Dbn,
    rng: np.random.Generator,
    start: np.ndarray | None,
    step_deg: float,
    saliency: np.ndarray | None,
) -> Iterator[Step]:
    weights = _line_weights(lines, saliency)
    gaze = np.zeros(2) if start is None else lines.from_original(np.asarray(start, float))
    waiting = np.ones(len(lines.points), bool)
    while waiting.any():
        number = int(lines.objects[_nearest(lines.points, gaze, waiting)])
        pen = _Pen(lines, number, weights, step_deg * PAPER_PX_PER_DEG)
        if not waiting.all():
            pen.gaze = gaze
            yield pen.lift()
        elif start is None:
            pen.lift()
        else:
            pen.put_down(_nearest(pen.points, gaze))
        yield from pen.draw(model, rng)
        gaze = pen.gaze
        waiting &= lines.objects != number


class _Pen:
    """Draws one object, and keeps count of which of its points are drawn and which still need a look."""

    def __init__(self, lines: Lines, number: int, weights: np.ndarray, step_px: float) -> None:
        own = np.flatnonzero(lines.objects == number)
        self.number, self.step_px = number, step_px
        self.points, self.links, self.weights = lines.points[own], lines.links[own][:, own], weights[own]
        self.bounds = np.array(lines.picture.shape[1::-1]) - 1
        self.drawn = np.zeros(len(own), bool)
        self.owed = np.ones(len(own), bool)
        self.gaze = np.zeros(2)
        self.along = np.full(len(own), np.inf)
        """Distance from the fixation along the line, for the points within reach."""

    def draw(self, model: Dbn, rng: np.random.Generator) -> Iterator[Step]:
        belief = None
        while self.owed.any():
            saliency = self._saliency()
            orientation = _orientation(saliency)
            step = None
            if belief is not None:
                step = self._try("follow", model.advance(belief, orientation), orientation, saliency, rng)
            if step is None and (heading := self._heading()) is not None:
                step = self._try("aim", model.start(orientation, heading), orientation, saliency, rng)
            step = step or self.lift()
            belief = step.choice.belief if step.choice else None
            yield step

    def put_down(self, index: int) -> None:
        self._look(self.points[index], self._reach(index))

    def lift(self) -> Step:
        """Goes to the nearest stretch that is still owed, at its nearer end."""
        from scipy.sparse.csgraph import dijkstra

        origin, owed = self.gaze, np.flatnonzero(self.owed)
        links = self.links[owed][:, owed]
        ends = [_nearest(self.points[owed], origin)]
        # The farthest point from anywhere is an end, and the farthest from that is the other one.
        for _ in range(2):
            ends.append(int(np.nan_to_num(dijkstra(links, indices=ends[-1]), posinf=-1).argmax()))
        candidates = owed[ends[1:]]
        self.put_down(candidates[_nearest(self.points[candidates], origin)])
        return Step(origin, self.gaze, "lift", self.number)

    def _try(
        self, move: Move, belief: np.ndarray, orientation: int, saliency: np.ndarray, rng: np.random.Generator
    ) -> Step | None:
        """The paper's step, made only if it leads along a line that is not yet drawn."""
        states = np.unravel_index(belief.argmax(), belief.shape)
        eye, hand = rng.normal(DIRECTIONS[list(states)], OUTPUT_SD)
        radius = len(saliency) // 2
        gaussian = _gaussian_ahead(radius, eye, self.step_px)
        row, column = np.unravel_index((saliency * gaussian).argmax(), saliency.shape)
        target = np.clip(self.gaze + np.array([column, row]) - radius, 0, self.bounds)
        landing = _nearest(self.points, target, np.isfinite(self.along))
        onward, length = self._reach(landing), self.along[landing]
        passed = self.along + onward <= length + 2
        if length < self.step_px / 3 or self.drawn[passed].mean() > 0.6:
            return None
        choice = Choice(
            orientation, belief, eye, hand, saliency.astype(np.float16), gaussian.astype(np.float16)
        )
        step = Step(self.gaze, target, move, self.number, choice)
        self.drawn |= passed
        self.owed &= ~passed
        self._look(target, onward)
        return step

    def _look(self, gaze: np.ndarray, along: np.ndarray) -> None:
        self.gaze, self.along = gaze, along
        self.owed &= along > SEEN_STEPS * self.step_px

    def _reach(self, index: int) -> np.ndarray:
        from scipy.sparse.csgraph import dijkstra

        return dijkstra(self.links, indices=index, limit=1.5 * self.step_px)

    def _heading(self) -> int | None:
        """The direction of the nearest owed point along the line; of two as near, the one to the right."""
        across, down = (self.points - self.gaze).T
        cost = np.where(self.owed, self.along - 0.1 * across, np.inf)
        best = cost.argmin()
        return int(nearest_direction(np.arctan2(-down[best], across[best]))) if cost[best] < np.inf else None

    def _saliency(self) -> np.ndarray:
        """The window around the fixation, holding only the line that runs through it."""
        near = np.flatnonzero(np.isfinite(self.along))
        return _ridge(self.points[near] - self.gaze, self.weights[near], int(1.5 * self.step_px))


def _ridge(offsets: np.ndarray, weights: np.ndarray, radius: int) -> np.ndarray:
    """A window with a sharp ridge over points, given from its centre. The ridge is as high as their weights."""
    import cv2

    columns, rows = np.clip(offsets + radius, 0, 2 * radius).astype(int).T
    paper = np.ones((2 * radius + 1,) * 2, np.uint8)
    paper[rows, columns] = 0
    distance, nearest = cv2.distanceTransformWithLabels(paper, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    heights = np.zeros(nearest.max() + 1)
    heights[nearest[rows, columns]] = weights
    # Tails are kept from reaching 0, so that the product with the Gaussian has a maximum however far they miss.
    return heights[np.asarray(nearest, int)] * np.exp(
        -np.minimum(0.5 * (distance.astype(float) / LINE_BLUR_PX) ** 2, 300)
    )


def _nearest(points: np.ndarray, place: np.ndarray, among: np.ndarray | None = None) -> int:
    indices = np.arange(len(points)) if among is None else np.flatnonzero(among)
    return int(indices[np.hypot(*(points[indices] - place).T).argmin()])


def _line_weights(lines: Lines, saliency: np.ndarray | None) -> np.ndarray:
    """Saliency at each point, from ¼ to 1: no line is so dull that it cannot be followed."""
    if saliency is None:
        return np.ones(len(lines.points))
    columns, rows = (lines.points * saliency.shape[::-1] / lines.picture.shape[1::-1]).astype(int).T
    return 0.25 + 0.75 * saliency[rows, columns] / max(saliency.max(), 1e-12)


def _orientation(window: np.ndarray) -> int:
    """The mean of the orientation histogram under the fovea. Angles are doubled, as 0° and 180° are one."""
    down, across = np.gradient(window)
    profile = np.exp(-0.5 * ((np.arange(len(window)) - len(window) // 2) / FOVEA_SD_PX) ** 2)
    doubled_normal = profile @ (across - 1j * down) ** 2 @ profile
    return int(nearest_orientation(np.angle(-doubled_normal) / 2))


def _gaussian_ahead(radius: int, direction: float, step_px: float) -> np.ndarray:
    """Centred one step ahead, with the paper's variances: d px² along the direction and d/2 px² across."""
    right = np.arange(-radius, radius + 1.0)
    up = -right[:, None]
    along = right * np.cos(direction) + up * np.sin(direction) - step_px
    across = up * np.cos(direction) - right * np.sin(direction)
    return np.exp(-np.minimum(along**2 / (2 * step_px) + across**2 / step_px, 300))
