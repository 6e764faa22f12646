"""Brings a source's stamps onto this machine's clock."""

from __future__ import annotations

import numpy as np

from gazekin.core.data.clock import ClockMap

BLOCK_S = 30.0
"""Offsets are pooled over about this long. That follows drift, and keeps their noise out of the samples."""
RESET_S = 0.25
"""An offset that changes by more than this at once belongs to a clock that was set, or to another one."""
UNRELATED_S = 5.0
"""Samples that seem to take longer than this to arrive were not stamped on the clock that was measured."""


def by_corrections(stamps: np.ndarray, arrivals: np.ndarray, corrections: np.ndarray) -> np.ndarray | None:
    """`corrections` has rows of a stamp and its offset. None where they do not fit these stamps.

    After a source's clock was reset, each sample goes by the clock that puts it nearest to its arrival.
    """
    if not (len(corrections) and len(stamps)):
        return None
    resets = np.flatnonzero(np.abs(np.diff(corrections[:, 1])) > RESET_S) + 1
    best = np.full(len(stamps), np.inf)
    for run in np.split(corrections, resets):
        blocks = np.array_split(run, min(_block_count(run[:, 0]), len(run)))
        times = _through(np.array([np.median(block, axis=0) for block in blocks]), stamps)
        best = np.where(np.abs(times - arrivals) < np.abs(best - arrivals), times, best)
    known = np.isfinite(best)
    if not known.any() or abs(np.quantile((arrivals - best)[known], 0.1)) > UNRELATED_S:
        return None
    return np.where(known, best, np.nan)


def by_arrival(stamps: np.ndarray, arrivals: np.ndarray) -> np.ndarray:
    """Keeps the spacing of the stamps, and takes the quickest delivery in each block to have taken no time."""
    stamps = _in_seconds(stamps, arrivals)
    if len(stamps) < 2 or not np.all(np.diff(stamps) >= 0) or stamps[0] == stamps[-1]:
        return _by_arrival_in_runs(stamps, arrivals)
    pairs = np.column_stack([stamps, arrivals - stamps])
    blocks = np.array_split(pairs, min(_block_count(arrivals), len(pairs)))
    times = _through(np.array([block[block[:, 1].argmin()] for block in blocks]), stamps)
    in_seconds = abs(np.median(arrivals - times)) < UNRELATED_S
    return times if in_seconds else arrivals.copy()


def _in_seconds(stamps: np.ndarray, arrivals: np.ndarray) -> np.ndarray:
    """Some programs pass on a device's own milli-, micro- or nanoseconds."""
    speed = np.ptp(stamps) / np.ptp(arrivals) if len(stamps) and np.ptp(arrivals) > 0 else 1.0
    return stamps / next((ticks for ticks in (1e3, 1e6, 1e9) if 0.7 < speed / ticks < 1.4), 1.0)


def _by_arrival_in_runs(stamps: np.ndarray, arrivals: np.ndarray) -> np.ndarray:
    """For stamps that go back, stand still or are missing: a run between resets keeps its spacing."""
    times = arrivals.copy()
    resets = np.flatnonzero(~(np.diff(stamps) > -RESET_S)) + 1
    for rows in np.split(np.arange(len(stamps)), resets):
        lags = arrivals[rows] - stamps[rows]
        if len(rows) > 1 and np.ptp(stamps[rows]) > 0 and np.median(lags) - lags.min() < UNRELATED_S:
            times[rows] = stamps[rows] + lags.min()
    return times


def _block_count(times: np.ndarray) -> int:
    return max(1, round(float(np.ptp(times)) / BLOCK_S))


def _through(points: np.ndarray, stamps: np.ndarray) -> np.ndarray:
    """Points are rows of a stamp and its offset."""
    device, host = points[:, 0], points.sum(axis=1)
    rising = np.r_[True, (np.diff(device) > 0) & (np.diff(host) > 0)]
    if not rising.all():
        return stamps + np.median(points[:, 1])
    return ClockMap(tuple(device.tolist()), tuple(host.tolist())).to_session(stamps)
