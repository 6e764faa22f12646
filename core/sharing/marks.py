"""Drawing each kind of mark on Matplotlib axes."""

from __future__ import annotations

from functools import singledispatch
from typing import Any

import numpy as np

from gazekin.core.analyses import plots

_RASTER_ABOVE = 5000  # points; more than this as vectors makes a file that editors choke on
_HEAT_PX = 200  # a coarser heat map is interpolated before it is coloured
_DASHES = {"solid": "-", "dashed": "--", "dotted": ":"}


@singledispatch
def draw(mark: plots.Mark, axes: Any, colour: str) -> Any:
    """Draw a mark, and return what stands for it in the legend, or None."""
    raise TypeError(f"There is no way to draw {type(mark).__name__}")


@draw.register
def _line(mark: plots.Line, axes: Any, colour: str) -> Any:
    if mark.low is not None:
        axes.fill_between(mark.x, mark.low, mark.high, color=colour, alpha=0.18, linewidth=0)
    look = {"linestyle": _DASHES[mark.style], "linewidth": mark.width, "marker": "o" if mark.dots else ""}
    return axes.plot(mark.x, mark.y, color=colour, markersize=3.5, **look)[0]


@draw.register
def _points(mark: plots.Points, axes: Any, colour: str) -> Any:
    _error_bars(mark, axes, colour)
    return axes.plot(
        mark.x,
        mark.y,
        linestyle="",
        marker={"dot": "o", "ring": "o", "diamond": "D", "cross": "x"}[mark.shape],
        markersize=mark.size,
        markeredgewidth=1.2 if mark.shape in ("ring", "cross") else 0,
        fillstyle="none" if mark.shape == "ring" else "full",
        color=colour,
        alpha=mark.opacity,
        rasterized=len(mark.x) > _RASTER_ABOVE,
        zorder=3,
    )[0]


@draw.register
def _bars(mark: plots.Bars, axes: Any, colour: str) -> Any:
    _error_bars(mark, axes, axes.xaxis.label.get_color())
    drawn = _blocks(mark, axes, colour)
    drawn.sticky_edges.y.append(0)
    return drawn


@draw.register
def _spans(mark: plots.Spans, axes: Any, colour: str) -> Any:
    return _blocks(mark, axes, colour)


@draw.register
def _level(mark: plots.Level, axes: Any, colour: str) -> Any:
    line = axes.axhline if mark.axis == "y" else axes.axvline
    return line(mark.value, color=colour, linestyle="--", linewidth=1)


@draw.register
def _image(mark: plots.Image, axes: Any, colour: str) -> None:
    _raster(mark.pixels, extent_of(mark), axes, smooth=True)


@draw.register
def _map(mark: plots.Map, axes: Any, colour: str) -> None:
    import cv2
    from matplotlib import colormaps
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize

    values = np.asarray(mark.values, float)
    rows, columns = values.shape
    finite = values[np.isfinite(values)]
    low, high = mark.limits or ((finite.min(), finite.max()) if len(finite) else (0, 1))
    level = np.clip((values - low) / (high - low or 1), 0, 1)
    left, top, width, height = extent = extent_of(mark)
    palette = colormaps["inferno" if mark.over else "viridis"]
    if mark.over:
        times = max(1, _HEAT_PX // max(rows, columns))
        smooth = np.clip(cv2.resize(np.nan_to_num(level), None, None, times, times, cv2.INTER_CUBIC), 0, 1)
        _raster(palette(smooth, alpha=0.75 * np.sqrt(smooth), bytes=True), extent, axes, smooth=True)
    else:
        _raster(palette(level, bytes=True), extent, axes, smooth=False)
    if mark.label:
        scale = ScalarMappable(Normalize(low, high), palette)
        bar = axes.figure.colorbar(scale, cax=axes.inset_axes((1.03, 0, 0.04, 1)), label=mark.label)
        bar.outline.set_visible(False)
    for row, column in np.argwhere(np.isfinite(values)) if mark.numbers else ():
        value = values[row, column]
        text = mark.numbers.format(value) if "{" in mark.numbers else format(value, mark.numbers)
        x, y = left + (column + 0.5) * width / columns, top + (row + 0.5) * height / rows
        axes.text(
            x, y, text, ha="center", va="center", size=7, c="black" if level[row, column] > 0.6 else "white"
        )


@draw.register
def _scanpath(mark: plots.Scanpath, axes: Any, colour: str) -> Any:
    from gazekin.core.sharing.artists import Discs

    xy = np.asarray(mark.xy, float).reshape(-1, 2)
    durations = np.full(len(xy), 0.18) if mark.durations is None else np.asarray(mark.durations)
    areas = np.clip(durations * 90, 5, 200)
    axes.add_artist(Discs(xy, areas, colour, 0.85))
    axes.add_artist(Discs(xy[:1], areas[:1] + 8, "black", 1))
    return axes.plot(*xy.T, color=colour, linewidth=0.9, alpha=0.85)[0]


@draw.register
def _arrows(mark: plots.Arrows, axes: Any, colour: str) -> Any:
    look = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "inches", "width": 0.014}
    axes.quiver(mark.x, mark.y, mark.dx, mark.dy, color=colour, zorder=4, **look)
    return axes.plot([], [], color=colour)[0]


