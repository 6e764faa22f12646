"""How a camera turned between two frames, from the optic flow of its picture."""

from __future__ import annotations

import numpy as np

from gazekin.core.data.geometry import Lens
from gazekin.core.methods import kinematics
from gazekin.core.methods.head_motion import best_rotations

FLOW_WIDTH = 256
"""Frames are scaled to this many pixels across before their flow is measured."""
_PATCH = 14  # px on each side of the gaze, about 5°
_WINDOW = (13, 13)


def turn_between(before: np.ndarray, after: np.ndarray, lens: Lens) -> np.ndarray:
    """The camera's rotation vector in degrees, from two grey frames. NaN if they show too little.

    The fit follows the majority of the picture, so a hand or a passer-by does not count as the head.
    """
    import cv2

    corners = cv2.goodFeaturesToTrack(before, 60, 0.01, before.shape[1] / 20)
    if corners is None or len(corners) < 6:
        return np.full(3, np.nan)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=_WINDOW)
    followed = found.ravel().astype(bool)
    if followed.sum() < 6:
        return np.full(3, np.nan)
    scale = np.divide(lens.size, before.shape[::-1])
    was, now = (
        lens.to_directions((points.reshape(-1, 2)[followed] + 0.5) * scale) for points in (corners, moved)
    )
    weight = np.ones((len(was), 1))
    for _ in range(5):
        matrix = best_rotations(now * weight, was)
        error = np.linalg.norm(now @ matrix.T - was, axis=1, keepdims=True)
        weight = 1 / (1 + (error / (np.median(error) + 1e-6)) ** 2) ** 2
    if np.degrees(np.median(error)) > 1.5:
        return np.full(3, np.nan)
    return kinematics.to_rotation_vector(kinematics.from_matrix(matrix[None]))[0]


def parallax_between(
    before: np.ndarray, after: np.ndarray, lens: Lens, gaze_px: np.ndarray, turn: np.ndarray
) -> np.ndarray:
    """The further turn that would explain how the picture moved at the gaze. NaN if nothing is to be seen there.

    A near thing slides across the far room as the wearer moves, and the eyes stay on the thing.
    """
    import cv2

    scale = np.divide(lens.size, before.shape[::-1])
    if not np.isfinite([*gaze_px, *turn]).all():
        return np.full(3, np.nan)
    left, top, right, bottom = np.clip([gaze_px / scale - _PATCH, gaze_px / scale + _PATCH], 0, 1e4).ravel()
    patch = before[int(top) : int(bottom), int(left) : int(right)]
    corners = cv2.goodFeaturesToTrack(patch, 8, 0.1, 3) if min(patch.shape) > 4 else None
    if corners is None:
        return np.full(3, np.nan)
    corners += (int(left), int(top))
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=_WINDOW)
    if not found.any():
        return np.full(3, np.nan)
    was, now = (lens.to_directions((points[found > 0] + 0.5) * scale) for points in (corners, moved))
    unturned = kinematics.rotate(kinematics.from_rotation_vector(turn), now)
    return np.degrees(np.median(np.cross(unturned, was), axis=0))


def at_the_gaze(turns: np.ndarray, parallax: np.ndarray) -> np.ndarray:
    """Both together. Parallax changes slowly, so a jump in it is a slip of the tracking or a drawn gaze cursor."""
    from scipy.ndimage import median_filter

    return turns + median_filter(np.nan_to_num(parallax), (5, 1), mode="nearest")
