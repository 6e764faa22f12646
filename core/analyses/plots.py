"""What a figure shows, with no word on how it is drawn. One renderer serves the window and every export.

A mark's `colour` is an index into the palette, or "black", "grey", "red" or "blue". Without one, marks with
the same label share a colour throughout their figure. A label puts the mark in the legend.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Numbers = Any
"""An array or a list of numbers."""

Extent = tuple[float, float, float, float]
"""Left, top, width and height, in the plot's own units."""


@dataclass(frozen=True)
class Link:
    """Where a click goes: a session's name, and a moment in it."""

    session: str
    time: float | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Mark:
    label: str = ""
    colour: int | str | None = None
    links: Sequence[Link | None] = ()
    """One for each point, bar or span."""


@dataclass(frozen=True, eq=False)
class Line(Mark):
    """NaN breaks the line. `low` and `high` shade a band."""

    x: Numbers
    y: Numbers
    low: Numbers = None
    high: Numbers = None
    style: Literal["solid", "dashed", "dotted"] = "solid"
    width: float = 1.6
    dots: bool = False


@dataclass(frozen=True, eq=False)
class Points(Mark):
    """`low` and `high` add error bars. `size` is a diameter in points."""

    x: Numbers
    y: Numbers
    low: Numbers = None
    high: Numbers = None
    size: float = 4.5
    shape: Literal["dot", "ring", "diamond", "cross"] = "dot"
    opacity: float = 0.85


@dataclass(frozen=True, eq=False)
class Bars(Mark):
    """Centred on `x`. `low` and `high` add error bars; `base` stacks them on others."""

    x: Numbers
    heights: Numbers
    low: Numbers = None
    high: Numbers = None
    width: Numbers = 0.8
    base: Numbers = 0.0


@dataclass(frozen=True, eq=False)
class Spans(Mark):
    """Horizontal blocks, each centred on its row: scarf plots, and pictures of folds."""

    rows: Numbers
    starts: Numbers
    ends: Numbers
    height: float = 0.8


@dataclass(frozen=True, eq=False)
class Level(Mark):
    """A dashed line across the plot where `axis` equals `value`."""

    value: float
    axis: Literal["x", "y"] = "y"


@dataclass(frozen=True, eq=False)
class Image(Mark):
    """RGB or grey bytes. By default a pixel is one unit, from the top left."""

    pixels: np.ndarray
    extent: Extent | None = None


@dataclass(frozen=True, eq=False)
class Map(Mark):
    """Values as colours, first row on top; `label` names the colour bar. By default cells centre on 0, 1, 2…

    `over` lets what lies beneath show through the low values. `numbers` is a format that writes each value.
    """

    values: np.ndarray
    extent: Extent | None = None
    over: bool = False
    limits: tuple[float, float] | None = None
    numbers: str = ""


@dataclass(frozen=True, eq=False)
class Scanpath(Mark):
    """Fixations (n × 2) joined in order, the first in black, with areas that follow `durations` in seconds."""

    xy: np.ndarray
    durations: Numbers = None


@dataclass(frozen=True, eq=False)
class Arrows(Mark):
    """From each (x, y) by (dx, dy), in the plot's units."""

    x: Numbers
    y: Numbers
    dx: Numbers
    dy: Numbers


@dataclass(frozen=True, eq=False)
class Text(Mark):
    """Centred on a point."""

    x: float
    y: float
    text: str


@dataclass(frozen=True, eq=False)
class Plot:
    """One panel. Axis labels carry their unit. Ticks name the positions 0, 1, 2…

    A `picture` has equal scales and y down, and no axes unless they are labelled.
    """

    marks: Sequence[Mark]
    x_label: str = ""
    y_label: str = ""
    title: str = ""
    x_ticks: Sequence[str] = ()
    y_ticks: Sequence[str] = ()
    x_limits: tuple[float | None, float | None] | None = None
    y_limits: tuple[float | None, float | None] | None = None
    x_log: bool = False
    y_log: bool = False
    picture: bool = False
