"""Streams of any rate brought onto one grid of frames, without bridging what was lost."""

from __future__ import annotations

import numpy as np

from gazekin.core.data.stream import usual_period
from gazekin.core.methods import kinematics
from gazekin.core.methods.resample import interpolate, neighbours

GAP_PERIODS = 1.75
"""A step longer than this many samples, and this many frames, is a gap."""

COVERED = 0.9
"""The share of a frame that needs data. Less than all, so that rounded timestamps lose no frames."""


def frame_values(
    times: np.ndarray, values: np.ndarray, grid: np.ndarray, rate_hz: float, *, causal: bool = False
) -> np.ndarray:
    """Values (n × channels) at the grid's frames, and NaN where a frame touches lost data.

    A faster stream is averaged over each frame, which is the low-pass filter. A longer filter would mix the
    next frame into this one. A slower stream is interpolated; with `causal` it is also delayed, so that
    no frame reads a sample from beyond the next frame.
    """
    period = usual_period(times)
    if period * rate_hz < 1.1:
        return _frame_means(times, values, grid, 1 / rate_hz, period)
    return interpolate(times, values, grid - causal * (period - 1 / rate_hz), GAP_PERIODS * period)


def frame_targets(times: np.ndarray, values: np.ndarray, grid: np.ndarray, rate_hz: float) -> np.ndarray:
    """`frame_values` for what is to be predicted: each sample counts in one frame only.

    A sample that two frames shared would be its own predictor. One on the border goes to the earlier frame, so
    that the body of that moment is not among the lags either.
    """
    means = frame_values(times, values, grid, rate_hz)
    lead_s = min(usual_period(times), 1 / rate_hz) / 4
    frames = np.floor((times - lead_s - grid[0]) * rate_hz + 0.5).astype(int)
    used = (frames >= 0) & (frames < len(grid)) & np.isfinite(values).all(axis=1)
    counts = np.bincount(frames[used], minlength=len(grid))[:, None]
    totals = np.column_stack([np.bincount(frames[used], each, len(grid)) for each in values[used].T])
    return np.divide(totals, counts, out=means, where=np.isfinite(means) & (counts > 0))


def frame_rotations(times: np.ndarray, rotations: np.ndarray, grid: np.ndarray, rate_hz: float) -> np.ndarray:
    """Quaternions (n × joints × 4) at the grid's frames: their mean over a frame, or slerp between samples."""
    period = usual_period(times)
    if period * rate_hz < 1.1:
        steady = kinematics.continuous(rotations).reshape(len(times), -1)
        means = _frame_means(times, steady, grid, 1 / rate_hz, period)
        return kinematics.normalised(means.reshape(len(grid), -1, 4))
    before, after, share = neighbours(times, grid - (period - 1 / rate_hz), GAP_PERIODS * period)
    return kinematics.slerp(rotations[before], rotations[after], share[:, None])


def _frame_means(
    times: np.ndarray, values: np.ndarray, grid: np.ndarray, frame_s: float, period: float
) -> np.ndarray:
    """Each sample stands for the time up to halfway to its neighbours, and weighs by its overlap with a frame."""
    from scipy.sparse import csr_array

    steps = np.diff(times, prepend=-np.inf, append=np.inf)
    reach = np.where(steps <= GAP_PERIODS * max(period, frame_s), steps, period) / 2
    starts = (times - reach[:-1] - grid[0]) / frame_s + 0.5
    ends = (times + reach[1:] - grid[0]) / frame_s + 0.5
    frames = np.floor(starts)[:, None] + np.arange(3)
    overlaps = np.minimum(ends[:, None], frames + 1) - np.maximum(starts[:, None], frames)
    used = (overlaps > 1e-6) & (frames >= 0) & (frames < len(grid))
    cells = (frames[used].astype(int), np.nonzero(used)[0])
    weights = csr_array((overlaps[used], cells), shape=(len(grid), len(times)))
    means = np.empty((len(grid), values.shape[1]))
    for first in range(0, values.shape[1], 32):
        block = np.asarray(values[:, first : first + 32], float)
        seen = np.isfinite(block)
        covered = weights.sum(axis=1)[:, None] if seen.all() else weights @ seen.astype(float)
        totals = weights @ np.where(seen, block, 0)
        means[:, first : first + 32] = totals / np.where(covered >= COVERED, covered, np.nan)
    # Rounding in the weights would give a constant channel a variance, which scaling then magnifies.
    return means.astype(np.float32).astype(float)
