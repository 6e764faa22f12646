import numpy as np
import pytest

from gazekin.core.methods import glove

INDEX_KNUCKLE, INDEX_TIP, THUMB_TIP = 5, 8, 4


def posed(side="right", **angles):
    row = [angles.get(name.replace(" ", "_"), 0.0) for name in glove.SENSORS]
    return glove.hand_points(np.array([row]), side)[0]


def test_bending_a_knuckle_by_a_right_angle_points_the_finger_into_the_palm():
    flat, bent = posed(), posed(index_MCP=90)
    length = flat[INDEX_TIP, 0] - flat[INDEX_KNUCKLE, 0]
    assert bent[INDEX_TIP] - bent[INDEX_KNUCKLE] == pytest.approx((0, 0, -length))
    assert bent[9:] == pytest.approx(flat[9:])


@pytest.mark.parametrize(("side", "outwards"), [("left", 1), ("right", -1)])
def test_in_a_t_pose_the_thumb_is_in_front_and_the_palm_is_down(side, outwards):
    frame = glove.rest_frame(np.array([0.0, outwards, 0]), side)
    points = posed(side, thumb_spread=45, index_MCP=60) @ frame.T
    assert points[THUMB_TIP, 0] > 0.05 and points[INDEX_TIP, 2] < -0.05 and outwards * points[12, 1] > 0.15


def test_a_glove_of_18_sensors_bends_its_fingertips_with_the_middle_joints():
    readings = np.full((1, 18), 100.0)
    readings[0, glove.LAYOUTS[18].index("ring PIP")] = 220
    angles = dict(
        zip(glove.SENSORS, glove.to_angles(readings, np.full(18, 0.5), np.full(18, 100))[0], strict=True)
    )
    assert {name: angle for name, angle in angles.items() if angle} == {"ring PIP": 60, "ring DIP": 40}


def test_a_first_guess_covers_the_everyday_range_and_survives_a_stuck_sensor():
    readings = np.repeat([[40.0] * 22, [200.0] * 22, [np.nan] * 22], 50, axis=0)
    readings[:, 3] = 7
    angles = glove.to_angles(readings, *glove.first_guess(readings, "raw"))
    assert angles[[0, 50], glove.SENSORS.index("index PIP")] == pytest.approx(glove.RANGES_DEG["index PIP"])
    assert np.isfinite(angles[:100]).all()
