"""Tables of joints and skeletons as channels on a grid of frames, in degrees and metres."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gazekin.core.data.skeleton import Skeleton
from gazekin.core.methods import kinematics
from gazekin.core.methods.regression.channels import (
    Channel,
    by_joint,
    column_channel,
    describes_gaze,
    part_of,
)
from gazekin.core.methods.regression.resample import frame_rotations, frame_values

Body = tuple[list[Channel], np.ndarray]

_SCALES = {"rad": 180 / np.pi, "cm": 0.01, "mm": 0.001}


def table_body(
    times: np.ndarray,
    values: np.ndarray,
    names: Sequence[str],
    units: Sequence[str],
    grid: np.ndarray,
    rate_hz: float,
) -> Body:
    """Named columns, less any that describe the gaze."""
    kept = [index for index, name in enumerate(names) if not describes_gaze(name)]
    channels = [column_channel(names[index], units[index]) for index in kept]
    columns = np.take(values, kept, axis=1) * np.array(
        [_SCALES.get(units[index], 1) for index in kept], values.dtype
    )
    columns[np.isinf(columns)] = np.nan
    jumps = (np.abs(np.diff(columns, axis=0)) > 270).any(axis=0) | np.isnan(columns).any(axis=0)
    wrapped = [i for i, each in enumerate(channels) if each.quantity == "angle" and jumps[i]]
    for index in wrapped:
        columns[:, index] = kinematics.unwrapped(columns[:, index])
    body = frame_values(times, columns, grid, rate_hz, causal=True)
    channels = [
        replace(each, drifts=drifts) for each, drifts in zip(channels, _drifting(channels, body), strict=True)
    ]
    for index in wrapped:
        if not channels[index].drifts:
            body[:, index] = _within_one_turn(body[:, index])
    return channels, body


def skeleton_body(
    skeleton: Skeleton, times: np.ndarray, values: np.ndarray, grid: np.ndarray, rate_hz: float
) -> Body:
    """Three angles for each joint, then the derived channels: the head in the world, and the hands from the head."""
    rotations, positions = skeleton.unpack(values)
    places = frame_values(times, positions.reshape(len(times), -1), grid, rate_hz, causal=True)
    pose = skeleton.pack(frame_rotations(times, rotations, grid, rate_hz), places)
    parts: list[str] = []
    for name, parent in zip(skeleton.names, skeleton.parents, strict=True):
        inherited = parts[parent] if parent >= 0 else "trunk"
        parts.append(inherited if part_of(name) == "other" or inherited == "fingers" else part_of(name))
    joints = [joint for joint, name in enumerate(skeleton.names) if not describes_gaze(name)]
    channels = [
        Channel(
            f"{name}.{axis}", name, axis, parts[joint], drifts=axis == "yaw" and skeleton.parents[joint] < 0
        )
        for joint, name in ((joint, skeleton.names[joint]) for joint in joints)
        for axis in kinematics.ANGLES
    ]
    blocks = [kinematics.joint_angles(skeleton, pose, joints).reshape(len(grid), -1)]
    if skeleton.head is not None:
        for more, block in _around_the_head(skeleton, pose, skeleton.head):
            channels += more
            blocks.append(block)
    return channels, np.hstack(blocks, dtype=float)


def _around_the_head(skeleton: Skeleton, pose: np.ndarray, head: int) -> list[Body]:
    place, turn = kinematics.joint_pose(skeleton, pose, head)
    angles = kinematics.yaw_pitch_roll(turn)
    facing = kinematics.inverse(kinematics.from_yaw_pitch_roll(angles * (1, 0, 0)))
    angles[:, 0] = kinematics.unwrapped(angles[:, 0])
    joint = "head in the world"
    found = [
        ([Channel(f"{joint}.{axis}", joint, axis, "head", "position", True, True) for axis in "xyz"], place)
    ]
    if skeleton.parents[head] >= 0:
        turning = [
            Channel(f"{joint}.{axis}", joint, axis, "head", "angle", axis == "yaw", True)
            for axis in kinematics.ANGLES
        ]
        found.append((turning, angles))
    named = [Channel(name, name, "", part_of(name)) for name in skeleton.names]
    for side in ("left", "right"):
        hands = [
            i for i, each in enumerate(named) if each.side == side and re.search("hand|wrist", each.limb)
        ]
        if hands:
            reach = kinematics.rotate(facing, kinematics.joint_pose(skeleton, pose, hands[0])[0] - place)
            # A controller has no arm whose angles could say where it is.
            derived = skeleton.parents[hands[0]] >= 0
            joint = f"{side} hand from the head" if derived else skeleton.names[hands[0]]
            channels = [
                Channel(f"{joint}.{axis}", joint, axis, "arms", "position", derived=derived) for axis in "xyz"
            ]
            found.append((channels, reach))
            if not derived:
                flag = Channel(f"{joint}.tracked", joint, "tracked", "arms", "flag")
                found.append(([flag], np.where(np.isnan(place[:, :1]), np.nan, np.isfinite(reach[:, :1]))))
    return found


def _drifting(channels: Sequence[Channel], body: np.ndarray) -> list[bool]:
    """Which columns are headings, or places in the room."""
    has_trunk = any(each.part == "trunk" and each.axis == "yaw" for each in channels)
    spans = np.fmax.reduce(body, axis=0) - np.fmin.reduce(body, axis=0)
    drifts = []
    for channel, span in zip(channels, spans, strict=True):
        central = channel.part in ("head", "trunk") and not channel.side
        is_root = re.search("root|hip|pelvis", channel.limb) or not (has_trunk or "neck" in channel.limb)
        heading = channel.quantity == "angle" and ((channel.axis == "yaw" and is_root) or span > 180)
        drifts.append(bool(central and (heading or channel.quantity == "position")))
    places = [[i for i in own if channels[i].quantity == "position"] for own in by_joint(channels).values()]
    anchor = next((own for own in places if own and drifts[own[0]]), [])
    for own in places:
        if anchor and len(own) == len(anchor) and _travels_with(body[:, own], body[:, anchor]):
            for index in own:
                drifts[index] = True
    return drifts


def _travels_with(limb: np.ndarray, anchor: np.ndarray) -> bool:
    """Whether a limb's position is in the room's frame, and not measured from the body."""
    seen = np.isfinite(limb + anchor).all(axis=1)
    return bool(seen.any() and (limb - anchor)[seen].var(axis=0).sum() < 0.5 * limb[seen].var(axis=0).sum())


def _within_one_turn(angles: np.ndarray) -> np.ndarray:
    """A joint that has turned right round is back where it was: cut the circle opposite its usual angle."""
    usual = np.angle(np.nansum(np.exp(1j * np.radians(angles))), deg=True)
    return (angles - usual + 180) % 360 - 180 + usual
