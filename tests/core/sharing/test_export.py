import csv
import gzip
import json
import shutil
import subprocess

import h5py
import numpy as np
import pandas as pd
import pytest

from gazekin.core.analyses.selection import Selection
from gazekin.core.importing.inputs import open_inputs
from gazekin.core.methods.kinematics import forward_kinematics
from gazekin.core.progress import Cancelled
from gazekin.core.sharing.export import FORMATS, export_data
from gazekin.core.sharing.privacy import Privacy
from gazekin.core.store.entries import GazeCorrection

AWKWARD = ("=1+1", "<b>x</b>", "Größe 眼")


def rows(path, delimiter=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def all_bytes(path):
    found = [each for each in (path, *path.rglob("*")) if each.is_file()]
    return b"".join(gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes() for f in found)


def test_csv_follows_the_correction_and_the_clock_and_leaves_the_source(
    study, telling, gazekin_command, tmp_path
):
    device, recorded = telling.gaze_device, telling.gaze.values.copy()
    with study.edit("Correct") as edit:
        correction = GazeCorrection((0.0,), (20.0,), (0.0,))
        edit.change(device, correction=correction, clock=device.clock.shifted(5, "by hand"))
    assert gazekin_command("export", study.path, "--out", tmp_path / "out")[0] == 0
    gaze, frames, events, notes = (
        pd.read_csv(tmp_path / "out" / "S1" / f"{name}.csv")
        for name in ("gaze", "egovideo frames", "events", "annotations")
    )
    assert np.allclose(gaze.x_px, recorded[:, 0] + 20) and np.allclose(gaze.time_s, 5 + np.arange(400) / 100)
    assert np.allclose(gaze.x_deg, np.degrees(np.arctan((gaze.x_px - 500) * 0.4 / 600)), atol=1e-4)
    assert np.allclose(events[events.label == "fixation"].x_px, [320, 420, 520, 620], atol=1)
    assert frames.iloc[75].tolist() == pytest.approx([75, 5 + 3.0, 2.5])
    assert notes[notes.tier == "task"].start_s.tolist() == [6.0]
    assert np.array_equal(telling.recorded(telling.stream_entries["gaze"]).values, recorded)


def test_labels_select_the_time(study, telling, looker, gazekin_command, tmp_path):
    looker("S2")
    telling.annotate("task", 3.0, 3.5, "drink")
    code, _, errors = gazekin_command("export", study.path, "--out", tmp_path / "out", "--during", "pour tea")
    assert code == 0 and "S2 is left out" in errors
    assert np.allclose(pd.read_csv(tmp_path / "out/S1/gaze.csv").time_s, np.arange(100, 200) / 100)
    assert pd.read_csv(tmp_path / "out/S1/egovideo frames.csv").frame.tolist() == list(range(25, 50))
    export_data(Selection((telling,), "pour tea"), tmp_path / "out", "annotations")
    for name in ("S1/annotations.csv", "annotations.csv"):
        assert [row["label"] for row in rows(tmp_path / "out" / name)] == ["pour tea"]


def test_annotations_follow_undo_and_are_clipped_at_the_end(study, looker, tmp_path):
    session = looker("S1")
    ids = [session.annotate("task", *times) for times in ((0, 1), (1, 2), (2, 4.004))]
    session.remove_annotations(ids[0])
    study.history.undo()
    study.history.redo()
    export_data(Selection((session,)), tmp_path / "out")
    table = pd.read_csv(tmp_path / "out/S1/annotations.csv")
    assert table.duration_s.tolist() == pytest.approx([1, 1.99]) and table.clipped.tolist() == [False, True]


@pytest.mark.parametrize("format", [*FORMATS, "pack"])
def test_nothing_private_leaves_unasked(format, study, telling, gazekin_command, tmp_path):
    with study.edit("A later version") as edit:
        edit.change(telling.gaze_device, gaze_delay_s=0.01)
    assert gazekin_command("export", study.path, "--out", tmp_path / "out", "--format", format)[0] == 0
    written = all_bytes(tmp_path / "out")
    assert b"pour tea" in written
    assert [
        word for word in ("Wilhelmina", "SN-40417", "Secret", tmp_path.name) if word.encode() in written
    ] == []


@pytest.mark.parametrize("format", ["csv", "hdf5", "pack"])
def test_private_details_come_when_asked(format, study, telling, gazekin_command, tmp_path):
    gazekin_command("export", study.path, "--out", tmp_path / "out", "--format", format, "--private")
    assert b"Wilhelmina" in all_bytes(tmp_path / "out")


def test_scrubbing_keeps_the_rest_of_a_sentence(study, telling):
    privacy = Privacy(study)
    assert privacy.text(telling.devices[0].warnings[0]) == (
        "imu.csv of (left out) is cut short, as (left out) stopped at 30 deg/s."
    )
    for harmless in ("<b>x</b> and <i>y</i>", "left/right/up", "3 / 4 / 5", "°/s and m/s"):
        assert privacy.text(harmless) == harmless
    assert privacy.label("Wilhelmina sits", telling.id) == "(left out) sits"
    assert privacy.label("Wilhelmina sits", "another session") == "Wilhelmina sits"


@pytest.mark.parametrize("format", ["csv", "hdf5", "bids", "elan", "pack"])
def test_a_damaged_session_is_named_and_the_rest_go(format, study, looker, gazekin_command, tmp_path):
    sessions = [looker(name) for name in ("first", "broken", "last")]
    for session in sessions:
        session.annotate("task", 0, 1, f"label of {session.name}")
    file = study.path / sessions[1].stream_entries["gaze"].file
    content = bytearray(file.read_bytes())
    content[-100] ^= 0xFF
    file.write_bytes(content)
    code, _, errors = gazekin_command("export", study.path, "--out", tmp_path / "out", "--format", format)
    assert code == 1 and "broken:" in errors and "Traceback" not in errors
    written = all_bytes(tmp_path / "out")
    assert [f"label of {session.name}".encode() in written for session in sessions] == [True, False, True]


@pytest.mark.parametrize("format", ["csv", "hdf5", "bids", "textgrid"])
def test_nothing_is_replaced_unasked(format, study, telling, gazekin_command, tmp_path):
    words = ("export", study.path, "--out", tmp_path / "out", "--format", format)
    gazekin_command(*words)
    before = all_bytes(tmp_path / "out")
    telling.annotate("task", 2, 3, "newer")
    code, _, errors = gazekin_command(*words)
    assert code == 1 and "--overwrite" in errors and all_bytes(tmp_path / "out") == before
    assert gazekin_command(*words, "--overwrite")[0] == 0 and b"newer" in all_bytes(tmp_path / "out")


def test_cancelling_leaves_nothing(study, looker, tmp_path):
    def progress(share, text):
        if share > 0.6:
            raise Cancelled

    with pytest.raises(Cancelled):
        export_data(Selection((looker("a"), looker("b"))), tmp_path / "out", progress=progress)
    assert not (tmp_path / "out").exists()


def test_awkward_text_stays_text(study, looker, tmp_path):
    names, out = (*AWKWARD, "<b>X</b>", "../up"), tmp_path / "Größe 眼" / "Тест 1"
    for name in names:
        looker(name, simulated=True).annotate(name, 0, 1, name, name)
    for format in ("csv", "hdf5", "bids"):
        export_data(Selection(tuple(study.sessions)), out / format, format)
    guarded = ["'=1+1", *names[1:]]
    listed = rows(out / "csv/sessions.csv")
    assert [row["session"] for row in listed] == guarded
    assert len({folder.name.lower() for folder in (out / "csv").iterdir() if folder.is_dir()}) == len(names)
    for row in listed:
        (note,) = rows(out / "csv" / row["folder"].removeprefix("'") / "annotations.csv")
        assert (
            note["tier"] == note["label"] == note["comment"] == row["session"] and note["simulated"] == "true"
        )
    with h5py.File(out / "hdf5") as file:
        assert [group["annotations/label"].asstr()[0] for group in file.values()] == list(names)
        assert all(group.attrs["simulated"] for group in file.values())
    labels = [rows(path, "\t")[0]["trial_type"] for path in (out / "bids").rglob("*_events.tsv")]
    assert sorted(labels) == sorted(guarded)
    assert all(path.name.isascii() for path in (out / "bids").rglob("*"))
    assert "simulated" in json.loads((out / "bids/dataset_description.json").read_bytes())["Name"]


def test_a_selection_with_a_gap_opens_again_as_csv_and_bids(looker, tmp_path):
    session = looker("S1")
    for start in (0.5, 3.0):
        session.annotate("task", start, start + 0.5, "pour")
    wanted = session.gaze.rows(np.r_[50:100, 300:350])
    for format, inside in (("csv", "S1/gaze.csv"), ("bids", "sub-S1/ses-S1/beh")):
        export_data(Selection((session,), "pour"), tmp_path / format, format)
        gaze = open_inputs([tmp_path / format / inside])[0].sessions[0].gaze
        assert np.allclose(gaze.times, wanted.times)
        assert np.allclose(
            gaze.values,
            wanted.values if gaze.unit == "px" else session.screen.to_degrees(wanted.values),
            atol=1e-4,
        )


def test_two_hours_at_200_hz(looker, tmp_path):
    export_data(Selection((looker("long", 7200, 200),)), tmp_path / "out")
    assert (tmp_path / "out/long/gaze.csv").read_bytes().count(b"\n") == 1 + 1_440_000


def test_hdf5_holds_the_very_numbers_and_the_derived_streams(demo, tmp_path):
    session = demo.session("S01 kitchen")
    export_data(Selection((session,)), tmp_path / "all.h5", "hdf5")
    with h5py.File(tmp_path / "all.h5") as file:
        home = file["S01 kitchen"]
        assert {"head pose", "3D gaze", "body angles", "events", "egovideo frames"} <= set(home)
        assert np.array_equal(home["gaze/x_px"], session.gaze["x"], equal_nan=True)
        assert np.array_equal(home["body/time_s"], session.streams["body"].times)


def test_bids_opens_again_in_step(demo, tmp_path):
    from gazekin.core.analyses.gaze_signal import gaze_degrees

    export_data(Selection(tuple(demo.sessions)), tmp_path / "bids", "bids")
    again, errors = open_inputs([tmp_path / "bids"])
    assert not errors and len(again.sessions) == len(demo.sessions)
    ours, theirs = (
        demo.session("S01 kitchen"),
        next(each for each in again.sessions if each.scenario == "kitchen"),
    )
    zero = float(rows(tmp_path / "bids/sub-S01/sub-S01_sessions.tsv", "\t")[0]["zero_s"])
    assert np.allclose(theirs.gaze.times + zero, ours.gaze.times, atol=1e-5)
    seen = np.isfinite(theirs.gaze.values[:, 0])
    assert seen.mean() > 0.8 and np.allclose(gaze_degrees(theirs)[seen], gaze_degrees(ours)[seen], atol=1e-3)
    (body,), (read,) = ours.streams_of("skeleton"), theirs.streams_of("skeleton")
    assert np.allclose(read.times + zero, body.times, atol=1e-5)
    assert np.allclose(
        *(forward_kinematics(each.skeleton, each.values)[0] for each in (body, read)), atol=1e-4
    )
    task, events = ours.tiers["task"], theirs.tiers["events"]
    assert events.starts[events.labels == task.labels[0]][0] + zero == pytest.approx(task.starts[0])
    viewed, viewed_again = (
        demo.sessions[-1],
        next(each for each in again.sessions if each.subject == demo.sessions[-1].subject),
    )
    assert viewed_again.screen.px_per_deg == pytest.approx(viewed.screen.px_per_deg)


@pytest.mark.skipif(not shutil.which("bids-validator-deno"), reason="bids-validator-deno is not on PATH")
def test_bids_passes_the_validator(demo, tmp_path):
    for name in AWKWARD:
        demo.sessions[0].annotate(name, 1, 2, name, 'a "tab"\tand a\nline')
    export_data(Selection(tuple(demo.sessions)), tmp_path / "bids", "bids")
    command = [shutil.which("bids-validator-deno"), tmp_path / "bids", "--format", "json"]
    issues = json.loads(subprocess.run(command, capture_output=True).stdout)["issues"]["issues"]
    assert [issue for issue in issues if issue["severity"] == "error"] == []
