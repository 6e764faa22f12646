"""The one reader of delimited text, as programs write it and as people and spreadsheets save it."""

from __future__ import annotations

import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import webencodings

from gazekin.core.errors import ReadError
from gazekin.core.formats.base import Candidate, open_bytes
from gazekin.core.formats.text_layout import MISSING, Layout, find_layout, key, split
from gazekin.core.formats.text_table import TextTable

if TYPE_CHECKING:
    import polars as pl

MAX_BYTES = 4 * 2**30
MAX_LINE_CHARACTERS = 2**17 - 1
MAX_COLUMNS = 10_000
HEAD_LINES = 400
"""A header must be within this many lines of the top."""

_BLOCK_BYTES = 2**20
_OVERFLOW = "\0overflow"
_TYPED = re.compile(r"-?\d+\.\d{3,}|(?P<stamp>[1-9]\d{15,18})")
_DECIMALS = re.compile(r"-?\d*[.,](\d+)")
_SUMMARY = r"(?i)^\s*(grand )?(totals?|sum|mean|average)\b:?\s*$"


def decode(data: bytes) -> str:
    return webencodings.decode(data, "utf-8")[0]


def read_blocks(path: Path, warnings: list[str], size: int = _BLOCK_BYTES) -> Iterator[bytes]:
    """A file's bytes piece by piece, unzipped. A zip that breaks off gives what is sound, and a warning."""
    too_large = ReadError(path, f"It holds over {MAX_BYTES >> 30} GB of text", "Export it in several parts.")
    total = 0
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large
        with open_bytes(path) as file:
            while block := file.read1(size) if isinstance(file, gzip.GzipFile) else file.read(size):
                total += len(block)
                if total > MAX_BYTES:
                    raise too_large
                yield block
    except EOFError:
        warnings.append(f"{path.name} is cut short: its compressed data ends after {total:,} bytes of text.")
    except (OSError, zlib.error) as error:
        problem = getattr(error, "strerror", None) or f"It is damaged ({error})"
        raise ReadError(path, problem, "Check the file, or copy it again from its source.") from error


def read_text(path: Path, warnings: list[str] | None = None) -> str:
    """A whole text file, with `\\n` line ends. What is wrong with it is added to `warnings`."""
    return "".join(_pieces(path, [] if warnings is None else warnings, whole_rows=False))


def _pieces(path: Path, warnings: list[str], whole_rows: bool = True) -> Iterator[str]:
    """A file's text a little at a time, so that it is never in memory whole. The last piece may be empty."""
    held, is_spoilt = "", False
    for text in webencodings.iter_decode(read_blocks(path, warnings), "utf-8")[0]:
        is_spoilt = is_spoilt or "\ufffd" in text
        held += (
            text.replace("\0", "") if "\0" in text else text
        )  # A crash can leave a file padded with zeros.
        if len(held) >= 2 * _BLOCK_BYTES and not text.endswith("\r"):
            held = _with_plain_line_ends(held)
            end = _end_of_rows(held) if whole_rows else len(held)
            if len(held) - end > 4 * MAX_LINE_CHARACTERS:
                raise _no_table(path)
            yield held[:end]
            held = held[end:]
    if is_spoilt:
        warnings.append(f"{path.name} is not in UTF-8, so some letters show as \ufffd. Save it as UTF-8.")
    yield _with_plain_line_ends(held).rstrip("\x1a")


def _end_of_rows(text: str) -> int:
    """Before the last whole row, which stays to tell whether the file breaks off, and outside any quotes."""
    end = text.rfind("\n", 0, max(text.rfind("\n"), 0)) + 1
    if '"' not in text or not text.count('"', 0, end) % 2:
        return end
    earlier = text.rfind("\n", 0, text.rfind('"', 0, end)) + 1
    return earlier if end - earlier < MAX_LINE_CHARACTERS else end


def _no_table(path: Path) -> ReadError:
    problem = f"It has a line of over {MAX_LINE_CHARACTERS:,} characters, so it is no table"
    return ReadError(path, problem, "Export it again with a row for each sample.")


def head_lines(candidate: Candidate) -> tuple[str, ...]:
    """The first lines of a file, for recognising it. None for a folder or a binary file."""
    return _head_lines(candidate.head)


def peek(candidate: Candidate, header: Sequence[str] | bool = True) -> Layout | None:
    """The layout of a file's table, from its first bytes only. See `read_table` for `header`."""
    return _peek(candidate.head, header if isinstance(header, bool) else tuple(header))


def has_columns(candidate: Candidate, *names: str) -> bool:
    """Whether a file is a table with all these columns, in any case and with any separator."""
    layout = peek(candidate, names[:1])
    return layout is not None and set(map(key, names)) <= set(map(key, layout.names))


