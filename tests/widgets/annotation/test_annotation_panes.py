import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QFileDialog

from gazekin.core.coding import scheme
from gazekin.core.data.recording import VideoSource
from gazekin.core.data.tier import Tier
from gazekin.core.data.video_writer import VideoWriter
from gazekin.widgets.annotation.exchange import ExportDialog, ImportDialog
from gazekin.widgets.annotation.fixations_pane import FixationsPane
from gazekin.widgets.annotation.scheme_pane import SchemePane
from gazekin.widgets.annotation.table_pane import AnnotationsPane

LEFT, KEY, PLAIN = Qt.MouseButton.LeftButton, Qt.Key, Qt.KeyboardModifier.NoModifier


@pytest.fixture
def session(add_session, tmp_path):
    """Six fixations on a video that gets brighter with each."""
    with VideoWriter(tmp_path / "ego.mp4", (160, 120), 2) as writer:
        for frame in range(12):
            writer.write(np.full((120, 160, 3), 40 * (frame // 2), np.uint8))
    fixations = Tier.of("fixations", np.arange(6.0), np.arange(6) + 0.8, xy=[(80, 60)] * 6)
    return add_session("p1", tiers=(fixations,), videos=(VideoSource("ego", "ego", (tmp_path / "ego.mp4",)),))


def enter(qtbot, box, text):
    qtbot.mouseClick(box, LEFT)
    box.selectAll()
    qtbot.keyClicks(box, text)
    qtbot.keyClick(box, KEY.Key_Return)


def retype(qtbot, view, index, text):
    """Double-click a cell, and type over it."""
    for click in (qtbot.mouseClick, qtbot.mouseDClick):
        click(view.viewport(), LEFT, pos=view.visualRect(index).center())
    enter(qtbot, view.indexWidget(index), text)
    qtbot.wait(30)


def run(pane, text):
    next(action for action in pane.commands if action.text() == text).trigger()


def accept(qtbot, dialog):
    role = QDialogButtonBox.ButtonRole.AcceptRole
    qtbot.mouseClick(next(b for b in dialog.buttons.buttons() if dialog.buttons.buttonRole(b) == role), LEFT)


def test_a_scheme_is_typed_and_a_label_merged_across_the_study(qtbot, show_pane, session, study, document):
    pane = show_pane(SchemePane, (330, 400))
    for name in ("pour", "tip"):
        enter(qtbot, pane.name, name)
    session.annotate("task", 1, 2, "tip")
    cells = pane.tree.model()
    retype(qtbot, pane.tree, cells.index(0, 1, cells.index(0, 0)), "2")
    assert 'belongs to "tip"' in document.problems.pop()
    retype(qtbot, pane.tree, cells.index(0, 1, cells.index(0, 0)), "P")
    retype(qtbot, pane.tree, cells.index(1, 0, cells.index(0, 0)), "pour")
    document.jobs.wait()
    assert [(label.name, label.key) for label in scheme.scheme_of(study).labels] == [("pour", "p")]
    assert list(session.tiers["task"]) == [(1, 2, "pour")]


def test_a_second_coder_codes_on_a_tier_of_their_own(qtbot, show_pane, session, study, document):
    scheme.add_label(study, "task", "pour", "p")
    session.annotate("task", 1, 2, "pour")
    pane = show_pane(SchemePane, (330, 400))
    enter(qtbot, pane.coder, "Bob")
    pane.tree.setFocus()
    for time in (1.2, 3.2):
        document.clock.seek(time)
        qtbot.keyClick(pane.tree, KEY.Key_P)
    assert list(session.tiers["task (Bob)"]) == [(1, 3, "pour")]  # on the starts of their frames


def test_one_key_labels_a_fixation_and_shows_the_next_uncoded(qtbot, show_pane, session, document):
    session.annotate("gaze target", 1, 1.8, "earlier")
    pane = show_pane(FixationsPane, (330, 400))
    for name in ("cup", "pot"):
        enter(qtbot, pane.new_label, name)
    qtbot.keyClick(pane.large, KEY.Key_2)
    assert document.clock.time == pytest.approx(2.4) and pane.progress.text() == "2 of 6 coded"
    picture = pane.large.grab().toImage()  # with no wait: it was cut ahead of need
    assert picture.pixelColor(picture.rect().center()).red() == pytest.approx(80, abs=4)
    qtbot.keyClick(pane.large, KEY.Key_1)
    qtbot.keyClick(pane.large, KEY.Key_Backspace)
    qtbot.keyClick(pane.large, KEY.Key_2)
    assert list(session.tiers["gaze target"]) == [(0, 0.8, "pot"), (1, 1.8, "earlier"), (2, 2.8, "pot")]


def test_a_selected_interval_takes_the_key_before_the_fixation(qtbot, show_pane, session, study, document):
    scheme.add_label(study, "gaze target", "cup")
    pane = show_pane(FixationsPane, (330, 400))
    document.select_interval((2.0, 5.0))
    qtbot.keyClick(pane.large, KEY.Key_1)
    assert list(session.tiers["gaze target"]) == [(2, 5, "cup")]


def test_the_grid_labels_many_in_one_step(qtbot, show_pane, session, study):
    scheme.add_label(study, "gaze target", "cup")
    pane = show_pane(FixationsPane, (330, 400))
    pane.as_grid.trigger()
    for row, modifier in ((1, PLAIN), (4, Qt.KeyboardModifier.ShiftModifier)):
        place = pane.grid.visualRect(pane.grid.model().index(row)).center()
        qtbot.mouseClick(pane.grid.viewport(), LEFT, modifier, place)
    qtbot.keyClick(pane.grid, KEY.Key_1)
    assert pane.labels.tolist() == ["", "cup", "cup", "cup", "cup", ""] and pane.grid.selected() == [5]
    study.history.undo()
    assert not any(pane.labels)


def test_without_a_picture_the_fixations_pane_says_so(show_pane, add_session):
    add_session(tiers=(Tier.of("fixations", [0], [1], xy=[(1, 1)]),))
    assert "no egovideo and no stimulus" in show_pane(FixationsPane).hint.text()


def test_the_table_searches_visits_edits_and_deletes(qtbot, show_pane, session, add_session, document):
    other = add_session("p2", tiers=(Tier.of("blinks", [0, 9], labels="Größe"),))
    session.annotate("task", 1, 2, "pour tea")
    other.annotate("task", 4, 5, "Pour milk", "Größe 眼")
    other.annotate("task", 6, 7, "stir")
    pane = show_pane(AnnotationsPane)

    def labels(query):
        pane.query.setText(query)
        qtbot.waitUntil(lambda: not pane.busy())
        return pane.model.found.columns["label"].tolist()

    assert labels("pour") == ["pour tea", "Pour milk"]
    assert labels("P2 GRÖSSE") == ["Pour milk"]
    retype(qtbot, pane.table, pane.model.index(0, 0), "=1+1")
    assert (document.session, document.clock.time) == (other, 4)
    assert labels("p2") == ["=1+1", "stir"]
    qtbot.keyClick(pane.table, KEY.Key_Delete)
    assert list(other.tiers["task"]) == [(6, 7, "stir")]


def test_export_and_import_through_the_dialogs(qtbot, show_pane, session, document, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "p1.eaf"), ""))
    session.annotate("task", 1, 2, "pour")
    pane = show_pane(AnnotationsPane)
    run(pane, "Export annotations…")
    accept(qtbot, pane.findChild(ExportDialog))
    document.jobs.wait()
    run(pane, "Import annotations…")
    document.jobs.wait()
    dialog = QApplication.activeModalWidget()
    assert isinstance(dialog, ImportDialog)
    qtbot.keyClicks(dialog.coder, "Bob")
    accept(qtbot, dialog)
    document.jobs.wait()
    assert list(session.tiers["task (Bob)"]) == [(1, 2, "pour")] and not document.problems
