"""Puts a device's timestamps right, keeping every sample, and words what was done."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazekin.core.data.skeleton import Skeleton
from gazekin.core.data.stream import Stream
from gazekin.core.errors import GazekinError

JUMP_S, JUMP_PERIODS = 1.0, 50
"""A step longer than both is a jump. Anything shorter is jitter, or sensors that report out of turn."""
LONGEST_GAP_S = 86_400.0
"""A longer step forward is a clock that was set, not a pause."""
STRAY_RUN = 10
"""The most samples in a row whose stamps can be discarded for lying far from those around them."""


@dataclass(frozen=True, eq=False)
class Timing:
    """Strictly increasing seconds for a file's rows: `values[order]` goes with `times`."""

    times: np.ndarray
    order: np.ndarray | slice
    zero: float
    """The stamp at which `times` is 0, in the file's own unit. It stays an int for integer stamps."""
    warnings: tuple[str, ...] = ()

    def stream(
        self,
        name: str,
        kind: str,
        values: np.ndarray,
        channels: Sequence[str],
        units: str | Sequence[str],
        frame: str = "",
        skeleton: Skeleton | None = None,
    ) -> Stream:
        """A stream from values in the file's order. One unit serves all channels."""
        rows = values[self.order]
        rows = rows if rows.dtype.kind == "f" else rows.astype(float)
        each = (units,) * len(channels) if isinstance(units, str) else tuple(units)
        return Stream(name, kind, self.times, rows, tuple(channels), each, frame, skeleton)


