"""Names, resampling, wrapping angles and headings."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gazekin.core.data.skeleton import Skeleton
from gazekin.core.methods import kinematics
from gazekin.core.methods.regression.bodies import skeleton_body, table_body
from gazekin.core.methods.regression.channels import column_channel, describes_gaze, part_of
from gazekin.core.methods.regression.features import describe
from gazekin.core.methods.regression.frames import Frames, body_signals
from gazekin.core.methods.regression.resample import frame_rotations, frame_values

GRID = np.arange(15, 285) / 30


@pytest.mark.parametrize(
    ("part", "names"),
    [
        ("head", "Head Neck1 mixamorig:Head jC1Head HMD"),
        ("trunk", "Hips Spine2 LowerBack Chest4 Pelvis L5 T12 jL5S1 torso"),
        ("arms", "LeftForeArm RightCollar jRightT4Shoulder lhand R_Elbow rhumerus RightUpperArm LeftHand"),
        ("legs", "LHipJoint RightUpLeg LeftHip jLeftKnee lfemur RightToeBase left_foot"),
        ("fingers", "LThumb RightHandIndex1 LeftHandRing2 LeftFingerBase"),
        ("other", "steering joint7"),
    ],
)
def test_parts_are_found_from_names(part, names):
    assert {name: part_of(name) for name in names.split()} == dict.fromkeys(names.split(), part)


def test_columns_are_split_into_joint_and_axis():
    channel = column_channel("lhand_pitch_deg", "deg")
    assert (channel.joint, channel.side, channel.axis, channel.quantity) == (
        "left hand",
        "left",
        "pitch",
        "angle",
    )
    assert column_channel("Right Knee Flexion (deg)", "deg").joint == "right knee"
    assert all(
        map(
            describes_gaze, ["gaze_dist_m", "LeftEye", "pupil_mm", "leye_x", "lefteye_y", "hit_x_m", "LookAt"]
        )
    )


def test_decimating_filters_out_what_would_alias_and_keeps_the_timing():
    times = np.arange(2400) / 240
    slow, fast = np.sin(2 * np.pi * times), np.sin(2 * np.pi * 29 * times)
    found = frame_values(times, np.column_stack([slow, fast]), GRID, 30.0)
    np.testing.assert_allclose(found[:, 0], np.sin(2 * np.pi * GRID), atol=0.003)
    assert np.abs(found[:, 1]).max() < 0.04


@pytest.mark.parametrize("rate", [10, 30, 72, 200])
def test_blinks_and_gaps_are_never_bridged(rate):
    times = np.arange(10 * rate) / rate
    times = times[(times < 6) | (times >= 6.5)]
    values = np.where((times >= 3) & (times < 3.2), np.nan, 5.0)[:, None]
    found = frame_values(times, values, GRID, 30.0)[:, 0]
    assert np.isnan(found[((GRID >= 3) & (GRID < 3.18)) | ((GRID >= 6) & (GRID < 6.48))]).all()
    assert (found[(GRID < 2.85) | (GRID > 6.6)] == 5).all()


@pytest.mark.parametrize("rate", [10, 30, 72, 200])
def test_a_frame_of_the_body_reads_nothing_from_beyond_the_next_frame(rate):
    times = np.arange(10 * rate) / rate
    for moment in (5.0, 5.01, 5.05):
        found = frame_values(times, (times > moment)[:, None] * 1.0, GRID, 30.0, causal=True)
        assert np.abs(found[moment >= GRID + 1 / 30]).max() < 1e-5


@pytest.mark.parametrize("rate", [10, 120])
def test_rotations_go_the_short_way_through_180_degrees(rate):
    times = np.arange(10 * rate) / rate
    turns = Rotation.from_euler("z", 40 * times[:, None], degrees=True).as_quat(canonical=True)
    found = Rotation.from_quat(frame_rotations(times, turns[:, None], GRID, 30.0)[:, 0])
    expected = Rotation.from_euler("z", 40 * (GRID[:, None] - max(1 / rate - 1 / 30, 0)), degrees=True)
    assert np.degrees((found * expected.inv()).magnitude()).max() < 0.01


def test_a_column_that_wraps_at_180_degrees_is_as_smooth_as_one_that_does_not():
    times = np.arange(720) / 72
    angle = 175 + 30 * np.sin(times)
    values = np.column_stack([angle, (angle + 180) % 360 - 180, np.radians(angle)])
    names = ["lhand_yaw_deg", "rhand_yaw_deg", "knee_rad"]
    _, body = table_body(times, values, names, ["deg", "deg", "rad"], GRID, 30.0)
    assert np.ptp(body - body[:, :1], axis=0).max() < 1e-3


def inputs_of(channels, body):
    frames = Frames.of(GRID, 30.0, np.zeros((len(GRID), 2)), body, channels)
    return np.hstack([body_signals(frames, "both").values, describe(frames).values])


def test_no_input_from_a_table_holds_the_heading_or_the_place_in_the_room(wander):
    names = [
        "head_yaw_deg",
        "head_pitch_deg",
        "head_x_m",
        "head_z_m",
        "rhand_x_m",
        "rhand_z_m",
        "gaze_dist_m",
    ]
    units, values = [name.rpartition("_")[2] for name in names], wander(300, 7)
    values[:, 4:6] = values[:, 2:4] + 0.01 * values[:, 4:6]
    here, there = (
        table_body(np.arange(300) / 30, each, names, units, GRID, 30.0)
        for each in (values, values + np.array([170, 0, 3, -2, 3, -2, 9]))
    )
    assert [channel.name for channel in here[0]] == names[:-1]
    np.testing.assert_allclose(inputs_of(*here), inputs_of(*there), atol=2e-3)


def test_no_input_from_a_skeleton_holds_them_either(wander):
    offsets = ((0, 0, 0), (0, 0, 0.6), (0.1, 0.3, 0.2), (0, 0, 0.1))
    skeleton = Skeleton(("Hips", "Head", "LeftHand", "LeftEye"), (-1, 0, 0, 1), offsets)
    turns, places = (
        kinematics.from_yaw_pitch_roll(wander(300, 12).reshape(300, 4, 3)),
        wander(300, 3)[:, None] / 50,
    )
    about = kinematics.from_yaw_pitch_roll([175, 0, 0])
    turned = turns.copy()
    turned[:, 0] = kinematics.multiply(about, turns[:, 0])
    here, there = (
        skeleton_body(skeleton, np.arange(300) / 30, skeleton.pack(*pose), GRID, 30.0)
        for pose in ((turns, places), (turned, kinematics.rotate(about, places) + 2))
    )
    assert not any("Eye" in channel.name for channel in here[0])
    ours = [
        Frames.of(GRID, 30.0, np.zeros((len(GRID), 2)), body, channels) for channels, body in (here, there)
    ]
    np.testing.assert_allclose(*(describe(each).values for each in ours), atol=0.01)
    np.testing.assert_allclose(*(body_signals(each.only(range(9))).values for each in ours), atol=0.01)


def test_a_lost_hand_loses_no_frame_but_a_lost_head_does(wander, frames_of):
    body = np.hstack([wander(100, 2), np.ones((100, 1))])
    body[10:20, 1], body[50:55, 0], body[70:80, 2] = np.nan, np.nan, 0
    frames = frames_of(np.zeros((100, 2)), body, ["head_pitch_deg", "lhand_x_m", "lhand_tracked"])
    assert list(np.flatnonzero(~frames.has_body)) == list(range(50, 55))
    assert list(np.flatnonzero(~frames.seen[:, 1])) == [*range(10, 20), *range(50, 55), *range(70, 80)]
