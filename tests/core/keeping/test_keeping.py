import shutil

import numpy as np
import pytest

import gazekin
from gazekin.core.data.recording import VideoSource
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.errors import GazekinError
from gazekin.core.keeping.check import check, repair
from gazekin.core.keeping.erase import erase, plan_erasure
from gazekin.core.keeping.merge import merge
from gazekin.core.keeping.relink import missing_media, relink


@pytest.fixture
def imported(study, tmp_path, gazekin_command):
    """Two subjects, each from a table."""
    for number, subject in enumerate(("Withdrawn", "Staying")):
        rows = [f"{i / 100},{number + i // 50},{np.sin(i) / 50}" for i in range(500)]
        (table := tmp_path / f"take {subject}.csv").write_text("\n".join(["time_s,x_deg,y_deg", *rows]))
        assert gazekin_command("import", study.path, table, "--subject", subject)[0] == 0
    study.refresh()
    return study


@pytest.fixture
def copies(imported, tmp_path):
    """The first session here and in a copy that another coder has, with the id of an annotation in both."""
    shared = imported.sessions[0].annotate("task", 0, 1, "shared")
    theirs = gazekin.open_study(shutil.copytree(imported.path, tmp_path / "copy"), coder="other")
    return imported.sessions[0], theirs.sessions[0], shared


def test_one_relink_finds_the_moved_videos_of_every_session(study, add_session, tmp_path):
    (media := tmp_path / "media").mkdir()
    for name, shade in (("a", 40), ("b", 200)):
        with VideoWriter(media / f"{name}.mp4", (64, 48), 10) as writer:
            for _ in range(5):
                writer.write(np.full((48, 64, 3), shade, np.uint8))
        add_session(name, videos=(VideoSource("ego", "ego", (media / f"{name}.mp4",)),)).annotate(
            "task", 0, 0.2, name
        )
    alone = gazekin.open_study(shutil.copytree(study.path, tmp_path / "elsewhere" / "study"))
    assert missing_media(alone) == []

    moved = media.rename(tmp_path / "moved")
    (moved / "b.mp4").rename(moved / "renamed.mp4")
    assert [len(session.tiers["task"]) for session in study.sessions] == [1, 1]
    assert ["relink" in finding.remedy for finding in check(study.path)] == [True, True]
    assert relink(study, tmp_path) == (2, [])
    assert [session.egovideo.frame(2).mean() for session in study.sessions] == pytest.approx([40, 200], abs=3)


def test_a_changed_byte_in_a_stream_is_found_and_repaired_from_the_source(imported):
    session = imported.sessions[0]
    session.annotate("task", 0, 1, "kept")
    before, path = session.gaze.values.copy(), imported.path / session.stream_entries["gaze"].file
    content = bytearray(path.read_bytes())
    content[content.index(before.tobytes()) + 40] ^= 1
    path.write_bytes(content)
    assert [session.name in finding.problem for finding in check(imported.path)] == [True]
    assert repair(imported.path) == []
    again = gazekin.open_study(imported.path).sessions[0]
    assert np.array_equal(again.gaze.values, before) and len(again.tiers["task"]) == 1


def test_a_damaged_catalogue_goes_back_to_its_automatic_backup(imported, gazekin_command):
    imported.sessions[0].annotate("task", 0, 1, "kept")
    imported.close()
    imported.file.write_bytes(imported.file.read_bytes()[:5000])
    code, output, _ = gazekin_command("check", imported.path)
    assert code == 1 and "--repair" in output
    assert gazekin_command("check", imported.path, "--repair")[0] == 0
    assert gazekin.open_study(imported.path).sessions[0].tiers["task"].labels.tolist() == ["kept"]


def test_merging_joins_both_sides_and_can_be_repeated(copies):
    mine, theirs, shared = copies
    mine.change_annotation(shared, end=1.5)
    theirs.change_annotation(shared, label="renamed")
    added = theirs.annotate("task", 2, 3, "theirs", coder="other")
    spare = theirs.annotate("task", 4, 5, "spare", coder="other")
    assert merge(mine.study, theirs.study.path).conflicts == []
    assert list(mine.tiers["task"]) == [(0, 1.5, "renamed")]
    assert mine.tiers["task (other)"].labels.tolist() == ["theirs", "spare"]
    assert merge(mine.study, theirs.study.path).changes == 0

    theirs.change_annotation(added, label="corrected")
    theirs.remove_annotations(spare)
    assert merge(mine.study, theirs.study.path).conflicts == []
    assert list(mine.tiers["task (other)"]) == [(2, 3, "corrected")]


def test_a_conflict_keeps_both_versions(copies):
    mine, theirs, shared = copies
    mine.change_annotation(shared, label="mine")
    theirs.change_annotation(shared, label="theirs")
    assert len(merge(mine.study, theirs.study.path).conflicts) == 1
    assert sorted(mine.tiers["task"].labels) == ["mine", "theirs"]
    assert merge(mine.study, theirs.study.path).changes == 0


def test_a_session_that_the_copy_removed_stays_where_it_was_worked_on(copies):
    mine, theirs, _ = copies
    theirs.study.remove(theirs.study.sessions)
    mine.annotate("task", 2, 3, "new")
    merge(mine.study, theirs.study.path)
    assert mine.study.sessions == [mine]
    assert mine.tiers["task"].labels.tolist() == ["shared", "new"] and len(mine.gaze) == 500


def test_an_unrelated_study_is_not_merged(imported, tmp_path):
    with pytest.raises(GazekinError, match="not a copy"):
        merge(imported, gazekin.Study.create(tmp_path / "unrelated").path)


def test_erasing_leaves_no_byte_of_the_subject_and_keeps_the_others(imported, tmp_path):
    withdrawn, staying = imported.sessions
    withdrawn.remove_annotations(withdrawn.annotate("task", 0, 1, "Withdrawn secret"))
    staying.annotate("task", 0, 1, "other label")
    imported.set_subject_fields("Withdrawn", {"hand": "left"})
    gazekin.keep(imported, gazekin.run("events", imported))
    gazekin.keep(imported, gazekin.run("events", staying))
    (imported.cache_folder("crops") / "crop").write_text("Withdrawn")
    imported.backups.flush()
    window = gazekin.open_study(imported.path)
    assert len(window.sessions) == 2

    erasure = plan_erasure(imported, "Withdrawn")
    assert erasure.outside == [tmp_path / "take Withdrawn.csv"]
    erase(imported, erasure)
    stored = [path for path in imported.path.rglob("*") if path.is_file()]
    assert [path for path in stored if b"Withdrawn" in path.read_bytes()] == []
    assert [len(list(imported.path.glob(f"{folder}/*"))) for folder in ("streams", "results", "backups")] == [
        1,
        1,
        1,
    ]
    assert [session.subject for session in window.sessions] == ["Staying"]
    assert imported.history.undo() is None
    imported.history.restore(3)
    assert [session.subject for session in imported.sessions] == ["Staying"]
    assert check(imported.path) == [] and (tmp_path / "take Withdrawn.csv").exists()


def test_erasing_needs_confirmation(imported, gazekin_command):
    code, _, error = gazekin_command("erase", imported.path, "Withdrawn")
    assert code == 1 and "--yes" in error and len(imported.sessions) == 2
