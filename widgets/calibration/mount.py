"""Fit, or type, how the glasses sit on the head."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from PySide6.QtWidgets import QGridLayout

from gazekin.core.analyses import body
from gazekin.core.analyses.calibration.mount import fit_mount, set_mount
from gazekin.core.errors import MissingData
from gazekin.core.methods import kinematics
from gazekin.core.store.calibration import Mount
from gazekin.widgets import controls
from gazekin.widgets.calibration import page
from gazekin.widgets.document import Document

_TURNS, _SHIFTS = ("Turned right", "Tilted up", "Rolled right"), ("Forward", "Left", "Up")


class MountPage(page.Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.fit = self.button(
            "Fit the rotation", self._fit, "Compare how the glasses and the head turn.", "glasses", True
        )
        self.reset = self.button(
            "Reset", lambda: set_mount(self.session, None), "Let the glasses face as the head does."
        )
        self.turns = [page.number_box(name, 180, 1, 0.5, "°") for name in _TURNS]
        self.shifts = [page.number_box(name, 50, 1, 0.5, " cm") for name in _SHIFTS]
        grid = QGridLayout()
        for row, (names, boxes) in enumerate(((_TURNS, self.turns), (_SHIFTS, self.shifts))):
            for column, (name, box) in enumerate(zip(names, boxes, strict=True)):
                grid.addWidget(controls.label(name), 2 * row, column)
                grid.addWidget(box, 2 * row + 1, column)
                box.valueChanged.connect(self.attempting(self._shifted if row else self._turned))
        self.body.addLayout(controls.row(self.fit, None, self.reset))
        self.body.addLayout(grid)
        self.body.addWidget(self.status)
        self.body.addStretch()

    def reload(self) -> None:
        session = self.session
        if not (session.gaze_device and (body.has_head(session) or session.streams_of("markers"))):
            raise MissingData(
                "This joins glasses to a tracked head. It needs gaze, and a skeleton or head markers."
            )
        mount = body.mount_of(session)
        page.show_numbers(self.turns, kinematics.yaw_pitch_roll(mount.rotation).tolist())
        page.show_numbers(self.shifts, [100 * metres for metres in mount.offset])
        self.reset.setEnabled(bool(mount.parent))
        for box in (*self.turns, *self.shifts):
            box.setEnabled(body.has_head(session))
        if mount.residual_deg is None:
            text = "Set by hand." if mount.parent else "Not fitted yet. Synchronise the devices, then fit."
        else:
            text = f"Fitted from the {mount.method}. The movements agree in direction to {mount.residual_deg:.1f}°."
            text += " Without a gyroscope the rotation can be 10° off." * (mount.method != "gyroscope")
        self.status.setText(text + (f" The head is {', '.join(mount.markers)}." if mount.markers else ""))

    def _fit(self) -> None:
        session = self.session

        def store(mount: Mount) -> None:
            with self.document.attempt():
                set_mount(session, mount)

        self.document.jobs.start(
            "Fitting the glasses to the head", lambda _: fit_mount(session), store, key="mount"
        )

    def _turned(self) -> None:
        rotation = kinematics.from_yaw_pitch_roll(np.array([box.value() for box in self.turns]))
        turned = replace(
            body.mount_of(self.session), rotation=tuple(rotation.tolist()), method="", residual_deg=None
        )
        set_mount(self.session, turned)

    def _shifted(self) -> None:
        forward, left, up = (box.value() / 100 for box in self.shifts)
        set_mount(self.session, replace(body.mount_of(self.session), offset=(forward, left, up)))
