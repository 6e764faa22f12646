"""Quaternion arithmetic and forward kinematics over whole recordings.

Quaternions are xyzw along the last axis, and everything broadcasts. NaN passes through. Readable angles are
signed like gaze: yaw is positive to the right, pitch upwards, and roll towards the right shoulder.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gazekin.core.data.skeleton import Skeleton

IDENTITY = np.array([0.0, 0.0, 0.0, 1.0])
FORWARD = np.array([1.0, 0.0, 0.0])
ANGLES = ("yaw", "pitch", "roll")

BLOCK = 2000
"""Frames worked on at once, so that the intermediate arrays stay in cache. A power of two transposes slowly."""

Parts = Sequence[Any]
"""The components of a quaternion or vector, each an array or a number."""


def multiply(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The rotation `second` followed by `first`, as in parent × child."""
    return np.stack(_product(_parts(first), _parts(second)), axis=-1)


def inverse(rotations: ArrayLike) -> np.ndarray:
    x, y, z, w = _parts(rotations)
    return np.stack([-x, -y, -z, w], axis=-1)


def rotate(rotations: ArrayLike, vectors: ArrayLike) -> np.ndarray:
    return np.stack(_turned(_parts(rotations), _parts(vectors)), axis=-1)


def normalised(vectors: np.ndarray) -> np.ndarray:
    """Unit length along the last axis. A zero vector has no direction and becomes NaN."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors / np.where(lengths > 0, lengths, np.nan)


def from_euler(axes: str, degrees: ArrayLike) -> np.ndarray:
    """Intrinsic turns in the order given: "zxy" is Rz·Rx·Ry. Reverse both arguments for extrinsic ones."""
    halves = _parts(degrees) * (np.pi / 360)
    turned: list[Any] = [0.0, 0.0, 0.0, 1.0]
    for axis, sine, cosine in zip(axes.lower(), np.sin(halves), np.cos(halves), strict=True):
        i = "xyz".index(axis)
        j, k = (i + 1) % 3, (i + 2) % 3
        a, b, c, w = turned[i], turned[j], turned[k], turned[3]
        turned[i], turned[3] = a * cosine + w * sine, w * cosine - a * sine
        turned[j], turned[k] = b * cosine + c * sine, c * cosine - b * sine
    return np.stack(turned, axis=-1)


def from_yaw_pitch_roll(degrees: ArrayLike) -> np.ndarray:
    return from_euler("zyx", np.asarray(degrees) * (-1, -1, 1))


def yaw_pitch_roll(rotations: ArrayLike) -> np.ndarray:
    """Degrees (... × 3). Yaw and pitch are the azimuth and elevation of the turned forward axis."""
    x, y, z, w = _parts(rotations)
    forward, left, up = w * w + x * x - y * y - z * z, 2 * (x * y + w * z), 2 * (x * z - w * y)
    roll = np.arctan2(2 * (y * z + w * x), w * w - x * x - y * y + z * z)
    return np.degrees(
        np.stack([np.arctan2(-left, forward), np.arctan2(up, np.hypot(forward, left)), roll], -1)
    )


def to_matrix(rotations: ArrayLike) -> np.ndarray:
    return np.stack([rotate(rotations, axis) for axis in np.eye(3)], axis=-1)


def from_matrix(matrices: ArrayLike) -> np.ndarray:
    (a, b, c), (d, e, f), (g, h, i) = np.moveaxis(np.asarray(matrices, float), (-2, -1), (0, 1))
    # Each row is the quaternion times one of its components; the largest is the best conditioned.
    rows = np.array(
        [
            [1 + a - e - i, b + d, c + g, h - f],
            [b + d, 1 - a + e - i, f + h, c - g],
            [c + g, f + h, 1 - a - e + i, d - b],
            [h - f, c - g, d - b, 1 + a + e + i],
        ]
    )
    best = np.argmax(np.einsum("ii...->i...", rows), axis=0)
    return normalised(np.moveaxis(np.take_along_axis(rows, best[None, None], axis=0)[0], 0, -1))


def to_rotation_vector(rotations: np.ndarray) -> np.ndarray:
    """The axis of the shortest turn, times its angle in degrees."""
    axis, w = rotations[..., :3], rotations[..., 3:]
    sine = np.linalg.norm(axis, axis=-1, keepdims=True)
    angle = np.copysign(np.degrees(2 * np.arctan2(sine, np.abs(w))), w)
    return axis * (angle / np.maximum(sine, 1e-20))


def from_rotation_vector(degrees: np.ndarray) -> np.ndarray:
    half = np.radians(degrees) / 2
    angle = np.linalg.norm(half, axis=-1, keepdims=True)
    return np.concatenate([half * np.sinc(angle / np.pi), np.cos(angle)], axis=-1)


def slerp(start: np.ndarray, end: np.ndarray, share: ArrayLike) -> np.ndarray:
    """The rotations that lie a share of the shortest way from `start` to `end`."""
    step = to_rotation_vector(multiply(inverse(start), end))
    return multiply(start, from_rotation_vector(step * np.asarray(share)[..., None]))


def continuous(rotations: np.ndarray) -> np.ndarray:
    """The same rotations (time first) with no flips of sign, so that they can be filtered or interpolated."""
    flips = np.einsum("...i,...i", rotations[1:], rotations[:-1]) < 0
    steady = np.array(rotations)
    steady[1:][np.logical_xor.accumulate(flips, axis=0)] *= -1
    return steady


def in_axes(rotations: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Rotations restated in other axes. `axes` (3 × 3) takes old vectors to new ones, and may mirror."""
    change = np.eye(4, dtype=rotations.dtype)
    change[:3, :3] = axes * np.sign(np.linalg.det(axes))
    return (rotations.reshape(-1, 4) @ change.T).reshape(rotations.shape)