@draw.register
def _text(mark: plots.Text, axes: Any, colour: str) -> None:
    axes.text(mark.x, mark.y, mark.text, color=colour, ha="center", va="center", size=8, zorder=5)


def boxes_of(mark: plots.Mark) -> np.ndarray:
    """Left, bottom, right and top of each thing in a mark that can be clicked. A point's box has no size."""
    sides: tuple[Any, ...]
    if isinstance(mark, plots.Bars):
        x, half = np.asarray(mark.x, float), np.divide(mark.width, 2)
        sides = x - half, mark.base, x + half, np.add(mark.base, np.asarray(mark.heights, float))
    elif isinstance(mark, plots.Spans):
        sides = (
            mark.starts,
            np.subtract(mark.rows, mark.height / 2),
            mark.ends,
            np.add(mark.rows, mark.height / 2),
        )
    elif isinstance(mark, plots.Scanpath):
        sides = (*np.reshape(mark.xy, (-1, 2)).T,) * 2
    elif isinstance(mark, plots.Line | plots.Points | plots.Arrows | plots.Text):
        sides = (mark.x, mark.y) * 2
    else:
        return np.empty((0, 4))
    return np.column_stack(np.broadcast_arrays(*(np.atleast_1d(np.asarray(side, float)) for side in sides)))


def _blocks(mark: plots.Mark, axes: Any, colour: str) -> Any:
    """One collection for all of a mark's rectangles, which is far quicker than a patch for each."""
    from matplotlib.collections import PolyCollection

    boxes = boxes_of(mark)
    corners = boxes[np.isfinite(boxes).all(axis=1)][:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    blocks = PolyCollection(corners, facecolors=colour, linewidths=0, alpha=0.9)
    blocks.set_rasterized(len(corners) > _RASTER_ABOVE)
    axes.add_collection(blocks)
    axes.autoscale_view()
    return blocks


def _error_bars(mark: plots.Points | plots.Bars, axes: Any, colour: str) -> None:
    if mark.low is not None:
        axes.vlines(mark.x, mark.low, mark.high, color=colour, linewidth=1, zorder=3)


def extent_of(mark: plots.Image | plots.Map) -> plots.Extent:
    if isinstance(mark, plots.Image):
        return mark.extent or (0, 0, mark.pixels.shape[1], mark.pixels.shape[0])
    rows, columns = np.shape(mark.values)
    return mark.extent or (-0.5, -0.5, columns, rows)


def _raster(pixels: np.ndarray, extent: plots.Extent, axes: Any, smooth: bool) -> None:
    from gazekin.core.sharing.artists import Raster

    axes.add_artist(Raster(np.asarray(pixels, np.uint8), extent, smooth))
