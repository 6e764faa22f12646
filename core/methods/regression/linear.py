"""Auto, Exo and AutoExo against their baselines: y[t] = c + Σ Φi y[t−i] + Σ Θj x[t−j], cross-validated."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gazekin.core.methods.cores import side_by_side
from gazekin.core.methods.regression import rollahead
from gazekin.core.methods.regression.design import Block, Design
from gazekin.core.methods.regression.folds import Fold
from gazekin.core.methods.regression.frames import Features, Frames, Signals, body_signals
from gazekin.core.methods.regression.scores import Tally
from gazekin.core.methods.regression.solve import Fit, Trainer, trainers
from gazekin.core.progress import Progress, silent

GAZE, BODY = 0, 1
"""The blocks of the paper's design."""

MODEL_BLOCKS = {"auto": [GAZE], "exo": [BODY], "autoexo": [GAZE, BODY]}
LINEAR_MODELS = tuple(MODEL_BLOCKS)


@dataclass(frozen=True)
class Settings:
    """Without `ridge`, the fit is the paper's: Moore-Penrose, and inputs are not clipped."""

    gaze_lags: int = 2
    body_lags: int = 2
    features: Features = "rotation"
    ridge: bool = True
    horizon_s: float = 10.0
    seed: int = 0
    every_frame: bool = False


@dataclass(eq=False)
class Evaluation:
    """Scores by model, each horizons × axes × measures. The first horizon, one frame, is the open loop."""

    steps: np.ndarray
    body_known: dict[str, np.ndarray] = field(default_factory=dict)
    forecast: dict[str, np.ndarray] = field(default_factory=dict)
    predicted: dict[str, np.ndarray] = field(default_factory=dict)
    """Held-out open-loop gaze and its standard deviation: frames × 4."""
    fits: dict[str, list[Fit]] = field(default_factory=dict)
    unstable: dict[str, list[int]] = field(default_factory=dict)
    """The folds whose recursion grows. They are scored in open loop only."""


def paper_design(
    frames: Frames, signals: Signals, gaze_lags: Sequence[int], body_lags: Sequence[int]
) -> Design:
    """One design for all three models, so that they train and are scored on the same rows."""
    blocks = [Block(frames.gaze, tuple(gaze_lags), free=True), Block(signals.values, tuple(body_lags))]
    return Design(frames.gaze, blocks)


def settings_design(frames: Frames, settings: Settings) -> tuple[Design, Signals]:
    signals = body_signals(frames, settings.features)
    lags = range(1, settings.gaze_lags + 1), range(1, settings.body_lags + 1)
    return paper_design(frames, signals, *lags), signals


def model_columns(design: Design, model: str) -> np.ndarray:
    return np.concatenate([design.columns(block) for block in MODEL_BLOCKS[model]])


