"""CyberGlove logs without a header: the date and time in six columns, then a value for each sensor."""

from __future__ import annotations

import re

import numpy as np

from gazekin.core.formats.base import Candidate
from gazekin.core.formats.draft import Draft, declare
from gazekin.core.formats.text import head_lines, peek, read_table

WIDTHS = (18, 19, 22, 23, 24)
"""Columns after the time: 18 or 22 sensors or 23 angles, after a flag in some logs."""
_DATED = re.compile(r'\W*(19|20)\d\d(["\s,;|]+\d\d?){5}\b')


def recognises(candidate: Candidate) -> bool:
    if not any(map(_DATED.match, head_lines(candidate)[:8])):
        return False
    layout = peek(candidate)
    return layout is not None and layout.header_line is None and len(layout.names) - 6 in WIDTHS


def fill(draft: Draft) -> None:
    table = read_table(draft.source)
    draft.warnings += table.warnings
    year, month, day, hour, minute = (table.integers(name) for name in table.names[:5])
    days = ((year - 1970) * 12 + month - 1).astype("datetime64[M]").astype("datetime64[D]").astype(int) + day
    minutes = (days * 24 + hour) * 60 + minute
    seconds = (minutes - minutes[:1]) * 60 + table.numbers(table.names[5])
    values = table.matrix(*table.names[6:])
    if values.shape[1] in (19, 24) or (values.shape[1] == 23 and (values[:, 0] == 1).all()):
        values = values[:, 1:]
    unit = _unit(values[np.isfinite(values)])
    draft.warnings.append(f"The file states no unit. Going by their range, its values are in '{unit}'.")
    channels = [f"sensor {number}" for number in range(1, values.shape[1] + 1)]
    draft.add(draft.timing(seconds, "glove").stream("glove", "hand", values, channels, unit))


def _unit(values: np.ndarray) -> str:
    if np.all((values >= 0) & (values == np.round(values))):
        return "raw"
    return "rad" if np.abs(values).max() < 2 * np.pi else "deg"


FORMAT = declare("CyberGlove", recognises, fill)
