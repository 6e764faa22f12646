"""`embodied-saliency`: the whole paper and what goes beyond it in one run, with the paper's values beside ours."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.embodied import against_image, extensions, regression, sweeps, transfer
from gazekin.core.analyses.embodied.inputs import chosen, prepared
from gazekin.core.analyses.embodied.parameters import LAGS, METHODS, PRESETS, FitParameters
from gazekin.core.analyses.embodied.showing import mode_track
from gazekin.core.analyses.embodied.summaries import (
    AAE,
    BOTH,
    MODEL_LABELS,
    PEARSON,
    R2,
    RMSE,
    Scored,
    keys_of,
    over_subjects,
    summary,
)
from gazekin.core.analyses.result import Figure, Item, Note, Table
from gazekin.core.analyses.selection import Part
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.methods.regression.folds import half_maximum_width
from gazekin.core.methods.regression.linear import LINEAR_MODELS
from gazekin.core.methods.regression.sweeps import lag_sweep
from gazekin.core.progress import Progress, portion

P = TypeVar("P")

Finding = tuple[str, str, str]
"""What was measured, the paper's value, and ours."""


@dataclass(frozen=True)
class PaperParameters(FitParameters):
    beyond: bool = parameter(
        True,
        "Go beyond the paper",
        help="Also the extensions, the extended model, unseen subjects and image saliency.",
    )

    def like(self, other: type[P]) -> P:
        return other(**{name: value for name, value in vars(self).items() if name != "beyond"})


@dataclass(frozen=True, eq=False)
class Everything:
    scores: regression.Scores
    joints: sweeps.Sweep
    lags: sweeps.Sweep | str
    """Or why the lags could not be swept."""
    extended: extensions.Extended | None


Done = list[tuple[Part, Everything]]


def step(part: Part, parameters: PaperParameters, progress: Progress) -> Everything:
    frames, folds = prepared(part, parameters)
    own = parameters.like(regression.RegressionParameters)
    scores = regression.scores_of(part, frames, folds, own, portion(progress, 0, 0.2))
    progress(0.2, "Joint sets")
    joints = sweeps.sweep_joints(frames, folds, parameters)
    lags: sweeps.Sweep | str
    try:
        lags = lag_sweep(
            chosen(frames, parameters), folds, parameters.settings(), portion(progress, 0.3, 0.6)
        )
    except MissingData as reason:
        lags = str(reason)
    extended = (
        extensions.extend(frames, folds, parameters, portion(progress, 0.6, 1)) if parameters.beyond else None
    )
    return Everything(scores, joints, lags, extended)


def combine(done: Done, parameters: PaperParameters, progress: Progress) -> Iterator[Item]:
    scores = [(part, each.scores) for part, each in done]
    beyond: list[Item] = []
    if parameters.beyond:
        scores, beyond = _beyond(done, parameters, progress)
    joints = [(part, each.joints) for part, each in done]
    lags = [(part, each.lags) for part, each in done if not isinstance(each.lags, str)]
    findings = [*_model_findings(scores, parameters.rate), *_sweep_findings(joints, lags)]
    yield Table(
        "paper_and_ours",
        dict(zip(("finding", "paper", "ours"), zip(*findings, strict=True), strict=True)),
        "The paper's values beside ours",
        "The paper recorded 51 suit angles in daily life, so expect other values from other bodies and tasks. Its "
        "error is compared with our mean of the two axes, and its R² with our squared correlation.",
    )
    yield from regression.report(scores, parameters.like(regression.RegressionParameters))
    yield from sweeps.joint_report(joints, parameters, progress)
    if lags:
        yield from sweeps.lag_report(lags, parameters, progress)
    for part, each in done:
        if isinstance(each.lags, str):
            yield Note(f"{part.session.name} is left out of the lag sweep. {each.lags}")
    yield from beyond


def _beyond(
    done: Done, parameters: PaperParameters, progress: Progress
) -> tuple[regression.Done, list[Item]]:
    """The regression's scores with the extended model's, and the items that the paper has no figure for."""
    extended = [(part, each.extended) for part, each in done if each.extended]
    own, for_image = (
        parameters.like(regression.RegressionParameters),
        parameters.like(against_image.ComparisonParameters),
    )
    scores, compared = [], []
    items: list[Item] = []
    pooled = extensions.pool(extended, parameters, portion(progress, 0, 0.7))
    for (part, each), (frames, folds, predicted) in zip(done, pooled, strict=True):
        scores.append((part, regression.with_extended(part, each.scores, frames, folds, predicted, own)))
        if each.extended and each.extended.modes is not None:
            items.append(mode_track(part, frames, each.extended.modes))
        if against_image.has_egovideo(part):
            try:
                stage = portion(progress, 0.7, 0.7)
                compared.append(
                    (part, against_image.compare(part, frames, folds, predicted, for_image, stage))
                )
            except GazekinError as reason:
                items.append(
                    Note(f"{part.session.name} is not compared with image saliency. {reason}", warning=True)
                )
    items += extensions.report(extended)
    if compared:
        items += against_image.report(compared)
    if len({part.subject for part, _ in done}) > 1:
        try:
            unseen = list(
                transfer.leave_one_subject_out(
                    [(part, None) for part, _ in done], parameters, portion(progress, 0.7, 1)
                )
            )
        except MissingData as reason:
            unseen = [Note(str(reason))]
        # The tracks and moments on show stay those of the model above.
        items += [
            item
            for item in unseen
            if isinstance(item, Note | Figure) or getattr(item, "name", "") == "subject_scores"
        ]
    return scores, items


