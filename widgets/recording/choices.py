"""What the experimenter chooses before a recording: sources, protocol and display."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication, QScreen
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QVBoxLayout,
    QWidget,
)

from gazekin.core.data.geometry import Screen
from gazekin.core.errors import GazekinError
from gazekin.core.formats.tables import profile_files
from gazekin.core.paths import user_folder
from gazekin.core.progress import Progress
from gazekin.core.recording import capture, lsl, protocols, replay
from gazekin.core.recording.source import Source
from gazekin.core.store.session import Session
from gazekin.widgets import controls
from gazekin.widgets.document import Document
from gazekin.widgets.parameter_form import ParameterForm
from gazekin.widgets.recording.participant import pixels_of

Found = lsl.Offer | capture.Input
_FILES = "Protocols (*.toml)"


def column(owner: QWidget) -> QVBoxLayout:
    layout = QVBoxLayout(owner)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    return layout


class SourceRow(QWidget):
    """A tick for a source, and beside it how it is to be taken."""

    def __init__(self, found: Found) -> None:
        super().__init__()
        self.found, self.how = found, controls.narrow(QComboBox())
        if isinstance(found, lsl.Offer):
            self.key, title, about = f"{found.name}@{found.host}", found.name, found.summary
            self.how.addItem("by channel names", "")
            for name in profile_files():
                self.how.addItem(f"profile: {name}", name)
        else:
            self.key, title, about = f"{found.medium} {found.device}", found.title, found.device
            roles = (
                {"scene video": "scene", "egovideo": "ego"} if found.medium == "video" else {"microphone": ""}
            )
            for text, role in roles.items():
                self.how.addItem(text, role)
        self.tick = QCheckBox(
            controls.menu_text(self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, 150))
        )
        self.tick.setToolTip(controls.tip(f"{title}\n{about}"))
        self.how.setAccessibleName(f"How to take {title}")
        self.how.setFixedWidth(150)
        layout = column(self)
        layout.setSpacing(0)
        layout.addLayout(controls.row(self.tick, None, self.how))
        layout.addWidget(controls.label(about[:200], "muted", wrap=True))

    def maker(self) -> Callable[[], Source]:
        found, how = self.found, self.how.currentData()
        if isinstance(found, lsl.Offer):
            return lambda: lsl.LslSource(found, how)
        if found.medium == "audio":
            return lambda: capture.Microphone("microphone", found)
        return lambda: capture.Camera("egovideo" if how == "ego" else "scene camera", found, how)


class SourceChoice(QWidget):
    """Nothing is searched for until the button is pressed, and nothing found is ticked unasked."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.rows: list[SourceRow] = []
        self.search = controls.button("Find sources", self._search, "magnify")
        self.search.setToolTip("Asks the local network for LSL streams, and lists cameras and microphones.")
        self.outcome = controls.label("LSL streams, cameras and microphones.", "muted", wrap=True)
        self.mouse = QCheckBox("The mouse stands in for gaze")
        self.replay = controls.narrow(QComboBox())
        listed, layout, rehearsal = QWidget(), column(self), controls.form()
        self._list = column(listed)
        top = controls.row(self.search, self.outcome)
        top.setStretch(1, 1)
        rehearsal.addRow("Rehearse with", self.replay)
        layout.addLayout(top)
        layout.addWidget(listed)
        layout.addWidget(self.mouse)
        layout.addLayout(rehearsal)

    def list_sessions(self) -> None:
        chosen = self.replay.currentData()
        self.replay.clear()
        self.replay.addItem("no stored session", "")
        for session in self._document.study.sessions:
            self.replay.addItem(session.name, session.id)
        self.replay.setCurrentIndex(max(self.replay.findData(chosen), 0))

    def maker(self, with_pen: bool) -> Callable[[], list[Source]]:
        """To be called in a job: making a source can load a library or read a session."""
        makers = [row.maker() for row in self.rows if row.tick.isChecked()]
        stored = Session(self._document.study, wanted) if (wanted := self.replay.currentData()) else None
        if not (makers or stored or self.mouse.isChecked() or with_pen):
            raise GazekinError(
                "Choose what to record: find sources and tick them, or use the mouse or a stored session."
            )
        return lambda: [*(make() for make in makers), *(replay.replay_sources(stored) if stored else ())]

    def _search(self) -> None:
        def work(progress: Progress) -> tuple[list[Found], str]:
            inputs = capture.find_inputs()
            try:
                return [*lsl.find_streams(), *inputs], ""
            except GazekinError as error:
                return [*inputs], str(error)

        self.search.setEnabled(False)
        self.outcome.setText("Searching…")
        self._document.jobs.start(
            "Finding sources",
            work,
            lambda found: self._show(*found),
            ended=lambda: self.search.setEnabled(True),
        )

    def _show(self, found: list[Found], problem: str) -> None:
        before = {row.key: (row.tick.isChecked(), row.how.currentIndex()) for row in self.rows}
        for row in self.rows:
            row.deleteLater()
        self.rows = [SourceRow(each) for each in found]
        for row in self.rows:
            ticked, how = before.get(row.key, (False, 0))
            row.tick.setChecked(ticked)
            row.how.setCurrentIndex(how)
            self._list.addWidget(row)
        advice = "Tick those to record." if found else "None answered. Start the devices' LSL programs."
        self.outcome.setText(problem or advice)


