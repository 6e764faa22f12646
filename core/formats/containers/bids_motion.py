"""BIDS motion: a table without a header, whose columns `channels.tsv` describes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.errors import ReadError
from gazekin.core.formats.columns import free_skeleton
from gazekin.core.formats.containers.bids_files import described_table, entities, inherited, sidecar
from gazekin.core.formats.draft import Draft, distinct
from gazekin.core.formats.tables.mapping import METRES
from gazekin.core.formats.text import read_table
from gazekin.core.methods import kinematics

DIRECTIONS = {
    "AF": (1, 0, 0),
    "PB": (-1, 0, 0),
    "L": (0, 1, 0),
    "R": (0, -1, 0),
    "SU": (0, 0, 1),
    "ID": (0, 0, -1),
}
QUATERNION = ("quat_x", "quat_y", "quat_z", "quat_w")


@dataclass(frozen=True)
class Channels:
    """The samples, with a description of each column."""

    values: np.ndarray
    names: tuple[str, ...]
    types: list[str]
    points: list[str]
    components: list[str]
    units: list[str]
    frames: list[dict[str, Any]]

    def columns(self, kind: str, point: str, components: str | tuple[str, ...]) -> list[int]:
        """Empty unless the point has all the components."""
        described = list(zip(self.types, self.points, self.components, strict=True))
        wanted = [(kind, point, component) for component in components]
        return list(map(described.index, wanted)) if set(wanted) <= set(described) else []


def add_motion(draft: Draft, path: Path, start: float, named_apart: bool) -> None:
    """Positions become markers, points that also turn become a skeleton, and the rest keep their names."""
    about = sidecar(path, "motion", draft.warnings)
    channels = _read(draft, path, about)
    if "LATENCY" in channels.types:
        stamps = channels.values[:, channels.types.index("LATENCY")]
    else:
        rate = about.get("SamplingFrequencyEffective")
        rate = rate if isinstance(rate, int | float) and rate > 0 else about["SamplingFrequency"]
        stamps = np.arange(len(channels.values)) / float(rate)
    timing, used = draft.timing(stamps + start, path.name), set[int]()
    prefix = f"{entities(path).get('tracksys', '')} " if named_apart else ""
    places = {point: _place(draft, channels, point, used) for point in dict.fromkeys(channels.points)}
    seen = {point: place for point, place in places.items() if place is not None}
    turns = {point: turn for point in seen if (turn := _turn(channels, point, used)) is not None}
    if turns:
        poses = np.stack(list(turns.values()), 1), np.stack([seen[point] for point in turns], 1)
        draft.add(free_skeleton(timing, list(turns), *poses, f"{prefix}skeleton"))
    if markers := [point for point in seen if point not in turns]:
        values, names = (
            np.hstack([seen[point] for point in markers]),
            [f"{p}.{axis}" for p in markers for axis in "xyz"],
        )
        draft.add(timing.stream(f"{prefix}markers", "markers", values, names, "m", "world"))
    if rest := [
        column for column, kind in enumerate(channels.types) if kind != "LATENCY" and column not in used
    ]:
        names, units = (
            [channels.names[column] for column in rest],
            [channels.units[column] for column in rest],
        )
        draft.add(timing.stream(f"{prefix}body", "body", channels.values[:, rest], names, units))


def _read(draft: Draft, path: Path, about: dict[str, Any]) -> Channels:
    found = inherited(path, "channels.tsv")
    if not found:
        raise ReadError(path, "No channels.tsv describes its columns", "Keep that file beside it.")
    listed = read_table(found[-1], ("tracked_point",))
    names = distinct(listed.texts("name").tolist())
    table, columns = described_table(draft, path, list(names))
    values = table.matrix(*columns.values())
    types = [kind.upper() for kind in listed.texts("type")]
    lost = str(about.get("MissingValues", ""))
    if lost.lstrip("-").replace(".", "", 1).isdigit():
        values[(values == float(lost)) & (np.array(types) != "LATENCY")] = np.nan
    levels = sidecar(path, "channels", draft.warnings).get("reference_frame", {}).get("Levels", {})
    labels = listed.texts("reference_frame") if "reference_frame" in listed else [""] * len(names)
    frames = [level if isinstance(level := levels.get(label), dict) else about for label in labels]
    points, components, units = (
        listed.texts(name).tolist() for name in ("tracked_point", "component", "units")
    )
    return Channels(values, names, types, points, components, units, frames)


def _axes(frame: dict[str, Any]) -> np.ndarray | None:
    """The matrix from the file's axes to ours, for letters such as `ALS` or `FRU`."""
    letters = str(frame.get("SpatialAxes", "")).upper()
    columns = [direction for letter in letters for names, direction in DIRECTIONS.items() if letter in names]
    matrix = np.array(columns, float).T
    return matrix if len(letters) == len(columns) == 3 and abs(np.linalg.det(matrix)) > 0.5 else None


def _place(draft: Draft, channels: Channels, point: str, used: set[int]) -> np.ndarray | None:
    columns = channels.columns("POS", point, "xyz")
    if not columns or channels.units[columns[0]] not in METRES:
        return None
    axes = _axes(channels.frames[columns[0]])
    if axes is None:
        draft.warnings.append("No SpatialAxes say which way is up, so positions keep the file's axes.")
    used.update(columns)
    return (
        channels.values[:, columns]
        @ (np.eye(3) if axes is None else axes).T
        * METRES[channels.units[columns[0]]]
    )


def _turn(channels: Channels, point: str, used: set[int]) -> np.ndarray | None:
    """None where the sidecars do not say enough to tell what the orientation means."""
    columns = channels.columns("ORNT", point, QUATERNION) or channels.columns("ORNT", point, "xyz")
    frame = channels.frames[columns[0]] if columns else {}
    axes, order = _axes(frame), str(frame.get("RotationOrder", "")).lower()
    if axes is None or (len(columns) == 3 and sorted(order) != list("xyz")):
        return None
    values = channels.values[:, columns]
    if len(columns) == 3:
        degrees = np.degrees(values) if channels.units[columns[0]].startswith("rad") else values
        natural = "right-hand" if np.linalg.det(axes) > 0 else "left-hand"
        sense = 1 if frame.get("RotationRule", natural) in (natural, "n/a") else -1
        values = kinematics.from_euler(
            order[::-1], sense * degrees[:, ["xyz".index(axis) for axis in order[::-1]]]
        )
    used.update(columns)
    return kinematics.in_axes(kinematics.normalised(values), axes)
