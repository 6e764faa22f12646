import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from gazekin.core.data.geometry import to_angles
from gazekin.core.data.skeleton import Skeleton
from gazekin.core.methods import kinematics as k

FIRST, SECOND = Rotation.random(50, rng=1), Rotation.random(50, rng=2)
ARM = Skeleton(
    ("root", "upper", "lower", "other", "loose"),
    (-1, 0, 1, 0, -1),
    ((0, 0, 0), (0, 0, 1), (0.3, 0, 0), (0, 0.2, 0), (0, 0, 0)),
    moving=(0, 3, 4),
    tips=((2, (0.1, 0, 0)),),
)


def same(quaternions, rotation):
    return np.allclose(Rotation.from_quat(quaternions).as_matrix(), rotation.as_matrix(), atol=1e-6)


def test_arithmetic_matches_scipy():
    first, second, vectors = FIRST.as_quat(), SECOND.as_quat(), SECOND.as_rotvec()
    assert same(k.multiply(first, second), FIRST * SECOND)
    assert same(k.inverse(first), FIRST.inv())
    assert np.allclose(k.rotate(first, vectors), FIRST.apply(vectors))
    assert np.allclose(k.to_matrix(first), FIRST.as_matrix())
    assert same(k.from_matrix(FIRST.as_matrix()), FIRST)
    assert same(k.from_matrix(np.diag([-1, -1, 1])), Rotation.from_euler("z", np.pi))
    assert np.allclose(k.to_rotation_vector(first), FIRST.as_rotvec(degrees=True))
    assert same(k.from_rotation_vector(FIRST.as_rotvec(degrees=True)), FIRST)
    assert same(k.slerp(first[0], first[1], [0.2, 0.9]), Slerp([0, 1], FIRST[:2])([0.2, 0.9]))


@pytest.mark.parametrize("axes", ["xyz", "zxy", "yxz", "zyx", "xzy", "yzx", "zxz"])
def test_euler_angles_are_intrinsic(axes):
    assert same(k.from_euler(axes, FIRST.as_euler(axes.upper(), degrees=True)), FIRST)


def test_yaw_and_pitch_are_signed_like_gaze():
    angles = k.yaw_pitch_roll(FIRST.as_quat())
    assert np.allclose(angles[:, :2], to_angles(FIRST.apply([1, 0, 0])))
    assert same(k.from_yaw_pitch_roll(angles), FIRST)


def test_mirrored_axes_turn_mirrored_vectors():
    axes, vectors = np.array([[0, 0, 1], [-1, 0, 0], [0, 1, 0]]), SECOND.as_rotvec()
    turned = k.rotate(k.in_axes(FIRST.as_quat(), axes), vectors @ axes.T)
    assert np.allclose(turned, FIRST.apply(vectors) @ axes.T)


def test_signs_are_made_continuous():
    path = k.from_euler("z", np.arange(0.0, 700, 10)[:, None])
    assert np.allclose(k.continuous(path * np.where(np.arange(70) % 3, -1, 1)[:, None]), path)


def test_forward_kinematics_matches_a_chain_of_rotations():
    count = k.BLOCK + 5
    turns = [Rotation.random(count, rng=joint) for joint in range(5)]
    moves = np.random.default_rng(0).normal(size=(count, 3, 3))
    values = ARM.pack(np.stack([turn.as_quat() for turn in turns], axis=1), moves)
    positions, rotations = k.forward_kinematics(ARM, values)
    elbow = moves[:, 0] + turns[0].apply([0, 0, 1]) + (turns[0] * turns[1]).apply([0.3, 0, 0])
    forearm = turns[0] * turns[1] * turns[2]
    assert np.allclose(positions[:, 2], elbow, atol=1e-5) and same(rotations[:, 2], forearm)
    assert np.allclose(positions[:, 3], moves[:, 0] + turns[0].apply(moves[:, 1]), atol=1e-5)
    tips = k.tip_positions(ARM, positions, rotations)
    assert np.allclose(tips[:, 0], elbow + forearm.apply([0.1, 0, 0]), atol=1e-5)
    for joint in range(5):
        place, turn = k.joint_pose(ARM, values, joint)
        assert np.allclose(place, positions[:, joint], atol=1e-5)
        assert np.allclose(turn, rotations[:, joint], atol=1e-5)


def test_joint_angles_stay_smooth_through_full_turns_and_deep_bends():
    sweep, rotations = np.linspace(0, 1, 50), np.tile(k.IDENTITY, (50, 5, 1))
    rotations[:, 0] = k.from_yaw_pitch_roll(np.outer(sweep, (500, 0, 0)))
    rotations[:, 2] = k.from_yaw_pitch_roll(np.outer(sweep, (0, 150, 0)))
    angles = k.joint_angles(ARM, ARM.pack(rotations, np.zeros((50, 3, 3))), [0, 2]).reshape(50, 6)
    assert np.allclose(angles, np.outer(sweep, (500, 0, 0, 0, 150, 0)), atol=1e-3)
    assert k.angle_names(ARM, [0, 2])[4] == "lower.pitch"
