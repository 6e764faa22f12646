"""A figure, drawn off the main thread at the width that it is given."""

from __future__ import annotations

from PySide6.QtCore import QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from gazekin.core.analyses.plots import Link
from gazekin.core.analyses.result import Figure
from gazekin.core.sharing.figures import Look, Rendering, render
from gazekin.widgets import controls, theme
from gazekin.widgets.jobs import Jobs

_DPI = 100
_WIDTH_STEP = 24


class FigureView(QWidget):
    """It is drawn when it first scrolls into sight, and again when its width or the theme changes."""

    linked = Signal(Link)

    def __init__(self, figure: Figure, jobs: Jobs) -> None:
        super().__init__(mouseTracking=True)
        self.figure, self._jobs = figure, jobs
        self.rendering: Rendering | None = None
        self._image = QImage()
        self._asked: tuple[int, float, Look] | None = None
        self._settled = QTimer(self, singleShot=True, interval=120)
        self._settled.timeout.connect(self._render)
        self.setFixedHeight(320)
        self.setAccessibleName(figure.title)

    @property
    def busy(self) -> bool:
        return not self.visibleRegion().isEmpty() and self._asked != self._wanted()

    def _wanted(self) -> tuple[int, float, Look]:
        shades = theme.colours()
        width = max(self.width() // _WIDTH_STEP * _WIDTH_STEP, 240)
        return width, self.devicePixelRatioF(), Look(shades["surface"], shades["text"])

    def _render(self) -> None:
        self._asked = width, ratio, look = self._wanted()
        self._jobs.start(
            "Drawing a figure",
            lambda _: render(self.figure, round(width * ratio), _DPI * ratio, look),
            self._show,
            key=self,
            quiet=True,
        )

    def stop(self) -> None:
        """Before it is deleted."""
        self._settled.stop()
        self._jobs.cancel(self)

    def _show(self, rendering: Rendering) -> None:
        self.rendering = rendering
        height, width, _ = rendering.pixels.shape
        self._image = QImage(rendering.pixels.data, width, height, QImage.Format.Format_RGBA8888)
        self._image.setDevicePixelRatio(self.devicePixelRatioF())
        self.setFixedHeight(round(height / self.devicePixelRatioF()))
        self.update()

    @property
    def origin(self) -> QPoint:
        return QPoint(max(0, round(self.width() - self._image.deviceIndependentSize().width()) // 2), 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._asked is None:
            self._render()
        elif self._asked != self._wanted():
            self._settled.start()
        with QPainter(self) as painter:
            if self.rendering is None:
                painter.setPen(theme.colour("muted"))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Drawing…")
            painter.drawImage(self.origin, self._image)

    def _link_under(self, event: QMouseEvent) -> Link | None:
        point = (event.position() - self.origin) * self.devicePixelRatioF()
        return self.rendering.link_at(point.x(), point.y()) if self.rendering else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        link = self._link_under(event)
        self.setCursor(Qt.CursorShape.PointingHandCursor if link else Qt.CursorShape.ArrowCursor)
        moment = f", {link.time:.2f} s" if link and link.time is not None else ""
        self.setToolTip(controls.tip(link.session + moment) if link else "")

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (link := self._link_under(event)):
            self.linked.emit(link)
