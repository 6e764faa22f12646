"""Mark where the target was, see how good gaze was there, and correct its drift."""

from __future__ import annotations

import math

from PySide6.QtWidgets import QCheckBox

from gazekin.core.analyses.calibration import checkpoints
from gazekin.core.analyses.calibration.reports import CHECKPOINT_COLUMNS, checkpoint_row
from gazekin.core.analyses.gaze_signal import has_degrees
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.store.surfaces import gaze_video
from gazekin.widgets import controls
from gazekin.widgets.calibration import page
from gazekin.widgets.document import Document
from gazekin.widgets.player.picking import Pick, picker_of

_HEADINGS = ("Error\n(°)", "RMS\n(°)", "SD\n(°)", "Corrected\n(°)")


class CheckpointsPage(page.Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.mark = self.button(
            "Mark the target",
            self._ask,
            "Click the target that the subject is looking at now.",
            "target",
            True,
        )
        self.remove = self.button("Remove", self._remove, "Remove the selected checkpoints.")
        self.target = [page.number_box(f"Target {axis}", 1e5, 2, 1, prefix=f"{axis} ") for axis in "xy"]
        self.add = self.button(
            "Add", self._add_typed, "Add a checkpoint now, with the target at the typed place."
        )
        tips = dict(zip(_HEADINGS, CHECKPOINT_COLUMNS.values(), strict=True))
        self.table = page.table({"Time\n(s)": "Click a row to go there.", **tips}, named=True)
        self.correct = QCheckBox("Correct the drift between checkpoints")
        self.body.addLayout(controls.row(self.mark, None, self.remove))
        self.body.addLayout(controls.row(*self.target, self.add))
        self.body.addWidget(self.table, 1)
        self.body.addWidget(self.correct)
        self.body.addWidget(self.status)
        self.table.cellClicked.connect(self._go_to)
        self.table.itemSelectionChanged.connect(
            lambda: self.remove.setEnabled(bool(page.chosen_rows(self.table)))
        )
        self.correct.clicked.connect(
            self.attempting(lambda: checkpoints.correct_drift(self.session, self.correct.isChecked()))
        )

    def reload(self) -> None:
        session, gaze, device = self.session, self.session.gaze, self.session.gaze_device
        if gaze is None or device is None:
            raise MissingData("Checkpoints measure an eye tracker, and this session has no gaze samples.")
        found = checkpoints.measure(session)
        page.fill(self.table, [list(checkpoint_row(row).values()) for row in found])
        for box in self.target:
            box.setSuffix({"px": " px", "deg": "°"}.get(gaze.unit, ""))
            box.setDecimals(3 if gaze.unit == "fraction" else 1)
        self.mark.setEnabled(bool(gaze_video(session) or session.trials))
        self.remove.setEnabled(bool(page.chosen_rows(self.table)))
        self.correct.setChecked(device.correction is not None)
        self.correct.setEnabled(bool(found or device.correction))
        self.status.setText(self._summary(len(found), device.correction is not None))

    def _summary(self, count: int, corrected: bool) -> str:
        if not count:
            return "Go to a moment when the subject looks at a known target, and mark it or type its place."
        if not has_degrees(self.session):
            return "Degrees need a lens model, or the screen's size and distance. Correcting does not."
        if math.isnan(accuracy := checkpoints.accuracy_deg(self.session)):
            return "There is no gaze at these checkpoints."
        if corrected and any(math.isfinite(row.left_out_deg) for row in checkpoints.measure(self.session)):
            return f"Mean error {accuracy:.2f}° with the correction, each check left out of its own."
        return f"Mean error {accuracy:.2f}° as recorded."

    def _ask(self) -> None:
        self.document.clock.pause()
        video = gaze_video(self.session) if not self.session.trial_at(self.document.clock.time) else None
        picker_of(self.document).ask("Click the target that the subject is looking at", self._picked, video)

    def _picked(self, pick: Pick) -> None:
        if pick.video and not pick.trial and pick.video != gaze_video(self.session):
            raise GazekinError("Click the target in the picture that gaze is drawn on.")
        self._add(pick.time, checkpoints.target_at(self.session, (pick.x, pick.y), pick.trial))

    def _add_typed(self) -> None:
        self._add(self.document.clock.time, (self.target[0].value(), self.target[1].value()))

    def _add(self, time: float, target: tuple[float, float]) -> None:
        """Over the dragged interval where the moment lies in it."""
        chosen, half = self.document.interval, checkpoints.WINDOW_S / 2
        start, end = chosen if chosen and chosen[0] <= time <= chosen[1] else (time - half, time + half)
        checkpoints.add_checkpoint(self.session, start, end, target)

    def _remove(self) -> None:
        found = checkpoints.measure(self.session)
        checkpoints.remove_checkpoints(
            self.session, *(found[row].entry.id for row in page.chosen_rows(self.table))
        )

    def _go_to(self, row: int) -> None:
        found = checkpoints.measure(self.session)[row]
        page.show_numbers(self.target, (found.entry.x, found.entry.y))
        self.document.go_to(self.session, (found.start + found.end) / 2)
