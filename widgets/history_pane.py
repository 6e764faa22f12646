"""Every edit ever made to the study, and going back to any of them."""

from __future__ import annotations

from gazekin.core.analyses.result import Table
from gazekin.core.errors import GazekinError
from gazekin.core.store.history import Event
from gazekin.widgets import controls
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane
from gazekin.widgets.table_view import TableView


class HistoryPane(Pane):
    WHOLE_STUDY = True

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._events: list[Event] = []
        self._of_study = document.study
        self.table = TableView()
        self.table.setSelectionMode(TableView.SelectionMode.SingleSelection)
        restore = self.command("Restore the chosen state", self._restore, icon="history")
        bottom = controls.row(
            controls.label("Restoring can be undone too.", "muted", wrap=True),
            controls.button("Restore", restore.trigger),
        )
        bottom.setContentsMargins(8, 2, 6, 4)
        bottom.setStretch(0, 1)
        self.body.addWidget(self.table)
        self.body.addLayout(bottom)

    def reload(self) -> None:
        study = self.document.study
        known = self._events if study is self._of_study else []
        new = study.history.events(known[0].revision if known else 0)
        if any(event.action == "erase" for event in new):
            known, new = [], study.history.events()
        self._events, self._of_study = new[::-1] + known, study
        columns = {
            name: [getattr(event, name) for event in self._events]
            for name in ("revision", "title", "coder", "when")
        }
        self.table.show_table(Table("history", columns))
        if not self._events:
            self.show_hint("Every edit will be listed here, and any earlier state can be restored.")

    def _restore(self) -> None:
        if (row := self.table.current_row()) is None:
            raise GazekinError("Choose the edit to go back to in the History pane first.")
        self.document.study.history.restore(self._events[row].revision)
