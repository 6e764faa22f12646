"""File > Write a report."""

from __future__ import annotations

from PySide6.QtWidgets import QWidget

from gazekin.core.sharing.report import write_report
from gazekin.widgets.document import Document
from gazekin.widgets.sharing.dialog import SharingDialog


class ReportDialog(SharingDialog):
    def __init__(self, document: Document, parent: QWidget) -> None:
        about = "One HTML file with the sessions, their quality, the kept results and a methods section."
        super().__init__(document, parent, "Write a report", about)
        self.add_sessions(everything_first=True)
        self.finish_form("Write…")

    def begin(self) -> None:
        study, private = self.document.study, self.private.isChecked()
        sessions = None if self.whole_study else self.selection().sessions
        if path := self.ask_where(f"{study.name} report", ".html", "Web page"):
            self.start(
                "Writing the report",
                lambda overwrite, progress: write_report(
                    study, path, sessions, private=private, overwrite=overwrite, progress=progress
                ),
            )


def run(document: Document, parent: QWidget) -> None:
    ReportDialog(document, parent).open()
