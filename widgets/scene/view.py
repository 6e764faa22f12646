"""The surface that shows the 3D scene and takes the mouse."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QToolTip, QWidget

from gazekin.core.analyses.stage.moments import Moment, Stage
from gazekin.core.analyses.stage.viewpoint import Viewpoint, name_at
from gazekin.core.methods.camera import Camera
from gazekin.widgets import controls
from gazekin.widgets.scene.flat import paint_rods
from gazekin.widgets.scene.gl import GlRods
from gazekin.widgets.scene.picture import Extras, paint_scene, shown_solids

_DEGREES_PER_PX = 0.45
_CLICK_PX = 4


class Orbiting(QWidget):
    """Dragging turns the view, and the wheel zooms it."""

    def __init__(self, viewpoint: Viewpoint) -> None:
        super().__init__()
        self.viewpoint = viewpoint
        self._pressed = self._last = QPointF()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMinimumSize(120, 100)

    def look_from(self, viewpoint: Viewpoint) -> None:
        self.viewpoint = viewpoint
        self.update()

    def dragged(self, step: QPointF, event: QMouseEvent) -> None:
        self.look_from(self.viewpoint.turned(step.x() * _DEGREES_PER_PX, step.y() * _DEGREES_PER_PX))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._last = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        step, self._last = event.position() - self._last, event.position()
        if event.buttons():
            self.dragged(step, event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.look_from(self.viewpoint.zoomed(1.0015 ** event.angleDelta().y()))


class SceneView(Orbiting):
    clicked = Signal(str)
    """The name of a joint or a marker."""
    gl_failed = Signal(str)

    def __init__(self) -> None:
        super().__init__(Viewpoint())
        self.stage: Stage | None = None
        self.extras, self.time = Extras(), 0.0
        self.gl: GlRods | None = None
        self._moment: Moment | None = None
        self.setMouseTracking(True)
        self.setAccessibleName("3D view")

    def show_stage(self, stage: Stage | None, extras: Extras) -> None:
        self.stage, self.extras, self._moment = stage, extras, None
        self.update()

    def show_time(self, time: float) -> None:
        self.time, self._moment = time, None
        self.update()

    def reset(self) -> None:
        self.look_from(replace(Viewpoint(), mode=self.viewpoint.mode))

    @property
    def moment(self) -> Moment | None:
        """Worked out when it is painted, so that times which never reach the screen cost nothing."""
        if self._moment is None and self.stage:
            self._moment = self.stage.at(self.time, self.extras.predicted)
        return self._moment

    @property
    def camera(self) -> Camera | None:
        if not (self.stage and self.moment):
            return None
        return self.viewpoint.camera(self.stage, self.moment, (self.width(), self.height()))

    def name_at(self, position: QPointF) -> str:
        if not (self.moment and self.camera):
            return ""
        return name_at(shown_solids(self.moment, self.viewpoint), self.camera, (position.x(), position.y()))

    def dragged(self, step: QPointF, event: QMouseEvent) -> None:
        if event.buttons() == Qt.MouseButton.LeftButton and not event.modifiers():
            super().dragged(step, event)
        elif self.stage:
            share = step / min(self.width(), self.height())
            self.look_from(self.viewpoint.panned(self.stage, share.x(), share.y()))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.stage and self.moment:
            with QPainter(self) as painter:
                size = self.width(), self.height()
                paint_scene(
                    painter, size, self.stage, self.moment, self.viewpoint, self.extras, self._paint_rods
                )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        if not event.buttons():
            name = self.name_at(event.position())
            weight = self.extras.weights.weights.get(name) if self.extras.weights else None
            text = name if weight is None else f"{name}: {weight:.3g}"
            self.setCursor(Qt.CursorShape.PointingHandCursor if name else Qt.CursorShape.ArrowCursor)
            QToolTip.showText(event.globalPosition().toPoint(), controls.tip(text), self)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        still = (event.position() - self._pressed).manhattanLength() <= _CLICK_PX
        if still and event.button() == Qt.MouseButton.LeftButton and (name := self.name_at(event.position())):
            self.clicked.emit(name)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        if not self.name_at(event.position()):
            self.reset()

    def _paint_rods(self, painter: QPainter, camera: Camera, ends: np.ndarray, colours: np.ndarray) -> None:
        if self.gl:
            try:
                self.gl.paint(painter, camera, ends, colours)
                return
            except (RuntimeError, OSError) as error:
                self.gl = None
                self.gl_failed.emit(str(error))
        paint_rods(painter, camera, ends, colours)
