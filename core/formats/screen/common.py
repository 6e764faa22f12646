"""What the readers of screen trackers share: event tiers, trials, and files that hold several recordings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from gazekin.core.data.geometry import Screen
from gazekin.core.data.tier import BLINKS, FIXATIONS, SACCADES, Tier
from gazekin.core.errors import ReadError
from gazekin.core.formats.base import bare_name
from gazekin.core.formats.columns import label_runs
from gazekin.core.formats.text import TextTable
from gazekin.core.formats.timestamps import Timing

EVENT_TIERS = {"fixation": FIXATIONS, "saccade": SACCADES, "blink": BLINKS}
_OTHER_WORDS = {"visual intake": "fixation"}
NOMINAL_DISTANCE_MM = 600.0
"""For a screen known only by its pixels per degree. Degrees come out the same for any distance."""


def screen_with_scale(
    size: tuple[float, float], px_per_deg: tuple[float, float], distance_mm: float = NOMINAL_DISTANCE_MM
) -> Screen:
    width_mm, height_mm = (np.divide(size, px_per_deg) * np.radians(distance_mm)).tolist()
    return Screen(*size, width_mm, height_mm, distance_mm)


def event_tiers(
    kinds: np.ndarray, starts: np.ndarray, ends: np.ndarray, xy: np.ndarray | None = None, eye: str = ""
) -> list[Tier]:
    """A tier each for the fixations, saccades and blinks among a device's events."""
    spellings = {text: _OTHER_WORDS.get(text.lower(), text.lower()) for text in set(kinds.tolist())}
    tiers = []
    for kind, name in EVENT_TIERS.items():
        rows = np.isin(kinds, [text for text, meaning in spellings.items() if meaning == kind]) & (
            starts <= ends
        )
        if rows.any():
            places = xy[rows] if xy is not None and name == FIXATIONS else None
            tiers.append(Tier.of(f"{name} {eye}".strip(), starts[rows], ends[rows], kind, xy=places))
    return tiers


def sample_event_tiers(
    timing: Timing,
    kinds: np.ndarray,
    gaze: np.ndarray | None,
    eye: str = "",
    numbers: np.ndarray | None = None,
    places: np.ndarray | None = None,
) -> list[Tier]:
    """`event_tiers` from a label on each sample. A fixation is at its `places`, or else at its mean gaze.

    `numbers` tell apart events of one kind that follow each other directly.
    """
    starts, ends, rows = label_runs(timing, kinds, *([] if numbers is None else [numbers]))
    xy = None if places is None else places[rows]
    if xy is None and gaze is not None and len(rows):
        ordered, first = gaze[timing.order], np.searchsorted(timing.times, starts)
        counts = np.add.reduceat(np.isfinite(ordered), first, dtype=int)
        xy = np.add.reduceat(np.nan_to_num(ordered), first) / np.where(counts, counts, np.nan)
    return event_tiers(kinds[rows], starts, ends, xy, eye)


def suffix_for(eye: str, eyes: Sequence[str] | Mapping[str, object]) -> str:
    """Tiers carry an eye's name only where there are two."""
    return eye if len(eyes) > 1 else ""


def parts_of(table: TextTable, *columns: str | None) -> Iterator[tuple[str, TextTable]]:
    """Each recording's name and rows, in a file whose `columns` tell recordings apart."""
    if not len(table):
        raise ReadError(table.path, "It has a header and no data", "Export it again.")
    named = np.full(len(table), "", object)
    for column in filter(None, columns):
        if len(table.runs(column)[0]) > 1:
            named = named + " " + table.column(column).fill_null(strategy="forward").fill_null("").to_numpy()
    for name in dict.fromkeys(named):
        yield f"{bare_name(table.path)}{name}".strip(), table.rows(named == name)


def first_text(table: TextTable, *names: str) -> str:
    """The first filled cell of a column that may be absent."""
    return next(iter(table.column(*names).drop_nulls().head(1)), "") if table.find(*names) else ""


def without_zeros(xy: np.ndarray) -> np.ndarray:
    """For trackers that write (0, 0) when they lose the eye."""
    xy[(xy == 0).all(axis=1)] = np.nan
    return xy
