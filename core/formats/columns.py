"""Streams and tiers from columns of samples, for every format that has one row a sample."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from gazekin.core.data.skeleton import Skeleton
from gazekin.core.data.stream import Stream, usual_period
from gazekin.core.data.tier import Tier
from gazekin.core.formats.timestamps import Timing

EYES = ("left", "right")
PAUSE_PERIODS = 50
"""A label ends with its last sample when the next is further away than this."""


def gaze_streams(timing: Timing, eyes: Mapping[str, np.ndarray], unit: str, frame: str) -> list[Stream]:
    """`eyes` has x and y for any of "left", "right" and "" (the device's own combined gaze).

    Without a combined gaze, the stream "gaze" is the mean of the eyes that are seen.
    """
    if not eyes:
        return []
    for xy in eyes.values():
        xy[np.isnan(xy[:, 0]) | np.isnan(xy[:, 1])] = np.nan
    single = {f"gaze {eye}": eyes[eye] for eye in EYES if eye in eyes}
    named = {"gaze": eyes[""] if "" in eyes else mean_of_seen(*single.values())}
    if len(eyes) > 1:
        named |= single
    return [timing.stream(name, "gaze", xy, ("x", "y"), unit, frame) for name, xy in named.items()]


def mean_of_seen(first: np.ndarray, second: np.ndarray | None = None) -> np.ndarray:
    if second is None:
        return first
    mean = first + second
    mean /= 2
    np.copyto(mean, first, where=np.isnan(second))
    np.copyto(mean, second, where=np.isnan(first))
    return mean


def pupil_streams(timing: Timing, sizes: Mapping[str, np.ndarray], unit: str) -> list[Stream]:
    """The stream "pupil", if there are any sizes. Trackers write zero or less for a lost pupil."""
    if not sizes:
        return []
    values = np.column_stack(list(sizes.values()))
    values[values <= 0] = np.nan
    return [timing.stream("pupil", "signal", values, [eye or "pupil" for eye in sizes], unit)]


def free_skeleton(
    timing: Timing,
    joints: Sequence[str],
    rotations: np.ndarray,
    positions: np.ndarray,
    name: str = "skeleton",
) -> Stream:
    """A skeleton of parts that are each tracked on their own, such as a headset and two hands."""
    count = len(joints)
    skeleton = Skeleton(tuple(joints), (-1,) * count, ((0.0, 0.0, 0.0),) * count, tuple(range(count)))
    values = skeleton.pack(rotations, positions)
    return timing.stream(name, "skeleton", values, skeleton.channels, skeleton.units, "world", skeleton)


def label_runs(timing: Timing, *labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Start, end and first row in the file of each run of samples whose `labels` all stay the same.

    A run lasts until the next sample, and never across a pause in the recording.
    """
    times = timing.times
    if not len(times):
        return np.empty(0), np.empty(0), np.empty(0, int)
    period = usual_period(times) if len(times) > 1 else 0.0
    paused = np.diff(times) > max(PAUSE_PERIODS * period, 1.0)
    changed = paused.copy()
    for column in labels:
        ordered = column[timing.order]
        changed |= ordered[1:] != ordered[:-1]
    last = np.flatnonzero(changed)
    first = np.r_[0, last + 1]
    ends = np.r_[np.where(paused[last], times[last] + period, times[last + 1]), times[-1] + period]
    return times[first], ends, np.arange(len(times))[timing.order][first]


def label_tier(name: str, timing: Timing, labels: np.ndarray) -> Tier:
    """An interval for each run of samples with the same text. Empty text is no annotation."""
    starts, ends, rows = label_runs(timing, labels)
    named = labels[rows] != ""
    return Tier.of(name, starts[named], ends[named], labels[rows][named])
