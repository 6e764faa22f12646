"""The window's docks, and the layout of each workspace."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from itertools import pairwise

from PySide6.QtCore import QByteArray, QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from gazekin.app.panes import PANES, WORKSPACES, Workspace
from gazekin.widgets import controls
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_AREA = Qt.DockWidgetArea.LeftDockWidgetArea
_LAYOUT_VERSION = 1


class Docks(QObject):
    """Docks exist from the start, and get their panes one at a time once they are on screen."""

    pane_made = Signal(str)
    workspace_changed = Signal(str)

    def __init__(self, window: QMainWindow, document: Document) -> None:
        super().__init__(window)
        self._window, self._document = window, document
        self.workspace = ""
        self.panes: dict[str, Pane] = {}
        self.docks: dict[str, QDockWidget] = {}
        self._wanted: list[str] = []
        self._maker = QTimer(self, interval=0)
        self._maker.timeout.connect(self._make_next)
        window.setDockOptions(
            QMainWindow.DockOption.AllowNestedDocks | QMainWindow.DockOption.AllowTabbedDocks
        )
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.South)
        for key, (title, _) in PANES.items():
            self.docks[key] = dock = QDockWidget(title, window)
            dock.setObjectName(key)
            dock.setWidget(QWidget())
            dock.hide()
            dock.visibilityChanged.connect(lambda visible, key=key: self._want(key, visible))

    def pane(self, key: str) -> Pane:
        if key not in self.panes:
            module, name = PANES[key][1].split(":")
            self.panes[key] = getattr(importlib.import_module(f"gazekin.widgets.{module}"), name)(
                self._document
            )
            self.docks[key].setWidget(self.panes[key])
            self.panes[key].show()
            self.pane_made.emit(key)
        return self.panes[key]

    @property
    def filling(self) -> bool:
        return self._maker.isActive()

    def reveal(self, key: str) -> Pane:
        """Bring a pane forward, in a workspace that has it if this one does not."""
        if self.docks[key].isHidden() and key not in WORKSPACES[self.workspace].panes:
            self.enter(next(name for name, workspace in WORKSPACES.items() if key in workspace.panes))
        self.docks[key].show()
        self.docks[key].raise_()
        return self.pane(key)

    def enter(self, workspace: str) -> None:
        if workspace == self.workspace:
            return
        self.remember()
        self.workspace, self._document.keys_code = workspace, WORKSPACES[workspace].keys_code
        saved = controls.settings().value(f"layout/{workspace}")
        if not (isinstance(saved, QByteArray) and self._window.restoreState(saved, _LAYOUT_VERSION)):
            self.reset()
        self.workspace_changed.emit(workspace)

    def remember(self) -> None:
        if self.workspace:
            controls.settings().setValue(f"layout/{self.workspace}", self._window.saveState(_LAYOUT_VERSION))

    def reset(self) -> None:
        """Go back to the workspace's own layout. Panes that it does not use wait, hidden, beside the timeline."""
        workspace = WORKSPACES[self.workspace]
        for dock in self.docks.values():
            dock.setFloating(False)
            self._window.removeDockWidget(dock)
        cells = [
            [[self.docks[key] for key in cell.split()] for cell in cells] for _, cells in workspace.columns
        ]
        heads = [column[0][0] for column in cells]
        self._window.addDockWidget(_AREA, heads[0])
        for first, second, direction in self._splits(heads, cells):
            first.show()
            self._window.splitDockWidget(first, second, direction)
            second.show()
        for first, *tabs in (cell for column in cells for cell in column):
            for tab in tabs:
                self._window.tabifyDockWidget(first, tab)
                tab.show()
            first.raise_()
        for key in PANES.keys() - workspace.panes:
            self._window.tabifyDockWidget(cells[-1][0][0], self.docks[key])
            self.docks[key].hide()
        self._size(workspace, cells)

    def _splits(
        self, heads: list[QDockWidget], cells: list[list[list[QDockWidget]]]
    ) -> Iterator[tuple[QDockWidget, QDockWidget, Qt.Orientation]]:
        yield heads[0], heads[1], _ACROSS
        yield heads[1], self.docks["timeline"], _DOWN
        for left, right in pairwise(heads[1:]):
            yield left, right, _ACROSS
        for column in cells:
            for upper, lower in pairwise(column):
                yield upper[0], lower[0], _DOWN

    def _size(self, workspace: Workspace, cells: list[list[list[QDockWidget]]]) -> None:
        window, heads, timeline = self._window, [column[0][0] for column in cells], self.docks["timeline"]
        widths = [share * window.width() // 100 for share, _ in workspace.columns]
        window.resizeDocks([*heads, timeline], [*widths, sum(widths[1:])], _ACROSS)
        height = window.height()
        under = round(workspace.timeline_share * height)
        window.resizeDocks([heads[1], timeline], [height - under, under], _DOWN)
        if len(cells[0]) == 2:
            window.resizeDocks([cell[0] for cell in cells[0]], [height * 2 // 5, height * 3 // 5], _DOWN)

    def _want(self, key: str, visible: bool) -> None:
        if key in self._wanted:
            self._wanted.remove(key)
        if visible and key not in self.panes:
            self._wanted.append(key)
            self._maker.start()

    def _make_next(self) -> None:
        if not self._wanted:
            self._maker.stop()
            return
        self._wanted.sort(key=list(PANES).index)
        self.pane(self._wanted.pop(0))

    def shut_down(self) -> None:
        self._wanted.clear()
        self.remember()
        for pane in self.panes.values():
            pane.shut_down()
