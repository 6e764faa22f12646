"""Exporting a selection's data, in any format that needs no painting."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.analyses.result import Table
from gazekin.core.analyses.selection import Part, Selection
from gazekin.core.coding.exchange import export_annotations
from gazekin.core.errors import GazekinError
from gazekin.core.paths import FileExists, written_whole
from gazekin.core.progress import Progress, portion, silent
from gazekin.core.sharing import bids
from gazekin.core.sharing.batch import Exported, Names, as_json, each_session, folder_written_whole
from gazekin.core.sharing.contents import Contents, contents_of, session_list
from gazekin.core.sharing.privacy import Privacy
from gazekin.core.sharing.spreadsheet import write_csv
from gazekin.core.store.session import Session

FORMATS = {
    "csv": "CSV: a table for each stream",
    "hdf5": "HDF5: one file",
    "bids": "BIDS: eye tracking and motion",
    "annotations": "Annotations as CSV",
    "elan": "Annotations for ELAN",
    "boris": "Annotations for BORIS",
    "textgrid": "Annotations for Praat",
}
HDF5_SUFFIXES = (".h5", ".hdf5")
_SESSIONS = "sessions.csv"


def export_data(
    selection: Selection,
    path: str | os.PathLike[str],
    format: str = "csv",
    *,
    private: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Exported:
    """`path` is a file for HDF5, and otherwise a folder. `private` keeps wearer names, serials and local paths.

    A damaged session is named in the outcome, and the rest are exported.
    """
    if format not in FORMATS:
        raise GazekinError(f'There is no format "{format}". Choose from {", ".join(FORMATS)}.')
    parts, path = selection.parts(), Path(path)
    study = parts[0].session.study
    if format == "hdf5" and path.is_dir():
        path /= f"{study.name}.h5"
    # The file that every export in this format has, for refusing before the work rather than after it.
    usual = {"csv": path / _SESSIONS, "hdf5": path, "bids": path / bids.DESCRIPTION}.get(format)
    if usual and usual.exists() and not overwrite:
        raise FileExists(usual)
    outcome, privacy = Exported(path), Privacy(study, private)

    def read(part: Part, stage: Progress) -> tuple[Contents, Progress]:
        return contents_of(part, privacy, portion(stage, 0, 0.4), format != "bids"), portion(stage, 0.4, 1)

    contents = (value for _, value in each_session(parts, read, outcome, progress))
    if format == "hdf5":
        with written_whole(path) as partial:
            _write_hdf5(contents, partial)
    else:
        with folder_written_whole(path, overwrite) as folder:
            if format in ("csv", "bids"):
                (_write_csv if format == "csv" else bids.write_bids)(contents, folder)
            else:
                _write_annotations(parts, folder, format, private, outcome, progress)
    outcome.warnings += privacy.telling_names(part.session for part in parts)
    return outcome


def _named_tables(contents: Contents, progress: Progress) -> Iterator[tuple[str, Table]]:
    names, expected = Names(), len(contents.recorded) + len(contents.derived) + len(contents.frames) + 3
    for number, table in enumerate(contents.tables()):
        progress(number / expected, f"{contents.session.name}: {table.name}")
        yield names.free(table.name), table


def _write_csv(sessions: Iterable[tuple[Contents, Progress]], folder: Path) -> None:
    names, written = Names(_SESSIONS), dict[Session, str]()
    for contents, progress in sessions:
        written[contents.session] = home = names.free(contents.session.name)
        listed = {}
        for name, table in _named_tables(contents, progress):
            marked = {"simulated": np.ones(len(table), bool)} if contents.session.simulated else {}
            write_csv(folder / home / f"{name}.csv", {**table.columns, **marked})
            listed[f"{name}.csv"] = {"name": table.name, "holds": table.caption, "columns": table.definitions}
        with written_whole(folder / home / "session.json") as partial:
            partial.write_bytes(as_json({**contents.description, "files": listed}))
    write_csv(folder / _SESSIONS, {**session_list(list(written)).columns, "folder": list(written.values())})


def _write_hdf5(sessions: Iterable[tuple[Contents, Progress]], path: Path) -> None:
    """A group for each session, a group for each of its tables, and a dataset for each column."""
    import h5py

    names = Names()
    with h5py.File(path, "w", track_order=True) as file:
        for contents, progress in sessions:
            session = contents.session
            home = file.create_group(names.free(session.name), track_order=True)
            home.attrs.update(name=session.name, simulated=session.simulated)
            home.attrs["description"] = as_json(contents.description).decode()
            for name, table in _named_tables(contents, progress):
                group, keys = home.create_group(name, track_order=True), Names()
                group.attrs.update(name=table.name, holds=table.caption)
                for column, values in table.columns.items():
                    dataset = group.create_dataset(keys.free(column), data=_storable(values))
                    if column in table.definitions:
                        dataset.attrs["definition"] = table.definitions[column]


def _storable(values: Any) -> np.ndarray:
    import h5py

    array = np.asarray(values)
    if array.dtype.kind not in "OU":
        return array
    return np.array([text.replace("\0", "") for text in array.tolist()], h5py.string_dtype())


def _write_annotations(
    parts: list[Part], folder: Path, format: str, private: bool, outcome: Exported, progress: Progress
) -> None:
    """These formats have no place to say that data is simulated, so a list of the sessions goes with them."""
    sound = each_session(parts, lambda part, _: part.intervals, outcome, portion(progress, 0, 0.5))
    during = {part.session: intervals for part, intervals in sound}
    made = export_annotations(
        list(during),
        folder,
        "csv" if format == "annotations" else format,
        during=during,
        local_paths=private,
        progress=portion(progress, 0.5, 1),
    )
    outcome.warnings += made.warnings
    if any(session.simulated for session in during):
        write_csv(folder / f"{format} {_SESSIONS}", session_list(list(during)).columns)
