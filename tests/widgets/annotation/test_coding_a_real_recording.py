"""From a real recording to its ROI table, through the whole window, with keys and mouse alone."""

import gzip
import json

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QToolButton

from gazekin.app.window import MainWindow
from gazekin.core.analyses.fixations import fixations_of
from gazekin.core.importing.inputs import read_into
from gazekin.widgets import controls

LEFT, KEY = Qt.MouseButton.LeftButton, Qt.Key
ROIS = {"upper": (700, 400, 1200, 660), "lower": (700, 660, 1200, 900), "corner": (100, 100, 400, 300)}


class User:
    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window

    def key(self, key):
        self.qtbot.keyClick(QApplication.focusWidget() or self.window, key)

    def type(self, text, into=None):
        if into:
            self.qtbot.mouseClick(into, LEFT)
        self.qtbot.keyClicks(QApplication.focusWidget(), text)
        self.key(KEY.Key_Return)

    def press(self, text):
        buttons = self.window.findChildren(QToolButton)
        self.qtbot.mouseClick(next(b for b in buttons if b.isVisible() and b.text() == text), LEFT)
        self.window.settle()

    def draw(self, view, left, top, right, bottom):
        self.press("Draw a rectangle ROI")
        first, last = view.to_view((left, top)).toPoint(), view.to_view((right, bottom)).toPoint()
        self.qtbot.mousePress(view, LEFT, pos=first)
        self.qtbot.mouseMove(view, last)
        self.qtbot.mouseRelease(view, LEFT, pos=last)

    def analyse(self, **fields):
        pane = self.window.docks.panes["analyses"]
        while pane.choice.currentText() != "ROI metrics":
            self.qtbot.keyClick(pane.choice, KEY.Key_Down)
        for name, text in fields.items():
            self.qtbot.keyClicks(pane.form.editors[name], text)
        self.qtbot.mouseClick(pane.run_button, LEFT)
        self.window.settle()
        table = self.window.document.result.tables["roi_metrics"].to_pandas()
        return {(row.label, row.roi): (row.fixation_count, row.fixation_time_s) for row in table.itertuples()}


@pytest.fixture
def user(qtbot, study, data):
    assert not read_into(study, [data / "wearable/glasses3_clip"])
    controls.settings().clear()
    window = MainWindow(study, "Annotate")
    window.resize(1366, 768)
    window.show()
    window.activateWindow()
    window.settle()
    yield User(qtbot, window)
    window.close()
    window.deleteLater()


def by_a_plain_loop(data, fixations, tasks, video_end):
    """From the tracker's own file: the ROI that holds the sample nearest to each fixation's middle."""
    with gzip.open(data / "wearable/glasses3_clip/gazedata.gz") as file:
        samples = [json.loads(line) for line in file]
    table = {(label, roi): (0, 0.0) for _, _, label in tasks for roi in ROIS}
    for start, end in zip(fixations.starts, fixations.ends, strict=True):
        nearest = min(samples, key=lambda sample: abs(sample["timestamp"] - (start + end) / 2))
        x, y = np.multiply(nearest["data"]["gaze2d"], (1920, 1080))
        for first, last, label in tasks:
            for roi, (left, top, right, bottom) in ROIS.items():
                if (
                    left < x < right
                    and top < y < bottom
                    and (shared := min(end, last, video_end) - max(start, first)) > 0
                ):
                    table[label, roi] = (table[label, roi][0] + 1, table[label, roi][1] + shared)
    return table


def test_coding_with_keys_and_mouse_gives_the_right_roi_table(qtbot, user, data):
    panes, document = user.window.docks.panes, user.window.document
    session, clock, view = document.session, document.clock, panes["player"].videos[0]
    for label in ("approach", "inspect"):
        user.type(label, panes["scheme"].name)
    user.press("Edit ROIs")
    for name, box in ROIS.items():
        user.draw(view, *box)
        user.type(name)

    user.key(KEY.Key_1)
    user.key(KEY.Key_Space)
    qtbot.waitUntil(lambda: clock.time > 1, timeout=20_000)
    earliest = clock.time - 0.05
    user.key(KEY.Key_2)
    latest = clock.now()
    for _ in range(4):
        user.key(KEY.Key_BracketRight)
    qtbot.waitUntil(lambda: not clock.playing, timeout=20_000)
    tasks, frames = list(session.tiers["task"]), session.egovideo.times
    assert tasks == [(frames[0], tasks[1][0], "approach"), (tasks[0][1], session.span[1], "inspect")]
    assert earliest < tasks[1][0] <= latest and tasks[1][0] in frames

    user.type("bottle", panes["fixations"].new_label)
    for _ in fixations_of(session).starts:
        user.key(KEY.Key_3)

    user.press("Analyse")
    expected = by_a_plain_loop(data, fixations_of(session), tasks, session.egovideo.ends[-1])
    assert expected["approach", "upper"][0] > 0 and expected["inspect", "lower"][0] > 0
    assert user.analyse(by="task") == {key: pytest.approx(row, abs=1e-6) for key, row in expected.items()}
    labelled = user.analyse(coded="gaze target")
    for first, last, task in tasks:
        shared = np.minimum(fixations_of(session).ends, last) - np.maximum(
            fixations_of(session).starts, first
        )
        assert labelled[task, "bottle"] == pytest.approx((np.sum(shared > 0), shared[shared > 0].sum()))
    assert not user.window.problems
