"""Menus, the bar of workspaces, and their shortcuts."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QFileDialog, QMenu, QMessageBox, QSizePolicy

from gazekin import __version__
from gazekin.app import studies, upkeep
from gazekin.app.panes import PANES, WORKSPACES
from gazekin.core.store.study import Study
from gazekin.widgets import controls, theme
from gazekin.widgets.pane import make_action

if TYPE_CHECKING:
    from gazekin.app.window import MainWindow

_SHARING = {
    "Export data…": "data",
    "Export a clip…": "clip",
    "Write a report…": "report",
    "Pack the study…": "pack",
}
_ABOUT = f"Gazekin {__version__}\nRecord, annotate and model where people look while they act.\nMIT licence."


class Menus(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._document = window, window.document
        self.commands: list[tuple[str, QAction]] = []
        self._menus = {
            name: window.menuBar().addMenu(f"&{name}")
            for name in ("File", "Edit", "View", "Tools", "Analyse", "Help")
        }
        self._file()
        self._edit()
        self._view()
        self._help()
        self._workspace_bar()
        self._menus["Analyse"].aboutToShow.connect(self._list_analyses)
        self._menus["Tools"].aboutToShow.connect(self._list_tools)
        window.docks.pane_made.connect(self._adopt_shortcuts)
        for signal in (self._document.edited, self._document.study_changed, self._document.session_changed):
            signal.connect(self._follow_study)
        self._follow_study()

    def add(
        self,
        menu: str,
        text: str,
        run: Callable[..., object],
        shortcut: str = "",
        icon: str = "",
        checked: bool | None = None,
    ) -> QAction:
        action = make_action(self._window, text, self._document.guarded(run), shortcut, icon, checked)
        self._menus[menu].addAction(action)
        self.commands.append((menu, action))
        return action

    def _file(self) -> None:
        menu, window = self._menus["File"], self._window
        self.add("File", "New study…", self._new_study, "Ctrl+N")
        self.add(
            "File", "Open a study…", lambda: self._with_folder("Open a study", window.open_study), "Ctrl+O"
        )
        self._recent = menu.addMenu("Recent studies")
        self._recent.aboutToShow.connect(self._list_recent)
        self.add("File", "Open the demo study", lambda: studies.open_demo(self._document))
        menu.addSeparator()
        self.add("File", "Import files…", self._import_files, "Ctrl+I")
        self.add("File", "Import a folder…", self._import_folder, "Ctrl+Shift+I")
        self.add("File", "Import a table…", lambda: self._import_files(review_tables=True))
        self.add("File", "Screen geometry…", self._edit_screen)
        menu.addSeparator()
        for text, tool in _SHARING.items():
            self.add("File", text, partial(self._share, tool))
        menu.addSeparator()
        for text, run in (
            ("Find moved videos…", upkeep.find_moved_videos),
            ("Merge a copy of this study…", upkeep.merge_copy),
            ("Check this study", upkeep.check_study),
            ("Erase a subject…", upkeep.erase_subject),
        ):
            self.add("File", text, partial(run, self._document, window))
        menu.addSeparator()
        self.add("File", "Quit", window.close, "Ctrl+Q")

    def _edit(self) -> None:
        self.undo = self.add("Edit", "Undo", lambda: self._step("undo", "Undid"), "Ctrl+Z", "undo")
        self.redo = self.add(
            "Edit", "Redo", lambda: self._step("redo", "Redid"), "Ctrl+Shift+Z; Ctrl+Y", "redo"
        )

    def _view(self) -> None:
        menu, docks = self._menus["View"], self._window.docks
        group = QActionGroup(self)
        self.workspaces: dict[str, QAction] = {}
        for number, (name, workspace) in enumerate(WORKSPACES.items(), 1):
            self.workspaces[name] = action = self.add(
                "View", name, partial(docks.enter, name), f"Ctrl+{number}", workspace.icon
            )
            action.setCheckable(True)
            group.addAction(action)
        docks.workspace_changed.connect(lambda name: self.workspaces[name].setChecked(True))
        menu.addSeparator()
        panes = menu.addMenu("Panes")
        for key, (title, _) in PANES.items():
            panes.addAction(docks.docks[key].toggleViewAction())
            self.commands.append(
                ("View", make_action(self._window, f"Go to {title}", partial(self._focus, key)))
            )
        self.add("View", "Reset this workspace's layout", docks.reset)
        self.add("View", "Dark theme", self._set_dark, checked=theme.current() == "dark")

    def _help(self) -> None:
        self.search = self.add("Help", "Commands…", self._find_command, "Ctrl+K", "magnify")
        self.add("Help", "Take the tour", lambda: self._window.tour.start(), "F1")
        self.add(
            "Help",
            "About Gazekin",
            lambda: controls.message(self._window, _ABOUT, QMessageBox.Icon.NoIcon).open(),
        )

    def _workspace_bar(self) -> None:
        self.title = controls.label(look="muted")
        self.title.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.title.setMinimumWidth(1)
        self.title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        bar = controls.tool_bar(*self.workspaces.values(), self.title, self.undo, self.redo, self.search)
        bar.setObjectName("workspaces")
        bar.setMovable(False)
        bar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        bar.toggleViewAction().setVisible(False)
        self.undo.setIconText("Undo")
        self.redo.setIconText("Redo")
        self._window.addToolBar(bar)

    def _follow_study(self) -> None:
        session, history = self._document.session, self._document.study.history
        for action, verb, event in (
            (self.undo, "Undo", history.next_undo()),
            (self.redo, "Redo", history.next_redo()),
        ):
            action.setEnabled(event is not None)
            action.setText(controls.menu_text(f"{verb}: {event.title}") if event else verb)
            action.setToolTip(controls.tip(event.title if event else ""))
        self.title.setText(session.name + "  ·  simulated data" * session.simulated if session else "")

    def _step(self, direction: str, verb: str) -> None:
        if event := getattr(self._document.study.history, direction)():
            self._document.told.emit(f"{verb}: {event.title}")

    def _with_folder(self, title: str, use: Callable[[Path], object]) -> None:
        if folder := QFileDialog.getExistingDirectory(self._window, title):
            use(Path(folder))

    def _new_study(self) -> None:
        self._with_folder(
            "Choose an empty folder for the study", lambda path: self._document.open(Study.create(path))
        )

    def _import_files(self, review_tables: bool = False) -> None:
        names, _ = QFileDialog.getOpenFileNames(self._window, "Import")
        self._window.import_paths([Path(name) for name in names], review_tables)

    def _share(self, tool: str) -> None:
        importlib.import_module(f"gazekin.widgets.sharing.{tool}").run(self._document, self._window)

    def _edit_screen(self) -> None:
        from gazekin.widgets.import_flow import edit_screen

        edit_screen(self._document, self._window)

    def _import_folder(self) -> None:
        self._with_folder("Import a folder", lambda path: self._window.import_paths([path]))

    def _list_recent(self) -> None:
        self._recent.clear()
        for path in studies.recent():
            opening = self._document.guarded(partial(self._window.open_study, path))
            self._recent.addAction(controls.menu_text(f"{path.name}  ({path.parent})")).triggered.connect(
                lambda _=False, run=opening: run()
            )

    def _list_analyses(self) -> None:
        from gazekin.core.analyses.catalogue import ANALYSES

        menu = self._menus["Analyse"]
        groups: dict[str, QMenu] = {}
        for analysis in ANALYSES if menu.isEmpty() else ():
            if analysis.group not in groups:
                groups[analysis.group] = menu.addMenu(analysis.group)
            action = make_action(
                self._window, f"{analysis.title}…", partial(self._open_analysis, analysis.name)
            )
            groups[analysis.group].addAction(action)
            self.commands.append(("Analyse", action))

    def _open_analysis(self, name: str) -> None:
        self._window.docks.reveal("analyses")
        self._document.analysis_wanted.emit(name)

    def _list_tools(self) -> None:
        """The commands of this workspace's panes."""
        menu, docks = self._menus["Tools"], self._window.docks
        menu.clear()
        for key, (title, _) in PANES.items():
            if not docks.docks[key].isHidden() and (commands := docks.pane(key).commands):
                menu.addMenu(title).addActions(commands)

    def _adopt_shortcuts(self, key: str) -> None:
        """A window-wide shortcut must work while its pane is floating or behind another tab."""
        for action in self._window.docks.panes[key].commands:
            if action.shortcutContext() == Qt.ShortcutContext.WindowShortcut:
                self._window.addAction(action)

    def _focus(self, key: str) -> None:
        pane = self._window.docks.reveal(key)
        pane.setFocus()
        pane.focusNextChild()

    def _set_dark(self, dark: bool) -> None:
        name = "dark" if dark else "light"
        controls.settings().setValue("theme", name)
        theme.apply(name)

    def _find_command(self) -> None:
        from gazekin.widgets.command_list import CommandList

        docks = self._window.docks
        self._list_analyses()
        keys = {title: key for key, (title, _) in PANES.items()}
        of_panes = [(title, action) for title, key in keys.items() for action in docks.pane(key).commands]
        dialog = CommandList([*self.commands, *of_panes], self._window)

        def run() -> None:
            if dialog.chosen:
                place, action = dialog.chosen
                if place in keys:
                    docks.reveal(keys[place])
                action.trigger()

        dialog.accepted.connect(run)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()
