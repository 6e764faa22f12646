"""The panels that several drawing figures share."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gazekin.core.analyses.drawing.findings import Score, values_of
from gazekin.core.analyses.drawing.viewings import Cohort, Viewing
from gazekin.core.analyses.plots import Bars, Image, Map, Mark, Plot, Points, Scanpath
from gazekin.core.formats.pictures import PICTURE_SUFFIXES
from gazekin.core.methods.statistics import summarise
from gazekin.core.store.entries import Stimulus

BACKDROP_PX = 600


def stem(stimulus: Stimulus) -> str:
    """A stimulus's name without its picture suffix."""
    name, dot, suffix = stimulus.name.rpartition(".")
    return name if name and (dot + suffix).lower() in PICTURE_SUFFIXES else stimulus.name


def backdrop_of(picture: np.ndarray) -> Image:
    """A picture in its own pixels, but stored no larger than a panel needs."""
    import cv2

    height, width = picture.shape[:2]
    scale = min(1, BACKDROP_PX / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return Image(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), (0, 0, width, height))


def backdrop(cohort: Cohort, stimulus: Stimulus) -> Image:
    """A stimulus, or a grey sheet of its size where the study lacks the picture."""
    if not stimulus.file:
        height, width = cohort.by_stimulus[stimulus][0].shape
        return Image(np.full((1, 1), 240, np.uint8), (0, 0, width, height))
    return cohort.keep(("backdrop", stimulus), lambda: backdrop_of(cohort.study.picture(stimulus)))


def picture_plot(image: Image, title: str, *marks: Mark) -> Plot:
    return Plot([image, *marks], title=title, picture=True)


def heat_plot(image: Image, title: str, values: np.ndarray, *marks: Mark) -> Plot:
    return picture_plot(image, title, Map(values, image.extent, over=True), *marks)


def scanpath_mark(cohort: Cohort, viewing: Viewing) -> Scanpath:
    """In its group's colour, with each fixation leading to its moment."""
    colour = cohort.groups.index(viewing.group)
    return Scanpath(viewing.xy, viewing.durations, label=viewing.group, colour=colour, links=viewing.links)


def bar_marks(x: float, scores: Sequence[Score], colour: int | str, label: str = "") -> list[Mark]:
    """A bar of the mean ± SD, which leads to the most typical subject, and a dot for each subject."""
    values = np.array(values_of(scores))
    summary = summarise(values)
    typical = scores[int(abs(values - summary.mean).argmin())]
    spread = np.linspace(-0.25, 0.25, len(values) + 2)[1:-1]
    low, high = [summary.mean - summary.sd], [summary.mean + summary.sd]
    return [
        Bars([x], [summary.mean], low, high, width=0.7, label=label, colour=colour, links=[typical.link]),
        Points(x + spread, values, size=3.5, opacity=0.7, colour="black", links=[s.link for s in scores]),
    ]
