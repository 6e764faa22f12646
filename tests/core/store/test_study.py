import pickle
import random
import shutil
import sqlite3
import subprocess
import sys
import time

import numpy as np
import pytest

import gazekin
from gazekin.core.data.clock import ClockMap
from gazekin.core.data.recording import Recording, VideoSource
from gazekin.core.data.stream import Stream
from gazekin.core.errors import Conflict, GazekinError, ReadError
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.entries import GazeCorrection


def gaze(seconds=20.0):
    times = np.arange(0, seconds, 0.01)
    values = np.column_stack([times, -times])
    return (Stream("gaze", "gaze", times, values, ("x", "y"), ("px", "px"), "screen"),)


@pytest.fixture
def session(add_session):
    return add_session("walk", streams=gaze())


def labels(study):
    tiers = gazekin.open_study(study.path).sessions[0].tiers
    return tiers["task"].labels.tolist() if "task" in tiers else []


def test_undo_and_redo_are_on_disk_and_survive_a_restart(study, session):
    ids = [session.annotate("task", start, start + 1, label) for start, label in enumerate("abc")]
    session.remove_annotations(ids[1])
    study.history.undo()
    assert labels(study) == ["a", "b", "c"]
    gazekin.open_study(study.path).history.redo()
    assert labels(study) == session.tiers["task"].labels.tolist() == ["a", "c"]


def test_any_earlier_state_can_be_restored_and_that_can_be_undone(study, session):
    session.annotate("task", 0, 1, "kept")
    then = study.revision
    session.annotate("task", 2, 3, "later")
    study.remove([session])
    study.history.restore(then)
    assert labels(study) == ["kept"]
    study.history.undo()
    assert study.sessions == []
    study.history.undo()
    assert labels(study) == ["kept", "later"]


def test_a_patched_tier_always_equals_one_read_afresh(study, session):
    chance, ids = random.Random(4), [session.annotate("task", 0, 1, "first")]
    for step in range(150):
        present = session.tiers["task"].ids.tolist()
        action, start = chance.random(), chance.randrange(8)
        if action < 0.4 or len(present) < 2:
            ids.append(session.annotate("task", start, start + 1, f"label {step}"))
        elif action < 0.6:
            session.change_annotation(chance.choice(present), start=start, end=start + 2)
        elif action < 0.75:
            session.remove_annotations(chance.choice(present))
        else:
            (study.history.undo if action < 0.9 else study.history.redo)()
        if step % 10 == 0:
            assert sorted(session.tiers["task"]) == sorted(
                gazekin.open_study(study.path).sessions[0].tiers["task"]
            )


def test_an_edit_that_fails_leaves_no_trace(study, session):
    revision = study.revision
    with pytest.raises(GazekinError, match="cannot run"), study.edit("Both"):
        session.annotate("task", 0, 1, "fine")
        assert len(session.tiers["task"]) == 1
        session.annotate("task", 5, 4, "backwards")
    assert study.revision == revision
    assert "task" not in session.tiers


def test_two_windows_add_side_by_side_and_never_overwrite_each_other(study, session):
    shared = session.annotate("task", 0, 1, "first")
    other = gazekin.open_study(study.path, coder="other").sessions[0]
    other.annotate("task", 2, 3, "theirs")
    session.annotate("task", 4, 5, "mine")
    other.change_annotation(shared, label="renamed")
    with pytest.raises(Conflict):
        session.change_annotation(shared, label="clash")
    assert labels(study) == ["renamed", "theirs", "mine"]


def test_undo_never_takes_away_another_coders_work(study, session):
    session.annotate("task", 0, 1, "mine")
    gazekin.open_study(study.path, coder="other").sessions[0].annotate("task", 2, 3, "theirs")
    study.refresh()
    with pytest.raises(Conflict):
        study.history.undo()
    assert labels(study) == ["mine", "theirs"]


def test_annotations_stay_on_their_samples_when_a_device_is_synchronised(study, session):
    session.annotate("task", 3, 4, "a")
    with study.edit("Sync") as edit:
        edit.change(session.devices[0], clock=ClockMap.linear(10, 200))
    start = session.tiers["task"].starts[0]
    assert start == pytest.approx(13.0006)
    assert session.gaze.values[session.gaze.index_at(start), 0] == pytest.approx(3)


def test_a_correction_moves_the_gaze_but_not_what_was_recorded(study, session):
    with study.edit("Correct") as edit:
        edit.change(session.devices[0], correction=GazeCorrection((0.0,), (20.0,), (0.0,)))
    assert session.gaze.values[0].tolist() == [20, 0]
    assert session.recorded(session.stream_entries["gaze"]).values[0].tolist() == [0, 0]


