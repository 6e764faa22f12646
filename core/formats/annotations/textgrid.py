"""Praat's TextGrid, in its long and short text forms."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from gazekin.core.data.tier import Tier
from gazekin.core.errors import ReadError
from gazekin.core.formats.annotations.sheet import NO_LABEL, Row, Sheet, SheetFormat, lanes, rejoined, tier_of
from gazekin.core.formats.base import Candidate, bare_name
from gazekin.core.formats.draft import distinct
from gazekin.core.formats.text import head_lines, read_text

# To Praat a file is its quoted texts and free-standing numbers; all else, and anything after "!", is comment.
# So one rule reads both forms, with the negative times and exponents that readers of lines get wrong.
_COMMENT = r'(?:[^"!\d.+\-\[]++|\[[^\]\n]*+\]?|!.*+)*+'
_VALUE = re.compile(_COMMENT + r'(?:"((?:[^"]++|"")*+)"|([-+.\d][-+.\deE]*+)|"(?s:.*+)|\Z)')


def recognises(candidate: Candidate) -> bool:
    return candidate.suffix == ".textgrid" or any('"TextGrid"' in line for line in head_lines(candidate)[1:2])


def read(path: Path) -> list[Sheet]:
    if Candidate(path).head.startswith(b"ooBinaryFile"):
        raise ReadError(path, "it is a binary TextGrid", "In Praat, choose Save > Save as text file.")
    warnings: list[str] = []
    values = _values(read_text(path, warnings))
    if [next(values, ""), next(values, "")][1] != "TextGrid":
        raise ReadError(path, "it does not begin as a TextGrid does", "Save it from Praat as a text file.")
    try:
        next(values), next(values)  # the grid's own start and end
        tiers = [_tier(path, values) for _ in range(int(next(values, "0")))]
    except (StopIteration, ValueError) as error:
        problem = "it is cut short" if isinstance(error, StopIteration) else f"it is damaged ({error})"
        raise ReadError(path, problem, "Save it again from Praat.") from error
    tiers = [
        replace(tier, name=name) for tier, name in zip(tiers, distinct([t.name for t in tiers]), strict=True)
    ]
    return [Sheet(bare_name(path), rejoined(tiers), warnings=tuple(warnings))]


def _values(text: str) -> Iterator[str]:
    found = _VALUE.findall(text + " ")[:-2]  # the last two matches are the trailing space and the end
    return iter([number or quoted.replace('""', '"') for quoted, number in found])


def _tier(path: Path, values: Iterator[str]) -> Tier:
    kind, name, _, _, size = next(values), next(values), next(values), next(values), next(values)
    if kind not in ("IntervalTier", "TextTier"):
        raise ValueError(f"'{kind}' stands where a tier should begin")
    rows: list[Row] = []
    for _ in range(int(size)):
        start = float(next(values))
        end = float(next(values)) if kind == "IntervalTier" else start
        label = next(values)
        if label.strip() or kind == "TextTier":
            rows.append((start, end, label, ""))
    return tier_of(path, name, rows)


def write(sheet: Sheet) -> bytes:
    """The long form in UTF-8. Comments and coders have no place in it."""
    start = min([0.0, *(float(tier.starts[0]) for tier in sheet.tiers if len(tier))])
    end = max(sheet.end_s, sum(file.duration_s for file in sheet.media), start + 0.001)
    parts = []
    for tier in sheet.tiers:
        points, states = tier.rows(tier.starts == tier.ends), tier.rows(tier.starts < tier.ends)
        if len(states) or not len(points):
            parts += [_interval_lines(lane, start, end) for lane in lanes(states)]
            points = replace(points, name=f"{tier.name} [points]")
        if len(points):
            parts += [_point_lines(lane, start, end) for lane in lanes(points, "points")]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *_range(start, end)]
    lines += ["tiers? <exists>", f"size = {len(parts)}", "item []:"]
    for number, part in enumerate(parts, 1):
        lines += [f"    item [{number}]:", *(f"        {line}" for line in part)]
    return "".join(f"{line}\n" for line in lines).encode()


def _interval_lines(tier: Tier, start: float, end: float) -> list[str]:
    """An interval tier has no holes: empty intervals fill them."""
    rows, reached = [], start
    for first, last, label in tier:
        rows += [(reached, first, "")] if first > reached else []
        rows.append((first, last, label if label.strip() else NO_LABEL))
        reached = last
    rows += [(reached, end, "")] if end > reached else []
    lines = ['class = "IntervalTier"', f"name = {_quoted(tier.name)}", *_range(start, end)]
    lines.append(f"intervals: size = {len(rows)}")
    for number, (first, last, label) in enumerate(rows, 1):
        lines += [f"intervals [{number}]:", *(f"    {line}" for line in _range(first, last))]
        lines.append(f"    text = {_quoted(label)}")
    return lines


def _point_lines(tier: Tier, start: float, end: float) -> list[str]:
    lines = ['class = "TextTier"', f"name = {_quoted(tier.name)}", *_range(start, end)]
    lines.append(f"points: size = {len(tier)}")
    for number, (time, _, label) in enumerate(tier, 1):
        lines += [f"points [{number}]:", f"    number = {_number(time)}", f"    mark = {_quoted(label)}"]
    return lines


def _range(start: float, end: float) -> list[str]:
    return [f"xmin = {_number(start)}", f"xmax = {_number(end)}"]


def _number(seconds: float) -> str:
    return np.format_float_positional(seconds, trim="-")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


TEXTGRID = SheetFormat("Praat TextGrid", ".TextGrid", recognises, read, write)
