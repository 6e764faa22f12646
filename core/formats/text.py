"""The one reader of delimited text, as programs write it and as people and spreadsheets save it."""

from __future__ import annotations

import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import webencodings
from numpy.typing import DTypeLike

from gazekin.core.errors import ReadError
from gazekin.core.formats.base import Candidate, open_bytes
from gazekin.core.formats.text_layout import GROUPED, MISSING, Layout, find_layout, key, split

if TYPE_CHECKING:
    import polars as pl

MAX_BYTES = 4 * 2**30
MAX_LINE_CHARACTERS = 2**17 - 1
MAX_COLUMNS = 10_000
HEAD_LINES = 400
"""A header must be within this many lines of the top."""

_BLOCK_BYTES = 2**20
_OVERFLOW = "\0overflow"
_NO_NUMBER = r"(?i)^(#[a-z/0!?]+|[-+]?(inf|infinity|∞))$"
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
    warnings = [] if warnings is None else warnings
    text = _with_plain_line_ends(decode(b"".join(read_blocks(path, warnings)))).rstrip("\0\x1a")
    if "\ufffd" in text:
        warnings.append(f"{path.name} is not in UTF-8, so some letters show as \ufffd. Save it as UTF-8.")
    return text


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


@dataclass(frozen=True, eq=False)
class TextTable:
    """Cells as text, turned into numbers column by column. Names match in any case and spacing.

    Where a method takes several `names`, it uses the first that the table has.
    """

    path: Path
    layout: Layout
    cells: pl.DataFrame
    lines: np.ndarray
    """Each row's line in the file, from 1."""
    preamble: tuple[str, ...]
    warnings: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    @property
    def names(self) -> tuple[str, ...]:
        return self.layout.names

    @cached_property
    def _by_key(self) -> dict[str, str]:
        names = self.names[::-1]
        without_units = {key(re.sub(r" \[[^\]]*\]$", "", name)): name for name in names}
        return without_units | {key(name): name for name in names} | {name: name for name in names}

    def find(self, *names: str) -> str | None:
        """The file's own spelling of a column's name. A unit in square brackets may be left off."""
        found = (self._by_key.get(name) or self._by_key.get(key(name)) for name in names)
        return next(filter(None, found), None)

    def require(self, *names: str) -> str:
        found = self.find(*names)
        if found is None:
            raise ReadError(self.path, f"It has no column '{names[0]}'", "Export it again with that column.")
        return found

    def rows(self, keep: np.ndarray) -> TextTable:
        """The rows where a mask is true."""
        return self if keep.all() else replace(self, cells=self.cells.filter(keep), lines=self.lines[keep])

    def column(self, *names: str) -> pl.Series:
        """Text without the spaces around it. Empty cells are null."""
        return self.cells[self.require(*names)].str.strip_chars().str.normalize("NFC").replace("", None)

    def texts(self, *names: str) -> np.ndarray:
        return self.column(*names).fill_null("").to_numpy()

    def equals(self, name: str, *texts: str) -> np.ndarray:
        """A mask of the rows whose cell is one of some texts, in any case."""
        cells = self.cells[self.require(name)].fill_null("")
        wanted = set(map(_folded, texts))
        return cells.is_in([each for each in cells.unique() if _folded(each) in wanted]).to_numpy()

    def runs(self, *names: str) -> tuple[np.ndarray, np.ndarray]:
        """The first row of each run of equal cells, and its text."""
        runs = self.column(*names).fill_null("").rle().struct.unnest()
        lengths = runs["len"].to_numpy().astype(np.int64)
        return np.cumsum(lengths) - lengths, runs["value"].to_numpy()

    def is_numeric(self, name: str) -> bool:
        """Whether most of a column's first values are numbers. An empty column is."""
        import polars as pl

        cells = self.cells[self.require(name)].drop_nulls().head(200)
        if not cells.cast(pl.Float64, strict=False).null_count():
            return True
        filled = _tidy(self.cells[self.require(name)].drop_nulls().unique(maintain_order=True)).drop_nulls()
        return 2 * filled.str.contains(r"^[-+]?\d*([.,]\d{3})*[.,]?\d+([eE][-+]?\d+)?$").sum() >= len(filled)

    def numbers(self, *names: str) -> np.ndarray:
        """float64, with NaN for lost values. Any other text is an error that names its line."""
        import polars as pl

        name = self.require(*names)
        cells = self.cells[name]
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() > cells.null_count() or self.layout.decimal == ",":
            cells = self._plain_numbers(name)
            values = cells.cast(pl.Float64, strict=False)
            self._refuse(
                name, values.is_null() & cells.is_not_null(), "is not a number", "Correct or empty it."
            )
        numbers = values.to_numpy(writable=True)
        numbers[np.isinf(numbers)] = np.nan
        return numbers

    def matrix(self, *names: str, dtype: DTypeLike = np.float64) -> np.ndarray:
        """Rows × the named columns."""
        values = np.empty((len(self), len(names)), dtype)
        for place, name in enumerate(names):
            values[:, place] = self.numbers(name)
        return values

    def stamps(self, *names: str) -> np.ndarray:
        """A time column: exact int64 when every cell is whole, as nanoseconds need, or else float64."""
        import polars as pl

        whole = self.cells[self.require(*names)].cast(pl.Int64, strict=False)
        if whole.null_count():
            whole = self._plain_numbers(whole.name).str.replace(r"\.0*$", "").cast(pl.Int64, strict=False)
        return self.numbers(*names) if whole.null_count() else whole.to_numpy(writable=True)

    def integers(self, *names: str) -> np.ndarray:
        """Exact int64. An empty or fractional cell is an error."""
        values = self.stamps(*names)
        if values.dtype.kind == "f":
            broken = ~(values == np.round(values))
            self._refuse(
                self.require(*names), broken, "is not a whole number", "Correct it or delete the row."
            )
        return values.astype(np.int64, copy=False)

    def _plain_numbers(self, name: str) -> pl.Series:
        """Cells with a decimal point and no thousands marks. The column shows which mark is which."""
        import polars as pl

        cells = self.cells[name]
        if self.layout.decimal == "," and not cells.str.contains(".", literal=True).any():
            plain = cells.str.replace(",", ".", literal=True)
            if plain.cast(pl.Float64, strict=False).null_count() == cells.null_count():
                return plain
        if unit := re.search(r"[\W_]([^\W\d_]+|°|%)\W?$", name):
            cells = cells.str.strip_suffix(unit[1])
        cells = _tidy(cells)
        proven = [mark for mark in ".," if _proves_decimal(cells, mark)]
        if len(proven) == 2:
            return cells.str.replace(",", ".", literal=True)
        repeated = [other for each, other in (".,", ",.") if cells.str.contains(f"[{each}].*[{each}]").any()]
        mark = (*proven, *repeated, self.layout.decimal)[0]
        if not mark and self.layout.separator == ";" and not cells.str.contains(r"\.").any():
            mark = ","  # Spreadsheets separate by semicolons because the comma is their decimal mark.
        if not mark:
            self._refuse(
                name,
                cells.str.contains(r"^[-+]?\d+,\d+$"),
                "may have a decimal comma or a thousands comma",
                "Save the file with decimal points and no thousands marks.",
            )
        thousands = "." if mark == "," else ","
        grouped = cells.str.contains(rf"^[-+]?\d{{1,3}}([{thousands}]\d{{3}})+([^\d{thousands}]|$)")
        cells = cells.str.replace_all(thousands, "", literal=True).zip_with(grouped.fill_null(False), cells)
        return cells.str.replace(",", ".", literal=True) if mark == "," else cells

    def _refuse(self, name: str, wrong: pl.Series | np.ndarray, problem: str, remedy: str) -> None:
        rows = np.flatnonzero(wrong if isinstance(wrong, np.ndarray) else wrong.fill_null(False).to_numpy())
        if len(rows):
            cell = (self.cells[name][int(rows[0])] or "")[:40]
            raise ReadError(
                self.path, f"Line {self.lines[rows[0]]}, column '{name}': '{cell}' {problem}", remedy
            )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip().removesuffix(".")


