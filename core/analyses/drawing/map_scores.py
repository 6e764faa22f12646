"""How well any map predicts the fixations: NSS, AUC, CC and SIM, between a floor and a ceiling."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gazekin.core.analyses.declaration import parameter
from gazekin.core.analyses.drawing.charts import backdrop, bar_marks, heat_plot, stem
from gazekin.core.analyses.drawing.findings import Score, analysis_of
from gazekin.core.analyses.drawing.parameters import Fixations, Pictures, SaliencyModel
from gazekin.core.analyses.drawing.viewings import Cohort, Viewing, by_group, pooled, usual_scale
from gazekin.core.analyses.plots import Link, Plot
from gazekin.core.analyses.result import Figure, Item, Note, Table
from gazekin.core.analyses.saliency_models import saliency_of
from gazekin.core.data.picture import MAX_PIXELS, read_picture
from gazekin.core.errors import ReadError
from gazekin.core.formats.pictures import PICTURE_SUFFIXES
from gazekin.core.methods import maps
from gazekin.core.methods.saliency import resize_map
from gazekin.core.progress import Progress
from gazekin.core.store.entries import Stimulus

CENTRE, IMPORTED, OTHERS = "centre", "imported", "other subjects"
MEASURES = {"nss": "NSS", "auc_judd": "AUC-Judd", "cc": "CC", "sim": "SIM"}
BLUR_SHARE = 0.03
DEFINITIONS = {
    "map": "centre ignores the picture. other subjects is every second subject's density, scored on the rest.",
    "nss": "The map's mean z-score at the fixations.",
    "auc_judd": "Area under the ROC curve of fixated against other pixels.",
    "cc": "Pearson's correlation with the fixation density.",
    "sim": "The probability that the map and the fixation density have in common.",
}


@dataclass(frozen=True)
class Parameters(Pictures, SaliencyModel, Fixations):
    maps: str = parameter(
        "",
        "Your own maps",
        picks="folder",
        help="A folder of grey pictures or .npy arrays, each named as its stimulus. Brighter is more salient.",
    )
    blur_px: float | None = parameter(
        None,
        "Blur of the fixation density",
        "px",
        low=1,
        high=1000,
        help="σ. If empty, 1°, or 3% of the picture's long side where degrees are unknown.",
    )


def map_scores(cohort: Cohort, parameters: Parameters, progress: Progress) -> Iterator[Item]:
    pictured = cohort.pictured()
    files = _map_files(Path(parameters.maps), list(pictured)) if parameters.maps else {}
    if files and len(files) < len(pictured):
        yield Note(
            f"Only the {len(files)} of {len(pictured)} pictures that have an imported map are scored.", True
        )
    rows, links, examples = [], [], []
    for number, stimulus in enumerate(files or pictured):
        progress(number / len(files or pictured), stimulus.name)
        viewings, picture = pictured[stimulus], cohort.study.picture(stimulus)
        shape = picture.shape[:2]
        candidates = {CENTRE: maps.centre_map(shape)}
        candidates[parameters.saliency_model] = resize_map(
            saliency_of(parameters.saliency_model, picture).map, shape
        )
        candidates |= {IMPORTED: resize_map(read_map(files[stimulus]), shape)} if files else {}
        blur = (
            parameters.blur_px or usual_scale(each.px_per_deg for each in viewings) or BLUR_SHARE * max(shape)
        )
        for group, own in by_group(viewings).items():
            for name, scores in _scores(candidates, own, blur).items():
                rows.append(
                    {"stimulus": stimulus.name, "group": group, "map": name, "blur_px": blur, **scores}
                )
                links.append(own[0].link)
        if number < parameters.pictures:
            shown = candidates | {"fixations": maps.fixation_density(pooled(viewings), shape, blur)}
            image = backdrop(cohort, stimulus)
            examples += [
                heat_plot(
                    image, f"{stem(stimulus)}: {name}", resize_map(values, image.pixels.shape)[::4, ::4]
                )
                for name, values in shown.items()
                if name != CENTRE
            ]
    table = Table.of_rows("map_scores", rows, "Scores of each map on each picture", definitions=DEFINITIONS)
    yield from _summary(table, links)
    if examples:
        yield Figure("maps", examples, "The maps and the fixations", columns=3 if files else 2)
    yield table


def read_map(path: Path) -> np.ndarray:
    """A map from a .npy array or a grey picture."""
    if path.suffix.lower() != ".npy":
        picture = read_picture(path)
        if np.ptp(picture, axis=2).max() > 16:
            raise ReadError(
                path, "it is in colour, so its values are unknown", "Save the map in grey, or as .npy."
            )
        return picture.mean(axis=2)
    try:
        values = np.squeeze(np.load(path, mmap_mode="r"))
    except (OSError, ValueError, EOFError) as error:
        raise ReadError(path, "it is not a whole NumPy array", "Save it again with numpy.save.") from error
    if values.ndim != 2 or values.dtype.kind not in "biuf" or not 0 < values.size <= MAX_PIXELS:
        raise ReadError(
            path, f"it holds {values.dtype} of shape {values.shape}", "A map is rows × columns of numbers."
        )
    if not np.isfinite(values).all():
        raise ReadError(path, "it holds NaN or infinite values", "Give every cell a number.")
    return np.array(values, np.float32)


def _map_files(path: Path, stimuli: list[Stimulus]) -> dict[Stimulus, Path]:
    if not path.exists():
        raise ReadError(path, "there is no such file or folder", "Check the path of the maps.")
    if path.is_file() and len(stimuli) == 1:
        return {stimuli[0]: path}
    candidates = sorted(
        path.iterdir() if path.is_dir() else [path], key=lambda file: (file.suffix == ".npy", file)
    )
    named = {
        file.stem.casefold(): file
        for file in candidates
        if file.suffix.lower() in (".npy", *PICTURE_SUFFIXES)
    }
    files = {
        stimulus: file
        for stimulus in stimuli
        if (file := named.get(stimulus.name.casefold()) or named.get(stem(stimulus).casefold()))
    }
    if not files:
        raise ReadError(
            path, "no map there is named as a stimulus", f"Name them like {stem(stimuli[0])}.png or .npy."
        )
    return files


def _scores(
    candidates: dict[str, np.ndarray], viewings: list[Viewing], blur: float
) -> dict[str, dict[str, float]]:
    shape = viewings[0].shape

    def scored(values: np.ndarray, points: np.ndarray, density: np.ndarray) -> dict[str, float]:
        scores = (
            maps.nss(values, points),
            maps.auc_judd(values, points),
            maps.cc(values, density),
            maps.sim(values, density),
        )
        return dict(zip(MEASURES, scores, strict=True))

    points = pooled(viewings)
    density = maps.fixation_density(points, shape, blur)
    scores = {name: scored(values, points, density) for name, values in candidates.items()}
    if odd := set(list(dict.fromkeys(viewing.subject for viewing in viewings))[1::2]):
        halves = [
            pooled(each for each in viewings if (each.subject in odd) == side) for side in (False, True)
        ]
        predicted, observed = (maps.fixation_density(half, shape, blur) for half in halves)
        scores[OTHERS] = scored(predicted, halves[1], observed)
    return scores


def _summary(table: Table, links: list[Link]) -> Iterator[Item]:
    groups, names = (list(dict.fromkeys(table[column].tolist())) for column in ("group", "map"))
    members = {
        (group, name): rows
        for group in groups
        for name in names
        if len(rows := np.flatnonzero((table["group"] == group) & (table["map"] == name)))
    }
    if OTHERS not in names:
        yield Note("With one subject in a group, there are no other subjects to give a ceiling.")
    means = [
        {
            "group": group,
            "map": name,
            "pictures": len(rows),
            **{key: table[key][rows].mean() for key in MEASURES},
        }
        for (group, name), rows in members.items()
    ]
    yield Table.of_rows("map_scores_mean", means, "Mean over pictures", definitions=DEFINITIONS)
    plots = []
    for key, label in MEASURES.items():
        marks, values = [], table[key]
        for x, ((_, name), rows) in enumerate(members.items()):
            marks += bar_marks(
                x, [Score("", values[row], links[row]) for row in rows], names.index(name), name
            )
        ticks = [group if len(groups) > 1 else name for group, name in members]
        plots.append(Plot(marks, y_label=label, x_ticks=ticks))
    caption = "Higher is better. Mean ± SD, with a dot for each picture."
    yield Figure("map scores", plots, "How well each map predicts the fixations", caption, columns=2)


ANALYSIS = analysis_of(
    map_scores,
    "map-scores",
    "Map scores",
    Parameters,
    "Scores a saliency model, and any maps of your own, against the fixations. The centre of the picture is "
    "the floor to beat, and the other subjects are the ceiling.",
    "{saliency_model} saliency was scored by NSS, AUC-Judd, CC and SIM against each picture's pooled fixations.",
)
