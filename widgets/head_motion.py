"""Keeps every view's eye events the same as an analysis would get, for glasses without a motion sensor."""

from __future__ import annotations

import os
import time

from PySide6.QtCore import QObject

from gazekin.core.analyses.detection import DetectorSettings, awaits_flow, detector_of
from gazekin.core.analyses.fixations import events_of
from gazekin.core.progress import Progress
from gazekin.core.store.log import Change
from gazekin.core.store.session import Session
from gazekin.widgets.document import Document

_REST_S = 1.0
_ENOUGH_CORES = 6  # to measure and to play at once


class FlowMeasurer(QObject):
    """Measures the optic flow that the shown session's events wait for, then has the views ask again.

    Once cancelled, it stays so until the session is next shown.
    """

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._tried, self._moved_at = False, 0.0
        if (os.cpu_count() or 1) < _ENOUGH_CORES:
            document.clock.moved.connect(self._note_movement)
        document.session_changed.connect(self._turn_to_session)
        document.edited.connect(self._check)
        self._check()

    def _note_movement(self) -> None:
        self._moved_at = time.monotonic()

    def _giving_way(self, progress: Progress) -> Progress:
        def report(share: float, text: str) -> None:
            while time.monotonic() < self._moved_at + _REST_S:
                progress(share, f"{text} (waits for a pause)")
                time.sleep(0.1)
            progress(share, text)

        return report

    def _turn_to_session(self) -> None:
        self._document.jobs.cancel((self, "measure"))
        self._tried = False
        self._check()

    def _check(self) -> None:
        session = self._document.session
        # A recording under way is shown from a study of its own, and keeps only its last few frames.
        if session and session.study is self._document.study and not self._tried:
            self._document.jobs.start(
                "Head motion",
                lambda _: awaits_flow(session, detector_of(session.study)),
                lambda awaited: self._measure(session) if awaited else None,
                failed=lambda error: None,  # the views that need the gaze say what is wrong with it
                key=(self, "check"),
                quiet=True,
            )

    def _measure(self, session: Session) -> None:
        if session == self._document.session:
            self._tried = True
            change = Change(frozenset({(DetectorSettings.KIND, session.id, "")}))
            self._document.jobs.start(
                "Measuring head motion",
                lambda progress: events_of(session, progress=self._giving_way(progress)),
                lambda _: self._document.edited.emit(change),
                failed=lambda error: None,
                key=(self, "measure"),
                optional=True,
            )