def _model_findings(scores: regression.Done, rate_hz: float) -> Iterator[Finding]:
    known, horizons = [(part, each.body_known) for part, each in scores], scores[0][1].horizons_s
    means = {model: summary(known, model)[0] for model in keys_of(known)}
    exo, bias = means["exo"][0], means["central-bias"][0]
    yield "Exo's mean error on one axis", "4 to 4.5°", f"{exo[:BOTH, AAE].mean():.1f}°"
    yield "Exo's R² (squared correlation)", "0.35 to 0.425", f"{exo[BOTH, PEARSON]:.3f}"
    yield "Exo's ordinary R²", "not given", f"{exo[BOTH, R2]:.3f}"
    if "extended" in means:
        yield "The extended model's ordinary R²", "not built", f"{means['extended'][0, BOTH, R2]:.3f}"
    excess = bias[:BOTH, AAE].mean() / exo[:BOTH, AAE].mean() - 1
    yield "Central bias's error, above Exo's", "200 to 300%", f"{excess:.0%}"
    for label, paper, start, end in (
        ("under 200 ms", "Auto", 0, 0.199),
        ("200 ms to 2 s", "AutoExo", 0.199, 2),
        ("2 to 10 s", "Exo", 2, 10),
    ):
        spans = np.diff(horizons, prepend=0) * ((horizons > start) & (horizons <= end))
        spans = spans * np.isfinite(means["mean"][:, BOTH, AAE])
        if spans.any():
            errors = {
                model: np.average(means[model][spans > 0, BOTH, AAE], weights=spans[spans > 0])
                for model in LINEAR_MODELS
            }
            ranked = sorted((error, model) for model, error in errors.items() if np.isfinite(error))
            yield (
                f"Best model, {label}",
                paper,
                ", ".join(f"{MODEL_LABELS[model]} {error:.2f}°" for error, model in ranked),
            )
    curves, _ = over_subjects((part, each.autocorrelation) for part, each in scores)
    for column, (axis, r2, rmse, width) in enumerate(
        (("horizontal", "0.35", "8°", 600), ("vertical", "0.22", "10.1°", 780))
    ):
        last = means["autoexo"][-1, column]
        if np.isfinite(last[RMSE]):
            yield (
                f"AutoExo's plateau, {axis}",
                f"R² {r2}, RMSE {rmse}",
                f"R² {last[PEARSON]:.2f}, RMSE {last[RMSE]:.1f}°",
            )
        ours = half_maximum_width(curves[:, column], rate_hz)
        yield (
            f"Autocorrelation width, {axis}",
            f"{width} ms",
            f"{1000 * ours:.0f} ms" if np.isfinite(ours) else "none",
        )


def _sweep_findings(joints: Scored, lags: Scored) -> Iterator[Finding]:
    fits = {
        name: summary(joints, (name, kind))[0][BOTH, PEARSON]
        for name, kind in keys_of(joints)
        if kind == "rotation"
    }
    with_head = [r2 for name, r2 in fits.items() if name.startswith("head")]
    without = [r2 for name, r2 in fits.items() if name in ("arms", "legs", "hands")]
    if with_head and without:
        verdict = "yes" if min(with_head) > max(without) else "no"
        ours = f"{verdict}: R² at least {min(with_head):.2f} with, at most {max(without):.2f} without"
        yield "Joint sets with the head beat those without", "yes", ours
    errors = {
        name: summary(lags, (model, name))[0][0, BOTH, RMSE]
        for model, name in keys_of(lags)
        if model == "autoexo"
    }
    if enough := [name for name, error in errors.items() if error <= 1.02 * min(errors.values())]:
        yield "Lags that AutoExo needs", "2", f"{enough[0]} (within 2% of the least open-loop error)"


EMBODIED_SALIENCY = Analysis(
    name="embodied-saliency",
    title="Embodied saliency",
    group="Embodied saliency",
    about=(
        "Everything in Abbott, Harston and Faisal's paper on the selection, with their values beside ours: the three "
        "linear models against the horizon, joint sets and lags. Then the extensions, the extended model, unseen "
        "subjects and, where there is an egovideo, the comparison with image saliency."
    ),
    parameters=PaperParameters,
    step=step,
    combine=combine,
    needs=("gaze", "body"),
    presets=PRESETS,
    methods=f"{METHODS} {LAGS} They were rolled ahead for up to 10 s from every test frame, and fitted again "
    "for each joint set and for 1 to 15 lags.",
)
