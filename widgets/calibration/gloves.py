"""Set each glove sensor's gain and offset while the hand that they give moves beside them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QDoubleSpinBox, QHeaderView

from gazekin.core.analyses.calibration.gloves import Glove, gloves_of, save_glove
from gazekin.core.analyses.stage.solids import Solids, hand
from gazekin.core.analyses.stage.viewpoint import Viewpoint
from gazekin.core.errors import MissingData
from gazekin.widgets import controls, theme
from gazekin.widgets.calibration import page
from gazekin.widgets.document import Document
from gazekin.widgets.scene.flat import paint_rods
from gazekin.widgets.scene.picture import Extras, tints
from gazekin.widgets.scene.view import Orbiting

_SAVE_AFTER_MS = 400


class HandView(Orbiting):
    def __init__(self) -> None:
        super().__init__(Viewpoint(turn=-70, tilt=35))
        self.solids = Solids.joined([])
        self.setAccessibleName("The hand")
        self.setToolTip("Drag to turn the hand.")

    def show_hand(self, points: np.ndarray) -> None:
        self.solids = Solids.joined([hand(points, "")])
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        camera = self.viewpoint.around(
            np.array([0.08, 0, -0.02]), 0.2 / self.viewpoint.zoom, (self.width(), self.height())
        )
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour("stage"))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            paint_rods(painter, camera, self.solids.ends, tints(self.solids, Extras()))
            if not len(self.solids.ends):
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "No sample now")


class GlovesPage(page.Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.glove: Glove | None = None
        self.gains: list[QDoubleSpinBox] = []
        self.offsets: list[QDoubleSpinBox] = []
        self.gloves, self.side = page.choice_box("Glove"), page.choice_box("Worn on")
        self.side.addItems(["On the left hand", "On the right hand"])
        self.view, clock = HandView(), document.clock
        self.flat = self.button(
            "Flat",
            lambda: self._tune(self._shown.flattened(clock.time)),
            "The hand is flat now: set the offsets.",
        )
        self.fist = self.button(
            "Fist",
            lambda: self._tune(self._shown.clenched(clock.time)),
            "The hand is a fist now: set the gains. Set Flat first.",
        )
        self.guess = self.button(
            "Guess", lambda: self._tune(self._shown.guessed()), "Start again from the range of the recording."
        )
        formula = "Degrees = gain × (reading − offset)"
        self.table = page.table(
            {"Sensor": "", "Gain": formula, "Offset": formula, "Now (°)": "At the cursor."}
        )
        self.table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        beside = controls.row(self.flat, self.fist, self.guess)
        beside.setDirection(beside.Direction.TopToBottom)
        middle = controls.row(self.view)
        middle.setStretch(0, 1)
        middle.addLayout(beside)
        self.body.addLayout(controls.row(self.gloves, self.side))
        self.body.addLayout(middle, 2)
        self.body.addWidget(self.table, 3)
        self.body.addWidget(self.status)
        # Steps of a spin box show at once, and reach the study as one edit when they pause.
        self._unsaved = QTimer(self, singleShot=True, interval=_SAVE_AFTER_MS)
        self._unsaved.timeout.connect(self.attempting(self._save))
        self.gloves.currentIndexChanged.connect(self.attempting(self.reload))
        self.side.activated.connect(self.attempting(self._change_side))

    def reload(self) -> None:
        self.flush()
        gloves = {glove.stream.name: glove for glove in gloves_of(self.session)}
        if not gloves:
            self.glove = None
            raise MissingData(
                "This session has no data glove with 18 or 22 sensors. Drop its file on the session."
            )
        page.offer(self.gloves, list(gloves))
        self.glove, self._owner = gloves[self.gloves.currentText()], self.session
        glove = self.glove
        if len(glove.sensors) != len(self.gains):
            self._lay_out(glove.sensors)
        self.side.setCurrentIndex(0 if glove.calibration.left else 1)
        page.show_numbers(self.gains + self.offsets, glove.calibration.gains + glove.calibration.offsets)
        for box in self.offsets:
            box.setSingleStep(0.02 if glove.stream.unit == "rad" else 1)
        self.status.setText("Not calibrated: these values are a guess from the recording.")
        self.status.setVisible(not glove.calibrated)

    def show_time(self, time: float) -> None:
        if self.glove:
            self.view.show_hand(self.glove.points(time, bend_wrist=True))
            for row, angle in enumerate(self.glove.degrees(time).tolist()):
                page.set_cell(self.table, row, 3, angle, decimals=0)

    def flush(self) -> None:
        """Store a change that is still waiting for the user to pause."""
        if self._unsaved.isActive():
            self.attempting(self._save)()

    def hideEvent(self, event: QHideEvent) -> None:
        self.flush()

    @property
    def _shown(self) -> Glove:
        assert self.glove is not None
        return self.glove

    def _lay_out(self, sensors: tuple[str, ...]) -> None:
        self.table.setRowCount(0)
        page.fill(self.table, [(name[0].upper() + name[1:],) for name in sensors])
        self.gains = [page.number_box(f"{name} gain", 1e4, 2, 0.02) for name in sensors]
        self.offsets = [page.number_box(f"{name} offset", 1e5, 2, 1) for name in sensors]
        for column, boxes in enumerate((self.gains, self.offsets)):
            for row, box in enumerate(boxes):
                box.setMinimumWidth(40)
                box.valueChanged.connect(partial(self._stepped, column, row))
                self.table.setCellWidget(row, column + 1, box)

    def _stepped(self, column: int, row: int, value: float) -> None:
        values = np.array([self._shown.calibration.gains, self._shown.calibration.offsets])
        values[column, row] = value
        self.glove = self._shown.tuned(*values)
        self.show_time(self.document.clock.time)
        self._unsaved.start()

    def _change_side(self) -> None:
        self._tune(
            replace(
                self._shown, calibration=replace(self._shown.calibration, left=self.side.currentIndex() == 0)
            )
        )

    def _tune(self, glove: Glove) -> None:
        self.glove = glove
        self._save()

    def _save(self) -> None:
        self._unsaved.stop()
        if self._owner.exists:
            save_glove(self._owner, self._shown)
