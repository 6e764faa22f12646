import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from gazekin.core.coding.scheme import add_label
from gazekin.core.data.recording import Showing
from gazekin.core.data.tier import Tier
from gazekin.core.errors import GazekinError
from gazekin.core.vision import backbone, weights
from gazekin.core.vision.kept import proposed_tiers
from gazekin.widgets.vision.pane import ALIKE, ProposalsPane

TIER, NAMES = "gaze target", ("red", "<b>blue</b>")
LEFT = Qt.MouseButton.LeftButton


@pytest.fixture(autouse=True)
def model(monkeypatch, tmp_path):
    """A backbone that sees only red and blue, and whose `folder` is None until it is downloaded."""

    def embed(crops):
        return np.eye(backbone.WIDTH)[[crop[56, 56].argmax() for crop in crops]]

    def download(progress):
        made.folder = tmp_path

    made = SimpleNamespace(folder=tmp_path, embed=embed, patch_features=lambda _: np.zeros((6, 8, 786), "f4"))
    monkeypatch.setattr(backbone, "_loaded", [made])
    monkeypatch.setattr(weights, "find", lambda: made.folder)
    monkeypatch.setattr(weights, "download", download)
    return made


@pytest.fixture
def sessions(add_session, tmp_path):
    """Two, each of six fixations that go from red to blue and back."""
    picture = Image.new("RGB", (400, 200), "red")
    picture.paste("blue", (200, 0, 400, 200))
    picture.save(tmp_path / "flag.png")
    starts, xy = np.arange(6.0), [(100 + 200 * (n % 2), 100) for n in range(6)]
    fields = {
        "tiers": (Tier.of("fixations", starts, starts + 0.5, xy=xy),),
        "trials": (Showing(0, 6, "flag", tmp_path / "flag.png"),),
    }
    return [add_session(name, **fields) for name in ("first", "second")]


@pytest.fixture
def window(sessions, study, open_window, qtbot):
    """The whole window, so that the keys meet its shortcuts, with `pane` started."""
    for name in NAMES:
        add_label(study, TIER, name)
    made = open_window(study, "Annotate")
    made.pane = made.docks.reveal("proposals")
    made.settle()
    qtbot.mouseClick(made.pane.buttons["embed"], LEFT)
    made.settle()

    def press(key, modifier=Qt.KeyboardModifier.NoModifier):
        qtbot.keyClick(made.pane.grid, key, modifier)
        made.settle()

    made.press = press
    qtbot.mouseClick(
        made.pane.grid.viewport(), LEFT, pos=made.pane.grid.visualRect(made.pane.grid.currentIndex()).center()
    )
    return made


def test_two_labels_and_two_keys_code_the_study(window, sessions, qtbot):
    pane = window.pane
    for _ in NAMES:
        window.press("12"[pane.grid.selected()[0] % 2])
    assert pane.source.review.has_proposals and "2 of 12 coded" in pane.score.text()
    qtbot.keyClick(pane.view, Qt.Key.Key_Down)
    assert len(pane.grid.selected()) == 5 and pane.accept_button.text() == "Accept 5"
    window.press(Qt.Key.Key_Return)
    window.press(Qt.Key.Key_Return)
    assert [session.tiers[TIER].labels.tolist() for session in sessions] == [list(NAMES) * 3] * 2
    assert "right on 10 of 10 checked" in pane.score.text() and "Every fixation" in pane.caption.text()
    assert window.problems == []


def test_a_typed_label_corrects_one_crop_and_the_group_stays_on_show(window, sessions, study, qtbot):
    pane = window.pane
    for number, name in enumerate(NAMES):
        sessions[0].annotate(TIER, number, number + 0.5, name)
    window.settle()
    qtbot.keyClick(pane.view, Qt.Key.Key_Down)
    window.press(Qt.Key.Key_Space, Qt.KeyboardModifier.ShiftModifier)
    group = list(pane.grid.indices)
    window.press(Qt.Key.Key_End)
    assert window.document.session == pane.source.gallery.session_at(group[-1])
    pane.label.setFocus()
    qtbot.keyClicks(pane.label, "flag")
    qtbot.keyClick(pane.label, Qt.Key.Key_Return)
    window.settle()
    assert sorted(pane.grid.indices) == sorted(group[:-1]) and "right on 0 of 1" in pane.score.text()
    pane.keep()
    assert sum(len(tier) for session in sessions for tier in proposed_tiers(session)) == 9
    assert window.problems == []


def test_fixations_like_the_one_in_the_player_come_from_every_session(window, sessions):
    window.docks.reveal("fixations").setFocus()
    window.document.go_to(sessions[1], 1.2)
    window.pane.find_alike()
    window.settle()
    assert window.pane.view.currentText() == ALIKE
    assert window.pane.grid.indices[0] == 7 and sorted(window.pane.grid.indices[:6]) == [1, 3, 5, 7, 9, 11]


def test_nothing_is_downloaded_until_the_button_is_pressed(model, sessions, show_pane, document, qtbot):
    model.folder = None
    pane = show_pane(ProposalsPane, (400, 420))
    assert "huggingface.co" in pane.words.text() and model.folder is None
    qtbot.mouseClick(pane.buttons["download"], LEFT)
    document.jobs.wait()
    assert len(pane.grid.indices) == 12 and pane.grid.isVisible()


def test_without_a_network_the_pane_says_why_and_keeps_its_buttons(
    model, sessions, show_pane, document, qtbot, monkeypatch
):
    def offline(progress):
        raise GazekinError("Check the connection.")

    model.folder = None
    monkeypatch.setattr(weights, "download", offline)
    pane = show_pane(ProposalsPane, (400, 420))
    qtbot.mouseClick(pane.buttons["download"], LEFT)
    document.jobs.wait()
    assert pane.words.text() == "Check the connection." and pane.buttons["folder"].isVisible()


def test_without_the_extra_the_pane_says_how_to_add_it(sessions, show_pane, document, monkeypatch):
    monkeypatch.setattr(weights, "find", weights.check_extra)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "[vision]" in show_pane(ProposalsPane).words.text() and document.problems == []


def test_an_empty_study_says_what_to_import(show_pane):
    assert "Import a recording" in show_pane(ProposalsPane).words.text()


def test_the_player_asks_before_the_download_and_then_draws_the_learned_map(
    model, sessions, study, open_window, qtbot
):
    model.folder, window = None, open_window(study)
    player = window.docks.pane("player")
    player.layers["saliency"].trigger()
    player.layers["learned"].trigger()
    assert not player.layers["learned"].isChecked() and model.folder is None
    qtbot.mouseClick(next(b for b in player.findChild(QMessageBox).buttons() if b.text() == "Download"), LEFT)
    window.settle()
    assert "learned saliency" in player.stimulus.caption and not player.layers["saliency"].isChecked()
    player.layers["learned-own"].trigger()
    window.settle()
    assert "fit-saliency" in window.problems[0] and not player.layers["learned-own"].isChecked()
