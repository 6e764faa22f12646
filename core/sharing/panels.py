"""Lays a figure's panels out on its page. Lengths are in inches.

Each panel's lettering is measured once, and the page is made as tall as the panels need. That is several
times quicker than Matplotlib's constrained layout, and leaves no blank bands around pictures.
"""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.ticker import FuncFormatter, NullFormatter
from matplotlib.transforms import Bbox, BboxTransform, ScaledTranslation, TransformedBbox

from gazekin.core.analyses import plots
from gazekin.core.analyses.result import Figure
from gazekin.core.sharing.marks import extent_of

_MOST_TICKS = 40
_PAD = 0.05
_LINE, _LETTER = 0.14, 0.065
_WIDEST_PANEL = 5.6


@dataclass(frozen=True, eq=False)
class Panel:
    plot: plots.Plot
    transform: Any
    """From the plot's units to pixels."""
    margins: np.ndarray
    """What its lettering takes at the left, bottom, right and top."""
    shape: float | None
    """Height over width, where that is fixed."""
    place: Callable[[Bbox], object]


class Page:
    def __init__(self, canvas: Any, figure: Figure, width: float) -> None:
        count = max(len(figure.plots), 1)
        fit = max(1, int(width / (1.5 if all(plot.picture for plot in figure.plots) else 2.1)))
        self._columns = min(figure.columns, count) or math.ceil(count / math.ceil(count / fit))
        self._rows, self._width = math.ceil(count / self._columns), min(width, _WIDEST_PANEL * self._columns)
        self._cell = self._width / self._columns
        self._canvas, self._ruler = canvas, RendererAgg(1, 1, canvas.dpi)
        self._above = self._below = 0.0
        self.panels: list[Panel] = []
        canvas.set_size_inches(self._width, 1)

    @contextmanager
    def panel(self, plot: plots.Plot) -> Iterator[Any]:
        """The axes on which to draw a plot's marks."""
        title = textwrap.fill(plot.title, max(int(self._cell * 13), 12))
        if (frame := _frame(plot)) and _needs_no_axes(plot):
            before = set(self._sheet.get_children())
            yield self._sheet
            drawn = set(self._sheet.get_children()) - before
            self.panels.append(self._on_sheet(plot, frame, title, drawn))
        else:
            axes = self._canvas.add_axes((0, 0, 1, 1))
            _set_scales(axes, plot)
            yield axes
            _set_limits(axes, plot, frame)
            self.panels.append(self._on_axes(plot, axes, title))

    def add_title(self, title: str) -> None:
        lines = textwrap.wrap(title, int(self._width * 12))
        top = self._canvas.transFigure + self._raised(-_PAD)
        self._canvas.text(
            0.5, 1, "\n".join(lines), transform=top, ha="center", va="top", size=9, weight="bold"
        )
        self._above += 0.15 * len(lines) + 2 * _PAD

    def add_stamp(self, text: str) -> None:
        self._canvas.text(0.998, 0, text, ha="right", va="bottom", size=7, style="italic")
        self._below += 0.12

    def add_legend(self, entries: dict[str, Any], below: bool) -> None:
        across = min(len(entries), max(1, int(self._width / (0.55 + 0.07 * max(map(len, entries))))))
        legend = self._canvas.legend(
            list(entries.values()),
            list(entries),
            loc="lower center" if below else "upper center",
            bbox_to_anchor=(0, 0, 1, 1),
            bbox_transform=self._canvas.transFigure + self._raised(self._below if below else -self._above),
            borderaxespad=0,
            ncols=across,
        )
        height = legend.get_window_extent(self._ruler).height / self._canvas.dpi
        if below:
            self._below += height
        else:
            self._above += height

    def arrange(self) -> None:
        """Gives the page its height and each panel its place."""
        margins = np.zeros((self._rows * self._columns, 4))
        margins[: len(self.panels)] = np.reshape([panel.margins for panel in self.panels], (-1, 4))
        grid = margins.reshape(self._rows, self._columns, 4) + _PAD
        (lefts, _, rights, _), (_, bottoms, _, tops) = grid.max(axis=0).T, grid.max(axis=1).T
        width = max((self._width - lefts.sum() - rights.sum()) / self._columns, 0.3)
        rows = [self.panels[row * self._columns :][: self._columns] for row in range(self._rows)]
        heights = [
            max((self._height(each.plot, each.shape, width) for each in row), default=1) for row in rows
        ]
        level = self._below + bottoms.sum() + sum(heights) + tops.sum()
        self._canvas.set_size_inches(self._width, level + self._above)
        edges = np.cumsum(lefts + width + rights) - rights - width
        for row, top, height, bottom in zip(rows, tops, heights, bottoms, strict=True):
            level -= top + height
            for panel, left in zip(row, edges, strict=False):
                box = Bbox.from_bounds(left, level, width, height)
                panel.place(box.shrunk_to_aspect(panel.shape).anchored("C", box) if panel.shape else box)
            level -= bottom

    def _height(self, plot: plots.Plot, shape: float | None, width: float) -> float:
        tallest = 3.1 if self._rows == 1 else 2.1
        wanted = min(width * shape, tallest) if shape else min(max(0.68 * width, 1.6), tallest - 0.3)
        return max(wanted, 0.15 * min(len(plot.y_ticks), _MOST_TICKS))

    @cached_property
    def _sheet(self) -> Any:
        """Axes are costly to make, so all the pictures that show none share these."""
        sheet = self._canvas.add_axes((0, 0, 1, 1), autoscale_on=False)
        sheet.set_axis_off()
        return sheet

    def _on_sheet(self, plot: plots.Plot, frame: Bbox, title: str, drawn: set[Any]) -> Panel:
        place = Bbox.unit()
        box = TransformedBbox(place, self._canvas.dpi_scale_trans)
        transform = BboxTransform(frame, box)
        for artist in drawn:
            artist.set_transform(transform)
            artist.set_clip_box(box)
        if title:
            above = BboxTransform(Bbox.unit(), box) + self._raised(_PAD)
            self._canvas.text(0.5, 1, title, transform=above, ha="center", size=8.5)
        margins = np.array([0, 0, 0, _LINE * len(title.splitlines())])
        return Panel(plot, transform, margins, abs(frame.height / frame.width), place.set)

    def _on_axes(self, plot: plots.Plot, axes: Any, title: str) -> Panel:
        axes.set(xlabel=plot.x_label, ylabel=plot.y_label, title=title)
        _name_ticks(axes.xaxis, plot.x_ticks, room=self._cell - 0.55)
        _name_ticks(axes.yaxis, plot.y_ticks, room=math.inf)
        if _is_bare(plot):
            axes.set_axis_off()
        shape = axes.get_data_ratio() if plot.picture else None

        def place(box: Bbox) -> None:
            axes.set_position(box.transformed(self._canvas.dpi_scale_trans - self._canvas.transFigure))

        # Ticks depend on a panel's size, so they are measured at about the size that it will have.
        width = max(self._cell - 0.6, 0.5)
        place(Bbox.from_bounds(0, 0, width, self._height(plot, shape, width)))
        inner = axes.bbox.frozen()
        lettered = [axes.xaxis, axes.yaxis] * axes.axison + [bar.yaxis for bar in axes.child_axes]
        for bar in axes.child_axes:
            bar.apply_aspect(bar.get_axes_locator()(bar, self._ruler))
        boxes = [axis.get_tightbbox(self._ruler, for_layout_only=True) for axis in lettered]
        outer = Bbox.union([inner, *filter(None, boxes)])
        margins = np.r_[inner.min - outer.min, outer.max - inner.max] / self._canvas.dpi
        margins[3] = max(margins[3], _LINE * len(title.splitlines()))
        return Panel(plot, axes.transData, margins + _PAD * axes.axison, shape, place)

    def _raised(self, by: float) -> ScaledTranslation:
        return ScaledTranslation(0, by, self._canvas.dpi_scale_trans)


