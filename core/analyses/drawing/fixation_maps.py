"""Fixation maps against saliency (Fig. 4): KL divergence, entropy ratio and the random baseline."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gazekin.core.analyses.declaration import parameter
from gazekin.core.analyses.drawing import findings
from gazekin.core.analyses.drawing.charts import backdrop, bar_marks, heat_plot, stem
from gazekin.core.analyses.drawing.findings import Finding, Score, analysis_of
from gazekin.core.analyses.drawing.parameters import Baselines, Fixations, Pictures, SaliencyModel
from gazekin.core.analyses.drawing.simulation import BLANK
from gazekin.core.analyses.drawing.viewings import Cohort, by_group, pooled
from gazekin.core.analyses.plots import Level, Link, Plot
from gazekin.core.analyses.result import Figure, Item, Note, Table
from gazekin.core.analyses.saliency_models import saliency_of
from gazekin.core.errors import MissingData
from gazekin.core.methods import maps
from gazekin.core.progress import Progress

MOST_GROUPS_DRAWN = 7
DEFINITIONS = {
    "kl_nats": "KL(saliency ‖ fixation map), in natural logarithms, with a floor on the fixation map's cells.",
    "random_kl_nats": "Its mean over random maps of as many uniform fixations.",
    "p": "The share of random maps that are at least as close to saliency, counting the real one.",
    "entropy_ratio": "H(fixation map) / H(saliency).",
}


@dataclass(frozen=True)
class Parameters(Pictures, Baselines, SaliencyModel, Fixations):
    map_rows: int = parameter(maps.PAPER_GRID[0], "Map rows", low=2, high=100, advanced=True)
    map_columns: int = parameter(maps.PAPER_GRID[1], "Map columns", low=2, high=100, advanced=True)
    variance: float = parameter(
        maps.PAPER_VARIANCE, "Map smoothing", "cells²", low=0.01, high=100, advanced=True
    )
    kl_floor: float = parameter(
        maps.KL_FLOOR,
        "KL floor",
        low=1e-15,
        high=1e-3,
        help="The least probability of a cell.",
        advanced=True,
    )


def fixation_maps(cohort: Cohort, parameters: Parameters, progress: Progress) -> Iterator[Item | Finding]:
    grid, rng = (parameters.map_rows, parameters.map_columns), np.random.default_rng(parameters.seed)
    pictured, rows = cohort.pictured(), []
    for number, (stimulus, viewings) in enumerate(pictured.items()):
        saliency = saliency_of(parameters.saliency_model, cohort.study.picture(stimulus)).map
        if not np.ptp(saliency):
            yield Note(f"{stimulus.name}: {BLANK}", warning=True)
            continue
        expected, observed = maps.grid_distribution(saliency, grid), {}
        for group, own in by_group(viewings).items():
            progress(number / len(pictured), f"Maps of {stimulus.name}")
            points = pooled(own)
            observed[group] = maps.fixation_map(points, own[0].shape, grid, parameters.variance)
            row = {"stimulus": stimulus.name, "group": group, "fixations": len(points)}
            rows.append(
                (row | _compared(expected, observed[group], len(points), parameters, rng), own[0].link)
            )
        if number < parameters.pictures:
            panels = [*list(observed.items())[:MOST_GROUPS_DRAWN], ("saliency", expected)]
            plots = [heat_plot(backdrop(cohort, stimulus), title, values) for title, values in panels]
            caption = (
                f"Each group's fixation map, and saliency, on {grid[0]} × {grid[1]} cells. Brighter is more."
            )
            yield Figure(f"fig04 maps {stem(stimulus)}", plots, f"Fig. 4: maps of {stem(stimulus)}", caption)
    if not rows:
        raise MissingData(BLANK)
    yield from _summary(cohort, rows)
    caption = f"Natural logarithms. Cells of a fixation map count as at least {parameters.kl_floor:g}."
    yield Table.of_rows(
        "map_comparison", [row for row, _ in rows], "Fixation maps against saliency", caption, DEFINITIONS
    )


def _compared(
    expected: np.ndarray,
    observed: np.ndarray,
    fixations: int,
    parameters: Parameters,
    rng: np.random.Generator,
) -> dict[str, Any]:
    divergence = float(maps.kl_divergence(expected, observed, parameters.kl_floor))
    random = maps.random_map_divergences(
        expected, fixations, parameters.baselines, rng, parameters.variance, parameters.kl_floor
    )
    return {
        "kl_nats": divergence,
        "random_kl_nats": random.mean(),
        "p": (1 + np.sum(random <= divergence)) / (1 + len(random)),
        "entropy_ratio": maps.entropy(observed) / (maps.entropy(expected) or np.nan),
    }


def _summary(cohort: Cohort, rows: list[tuple[dict[str, Any], Link]]) -> Iterator[Item | Finding]:
    divergences, ratios, ticks = [], [], []
    groups = [group for group in cohort.groups if any(row["group"] == group for row, _ in rows)]
    for x, group in enumerate(groups):
        real, random, ratio = (
            [Score(row["stimulus"], row[column], link) for row, link in rows if row["group"] == group]
            for column in ("kl_nats", "random_kl_nats", "entropy_ratio")
        )
        for measure, scores, paper in (
            ("KL(saliency ‖ fixations)", real, findings.paper_value(group, "0.78 ± 0.09", "0.78 ± 0.08")),
            ("KL(saliency ‖ random)", random, "1.71 ± 0.11"),
            ("Entropy ratio", ratio, findings.paper_value(group, "1.19 ± 0.03", "1.20 ± 0.03")),
        ):
            yield findings.mean_finding(
                "4", f"{measure}, ± SEM over pictures", group, findings.values_of(scores), paper, sem=True
            )
        colour = cohort.groups.index(group)
        divergences += bar_marks(2 * x, real, colour) + bar_marks(2 * x + 1, random, "grey")
        ratios += bar_marks(x, ratio, colour)
        ticks += [group, "random"]
    plots = [
        Plot(
            [*divergences, Level(0.78, label="paper")],
            y_label="KL from saliency (nats)",
            x_ticks=ticks,
            y_limits=(0, None),
        ),
        Plot([*ratios, Level(1.2, label="paper")], y_label="H(fixations) / H(saliency)", x_ticks=groups),
    ]
    caption = (
        "Mean ± SD, with a dot for each picture. Each random baseline has as many fixations as its group."
    )
    yield Figure("fig04 divergence", plots, "Fig. 4: fixation maps against saliency", caption)


ANALYSIS = analysis_of(
    fixation_maps,
    "fixation-maps",
    "Fixation maps against saliency",
    Parameters,
    "Whether fixations fall where the picture is salient. A divergence below the random baseline's says they do.",
    "Fixations were counted on {map_rows} × {map_columns} cells and smoothed (variance {variance} cells²). "
    "KL divergence from {saliency_model} saliency (nats, floor {kl_floor}) was set against {baselines} random maps.",
)
