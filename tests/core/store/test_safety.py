import random
import shutil
import threading
from contextlib import closing

import numpy as np
import pytest

import gazekin
from gazekin.core.analyses import kept
from gazekin.core.data.recording import Recording, Showing
from gazekin.core.data.stream import Stream
from gazekin.core.errors import Conflict, GazekinError
from gazekin.core.keeping import erase as erasing
from gazekin.core.keeping.check import check
from gazekin.core.store import files
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.memo import Memo
from gazekin.core.store.study import Study


def recording(study, name, **fields):
    times = np.arange(500) / 100
    gaze = Stream("gaze", "gaze", times, np.column_stack([times // 1, times * 0]), ("x", "y"), ("deg", "deg"))
    return Recording(name, study.path / name, "test", (gaze,), **fields)


def add(study, name, **details):
    return add_recordings(study, [recording(study, name)], **details)[0]


@pytest.fixture
def other(study):
    with closing(Study(study.path, "Bob")) as handle:
        yield handle


def interrupt(*_, **__):
    raise KeyboardInterrupt


def test_ctrl_c_as_an_import_commits_keeps_its_data(study, monkeypatch):
    monkeypatch.setattr(study, "_committed", interrupt)
    with pytest.raises(KeyboardInterrupt):
        add(study, "one")
    assert len(study.session("one").gaze) == 500


def test_two_imports_at_once_share_the_recording_and_the_stimulus(study, other):
    shown = {"trials": (Showing(0, 1, "pear"),)}

    def meanwhile(_, text):
        if text == "Storing two":
            add_recordings(other, [recording(study, "one", **shown)])

    add_recordings(study, [recording(study, name, **shown) for name in ("one", "two")], progress=meanwhile)
    assert [session.name for session in study.sessions] == ["one", "two"]
    assert len(study.stimuli) == 1 and len(list(study.path.glob("streams/*"))) == 2


def test_undo_leaves_nothing_without_its_owner(study, other):
    session = add(study, "one")
    session.remove_annotations(session.annotate("task", 0, 1, "a"))
    other.remove(other.sessions)
    study.refresh()
    with pytest.raises(Conflict):
        study.history.undo()


def test_undoing_an_import_keeps_the_stimulus_that_another_uses(study, other):
    for handle, name in ((study, "one"), (other, "two")):
        handle.refresh()
        add_recordings(handle, [recording(study, name, trials=(Showing(0, 1, "pear"),))])
    study.refresh()
    with pytest.raises(Conflict):
        study.history.undo()
    assert len(study.session("two").trials) == 1


def test_restoring_leaves_results_alone(study):
    add(study, "one")
    discarded = gazekin.keep(study, gazekin.run("events", study))
    then = study.revision
    kept.discard(study, discarded)
    later = gazekin.keep(study, gazekin.run("events", study))
    study.history.restore(then)
    assert study.entries(kept.KeptResult) == [later] and check(study.path) == []


def test_readers_on_other_threads_never_leave_an_outdated_tier(study):
    session, chance, stop = add(study, "one"), random.Random(1), threading.Event()
    truth = {session.annotate("task", 0, 9, "a"): 0}

    def read():
        while not stop.wait(0.0001):
            session.tiers["task"]

    readers = [threading.Thread(target=read) for _ in range(2)]
    for reader in readers:
        reader.start()
    try:
        for _ in range(60):
            start, chosen = chance.randrange(4), chance.choice(list(truth))
            if start == 0:
                truth[session.annotate("task", start, 9, "a")] = start
            elif start == 1:
                with pytest.raises(GazekinError), study.edit("Fails"):
                    session.remove_annotations(chosen)
                    session.tiers["task"]
                    session.annotate("task", 2, 1)
            else:
                session.change_annotation(chosen, start=start)
                truth[chosen] = start
            tier = session.tiers["task"]
            assert sorted(zip(tier.ids, tier.starts, strict=True)) == sorted(truth.items())
    finally:
        stop.set()
        for reader in readers:
            reader.join()


def test_the_memo_forgets_large_values_sooner():
    memo = Memo()
    for key in range(300):
        memo.get(key, lambda: np.empty(1_000_000))
    assert sum(memo.outdated(key) is not None for key in range(300)) < 60


def traces(study, *words):
    found = (path for path in study.path.rglob("*") if path.is_file())
    return [path.name for path in found if any(word.encode() in path.read_bytes() for word in words)]


def test_erasing_covers_an_earlier_name_and_what_a_killed_import_left(study):
    session = add(study, "one", subject="Wilhelmina")
    add(study, "two", subject="P2")
    study.set_subject_fields("Wilhelmina", {"born": "1 April"})
    study.set_subject_fields("P2", {"hand": "left"})
    session.describe(subject="P1")
    files.write_arrays(study.path, {"Wilhelmina": {"times": np.arange(3)}})
    erasing.erase(study, erasing.plan_erasure(study, "P1"))
    assert traces(study, "Wilhelmina", "1 April") == []
    assert check(study.path) == [] and study.subject_fields("P2") == {"hand": "left"}


@pytest.mark.parametrize("moment", ["before", "after"])
def test_an_erasure_that_is_cut_short_is_whole_or_can_be_made_again(study, monkeypatch, moment):
    add(study, "one", subject="Wilhelmina")
    study.backups.flush()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*((study, "_committed") if moment == "after" else (shutil, "rmtree")), interrupt)
        erasing.erase(study, erasing.plan_erasure(study, "Wilhelmina"))
    if study.sessions:
        erasing.erase(study, erasing.plan_erasure(study, "Wilhelmina"))
    assert traces(study, "Wilhelmina") == [] and not list(study.path.glob("streams/*"))
