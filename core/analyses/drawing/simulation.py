"""The scanpaths that the models make on one picture."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses.drawing.parameters import Simulation
from gazekin.core.analyses.saliency_models import saliency_of
from gazekin.core.errors import MissingData
from gazekin.core.methods.dbn.lines import Lines, find_lines, model_px_per_deg
from gazekin.core.methods.dbn.model import Dbn
from gazekin.core.methods.dbn.tracing import MOST_FIXATIONS, Step, scanpath, trace
from gazekin.core.methods.dbn.training import learned_model
from gazekin.core.methods.saliency import resize_map, winner_take_all

BLANK = "The picture is blank: nothing in it stands out."
NO_LINES = "No lines were found in the picture. The DBN needs a line drawing: ink on plain paper."
WINNER_FIELD_PX = 400
MOST_ON_SCENES = 150
"""Enough for a badly photographed drawing. A natural scene has hundreds of ridges, and no end to reach."""


@dataclass(frozen=True, eq=False)
class Tracing:
    """The DBN's run over a picture. `fixations` are in the picture's pixels."""

    lines: Lines
    steps: list[Step]
    fixations: np.ndarray

    @property
    def remark(self) -> str:
        """What a reader should know of this run, if anything."""
        if not self.lines.plain_paper:
            return "A picture is no line drawing, so the DBN followed its dark ridges, and may have been cut short."
        if len(self.fixations) == MOST_FIXATIONS:
            return f"The DBN was stopped at {MOST_FIXATIONS} fixations, before it had drawn everything."
        return ""


def network_of(settings: Simulation) -> Dbn:
    """Always learned from the same contours: the seed varies only what the network does."""
    return learned_model(settings.sequences)


def trace_picture(
    picture: np.ndarray,
    settings: Simulation,
    px_per_deg: float | None = None,
    start: np.ndarray | None = None,
    most_on_scenes: int = MOST_ON_SCENES,
) -> Tracing:
    """`px_per_deg` is the scale at which subjects saw the picture, where that is known."""
    lines = find_lines(picture, settings.px_per_deg or px_per_deg)
    if not len(lines.points):
        raise MissingData(NO_LINES)
    saliency = saliency_of(settings.saliency_model, picture).map
    rng = np.random.default_rng(settings.seed)
    most = MOST_FIXATIONS if lines.plain_paper else most_on_scenes
    steps = trace(lines, network_of(settings), rng, start, settings.step_deg, saliency, most)
    if not steps:
        raise MissingData("The picture's only line is shorter than one step of the DBN.")
    return Tracing(lines, steps, scanpath(lines, steps))


def winners(
    picture: np.ndarray, count: int, settings: Simulation, px_per_deg: float | None = None
) -> np.ndarray:
    """The first `count` fixations of winner-take-all, in the picture's pixels."""
    size = np.array(picture.shape[1::-1])
    field = np.maximum(np.rint(size * WINNER_FIELD_PX / size.max()), 1).astype(int)
    saliency = resize_map(saliency_of(settings.saliency_model, picture).map, (field[1], field[0]))
    scale = (
        (settings.px_per_deg or px_per_deg or model_px_per_deg(picture.shape)) * WINNER_FIELD_PX / size.max()
    )
    found = winner_take_all(saliency, count, settings.inhibition_deg * scale)
    if not len(found):
        raise MissingData(BLANK)
    return (found + 0.5) * size / field
