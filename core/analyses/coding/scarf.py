"""What each subject looked at or did over time, side by side, and the time under each label."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gazekin.core.analyses.coding.looks import GROUP, Targets, targets_of, tier_named
from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.plots import Link, Plot, Spans
from gazekin.core.analyses.result import Figure, Item, Table
from gazekin.core.analyses.selection import Part
from gazekin.core.coding.scheme import COLOURS, scheme_of
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.tier import Tier
from gazekin.core.errors import MissingData
from gazekin.core.progress import Progress
from gazekin.core.store.study import Study

MOST_COLOURS = len(COLOURS)
LONGEST_GAP_S = 1.0
_DEFINITIONS = {
    "count": "Annotations or visits with the label that lie in the selected time, wholly or in part.",
    "duration_s": "The time inside the selection and the recording. Where one label overlaps itself, once.",
    "share": "That duration as a share of the selected time.",
    "clipped": "Part of it lies outside the selection or the recording, and is not counted.",
}


@dataclass(frozen=True)
class ScarfParameters:
    tier: str = parameter("", "Tier", picks="tier", help="Leave it empty to show visits to the drawn ROIs.")


def visits_of(targets: Targets, periods: IntervalSet, longest_gap_s: float) -> Tier:
    looks = targets.looks(periods)
    visits = [looks.visits(roi, longest_gap_s) for roi in range(len(targets.names))]
    starts, ends = (np.concatenate(column) for column in zip(*visits, strict=True))
    labels = np.repeat(np.array(targets.names, object), [len(starts) for starts, _ in visits])
    return Tier.of("ROI visits", starts, ends, labels)


def step(part: Part, parameters: ScarfParameters, progress: Progress) -> Tier:
    if not parameters.tier:
        return visits_of(targets_of(part.session, progress=progress), part.bounded, LONGEST_GAP_S)
    tier = tier_named(part.session, parameters.tier)
    tier = tier.rows((part.bounded.overlap(tier.starts, tier.ends) > 0) | part.bounded.contains(tier.starts))
    if not len(tier):
        raise MissingData(f'Nothing on its tier "{parameters.tier}" lies in the selected time.')
    return tier


def combine(done: list[tuple[Part, Tier]], parameters: ScarfParameters, progress: Progress) -> Iterator[Item]:
    yield scarf_figure(done, parameters.tier or "Visits to the ROIs")
    if budget := [row for part, tier in done for row in _budget(part, tier)]:
        definitions = {key: _DEFINITIONS[key] for key in ("count", "duration_s", "share")}
        yield Table.of_rows("time_budget", budget, "Time under each label", definitions=definitions)
    definitions = {key: _DEFINITIONS[key] for key in ("duration_s", "clipped")}
    yield Table.of_blocks(
        "intervals", (_intervals(*each) for each in done), "Intervals", definitions=definitions
    )


def _budget(part: Part, tier: Tier) -> Iterator[dict[str, Any]]:
    selected = part.bounded
    for label, count in sorted(Counter(tier.labels).items()):
        seconds = (tier.intervals(label) & selected).duration
        keys = {"session": part.session.name, "subject": part.subject, "group": part.group, "label": label}
        yield keys | {"count": count, "duration_s": seconds, "share": seconds / selected.duration}


def _intervals(part: Part, tier: Tier) -> dict[str, Any]:
    inside = part.bounded.overlap(tier.starts, tier.ends)
    return {
        "session": part.session.name,
        "label": tier.labels,
        "start_s": tier.starts,
        "end_s": tier.ends,
        "duration_s": inside,
        "clipped": inside < tier.ends - tier.starts - 1e-9,
    }


def _colours(study: Study, tier: str, labels: list[str]) -> dict[str, str]:
    """The scheme's, as on the timeline, if they tell these labels apart."""
    listed = {label.name: label.colour for label in scheme_of(study).labels_of(tier) if label.name in labels}
    return listed if len(set(listed.values())) == len(labels) else dict(zip(labels, COLOURS, strict=False))


def scarf_figure(done: list[tuple[Part, Tier]], title: str) -> Figure:
    """A row for each session. Unselected time is cut out, so that all rows start together."""
    totals: dict[str, float] = {}
    spans: list[tuple[str, int, float, float, Link]] = []
    for row, (part, tier) in enumerate(done):
        selected, name = part.bounded, part.session.name
        zero = np.minimum(selected.starts[0], tier.starts)
        firsts, lasts = (selected.overlap(zero, times).tolist() for times in (tier.starts, tier.ends))
        for (start, _, label), first, last in zip(tier, firsts, lasts, strict=True):
            totals[label] = totals.get(label, 0.0) + last - first
            spans.append((label, row, first, last, Link(name, start)))
    named = sorted(sorted(totals, key=totals.__getitem__, reverse=True)[:MOST_COLOURS])
    colours, marks = _colours(done[0][0].session.study, done[0][1].name, named), []
    for shown in [*named, None]:
        own = [span[1:] for span in spans if (span[0] if span[0] in named else None) == shown]
        if own:
            rows, starts, ends, links = zip(*own, strict=True)
            legend, colour = ("other", "grey") if shown is None else (shown or "no label", colours[shown])
            marks.append(Spans(rows, starts, ends, label=legend, colour=colour, links=links))
    longest = max(part.bounded.duration for part, _ in done)
    names = [part.session.name for part, _ in done]
    limits = (len(names) - 0.5, -0.5)
    plot = Plot(marks, "Time in the selection (s)", y_ticks=names, x_limits=(0, longest), y_limits=limits)
    return Figure("scarf", [plot], title)


SCARF = Analysis(
    name="scarf",
    title="Scarf plot and time budget",
    group=GROUP,
    about="A coloured band for each session shows a tier's labels, or the visits to the ROIs, over time. "
    "The tables give each label's count and duration. Click a band to go there.",
    parameters=ScarfParameters,
    step=step,
    combine=combine,
    methods="Labelled intervals, or visits to the regions of interest, were cut at the edges of the analysed "
    "periods. A label's share was the time that it covered, counting overlaps once, over the analysed time.",
)
