"""Head and hand columns as a skeleton, and with the joints as the stream `body`."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gazekin.core.data.stream import Stream
from gazekin.core.formats.columns import free_skeleton
from gazekin.core.formats.tables.mapping import (
    ANGLES,
    BODY_PARTS,
    DEGREES,
    EULER,
    METRES,
    POSITION,
    QUATERNION,
    Mapping,
    axes_matrix,
)
from gazekin.core.formats.timestamps import Timing
from gazekin.core.methods import kinematics

STANDING_HEAD = (0.0, 0.0, 1.6)
"""Where a head is drawn when the table has only its angles."""

Values = Callable[[str], np.ndarray]


def body_streams(mapping: Mapping, timing: Timing, values: Values) -> list[Stream]:
    """Columns keep their names and units. Quaternions and turns about axes become yaw, pitch and roll.

    Those wrap around or change sign from one sample to the next, which no regression could use.
    """
    channels: dict[str, tuple[np.ndarray | str, str]] = {}
    for name, column in mapping.columns.items():
        part, _, component = column.role.rpartition(" ")
        if part in BODY_PARTS and component in (*EULER, *QUATERNION):
            if f"{part.replace(' ', '_')}_yaw_deg" not in channels:
                channels |= _readable_angles(mapping, timing, part, values)
        elif part in BODY_PARTS or part == "pen" or column.role == "joint":
            says_role = (
                column.role == "joint"
                or part == "pen"
                or component in name.lower().replace("tracked", "valid")
            )
            named = name if says_role else "_".join([*column.role.split(), column.unit]).strip("_")
            channels[named] = name, column.unit
    if not channels:
        return []
    columns, units = zip(*channels.values(), strict=True)
    rows = np.empty((len(columns), len(timing.times)))
    for row, source in zip(rows, columns, strict=True):  # one at a time, to keep one copy in memory
        row[:] = values(source)[timing.order] if isinstance(source, str) else source
    return [Stream("body", "body", timing.times, rows.T, tuple(channels), units)]


def skeleton_streams(mapping: Mapping, timing: Timing, values: Values) -> list[Stream]:
    turns = {part: _rotations(mapping, part, values) for part in BODY_PARTS}
    places = {part: _positions(mapping, part, values) for part in BODY_PARTS if mapping.has(part, POSITION)}
    parts = [part for part in BODY_PARTS if part in places or (part == "head" and turns[part] is not None)]
    if not parts:
        return []
    rotations = np.tile(kinematics.IDENTITY, (len(timing.times), len(parts), 1))
    positions = np.tile(STANDING_HEAD, (len(timing.times), len(parts), 1))
    for joint, part in enumerate(parts):
        rotations[:, joint] = kinematics.IDENTITY if turns[part] is None else turns[part]
        positions[:, joint] = places.get(part, STANDING_HEAD)
    if mapping.hands_follow_head and parts[0] == "head":
        heading = kinematics.from_yaw_pitch_roll(kinematics.yaw_pitch_roll(rotations[:, :1]) * (1, 0, 0))
        positions[:, 1:] = positions[:, :1] + kinematics.rotate(heading, positions[:, 1:])
        rotations[:, 1:] = kinematics.multiply(heading, rotations[:, 1:])
    for joint, part in enumerate(parts):
        if flag := mapping.one(f"{part} valid"):
            lost = ~(values(flag) > 0)
            rotations[lost, joint] = positions[lost, joint] = np.nan
    return [free_skeleton(timing, [BODY_PARTS[part] for part in parts], rotations, positions)]


def _readable_angles(
    mapping: Mapping, timing: Timing, part: str, values: Values
) -> dict[str, tuple[np.ndarray, str]]:
    angles = kinematics.yaw_pitch_roll(np.asarray(_rotations(mapping, part, values))[timing.order])
    angles[:, 0] = kinematics.unwrapped(angles[:, 0])
    names = [f"{part.replace(' ', '_')}_{angle}_deg" for angle in ANGLES]
    return {name: (column, "deg") for name, column in zip(names, angles.T, strict=True)}


def _components(
    mapping: Mapping,
    part: str,
    components: tuple[str, ...] | list[str],
    scales: dict[str, float],
    values: Values,
) -> np.ndarray | None:
    """Samples × components, with zeros for those that the table lacks. None if it lacks all."""
    names = [mapping.one(f"{part} {component}") for component in components]
    columns = {name: values(name) * scales.get(mapping.columns[name].unit, 1.0) for name in names if name}
    if not columns:
        return None
    zeros = np.zeros_like(next(iter(columns.values())))
    return np.column_stack([columns[name] if name else zeros for name in names])


def _positions(mapping: Mapping, part: str, values: Values) -> np.ndarray:
    return np.asarray(_components(mapping, part, POSITION, METRES, values)) @ axes_matrix(mapping.axes).T


def _rotations(mapping: Mapping, part: str, values: Values) -> np.ndarray | None:
    axes = axes_matrix(mapping.axes)
    if (quaternions := _components(mapping, part, QUATERNION, {}, values)) is not None:
        return kinematics.in_axes(kinematics.normalised(quaternions), axes)
    ordered = [f"r{axis}" for axis in mapping.euler_order]
    if (turns := _components(mapping, part, ordered, DEGREES, values)) is not None:
        return kinematics.in_axes(kinematics.from_euler(mapping.euler_order, turns), axes)
    if (angles := _components(mapping, part, ANGLES, DEGREES, values)) is not None:
        # Roll turns about the forward axis, so it goes the other way in left-handed axes.
        return kinematics.from_yaw_pitch_roll(angles * (1, 1, np.linalg.det(axes)))
    return None
