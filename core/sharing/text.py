"""Numbers, times and tables as people read them."""

from __future__ import annotations

from html import escape
from typing import Any

import numpy as np

from gazekin.core.analyses.result import Table


def cell_text(value: Any) -> str:
    """Three decimals, or three digits of a small number. Nothing for a missing value."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return ""
        return f"{value:.3f}" if value == 0 or 0.01 <= abs(float(value)) < 1e9 else f"{value:.3g}"
    return "" if value is None else str(value)


def duration_text(seconds: float) -> str:
    """As 8.4 s, 3:07 or 1:02:09."""
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, second = divmod(round(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def table_html(table: Table, most_rows: int = 200) -> str:
    """The first rows, in the HTML that both Qt and browsers show."""
    head = "".join(f'<th align="left">{escape(name.replace("_", " "))}</th>' for name in table.columns)
    rows = (
        "".join(f"<td>{escape(cell_text(column[row]))}</td>" for column in table.columns.values())
        for row in range(min(len(table), most_rows))
    )
    body = "".join(f"<tr>{cells}</tr>" for cells in (head, *rows))
    return f'<table cellspacing="0" cellpadding="3" width="100%">{body}</table>'
