"""The four stages of one step of the DBN, each in a square: see, infer, move, land."""

from __future__ import annotations

import math

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from gazekin.core.analyses.drawing.explorer import Exploration, landing_in_window, search_picture
from gazekin.core.analyses.drawing.network import ARROWS
from gazekin.core.colours import GAZE, series
from gazekin.core.methods.dbn.model import ORIENTATIONS, STATES
from gazekin.core.methods.dbn.tracing import Choice
from gazekin.widgets import theme
from gazekin.widgets.dbn_pane.sheet import NEXT, image_of

TITLES = ("1  Fovea, orientation", "2  Belief: eye × hand", "3  Directions", "4  Gaussian × saliency")
_CENTRED = Qt.AlignmentFlag.AlignCenter
_GAP = 6


class Stages(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._exploration: Exploration | None = None
        self._step = 0
        self.setMinimumSize(240, 200)
        self.setAccessibleName("The stages of this step")
        self.setToolTip(
            "1. The patch that is looked at, with the line's orientation.\n"
            "2. The probability of each eye direction (rows) with each hand direction (columns).\n"
            "3. The directions that are sampled around the likeliest pair.\n"
            "4. A Gaussian one step ahead, over the line's saliency. Their product peaks at the next fixation."
        )

    def show_step(self, exploration: Exploration | None, step: int) -> None:
        self._exploration, self._step = exploration, step
        self.update()

    def square(self, number: int) -> QRectF:
        heading = self.fontMetrics().height() + 2
        side = min(self.width() / 2 - _GAP, self.height() / 2 - heading - _GAP)
        row, column = divmod(number, 2)
        top = (self.height() - 2 * (side + heading) - _GAP) / 2 + row * (side + heading + _GAP) + heading
        return QRectF((column + 0.5) * self.width() / 2 - side / 2, top, side, side)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            for number, title in enumerate(TITLES):
                square, heading = self.square(number), self.fontMetrics().height() + 2
                painter.setPen(theme.colour("muted"))
                room = QRectF(
                    number % 2 * self.width() / 2, square.top() - heading, self.width() / 2, heading
                )
                painter.drawText(
                    room,
                    _CENTRED,
                    self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideRight, int(room.width())),
                )
                painter.fillRect(square, theme.colour("surface"))
            if self._exploration and self._step < len(self._exploration.tracing.steps):
                self._paint_step(painter, self._exploration)

    def _paint_step(self, painter: QPainter, exploration: Exploration) -> None:
        step, fovea, search = exploration.tracing.steps[self._step], self.square(0), self.square(3)
        painter.drawImage(fovea, image_of(exploration.fovea(self._step)))
        if (choice := step.choice) is None:
            painter.drawText(self.square(2), _CENTRED, "Pen lifted")
            return
        reach = _towards(ORIENTATIONS[choice.orientation], 0.4 * fovea.width())
        painter.setPen(QPen(QColor(GAZE), 2.5))
        painter.drawLine(fovea.center() - reach, fovea.center() + reach)
        _paint_belief(painter, self.square(1), choice.belief)
        _paint_directions(painter, self.square(2), choice)
        painter.drawImage(search, image_of(search_picture(choice)))
        landing = search.topLeft() + QPointF(*landing_in_window(step, choice)) * search.width()
        painter.setPen(QPen(Qt.GlobalColor.white, 1))
        for point, colour in ((search.center(), GAZE), (landing, NEXT)):
            painter.setBrush(QColor(colour))
            painter.drawEllipse(point, 4, 4)


def _towards(direction: float, length: float) -> QPointF:
    return QPointF(math.cos(direction), -math.sin(direction)) * length


def _paint_belief(painter: QPainter, square: QRectF, belief: np.ndarray) -> None:
    side = square.width() / (STATES + 1)

    def cell(row: int, column: int) -> QRectF:
        return QRectF(square.left() + (column + 1) * side, square.top() + (row + 1) * side, side, side)

    for state, arrow in enumerate(ARROWS):
        for colour, place in ((NEXT, cell(state, -1)), (series(1), cell(-1, state))):
            painter.setPen(QColor(colour))
            painter.drawText(place, _CENTRED | Qt.TextFlag.TextDontClip, arrow)
    for (eye, hand), chance in np.ndenumerate(belief):
        shade = theme.colour("text")
        shade.setAlphaF(0.05 + 0.95 * math.sqrt(chance))
        painter.fillRect(cell(eye, hand).adjusted(0.5, 0.5, -0.5, -0.5), shade)
    painter.setPen(QPen(QColor(GAZE), 1.6))
    painter.drawRect(cell(*divmod(int(belief.argmax()), STATES)))


def _paint_directions(painter: QPainter, square: QRectF, choice: Choice) -> None:
    radius = 0.36 * square.width()
    painter.setPen(QPen(theme.colour("line"), 1))
    painter.drawEllipse(square.center(), radius, radius)
    arrows = (
        ("eye", choice.eye, NEXT, Qt.AlignmentFlag.AlignLeft),
        ("hand", choice.hand, series(1), Qt.AlignmentFlag.AlignRight),
    )
    for name, direction, colour, side in arrows:
        tip = square.center() + _towards(direction, radius)
        barbs = [QLineF(tip, tip - _towards(direction + turn, 9)) for turn in (-0.45, 0.45)]
        painter.setPen(QPen(QColor(colour), 2.2))
        painter.drawLines([QLineF(square.center(), tip), *barbs])
        painter.drawText(square.adjusted(4, 0, -4, -2), side | Qt.AlignmentFlag.AlignBottom, name)
