"""Rendering a figure: to a file for a journal, or to pixels for the window."""

from __future__ import annotations

import io
import math
import textwrap
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from gazekin.core.analyses import plots
from gazekin.core.analyses.result import Figure
from gazekin.core.colours import EYE_RAY, HEAD_RAY, series
from gazekin.core.sharing import marks

FIGURE_FORMATS = ("svg", "pdf", "png")
PAGE_WIDTH_IN = 7.2
"""Two columns of a journal."""

_MOST_TICKS = 40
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
    with _drawn(figure, PAGE_WIDTH_IN, dpi, Look(), titled=True) as (canvas, _):
        canvas.savefig(content, format=file_format, dpi=dpi)
    return content.getvalue()


def render(figure: Figure, width_px: int, dpi: float, look: Look) -> Rendering:
    with _drawn(figure, width_px / dpi, dpi, look, titled=False) as (canvas, panels):
        canvas.canvas.draw()
        pixels = np.array(canvas.canvas.buffer_rgba())
        boxes, links = [np.empty((0, 4))], []
        for plot, axes in zip(figure.plots, panels, strict=False):
            for mark in (mark for mark in plot.marks if len(mark.links)):
                corners = marks.boxes_of(mark)[: len(mark.links)]
                rows = [row for row in range(len(corners)) if mark.links[row]]
                points = axes.transData.transform(corners[rows].reshape(-1, 2)) * (1, -1) + (0, len(pixels))
                boxes.append(np.sort(points.reshape(-1, 2, 2), axis=1).reshape(-1, 4))
                links += [link for link in mark.links[: len(corners)] if link]
    return Rendering(pixels, np.concatenate(boxes), links)


@contextmanager
def _drawn(
    figure: Figure, width_in: float, dpi: float, look: Look, titled: bool
) -> Iterator[tuple[Any, Any]]:
    import matplotlib
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure as Canvas

    rows, columns, size = _grid(figure, width_in)
    with _lock, matplotlib.rc_context(_style(look)), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout|Data has no positive", UserWarning)
        canvas = Canvas(size, dpi, layout="constrained")
        FigureCanvasAgg(canvas)
        panels = [canvas.add_subplot(rows, columns, number + 1) for number in range(len(figure.plots))]
        colours, legend = _Colours(look), dict[str, Any]()
        for plot, axes in zip(figure.plots, panels, strict=True):
            legend |= _draw_plot(plot, axes, colours, size[0] / columns)
        if legend:
            across = min(len(legend), max(1, int(size[0] / (0.55 + 0.07 * max(map(len, legend))))))
            place: Any = "outside lower center" if titled else "outside upper center"
            canvas.legend(list(legend.values()), list(legend), loc=place, ncols=across)
        if titled and figure.title:
            canvas.suptitle(textwrap.fill(figure.title, int(size[0] * 12)), size=9, weight="bold")
        if figure.simulated:
            canvas.text(0.998, 0.002, "Simulated data", ha="right", va="bottom", size=7, style="italic")
            canvas.set_layout_engine("constrained", rect=(0, 0.12 / size[1], 1, 1 - 0.12 / size[1]))
        yield canvas, panels


def _grid(figure: Figure, width_in: float) -> tuple[int, int, tuple[float, float]]:
    """Rows, columns, and the size in inches."""
    count = max(len(figure.plots), 1)
    pictures = all(plot.picture for plot in figure.plots)
    fit = max(1, int(width_in / (1.5 if pictures else 2.1)))
    columns = min(figure.columns, count) or math.ceil(count / math.ceil(count / fit))
    rows, width = math.ceil(count / columns), min(width_in, 5.6 * columns)
    shape = max((_shape(plot) for plot in figure.plots), default=0.7)
    named_rows = max((min(len(plot.y_ticks), _MOST_TICKS) for plot in figure.plots), default=0)
    height = width / columns * shape + 0.2 if pictures else min(max(width / columns * shape, 2.1), 3.2)
    return (
        rows,
        columns,
        (width, rows * max(min(height, 3.4 if rows == 1 else 2.3), 0.8 + 0.16 * named_rows) + 0.5),
    )


def _shape(plot: plots.Plot) -> float:
    """Height over width."""
    for mark in plot.marks if plot.picture else ():
        if isinstance(mark, plots.Image):
            return mark.extent[3] / mark.extent[2] if mark.extent else len(mark.pixels) / mark.pixels.shape[1]
    limits = np.array([plot.x_limits or (None, None), plot.y_limits or (None, None)], float)
    if plot.picture and np.isfinite(limits).all():
        width, height = np.ptp(limits, axis=1)
        return height / width + 0.06 * bool(plot.x_label)
    return 0.72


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


def _draw_plot(plot: plots.Plot, axes: Any, colours: _Colours, width_in: float) -> dict[str, Any]:
    """Returns the legend's entries."""
    from matplotlib.ticker import FuncFormatter, NullFormatter

    axes.set_aspect("equal" if plot.picture else "auto")
    for name, log in (("x", plot.x_log), ("y", plot.y_log)):
        if log:
            axes.set(**{f"{name}scale": "log"})
            getattr(axes, f"{name}axis").set(
                major_formatter=FuncFormatter("{:g}".format), minor_formatter=NullFormatter()
            )
    legend, frame = {}, None
    for mark in plot.marks:
        handle = marks.draw(mark, axes, colours.of(mark, frame is not None))
        if isinstance(mark, plots.Image):
            frame = frame or axes.axis()
        if mark.label and handle is not None:
            legend[mark.label] = handle
    if frame and sum(isinstance(mark, plots.Image) for mark in plot.marks) == 1:
        axes.axis(frame)
    axes.set(
        xlabel=plot.x_label, ylabel=plot.y_label, title=textwrap.fill(plot.title, max(int(width_in * 13), 12))
    )
    _name_ticks(
        axes.xaxis,
        plot.x_ticks,
        slanted=max(map(len, plot.x_ticks), default=0) * len(plot.x_ticks) > width_in * 11,
    )
    _name_ticks(axes.yaxis, plot.y_ticks, slanted=False)
    axes.set_xlim(plot.x_limits, auto=None)
    axes.set_ylim(plot.y_limits, auto=None)
    if plot.picture or any(isinstance(mark, plots.Spans) for mark in plot.marks):
        axes.yaxis.set_inverted(True)
    if plot.picture and not (plot.x_label or plot.y_label or plot.x_ticks):
        axes.set_axis_off()
    return legend


def _name_ticks(axis: Any, names: Any, slanted: bool) -> None:
    if len(names):
        every = math.ceil(len(names) / _MOST_TICKS)
        turned = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        axis.set_ticks(range(0, len(names), every), list(names)[::every], **turned)


def _style(look: Look) -> Any:
    inked = ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color")
    return dict.fromkeys(inked, look.ink) | {
        "figure.facecolor": look.paper,
        "axes.facecolor": look.paper,
        "font.family": _fonts(),
        "font.size": 8,
        "axes.titlesize": 8.5,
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
