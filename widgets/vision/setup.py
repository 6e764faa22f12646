"""Getting the backbone onto this computer, and choosing a fitted readout."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from gazekin.core.analyses.result import Attachment
from gazekin.core.errors import GazekinError
from gazekin.core.vision import saliency, weights
from gazekin.widgets import controls
from gazekin.widgets.document import Document

DOWNLOAD, FOLDER = "Download", "Choose a folder…"


def model_ready(document: Document, then: Callable[[], object], parent: QWidget) -> bool:
    """Whether the backbone is here. If it is not, the user is asked, and `then` is called once it has arrived."""
    with document.attempt():
        if weights.find():
            return True
        box = controls.message(
            parent, f"This needs the vision model. {weights.OFFER}", QMessageBox.Icon.Question
        )
        box.setStandardButtons(QMessageBox.StandardButton.Cancel)
        accept = QMessageBox.ButtonRole.AcceptRole
        box.addButton(DOWNLOAD, accept).clicked.connect(lambda: download(document, then))
        box.addButton(FOLDER, accept).clicked.connect(
            lambda: choose_folder(document, then, parent), Qt.ConnectionType.QueuedConnection
        )
        box.open()
    return False


def download(
    document: Document, then: Callable[[], object], failed: Callable[[GazekinError], object] | None = None
) -> None:
    if not any(job.key == weights.NAME and not job.cancelled for job in document.jobs.running):
        title = "Downloading the vision model"
        document.jobs.start(title, weights.download, lambda _: then(), failed=failed, key=weights.NAME)


def choose_folder(document: Document, then: Callable[[], object], parent: QWidget) -> None:
    if folder := QFileDialog.getExistingDirectory(parent, f"The folder of {weights.NAME}"):
        document.jobs.start(
            "Checking the vision model", lambda _: weights.choose_folder(Path(folder)), lambda _: then()
        )


def use_readout(document: Document, parent: QWidget) -> None:
    """The readout of the result on show, or else one from a file."""
    result = document.result
    if result and result.analysis == "fit-saliency":
        chosen = saliency.Readout.from_bytes(result.of_type(Attachment)[0].content)
    elif file := QFileDialog.getOpenFileName(parent, "A fitted saliency readout", "", "Readouts (*.json)")[0]:
        chosen = saliency.read_readout(Path(file))
    else:
        return
    saliency.use_readout(chosen)
    document.told.emit(f"The saliency model learned-own is now the readout fitted to {chosen.fitted_on}.")
