"""The study's results: reopen, compare, run again, export and reproduce."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QApplication, QComboBox, QFileDialog, QSplitter

from gazekin.core.analyses import kept
from gazekin.core.analyses.catalogue import analysis_named
from gazekin.core.analyses.result import Result
from gazekin.core.errors import GazekinError
from gazekin.core.paths import FileExists
from gazekin.core.sharing.figures import FIGURE_FORMATS
from gazekin.core.sharing.results import as_command, as_python, export_result
from gazekin.core.store.study import Study
from gazekin.widgets import controls
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane
from gazekin.widgets.results.result_view import ResultView
from gazekin.widgets.results.running import start_analysis


class ResultPane(Pane):
    WHOLE_STUDY = True

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._kept: list[kept.KeptResult] = []
        self.choice, self.other_choice = (controls.narrow(QComboBox()) for _ in range(2))
        self.choice.activated.connect(lambda index: self._reopen(index, document.show_result))
        self.view, self.other_view = ResultView(document), ResultView(document)
        self.other_choice.activated.connect(lambda index: self._reopen(index, self.other_view.show_result))
        self.stale = controls.label(look="notice", wrap=True)
        self.stale.hide()
        self._actions = [
            self.command("Run this result again", self._run_again, icon="refresh"),
            self.command(
                "Compare with another result", self._compare, icon="compare-horizontal", checked=False
            ),
            self.command("Export the result…", self._ask_folder, "Ctrl+E", "export-variant", everywhere=True),
            self.command("Copy as Python", lambda: self._copy(as_python), icon="language-python"),
            self.command("Copy as command", lambda: self._copy(as_command), icon="console"),
            self.command("Discard this result", self._discard, icon="delete-outline"),
        ]
        bar = controls.tool_bar(self.choice)
        self._other_choice_shown = bar.addWidget(self.other_choice)
        bar.addActions(self._actions)
        views = QSplitter()
        views.addWidget(self.view)
        views.addWidget(self.other_view)
        self._compare(False)
        self.body.addWidget(bar)
        self.body.addWidget(self.stale)
        self.body.addWidget(views, 1)
        document.result_changed.connect(self.outdate)

    def reload(self) -> None:
        study, result = self.document.study, self.document.result
        self._kept = study.entries(kept.KeptResult)[::-1]
        for choice, shown in ((self.choice, result), (self.other_choice, self.other_view.result)):
            choice.clear()
            choice.setPlaceholderText(shown.title if shown else "Reopen a result")
            choice.addItems([_title(entry) for entry in self._kept])
            choice.setCurrentIndex(self._index_of(shown))
        for action in self._actions:
            action.setEnabled(result is not None)
        self.view.show_result(result)
        if result is None:
            self._mark_stale("")
            if self._kept:
                self._reopen(0, self.document.show_result)
            else:
                self.show_hint("No result yet. Select sessions, choose an analysis and press Run (Ctrl+R).")
            return
        self.document.jobs.start(
            "Checking the result",
            lambda _: kept.stale_because(study, result),
            self._mark_stale,
            key=self,
            quiet=True,
        )

    def busy(self) -> bool:
        return any(figure.busy for figure in self.view.figures)

    def _index_of(self, result: Result | None) -> int:
        found = (
            index for index, entry in enumerate(self._kept) if result and entry.created == result.created
        )
        return next(found, -1)

    def _mark_stale(self, changed: str) -> None:
        self.stale.setText(
            f"Stale: since this was computed, there have been changes to {changed}. Run it again."
        )
        self.stale.setVisible(bool(changed))

    def _reopen(self, index: int, show: Callable[[Result], None]) -> None:
        study, entry = self.document.study, self._kept[index]
        self.document.jobs.start(
            "Opening a result",
            lambda _: kept.reopen(study, entry),
            show,
            failed=lambda error: self.document.told.emit(str(error)),
            key=(self, "reopen"),
            quiet=True,
        )

    def _compare(self, wanted: bool) -> None:
        self.other_view.setVisible(wanted)
        self._other_choice_shown.setVisible(wanted)
        if wanted and self._kept:
            self.other_choice.setCurrentIndex(min(self.choice.currentIndex() + 1, len(self._kept) - 1))
            self._reopen(self.other_choice.currentIndex(), self.other_view.show_result)

    def _shown(self) -> Result:
        if self.document.result is None:
            raise GazekinError("There is no result yet. Run an analysis first.")
        return self.document.result

    def _run_again(self) -> None:
        result = self._shown()
        analysis, selection = analysis_named(result.analysis), kept.selection_of(self.document.study, result)
        start_analysis(self.document, analysis, selection, analysis.configure(**result.parameters))

    def _copy(self, written_as: Callable[[Result, Study], str]) -> None:
        QApplication.clipboard().setText(written_as(self._shown(), self.document.study))
        self.document.told.emit("Copied. It makes this result again.")

    def _discard(self) -> None:
        if (index := self._index_of(self._shown())) >= 0:
            if not controls.confirm(self, f"Discard this result of {self._shown().title}?", "Discard"):
                return
            kept.discard(self.document.study, self._kept[index])
        self.document.show_result(None)

    def _ask_folder(self) -> None:
        result = self._shown()
        if folder := QFileDialog.getExistingDirectory(self, "Export the result to a folder"):
            self.export(result, Path(folder))

    def export(self, result: Result, folder: Path, overwrite: bool = False) -> None:
        def refused(error: GazekinError) -> None:
            if not isinstance(error, FileExists):
                self.document.failed.emit(str(error))
            elif controls.confirm(
                self, f"{folder} already has files such as {error.path.name}.", "Replace them"
            ):
                self.export(result, folder, overwrite=True)

        self.document.jobs.start(
            "Exporting the result",
            lambda progress: export_result(
                result, folder, FIGURE_FORMATS, overwrite=overwrite, progress=progress
            ),
            lambda paths: self.document.told.emit(f"Wrote {len(paths)} files to {folder}"),
            failed=refused,
        )


def _title(entry: kept.KeptResult) -> str:
    count = f"{len(entry.sessions)} session{'s' * (len(entry.sessions) != 1)}"
    return f"{entry.title} · {count} · {time.strftime('%d %b %H:%M:%S', time.localtime(entry.created))}"
