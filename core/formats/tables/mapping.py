"""What each column of a table, or channel of a live stream, stands for."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from gazekin.core.errors import GazekinError, ReadError

TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "100ns": 1e7, "ns": 1e9, "min": 1 / 60, "clock": 1e9}
"""`clock` is text such as `14:05:09.250` or `2024-03-01 14:05:09.250`."""
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
DEGREES = {"deg": 1.0, "rad": 180 / math.pi}
GAZE_UNITS = ("deg", "rad", "px", "fraction", "")
"""Empty is a unit that nobody knows, or a direction vector's."""

GAZE_PARTS = {"gaze": "", "left eye": "left", "right eye": "right"}
BODY_PARTS = {"head": "Head", "left hand": "LeftHand", "right hand": "RightHand"}
POSITION, ANGLES, EULER = ("x", "y", "z"), ("yaw", "pitch", "roll"), ("rx", "ry", "rz")
QUATERNION = ("qx", "qy", "qz", "qw")

SHARED_ROLES = ("joint", "signal", "pupil", "label", "ignore")
"""Roles that any number of columns can have."""
ROLES: dict[str, tuple[str, ...] | None] = {
    "time": tuple(TICKS_PER_SECOND),
    **dict.fromkeys(SHARED_ROLES),
    **{f"{part} {axis}": GAZE_UNITS for part in GAZE_PARTS for axis in POSITION},
    **dict.fromkeys([*(f"{part} valid" for part in GAZE_PARTS), "blink", "stimulus", "subject"]),
    **{f"{part} {axis}": tuple(METRES) for part in BODY_PARTS for axis in POSITION},
    **{f"{part} {angle}": tuple(DEGREES) for part in BODY_PARTS for angle in (*ANGLES, *EULER)},
    **{f"{part} {other}": None for part in BODY_PARTS for other in (*QUATERNION, "valid")},
    **dict.fromkeys(("pen x", "pen y", "pen pressure")),
}
"""Each role with the units that it takes, or None for any."""

DIRECTIONS = {
    "forward": (1, 0, 0),
    "back": (-1, 0, 0),
    "left": (0, 1, 0),
    "right": (0, -1, 0),
    "up": (0, 0, 1),
    "down": (0, 0, -1),
}
Y_UP, Z_UP = "right up forward", "forward left up"


class NeedsMapping(ReadError):
    """A table that can be read once someone says what its columns are."""


@dataclass(frozen=True)
class Column:
    role: str
    unit: str = ""


@dataclass(frozen=True)
class Mapping:
    """Axes are given as the directions in which x, y and z grow, such as `right up forward`."""

    columns: dict[str, Column] = field(default_factory=dict)
    rate_hz: float | None = None
    """For a table with no time column."""
    gaze_axes: str = ""
    """Empty is `right up` for angles, `right down` for other positions and `right up forward` for vectors."""
    size_px: tuple[float, float] | None = None
    """Of the screen or picture, which pixels that run left or up are counted back from."""
    axes: str = Y_UP
    """Of head and hand poses."""
    euler_order: str = "yxz"
    """Of the roles rx, ry and rz, as intrinsic turns. The default is Unity's."""
    hands_follow_head: bool = False
    """Hand poses are relative to the head's position and yaw."""
    valid_value: float | None = None
    """What an eye's `valid` column holds for a good sample. None is anything above zero."""
    automatic: bool = False
    """As a profile, it is used unasked for tables that have its columns."""
    description: str = ""

    def named(self, *roles: str) -> list[str]:
        """The columns that have any of these roles, in the table's order."""
        return [name for name, column in self.columns.items() if column.role in roles]

    def one(self, role: str) -> str | None:
        return next(iter(self.named(role)), None)

    def unit(self, role: str) -> str:
        name = self.one(role)
        return "" if name is None else self.columns[name].unit

    def has(self, part: str, components: tuple[str, ...]) -> bool:
        return all(self.one(f"{part} {component}") for component in components)

    def with_column(self, name: str, role: str, unit: str = "") -> Mapping:
        return replace(self, columns={**self.columns, name: Column(role, unit)})

    def check(self, timed: bool = False) -> None:
        """Raise `GazekinError` for the first thing that keeps it from being used.

        `timed` is for samples that bring their own times, as a live stream's do.
        """
        for name, column in self.columns.items():
            if column.role not in ROLES:
                raise GazekinError(f"The column '{name}' has the unknown role '{column.role}'.")
            units = ROLES[column.role]
            if units is not None and column.unit not in units:
                raise GazekinError(f"Give the unit of '{name}': {', '.join(filter(None, units))}.")
        for role, count in Counter(column.role for column in self.columns.values()).items():
            if count > 1 and role not in SHARED_ROLES:
                raise GazekinError(f"Only one column can be '{role}', not {' and '.join(self.named(role))}.")
        if not (timed or self.one("time") or 0 < (self.rate_hz or 0) < math.inf):
            raise GazekinError("Choose the time column, or give the sampling rate.")
        if sorted(self.euler_order) != ["x", "y", "z"]:
            raise GazekinError(f"The rotation order '{self.euler_order}' must have x, y and z once each.")
        axes_matrix(self.axes)
        self._check_gaze()
        for part in BODY_PARTS:
            if self.named(*(f"{part} {each}" for each in QUATERNION)) and not self.has(part, QUATERNION):
                raise GazekinError(f"The {part}'s quaternion needs all of qx, qy, qz and qw.")

    def _check_gaze(self) -> None:
        for part in GAZE_PARTS:
            present = [axis for axis in POSITION if self.one(f"{part} {axis}")]
            if present != list(POSITION[: len(present)]):
                raise GazekinError(f"Choose the columns for {part} {' and '.join(POSITION[: len(present)])}.")
            words = self.gaze_axes.split()
            if len(present) == 3 and words:
                axes_matrix(self.gaze_axes)
            elif (
                present and words and not (words[0] in ("left", "right") and words[1:2] in (["up"], ["down"]))
            ):
                raise GazekinError("The gaze axes must be left or right, then up or down.")
        if self.size_px and not min(self.size_px) > 0:
            raise GazekinError("The screen's width and height must be above zero.")
        in_pixels = "px" in {self.unit(f"{part} x") for part in GAZE_PARTS}
        if in_pixels and self.gaze_axes not in ("", "right down") and not self.size_px:
            raise GazekinError("Give the screen's size in pixels, as they do not start at its top left.")
        flat = [part for part in GAZE_PARTS if not self.one(f"{part} z")]
        names = self.named(*(f"{part} {axis}" for part in flat for axis in "xy"))
        if len({self.columns[name].unit for name in names}) > 1:
            raise GazekinError(f"The gaze columns must share one unit: {', '.join(names)}.")


def axes_matrix(axes: str) -> np.ndarray:
    """Takes a file's vectors to x forward, y left, z up."""
    columns = [DIRECTIONS.get(word, (0, 0, 0)) for word in axes.split()]
    if len(columns) != 3 or not np.linalg.det(columns):
        raise GazekinError(f"'{axes}' does not name three axes. Write them like '{Y_UP}'.")
    return np.array(columns, float).T
