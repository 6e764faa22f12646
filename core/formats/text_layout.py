"""Finding the table in the first lines of a text file: its separator, header and decimal mark."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

SEPARATORS = ("\t", ";", ",", "|", " ")
MISSING = frozenset(("", ".", "-", "--", "nan", "-nan", "na", "n/a", "none", "null", "<na>", "nat"))
"""Cells that stand for a lost value, in lower case."""

GROUPED = r"^[-+]?[1-9]\d{0,2}(MARK\d{3})+$"
"""A number whose mark may separate thousands."""

_NUMBER = re.compile(r"[-+−]?[.,]?\d(?:[\d.,:]|[ '\xa0\u202f]\d{3}(?!\d))*(?:[eE][-+]?\d+)?")
_UNIT = re.compile(r"[\[(].*[\])]|[mµμun]?s|sec|deg|°|rad|px|[mc]?m|%|hz|g|deg/s|m/s|-|unit|units", re.I)
_JUDGED_LINES = 40


@dataclass(frozen=True)
class Layout:
    """Line numbers count from 0. Without a header, the columns are named `column 1`, `column 2` and so on."""

    separator: str
    names: tuple[str, ...]
    header_line: int | None
    first_line: int
    decimal: str
    """The decimal mark that the first rows prove, or empty."""
    numeric: bool
    """Whether most cells of the first rows are numbers."""


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without its case, spaces and punctuation, so that `Gaze X [px]` is `gaze_x_px`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def split(line: str, separator: str) -> list[str]:
    line = line.strip(" ") if separator == " " else line
    if '"' in line or separator == " ":
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return [cell.strip() for cell in line.split(separator)]


def find_layout(lines: Sequence[str], header: Sequence[str] | bool = True) -> Layout | None:
    """`header` may name columns, any one of which marks the header. None when there is no such table."""
    if not isinstance(header, bool):
        found = _named_header(lines, header)
        return found and _layout(lines, *found)
    separator = _separator(lines)
    return _layout(lines, separator, _likely_header(lines, separator) if header else None)


def _header_cells(line: str, separator: str) -> list[str]:
    return split(re.sub(r"^[#%]+ +(?=\w)", "", line), separator)


def _named_header(lines: Sequence[str], names: Sequence[str]) -> tuple[str, int] | None:
    wanted = {key(name) for name in names}
    for number, line in enumerate(lines):
        if not any(name in key(line) for name in wanted):
            continue
        for separator in SEPARATORS:
            cells = _header_cells(line, separator)
            is_title = sum(map(bool, cells)) < 2 or (separator == " " and _separator(lines) != " ")
            if wanted & set(map(key, cells)) and not is_title:
                return separator, number
    return None


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(_NUMBER.fullmatch(cell) is not None for cell in cells)


def _count_words(cells: Sequence[str]) -> int:
    return sum(cell.lower() not in MISSING for cell in cells) - _count_numbers(cells)


def _separator(lines: Sequence[str]) -> str:
    """The separator that leaves most of the text in cells that are numbers, or else the most even rows."""
    last = [line for line in lines if line.strip()][-_JUDGED_LINES:]

    def merit(separator: str) -> tuple[int, int]:
        rows = [cells for line in last if len(cells := split(line, separator)) > 1]
        if 2 * len(rows) < len(last) and len(last) == _JUDGED_LINES:
            return 0, 0
        digits = sum(sum(map(str.isdigit, cell)) for row in rows for cell in row if _NUMBER.fullmatch(cell))
        return digits, max(Counter(map(len, rows)).values(), default=0)

    present = [each for each in SEPARATORS if any(each in line for line in last)]
    if 2 * sum(bool(re.search(r"[\t;|]|,[^ ,]*,", line)) for line in last) > len(last):
        present = [each for each in present if each != " "]
    return max(present, key=merit, default=",")


def _likely_header(lines: Sequence[str], separator: str) -> int | None:
    """The first row with the most words, of those that are about as wide as the table."""
    rows = [(number, split(line, separator)) for number, line in enumerate(lines) if line.strip()]
    width = _usual_width([cells for _, cells in rows])
    best, best_merit = None, (0, False)
    for place, (number, cells) in enumerate(rows):
        if place > 3 + _JUDGED_LINES and best is not None and best_merit[0] >= width:
            break
        if _NUMBER.fullmatch(cells[0]) or (best is not None and lines[number] == lines[best]):
            continue
        cells = _header_cells(lines[number], separator)
        words = _count_words(cells)
        if words <= _count_numbers(cells) or 2 * words <= width or (separator == " " and words > width):
            continue
        below = [cells for _, cells in rows[place + 1 : place + 4] if any(cells)]
        merit = (words, all(_count_numbers(row) or _is_units(row) for row in below))
        if merit > best_merit:
            best, best_merit = number, merit
    return best


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    widths = [max(place for place, cell in enumerate(row, 1) if cell) for row in rows if any(row)]
    return max(Counter(widths[-_JUDGED_LINES:]).items(), key=lambda item: item[::-1], default=(0, 0))[0]


def _is_units(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return not _count_numbers(filled) and 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in filled) > len(
        filled
    )


def _layout(lines: Sequence[str], separator: str, header_line: int | None) -> Layout | None:
    if header_line is None:
        rows = [[] if line.startswith("#") else split(line, separator) for line in lines]
        width = _usual_width(rows)
        starts = (at for at, row in enumerate(rows) if len(row) >= width and row and _count_numbers(row))
        first = next(starts, None)
        if first is None:
            return None
        width = max(_usual_width([row]) for row in rows[first:])
        names = [""] * width
    else:
        names, first = _header_cells(lines[header_line], separator), header_line + 1
        while names and not names[-1]:
            names.pop()
        if len({key(name) for name in names if name}) < sum(map(bool, names)) and header_line:
            names = _under_groups(names, split(lines[header_line - 1], separator))
        if first < len(lines) and _is_units(units := split(lines[first], separator)):
            names, first = _with_units(names, units), first + 1
    cells = [cell for line in islice(lines, first, first + _JUDGED_LINES) for cell in split(line, separator)]
    numeric = _count_numbers(cells) > _count_words(cells)
    return Layout(separator, _distinct(names), header_line, first, _decimal_mark(cells), numeric)


def _under_groups(names: list[str], groups: list[str]) -> list[str]:
    """Names that repeat (`x, y, x, y`) take the heading above them (`eye, , hand, `)."""
    if sum(map(bool, groups)) < 2:
        return names
    joined, group = [], ""
    for name, heading in zip(names, groups + [""] * len(names), strict=False):
        group = heading or group
        joined.append(f"{group} {name}".strip())
    return joined


def _with_units(names: list[str], units: list[str]) -> list[str]:
    bare = [unit.strip("[]()- ") if _UNIT.fullmatch(unit) else "" for unit in units] + [""] * len(names)
    return [
        f"{name} [{unit}]" if unit and not re.search(rf"[\W_]{re.escape(unit)}\W?$", name, re.I) else name
        for name, unit in zip(names, bare, strict=False)
    ]


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    seen: dict[str, None] = {}
    for place, name in enumerate(names, 1):
        name = name or f"column {place}"
        while name in seen:
            name = f"{name} ({place})"
        seen[name] = None
    return tuple(seen)


def _decimal_mark(cells: Sequence[str]) -> str:
    proven = []
    for mark in ".,":
        escaped = re.escape(mark)
        fraction = re.compile(rf"[-+−]?[\d.,]*{escaped}\d+(?:[eE][-+]?\d+)?")
        grouped = re.compile(GROUPED.replace("MARK", escaped))
        if any(
            cell.count(mark) == 1 and fraction.fullmatch(cell) and not grouped.match(cell) for cell in cells
        ):
            proven.append(mark)
    return proven[0] if len(proven) == 1 else ""