class ProtocolChoice(QWidget):
    changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.kind = controls.narrow(QComboBox())
        self.kind.setAccessibleName("Protocol")
        self.about = controls.label(look="muted", wrap=True)
        self.forms = {kind: ParameterForm(declared, document) for kind, declared in protocols.KINDS.items()}
        opening = controls.button("Open…", document.guarded(self._ask_to_open))
        saving = controls.button("Save…", document.guarded(self._ask_to_save))
        layout = column(self)
        layout.addLayout(controls.row(self.kind, opening, saving))
        layout.addWidget(self.about)
        for kind, form in self.forms.items():
            self.kind.addItem(kind.capitalize(), kind)
            form.set_values(asdict(protocols.ready_made(kind)))
            layout.addWidget(form)
        self.kind.currentIndexChanged.connect(self._show_kind)
        self._show_kind()

    def value(self) -> protocols.Protocol:
        return self.forms[self.kind.currentData()].value()

    def set_value(self, protocol: protocols.Protocol) -> None:
        self.forms[protocol.KIND].set_values(asdict(protocol))
        self.kind.setCurrentIndex(self.kind.findData(protocol.KIND))

    def _show_kind(self) -> None:
        for kind, form in self.forms.items():
            form.setVisible(kind == self.kind.currentData())
        self.about.setText(protocols.KINDS[self.kind.currentData()].ABOUT)
        self.changed.emit()

    def _ask_to_open(self) -> None:
        if path := QFileDialog.getOpenFileName(
            self, "Open a protocol", str(user_folder("protocols")), _FILES
        )[0]:
            self.set_value(protocols.load_protocol(path))

    def _ask_to_save(self) -> None:
        protocol = self.value()
        suggested = user_folder("protocols") / f"{protocol.KIND}.toml"
        if path := QFileDialog.getSaveFileName(self, "Save the protocol", str(suggested), _FILES)[0]:
            protocols.save_protocol(protocol, Path(path))


class DisplayChoice(QWidget):
    """Sizes are never guessed: what a monitor reports of itself is often wrong. They are kept for each display."""

    def __init__(self) -> None:
        super().__init__()
        self.displays = controls.narrow(QComboBox())
        self.sizes = {
            name: QDoubleSpinBox(decimals=0, maximum=20_000, suffix=" mm")
            for name in ("Width", "Height", "Viewing distance")
        }
        self._form = controls.form(self)
        self._form.addRow("Display", self.displays)
        for name, box in self.sizes.items():
            box.setSpecialValueText("not measured")
            self._form.addRow(name, box)
        self.displays.currentIndexChanged.connect(self._recall)
        if isinstance(application := QGuiApplication.instance(), QGuiApplication):
            application.screenAdded.connect(self._list)
            application.screenRemoved.connect(self._list)
        self._list()

    @property
    def display(self) -> QScreen | None:
        screens, number = QGuiApplication.screens(), self.displays.currentIndex() - 1
        return screens[number] if 0 <= number < len(screens) else None

    def offer_one(self) -> None:
        """For a protocol that needs a display: the last, which is the second monitor where there is one."""
        if self.display is None:
            self.displays.setCurrentIndex(self.displays.count() - 1)

    def geometry_chosen(self) -> Screen | None:
        if (display := self.display) is None:
            return None
        sizes = [box.value() for box in self.sizes.values()]
        controls.settings().setValue(self._setting(), " ".join(map(str, sizes)))
        return Screen(*pixels_of(display), *(size or None for size in sizes))

    def _setting(self) -> str:
        return f"recording/{self.displays.currentText()}"

    def _list(self) -> None:
        chosen = self.displays.currentText()
        self.displays.clear()
        self.displays.addItem("none")
        for number, display in enumerate(QGuiApplication.screens(), 1):
            self.displays.addItem("{}: {} × {} px".format(display.name() or number, *pixels_of(display)))
        self.displays.setCurrentText(chosen)

    def _recall(self) -> None:
        saved = str(controls.settings().value(self._setting(), "0 0 0")).split()
        for box, size in zip(self.sizes.values(), saved, strict=False):
            box.setValue(float(size))
            self._form.setRowVisible(box, self.display is not None)
