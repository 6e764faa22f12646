"""File > Export data."""

from __future__ import annotations

from PySide6.QtWidgets import QComboBox, QWidget

from gazekin.core.sharing.export import FORMATS, export_data
from gazekin.widgets.document import Document
from gazekin.widgets.sharing.dialog import SharingDialog


class DataDialog(SharingDialog):
    def __init__(self, document: Document, parent: QWidget) -> None:
        about = "Streams, events, annotations and frame times on one clock, with gaze corrections applied."
        super().__init__(document, parent, "Export data", about)
        self.format = QComboBox()
        for name, title in FORMATS.items():
            self.format.addItem(title, name)
        self.form.addRow("Format", self.format)
        self.add_sessions(everything_first=False)
        self.add_times()
        self.finish_form("Export…")

    def begin(self) -> None:
        selection, format, private = self.selection(), self.format.currentData(), self.private.isChecked()
        name = self.document.study.name
        if (
            path := self.ask_where(name, ".h5", "HDF5")
            if format == "hdf5"
            else self.ask_where(f"{name} {format}")
        ):
            self.start(
                "Exporting data",
                lambda overwrite, progress: export_data(
                    selection, path, format, private=private, overwrite=overwrite, progress=progress
                ),
            )


def run(document: Document, parent: QWidget) -> None:
    DataDialog(document, parent).open()