@lru_cache(maxsize=4)
def _head_lines(head: bytes) -> tuple[str, ...]:
    text = _with_plain_line_ends(decode(head))
    return () if text[:512].count("\0") > 2 else tuple(text.split("\n", HEAD_LINES)[:HEAD_LINES])


@lru_cache(maxsize=32)
def _peek(head: bytes, header: tuple[str, ...] | bool) -> Layout | None:
    return find_layout(_head_lines(head), header)


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_table(
    path: Path,
    header: Sequence[str] | bool = True,
    *,
    ragged: bool = False,
    single: bool = False,
    unwanted: Sequence[str] = (),
) -> TextTable:
    """Read a delimited file, which may be gzipped and have titles or a preamble above its table.

    `header` is True to find the header if there is one, False when there is none, or the names of columns,
    any one of which marks it. A row with more cells than the header is an error unless `ragged`, which drops
    the surplus. To save memory, a long table may be kept in `single` precision and without `unwanted` columns.
    """
    import polars as pl

    warnings: list[str] = []
    if path.is_file() and path.stat().st_size > _BLOCK_BYTES:
        # Long columns of fractions are parsed as they are read, unless one turns out to hold text.
        with suppress(pl.exceptions.PolarsError):
            return _table(
                _pieces(path, warnings),
                path,
                header,
                ragged,
                warnings,
                pl.Float32 if single else pl.Float64,
                unwanted,
            )
        warnings.clear()
    return _table(_pieces(path, warnings), path, header, ragged, warnings)


def parse_table(
    text: str,
    path: Path,
    header: Sequence[str] | bool = True,
    *,
    ragged: bool = False,
    warnings: Sequence[str] = (),
) -> TextTable:
    """`read_table` for text that `read_text` gave, where a format needs to mend it first."""
    return _table(iter([text]), path, header, ragged, list(warnings))


def _table(
    pieces: Iterator[str],
    path: Path,
    header: Sequence[str] | bool,
    ragged: bool,
    warnings: list[str],
    fraction: type[pl.DataType] | None = None,
    unwanted: Sequence[str] = (),
) -> TextTable:
    import polars as pl

    opening = next(pieces)
    lines = opening[: 16 * MAX_LINE_CHARACTERS].split("\n", HEAD_LINES)[:HEAD_LINES]
    layout = _checked_layout(lines, path, header)
    types = _column_types(lines, layout, fraction) if fraction else {}
    kept = tuple(name for name in layout.names if name not in unwanted)
    start = sum(len(line) + 1 for line in lines[: layout.first_line])
    frames, is_cut = [], False
    try:
        for piece in chain([opening[start:]], pieces):
            is_cut = _breaks_off(piece, layout, warnings)
            cells = _cells(piece[: piece.rfind("\n") + 1] if is_cut else piece, layout, types)
            is_surplus = cells[_OVERFLOW].str.strip_chars().str.len_bytes().fill_null(0) > 0
            frames.append(cells[kept].with_columns(is_surplus))
    except pl.exceptions.PolarsError as error:
        if fraction:
            raise
        problem = f"Its rows cannot be told apart ({str(error).splitlines()[0][:120]})"
        raise ReadError(path, problem, "Look for a quotation mark that is never closed.") from error
    frame = pl.concat(frames, rechunk=False)
    numbers = np.arange(len(frame)) + layout.first_line + 1
    if is_cut:
        warnings.append(
            f"{path.name} is cut short in line {len(frame) + layout.first_line + 1:,}, which was left out."
        )
    preamble = lines[: layout.first_line if layout.header_line is None else layout.header_line]
    table = _without_other_rows(
        TextTable(path, replace(layout, names=kept), frame, numbers, tuple(preamble), tuple(warnings))
    )
    surplus = table.cells[_OVERFLOW].to_numpy()
    if surplus.any() and not ragged:
        raise ReadError(
            path,
            f"Line {table.lines[np.argmax(surplus)]} has more cells than the {len(layout.names)} columns",
            "Name every column, and put quotes around cells that hold the separator.",
        )
    return replace(table, cells=table.cells.drop(_OVERFLOW))


def _breaks_off(piece: str, layout: Layout, warnings: list[str]) -> bool:
    """Whether the last row lacks its line end, and either cells too or the rest of its zip."""
    if piece.endswith("\n") or "\n" not in piece:
        return False
    above, last = (split(line[:MAX_LINE_CHARACTERS], layout.separator) for line in piece.rsplit("\n", 2)[-2:])
    is_short = any(last) and len(last) < min(len(above), len(layout.names))
    return (
        is_short or _ends_inside_a_cell(piece, layout) or any("cut short" in warning for warning in warnings)
    )


