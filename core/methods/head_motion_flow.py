"""How a camera turned between two frames, from the optic flow of its picture."""

from __future__ import annotations

import numpy as np

from gazekin.core.data.geometry import Lens
from gazekin.core.methods import kinematics
from gazekin.core.methods.head_motion import best_rotations

FLOW_WIDTH = 256
"""Frames are scaled to this many pixels across before their flow is measured."""


def turn_between(before: np.ndarray, after: np.ndarray, lens: Lens) -> np.ndarray:
    """The camera's rotation vector in degrees, from two grey frames. NaN if they show too little.

    The fit follows the majority of the picture, so a hand or a passer-by does not count as the head.
    """
    import cv2

    corners = cv2.goodFeaturesToTrack(before, 60, 0.01, before.shape[1] / 20)
    if corners is None or len(corners) < 6:
        return np.full(3, np.nan)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=(13, 13))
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