def _tidy(cells: pl.Series) -> pl.Series:
    """Cells without the spaces and typography that numbers pick up, and null where they mean a lost value."""
    if cells.str.contains(r"[^\x00-\x7f]").any():
        cells = cells.str.normalize("NFKC").str.replace("[−–]", "-")
    cells = cells.str.strip_chars(" \t'\"").str.replace_all(r"[ '](\d{3})", "$1")
    return cells.set(cells.str.to_lowercase().is_in(list(MISSING)) | cells.str.contains(_NO_NUMBER), None)


def _proves_decimal(cells: pl.Series, mark: str) -> bool:
    last_mark = cells.str.contains(rf"^[^{mark}]*[{mark}][^.,]*$")
    return bool((last_mark & ~cells.str.contains(GROUPED.replace("MARK", f"[{mark}]"))).any())


def read_table(path: Path, header: Sequence[str] | bool = True, *, ragged: bool = False) -> TextTable:
    """Read a delimited file, which may be gzipped and have titles or a preamble above its table.

    `header` is True to find the header if there is one, False when there is none, or the names of columns,
    any one of which marks it. A row with more cells than the header is an error unless `ragged`, which drops
    the surplus.
    """
    warnings: list[str] = []
    return parse_table(read_text(path, warnings), path, header, ragged=ragged, warnings=warnings)


