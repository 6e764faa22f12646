"""Sets of half-open time intervals."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class IntervalSet:
    """Sorted, disjoint intervals `[start, end)` in seconds. `|`, `&` and `-` work as on sets."""

    starts: np.ndarray
    ends: np.ndarray

    def __post_init__(self) -> None:
        if self.starts.ndim != 1 or self.starts.shape != self.ends.shape:
            raise ValueError("An interval set needs one end for each start")
        if not (np.all(self.starts < self.ends) and np.all(self.ends[:-1] < self.starts[1:])):
            raise ValueError("Intervals must be in order and apart; IntervalSet.covering merges them")

    @classmethod
    def covering(cls, starts: ArrayLike, ends: ArrayLike) -> IntervalSet:
        """The time covered by intervals that may overlap, touch or be empty."""
        first, last = np.atleast_1d(np.asarray(starts, float)), np.atleast_1d(np.asarray(ends, float))
        if not np.all(first <= last):
            raise ValueError("An interval ends before it starts")
        first, last = first[first < last], last[first < last]
        if not len(first):
            return cls(first, last)
        order = np.argsort(first, kind="stable")
        first, reach = first[order], np.maximum.accumulate(last[order])
        apart = first[1:] > reach[:-1]
        return cls(first[np.r_[True, apart]], reach[np.r_[apart, True]])

    @classmethod
    def of(cls, pairs: Iterable[tuple[float, float]] = ()) -> IntervalSet:
        """The time covered by (start, end) pairs."""
        bounds = np.array(list(pairs), float).reshape(-1, 2)
        return cls.covering(bounds[:, 0], bounds[:, 1])

    @classmethod
    def always(cls) -> IntervalSet:
        """All of time."""
        return cls.of([(-np.inf, np.inf)])

    @classmethod
    def where(cls, times: np.ndarray, mask: np.ndarray, period: float) -> IntervalSet:
        """The runs of true samples. A sample lasts until the next; the last one, or one before a gap, `period`."""
        steps = np.diff(times, append=np.inf)
        ends = np.where(steps < 1.5 * period, np.r_[times[1:], np.inf], times + period)
        return cls.covering(times[mask], ends[mask])

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[tuple[float, float]]:
        return zip(self.starts.tolist(), self.ends.tolist(), strict=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, IntervalSet) and list(self) == list(other)

    def __hash__(self) -> int:
        return hash((self.starts.tobytes(), self.ends.tobytes()))

    def __or__(self, other: IntervalSet) -> IntervalSet:
        return self.covering(np.r_[self.starts, other.starts], np.r_[self.ends, other.ends])

    def __invert__(self) -> IntervalSet:
        return self.covering(np.r_[-np.inf, self.ends], np.r_[self.starts, np.inf])

    def __and__(self, other: IntervalSet) -> IntervalSet:
        return ~(~self | ~other)

    def __sub__(self, other: IntervalSet) -> IntervalSet:
        return ~(~self | other)

    @property
    def duration(self) -> float:
        return float(np.sum(self.ends - self.starts))

    def index(self, times: ArrayLike) -> np.ndarray:
        """Which interval holds each time, or -1."""
        moments = np.asarray(times, float)
        found = np.searchsorted(self.starts, moments, side="right") - 1
        return np.where(moments < np.r_[self.ends, -np.inf][found], found, -1)

    def contains(self, times: ArrayLike) -> np.ndarray:
        return self.index(times) >= 0

    def overlap(self, starts: ArrayLike, ends: ArrayLike) -> np.ndarray:
        """The seconds of each given interval that lie inside this set."""
        first, last = np.asarray(starts, float), np.asarray(ends, float)
        inside = self & self.covering(first.min(), last.max()) if first.size else self.of()
        if not len(inside):
            return np.zeros(first.shape)
        edges = np.column_stack([inside.starts, inside.ends]).ravel()
        covered = np.repeat(np.r_[0.0, np.cumsum(inside.ends - inside.starts)], 2)[1:-1]
        return np.interp(last, edges, covered) - np.interp(first, edges, covered)

    def padded(self, before: float, after: float) -> IntervalSet:
        return self.covering(self.starts - before, self.ends + after)
