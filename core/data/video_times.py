"""A video's frame times: pairing capture stamps with frames, and finding the gaps."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

GAP_FRAMES = 5
GAP_SECONDS = 0.25
"""A wait for the next frame is a gap when it exceeds both of these."""


def usual_interval(times: np.ndarray) -> float:
    """The median time between frames."""
    steps = np.diff(times)
    steps = steps[steps > 0]
    return float(np.median(steps)) if len(steps) else 1 / 30


def end_times(times: np.ndarray) -> np.ndarray:
    """When each frame stops being on show: at the next one, or after the usual time if a gap follows."""
    usual = usual_interval(times)
    following = np.append(times[1:], np.inf)
    return np.where(following - times > max(GAP_FRAMES * usual, GAP_SECONDS), times + usual, following)


def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """The times of several files, each moved to start where the one before it ends."""
    moved = [parts[0]]
    for times in parts[1:]:
        moved.append(times - times[0] + moved[-1][-1] + usual_interval(moved[-1]))
    return np.concatenate(moved)


def increasing(times: np.ndarray) -> tuple[np.ndarray, int]:
    """Times with each missing, repeated or misplaced stamp estimated from its neighbours, and their count.

    Frames cannot be sorted or dropped as samples can: their order is the file's.
    """
    valid = np.isfinite(times)
    if len(times) > 2 and times[0] == 0 and times[1] > 10 * (times[-1] - times[1]) + 60:
        valid[0] = False  # a device that had no time yet
    if valid.all() and (np.diff(times) > 0).all():
        return times, 0
    good = np.flatnonzero(valid)[_longest_rise(times[valid].tolist())]
    if not len(good):
        raise ValueError("no frame has a time")
    numbers = np.arange(len(times))
    beyond = numbers - np.clip(numbers, good[0], good[-1])
    mended = np.interp(numbers, good, times[good]) + beyond * usual_interval(times[good])
    return mended, len(times) - len(good)


def _longest_rise(values: list[float]) -> list[int]:
    """Positions of a longest strictly increasing subsequence."""
    tails: list[float] = []
    ends: list[int] = []
    previous = [-1] * len(values)
    for position, value in enumerate(values):
        length = bisect_left(tails, value)
        if length < len(tails) and tails[length] == value:
            continue
        previous[position] = ends[length - 1] if length else -1
        tails[length : length + 1], ends[length : length + 1] = [value], [position]
    chain = ends[-1:]
    while chain and previous[chain[-1]] >= 0:
        chain.append(previous[chain[-1]])
    return chain[::-1]
