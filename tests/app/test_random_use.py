"""Seeded random clicks, keys, seeks and undos. GAZEKIN_RANDOM_ACTIONS and GAZEKIN_RANDOM_SEED change the run."""

import os
import random

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from gazekin.app.panes import WORKSPACES
from gazekin.core.keeping.check import check

KEY, MODIFIER, LEFT = Qt.Key, Qt.KeyboardModifier, Qt.MouseButton.LeftButton
NAMED = "Space Left Right Up Down Home End PageUp PageDown Return Delete Escape Tab Plus Minus BracketLeft"
KEYS = [getattr(KEY, f"Key_{name}") for name in (*NAMED.split(), *"1234ABELMJTRWZ")]
MODIFIERS = [MODIFIER.NoModifier] * 4 + [
    MODIFIER.ShiftModifier,
    MODIFIER.ControlModifier,
    MODIFIER.AltModifier,
]


class RandomUser:
    def __init__(self, window, seed):
        self.window, self.document, self.chance = window, window.document, random.Random(seed)
        weights = {self.click: 30, self.drag: 10, self.wheel: 5, self.key: 28, self.seek: 8, self.undo: 8}
        weights |= {self.command: 6, self.move_on: 5}
        self.actions = [action for action, weight in weights.items() for _ in range(weight)]

    def act(self):
        self.chance.choice(self.actions)()
        QApplication.processEvents()
        dismiss()

    def panes(self):
        """But the Record pane, where random clicks could switch on a real camera or microphone."""
        panes = self.window.docks.panes
        return [pane for key, pane in panes.items() if key != "record" and not pane.visibleRegion().isEmpty()]

    def spot(self):
        pane = self.chance.choice(self.panes() or [self.window.statusBar()])
        point = QPoint(
            self.chance.randrange(max(pane.width(), 1)), self.chance.randrange(max(pane.height(), 1))
        )
        widget = pane.childAt(point) or pane
        return widget, widget.mapFrom(pane, point)

    def click(self):
        widget, point = self.spot()
        (QTest.mouseDClick if self.chance.random() < 0.1 else QTest.mouseClick)(widget, LEFT, pos=point)

    def drag(self):
        widget, point = self.spot()
        end = point + QPoint(self.chance.randint(-150, 150), self.chance.randint(-60, 60))
        QTest.mousePress(widget, LEFT, pos=point)
        QTest.mouseMove(widget, end)
        QTest.mouseRelease(widget, LEFT, pos=end)

    def wheel(self):
        widget, point = self.spot()
        turn = QPoint(0, self.chance.choice((-360, -120, 120, 360)))
        places = QPointF(point), QPointF(widget.mapToGlobal(point))
        rest = Qt.MouseButton.NoButton, MODIFIER.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
        QApplication.sendEvent(widget, QWheelEvent(*places, QPoint(), turn, *rest))

    def key(self):
        self.window.activateWindow()
        target, record = QApplication.focusWidget() or self.window, self.window.docks.docks["record"]
        target = self.window if record.isAncestorOf(target) else target
        QTest.keyClick(target, self.chance.choice(KEYS), self.chance.choice(MODIFIERS))

    def seek(self):
        self.document.clock.seek(self.chance.uniform(*self.document.clock.span))

    def undo(self):
        self.chance.choice([self.window.menus.undo] * 2 + [self.window.menus.redo]).trigger()

    def command(self):
        if commands := [command for pane in self.panes() for command in pane.commands]:
            self.chance.choice(commands).trigger()

    def move_on(self):
        workspace = self.chance.choice(list(WORKSPACES))
        self.window.docks.enter(workspace)
        self.window.docks.reveal(self.chance.choice(WORKSPACES[workspace].panes))
        if sessions := self.document.study.sessions:
            self.document.show_session(self.chance.choice([sessions[0], *sessions]))


def dismiss():
    if shown := QApplication.activePopupWidget() or QApplication.activeModalWidget():
        shown.close()


@pytest.mark.timeout(3600)
def test_random_use_raises_nothing_and_leaves_the_study_valid(open_window, demo, monkeypatch):
    for name, cancelled in (
        ("getOpenFileName", ("", "")),
        ("getOpenFileNames", ([], "")),
        ("getSaveFileName", ("", "")),
    ):
        monkeypatch.setattr(QFileDialog, name, lambda *_, cancelled=cancelled, **__: cancelled)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_, **__: "")
    window = open_window(demo)
    dismisser = QTimer(window, interval=30)
    dismisser.timeout.connect(dismiss)
    dismisser.start()
    user, revision = RandomUser(window, int(os.environ.get("GAZEKIN_RANDOM_SEED", 1))), demo.revision
    for _ in range(int(os.environ.get("GAZEKIN_RANDOM_ACTIONS", 400))):
        user.act()
    window.document.clock.pause()
    window.document.jobs.cancel_all()
    window.document.jobs.wait()
    assert demo.revision > revision
    assert check(demo.path) == []
