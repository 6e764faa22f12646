"""Human scanpaths against the models' (Figs. 10 and 11), and against each other."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gazekin.core.analyses.declaration import parameter
from gazekin.core.analyses.drawing import findings
from gazekin.core.analyses.drawing.charts import backdrop, picture_plot, scanpath_mark, stem
from gazekin.core.analyses.drawing.findings import Finding, Score, analysis_of, subject_scores, values_of
from gazekin.core.analyses.drawing.network import evolution_figure, graph_figure, tables_figure
from gazekin.core.analyses.drawing.parameters import Baselines, Fixations, Pictures, Simulation, StringGrid
from gazekin.core.analyses.drawing.simulation import network_of, trace_picture, winners
from gazekin.core.analyses.drawing.viewings import Cohort, Viewing, by_group, usual_scale
from gazekin.core.analyses.plots import Bars, Map, Mark, Plot, Points, Scanpath
from gazekin.core.analyses.result import Figure, Item, Note, Table
from gazekin.core.errors import MissingData
from gazekin.core.methods import scanpaths
from gazekin.core.methods.statistics import summarise
from gazekin.core.progress import Progress

MODELS = {"dbn": "DBN", "saliency": "saliency", "random": "random"}
COLOURS: dict[str, int | str] = {"dbn": "red", "saliency": 2, "random": "grey"}
MOST_GROUPS_DRAWN = 6
MEASURES = {
    "string": "String similarity",
    "dtw_px": "DTW distance (px)",
    **{f"multimatch_{name}": f"MultiMatch {name}" for name in scanpaths.MULTIMATCH_DIMENSIONS},
}


@dataclass(frozen=True)
class AgainstModels(StringGrid, Pictures, Baselines, Simulation, Fixations):
    pass


@dataclass(frozen=True)
class Matrix(StringGrid, Fixations):
    measure: str = parameter(
        "string", "Measure drawn", choices=tuple(MEASURES), help="The table has them all."
    )
    simplify: bool = parameter(
        False, "Simplify for MultiMatch", help="Join short saccades, and those that go on in one direction."
    )


def against_models(cohort: Cohort, parameters: AgainstModels, progress: Progress) -> Iterator[Item | Finding]:
    pictured, grid = cohort.pictured(), parameters.string_grid
    similarities: dict[Viewing, dict[str, float]] = {}
    evolutions: list[Figure] = []
    comparisons, problem = [], ""
    for number, (stimulus, viewings) in enumerate(pictured.items()):
        progress(0.7 * number / len(pictured), f"The models on {stimulus.name}")
        picture, scale = cohort.study.picture(stimulus), usual_scale(each.px_per_deg for each in viewings)
        longest = max(len(each.xy) for each in viewings)
        try:
            bottom_up = winners(picture, longest, parameters, scale)
            tracing = trace_picture(picture, parameters, scale, most_on_scenes=longest)
        except MissingData as reason:
            yield Note(problem := f"{stimulus.name}: {reason}", warning=True)
            continue
        if tracing.remark:
            yield Note(tracing.remark, warning=True)
        for viewing in viewings:
            paths = viewing.xy, tracing.fixations, bottom_up[: len(viewing.xy)]
            human, *models = (scanpaths.cell_string(path, viewing.shape, grid) for path in paths)
            similarities[viewing] = dict(
                zip(MODELS, scanpaths.string_similarity([human], models)[0], strict=False)
            )
        if len(evolutions) < parameters.pictures:
            evolutions.append(evolution_figure(tracing, stem(stimulus)))
            comparisons.append(_comparison_figure(cohort, viewings, bottom_up, tracing.fixations))
    if not similarities:
        raise MissingData(problem)
    for viewing, chance in _chance(list(similarities), parameters, progress):
        similarities[viewing]["random"] = chance
    yield from (graph_figure(), tables_figure(network_of(parameters)), *evolutions, *comparisons)
    yield from _model_summary(similarities)
    definitions = {
        "dbn": "1 - Levenshtein distance / longer length, between strings of visited cells with repeats merged.",
        "saliency": "The same for winner-take-all, with as many fixations as the subject made.",
        "random": "The mean for uniform scanpaths with as many fixations as the subject made.",
    }
    rows = [viewing.keys | own for viewing, own in similarities.items()]
    yield Table.of_rows("string_similarity", rows, "Similarity to each model", definitions=definitions)


def _chance(
    viewings: list[Viewing], parameters: AgainstModels, progress: Progress
) -> Iterator[tuple[Viewing, float]]:
    """Scanpaths of one length share their random strings."""
    rng, grid = np.random.default_rng(parameters.seed), parameters.string_grid
    lengths = sorted({len(viewing.xy) for viewing in viewings})
    for number, length in enumerate(lengths):
        own = [viewing for viewing in viewings if len(viewing.xy) == length]
        strings = [scanpaths.cell_string(viewing.xy, viewing.shape, grid) for viewing in own]
        total, batch = np.zeros(len(own)), max(1, min(10_000, 2_000_000 // max(length, len(own))))
        for done in range(0, parameters.baselines, batch):
            progress(0.7 + 0.3 * number / len(lengths), "Random scanpaths")
            random = scanpaths.random_strings(length, min(batch, parameters.baselines - done), grid, rng)
            total += scanpaths.string_similarity(strings, random).sum(axis=1)
        yield from zip(own, total / parameters.baselines, strict=True)


def _comparison_figure(
    cohort: Cohort, viewings: list[Viewing], bottom_up: np.ndarray, dbn: np.ndarray
) -> Figure:
    image, name = backdrop(cohort, viewings[0].stimulus), stem(viewings[0].stimulus)
    humans = [own[0] for own in by_group(viewings).values()][:MOST_GROUPS_DRAWN]
    usual_length = int(np.median([len(viewing.xy) for viewing in viewings]))
    plots = [
        picture_plot(image, "saliency model", Scanpath(bottom_up[:usual_length], colour=COLOURS["saliency"])),
        *(picture_plot(image, viewing.session, scanpath_mark(cohort, viewing)) for viewing in humans),
        picture_plot(image, "DBN", Scanpath(dbn, colour=COLOURS["dbn"])),
    ]
    caption = "Winner-take-all, one subject of each group, and the DBN. The first fixation is black."
    return Figure(f"fig10 scanpaths {name}", plots, f"Fig. 10: models and subjects on {name}", caption)


def _model_summary(similarities: dict[Viewing, dict[str, float]]) -> Iterator[Item | Finding]:
    scores = {
        model: subject_scores((viewing, own[model]) for viewing, own in similarities.items())
        for model in MODELS
    }
    plots = []
    highest = max(max(values_of(own)) for groups in scores.values() for own in groups.values())
    for group in scores["dbn"]:
        own = {model: scores[model][group] for model in MODELS}
        for model, name in MODELS.items():
            paper = findings.paper_value(group, "highest" if model == "dbn" else "below the DBN", "at chance")
            paper = "" if model == "random" else paper
            yield findings.mean_finding(
                "11", f"String similarity to {name}", group, values_of(own[model]), paper
            )
        for other in ("saliency", "random"):
            paper = findings.paper_value(group, "p < 0.0001", "p > 0.1")
            yield findings.rank_sum_finding("11", f"DBN vs {other}", group, own["dbn"], own[other], paper)
        plots.append(_subject_bars(group, own, highest))
    yield from findings.group_notes(scores["dbn"], compared=False)
    caption = "Bars are subjects, averaged over pictures. Diamonds are the mean ± SD over subjects."
    title = "Fig. 11: similarity to the models' scanpaths"
    columns = 1 if max(map(len, scores["dbn"].values())) > 12 else 2
    yield Figure("fig11 string similarity", plots[:MOST_GROUPS_DRAWN], title, caption, columns)


def _subject_bars(group: str, scores: dict[str, list[Score]], highest: float) -> Plot:
    marks: list[Mark] = []
    subjects = [score.subject for score in scores["dbn"]]
    for offset, (model, own) in zip((-0.27, 0, 0.27), scores.items(), strict=True):
        summary, colour = summarise(values_of(own)), COLOURS[model]
        links = [score.link for score in own]
        marks.append(
            Bars(
                np.arange(len(own)) + offset,
                values_of(own),
                width=0.27,
                label=MODELS[model],
                colour=colour,
                links=links,
            )
        )
        low, high = [summary.mean - summary.sd], [summary.mean + summary.sd]
        marks.append(
            Points([len(own) + offset], [summary.mean], low, high, shape="diamond", colour=colour, opacity=1)
        )
    return Plot(
        marks, "Subject", "String similarity", group, [*subjects, "mean"], y_limits=(0, 1.2 * highest or 1)
    )


def similarity_matrix(cohort: Cohort, parameters: Matrix, progress: Progress) -> Iterator[Item]:
    blocks = []
    for number, viewings in enumerate(cohort.by_stimulus.values()):
        usable = [viewing for viewing in viewings if len(viewing.xy) > 1]
        strings = [scanpaths.cell_string(each.xy, each.shape, parameters.string_grid) for each in usable]
        paths = [np.column_stack([each.xy, each.durations]) for each in usable]
        simple = [
            scanpaths.simplified(path, each.shape) if parameters.simplify else path
            for path, each in zip(paths, usable, strict=True)
        ]
        for first, viewing in enumerate(usable[:-1]):
            progress((number + first / len(usable)) / len(cohort.by_stimulus), viewing.stimulus.name)
            rest = slice(first + 1, None)
            values = [
                scanpaths.string_similarity([strings[first]], strings[rest])[0],
                scanpaths.dtw(paths[first], paths[rest]),
            ]
            values += list(scanpaths.multimatch(simple[first], simple[rest], viewing.shape).T)
            others: dict[str, Any] = {
                f"other_{key}": np.array([getattr(other, key) for other in usable[rest]], object)
                for key in ("session", "subject", "group")
            }
            blocks.append(viewing.keys | others | dict(zip(MEASURES, values, strict=True)))
    if not blocks:
        raise MissingData("A similarity needs two scanpaths on the same picture. Select more sessions.")
    definitions = {
        "string": "1 - Levenshtein distance / longer length, between strings of visited cells.",
        "dtw_px": "The least sum of distances between aligned fixations. Lower is more alike.",
        "multimatch_shape": "This and the other MultiMatch dimensions are 1 for equal scanpaths.",
    }
    table = Table.of_blocks("similarity", blocks, "Each pair of scanpaths", definitions=definitions)
    yield _matrix_figure(cohort, table, parameters.measure)
    yield table


def _matrix_figure(cohort: Cohort, pairs: Table, measure: str) -> Figure:
    firsts: dict[tuple[str, str], Viewing] = {}
    for viewing in (viewing for own in by_group(cohort.viewings).values() for viewing in own):
        firsts.setdefault((viewing.group, viewing.subject), viewing)
    places = {key: place for place, key in enumerate(firsts)}
    rows, columns = (
        [places[key] for key in zip(pairs[f"{side}group"], pairs[f"{side}subject"], strict=True)]
        for side in ("", "other_")
    )
    sums, counts = np.zeros((2, len(places), len(places)))
    np.add.at(sums, (rows, columns), pairs[measure])
    np.add.at(counts, (rows, columns), 1)
    means = (sums + sums.T) / np.where(counts + counts.T, counts + counts.T, np.nan)
    names = [subject if len(cohort.groups) == 1 else f"{subject} ({group})" for group, subject in firsts]
    diagonal, links = np.arange(len(names)), [viewing.link for viewing in firsts.values()]
    marks = [
        Map(means, label=MEASURES[measure]),
        Points(diagonal, diagonal, size=3, colour="grey", links=links),
    ]
    plot = Plot(marks, "Subject", "Subject", x_ticks=[subject for _, subject in firsts], y_ticks=names)
    caption = "The mean over the pictures that both saw. A dot on the diagonal leads to that subject."
    return Figure("similarity matrix", [plot], f"{MEASURES[measure]} between subjects", caption)


AGAINST_MODELS = analysis_of(
    against_models,
    "string-similarity",
    "Scanpaths against the models",
    AgainstModels,
    "Whether subjects visit a picture's regions in the order of the DBN, of a saliency model, or of chance.",
    "Scanpaths were coded on {string_rows} × {string_columns} cells and compared by normalised Levenshtein "
    "similarity with the DBN's (step {step_deg}°), winner-take-all's and {baselines} random ones (seed {seed}).",
)
MATRIX = analysis_of(
    similarity_matrix,
    "similarity-matrix",
    "Similarity between subjects",
    Matrix,
    "Who looks like whom: string similarity, dynamic time warping and MultiMatch for each pair of subjects.",
    "Scanpaths were compared in pairs by string similarity ({string_rows} × {string_columns} cells), dynamic "
    "time warping and MultiMatch (simplified: {simplify}).",
)
