"""How BIDS names its files and describes them in sidecars."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from gazekin.core.formats.draft import Draft, read_json, unix_ns
from gazekin.core.formats.text import TextTable, read_table

LEVELS = 4
"""Folders that a sidecar may lie in: data type, session, subject and the data set's root."""


def entities(path: Path) -> dict[str, str]:
    pairs = (part.partition("-") for part in path.name.partition(".")[0].split("_"))
    return {key: value for key, dash, value in pairs if dash}


def inherited(path: Path, ending: str) -> list[Path]:
    """The files such as `*_events.json` that apply to a data file, the most general first."""
    own, found = entities(path).items(), []
    for folder in path.resolve().parents[:LEVELS]:
        named = [*folder.glob(f"*_{ending}"), *folder.glob(ending)]
        applying = [each for each in named if entities(each).items() <= own]
        found += sorted(applying, key=lambda each: len(entities(each)), reverse=True)
        if (folder / "dataset_description.json").is_file():
            break
    return found[::-1]


def sidecar(path: Path, suffix: str, warnings: list[str]) -> dict[str, Any]:
    return {
        key: value
        for each in inherited(path, f"{suffix}.json")
        for key, value in read_json(each, warnings).items()
    }


def described_table(draft: Draft, path: Path, columns: list[str]) -> tuple[TextTable, dict[str, str]]:
    """A table whose columns a sidecar lists, with the table's own name for each. Some have a header even so."""
    table = read_table(path, False)
    if len(table) and table.texts(table.names[0])[0] == columns[0]:
        table = read_table(path, columns[:1])
    if len(table.names) != len(columns):
        raise ValueError(f"{path.name} has {len(table.names)} columns, and {len(columns)} are described")
    draft.warnings += table.warnings
    return table, dict(zip(columns, table.names, strict=True))


def acquired_ns(path: Path) -> int | None:
    """When a file's first sample was taken, from the session's `scans.tsv`."""
    for scans in inherited(path, "scans.tsv")[-1:]:
        table = read_table(scans, ("filename",))
        if "acq_time" in table:
            listed = zip(table.texts("filename"), table.texts("acq_time"), strict=True)
            return next((unix_ns(moment) for name, moment in listed if name.endswith(path.name)), None)
    return None
