"""Proposes a mapping from the names of columns and, where they say too little, from their values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gazekin.core.errors import ReadError
from gazekin.core.formats.tables.mapping import (
    BODY_PARTS,
    EULER,
    GAZE_PARTS,
    GAZE_UNITS,
    METRES,
    POSITION,
    QUATERNION,
    ROLES,
    SHARED_ROLES,
    TICKS_PER_SECOND,
    Y_UP,
    Z_UP,
    Column,
    Mapping,
)
from gazekin.core.formats.tables.names import UNITS, Name
from gazekin.core.formats.text import TextTable

SAMPLING_HZ = (20, 2500)
"""A time column without a unit is given the one that puts its rate in this range."""
HEAD_HEIGHT_M = (0.7, 2.2)

Values = Callable[[str], np.ndarray]


@dataclass(frozen=True)
class Proposal:
    mapping: Mapping
    questions: tuple[str, ...] = ()
    """What must be settled before the table can be read."""
    doubts: dict[str, str] = field(default_factory=dict)
    """Columns whose role or unit is a guess, with the reason. Unless confirmed, they are not converted."""
    notes: tuple[str, ...] = ()
    """What was worked out from the values, for the recording's warnings."""

    def without_guesses(self) -> Mapping:
        """The mapping with each doubtful column left as the file has it."""
        mapping = self.mapping
        for name in self.doubts:
            role = mapping.columns[name].role
            mapping = mapping.with_column(name, "joint" if role.startswith(tuple(BODY_PARTS)) else role)
        return mapping


def propose(names: Sequence[str], units: Sequence[str] | None = None) -> Proposal:
    """A mapping for numeric channels that bring their own times, from their names and stated units."""
    parsed = {name: Name.of(name) for name in names}
    for name, unit in zip(names, units or (), strict=False):
        parsed[name] = replace(parsed[name], unit=UNITS.get(unit.lower(), parsed[name].unit))
    mapping = _by_names(parsed, lambda name: True)
    for name in mapping.named("time"):
        mapping = mapping.with_column(name, "signal", parsed[name].unit)
    return _settle_units(Proposal(mapping), lambda name: np.empty(0))


def propose_for(table: TextTable) -> Proposal:
    parsed = {name: Name.of(name) for name in table.names}
    mapping = _by_values(_by_names(parsed, table.is_numeric), table)
    proposal = _settle_time(mapping, table)
    if any(mapping.has(part, POSITION) for part in GAZE_PARTS):
        question = "Its gaze is a direction, and makers differ in which way x and y point"
        proposal = replace(proposal, questions=(*proposal.questions, question))
    proposal = _settle_units(proposal, lambda name: _finite(table.numbers(name)))
    return _settle_axes(proposal, lambda name: _finite(table.numbers(name)))


def _by_values(mapping: Mapping, table: TextTable) -> Mapping:
    """Take back the roles that a column's cells speak against."""
    for name, column in mapping.columns.items():
        if column.role.endswith("valid") and "validity" in Name.of(name).words:
            # Tobii's programs write 0 for a good sample and up to 4 for a lost one.
            flags = table.numbers(name)
            if np.nanmax(flags, initial=0) != 1:
                mapping = mapping.with_column(name, "signal")
        elif column == Column("signal") and not table.cells[name].dtype.is_numeric():
            try:
                table.numbers(name)
            except ReadError:
                if table.column(name).str.contains(r"^\p{L}").any():  # codes, of which most are numbers
                    mapping = mapping.with_column(name, "label")
    return mapping


