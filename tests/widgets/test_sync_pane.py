import numpy as np
import pytest
from PySide6.QtCore import Qt

from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.widgets.sync_pane import SyncPane

PRESSES = np.array([11.0, 47.3, 130.9, 151.2, 260.4])


@pytest.fixture
def pane(add_session, document, show_pane):
    streams = (Stream("level", "signal", np.arange(300.0), np.zeros((300, 1)), ("level",), ("",)),)
    session = add_session("glasses", streams=streams, tiers=(Tier.of("button", PRESSES),))
    add_session("<b>suit</b>", session, streams=streams, tiers=(Tier.of("marks", PRESSES - 7.5),))
    return show_pane(SyncPane, (360, 800))


def click(qtbot, pane, button):
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
    pane.document.jobs.wait()
    return [pane.devices.topLevelItem(1).text(column) for column in range(5)]


def test_one_click_joins_the_devices_and_undo_parts_them(qtbot, study, pane):
    assert click(qtbot, pane, pane.all_button) == ["<b>suit</b>", "+7.500", "0", "markers", "0.0"]
    assert "5 markers" in pane.evidence.text() and not pane.report.isVisible()
    study.history.undo()
    assert not pane.evidence.isVisible()
    assert pane.devices.topLevelItem(1).text(3) == "not set"


def test_a_method_that_fails_says_why(qtbot, pane):
    qtbot.keyClicks(pane.method, "So")
    assert click(qtbot, pane, pane.one_button)[1] == "+0.000"
    assert pane.report.isVisible() and "no video with sound" in pane.report.text()


def test_by_hand(qtbot, document, pane):
    document.clock.seek(20)
    click(qtbot, pane, pane.mark)
    document.clock.seek(23)
    assert click(qtbot, pane, pane.mark)[1:4] == ["+3.000", "0", "by hand"]
    assert click(qtbot, pane, pane.earlier)[1] == "+2.990"
    pane.offset.selectAll()
    qtbot.keyClicks(pane.offset, "-4\r")
    assert document.session.tiers["marks"].starts == pytest.approx(PRESSES - 11.5)
    assert click(qtbot, pane, pane.reset)[1:4] == ["+0.000", "0", "not set"]
    assert not document.problems
