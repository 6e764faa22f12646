"""The timing between gaze and the hand. Positions are rows (x, y) in one unit, NaN where lost."""

from __future__ import annotations

import numpy as np

LEAD_RATE_HZ = 120
SMOOTHING_S = 0.05


def positions_at(times: np.ndarray, positions: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Positions interpolated at other moments; NaN beyond the ends, across a gap and beside a lost sample."""
    if len(times) < 2:
        return np.full((len(moments), 2), np.nan)
    found = np.column_stack([np.interp(moments, times, axis, np.nan, np.nan) for axis in positions[:, :2].T])
    steps = np.diff(times)
    within = np.clip(np.searchsorted(times, moments, "right") - 1, 0, len(steps) - 1)
    found[steps[within] > max(3 * np.median(steps), 0.05)] = np.nan
    return found


def lead_curve(
    eye_times: np.ndarray,
    eye: np.ndarray,
    hand_times: np.ndarray,
    hand: np.ndarray,
    most_s: float = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Leads in seconds, and at each the mean distance from the eye to where the hand is that much later.

    A lead with under half a second of samples has a NaN distance.
    """
    shifts = np.arange(-round(most_s * LEAD_RATE_HZ), round(most_s * LEAD_RATE_HZ) + 1)
    distances = np.full(len(shifts), np.nan)
    if not len(eye_times):
        return shifts / LEAD_RATE_HZ, distances
    margin = shifts[-1]
    count = int((eye_times[-1] - eye_times[0]) * LEAD_RATE_HZ) + 1
    moments = eye_times[0] + np.arange(-margin, count + margin) / LEAD_RATE_HZ
    eyes = positions_at(eye_times, eye, moments) @ (1, 1j)
    hands = positions_at(hand_times, hand, moments) @ (1, 1j)
    seen = margin + np.flatnonzero(np.isfinite(eyes[margin : margin + count]))
    eyes = eyes[seen]
    for index, shift in enumerate(shifts):
        apart = hands[seen + shift] - eyes
        apart = apart[np.isfinite(apart)]
        if len(apart) >= LEAD_RATE_HZ / 2:
            distances[index] = abs(apart).mean()
    return shifts / LEAD_RATE_HZ, distances


def best_lead(leads: np.ndarray, distances: np.ndarray) -> float:
    """The lead with the least distance; NaN when the curve has no dip between its ends."""
    known = np.flatnonzero(np.isfinite(distances))
    if not len(known) or np.ptp(distances[known]) <= 1e-9 * distances[known].max():
        return np.nan
    best = int(np.nanargmin(distances))
    return float(leads[best]) if known[0] < best < known[-1] else np.nan


def hand_stops(times: np.ndarray, hand: np.ndarray, slow: float = 0.15, least_s: float = 0.08) -> np.ndarray:
    """The keypoints: rows (start, end) in which the hand is slower than `slow` times its brisk speed.

    Brisk is the 90th percentile of the moving hand's speeds, so the rule holds in any unit.
    """
    before, after = (positions_at(times, hand, times + side * SMOOTHING_S / 2) for side in (-1, 1))
    speed = np.hypot(*(after - before).T)
    if not (speed > 0).any():
        return np.empty((0, 2))
    still = speed < slow * np.quantile(speed[speed > 0], 0.9)
    first, stop = np.flatnonzero(np.diff(still, prepend=False, append=False)).reshape(-1, 2).T
    # The window over which speed is measured shortens each stop at both ends.
    stops = np.column_stack([times[first] - SMOOTHING_S / 2, times[stop - 1] + SMOOTHING_S / 2])
    return stops[stops[:, 1] - stops[:, 0] >= least_s]
