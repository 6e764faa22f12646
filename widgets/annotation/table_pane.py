"""Every session's annotations in one table, to search, visit, correct and exchange."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, Qt, QTimer
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QLineEdit, QTableView

from gazekin.core.coding import edits
from gazekin.core.coding.scheme import scheme_of
from gazekin.core.coding.search import Found, search
from gazekin.core.store.session import Session
from gazekin.widgets import controls
from gazekin.widgets.annotation.coding import Coding
from gazekin.widgets.annotation.exchange import ExportDialog, import_file
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane

COLUMNS = {
    "label": ("Label", 120),
    "start": ("Start (s)", 68),
    "duration": ("Lasts (s)", 64),
    "session": ("Session", 100),
    "tier": ("Tier", 90),
    "coder": ("Coder", 70),
    "comment": ("Comment", 120),
}
_KEYS = list(COLUMNS)
_EDITABLE = ("label", "comment")
_ROLE = Qt.ItemDataRole
_SETTLE_MS = 120


class AnnotationsModel(QAbstractTableModel):
    def __init__(self, change: Callable[[int, str, str], None], parent: QObject) -> None:
        super().__init__(parent)
        self.found, self._change = Found.of([]), change

    def show(self, found: Found) -> None:
        self.beginResetModel()
        self.found = found
        self.endResetModel()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.found)

    def columnCount(self, parent: Any = None) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        shown = role == _ROLE.DisplayRole and orientation == Qt.Orientation.Horizontal
        return COLUMNS[_KEYS[section]][0] if shown else None

    def data(self, index: Any, role: int = 0) -> Any:
        key, row, columns = _KEYS[index.column()], index.row(), self.found.columns
        value = columns[key][row]
        if role in (_ROLE.DisplayRole, _ROLE.EditRole):
            return value if isinstance(value, str) else f"{value:.3f}"
        if role == _ROLE.TextAlignmentRole and not isinstance(value, str):
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == _ROLE.ToolTipRole and isinstance(value, str):
            return controls.tip(value)
        if role == _ROLE.DecorationRole and key == "label":
            return QColor(scheme_of(self.found.session(row).study).colour(columns["tier"][row], value))
        return None

    def flags(self, index: Any) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags | Qt.ItemFlag.ItemIsEditable if _KEYS[index.column()] in _EDITABLE else flags

    def setData(self, index: Any, value: Any, role: int = 0) -> bool:
        self._change(index.row(), _KEYS[index.column()], str(value).strip())
        return True


class AnnotationsPane(Pane):
    """It searches in a job once edits pause, so that a long table never slows coding."""

    WHOLE_STUDY = True

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.coding, self.table, self.model = (
            Coding.of(document),
            QTableView(),
            AnnotationsModel(self._change, self),
        )
        self.query = QLineEdit(placeholderText="Search all sessions", clearButtonEnabled=True)
        self.recorded, self._count = QCheckBox("Devices' tiers too"), controls.label(look="muted", wrap=True)
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._lay_out()
        self._settle.timeout.connect(self._search)
        self.query.textChanged.connect(self.outdate)
        self.recorded.toggled.connect(self.outdate)
        self.table.horizontalHeader().sortIndicatorChanged.connect(self.outdate)
        self.table.clicked.connect(self._visit)
        self.table.activated.connect(self._visit)

    def _lay_out(self) -> None:
        self.table.setModel(self.model)
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.setEditTriggers(
            QTableView.EditTrigger.DoubleClicked | QTableView.EditTrigger.EditKeyPressed
        )
        self.table.setWordWrap(False)
        self.table.setShowGrid(False)
        self.table.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.table.horizontalHeader()
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setSortIndicatorShown(True)
        header.setSortIndicator(_KEYS.index("session"), Qt.SortOrder.AscendingOrder)
        for column, (_, width) in enumerate(COLUMNS.values()):
            self.table.setColumnWidth(column, width)
        bar = controls.tool_bar(
            self.command("Delete the marked annotations", self._delete, "Delete", "delete-outline"),
            self.command("Import annotations…", self._import, icon="import"),
            self.command("Export annotations…", self._export, icon="export"),
        )
        self.body.setContentsMargins(4, 2, 4, 4)
        self.body.addLayout(controls.row(self.query, bar))
        self.body.addWidget(self.table, 1)
        bottom = controls.row(self._count, self.recorded)
        bottom.setStretch(0, 1)
        self.body.addLayout(bottom)

    def reload(self) -> None:
        self._settle.start()

    def shut_down(self) -> None:
        self._settle.stop()

    def busy(self) -> bool:
        return self._settle.isActive() or any(job.key is self for job in self.document.jobs.running)

    def _search(self) -> None:
        if self.table.state() == QTableView.State.EditingState:
            self._settle.start()
            return
        sessions, text, recorded = self.document.study.sessions, self.query.text(), self.recorded.isChecked()
        header = self.table.horizontalHeader()
        order = (
            _KEYS[header.sortIndicatorSection()],
            header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder,
        )
        self.document.jobs.start(
            "Searching annotations",
            lambda progress: search(sessions, text, recorded, progress).sorted_by(*order),
            self._show,
            key=self,
            quiet=True,
        )

    def _show(self, found: Found) -> None:
        """The current row and the scrolling survive."""
        row, scrolled = self.table.currentIndex().row(), self.table.verticalScrollBar().value()
        current = self.model.found.columns["id"][row] if row >= 0 else None
        self.model.show(found)
        for again in np.flatnonzero(found.columns["id"] == current).tolist() if current else ():
            self.table.setCurrentIndex(self.model.index(again, 0))
        self.table.verticalScrollBar().setValue(scrolled)
        nothing = (
            "Nothing matches." if self.query.text() else "None yet. Drag on the timeline, and press Return."
        )
        self._count.setText(f"{len(found):,} annotation{'s' * (len(found) > 1)}" if len(found) else nothing)

    def _visit(self, index: QModelIndex) -> None:
        found, row = self.model.found, index.row()
        if found.session(row).exists:
            self.document.go_to(found.session(row), found.columns["start"][row])
            self.coding.choose(found.columns["id"][row])

    def _change(self, row: int, key: str, text: str) -> None:
        found = self.model.found
        with self.document.attempt():
            edits.describe(found.session(row), [found.columns["id"][row]], **{key: text})

    def _delete(self) -> None:
        found, by_session = self.model.found, dict[Session, list[str]]()
        for row in (index.row() for index in self.table.selectionModel().selectedRows()):
            by_session.setdefault(found.session(row), []).append(found.columns["id"][row])
        with self.document.study.edit("Delete annotations"):
            for session, ids in by_session.items():
                edits.delete(session, ids)

    def _import(self) -> None:
        import_file(self, self.document, self.coding.session)

    def _export(self) -> None:
        ExportDialog(self, self.document, self.coding.session).open()
