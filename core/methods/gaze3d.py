"""Gaze in three dimensions: where two eye rays meet, and how the glasses sit on the head."""

from __future__ import annotations

import numpy as np

from gazekin.core.data.geometry import to_directions
from gazekin.core.data.stream import usual_period
from gazekin.core.errors import MissingData
from gazekin.core.methods import kinematics
from gazekin.core.methods.head_motion import best_rotations
from gazekin.core.methods.resample import interpolate

MIN_VERGENCE_DEG = 0.25
"""Rays closer to parallel than this would meet beyond about 15 m, where a tracker's noise decides the depth."""

MIN_TURN_DEG_S = 15.0
MIN_SAMPLES = 30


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
    times: np.ndarray, gaze_deg: np.ndarray, head_times: np.ndarray, head_rates: np.ndarray
) -> tuple[np.ndarray, float]:
    """The same without a gyroscope, from the eyes turning against the head while they hold a target.

    This is rougher: a head that also shifts sideways moves the eyes further than its turning explains.
    """
    from scipy.optimize import least_squares

    period = usual_period(times)
    step = max(round(0.04 / period), 1)
    looking = to_directions(gaze_deg[::step])
    moments = times[::step]
    velocity = np.degrees(np.diff(looking, axis=0)) / np.diff(moments)[:, None]
    middle = kinematics.normalised(looking[1:] + looking[:-1])
    rates = interpolate(head_times, head_rates, (moments[1:] + moments[:-1]) / 2)
    speed, eye_speed = np.linalg.norm(rates, axis=1), np.linalg.norm(velocity, axis=1)
    used = np.flatnonzero((speed > MIN_TURN_DEG_S) & (eye_speed > 0.6 * speed) & (eye_speed < 1.4 * speed))
    used = used[:: len(used) // 3000 + 1]
    velocity, middle, rates = velocity[used], middle[used], rates[used]
    _need_two_axes(rates)

    def expected(turn: np.ndarray) -> np.ndarray:
        return np.cross(middle, kinematics.rotate(kinematics.from_rotation_vector(-turn), rates))

    def misfit(turn: np.ndarray) -> np.ndarray:
        return (kinematics.normalised(expected(turn)) - kinematics.normalised(velocity)).ravel()

    start = kinematics.from_matrix(best_rotations(np.cross(velocity, middle), rates))
    turn = least_squares(misfit, kinematics.to_rotation_vector(start), loss="cauchy", f_scale=0.08).x
    return kinematics.from_rotation_vector(turn), _agreement(expected(turn), velocity)


def _need_two_axes(rates: np.ndarray) -> None:
    """Turning about one axis alone leaves the rotation about that axis unknown."""
    spread = np.linalg.svd(rates, compute_uv=False) if len(rates) >= MIN_SAMPLES else np.zeros(3)
    if not spread[1] > 0.1 * spread[0]:
        raise MissingData("The head turns too little here. The fit needs it both to turn and to nod.")


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    cosines = _dot(kinematics.normalised(first), kinematics.normalised(second))
    angle = float(np.degrees(np.arccos(np.clip(np.nanmedian(cosines), -1, 1))))
    if not angle < 30:
        raise MissingData("The glasses and the head do not turn together. Synchronise their devices first.")
    return angle


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", first, second)
