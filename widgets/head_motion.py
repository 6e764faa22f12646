"""Keeps every view's eye events the same as an analysis would get, for glasses without a motion sensor."""

from __future__ import annotations

from PySide6.QtCore import QObject

from gazekin.core.analyses.detection import DetectorSettings, awaits_flow, detector_of
from gazekin.core.analyses.fixations import events_of
from gazekin.core.store.log import Change
from gazekin.core.store.session import Session
from gazekin.widgets.document import Document


class FlowMeasurer(QObject):
    """Measures the optic flow that the shown session's events wait for, then has the views ask again.

    Once cancelled, it stays so until the session is next shown.
    """

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._tried = False
        document.session_changed.connect(self._turn_to_session)
        document.edited.connect(self._check)
        self._check()

    def _turn_to_session(self) -> None:
        self._document.jobs.cancel((self, "measure"))
        self._tried = False
        self._check()

    def _check(self) -> None:
        if (session := self._document.session) and not self._tried:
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
                lambda progress: events_of(session, progress=progress),
                lambda _: self._document.edited.emit(change),
                failed=lambda error: None,
                key=(self, "measure"),
            )
