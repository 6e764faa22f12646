import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from gazekin.core.analyses.coding import AGREEMENT
from gazekin.core.analyses.runner import run_analysis
from gazekin.core.coding import scheme
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.core.store.study import Study
from gazekin.widgets import controls
from gazekin.widgets.timeline.pane import TimelinePane

LEFT, KEY = Qt.MouseButton.LeftButton, Qt.Key
CTRL, ALT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.AltModifier


class User:
    """Works a timeline of 100 s on 1,000 pixels, so that a time in tenths of a second is a whole pixel."""

    def __init__(self, qtbot, pane):
        self.qtbot, self.pane, self.canvas, self.port = qtbot, pane, pane.canvas, pane.canvas.viewport()

    def at(self, title, time):
        row = next(row for row in self.canvas.rows if row.title == title)
        return QPoint(round(self.canvas.time_scale.x(time)), round(self.canvas.area_of(row).center().y()))

    def click(self, title, time):
        self.qtbot.mouseClick(self.port, LEFT, pos=self.at(title, time))

    def drag(self, title, start, end):
        self.qtbot.mousePress(self.port, LEFT, pos=self.at(title, start))
        self.qtbot.mouseMove(self.port, self.at(title, end))
        self.qtbot.mouseRelease(self.port, LEFT, pos=self.at(title, end))

    def key(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(self.pane.focusWidget() or self.pane, key, modifier)

    def type(self, text):
        self.qtbot.keyClicks(self.pane.focusWidget(), text)
        self.key(KEY.Key_Return)

    def wheel(self, title, time, clicks):
        at = QPointF(self.at(title, time))
        turn, still = QPoint(0, 120 * clicks), Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(
            at, at, QPoint(), turn, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, still, False
        )
        QApplication.sendEvent(self.port, event)

    def colour(self, title, time):
        return self.port.grab().toImage().pixelColor(self.at(title, time)).name()


@pytest.fixture
def session(add_session):
    times = np.arange(10_001) / 100
    places = np.random.default_rng(0).uniform(-15, 15, (101, 2))[times.astype(int)]
    gaze = Stream("gaze", "gaze", times, places, ("x", "y"), ("deg", "deg"))
    return add_session(
        streams=(gaze, Stream("pupil", "signal", times, 3 + places / 20, ("left", "right"), ("mm", "mm")))
    )


@pytest.fixture
def user(qtbot, session, show_pane):
    controls.settings().remove("timeline")
    pane = show_pane(TimelinePane, (1150, 360))
    qtbot.waitUntil(pane.isActiveWindow)
    return User(qtbot, pane)


def rows(session, tier="task"):
    return [(round(start, 6), round(end, 6), label) for start, end, label in session.tiers[tier]]


def test_it_shows_gaze_events_and_chosen_channels(user, document):
    assert [row.title for row in user.canvas.rows] == ["gaze", "eye events", "annotations"]
    assert np.sum(user.canvas.rows[1].tier.labels == "fixation") > 90
    user.pane.rows_menu.aboutToShow.emit()
    pupil = next(action for action in user.pane.rows_menu.actions() if action.text() == "pupil")
    pupil.menu().actions()[-1].trigger()
    assert [row.title for row in user.canvas.rows] == ["gaze", "pupil: right", "eye events", "annotations"]
    user.click("gaze", 42)
    assert document.clock.time == pytest.approx(42)


def test_dragging_selects_the_interval_and_its_edge_can_be_moved(user, document):
    user.drag("gaze", 30, 10)
    assert document.selection.between == pytest.approx((10, 30))
    user.drag("gaze", 30, 35)
    assert document.interval == pytest.approx((10, 35))
    user.key(KEY.Key_Escape)
    assert document.interval is None


def test_create_move_resize_label_and_delete_each_on_disk(user, session, study):
    def on_disk():
        other = Study(study.path)
        found = rows(other.sessions[0], "annotations")
        other.close()
        return found

    user.drag("annotations", 10, 20)
    user.key(KEY.Key_Return)
    user.type("<b>pour</b>")
    assert on_disk() == [(10, 20, "<b>pour</b>")]
    user.drag("annotations", 15, 45)
    user.drag("annotations", 49.9, 60)
    user.key(KEY.Key_Return)
    user.type("stir")
    assert on_disk() == [(40, 60, "stir")]
    user.key(KEY.Key_Delete)
    assert on_disk() == []
    study.history.undo()
    assert list(user.canvas.rows[2].tier) == [(pytest.approx(40), pytest.approx(60), "stir")]


def test_edges_snap_to_neighbours_and_fixations(user, session, document):
    session.annotate("task", 10, 20.234, "a")
    user.drag("gaze", 20.5, 30)
    assert document.interval[0] == 20.234
    next(action for action in user.pane.commands if action.text() == "Snap to fixations").trigger()
    user.drag("gaze", 50.3, 60.3)
    events = user.canvas.rows[1].tier
    assert set(document.interval) <= {*events.starts, *events.ends}


def test_split_merge_nudge_and_comment_by_keys(user, session, document):
    session.annotate("task", 10, 20, "a")
    user.click("gaze", 2)
    user.key(KEY.Key_Right, CTRL)
    assert document.clock.time == 10
    user.key(KEY.Key_Right, ALT)
    user.key(KEY.Key_Left, ALT | Qt.KeyboardModifier.ShiftModifier)
    document.clock.seek(15)
    user.key(KEY.Key_T, CTRL)
    assert rows(session) == [(10.01, 15, "a"), (15, 20, "a")]
    user.key(KEY.Key_M, CTRL)
    user.type("unsure")
    user.key(KEY.Key_Left, CTRL)
    user.key(KEY.Key_J, CTRL)
    document.clock.seek(25)
    user.key(KEY.Key_Down, ALT)
    assert rows(session) == [(10.01, 25, "a")] and session.tiers["task"].comments[0] == "unsure"
    assert not document.problems


def test_keys_code_while_playing_with_an_allowance_for_reaction(user, session, document, study, monkeypatch):
    scheme.add_label(study, "task", "pour", "p")
    scheme.add_label(study, "task", "stir", "s")
    user.pane.coding.reaction_s = 0.25
    document.clock.set_rate(2)
    document.clock.play()
    for time, key in ((10, KEY.Key_P), (12, KEY.Key_S), (15, KEY.Key_S)):
        monkeypatch.setattr(document.clock, "now", lambda time=time: time)
        user.key(key)
    assert rows(session) == [(9.5, 11.5, "pour"), (11.5, 14.5, "stir")] and document.clock.playing


def test_a_key_labels_the_selected_interval_and_is_text_in_the_box(user, session, study):
    scheme.add_label(study, "task", "pour", "p")
    user.drag("gaze", 10, 20)
    user.key(KEY.Key_P)
    assert rows(session) == [(10, 20, "pour")]
    user.key(KEY.Key_Return)
    user.type("pop")
    assert rows(session) == [(10, 20, "pop")]


def test_a_running_state_ends_where_its_session_was_left(user, session, document, study, add_session):
    scheme.add_label(study, "task", "pour", "p")
    user.click("gaze", 10)
    user.key(KEY.Key_P)
    user.click("gaze", 30)
    assert user.colour("task", 25) == scheme.COLOURS[0]
    document.show_session(add_session("other", tiers=(Tier.of("messages", [1, 2]),)))
    assert rows(session) == [(10, 30, "pour")]


def test_it_zooms_to_single_samples_around_the_pointer(user):
    user.wheel("gaze", 40, 22)
    start, end = user.canvas.view
    assert end - start < 0.1 and (40 - start) / (end - start) == pytest.approx(0.4, abs=0.01)
    user.port.grab()
    user.key(KEY.Key_0, CTRL)
    assert user.canvas.view == (0, 100)


def test_a_dense_tier_is_drawn_in_its_colours_and_gaps(user, session, study):
    colours = [scheme.add_label(study, "task", name).colour for name in "ab"]
    starts = np.r_[np.arange(0, 30, 0.01), np.arange(60, 90, 0.01)]
    session.annotate_all(Tier.of("task", starts, starts + 0.005, np.where(starts < 50, "a", "b")))
    assert [user.colour("task", time) for time in (20, 70)] == colours
    assert user.colour("task", 45) not in colours


def test_the_tracks_of_the_shown_result(user, session, document):
    session.annotate("task", 0, 50, "a", coder="Ann")
    session.annotate("task", 0, 60, "a", coder="Bob")
    document.show_result(run_analysis(AGREEMENT, document.selection))
    titles = [row.title for row in user.canvas.rows]
    assert titles == ["gaze", "task: Ann ≠ Bob", "eye events", "task (Ann)", "task (Bob)"]
