"""A table that has been read from text, and how its cells become numbers."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from gazekin.core.errors import ReadError
from gazekin.core.formats.text_layout import GROUPED, MISSING, Layout, key

if TYPE_CHECKING:
    import polars as pl

_TWO_COMMAS = (
    "may have a decimal comma or a thousands comma",
    "Save the file with decimal points and no thousands marks.",
)
_NO_NUMBER = r"(?i)^(#[a-z/0!?]+|[-+]?(inf|infinity|∞))$"


@dataclass(frozen=True, eq=False)
class TextTable:
    """Cells, turned into numbers or text column by column. Names match in any case and spacing.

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
        return (
            self.cells[self.require(*names)]
            .cast(str)
            .str.strip_chars()
            .str.normalize("NFC")
            .replace("", None)
        )

    def texts(self, *names: str) -> np.ndarray:
        return self.column(*names).fill_null("").to_numpy()

    def labels(self, name: str) -> tuple[np.ndarray, dict[str, str]]:
        """Texts with each word in its commonest spelling, and the slips of case or typing that were changed.

        Single letters stay apart, as they may be keys.
        """
        cells = self.column(name).fill_null("")
        usual: dict[str, str] = {}
        counted = cells.rename("text").value_counts().sort("count", "text", descending=True)["text"]
        meant = {text: usual.setdefault(_folded(text), text) for text in counted if len(text) > 1}
        slips = {text: word for text, word in meant.items() if text != word}
        return (cells.replace(slips) if slips else cells).to_numpy(), slips

    def equals(self, name: str, *texts: str) -> np.ndarray:
        """A mask of the rows whose cell is one of some texts, in any case."""
        cells, wanted = self.cells[self.require(name)], set(map(_folded, texts))
        found = cells.drop_nulls().unique()
        found = found.filter([_folded(each) in wanted for each in found.cast(str)]) if len(found) else found
        return cells.is_in(found.implode()).fill_null("" in wanted).to_numpy()

    def runs(self, *names: str) -> tuple[np.ndarray, np.ndarray]:
        """The first row of each run of equal cells, and its text."""
        name = self.require(*names)
        firsts = self.cells[name].ne_missing(self.cells[name].shift()).to_numpy(writable=True)
        firsts[:1] = True
        texts = self.rows(firsts).texts(name)  # Only these need tidying, after which some may be equal.
        differs = np.r_[True, texts[1:] != texts[:-1]][: len(texts)]
        return np.flatnonzero(firsts)[differs], texts[differs]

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

        cells = self.cells[self.require(*names)]
        if cells.dtype.is_float() or (cells.dtype.is_integer() and cells.null_count()):
            return self.numbers(*names)
        whole = cells.cast(pl.Int64, strict=False)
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
            # Whole hundreds beside nothing but `1,234` are one run of numbers, whatever other columns do.
            if cells.filter(cells.str.contains(r"^-?\d{3}$")).n_unique() > 1 and not _proves_decimal(
                cells, ","
            ):
                self._refuse(name, cells.str.contains(",", literal=True), *_TWO_COMMAS)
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
            self._refuse(name, cells.str.contains(r"^[-+]?\d+,\d+$"), *_TWO_COMMAS)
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
