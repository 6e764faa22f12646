"""How well two coders agree: by the time that they share, and by matched events."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.tier import Tier

UNCODED = "(uncoded)"
ROUNDING_S = 1e-9
"""Times closer than this are the same moment."""


@dataclass(frozen=True)
class Kappa:
    """Raw agreement and Cohen's kappa. Where kappa is NaN, `reason` says why."""

    raw: float
    kappa: float
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Pairs:
    """What two coders said of the same stretches of time, or of the same events."""

    starts: np.ndarray
    ends: np.ndarray
    first: np.ndarray
    second: np.ndarray

    def confusion(self, weights: np.ndarray) -> tuple[list[str], np.ndarray]:
        """The labels, and the summed weights with the first coder's label in rows."""
        labels = sorted({*self.first, *self.second}, key=lambda label: (label == UNCODED, label))
        number = {label: index for index, label in enumerate(labels)}
        rows, columns = (np.array([number[x] for x in side], int) for side in (self.first, self.second))
        table = np.zeros((len(labels), len(labels)))
        np.add.at(table, (rows, columns), weights)
        return labels, table

    def where(self, rows: np.ndarray) -> Pairs:
        return Pairs(self.starts[rows], self.ends[rows], self.first[rows], self.second[rows])

    def disagreements(self) -> Pairs:
        return self.where(self.first != self.second)


def cohens_kappa(table: np.ndarray) -> Kappa:
    """From a square confusion table of counts or seconds."""
    total = table.sum()
    if total <= 0:
        return Kappa(np.nan, np.nan, "There is nothing to compare.")
    raw = float(np.trace(table) / total)
    chance = float(table.sum(axis=0) @ table.sum(axis=1) / total**2)
    if chance > 1 - 1e-12:
        return Kappa(raw, np.nan, "Both coders used one label throughout, so chance alone explains it.")
    return Kappa(raw, (raw - chance) / (1 - chance))


def by_time(first: Tier, second: Tier, within: IntervalSet) -> Pairs:
    """Cut `within` wherever either coder changes label. No bins are used, so the seconds are exact.

    Time under two labels of one coder is a category of its own, "a + b". Points last no time, and do not
    count.
    """
    bounds = (first.starts, first.ends, second.starts, second.ends, within.starts, within.ends)
    edges = np.unique(np.concatenate(bounds))
    edges = edges[np.isfinite(edges)]
    pieces = Pairs(edges[:-1], edges[1:], _labels_between(first, edges), _labels_between(second, edges))
    pieces = pieces.where(within.contains(pieces.starts) & (pieces.ends - pieces.starts > ROUNDING_S))
    if not len(pieces.starts):
        return pieces
    goes_on = (
        (pieces.starts[1:] - pieces.ends[:-1] <= ROUNDING_S)
        & (pieces.first[1:] == pieces.first[:-1])
        & (pieces.second[1:] == pieces.second[:-1])
    )
    heads = pieces.where(np.r_[True, ~goes_on])
    return Pairs(heads.starts, pieces.ends[np.r_[~goes_on, True]], heads.first, heads.second)


def match_events(first: Tier, second: Tier, tolerance_s: float) -> np.ndarray:
    """For each of the first coder's events, the second's that starts within the tolerance, or -1.

    Events of one label are paired first, as many as can be and as close as can be. The rest may then pair
    with another label, which is a confusion and not a miss.
    """
    partner = np.full(len(first), -1)
    low = np.searchsorted(second.starts, first.starts - tolerance_s - ROUNDING_S)
    high = np.searchsorted(second.starts, first.starts + tolerance_s + ROUNDING_S, side="right")
    rows, columns = _spread(low, high)
    apart = np.abs(first.starts[rows] - second.starts[columns]) / (tolerance_s + ROUNDING_S)
    same = first.labels[rows] == second.labels[columns]
    _assign(partner, rows[same], columns[same], apart[same])
    free = (partner[rows] < 0) & ~np.isin(columns, partner)
    _assign(partner, rows[free], columns[free], apart[free])
    return partner


def by_events(first: Tier, second: Tier, partner: np.ndarray) -> Pairs:
    """One row for each matched pair, and for each event that the other coder does not have, in order of time."""
    alone = second.rows(~np.isin(np.arange(len(second)), partner))
    pairs = Pairs(
        np.r_[first.starts, alone.starts],
        np.r_[first.ends, alone.ends],
        np.r_[first.labels, np.full(len(alone), UNCODED, object)],
        np.r_[np.r_[second.labels, np.array([UNCODED], object)][partner], alone.labels],
    )
    return pairs.where(np.argsort(pairs.starts, kind="stable"))


def _assign(partner: np.ndarray, rows: np.ndarray, columns: np.ndarray, costs: np.ndarray) -> None:
    """Enter into `partner` the largest matching of the given pairs, and among those the cheapest."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    if not len(rows):
        return
    (left, rows), (right, columns) = (np.unique(side, return_inverse=True) for side in (rows, columns))
    # Each row gets a costly spare column, so that a full matching exists. Whole numbers keep the solver
    # exact.
    spare = np.arange(len(left))
    weights = np.r_[1 + np.round(1000 * costs), np.full(len(left), 1002.0 * len(left))]
    places = (np.r_[rows, spare].astype(np.int32), np.r_[columns, len(right) + spare].astype(np.int32))
    found_rows, found_columns = min_weight_full_bipartite_matching(csr_array((weights, places)))
    real = found_columns < len(right)
    partner[left[found_rows[real]]] = right[found_columns[real]]


def _labels_between(tier: Tier, edges: np.ndarray) -> np.ndarray:
    """The label of each piece between neighbouring edges, which include all of the tier's own."""
    rows, pieces = _spread(np.searchsorted(edges, tier.starts), np.searchsorted(edges, tier.ends))
    labels = np.full(max(len(edges) - 1, 0), UNCODED, object)
    labels[pieces] = tier.labels[rows]
    shared = np.bincount(pieces, minlength=len(labels))[pieces] > 1
    together: dict[int, set[str]] = {}
    for piece, label in zip(pieces[shared].tolist(), tier.labels[rows[shared]], strict=True):
        together.setdefault(piece, set()).add(label)
    for piece, names in together.items():
        labels[piece] = " + ".join(sorted(names))
    return labels


def _spread(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) with low[i] <= j < high[i]."""
    counts = high - low
    rows = np.repeat(np.arange(len(low)), counts)
    return rows, np.arange(counts.sum()) + np.repeat(low - (np.cumsum(counts) - counts), counts)
