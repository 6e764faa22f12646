"""`regression`: gaze from its own past, from the body, or from both, against the horizon."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.embodied import pooled, regression_figures
from gazekin.core.analyses.embodied.inputs import chosen, prepared
from gazekin.core.analyses.embodied.parameters import LAGS, METHODS, PRESETS, FitParameters
from gazekin.core.analyses.embodied.showing import View, skeleton_names, view_items, view_of
from gazekin.core.analyses.embodied.summaries import (
    AAE,
    BOTH,
    DEFINITIONS,
    MODEL_LABELS,
    PAIRED_CAPTION,
    R2,
    Scored,
    keys_of,
    known_mean,
    paired_rows,
    score_columns,
    summary,
)
from gazekin.core.analyses.head_turning import lag_of
from gazekin.core.analyses.result import Item, JointWeights, Note, Table
from gazekin.core.analyses.selection import Part
from gazekin.core.errors import GazekinError
from gazekin.core.methods.regression.folds import Fold, autocorrelation, half_maximum_width
from gazekin.core.methods.regression.frames import Frames
from gazekin.core.methods.regression.linear import LINEAR_MODELS, cross_validate, score_body_model
from gazekin.core.methods.regression.scores import AXES
from gazekin.core.methods.regression.sweeps import joint_gains
from gazekin.core.progress import Progress, portion

AUTOCORRELATION_S = 5.0
LATE_S = 0.06


@dataclass(frozen=True)
class _Models:
    models: tuple[str, ...] = parameter(
        LINEAR_MODELS,
        "Models",
        choices=(*LINEAR_MODELS, "extended"),
        help="Auto: gaze from its past. Exo: from the body. AutoExo: from both. Extended: our best from the body.",
    )


@dataclass(frozen=True)
class RegressionParameters(FitParameters, _Models):
    horizon: float = parameter(10.0, "Longest horizon", "s", low=0, high=60, advanced=True)

    def __post_init__(self) -> None:
        if not self.models:
            raise GazekinError("Choose at least one model (--models).")


@dataclass(frozen=True, eq=False)
class Scores:
    """One session's part of the result. Scores are horizons × axes × measures, by model."""

    horizons_s: np.ndarray
    body_known: dict[str, np.ndarray]
    forecast: dict[str, np.ndarray]
    unstable: dict[str, list[int]]
    folds_s: list[tuple[np.ndarray, np.ndarray]]
    """Each fold's training and test spans, in session time."""
    autocorrelation: np.ndarray
    joint_gains: dict[str, tuple[float, float]]
    view: View | None
    late_s: float
    """How late the gaze still is against the head, where its counter-rotation shows that; else 0."""


Done = list[tuple[Part, Scores]]


def step(part: Part, parameters: RegressionParameters, progress: Progress) -> Scores:
    return scores_of(part, *prepared(part, parameters), parameters, progress)


def scores_of(
    part: Part, whole: Frames, folds: list[Fold], parameters: RegressionParameters, progress: Progress
) -> Scores:
    frames, settings = chosen(whole, parameters), parameters.settings(parameters.horizon)
    models = [model for model in LINEAR_MODELS if model in parameters.models]
    found = cross_validate(frames, folds, settings, models, progress=portion(progress, 0, 0.8))
    shown = next(model for model in ("extended", "exo", "autoexo", "auto") if model in parameters.models)
    edges = np.r_[frames.times, frames.times[-1] + 1 / frames.rate_hz]
    return Scores(
        found.steps / frames.rate_hz,
        found.body_known,
        found.forecast,
        found.unstable,
        [(edges[np.array(fold.train)], edges[np.array(fold.test)]) for fold in folds],
        autocorrelation(frames.gaze, round(AUTOCORRELATION_S * frames.rate_hz)),
        {} if shown == "auto" else joint_gains(frames, folds, settings),
        view_of(part, frames, found.predicted[shown], shown) if shown in found.predicted else None,
        lag.seconds - parameters.gaze_delay / 1000 if (lag := lag_of(part.session)) else 0.0,
    )


def with_extended(
    part: Part,
    scores: Scores,
    frames: Frames,
    folds: list[Fold],
    predicted: np.ndarray,
    parameters: RegressionParameters,
) -> Scores:
    """A session's scores with the extended model's added before the baselines, and shown in place of Exo."""
    own = score_body_model(
        chosen(frames, parameters), folds, parameters.settings(parameters.horizon), predicted[:, :2]
    )
    every = scores.body_known | {"extended": own}
    ordered = {model: every[model] for model in MODEL_LABELS if model in every}
    return replace(scores, body_known=ordered, view=view_of(part, frames, predicted, "extended"))


def combine(done: Done, parameters: RegressionParameters, progress: Progress) -> Iterator[Item]:
    if "extended" in parameters.models:
        predictions = pooled.held_out([part for part, _ in done], parameters, progress)
        done = [
            (part, with_extended(part, scores, frames, folds, predicted, parameters))
            for (part, scores), (frames, folds, (predicted,)) in zip(done, predictions, strict=True)
        ]
    return report(done, parameters)


