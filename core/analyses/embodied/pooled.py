"""The extended model over a selection. Sessions are read one at a time, twice: to learn, and then to predict."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gazekin.core.analyses.embodied.inputs import chosen, prepared
from gazekin.core.analyses.embodied.parameters import FitParameters
from gazekin.core.analyses.selection import Part
from gazekin.core.methods.cores import side_by_side
from gazekin.core.methods.regression import extended
from gazekin.core.methods.regression.design import Design
from gazekin.core.methods.regression.extensions import exo_block
from gazekin.core.methods.regression.features import Feature, describe
from gazekin.core.methods.regression.folds import Fold
from gazekin.core.methods.regression.frames import Frames
from gazekin.core.methods.regression.linear import held_out_exo
from gazekin.core.methods.regression.network import train_network
from gazekin.core.methods.regression.solve import trainers
from gazekin.core.progress import Progress


def pools(samples: Sequence[extended.Sample], parts: Sequence[Part]) -> list[list[int]]:
    """Sessions learn together when they have the same joints. Simulated ones never teach recorded ones."""
    found: dict[tuple[tuple[Feature, ...], bool], list[int]] = {}
    for index, (sample, part) in enumerate(zip(samples, parts, strict=True)):
        found.setdefault((sample.layout, part.session.simulated), []).append(index)
    return list(found.values())


def held_out(
    parts: Sequence[Part],
    parameters: FitParameters,
    progress: Progress,
    learners: Sequence[extended.Learner] = (train_network,),
) -> Iterator[tuple[Frames, list[Fold], list[np.ndarray]]]:
    """For each session in turn: its frames, its folds, and each learner's held-out gaze and SD (frames × 4)."""
    samples, settings = [], replace(parameters.settings(), ridge=True)
    for number, part in enumerate(parts):
        progress(0.1 * number / len(parts), f"Reading {part.session.name}")
        frames, folds = prepared(part, parameters)
        description = describe(chosen(frames, parameters, derived=True))
        design = Design(frames.gaze, [exo_block(chosen(frames, parameters), settings)])
        exo_trainers = trainers(design, folds, frames.rate_hz)
        samples.append(extended.sample(frames, description, folds, len(parts), exo_trainers))
    models: list[list[list[extended.Adapted]]] = [[[] for _ in learners] for _ in parts]
    jobs = [(pool, fold) for pool in pools(samples, parts) for fold in range(parameters.folds)]

    def fit(job: tuple[list[int], int]) -> list[list[extended.Adapted]]:
        pool, fold = job
        lessons, layout = [samples[index].lesson(fold) for index in pool], samples[pool[0]].layout
        return [extended.fit_adapted(lessons, layout, parameters.seed, learner) for learner in learners]

    for number, ((pool, _), by_learner) in enumerate(zip(jobs, side_by_side(fit, jobs), strict=True)):
        progress(0.1 + 0.8 * (number + 1) / len(jobs), "Training the pooled model")
        for kind, fitted in enumerate(by_learner):
            for index, model in zip(pool, fitted, strict=True):
                models[index][kind].append(model)
    for number, (part, own) in enumerate(zip(parts, models, strict=True)):
        progress(0.9 + 0.1 * number / len(parts), f"Predicting {part.session.name}")
        frames, folds = prepared(part, parameters)
        description = describe(chosen(frames, parameters, derived=True))
        exo = held_out_exo(chosen(frames, parameters), folds, settings)[:, :2]
        yield frames, folds, [extended.predict_held_out(description, folds, each, exo) for each in own]