def _finite(values: np.ndarray) -> np.ndarray:
    values = values[:: len(values) // 5000 + 1]
    return values[np.isfinite(values)]


def _by_names(parsed: dict[str, Name], is_numeric: Callable[[str], bool]) -> Mapping:
    """Of several columns that could have a role, the one that says most gets it."""

    def rank(name: str) -> tuple[bool, bool, bool, bool]:
        each = parsed[name]
        has_unit = each.unit in TICKS_PER_SECOND if each.is_time else bool(each.unit)
        is_qualified = each.is_time and len(each.words) > 1  # such as a reaction time
        is_vague = not each.is_time and not each.describes_eyes
        return not has_unit, is_qualified, is_vague, each.unit not in ("deg", "rad")

    roles, taken = {}, set()
    for name in sorted(parsed, key=rank):
        role = parsed[name].role(is_numeric(name))
        if role in ("gaze x", "gaze y") and _is_place(parsed[name], parsed.values()):
            role = "signal"
        if role in taken and role not in SHARED_ROLES:
            is_body = role.startswith(tuple(BODY_PARTS))
            role = (
                "joint"
                if is_body
                else "signal"
                if is_numeric(name)
                else "ignore"
                if role == "time"
                else "label"
            )
        roles[name] = role
        taken.add(role)
    return _whole_groups(Mapping({name: Column(roles[name], parsed[name].unit) for name in parsed}))


def _is_place(name: Name, others: Iterable[Name]) -> bool:
    """`pos_x` beside `pos_z`, with no unit and no word of the eyes, is a place in the room."""
    depth = Name(tuple("z" if word in ("x", "y") else word for word in name.words), "")
    return not name.unit and not name.describes_eyes and "pos" in name.words and depth in others


def _whole_groups(mapping: Mapping) -> Mapping:
    """Components are of use only together: x with y, all three of a position, all four of a quaternion."""
    columns = dict(mapping.columns)

    def give(part: str, components: Sequence[str], role: str) -> None:
        for component in components:
            for name in mapping.named(f"{part} {component}"):
                columns[name] = replace(columns[name], role=role.format(part=part, axis=component[-1]))

    first_unit = next((mapping.unit(f"{part} x") for part in GAZE_PARTS if mapping.one(f"{part} x")), "")
    for part in GAZE_PARTS:
        units = {mapping.unit(f"{part} {axis}") for axis in "xy" if mapping.one(f"{part} {axis}")}
        if not mapping.one(f"{part} x") or units != {first_unit}:
            give(part, POSITION, "signal")
        elif not mapping.one(f"{part} y") or first_unit:
            give(part, "z", "signal")
    for part in BODY_PARTS:
        if mapping.has(part, (*EULER, "qw")):
            give(part, EULER, "{part} q{axis}")
        elif not mapping.has(part, QUATERNION):
            give(part, QUATERNION, "joint")
        if not mapping.has(part, POSITION):
            give(part, POSITION, "joint")
    return replace(mapping, columns=columns)


def _settle_time(mapping: Mapping, table: TextTable) -> Proposal:
    name = mapping.one("time")
    if name is None:
        lacks = "no header and " if table.layout.header_line is None else ""
        return Proposal(mapping, (f"It has {lacks}no column that is named as the time",))
    if not table.is_numeric(name) and table.column(name).str.contains(":").any():
        return Proposal(mapping.with_column(name, "time", "clock"))
    if mapping.columns[name].unit in TICKS_PER_SECOND:
        return Proposal(mapping)
    stamps = table.numbers(name)[:5000]
    steps = np.diff(stamps)
    step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0
    large = "100ns" if np.nanmax(stamps, initial=0) > 5e17 and np.nanmax(stamps) < 7e17 else "ns"
    low, high = SAMPLING_HZ
    fitting = [unit for unit in (large, "us", "ms", "s") if low <= TICKS_PER_SECOND[unit] / step <= high]
    mapping = mapping.with_column(name, "time", (*fitting, "s")[0])
    if not fitting or step == 1:
        return Proposal(
            mapping, (f"The time column '{name}' has no unit, and its steps of {step:g} do not tell",)
        )
    rate = TICKS_PER_SECOND[fitting[0]] / step
    return Proposal(
        mapping, notes=(f"'{name}' has no unit. It was read as {fitting[0]}, giving {rate:.0f} Hz.",)
    )


def _settle_units(proposal: Proposal, values: Values) -> Proposal:
    mapping = proposal.mapping
    doubts: dict[str, str] = {}
    for part in GAZE_PARTS:
        names = mapping.named(f"{part} x", f"{part} y")
        if not names or mapping.one(f"{part} z") or mapping.unit(f"{part} x") in GAZE_UNITS[:-1]:
            continue
        unit = next((mapping.columns[name].unit for name in doubts), None) or _gaze_unit(values(names[0]))
        for name in names:
            mapping = mapping.with_column(name, mapping.columns[name].role, unit)
            doubts[name] = "The gaze columns do not say their unit"
    for name, column in mapping.columns.items():
        units = ROLES[column.role]
        if column.role.startswith(tuple(BODY_PARTS)) and units and column.unit not in units:
            mapping = mapping.with_column(name, column.role, _pose_unit(mapping, column.role, values))
            doubts[name] = "The head or hand columns do not say their unit"
    notes = proposal.notes
    if mapping.unit("gaze x") == "fraction" and mapping.one("gaze x") not in doubts:
        notes += (
            "Gaze was taken to run from the top left. If it starts at the bottom, say so in a profile.",
        )
    return replace(proposal, mapping=mapping, doubts=doubts, notes=notes)


def _gaze_unit(x: np.ndarray) -> str:
    if not len(x):
        return ""
    low, middle, high = np.quantile(x, (0.05, 0.5, 0.95))
    if low > -0.2 and high < 1.2 and middle > 0.2:
        return "fraction"
    return "rad" if max(-low, high) < 1.6 else "deg" if max(-low, high) < 90 else "px"


def _pose_unit(mapping: Mapping, role: str, values: Values) -> str:
    units = ROLES[role]
    alike = [name for name, column in mapping.columns.items() if ROLES[column.role] == units]
    largest = max(np.abs(values(name)).max(initial=0) for name in alike)
    if units == tuple(METRES):
        return "m" if largest < 30 else "cm" if largest < 600 else "mm"
    return "rad" if 0 < largest < 6.3 else "deg"


def _settle_axes(proposal: Proposal, values: Values) -> Proposal:
    """The axis along which the head stays at a person's height is up."""
    mapping = proposal.mapping

    def places(part: str) -> list[np.ndarray]:
        names = [mapping.one(f"{part} {axis}") or "" for axis in POSITION]
        return [values(name) * METRES[mapping.columns[name].unit] for name in names]

    if not mapping.has("head", POSITION) or not all(map(len, head := places("head"))):
        return proposal
    middle = np.array([np.median(axis) for axis in head])
    low, high = HEAD_HEIGHT_M
    up = min((1, 2), key=lambda axis: (not low < middle[axis] < high, np.std(head[axis])))
    hands = [places(part) for part in ("left hand", "right hand") if mapping.has(part, POSITION)]
    centres = [np.array([np.median(axis) for axis in hand]) for hand in hands if all(map(len, hand))]
    follow = any(centre[up] < 0 < low < middle[up] for centre in centres)
    mapping = replace(mapping, axes=Y_UP if up == 1 else Z_UP, hands_follow_head=bool(follow))
    x, y, z = mapping.axes.split()
    relative = ", and the hands as relative to the head" if follow else ""
    note = f"For the 3D view, positions were taken as x {x}, y {y}, z {z}{relative}."
    return replace(proposal, mapping=mapping, notes=(*proposal.notes, *([] if proposal.doubts else [note])))
