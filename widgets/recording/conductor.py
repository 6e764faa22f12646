"""Runs a recording in the window: the participant's steps, the experimenter's keys, and the live view."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QScreen
from PySide6.QtWidgets import QApplication

from gazekin.core.errors import GazekinError
from gazekin.core.progress import Progress, silent
from gazekin.core.recording import validation
from gazekin.core.recording.assembly import shown_intervals
from gazekin.core.recording.live import WINDOW_S, LiveStudy
from gazekin.core.recording.pointer import Pointer
from gazekin.core.recording.protocols import CopyDrawing, Protocol
from gazekin.core.recording.recorder import Details
from gazekin.core.recording.run import Run
from gazekin.core.recording.source import Source
from gazekin.core.store.session import Session
from gazekin.widgets.document import Document
from gazekin.widgets.recording.participant import ParticipantWindow, Prepared, prepare

REFRESH_S = 0.25
LAG_S = 0.45
"""How far the views trail the present, so that they play smoothly through what has arrived."""
_QUIET_S = 0.15  # before a timed step ends, the views are left alone so that they cannot delay it
_GOING_ON = (Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter)
_COMPRESSING = Qt.ApplicationAttribute.AA_CompressHighFrequencyEvents


@dataclass(frozen=True)
class Order:
    """All that the experimenter has chosen."""

    sources: Callable[[], list[Source]]
    protocol: Protocol
    details: Details
    display: QScreen | None = None
    mouse_as_gaze: bool = False


class Conductor(QObject):
    """`state` goes from idle through connecting, recording and storing, back to idle."""

    changed = Signal()

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.document, self.state = document, "idle"
        self.run: Run | None = None
        self.window: ParticipantWindow | None = None
        self.check = ""
        """The outcome of the last validation."""
        self._live: LiveStudy | None = None
        self._pictures: dict[int, Future[Prepared]] = {}
        self._loader = ThreadPoolExecutor(1, "pictures")
        self._blurred = self._compressed = False
        self._unscored = ""
        self._refresh = QTimer(self, interval=round(1000 * REFRESH_S))
        self._refresh.timeout.connect(self._follow)
        self._step_timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._step_timer.timeout.connect(self._advance)

    @property
    def watching(self) -> bool:
        """Whether the views show the recording, and not some other session."""
        return self._live is not None and self.document.session == self._live.live

    @property
    def remarks(self) -> list[str]:
        """What would otherwise only be found out afterwards, such as channels that give no gaze."""
        if self._live is None or self.run is None:
            return []
        session, recorder = self._live.live, self.run.recorder
        needs_gaze = any(step.stimulus or step.target for step in self.run.steps)
        lacking = needs_gaze and session.gaze_device is None and session.span[1] > recorder.started_s + 1
        return [
            *["No source gives gaze. A tracker's stream may need a profile."] * lacking,
            *session.devices[0].warnings[:4],
        ]

    def start(self, order: Order) -> None:
        if self.state != "idle":
            return
        pen = Pointer.pen() if isinstance(order.protocol, CopyDrawing) else None
        gaze = Pointer.gaze() if order.mouse_as_gaze else None
        study = self.document.study

        def connect(progress: Progress) -> None:
            sources = [*filter(None, [gaze]), *order.sources(), *filter(None, [pen])]
            self.run = Run(study, sources, order.protocol, order.details, progress)

        def ended() -> None:
            """Also after a cancel that came too late to keep it from starting."""
            if self.run is None:
                self._enter("idle")
            elif job.cancelled:
                self._store()
            else:
                self._begin(self.run, order, pen, gaze)

        job = self.document.jobs.start("Connecting to the sources", connect, ended=ended)
        self._enter("connecting")

    def stop(self) -> None:
        if self.state == "recording":
            self._store()

    def shut_down(self) -> None:
        """The window is going regardless: what cannot be stored now is recovered at the next start."""
        if self.run and self.state == "recording":
            self._leave()
            self.run.recorder.stop()
            self.run.recorder.journal.release()
            self.run, self.state, self.document.occupied = None, "idle", ""
        self._loader.shutdown(cancel_futures=True)

    def go_on(self) -> None:
        """End a step that has no time limit."""
        run = self.run
        if self.state == "recording" and run and run.step and run.step.waits and run.onset is not None:
            self._advance()

    def press(self, key: str) -> None:
        if self.state == "recording" and self.run:
            step = self.run.step
            self.run.press(key, self.run.recorder.now())
            if self.run.step is not step:
                self._present()
            self.changed.emit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """While recording, plain keys belong to the protocol in both windows, whichever has the focus."""
        kind = event.type()
        if kind not in (QEvent.Type.KeyPress, QEvent.Type.ShortcutOverride) or not isinstance(
            event, QKeyEvent
        ):
            return False
        held = event.modifiers() & ~(Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.KeypadModifier)
        leaving = event.key() == Qt.Key.Key_Escape and self._is_the_participants(watched)
        if held or QApplication.activeModalWidget() or QApplication.activePopupWidget():
            return False
        if not (leaving or event.key() in _GOING_ON or event.text().isalnum()):
            return False
        event.accept()
        if kind == QEvent.Type.KeyPress and not event.isAutoRepeat():
            if leaving:
                self.stop()
            elif event.key() in _GOING_ON:
                self.go_on()
            else:
                self.press(event.text())
        return True

    def _is_the_participants(self, receiver: QObject) -> bool:
        return self.window is not None and receiver in (self.window, self.window.windowHandle())

    def _enter(self, state: str) -> None:
        self.state = state
        self.document.occupied = (
            "" if state == "idle" else "A recording is under way. Stop it first, in Record."
        )
        self.changed.emit()

    def _begin(self, run: Run, order: Order, pen: Pointer | None, gaze: Pointer | None) -> None:
        self.check, self._unscored, self._blurred = "", "", gaze is not None
        self._live = LiveStudy(run.recorder)
        self._enter("recording")
        self._compressed = QCoreApplication.testAttribute(_COMPRESSING)
        QCoreApplication.setAttribute(_COMPRESSING, False)  # or a tablet's moves would be merged
        if application := QCoreApplication.instance():
            application.installEventFilter(self)
        self.document.show_session(self._live.live)
        self.document.select_sessions([])
        if order.display and order.details.screen:
            self.window = ParticipantWindow(order.display, order.details.screen, pen, gaze)
            self.window.presented.connect(lambda moment: self._presented(moment - run.recorder.zero))
            self.window.go_on.connect(self.go_on)
            self.window.closed.connect(self.stop)
            self.window.showFullScreen()
            self.window.activateWindow()
        self._refresh.start()
        self._present()

    def _advance(self) -> None:
        if run := self.run:
            ended = run.step
            run.advance()
            self._present()
            if ended and ended.target and not (run.step and run.step.target):
                self._unscored = ended.label

    def _present(self) -> None:
        if (run := self.run) is None:
            return
        self._step_timer.stop()
        if run.step is None:
            self.stop()
        elif self.window is None:
            self._presented(run.recorder.now())
        else:
            try:
                pictures = self._picture(run, run.number).result() if run.step.stimulus else None
            except GazekinError as error:
                self.document.failed.emit(str(error))
                self.stop()
                return
            self._pictures.pop(run.number, None)
            self.window.show_step(run.step, pictures)
            later = (number for number in range(run.number + 1, len(run.steps)) if run.steps[number].stimulus)
            if (following := next(later, None)) is not None:
                self._picture(run, following)

    def _picture(self, run: Run, number: int) -> Future[Prepared]:
        if number not in self._pictures:
            screen = run.recorder.details.screen
            assert screen is not None
            work = run.recorder.study, run.steps[number], screen, self._blurred
            self._pictures[number] = self._loader.submit(prepare, *work)
        return self._pictures[number]

    def _presented(self, time: float) -> None:
        if self.state == "recording" and (run := self.run) and run.step:
            run.shown(time)
            if run.step.seconds:
                self._step_timer.start(max(0, round(1000 * (time + run.step.seconds - run.recorder.now()))))
            self.changed.emit()

    def _follow(self) -> None:
        run, live, document = self.run, self._live, self.document
        if run is None or live is None or 0 <= self._step_timer.remainingTime() < 1000 * _QUIET_S:
            return
        if run.recorder.failure or document.study is not run.recorder.study:
            self.stop()
            return
        now = run.recorder.now()
        if self._unscored and run.onset is not None and now - run.onset > REFRESH_S:
            spans = shown_intervals(run.recorder.journal.notes, now)
            live.update(WINDOW_S + now - min(each.time for each, _ in spans if each.label == self._unscored))
            self.check, self._unscored = str(validation.score(live.live, self._unscored, spans)), ""
        if self.watching:
            document.edited.emit(live.update())
            clock = document.clock
            clock.set_span(*live.live.span)
            if not clock.playing or abs(clock.now() - (now - LAG_S)) > REFRESH_S:
                clock.set_rate(1)
                clock.seek(now - LAG_S)
                clock.play()
        self.changed.emit()

    def show_live(self) -> None:
        """Back to the live view, after a look at another session."""
        if self._live:
            self._live.update()
            self.document.show_session(self._live.live)
            self.document.select_sessions([])

    def _leave(self) -> None:
        self._refresh.stop()
        self._step_timer.stop()
        self._pictures.clear()
        if self.run:
            self.run.close()
        if self._live is None:
            return
        if application := QCoreApplication.instance():
            application.removeEventFilter(self)
        QCoreApplication.setAttribute(_COMPRESSING, self._compressed)
        if window := self.window:
            self.window = None
            window.closed.disconnect()
            window.close()
            window.deleteLater()
        live, self._live = self._live, None
        if self.document.session == live.live:
            self.document.show_session(None)

    def _store(self) -> None:
        """It cannot be cancelled: it is the last step of keeping the data."""
        if (run := self.run) is None:
            return
        run.recorder.halt()
        self._enter("storing")
        self._leave()

        def work(progress: Progress) -> Session:
            return run.recorder.finish(silent)

        def ended() -> None:
            run.recorder.stop()
            run.recorder.journal.release()
            self.run = None
            self._enter("idle")

        self.document.jobs.start("Storing the recording", work, self._review, ended=ended)

    def _review(self, session: Session) -> None:
        document = self.document
        if self.run and (trouble := [*filter(None, [self.run.recorder.failure]), *self.run.recorder.faults]):
            document.failed.emit(f'{" ".join(trouble)} What came before is in "{session.name}".')
        if session.study is document.study:
            document.go_to(session, session.trials[0].start if session.trials else None)
            document.pane_wanted.emit("sessions")
            document.told.emit(f'Stored "{session.name}". {self.check}'.strip())
