"""The calibration pane: gaze checkpoints, the glasses on the head, the scene camera and the gloves."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QTabBar

from gazekin.core.errors import GazekinError
from gazekin.core.store.calibration import Checkpoint, GloveCalibration, Mount, Registration
from gazekin.core.store.entries import Device, SessionEntry, StreamEntry, StudySettings, VideoEntry
from gazekin.widgets import controls
from gazekin.widgets.calibration.camera import CameraPage
from gazekin.widgets.calibration.checkpoints import CheckpointsPage
from gazekin.widgets.calibration.gloves import GlovesPage
from gazekin.widgets.calibration.mount import MountPage
from gazekin.widgets.calibration.page import Page
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane


class CalibrationPane(Pane):
    WATCHES = (
        SessionEntry,
        StudySettings,
        Device,
        StreamEntry,
        VideoEntry,
        Checkpoint,
        Mount,
        Registration,
        GloveCalibration,
    )

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.checkpoints, self.mount = CheckpointsPage(document), MountPage(document)
        self.camera, self.gloves = CameraPage(document), GlovesPage(document)
        self.pages: dict[str, Page] = {
            "Gaze": self.checkpoints,
            "Glasses": self.mount,
            "Camera": self.camera,
            "Gloves": self.gloves,
        }
        self.tabs, self._stack = QTabBar(drawBase=False), QStackedWidget()
        for name, page in self.pages.items():
            self.tabs.addTab(name)
            self._stack.addWidget(page)
        self.lacking = controls.label(look="muted", wrap=True)
        self.lacking.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.lacking.setMargin(16)
        self._stack.addWidget(self.lacking)
        self.body.addWidget(self.tabs)
        self.body.addWidget(self._stack, 1)
        self.tabs.currentChanged.connect(self.outdate)

    def reload(self) -> None:
        page = self.pages[self.tabs.tabText(self.tabs.currentIndex())]
        try:
            page.reload()
            self._stack.setCurrentWidget(page)
        except GazekinError as reason:
            self.lacking.setText(str(reason))
            self._stack.setCurrentWidget(self.lacking)

    def show_time(self, time: float) -> None:
        if isinstance(page := self._stack.currentWidget(), Page):
            page.show_time(time)

    def shut_down(self) -> None:
        self.gloves.flush()
