"""CSV files that are the same in every locale, and whose text no spreadsheet runs as a formula."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.paths import written_whole

_FORMULA = r"^([=+\-@\t\r])"


def write_csv(path: Path, columns: Mapping[str, Any], *, overwrite: bool = False) -> None:
    frame = frame_of(columns)
    with written_whole(path, overwrite=overwrite) as partial, partial.open("wb") as file:
        frame.write_csv(file)


def frame_of(columns: Mapping[str, Any]) -> Any:
    """As a polars frame. NaN and None are empty cells. Text that starts like a formula gets an apostrophe in front."""
    import polars as pl

    names = pl.Series(list(columns), dtype=pl.String).str.replace(_FORMULA, "'$1")
    frame = pl.DataFrame(
        [_series(name, column) for name, column in zip(names, columns.values(), strict=True)]
    )
    return frame.with_columns(pl.col(pl.String).replace("", None).str.replace(_FORMULA, "'$1")).fill_nan(None)


def _series(name: str, column: Any) -> Any:
    import polars as pl

    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return pl.Series(name, column)
    cells = column.tolist() if isinstance(column, np.ndarray) else list(column)
    if any(issubclass(kind, np.generic) for kind in set(map(type, cells))):
        cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
    return pl.Series(name, cells, strict=False)
