"""The drawing with the model's fixations so far. A click picks the start, and a drag draws a line."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QTransform
from PySide6.QtWidgets import QApplication, QWidget

from gazekin.core.analyses.drawing.simulation import Tracing
from gazekin.core.colours import GAZE, series

NEXT = series(0)
_STEP_KEYS: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}


def image_of(rgb: np.ndarray) -> QImage:
    pixels = np.ascontiguousarray(rgb)
    return QImage(
        pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], QImage.Format.Format_RGB888
    ).copy()


class Sheet(QWidget):
    """Its signals give positions in the picture's pixels."""

    clicked = Signal(float, float)
    stroked = Signal(list)
    stepped = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._image = QImage()
        self._tracing: Tracing | None = None
        self._step = 0
        self._stroke: list[QPointF] = []
        self.setMinimumSize(160, 120)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("The drawing")

    def show_picture(self, picture: np.ndarray) -> None:
        self._image = image_of(picture)
        self.show_step(None, 0)

    def show_step(self, tracing: Tracing | None, step: int) -> None:
        self._tracing, self._step = tracing, step
        self.update()

    @property
    def to_widget(self) -> QTransform:
        width, height = max(self._image.width(), 1), max(self._image.height(), 1)
        scale = min(self.width() / width, self.height() / height)
        return QTransform(
            scale, 0, 0, scale, (self.width() - width * scale) / 2, (self.height() - height * scale) / 2
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            frame = self.to_widget.mapRect(QRectF(self._image.rect()))
            if not self._image.isNull():
                # Painting alone would skip pixels of a large scan, and lose its thin lines.
                size = (frame.size() * self.devicePixelRatioF()).toSize()
                painter.drawImage(
                    frame, self._image.scaled(size, mode=Qt.TransformationMode.SmoothTransformation)
                )
            painter.setPen(QPen(Qt.GlobalColor.black, 2))
            painter.drawPolyline(self._stroke)
            if self._tracing:
                self._paint_scanpath(painter, self._tracing)

    def _paint_scanpath(self, painter: QPainter, tracing: Tracing) -> None:
        points = [self.to_widget.map(QPointF(x, y)) for x, y in tracing.fixations[: self._step + 2] + 0.5]
        for number, step in enumerate(tracing.steps[: self._step + 1]):
            style = Qt.PenStyle.DashLine if step.move == "lift" else Qt.PenStyle.SolidLine
            painter.setPen(QPen(QColor(NEXT if number == self._step else GAZE), 1.6, style))
            painter.drawLine(points[number], points[number + 1])
        painter.setPen(QPen(Qt.GlobalColor.white, 0.8))
        for number, point in enumerate(points):
            painter.setBrush(QColor(NEXT if number > self._step else GAZE if number else "black"))
            painter.drawEllipse(point, 3.5, 3.5)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(QPen(QColor(GAZE), 1.6))
        painter.drawEllipse(points[self._step], 10, 10)

    def event(self, event: QEvent) -> bool:
        """While it has the focus, the arrow keys step the model, and not the player."""
        if isinstance(event, QKeyEvent) and event.key() in _STEP_KEYS:
            if event.type() == QEvent.Type.KeyPress:
                self.stepped.emit(_STEP_KEYS[event.key()])
            event.accept()
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._stroke = [event.position()]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._stroke:
            self._stroke.append(event.position())
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or not self._stroke:
            return
        stroke, self._stroke = [*self._stroke, event.position()], []
        to_picture = self.to_widget.inverted()[0]
        points = [(point.x(), point.y()) for point in map(to_picture.map, stroke)]
        if max(QLineF(stroke[0], point).length() for point in stroke) < QApplication.startDragDistance():
            self.clicked.emit(*points[0])
        else:
            self.stroked.emit(points)
        self.update()
