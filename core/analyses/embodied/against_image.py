"""`saliency-comparison`: embodied saliency, image saliency and the centre bias, scored on the same fixations."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.embodied import pooled
from gazekin.core.analyses.embodied.inputs import chosen, prepared
from gazekin.core.analyses.embodied.parameters import METHODS, FitParameters
from gazekin.core.analyses.embodied.showing import predicted_track
from gazekin.core.analyses.embodied.summaries import by_subject, known_mean, over_subjects
from gazekin.core.analyses.plots import Bars, Level, Mark, Plot, Points
from gazekin.core.analyses.result import Figure, Item, Note, Table
from gazekin.core.analyses.saliency_models import DEFAULT_MODEL, MODELS, saliency_of
from gazekin.core.analyses.selection import Part
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.methods.maps import auc_judd, centre_map, inside, nss
from gazekin.core.methods.regression.folds import Fold
from gazekin.core.methods.regression.frames import Frames
from gazekin.core.methods.regression.linear import held_out_exo
from gazekin.core.methods.regression.scores import gaussian_map
from gazekin.core.methods.saliency import resize_map
from gazekin.core.progress import Progress, portion

LABELS = {
    "embodied": "Embodied",
    "image": "Image saliency",
    "gaze-bias": "Training gaze",
    "centre": "Picture centre",
}
MAP_WIDTH = 80


@dataclass(frozen=True)
class ComparisonParameters(FitParameters):
    body_model: str = parameter("extended", "Body model", choices=("exo", "extended"))
    image_model: str = parameter(DEFAULT_MODEL, "Image model", choices=tuple(MODELS))
    fixations: int = parameter(
        100, "Most fixations", low=5, high=100_000, help="For each session, evenly spread.", advanced=True
    )


@dataclass(frozen=True, eq=False)
class Compared:
    times: np.ndarray
    scores: np.ndarray
    """Fixations × `LABELS` × (NSS, AUC)."""


def has_egovideo(part: Part) -> bool:
    return part.session.lens is not None and any(
        each.role == "ego" for each in part.session.video_entries.values()
    )


def compare(
    part: Part,
    frames: Frames,
    folds: list[Fold],
    predicted: np.ndarray,
    parameters: ComparisonParameters,
    progress: Progress,
) -> Compared:
    """Each map is made for the video frame in the middle of a fixation, and scored where the gaze was then."""
    from gazekin.core.analyses.fixations import fixations_of

    video, lens, fixations = part.session.egovideo, part.session.lens, fixations_of(part.session)
    assert video is not None and lens is not None
    shape = (round(MAP_WIDTH * lens.height_px / lens.width_px), MAP_WIDTH)
    cell = np.divide(lens.size, shape[::-1])
    directions = lens.to_degrees((np.indices(shape)[::-1].reshape(2, -1).T + 0.5) * cell).reshape(*shape, 2)
    middles = (fixations.starts + fixations.ends) / 2 - parameters.gaze_delay / 1000
    rows = np.round((middles - frames.times[0]) * frames.rate_hz).astype(int)
    rows = rows[(rows >= 0) & (rows < len(frames))]
    points, pictures = lens.to_pixels(frames.gaze[rows]) / cell, video.indices_at(frames.times[rows])
    kept = np.flatnonzero(inside(points, shape) & np.isfinite(predicted[rows, 0]) & (pictures >= 0))
    kept = kept[np.linspace(0, len(kept) - 1, min(len(kept), parameters.fixations)).astype(int)]
    usual = np.full((len(frames), 4), np.nan)
    for fold in folds:
        taught = frames.gaze[fold.training(len(frames)) & frames.usable]
        usual[fold.testing(len(frames))] = np.r_[taught.mean(axis=0), taught.std(axis=0)]
    scores, size = np.empty((len(kept), len(LABELS), 2)), (8 * shape[1], 8 * shape[0])
    with closing(video.copy()) as own:
        for number, (row, point, index) in enumerate(
            zip(rows[kept], points[kept], pictures[kept], strict=True)
        ):
            progress(number / len(kept), f"Fixations of {part.session.name}")
            previous = own.frame(int(index) - 1, size) if index else None
            image = saliency_of(parameters.image_model, own.frame(int(index), size), previous).map
            maps = (
                gaussian_map(directions, predicted[row]),
                resize_map(image, shape),
                gaussian_map(directions, usual[row]),
            )
            scores[number] = [
                (nss(each, point[None]), auc_judd(each, point[None])) for each in (*maps, centre_map(shape))
            ]
    return Compared(frames.times[rows[kept]], scores)


def step(part: Part, parameters: ComparisonParameters, progress: Progress) -> None:
    """A session without video is kept, since the pooled model can learn from it."""
    chosen(prepared(part, parameters)[0], parameters)


def combine(
    done: list[tuple[Part, None]], parameters: ComparisonParameters, progress: Progress
) -> Iterator[Item]:
    parts = [part for part, _ in done]
    if not any(map(has_egovideo, parts)):
        raise MissingData(
            "Comparing with image saliency needs a session with an egovideo and its lens model."
        )
    compared = []
    for number, (part, (frames, folds, predicted)) in enumerate(
        zip(parts, _held_out(parts, parameters, progress), strict=True)
    ):
        yield predicted_track(part, frames, predicted, parameters.body_model)
        if has_egovideo(part):
            stage = portion(progress, 0.5 + number / len(parts) / 2, 0.5 + (number + 1) / len(parts) / 2)
            try:
                compared.append((part, compare(part, frames, folds, predicted, parameters, stage)))
            except GazekinError as reason:
                yield Note(f"{part.session.name} is not compared. {reason}", warning=True)
    yield from report(compared)


def _held_out(
    parts: list[Part], parameters: ComparisonParameters, progress: Progress
) -> Iterator[tuple[Frames, list[Fold], np.ndarray]]:
    if parameters.body_model == "extended":
        for frames, folds, (predicted,) in pooled.held_out(parts, parameters, portion(progress, 0, 0.5)):
            yield frames, folds, predicted
        return
    for part in parts:
        frames, folds = prepared(part, parameters)
        yield frames, folds, held_out_exo(chosen(frames, parameters), folds, parameters.settings())


def report(compared: list[tuple[Part, Compared]]) -> Iterator[Item]:
    means = [(part, known_mean(own.scores)) for part, own in compared if len(own.times)]
    if not means:
        yield Note("No fixation with a predicted gaze falls on a frame of the egovideo.", warning=True)
        return
    (mean, error), subjects = over_subjects(means), np.array(list(by_subject(means).values()))
    places, plots = np.arange(len(LABELS)), []
    for column, (label, chance) in enumerate((("NSS", 0.0), ("AUC", 0.5))):
        heights, spread = mean[:, column], error[:, column]
        marks: list[Mark] = [
            Bars(places, heights, heights - spread, heights + spread, width=0.6),
            Points(np.tile(places, len(subjects)), subjects[:, :, column].ravel(), colour="black"),
            Level(chance, label="Chance", colour="grey"),
        ]
        plots.append(Plot(marks, "", label, x_ticks=list(LABELS.values())))
    caption = (
        f"On the same {sum(len(own.times) for _, own in compared)} fixations; a dot is a subject. Training gaze is "
        "the paper's central bias: a Gaussian fitted to the fold's training frames."
    )
    yield Figure("saliency_comparison", plots, "Body against image", caption)
    blocks = [
        {"session": part.session.name, "time_s": own.times, "map": name}
        | {"nss": own.scores[:, column, 0], "auc": own.scores[:, column, 1]}
        for part, own in compared
        for column, name in enumerate(LABELS)
    ]
    definitions = {
        "nss": "The map's z-score at the fixation.",
        "auc": "The share of the map below its value there.",
    }
    yield Table.of_blocks("fixation_scores", blocks, "Each map at each fixation", definitions=definitions)


SALIENCY_COMPARISON = Analysis(
    name="saliency-comparison",
    title="Body against image saliency",
    group="Embodied saliency",
    about=(
        "On sessions with an egovideo, scores the embodied saliency map, the image's saliency and two centre biases "
        "on the same fixations. Higher is better."
    ),
    parameters=ComparisonParameters,
    step=step,
    combine=combine,
    needs=("gaze", "body"),
    methods=f"{METHODS} At up to {{fixations}} fixations a session, a Gaussian at the held-out prediction of the "
    "{body_model} model, {image_model} saliency and two centre biases were scored by NSS and AUC.",
)