def unwrapped(degrees: np.ndarray) -> np.ndarray:
    """One angle over time without its jumps at ±180°, across lost samples too."""
    seen, smooth = np.isfinite(degrees), np.array(degrees)
    smooth[seen] = np.unwrap(degrees[seen], period=360)
    return smooth


def forward_kinematics(skeleton: Skeleton, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """World positions (n × joints × 3) and rotations (n × joints × 4) for a skeleton's samples."""
    positions = np.empty((len(values), len(skeleton), 3), values.dtype)
    rotations = np.empty((len(values), len(skeleton), 4), values.dtype)
    levels = _levels(skeleton)
    for start in range(0, len(values), BLOCK):
        rows = slice(start, start + BLOCK)
        places, turns = _local_poses(skeleton, values[rows])
        for joints, parents in levels:
            above = turns[:, parents]
            places[:, joints] = places[:, parents] + _turned(above, places[:, joints])
            turns[:, joints] = _product(above, turns[:, joints])
        positions[rows], rotations[rows] = places.T, turns.T
    return positions, rotations


def joint_pose(skeleton: Skeleton, values: np.ndarray, joint: int) -> tuple[np.ndarray, np.ndarray]:
    """One joint's world positions (n × 3) and rotations (n × 4), from the joints on its chain alone."""
    rotations, moves = skeleton.unpack(values)
    place: Any = np.zeros((3, len(values)))
    turn: Any = IDENTITY
    for link in chain(skeleton, joint):
        offset = (
            moves[:, skeleton.moving.index(link)].T if link in skeleton.moving else skeleton.offsets[link]
        )
        place = [old + step for old, step in zip(place, _turned(turn, offset), strict=True)]
        turn = _product(turn, np.ascontiguousarray(rotations[:, link].T, float))
    return np.stack(place, axis=-1), np.stack(turn, axis=-1)


def chain(skeleton: Skeleton, joint: int) -> list[int]:
    """The joints from the root down to this one."""
    links = [joint]
    while skeleton.parents[links[-1]] >= 0:
        links.append(skeleton.parents[links[-1]])
    return links[::-1]


def tip_positions(skeleton: Skeleton, positions: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """World positions (n × tips × 3) of `skeleton.tips`, from the result of `forward_kinematics`."""
    joints = [joint for joint, _ in skeleton.tips]
    offsets = np.array([offset for _, offset in skeleton.tips], positions.dtype).reshape(-1, 3)
    return positions[:, joints] + rotate(rotations[:, joints], offsets)


def joint_angles(skeleton: Skeleton, values: np.ndarray, joints: Sequence[int] | None = None) -> np.ndarray:
    """Each joint's `ANGLES` against its parent, in degrees (n × joints × 3).

    A root gives yaw (unwrapped), pitch and roll. The others give their rotation vector under the same signs,
    which is equal for a turn about one axis and stays smooth where a knee or an elbow bends past 90°.
    """
    rotations, _ = skeleton.unpack(values)
    chosen = range(len(skeleton)) if joints is None else joints
    angles = np.empty((len(values), len(chosen), 3), values.dtype)
    for column, joint in enumerate(chosen):
        turns = np.ascontiguousarray(rotations[:, joint])
        if skeleton.parents[joint] < 0:
            angles[:, column] = yaw_pitch_roll(turns)
            angles[:, column, 0] = unwrapped(angles[:, column, 0])
        else:
            angles[:, column] = to_rotation_vector(turns)[:, ::-1] * (-1, -1, 1)
    return angles


def angle_names(skeleton: Skeleton, joints: Sequence[int] | None = None) -> tuple[str, ...]:
    """Names such as `Head.yaw` for `joint_angles`, flattened to one row a sample."""
    chosen = range(len(skeleton)) if joints is None else joints
    return tuple(f"{skeleton.names[joint]}.{angle}" for joint in chosen for angle in ANGLES)


def _parts(array: ArrayLike) -> Any:
    return np.moveaxis(np.asarray(array), -1, 0)


def _product(first: Parts | np.ndarray, second: Parts | np.ndarray) -> Parts:
    (a, b, c, d), (x, y, z, w) = first, second
    return (
        d * x + a * w + b * z - c * y,
        d * y + b * w + c * x - a * z,
        d * z + c * w + a * y - b * x,
        d * w - a * x - b * y - c * z,
    )


def _turned(rotation: Parts | np.ndarray, vector: Parts | np.ndarray) -> Parts:
    (a, b, c, w), (x, y, z) = rotation, vector
    p, q, r = 2 * (b * z - c * y), 2 * (c * x - a * z), 2 * (a * y - b * x)
    return x + w * p + b * r - c * q, y + w * q + c * p - a * r, z + w * r + a * q - b * p


def _local_poses(skeleton: Skeleton, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Offsets (3 × joints × n) and rotations (4 × joints × n), with time running along memory."""
    rotations, moves = skeleton.unpack(values)
    places = np.repeat(np.array(skeleton.offsets, values.dtype).T[:, :, None], len(values), axis=2)
    places[:, list(skeleton.moving)] = moves.T
    return places, np.array(rotations.T, order="C")


def _levels(skeleton: Skeleton) -> list[tuple[list[int], list[int]]]:
    """The joints at each depth below the roots, with their parents."""
    depths: list[int] = []
    levels: dict[int, list[int]] = {}
    for joint, parent in enumerate(skeleton.parents):
        depths.append(0 if parent < 0 else depths[parent] + 1)
        levels.setdefault(depths[joint], []).append(joint)
    below = [joints for depth, joints in levels.items() if depth]
    return [(joints, [skeleton.parents[joint] for joint in joints]) for joints in below]
