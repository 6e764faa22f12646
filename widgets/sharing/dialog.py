"""What the dialogs for sharing have in common: which sessions, privacy, and the job that does the work."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QWidget,
)

from gazekin.core.analyses.selection import Selection
from gazekin.core.errors import GazekinError
from gazekin.core.paths import FileExists, file_name
from gazekin.core.progress import Progress
from gazekin.core.sharing.batch import Exported
from gazekin.widgets import controls
from gazekin.widgets.document import Document

Work = Callable[[bool, Progress], Exported]
"""Given whether it may overwrite."""

_MOST_LINES = 12


class SharingDialog(QDialog):
    """A subclass adds its rows, calls `finish_form`, and says in `begin` what to do once it is accepted."""

    def __init__(self, document: Document, parent: QWidget, title: str, about: str) -> None:
        if document.session is None:
            raise GazekinError("The study has no sessions yet. Import recordings first.")
        super().__init__(parent)
        self.document, self.owner, self.shown = document, parent, document.session
        self.setWindowTitle(title)
        self.setMinimumWidth(480)
        self.form = QFormLayout(self)
        self.form.addRow(controls.label(about, "muted", wrap=True))
        self.sessions, self.during = controls.narrow(QComboBox()), QLineEdit(document.selection.during)
        self.interval, self.private = (
            QCheckBox(),
            QCheckBox("Include wearer names, serial numbers and local paths"),
        )
        self._chosen = document.selection
        self.accepted.connect(document.guarded(self.begin))
        self.finished.connect(self.deleteLater)

    def add_sessions(self, everything_first: bool) -> None:
        chosen = self._chosen.sessions
        self.sessions.addItem(chosen[0].name if len(chosen) == 1 else f"The {len(chosen)} selected sessions")
        self.sessions.addItem(f"The whole study ({len(self.document.study.sessions)})")
        self.sessions.setCurrentIndex(int(everything_first))
        self.form.addRow("Sessions", self.sessions)

    def add_times(self) -> None:
        self.during.setPlaceholderText("All the time, or labels: pour tea, not blink")
        self.form.addRow("During", self.during)
        if between := self._chosen.between:
            self.interval.setText("Only the selected interval, {:.2f} to {:.2f} s".format(*between))
            self.interval.setChecked(True)
            self.form.addRow("", self.interval)

    def finish_form(self, verb: str, with_private: bool = True) -> None:
        if with_private:
            self.form.addRow("", self.private)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.go = self.buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
        self.go.setDefault(True)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.form.addRow(self.buttons)

    @property
    def whole_study(self) -> bool:
        return self.sessions.currentIndex() == 1

    def selection(self) -> Selection:
        sessions = tuple(self.document.study.sessions) if self.whole_study else self._chosen.sessions
        between = self._chosen.between if self.interval.isChecked() else None
        return replace(self._chosen, sessions=sessions, during=self.during.text(), between=between)

    def begin(self) -> None:
        raise NotImplementedError

    def ask_where(self, name: str, suffix: str = "", kind: str = "Folder") -> Path | None:
        """A file or, without a suffix, a folder to make. The job asks about replacing, once it knows what clashes."""
        settings = controls.settings()
        start = Path(str(settings.value("export folder", Path.home()))) / (file_name(name) + suffix)
        typed, _ = QFileDialog.getSaveFileName(
            self.owner,
            self.windowTitle(),
            str(start),
            f"{kind} (*{suffix})",
            options=QFileDialog.Option.DontConfirmOverwrite,
        )
        if not typed:
            return None
        settings.setValue("export folder", str(Path(typed).parent))
        return Path(typed if typed.lower().endswith(suffix) else typed + suffix)

    def start(self, title: str, work: Work) -> None:
        _start(self.document, self.owner, title, work, False)


def _start(document: Document, parent: QWidget, title: str, work: Work, overwrite: bool) -> None:
    def done(outcome: Exported) -> None:
        document.told.emit(str(outcome))
        if lines := [*outcome.problems, *outcome.warnings]:
            more = [f"There are {len(lines) - _MOST_LINES} more."] if len(lines) > _MOST_LINES else []
            document.failed.emit("\n".join([str(outcome), *lines[:_MOST_LINES], *more]))

    def failed(error: GazekinError) -> None:
        if not isinstance(error, FileExists):
            document.failed.emit(str(error))
        elif controls.confirm(parent, f"{error.path} exists already. Replace the earlier export?", "Replace"):
            _start(document, parent, title, work, True)

    document.jobs.start(title, lambda progress: work(overwrite, progress), done, failed=failed)
