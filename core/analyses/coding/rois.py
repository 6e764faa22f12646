"""Fixation counts and times, visits, latency and transitions for each ROI, label and session."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gazekin.core.analyses.coding.looks import GROUP, Targets, labels_in_order, targets_of, tier_named
from gazekin.core.analyses.coding.scarf import scarf_figure, visits_of
from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.plots import Bars, Link, Map, Mark, Plot, Points
from gazekin.core.analyses.result import Figure, Item, Note, Table, Track
from gazekin.core.analyses.selection import Part
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.tier import Tier
from gazekin.core.errors import MissingData
from gazekin.core.methods import roi_metrics as measures
from gazekin.core.methods.onsets import mean_rows
from gazekin.core.progress import Progress

MOST_ROIS_DRAWN = 16
_DEFINITIONS = {
    "period_s": "The selected time under this label and stimulus, during which the ROI was there to be seen.",
    "rois": "The ROIs that hold the fixation's position at its middle, joined by ' + '.",
    **measures.DEFINITIONS,
}


@dataclass(frozen=True)
class RoiParameters:
    by: str = parameter("", "For each label of", picks="tier", help="A tier, such as the task.")
    coded: str = parameter(
        "",
        "ROIs from tier",
        picks="tier",
        help="A tier of labelled fixations, to use in place of drawn ROIs.",
    )
    pool_stimuli: bool = parameter(
        False, "Pool stimuli", help="One row for ROIs of one name on all pictures."
    )
    longest_gap_s: float = parameter(
        1.0,
        "Longest gap in a visit",
        "s",
        low=0,
        advanced=True,
        help="Longer without a fixation ends a visit.",
    )


@dataclass(frozen=True)
class Measured:
    visits: Tier
    fixations: dict[str, Any]
    metrics: list[dict[str, Any]] = field(default_factory=list)
    transitions: list[dict[str, Any]] = field(default_factory=list)
    entropies: list[dict[str, Any]] = field(default_factory=list)


def step(part: Part, parameters: RoiParameters, progress: Progress) -> Measured:
    targets, session = targets_of(part.session, parameters.coded, progress), part.session
    looks = targets.looks(part.bounded)
    fixations = {
        "start_s": looks.starts,
        "end_s": looks.ends,
        "rois": measures.hit_names(looks.hits, targets.names),
    }
    found = Measured(
        visits_of(targets, part.bounded, parameters.longest_gap_s), {"session": session.name} | fixations
    )
    periods = list(_periods(part, parameters))
    for number, ((label, stimulus, period), columns) in enumerate(
        zip(periods, _present(targets, periods), strict=True)
    ):
        progress(number / len(periods), session.name)
        keys = {"session": session.name, "subject": part.subject, "group": part.group}
        keys |= {"label": label, "stimulus": stimulus}
        found.metrics.extend(keys | _metrics(targets, roi, period, parameters) for roi in columns)
        if columns:
            _add_transitions(
                found, keys, targets.looks(period, columns), [targets.names[roi] for roi in columns]
            )
    if not found.metrics:
        raise MissingData("None of its ROIs is on show in the selected time.")
    return found


def _periods(part: Part, parameters: RoiParameters) -> Iterator[tuple[str, str, IntervalSet]]:
    """The selected time, by label and by stimulus."""
    session, labelled = part.session, {"": part.bounded}
    if parameters.by:
        tier = tier_named(session, parameters.by)
        labelled = {label: tier.intervals(label) & part.bounded for label in labels_in_order(session, tier)}
    showings: dict[str, list[tuple[float, float]]] = {}
    for trial in () if parameters.pool_stimuli else session.trials:
        showings.setdefault(session.study.stimuli[trial.stimulus].name, []).append((trial.start, trial.end))
    shown = {name: IntervalSet.of(pairs) for name, pairs in showings.items()}
    shown[""] = ~IntervalSet.of(pair for pairs in showings.values() for pair in pairs)
    for label, times in labelled.items():
        for stimulus, on_show in shown.items():
            if len(period := times & on_show):
                yield label, stimulus, period


def _present(targets: Targets, periods: list[tuple[str, str, IntervalSet]]) -> list[list[int]]:
    """For each period, the ROIs that were there at some time in it."""
    if not periods:
        return []
    starts = np.concatenate([period.starts for *_, period in periods])
    ends = np.concatenate([period.ends for *_, period in periods])
    firsts = np.cumsum([0, *(len(period) for *_, period in periods[:-1])])
    seconds = [np.add.reduceat(targets.present[name].overlap(starts, ends), firsts) for name in targets.names]
    return [np.flatnonzero(row > 1e-9).tolist() for row in np.transpose(seconds)]


def _metrics(targets: Targets, roi: int, period: IntervalSet, parameters: RoiParameters) -> dict[str, Any]:
    period &= targets.present[targets.names[roi]]
    values = measures.roi_metrics(targets.looks(period, [roi]), parameters.longest_gap_s)
    row = {"roi": targets.names[roi], "period_s": period.duration}
    return row | {name: column.item() for name, column in values.items()}


def _add_transitions(found: Measured, keys: dict[str, str], looks: measures.Looks, names: list[str]) -> None:
    states, counts = measures.transitions(looks, names)
    for source, target in np.argwhere(counts).tolist():
        move = {"from": states[source], "to": states[target], "transitions": int(counts[source, target])}
        found.transitions.append(keys | move | {"probability": counts[source, target] / counts[source].sum()})
    visited = measures.hit_names(looks.hits[looks.hits.any(axis=1)], names)
    entropies = {
        "transitions": int(counts.sum()),
        "transition_entropy_bits": measures.transition_entropy_bits(counts),
        "stationary_entropy_bits": measures.entropy_bits(np.unique(visited, return_counts=True)[1]),
    }
    found.entropies.append(keys | entropies)


def combine(
    done: list[tuple[Part, Measured]], parameters: RoiParameters, progress: Progress
) -> Iterator[Item]:
    metrics, moves, entropies = (
        [row for _, found in done for row in getattr(found, name)]
        for name in ("metrics", "transitions", "entropies")
    )
    names = _most_looked_at(metrics)
    if len(names) < (count := len({row["roi"] for row in metrics})):
        yield Note(
            f"The figures show the {len(names)} ROIs that were looked at longest. The tables have all {count}."
        )
    yield _table("roi_metrics", metrics, "ROI metrics")
    yield _metrics_figure(metrics, names, "label" if parameters.by else "group")
    yield scarf_figure([(part, found.visits) for part, found in done], "Visits to the ROIs")
    if moves:
        yield _transitions_figure(moves, names)
        yield _table("transitions", moves, "Transitions")
    yield _table("entropy", entropies, "Entropy")
    definitions = {"rois": _DEFINITIONS["rois"]}
    yield Table.of_blocks(
        "fixation_rois", (f.fixations for _, f in done), "Fixations", definitions=definitions
    )
    yield from (Track(part.session.name, "tier", found.visits) for part, found in done)


def _table(name: str, rows: list[dict[str, Any]], title: str) -> Table:
    definitions = {key: text for key, text in _DEFINITIONS.items() if key in rows[0]}
    if "probability" in rows[0]:
        definitions["probability"] = (
            "The share of the moves from this ROI. Pairs that never occur have no row."
        )
    return Table.of_rows(name, rows, title, definitions=definitions)


def _most_looked_at(metrics: list[dict[str, Any]]) -> list[str]:
    totals: dict[str, float] = {}
    for row in metrics:
        totals[row["roi"]] = totals.get(row["roi"], 0.0) + row["fixation_time_s"]
    longest = sorted(totals, key=totals.__getitem__, reverse=True)[:MOST_ROIS_DRAWN]
    return [name for name in totals if name in longest]


def _metrics_figure(metrics: list[dict[str, Any]], names: list[str], series_by: str) -> Figure:
    series = list(dict.fromkeys(row[series_by] for row in metrics))
    width, plots = 0.8 / len(series), []
    panels = {
        "dwell_time_s": "Dwell time (s)",
        "fixation_count": "Fixations",
        "visit_count": "Visits",
        "first_fixation_s": "Time to first fixation (s)",
    }
    for column, axis in panels.items():
        marks: list[Mark] = []
        for number, each in enumerate(series):
            rows = [row for row in metrics if row[series_by] == each and row["roi"] in names]
            rois = np.array([names.index(row["roi"]) for row in rows], int)
            values = np.array([row[column] for row in rows], float)
            means = mean_rows(np.where(rois[:, None] == np.arange(len(names)), values[:, None], np.nan))
            shift, label = (number + 0.5) * width - 0.4, each if len(series) > 1 else ""
            marks.append(
                Bars(np.arange(len(names)) + shift, means, width=width * 0.92, label=label, colour=number)
            )
            if len(rows) > len(names):
                links = [Link(row["session"]) for row in rows]
                marks.append(Points(rois + shift, values, colour="black", size=2.5, opacity=0.6, links=links))
        plots.append(Plot(marks, y_label=axis, x_ticks=names, y_limits=(0, None)))
    caption = "Bars are means over the rows of the table, and dots are single rows."
    return Figure("roi_metrics", plots, "ROI metrics", caption, columns=2 if len(names) <= 8 else 1)


def _transitions_figure(moves: list[dict[str, Any]], names: list[str]) -> Figure:
    overlaps = sorted({row[end] for row in moves for end in ("from", "to") if " + " in row[end]} - set(names))
    states = [*names, *overlaps][:MOST_ROIS_DRAWN]
    counts = np.zeros((len(states), len(states)))
    for row in moves:
        if row["from"] in states and row["to"] in states:
            counts[states.index(row["from"]), states.index(row["to"])] += row["transitions"]
    plot = Plot(
        [Map(counts, numbers="{:.0f}", label="Transitions")], "To", "From", x_ticks=states, y_ticks=states
    )
    return Figure("transitions", [plot], "Transitions between ROIs", "Summed over sessions.")


ROIS = Analysis(
    name="rois",
    title="ROI metrics",
    group=GROUP,
    about="How often, how long, how soon and in what order each ROI was looked at, for each session, stimulus "
    "and label. ROIs are shapes drawn in the player, or the labels given to fixations.",
    parameters=RoiParameters,
    step=step,
    combine=combine,
    needs=("fixations",),
    methods="A fixation was assigned to each region of interest that held its position at its temporal midpoint, "
    "and was cut at the edges of the analysed periods. A visit was a run of consecutive fixations in one "
    "region, "
    "with no more than {longest_gap_s} s between any two.",
)
