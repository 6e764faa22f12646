"""Gaze and body on one grid of frames, and the signals that models take from the body's past."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gazekin.core.methods.regression.channels import Channel

Features = Literal["rotation", "velocity", "both"]

HEADING_MEMORY_S = 30.0
"""A heading counts from its own running mean over about this long."""


@dataclass(frozen=True, eq=False)
class Frames:
    """`gaze` is azimuth and elevation in degrees. `body` is NaN, in every channel, where the body was lost.

    A single limb that was lost keeps its last pose, as trackers do, and is false in `seen`.
    """

    times: np.ndarray
    rate_hz: float
    gaze: np.ndarray
    body: np.ndarray
    channels: tuple[Channel, ...]
    seen: np.ndarray

    @classmethod
    def of(
        cls,
        times: np.ndarray,
        rate_hz: float,
        gaze: np.ndarray,
        body: np.ndarray,
        channels: Sequence[Channel],
    ) -> Frames:
        """Frames from a body with NaN in any channel. Losing the head loses the frame."""
        seen = np.isfinite(body)
        present = seen.any(axis=1)
        for index, channel in enumerate(channels):
            if channel.part == "head" and channel.quantity == "angle" and seen[:, index].any():
                present &= seen[:, index]
            if channel.quantity == "flag" and channel.part != "head":
                same = [i for i, other in enumerate(channels) if other.joint == channel.joint and i != index]
                seen[:, same] &= body[:, [index]] > 0.5
        filled = np.where(present[:, None], held(body), np.nan)
        return cls(times, rate_hz, gaze, filled, tuple(channels), seen & present[:, None])

    def __len__(self) -> int:
        return len(self.times)

    @property
    def has_body(self) -> np.ndarray:
        return np.isfinite(self.body[:, 0])

    @property
    def usable(self) -> np.ndarray:
        """The frames that have both gaze and body."""
        return self.has_body & np.isfinite(self.gaze).all(axis=1)

    def only(self, columns: Sequence[int]) -> Frames:
        chosen = list(columns)
        if chosen == list(range(len(self.channels))):
            return self
        channels = tuple(self.channels[column] for column in chosen)
        return replace(self, body=self.body[:, chosen], seen=self.seen[:, chosen], channels=channels)


@dataclass(frozen=True, eq=False)
class Signals:
    """The inputs of a linear model before lags. For each: its channel, and whether it is a velocity."""

    values: np.ndarray
    channel: np.ndarray
    is_velocity: np.ndarray
    is_pose: np.ndarray
    """Part of the "rotation" inputs: all but the velocities, and those too for a heading or a place."""

    def pick(self, channels: Sequence[int], features: Features) -> np.ndarray:
        kind = {"rotation": self.is_pose, "velocity": self.is_velocity, "both": self.channel >= 0}[features]
        return np.flatnonzero(np.isin(self.channel, channels) & kind)


def body_signals(frames: Frames, features: Features = "rotation") -> Signals:
    """Poses, velocities or both. No absolute heading and no place in the room is among them."""
    drifts = np.array([channel.drifts for channel in frames.channels])
    angles = np.array([channel.quantity == "angle" for channel in frames.channels])
    posed = np.flatnonzero((~drifts | angles) & (features != "velocity"))
    moving = np.flatnonzero(drifts | (features != "rotation"))
    poses = frames.body.take(posed, axis=1)
    # A frozen pose misleads. Where a flag is an input too, it learns the offset that 0 leaves.
    flagged = {channel.joint for channel in frames.channels if channel.quantity == "flag"}
    limbs = np.array([each.joint in flagged and not each.drifts for each in frames.channels])[posed]
    poses[:, limbs] *= frames.seen[:, posed[limbs]]
    moved = frames.body.take(moving, axis=1)
    if drifts[posed].any():
        poses[:, drifts[posed]] -= running_mean(poses[:, drifts[posed]], HEADING_MEMORY_S * frames.rate_hz)
        # The raw heading's velocity would be almost, but not exactly, the difference of two of these lags.
        # Moore-Penrose gives such a remainder an enormous weight.
        moved[:, np.isin(moving, posed[drifts[posed]])] = poses[:, drifts[posed]]
    values = np.hstack([poses, velocity(moved, frames.rate_hz)])
    channel, is_velocity = np.r_[posed, moving], np.arange(values.shape[1]) >= len(posed)
    return Signals(values, channel, is_velocity, ~is_velocity | drifts[channel])


def shifted(values: np.ndarray, lag: int) -> np.ndarray:
    """The values `lag` frames earlier, or later for a negative lag; NaN beyond the ends."""
    moved = np.roll(values, lag, axis=0)
    moved[slice(0, lag) if lag >= 0 else slice(lag, None)] = np.nan
    return moved


def velocity(values: np.ndarray, rate_hz: float) -> np.ndarray:
    """A backward difference: a central one would read the next frame."""
    return (values - shifted(values, 1)) * rate_hz


def held(values: np.ndarray) -> np.ndarray:
    """NaN replaced by the last value before it: by the first value at the start, and 0 if there is none."""
    lost = np.isnan(values)
    filled = np.array(values)
    for column in np.flatnonzero(lost.any(axis=0)):
        last = np.where(lost[:, column], np.argmin(lost[:, column]), np.arange(len(values)))
        filled[:, column] = np.nan_to_num(values[np.maximum.accumulate(last), column])
    return filled


def running_mean(values: np.ndarray, frames: float) -> np.ndarray:
    """An exponential mean of the past with a time constant in frames. Lost frames have no weight."""
    seen = np.isfinite(values)
    first = np.nan_to_num(values[seen.argmax(axis=0), np.arange(values.shape[1])])
    kept = np.full(len(values), np.exp(-1 / frames))
    totals = leaky_sum(np.where(seen, values - first, 0), kept)
    weights = leaky_sum(seen[:, :1] if (seen == seen[:, :1]).all() else seen, kept)
    return first + totals / np.where(seen, weights, np.nan)


def leaky_sum(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """total[t] = kept[t] * total[t-1] + values[t] for each column, solved as a banded system."""
    from scipy.linalg.lapack import dtbtrs

    bands = np.array([np.ones(len(kept)), np.roll(-kept, -1)])
    return dtbtrs(bands, np.array(values, float, order="F"), uplo="L", diag="U", overwrite_b=True)[0]
