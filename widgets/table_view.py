"""A table of any length. A click on a row leads to its session and moment."""

from __future__ import annotations

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtWidgets import QTableView

from gazekin.core.analyses.plots import Link
from gazekin.core.analyses.result import Table
from gazekin.core.sharing.text import cell_text
from gazekin.widgets import controls

_ROLE = Qt.ItemDataRole


class TableView(QTableView):
    linked = Signal(Link)

    def __init__(self) -> None:
        super().__init__(wordWrap=False, showGrid=False)
        self.setTabKeyNavigation(False)
        self._model = _Model(self)
        self.setModel(self._model)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setResizeContentsPrecision(40)
        self.horizontalHeader().setMaximumSectionSize(420)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.clicked.connect(self._follow)
        self.activated.connect(self._follow)

    def show_table(self, table: Table) -> None:
        self._model.show(table)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.resizeColumnsToContents()

    def current_row(self) -> int | None:
        """Its number in the table that was given, however the view is sorted."""
        row = self.currentIndex().row()
        return int(self._model.order[row]) if row >= 0 else None

    def _follow(self, index: QModelIndex) -> None:
        if link := self._model.table.link(int(self._model.order[index.row()])):
            self.linked.emit(link)


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.show(Table("", {}))

    def show(self, table: Table) -> None:
        self.beginResetModel()
        self.table, self._names, self.order = table, list(table.columns), np.arange(len(table))
        self.endResetModel()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.order)

    def columnCount(self, parent: Any = None) -> int:
        return len(self._names)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLE.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and section < len(self._names):
            name = self._names[section]
            return {
                _ROLE.DisplayRole: name,
                _ROLE.ToolTipRole: controls.tip(self.table.definitions.get(name, "")),
            }.get(
                role  # type: ignore[call-overload]
            )
        return None

    def data(self, index: Any, role: int = _ROLE.DisplayRole) -> Any:
        if role not in (_ROLE.DisplayRole, _ROLE.TextAlignmentRole):
            return None
        value = self.table.columns[self._names[index.column()]][self.order[index.row()]]
        if role == _ROLE.DisplayRole:
            return cell_text(value)
        side = Qt.AlignmentFlag.AlignLeft if isinstance(value, str) else Qt.AlignmentFlag.AlignRight
        return side | Qt.AlignmentFlag.AlignVCenter

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self._names):
            self.beginResetModel()
            self.order = self.table.order_by(self._names[column], order == Qt.SortOrder.DescendingOrder)
            self.endResetModel()
