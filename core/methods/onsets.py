"""Signals around the moments when something began."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

_SAMPLES_AT_ONCE = 100_000


def epochs(read: Callable[[np.ndarray], np.ndarray], onsets: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """Onsets × lags, from a function that gives a signal's values at any times."""
    times = (onsets[:, None] + lags).ravel()
    blocks = [
        read(times[first : first + _SAMPLES_AT_ONCE]) for first in range(0, len(times), _SAMPLES_AT_ONCE)
    ]
    return np.concatenate(blocks).reshape(len(onsets), len(lags))


def speed(read: Callable[[np.ndarray], np.ndarray], times: np.ndarray, step_s: float) -> np.ndarray:
    """From a function that gives positions (n × axes): the distance over a step centred on each time."""
    return np.linalg.norm(read(times + step_s / 2) - read(times - step_s / 2), axis=1) / step_s


def from_baseline(rows: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """Each row less its own mean before the onset."""
    return rows - mean_rows(rows[:, lags <= 0].T)[:, None]


def mean_rows(rows: np.ndarray) -> np.ndarray:
    """The mean of each column's known values, or NaN."""
    known = np.isfinite(rows)
    return np.where(known, rows, 0).sum(axis=0) / np.where(known.any(axis=0), known.sum(axis=0), np.nan)
