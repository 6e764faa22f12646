"""What the calibration pages have in common."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QDoubleSpinBox,
    QHeaderView,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from gazekin.core.errors import GazekinError
from gazekin.core.store.session import Session
from gazekin.widgets import controls
from gazekin.widgets.document import Document


class Page(QWidget):
    """A subclass fills `body`, and overrides `reload`, which raises GazekinError to say what the session lacks."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(6, 6, 6, 6)
        self.body.setSpacing(5)
        self.status = controls.label(look="muted", wrap=True)

    @property
    def session(self) -> Session:
        if self.document.session is None:
            raise GazekinError("Open a session to calibrate its devices.")
        return self.document.session

    def reload(self) -> None:
        """Show the session on show."""

    def show_time(self, time: float) -> None:
        """Follow the playback clock."""

    def attempting(self, run: Callable[[], object]) -> Callable[..., None]:
        """A slot that tells the user why `run` was refused."""

        def slot(*_: object) -> None:
            with self.document.attempt():
                run()

        return slot

    def button(
        self, text: str, run: Callable[[], object], tip: str, icon: str = "", primary: bool = False
    ) -> QPushButton:
        made = controls.button(text, self.attempting(run), icon, primary)
        made.setToolTip(controls.tip(tip))
        return made


class _NumberBox(QDoubleSpinBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling past a box must not change a calibration."""
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


def choice_box(name: str) -> QComboBox:
    box = QComboBox()
    box.setAccessibleName(name)
    box.setMinimumWidth(90)
    return box


def number_box(
    name: str, limit: float, decimals: int, step: float, suffix: str = "", prefix: str = ""
) -> QDoubleSpinBox:
    box = _NumberBox(
        decimals=decimals, minimum=-limit, maximum=limit, singleStep=step, suffix=suffix, prefix=prefix
    )
    box.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    box.setKeyboardTracking(False)
    box.setAccessibleName(name)
    box.setMinimumWidth(62)
    return box


def show_numbers(boxes: Sequence[QDoubleSpinBox], values: Sequence[float]) -> None:
    for box, value in zip(boxes, values, strict=True):
        with QSignalBlocker(box):
            box.setValue(value)


def offer(box: QComboBox, choices: Sequence[str]) -> None:
    """Replace a box's choices, keeping the one that is chosen where it still exists."""
    if list(choices) != [box.itemText(row) for row in range(box.count())]:
        with QSignalBlocker(box):
            chosen = box.currentText()
            box.clear()
            box.addItems(list(choices))
            box.setCurrentIndex(max(box.findText(chosen), 0))


def table(headings: dict[str, str], named: bool = False) -> QTableWidget:
    """A table to read, from headings and their tooltips. In a `named` one the first column takes the spare room."""
    made = QTableWidget(0, len(headings))
    for column, (heading, tip) in enumerate(headings.items()):
        item = QTableWidgetItem(heading)
        item.setToolTip(controls.tip(tip))
        made.setHorizontalHeaderItem(column, item)
    made.verticalHeader().hide()
    made.verticalHeader().setDefaultSectionSize(made.fontMetrics().height() + 10)
    modes = QHeaderView.ResizeMode
    made.horizontalHeader().setSectionResizeMode(modes.ResizeToContents if named else modes.Stretch)
    made.horizontalHeader().setSectionResizeMode(0, modes.Stretch)
    made.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
    made.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    made.setShowGrid(False)
    made.setWordWrap(False)
    made.setMinimumHeight(90)
    return made


def set_cell(grid: QTableWidget, row: int, column: int, value: str | float, decimals: int = 2) -> None:
    text = value if isinstance(value, str) else f"{value:z.{decimals}f}" if math.isfinite(value) else "–"
    if item := grid.item(row, column):
        item.setText(text)
        return
    item = QTableWidgetItem(text)
    if not isinstance(value, str):
        item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
    grid.setItem(row, column, item)


def fill(grid: QTableWidget, rows: Sequence[Sequence[str | float]]) -> None:
    grid.setRowCount(len(rows))
    for row, values in enumerate(rows):
        for column, value in enumerate(values):
            set_cell(grid, row, column, value)


def chosen_rows(grid: QTableWidget) -> list[int]:
    return sorted(index.row() for index in grid.selectionModel().selectedRows())
