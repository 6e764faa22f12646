import shutil
from contextlib import closing

import pytest

from gazekin.core.coding import scheme
from gazekin.core.data.recording import Recording, VideoSource
from gazekin.core.data.tier import Tier
from gazekin.core.keeping.check import check
from gazekin.core.keeping.erase import erase, plan_erasure
from gazekin.core.keeping.merge import merge
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.study import Study


def add(study, name, end=10.0, **details):
    tiers = (Tier.of("task", [0.0], [end], ["first"]),)
    return add_recordings(study, [Recording(name, study.path / name, "test", tiers=tiers)], **details)[0]


def rows(study):
    return sorted(study.session("one").tiers["task"])


def relabel(study, label, row=0):
    session = study.session("one")
    session.change_annotation(session.tiers["task"].ids[row], label=label)


@pytest.fixture
def copy(study, tmp_path):
    add(study, "one")
    with closing(Study(shutil.copytree(study.path, tmp_path / "copy"), "Ann")) as made:
        yield made


def test_a_change_that_was_taken_back_after_a_merge_is_taken_back_here(study, copy):
    for label in ("second", "first", "second", "third", "second"):
        relabel(copy, label)
        assert merge(study, copy.path).conflicts == []
        assert rows(study) == [(0, 10, label)]
    copy.session("one").remove_annotations(*copy.session("one").tiers["task"].ids)
    merge(study, copy.path)
    assert rows(study) == []
    copy.history.undo()
    merge(study, copy.path)
    assert rows(study) == [(0, 10, "second")]


def test_two_coders_take_turns(study, copy):
    for turn, label in enumerate(["a", "first", "b", "a", "b", "first"]):
        giver, taker = (study, copy) if turn % 2 else (copy, study)
        relabel(giver, label)
        assert merge(taker, giver.path).conflicts == []
        assert rows(taker) == [(0, 10, label)]


def test_two_coders_swap_copies_at_the_same_time(study, copy, tmp_path):
    study.session("one").annotate("task", 20, 30, "first")
    merge(copy, study.path)
    for turn, label in enumerate(["a", "first", "b", "a"]):
        relabel(study, label, turn % 2)
        relabel(copy, label, 1 - turn % 2)
        sent = shutil.copytree(study.path, tmp_path / f"sent {turn}")
        assert merge(study, copy.path).conflicts == merge(copy, sent).conflicts == []
        assert rows(study) == rows(copy) == [(0, 10, label), (20, 30, label)]


def test_a_conflict_is_settled_once(study, copy):
    relabel(study, "mine")
    relabel(copy, "hers")
    assert len(merge(study, copy.path).conflicts) == 1
    assert merge(copy, study.path).conflicts == merge(study, copy.path).conflicts == []
    assert rows(study) == rows(copy) == [(0, 10, "hers"), (0, 10, "mine")]


def test_a_merge_that_was_undone_can_be_made_again(study, copy):
    relabel(copy, "hers")
    merge(study, copy.path)
    study.history.undo()
    merge(study, copy.path)
    assert rows(study) == [(0, 10, "hers")]


def test_names_stay_unique(study, copy):
    for side, end in ((study, 1.0), (copy, 2.0)):
        add(side, "two", end)
        scheme.add_label(side, "task", "pour")
    merge(study, copy.path)
    merge(copy, study.path)
    for side in (study, copy):
        assert {each.name: each.span[1] for each in side.sessions} == {"one": 10, "two": 1, "two (2)": 2}
        assert [label.name for label in scheme.scheme_of(side).labels_of("task")].count("pour") == 1


def test_an_erased_subject_does_not_come_back(study, copy):
    add(copy, "Wilhelmina 1", subject="Wilhelmina")
    copy.set_subject_fields("Wilhelmina", {"age": "31"})
    merge(study, copy.path)
    merge(copy, study.path)
    erase(study, plan_erasure(study, "Wilhelmina"))
    copy.session("Wilhelmina 1").describe(notes="again")
    copy.set_subject_fields("Wilhelmina", {"age": "32"})
    merge(study, copy.path)
    assert b"Wilhelmina" not in study.file.read_bytes()


def test_video_that_was_recorded_in_the_copy_outlives_it(study, copy, demo):
    (copy.path / "videos").mkdir()
    film = copy.path / "videos" / "take.mp4"
    shutil.copyfile(next((demo.path / "videos").rglob("*.mp4")), film)
    add_recordings(copy, [Recording("filmed", film, "test", videos=(VideoSource("ego", "ego", (film,)),))])
    merge(study, copy.path)
    film.unlink()
    assert check(study.path) == []