def report(done: Done, parameters: RegressionParameters) -> Iterator[Item]:
    horizons = done[0][1].horizons_s
    known = [(part, scores.body_known) for part, scores in done]
    blind = [(part, scores.forecast) for part, scores in done]
    averaged = [
        (part, {model: over_the_rollahead(own, horizons) for model, own in each.items()})
        for part, each in known
    ]
    yield from _notes(done, known)
    yield regression_figures.against_horizon("error_by_horizon", horizons, known, body_known=True)
    yield regression_figures.against_horizon("forecast_by_horizon", horizons, blind, body_known=False)
    yield regression_figures.by_group(averaged, horizons[-1])
    if gains := [(part, scores.joint_gains) for part, scores in done if scores.joint_gains]:
        yield regression_figures.joints(gains)
    yield regression_figures.autocorrelation(
        [(part, scores.autocorrelation) for part, scores in done], parameters.rate
    )
    yield regression_figures.folds([(part, scores.folds_s) for part, scores in done])
    yield _score_table("scores", "Scores, body known", horizons, known)
    yield _score_table("forecast_scores", "Scores, true forecast", horizons, blind)
    models = keys_of(averaged)
    pairs = [
        (first, second, first, second)
        for index, first in enumerate(models)
        for second in models[index + 1 :]
        if first in parameters.models
    ]
    yield Table.of_rows(
        "model_tests", paired_rows(averaged, pairs), "Paired tests between models", PAIRED_CAPTION
    )
    yield from _session_tables(done, parameters.rate)
    yield from view_items([scores.view for _, scores in done if scores.view])


def over_the_rollahead(scores: np.ndarray, horizons_s: np.ndarray) -> np.ndarray:
    """The mean over time: each scored horizon counts for the frames since the one before."""
    frames = np.diff(horizons_s, prepend=0) / horizons_s[0]
    return known_mean(np.repeat(scores, frames.round().astype(int), axis=0))


def _notes(done: Done, known: Scored) -> Iterator[Note]:
    first = [(part, {model: scores[0] for model, scores in own.items()}) for part, own in known]
    means = {model: summary(first, model)[0][BOTH] for model in keys_of(first)}
    if "exo" in means or "extended" in means:
        errors = [
            f"{MODEL_LABELS[model]} {means[model][AAE]:.1f}° (R² {means[model][R2]:z.2f})"
            for model in ("extended", "exo", "mean")
            if model in means
        ]
        yield Note(f"Held-out great-circle error from the body alone: {', '.join(errors)}.")
    for part, scores in done:
        for model, folds in scores.unstable.items():
            numbers = ", ".join(str(fold + 1) for fold in folds)
            yield Note(
                f"{part.session.name}: {MODEL_LABELS[model]} is unstable in fold {numbers}, so its rollahead would "
                "grow without bound. There it is scored one frame ahead only.",
                warning=True,
            )
    if late := [scores.late_s for _, scores in done if scores.late_s > LATE_S]:
        yield Note(
            f"In {len(late)} of {len(done)} sessions the gaze is logged about {1000 * np.median(late):.0f} ms later "
            "than the head, which makes it look easier to predict than it is. Add that to the gaze delay "
            "(--gaze-delay), or store it with each session's synchronisation.",
            warning=True,
        )
    if short := sum(np.isnan(scores.body_known["mean"][-1, BOTH, AAE]) for _, scores in done):
        yield Note(
            f"In {short} of {len(done)} sessions no test block holds the longest horizon, so their curves end "
            "early. Fewer folds make longer blocks."
        )


def _score_table(name: str, title: str, horizons_s: np.ndarray, scored: Scored) -> Table:
    blocks = []
    for part, own in scored:
        for model, scores in own.items():
            reached = np.isfinite(scores[:, BOTH, AAE])
            where = {"session": part.session.name, "model": model}
            horizon = np.repeat(horizons_s[reached].round(6), len(AXES))
            blocks.append(where | {"horizon_s": horizon} | score_columns(scores[reached]))
    definitions = {"horizon_s": "Time since the last true gaze. The shortest, one frame, is the open loop."}
    return Table.of_blocks(name, blocks, title, definitions=definitions | DEFINITIONS)


def _session_tables(done: Done, rate_hz: float) -> Iterator[Item]:
    widths = [
        {"session": part.session.name, "axis": axis, "fwhm_ms": 1000 * half_maximum_width(column, rate_hz)}
        for part, scores in done
        for axis, column in zip(AXES, scores.autocorrelation.T, strict=False)
    ]
    yield Table.of_rows(
        "autocorrelation_widths", widths, "Width of the gaze's autocorrelation at half maximum"
    )
    joints = []
    for part, scores in done:
        if scores.joint_gains:
            names = skeleton_names(part.session, list(scores.joint_gains))
            weights = dict(zip(names, (sum(pair) / 2 for pair in scores.joint_gains.values()), strict=True))
            yield JointWeights(part.session.name, "Held-out R² that the joint brings", weights)
        for joint, (lost, alone) in scores.joint_gains.items():
            joints.append(
                {
                    "session": part.session.name,
                    "joint": joint,
                    "r2_lost_without": lost,
                    "r2_gained_alone": alone,
                }
            )
    if joints:
        yield Table.of_rows("joint_gains", joints, "What each joint brings to Exo")


REGRESSION = Analysis(
    name="regression",
    title="Gaze from the body",
    group="Embodied saliency",
    about=(
        "Predicts eye-in-head gaze from its own past (Auto), from the body (Exo) or from both (AutoExo), and "
        "plots the error against how far ahead it predicts. Every score and every predicted gaze comes from a "
        "fold that did not see that moment. A model is useful where it beats the training mean."
    ),
    parameters=RegressionParameters,
    step=step,
    combine=combine,
    needs=("gaze", "body"),
    presets=PRESETS,
    methods=f"{METHODS} {LAGS} The models ({{models}}) were rolled ahead for up to {{horizon}} s from every "
    "test frame.",
)
