"""Eye-movement events: their labels, and the step from labelled samples to measured events and back."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from gazekin.core.data.stream import usual_period

LABELS = ("fixation", "saccade", "pso", "pursuit", "blink", "lost")
FIXATION, SACCADE, PSO, PURSUIT, BLINK, LOST = range(len(LABELS))


@dataclass(frozen=True)
class Runs:
    """Labelled stretches of samples, in order. Run i covers the samples `first[i]:stop[i]`."""

    label: np.ndarray
    first: np.ndarray
    stop: np.ndarray

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, which: np.ndarray) -> Runs:
        return Runs(*(getattr(self, column.name)[which] for column in fields(self)))

    def paint(self, count: int, otherwise: int = LOST) -> np.ndarray:
        """The label of each of `count` samples, with `otherwise` for those in no run."""
        labels = np.full(count, otherwise, np.int8)
        labels[cover(self.first, self.stop, count)] = np.repeat(self.label, self.stop - self.first)
        return labels


def true_runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first index and the stop index of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def cover(first: np.ndarray, stop: np.ndarray, count: int) -> np.ndarray:
    """A mask of the samples inside any of the ranges, which may overlap or pass the ends."""
    change = np.zeros(count + 1, np.int32)
    real = stop > first
    np.add.at(change, np.clip(first[real], 0, count), 1)
    np.add.at(change, np.clip(stop[real], 0, count), -1)
    return np.cumsum(change[:-1], dtype=np.int32) > 0


def gaps_after(times: np.ndarray, period: float) -> np.ndarray:
    """The indices of the samples that a gap follows: over 2.5 periods, and over 25 ms, with no sample."""
    return np.flatnonzero(np.diff(times) > max(2.5 * period, 0.025))


def label_runs(labels: np.ndarray, breaks: np.ndarray | None = None) -> Runs:
    """Runs of one label. A new run also starts at each index in `breaks`."""
    starts = np.ones(len(labels), bool)
    starts[1:] = labels[1:] != labels[:-1]
    if breaks is not None:
        starts[breaks[breaks < len(labels)]] = True
    first = np.flatnonzero(starts)
    return Runs(labels[first], first, np.append(first[1:], len(labels))[: len(first)])


def run_times(runs: Runs, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Start and end of each run. It ends at the next sample, so n samples last n periods."""
    period = np.nan_to_num(usual_period(times))
    ends = np.append(times[1:], times[-1:] + period)
    before_gap = gaps_after(times, period)
    ends[before_gap] = times[before_gap] + period
    return times[runs.first], ends[runs.stop - 1]


def reduce_runs(operation: np.ufunc, values: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """`operation` over each range of rows. The ranges are in order and not empty."""
    bounds = np.column_stack([first, stop]).ravel()
    if len(bounds) and bounds[-1] == len(values):
        bounds = bounds[:-1]
    return operation.reduceat(values, bounds, axis=0)[::2]


def run_means(
    points: np.ndarray, first: np.ndarray, stop: np.ndarray, weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """The mean position in each range, over the samples that have one."""
    valid = is_valid(points)
    count = reduce_runs(np.add, valid * weights, first, stop)
    sums = [
        reduce_runs(np.add, np.where(valid, axis, 0.0).astype(float) * weights, first, stop)
        for axis in points.T
    ]
    return np.column_stack(sums) / np.where(count > 0, count, np.nan)[:, None]


def is_valid(points: np.ndarray) -> np.ndarray:
    """Which rows of an (n, 2) array hold a position."""
    return np.isfinite(points[:, 0]) & np.isfinite(points[:, 1])


def run_amplitudes(points: np.ndarray, runs: Runs) -> np.ndarray:
    """How far gaze moved, from the sample before each run to the one after it where those exist."""
    before = points[np.maximum(runs.first - 1, 0)]
    after = points[np.minimum(runs.stop, len(points) - 1)]
    moving = (runs.label == SACCADE)[:, None]
    before = np.where(moving & np.isfinite(before), before, points[runs.first])
    after = np.where(moving & np.isfinite(after), after, points[runs.stop - 1])
    return np.hypot(*(after - before).T)


def run_peak_speeds(times: np.ndarray, points: np.ndarray, runs: Runs) -> np.ndarray:
    """The highest speed in each run, over about 8 ms or one sample step if that is longer."""
    speed = np.full(len(times), np.nan)
    if len(times) > 1:
        span = int(np.clip(round(0.008 / usual_period(times)), 1, len(times) - 1))
        moved = speed[(span + 1) // 2 :][: len(times) - span]
        x, y = points.T
        np.hypot(x[span:] - x[:-span], y[span:] - y[:-span], out=moved)
        moved /= np.maximum(times[span:] - times[:-span], span * usual_period(times) / 2)
    return reduce_runs(np.fmax, speed, runs.first, runs.stop)


def overwrite(runs: Runs, count: int, edits: Runs) -> Runs:
    """`runs` with each of `edits` laid over them in turn.

    An edit joins the runs of its own label that it touches, so relabelling a false saccade as
    fixation leaves one fixation.
    """
    labels = runs.paint(count, otherwise=-1)
    starts = np.zeros(count + 1, bool)
    starts[runs.first] = True
    for label, first, stop in zip(edits.label, edits.first, edits.stop, strict=True):
        if stop > first:
            labels[first:stop] = label
            starts[first : stop + 1] = False
    result = label_runs(labels, np.flatnonzero(starts))
    return result[result.label >= 0]
