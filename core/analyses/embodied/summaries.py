"""Scores as table rows, as means over subjects, and as the marks that several figures share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gazekin.core.analyses.plots import Mark, Points
from gazekin.core.analyses.selection import Part
from gazekin.core.methods.regression.scores import AXES, MEASURES, paired_t

BOTH = AXES.index("both")
AAE, RMSE, R2, PEARSON = range(len(MEASURES))
MEASURE_LABELS = ("Mean error (°)", "RMS error (°)", "R²", "Squared correlation")

MODEL_LABELS = {
    "auto": "Auto",
    "exo": "Exo",
    "autoexo": "AutoExo",
    "extended": "Extended",
    "mean": "Training mean",
    "hold": "Gaze stays put",
    "uniform": "Uniform",
    "central-bias": "Central bias",
}
MODEL_COLOURS: dict[str, int | str] = {"auto": "blue", "exo": "red", "autoexo": 2, "extended": 3}

DEFINITIONS = {
    "aae_deg": "Mean absolute error. For the axis 'both', the mean great-circle error.",
    "rmse_deg": "Root mean square error. For the axis 'both', of the great-circle error.",
    "r2": "1 - squared error / variance, over all of the session's test frames. For 'both', the mean of the two axes.",
    "r2_pearson": "Squared Pearson correlation, the paper's R². It forgives any offset and scale.",
}


def score_columns(scores: np.ndarray) -> dict[str, Any]:
    """Scores (… × axes × measures) as the columns axis, aae_deg, rmse_deg, r2 and r2_pearson."""
    flat = scores.reshape(-1, len(MEASURES))
    return {"axis": np.resize(np.array(AXES, object), len(flat)), **dict(zip(MEASURES, flat.T, strict=True))}


def known_mean(values: Any) -> np.ndarray:
    """The mean along the first axis of what is not NaN, without NumPy's warning where nothing is."""
    stacked = np.asarray(values, float)
    counts = np.isfinite(stacked).sum(axis=0)
    return np.nansum(stacked, axis=0) / np.where(counts > 0, counts, np.nan)


def by_subject(values: Iterable[tuple[Part, Any]]) -> dict[str, np.ndarray]:
    """Each subject's mean over their sessions."""
    grouped: dict[str, list[Any]] = {}
    for part, value in values:
        grouped.setdefault(part.subject, []).append(value)
    return {subject: known_mean(own) for subject, own in grouped.items()}


def over_subjects(values: Iterable[tuple[Part, Any]]) -> tuple[np.ndarray, np.ndarray]:
    """The mean over subjects and its standard error, which is NaN for one subject."""
    means = np.array(list(by_subject(values).values()))
    mean, counts = known_mean(means), np.isfinite(means).sum(axis=0)
    return mean, np.sqrt(known_mean((means - mean) ** 2) / np.where(counts > 1, counts - 1, np.nan))


Scored = Sequence[tuple[Part, Mapping[Any, np.ndarray]]]
"""For each session, scores (axes × measures) by model or by setting."""


def groups_of(scored: Scored) -> dict[str, Scored]:
    names = dict.fromkeys(part.group for part, _ in scored)
    return {name: [(part, own) for part, own in scored if part.group == name] for name in names}


def keys_of(scored: Scored) -> list[Any]:
    return list(dict.fromkeys(key for _, own in scored for key in own))


def summary(scored: Scored, key: Any) -> tuple[np.ndarray, np.ndarray]:
    """`over_subjects` for one key, in the sessions that have it."""
    found = [(part, own[key]) for part, own in scored if key in own]
    missing = np.full((len(AXES), len(MEASURES)), np.nan)
    return over_subjects(found) if found else (missing, missing)


def mean_points(series: Mapping[str, tuple[Scored, Sequence[Any]]], measure: int) -> list[Mark]:
    """For each labelled series, a point with its standard error for each of its keys, side by side."""
    marks: list[Mark] = []
    for number, (label, (scored, keys)) in enumerate(series.items()):
        mean, error = np.array([summary(scored, key) for key in keys])[:, :, BOTH, measure].T
        x = np.arange(len(keys)) + (number - (len(series) - 1) / 2) * min(0.2, 0.7 / len(series))
        shown = label if len(series) > 1 else ""
        marks.append(Points(x, mean, mean - error, mean + error, size=6, label=shown, colour=number))
    return marks


def paired_rows(scored: Scored, pairs: Iterable[tuple[Any, Any, str, str]]) -> list[dict[str, Any]]:
    """Paired t-tests across subjects within each group. A pair is two keys and their two names."""
    rows = []
    for first, second, first_name, second_name in pairs:
        for group, members in groups_of(scored).items():
            both = [
                (part, [own[first], own[second]]) for part, own in members if first in own and second in own
            ]
            if not both:
                continue
            means = np.array(list(by_subject(both).values()))[:, :, BOTH]
            for measure in (AAE, R2, PEARSON):
                ours, theirs = means[:, 0, measure], means[:, 1, measure]
                t, p = paired_t(ours, theirs)
                names = {
                    "group": group,
                    "first": first_name,
                    "second": second_name,
                    "measure": MEASURES[measure],
                }
                rows.append(
                    names
                    | {"subjects": len(means), "difference": float(known_mean(ours - theirs)), "t": t, "p": p}
                )
    return rows


PAIRED_CAPTION = (
    "Two-sided paired t-tests on subjects' means, first minus second, uncorrected for their number."
)
