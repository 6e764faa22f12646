"""Annotations as a table: our own CSV, ELAN's tab-delimited export, and sheets that people type."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from gazekin.core.data.tier import Tier
from gazekin.core.errors import ReadError
from gazekin.core.formats.annotations.sheet import Sheet, SheetFormat, tier_of
from gazekin.core.formats.base import Candidate, bare_name
from gazekin.core.formats.tables.names import Name
from gazekin.core.formats.text import TextTable, peek, read_table
from gazekin.core.formats.text_layout import key

_UNITS = ("s", "sec", "seconds", "ss.msec", "ms", "msec", "hh:mm:ss.ms", "")


def _spellings(*stems: str) -> tuple[str, ...]:
    return tuple(f"{stem}{time} {unit}" for unit in _UNITS for stem in stems for time in ("", " time"))


STARTS = _spellings("start", "begin", "onset", "player start")
ENDS = _spellings("end", "stop", "offset", "player end")
DURATIONS = _spellings("duration")
LABELS = ("label", "annotation", "behaviour", "behavior", "code", "trial_type", "activity", "action", "task")
_POSITIONS = ("fix_x", "fixation_x")

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d*)?)")

MoreColumns = Callable[[Sheet, Tier], Mapping[str, np.ndarray]]


def recognises(candidate: Candidate) -> bool:
    """A start and a label, and no position, which would make it a table of fixations."""
    layout = peek(candidate, LABELS)
    columns = layout.names if layout else ()
    names = set(map(key, columns))
    has_start, has_label, has_position = (names & set(map(key, s)) for s in (STARTS, LABELS, _POSITIONS))
    has_gaze = any(Name.of(name).role(True).endswith(("gaze x", "eye x")) for name in columns)
    return bool(has_start and has_label and not has_position and not has_gaze)


def read(path: Path) -> list[Sheet]:
    table = read_table(path, LABELS)
    if not len(table):
        raise ReadError(path, "it has a header and no annotations")
    start = table.require(*STARTS)
    end = table.find(*ENDS) or table.find(*DURATIONS)
    _refuse_unclear_unit(table, start, end)
    player_time = key(start).startswith(("player", "begintime"))
    return [
        Sheet(_text(name) or bare_name(path), _tiers(rows, start, end), player_time, warnings=table.warnings)
        for name, rows in groups(table, "session")
    ]


def _tiers(table: TextTable, start: str, end: str | None) -> tuple[Tier, ...]:
    tiers = []
    for name, rows in groups(table, "tier"):
        coders = list(groups(rows, "coder"))
        for coder, own in coders:
            title = _text(name) or "annotations"
            title += f" ({_text(coder)})" if len(coders) > 1 and coder else ""
            starts, ends = _bounds(own, start, end)
            labels, comments = own.texts(*LABELS), _optional(own, "comment", "comments", "note", "notes")
            cells = zip(starts.tolist(), ends.tolist(), map(_text, labels), map(_text, comments), strict=True)
            tiers.append(tier_of(table.path, title, list(cells), _text(coder)))
    return tuple(tiers)


def _bounds(table: TextTable, start: str, end: str | None) -> tuple[np.ndarray, np.ndarray]:
    """A row with no end is a point."""
    starts = seconds(table, start)
    if end is None:
        return starts, starts
    ends = seconds(table, end, required=False) + (starts if end == table.find(*DURATIONS) else 0)
    return starts, np.where(np.isnan(ends), starts, ends)


def _refuse_unclear_unit(table: TextTable, start: str, end: str | None) -> None:
    """Times without a unit are seconds, unless they are so large that they may as well be milliseconds."""
    if key(start) not in map(key, STARTS[-8:]) or ":" in "".join(table.texts(start)):
        return
    starts, ends = _bounds(table, start, end)
    if np.all(starts % 1 == 0) and np.all(ends % 1 == 0) and ends.max() > 3600:
        problem = (
            f"column '{start}' reaches {ends.max():g} in whole numbers: seconds, milliseconds or frames?"
        )
        raise ReadError(table.path, problem, "Name the columns start_s and end_s, or start_ms and end_ms.")


def seconds(table: TextTable, column: str, required: bool = True) -> np.ndarray:
    """A column of seconds, of milliseconds if its name says so, or of clock times such as 1:02.5."""
    texts = table.texts(column)
    clocks = [_CLOCK.fullmatch(text) if ":" in text else None for text in texts]
    is_clock = np.array([clock is not None for clock in clocks], bool)
    in_ms = re.search(r"(?<![a-z.])(ms|msec)\W*$", table.require(column).lower())
    times = np.empty(len(table))
    times[~is_clock] = table.rows(~is_clock).numbers(column) / (1000 if in_ms else 1)
    times[is_clock] = [
        int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
        for clock in clocks
        if clock
    ]
    if required and np.isnan(times).any():
        line = table.lines[np.isnan(times).argmax()]
        raise ReadError(
            table.path, f"line {line} has no time in column '{column}'", "Fill it in or delete the row."
        )
    return times


def groups(table: TextTable, column: str) -> Iterator[tuple[str, TextTable]]:
    """The rows for each name in a column, whatever its case, under its commonest spelling.

    Without such a column, all rows are one group.
    """
    texts = _optional(table, column)
    counts = Counter(texts)
    spellings: dict[str, list[str]] = {}
    for text in counts:
        spellings.setdefault(unicodedata.normalize("NFKC", text).casefold(), []).append(text)
    for same in spellings.values():
        yield max(same, key=counts.__getitem__), table.rows(np.isin(texts, np.array(same, object)))


def _optional(table: TextTable, *names: str) -> np.ndarray:
    return table.texts(*names) if table.find(*names) else np.full(len(table), "", object)


def write(sheet: Sheet) -> bytes:
    return write_many([sheet])


def write_many(sheets: Sequence[Sheet], more: MoreColumns = lambda sheet, tier: {}) -> bytes:
    """One row for each annotation. `more` adds columns, the same ones for every tier."""
    prefix = "player_" if any(sheet.player_time for sheet in sheets) else ""
    header = [
        "session",
        "tier",
        "coder",
        "label",
        f"{prefix}start_s",
        f"{prefix}end_s",
        "comment",
    ]
    rows: list[Sequence[object]] = []
    added: Mapping[str, np.ndarray] = {}
    for sheet in sheets:
        for tier in sheet.tiers:
            added = more(sheet, tier)
            columns = (
                tier.labels,
                tier.starts,
                tier.ends,
                tier.comments,
                *added.values(),
            )
            rows += [(sheet.name, tier.name, tier.coder, *cells) for cells in zip(*columns, strict=True)]
    text = io.StringIO()
    csv.writer(text).writerows([[*header, *added], *([_cell(cell) for cell in row] for row in rows)])
    return text.getvalue().encode("utf-8-sig")


def _cell(value: object) -> str:
    """Apostrophes keep a spreadsheet from running a label as a formula, and keep the spaces at its ends."""
    if isinstance(value, str) and value != value.strip():
        return f"'{value}'"
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    if isinstance(value, float):
        return "" if np.isnan(value) else np.format_float_positional(value, 9, trim="-")
    return str(value)


def _text(cell: str) -> str:
    if cell[:1] == cell[-1:] == "'" and cell[1:-1] != cell[1:-1].strip():
        return cell[1:-1]
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


CSV = SheetFormat("Annotation table", ".csv", recognises, read, write)
