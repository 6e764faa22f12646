"""Lays pictures out in whichever grid shows them largest."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from gazekin.widgets import theme
from gazekin.widgets.player.picture_view import PictureView

_GAP = 4


class Stage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.views: list[PictureView] = []
        self.message = ""
        self.solo: PictureView | None = None
        """A view that has the stage to itself."""
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(120, 90)

    def sizeHint(self) -> QSize:
        return QSize(720, 360)

    def set_views(self, views: list[PictureView]) -> None:
        for view in self.views:
            if view not in views:
                view.hide()
                view.deleteLater()
        for view in views:
            if view not in self.views:
                view.setParent(self)
        self.views, self.solo = views, self.solo if self.solo in views else None
        self.arrange()

    def arrange(self) -> None:
        shown = [self.solo] if self.solo else self.views
        if shown:
            grids = [self._cells(shown, columns) for columns in range(len(shown), 0, -1)]
            for view, cell in zip(shown, max(grids, key=lambda cells: _area(shown, cells)), strict=True):
                view.setGeometry(cell)
        for view in self.views:
            view.setVisible(view in shown)

    def _cells(self, views: list[PictureView], columns: int) -> list[QRect]:
        """In a row, widths follow the pictures' shapes, so that they come out equally tall."""
        height, cells = self.height() // math.ceil(len(views) / columns), []
        for row, first in enumerate(range(0, len(views), columns)):
            aspects = [view.aspect for view in views[first : first + columns]]
            edges = (np.cumsum([0, *aspects]) / sum(aspects) * (self.width() + _GAP)).astype(int).tolist()
            cells += [
                QRect(left, row * height, right - left - _GAP, height) for left, right in pairwise(edges)
            ]
        return cells

    def resizeEvent(self, event: object) -> None:
        self.arrange()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), theme.colour("stage"))
            painter.setPen(theme.colour("muted"))
            painter.drawText(
                self.rect(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.message
            )


def _area(views: list[PictureView], cells: list[QRect]) -> float:
    """Of the smallest picture."""
    pairs = zip(views, cells, strict=True)
    return min(min(cell.width() / view.aspect, cell.height()) ** 2 * view.aspect for view, cell in pairs)
