"""`joint-sweep` and `lag-sweep`: the paper's Figs. 7E-F and 8."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gazekin.core.analyses.declaration import Analysis
from gazekin.core.analyses.embodied.inputs import chosen, prepared, recorded
from gazekin.core.analyses.embodied.parameters import METHODS, PRESETS, FitParameters
from gazekin.core.analyses.embodied.summaries import (
    AAE,
    BOTH,
    DEFINITIONS,
    MEASURE_LABELS,
    MODEL_COLOURS,
    MODEL_LABELS,
    PAIRED_CAPTION,
    PEARSON,
    R2,
    RMSE,
    Scored,
    groups_of,
    keys_of,
    mean_points,
    paired_rows,
    score_columns,
    summary,
)
from gazekin.core.analyses.plots import Level, Line, Mark, Plot, Points
from gazekin.core.analyses.result import Figure, Item, Note, Table
from gazekin.core.analyses.selection import Part
from gazekin.core.methods.regression.channels import JOINT_SETS
from gazekin.core.methods.regression.folds import Fold
from gazekin.core.methods.regression.frames import Frames
from gazekin.core.methods.regression.linear import LINEAR_MODELS, cross_validate
from gazekin.core.methods.regression.sweeps import CLOSED_LOOP_S, LAG_SETS, joint_sweep, lag_sweep
from gazekin.core.progress import Progress

Sweep = dict[tuple[str, str], np.ndarray]

FEATURES = ("rotation", "velocity", "both")
CHANCE = ("mean", "central-bias")


def sweep_joints(frames: Frames, folds: list[Fold], parameters: FitParameters) -> Sweep:
    """Scores by joint set and features. Baselines are filed under their name and no features."""
    settings, body = parameters.settings(), recorded(frames)
    picked = chosen(frames, parameters).channels if parameters.joints else ()
    baselines = cross_validate(body.only([0]), folds, settings, (), forecasts=False).body_known
    return joint_sweep(body, folds, settings, picked) | {(name, ""): baselines[name][0] for name in CHANCE}


def joint_step(part: Part, parameters: FitParameters, progress: Progress) -> Sweep:
    return sweep_joints(*prepared(part, parameters), parameters)


def joint_report(done: Scored, parameters: FitParameters, progress: Progress) -> Iterator[Item]:
    sets = [name for name in (*JOINT_SETS, "picked") if (name, "both") in keys_of(done)]
    ticks = [name.replace("-with-", "-").replace("-", " + ").capitalize() for name in sets]
    plots = []
    for group, members in groups_of(done).items():
        series = {
            features.capitalize(): (members, [(name, features) for name in sets]) for features in FEATURES
        }
        for measure in (AAE, PEARSON):
            marks = mean_points(series, measure)
            for name, colour in zip(CHANCE, ("black", "grey"), strict=True):
                level = summary(members, (name, ""))[0][BOTH, measure]
                marks.append(Level(level, label=MODEL_LABELS[name], colour=colour))
            title = "" if group == "all" else group
            plots.append(Plot(marks, "", MEASURE_LABELS[measure], title, ticks, y_limits=(0, None)))
    caption = "Exo from each set of joints (the paper's Fig. 7E-F). Mean and standard error over subjects."
    yield Figure("joint_sets", plots, "Joint sets", caption, columns=2)
    blocks = [
        {"session": part.session.name, "joint_set": name, "features": features} | score_columns(scores)
        for part, own in done
        for (name, features), scores in own.items()
    ]
    yield Table.of_blocks("joint_set_scores", blocks, "Scores by joint set", definitions=DEFINITIONS)
    keys = [*((name, "rotation") for name in sets), *((name, "") for name in CHANCE)]
    pairs = [(a, b, a[0], b[0]) for index, a in enumerate(keys[: len(sets)]) for b in keys[index + 1 :]]
    yield Table.of_rows(
        "joint_set_tests", paired_rows(done, pairs), "Paired tests between joint sets", PAIRED_CAPTION
    )


def lag_step(part: Part, parameters: FitParameters, progress: Progress) -> Sweep:
    frames, folds = prepared(part, parameters)
    return lag_sweep(chosen(frames, parameters), folds, parameters.settings(), progress)


def lag_report(done: Scored, parameters: FitParameters, progress: Progress) -> Iterator[Item]:
    lags = [name for name in LAG_SETS if all(("exo", name) in own for _, own in done)]
    if len(lags) < len(LAG_SETS):
        yield Note(
            f"These joints are too many for more than {lags[-1]} lags. Choose a smaller set for the rest."
        )
    loops = ("Open loop", f"Closed loop, {CLOSED_LOOP_S:g} s ahead")
    plots = [
        Plot(
            _lag_marks(done, lags, loop, measure),
            "Lags (frames)",
            MEASURE_LABELS[measure],
            title,
            x_ticks=lags,
        )
        for measure in (RMSE, R2)
        for loop, title in enumerate(loops)
    ]
    caption = (
        'The same number of lags for gaze and body (the paper\'s Fig. 8); "log" is 1, 2, 4, 8, 16 and 32. '
        "All are scored on the same frames. Mean and standard error over subjects."
    )
    yield Figure("lag_sweep", plots, "Number of lags", caption, columns=2)
    horizons = np.array([1, max(2, round(CLOSED_LOOP_S * parameters.rate))]) / parameters.rate
    blocks = [
        {
            "session": part.session.name,
            "model": model,
            "lags": name,
            "horizon_s": np.repeat(horizons.round(6), 3),
        }
        | score_columns(scores)
        for part, own in done
        for (model, name), scores in own.items()
    ]
    yield Table.of_blocks("lag_scores", blocks, "Scores by number of lags", definitions=DEFINITIONS)


def _lag_marks(done: Scored, lags: list[str], loop: int, measure: int) -> list[Mark]:
    marks: list[Mark] = []
    counted = len(lags) - ("log" in lags)
    for model in LINEAR_MODELS:
        mean, error = np.array([summary(done, (model, name)) for name in lags])[:, :, loop, BOTH, measure].T
        curve, colour = (
            np.array([np.arange(len(lags)), mean, mean - error, mean + error]),
            MODEL_COLOURS[model],
        )
        x, y, low, high = curve[:, :counted]
        marks.append(Line(x, y, low, high, dots=True, label=MODEL_LABELS[model], colour=colour))
        x, y, low, high = curve[:, counted:]
        marks.append(Points(x, y, low, high, colour=colour))
    return marks


JOINT_SWEEP = Analysis(
    name="joint-sweep",
    title="Which joints predict gaze",
    group="Embodied saliency",
    about=(
        "Fits Exo to each set of joints, from their angles, their velocities or both, by scenario. Joints that you "
        "pick are added as a set of their own. In the paper, sets with the head beat those without."
    ),
    parameters=FitParameters,
    step=joint_step,
    combine=joint_report,
    needs=("gaze", "body"),
    presets=PRESETS,
    methods=f"{METHODS} They had {{body_lags}} lags of each joint set's angles, velocities or both. Sets were "
    "compared by paired t-tests on subjects' means.",
)

LAG_SWEEP = Analysis(
    name="lag-sweep",
    title="How much past helps",
    group="Embodied saliency",
    about="Fits the three linear models with 1 to 15 lags, and with log-spaced lags. The paper found two enough.",
    parameters=FitParameters,
    step=lag_step,
    combine=lag_report,
    needs=("gaze", "body"),
    presets=PRESETS,
    methods=f"{METHODS} They had 1 to 15 lags, or log-spaced lags, and were scored on the same frames.",
)
