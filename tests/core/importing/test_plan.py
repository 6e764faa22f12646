from pathlib import PurePath

import pytest
from PIL import Image

from gazekin.app.cli import main
from gazekin.core.errors import GazekinError
from gazekin.core.importing.patterns import PathPattern
from gazekin.core.importing.plan import make_plan, survey
from gazekin.core.importing.running import run_plan
from gazekin.core.store.study import Study

GAZE, BODY = "time_s,x_px,y_px", "time_s,knee_deg,hip_deg"


@pytest.fixture
def lab(tmp_path):
    """`lab(name=header)` writes tables that all differ, and returns their folder."""
    root = tmp_path / "Größe 眼" / "Тест 1"

    def write(files):
        for name, header in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(f"{header}\n0,1,{sum(name.encode())}\n0.1,2,3\n")
        return root

    return write


def imported(study, root, *arguments, **details):
    return run_plan(study, make_plan(survey([root]).items, *arguments, **details))


def contents(study):
    return {each.name: (each.subject, each.scenario, len(each.devices)) for each in study.sessions}


@pytest.mark.parametrize(
    ("pattern", "path", "details"),
    [
        ("{subject}/{scenario}", "P1/tea/neon/x.csv", {"subject": "P1", "scenario": "tea"}),
        ("{subject}/{scenario}", "P1/take 1.5.csv.gz", {"subject": "P1", "scenario": "take 1.5"}),
        ("**/SUB-{subject}_*", "a/b/sub-07_run-1.tsv", {"subject": "07"}),
        ("{subject}\\{subject}_{condition}", "P1/P1_a_b.bvh", {"subject": "P1", "condition": "a_b"}),
        ("{subject}/{scenario}", "alone.csv", None),
    ],
)
def test_patterns(pattern, path, details):
    assert PathPattern(pattern).details(PurePath(path)) == details


@pytest.mark.parametrize("pattern", ["{who}", "{subject", "*a*a*a*a*a"])
def test_bad_patterns_are_explained(pattern):
    with pytest.raises(GazekinError, match="pattern"):
        PathPattern(pattern)


def test_devices_of_a_sitting_share_a_session_and_repeats_do_not(study, lab):
    files = {"P1/tea/eyes.csv": GAZE, "P1/tea/suit.csv": BODY, "P2/tea/a.csv": GAZE, "P2/tea/b.csv": GAZE}
    imported(study, lab(files), "{subject}/{scenario}")
    assert contents(study) == {
        "P1 tea": ("P1", "tea", 2),
        "P2 tea a": ("P2", "tea", 1),
        "P2 tea b": ("P2", "tea", 1),
    }


def test_without_a_pattern_only_namesakes_in_one_folder_join(study, lab):
    imported(study, lab({"a/walk.csv": GAZE, "a/walk.txt": BODY, "b/walk.csv": GAZE, "b/run.csv": BODY}))
    assert sorted(count for _, _, count in contents(study).values()) == [1, 1, 2]


def test_twice_adds_nothing_and_a_late_device_joins_its_sitting(study, lab):
    root = lab({"P1/suit.csv": BODY})
    imported(study, root, "{subject}")
    again = imported(study, root, "{subject}")
    assert (again.sessions, len(again.known)) == ([], 1)
    imported(study, lab({"P1/eyes.csv": GAZE}), "{subject}")
    assert contents(study) == {"P1": ("P1", "", 2)}


def test_a_picture_finds_the_trials_that_named_it(study, lab, tmp_path):
    root = lab({"a.csv": GAZE})
    (root / "a.csv").write_text("time_s,x_px,y_px,stimulus\n0,1,1,cat\n1,1,1,cat\n")
    imported(study, root)
    Image.new("RGB", (8, 6)).save(tmp_path / "Cat.png")
    imported(study, tmp_path / "Cat.png")
    assert [(each.name, each.width) for each in study.stimuli.values()] == [("cat", 8)]
    assert len(study.sessions) == 1


def test_the_command_names_a_bad_file_and_imports_the_rest(lab, tmp_path, capsys):
    root = lab({"a.csv": GAZE, "b.csv": GAZE, "c.csv": GAZE})
    (root / "b.csv").write_text(f"{GAZE}\n0,1,2\n1,oops,3\n2,1,1\n")
    assert main(["import", str(tmp_path / "new"), str(root), "--dry-run"]) == 0
    assert "b.csv (Table)" in capsys.readouterr().out
    assert not (tmp_path / "new").exists()
    assert main(["import", str(tmp_path / "new"), str(root), "--subject", "S1"]) == 1
    assert "b.csv: Line 3" in capsys.readouterr().err
    assert contents(Study(tmp_path / "new")) == {"a": ("S1", "", 1), "c": ("S1", "", 1)}


def test_the_command_joins_inputs_and_takes_a_profile_and_a_screen(lab, tmp_path):
    root = lab({"a.csv": GAZE, "b.log": "T,A,B"})
    profile = tmp_path / "lab.json"
    profile.write_text(
        '{"columns": {"T": {"role": "time", "unit": "s"}, "A": {"role": "joint", "unit": "deg"}}}'
    )
    start = ["import", str(tmp_path / "new"), "--session", "both"]
    assert main([*start, str(root / "a.csv"), "--screen", "1920", "1080", "530", "300", "650"]) == 0
    assert main([*start, str(root / "b.log"), "--profile", str(profile)]) == 0
    (session,) = Study(tmp_path / "new").sessions
    assert (session.streams["body"].channels, session.screen.distance_mm) == (("A",), 650)
    assert session.gaze is not None


def test_real_folders(study, data):
    outcome = imported(study, data / "screen/lund2013", "{scenario}/{subject}_*")
    assert (len(outcome.sessions), len(outcome.pictures), outcome.errors) == (22, 4, [])
    assert {session.scenario for session in study.sessions} == {"img", "dots", "video"}
