"""The main window: docks, a bar of workspaces, and the place where messages show."""

from __future__ import annotations

import time
from pathlib import Path

from PySide6.QtCore import QByteArray, QSize
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QMessageBox

from gazekin.app import crash_log, studies
from gazekin.app.docks import Docks
from gazekin.app.menus import Menus
from gazekin.app.tour import Tour
from gazekin.core.store.study import Study, is_study
from gazekin.widgets import controls
from gazekin.widgets.document import Document
from gazekin.widgets.head_motion import FlowMeasurer
from gazekin.widgets.job_bar import JobBar
from gazekin.widgets.recording.recovery import recover_in
from gazekin.widgets.sessions.session_list import dropped_paths

_MESSAGE_MS = 8000
_LARGEST_AT_FIRST = QSize(1920, 1200)

_OPTIONAL_S = 5  # how long a screenshot waits for jobs that it can do without


class MainWindow(QMainWindow):
    def __init__(self, study: Study, workspace: str = "Review") -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.document = document = Document(study, self)
        self.problems: list[str] = []
        """All that the user has been told went wrong."""
        self._box: QMessageBox | None = None
        self.docks = Docks(self, document)
        self.menus = Menus(self)
        self.tour = Tour(self, document, self.docks)
        FlowMeasurer(document)
        self.statusBar().addPermanentWidget(JobBar(document.jobs))
        document.told.connect(lambda text: self.statusBar().showMessage(text, _MESSAGE_MS))
        document.failed.connect(self.show_problem)
        document.pane_wanted.connect(self.docks.reveal)
        document.study_changed.connect(self._name_study)
        document.session_changed.connect(self._name_study)
        document.study_changed.connect(lambda: recover_in(document))
        self._name_study()
        recover_in(document)
        saved = controls.settings().value("geometry")
        if not (isinstance(saved, QByteArray) and self.restoreGeometry(saved)):
            self.resize(self.screen().availableSize().boundedTo(_LARGEST_AT_FIRST))
        self.docks.enter(workspace)

    def open_study(self, path: Path) -> None:
        self.document.open(Study(path))

    def import_paths(self, paths: list[Path], review_tables: bool = False) -> None:
        """A study among the paths opens instead. Real recordings never go into the demo."""
        from gazekin.widgets.import_flow import import_paths

        if len(paths) == 1 and is_study(paths[0]):
            self.open_study(paths[0])
        elif paths:
            if self.document.study.path == studies.demo_folder():
                self.document.open(studies.own_study())
            self.document.jobs.cancel("demo")
            import_paths(self.document, paths, self, review_tables=review_tables)

    def show_problem(self, text: str, details: str = "") -> None:
        """One box at a time, so that a fault that repeats cannot bury the window."""
        self.problems.append(text)
        if self._box is None:
            self._box = controls.message(self, text)
            self._box.finished.connect(lambda: setattr(self, "_box", None))
            if details:
                self._box.setDetailedText(details)
                copy = self._box.addButton("Copy the log", QMessageBox.ButtonRole.ActionRole)
                copy.clicked.connect(lambda: QApplication.clipboard().setText(details))
            self._box.open()
        elif text not in self._box.text() and len(self._box.text()) < 1000:
            self._box.setText(f"{self._box.text()}\n\n{text}")

    def show_unexpected(self, error: BaseException) -> None:
        self.document.clock.pause()
        crash_log.record(error)
        self.show_problem(
            f"Something went wrong that should not have: {error!r}\n"
            "Your work is safe: each edit was saved when you made it.",
            crash_log.details(error),
        )

    def settle(self) -> None:
        """Stop playing, and handle events until every pane shows what it should."""
        self.document.clock.pause()
        quiet, patience = 0, time.monotonic() + _OPTIONAL_S
        while quiet < 8:
            QApplication.processEvents()
            awaited = [
                job for job in self.document.jobs.running if not job.optional or time.monotonic() < patience
            ]
            working = awaited or self.docks.filling
            busy = working or any(pane.isVisible() and pane.busy() for pane in self.docks.panes.values())
            quiet = 0 if busy else quiet + 1
            time.sleep(0.005)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls())

    def dropEvent(self, event: QDropEvent) -> None:
        with self.document.attempt():
            self.import_paths(dropped_paths(event))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.document.occupied:
            self.show_problem(self.document.occupied)
            event.ignore()
            return
        controls.settings().setValue("geometry", self.saveGeometry())
        self.docks.shut_down()
        self.document.close()
        super().closeEvent(event)

    def _name_study(self) -> None:
        study = self.document.study
        self.setWindowTitle(f"{study.name} – Gazekin")
        studies.remember(study)
