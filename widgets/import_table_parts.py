"""The parts of the table dialog: the list of columns, the other settings, and the plots."""

from __future__ import annotations

import html

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QGridLayout,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from gazekin.core.colours import series
from gazekin.core.data.stream import Stream
from gazekin.core.formats.tables import Column, Mapping
from gazekin.core.formats.tables.mapping import ROLES, Y_UP, Z_UP
from gazekin.core.formats.text import TextTable
from gazekin.widgets import theme
from gazekin.widgets.controls import label, row, tip
from gazekin.widgets.import_screen import optional_number

COLUMNS_SHOWN, CURVES_SHOWN = 300, 3
_GAZE_AXES = (
    "",
    "right up",
    "right down",
    "left up",
    "left down",
    Y_UP,
    "left up forward",
    "right down forward",
)
_POSE_AXES = (Y_UP, "right up back", Z_UP, "right forward up", "forward right up", "right down forward")
_ORDERS = ("yxz", "zyx", "zxy", "xyz", "xzy", "yzx")


class Choice(QComboBox):
    """Its choices are data, shown in words. The wheel scrolls the list that it is in, not its value."""

    def __init__(self, choices: dict[str, str] | None = None) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self.setStyleSheet("combobox-popup: 0")
        self.offer(choices or {})

    def offer(self, choices: dict[str, str]) -> None:
        with QSignalBlocker(self):
            self.clear()
            for value, words in choices.items():
                self.addItem(words, value)

    def choose(self, value: str) -> None:
        with QSignalBlocker(self):
            if self.findData(value) < 0:
                self.addItem(value, value)
            self.setCurrentIndex(self.findData(value))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def _in_words(choices: tuple[str, ...]) -> dict[str, str]:
    return {
        axes: ", ".join(f"{axis} {way}" for axis, way in zip("xyz", axes.split(), strict=False))
        or "Usual for the unit"
        for axes in choices
    }


class ColumnList(QTableWidget):
    """A row for each of a table's columns: its first values, role and unit."""

    changed = Signal()

    def __init__(self, table: TextTable) -> None:
        self._names = table.names[:COLUMNS_SHOWN]
        super().__init__(len(self._names), 4)
        self._mapping = Mapping()
        self.setHorizontalHeaderLabels(["Column", "First values", "Role", "Unit"])
        self.verticalHeader().hide()
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setWordWrap(False)
        self.horizontalHeader().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        for column, width in ((0, 150), (2, 140), (3, 100)):
            self.setColumnWidth(column, width)
        self.roles = {name: Choice({role: role for role in ROLES}) for name in self._names}
        self.units = {name: Choice() for name in self._names}
        first = table.rows(np.arange(len(table)) < 4)
        for place, name in enumerate(self._names):
            values = "   ".join(cell if len(cell) < 12 else f"{cell[:10]}…" for cell in first.texts(name))
            for column, text in enumerate((name, values)):
                item = QTableWidgetItem(text)
                item.setToolTip(tip(text))
                self.setItem(place, column, item)
            self.setCellWidget(place, 2, self.roles[name])
            self.setCellWidget(place, 3, self.units[name])
            self.roles[name].currentIndexChanged.connect(lambda _, name=name: self._role_chosen(name))
            self.units[name].currentIndexChanged.connect(self.changed)

    def show_mapping(self, mapping: Mapping) -> None:
        self._mapping = mapping
        for name in self._names:
            self._show(name, mapping.columns[name])

    def columns(self) -> dict[str, Column]:
        shown = {
            name: Column(self.roles[name].currentData(), self.units[name].currentData())
            for name in self._names
        }
        return self._mapping.columns | shown

    def _show(self, name: str, column: Column) -> None:
        units = ROLES[column.role] or ("", "deg", "rad", "m", "cm", "mm", "px", "fraction")
        self.roles[name].choose(column.role)
        self.units[name].offer({unit: unit or "none" for unit in units})
        self.units[name].choose(column.unit if column.unit in units or not ROLES[column.role] else units[0])

    def _role_chosen(self, name: str) -> None:
        self._show(name, self.columns()[name])
        self.changed.emit()


