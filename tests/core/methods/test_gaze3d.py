import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gazekin.core.errors import MissingData
from gazekin.core.methods import gaze3d

EYES = np.array([[0, 0.03, 0], [0, -0.03, 0]])


def degrees_apart(quaternion, rotation):
    return np.degrees((Rotation.from_quat(quaternion) * rotation.inv()).magnitude())


def test_rays_meet_at_their_target():
    targets = np.random.default_rng(0).uniform((0.3, -1, -1), (4, 1, 1), (50, 3))
    points, depths = gaze3d.meeting_points(np.tile(EYES, (50, 1, 1)), targets[:, None] - EYES)
    assert points == pytest.approx(targets, abs=1e-8)
    assert depths == pytest.approx(np.linalg.norm(targets, axis=1))


def test_skew_rays_give_the_midpoint_of_their_closest_approach():
    origins = EYES + np.array([[0, 0, 0.01], [0, 0, -0.03]])
    points, _ = gaze3d.meeting_points(origins[None], np.array([[[1, -0.03, 0], [1, 0.03, 0]]]))
    assert points[0] == pytest.approx((1, 0, -0.01))


@pytest.mark.parametrize(
    "right", [(1, 0, 0), (1, -0.05, 0), (1, 1e-5, 0), (1, 0, 0.05), (np.nan, 0, 0), (0, 0, 0)], ids=str
)
def test_parallel_diverging_or_lost_rays_have_no_point(right):
    points, depths = gaze3d.meeting_points(EYES[None], np.array([[(1.0, 0, 0), right]]))
    assert np.isnan(points).all() and np.isnan(depths).all()


def test_a_cluster_is_found_from_any_three_markers():
    shape = np.array([[0.1, 0.05, 0], [0.1, -0.05, 0], [-0.1, 0.06, 0.02], [-0.1, -0.06, 0]])
    turn = Rotation.from_euler("zyx", (70, -20, 10), degrees=True)
    markers = np.tile(turn.apply(shape) + np.array([1, 2, 3]), (3, 1, 1))
    markers[1, 0] = markers[2, :2] = np.nan
    places, rotations = gaze3d.cluster_pose(shape, markers)
    assert places[:2] == pytest.approx(np.array([[1, 2, 3]] * 2))
    assert degrees_apart(rotations[:2], turn).max() < 1e-6
    assert np.isnan(places[2]).all()


def test_the_gyroscope_gives_a_planted_mount_despite_outliers():
    random, mount = np.random.default_rng(1), Rotation.from_euler("zyx", (5, -12, 3), degrees=True)
    head = random.normal(0, (10, 30, 60), (2000, 3))
    glasses = mount.inv().apply(head) + random.normal(0, 1, head.shape)
    glasses[::20] = random.normal(0, 300, (100, 3))
    assert degrees_apart(gaze3d.mount_from_gyroscope(glasses, head)[0], mount) < 0.2


def test_one_axis_of_turning_or_unrelated_turning_is_refused():
    random = np.random.default_rng(2)
    only_yaw = random.normal(0, 60, (500, 1)) * (0, 0, 1)
    with pytest.raises(MissingData, match="turn and to nod"):
        gaze3d.mount_from_gyroscope(only_yaw, only_yaw)
    with pytest.raises(MissingData, match="Synchronise"):
        gaze3d.mount_from_gyroscope(*random.normal(0, 60, (2, 500, 3)))


@pytest.mark.parametrize("angles", [(4, -10, 2), (150, 20, -30)])
def test_the_eyes_give_a_planted_mount(angles):
    random, mount = np.random.default_rng(3), Rotation.from_euler("zyx", angles, degrees=True)
    times = np.arange(0, 120, gaze3d.EYE_STEP_S)
    facing = Rotation.from_euler(
        "ZY", np.column_stack([20 * np.sin(2 * times), 12 * np.sin(3.1 * times)]), degrees=True
    )
    places = facing.apply((0.1, 0, 0.08))
    targets = np.repeat(random.uniform((0.8, -0.5, -0.5), (3, 0.5, 0.3), (200, 3)), 6, axis=0)
    offsets = facing.inv().apply(targets - places)
    distances = np.linalg.norm(offsets, axis=1)
    heads = (facing * mount.inv()).as_quat()
    found, _ = gaze3d.mount_from_eyes(offsets / distances[:, None], 1 / distances, places, heads)
    assert degrees_apart(found, mount) < 1
