"""The Synchronisation pane: each device's clock, and the ways to set it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QHeaderView,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from gazekin.core import colours
from gazekin.core.alignment import edits, evidence
from gazekin.core.errors import GazekinError
from gazekin.core.progress import Progress
from gazekin.core.store.entries import Device
from gazekin.core.store.session import Session
from gazekin.widgets import controls
from gazekin.widgets.document import Document
from gazekin.widgets.events_plot import Curve, NearbyPlot, swatch
from gazekin.widgets.pane import Pane

_COLUMNS = ("Device", "Offset\n(s)", "Drift\n(ppm)", "Method", "Residual\n(ms)")
_METHODS = {
    "auto": "Any method",
    "markers": "Button presses",
    "sound": "Sound",
    "motion": "Head motion",
    "timestamps": "Timestamps",
    "eyes": "Eyes against head",
}
_MARK, _MATCH = "Mark this moment", "It belongs here"


class SyncPane(Pane):
    WATCHES = (Device,)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._marked: tuple[Device, float] | None = None
        self._found: list[edits.Outcome] = []
        self.devices = QTreeWidget()
        self.devices.setRootIsDecorated(False)
        self.devices.setHeaderLabels(_COLUMNS)
        self.devices.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.devices.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.devices.header().setStretchLastSection(False)
        self.devices.header().setStyleSheet("QHeaderView::section { padding: 2px 3px; }")
        self.devices.currentItemChanged.connect(self._show_device)
        self.method, self.reference = QComboBox(), controls.narrow(QComboBox())
        for method, title in _METHODS.items():
            self.method.addItem(title, method)
        everything = self.command("Synchronise all devices", lambda: self._synchronise(None), icon="sync")
        one = self.command("Synchronise the selected device", lambda: self._synchronise(self._device()))
        self.all_button = controls.button("Synchronise all", everything.trigger, primary=True)
        self.one_button = controls.button("Selected only", one.trigger)
        self.report = controls.label(look="notice", wrap=True)
        self.report.hide()
        self.plot = NearbyPlot(document, seconds=10.0)
        self.evidence = controls.label(look="muted", wrap=True)
        self.plot.setFixedHeight(150)
        self.plot.setToolTip(
            controls.tip("Each device's head speed and button presses. In step, they coincide.")
        )
        self._build_hand_controls()
        self._lay_out()
        document.session_changed.connect(self._forget)

    def _build_hand_controls(self) -> None:
        earlier = self.command("Nudge the device a frame earlier", lambda: self._nudge(-1))
        later = self.command("Nudge the device a frame later", lambda: self._nudge(1))
        self.earlier = controls.button("−1 frame", earlier.trigger)
        self.later = controls.button("+1 frame", later.trigger)
        self.reset = controls.button("Reset", self.command("Reset the device's clock", self._reset).trigger)
        self.mark = controls.button(_MARK, self.command("Mark or match a moment", self._mark).trigger)
        self.cancel = controls.button("Cancel", self._forget)
        self.cancel.hide()
        self.guide = controls.label(look="muted", wrap=True)
        self.offset = self._number(" s", 4, 1e9, 0.01, lambda: self._set_clock(offset=self.offset.value()))
        self.drift = self._number(" ppm", 1, 50_000, 10, lambda: self._set_clock(drift=self.drift.value()))
        self.delay = self._number(" ms", 0, edits.MAX_GAZE_DELAY * 1000, 5, self._set_delay)
        self.delay.setToolTip(controls.tip("How late the tracker stamped its gaze. Its video does not move."))

    def _number(
        self, unit: str, decimals: int, limit: float, step: float, edit: Callable[[], None]
    ) -> QDoubleSpinBox:
        box = QDoubleSpinBox(suffix=unit, decimals=decimals, singleStep=step)
        box.setKeyboardTracking(False)
        box.setRange(-limit, limit)
        box.valueChanged.connect(lambda _: self.document.guarded(edit)())
        return box

    def _lay_out(self) -> None:
        content = QWidget()
        column = QVBoxLayout(content)
        column.setContentsMargins(6, 6, 6, 6)
        column.addWidget(self.devices)
        column.addLayout(controls.row(self.method, controls.label("against"), self.reference))
        column.addLayout(controls.row(self.all_button, self.one_button))
        column.addWidget(self.report)
        column.addWidget(self.plot)
        column.addLayout(controls.row(self.earlier, self.later, self.reset))
        column.addWidget(self.evidence)
        column.addWidget(controls.label("By hand", "heading"))
        column.addWidget(self.guide)
        column.addLayout(controls.row(self.mark, self.cancel))
        self._numbers = QFormLayout()
        for name, box in (("Offset", self.offset), ("Drift", self.drift), ("Gaze delay", self.delay)):
            self._numbers.addRow(name, box)
        column.addLayout(self._numbers)
        column.addStretch()
        self.body.addWidget(controls.scrolled(content))

    def reload(self) -> None:
        if (session := self.document.session) is None:
            self.show_hint("Open a session to put its devices on one clock.")
            return
        current, reference = self.devices.currentItem(), self.reference.currentData()
        chosen = current.data(0, Qt.ItemDataRole.UserRole) if current else None
        ids, main = [device.id for device in session.devices], edits.default_reference(session)
        chosen = chosen if chosen in ids else next((each for each in ids if each != main.id), main.id)
        self.devices.clear()
        self.reference.clear()
        self.reference.addItem("any device", None)
        for number, device in enumerate(session.devices):
            self.devices.addTopLevelItem(_row(device, colours.series(number), device == main))
            self.reference.addItem(device.name, device.id)
        self.reference.setCurrentIndex(max(self.reference.findData(reference), 0))
        self.devices.setCurrentItem(self.devices.topLevelItem(ids.index(chosen)))  # type: ignore[arg-type]
        rows = self.devices.sizeHintForRow(0) * min(len(ids), 7)
        self.devices.setFixedHeight(self.devices.header().sizeHint().height() + rows + 4)
        self.document.jobs.start(
            "Signals", lambda _: _curves(session), self._show_curves, key=(self, "curves"), quiet=True
        )

    def show_time(self, time: float) -> None:
        self.plot.show_time(time)

    def restyle(self) -> None:
        self.plot.restyle()

    def _show_curves(self, curves: list[Curve]) -> None:
        self.plot.setVisible(bool(curves))
        self.plot.show_curves(curves, "Presses" if all(curve.ticks for curve in curves) else "Head (°/s)")

    def _session(self) -> Session:
        if self.document.session is None:
            raise GazekinError("Open a session first.")
        return self.document.session

    def _device(self) -> Device:
        if (item := self.devices.currentItem()) is None:
            raise GazekinError("Select a device in the Synchronisation pane.")
        return edits.device_of(self._session(), item.data(0, Qt.ItemDataRole.UserRole))

    def _show_device(self, item: QTreeWidgetItem | None) -> None:
        if item is None:
            return
        device, session = self._device(), self._session()
        numbers = device.clock.offset_s, device.clock.drift_ppm, device.gaze_delay_s * 1000
        for box, value in zip((self.offset, self.drift, self.delay), numbers, strict=True):
            box.blockSignals(True)
            box.setValue(value)
            box.blockSignals(False)
        self._numbers.setRowVisible(self.delay, device == session.gaze_device)
        found = [each for each in self._found if each.device.id == device.id and each.clock == device.clock]
        self.evidence.setText(str(found[0]) if found else "")
        self.evidence.setVisible(bool(found))
        self._marked = None
        self._guide()

    def _guide(self) -> None:
        self.mark.setText(_MATCH if self._marked else _MARK)
        self.cancel.setVisible(self._marked is not None)
        if self._marked:
            self.guide.setText(
                f"Marked {self._marked[1]:.3f} s. Now go to that moment as the others show it."
            )
        elif item := self.devices.currentItem():
            self.guide.setText(f"Go to a moment, such as a clap, as {item.text(0)} shows it.")

    def _forget(self) -> None:
        self._marked = None
        self.report.hide()
        self._guide()

    def _synchronise(self, device: Device | None) -> None:
        session, method, reference = self._session(), self.method.currentData(), self.reference.currentData()

        def work(progress: Progress) -> list[edits.Outcome]:
            return edits.propose(session, method, device, reference, progress)

        def done(outcomes: list[edits.Outcome]) -> None:
            with self.document.attempt():
                self._found = outcomes
                edits.apply(session, outcomes)
                if session == self.document.session:
                    self._report(outcomes)

        self.document.jobs.start(
            f"Synchronising {session.name}", work, done, failed=self._tell, key=(self, session.id)
        )

    def _report(self, outcomes: list[edits.Outcome]) -> None:
        """A new clock shows in the table and the plot, so only the rest needs words."""
        self.report.hide()
        if others := [outcome for outcome in outcomes if outcome.clock is None]:
            self._tell("\n".join(map(str, others)))
        else:
            self.document.told.emit(f"Synchronised {', '.join(each.device.name for each in outcomes)}.")

    def _tell(self, news: object) -> None:
        self.report.setText(str(news))
        self.report.show()
        self.document.told.emit(str(news).split("\n")[0])

    def _mark(self) -> None:
        now, marked = self.document.clock.time, self._marked
        self._marked = None if marked else (self._device(), now)
        self._guide()
        if marked:
            edits.match_moments(self._session(), *marked, now, keep_earlier=True)
            self.document.told.emit("Matched. A second pair, far from this one, gives the drift too.")

    def _nudge(self, frames: int) -> None:
        edits.nudge(self._session(), self._device(), frames)

    def _reset(self) -> None:
        edits.reset(self._session(), self._device())

    def _set_clock(self, offset: float | None = None, drift: float | None = None) -> None:
        """The number that was not typed keeps its full precision."""
        clock = (device := self._device()).clock
        edits.set_clock(
            self._session(),
            device,
            clock.offset_s if offset is None else offset,
            clock.drift_ppm if drift is None else drift,
        )

    def _set_delay(self) -> None:
        edits.set_gaze_delay(self._session(), self.delay.value() / 1000)


def _row(device: Device, colour: str, is_main: bool) -> QTreeWidgetItem:
    clock = device.clock
    residual = "" if clock.residual_s is None else f"{clock.residual_s * 1000:.1f}"
    method = clock.method or ("reference" if is_main else "not set")
    drift = f"{clock.drift_ppm:+.0f}" if round(clock.drift_ppm) else "0"
    item = QTreeWidgetItem([device.name, f"{clock.offset_s:+.3f}", drift, method, residual])
    item.setData(0, Qt.ItemDataRole.UserRole, device.id)
    item.setIcon(0, QIcon(swatch(colour)))
    item.setToolTip(0, controls.tip(f"{device.name}\n{device.format}"))
    for column in (1, 2, 4):
        item.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    item.setTextAlignment(3, Qt.AlignmentFlag.AlignCenter)
    return item


def _curves(session: Session) -> list[Curve]:
    """Each device's head speed and presses: once the clocks agree, they lie on top of each other."""
    curves: list[Curve] = []
    for number, device in enumerate(session.devices):
        colour = colours.series(number)
        if speed := evidence.head_speed(session, device):
            curves.append(
                Curve(*speed, colour, width=1 if curves else 3)
            )  # the first must show under the rest
        for presses in evidence.markers_of(session, device)[:1]:
            curves.append(Curve(presses, np.full(len(presses), 1 - 0.12 * (number % 8)), colour, ticks=True))
    return curves