def put_right(stamps: np.ndarray, name: str, per_second: float = 1.0, zero: float | None = None) -> Timing:
    """Seconds since `zero` (by default the first sound stamp), for stamps of the stream called `name`.

    Pass integer ticks as they are: they are subtracted before they are rounded to floats. Gaps are kept.
    """
    if not len(stamps):
        return Timing(np.empty(0), slice(None), zero or 0)
    stamps = stamps.astype(np.int64 if stamps.dtype.kind in "iu" else float, copy=False)
    if np.isnan(stamps).all():
        raise GazekinError(f"{name}: no sample has a time. Check which column holds the time.")
    times = _seconds(stamps, stamps[len(stamps) // 2], per_second)
    stray = _strays(times, stamps == 0)
    first = stamps[np.argmin(stray)].item()
    origin = first if zero is None else zero
    times = _seconds(stamps, origin, per_second)
    warnings = []
    if stray.any():
        _fill_in(times, stray)
        problem = "missing, zero or far from the neighbouring ones"
        warnings.append(_report(name, times[stray], problem, "placed by the samples around them"))
    order: np.ndarray | slice = slice(None)
    if not _is_sound(times):
        order, more = _reorder(times, name)
        warnings += more
    if zero is None and times[0] != 0:
        shift = times[0] * per_second
        origin += round(shift) if isinstance(origin, int) else float(shift)
        times -= (origin - first) / per_second
    if not (times[1:] > times[:-1]).all():
        warnings.append(_report(name, _spread_repeats(times), "repeated", "spaced out"))
    return Timing(times, order, origin, tuple(warnings))


def cut_short(name: str, end_s: float | None = None) -> str:
    """The warning for a file that stops in the middle of its data."""
    where = "" if end_s is None else f", up to {end_s:.3f} s"
    return f"{name} is cut short or damaged. What comes before the break was read{where}."


def absent(names: Sequence[str]) -> tuple[str, ...]:
    """The warning that lists optional streams which a recording lacks. Empty if it lacks none."""
    return (f"Not in this recording: {', '.join(names)}.",) if names else ()


def _seconds(stamps: np.ndarray, zero: float, per_second: float) -> np.ndarray:
    return (stamps - (zero if np.isfinite(zero) else 0)) / per_second


def _is_sound(times: np.ndarray) -> bool:
    steps = np.diff(times)
    return not len(steps) or bool(steps.min() >= 0 and steps.max() < LONGEST_GAP_S)


def _period(times: np.ndarray) -> float:
    steps = np.abs(np.diff(times[:200_000]))
    steps = steps[steps > 0]
    return float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 1e-3


def _jumps(times: np.ndarray) -> tuple[np.ndarray, float]:
    """The rows that follow a jump, and the step that counts as one."""
    limit = max(JUMP_S, JUMP_PERIODS * _period(times))
    return np.flatnonzero(np.abs(np.diff(times)) > limit) + 1, limit


def _strays(times: np.ndarray, zeros: np.ndarray) -> np.ndarray:
    """Stamps that are missing, or that leave the run of the others and come back to it."""
    stray = ~np.isfinite(times)
    if zeros.any() and not (zeros | stray).all():
        stray |= _false_zeros(times, zeros, ~(zeros | stray))
    rows = np.flatnonzero(~stray) if stray.any() else None
    sound = times if rows is None else times[rows]
    jumps, limit = _jumps(sound)
    if not len(jumps):
        return stray
    starts, ends = np.r_[0, jumps], np.r_[jumps, len(sound)]
    short = ends - starts <= STRAY_RUN
    before, after = sound[starts[1:-1] - 1], sound[ends[1:-1]]
    outside = (sound[starts[1:-1]] < before) | (sound[ends[1:-1] - 1] > after)
    inner = short[1:-1] & outside & (after > before - limit) & ~(short[:-2] & short[2:])
    first_step, last_step = np.diff(sound)[jumps[[0, -1]] - 1]
    first = short[0] and not short[1] and not 0 < first_step < LONGEST_GAP_S
    last = short[-1] and not short[-2] and not 0 < last_step < LONGEST_GAP_S
    stray[slice(None) if rows is None else rows] = np.repeat(np.r_[first, inner, last], ends - starts)
    return stray


def _false_zeros(times: np.ndarray, zeros: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Zeros written in place of a time. A clock that starts or restarts at zero goes on from there."""
    sound, zero = times[others], times[zeros][0]
    limit = max(JUMP_S, JUMP_PERIODS * _period(sound))
    following = np.minimum(np.cumsum(others), len(sound) - 1)
    far = np.abs(sound[following] - zero) > limit
    # A first stamp of zero may be followed by a real pause, though hardly by one longer than the recording.
    opening = (following == 0) & (np.abs(sound[0] - zero) <= max(np.ptp(sound), 60))
    return zeros & far & ~opening


def _fill_in(times: np.ndarray, stray: np.ndarray) -> None:
    sound, rows = np.flatnonzero(~stray), np.flatnonzero(stray)
    beyond = rows - np.clip(rows, sound[0], sound[-1])
    times[rows] = np.interp(rows, sound, times[sound]) + beyond * _period(times[sound])


def _reorder(times: np.ndarray, name: str) -> tuple[np.ndarray | slice, list[str]]:
    """Close the clock's jumps and sort what is left, in place."""
    warnings = []
    jumps, _ = _jumps(times)
    steps = times[jumps] - times[jumps - 1]
    reset = (steps < 0) | (steps >= LONGEST_GAP_S)
    shuffled = reset.sum() > max(1, len(times) / 5)
    if reset.any() and not shuffled:
        shifts = np.zeros(len(times))
        shifts[jumps[reset]] = _period(times) - steps[reset]
        times += np.cumsum(shifts)
        count = "once" if reset.sum() == 1 else f"{reset.sum()} times, first"
        warnings.append(
            f"{name}: the clock jumps {count} by {steps[reset][0]:+.3f} s at {times[jumps[reset][0]]:.3f} s. "
            "The samples after a jump were moved to follow on from those before it."
        )
    late = times[1:] < times[:-1]
    if not late.any():
        return slice(None), warnings
    warnings.append(_report(name, times[1:][late], "out of order", "sorted"))
    order = np.argsort(times, kind="stable")
    times[:] = times[order]
    return order, warnings


def _spread_repeats(times: np.ndarray) -> np.ndarray:
    """Part equal times in place, within one period. Returns the times that were repeated."""
    fresh = np.r_[True, times[1:] > times[:-1]]
    repeated, starts = times[~fresh], np.flatnonzero(fresh)
    counts = np.diff(starts, append=len(times))
    room = np.minimum(np.diff(times[starts], append=np.inf), 1.5 * _period(times))
    end = times[-1]
    times += (np.arange(len(times)) - np.repeat(starts, counts)) * np.repeat(room / counts, counts)
    if len(starts) > 1:  # the last stamp stays where it is, and so does the duration
        before = max(times[starts[-1] - 1], end - room[-1])
        times[starts[-1] :] = np.linspace(before, end, counts[-1] + 1)[1:]
    if not (times[1:] > times[:-1]).all():  # the room was finer than a float can resolve
        ramp = np.arange(len(times)) * 8 * np.spacing(np.abs(times).max() + 1)
        times[:] = np.maximum.accumulate(times - ramp) + ramp
    return repeated


def _report(name: str, times: np.ndarray, problem: str, action: str) -> str:
    count = "1 timestamp was" if len(times) == 1 else f"{len(times):,} timestamps were"
    return f"{name}: {count} {problem} (first near {times[0]:.3f} s). The samples were kept and {action}."
