"""Samples at other times, without inventing data across a loss or a gap."""

from __future__ import annotations

import numpy as np

from gazekin.core.data.stream import usual_period
from gazekin.core.methods import kinematics


def neighbours(
    times: np.ndarray, targets: np.ndarray, max_gap: float | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each target: the samples before and after it, and the share of the way between them.

    The share is NaN beyond the ends and inside a gap, by default one of over 2.5 periods.
    """
    if max_gap is None:
        max_gap = 2.5 * usual_period(times)
    before = np.clip(np.searchsorted(times, targets + 1e-7, "right") - 1, 0, len(times) - 1)
    after = np.minimum(before + 1, len(times) - 1)
    since, step = targets - times[before], times[after] - times[before]
    share = since / np.where((step > 0) & (step <= max_gap) & (since > 0), step, np.nan)
    exact = np.abs(since) <= 1e-7
    return before, np.where(exact, before, after), np.where(exact, 0.0, share)


def interpolate(
    times: np.ndarray, values: np.ndarray, targets: np.ndarray, max_gap: float | None = None
) -> np.ndarray:
    """Rows of `values` at `targets`, on straight lines between neighbours."""
    if not len(times):
        return np.full((len(targets), values.shape[1]), np.nan)
    before, after, share = neighbours(times, targets, max_gap)
    low = np.asarray(values[before], float)
    return low + share[:, None] * (values[after] - low)


def resample(times: np.ndarray, values: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """`interpolate`, after a low-pass filter if the targets are further apart than the samples."""
    return interpolate(times, low_passed(times, values, usual_period(targets)), targets)


def resample_rotations(times: np.ndarray, rotations: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Quaternions (n × joints × 4) at `targets`, along the shortest arc."""
    flat = kinematics.continuous(rotations).reshape(len(times), -1)
    smooth = kinematics.normalised(low_passed(times, flat, usual_period(targets)).reshape(rotations.shape))
    before, after, share = neighbours(times, targets)
    return kinematics.slerp(smooth[before], smooth[after], share[:, None])


def low_passed(times: np.ndarray, values: np.ndarray, new_period: float) -> np.ndarray:
    """Values without what sampling every `new_period` would alias. No filter reaches across a gap."""
    from scipy.ndimage import gaussian_filter1d

    period = usual_period(times)
    if not new_period > 1.5 * period:
        return values
    width = 0.45 * new_period / period
    # Rows of nothing, as wide as the filter, keep it from reaching across a gap.
    gaps = np.diff(times, prepend=times[0]) > 2.5 * period
    rows = np.arange(len(times)) + np.cumsum(gaps) * int(3 * width + 1)
    spaced = np.full((values.shape[1], rows[-1] + 1), np.nan, np.result_type(values.dtype, np.float32))
    spaced[:, rows] = values.T
    smooth = gaussian_filter1d(spaced, width, truncate=3, mode="constant", cval=np.nan)
    # Where the filter would reach a loss, a gap or an end, the sample stays as it was.
    return np.where(np.isfinite(smooth), smooth, spaced)[:, rows].T
