"""What the coding panes share: the chosen annotation, the running states, and the labels' keys."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QKeySequence, QPainter, QPixmap, QShortcut, qGray
from PySide6.QtWidgets import QWidget

from gazekin.core.coding import edits, snapping
from gazekin.core.coding.edits import Placed
from gazekin.core.coding.live import LiveCoding, OpenState
from gazekin.core.coding.scheme import KEYS, Label, SchemeTier, scheme_of
from gazekin.core.errors import GazekinError
from gazekin.core.store.entries import Annotation, TierEntry
from gazekin.core.store.log import Change
from gazekin.core.store.session import Session
from gazekin.core.vision.entries import ProposalCheck, Proposals
from gazekin.widgets.document import Document

SNAPS = ("frames", "fixations", "neighbours")


class Coding(QObject):
    """There is one for each document: get it with `Coding.of`."""

    changed = Signal()
    """The chosen annotation, the current tier, the coder or the running states changed."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.document = document
        self.tier = ""
        """The tier that new annotations go to, by its id, or by its name until it has been coded on."""
        self.reaction_s = 0.0
        self.snaps = {"frames", "neighbours"}
        self.chosen: Placed | None = None
        self.running: list[OpenState] = []
        self.intercept: Callable[[Label], bool] = lambda label: False
        """Lets a pane take a key for a use of its own, by returning True."""
        self._live: LiveCoding | None = None
        self._shortcuts: dict[QWidget, dict[str, QShortcut]] = {}
        document.session_changed.connect(self._change_session)
        document.edited.connect(self._refresh)
        document.clock.changed.connect(self._end_with_the_recording)

    @classmethod
    def of(cls, document: Document) -> Coding:
        return document.findChild(cls) or cls(document)

    @property
    def session(self) -> Session:
        if self.document.session is None:
            raise GazekinError("Import a recording first.")
        return self.document.session

    def listen(self, widget: QWidget) -> None:
        """Make the labels' keys work throughout a widget's window, except where text is typed."""
        while (parent := widget.parentWidget()) is not None:
            widget = parent
        if widget not in self._shortcuts:
            self._shortcuts[widget] = {key: QShortcut(QKeySequence(key), widget) for key in KEYS}
            for key, shortcut in self._shortcuts[widget].items():
                shortcut.setAutoRepeat(False)
                shortcut.activated.connect(partial(self._press_key, key))
            widget.destroyed.connect(partial(self._shortcuts.pop, widget))
            self._enable_keys()

    def choose(self, annotation_id: str = "") -> None:
        self.chosen = edits.find(self.session, annotation_id) if annotation_id else None
        if self.chosen:
            self.tier = self.chosen.tier.id
        self.changed.emit()

    def choose_tier(self, name: str) -> None:
        self.tier = name
        self.choose()

    def set_coder(self, name: str) -> None:
        if name.strip() and name.strip() != self.document.study.coder:
            self.end_running()
            self.document.study.coder = name.strip()
            self.choose_tier("")

    def moment(self) -> float:
        """The time that a key press means: earlier by the reaction time while playing."""
        clock = self.document.clock
        time = max(clock.now() - (self.reaction_s * clock.rate if clock.playing else 0), clock.span[0])
        return (
            snapping.frame_start(snapping.coded_video(self.session), time) if "frames" in self.snaps else time
        )

    def press(self, label: Label) -> None:
        """While paused, a key labels the selected interval or the chosen annotation under the cursor.

        Otherwise it starts or ends its state, or marks its point.
        """
        document, chosen = self.document, self.chosen
        tier = scheme_of(document.study).tier_of(label).name
        idle = not document.clock.playing and not any(state.tier.name == tier for state in self.running)
        under_cursor = chosen and chosen.start - edits.SAME_TIME_S <= document.clock.time < chosen.end
        if idle and document.interval and not label.point:
            self.annotate(self.session, tier, document.interval, label.name)
        elif idle and chosen and under_cursor and chosen.tier.name == tier and not label.point:
            edits.describe(self.session, [chosen.id], label=label.name)
        elif idle and not label.point and document.clock.time >= document.clock.span[1]:
            document.told.emit("The recording ends here, so no state can start.")
        else:
            self._live = self._live or LiveCoding(self.session)
            self.chosen = None
            pressed = edits.find(self.session, self._live.press(label, self.moment()))
            self.tier = pressed.tier.id if pressed else self.tier
            self._refresh()

    def annotate(
        self, session: Session, tier: TierEntry | str, bounds: tuple[float, float], label: str
    ) -> None:
        """The new annotation is chosen, and takes the place of the selected interval."""
        made = edits.create(session, tier, *bounds, label)
        if session == self.document.session:
            self.document.select_interval(None)
            self.choose(made)

    def end_running(self) -> None:
        """End every running state at the cursor."""
        live, self._live, self.running = self._live, None, []
        if live and live.session.exists and live.open:
            with self.document.attempt():
                live.end_all(self.document.clock.time)
            self.changed.emit()

    def _press_key(self, key: str) -> None:
        if not self.document.keys_code:
            self.document.told.emit("The labels' keys work in Review and Annotate.")
            return
        try:
            if (label := scheme_of(self.document.study).with_key(key)) and not self.intercept(label):
                self.press(label)
        except GazekinError as error:
            self.document.clock.pause()  # or the recording would run on, uncoded, behind the message
            self.document.failed.emit(str(error))

    def _enable_keys(self) -> None:
        used = {label.key for label in scheme_of(self.document.study).labels}
        for shortcuts in self._shortcuts.values():
            for key, shortcut in shortcuts.items():
                shortcut.setEnabled(key in used)

    def _change_session(self) -> None:
        """The clock still shows where the coder left the last session."""
        self.chosen = None
        self.end_running()
        self._refresh()

    def _end_with_the_recording(self) -> None:
        clock = self.document.clock
        if self.running and not clock.playing and clock.time >= clock.span[1]:
            self.end_running()

    def _refresh(self) -> None:
        session = self.document.session
        self.chosen = edits.find(session, self.chosen.id) if session and self.chosen else None
        self.running = self._live.open if self._live else []
        self._enable_keys()
        self.changed.emit()


def only_coding(change: Change) -> bool:
    """Whether a change leaves a session's signals and detected events as they were."""
    kinds = {
        entry_type.KIND for entry_type in (Annotation, TierEntry, SchemeTier, Label, Proposals, ProposalCheck)
    }
    return all(kind in kinds for kind, _, _ in change.places)


def swatch(colour: str, key: str = "") -> QIcon:
    """A label's colour, with its key on it."""
    picture = QPixmap(32, 32)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(1, 1, 30, 30, 6, 6)
        font = painter.font()
        font.setPixelSize(24)
        font.setBold(True)
        painter.setFont(font)
        painter.setPen(ink_on(QColor(colour)))
        painter.drawText(picture.rect(), Qt.AlignmentFlag.AlignCenter, key.upper())
    icon = QIcon(picture)
    icon.addPixmap(picture, QIcon.Mode.Selected)  # which Qt would tint
    return icon


def ink_on(colour: QColor) -> QColor:
    return QColor("#14181d" if qGray(colour.rgb()) > 110 else "white")
