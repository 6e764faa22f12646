"""A picture with overlays, which zooms and pans, and hands the mouse to a tool."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from gazekin.core.errors import GazekinError
from gazekin.core.store.entries import Stimulus, Trial, VideoEntry
from gazekin.widgets import theme
from gazekin.widgets.player.canvas import Canvas, Overlay, draw_overlays

_MAX_ZOOM = 40.0
_CAPTION_HEIGHT = 20


@dataclass(frozen=True)
class Source:
    """What a view shows, for the tools that work on it."""

    picture: VideoEntry | Stimulus
    trial: Trial | None = None


class Tool(Protocol):
    """Positions are the picture's pixels. A method returns False to leave the event to the view."""

    def press(self, view: PictureView, xy: np.ndarray) -> bool: ...
    def move(self, view: PictureView, xy: np.ndarray) -> None: ...
    def release(self, view: PictureView, xy: np.ndarray) -> None: ...
    def double_click(self, view: PictureView) -> bool: ...
    def takes_key(self, key: int) -> bool: ...
    def key(self, key: int) -> None: ...
    def paint(self, view: PictureView, canvas: Canvas) -> None: ...


class PictureView(QWidget):
    """`time` is that of the picture on show, which overlays are drawn for, and may trail the clock."""

    rescaled = Signal()
    touched = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.source: Source | None = None
        self.image: QImage | None = None
        self.picture_size: tuple[float, float] = (4, 3)
        self.extent: QRectF | None = None
        """What to fit into the view, in the picture's pixels, if that is more than the picture."""
        self.time = 0.0
        self.caption = ""
        self.message = ""
        self.overlays: list[Overlay] = []
        self.tool: Tool | None = None
        self.zoom = 1.0
        self._pan = np.zeros(2)  # of the view's centre from the extent's, in the picture's pixels
        self._dragged_from: QPointF | None = None
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMouseTracking(True)

    def minimumSizeHint(self) -> QSize:
        return QSize(80, 80)

    def _bounds(self) -> QRectF:
        return self.extent or QRectF(0, 0, *self.picture_size)

    def _room(self) -> np.ndarray:
        return np.array([max(self.width(), 1), max(self.height() - _CAPTION_HEIGHT, 1)])

    @property
    def aspect(self) -> float:
        return self._bounds().width() / self._bounds().height()

    @property
    def scale(self) -> float:
        bounds = self._bounds()
        return float((self._room() / (bounds.width(), bounds.height())).min()) * self.zoom

    @property
    def origin(self) -> np.ndarray:
        """Where the picture's top left corner is. A whole pixel, so that frames are copied, not resampled."""
        centre = self._bounds().center()
        return np.round(self._room() / 2 - (self._pan + np.array([centre.x(), centre.y()])) * self.scale)

    def to_picture(self, position: QPointF) -> np.ndarray:
        return (np.array([position.x(), position.y()]) - self.origin) / self.scale

    def to_view(self, xy: np.ndarray | tuple[float, float]) -> QPointF:
        return QPointF(*(np.asarray(xy) * self.scale + self.origin))

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        about = about or QPointF(*(self._room() / 2))
        held = self.to_picture(about)
        self.zoom = min(max(self.zoom * factor, 1.0), _MAX_ZOOM)
        self._pan_by(held - self.to_picture(about))
        self.rescaled.emit()

    def fit(self) -> None:
        self.zoom_by(0)

    def _pan_by(self, shift: np.ndarray) -> None:
        bounds = self._bounds()
        slack = np.maximum(np.array([bounds.width(), bounds.height()]) - self._room() / self.scale, 0) / 2
        self._pan = np.clip(self._pan + shift, -slack, slack)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        # A job may have removed what is on show. The pane hears of that next.
        with QPainter(self) as painter, suppress(GazekinError):
            painter.fillRect(self.rect(), theme.colour("stage"))
            canvas = Canvas(painter, self.picture_size, self.scale, tuple(self.origin.tolist()))
            bounds = self._bounds()
            area = QRectF(self.to_view((bounds.left(), bounds.top())), bounds.size() * self.scale)
            area &= QRectF(0, 0, *self._room())
            self._paint_caption(painter, area)
            painter.setClipRect(area.toAlignedRect())
            if self.image is None or self.extent:
                painter.fillRect(area, QColor("#F4F4F4") if self.image else theme.colour("surface"))
            if self.image is not None:
                self._paint_image(canvas, self.image)
            draw_overlays(canvas, self.overlays, self.time)
            if self.image is None and self.message:
                self._paint_message(painter, area)
            painter.setClipping(False)
            if tool := self.tool:
                draw_overlays(canvas, [lambda canvas, _: tool.paint(self, canvas)], self.time)

    def _paint_image(self, canvas: Canvas, image: QImage) -> None:
        target, ratio = canvas.picture_rect, self.devicePixelRatioF()
        if abs(target.width() * ratio - image.width()) <= 1:
            target.setSize(image.size().toSizeF() / ratio)
        canvas.painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        canvas.painter.drawImage(target, image)

    def _paint_message(self, painter: QPainter, area: QRectF) -> None:
        """On a strip along the top, where it hides the least of the gaze, which goes on without a picture."""
        flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
        inner = area.adjusted(8, 4, -8, 0)
        height = painter.boundingRect(inner, flags, self.message).height() + 8
        painter.fillRect(QRectF(area.left(), area.top(), area.width(), height), theme.colour("raised"))
        painter.setPen(theme.colour("text"))
        painter.drawText(inner, flags, self.message)

    def _paint_caption(self, painter: QPainter, area: QRectF) -> None:
        text = self.caption + (f"  ·  {self.zoom:.1f}×" if self.zoom > 1 else "")
        painter.setPen(theme.colour("muted"))
        text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, self.width() - 8)
        strip = QRectF(0, area.bottom(), self.width(), _CAPTION_HEIGHT)
        painter.drawText(strip, Qt.AlignmentFlag.AlignCenter, text)

    def resizeEvent(self, event: object) -> None:
        self._pan_by(np.zeros(2))
        self.rescaled.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(1.25 ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.touched.emit()
        left = event.button() == Qt.MouseButton.LeftButton
        if left and self.tool and self.tool.press(self, self.to_picture(event.position())):
            return
        if left or event.button() == Qt.MouseButton.MiddleButton:
            self._dragged_from = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dragged_from is not None:
            self._pan_by(self.to_picture(self._dragged_from) - self.to_picture(event.position()))
            self._dragged_from = event.position()
        elif self.tool:
            self.tool.move(self, self.to_picture(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        panned, self._dragged_from = self._dragged_from is not None, None
        if self.tool and not panned and event.button() == Qt.MouseButton.LeftButton:
            self.tool.release(self, self.to_picture(event.position()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not (self.tool and self.tool.double_click(self)):
            self.fit()

    def event(self, event: QEvent) -> bool:
        """A tool's keys, such as Delete, go to it before the window's shortcuts see them."""
        if isinstance(event, QKeyEvent) and self.tool and self.tool.takes_key(event.key()):
            if event.type() == QEvent.Type.KeyPress:
                self.tool.key(event.key())
            event.accept()
            return True
        return super().event(event)
