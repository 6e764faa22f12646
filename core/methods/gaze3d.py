"""Gaze in three dimensions: where two eye rays meet, and how the glasses sit on the head."""

from __future__ import annotations

from itertools import product

import numpy as np

from gazekin.core.errors import MissingData
from gazekin.core.methods import kinematics
from gazekin.core.methods.head_motion import best_rotations

MIN_VERGENCE_DEG = 0.25
"""Rays closer to parallel than this would meet beyond about 15 m, where a tracker's noise decides the depth."""

MIN_TURN_DEG_S = 15.0
MIN_SAMPLES = 30
EYE_STEP_S = 0.1
MIN_HELD_SHARE = 0.15
"""Of the time in which the head turns, the eyes must hold a point for at least this much."""

_APART = "The glasses and the head do not turn together. Synchronise their devices first."


def meeting_points(origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The midpoint of two rays' closest approach (n × 3), and its distance from between the eyes.

    Both arguments are n × 2 × 3. The result is NaN where the rays are parallel or diverge.
    """
    unit = kinematics.normalised(directions)
    left, right, across = unit[:, 0], unit[:, 1], origins[:, 1] - origins[:, 0]
    cosine = _dot(left, right)
    sine_squared = np.where(cosine < 1, 1 - cosine**2, np.nan)
    along = np.column_stack(
        [_dot(across, left - cosine[:, None] * right), _dot(across, cosine[:, None] * left - right)]
    )
    along /= sine_squared[:, None]
    points = (origins + along[..., None] * unit).mean(axis=1)
    # A vertical disparity adds to the angle between the rays, so only their approach counts as vergence.
    vergence = np.degrees(_dot(left - right, kinematics.normalised(across)))
    points[~((along > 0).all(axis=1) & (vergence >= MIN_VERGENCE_DEG))] = np.nan
    return points, np.linalg.norm(points - origins.mean(axis=1), axis=1)


def turned_with(directions: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Rays (n × rays × 3) turned as the unit vector `before` (n × 3) turns into `after`. Unknown turns are none."""
    turn = kinematics.normalised(np.column_stack([np.cross(before, after), 1 + _dot(before, after)]))
    turn[~np.isfinite(turn).all(axis=1)] = kinematics.IDENTITY
    return kinematics.rotate(turn[:, None], directions)


def cluster_pose(shape: np.ndarray, markers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where a rigid shape (markers × 3) is, and how it is turned, in each frame that sees three of its markers."""
    seen = np.isfinite(markers).all(axis=2, keepdims=True)
    count, markers = np.maximum(seen.sum(axis=1), 1), np.where(seen, markers, 0.0)
    own, found = (shape * seen).sum(axis=1) / count, markers.sum(axis=1) / count
    rotations = kinematics.from_matrix(
        best_rotations((shape - own[:, None]) * seen, markers - found[:, None])
    )
    rotations[count[:, 0] < 3] = np.nan
    return found - kinematics.rotate(rotations, own), rotations


def mount_from_gyroscope(glasses_rates: np.ndarray, head_rates: np.ndarray) -> tuple[np.ndarray, float]:
    """The rotation from the glasses' axes to the head's, from one turning as both measured it (n × 3, deg/s).

    Also gives the median angle in degrees that is left between the two axes of turning.
    """
    used = (np.linalg.norm(head_rates, axis=1) > MIN_TURN_DEG_S) & np.isfinite(glasses_rates).all(axis=1)
    glasses, head = glasses_rates[used], head_rates[used]
    _need_two_axes(head)
    kept = np.ones(len(head), bool)
    for _ in range(3):
        matrix = best_rotations(glasses[kept], head[kept])
        errors = np.linalg.norm(glasses @ matrix.T - head, axis=1)
        kept = errors <= 3 * np.median(errors) + 1e-9
    return kinematics.from_matrix(matrix), _agreement(glasses @ matrix.T, head)


def mount_from_eyes(
    looking: np.ndarray, nearness: np.ndarray, places: np.ndarray, rotations: np.ndarray
) -> tuple[np.ndarray, float]:
    """The same without a gyroscope: the rotation under which a held gaze stays on one point of the world.

    Samples are `EYE_STEP_S` apart: unit gaze directions in the glasses' axes, the inverse of the target's
    distance (or all ones; its scale is fitted), and the eyes' places and the head's rotations in the world.
    """
    from scipy.optimize import least_squares

    back = kinematics.inverse(rotations[1:])
    turns = kinematics.multiply(back, rotations[:-1])
    head, eyes = -kinematics.to_rotation_vector(turns), np.degrees(np.diff(looking, axis=0))
    shifts = np.degrees(kinematics.rotate(back, np.diff(places, axis=0))) * nearness[1:, None]
    size = np.linalg.norm(head, axis=1)
    rows = np.flatnonzero((size > MIN_TURN_DEG_S * EYE_STEP_S) & np.isfinite(eyes + shifts).all(axis=1))
    _need_two_axes(head[rows])

    def movements(fit: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How the eye moved in the head's axes, and how a still point would have."""
        mount = kinematics.from_rotation_vector(fit[:3])
        first, second = kinematics.rotate(mount, looking[rows]), kinematics.rotate(mount, looking[rows + 1])
        sideways = shifts[rows] - second * _dot(shifts[rows], second)[:, None]
        return np.degrees(second - first), np.degrees(kinematics.rotate(turns[rows], first) - first) - fit[
            3
        ] * sideways

    def slip(fit: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.subtract(*movements(fit, rows)) / size[rows, None]

    def holding(fit: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return rows[np.linalg.norm(slip(fit, rows), axis=1) < 0.5]

    # A cluster of markers can face any way, so the search starts from all round.
    few = rows[:: len(rows) // 300 + 1]
    starts = (
        np.array([*turn, 0.7])
        for turn in product(range(-180, 180, 45), repeat=3)
        if np.linalg.norm(turn) <= 190
    )
    fit = max(starts, key=lambda start: len(holding(start, few)))
    for _ in range(3):
        still = holding(fit, rows)
        if len(still) < max(MIN_HELD_SHARE * len(rows), MIN_SAMPLES):
            raise MissingData(_APART)
        fit = least_squares(
            lambda fit, rows: slip(fit, rows).ravel(), fit, loss="cauchy", f_scale=0.03, args=(still,)
        ).x
    return kinematics.from_rotation_vector(fit[:3]), _agreement(*movements(fit, still))


def _need_two_axes(rates: np.ndarray) -> None:
    """Turning about one axis alone leaves the rotation about that axis unknown."""
    spread = np.linalg.svd(rates, compute_uv=False) if len(rates) >= MIN_SAMPLES else np.zeros(3)
    if not spread[1] > 0.1 * spread[0]:
        raise MissingData("The head turns too little here. The fit needs it both to turn and to nod.")


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    cosines = _dot(kinematics.normalised(first), kinematics.normalised(second))
    angle = float(np.degrees(np.arccos(np.clip(np.nanmedian(cosines), -1, 1))))
    if not angle < 20:
        raise MissingData(_APART)
    return angle


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", first, second)