def test_a_recording_moves_between_sessions_with_what_was_coded_on_it(study, session, add_session):
    other = add_session("other", streams=gaze(5))
    other.annotate("task", 1, 2, "a")
    study.move_device(other.devices[0], session)
    assert [each.name for each in study.sessions] == ["walk"]
    assert list(session.streams) == ["gaze", "gaze (other)"]
    assert list(session.tiers["task"]) == [(1, 2, "a")]
    study.history.undo()
    assert list(other.tiers) == ["task"] and not session.tiers


def test_devices_that_know_the_time_of_day_join_by_it(add_session):
    session = add_session("glasses", streams=gaze(), epoch_ns=1_700_000_000_000_000_000)
    add_session("suit", session, streams=gaze(), epoch_ns=1_700_000_002_500_000_000)
    assert session.streams["gaze (suit)"].times[0] == 2.5


def test_an_import_that_fails_leaves_the_study_unchanged(study, tmp_path):
    (tmp_path / "bad.mp4").write_bytes(b"not a video")
    broken = Recording("b", tmp_path, "test", videos=(VideoSource("v", "ego", (tmp_path / "bad.mp4",)),))
    with pytest.raises(ReadError, match=r"bad\.mp4"):
        add_recordings(study, [Recording("a", tmp_path, "test", gaze()), broken])
    assert study.revision == 0 and not list(study.path.glob("streams/*"))


def test_a_full_disk_is_explained_and_earlier_work_is_kept(study, session):
    session.annotate("task", 0, 1, "safe")
    study.query(f"PRAGMA max_page_count = {study.query('PRAGMA page_count')[0][0]}")
    with pytest.raises(GazekinError, match="disk is full"):
        session.annotate("task", 2, 3, "x" * 100_000)
    assert labels(study) == session.tiers["task"].labels.tolist() == ["safe"]
    study.query("PRAGMA max_page_count = 100000")
    session.annotate("task", 2, 3, "after")
    assert labels(study) == ["safe", "after"]


def test_a_read_only_study_is_explained(study, session):
    study.query("PRAGMA query_only = ON")
    with pytest.raises(GazekinError, match="read-only"):
        session.annotate("task", 0, 1, "a")
    assert len(session.gaze) == 2000


def test_a_study_from_a_later_release_is_refused(study):
    with sqlite3.connect(study.file) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(GazekinError, match="Update Gazekin"):
        gazekin.open_study(study.path)


def test_a_session_pickles_as_a_reference_and_a_study_moves(study, session, tmp_path):
    assert len(pickle.dumps(session)) < 600
    assert pickle.loads(pickle.dumps(session)).name == "walk"
    moved = shutil.copytree(study.path, tmp_path / "Größe 眼" / "Тест 1")
    assert len(gazekin.open_study(moved).sessions[0].gaze) == 2000


EDIT_UNTIL_KILLED = """
import sys, gazekin
session = gazekin.open_study(sys.argv[1]).sessions[0]
for number in range(10**6):
    print(session.annotate("task", number, number + 1, "x" * 500), flush=True)
"""


def test_killing_the_process_loses_no_acknowledged_edit(study, session):
    chance, acknowledged = random.Random(1), set()
    for _ in range(8):
        with subprocess.Popen(
            [sys.executable, "-c", EDIT_UNTIL_KILLED, study.path], stdout=subprocess.PIPE
        ) as child:
            lines = [child.stdout.readline() for _ in range(15)]
            time.sleep(chance.random() / 100)
            child.kill()
            acknowledged |= {
                line.decode().strip() for line in lines + child.stdout.readlines() if line.endswith(b"\n")
            }
    assert len(acknowledged) >= 120
    assert acknowledged <= set(gazekin.open_study(study.path).sessions[0].tiers["task"].ids)
    assert study.query("PRAGMA integrity_check") == [("ok",)]


def test_input_past_a_limit_is_refused(study, session, add_session):
    endless = Stream("s", "signal", np.array([0.0, 1e6]), np.zeros((2, 1)), ("a",), ("",))
    with pytest.raises(ReadError, match="12 days"):
        add_session("endless", streams=(endless,))
    with pytest.raises(GazekinError, match="100,000 characters"):
        session.annotate("task", 0, 1, "x" * 100_001)
    with pytest.raises(GazekinError, match="20,000 sessions"):
        add_recordings(study, [Recording("one", study.path, "test")] * 20_000)
    assert study.revision == 1
