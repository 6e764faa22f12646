"""A few seconds of signals around the playhead, for the Events and Synchronisation panes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPixmap, QWheelEvent
from PySide6.QtWidgets import QWidget

from gazekin.core.colours import GAZE
from gazekin.widgets import theme
from gazekin.widgets.document import Document

_NARROWEST, _WIDEST = 0.2, 120.0  # s


@dataclass(frozen=True, eq=False)
class Curve:
    times: np.ndarray
    values: np.ndarray
    colour: str
    """A colour of the theme by its name, or "#rrggbb"."""
    ticks: bool = False
    """Draw a mark at each time, as for button presses."""
    width: int = 1
    floating: bool = False
    """Only its changes mean anything, so each page is drawn about zero."""

    def during(self, start: float, end: float) -> Curve:
        rows = slice(*np.searchsorted(self.times, (start, end)))
        values = self.values[rows]
        if self.floating and np.isfinite(values).any():
            values = values - np.nanmedian(values)
        return replace(self, times=self.times[rows], values=values)


def _colour(name: str) -> QColor:
    return QColor(name) if name.startswith("#") else theme.colour(name)


def swatch(colour: str) -> QPixmap:
    pixmap = QPixmap(10, 10)
    pixmap.fill(_colour(colour))
    return pixmap


class Key(QWidget):
    """Coloured squares with their names, wrapped to the width."""

    def __init__(self, items: Sequence[tuple[str, str]] = ()) -> None:
        super().__init__()
        self.show_items(items)

    def show_items(self, items: Sequence[tuple[str, str]]) -> None:
        self._items = items
        self._fit()
        self.update()

    def _places(self) -> list[tuple[int, int]]:
        metrics, places, x, y = QFontMetrics(self.font()), [], 6, 0
        for name, _ in self._items:
            width = metrics.horizontalAdvance(name) + 22
            if x > 6 and x + width > self.width():
                x, y = 6, y + metrics.height()
            places.append((x, y))
            x += width
        return places

    def _fit(self) -> None:
        self.setFixedHeight(max((y for _, y in self._places()), default=0) + self.fontMetrics().height() + 2)

    def resizeEvent(self, event: Any) -> None:
        self._fit()

    def paintEvent(self, event: Any) -> None:
        ascent = self.fontMetrics().ascent()
        with QPainter(self) as painter:
            for (name, colour), (x, y) in zip(self._items, self._places(), strict=True):
                painter.drawPixmap(x, y + ascent - 9, swatch(colour))
                painter.drawText(x + 13, y + ascent, name)


class _View(pg.ViewBox):
    """A click moves the playhead, and a drag selects an interval."""

    def __init__(self, document: Document) -> None:
        super().__init__(enableMenu=False)
        self._document = document
        self.bands: list[tuple[float, float, QColor]] = []
        self.disableAutoRange()

    def mouseClickEvent(self, event: Any) -> None:
        event.accept()
        self._document.select_interval(None)
        self._document.clock.seek(self.mapToView(event.pos()).x())

    def mouseDragEvent(self, event: Any, axis: object = None) -> None:
        event.accept()
        start, end = sorted(self.mapToView(place).x() for place in (event.buttonDownPos(), event.pos()))
        self._document.select_interval((start, end) if start < end else None)

    def paint(self, painter: QPainter, *_: object) -> None:
        (left, right), box = self.viewRange()[0], self.rect()
        scale = box.width() / (right - left)
        for start, end, colour in self.bands:
            band = QRectF((start - left) * scale, 0, (end - start) * scale, box.height()).intersected(box)
            painter.fillRect(band, colour)


class NearbyPlot(pg.PlotWidget):
    """It turns a page when the playhead leaves, and draws only that page. The wheel zooms."""

    def __init__(self, document: Document, seconds: float) -> None:
        self._view = _View(document)
        super().__init__(viewBox=self._view)
        self._document, self._seconds = document, seconds
        self._curves: Sequence[Curve] = ()
        self._bands: tuple[np.ndarray, np.ndarray, Sequence[str]] = (np.empty(0), np.empty(0), ())
        self._drawn: list[Any] = []
        self._page = (0.0, 0.0)
        self._cursor = pg.InfiniteLine(angle=90)
        self._selected = pg.LinearRegionItem(movable=False)
        for item in (self._selected, self._cursor):
            item.setZValue(10)
            item.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
            self.addItem(item, ignoreBounds=True)
        self.hideButtons()
        self.setMinimumHeight(150)
        self.setLabel("bottom", "Time (s)")
        for side in ("left", "bottom"):
            self.getAxis(side).enableAutoSIPrefix(False)
        document.selection_changed.connect(self._show_selection)
        self._show_selection()
        self.restyle()

    def show_curves(self, curves: Sequence[Curve], label: str) -> None:
        self._curves = curves
        self.setLabel("left", label)
        self._draw()

    def show_bands(self, starts: np.ndarray, ends: np.ndarray, colours: Sequence[str]) -> None:
        """Stretches in time order, painted behind the curves."""
        self._bands = starts, ends, colours
        self._draw()

    def show_time(self, time: float) -> None:
        self._cursor.setValue(time)
        if not self._page[0] <= time < self._page[1]:
            self._turn_to(time, 0.05 if self._document.clock.playing else 0.5)

    def restyle(self) -> None:
        self.setBackground(theme.colour("surface"))
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(theme.colour("line"))
            self.getAxis(side).setTextPen(theme.colour("muted"))
        self._cursor.setPen(pg.mkPen(GAZE, width=2))
        shade = theme.colour("text")
        for line in self._selected.lines:
            line.setPen(shade)
        shade.setAlpha(45)
        self._selected.setBrush(shade)
        self._draw()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._seconds = float(np.clip(self._seconds * 0.998 ** event.angleDelta().y(), _NARROWEST, _WIDEST))
        self._turn_to(self._document.clock.time, 0.5)

    def _show_selection(self) -> None:
        self._selected.setVisible(self._document.interval is not None)
        self._selected.setRegion(self._document.interval or (0, 0))

    def _turn_to(self, time: float, share: float) -> None:
        start = max(time - share * self._seconds, min(time, self._document.clock.span[0]))
        self._page = start, start + self._seconds
        self.setXRange(*self._page, padding=0)
        self._draw()

    def _draw(self) -> None:
        for item in self._drawn:
            self.removeItem(item)
        pages = [curve.during(*self._page) for curve in self._curves]
        values = np.concatenate([[], *(curve.values for curve in pages if not curve.ticks)])
        values = values[np.isfinite(values)]
        low, high = np.quantile(values, (0.005, 0.995)) if len(values) else (0.0, 1.0)
        margin = 0.1 * (high - low) or 1.0
        self.setYRange(low - margin, high + margin, padding=0)
        self._drawn = [self._item(curve, low, high) for curve in pages]
        for item in self._drawn:
            self.addItem(item, ignoreBounds=True)

        starts, ends, colours = self._bands
        rows = slice(int(ends.searchsorted(self._page[0])), int(starts.searchsorted(self._page[1])))
        shades = {name: QColor(f"#60{name[1:]}") for name in set(colours[rows])}
        self._view.bands = list(
            zip(starts[rows], ends[rows], map(shades.__getitem__, colours[rows]), strict=True)
        )
        self._view.update()

    def _item(self, curve: Curve, low: float, high: float) -> pg.GraphicsObject:
        times, values, colour = curve.times, curve.values, _colour(curve.colour)
        if curve.ticks:
            return pg.ScatterPlotItem(
                times, low + values * (high - low), symbol="t", size=11, pen=None, brush=colour
            )
        steps = np.diff(times, append=np.inf)
        joined = (steps < 4 * np.median(steps) if len(times) else steps > 0) & np.isfinite(values)
        joined &= np.roll(np.isfinite(values), -1)
        few = len(times) < 3000  # wide, smooth lines are slow to draw
        pen = pg.mkPen(colour, width=curve.width if few else 1)
        return pg.PlotCurveItem(times, np.nan_to_num(values), connect=joined, pen=pen, antialias=few)
