"""What the participant sees, and draws on. Its places are the display's own pixels, whatever the scaling."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QBrush,
    QCloseEvent,
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QRadialGradient,
    QScreen,
    QSinglePointEvent,
    QTabletEvent,
    QTransform,
)
from PySide6.QtWidgets import QPushButton, QWidget

from gazekin.core.data.geometry import Screen
from gazekin.core.recording.pointer import Pointer
from gazekin.core.recording.source import host_time
from gazekin.core.recording.steps import Step
from gazekin.core.store.study import Study
from gazekin.widgets.player.canvas import as_image

SHARP_DEG, BLUR_DEG = 2.0, 0.5
"""With the mouse as gaze: the radius that is seen clearly, and the standard deviation of the blur elsewhere."""
_GREY, _PAPER, _INK = QColor(128, 128, 128), QColor("white"), QColor(25, 25, 25)
_LONGEST_DELAY_S = 0.5  # between an input event's own stamp and its arrival, if the two clocks are related

Prepared = tuple[QImage, QImage | None]
"""A picture at the size at which it is shown, and blurred where that is needed."""


def pixels_of(display: QScreen) -> tuple[int, int]:
    size = display.size() * display.devicePixelRatio()
    return size.width(), size.height()


def prepare(study: Study, step: Step, screen: Screen, blurred: bool) -> Prepared:
    """Done ahead on any thread, so that a trial's start only has to copy pixels."""
    import cv2

    assert step.stimulus and step.box
    picture, size = study.picture(step.stimulus), (round(step.box[2]), round(step.box[3]))
    smooth = cv2.INTER_AREA if size[0] < picture.shape[1] else cv2.INTER_CUBIC
    sharp = cv2.resize(picture, size, interpolation=smooth)
    soft = cv2.GaussianBlur(sharp, (0, 0), BLUR_DEG * screen.px_per_deg) if blurred else None
    return _image(sharp), None if soft is None else _image(soft)


def _image(rgb: np.ndarray) -> QImage:
    return as_image(rgb).convertToFormat(QImage.Format.Format_RGB32)


