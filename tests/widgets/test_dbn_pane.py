import cv2
import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QFileDialog, QToolButton

from gazekin.core.store.adding import add_stimulus
from gazekin.widgets.dbn_pane import DbnPane

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def line(tmp_path):
    image = np.full((300, 400), 255, np.uint8)
    cv2.line(image, (40, 150), (360, 150), 0, 3)
    cv2.imwrite(str(tmp_path / "line.png"), image)
    return tmp_path / "line.png"


def at(pane, x, y):
    return pane.sheet.to_widget.map(QPointF(x, y)).toPoint()


def press(qtbot, pane, action):
    (button,) = [each for each in pane.findChildren(QToolButton) if each.defaultAction() is action]
    qtbot.mouseClick(button, LEFT)
    pane.document.jobs.wait()


def test_a_click_picks_the_start_and_the_keys_step(qtbot, study, show_pane, line):
    add_stimulus(study, "line", line)
    pane = show_pane(DbnPane)
    assert pane.exploration.tracing.fixations[0] == pytest.approx((40, 150), abs=4)
    qtbot.mouseClick(pane.sheet, LEFT, pos=at(pane, 360, 160))
    pane.document.jobs.wait()
    assert pane.exploration.tracing.fixations[0] == pytest.approx((360, 150), abs=4)
    before = pane.stages.grab().toImage()
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Right, Qt.Key.Key_Left):
        qtbot.keyClick(pane.sheet, key)
    assert pane.counter.text().strip().startswith("Fixation 2 of")
    assert "The line runs at 0°" in pane.account.text()
    assert pane.stages.grab().toImage() != before


def test_a_sketch_is_traced_played_to_its_end_and_taken_back(qtbot, show_pane):
    pane = show_pane(DbnPane)
    press(qtbot, pane, pane.sketch_action)
    assert "Drag on it" in pane.account.text()
    qtbot.mousePress(pane.sheet, LEFT, pos=at(pane, 300, 200))
    qtbot.mouseMove(pane.sheet, at(pane, 300, 250))
    qtbot.mouseRelease(pane.sheet, LEFT, pos=at(pane, 300, 300))
    pane.document.jobs.wait()
    np.testing.assert_allclose(pane.exploration.tracing.fixations[:, 0], 300, atol=8)
    press(qtbot, pane, pane.play_action)
    qtbot.waitUntil(lambda: not pane.play_action.isChecked(), timeout=20_000)
    assert "the model stops" in pane.account.text()
    press(qtbot, pane, pane.undo_action)
    assert pane.exploration is None


def test_an_opened_drawing_gets_its_figures_and_a_bad_file_changes_nothing(
    qtbot, show_pane, line, monkeypatch
):
    pane = show_pane(DbnPane)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(line), ""))
    press(qtbot, pane, pane.open_action)
    opened = pane.exploration
    line.write_text("no picture")
    press(qtbot, pane, pane.open_action)
    assert "line.png" in pane.document.problems[0]
    assert pane.exploration is opened
    press(qtbot, pane, pane.figures_action)
    names = [view.figure.name for view in pane.figures.figures]
    assert names[:3] == ["fig09 steps line", "fig10 scanpaths line", "learned tables"]
    qtbot.waitUntil(lambda: pane.figures.figures[0].rendering is not None, timeout=30_000)
