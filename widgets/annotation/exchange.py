"""The dialogs that import annotations from other tools, and export them."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QWidget,
)

from gazekin.core.coding import exchange
from gazekin.core.coding.exchange import EXPORT_FORMATS, Outcome
from gazekin.core.errors import GazekinError
from gazekin.core.formats.annotations.sheet import Sheet
from gazekin.core.paths import FileExists
from gazekin.core.store.session import Session
from gazekin.widgets import controls
from gazekin.widgets.document import Document

_FILES = "Annotations (*.eaf *.boris *.TextGrid *.textgrid *.csv *.tsv *.txt *.gz);;All files (*)"
_MOST_WARNINGS = 12


class _Form(QDialog):
    """Asks for a video, whose player's times the file has, among other things."""

    def __init__(self, parent: QWidget, title: str, verb: str, session: Session) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.form, self.video = QFormLayout(self), QComboBox()
        self.video.addItem("Automatic", None)
        for name in session.video_entries:
            self.video.addItem(name, name)
        self.form.addRow("Times of the video", self.video)
        self.form.setRowVisible(self.video, len(session.video_entries) > 1)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.finished.connect(self.deleteLater)


class ImportDialog(_Form):
    def __init__(self, parent: QWidget, document: Document, session: Session, sheets: list[Sheet]) -> None:
        super().__init__(parent, "Import annotations", "Import", session)
        self._document, self.which, self.coder = (
            document,
            QComboBox(),
            QLineEdit(placeholderText="As in the file"),
        )
        named, _ = exchange.assign(document.study, sheets, None)
        self._choices = [[(sheet, session)] for sheet in sheets]
        for sheet in sheets:
            self.which.addItem(f"{sheet.name} ({sum(map(len, sheet.tiers))} annotations) into {session.name}")
        if named and named != self._choices[0]:
            self._choices.insert(0, named)
            self.which.insertItem(
                0, f"{len(named)} of {len(sheets)} into the sessions with their name or video"
            )
            self.which.setCurrentIndex(0)
        self.form.insertRow(0, "Import", self.which)
        self.form.addRow("Coder", self.coder)
        self.form.addRow(self.buttons)
        self.accepted.connect(self._start)

    def _start(self) -> None:
        document, pairs = self._document, self._choices[self.which.currentIndex()]
        video, coder = self.video.currentData(), self.coder.text().strip()
        document.jobs.start(
            "Importing annotations",
            lambda progress: exchange.add_sheets(document.study, pairs, video=video, coder=coder),
            lambda outcome: _report(document, f"Imported {outcome.count} annotations.", outcome),
        )


class ExportDialog(_Form):
    def __init__(self, parent: QWidget, document: Document, session: Session) -> None:
        super().__init__(parent, "Export annotations", "Choose a folder…", session)
        self._owner, self._document, self.format, self.which = parent, document, QComboBox(), QComboBox()
        for key, format in EXPORT_FORMATS.items():
            self.format.addItem(f"{format.name} ({format.suffix})", key)
        self._choices = [list(document.selection.sessions), document.study.sessions]
        chosen = self._choices[0]
        self.which.addItem(chosen[0].name if len(chosen) == 1 else f"The {len(chosen)} selected sessions")
        self.which.addItem(f"All {len(self._choices[1])} sessions")
        self.form.insertRow(0, "Format", self.format)
        self.form.insertRow(1, "Sessions", self.which)
        self.form.addRow(self.buttons)
        self.accepted.connect(self._start)

    def _start(self) -> None:
        owner, document, sessions = self._owner, self._document, self._choices[self.which.currentIndex()]
        format, video = self.format.currentData(), self.video.currentData()
        if not (folder := QFileDialog.getExistingDirectory(owner, "Export annotations to")):
            return

        def export(overwrite: bool) -> None:
            document.jobs.start(
                "Exporting annotations",
                lambda progress: exchange.export_annotations(
                    sessions, Path(folder), format, video=video, overwrite=overwrite, progress=progress
                ),
                lambda outcome: _report(
                    document, f"Exported {outcome.count} annotations to {folder}.", outcome
                ),
                failed=refused,
            )

        def refused(error: GazekinError) -> None:
            if not isinstance(error, FileExists):
                document.failed.emit(str(error))
            elif controls.confirm(owner, f"{error.path.name} is in that folder already.", "Replace"):
                export(True)

        export(False)


def import_file(parent: QWidget, document: Document, session: Session) -> None:
    name, _ = QFileDialog.getOpenFileName(parent, "Import annotations", "", _FILES)
    if name:
        document.jobs.start(
            "Reading annotations",
            lambda progress: exchange.read_sheets(Path(name)),
            lambda sheets: ImportDialog(parent, document, session, sheets).open(),
        )


def _report(document: Document, summary: str, outcome: Outcome) -> None:
    document.told.emit(summary)
    if outcome.warnings:
        more = len(outcome.warnings) - _MOST_WARNINGS
        lines = [
            summary,
            *outcome.warnings[:_MOST_WARNINGS],
            *([f"There are {more} more."] if more > 0 else []),
        ]
        document.failed.emit("\n".join(lines))
