"""A simulated study written by the first release, with every kind of entry. It must never be made again."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import gazekin
from gazekin.core.analyses import kept
from gazekin.core.analyses.calibration.gloves import gloves_of
from gazekin.core.analyses.detection import detector_of
from gazekin.core.analyses.fixations import events_of
from gazekin.core.coding.scheme import scheme_of
from gazekin.core.keeping.ancestry import MergeRecord
from gazekin.core.keeping.check import check
from gazekin.core.store.calibration import Checkpoint, Mount, Registration
from gazekin.core.store.entries import Erased
from gazekin.core.store.rois import roi_hits
from gazekin.core.store.surfaces import on_stimulus
from gazekin.core.vision.kept import checks_of, proposed_tiers


@pytest.fixture
def released(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZEKIN_CODER", "model")
    folder = shutil.copytree(Path(__file__).parent / "fixtures" / "study-1", tmp_path / "study")
    with closing(gazekin.open_study(folder)) as study:
        yield study


def test_its_recordings_open(released):
    assert check(released.path) == []
    kitchen, viewing = released.sessions
    assert (kitchen.name, kitchen.subject, kitchen.scenario) == ("kitchen", "S1", "tea")
    assert viewing.condition == "free viewing" and released.subject_fields("S1") == {"handedness": "left"}
    assert kitchen.gaze.values[[0, -1]].tolist() == [[18, 24], [50, 24]]  # corrected by 2 px
    assert kitchen.streams["skeleton"].times[10] == pytest.approx(1.2501)
    assert kitchen.streams["skeleton"].skeleton.head == 1
    assert kitchen.egovideo.frame(7).mean() == pytest.approx(90, abs=3) and len(kitchen.videos["scene"]) == 20
    assert (released.screen.distance_mm, viewing.screen.distance_mm, kitchen.lens.size) == (
        650,
        600,
        (64, 48),
    )
    assert released.picture(released.stimuli[viewing.trials[0].stimulus])[0, 10, 0] == 40


def test_the_work_done_on_it_is_there(released):
    kitchen, viewing = released.sessions
    assert list(kitchen.tiers["task"]) == [(0.1, 0.9, "pour tea"), (1.2, 1.8, "Größe 眼")]
    assert [(label.name, label.key) for label in scheme_of(released).labels] == [("pour tea", "p")]
    assert detector_of(released).min_fixation == 0.06
    assert events_of(kitchen).labelled("blink").starts.tolist() == [1.5]
    moment, point = np.array([1.3]), np.array([[50.0, 24.0]])
    assert on_stimulus(kitchen, kitchen.trials[0], moment, point).tolist() == [[25, 12]]
    for session, inside in ((kitchen, {"cup", "left"}), (viewing, set())):
        names, hits = roi_hits(session, moment, point)
        assert "left" in names and set(np.compress(hits[0], names)) == inside
    assert kitchen.entries(Mount)[0].offset == (0.09, 0, 0.07) and kitchen.entries(Checkpoint)[0].x == 18
    assert kitchen.entries(Registration)[0].points[0].place == (1, 2, 0)
    assert set(gloves_of(kitchen)[0].calibration.gains) == {0.5}
    assert list(proposed_tiers(kitchen)[0]) == [(1.02, 1.5, "cup")]
    assert checks_of(kitchen, "gaze target").labels.tolist() == ["kettle"]
    assert len(released.entries(Erased)) == len(released.entries(MergeRecord)) == 1


def test_its_result_and_history_hold(released):
    (result,) = gazekin.results(released)
    assert result.tables["events"]["label"].tolist() == ["fixation", "saccade", "fixation"]
    assert kept.stale_because(released, result) == "" and result.simulated
    released.history.restore(released.revision - 1)
    assert released.session("kitchen").tiers["task"].labels.tolist() == ["Größe 眼"]


def test_it_opens_in_the_window(released, open_window):
    window = open_window(released)
    assert [view.number for view in window.docks.pane("player").videos] == [0, None] and not window.problems
