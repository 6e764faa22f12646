"""Importing in the window: look at what was dropped, ask what must be asked, and run the plan as a job."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from gazekin.core.formats.tables import Mapping
from gazekin.core.formats.tables.plain import suggested_mapping, table_with_rows
from gazekin.core.formats.text import TextTable
from gazekin.core.importing.plan import Item, Plan, Survey, make_plan, survey
from gazekin.core.importing.running import Outcome, lacking_geometry, run_plan
from gazekin.core.progress import Progress
from gazekin.core.store.entries import StudySettings
from gazekin.core.store.session import Session
from gazekin.widgets.document import Document
from gazekin.widgets.import_plan import PlanDialog
from gazekin.widgets.import_screen import ScreenDialog

ERRORS_SHOWN = 12


def import_paths(
    document: Document,
    paths: Sequence[Path],
    parent: QWidget | None,
    session: Session | None = None,
    *,
    review_tables: bool = False,
) -> None:
    """Import files and folders, into `session` if one is given. It returns at once.

    With `review_tables`, every text file goes through the table dialog, even if it needs no questions.
    """
    _Import(document, parent, session, review_tables).start([Path(path) for path in paths])


def edit_screen(document: Document, parent: QWidget | None, sessions: Sequence[Session] = ()) -> ScreenDialog:
    """Ask for the screen's size and distance, which serve every recording that does not carry its own."""
    study = document.study
    known = (session.screen for session in sessions or study.sessions if session.screen)
    dialog = ScreenDialog(study.screen or next(known, None), parent)

    def keep(result: int) -> None:
        with document.attempt():
            if result:
                study.set_screen(dialog.geometry_given())
            elif not study.entries(StudySettings):
                study.set_screen(None)  # so that the next import does not ask again

    dialog.finished.connect(keep)
    _open(dialog)
    return dialog


def _open(dialog: QDialog) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


class _Import:
    """One import's steps. Each hands on to the next when its job or dialog ends."""

    def __init__(
        self, document: Document, parent: QWidget | None, session: Session | None, review: bool
    ) -> None:
        self._document, self._parent, self._session, self._review = document, parent, session, review
        self._study = document.study
        self._survey = Survey(())
        self._unasked: list[Item] = []

    def start(self, paths: list[Path]) -> None:
        def look(progress: Progress) -> Survey:
            return survey(paths, Mapping() if self._review else None, progress)

        self._document.jobs.start("Looking for recordings", look, self._surveyed)

    def _surveyed(self, found: Survey) -> None:
        self._survey = found
        self._unasked = list({item.columns: item for item in reversed(found.items) if item.columns}.values())
        self._next_table()

    def _next_table(self) -> None:
        """Tables of one layout are asked about once."""
        if not self._unasked:
            self._show_plan()
            return
        item = self._unasked.pop()
        alike = [each for each in self._survey.items if each.columns == item.columns]

        def examine(progress: Progress) -> tuple[TextTable, Mapping, str]:
            table = table_with_rows(
                max((each.path for each in alike[:3]), key=lambda path: path.stat().st_size)
            )
            return table, *suggested_mapping(table)

        self._document.jobs.start(
            f"Reading {item.path.name}",
            examine,
            lambda examined: self._ask_about(item, len(alike), *examined),
            failed=lambda error: self._next_table(),  # It is reported with the others when the plan runs.
        )

    def _ask_about(self, item: Item, count: int, table: TextTable, mapping: Mapping, reason: str) -> None:
        if not (reason or self._review):
            self._next_table()
            return
        from gazekin.widgets.import_table import TableDialog

        dialog = TableDialog(table, mapping, reason, count, self._document.jobs, self._parent)

        def answered(result: int) -> None:
            if result == QDialog.DialogCode.Accepted:
                self._survey = self._survey.with_mapping(item.columns, dialog.mapping())
            elif result == TableDialog.LEFT_OUT:
                self._survey = self._survey.without(item.columns)
            else:
                return
            self._next_table()

        dialog.finished.connect(answered)
        dialog.leave_out.setVisible(count < len(self._survey.items))
        _open(dialog)

    def _show_plan(self) -> None:
        if len(self._survey.items) < 2 or self._session:
            self._run(make_plan(self._survey.items))
            return
        dialog = PlanDialog(self._survey, self._parent)
        dialog.accepted.connect(lambda: self._run(dialog.plan()))
        _open(dialog)

    def _run(self, plan: Plan) -> None:
        def work(progress: Progress) -> tuple[Outcome, list[Session]]:
            outcome = run_plan(self._study, plan, self._session, progress)
            return outcome, lacking_geometry(outcome.sessions)

        self._document.jobs.start("Importing", work, lambda done: self._report(*done))

    def _report(self, outcome: Outcome, unmeasured: list[Session]) -> None:
        document = self._document
        outcome.errors[:0] = self._survey.errors
        notes = f" {len(outcome.warnings):,} notes are in the sessions' details." * bool(outcome.warnings)
        document.told.emit(outcome.summary() + notes.replace(" 1 notes are", " 1 note is"))
        if outcome.sessions and document.study is self._study:
            document.show_session(outcome.sessions[0])
        if outcome.errors:
            more = len(outcome.errors) - ERRORS_SHOWN
            lines = [*map(str, outcome.errors[:ERRORS_SHOWN]), *([f"And {more:,} more."] if more > 0 else [])]
            document.failed.emit("\n\n".join(lines))
        if unmeasured and document.study is self._study and not self._study.entries(StudySettings):
            edit_screen(document, self._parent, unmeasured)
