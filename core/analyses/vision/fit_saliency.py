"""Fitting the saliency readout to a study's own fixations, with scores on pictures that it has not seen."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.drawing.charts import backdrop, bar_marks, heat_plot, stem
from gazekin.core.analyses.drawing.findings import Score, cohort_of
from gazekin.core.analyses.drawing.parameters import Fixations, Pictures, Seed
from gazekin.core.analyses.drawing.viewings import Cohort, Viewing, pooled, viewings_of
from gazekin.core.analyses.plots import Plot, Points
from gazekin.core.analyses.result import Attachment, Figure, Item, Note, Table
from gazekin.core.analyses.selection import Part
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.methods import maps, readout
from gazekin.core.methods.saliency import itti_koch, resize_map
from gazekin.core.progress import Progress, portion
from gazekin.core.store.entries import Stimulus
from gazekin.core.vision.saliency import Readout, features_of, shipped_readout

GROUP = "Learned vision"
READOUT_FILE = "readout.json"
MOST_PICTURES = 1500
"""Their features are held in memory, at 2.4 MB each."""
FITTED, SHIPPED = "fitted", "learned"
MEASURES = {"nss": "NSS", "auc_judd": "AUC-Judd"}
DEFINITIONS = {
    "map": "fitted is the readout from the other folds' pictures. learned is the shipped readout.",
    "fold": "The part of the pictures that was held out together.",
    "nss": "The map's mean z-score at the fixations.",
    "auc_judd": "Area under the ROC curve of fixated against other pixels.",
}


@dataclass(frozen=True)
class Parameters(Pictures, Seed, Fixations):
    folds: int = parameter(5, "Folds", low=2, high=20, help="Each picture is held out once.")
    start: str = parameter(
        "shipped",
        "Start from",
        choices=("shipped", "scratch"),
        help="The shipped readout, which needs far fewer pictures, or from nothing.",
    )
    penalty: float = parameter(
        readout.PENALTY,
        "Penalty",
        low=1,
        high=1e7,
        help="How firmly the weights are held to the start.",
        advanced=True,
    )


def _combine(
    done: list[tuple[Part, list[Viewing]]], parameters: Parameters, progress: Progress
) -> Iterator[Item]:
    cohort = cohort_of(done)
    stimuli = list(cohort.pictured())
    folds = _folds(stimuli, parameters)
    examples = []
    for number, stimulus in enumerate(stimuli):
        progress(0.6 * number / len(stimuli), stimulus.name)
        viewings, features = cohort.by_stimulus[stimulus], features_of(cohort.study.picture(stimulus))
        examples.append(readout.Example.of(features, pooled(viewings), viewings[0].shape))
    prior = shipped_readout().vector if parameters.start == "shipped" else None
    held_out = readout.held_out_logits(
        examples, folds, parameters.penalty, prior, portion(progress, 0.6, 0.8)
    )
    weights = readout.fit(examples, parameters.penalty, prior, portion(progress, 0.8, 0.85))
    rows = []
    for number, stimulus in enumerate(stimuli):
        progress(0.85 + 0.15 * number / len(stimuli), "Scoring")
        learned = {FITTED: readout.density(held_out[number])}
        learned |= {} if prior is None else {SHIPPED: readout.density(examples[number].features @ prior)}
        rows += [row | {"fold": int(folds[number]) + 1} for row in _scores(cohort, stimulus, learned)]
    table = Table.of_rows("readout_scores", rows, "Scores on each picture", definitions=DEFINITIONS)
    fixations = int(sum(example.counts.sum() for example in examples))
    source = f"{fixations} fixations on {len(stimuli)} pictures of {cohort.study.name}"
    source += " (simulated)" if any(part.session.simulated for part in cohort.parts) else ""
    yield Note(
        f"The readout was fitted to {source}, and is exported as {READOUT_FILE}. It becomes the saliency model "
        f'learned-own with the command "Use a fitted saliency readout", or `gazekin vision use {READOUT_FILE}`.'
    )
    yield from _summary(table, cohort)
    if shown := [
        _example(cohort, stimuli[n], held_out[n]) for n in range(min(parameters.pictures, len(stimuli)))
    ]:
        yield Figure(
            "held out maps", shown, "Held-out maps", "Dots are the fixations.", columns=min(len(shown), 3)
        )
    yield table
    yield Attachment(READOUT_FILE, Readout.of(weights, source).to_bytes())


def _folds(stimuli: list[Stimulus], parameters: Parameters) -> np.ndarray:
    """A picture that is in the study under two names stays in one fold."""
    files, which = np.unique([stimulus.file for stimulus in stimuli], return_inverse=True)
    if len(files) < 2:
        raise MissingData("It takes fixations on two pictures or more, so that one can be held out.")
    if len(stimuli) > MOST_PICTURES:
        raise GazekinError(
            f"At most {MOST_PICTURES} pictures can be fitted, not {len(stimuli)}. Select fewer."
        )
    return np.random.default_rng(parameters.seed).permutation(len(files))[which] % parameters.folds


def _scores(
    cohort: Cohort, stimulus: Stimulus, learned: dict[str, np.ndarray]
) -> Iterator[dict[str, object]]:
    viewings = cohort.by_stimulus[stimulus]
    points, shape = pooled(viewings), viewings[0].shape
    others = {"itti-koch": itti_koch(cohort.study.picture(stimulus)).map, "centre": maps.centre_map(shape)}
    for name, values in (learned | others).items():
        full = resize_map(values, shape)
        scores = {"nss": maps.nss(full, points), "auc_judd": maps.auc_judd(full, points)}
        yield {"stimulus": stimulus.name, "map": name, "fixations": len(points), **scores}


def _summary(table: Table, cohort: Cohort) -> Iterator[Item]:
    names = list(dict.fromkeys(table["map"].tolist()))
    links = [viewings[0].link for viewings in cohort.pictured().values()]
    scores = {key: {name: table[key][table["map"] == name] for name in names} for key in MEASURES}
    means = {key: [float(values.mean()) for values in scores[key].values()] for key in MEASURES}
    columns = {"map": names, "pictures": [len(links)] * len(names), **means}
    yield Table("readout_summary", columns, "Means over held-out pictures", definitions=DEFINITIONS)
    plots = []
    for key, title in MEASURES.items():
        marks = []
        for x, values in enumerate(scores[key].values()):
            marks += bar_marks(x, [Score("", *pair) for pair in zip(values, links, strict=True)], x)
        plots.append(Plot(marks, y_label=title, x_ticks=names))
    yield Figure(
        "readout scores", plots, "Scores on held-out pictures", "Mean ± SD, and a dot for each picture."
    )


def _example(cohort: Cohort, stimulus: Stimulus, logits: np.ndarray) -> Plot:
    x, y = pooled(cohort.by_stimulus[stimulus]).T
    dots = Points(x, y, size=1.5, colour="blue")
    return heat_plot(backdrop(cohort, stimulus), stem(stimulus), readout.density(logits), dots)


ANALYSIS = Analysis(
    "fit-saliency",
    "Fit learned saliency",
    GROUP,
    "Fits the learned saliency model to where your own subjects looked. Every score is on a picture that was "
    "left out of the fit, so it says how well new pictures will be predicted.",
    Parameters,
    viewings_of,
    _combine,
    needs=("fixations", "stimulus"),
    methods="A linear readout of DINOv2-small features (Oquab et al., 2024) was fitted to the fixations under "
    "a softmax over each picture (start: {start}; penalty {penalty}), and scored by {folds}-fold "
    "cross-validation over pictures.",
)
