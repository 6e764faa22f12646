"""Agreement between the coders of a tier, with each disagreement linked to its moment."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from gazekin.core.analyses.coding.looks import GROUP, tier_named
from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.plots import Map, Plot
from gazekin.core.analyses.result import Figure, Item, Note, Table, Track
from gazekin.core.analyses.selection import Part
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.tier import Tier
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.methods.agreement import UNCODED, Pairs, by_events, by_time, cohens_kappa, match_events
from gazekin.core.progress import Progress
from gazekin.core.store.session import Session

POOLED = "all sessions"
MOST_LABELS = 200
MOST_LABELS_DRAWN = 16
_DEFINITIONS = {
    "method": "time: the selected time, cut wherever either coder changes label, with uncoded time as a "
    "category. "
    "events: annotations paired when their starts lie within the tolerance, with no partner as a category.",
    "compared": "Seconds for the time method. For the events method, pairs and events without a partner.",
    "raw_agreement": "The share of that on which both coders gave the same label.",
    "kappa": "Cohen's kappa of the confusion table. It is empty where it is undefined, and `note` says why.",
    "matched": "Events that both coders have.",
}


@dataclass(frozen=True)
class AgreementParameters:
    tier: str = parameter("", "Tier", picks="tier", help="Leave it empty for every tier with several coders.")
    other: str = parameter(
        "", "Compare with", picks="tier", help="For a second coder's tier of another name."
    )
    tolerance_s: float = parameter(0.5, "Tolerance", "s", low=0, high=60, help="Between two events' starts.")


Comparison = tuple[str, str, str, str]
"""Tier, first coder, second coder and method."""


def step(part: Part, parameters: AgreementParameters, progress: Progress) -> dict[Comparison, Pairs]:
    found, selected = {}, part.bounded
    for name, (first_coder, first), (second_coder, second) in _couples(part.session, parameters):
        if len({*first.labels, *second.labels}) > MOST_LABELS:
            raise MissingData(
                f'"{name}" has over {MOST_LABELS} different labels, too many for a confusion table.'
            )
        if any((tier.ends > tier.starts).any() for tier in (first, second)):
            found[name, first_coder, second_coder, "time"] = by_time(first, second, selected)
        # Matching comes before selecting, so that the selection's edge parts no pair.
        events = by_events(first, second, match_events(first, second, parameters.tolerance_s))
        found[name, first_coder, second_coder, "events"] = events.where(_touching(events, selected))
    if not found:
        raise MissingData("No tier of it has two coders. Let another coder code it, or choose two tiers.")
    return found


def _touching(events: Pairs, selected: IntervalSet) -> np.ndarray:
    return selected.contains(events.starts) | (selected.overlap(events.starts, events.ends) > 0)


def _couples(session: Session, parameters: AgreementParameters) -> Iterator[tuple[str, Any, Any]]:
    """A tier's name, with a (coder, tier) for each of two coders."""
    if parameters.other:
        if parameters.tier in ("", parameters.other):
            raise GazekinError("Choose two different tiers to compare (--tier and --other).")
        first, second = ((name, tier_named(session, name)) for name in (parameters.tier, parameters.other))
        yield parameters.tier, first, second
        return
    entries = session.tier_entries
    wanted = entries[parameters.tier].name if parameters.tier in entries else parameters.tier
    coded: dict[str, list[tuple[str, Tier]]] = {}
    for entry in sorted(entries.values(), key=lambda entry: entry.coder):
        if not entry.recorded and wanted in ("", entry.name) and len(session.tier(entry)):
            coded.setdefault(entry.name, []).append((entry.coder or "unsigned", session.tier(entry)))
    for name, versions in coded.items():
        yield from ((name, first, second) for first, second in combinations(versions, 2))


