"""Crops with a person's label or the model's, and the keys that work on them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QEvent, QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QKeyEvent, QPainter, QPen
from PySide6.QtWidgets import QAbstractItemDelegate, QStyledItemDelegate

from gazekin.widgets.annotation.crops import CropGrid, Painter, paint_crop
from gazekin.widgets.timeline.rows import write

CELL_PX = 74
_STRIP_PX = 15

KeyAction = Callable[[QKeyEvent], Callable[[], object] | None]
"""What a key does, or None for a key that is left to the window."""


class ProposalGrid(CropGrid):
    """While it has the focus, its keys come before the window's shortcuts."""

    def __init__(self, paint: Painter, action_of: KeyAction) -> None:
        self._action_of = action_of
        super().__init__(paint)
        self.setItemDelegate(_SmallCells(self.itemDelegate()))
        self.setMinimumHeight(CELL_PX + 4)

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.ShortcutOverride
            and self._action_of(event)
        ):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (action := self._action_of(event)) is None:
            super().keyPressEvent(event)
        elif not event.isAutoRepeat():  # a held key would accept crops that nobody has seen
            action()


class _SmallCells(QStyledItemDelegate):
    """So that a whole group is in sight at once."""

    def __init__(self, painting: QAbstractItemDelegate) -> None:
        super().__init__(painting)
        self._painting = painting

    def sizeHint(self, option: Any, index: Any) -> QSize:
        return QSize(CELL_PX, CELL_PX)

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        self._painting.paint(painter, option, index)


def paint_proposal(
    painter: QPainter, place: QRect, image: QImage, label: str, colour: QColor, confidence: float
) -> None:
    """Unlike a person's label, the model's is in italics under a dashed line, with its confidence."""
    paint_crop(painter, place, image, "", colour)
    painter.save()
    font = painter.font()
    font.setItalic(True)
    font.setPixelSize(11)
    painter.setFont(font)
    strip = QRect(place.left(), place.bottom() + 1 - _STRIP_PX, place.width(), _STRIP_PX)
    badge = QRect(place.left(), place.top(), 32, _STRIP_PX - 2)
    for area, text in ((strip, label), (badge, f"{min(confidence, 0.99):.0%}")):
        painter.fillRect(area, QColor(15, 17, 20, 200))
        painter.setPen(QColor("white"))
        write(painter, area.adjusted(2, 0, 0, 0).toRectF(), text)
    painter.setPen(QPen(colour, 2, Qt.PenStyle.DashLine, Qt.PenCapStyle.FlatCap))
    painter.drawLine(strip.topLeft(), strip.topRight())
    painter.restore()
