import gzip
import json

import numpy as np
import pytest

from gazekin.core.errors import ReadError
from gazekin.core.importing import inputs
from gazekin.core.methods import kinematics


def put(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = ("\t".join(map(str, row)) + "\n" for row in contents)
    text = json.dumps(contents) if isinstance(contents, dict) else "".join(rows)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


def test_real_eye_tracking(data, opened):
    recording = opened(data / "screen/vendor/bids")
    gaze = recording.streams["gaze"]
    assert (len(gaze), gaze.duration_s, gaze.unit, recording.subject) == (51, 5.0, "px", "EP10")
    assert np.allclose(gaze.values[0], (85.09291, 81.88975)) and len(recording.tiers["fixations"]) == 3


@pytest.fixture
def eyes(tmp_path):
    put(tmp_path / "dataset_description.json", {})
    shared = {
        "PhysioType": "eyetrack",
        "SamplingFrequency": 100,
        "StartTime": -0.5,
        "x_coordinate": {"Units": "pixel"},
    }
    put(
        tmp_path / "task-look_physio.json",
        {**shared, "Columns": ["timestamp", "x_coordinate", "y_coordinate"]},
    )
    screen = {"ScreenResolution": [800, 600], "ScreenSize": [0.4, 0.3], "ScreenDistance": 0.6}
    put(
        tmp_path / "task-look_events.json",
        {"StimulusPresentation": {**screen, "ScreenOrigin": ["bottom", "left"]}},
    )
    folder = tmp_path / "sub-01/beh"
    for number, side, x in ((1, "right", 110), (2, "left", 100)):
        stem = f"sub-01_task-look_recording-eye{number}_physio"
        put(folder / f"{stem}.json", {"RecordedEye": side})
        put(
            folder / f"{stem}.tsv.gz",
            [(7000 + 10 * row, "n/a" if row == number else x, 50) for row in range(100)],
        )
    put(
        folder / f"{stem}events.json",
        {"Columns": ["onset", "duration", "trial_type"], "OnsetSource": "timestamp"},
    )
    put(folder / f"{stem}events.tsv.gz", [(7200, 0.095, "blink")])
    put(folder / "sub-01_task-look_events.tsv", [("onset", "duration", "trial_type"), (0, 0.25, "cue")])
    return folder


def test_two_eyes_with_inherited_sidecars(eyes, opened):
    recording = opened(eyes.parent.parent)
    gaze = recording.streams["gaze"]
    assert gaze.values[:3].tolist() == [[105, 550], [100, 550], [110, 550]] and gaze.rate_hz == pytest.approx(
        100
    )
    assert np.isnan(recording.streams["gaze left"]["x"]).sum() == 11 and recording.screen.distance_mm == 600
    assert list(recording.tiers["events"]) == [(0.5, 0.75, "cue")]
    assert recording.tiers["blinks left"].starts[0] == pytest.approx(0.2)


def test_each_run_is_a_recording(eyes):
    for path in list(eyes.glob("*eye1_physio.*")):
        path.with_name(path.name.replace("_recording", "_run-2_recording")).write_bytes(path.read_bytes())
    assert len(inputs.read(*inputs.find(eyes))) == 2


def test_a_table_without_its_sidecar_says_so(tmp_path, opened):
    put(tmp_path / "sub-01_task-a_recording-eye1_physio.tsv.gz", [(0, 1, 2)])
    with pytest.raises(ReadError, match="No sidecar"):
        opened(tmp_path)


def test_motion_of_two_systems_in_their_own_axes(tmp_path, opened):
    folder, header = (
        tmp_path / "sub-01/motion",
        ("name", "component", "type", "tracked_point", "units", "reference_frame"),
    )
    stems = [f"sub-01_task-walk_tracksys-{system}" for system in ("vr", "foot")]
    head = [
        (kind + axis, axis, kind, "Head", unit, "room")
        for kind, unit in (("POS", "cm"), ("ORNT", "deg"))
        for axis in "xyz"
    ]
    put(folder / f"{stems[0]}_channels.tsv", [header, *head, ("t", "n/a", "LATENCY", "n/a", "s", "n/a")])
    unity = {"SpatialAxes": "RSA", "RotationOrder": "ZXY", "RotationRule": "left-hand"}
    put(folder / f"{stems[0]}_channels.json", {"reference_frame": {"Levels": {"room": unity}}})
    put(folder / f"{stems[0]}_motion.tsv", [(10, 170, 200, 20, 90, 0, time) for time in (0, 0.011, 0.025)])
    put(
        folder / f"{stems[1]}_channels.tsv",
        [header, *((axis, axis, "POS", "Foot", "m", "n/a") for axis in "xyz")],
    )
    put(folder / f"{stems[1]}_motion.json", {"SamplingFrequency": 50, "MissingValues": "-999"})
    put(folder / f"{stems[1]}_motion.tsv", [(1, 2, 3), (-999, -999, -999)])
    scans = [
        (f"motion/{stem}_motion.tsv", f"2024-01-01T10:00:0{second}")
        for stem, second in zip(stems, ("0", "1.5"), strict=True)
    ]
    put(folder.parent / "sub-01_scans.tsv", [("filename", "acq_time"), *scans])
    streams = opened(folder).streams
    body, foot = streams["vr skeleton"], streams["foot markers"]
    place, turn = kinematics.joint_pose(body.skeleton, body.values, 0)
    assert np.allclose(place, (2, -0.1, 1.7)) and np.allclose(
        kinematics.yaw_pitch_roll(turn), (90, -20, 0), atol=1e-3
    )
    assert np.allclose(body.times, [0, 0.011, 0.025]) and np.allclose(foot.times, [1.5, 1.52])
    assert np.isnan(foot.values[1]).all()
