"""Labelled intervals and points."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from gazekin.core.data.intervals import IntervalSet

FIXATIONS, SACCADES, BLINKS, MESSAGES = "fixations", "saccades", "blinks", "messages"
"""Names of the tiers that readers give to a device's own events. A single eye's end in " left" or " right"."""

EYE_TIERS = (FIXATIONS, SACCADES, BLINKS)


@dataclass(frozen=True, eq=False)
class Tier:
    """One coder's annotations, as columns in order of their start. A point ends where it starts.

    `xy` is a position for each row, or NaN: for a device's fixations, in the unit and frame of its gaze
    (pixels of the screen when it has no gaze samples). `ids` name the rows in a study.
    """

    name: str
    starts: np.ndarray
    ends: np.ndarray
    labels: np.ndarray
    comments: np.ndarray
    xy: np.ndarray
    ids: np.ndarray
    coder: str = ""

    def __post_init__(self) -> None:
        if any(len(column) != len(self.starts) for column in self._columns().values()):
            raise ValueError(f"Tier {self.name!r}: its columns differ in length")
        if not (np.all(self.starts <= self.ends) and np.all(self.starts[:-1] <= self.starts[1:])):
            raise ValueError(f"Tier {self.name!r}: rows must be in order, and none may end before it starts")

    @classmethod
    def of(
        cls,
        name: str,
        starts: ArrayLike,
        ends: ArrayLike | None = None,
        labels: str | Sequence[str] | np.ndarray = "",
        *,
        comments: str | Sequence[str] | np.ndarray = "",
        xy: ArrayLike | None = None,
        ids: str | Sequence[str] | np.ndarray = "",
        coder: str = "",
    ) -> Tier:
        """A tier from rows in any order. Without `ends` they are points; one text serves all rows."""
        first = np.asarray(starts, float)
        last = first if ends is None else np.asarray(ends, float)
        places = np.full((len(first), 2), np.nan) if xy is None else np.asarray(xy, float).reshape(-1, 2)
        label, comment, row_id = (
            np.broadcast_to(np.asarray(texts, object), first.shape) for texts in (labels, comments, ids)
        )
        order = np.argsort(first, kind="stable")
        return cls(
            name, first[order], last[order], label[order], comment[order], places[order], row_id[order], coder
        )

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[tuple[float, float, str]]:
        """(start, end, label) for each row."""
        return zip(self.starts.tolist(), self.ends.tolist(), self.labels.tolist(), strict=True)

    def rows(self, rows: slice | np.ndarray) -> Tier:
        return Tier(
            self.name, coder=self.coder, **{key: column[rows] for key, column in self._columns().items()}
        )

    def with_rows(self, other: Tier) -> Tier:
        """This tier with another's rows put in their places."""
        places, theirs = np.searchsorted(self.starts, other.starts, side="right"), other._columns()
        joined = {key: np.insert(mine, places, theirs[key], axis=0) for key, mine in self._columns().items()}
        return Tier(self.name, coder=self.coder, **joined)

    def patched(self, dropped: Iterable[int], added: Tier) -> Tier:
        """Without a few of its rows, and with a few others in their places. Each column is copied once."""
        places = np.searchsorted(self.starts, added.starts, side="right").tolist()
        insertions = [(place, False, row) for row, place in enumerate(places)]
        pieces, reached = [], 0
        for place, is_dropped, row in sorted([*insertions, *((row, True, 0) for row in set(dropped))]):
            pieces.append((self, slice(reached, place)))
            if not is_dropped:
                pieces.append((added, slice(row, row + 1)))
            reached = place + is_dropped
        pieces.append((self, slice(reached, None)))
        columns = {
            key: np.concatenate([getattr(tier, key)[rows] for tier, rows in pieces])
            for key in self._columns()
        }
        return Tier(self.name, coder=self.coder, **columns)

    def retimed(self, starts: np.ndarray, ends: np.ndarray) -> Tier:
        return replace(self, starts=starts, ends=ends)

    def intervals(self, *labels: str) -> IntervalSet:
        """The time under the given labels, or under any."""
        rows = np.isin(self.labels, np.array(labels, object)) if labels else slice(None)
        return IntervalSet.covering(self.starts[rows], self.ends[rows])

    def _columns(self) -> dict[str, np.ndarray]:
        return {key: getattr(self, key) for key in ("starts", "ends", "labels", "comments", "xy", "ids")}
