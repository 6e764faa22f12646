import re
import shutil
from contextlib import closing
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from gazekin.core.analyses import kept
from gazekin.core.analyses.catalogue import ANALYSES, analysis_named
from gazekin.core.analyses.result import Note, Result
from gazekin.core.analyses.runner import run_analysis
from gazekin.core.analyses.selection import Selection
from gazekin.core.errors import GazekinError
from gazekin.core.keeping.check import check
from gazekin.core.keeping.merge import merge
from gazekin.core.sharing.methods import result_paragraph
from gazekin.core.sharing.pack import pack_study
from gazekin.core.sharing.report import write_report
from gazekin.core.store.study import Study


def events_of(session, during="", **values):
    analysis = analysis_named("events")
    return run_analysis(analysis, Selection((session,), during), analysis.configure(**values))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data + "\n"


def test_a_pack_opens_anywhere_and_merges_back(study, telling, looker, tmp_path):
    other = looker("Other", subject="Quentin")
    study.set_subject_fields("Quentin", {"handedness": "left"})
    pack_study(study, tmp_path / "pack", [telling])
    shutil.rmtree(tmp_path / "Secret Lab")
    moved = shutil.move(tmp_path / "pack", tmp_path / "far" / "away")
    assert check(moved) == []
    assert not re.search(b"Quentin|Other", (moved / "study.sqlite").read_bytes())
    with closing(Study(moved, "colleague")) as copy:
        (session,) = copy.sessions
        assert session.egovideo.frame(50).mean() == pytest.approx(50, abs=3)
        session.annotate("task", 2, 3, "drink")
        with copy.edit("Delay") as edit:
            edit.change(session.gaze_device, gaze_delay_s=0.02)
    telling.annotate("task", 3, 3.5, "mine")
    assert merge(study, moved).conflicts == []
    assert telling.tiers["task"].labels.tolist() == ["pour tea", "drink", "mine"] and other.exists
    assert (telling.gaze_device.gaze_delay_s, telling.gaze_device.private["wearer"]) == (0.02, "Wilhelmina")


def test_a_pack_drops_removed_sessions_and_can_still_undo(study, telling, looker, tmp_path):
    gone = looker("Withdrawn")
    file = gone.stream_entries["gaze"].file
    study.remove([gone])
    study.move_device(looker("Second").devices[0], telling)
    pack_study(study, tmp_path / "pack")
    assert b"Withdrawn" not in (tmp_path / "pack/study.sqlite").read_bytes()
    assert not (tmp_path / "pack" / file).exists()
    with closing(Study(tmp_path / "pack", study.coder)) as copy:
        copy.history.undo()
        assert [(session.name, len(session.gaze)) for session in copy.sessions] == [
            ("S1", 400),
            ("Second", 400),
        ]


def test_packed_results_stay_as_true_as_they_were_and_lose_their_folders(study, telling, tmp_path):
    kept.keep(study, events_of(telling, "pour tea"))
    telling.annotate("task", 2, 3, "pour tea")
    made = events_of(telling)
    kept.keep(study, replace(made, items=[*made.items, Note("Read /home/Secret Lab/maps/a.png twice.")]))
    model = {"model": "/home/Secret Lab/model.npz"}
    kept.keep(study, replace(made, analysis="apply-body-model", parameters=model))
    pack_study(study, tmp_path / "pack")
    with closing(Study(tmp_path / "pack")) as copy:
        results = [kept.reopen(copy, entry) for entry in copy.entries(kept.KeptResult)]
        assert [kept.stale_because(copy, result) for result in results] == ["annotations", "", ""]
    assert results[1].notes[-1].text == "Read a.png twice." and results[2].parameters == {
        "model": "model.npz"
    }


def test_a_pack_replaces_nothing_and_names_a_missing_video(study, telling, tmp_path):
    shutil.rmtree(tmp_path / "Secret Lab")
    assert "ego.mp4" in pack_study(study, tmp_path / "pack").failed["S1"]
    for taken in (tmp_path / "pack", study.path):
        with pytest.raises(GazekinError, match="holds files"):
            pack_study(study, taken)


def test_a_report_without_results_is_whole_private_and_plain(
    study, telling, looker, gazekin_command, tmp_path
):
    awkward = ("=1+1", "<b>x</b>", "Größe 眼", "$title")
    for name in awkward:
        looker(name, subject=name, simulated=True).annotate(name, 0, 1, name)
    path = tmp_path / "report.html"
    assert gazekin_command("report", study.path, "--out", path)[0] == 0
    page = Page(path)
    assert "img" in page.tags and not page.tags & {"b", "script", "link"}
    assert all(link.startswith(("#", "data:")) for link in page.links) and "://" not in path.read_text(
        "utf-8"
    )
    for words in (
        *awkward,
        "Simulated data",
        "sampled at 100 Hz",
        "Events per session",
        "pour tea",
        "imu.csv",
    ):
        assert words in page.text
    assert not re.search(f"Wilhelmina|SN-40417|Secret|{tmp_path.name}", page.text)
    code, _, errors = gazekin_command("report", study.path, "--out", path)
    assert code == 1 and "exists already" in errors


def test_a_report_marks_what_is_stale_and_states_the_values_used(study, telling, looker, tmp_path):
    kept.keep(study, events_of(telling, "pour tea", method="idt", dispersion=1.25))
    telling.annotate("task", 2, 3, "pour tea")
    broken = looker("broken")
    (study.path / broken.stream_entries["gaze"].file).unlink()
    outcome = write_report(study, tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert "Stale: what it used has changed since (annotations)" in text
    assert "I-DT dispersion 1.25°" in text and "during “pour tea”" in text
    assert list(outcome.failed) == ["broken"] and "broken: " in text and tmp_path.name not in text


@pytest.mark.parametrize("analysis", ANALYSES, ids=lambda analysis: analysis.name)
def test_every_analysis_words_its_methods(analysis, study):
    result = Result(analysis.name, analysis.title, vars(analysis.parameters()), ["a"], {}, [], "1.0", 0.0)
    text = result_paragraph(study, result, False)
    assert text.startswith(analysis.methods.partition("{")[0]) and "{" not in text
