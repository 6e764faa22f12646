"""What every simulated eye has: saccades that take time, blinks, and a tracker's noise."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter1d

from gazekin.core.data.intervals import IntervalSet

CODER = "simulation"


def ease(share: np.ndarray) -> np.ndarray:
    """The minimum-jerk way from 0 to 1."""
    share = np.clip(share, 0, 1)
    return share**3 * (10 - 15 * share + 6 * share**2)


def saccade_seconds(degrees: np.ndarray) -> np.ndarray:
    """The main sequence: a longer saccade takes longer."""
    return 0.021 + 0.0022 * degrees


def blinks(times: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Which samples are lost."""
    starts = np.cumsum(random.uniform(2.5, 8, int(times[-1] / 2.5) + 1))
    return IntervalSet.covering(starts, starts + random.uniform(0.1, 0.2, len(starts))).contains(times)


def noisy(count: int, size: float, random: np.random.Generator) -> np.ndarray:
    """Jitter on two axes (count × 2), about half of it slow."""
    slow = gaussian_filter1d(random.normal(0, 5 * size, (count, 2)), 12, axis=0)
    return slow + random.normal(0, 0.6 * size, (count, 2))
