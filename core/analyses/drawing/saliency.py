"""Saliency maps of stimuli and of video frames, with each feature map."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.drawing.charts import backdrop_of, heat_plot, picture_plot, stem
from gazekin.core.analyses.drawing.findings import GROUP
from gazekin.core.analyses.drawing.parameters import Pictures
from gazekin.core.analyses.drawing.simulation import BLANK
from gazekin.core.analyses.drawing.viewings import selected_trials
from gazekin.core.analyses.plots import Link, Map, Plot, Points
from gazekin.core.analyses.result import Array, Figure, Item, Note, Table
from gazekin.core.analyses.saliency_models import DEFAULT_MODEL, MODELS, saliency_of
from gazekin.core.analyses.selection import Part
from gazekin.core.errors import MissingData
from gazekin.core.methods.saliency import resize_map
from gazekin.core.progress import Progress
from gazekin.core.store.entries import Stimulus
from gazekin.core.store.session import Session


@dataclass(frozen=True)
class Parameters(Pictures):
    model: str = parameter(DEFAULT_MODEL, "Model", choices=tuple(MODELS))
    frames: int = parameter(
        6, "Video frames", low=0, high=1000, help="Per video, spread evenly over the selected time."
    )


@dataclass(frozen=True)
class Source:
    """A stimulus, or a frame of one of a session's videos, and a moment at which it is on show."""

    session: Session
    time: float
    stimulus: Stimulus | None = None
    video: str = ""
    frame: int = 0

    @property
    def name(self) -> str:
        return (
            stem(self.stimulus) if self.stimulus else f"{self.session.name} {self.video} frame {self.frame}"
        )

    def read(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The picture, and the frame before it unless a gap lies between them."""
        if self.stimulus:
            return self.session.study.picture(self.stimulus), None
        # A decoder of its own leaves the player's where it is.
        with self.session.videos[self.video].copy() as video:
            follows = self.frame > 0 and video.ends[self.frame - 1] >= self.time
            previous = video.frame(self.frame - 1) if follows else None
            return video.frame(self.frame), previous


def sources_of(part: Part, parameters: Parameters, progress: Progress) -> list[Source]:
    session, sources = part.session, []
    for trial in selected_trials(part):
        if (stimulus := session.study.stimuli[trial.stimulus]).file:
            sources.append(Source(session, trial.start, stimulus))
    for name, video in session.videos.items():
        selected = np.flatnonzero(part.intervals.contains(video.times))
        count = min(parameters.frames, len(selected))
        for frame in selected[
            ((np.arange(count) + 0.5) * len(selected) / max(count, 1)).astype(int)
        ].tolist():
            sources.append(Source(session, float(video.times[frame]), video=name, frame=frame))
    if not sources:
        raise MissingData("It has no picture and no video frame in the selected time.")
    return sources


def _combine(
    done: list[tuple[Part, list[Source]]], parameters: Parameters, progress: Progress
) -> Iterator[Item]:
    distinct: dict[object, Source] = {}
    for source in (source for _, sources in done for source in sources):
        distinct.setdefault(source.stimulus or source, source)
    rows, uses = [], Counter[str]()
    for number, source in enumerate(distinct.values()):
        progress(number / len(distinct), source.name)
        uses[source.name.casefold()] += 1
        name = source.name + (f" ({used})" if (used := uses[source.name.casefold()]) > 1 else "")
        picture, previous = source.read()
        saliency = saliency_of(parameters.model, picture, previous)
        full = resize_map(saliency.map, picture.shape)
        yield Array(name, saliency.map, full.shape)
        row = {"session": source.session.name, "time_s": source.time, "picture": name}
        if not np.ptp(full):
            yield Note(f"{name}: {BLANK}", warning=True)
            rows.append(row | {"peak_x_px": np.nan, "peak_y_px": np.nan})
            continue
        y, x = np.unravel_index(full.argmax(), full.shape)
        rows.append(row | {"peak_x_px": float(x), "peak_y_px": float(y)})
        if number < parameters.pictures:
            peak = Points(
                [x], [y], shape="cross", size=7, colour="blue", links=[Link(source.session.name, source.time)]
            )
            yield _feature_figure(name, picture, saliency.map, saliency.features, peak)
    yield Table.of_rows("saliency_peaks", rows, "The most salient point of each picture")


def _feature_figure(
    name: str, picture: np.ndarray, saliency: np.ndarray, features: dict[str, np.ndarray], peak: Points
) -> Figure:
    image = backdrop_of(picture)
    plots = [picture_plot(image, "picture", peak), heat_plot(image, "saliency", saliency)]
    plots += [
        Plot([Map(values, image.extent, limits=(0, 1))], title=feature, picture=True)
        for feature, values in features.items()
    ]
    caption = (
        "Brighter is more salient, and each map is stretched to its own range. The cross marks the peak."
    )
    return Figure(
        f"saliency {name}", plots, f"Saliency of {name}", caption, columns=3 if len(plots) in (6, 9) else 4
    )


ANALYSIS = Analysis(
    "saliency",
    "Saliency maps",
    GROUP,
    "What stands out in each picture or video frame, and through which feature. No gaze is needed.",
    Parameters,
    sources_of,
    _combine,
    methods="Saliency maps were computed with the {model} model.",
)
