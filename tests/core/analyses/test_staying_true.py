import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import gazekin
from gazekin.core.analyses import kept
from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.result import Table
from gazekin.core.analyses.runner import process_pool, run_analysis
from gazekin.core.analyses.selection import Selection
from gazekin.core.analyses.steps import unfinished_runs
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.core.errors import GazekinError


@dataclass(frozen=True)
class Settings:
    model: str = parameter("", "Model", picks="file")


def counting(step=lambda part, settings, progress: len(part.session.tiers["task"])):
    def combine(done, settings, progress):
        yield Table.of_rows("counts", ({"group": part.group, "count": value} for part, value in done))

    return Analysis("counting", "Counting", "", "", Settings, step, combine)


@pytest.fixture
def sessions(add_session):
    labels = ["tea", "stir, slowly", "eyes only", "two  spaces"]
    return tuple(add_session(name, tiers=(Tier.of("task", range(4), range(1, 5), labels),)) for name in "abc")


def test_an_edit_while_a_step_runs_makes_the_result_stale(study, sessions):
    def step(part, settings, progress):
        count = len(part.session.tiers["task"])
        part.session.annotate("task", 5, 6, "meanwhile")
        return count

    assert kept.stale_because(study, run_analysis(counting(step), Selection(sessions[:1]))) == "annotations"


def test_a_subjects_field_counts_and_notes_do_not(study, sessions):
    sessions[0].describe(subject="P1")
    study.set_subject_fields("P1", {"hand": "left"})
    result = run_analysis(counting(), Selection(sessions, group_by="hand"))
    sessions[0].describe(notes="sneezed")
    assert kept.stale_because(study, result) == ""
    study.set_subject_fields("P1", {"hand": "right"})
    assert kept.stale_because(study, result) == "subjects"
    with pytest.raises(GazekinError, match="hand"):
        Selection(sessions, group_by="foot").parts()


def test_a_file_that_a_parameter_names_counts(study, sessions, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model").write_text("1")
    analysis = counting(lambda part, settings, progress: Path(settings.model).read_text())

    def interrupt(share, text):
        if text == "c":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_analysis(analysis, Selection(sessions), Settings("model"), progress=interrupt)
    Path("model").write_text("2")
    result = run_analysis(analysis, Selection(sessions), Settings("model"))
    assert list(result.tables["counts"]["count"]) == ["2"] * 3
    monkeypatch.chdir(study.path)
    assert kept.stale_because(study, result) == ""
    (tmp_path / "model").write_text("3")
    assert kept.stale_because(study, result) == "files"


def test_a_run_needs_no_room_for_its_steps(study, sessions):
    unfinished_runs(study).parent.mkdir(parents=True, exist_ok=True)
    unfinished_runs(study).write_text("in the way")
    assert len(run_analysis(counting(), Selection(sessions)).tables["counts"]) == 3


def test_running_again_follows_renamed_sessions(study, sessions):
    result = run_analysis(counting(), Selection(sessions[1::-1]))
    sessions[0].describe(name="z")
    sessions[2].describe(name="a")
    assert kept.selection_of(study, result).sessions == sessions[1::-1]


def test_a_worker_that_dies_names_its_session(sessions):
    def step(part, settings, progress):
        return os._exit(1) if part.session.name == "b" else 1

    @dataclass(frozen=True)
    class Nothing:
        """Made here, so that it travels to the workers by value."""

    analysis = Analysis("dying", "Dying", "", "", Nothing, step, lambda done, *_: [])
    with process_pool() as pool:
        result = run_analysis(analysis, Selection(sessions), executor=pool)
    assert list(result.failed) == ["b"] and not result.left_out


@pytest.mark.parametrize(
    ("during", "expected"),
    [
        ('not "stir, slowly"', [(0, 1), (2, 4)]),
        ('tea or "stir, slowly"', [(0, 2)]),
        ('task: "stir, slowly"', [(1, 2)]),
        ("Eyes only", [(2, 3)]),
        ("two  spaces", [(3, 4)]),
    ],
)
def test_awkward_labels_select(sessions, during, expected):
    assert list(Selection(sessions, during).parts()[0].bounded) == expected


def test_a_misspelt_alternative_is_refused(sessions):
    with pytest.raises(GazekinError, match="cofee"):
        Selection(sessions, "tea or cofee").parts()


def test_a_damaged_first_session_does_not_stop_a_selection_by_eye_events(study, add_session):
    times = np.arange(500) / 100
    gaze = Stream("gaze", "gaze", times, np.column_stack([times // 1, times * 0]), ("x", "y"), ("deg", "deg"))
    first, _ = (add_session(name, streams=(gaze,)) for name in "ab")
    (study.path / first.stream_entries["gaze"].file).unlink()
    assert list(gazekin.run("events", study, during="not blink").failed) == ["a"]
    assert gazekin.run("events", study, sessions=["b", "a"]).sessions == ["b", "a"]
