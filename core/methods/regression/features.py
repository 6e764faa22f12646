"""What the extended model reads from the body's past, and how that looks in a mirror."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gazekin.core.errors import MissingData
from gazekin.core.methods.regression.channels import Channel, by_joint, head_angles
from gazekin.core.methods.regression.frames import Frames, held, leaky_sum, running_mean, shifted, velocity

HEAD_SCALES_S = (0.1, 0.25, 0.6, 1.5, 4.0, 10.0, 30.0)
HEAD_TRAVEL_DEG = (1.0, 3.0, 10.0, 30.0)
SPEED_SCALES_S = (0.03, 0.3, 1.5, 8.0)
WALK_SCALES_S = (0.05, 0.3, 2.0)
LIMB_SCALE_S = 0.3


class Feature(NamedTuple):
    """`sign` is what a mirror multiplies it by, once sides are swapped; 0 where the name does not say."""

    side: str
    limb: str
    axis: str
    measure: str
    sign: int


@dataclass(frozen=True, eq=False)
class Description:
    """`values` is frames × features, each from the frames before its own, and NaN where the body was lost."""

    layout: tuple[Feature, ...]
    values: np.ndarray

    @property
    def known(self) -> np.ndarray:
        return np.isfinite(self.values[:, 0])


Columns = dict[Feature, np.ndarray]


def describe(frames: Frames) -> Description:
    """The head in detail and on many time scales; each limb by its pose and its recent change."""
    head = head_angles(frames.channels)
    columns = _head(frames, head) if head else {}
    for indices in by_joint(frames.channels).values():
        own = [i for i in indices if i not in head and frames.channels[i].quantity != "flag"]
        places = [i for i in own if frames.channels[i].quantity == "position"]
        walking = [i for i in places if frames.channels[i].drifts]
        if walking:
            columns |= _walk(frames, walking)
        # Where a hand is says more than how it is turned.
        columns |= _limb(
            frames, [i for i in places if i not in walking] or [i for i in own if i not in places]
        )
    if not columns:
        raise MissingData("The extended model needs an angle or a position, and the chosen joints have none.")
    layout = tuple(sorted(columns))
    values = np.nan_to_num(np.stack([columns[feature] for feature in layout], axis=1, dtype=np.float32))
    values[~frames.has_body] = np.nan
    return Description(layout, shifted(values, 1))


def mirror(layout: tuple[Feature, ...], means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order and signs that turn features into those of the mirrored movement.

    Tables do not say which of x, y and z points sideways. It is the one on which the left and the right limb's
    mean poses have opposite signs.
    """
    places = {feature[:4]: index for index, feature in enumerate(layout)}
    other = {"left": "right", "right": "left", "": ""}
    order = np.array([places.get((other[each.side], *each[1:4]), i) for i, each in enumerate(layout)])
    signs = np.ones(len(layout), np.float32)
    for index, feature in enumerate(layout):
        pose = places.get((*feature[:3], "pose"), index)
        signs[index] = feature.sign or (-1 if means[pose] * means[order[pose]] < 0 else 1)
    return order, signs


def travel_offset(angles: np.ndarray, travel_deg: float) -> np.ndarray:
    """How far the head has come over about its last `travel_deg` of movement, however long ago that was.

    The eyes stay off centre on the side of the last head turn, and a mean over time forgets that turn.
    """
    steps = np.nan_to_num(angles - shifted(angles, 1))
    kept = np.exp(-np.linalg.norm(steps, axis=1, keepdims=True) / travel_deg)
    return leaky_sum(kept * steps, kept[:, 0])


def _named(channels: list[Channel], measure: str, values: np.ndarray) -> Columns:
    signs = {"yaw": -1, "roll": -1, "pitch": 1}
    return {
        Feature(each.side, each.limb, each.axis or each.name, measure, signs.get(each.axis, 0)): column
        for each, column in zip(channels, values.T, strict=True)
    }


def _head(frames: Frames, indices: list[int]) -> Columns:
    channels, angles, rate = [frames.channels[i] for i in indices], frames.body[:, indices], frames.rate_hz
    posed = [not channel.drifts for channel in channels]
    turning = np.nan_to_num(velocity(angles, rate))
    columns = _named([each for each in channels if not each.drifts], "pose", angles[:, posed])
    for lag in (0, 1, 2, 4):
        columns |= _named(channels, f"velocity {lag}", shifted(turning, lag))
    for lag in (1, 3):
        columns |= _named(channels, f"acceleration {lag}", turning - shifted(turning, lag))
    for scale in HEAD_SCALES_S:
        columns |= _named(channels, f"change {scale:g} s", angles - running_mean(angles, scale * rate))
    for travel in HEAD_TRAVEL_DEG:
        columns |= _named(channels, f"travel {travel:g}", travel_offset(held(angles), travel))
    speed = np.linalg.norm(turning, axis=1, keepdims=True)
    for scale in SPEED_SCALES_S:
        columns[Feature("", "head", "", f"speed {scale:g} s", 1)] = np.log1p(
            running_mean(speed, scale * rate)
        )[:, 0]
    return columns


def _walk(frames: Frames, indices: list[int]) -> Columns:
    """Only how far a place in the room has moved: its direction depends on the heading."""
    joint, places = frames.channels[indices[0]], frames.body[:, indices]
    return {
        Feature(joint.side, joint.limb, "", f"moved {scale:g} s", 1): np.linalg.norm(
            places - running_mean(places, scale * frames.rate_hz), axis=1
        )
        for scale in WALK_SCALES_S
    }


def _limb(frames: Frames, indices: list[int]) -> Columns:
    """A limb that is not tracked reads as 0: its frozen pose would mislead."""
    if not indices:
        return {}
    channels, values, seen = (
        [frames.channels[i] for i in indices],
        frames.body[:, indices],
        frames.seen[:, indices],
    )
    posed = [not channel.drifts for channel in channels]
    columns = _named([each for each in channels if not each.drifts], "pose", (values * seen)[:, posed])
    columns |= _named(
        channels, "change", (values - running_mean(values, LIMB_SCALE_S * frames.rate_hz)) * seen
    )
    if channels[0].quantity == "position":
        columns[Feature(channels[0].side, channels[0].limb, "", "seen", 1)] = seen.min(axis=1)
    return columns