def _frame(plot: plots.Plot) -> Bbox | None:
    """The limits that a plot's one picture sets, or else its maps."""
    images = [mark for mark in plot.marks if isinstance(mark, plots.Image)]
    maps = [mark for mark in plot.marks if isinstance(mark, plots.Map)]
    if not (images or maps):
        return None
    whole = Bbox.union([Bbox.from_bounds(*extent_of(mark)) for mark in images or maps])
    return Bbox([[whole.x0, whole.y1], [whole.x1, whole.y0]])


def _is_bare(plot: plots.Plot) -> bool:
    return plot.picture and not (plot.x_label or plot.y_label or plot.x_ticks)


def _needs_no_axes(plot: plots.Plot) -> bool:
    """Whether it is one picture or map, under marks that can be drawn through any transform."""
    kinds = [type(mark) for mark in plot.marks]
    colour_bar = any(isinstance(mark, plots.Map) and mark.label for mark in plot.marks)
    special = plot.x_limits or plot.y_limits or colour_bar or {plots.Arrows, plots.Level} & set(kinds)
    return _is_bare(plot) and kinds.count(plots.Image) <= 1 and not special


def _set_scales(axes: Any, plot: plots.Plot) -> None:
    for name, log in (("x", plot.x_log), ("y", plot.y_log)):
        if log:
            axes.set(**{f"{name}scale": "log"})
            getattr(axes, f"{name}axis").set(
                major_formatter=FuncFormatter("{:g}".format), minor_formatter=NullFormatter()
            )


def _set_limits(axes: Any, plot: plots.Plot, frame: Bbox | None) -> None:
    if frame and sum(isinstance(mark, plots.Image) for mark in plot.marks) > 1:
        axes.update_datalim(frame.corners())  # a sheet of pictures has captions beside them
        axes.margins(0.02)
    elif frame:
        axes.axis((*frame.intervalx, *frame.intervaly))
    axes.set_xlim(plot.x_limits, auto=None)
    axes.set_ylim(plot.y_limits, auto=None)
    if plot.picture or any(isinstance(mark, plots.Spans) for mark in plot.marks):
        axes.yaxis.set_inverted(True)


def _name_ticks(axis: Any, names: Sequence[str], room: float) -> None:
    """Names that do not fit side by side are slanted, or upright where even that would overlap."""
    if not len(names):
        return
    places = range(0, len(names), math.ceil(len(names) / _MOST_TICKS))
    each, longest = room / len(places), max(map(len, names))
    turned = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if each > 0.2 else {"rotation": 90}
    fits = longest == 1 or longest * _LETTER < each
    axis.set_ticks(places, [names[place] for place in places], **({} if fits else turned))