def combine(
    done: list[tuple[Part, dict[Comparison, Pairs]]], parameters: AgreementParameters, progress: Progress
) -> Iterator[Item]:
    scores, cells, disagreements, plots = [], [], [], []
    for comparison in dict.fromkeys(key for _, found in done for key in found):
        keys = dict(zip(("tier", "first_coder", "second_coder", "method"), comparison, strict=True))
        having = {part.session.name: found[comparison] for part, found in done if comparison in found}
        pooled = Pairs(
            *map(np.concatenate, zip(*(vars(pairs).values() for pairs in having.values()), strict=True))
        )
        listed = {POOLED: pooled} | having if len(having) > 1 else having
        scores += [
            {"sessions": name} | keys | _scores(pairs, keys["method"]) for name, pairs in listed.items()
        ]
        disagreements += [{"session": name} | _disagreements(pairs) | keys for name, pairs in having.items()]
        labels, table = _confusion(pooled, keys["method"])
        for row, column in np.ndindex(table.shape):
            cells.append(
                keys
                | {"first_label": labels[row], "second_label": labels[column], "amount": table[row, column]}
            )
        plots += [_plot(comparison, labels, table)] if 0 < len(labels) <= MOST_LABELS_DRAWN else []
    for row in scores:
        if row["note"] and (len(done) == 1 or row["sessions"] == POOLED):
            yield Note(
                f"Kappa by {row['method']} is undefined for {row['tier']}. {row['note']}", warning=True
            )
    yield Table.of_rows("agreement", scores, "Agreement", definitions=_DEFINITIONS)
    if plots:
        yield Figure(
            "confusion",
            plots,
            "Confusion between coders",
            "Summed over sessions.",
            columns=min(len(plots), 2),
        )
    yield Table.of_blocks(
        "disagreements", disagreements, "Disagreements", "Click a row to go to that moment."
    )
    amount = {"amount": "Seconds for the time method, and events for the events method, over all sessions."}
    yield Table.of_rows("confusion", cells, "Confusion", definitions=amount)
    yield from (track for part, found in done for track in _tracks(part.session.name, found))


def _confusion(pairs: Pairs, method: str) -> tuple[list[str], np.ndarray]:
    return pairs.confusion(pairs.ends - pairs.starts if method == "time" else np.ones(len(pairs.starts)))


def _scores(pairs: Pairs, method: str) -> dict[str, Any]:
    table = _confusion(pairs, method)[1]
    found = cohens_kappa(table)
    matched = (
        int(np.sum((pairs.first != UNCODED) & (pairs.second != UNCODED))) if method == "events" else None
    )
    scores = {"kappa": found.kappa, "raw_agreement": found.raw, "compared": float(table.sum())}
    return scores | {"matched": matched, "note": found.reason}


def _disagreements(pairs: Pairs) -> dict[str, Any]:
    apart = pairs.disagreements()
    return {
        "start_s": apart.starts,
        "end_s": apart.ends,
        "first_label": apart.first,
        "second_label": apart.second,
    }


def _plot(comparison: Comparison, labels: list[str], table: np.ndarray) -> Plot:
    tier, first, second, method = comparison
    kappa = cohens_kappa(table).kappa
    title = f"{tier}, by {method}: κ {'undefined' if np.isnan(kappa) else f'= {kappa:.2f}'}"
    cells = (
        Map(table, numbers="{:.1f}", label="Seconds")
        if method == "time"
        else Map(table, numbers="{:.0f}", label="Events")
    )
    return Plot([cells], second, first, title, x_ticks=labels, y_ticks=labels)


def _tracks(session: str, found: dict[Comparison, Pairs]) -> Iterator[Track]:
    for (tier, first, second, method), pairs in found.items():
        if method == "time" or (tier, first, second, "time") not in found:
            apart = pairs.disagreements()
            labels = [f"{one} ≠ {other}" for one, other in zip(apart.first, apart.second, strict=True)]
            yield Track(
                session, "tier", Tier.of(f"{tier}: {first} ≠ {second}", apart.starts, apart.ends, labels)
            )


AGREEMENT = Analysis(
    name="agreement",
    title="Agreement between coders",
    group=GROUP,
    about="Compares each pair of coders of a tier by exact overlap in time, and by events whose starts lie "
    "within a tolerance. Uncoded time counts as a category, so select the time that both coders worked on.",
    parameters=AgreementParameters,
    step=step,
    combine=combine,
    methods="Agreement was measured by Cohen's kappa, on the exact durations for which the coders' labels "
    "overlapped, and on events paired one to one when their onsets were within {tolerance_s} s.",
)
