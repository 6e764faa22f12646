"""File > Pack the study."""

from __future__ import annotations

from PySide6.QtWidgets import QWidget

from gazekin.core.sharing.pack import pack_study
from gazekin.widgets.document import Document
from gazekin.widgets.sharing.dialog import SharingDialog


class PackDialog(SharingDialog):
    def __init__(self, document: Document, parent: QWidget) -> None:
        about = (
            "A copy of the study with its videos, in one folder that opens anywhere and can be merged back. "
            "The videos are copied as they are, with their faces and voices."
        )
        super().__init__(document, parent, "Pack the study", about)
        self.add_sessions(everything_first=True)
        self.finish_form("Pack…")

    def begin(self) -> None:
        study, sessions, private = self.document.study, self.selection().sessions, self.private.isChecked()
        if path := self.ask_where(f"{study.name} packed"):
            self.start(
                "Packing the study",
                lambda _, progress: pack_study(study, path, sessions, private=private, progress=progress),
            )


def run(document: Document, parent: QWidget) -> None:
    PackDialog(document, parent).open()