class HeldOutBlock:
    """One fold's test frames. A rollahead starts and ends inside them, and every model is scored on the same pairs."""

    def __init__(self, design: Design, fold: Fold, steps: np.ndarray) -> None:
        (self.first, self.stop), *_ = design.inside(fold.test) or [(design.back, design.back)]
        self.design, self.steps = design, steps
        self.frames = slice(self.first, self.stop)
        self.true = design.targets[self.frames].T
        self.driven = design.complete[BODY][self.frames]
        starts = design.complete[GAZE][self.frames] & self.driven
        self.scored = rollahead.scored_pairs(starts, np.isfinite(self.true).all(axis=0), self.driven, steps)

    def body_inputs(self, trainer: Trainer) -> np.ndarray:
        """The design's rows with the gaze's columns, and frames without a body, as 0."""
        inputs = trainer.inputs(np.arange(self.first, self.stop))
        inputs[:, self.design.free] = 0
        inputs[~self.driven] = 0
        return inputs

    def recursion(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        """The companion matrix and the true state before each frame. Exo's matrix is all zero."""
        lags = self.design.blocks[GAZE].lags
        feedback = fit.weights[self.design.columns(GAZE)]
        used = 1 + int(np.flatnonzero(feedback.any(axis=1)).max(initial=0)) // 2
        states = rollahead.past(self.design.targets, self.first, self.stop, lags[used - 1])
        return rollahead.companion(feedback, lags[:used]), states

    def score(self, tally: Tally, fit: Fit, drive: np.ndarray) -> tuple[np.ndarray, bool]:
        """Add a fit's rollahead with the body known. Returns the open loop, and whether the recursion is stable."""
        matrix, states = self.recursion(fit)
        open_loop = matrix[:2] @ states + drive
        stable = rollahead.growth(matrix) < 1
        if not matrix[:2].any():
            tally.add(self.true, drive, self.scored)
        elif stable:
            tally.add(self.true, rollahead.roll_ahead(matrix, states, drive, self.steps), self.scored)
        else:
            tally.add(self.true, open_loop, self.scored[:1])
        return open_loop, stable


def cross_validate(
    frames: Frames,
    folds: Sequence[Fold],
    settings: Settings,
    models: Sequence[str] = LINEAR_MODELS,
    *,
    baselines: bool = True,
    forecasts: bool = True,
    progress: Progress = silent,
) -> Evaluation:
    """Fit the models in every fold, and roll them ahead from every test frame."""
    design, signals = settings_design(frames, settings)
    found = Evaluation(rollahead.horizon_steps(settings.horizon_s, frames.rate_hz, settings.every_frame))
    known: dict[str, Tally] = defaultdict(lambda: Tally(len(found.steps)))
    blind: dict[str, Tally] = defaultdict(lambda: Tally(len(found.steps)))
    found.predicted = {model: np.full((len(frames), 4), np.nan, np.float32) for model in models}
    rng = np.random.default_rng(settings.seed)

    def fitted(trainer: Trainer) -> tuple[Trainer, list[Fit]]:
        return trainer, [trainer.fit(model_columns(design, model)) for model in models]

    each_fold = trainers(design, folds, frames.rate_hz, ridge=settings.ridge)
    for number, (trainer, fits) in enumerate(side_by_side(fitted, each_fold)):
        progress(number / len(folds), f"Fold {number + 1} of {len(folds)}")
        block = HeldOutBlock(design, trainer.fold, found.steps)
        inputs = block.body_inputs(trainer)
        for model, fit in zip(models, fits, strict=True):
            found.fits.setdefault(model, []).append(fit)
            open_loop, stable = block.score(known[model], fit, fit.predict(inputs).T)
            shown = block.driven if model == "exo" else block.scored[0]
            found.predicted[model][block.frames][shown, :2] = open_loop.T[shown]
            found.predicted[model][block.frames][shown, 2:] = fit.spread
            if not stable:
                found.unstable.setdefault(model, []).append(number)
                blind[model].add(block.true, open_loop, block.scored[:1])
            elif forecasts and model != "auto":
                drives = _blind_drives(trainer, signals, fit, inputs)
                rolled = rollahead.forecast(*block.recursion(fit), drives, found.steps)
                blind[model].add(block.true, rolled, block.scored)
        for name, guess in _baselines(trainer, block, rng).items() if baselines else ():
            known[name].add(block.true, guess, block.scored)
    found.body_known = {name: tally.scores() for name, tally in known.items()}
    if forecasts:
        found.forecast = found.body_known | {name: blind[name].scores() for name in models if name != "auto"}
    return found


def held_out_exo(frames: Frames, folds: Sequence[Fold], settings: Settings) -> np.ndarray:
    """Exo's gaze and its standard deviation (frames × 4) wherever there is a body, also through blinks."""
    return cross_validate(frames, folds, settings, ["exo"], baselines=False, forecasts=False).predicted["exo"]


def score_body_model(
    frames: Frames, folds: Sequence[Fold], settings: Settings, gaze: np.ndarray
) -> np.ndarray:
    """Scores by horizon for held-out gaze from any model of the body alone, on the linear models' frames."""
    design, _ = settings_design(frames, settings)
    steps = rollahead.horizon_steps(settings.horizon_s, frames.rate_hz, settings.every_frame)
    tally = Tally(len(steps))
    for fold in folds:
        block = HeldOutBlock(design, fold, steps)
        predicted = gaze[block.frames].T.astype(float)
        tally.add(block.true, predicted, block.scored & np.isfinite(predicted).all(axis=0))
    return tally.scores()


def _blind_drives(trainer: Trainer, signals: Signals, fit: Fit, inputs: np.ndarray) -> np.ndarray:
    """The body term at each step after a start (steps × 2 × starts), when the body keeps its last seen pose.

    Velocities go to 0 together, once no lag is a seen frame. One at a time, they would read as a violent stop.
    """
    design, lags = trainer.design, trainer.design.blocks[BODY].lags
    seen = {lag: design.columns(BODY, [lag]) for lag in lags}
    drives = []
    for step in range(1, len(lags) + 2):
        weights = np.zeros_like(fit.weights)
        for lag in lags:
            weights[seen[max(lag - step + 1, 1)]] += fit.weights[seen[lag]]
        if step > len(lags):
            weights[seen[1][signals.is_velocity]] = 0
        drives.append((inputs @ weights + fit.intercept).T)
    return np.array(drives)


def _baselines(trainer: Trainer, block: HeldOutBlock, rng: np.random.Generator) -> dict[str, np.ndarray]:
    own, gaze = trainer.moments, slice(trainer.design.width, None)
    count = block.true.shape[1]
    covariance = own.correlation[gaze, gaze] * np.outer(own.scale[gaze], own.scale[gaze])
    last_seen = rollahead.past(trainer.design.targets, block.first, block.stop, 1)
    return {
        "mean": np.repeat(own.mean[gaze, None], count, axis=1),
        "hold": rollahead.by_target(last_seen[None], block.steps),
        "uniform": rng.uniform(own.low[gaze], own.high[gaze], (count, 2)).T,
        "central-bias": rng.multivariate_normal(own.mean[gaze], covariance, count).T,
    }