class Settings(QGridLayout):
    """What a mapping says beyond its columns."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.rate = optional_number("Hz", 2, blank="From the time column")
        self.gaze_axes, self.axes = Choice(_in_words(_GAZE_AXES)), Choice(_in_words(_POSE_AXES))
        self.order = Choice({order: " then ".join(order) for order in _ORDERS})
        self.valid = optional_number("", blank="Above zero")
        self.valid.setMinimum(-1)
        self.size = [optional_number("px"), optional_number("px")]
        self.hands = QCheckBox("Hands are relative to the head")
        rows: dict[str, list[QWidget]] = {
            "Sampling rate": [self.rate],
            "Gaze axes": [self.gaze_axes],
            "Screen size": [*self.size],
            "Valid samples": [self.valid],
            "Head and hand axes": [self.axes],
            "Order of rx, ry, rz": [self.order],
            "": [self.hands],
        }
        for place, (title, widgets) in enumerate(rows.items()):
            self.addWidget(label(title), place, 0)
            self.addLayout(row(*widgets), place, 1)
        self.setColumnStretch(1, 1)
        for box in (self.rate, self.valid, *self.size):
            box.valueChanged.connect(self.changed)
        for choice in (self.gaze_axes, self.axes, self.order):
            choice.currentIndexChanged.connect(self.changed)
        self.hands.toggled.connect(self.changed)

    def show_mapping(self, mapping: Mapping) -> None:
        with QSignalBlocker(self):
            self.rate.setValue(mapping.rate_hz or 0)
            self.gaze_axes.choose(mapping.gaze_axes)
            self.axes.choose(mapping.axes)
            self.order.choose(mapping.euler_order)
            self.valid.setValue(-1 if mapping.valid_value is None else round(mapping.valid_value))
            for box, pixels in zip(self.size, mapping.size_px or (0, 0), strict=True):
                box.setValue(round(pixels))
            self.hands.setChecked(mapping.hands_follow_head)

    def mapping(self, columns: dict[str, Column]) -> Mapping:
        width, height = (box.value() for box in self.size)
        return Mapping(
            columns,
            rate_hz=self.rate.value() or None,
            gaze_axes=self.gaze_axes.currentData(),
            size_px=(width, height) if width and height else None,
            axes=self.axes.currentData(),
            euler_order=self.order.currentData(),
            hands_follow_head=self.hands.isChecked(),
            valid_value=None if self.valid.value() < 0 else self.valid.value(),
        )


class Preview(pg.PlotWidget):
    def __init__(self, title: str) -> None:
        super().__init__(background=theme.colour("surface"))
        self._title = title
        self.setMinimumHeight(120)
        self.setMenuEnabled(False)
        self.hideButtons()
        for side in ("left", "bottom"):
            self.getAxis(side).setTextPen(theme.colour("muted"))
            self.getAxis(side).enableAutoSIPrefix(False)
        self.getAxis("left").setWidth(56)
        self.setLabel("bottom", "Time (s)")
        self.show_stream(None)

    def show_stream(self, stream: Stream | None) -> None:
        """The first few channels that share a unit, angles before others."""
        self.clear()
        if stream is None:
            self.setTitle(None)
            self.setLabel("left", f"No {self._title.lower()}")
            return
        unit = "deg" if "deg" in stream.units else stream.unit
        self.setLabel("left", html.escape(f"{self._title} ({unit or 'no unit'})"))
        channels = [name for name, its in zip(stream.channels, stream.units, strict=True) if its == unit]
        legend = []
        for number, name in enumerate(channels[:CURVES_SHOWN]):
            self.plot(stream.times, stream[name], pen=series(number), connect="finite")
            legend.append(f"<span style='color:{series(number)}'>▬</span> {html.escape(name[:18])}")
        self.setTitle(" &nbsp; ".join(legend), color=theme.colour("text"), size="9pt")
        self.enableAutoRange()
