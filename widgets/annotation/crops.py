"""Fixations' crops on the screen: loading them ahead of need, one large, and many in a grid."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractListModel, QEvent, QObject, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QWidget

from gazekin.core.analyses.coding.crops import Crops
from gazekin.core.colours import GAZE
from gazekin.core.progress import Progress
from gazekin.widgets import theme
from gazekin.widgets.jobs import Jobs
from gazekin.widgets.timeline.rows import paint_state

CROP_PX, CELL_PX = 256, 96
_KEPT = 400
_ARROWS = (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Home, Qt.Key.Key_End)


class CropLoader(QObject):
    """Keeps the most recently wanted crops. A null image stands for a fixation that has no picture."""

    loaded = Signal(int)
    failed = Signal(str)
    _cut = Signal(object, int, QImage)

    def __init__(self, jobs: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs = jobs
        self.crops: Crops | None = None
        self.images: OrderedDict[int, QImage] = OrderedDict()
        self._cut.connect(self._keep)

    def use(self, crops: Crops | None) -> None:
        self.crops = crops
        self.images.clear()

    def want(self, indices: Sequence[int]) -> None:
        """Load these, in this order, in place of whatever was wanted before."""
        crops, missing = self.crops, [index for index in indices if index not in self.images]
        for index in set(indices) - set(missing):
            self.images.move_to_end(index)
        if crops is None or not missing:
            return

        def load(progress: Progress) -> None:
            for index in missing:
                progress(0, "")
                if index not in self.images:
                    self._cut.emit(crops, index, _image(crops.crop(index, CROP_PX)))

        self._jobs.start(
            "Crops", load, failed=lambda error: self.failed.emit(str(error)), key=self, quiet=True
        )

    def _keep(self, crops: Crops, index: int, image: QImage) -> None:
        if crops is self.crops:
            self.images[index] = image
            if len(self.images) > _KEPT:
                self.images.popitem(last=False)
            self.loaded.emit(index)


def _image(pixels: np.ndarray | None) -> QImage:
    if pixels is None:
        return QImage()
    return QImage(pixels.data, CROP_PX, CROP_PX, 3 * CROP_PX, QImage.Format.Format_RGB888).copy()


def paint_crop(painter: QPainter, place: QRect, image: QImage | None, label: str, colour: QColor) -> None:
    """The picture, a ring at the gaze point, and the label along the bottom."""
    painter.save()
    painter.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing)
    painter.fillRect(place, theme.colour("raised"))
    if image is None or image.isNull():
        painter.setPen(theme.colour("muted"))
        painter.drawText(place, Qt.AlignmentFlag.AlignCenter, "…" if image is None else "No picture")
    else:
        painter.drawImage(place, image)
        for shade, width in (("white", 3.5), (GAZE, 2)):
            painter.setPen(QPen(QColor(shade), width))
            painter.drawEllipse(QRectF(place).center(), place.width() / 16, place.width() / 16)
    if label:
        strip = QRectF(place.left(), place.bottom() - 17, place.width() + 1, 18)
        paint_state(painter, strip, colour, label, place.left())
    painter.restore()


Painter = Callable[[QPainter, QRect, int], None]
"""Paints the fixation of an index in a square."""


class LargeCrop(QWidget):
    def __init__(self, paint: Painter) -> None:
        super().__init__()
        self._paint = paint
        self.index = 0
        self.setMinimumSize(CELL_PX, CELL_PX)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def paintEvent(self, event: QPaintEvent) -> None:
        side = min(self.width(), self.height())
        with QPainter(self) as painter:
            self._paint(
                painter,
                QRect((self.width() - side) // 2, (self.height() - side) // 2, side, side),
                self.index,
            )


class CropGrid(QListView):
    """Cells for some fixations, of which several can be selected."""

    def __init__(self, paint: Painter) -> None:
        super().__init__()
        self._model = _Cells(self)
        self.setModel(self._model)
        self.setItemDelegate(
            _CellPainter(self, lambda painter, place, row: paint(painter, place, self.indices[row]))
        )
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setSelectionRectVisible(True)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)

    @property
    def indices(self) -> list[int]:
        """The fixation in each cell."""
        return self._model.indices

    def show_indices(self, indices: list[int]) -> None:
        if indices != self.indices:
            scrolled = self.verticalScrollBar().value()
            self._model.beginResetModel()
            self._model.indices = indices
            self._model.endResetModel()
            self.doItemsLayout()
            self.verticalScrollBar().setValue(scrolled)
        self.viewport().update()

    def selected(self) -> list[int]:
        return sorted(self.indices[cell.row()] for cell in self.selectedIndexes())

    def select(self, index: int) -> None:
        if index in self.indices:
            cell, flags = self._model.index(self.indices.index(index)), self.selectionModel().SelectionFlag
            self.selectionModel().setCurrentIndex(cell, flags.ClearAndSelect)

    def in_view(self) -> list[int]:
        """The fixations on show, and two more lines of them."""
        first = max(self.indexAt(self.viewport().rect().topLeft()).row(), 0)
        count = max(self.viewport().width() // CELL_PX, 1) * (self.viewport().height() // CELL_PX + 3)
        return self.indices[first : first + min(count, _KEPT)]

    def event(self, event: QEvent) -> bool:
        """Arrows move in the grid, and not through the video."""
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.ShortcutOverride
            and event.key() in _ARROWS
        ):
            event.accept()
            return True
        return super().event(event)


class _Cells(QAbstractListModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.indices: list[int] = []

    def rowCount(self, parent: Any = None) -> int:
        return len(self.indices)

    def data(self, index: Any, role: int = 0) -> Any:
        wanted = role == Qt.ItemDataRole.AccessibleTextRole
        return f"Fixation {self.indices[index.row()] + 1}" if wanted else None


class _CellPainter(QStyledItemDelegate):
    def __init__(self, parent: QObject, paint: Painter) -> None:
        super().__init__(parent)
        self._paint = paint

    def sizeHint(self, option: Any, index: Any) -> QSize:
        return QSize(CELL_PX, CELL_PX)

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, theme.colour("accent"))
        self._paint(painter, option.rect.adjusted(3, 3, -3, -3), index.row())