def parse_table(
    text: str,
    path: Path,
    header: Sequence[str] | bool = True,
    *,
    ragged: bool = False,
    warnings: Sequence[str] = (),
) -> TextTable:
    """`read_table` for text that `read_text` gave, where a format needs to mend it first."""
    import polars as pl

    lines = text[: 16 * MAX_LINE_CHARACTERS].split("\n", HEAD_LINES)[:HEAD_LINES]
    layout = _checked_layout(lines, path, header)
    start = sum(len(line) + 1 for line in lines[: layout.first_line])
    end, notes = len(text), list(warnings)
    if not text.endswith("\n") and (last := text.rfind("\n") + 1) > start:
        cells = split(text[last : last + MAX_LINE_CHARACTERS], layout.separator)
        above = split(
            text[text.rfind("\n", 0, last - 1) + 1 : last - 1][:MAX_LINE_CHARACTERS], layout.separator
        )
        if (notes and "cut short" in notes[0]) or (
            any(cells) and len(cells) < min(len(above), len(layout.names))
        ):
            end, number = last, text.count("\n") + 1
            notes.append(f"{path.name} is cut short in line {number:,}, which was left out.")
    try:
        frame = _cells(text[start:end], layout)
    except pl.exceptions.PolarsError as error:
        problem = f"Its rows cannot be told apart ({str(error).splitlines()[0][:120]})"
        raise ReadError(path, problem, "Look for a quotation mark that is never closed.") from error
    numbers = np.arange(len(frame)) + layout.first_line + 1
    preamble = lines[: layout.first_line if layout.header_line is None else layout.header_line]
    table = _without_other_rows(TextTable(path, layout, frame, numbers, tuple(preamble), tuple(notes)))
    surplus = table.cells[_OVERFLOW].str.strip_chars().str.len_bytes().fill_null(0).to_numpy()
    if surplus.any() and not ragged:
        raise ReadError(
            path,
            f"Line {table.lines[np.argmax(surplus > 0)]} has more cells than the {len(layout.names)} columns",
            "Name every column, and put quotes around cells that hold the separator.",
        )
    return replace(table, cells=table.cells.drop(_OVERFLOW))


def _checked_layout(lines: Sequence[str], path: Path, header: Sequence[str] | bool) -> Layout:
    if max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise ReadError(path, f"It has a line of over {MAX_LINE_CHARACTERS:,} characters, so it is no table")
    layout = find_layout(lines, header)
    if layout is None:
        problem = "It holds no table" if isinstance(header, bool) else f"It has no column '{header[0]}'"
        raise ReadError(path, problem, "Export it again as CSV or tab-separated text, with its header.")
    if len(layout.names) > MAX_COLUMNS:
        raise ReadError(path, f"It has over {MAX_COLUMNS:,} columns", "Put each sample in a row of its own.")
    return replace(layout, names=tuple(unicodedata.normalize("NFC", name) for name in layout.names))


def _cells(body: str, layout: Layout) -> pl.DataFrame:
    import polars as pl

    separator, names = layout.separator, [*layout.names, _OVERFLOW]
    if separator == " " and ("  " in body or "\n " in body or body.startswith(" ")):
        body = pl.Series([body]).str.replace_all(" +", " ").str.replace_all("(?m)^ ", "")[0]
    # A quotation mark inside a cell (5" screen) is text; only one that opens a cell is quoting.
    quoted = '"' in body and re.search(rf'(?:^|[\n{separator}]) *"', body) is not None
    if quoted and separator != " ":
        body = body.replace(f'{separator} "', f'{separator}"')
    source = io.BytesIO()
    source.write((separator.join(f"c{place}" for place in range(len(names))) + "\n").encode())
    source.write(body.encode())
    source.seek(0)
    frame = pl.read_csv(
        source,
        separator=separator,
        quote_char='"' if quoted else None,
        infer_schema=False,
        truncate_ragged_lines=True,
    )
    frame.columns = names
    return frame


def _without_other_rows(table: TextTable) -> TextTable:
    """Leave out empty rows, comments, repeats of the header and a spreadsheet's total."""
    import polars as pl

    if not len(table):
        return table
    first = table.cells[table.names[0]].fill_null("").str.strip_chars()
    other = first.str.contains(r"^(#+(\s|$)|```)").to_numpy(writable=True)
    blank = (first.str.len_bytes() == 0).to_numpy()
    if blank.any():
        empty = pl.all_horizontal(pl.all().fill_null("").str.strip_chars() == "")
        other[blank] = table.cells.filter(blank).select(empty).to_series().to_numpy()
    if len(table.names) > 1:
        other |= (
            (first == table.names[0]) & table.cells[table.names[1]].eq_missing(table.names[1])
        ).to_numpy()
    table, first = table.rows(~other), first.filter(~other)
    if len(table) > 1 and re.match(_SUMMARY, first[-1]) and not re.match(_SUMMARY, first[-2]):
        note = f"Line {table.lines[-1]} of {table.path.name} is a summary ('{first[-1]}'), and was left out."
        return replace(table.rows(np.arange(len(table)) < len(table) - 1), warnings=(*table.warnings, note))
    return table
