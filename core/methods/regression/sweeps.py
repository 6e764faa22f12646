"""The sweeps of the paper's Figs. 7 and 8, and what each joint brings. Each is a sub-block of one Gram matrix."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import get_args

import numpy as np

from gazekin.core.methods.cores import side_by_side
from gazekin.core.methods.regression.channels import JOINT_SETS, Channel, by_joint, joint_set
from gazekin.core.methods.regression.design import MOST_COLUMNS, Design
from gazekin.core.methods.regression.folds import Fold
from gazekin.core.methods.regression.frames import Features, Frames, body_signals
from gazekin.core.methods.regression.linear import (
    BODY,
    LINEAR_MODELS,
    MODEL_BLOCKS,
    HeldOutBlock,
    Settings,
    model_columns,
    paper_design,
    settings_design,
)
from gazekin.core.methods.regression.scores import Tally, score
from gazekin.core.methods.regression.solve import Trainer, held_out, predict_all, trainers
from gazekin.core.progress import Progress, silent

LOG_LAGS = (1, 2, 4, 8, 16, 32)
LAG_SETS = {**{str(count): tuple(range(1, count + 1)) for count in range(1, 16)}, "log": LOG_LAGS}
WIDE = 600
"""From this many columns on, the lag sweep chooses its penalties on one inner fold, in single precision."""

CLOSED_LOOP_S = 1.0
"""The horizon at which the lag sweep scores the closed loop."""


def joint_sweep(
    frames: Frames, folds: Sequence[Fold], settings: Settings, picked: Sequence[Channel] = ()
) -> dict[tuple[str, str], np.ndarray]:
    """Exo's scores (axes × measures) for each joint set that the body has, from rotation, velocity and both."""
    sets = {name: joint_set(frames.channels, name) for name in JOINT_SETS}
    sets["picked"] = [frames.channels.index(channel) for channel in picked]
    if not sets["hands"] or sets["hands"] == sets["all"]:
        del sets["all-with-fingers"]
    for name in ("head-spine-hips", "head-arms"):
        if not sets["head"] or sets[name] == sets["head"]:
            del sets[name]
    signals = body_signals(frames, "both")
    lags = range(1, settings.gaze_lags + 1), range(1, settings.body_lags + 1)
    design = paper_design(frames, signals, *lags)
    choices = {
        (name, features): design.columns(BODY, signals=signals.pick(channels, features))
        for name, channels in sets.items()
        for features in get_args(Features)
        if channels
    }
    predicted = held_out(design, folds, frames.rate_hz, list(choices.values()), ridge=settings.ridge)
    return {key: score(frames.gaze, gaze) for key, gaze in zip(choices, predicted, strict=True)}


def lag_sweep(
    frames: Frames, folds: Sequence[Fold], settings: Settings, progress: Progress = silent
) -> dict[tuple[str, str], np.ndarray]:
    """Scores (open and closed loop × axes × measures) by model and set of lags, all on the same frames.

    A model with fewer lags is the leading block of one with more, so one factorisation serves 1 to 15.
    A body too wide for all the lags at once gets as many of the shorter sets as fit.
    """
    signals = body_signals(frames, settings.features)
    room = MOST_COLUMNS // (signals.values.shape[1] + 2)
    counts = range(1, min(15, max(room, 1)) + 1)
    with_log = room >= 17
    lags = sorted({*counts, *(LOG_LAGS if with_log else ())})
    design = paper_design(frames, signals, lags, lags)
    steps = np.unique([1, max(2, round(CLOSED_LOOP_S * frames.rate_hz))])
    tallies: dict[tuple[str, str], Tally] = defaultdict(lambda: Tally(len(steps)))

    def scored(trainer: Trainer) -> dict[tuple[str, str], Tally]:
        fits = {}
        for model in LINEAR_MODELS:
            columns = _by_lag(design, model, counts)
            sizes = [len(columns) * count // len(counts) for count in counts]
            for count, fit in zip(counts, trainer.fit_nested(columns, sizes), strict=True):
                fits[model, str(count)] = fit
            if with_log:
                columns = _by_lag(design, model, LOG_LAGS)
                (fits[model, "log"],) = trainer.fit_nested(columns, [len(columns)])
        block = HeldOutBlock(design, trainer.fold, steps)
        drives = predict_all(list(fits.values()), block.body_inputs(trainer))
        own = {key: Tally(len(steps)) for key in fits}
        for (key, fit), drive in zip(fits.items(), drives, strict=True):
            block.score(own[key], fit, drive.T)
        return own

    progress(0, "Lag sweep")
    each_fold = trainers(design, folds, frames.rate_hz, ridge=settings.ridge, rough=design.width >= WIDE)
    for number, own in enumerate(side_by_side(scored, each_fold)):
        progress((number + 1) / (len(folds) + 1), "Lag sweep")
        for key, tally in own.items():
            tallies[key].include(tally)
    return {key: tally.scores() for key, tally in tallies.items()}


def joint_gains(frames: Frames, folds: Sequence[Fold], settings: Settings) -> dict[str, tuple[float, float]]:
    """For each joint, the held-out R² that Exo loses without it, and that it gains over the mean with it alone.

    The first is small for a joint whose neighbours can stand in for it, which is why both are given.
    """
    design, signals = settings_design(frames, settings)
    everything = model_columns(design, "exo")
    joints = {
        joint: design.columns(BODY, signals=signals.pick(channels, "both"))
        for joint, channels in by_joint(frames.channels).items()
    }
    choices = [everything, everything[:0]]
    for columns in joints.values():
        choices += [np.setdiff1d(everything, columns), columns]

    def squared_errors(trainer: Trainer) -> np.ndarray:
        penalty, rows = trainer.fit(everything).penalty, design.rows(trainer.fold.test)
        # An infinite penalty leaves the training mean.
        (no_model,) = trainer.fit_with(everything[:1], 1e30)
        fits = [trainer.fit_with(columns, penalty)[0] if len(columns) else no_model for columns in choices]
        return np.sum((predict_all(fits, trainer.inputs(rows)) - frames.gaze[rows]) ** 2, axis=1)

    each_fold = trainers(design, folds, frames.rate_hz, ridge=settings.ridge)
    errors = np.sum(list(side_by_side(squared_errors, each_fold)), axis=0)
    gaze = np.vstack([frames.gaze[design.rows(fold.test)] for fold in folds])
    varies = gaze.var(axis=0) > 1e-9
    whole, mean, *rest = np.mean(errors[:, varies] / (len(gaze) * gaze.var(axis=0)[varies]), axis=1)
    pairs = zip(joints, rest[::2], rest[1::2], strict=True)
    return {joint: (float(without - whole), float(mean - alone)) for joint, without, alone in pairs}


def _by_lag(design: Design, model: str, lags: Sequence[int]) -> np.ndarray:
    return np.concatenate([design.columns(block, [lag]) for lag in lags for block in MODEL_BLOCKS[model]])
