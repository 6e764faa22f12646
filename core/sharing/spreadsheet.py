"""CSV files that are the same in every locale, and whose text no spreadsheet runs as a formula."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.paths import written_whole

_FORMULA = r"^([=+\-@\t\r])"
_BLOCK_CELLS = 2_000_000


def write_csv(path: Path, columns: Mapping[str, Any], *, overwrite: bool = False) -> None:
    with written_whole(path, overwrite=overwrite) as partial, partial.open("wb") as file:
        for number, frame in enumerate(frames_of(columns)):
            frame.write_csv(file, include_header=number == 0)


def frames_of(columns: Mapping[str, Any]) -> Iterator[Any]:
    """The rows as polars frames. Samples come in blocks, so that a long recording is never copied whole."""
    if not columns or not all(map(_is_numeric, columns.values())):
        yield _frame(columns)
        return
    rows, step = len(next(iter(columns.values()))), max(_BLOCK_CELLS // len(columns), 1)
    for first in range(0, max(rows, 1), step):
        yield _frame({name: column[first : first + step] for name, column in columns.items()})


def _is_numeric(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "biuf"


def _frame(columns: Mapping[str, Any]) -> Any:
    """NaN and None are empty cells. Text that starts like a formula gets an apostrophe in front."""
    import polars as pl

    names = pl.Series(list(columns), dtype=pl.String).str.replace(_FORMULA, "'$1")
    frame = pl.DataFrame(
        [_series(name, column) for name, column in zip(names, columns.values(), strict=True)]
    )
    return frame.with_columns(pl.col(pl.String).replace("", None).str.replace(_FORMULA, "'$1")).fill_nan(None)


def _series(name: str, column: Any) -> Any:
    import polars as pl

    if _is_numeric(column):
        return pl.Series(name, column)
    cells = column.tolist() if isinstance(column, np.ndarray) else list(column)
    if any(issubclass(kind, np.generic) for kind in set(map(type, cells))):
        cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
    return pl.Series(name, cells, strict=False)
