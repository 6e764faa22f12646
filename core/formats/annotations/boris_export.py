"""The tables that BORIS exports: tabular (a row for each key press) and aggregated (a row for each event)."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from gazekin.core.errors import ReadError
from gazekin.core.formats.annotations.boris import Event, paired
from gazekin.core.formats.annotations.delimited import groups, seconds
from gazekin.core.formats.annotations.sheet import Row, Sheet, SheetFormat, rejoined, tier_of
from gazekin.core.formats.base import Candidate, bare_name
from gazekin.core.formats.text import TextTable, has_columns, read_table

_STATUS = ("Status", "Behavior type")
"""The column that says START, STOP or POINT, before and since version 8."""


def recognises(candidate: Candidate) -> bool:
    times = (("Time", "Status"), ("Time", "Behavior type"), ("Start (s)", "Stop (s)"))
    return any(has_columns(candidate, "Behavior", "Subject", *columns) for columns in times)


def read(path: Path) -> list[Sheet]:
    table = read_table(path, ("Behavior",))
    if not len(table):
        raise ReadError(path, "this BORIS export has no events")
    name = _above_table(table, "Observation id") or bare_name(path)
    return [_sheet(observation or name, rows) for observation, rows in groups(table, "Observation id")]


def _sheet(name: str, table: TextTable) -> Sheet:
    live = "Observation type" in table and bool(table.equals("Observation type", "Live observation").all())
    offset = 0.0 if live else _offset(table)
    aggregated = "Start (s)" in table
    starts = seconds(table, "Start (s)" if aggregated else "Time") - offset
    columns = (table.texts("Subject"), table.texts("Behavior"), _joined(table, r"modifier", "|"))
    statuses = [""] * len(table) if aggregated else [text.lower() for text in table.texts(*_STATUS)]
    if unknown := set(statuses) - {"", "start", "stop", "point"}:
        raise ReadError(table.path, f"'{min(unknown)}' is none of START, STOP and POINT", "Correct that row.")
    events = [
        Event(time, subject, behaviour, modifier, comment, status or "point")
        for time, subject, behaviour, modifier, comment, status in zip(
            starts.tolist(), *columns, _joined(table, r"comment", "; "), statuses, strict=True
        )
    ]
    if not aggregated:
        tiers, warnings = paired(table.path, events)
        return Sheet(name, tiers, not live, warnings=table.warnings + warnings)
    rows: dict[str, list[Row]] = {}
    ends = seconds(table, "Stop (s)", required=False) - offset
    unpaired = int(np.isnan(ends).sum())
    notes = (f"{unpaired} events have no stop, and are kept as points.",) if unpaired else ()
    for event, end in zip(events, np.where(np.isnan(ends), starts, ends), strict=True):
        rows.setdefault(event.tier, []).append((event.time, end, event.label, event.comment))
    tiers = rejoined(tier_of(table.path, tier, rows[tier]) for tier in sorted(rows))
    return Sheet(name, tiers, not live, warnings=table.warnings + notes)


def _offset(table: TextTable) -> float:
    """What BORIS added to the player's time."""
    if "Time offset (s)" in table:
        return float(np.nan_to_num(table.numbers("Time offset (s)")[0]))
    text = _above_table(table, "Time offset (s)")
    try:
        return float(text.replace(",", ".") or 0)
    except ValueError as error:
        raise ReadError(table.path, f"its time offset '{text}' is not a number", "Correct it.") from error


def _above_table(table: TextTable, title: str) -> str:
    """A value from the lines that older versions put above the header."""
    separator = table.layout.separator
    for line in table.preamble:
        first, _, rest = line.partition(separator)
        if first.strip('" ').casefold() == title.casefold():
            return rest.strip(f'" {separator}')
    return ""


def _joined(table: TextTable, prefix: str, separator: str) -> list[str]:
    """The cells of all columns whose names begin alike, such as "Modifier #1" and "Modifier #2"."""
    columns = [table.texts(name) for name in table.names if re.match(prefix, name.strip(), re.IGNORECASE)]
    if not columns:
        return [""] * len(table)
    return [separator.join(filter(None, cells)) for cells in zip(*columns, strict=True)]


BORIS_EXPORT = SheetFormat("BORIS export", ".tsv", recognises, read)
