"""The figures of the regression: the paper's Figs. 5A, 6 and 7A-C, and what each joint brings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from gazekin.core.analyses.embodied.summaries import (
    AAE,
    BOTH,
    MEASURE_LABELS,
    MODEL_COLOURS,
    MODEL_LABELS,
    PEARSON,
    R2,
    Scored,
    groups_of,
    keys_of,
    mean_points,
    over_subjects,
    summary,
)
from gazekin.core.analyses.plots import Level, Line, Link, Mark, Plot, Points, Spans
from gazekin.core.analyses.result import Figure
from gazekin.core.analyses.selection import Part
from gazekin.core.methods.regression.folds import half_maximum_width

_BASELINES: dict[str, tuple[str, Literal["dashed", "dotted"]]] = {
    "mean": ("black", "dashed"),
    "hold": ("black", "dotted"),
    "central-bias": ("grey", "dashed"),
    "uniform": ("grey", "dotted"),
}
_FOLD_PICTURES = 4
_JOINTS_SHOWN = 15


def against_horizon(name: str, horizons_s: np.ndarray, scored: Scored, *, body_known: bool) -> Figure:
    summaries = {model: summary(scored, model) for model in keys_of(scored)}
    plots = []
    for measure in (AAE, R2, PEARSON):
        marks: list[Mark] = []
        for model, (means, errors) in summaries.items():
            mean, error, label = means[:, BOTH, measure], errors[:, BOTH, measure], MODEL_LABELS[model]
            if model not in _BASELINES:
                band, alone = (mean - error, mean + error), len(horizons_s) == 1
                marks.append(
                    Line(horizons_s, mean, *band, dots=alone, label=label, colour=MODEL_COLOURS[model])
                )
            else:
                colour, style = _BASELINES[model]
                marks.append(Line(horizons_s, mean, style=style, width=1.1, label=label, colour=colour))
        limits = {AAE: (0, None), R2: (-0.4, 1), PEARSON: (0, 1)}[measure]
        plots.append(Plot(marks, "Horizon (s)", MEASURE_LABELS[measure], x_log=True, y_limits=limits))
    title = "Rollahead, body known" if body_known else "Rollahead, true forecast"
    how = (
        "As in the paper's Fig. 6, the rollahead is fed the body's observed future."
        if body_known
        else "Nothing after the start is seen: the body keeps its last pose."
    )
    return Figure(name, plots, title, f"{how} Great-circle error; mean and standard error over subjects.")


def by_group(averaged: Scored, horizon_s: float) -> Figure:
    models = keys_of(averaged)
    series = {group: (members, models) for group, members in groups_of(averaged).items()}
    ticks = [MODEL_LABELS[model] for model in models]
    plots = [
        Plot(mean_points(series, each), "", MEASURE_LABELS[each], x_ticks=ticks, y_limits=(0, None))
        for each in (AAE, PEARSON)
    ]
    caption = f"Averaged over a rollahead of {horizon_s:.3g} s with the body known (the paper's Fig. 7A-C)."
    return Figure("models_by_group", plots, "Models and baselines", caption)


def joints(gains: Sequence[tuple[Part, Mapping[str, tuple[float, float]]]]) -> Figure:
    scored = [(part, {joint: np.array(pair) for joint, pair in own.items()}) for part, own in gains]
    found = {joint: summary(scored, joint) for joint in keys_of(scored)}
    names = sorted(found, key=lambda joint: -found[joint][0].sum())[:_JOINTS_SHOWN]
    mean, error = np.array([found[joint] for joint in names]).transpose(1, 2, 0)
    marks: list[Mark] = [Level(0, colour="grey")]
    for row, (label, offset) in enumerate((("Lost without it", -0.1), ("Gained with it alone", 0.1))):
        bars = mean[row] - error[row], mean[row] + error[row]
        marks.append(Points(np.arange(len(names)) + offset, mean[row], *bars, size=6, label=label))
    caption = "A joint whose neighbours can stand in for it loses little, even if it predicts well alone."
    return Figure(
        "joints", [Plot(marks, "", "Held-out R²", x_ticks=names)], "What each joint brings to Exo", caption
    )


def autocorrelation(curves: Sequence[tuple[Part, np.ndarray]], rate_hz: float) -> Figure:
    mean, error = over_subjects(curves)
    lags_s = np.arange(len(mean)) / rate_hz
    marks: list[Mark] = [Level(0.5, colour="grey")]
    for column, axis in enumerate(("Horizontal", "Vertical")):
        curve, width = mean[:, column], half_maximum_width(mean[:, column], rate_hz)
        label = f"{axis}, width {1000 * width:.0f} ms" if np.isfinite(width) else axis
        marks.append(Line(lags_s, curve, curve - error[:, column], curve + error[:, column], label=label))
    caption = (
        "Full width at half maximum; the paper has 600 ms horizontally and 780 ms vertically. The gap between "
        "training and test must be longer than this curve takes to reach zero."
    )
    return Figure(
        "autocorrelation", [Plot(marks, "Lag (s)", "Correlation")], "Autocorrelation of gaze", caption
    )


def folds(sessions: Sequence[tuple[Part, Sequence[tuple[np.ndarray, np.ndarray]]]]) -> Figure:
    plots = []
    for part, spans in sessions[:_FOLD_PICTURES]:
        start, end = spans[0][1][0, 0], spans[-1][1][-1, 1]
        count = len(spans)
        marks: list[Mark] = [Spans(range(count), [start] * count, [end] * count, label="Gap", colour="grey")]
        for kind, label in enumerate(("Training", "Test")):
            rows = [(number, *span) for number, fold in enumerate(spans) for span in fold[kind]]
            links = [Link(part.session.name, float(first)) for _, first, _ in rows]
            numbers, starts, ends = np.array(rows).T
            marks.append(Spans(numbers, starts, ends, label=label, colour=kind, links=links))
        ticks = [str(number + 1) for number in range(count)]
        plots.append(Plot(marks, "Session time (s)", "Fold", part.session.name, y_ticks=ticks))
    shown = (
        f" The first {_FOLD_PICTURES} of {len(sessions)} sessions." if len(sessions) > _FOLD_PICTURES else ""
    )
    return Figure("folds", plots, "Folds and gaps", f"A gap neither trains nor tests.{shown}")
