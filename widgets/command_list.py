"""Every command with its shortcut, found by typing."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QHeaderView,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)


class CommandList(QDialog):
    """`commands` are pairs of where a command belongs and its action. `chosen` is the pair picked."""

    def __init__(self, commands: Sequence[tuple[str, QAction]], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Commands")
        self.resize(620, 440)
        self._commands = [(place, action) for place, action in commands if action.isEnabled()]
        self.chosen: tuple[str, QAction] | None = None
        self.search = QLineEdit(placeholderText="Type a command")
        self.list = QTreeWidget(columnCount=3)
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        self.list.setUniformRowHeights(True)
        for place, action in self._commands:
            keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            self.list.addTopLevelItem(QTreeWidgetItem([action.text().replace("&&", "&"), place, keys]))
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        layout = QVBoxLayout(self)
        layout.addWidget(self.search)
        layout.addWidget(self.list)
        self.search.textChanged.connect(self._narrow)
        self.search.returnPressed.connect(self._choose)
        self.list.itemActivated.connect(self._choose)
        self._narrow("")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self.search.hasFocus():
            QApplication.sendEvent(self.list, event)
            event.accept()
        else:
            super().keyPressEvent(event)

    def _narrow(self, text: str) -> None:
        first = None
        for item in self.list.findItems("", Qt.MatchFlag.MatchContains):
            words = " ".join(item.text(column) for column in range(3)).casefold()
            item.setHidden(not all(word in words for word in text.casefold().split()))
            first = item if first is None and not item.isHidden() else first
        if first is not None:
            self.list.setCurrentItem(first)

    def _choose(self) -> None:
        item = self.list.currentItem()
        if item is not None and not item.isHidden():
            self.chosen = self._commands[self.list.indexOfTopLevelItem(item)]
            self.accept()
