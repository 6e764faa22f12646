"""Turns mapped columns into streams. Tables and live channels both go through here."""

from __future__ import annotations

import numpy as np

from gazekin.core.data.geometry import to_angles
from gazekin.core.data.stream import Stream
from gazekin.core.formats.columns import gaze_streams
from gazekin.core.formats.tables.mapping import (
    BODY_PARTS,
    DEGREES,
    GAZE_PARTS,
    POSITION,
    Y_UP,
    Mapping,
    axes_matrix,
)
from gazekin.core.formats.tables.names import Name
from gazekin.core.formats.tables.poses import Values, body_streams, skeleton_streams
from gazekin.core.formats.timestamps import Timing
from gazekin.core.methods.kinematics import normalised


def mapped_streams(mapping: Mapping, times: np.ndarray, columns: dict[str, np.ndarray]) -> list[Stream]:
    """Streams for samples that bring their own increasing times, in seconds."""
    mapping.check(timed=True)
    return streams_of(mapping, Timing(times, slice(None), 0), lambda name: np.asarray(columns[name], float))


def streams_of(mapping: Mapping, timing: Timing, values: Values) -> list[Stream]:
    flags = [f"{part} valid" for part in GAZE_PARTS]
    pen = {part: name for part in ("x", "y", "pressure") if (name := mapping.one(f"pen {part}"))}
    pupils = {name: name for name in mapping.named("pupil")}
    signals = {name: name for name in mapping.named("signal", "blink", *flags)}
    streams = [
        *_gaze(mapping, timing, values),
        *body_streams(mapping, timing, values),
        *skeleton_streams(mapping, timing, values),
    ]
    for name, kind, channels in (
        ("pen", "pen", pen),
        ("pupil", "signal", pupils),
        ("signals", "signal", signals),
    ):
        if channels and (kind != "pen" or mapping.has("pen", ("x", "y"))):
            matrix = np.column_stack([values(column) for column in channels.values()])
            units = [mapping.columns[column].unit for column in channels.values()]
            if name == "pupil":
                matrix[matrix <= 0] = np.nan
            streams.append(timing.stream(name, kind, matrix, list(channels), units))
    return streams


def _gaze(mapping: Mapping, timing: Timing, values: Values) -> list[Stream]:
    parts = [part for part in GAZE_PARTS if mapping.one(f"{part} x")]
    if not parts:
        return []
    eyes = {GAZE_PARTS[part]: _positions(mapping, part, values) for part in parts}
    for part in parts:
        own = ("left eye", "right eye") if part == "gaze" and not mapping.one("gaze valid") else (part,)
        flags = mapping.named(*(f"{each} valid" for each in own)) or mapping.named("gaze valid")
        good = [
            values(flag) > 0 if mapping.valid_value is None else values(flag) == mapping.valid_value
            for flag in flags
        ]
        if good:
            eyes[GAZE_PARTS[part]][~np.any(good, axis=0)] = np.nan
        if blink := mapping.one("blink"):
            eyes[GAZE_PARTS[part]][values(blink) > 0] = np.nan
    is_vector, unit = mapping.has(parts[0], POSITION), mapping.unit(f"{parts[0]} x")
    has_body = any(column.role.startswith((*BODY_PARTS, "joint")) for column in mapping.columns.values())
    in_head = is_vector or (
        unit in DEGREES and (has_body or Name.of(mapping.one(f"{parts[0]} x") or "").is_angular)
    )
    return gaze_streams(
        timing, eyes, "deg" if is_vector or unit in DEGREES else unit, "head" if in_head else ""
    )


def _positions(mapping: Mapping, part: str, values: Values) -> np.ndarray:
    """x and y as the gaze stream holds them: degrees with y up, anything else with y down."""
    columns = [values(name) for axis in POSITION if (name := mapping.one(f"{part} {axis}"))]
    if len(columns) == 3:
        return to_angles(normalised(np.column_stack(columns)) @ axes_matrix(mapping.gaze_axes or Y_UP).T)
    xy = np.column_stack([columns[0], columns[1] if len(columns) > 1 else np.zeros(len(columns[0]))])
    unit = mapping.unit(f"{part} x")
    usual = ["right", "up" if unit in DEGREES else "down"]
    for axis, direction in enumerate(mapping.gaze_axes.split()[:2]):
        if direction != usual[axis]:
            xy[:, axis] = _extent(mapping, unit, axis) - xy[:, axis]
    return xy * DEGREES[unit] if unit == "rad" else xy


def _extent(mapping: Mapping, unit: str, axis: int) -> float:
    """The far edge, from which a position that runs the other way is counted back."""
    if unit == "px" and mapping.size_px:
        return mapping.size_px[axis]
    return 1.0 if unit == "fraction" else 0.0
