"""A model's scanpath on each picture: the DBN's, winner-take-all's, or a random one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.drawing.charts import backdrop_of, picture_plot, stem
from gazekin.core.analyses.drawing.findings import GROUP, reported
from gazekin.core.analyses.drawing.network import evolution_figure, tables_figure
from gazekin.core.analyses.drawing.parameters import Fixations, Pictures, Simulation
from gazekin.core.analyses.drawing.simulation import MOST_ON_SCENES, network_of, trace_picture, winners
from gazekin.core.analyses.drawing.viewings import selected_trials, usual_scale, viewings_of
from gazekin.core.analyses.plots import Plot, Scanpath
from gazekin.core.analyses.result import Figure, Item, Note, Table
from gazekin.core.analyses.selection import Part
from gazekin.core.errors import MissingData
from gazekin.core.methods.dbn.tracing import MOST_FIXATIONS
from gazekin.core.methods.scanpaths import random_scanpath
from gazekin.core.progress import Progress
from gazekin.core.store.entries import Stimulus
from gazekin.core.store.surfaces import stimulus_px_per_deg

USUAL_LENGTH = 20
TITLES = {"dbn": "DBN", "wta": "Winner-take-all", "random": "Random"}


@dataclass(frozen=True)
class Model:
    model: str = parameter("dbn", "Model", choices=tuple(TITLES))
    length: int | None = parameter(
        None,
        "Fixations",
        low=1,
        high=MOST_FIXATIONS,
        help=f"If empty, the DBN stops by itself, and the others make as many as the subject, or {USUAL_LENGTH}.",
    )


@dataclass(frozen=True)
class Parameters(Pictures, Simulation, Model):
    pass


@dataclass(frozen=True)
class Showing:
    """A picture that a session showed, with the number of fixations that the subject made on it."""

    session: str
    stimulus: Stimulus
    px_per_deg: float | None
    length: int


def showings_of(part: Part, parameters: Parameters, progress: Progress) -> list[Showing]:
    session, lengths = part.session, {}
    if parameters.model != "dbn" and parameters.length is None:
        with suppress(MissingData):
            lengths = {each.stimulus: len(each.xy) for each in viewings_of(part, Fixations(), progress)}
    trials = {session.study.stimuli[trial.stimulus]: trial for trial in selected_trials(part)}
    showings = [
        Showing(
            session.name,
            stimulus,
            stimulus_px_per_deg(session, trial),
            parameters.length or lengths.get(stimulus, USUAL_LENGTH),
        )
        for stimulus, trial in trials.items()
        if stimulus.file
    ]
    if not showings:
        raise MissingData("It has no picture in the selected time. Import the image file as well.")
    return showings


def _combine(
    done: list[tuple[Part, list[Showing]]], parameters: Parameters, progress: Progress
) -> list[Item]:
    return reported(_items(done, parameters, progress))


def _items(
    done: list[tuple[Part, list[Showing]]], parameters: Parameters, progress: Progress
) -> Iterator[Item]:
    by_stimulus: dict[Stimulus, list[Showing]] = {}
    for showing in (showing for _, showings in done for showing in showings):
        by_stimulus.setdefault(showing.stimulus, []).append(showing)
    study, rng = done[0][0].session.study, np.random.default_rng(parameters.seed)
    plots: list[Plot] = []
    blocks, extras, problems = [], [], []
    for number, (stimulus, showings) in enumerate(by_stimulus.items()):
        progress(number / len(by_stimulus), stimulus.name)
        picture, shown = study.picture(stimulus), len(plots) < parameters.pictures
        try:
            paths, about = _paths(picture, showings, parameters, rng, shown)
        except MissingData as reason:
            problems.append(f"{stimulus.name}: {reason}")
            continue
        extras += about
        if shown:
            plots.append(picture_plot(backdrop_of(picture), stem(stimulus), Scanpath(paths[0], colour="red")))
        for showing, (x, y) in zip(showings, (path.T for path in paths), strict=True):
            place = {"stimulus": stimulus.name, "fixation": np.arange(len(x)) + 1}
            blocks.append({"session": showing.session, "x_px": x, "y_px": y, **place})
    if not blocks:
        raise MissingData(problems[0])
    yield from (Note(problem, warning=True) for problem in problems)
    title = f"{TITLES[parameters.model]} scanpath"
    if plots:
        yield Figure(
            "scanpath", plots, title, "Made by the model, not by a subject. The first fixation is black."
        )
    yield from extras
    if parameters.model == "dbn":
        yield tables_figure(network_of(parameters))
    yield Table.of_blocks(
        "scanpath",
        blocks,
        title,
        definitions={"x_px": "From the picture's left edge.", "y_px": "From its top."},
    )


def _paths(
    picture: np.ndarray,
    showings: list[Showing],
    parameters: Parameters,
    rng: np.random.Generator,
    shown: bool,
) -> tuple[list[np.ndarray], list[Item]]:
    """A scanpath for each showing, and what there is to say and show about them."""
    scale = usual_scale(showing.px_per_deg for showing in showings)
    if parameters.model == "random":
        return [random_scanpath(showing.length, picture.shape, rng) for showing in showings], []
    if parameters.model == "wta":
        path = winners(picture, max(showing.length for showing in showings), parameters, scale)
        return [path[: showing.length] for showing in showings], []
    tracing = trace_picture(picture, parameters, scale, most_on_scenes=parameters.length or MOST_ON_SCENES)
    about: list[Item] = [Note(tracing.remark, warning=True)] if tracing.remark else []
    about += [evolution_figure(tracing, stem(showings[0].stimulus))] if shown else []
    return [tracing.fixations[: parameters.length]] * len(showings), about


ANALYSIS = Analysis(
    "scanpath",
    "Model scanpath",
    GROUP,
    "Where a model would look. The DBN follows a drawing's lines as someone copying it does, "
    "winner-take-all visits the most salient places in turn, and random is the baseline. No gaze is needed.",
    Parameters,
    showings_of,
    _combine,
    needs=("stimulus",),
    methods="Scanpaths were simulated with the {model} model (seed {seed}).",
)
