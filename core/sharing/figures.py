"""Rendering a figure: to a file for a journal, or to pixels for the window."""

from __future__ import annotations

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from gazekin.core.analyses import plots
from gazekin.core.analyses.result import Figure
from gazekin.core.colours import EYE_RAY, HEAD_RAY, series
from gazekin.core.sharing import marks

if TYPE_CHECKING:
    from gazekin.core.sharing.panels import Panel

FIGURE_FORMATS = ("svg", "pdf", "png")
PAGE_WIDTH_IN = 7.2
"""Two columns of a journal."""

_REACH_PX = 7
_CJK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "WenQuanYi Micro Hei")
_lock = threading.Lock()  # Matplotlib's settings are global


@dataclass(frozen=True)
class Look:
    paper: str = "white"
    ink: str = "#1D2128"


@dataclass(frozen=True, eq=False)
class Rendering:
    """RGBA pixels, with the box in pixels (left, top, right, bottom) of everything that leads somewhere."""

    pixels: np.ndarray
    boxes: np.ndarray
    links: list[plots.Link]

    def link_at(self, x: float, y: float) -> plots.Link | None:
        """The nearest link within reach. A point wins over the bar that it stands on."""
        left, top, right, bottom = self.boxes.T
        distance = np.hypot(x - np.clip(x, left, right), y - np.clip(y, top, bottom))
        near = np.flatnonzero(distance <= _REACH_PX)
        rank = distance + _REACH_PX * ((right > left) | (bottom > top))
        return self.links[near[np.argmin(rank[near])]] if len(near) else None


def figure_bytes(figure: Figure, file_format: str, dpi: int = 300) -> bytes:
    """A file's content, in one of `FIGURE_FORMATS`. Text stays text, so that it can be edited."""
    content = io.BytesIO()
    options = {"pil_kwargs": {"compress_level": 3}} if file_format == "png" else {}
    with _drawn(figure, PAGE_WIDTH_IN, dpi, Look(), titled=True) as (canvas, _):
        canvas.savefig(content, format=file_format, dpi=dpi, **options)
    return content.getvalue()


def render(figure: Figure, width_px: int, dpi: float, look: Look) -> Rendering:
    with _drawn(figure, width_px / dpi, dpi, look, titled=False) as (canvas, panels):
        canvas.canvas.draw()
        pixels = np.array(canvas.canvas.buffer_rgba())
        boxes, links = [np.empty((0, 4))], []
        for plot, panel in zip(figure.plots, panels, strict=False):
            for mark in (mark for mark in plot.marks if len(mark.links)):
                corners = marks.boxes_of(mark)[: len(mark.links)]
                rows = [row for row in range(len(corners)) if mark.links[row]]
                points = panel.transform.transform(corners[rows].reshape(-1, 2)) * (1, -1) + (0, len(pixels))
                boxes.append(np.sort(points.reshape(-1, 2, 2), axis=1).reshape(-1, 4))
                links += [link for link in mark.links[: len(corners)] if link]
    return Rendering(pixels, np.concatenate(boxes), links)


@contextmanager
def _drawn(
    figure: Figure, width_in: float, dpi: float, look: Look, titled: bool
) -> Iterator[tuple[Any, list[Panel]]]:
    import matplotlib
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure as Canvas

    from gazekin.core.sharing.panels import Page

    with _lock, matplotlib.rc_context(_style(look)), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Data has no positive", UserWarning)
        canvas = Canvas(dpi=dpi)
        FigureCanvasAgg(canvas)
        page, colours, legend = Page(canvas, figure, width_in), _Colours(look), dict[str, Any]()
        for plot in figure.plots:
            on_picture = False
            with page.panel(plot) as axes:
                for mark in plot.marks:
                    handle = marks.draw(mark, axes, colours.of(mark, on_picture))
                    on_picture |= isinstance(mark, plots.Image)
                    if mark.label and handle is not None:
                        legend[mark.label] = handle
        if titled and figure.title:
            page.add_title(figure.title)
        if figure.simulated:
            page.add_stamp("Simulated data")
        if legend:
            page.add_legend(legend, below=titled)
        page.arrange()
        yield canvas, page.panels


class _Colours:
    """Gives each label of a figure its colour. On a picture, "black" stays black in the dark theme too."""

    def __init__(self, look: Look) -> None:
        self._named = {"black": look.ink, "grey": "#8A919C", "red": EYE_RAY, "blue": HEAD_RAY}
        self._labels: dict[str, int] = {}

    def of(self, mark: plots.Mark, on_picture: bool) -> str:
        colour = mark.colour
        if colour is None and isinstance(mark, plots.Text | plots.Level | plots.Image | plots.Map):
            colour = "grey" if isinstance(mark, plots.Level) else "black"
        if isinstance(colour, str):
            return "black" if colour == "black" and on_picture else self._named.get(colour, colour)
        if colour is None and mark.label:
            colour = self._labels.setdefault(mark.label, len(self._labels))
        return series(colour or 0)


def _style(look: Look) -> Any:
    inked = ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color")
    return dict.fromkeys(inked, look.ink) | {
        "figure.facecolor": look.paper,
        "axes.facecolor": look.paper,
        "font.family": _fonts(),
        "font.size": 8,
        "axes.titlesize": 8.5,
        "axes.titley": 1.0,  # else Matplotlib measures every tick again to place the title
        "axes.titlepad": 4,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "text.parse_math": False,  # a label with dollar signs is a user's text
        "svg.fonttype": "none",
        "pdf.fonttype": 42,
        "agg.path.chunksize": 20_000,
    }


@cache
def _fonts() -> list[str]:
    from matplotlib.font_manager import fontManager

    return ["DejaVu Sans", *sorted(set(_CJK_FONTS) & set(fontManager.get_font_names()))]
