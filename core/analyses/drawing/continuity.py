"""Motor continuity: distance against saccades apart (Fig. 5), and every scanpath side by side (Fig. 7)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses.declaration import parameter
from gazekin.core.analyses.drawing import findings
from gazekin.core.analyses.drawing.charts import backdrop, picture_plot, scanpath_mark, stem
from gazekin.core.analyses.drawing.findings import Finding, Score, analysis_of, subject_scores, values_of
from gazekin.core.analyses.drawing.parameters import Fixations, Pictures
from gazekin.core.analyses.drawing.viewings import Cohort, by_group
from gazekin.core.analyses.plots import Line, Mark, Plot, Points
from gazekin.core.analyses.result import Figure, Item, Note, Table
from gazekin.core.errors import MissingData
from gazekin.core.methods.scanpaths import distances_apart
from gazekin.core.methods.statistics import summarise
from gazekin.core.progress import Progress

PAPER_APART = 4
"""The paper found drawing and free viewing to differ up to this many saccades apart."""
PANELS_A_FIGURE = 36


@dataclass(frozen=True)
class Continuity(Fixations):
    most_apart: int = parameter(10, "Most saccades apart", low=1, high=100)


@dataclass(frozen=True)
class Multiples(Pictures, Fixations):
    pass


def continuity(cohort: Cohort, parameters: Continuity, progress: Progress) -> Iterator[Item | Finding]:
    in_degrees = all(viewing.px_per_deg for viewing in cohort.viewings)
    unit, symbol = ("deg", "°") if in_degrees else ("px", "px")
    distances = {
        viewing: distances_apart(viewing.xy, parameters.most_apart)
        / ((in_degrees and viewing.px_per_deg) or 1)
        for viewing in cohort.viewings
    }
    by_apart = {
        apart: scores
        for apart in range(1, parameters.most_apart + 1)
        if (scores := subject_scores((viewing, own[apart - 1]) for viewing, own in distances.items()))
    }
    if not by_apart:
        raise MissingData("Nobody made two fixations on one picture, so there is no saccade to measure.")
    if not in_degrees:
        yield Note("Distances are in the pictures' pixels. For degrees, give the screen's size and distance.")
    for group, own in by_apart[1].items():
        paper = findings.paper_value(group, "1.65°", "almost twice drawing's")
        yield findings.mean_finding("5", f"Saccade length ({symbol})", group, values_of(own), paper)
    for apart, groups in by_apart.items():
        paper = "p < 0.0005" if apart <= PAPER_APART else ""
        yield from findings.between_groups("5", f"Distance {apart} apart ({symbol})", groups, paper)
    yield from findings.group_notes(by_apart[1])
    marks = [mark for group in by_apart[1] for mark in _curve(cohort, group, by_apart)]
    plot = Plot(marks, "Saccades apart", f"Distance between fixations ({symbol})", y_limits=(0, None))
    caption = "Mean over subjects with its 95% confidence interval, and a dot for each subject."
    yield Figure("fig05 continuity", [plot], "Fig. 5: distance against saccades apart", caption)
    rows = [
        {"session": score.link.session, "time_s": score.link.time, "subject": score.subject, "group": group}
        | {"saccades_apart": apart, f"distance_{unit}": score.value}
        for apart, groups in by_apart.items()
        for group, scores in groups.items()
        for score in scores
    ]
    definitions = {
        "saccades_apart": "Steps between consecutive fixations on the picture. Looks beside it are skipped."
    }
    yield Table.of_rows("continuity", rows, "Each subject's mean distance", definitions=definitions)


def _curve(cohort: Cohort, group: str, by_apart: dict[int, dict[str, list[Score]]]) -> list[Mark]:
    own = {apart: groups[group] for apart, groups in by_apart.items() if group in groups}
    colour = cohort.groups.index(group)
    summaries = [summarise(values_of(scores)) for scores in own.values()]
    mean, margin = np.array([(summary.mean, summary.ci95) for summary in summaries]).T
    dots = [(apart, score) for apart, scores in own.items() for score in scores]
    beside = 0.15 * (-1) ** (colour + 1)
    return [
        Points(
            [apart + beside for apart, _ in dots],
            [score.value for _, score in dots],
            size=2.5,
            opacity=0.45,
            colour=colour,
            links=[score.link for _, score in dots],
        ),
        Line(list(own), mean, colour=colour, label=group),
        Points(list(own), mean, mean - margin, mean + margin, colour=colour, opacity=1),
    ]


def small_multiples(cohort: Cohort, parameters: Multiples, progress: Progress) -> Iterator[Item]:
    for stimulus, viewings in list(cohort.by_stimulus.items())[: parameters.pictures]:
        plots = [
            picture_plot(backdrop(cohort, stimulus), viewing.subject, scanpath_mark(cohort, viewing))
            for own in by_group(viewings).values()
            for viewing in own
        ]
        for page, first in enumerate(range(0, len(plots), PANELS_A_FIGURE)):
            name = stem(stimulus) + (f", page {page + 1}" if page else "")
            caption = (
                "The first fixation is black, and area follows duration. Click one to replay from there."
            )
            panels = plots[first : first + PANELS_A_FIGURE]
            columns = 6 if len(panels) > 8 else 4
            yield Figure(f"fig07 scanpaths {name}", panels, f"Fig. 7: scanpaths on {name}", caption, columns)
    blocks = [
        viewing.keys
        | {
            "time_s": viewing.middles,
            "duration_s": viewing.durations,
            "x_px": viewing.xy[:, 0],
            "y_px": viewing.xy[:, 1],
        }
        for viewing in cohort.viewings
    ]
    definitions = {
        "time_s": "The fixation's middle.",
        "x_px": "From the picture's left edge.",
        "y_px": "From its top.",
    }
    yield Table.of_blocks(
        "fixations_on_pictures", blocks, "Fixations on the pictures", definitions=definitions
    )


CONTINUITY = analysis_of(
    continuity,
    "continuity",
    "Distance against saccades apart",
    Continuity,
    "How far gaze has travelled after 1, 2, 3… saccades. A curve that keeps rising means that gaze works its "
    "way along, and a flat one that it jumps about.",
    "The mean distance between fixations 1 to {most_apart} saccades apart was compared between groups by "
    "rank-sum tests on subjects' means.",
)
MULTIPLES = analysis_of(
    small_multiples,
    "small-multiples",
    "Scanpaths side by side",
    Multiples,
    "Every subject's scanpath on each picture. Click a fixation to replay the session from there.",
    "Each subject's fixations on a picture were drawn in their order, with areas that follow their durations.",
)