class ParticipantWindow(QWidget):
    presented = Signal(float)
    """A step's first frame has been handed to the window system, at this `host_time`."""
    go_on = Signal()
    closed = Signal()

    def __init__(self, display: QScreen, screen: Screen, pen: Pointer | None, gaze: Pointer | None) -> None:
        super().__init__(windowTitle="Gazekin: participant", mouseTracking=True, tabletTracking=True)
        self._screen, self._pen, self._gaze = screen, pen, gaze
        self._step, self._prompt, self._painted = Step(""), "", False
        self._pictures: Prepared | None = None
        self._unseen = self._drawing = False
        self._ink = QImage()
        self._at: QPointF | None = None
        self._clock_lead = np.inf
        self.next = QPushButton("Next", self)
        self.next.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.next.clicked.connect(self.go_on)
        self.next.hide()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setScreen(display)
        self.setGeometry(display.geometry())

    def show_step(self, step: Step, pictures: Prepared | None = None) -> None:
        self._step, self._pictures, self._unseen, self._drawing = step, pictures, True, False
        self._painted = False
        waits = step.waits and not (step.canvas or step.instruction)
        self._prompt = "Press the space bar to go on." * waits
        if step.canvas:
            width, height = map(round, self._screen.size)
            self._ink = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
            self._ink.fill(0)
        self.next.setVisible(bool(step.canvas) or waits)
        self.next.setGeometry(self.width() - 112, self.height() - 52, 100, 40)
        wanted = step.canvas or self._gaze
        shapes = Qt.CursorShape
        self.setCursor(shapes.ArrowCursor if waits else shapes.CrossCursor if wanted else shapes.BlankCursor)
        self.repaint()
        self._report()

    def _report(self) -> None:
        """`repaint` paints and flushes at once, unless the window is not on the screen yet."""
        if self._painted and self._unseen:
            self._unseen = False
            self.presented.emit(host_time())

    def paintEvent(self, event: QPaintEvent) -> None:
        step = self._step
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), _PAPER if step.canvas else _GREY)
            self._paint_words(painter)
            painter.scale(1 / self.devicePixelRatioF(), 1 / self.devicePixelRatioF())
            if step.box and self._pictures:
                self._paint_picture(painter, QPointF(*step.box[:2]), *self._pictures)
            if step.canvas:
                painter.drawImage(0, 0, self._ink)
                painter.fillRect(QRectF(step.canvas[0], 0, 1, step.canvas[3]), _GREY)
            if step.target:
                self._paint_target(painter, QPointF(*step.target))
        self._painted = True
        if self._unseen:
            QTimer.singleShot(0, self, self._report)

    def _paint_words(self, painter: QPainter) -> None:
        font, room = painter.font(), self.rect().adjusted(self.width() // 8, 0, -self.width() // 8, -24)
        flags = Qt.AlignmentFlag
        for text, share, place in (
            (self._step.text, 22, flags.AlignVCenter),
            (self._prompt, 40, flags.AlignBottom),
        ):
            font.setPixelSize(max(self.height() // share, 8))
            painter.setFont(font)
            painter.setPen(QColor("black"))
            painter.drawText(room, flags.AlignHCenter | place | Qt.TextFlag.TextWordWrap, text)

    def _paint_picture(self, painter: QPainter, corner: QPointF, sharp: QImage, soft: QImage | None) -> None:
        painter.drawImage(corner, sharp if soft is None else soft)
        if soft is None or self._at is None:
            return
        radius = self._sharp_radius()
        spot = QImage(2 * radius, 2 * radius, QImage.Format.Format_ARGB32_Premultiplied)
        spot.fill(0)
        origin = (self._at - QPointF(radius, radius)).toPoint()
        fade = QRadialGradient(radius, radius, radius)
        fade.setColorAt(0.6, QColor("black"))
        fade.setColorAt(1, QColor(0, 0, 0, 0))
        with QPainter(spot) as inner:
            inner.drawImage(corner - origin, sharp)
            inner.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationIn)
            inner.fillRect(spot.rect(), QBrush(fade))
        painter.drawImage(origin, spot)

    def _sharp_radius(self) -> int:
        """The sharp picture fades out between 60% and 100% of this."""
        return round(SHARP_DEG / 0.6 * self._screen.px_per_deg)

    def _paint_target(self, painter: QPainter, centre: QPointF) -> None:
        degree = self._screen.px_per_deg if self._screen.measured else self._screen.height_px / 30
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        for colour, radius in ((_INK, 0.3 * degree), (_PAPER, 0.08 * degree)):
            painter.setBrush(colour)
            painter.drawEllipse(centre, radius, radius)

    def tabletEvent(self, event: QTabletEvent) -> None:
        """Left unaccepted over the button, where Qt then makes a click of it."""
        over_button = self.next.isVisible() and self.next.geometry().contains(event.position().toPoint())
        self._point(event, 0.0 if over_button else event.pressure())
        event.setAccepted(not over_button)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point(event, float(bool(event.buttons() & Qt.MouseButton.LeftButton)))

    mousePressEvent = mouseReleaseEvent = mouseDoubleClickEvent = mouseMoveEvent

    def _point(self, event: QSinglePointEvent, pressure: float) -> None:
        """The pen leaves ink, and has pressure, only on the canvas."""
        before, self._at = self._at, event.position() * self.devicePixelRatioF()
        stamp, canvas = self._stamp(event), self._step.canvas
        was_drawing, self._drawing = (
            self._drawing,
            bool(pressure and canvas and QRectF(*canvas).contains(self._at)),
        )
        if self._gaze:
            self._gaze.move(stamp, self._at.x(), self._at.y())
        if self._pen:
            self._pen.move(stamp, self._at.x(), self._at.y(), pressure * self._drawing)
        if self._drawing:
            self._draw(before if was_drawing and before is not None else self._at, self._at, pressure)
        reach = self._sharp_radius() if self._gaze and self._pictures else 8 * self._drawing
        if reach:
            touched = QRectF(self._at if before is None else before, self._at).normalized()
            shrink = QTransform.fromScale(1 / self.devicePixelRatioF(), 1 / self.devicePixelRatioF())
            self.update(
                shrink.mapRect(touched.adjusted(-reach, -reach, reach + 1, reach + 1)).toAlignedRect()
            )

    def _draw(self, start: QPointF, end: QPointF, pressure: float) -> None:
        with QPainter(self._ink) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(_INK, 1 + 2.5 * pressure, c=Qt.PenCapStyle.RoundCap))
            painter.drawLine(start, end)

    def _stamp(self, event: QSinglePointEvent) -> float:
        """By the event's own stamp, so that moves which queued while the window was busy keep their spacing."""
        now, own = host_time(), event.timestamp() / 1000
        lead = now - own
        if not own or not self._clock_lead <= lead < self._clock_lead + _LONGEST_DELAY_S:
            self._clock_lead = lead
        return own + self._clock_lead

    def closeEvent(self, event: QCloseEvent) -> None:
        super().closeEvent(event)
        self.closed.emit()
