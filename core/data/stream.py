"""Samples over time from one sensor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.skeleton import Skeleton

KINDS = ("gaze", "eye_rays", "skeleton", "body", "markers", "imu", "hand", "pen", "signal")
"""What a stream holds, which fixes its channels:

gaze      x, y. In `px` or `fraction` from the top left with y down; in `deg` with y up (azimuth and
          elevation in the head frame, or from the screen's centre). The stream named "gaze" is the one
          that is analysed; "gaze left" and "gaze right" are the single eyes.
eye_rays  `EYE_RAY_CHANNELS`: each eye's origin (m) and unit direction, in the head frame.
skeleton  `Skeleton.channels`.
body      joint angles and positions under the names that their file gave them.
markers   `<marker>.x`, `.y`, `.z` in metres, in the world frame.
imu       `IMU_CHANNELS` in the head frame (deg/s, then g), then any others.
hand      one channel for each sensor of a glove.
pen       x, y (y down), then `pressure` where the device has it; 0 is pen up.
signal    anything else. The stream named "pupil" holds pupil sizes.
"""

FRAMES = ("", "camera", "screen", "head", "world", "tablet")
"""3D frames are right-handed, in metres, with x forward, y left and z up. Empty means unknown."""

EYE_RAY_CHANNELS = tuple(
    f"{eye}.{part}{axis}" for eye in ("left", "right") for part in ("origin_", "direction_") for axis in "xyz"
)
EYE_RAY_UNITS = ("m", "m", "m", "", "", "") * 2
IMU_CHANNELS = ("gyro_x", "gyro_y", "gyro_z", "accel_x", "accel_y", "accel_z")
IMU_UNITS = ("deg/s",) * 3 + ("g",) * 3

OVERVIEW_BLOCK = 256
"""Samples under each minimum and maximum of a stream's overview."""


@dataclass(frozen=True, eq=False)
class Stream:
    """`values` is samples × channels, with NaN for lost data. It may be mapped from a file: read it by window."""

    name: str
    kind: str
    times: np.ndarray
    values: np.ndarray
    channels: tuple[str, ...]
    units: tuple[str, ...]
    frame: str = ""
    skeleton: Skeleton | None = None
    stored_overview: np.ndarray | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.kind not in KINDS or self.frame not in FRAMES:
            raise ValueError(f"Stream {self.name!r}: unknown kind {self.kind!r} or frame {self.frame!r}")
        if self.values.shape != (len(self.times), len(self.channels)) or len(self.units) != len(
            self.channels
        ):
            raise ValueError(f"Stream {self.name!r} needs a row for each time and a unit for each channel")
        if self.times.dtype != np.float64 or self.values.dtype.kind != "f":
            raise ValueError(f"Stream {self.name!r} needs float64 times and floating-point values")
        if not (
            np.all(self.times[1:] > self.times[:-1]) and np.isfinite(self.times[[0, -1][: len(self)]]).all()
        ):
            raise ValueError(f"Stream {self.name!r}: times must increase")
        if (self.kind == "skeleton") != (self.skeleton is not None):
            raise ValueError(f"Stream {self.name!r}: a skeleton goes with the kind 'skeleton'")

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, channel: str) -> np.ndarray:
        return self.values[:, self.channels.index(channel)]

    @property
    def unit(self) -> str:
        return self.units[0] if self.units else ""

    @property
    def duration_s(self) -> float:
        """Last time minus first time."""
        return float(self.times[-1] - self.times[0]) if len(self) else 0.0

    @cached_property
    def period_s(self) -> float:
        """The usual time between samples, measured from the timestamps. NaN with fewer than two."""
        return usual_period(self.times)

    @property
    def rate_hz(self) -> float:
        return 1 / self.period_s

    def with_values(self, values: np.ndarray) -> Stream:
        return replace(self, values=values, stored_overview=None)

    def rows(self, rows: slice | np.ndarray) -> Stream:
        return replace(self, times=self.times[rows], values=self.values[rows], stored_overview=None)

    def window(self, start: float, end: float) -> Stream:
        """The samples in `[start, end)`, without copying."""
        return self.rows(slice(*np.searchsorted(self.times, (start, end))))

    def during(self, intervals: IntervalSet) -> Stream:
        if len(intervals) == 1:
            return self.window(intervals.starts[0], intervals.ends[0])
        return self.rows(intervals.contains(self.times))

    def index_at(self, time: float) -> int | None:
        """The sample nearest to a time, or None inside a gap and beyond the ends."""
        after = int(np.searchsorted(self.times, time))
        near = [index for index in (after - 1, after) if 0 <= index < len(self)]
        if not near:
            return None
        best = min(near, key=lambda index: abs(self.times[index] - time))
        return None if abs(self.times[best] - time) > 2 * self.period_s else best

    @cached_property
    def overview(self) -> np.ndarray:
        """Minimum and maximum of each `OVERVIEW_BLOCK` samples: blocks × 2 × channels."""
        if self.stored_overview is not None:
            return self.stored_overview
        return np.stack(_extremes(self.values, self.values, OVERVIEW_BLOCK), axis=1)

    def envelope(
        self, start: float, end: float, columns: Sequence[int], bins: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Times and values that plot like the samples in a range, at a cost that follows `bins`, not the range.

        Few samples come back as they are, and many as each bin's minimum and maximum in turn.
        """
        first = max(int(np.searchsorted(self.times, start)) - 1, 0)
        last = min(int(np.searchsorted(self.times, end)) + 1, len(self))
        step = (last - first) // bins
        if step < 2:
            return self.times[first:last], self.values[first:last, columns]
        if step < OVERVIEW_BLOCK:
            first -= first % step  # bins stay put while the view pans
            lows = highs = self.values[first:last, columns]
            rows_per_bin = step
        else:
            rows_per_bin = step // OVERVIEW_BLOCK
            step = rows_per_bin * OVERVIEW_BLOCK
            first -= first % step
            blocks = self.overview[first // OVERVIEW_BLOCK : -(-last // OVERVIEW_BLOCK)][:, :, columns]
            lows, highs = blocks[:, 0], blocks[:, 1]
        extremes = np.stack(_extremes(lows, highs, rows_per_bin), axis=1)
        return np.repeat(self.times[first:last:step], 2), extremes.reshape(-1, len(columns))


def usual_period(times: np.ndarray) -> float:
    """The mean step between samples, leaving out gaps, so that rounded timestamps still give the true rate."""
    if len(times) < 2:
        return float("nan")
    steps = np.diff(times[:200_000])
    middle = np.partition(steps, len(steps) // 2)[len(steps) // 2]
    return float(steps[steps <= max(1.6 * middle, 1.3 * np.quantile(steps, 0.9))].mean())


def _extremes(lows: np.ndarray, highs: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
    edges = np.arange(0, len(lows), step)
    return np.fmin.reduceat(lows, edges, axis=0), np.fmax.reduceat(highs, edges, axis=0)
