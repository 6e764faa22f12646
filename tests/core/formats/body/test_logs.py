"""Pen traces, glove logs and VR logs."""

import numpy as np
import pandas as pd
import pytest

from gazekin.core.methods import kinematics


@pytest.mark.parametrize(
    ("name", "count", "seconds", "first", "strokes"),
    [
        ("02_Kind.txyp", 1027, 27.909, [326, 274], 3),
        ("90.eptxyp", 13783, 898.238, [3103, 1759], 498),
        ("VP4_Maschine.txyp", 489, 5.397, [362, 628], 7),
        ("session.txyp", 1860, 21.342, [342, 305], 8),
    ],
)
def test_real_pen_traces(data, opened, name, count, seconds, first, strokes):
    pen = opened(data / "screen/vendor/pen" / name).streams["pen"]
    down = pen["pressure"] > 0
    assert (len(pen), pen.values[down][0, :2].tolist()) == (count, first)
    assert (
        pen.duration_s == pytest.approx(seconds, abs=1e-3)
        and np.sum(np.diff(down, prepend=0) == 1) == strokes
    )


def test_pen_trials(tmp_path, opened):
    notes = "!TRIAL_CV_LABELS Word DV_TRIAL_START DV_TRIAL_END\n!TRIAL_CV_VALUES tea 1000 1500\n"
    (tmp_path / "words.txyp").write_text(f"T\tX\tY\tP\n{notes}1000\t512,25\t2\t0\t\n1010\t513,5\t2\t9\t\n")
    recording = opened(tmp_path / "words.txyp")
    assert recording.streams["pen"]["x"].tolist() == [512.25, 513.5] and list(recording.tiers["trials"]) == [
        (0, 0.5, "tea")
    ]


@pytest.mark.parametrize(
    ("name", "count", "seconds", "first"), [("04*", 276, 4.602, -0.76032), ("02*", 2131, 35.49, -0.68112)]
)
def test_real_gloves(data, opened, name, count, seconds, first):
    glove = opened(next((data / "wearable/cyberglove").glob(name))).streams["glove"]
    assert (glove.values.shape, glove.unit, glove.values[0, 0]) == ((count, 23), "rad", first)
    assert glove.duration_s == pytest.approx(seconds)


def test_glove_across_midnight(tmp_path, opened):
    times = ("2020 12 31 23 59 59.990", "2021 01 01 00 00 00.010", "2021 01 01 00 00 00.030")
    (tmp_path / "glove.txt").write_text("".join(f"{time} 1{' 120' * 22}\n" for time in times))
    glove = opened(tmp_path / "glove.txt").streams["glove"]
    assert np.allclose(glove.times, [0, 0.02, 0.04]) and (len(glove.channels), glove.unit) == (22, "raw")


@pytest.mark.parametrize(
    ("name", "heads", "hits"), [("AQQPS_0_3", 21607, 20161), ("T6MS9_3_0", 18001, 17587)]
)
def test_raw_vr_logs_give_the_angles_of_the_derived_tables(data, opened, name, heads, hits):
    streams = opened(data / "wearable/cafe_vr_raw" / name).streams
    gaze, body = streams["gaze"], streams["skeleton"]
    assert (len(body), len(gaze)) == (heads, hits)
    table = pd.read_csv(next((data / "wearable/cafe_vr_tables").glob(f"{name}.*")))
    angles = kinematics.joint_angles(body.skeleton, body.values[-len(table) :])[:, 0]
    assert np.allclose(angles[:, 1], table.head_pitch_deg, atol=0.02)
    assert np.allclose(np.diff(angles[:, 0]), np.diff(table.head_yaw_deg), atol=0.05)
    ours = gaze.values[(gaze.times >= body.times[-len(table)]) & np.isfinite(gaze["x"])]
    assert np.allclose(ours, table[["gaze_az_deg", "gaze_el_deg"]].dropna(), atol=0.02)
    assert np.isfinite(body["LeftHand.x"][-len(table) :]).mean() == pytest.approx(
        table.lhand_tracked.mean(), abs=0.01
    )


def test_vr_logs_with_vectors_in_brackets(data, opened):
    recording = opened(data / "wearable/queue_vr_raw/1AH4W_NO_WAIT/EyeGazeLog_NO_WAIT.csv.gz")
    gaze, body = recording.streams["gaze"], recording.streams["skeleton"]
    assert len(gaze) == len(body) == 5576 and "no eye movement" in recording.warnings
    place, turn = kinematics.joint_pose(body.skeleton, body.values[:1], 0)
    hit = place + kinematics.rotate(turn, kinematics.FORWARD) * recording.streams["gaze distance"].values[0]
    assert np.allclose(hit, [6.6531, 4.3462, 0.3643], atol=1e-3)


def test_vr_gaze_is_in_the_turned_head(tmp_path, opened):
    """The head faces Unity's +x, and the eye looks 45° up."""
    rows = {"Head": "posX,posY,posZ,rotX,rotY,rotZ", "EyeGaze": "objectName,posX,posY,posZ"}
    values = {"Head": "0,1,0,0,90,0", "EyeGaze": "cup,2,3,0.032"}
    for name, header in rows.items():
        samples = "".join(f"{10**9 + frame * 10**7},0,{values[name]},\n" for frame in range(4))
        (tmp_path / f"{name}.csv").write_text(f"timeStampNs,gameTime,{header},\n{samples}")
    recording = opened(tmp_path)
    assert (
        np.allclose(recording.streams["gaze"].values, (0, 45))
        and "left hand, right hand" in recording.warnings
    )
    assert list(recording.tiers["gazed object"]) == [(0, 0.04, "cup")]
