"""How often, how long and in what order regions of interest were looked at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazekin.core.data.intervals import IntervalSet

DEFINITIONS = {
    "fixation_count": "Fixations in the ROI. One in two overlapping ROIs counts for both, and one that "
    "crosses the edge of a period counts in each period that it touches.",
    "fixation_time_s": "The summed duration of those fixations, each cut to the period.",
    "mean_fixation_s": "Fixation time divided by fixation count.",
    "fixation_share": "Fixation time as a share of all fixation time in the period, inside ROIs or not.",
    "visit_count": "Runs of consecutive fixations in the ROI. A fixation elsewhere, the end of a period, "
    "or more than the longest gap without a fixation ends a visit.",
    "dwell_time_s": "The summed duration of visits, from the start of each one's first fixation to the end "
    "of its last, so with the saccades and blinks between them.",
    "first_fixation_s": "The period's time that passed before the first fixation in the ROI began. Empty "
    "if the ROI was never fixated, and 0 if the period began during that fixation.",
    "transitions": "Moves from a fixation in one ROI to the next fixation that is in another, within one "
    "period. Fixations outside all ROIs are passed over. The overlap of ROIs is a state of its own, 'A + "
    "B'.",
    "transition_entropy_bits": "The entropy of the next ROI given the present one, with each ROI weighted "
    "by its share of the transitions. 0 means a fixed order. Empty without transitions.",
    "stationary_entropy_bits": "The entropy of the shares of fixations among the ROIs. 0 means a single ROI.",
}


@dataclass(frozen=True, eq=False)
class Looks:
    """Fixations in order of time, cut to periods. `hits` is fixations × ROIs, and a row may hold several."""

    starts: np.ndarray
    ends: np.ndarray
    hits: np.ndarray
    period: np.ndarray
    """The period that each lies in."""
    elapsed: np.ndarray
    """The time inside the periods before each one starts."""

    @classmethod
    def during(cls, starts: np.ndarray, ends: np.ndarray, hits: np.ndarray, periods: IntervalSet) -> Looks:
        """A fixation that crosses an edge gives each period its own part."""
        low = np.searchsorted(periods.ends, starts, side="right")
        counts = np.maximum(np.searchsorted(periods.starts, ends) - low, 0)
        rows = np.repeat(np.arange(len(starts)), counts)
        period = np.arange(len(rows)) + np.repeat(low - (np.cumsum(counts) - counts), counts)
        first = np.maximum(starts[rows], periods.starts[period])
        last = np.minimum(ends[rows], periods.ends[period])
        before = np.r_[0.0, np.cumsum(periods.ends - periods.starts)][period]
        return cls(first, last, hits[rows], period, before + first - periods.starts[period])

    def visits(self, roi: int, longest_gap_s: float = np.inf) -> tuple[np.ndarray, np.ndarray]:
        """The starts and ends of the visits to one ROI."""
        inside = self.hits[:, roi]
        if not inside.any():
            return np.empty(0), np.empty(0)
        goes_on = (
            inside[1:]
            & inside[:-1]
            & (self.period[1:] == self.period[:-1])
            & (self.starts[1:] - self.ends[:-1] <= longest_gap_s)
        )
        return self.starts[inside & np.r_[True, ~goes_on]], self.ends[inside & np.r_[~goes_on, True]]


def roi_metrics(looks: Looks, longest_gap_s: float = np.inf) -> dict[str, np.ndarray]:
    """A value for each ROI, under the names of `DEFINITIONS`. What is undefined is NaN, never zero."""
    durations, rois = looks.ends - looks.starts, range(looks.hits.shape[1])
    count, time = looks.hits.sum(axis=0), durations @ looks.hits
    visits = [looks.visits(roi, longest_gap_s) for roi in rois]
    first = np.where(looks.hits, looks.elapsed[:, None], np.inf).min(axis=0, initial=np.inf)
    return {
        "fixation_count": count,
        "fixation_time_s": time,
        "mean_fixation_s": time / np.where(count > 0, count, np.nan),
        "fixation_share": time / (durations.sum() or np.nan),
        "visit_count": np.array([len(starts) for starts, _ in visits], int),
        "dwell_time_s": np.array([np.sum(ends - starts) for starts, ends in visits]),
        "first_fixation_s": np.where(count > 0, first, np.nan),
    }


def hit_names(hits: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """For each fixation, its ROIs joined by " + ", or an empty text."""
    if not hits.size:
        return np.full(len(hits), "", object)
    patterns, which = np.unique(hits, axis=0, return_inverse=True)
    joined = [" + ".join(names[roi] for roi in np.flatnonzero(pattern).tolist()) for pattern in patterns]
    return np.array(joined, object)[which.ravel()]


def transitions(looks: Looks, names: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The states (the ROIs, then any overlaps), and the counts of moves from row to column."""
    inside = looks.hits.any(axis=1)
    visited, period = hit_names(looks.hits[inside], names), looks.period[inside]
    states = [*names, *sorted(set(visited) - set(names))]
    number = {state: index for index, state in enumerate(states)}
    path = np.array([number[state] for state in visited], int)
    moves = (path[1:] != path[:-1]) & (period[1:] == period[:-1])
    counts = np.zeros((len(states), len(states)), int)
    np.add.at(counts, (path[:-1][moves], path[1:][moves]), 1)
    return states, counts


def entropy_bits(counts: np.ndarray) -> float:
    """The Shannon entropy of counts. NaN when there are none."""
    shares = counts[counts > 0] / max(counts.sum(), 1)
    return float(shares @ np.log2(1 / shares)) if len(shares) else np.nan


def transition_entropy_bits(counts: np.ndarray) -> float:
    """The conditional entropy of the column given the row."""
    return float(np.maximum(entropy_bits(counts.ravel()) - entropy_bits(counts.sum(axis=1)), 0.0))
