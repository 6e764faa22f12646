"""`gazekin [INPUT]`: the window."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from gazekin.app.panes import PANES, WORKSPACES
from gazekin.app.terminal import complain
from gazekin.core.errors import GazekinError

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

    from gazekin.app.window import MainWindow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", nargs="?", type=Path, metavar="INPUT", help="a study or a recording")
    parser.add_argument("--at", type=float, metavar="SECONDS", help="the session time to show")
    parser.add_argument("--session", metavar="NAME", help="the session to show")
    parser.add_argument(
        "--screenshot", type=Path, metavar="PNG", help="save a picture of the window, and exit"
    )
    parser.add_argument("--workspace", type=str.capitalize, choices=list(WORKSPACES), default="Review")
    parser.add_argument("--pane", choices=list(PANES), metavar="PANE", help="a pane to bring forward")
    parser.add_argument("--theme", choices=("dark", "light"))
    parser.add_argument("--profile", metavar="NAME_OR_FILE", help="read tables with this import profile")


def run(arguments: argparse.Namespace) -> int:
    if arguments.input and not arguments.input.exists():
        raise GazekinError(
            f"{arguments.input} is no file, folder or command. `gazekin --help` lists the commands."
        )
    application = start_qt(arguments.theme, needs_screen=not arguments.screenshot)
    from PySide6.QtCore import Qt

    from gazekin.app import studies
    from gazekin.app.window import MainWindow

    wanted = arguments.input or next(iter(studies.recent()), None)
    window = MainWindow(studies.study_for(wanted) if wanted else studies.own_study(), arguments.workspace)
    sys.excepthook = lambda kind, error, trace: window.show_unexpected(error)
    if application.platformName() == "offscreen":
        window.resize(1366, 768)
        window.docks.reset()
    elif window.height() >= window.screen().availableSize().height():  # no room is left for a title bar
        window.setWindowState(Qt.WindowState.WindowMaximized)
    window.show()
    if wanted is None:
        studies.open_demo(window.document, lambda: _welcome(window, arguments))
    elif wanted.resolve() == window.document.study.path:
        _go_to_start(window, arguments, [])
    else:
        studies.read_directly(
            window.document, wanted, arguments.profile, lambda errors: _go_to_start(window, arguments, errors)
        )
    return _screenshot(window, arguments.screenshot) if arguments.screenshot else application.exec()


def start_qt(theme_name: str | None = None, needs_screen: bool = True) -> QApplication:
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"} & set(os.environ):
        if needs_screen:
            raise GazekinError(
                "There is no display to open the window on. `gazekin --help` lists what works without."
            )
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from PySide6.QtCore import QLoggingCategory, Qt
    from PySide6.QtGui import QIcon
    from PySide6.QtWidgets import QApplication

    from gazekin.core.paths import RESOURCES
    from gazekin.widgets import controls, theme

    # Without this, floating the 3D view's dock destroys its OpenGL context.
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_ShareOpenGLContexts)
    QLoggingCategory.setFilterRules("qt.multimedia.*=false")
    application = QApplication(["gazekin"])
    application.setApplicationName("Gazekin")
    application.setWindowIcon(QIcon(str(RESOURCES / "icons" / "gazekin.svg")))
    application.setDesktopFileName("gazekin")
    theme.apply(theme_name or ("light" if controls.settings().value("theme") == "light" else "dark"))
    return application


def _go_to_start(window: MainWindow, arguments: argparse.Namespace, errors: list[GazekinError]) -> None:
    document = window.document
    if errors:
        _report(window, errors, can_ask=not arguments.screenshot)
    if session := arguments.session or document.session:
        document.go_to(session, arguments.at)
    if arguments.pane:
        window.docks.reveal(arguments.pane)


def _welcome(window: MainWindow, arguments: argparse.Namespace) -> None:
    _go_to_start(window, arguments, [])
    window.tour.offer()


def _report(window: MainWindow, errors: list[GazekinError], can_ask: bool) -> None:
    from gazekin.core.formats.tables import NeedsMapping

    unmapped = [error for error in errors if isinstance(error, NeedsMapping) and can_ask]
    if others := [str(error) for error in errors if error not in unmapped]:
        window.show_problem("\n\n".join(others[:8]) + f"\n\n…and {len(others) - 8} more." * (len(others) > 8))
    if unmapped:
        window.import_paths([error.path for error in unmapped])


def _screenshot(window: MainWindow, path: Path) -> int:
    window.settle()
    if window.document.session or not window.problems:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not window.grab().save(str(path), "PNG"):
            window.problems.append(f"{path} could not be written.")
    window.close()
    return complain(window.problems)
