"""File > Export a clip."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QListWidget, QListWidgetItem, QWidget

from gazekin.core.errors import GazekinError
from gazekin.core.sharing.clip import SCENE, ClipOptions, panes_of, roi_names
from gazekin.widgets.document import Document
from gazekin.widgets.sharing.clip_writing import OVERLAYS, USUAL_OVERLAYS, export_clips
from gazekin.widgets.sharing.dialog import SharingDialog

_MOST_ROWS = 10


class Ticks(QListWidget):
    """Titles to tick, by their keys."""

    def __init__(self, titles: Mapping[str, str], ticked: Collection[str] = ()) -> None:
        super().__init__()
        self._keys = list(titles)
        for key, title in titles.items():
            state = Qt.CheckState.Checked if key in ticked else Qt.CheckState.Unchecked
            QListWidgetItem(title, self).setCheckState(state)
        self.ensurePolished()
        self.setFixedHeight(max(self.sizeHintForRow(0), 0) * min(len(titles), _MOST_ROWS) + 8)

    def ticked(self) -> list[str]:
        return [
            key for row, key in enumerate(self._keys) if self.item(row).checkState() == Qt.CheckState.Checked
        ]


class ClipDialog(SharingDialog):
    def __init__(self, document: Document, parent: QWidget) -> None:
        about = "An MP4 of the session on show. Drag on the timeline first to choose an interval."
        super().__init__(document, parent, "Export a clip", about)
        panes = panes_of(self.shown)
        rois = sorted({name for pane in panes for name in roi_names(self.shown, pane)})
        self.panes = Ticks({pane: "3D view" if pane == SCENE else pane for pane in panes}, panes[:1])
        self.overlays, self.blur = Ticks(OVERLAYS, USUAL_OVERLAYS), Ticks({name: name for name in rois})
        self.muted, self.heights = QCheckBox("Mute the sound"), QComboBox()
        for height in (None, 480, 720, 1080):
            self.heights.addItem(f"{height} pixels" if height else "Automatic", height)
        self.add_times()
        for title, field in (("Panes", self.panes), ("Overlays", self.overlays), ("Blur", self.blur)):
            self.form.addRow(title, field)
        self.form.setRowVisible(self.blur, bool(rois))
        self.form.addRow("Height", self.heights)
        self.form.addRow("", self.muted)
        self.finish_form("Export…", with_private=False)
        self.panes.itemChanged.connect(lambda: self.go.setEnabled(bool(self.panes.ticked())))

    def begin(self) -> None:
        if not (panes := self.panes.ticked()):
            raise GazekinError("This session has no video, stimulus, gaze or body to show.")
        selection, result = replace(self.selection(), sessions=(self.shown,)), self.document.result
        options = ClipOptions(
            panes,
            self.overlays.ticked(),
            self.blur.ticked(),
            self.muted.isChecked(),
            self.heights.currentData(),
        )
        if path := self.ask_where(self.shown.name, ".mp4", "Video"):
            self.start(
                "Exporting a clip",
                lambda overwrite, progress: export_clips(
                    selection, path, options, result=result, overwrite=overwrite, progress=progress
                ),
            )


def run(document: Document, parent: QWidget) -> None:
    ClipDialog(document, parent).open()
