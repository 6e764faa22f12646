"""The timeline's picture: a time axis, the rows, the selected interval and the cursor."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPixmap, QResizeEvent

from gazekin.core.colours import GAZE
from gazekin.widgets import theme
from gazekin.widgets.timeline.rows import BAND_PX, SIGNAL_PX, BandRow, Row, Scale, rule

HEADER_PX, AXIS_PX = 150, 24
NARROWEST_S = 0.002
_ROOMY_PX = 5  # what a band may add to its least height
_TICK_PX = 85
_CLOCK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 86_400)
_CLOCK_FROM_S = 600


class TimeAxis(pg.AxisItem):
    """Seconds, or hours, minutes and seconds for a long session."""

    clock_style = False

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        least = (high - low) * _TICK_PX * (1.3 if self.clock_style else 1) / max(size, 1)
        decade = 10.0 ** math.floor(math.log10(least))
        steps = [
            *(_CLOCK_STEPS_S if self.clock_style and least > 1 else ()),
            *(decade * n for n in (1, 2, 5, 10)),
        ]
        return [(next(step for step in steps if step >= least), 0)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [self.text(value, max(0, -math.floor(math.log10(spacing) + 1e-9))) for value in values]

    def text(self, time: float, decimals: int) -> str:
        time = round(time, decimals) + 0.0
        if not self.clock_style:
            return f"{time:.{decimals}f} s"
        minutes, seconds = divmod(abs(time), 60)
        width = decimals + 3 if decimals else 2
        return f"{'−' * (time < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:0{width}.{decimals}f}"


class _Layer(pg.GraphicsWidget):
    """Paints through a function, in the pixels of the view."""

    def __init__(self, paint: Callable[[QPainter], None]) -> None:
        super().__init__()
        self._paint = paint

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.translate(-self.pos())
        self._paint(painter)


class Canvas(pg.GraphicsView):
    """The rows are kept as a picture, so that a moving cursor costs only a copy of a few columns."""

    viewed = Signal()
    """The stretch of time in view, or the room for the rows, changed."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[Row] = ()
        self.current: Row | None = None
        self.paint_over: Callable[[QPainter], None] = lambda painter: None
        self.span = self.view = (0.0, 1.0)
        self.first_row = 0
        self._picture: QPixmap | None = None
        self._box = pg.ViewBox(enableMouse=False, enableMenu=False, defaultPadding=0)
        self._box.disableAutoRange()
        self.axis = TimeAxis("top", linkView=self._box, maxTickLength=4)
        self._layer = _Layer(self._paint_rows)
        self._cursor, self._region = pg.InfiniteLine(0), pg.LinearRegionItem(movable=False)
        for item in (self._region, self._cursor):
            self._box.addItem(item, ignoreBounds=True)
        layers: list[Any] = [self._layer, self.axis, self._box]
        for depth, item in enumerate(layers):
            item.setZValue(depth)
            self.addItem(item)
        self.setInteractive(False)
        self.setMinimumHeight(AXIS_PX + SIGNAL_PX)
        self.show_interval(None)
        self.restyle()

    def restyle(self) -> None:
        self.setBackground(theme.colour("surface"))
        self.axis.setPen(theme.colour("line"))
        self.axis.setTextPen(theme.colour("muted"))
        self._cursor.setPen(pg.mkPen(GAZE, width=2))
        shade = theme.colour("accent")
        for edge in self._region.lines:
            edge.setPen(shade)
        self._region.setBrush(QColor(shade.red(), shade.green(), shade.blue(), 50))
        self.redraw()

    # Time

    @property
    def time_scale(self) -> Scale:
        return Scale(*self.view, HEADER_PX, max(self.width() - HEADER_PX, 10))

    def set_span(self, start: float, end: float) -> None:
        """A view of the whole session stays one as the session grows."""
        whole, self.span = self.view == self.span, (start, max(end, start + NARROWEST_S))
        self.axis.clock_style = end > _CLOCK_FROM_S
        self.set_view(*(self.span if whole else self.view))

    def set_view(self, start: float, end: float) -> None:
        first, last = self.span
        length = max(end - start, NARROWEST_S)
        start = min(max(start, first), last - length)
        view = self.span if length >= last - first else (start, start + length)
        if view != self.view:
            self.view = view
            self._box.setXRange(*view)
            self.redraw()
        self.viewed.emit()

    def zoom(self, factor: float, around: float) -> None:
        start, end = self.view
        factor = min(factor, (end - start) / NARROWEST_S)
        self.set_view(around - (around - start) / factor, around + (end - around) / factor)

    def pan(self, seconds: float) -> None:
        self.set_view(self.view[0] + seconds, self.view[1] + seconds)

    def show_cursor(self, time: float) -> None:
        self._cursor.setValue(time)

    def show_interval(self, interval: tuple[float, float] | None) -> None:
        self._region.setVisible(interval is not None)
        if interval:
            self._region.setRegion(interval)

    # Rows

    def set_rows(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.scroll_to(self.first_row)

    def _fitting(self, rows: Sequence[Row]) -> Sequence[Row]:
        """As many of the first rows as there is room for. No row is ever shown in part."""
        bottoms = accumulate(map(_least_px, rows))
        return rows[: max(sum(AXIS_PX + bottom <= self.height() for bottom in bottoms), 1)]

    @property
    def hidden_rows(self) -> int:
        """How many lie above the view when the last is in it."""
        return len(self.rows) - len(self._fitting(self.rows[::-1]))

    def scroll_to(self, first_row: int) -> None:
        self.first_row = max(min(first_row, self.hidden_rows), 0)
        self.redraw()
        self.viewed.emit()

    def reveal(self, row: Row) -> None:
        place = self.rows.index(row)
        highest = place + 1 - len(self._fitting(self.rows[place::-1]))
        if not highest <= self.first_row <= place:
            self.scroll_to(min(max(self.first_row, highest), place))

    def areas(self) -> Iterator[tuple[Row, QRectF]]:
        """Each row in view with its place, without its header. Signals share the room that is left."""
        rows = self._fitting(self.rows[self.first_row :])
        bands = sum(isinstance(row, BandRow) for row in rows)
        spare = max(self.height() - AXIS_PX - sum(map(_least_px, rows)), 0)
        band_gain = min(spare // (bands + 3 * (len(rows) - bands) or 1), _ROOMY_PX)
        signal_gain = (spare - bands * band_gain) // (len(rows) - bands or 1)
        top, width = AXIS_PX, self.time_scale.width
        for row in rows:
            height = _least_px(row) + (band_gain if isinstance(row, BandRow) else signal_gain)
            yield row, QRectF(HEADER_PX, top, width, height)
            top += height

    def area_of(self, row: Row) -> QRectF:
        return next(area for each, area in self.areas() if each is row)

    def row_at(self, position: QPointF) -> Row | None:
        return next((row for row, area in self.areas() if area.top() <= position.y() < area.bottom()), None)

    def redraw(self) -> None:
        self._picture = None
        self._layer.update()

    def redraw_over(self) -> None:
        """Paint again only what `paint_over` adds."""
        self._layer.update()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event is not None:
            width, height = self.time_scale.width, self.height()
            self._layer.setGeometry(QRectF(0, AXIS_PX, HEADER_PX + width, height - AXIS_PX))
            self._box.setGeometry(QRectF(HEADER_PX, AXIS_PX - 6, width, height - AXIS_PX + 6))
            self.axis.setHeight(AXIS_PX)
            self.axis.setGeometry(QRectF(HEADER_PX, 0, width, AXIS_PX))
            self.scroll_to(self.first_row)

    def _paint_rows(self, painter: QPainter) -> None:
        if self._picture is None:
            self._picture = self._draw_rows()
        painter.setClipRect(self._layer.geometry(), Qt.ClipOperation.IntersectClip)
        painter.drawPixmap(0, 0, self._picture)
        painter.setClipRect(
            self._layer.geometry().adjusted(HEADER_PX, 0, 0, 0), Qt.ClipOperation.IntersectClip
        )
        self.paint_over(painter)

    def _draw_rows(self) -> QPixmap:
        picture = QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(theme.colour("surface"))
        scale = self.time_scale
        with QPainter(picture) as painter:
            painter.setFont(self.font())
            painter.fillRect(0, 0, HEADER_PX, self.height(), theme.colour("window"))
            for row, area in self.areas():
                header = QRectF(0, area.top(), HEADER_PX, area.height())
                painter.setClipRect(area)
                row.paint(painter, scale, area)
                painter.setClipping(False)
                if row is self.current:
                    painter.fillRect(header, theme.colour("raised"))
                    painter.fillRect(QRectF(0, area.top(), 3, area.height()), theme.colour("accent"))
                row.paint_header(painter, header)
                rule(painter, area.united(header))
        return picture


def _least_px(row: Row) -> int:
    return BAND_PX if isinstance(row, BandRow) else SIGNAL_PX
