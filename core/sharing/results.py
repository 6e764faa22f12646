"""A result as files, and as the script or command that makes it again."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from gazekin.core.analyses.catalogue import analysis_named
from gazekin.core.analyses.declaration import parameters_of
from gazekin.core.analyses.result import Array, Attachment, Figure, Item, Result, Table
from gazekin.core.paths import FileExists, file_name, written_whole
from gazekin.core.progress import Progress, silent
from gazekin.core.sharing.figures import FIGURE_FORMATS, figure_bytes
from gazekin.core.sharing.spreadsheet import write_csv
from gazekin.core.store.study import Study

SUMMARY = "result.json"
_DEFINITIONS = ".definitions.csv"


def export_result(
    result: Result,
    folder: str | os.PathLike[str],
    figures: Sequence[str] = ("svg",),
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Write the summary and every item. If any of the files exists, none is written without `overwrite`."""
    planned: dict[str, tuple[Item, str]] = {}
    for item in result.items:
        if isinstance(item, Table | Figure | Array | Attachment):
            for suffix in _suffixes(item, figures):
                name = file_name(item.name)
                while name + suffix in planned:
                    name += "_"
                planned[name + suffix] = item, suffix
    paths = [Path(folder) / name for name in (*planned, SUMMARY)]
    if not overwrite and (taken := next((path for path in paths if path.exists()), None)):
        raise FileExists(taken)
    for number, (path, (item, suffix)) in enumerate(zip(paths, planned.values(), strict=False)):
        progress(number / len(paths), f"Writing {path.name}")
        _write(item, path, suffix, result.simulated)
    summary = msgspec.json.encode(_summary(result, list(planned)), enc_hook=lambda value: value.tolist())
    with written_whole(paths[-1]) as partial:
        partial.write_bytes(msgspec.json.format(summary))
    return paths


def export_one(item: Figure | Table, path: Path, simulated: bool) -> Path:
    """Write a figure or table to a file that the user has chosen, and agreed to replace if it exists."""
    formats = _suffixes(item, FIGURE_FORMATS)
    suffix = path.suffix.lower()
    if suffix not in formats:
        suffix = formats[0]
        if (path := path.with_name(path.name + suffix)).exists():
            raise FileExists(path)
    _write(item, path, suffix, simulated)
    if _DEFINITIONS in formats:
        _write(item, path.with_suffix(_DEFINITIONS), _DEFINITIONS, simulated)
    return path


def _write(item: Item, path: Path, suffix: str, simulated: bool) -> None:
    """Write one item in the format that `suffix` names, replacing any file that is there."""
    if isinstance(item, Table):
        if suffix == _DEFINITIONS:
            columns: Any = {"column": list(item.definitions), "definition": list(item.definitions.values())}
        else:
            columns = {**item.columns, **({"simulated": np.ones(len(item), bool)} if simulated else {})}
        write_csv(path, columns, overwrite=True)
        return
    with written_whole(path) as partial, partial.open("wb") as file:
        if isinstance(item, Array):
            np.save(file, item.whole, allow_pickle=False)
        elif isinstance(item, Figure):
            file.write(figure_bytes(item, suffix[1:]))
        elif isinstance(item, Attachment):
            file.write(item.content)


def _suffixes(item: Item, figures: Sequence[str]) -> list[str]:
    if isinstance(item, Table):
        return [".csv", _DEFINITIONS] if item.definitions else [".csv"]
    if isinstance(item, Figure):
        return [f".{file_format}" for file_format in figures]
    return [".npy" if isinstance(item, Array) else ""]


def _summary(result: Result, files: list[str]) -> dict[str, Any]:
    """Files that parameters name lose their folders, which are the user's own business."""
    declared = parameters_of(analysis_named(result.analysis).parameters)
    parameters = dict(result.parameters)
    for name in (item.name for item in declared if item.picks in ("file", "folder")):
        value = parameters.get(name) or ""
        parameters[name] = Path(value).name if isinstance(value, str) else [Path(each).name for each in value]
    captioned = [item for item in result.items if isinstance(item, Table | Figure) and item.caption]
    return {
        "analysis": result.analysis,
        "version": result.version,
        "created": datetime.fromtimestamp(result.created, UTC).isoformat(timespec="seconds"),
        "simulated": result.simulated,
        "parameters": parameters,
        "sessions": result.sessions,
        "selection": result.selection,
        "left_out": result.left_out,
        "failed": result.failed,
        "notes": [note.text for note in result.notes],
        "captions": {item.name: item.caption for item in captioned},
        "definitions": {
            table.name: table.definitions for table in result.of_type(Table) if table.definitions
        },
        "files": files,
    }


def as_python(result: Result, study: Study) -> str:
    arguments = {"sessions": list(result.sessions), **_settings(result)}
    return (
        f"import gazekin\n\nstudy = gazekin.open_study({str(study.path)!r})\n"
        f"result = gazekin.run(\n    {result.analysis!r},\n    study,\n"
        + "".join(f"    {name}={value!r},\n" for name, value in arguments.items())
        + f")\nresult.save({result.analysis!r})\n"
    )


def as_command(result: Result, study: Study) -> str:
    words = [
        "gazekin",
        "run",
        result.analysis,
        str(study.path),
        *(f"--session={name}" for name in result.sessions),
    ]
    for name, value in _settings(result).items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(value, tuple | list):
            words += [f"--{flag}", *map(str, value)]
        else:
            words.append(f"--{flag}={value}")
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)([*words, "--out", result.analysis])


def _settings(result: Result) -> dict[str, Any]:
    """The selection and the parameters, where they are not the defaults."""
    declared = parameters_of(analysis_named(result.analysis).parameters)
    values = {item.name: item.checked(result.parameters.get(item.name, item.default)) for item in declared}
    changed = {item.name: values[item.name] for item in declared if values[item.name] != item.default}
    return {name: value for name, value in result.selection.items() if value} | changed
