"""What an analysis makes. Showing, exporting and storing are written once for each kind of item."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from gazekin.core.analyses.plots import Link, Plot
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.core.methods.saliency import resize_map

if TYPE_CHECKING:
    import os
    from pathlib import Path

    import pandas as pd

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Table:
    """Tidy columns, exported as `<name>.csv`. A column's name ends in its unit.

    A click on a row goes to its `session` (a name), at its `time_s` or `start_s`.
    """

    name: str
    columns: Mapping[str, Any]
    title: str = ""
    caption: str = ""
    definitions: Mapping[str, str] = field(default_factory=dict)
    """What the columns mean. Every export carries them."""

    def __post_init__(self) -> None:
        if len({len(column) for column in self.columns.values()}) > 1:
            raise ValueError(f"Table {self.name!r}: its columns differ in length")

    @classmethod
    def of_rows(cls, name: str, rows: Iterable[Mapping[str, Any]], *details: Any, **named: Any) -> Table:
        """A table from dictionaries. A key that a row lacks is an empty cell."""
        listed = list(rows)
        keys = dict.fromkeys(key for row in listed for key in row)
        return cls(name, {key: [row.get(key) for row in listed] for key in keys}, *details, **named)

    @classmethod
    def of_blocks(cls, name: str, blocks: Iterable[Mapping[str, Any]], *details: Any, **named: Any) -> Table:
        """Blocks of the same columns, one under another. A single value, such as a session's name, fills its block."""
        stacked: dict[str, list[np.ndarray]] = {}
        for block in blocks:
            arrays = [
                np.asarray(value, object if isinstance(value, str) else None) for value in block.values()
            ]
            for key, column in zip(block, np.broadcast_arrays(*arrays), strict=True):
                stacked.setdefault(key, []).append(np.atleast_1d(column))
        return cls(name, {key: np.concatenate(parts) for key, parts in stacked.items()}, *details, **named)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, column: str) -> np.ndarray:
        return np.asarray(self.columns[column])

    def link(self, row: int) -> Link | None:
        if "session" not in self.columns:
            return None
        time = next((self.columns[key][row] for key in ("time_s", "start_s") if key in self.columns), None)
        return Link(
            str(self.columns["session"][row]), float(time) if time is not None and time == time else None
        )

    def order_by(self, column: str, descending: bool = False) -> np.ndarray:
        """Row numbers in the order of a column, with empty cells last."""
        values = self[column]
        if values.dtype.kind in "OU" and any(isinstance(value, str) for value in values[:1000]):
            values = np.unique(values.astype(str), return_inverse=True)[1]
        return np.argsort(values.astype(float) * (-1 if descending else 1), kind="stable")

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(dict(self.columns))

    def _repr_html_(self) -> str:
        return self.to_pandas().to_html(max_rows=40)


@dataclass(frozen=True, eq=False)
class Figure:
    """Plots in a grid, exported as `<name>.svg`, `.pdf` or `.png`. Without `columns` the grid suits the page."""

    name: str
    plots: Sequence[Plot]
    title: str = ""
    caption: str = ""
    columns: int = 0
    simulated: bool = False
    """Set by the runner, and stamped on the picture."""

    def _repr_png_(self) -> bytes:
        from gazekin.core.sharing.figures import figure_bytes

        return figure_bytes(self, "png", dpi=110)


@dataclass(frozen=True, eq=False)
class Array:
    """Exported as `<name>.npy`."""

    name: str
    values: np.ndarray
    shape: tuple[int, ...] | None = None
    """The rows and columns that a coarse map stands for. It is kept small, and enlarged when it is used."""

    @property
    def whole(self) -> np.ndarray:
        return self.values if self.shape is None else resize_map(self.values, self.shape)


@dataclass(frozen=True, eq=False)
class Attachment:
    """A file exported under `name`, such as a fitted model."""

    name: str
    content: bytes


@dataclass(frozen=True)
class Note:
    """A sentence or two shown above the figures."""

    text: str
    warning: bool = False


@dataclass(frozen=True, eq=False)
class Track:
    """Something over a session's time, which the player, 3D view and timeline show with the result.

    "predicted gaze" is a stream of azimuth, elevation and the SD of each, in degrees in the head frame.
    "signal" is any other stream, and "tier" a tier.
    """

    session: str
    role: Literal["predicted gaze", "signal", "tier"]
    data: Stream | Tier


@dataclass(frozen=True, eq=False)
class JointWeights:
    """A number for each of a session's joints, by name. The 3D view colours the skeleton by them."""

    session: str
    label: str
    weights: Mapping[str, float]


Item = Table | Figure | Array | Attachment | Note | Track | JointWeights


@dataclass(frozen=True, eq=False)
class Result:
    """The items, with everything needed to make them again. Sessions go by their names."""

    analysis: str
    title: str
    parameters: Mapping[str, Any]
    sessions: Sequence[str]
    selection: Mapping[str, Any]
    """The fields of the Selection, other than its sessions."""
    items: Sequence[Item]
    version: str
    created: float
    simulated: bool = False
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Sessions that lack what the analysis needs, or whose gaze is unusable, with the reason."""
    failed: Mapping[str, str] = field(default_factory=dict)
    """Sessions that are damaged, with the reason."""
    inputs: Sequence[tuple[str, str | None, str | None, str]] = ()
    """Each scope of the study that was read, with a digest of what it held."""

    def __repr__(self) -> str:
        return f"Result({self.analysis!r}, tables={list(self.tables)}, figures={list(self.figures)})"

    def of_type(self, item_type: type[T]) -> list[T]:
        return [item for item in self.items if isinstance(item, item_type)]

    def tracks(self, session: str, role: str) -> list[Any]:
        """The streams or tiers that play a role in a session."""
        return [track.data for track in self.of_type(Track) if (track.session, track.role) == (session, role)]

    @property
    def tables(self) -> dict[str, Table]:
        return {table.name: table for table in self.of_type(Table)}

    @property
    def figures(self) -> dict[str, Figure]:
        return {figure.name: figure for figure in self.of_type(Figure)}

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {array.name: array.whole for array in self.of_type(Array)}

    @property
    def notes(self) -> list[Note]:
        """All that a reader should know: simulated data and missing sessions first."""
        notes = [Note("Simulated data: it shows how the method works, and is no evidence for it.", True)]
        notes = notes if self.simulated else []
        for verb, reasons in (("Failed", self.failed), ("Left out", self.left_out)):
            for reason in dict.fromkeys(reasons.values()):
                names = [name for name, its_reason in reasons.items() if its_reason == reason]
                listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
                notes.append(Note(f"{verb}: {listed}. {reason}", True))
        return notes + self.of_type(Note)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> list[Path]:
        """Write result.json, the tables, figures and arrays."""
        from gazekin.core.sharing.results import export_result

        return export_result(self, folder, overwrite=overwrite)
