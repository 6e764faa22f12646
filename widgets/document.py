"""What the window has open. Views listen to it, and never call each other."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from gazekin.core.analyses.plots import Link
from gazekin.core.analyses.result import Result
from gazekin.core.analyses.selection import Selection
from gazekin.core.errors import GazekinError
from gazekin.core.store.log import Change
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study
from gazekin.widgets.clock import PlaybackClock
from gazekin.widgets.jobs import Jobs

_REFRESH_MS = 1000


class Document(QObject):
    """`session` is the one on show. `selection` is what analyses run on; its `between` is the dragged interval."""

    study_changed = Signal()
    session_changed = Signal()
    selection_changed = Signal()
    edited = Signal(Change)
    """The study changed: by an edit, an undo, a job or another window."""
    result_changed = Signal()
    joints_picked = Signal()
    told = Signal(str)
    """A few words for the status bar."""
    failed = Signal(str)
    """A problem that the user must see."""
    pane_wanted = Signal(str)
    """Bring a pane forward, by its key in the window's list of panes."""
    analysis_wanted = Signal(str)
    """Open an analysis's form, by its name."""
    _noticed = Signal(Change)

    def __init__(self, study: Study, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.clock = PlaybackClock(self)
        self.jobs = Jobs(self)
        self.study = study
        self.session: Session | None = None
        self.selection = Selection(())
        self.result: Result | None = None
        """The result on show, whose tracks the player, 3D view and timeline draw."""
        self.joints: tuple[str, ...] = ()
        """The joints that were clicked in the 3D view."""
        self.occupied = ""
        """Why this study must stay open, such as a recording under way."""
        self.keys_code = True
        """Whether the labels' keys annotate. Where nobody expects that, a stray key would change their work."""
        self.jobs.failed.connect(self.failed)
        self._noticed.connect(self._follow)
        self._watch = QTimer(self, interval=_REFRESH_MS)
        self._watch.timeout.connect(self._look_for_other_edits)
        self._watch.start()
        self.open(study)

    def open(self, study: Study) -> None:
        if self.occupied:
            raise GazekinError(self.occupied)
        self._let_go()
        self.study = study
        study.listeners.append(self._notice)
        self.session, self.selection = None, Selection(())
        self.show_result(None)
        self.study_changed.emit()
        self._show(next(iter(study.sessions), None))

    def close(self) -> None:
        self._watch.stop()
        self._let_go()
        self.jobs.wait()

    def show_session(self, session: Session | None) -> None:
        """Put a session on show. The selection becomes that session, unless it is among those selected."""
        if session != self.session:
            self._show(session)

    def select_sessions(self, sessions: Sequence[Session]) -> None:
        self.select(sessions=tuple(sessions))

    def select(self, **fields: Any) -> None:
        """Change some fields of the selection."""
        if (selection := replace(self.selection, **fields)) != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.selection.between

    def select_interval(self, interval: tuple[float, float] | None) -> None:
        self.select(between=interval)

    def go_to(self, session: Session | str, time: float | None = None) -> None:
        """Show a session, given as itself or by name, at a moment."""
        with self.attempt():
            self.show_session(self.study.session(session) if isinstance(session, str) else session)
            if time is not None:
                self.clock.pause()
                self.clock.seek(time)

    def follow(self, link: Link) -> None:
        self.go_to(link.session, link.time)

    def show_result(self, result: Result | None) -> None:
        self.result = result
        self.result_changed.emit()

    def tracks(self, role: str) -> list[Any]:
        """The shown result's streams or tiers that play a role in the session on show."""
        return self.result.tracks(self.session.name, role) if self.result and self.session else []

    def pick_joints(self, joints: Sequence[str]) -> None:
        self.joints = tuple(joints)
        self.joints_picked.emit()

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Wraps what the user asked for: if it is refused, they are told why."""
        try:
            yield
        except GazekinError as error:
            self.failed.emit(str(error))

    def guarded(self, run: Callable[..., object]) -> Callable[..., None]:
        """`run` within `attempt`, for connecting to a signal."""

        def attempted(*arguments: Any) -> None:
            with self.attempt():
                run(*arguments)

        return attempted

    def _show(self, session: Session | None) -> None:
        self.clock.pause()
        self.session = session
        chosen = self.selection.sessions
        self.select(sessions=chosen if session in chosen else (session,) if session else (), between=None)
        self.session_changed.emit()
        self.clock.set_loop(None)
        self.clock.set_span(*(session.span if session else (0.0, 0.0)))
        with self.attempt():
            self.clock.seek(session.opening_time if session else 0.0)

    def _notice(self, change: Change) -> None:
        self._noticed.emit(change)  # from a job's thread, Qt queues it for the main one

    def _follow(self, change: Change) -> None:
        if self.session is None or not self.session.exists:
            self.show_session(next(iter(self.study.sessions), None))
        present = set(self.study.sessions) if len(self.selection.sessions) > 1 else {self.session}
        self.select_sessions([session for session in self.selection.sessions if session in present])
        self.edited.emit(change)
        if self.session:
            self.clock.set_span(*self.session.span)

    def _look_for_other_edits(self) -> None:
        if not self.jobs.running:
            with suppress(GazekinError):  # a drive that is away for now; the next edit will say so
                self.study.refresh()

    def _let_go(self) -> None:
        self.clock.pause()
        self.jobs.cancel_all()
        with suppress(ValueError):
            self.study.listeners.remove(self._notice)
