"""How right the proposals would have been after a few labels, on a tier that is coded already."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses.coding.looks import tier_named
from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.drawing.parameters import Seed
from gazekin.core.analyses.plots import Line, Plot
from gazekin.core.analyses.result import Figure, Item, Note, Table
from gazekin.core.analyses.selection import Part
from gazekin.core.analyses.vision.fit_saliency import GROUP
from gazekin.core.coding.fixation_labels import GAZE_TARGET
from gazekin.core.errors import MissingData
from gazekin.core.methods.proposals import propose
from gazekin.core.progress import Progress, portion
from gazekin.core.vision.embeddings import embedded

DEFINITIONS = {
    "examples": "Fixations of each label that were drawn at random and taken as coded.",
    "proposals": "The other fixations, which are scored.",
    "right_share": "The share of proposals that equal the coded label, as a mean over the draws.",
    "lowest_share": "The same, in the worst draw.",
    "confidence": "The mean confidence that the model gave them.",
}


@dataclass(frozen=True)
class Parameters(Seed):
    tier: str = parameter(GAZE_TARGET, "Tier", picks="tier", help="Its labels are taken as the truth.")
    examples: int = parameter(5, "Examples of each label", low=1, high=50)
    draws: int = parameter(50, "Random draws", low=1, high=1000, advanced=True)


def _coded_fixations(part: Part, parameters: Parameters, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    tier, found = tier_named(part.session, parameters.tier), embedded(part.session, progress=progress)
    middles = (found.fixations.starts + found.fixations.ends) / 2
    labels = np.full(len(middles), "", object)
    for label in sorted(set(tier.labels)):
        labels[tier.intervals(label).contains(middles)] = label
    used = (labels != "") & part.intervals.contains(middles)
    return found.vectors[used], labels[used]


def _combine(
    done: list[tuple[Part, tuple[np.ndarray, np.ndarray]]], parameters: Parameters, progress: Progress
) -> Iterator[Item]:
    vectors = np.concatenate([vectors for _, (vectors, _) in done], dtype=np.float32)
    truth = np.concatenate([labels for _, (_, labels) in done])
    members = [np.flatnonzero(truth == label) for label in sorted(set(truth))]
    if len(members) < 2 or max(map(len, members)) <= parameters.examples:
        raise MissingData(
            f'It takes two labels on "{parameters.tier}", and over {parameters.examples} fixations of one of them.'
        )
    rows = []
    for examples in range(1, parameters.examples + 1):
        stage = portion(progress, (examples - 1) / parameters.examples, examples / parameters.examples)
        rows.append(_scores(vectors, truth, members, examples, parameters, stage))
    table = Table.of_rows("proposal_scores", rows, "Proposals after a few labels", definitions=DEFINITIONS)
    scored = sum(len(own) > parameters.examples for own in members)
    yield Note(
        f"With {parameters.examples} of each label coded, {table['right_share'][-1]:.1%} of the other "
        f"{table['proposals'][-1]} fixations get the right one. They are of {scored} of the {len(members)} "
        "labels: the rest have no fixations to spare, but can be proposed."
    )
    x = np.arange(len(table))
    ticks = [str(n) if len(x) <= 12 or n % 5 == 0 else "" for n in table["examples"]]
    lines = [
        Line(x, 100 * table["right_share"], label="right", dots=True),
        Line(x, 100 * table["confidence"], label="confidence", style="dashed"),
    ]
    plot = Plot(lines, "Examples of each label", "Proposals (%)", x_ticks=ticks, y_limits=(0, 102))
    yield Figure("proposal scores", [plot], "Right proposals after a few labels")
    yield table


def _scores(
    vectors: np.ndarray,
    truth: np.ndarray,
    members: list[np.ndarray],
    examples: int,
    parameters: Parameters,
    progress: Progress,
) -> dict[str, float]:
    rng, right, confidence = np.random.default_rng(parameters.seed), [], []
    for draw in range(parameters.draws):
        progress(draw / parameters.draws, f"{examples} of each label")
        given = np.zeros(len(truth), bool)
        given[np.concatenate([rng.permutation(own)[:examples] for own in members])] = True
        proposed = propose(vectors, np.where(given, truth, ""))
        right.append(float(np.mean((proposed.labels == truth)[~given])))
        confidence.append(float(proposed.confidences[~given].mean()))
    return {
        "examples": examples,
        "proposals": int(np.sum(~given)),
        "right_share": float(np.mean(right)),
        "lowest_share": min(right),
        "confidence": float(np.mean(confidence)),
    }


ANALYSIS = Analysis(
    "score-proposals",
    "Score proposed labels",
    GROUP,
    "Hides all but a few labels of a coded tier, and counts how many the model gets back. It tells whether "
    "proposals will save time on the rest of a study.",
    Parameters,
    _coded_fixations,
    _combine,
    needs=("fixations",),
    methods="Crops at the fixations were embedded with DINOv2-small (Oquab et al., 2024), and labelled by ridge "
    "regression on up to {examples} random examples of each label, in {draws} draws.",
)
