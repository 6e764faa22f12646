import numpy as np
import pytest

from gazekin.core.coding import edits, scheme, snapping
from gazekin.core.coding.live import LiveCoding
from gazekin.core.data.tier import Tier
from gazekin.core.errors import GazekinError
from gazekin.core.store.study import Study


@pytest.fixture
def session(add_session):
    session = add_session()
    scheme.add_tier(session.study, "task")
    scheme.add_tier(session.study, "step", within="task")
    for tier, name in (("task", "tea"), ("task", "toast"), ("step", "pour")):
        scheme.add_label(session.study, tier, name)
    scheme.add_label(session.study, "task", "spill", point=True)
    return session


def rows(session, tier="task"):
    return list(session.tiers[tier])


def press(coding, *presses):
    for key, time in presses:
        coding.press(scheme.scheme_of(coding.session.study).with_key(key), time)


def test_renaming_and_merging_apply_across_the_study_and_undo_in_one_step(session, add_session):
    study, other = session.study, add_session("p2")
    session.annotate("task", 0, 1, "tea")
    other.annotate("task", 0, 1, "tea", coder="Bob")
    other.annotate("talk", 0, 1, "tea")
    assert scheme.rename_label(study, "task", "tea", "toast") == 2
    assert (rows(session), rows(other), rows(other, "talk")) == ([(0, 1, "toast")],) * 2 + ([(0, 1, "tea")],)
    assert scheme.scheme_of(study).label("task", "tea") is None
    study.history.undo()
    assert rows(other) == [(0, 1, "tea")] and scheme.scheme_of(study).label("task", "tea").key == "1"
    scheme.rename_tier(study, "task", "activity")
    assert rows(other, "activity") and scheme.scheme_of(study).tier("step").within == "activity"


def test_the_scheme_refuses_shared_keys_and_circles(session):
    found = scheme.scheme_of(session.study)
    with pytest.raises(GazekinError, match='belongs to "tea"'):
        scheme.change_label(session.study, found.label("step", "pour"), key="1")
    with pytest.raises(GazekinError, match="inside itself"):
        scheme.change_tier(session.study, found.tier("task"), within="step")


def test_a_new_state_replaces_what_lay_under_it(session):
    edits.create(session, "task", 0, 10, "tea")
    edits.create(session, "task", 4, 6, "toast")
    assert rows(session) == [(0, 4, "tea"), (4, 6, "toast"), (6, 10, "tea")]
    edits.create(session, "free", 0, 10, "a")
    edits.create(session, "free", 4, 6, "b")
    assert rows(session, "free") == [(0, 10, "a"), (4, 6, "b")]


def test_sub_tasks_stay_inside_their_task(session):
    with pytest.raises(GazekinError, match='inside "task"'):
        edits.create(session, "step", 1, 2, "pour")
    task = edits.create(session, "task", 2, 10, "tea")
    step = edits.create(session, "step", 1, 5, "pour")
    assert rows(session, "step") == [(2, 5, "pour")]
    edits.move(session, step, 100)
    edits.resize(session, task, 2, 3)
    edits.move(session, task, 1)
    assert (rows(session), rows(session, "step")) == ([(3, 11, "tea")], [(8, 11, "pour")])


def test_split_and_merge(session):
    task = edits.create(session, "task", 0, 10, "tea")
    edits.create(session, "step", 2, 6, "pour")
    edits.describe(session, [edits.split(session, task, 4)], comment="late")
    assert rows(session) == [(0, 4, "tea"), (4, 10, "tea")]
    assert rows(session, "step") == [(2, 4, "pour"), (4, 6, "pour")]
    edits.merge_with_next(session, task)
    assert rows(session) == [(0, 10, "tea")] and edits.find(session, task).comment == "late"


def test_keys_toggle_states_and_mark_points(session):
    press(LiveCoding(session), ("1", 1), ("3", 2), ("4", 2.5), ("2", 4), ("2", 7))
    assert rows(session) == [(1, 4, "tea"), (2.5, 2.5, "spill"), (4, 7, "toast")]
    assert rows(session, "step") == [(2, 4, "pour")]


def test_a_running_state_is_on_disk_and_undoing_its_end_reopens_it(session):
    coding = LiveCoding(session)
    press(coding, ("1", 1))
    assert rows(Study(session.study.path).sessions[0]) == [(1, 1, "tea")]
    with pytest.raises(GazekinError, match="began at 1"):
        press(coding, ("1", 0.5))
    press(coding, ("1", 3))
    session.study.history.undo()
    assert [state.start for state in coding.open] == [1]
    coding.end_all(5)
    assert rows(session) == [(1, 5, "tea")] and not coding.open


def test_each_coder_gets_their_own_tier(session):
    edits.create(session, "task", 0, 1, "tea")
    session.study.coder = "Bob"
    edits.create(session, "task", 0, 2, "toast")
    assert (rows(session), rows(session, "task (Bob)")) == ([(0, 1, "tea")], [(0, 2, "toast")])


def test_snapping_and_nudging(add_session):
    video = add_session("v", np.arange(30) * 0.04).egovideo
    assert snapping.nearest_frame(video, 0.11) == pytest.approx(0.12)
    assert snapping.frame_start(video, 0.11) == pytest.approx(0.08)
    assert [snapping.nudged(video, 0.08, step) for step in (-1, 1)] == pytest.approx([0.04, 0.12])
    tier = Tier.of("t", [1, 2], [1.5, 3], ids=["a", "b"])
    assert snapping.nearest_edge(1.6, 0.5, [tier]) == 1.5
    assert snapping.nearest_edge(1.6, 0.5, [tier], skip="a") == 2
    assert snapping.nearest_edge(9, 0.5, [tier]) is None
