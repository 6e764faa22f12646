"""Gaze and the objects of a picture: commitment (Fig. 2) and inter-object saccades (Fig. 3)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses.declaration import parameter
from gazekin.core.analyses.drawing import findings
from gazekin.core.analyses.drawing.charts import backdrop, bar_marks, picture_plot, scanpath_mark, stem
from gazekin.core.analyses.drawing.findings import Finding, analysis_of, subject_scores, values_of
from gazekin.core.analyses.drawing.parameters import Fixations, Pictures
from gazekin.core.analyses.drawing.viewings import Cohort, Viewing, by_group
from gazekin.core.analyses.plots import Line, Mark, Plot, Points, Text
from gazekin.core.analyses.result import Figure, Item, Table
from gazekin.core.data.roi import Roi
from gazekin.core.errors import MissingData
from gazekin.core.methods.scanpaths import between_objects
from gazekin.core.progress import Progress
from gazekin.core.store.entries import Stimulus
from gazekin.core.store.rois import rois_on

OFF = "OFF"
MOST_PANELS = 4


@dataclass(frozen=True)
class Commitment(Pictures, Fixations):
    tier: str = parameter(
        "",
        "Tier of the objects being drawn",
        picks="tier",
        help="Its labels are the ROIs' names. If empty, the first tier with such labels.",
    )


@dataclass(frozen=True)
class InterObject(Pictures, Fixations):
    pass


@dataclass(frozen=True, eq=False)
class Phase:
    """The fixations of a viewing while one object was being drawn."""

    viewing: Viewing
    drawn: str
    shares: dict[str, float]
    wrong: float


def commitment(cohort: Cohort, parameters: Commitment, progress: Progress) -> Iterator[Item | Finding]:
    objects = _objects(cohort)
    phases = {
        stimulus: [
            phase
            for viewing in cohort.by_stimulus[stimulus]
            for phase in _phases(cohort, viewing, rois, parameters.tier)
        ]
        for stimulus, rois in objects.items()
    }
    every = [phase for own in phases.values() for phase in own]
    if not every:
        names = ", ".join(next(iter(objects.values())))
        where = f'the tier "{parameters.tier}"' if parameters.tier else "any tier"
        raise MissingData(
            f"No interval in {where} is labelled with an ROI's name ({names}). Annotate when each object is drawn."
        )
    wrong = subject_scores((phase.viewing, phase.wrong) for phase in every)
    for group, scores in wrong.items():
        yield findings.mean_finding(
            "2", "Share of fixations in the wrong ROI", group, values_of(scores), "< 0.10"
        )
        worst = max(values_of(scores))
        yield Finding(
            "2", "Share in the wrong ROI, worst subject", group, f"{worst:.2f}", "< 0.27", worst, len(scores)
        )
    yield from findings.group_notes(wrong, compared=False)
    for stimulus in [stimulus for stimulus in phases if phases[stimulus]][: parameters.pictures]:
        yield _commitment_figure(cohort, stimulus, objects[stimulus], phases[stimulus])
    rows = [
        phase.viewing.keys
        | {"drawn": phase.drawn, "roi": roi, "share": share, "fixations": len(phase.viewing.xy)}
        for phase in every
        for roi, share in phase.shares.items()
    ]
    definitions = {"share": "Of the fixations on the picture whose middle falls while this object is drawn."}
    yield Table.of_rows("commitment", rows, "Object commitment", definitions=definitions)


def inter_object(cohort: Cohort, parameters: InterObject, progress: Progress) -> Iterator[Item | Finding]:
    objects, crossings = _objects(cohort), {}
    for stimulus, rois in objects.items():
        for viewing in (viewing for viewing in cohort.by_stimulus[stimulus] if len(viewing.xy) > 1):
            hits = _hits(viewing, rois)
            crossings[viewing] = between_objects(np.where(hits.sum(axis=1) == 1, hits.argmax(axis=1), -1))
    if not crossings:
        raise MissingData("Nobody made two fixations on a picture that has ROIs.")
    scores = subject_scores((viewing, crossing.mean()) for viewing, crossing in crossings.items())
    measure = "Inter-object saccades / all saccades"
    for group, own in scores.items():
        paper = findings.paper_value(group, "0.08 ± 0.03", "0.36 ± 0.19")
        yield findings.mean_finding("3", measure, group, values_of(own), paper)
    yield from findings.between_groups("3", measure, scores, "p < 0.05")
    yield from findings.group_notes(scores)
    examples = [own[0] for own in by_group(crossings).values()][: MOST_PANELS if parameters.pictures else 0]
    plots = [_crossing_plot(cohort, viewing, crossings[viewing]) for viewing in examples]
    bars = [
        mark
        for x, group in enumerate(scores)
        for mark in bar_marks(x, scores[group], cohort.groups.index(group))
    ]
    plots.append(Plot(bars, y_label=measure, x_ticks=list(scores), y_limits=(0, None)))
    caption = "One scanpath of each group, and the mean ± SD with a dot for each subject."
    yield Figure("fig03 inter-object saccades", plots, "Fig. 3: inter-object saccades", caption)
    rows = [
        viewing.keys
        | {"saccades": len(crossing), "inter_object": int(crossing.sum()), "ratio": crossing.mean()}
        for viewing, crossing in crossings.items()
    ]
    definitions = {
        "saccades": "Steps between consecutive fixations on the picture. Looks beside it are skipped."
    }
    yield Table.of_rows("inter_object", rows, "Inter-object saccades", definitions=definitions)


def _objects(cohort: Cohort) -> dict[Stimulus, dict[str, list[Roi]]]:
    """The pictures that have two objects or more. ROIs that share a name are one object."""
    found = {}
    for stimulus in cohort.by_stimulus:
        named: dict[str, list[Roi]] = {}
        for entry in rois_on(cohort.study, stimulus):
            named.setdefault(entry.roi.name, []).append(entry.roi)
        if len(named) > 1:
            found[stimulus] = named
    if not found:
        raise MissingData("No picture has two ROIs. Draw one around each object, in the player.")
    return found


def _hits(viewing: Viewing, objects: dict[str, list[Roi]]) -> np.ndarray:
    """Fixations × objects."""
    return np.column_stack(
        [
            np.any([roi.contains(viewing.xy, None, viewing.px_per_deg) for roi in rois], axis=0)
            for rois in objects.values()
        ]
    )


def _phases(
    cohort: Cohort, viewing: Viewing, objects: dict[str, list[Roi]], tier_name: str
) -> Iterator[Phase]:
    tiers, hits = cohort.study.session(viewing.session).tiers, _hits(viewing, objects)
    columns = {name.strip().casefold(): column for column, name in enumerate(objects)}
    for name in (name for name in tiers if not tier_name or name.casefold() == tier_name.casefold()):
        spellings: dict[int, list[str]] = {}
        for label in (label for label in set(tiers[name].labels) if label.strip().casefold() in columns):
            spellings.setdefault(columns[label.strip().casefold()], []).append(label)
        for column in sorted(spellings):
            rows = np.flatnonzero(tiers[name].intervals(*spellings[column]).contains(viewing.middles))
            if len(rows):
                anywhere = hits[rows].any(axis=1)
                shares = dict(zip(objects, hits[rows].mean(axis=0), strict=True)) | {OFF: 1 - anywhere.mean()}
                yield Phase(
                    viewing.rows(rows), list(objects)[column], shares, np.mean(anywhere & ~hits[rows, column])
                )
        if spellings:
            return


def _commitment_figure(
    cohort: Cohort, stimulus: Stimulus, objects: dict[str, list[Roi]], phases: list[Phase]
) -> Figure:
    outlines: list[Mark] = []
    for colour, (name, rois) in enumerate(objects.items()):
        for outline in (roi.outline_at() for roi in rois):
            x, y = np.r_[outline, outline[:1]].T
            outlines.append(Line(x, y, colour=colour, width=1))
            outlines.append(Text(outline[:, 0].mean(), outline[:, 1].mean(), name, colour=colour))
    drawn = [name for name in objects if any(phase.drawn == name for phase in phases)][:MOST_PANELS]
    pictures, bars = [], []
    for name in drawn:
        own = [phase for phase in phases if phase.drawn == name]
        viewing = own[0].viewing
        fixations = Points(*viewing.xy.T, colour="red", links=viewing.links)
        pictures.append(
            picture_plot(
                backdrop(cohort, stimulus), f"{viewing.subject} drawing {name}", *outlines, fixations
            )
        )
        marks = []
        for x, roi in enumerate([*objects, OFF]):
            groups = subject_scores((phase.viewing, phase.shares[roi]) for phase in own)
            marks += bar_marks(
                x, [score for each in groups.values() for score in each], "grey" if roi == OFF else x
            )
        bars.append(
            Plot(
                marks,
                "ROI",
                "Share of fixations",
                f"While drawing {name}",
                [*objects, OFF],
                y_limits=(0, 1.05),
            )
        )
    caption = "One subject's fixations while each object was drawn, and the mean ± SD over subjects."
    title = f"Fig. 2: object commitment on {stem(stimulus)}"
    return Figure(
        f"fig02 commitment {stem(stimulus)}", pictures + bars, title, caption, columns=max(len(drawn), 2)
    )


def _crossing_plot(cohort: Cohort, viewing: Viewing, crossing: np.ndarray) -> Plot:
    origins, targets = viewing.xy[:-1][crossing], viewing.xy[1:][crossing]
    x, y = np.stack([origins, targets, np.full_like(origins, np.nan)], axis=1).reshape(-1, 2).T
    dashes = Line(x, y, style="dashed", width=1.2, colour="#E0218A", label="inter-object saccade")
    return picture_plot(
        backdrop(cohort, viewing.stimulus), viewing.session, scanpath_mark(cohort, viewing), dashes
    )


COMMITMENT = analysis_of(
    commitment,
    "commitment",
    "Object commitment",
    Commitment,
    "Whether gaze stays on the object that is being drawn. It needs an ROI around each object, and "
    "intervals labelled with the ROIs' names.",
    "Fixations on the original were classed by ROI within the interval in which each object was drawn.",
)
INTER_OBJECT = analysis_of(
    inter_object,
    "inter-object",
    "Inter-object saccades",
    InterObject,
    "How often gaze jumps from one object to another, compared between groups. It needs an ROI around each object.",
    "The share of saccades from one object's ROI to another's was compared between groups by rank-sum tests.",
)
