"""Fixations by dispersion threshold (I-DT), as the drawing paper finds them."""

from __future__ import annotations

import numpy as np

from gazekin.core.data.stream import usual_period
from gazekin.core.methods.events import (
    FIXATION,
    LOST,
    SACCADE,
    Runs,
    cover,
    gaps_after,
    is_valid,
    label_runs,
)


def idt_fixations(
    times: np.ndarray, points: np.ndarray, dispersion: float = 2.0, min_duration: float = 0.1
) -> tuple[np.ndarray, np.ndarray]:
    """The first and stop sample of each fixation: x range + y range stays within `dispersion`.

    The sample that breaks the limit is not part of the fixation. None spans a lost sample or a gap.
    """
    period = usual_period(times)
    found: list[tuple[int, int]] = []
    if np.isfinite(period):
        # Rounded timestamps must not turn 6 samples at 60 Hz into 7.
        width = max(2, int(np.ceil(min_duration / period - 0.05)))
        axes = np.ascontiguousarray(points.T, dtype=float)
        stops = _hard_stops(times, points, period)
        starts = _possible_starts(axes, width, dispersion)
        found = _grow(axes, starts, stops, width, dispersion)
    first, stop = np.array(found, int).reshape(-1, 2).T
    return first, stop


def detect_idt(
    times: np.ndarray, points: np.ndarray, dispersion: float = 2.0, min_duration: float = 0.1
) -> Runs:
    """I-DT as events. Whatever is tracked and is no fixation counts as a saccade."""
    first, stop = idt_fixations(times, points, dispersion, min_duration)
    labels = np.where(is_valid(points), SACCADE, LOST).astype(np.int8)
    labels[cover(first, stop, len(times))] = FIXATION
    return label_runs(labels, np.concatenate([first, gaps_after(times, usual_period(times)) + 1]))


def _hard_stops(times: np.ndarray, points: np.ndarray, period: float) -> np.ndarray:
    """The indices that no fixation may reach from an earlier sample."""
    stops = np.append(~is_valid(points), True)
    stops[gaps_after(times, period) + 1] = True
    return np.flatnonzero(stops)


def _sliding(operation: np.ufunc, values: np.ndarray, width: int) -> np.ndarray:
    """The minimum or maximum of every window, by doubling. A window with a NaN gives NaN."""
    covered = 1
    while covered < width:
        shift = min(covered, width - covered)
        values = operation(values[:-shift], values[shift:])
        covered += shift
    return values


def _possible_starts(axes: np.ndarray, width: int, dispersion: float, block: int = 16_384) -> np.ndarray:
    """The samples from which the shortest window stays within the limit, in blocks that fit the cache."""
    starts = [np.empty(0, int)]
    for first in range(0, axes.shape[1] - width + 1, block):
        x, y = axes[:, first : first + block + width - 1]
        spread = _sliding(np.maximum, x, width) - _sliding(np.minimum, x, width)
        spread += _sliding(np.maximum, y, width) - _sliding(np.minimum, y, width)
        starts.append(first + np.flatnonzero(spread <= dispersion))
    return np.concatenate(starts)


def _grow(
    axes: np.ndarray, starts: np.ndarray, stops: np.ndarray, width: int, dispersion: float
) -> list[tuple[int, int]]:
    found = []
    index = 0
    while index < len(starts):
        first = int(starts[index])
        limit = int(stops[stops.searchsorted(first, "right")])
        stop = _first_outside(axes, first, limit, 4 * width, dispersion)
        if stop - first >= width:
            found.append((first, stop))
        index = int(starts.searchsorted(stop))
    return found


def _first_outside(axes: np.ndarray, first: int, limit: int, reach: int, dispersion: float) -> int:
    while True:
        window = axes[:, first : min(first + reach, limit)]
        ranges = np.fmax.accumulate(window, axis=1)
        ranges -= np.fmin.accumulate(window, axis=1)
        inside = int((ranges[0] + ranges[1]).searchsorted(dispersion, "right"))
        if inside < reach:
            return first + inside
        reach *= 3