def _ends_inside_a_cell(piece: str, layout: Layout) -> bool:
    """Whether the last cell lacks decimals that all those above it have, or is the start of the word above."""
    lines = piece.rsplit("\n", 200)[1:]
    *above, last = ((split(line[:MAX_LINE_CHARACTERS], layout.separator) or [""])[-1] for line in lines)
    if len(above) < 20 or not (last[-1:].isalnum() or last[-1:] in (".", ",")) or last.lower() in MISSING:
        return False
    if last.isalpha():
        return above[-1].startswith(last) and last not in above
    *usual, own = (len(found[1]) if (found := _DECIMALS.fullmatch(cell)) else 0 for cell in (*above, last))
    usual = [count for count, cell in zip(usual, above, strict=True) if cell]
    return (
        len(usual) >= 20 and own < min(usual) - (0 if len(set(usual)) == 1 else 3) and "e" not in last.lower()
    )


def _column_types(
    lines: Sequence[str], layout: Layout, fraction: type[pl.DataType]
) -> dict[str, type[pl.DataType]]:
    """The columns whose first cells show them to hold fractions, or stamps too long for a float."""
    import polars as pl

    types: dict[str, type[pl.DataType]] = {}
    for line in lines[layout.first_line : -1][:40] if layout.decimal == "." else ():
        for place, cell in enumerate(split(line, layout.separator)[: len(layout.names)]):
            if found := _TYPED.fullmatch(cell):
                types[f"c{place}"] = pl.Int64 if found["stamp"] else fraction
    return types


def _checked_layout(lines: Sequence[str], path: Path, header: Sequence[str] | bool) -> Layout:
    if max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise _no_table(path)
    layout = find_layout(lines, header)
    if layout is None:
        problem = "It holds no table" if isinstance(header, bool) else f"It has no column '{header[0]}'"
        raise ReadError(path, problem, "Export it again as CSV or tab-separated text, with its header.")
    if len(layout.names) > MAX_COLUMNS:
        raise ReadError(path, f"It has over {MAX_COLUMNS:,} columns", "Put each sample in a row of its own.")
    return replace(layout, names=tuple(unicodedata.normalize("NFC", name) for name in layout.names))


def _cells(body: str, layout: Layout, types: dict[str, type[pl.DataType]]) -> pl.DataFrame:
    import polars as pl

    separator, names = layout.separator, [*layout.names, _OVERFLOW]
    if separator == " " and ("  " in body or "\n " in body or body.startswith(" ")):
        body = pl.Series([body]).str.replace_all(" +", " ").str.replace_all("(?m)^ ", "")[0]
    # A quotation mark inside a cell (5" screen) is text; only one that opens a cell is quoting.
    quoted = '"' in body and re.search(rf'(?:^|[\n{separator}]) *"', body) is not None
    if quoted and separator != " ":
        body = body.replace(f'{separator} "', f'{separator}"')
    frame = pl.read_csv(
        (separator.join(f"c{place}" for place in range(len(names))) + "\n" + body).encode(),
        separator=separator,
        quote_char='"' if quoted else None,
        infer_schema=False,
        schema_overrides=types,
        truncate_ragged_lines=True,
    )
    frame.columns = names
    return frame


def _without_other_rows(table: TextTable) -> TextTable:
    """Leave out empty rows, comments, repeats of the header and a spreadsheet's total."""
    import polars as pl

    if not len(table):
        return table
    first = table.cells[table.names[0]]
    if first.dtype.is_numeric() and not first.null_count():
        return table
    first = first.cast(str).fill_null("").str.strip_chars()
    other = first.str.contains(r"^(#+(\s|$)|```)").to_numpy(writable=True)
    blank = (first.str.len_bytes() == 0).to_numpy()
    if blank.any():
        empty = pl.all_horizontal(pl.exclude(_OVERFLOW).cast(str).fill_null("").str.strip_chars() == "")
        other[blank] = table.cells.filter(blank).select(empty & ~pl.col(_OVERFLOW)).to_series().to_numpy()
    if len(table.names) > 1:
        other |= (
            (first == table.names[0]) & table.cells[table.names[1]].cast(str).eq_missing(table.names[1])
        ).to_numpy()
    table, first = table.rows(~other), first.filter(~other)
    if len(table) > 1 and re.match(_SUMMARY, first[-1]) and not re.match(_SUMMARY, first[-2]):
        note = f"Line {table.lines[-1]} of {table.path.name} is a summary ('{first[-1]}'), and was left out."
        return replace(table.rows(np.arange(len(table)) < len(table) - 1), warnings=(*table.warnings, note))
    return table
