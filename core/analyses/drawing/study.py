"""The whole drawing paper in one run: Figs. 2 to 11, with its values beside ours."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from gazekin.core.analyses.declaration import Analysis
from gazekin.core.analyses.drawing import continuity, eye_hand, fixation_maps, objects, similarity
from gazekin.core.analyses.drawing.findings import GROUP, Finding, Section, cohort_of, reported
from gazekin.core.analyses.drawing.parameters import PAPER_PRESET
from gazekin.core.analyses.drawing.viewings import Cohort, Viewing, viewings_of
from gazekin.core.analyses.result import Item, Note
from gazekin.core.analyses.selection import Part
from gazekin.core.errors import MissingData
from gazekin.core.progress import Progress, portion

Step = tuple[list[Viewing], eye_hand.Coordination | None]


@dataclass(frozen=True)
class Parameters(
    similarity.AgainstModels,
    eye_hand.Parameters,
    continuity.Continuity,
    fixation_maps.Parameters,
    objects.Commitment,
):
    pass


def _step(part: Part, parameters: Parameters, progress: Progress) -> Step:
    viewings, coordination = viewings_of(part, parameters, progress), None
    with suppress(MissingData):  # those who only look have no pen
        coordination = eye_hand.coordination_of(part, parameters, progress)
    return viewings, coordination


def _combine(done: list[tuple[Part, Step]], parameters: Parameters, progress: Progress) -> list[Item]:
    return reported(_sections(done, parameters, progress))


def _sections(
    done: list[tuple[Part, Step]], parameters: Parameters, progress: Progress
) -> Iterator[Item | Finding]:
    cohort = cohort_of([(part, viewings) for part, (viewings, _) in done])

    def sequence(cohort: Cohort, parameters: Parameters, progress: Progress) -> Iterable[Item | Finding]:
        if not (pens := [(part, coordination) for part, (_, coordination) in done if coordination]):
            raise MissingData("No session has both gaze samples and a pen trace.")
        return eye_hand.report(pens, parameters)

    sections: dict[str, Section] = {
        "Fig. 2": objects.commitment,
        "Fig. 3": objects.inter_object,
        "Fig. 4": fixation_maps.fixation_maps,
        "Fig. 5": continuity.continuity,
        "Fig. 6": sequence,
        "Fig. 7": continuity.small_multiples,
        "Figs. 8 to 11": similarity.against_models,
    }
    for number, (name, section) in enumerate(sections.items()):
        stage = portion(progress, number / len(sections), (number + 1) / len(sections))
        stage(0, name)
        try:
            yield from list(section(cohort, parameters, stage))
        except MissingData as reason:
            yield Note(f"{name} cannot be made. {reason}", warning=True)


ANALYSIS = Analysis(
    "drawing-study",
    "Drawing study",
    GROUP,
    "Every analysis of the drawing paper on the selection, Figs. 2 to 11, with the paper's values beside ours. "
    "Select the sessions of both conditions, such as drawing and free viewing.",
    Parameters,
    _step,
    _combine,
    needs=("fixations", "stimulus"),
    presets=PAPER_PRESET,
    methods=" ".join(
        analysis.methods
        for analysis in (
            objects.COMMITMENT,
            objects.INTER_OBJECT,
            fixation_maps.ANALYSIS,
            continuity.CONTINUITY,
            eye_hand.ANALYSIS,
            similarity.AGAINST_MODELS,
        )
    ),
)
