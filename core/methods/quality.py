"""Measures of how well a tracker or sensor worked."""

from __future__ import annotations

import numpy as np

from gazekin.core.methods.events import is_valid

FROZEN_WINDOW = 3.0  # s
PRECISION_WINDOW = 0.1  # s


def _windows(values: np.ndarray, size: int) -> np.ndarray:
    """Windows × samples × ..., dropping the samples left over."""
    return values[: len(values) // size * size].reshape(-1, size, *values.shape[1:])


def precision(gaze: np.ndarray, period: float) -> tuple[float, float]:
    """RMS of sample-to-sample steps, and standard deviation, as medians over whole windows of 100 ms."""
    size = max(3, round(PRECISION_WINDOW / period))
    windows = _windows(gaze[:, 0] + 1j * gaze[:, 1], size)
    windows = windows[np.isfinite(windows).all(axis=1)]
    if not len(windows):
        return np.nan, np.nan
    steps = np.abs(np.diff(windows, axis=1))
    return float(np.median(np.sqrt((steps**2).mean(axis=1)))), float(np.median(windows.std(axis=1, ddof=1)))


def frozen_share(values: np.ndarray, period: float, tolerance: float = 0.0) -> np.ndarray:
    """For each channel, the share of 3 s windows with data in which it moves by no more than `tolerance`."""
    windows = _windows(values, max(3, round(FROZEN_WINDOW / period)))
    ranges = np.fmax.reduce(windows, axis=1) - np.fmin.reduce(windows, axis=1)
    return (ranges <= tolerance).sum(axis=0) / np.maximum(np.isfinite(ranges).sum(axis=0), 1)


def dead_share(gaze: np.ndarray, period: float, tolerance: float) -> float:
    """The share of tracked time in which gaze is stiller than a living eye, a few stray samples aside."""
    windows = _windows(gaze[is_valid(gaze)], max(3, round(FROZEN_WINDOW / period)))
    if not len(windows):
        return 0.0
    low, high = np.quantile(windows[:, :: max(1, windows.shape[1] // 100)], (0.02, 0.98), axis=1)
    return float((high - low <= tolerance).all(axis=1).mean())
