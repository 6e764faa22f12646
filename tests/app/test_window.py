import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QDialogButtonBox

import gazekin
from gazekin.app import studies
from gazekin.app.panes import WORKSPACES
from gazekin.core.importing.inputs import read_into
from gazekin.widgets import theme
from gazekin.widgets.command_list import CommandList
from gazekin.widgets.sessions.details import DetailsDialog

LEFT, CONTROL = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ControlModifier


def click_session(qtbot, browser, row, modifier=Qt.KeyboardModifier.NoModifier):
    view = browser.list
    qtbot.mouseClick(view.viewport(), LEFT, modifier, view.visualRect(view.model().index(row)).center())


def names(sessions):
    return [session.name for session in sessions]


@pytest.mark.parametrize("workspace", WORKSPACES)
def test_each_workspace_fits_a_small_screen_with_and_without_sessions(open_window, demo, study, workspace):
    window = open_window(demo, workspace)
    for shown in (demo, study):
        window.document.open(shown)
        for key in WORKSPACES[workspace].panes:
            pane = window.docks.reveal(key)
            window.settle()
            assert pane.width() > 200 and pane.height() > 90, key
        assert (window.width(), window.height(), window.problems) == (1366, 768, [])


def test_sessions_are_searched_selected_edited_and_removed_with_undo(open_window, demo, qtbot):
    window = open_window(demo)
    browser, document = window.docks.pane("sessions"), window.document
    qtbot.keyClicks(browser.search, "free view")
    click_session(qtbot, browser, 0)
    click_session(qtbot, browser, 1, CONTROL)
    assert names(document.selection.sessions) == ["V01 free viewing", "V02 free viewing"]

    qtbot.keyClick(browser.list, Qt.Key.Key_F2)
    dialog = browser.findChild(DetailsDialog)
    dialog.fields["scenario"].selectAll()
    qtbot.keyClicks(dialog.fields["scenario"], "<b>x</b>")
    qtbot.mouseClick(dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok), LEFT)
    assert [(each.subject, each.scenario) for each in document.selection.sessions] == [
        ("V01", "<b>x</b>"),
        ("V02", "<b>x</b>"),
    ]

    everything = names(demo.sessions)
    window.activateWindow()
    browser.list.setFocus()
    qtbot.waitUntil(browser.list.hasFocus)
    qtbot.keyClick(browser.list, Qt.Key.Key_Delete)
    assert len(gazekin.open_study(demo.path).sessions) == len(everything) - 2
    qtbot.keyClick(browser.list, Qt.Key.Key_Z, CONTROL)
    assert names(demo.sessions) == everything


def test_scrolling_past_a_field_leaves_it_alone(open_window, demo):
    field = open_window(demo, "Analyse").docks.pane("analyses").group_by
    field.clearFocus()
    still = Qt.MouseButton.NoButton, Qt.KeyboardModifier(0), Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(
        field, QWheelEvent(QPointF(5, 5), QPointF(5, 5), QPoint(), QPoint(0, -120), *still)
    )
    assert field.currentIndex() == 0


def test_a_layout_is_remembered_and_can_be_reset(open_window, study):
    window = open_window(study)
    window.docks.docks["timeline"].close()
    window.close()
    again = open_window(study)
    assert again.docks.docks["timeline"].isHidden()
    again.docks.reset()
    assert again.docks.docks["timeline"].isVisible()


def test_the_command_list_switches_the_theme(open_window, demo, qtbot):
    window = open_window(demo)

    def lightness():
        return window.grab().toImage().pixelColor(700, 10).lightness()

    dark = lightness()
    qtbot.keyClick(window, Qt.Key.Key_K, CONTROL)
    dialog = window.findChild(CommandList)
    qtbot.keyClicks(dialog.search, "dark theme")
    qtbot.keyClick(dialog.search, Qt.Key.Key_Return)
    window.settle()
    assert theme.current() == "light" and dark < 60 < 200 < lightness()


def test_another_windows_edit_shows_up(open_window, demo, qtbot):
    window = open_window(demo)
    gazekin.open_study(demo.path).sessions[0].describe(name="renamed elsewhere")
    qtbot.waitUntil(lambda: window.menus.title.text().startswith("renamed elsewhere"))


def test_a_dropped_file_that_cannot_be_read_is_named_and_changes_nothing(open_window, study, tmp_path):
    (path := tmp_path / "noise.bin").write_bytes(np.random.default_rng(0).bytes(3000))
    window, dropped = open_window(study), QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(str(path))])
    window.dropEvent(
        QDropEvent(QPointF(600, 300), Qt.DropAction.CopyAction, dropped, LEFT, Qt.KeyboardModifier(0))
    )
    window.settle()
    assert "noise.bin" in window.problems[0] and study.revision == 0


def test_an_unexpected_error_shows_its_log(open_window, study, qtbot):
    window = open_window(study)
    window.show_unexpected(ZeroDivisionError("planted"))
    box = QApplication.activeModalWidget()
    qtbot.mouseClick(next(button for button in box.buttons() if "Copy" in button.text()), LEFT)
    assert "ZeroDivisionError: planted" in QApplication.clipboard().text()


def test_real_recording_is_annotated_analysed_and_reopened(open_window, data, qtbot):
    recording = data / "wearable/cafe_vr_tables/AQQPS_3_3.csv.gz"
    window = open_window(studies.own_study(), "Analyse")
    window.document.open(study := studies.study_for(recording))
    assert read_into(study, [recording]) == []
    study.sessions[0].annotate("task", 0, 400, "order")
    analyses = window.docks.reveal("analyses")
    analyses.choose("regression")
    qtbot.keyClicks(analyses.during, "order")
    qtbot.mouseClick(analyses.run_button, LEFT)
    window.settle()
    results = window.docks.pane("result")
    assert any(view.rendering for view in results.view.figures) and not results.stale.isVisible()
    assert window.document.result.tables["scores"]["horizon_s"].max() == pytest.approx(10)

    study.sessions[0].annotate("task", 401, 402, "order")
    window.settle()
    assert results.stale.isVisible()
    window.close()
    again = open_window(studies.study_for(recording), "Analyse")
    assert next(iter(again.document.session.tiers["task"])) == (0, 400, "order")
    assert again.document.result.analysis == "regression"


@pytest.mark.parametrize(("workspace", "codes"), [("Review", True), ("Annotate", True), ("Analyse", False)])
def test_a_stray_key_changes_no_annotation_outside_the_coding_workspaces(
    open_window, demo, qtbot, workspace, codes
):
    window = open_window(demo, workspace)
    window.document.select_interval((2.0, 3.0))
    before = demo.revision
    qtbot.keyClick(window.docks.pane("timeline"), Qt.Key.Key_2)
    assert (demo.revision > before) == codes
