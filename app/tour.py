"""A short tour of the demo study, in a bar above the panes."""

from __future__ import annotations

import tomllib
from typing import Any

from PySide6.QtWidgets import QMainWindow, QSizePolicy, QToolBar

from gazekin.app import studies
from gazekin.app.docks import Docks
from gazekin.core.analyses.selection import Selection
from gazekin.core.paths import RESOURCES
from gazekin.widgets import controls
from gazekin.widgets.document import Document

_WELCOME = (
    "This is a simulated demo study. Press Play to watch it, or take a two-minute tour of the three models."
)


class Tour(QToolBar):
    def __init__(self, window: QMainWindow, document: Document, docks: Docks) -> None:
        super().__init__("Tour", window)
        self.setObjectName("tour")
        self.setMovable(False)
        self.toggleViewAction().setVisible(False)
        self._document, self._docks = document, docks
        self._steps: list[dict[str, Any]] = []
        self.position = -1
        self.text = controls.label(wrap=True)
        self.text.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.text.setFixedHeight(2 * self.fontMetrics().height() + 6)
        self.back = controls.button("Back", lambda: self._show(self.position - 1))
        self.next = controls.button("", lambda: self._show(self.position + 1), primary=True)
        for part in (self.text, self.back, self.next, controls.button("Close", self.stop)):
            self.addWidget(part)
        window.addToolBarBreak()
        window.addToolBar(self)
        self.stop()
        document.study_changed.connect(self.stop)
        # A workspace's saved layout includes whether this bar was showing.
        docks.workspace_changed.connect(lambda _: self.setVisible(bool(self._steps)))

    def start(self) -> None:
        studies.open_demo(self._document, lambda: self.offer(0))

    def offer(self, position: int = -1) -> None:
        self._steps = tomllib.loads((RESOURCES / "help" / "tour.toml").read_text("utf-8"))["steps"]
        self.show()
        self._show(position)

    def stop(self) -> None:
        if self._steps:
            self._document.clock.set_loop(None)
            self.window().setFocus()  # or the search field would get it, and the space bar with it
        self._steps = []
        self.hide()

    def _show(self, position: int) -> None:
        if position >= len(self._steps):
            self.stop()
            return
        self.position, count = position, len(self._steps)
        self.back.setEnabled(position > 0)
        self.next.setText("Take the tour" if position < 0 else "Finish" if position == count - 1 else "Next")
        self.text.setText(
            f"{position + 1}/{count}  {self._steps[position]['text']}" if position >= 0 else _WELCOME
        )
        if position >= 0:
            with self._document.attempt():
                self._act(self._steps[position])

    def _act(self, step: dict[str, Any]) -> None:
        document = self._document
        document.clock.set_loop(None)
        self._docks.enter(step.get("workspace", self._docks.workspace))
        if "session" in step:
            document.go_to(step["session"], step.get("time"))
        if "pane" in step:
            self._docks.reveal(step["pane"])
        if "analysis" in step:
            self._run(step["analysis"], step["session"])
        if "play" in step:
            document.clock.set_loop((step["time"], step["play"]))
            document.clock.play()

    def _run(self, name: str, session: str) -> None:
        from gazekin.core.analyses.catalogue import analysis_named
        from gazekin.widgets.results.running import start_analysis

        self._docks.reveal("analyses")
        self._document.analysis_wanted.emit(name)
        selection = Selection((self._document.study.session(session),))
        start_analysis(self._document, analysis_named(name), selection, None)
