"""The Record pane: set a recording up, then watch it."""

from __future__ import annotations

from PySide6.QtWidgets import QLineEdit, QScrollArea, QStackedWidget, QWidget

from gazekin.core.errors import GazekinError
from gazekin.core.recording.protocols import KINDS, CopyDrawing, Pictures, Protocol
from gazekin.core.recording.recorder import Details
from gazekin.core.store.entries import SessionEntry
from gazekin.widgets import controls
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane
from gazekin.widgets.recording.choices import DisplayChoice, ProtocolChoice, SourceChoice, column
from gazekin.widgets.recording.conductor import Conductor, Order
from gazekin.widgets.recording.status import Status, banner, minutes

_BUTTON = {"idle": "Start recording", "connecting": "Connecting…", "recording": "Stop", "storing": "Storing…"}


class RecordPane(Pane):
    WATCHES = (SessionEntry,)
    WHOLE_STUDY = True

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.conductor = Conductor(document, self)
        self.sources, self.protocol, self.display = (
            SourceChoice(document),
            ProtocolChoice(document),
            DisplayChoice(),
        )
        self.fields = {name: QLineEdit() for name in ("subject", "scenario", "condition", "name")}
        self.fields["name"].setPlaceholderText("from the subject and scenario")
        self.status: Status | None = None
        self.alarm, self.elapsed = banner("bad"), controls.label(look="heading")
        self.toggle = self.command("Start or stop recording", self._toggle, icon="record-circle-outline")
        self.button = controls.button("", self.toggle.trigger, primary=True)
        self._alarms: list[str] = []
        self._watching, self._stack = QScrollArea(widgetResizable=True), QStackedWidget()
        self._stack.addWidget(controls.scrolled(self._set_up()))
        self._stack.addWidget(self._watching)
        self.body.setContentsMargins(6, 6, 6, 6)
        self.body.setSpacing(6)
        self.body.addLayout(controls.row(self.button, None, self.elapsed))
        self.body.addWidget(self.alarm)
        self.body.addWidget(self._stack, 1)
        self.conductor.changed.connect(self._show_state)
        self.protocol.changed.connect(self._offer_a_display)
        self.sources.mouse.toggled.connect(self._offer_a_display)
        self._show_state()

    def _set_up(self) -> QWidget:
        page, session = QWidget(), QWidget()
        form, layout = controls.form(session), column(page)
        for name, field in self.fields.items():
            form.addRow(name.capitalize(), field)
        parts = {"Sources": self.sources, "Protocol": self.protocol, "Participant's display": self.display}
        for heading, part in {**parts, "Session": session}.items():
            layout.addWidget(controls.label(heading, "heading"))
            layout.addWidget(part)
            layout.addSpacing(8)
        layout.addStretch()
        return page

    def reload(self) -> None:
        self.sources.list_sessions()

    def shut_down(self) -> None:
        self.conductor.shut_down()

    def _offer_a_display(self) -> None:
        if issubclass(KINDS[self.protocol.kind.currentData()], Pictures) or self.sources.mouse.isChecked():
            self.display.offer_one()

    def _toggle(self) -> None:
        if self.conductor.state != "idle":
            self.conductor.stop()
            return
        protocol, mouse = self.protocol.value(), self.sources.mouse.isChecked()
        if mouse and not isinstance(protocol, Pictures):
            raise GazekinError(
                "The mouse can stand in for gaze in copy drawing and free viewing. Choose one of them."
            )
        shown = type(protocol) is not Protocol
        texts = {name: field.text().strip() for name, field in self.fields.items()}
        details = Details(screen=self.display.geometry_chosen(), **texts)
        self.conductor.start(
            Order(
                self.sources.maker(isinstance(protocol, CopyDrawing)),
                protocol,
                details,
                self.display.display if shown else None,
                mouse,
            )
        )

    def _show_state(self) -> None:
        state, run = self.conductor.state, self.conductor.run
        self.button.setText(_BUTTON[state])
        self.button.setEnabled(state in ("idle", "recording"))
        if state != "recording" or run is None:
            self.status, self._alarms = None, []
            self.elapsed.clear()
            self.alarm.hide()
            self._stack.setCurrentIndex(0)
            return
        if self.status is None:
            self.status = Status(self.conductor, run)
            self._watching.setWidget(self.status)
            self._stack.setCurrentIndex(1)
        self.status.refresh()
        self.elapsed.setText(f"● {minutes(run.recorder.now())}")
        alarms = run.recorder.alarms
        self.alarm.setText("\n".join(alarms))
        self.alarm.setVisible(bool(alarms))
        if len(alarms) > len(self._alarms):
            self.document.pane_wanted.emit("record")
        self._alarms = alarms
