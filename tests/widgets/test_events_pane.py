import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from gazekin.core.analyses.detection import detector_of
from gazekin.core.analyses.fixations import fixations_of
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.widgets.events_pane import EventsPane

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def pane(add_session, document, show_pane):
    """Four fixations of a second, 2°, 6° and 10° apart, of which the tracker reported one."""
    values = np.repeat([(0.0, 0), (2, 0), (8, 0), (-2, 0)], 200, axis=0)
    values += np.random.default_rng(0).normal(0, 0.03, values.shape)
    gaze = Stream("gaze", "gaze", np.arange(800) / 200, values, ("x", "y"), ("deg", "deg"), "screen")
    add_session(streams=(gaze,), tiers=(Tier.of("fixations", [0.1], [0.9]),))
    return show_pane(EventsPane)


def shown(pane):
    pane.document.jobs.wait()
    return len(pane.events.labelled("fixation"))


def point(pane, time):
    view = pane.plot.getViewBox()
    return pane.plot.mapFromScene(view.mapViewToScene(QPointF(time, np.mean(view.viewRange()[1]))))


def test_typing_a_threshold_redraws_then_saves_one_undoable_edit(qtbot, study, pane):
    assert shown(pane) == 4
    editor = pane.form.editors["min_saccade_amplitude"]
    editor.selectAll()
    qtbot.keyClick(editor, Qt.Key.Key_Delete)
    assert "must be a number" in pane.summary.text()
    qtbot.keyClicks(editor, "3,0")
    assert shown(pane) == 3
    qtbot.waitUntil(lambda: detector_of(study).min_saccade_amplitude == 3)
    assert editor.text() == "3,0" and len(fixations_of(study.sessions[0])) == 3
    study.history.undo()
    assert (shown(pane), editor.text(), pane.document.problems) == (4, "0.3", [])


def test_the_trackers_own_events(qtbot, pane):
    qtbot.keyClicks(pane.form.editors["method"], "t")
    assert shown(pane) == 1 and "tracker's own" in pane.summary.text()
    assert not pane.form.editors["noise_factor"].isVisible()


def test_relabelling_a_clicked_event_and_a_dragged_interval(qtbot, pane):
    viewport = pane.plot.viewport()
    qtbot.mouseClick(viewport, LEFT, pos=point(pane, 1.5))
    qtbot.keyClicks(pane.labels, "pu")
    qtbot.mouseClick(pane.relabel, LEFT)
    assert shown(pane) == 3 and pane.events.labelled("pursuit").starts == pytest.approx([1], abs=0.03)
    pane.restore.trigger()
    assert shown(pane) == 4

    qtbot.mousePress(viewport, LEFT, pos=point(pane, 0.4))
    for time in (0.5, 0.6):
        qtbot.wait(20)
        qtbot.mouseMove(viewport, point(pane, time))
    qtbot.mouseRelease(viewport, LEFT, pos=point(pane, 0.6))
    qtbot.mouseClick(pane.relabel, LEFT)
    assert shown(pane) == 5 and pane.events.labelled("pursuit").ends == pytest.approx([0.6], abs=0.02)


def test_a_session_without_gaze_says_what_to_do(show_pane):
    assert "session with gaze" in show_pane(EventsPane).hint.text()
