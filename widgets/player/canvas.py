"""What overlays draw on: a painter, and where a picture's pixels lie under it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QPen, QPolygonF

_FAR = 1e5  # a point further off than this would only slow the painter down
_ROOMY_PX = 640
SHADOW = QColor(0, 0, 0, 150)


@dataclass(frozen=True)
class Canvas:
    """Positions are a picture's pixels. Widths and radii are not, so marks keep their size under zoom."""

    painter: QPainter
    size: tuple[float, float]
    scale: float = 1.0
    origin: tuple[float, float] = (0.0, 0.0)
    weight: float = 1.0
    """Enlarges every mark, for a frame that is exported larger than a pane."""

    @property
    def picture_rect(self) -> QRectF:
        return QRectF(*self.origin, self.size[0] * self.scale, self.size[1] * self.scale)

    @property
    def roominess(self) -> float:
        """From a half to one: how far marks shrink on a small picture, so as not to bury it."""
        return min(max(max(self.size) * self.scale / self.weight / _ROOMY_PX, 0.5), 1.0)

    def points(self, xy: np.ndarray) -> list[QPointF]:
        placed = np.clip(np.reshape(xy, (-1, 2)) * self.scale + self.origin, -_FAR, _FAR)
        return [QPointF(x, y) for x, y in placed.tolist()]

    def pen(self, colour: QColor | str, width: float, dashed: bool = False) -> QPen:
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        return QPen(
            QColor(colour), width * self.weight, style, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
        )

    def line(self, xy: np.ndarray, colour: QColor | str, width: float = 2, dashed: bool = False) -> None:
        """A line through points, broken wherever one is NaN."""
        self.painter.setPen(self.pen(colour, width, dashed))
        known = np.flatnonzero(np.isfinite(xy).all(axis=1))
        for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
            points = self.points(xy[run])
            if dashed:
                self.painter.drawPolyline(QPolygonF(points))
            elif len(points) > 1:  # Qt strokes separate segments far faster than one long, wide line
                self.painter.drawLines([end for pair in pairwise(points) for end in pair])

    def ring(self, xy: np.ndarray, radius: float, colour: QColor | str, width: float = 2.5) -> None:
        """Edged in dark, so that it shows on any picture."""
        self.painter.setBrush(Qt.BrushStyle.NoBrush)
        for pen in (self.pen(SHADOW, width + 2), self.pen(colour, width)):
            self.painter.setPen(pen)
            self.painter.drawEllipse(self.points(xy)[0], radius * self.weight, radius * self.weight)

    def disc(self, xy: np.ndarray, radius: float, fill: QColor | str) -> None:
        self.painter.setPen(self.pen(QColor(255, 255, 255, 220), 1))
        self.painter.setBrush(QColor(fill))
        self.painter.drawEllipse(self.points(xy)[0], radius * self.weight, radius * self.weight)

    def numbers(self, xy: np.ndarray, numbers: np.ndarray) -> None:
        """Each centred on its point, unless it would touch one that came before it."""
        self._use_font(10)
        taken: list[QRectF] = []
        for point, text in zip(self.points(xy), map(str, numbers.tolist()), strict=True):
            box = QRectF(self.painter.fontMetrics().tightBoundingRect(text)).adjusted(-3, -3, 3, 3)
            box.moveCenter(point)
            if not any(box.intersects(other) for other in taken):
                taken.append(box)
                for shift, ink in ((self.weight, SHADOW), (0, QColor("white"))):
                    self.painter.setPen(ink)
                    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip
                    self.painter.drawText(box.translated(shift, shift), flags, text)

    def tag(self, xy: np.ndarray, text: str, fill: QColor | str = SHADOW) -> None:
        """Plain text on a plate whose bottom left corner is at a point, kept within the painter's area."""
        self._use_font(11)
        metrics, corner, area = self.painter.fontMetrics(), self.points(xy)[0], self.painter.window()
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, round(220 * self.weight))
        width, height = metrics.horizontalAdvance(text) + 8 * self.weight, metrics.height() + 2
        plate = QRectF(corner.x(), corner.y() - height, width, height)
        if plate.intersects(QRectF(area).adjusted(0, -height, 0, 0)):
            plate.moveTo(min(max(plate.left(), 0), area.width() - width), max(plate.top(), 0))
            self.painter.fillRect(plate, QColor(fill))
            self.painter.setPen(QColor("black" if QColor(fill).lightnessF() > 0.42 else "white"))
            self.painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)

    def _use_font(self, pixels: int) -> None:
        font = QFont(self.painter.font())
        font.setPixelSize(round(pixels * self.weight))
        font.setBold(True)
        self.painter.setFont(font)


Overlay = Callable[[Canvas, float], None]
"""Draws what belongs over a picture at a session time. It needs no window, so exports can use it too."""


def draw_overlays(canvas: Canvas, overlays: Iterable[Overlay], time: float) -> None:
    for overlay in overlays:
        canvas.painter.save()
        canvas.painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        try:
            overlay(canvas, time)
        finally:
            canvas.painter.restore()


def as_image(pixels: np.ndarray) -> QImage:
    """BGRA or RGB bytes, without a copy: keep the array for as long as the image is used."""
    kind = QImage.Format.Format_RGB32 if pixels.shape[2] == 4 else QImage.Format.Format_RGB888
    return QImage(pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], kind)


def faded(colour: QColor | str, opacity: float) -> QColor:
    made = QColor(colour)
    made.setAlphaF(opacity)
    return made
