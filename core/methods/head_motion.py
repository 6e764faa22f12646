"""How fast the head turns, from any sensor, and gaze with that turning taken out.

Rates are n × 3, in deg/s about the head's own axes (x forward, y left, z up), as a gyroscope gives them.
"""

from __future__ import annotations

import numpy as np

from gazekin.core.data.geometry import to_angles, to_directions
from gazekin.core.data.stream import usual_period
from gazekin.core.methods import kinematics
from gazekin.core.methods.events import gaps_after
from gazekin.core.methods.resample import interpolate

MAX_HEAD_SPEED = 1500.0
"""deg/s. Anything faster is a tracker resetting its heading."""
NEAR_OBJECT_M = 0.5
_DRIFT_SPAN = 0.1  # s
_MOST_SPANS = 5000


def rates_from_rotations(
    times: np.ndarray, rotations: np.ndarray, in_world: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Times halfway between the samples, and the turning rate there, from quaternions."""
    back = kinematics.inverse(rotations[:-1])
    turns = kinematics.multiply(rotations[1:], back) if in_world else kinematics.multiply(back, rotations[1:])
    return rates_from_turns(times, kinematics.to_rotation_vector(turns))


def rates_from_turns(times: np.ndarray, turns_deg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same, from the rotation vector between each sample and the next."""
    rates = turns_deg / np.diff(times)[:, None]
    rates[gaps_after(times, 2 * usual_period(times))] = np.nan
    rates[np.linalg.norm(rates, axis=1) > MAX_HEAD_SPEED] = np.nan
    return (times[1:] + times[:-1]) / 2, rates


def best_rotations(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The matrices (... × 3 × 3) that best turn vectors `source` onto `target` (... × vectors × 3)."""
    left, _, right = np.linalg.svd(np.swapaxes(target, -1, -2) @ source)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return left @ right


def rates_from_markers(times: np.ndarray, markers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turning rates of a rigid cluster (n × markers × 3), from the markers seen in both of two frames.

    Nothing says which way the cluster faces, so these are about the world's axes: z is the head's
    yaw while it is upright, and the overall speed is exact.
    """
    seen = np.isfinite(markers).all(axis=2, keepdims=True)
    both = seen[1:] & seen[:-1]
    count = both.sum(axis=1, keepdims=True)

    def centred(points: np.ndarray) -> np.ndarray:
        points = np.where(both, points, 0.0)
        return (points - points.sum(axis=1, keepdims=True) / np.maximum(count, 1)) * both

    matrices = best_rotations(centred(markers[:-1]), centred(markers[1:]))
    turns = kinematics.to_rotation_vector(kinematics.from_matrix(matrices))
    turns[count.ravel() < 3] = np.nan
    return rates_from_turns(times, turns)


def without_head_motion(
    times: np.ndarray, gaze_deg: np.ndarray, head_times: np.ndarray, head_rates: np.ndarray
) -> np.ndarray:
    """Eye-in-head gaze, less the movement that holding it on a far, still point would have needed.

    The result stands still during a fixation however the head turns. Only differences between
    nearby samples mean anything: summing steps avoids the poles and the wrap of world angles.
    """
    if len(times) < 2 or len(head_times) < 2:
        return gaze_deg
    turned = interpolate(
        head_times, _turned(head_times, head_rates), np.clip(times, *head_times[[0, -1]]), np.inf
    )
    looking = to_directions(np.nan_to_num(gaze_deg[:-1]))
    still_point = kinematics.rotate(kinematics.from_rotation_vector(-np.diff(turned, axis=0)), looking)
    drift = np.cumsum(to_angles(still_point) - to_angles(looking), axis=0)
    return gaze_deg - np.vstack([np.zeros(2), drift])


def unsteadiness(times: np.ndarray, gaze_deg: np.ndarray) -> float:
    """How much gaze drifts over a tenth of a second, capped and on a log scale so that saccades count little."""
    span = max(1, round(_DRIFT_SPAN / np.nan_to_num(usual_period(times), nan=1.0)))
    moved = np.hypot(*np.diff(gaze_deg[::span], axis=0).T)
    moved = moved[np.isfinite(moved)]
    return float(_drift_cost(moved).mean()) if len(moved) else 0.0


def unsteadiness_by_lag(
    times: np.ndarray, gaze_deg: np.ndarray, head_times: np.ndarray, head_rates: np.ndarray, lags: np.ndarray
) -> np.ndarray:
    """Lags × moments: the unsteadiness left if gaze is that many seconds late. An axis may be all NaN.

    The moments are 20 ms or more apart, and are those that both signals cover at every lag.
    """
    axes = np.isfinite(head_rates[:, [2, 1]]).any(axis=0)
    turned = _turned(head_times, head_rates)[:, [2, 1]][:, axes]
    first = max(times[0], head_times[0] + lags.max())
    last = min(times[-1], head_times[-1] + lags.min()) - _DRIFT_SPAN
    starts = np.arange(first, last, max(0.02, (last - first) / _MOST_SPANS))
    begin, end = (interpolate(times, gaze_deg[:, axes], at, 0.06) for at in (starts, starts + _DRIFT_SPAN))
    seen = np.isfinite(end - begin).all(axis=1)
    then, squares = starts[seen] - lags[:, None], np.zeros((len(lags), seen.sum()))
    for eye, head in zip((end - begin)[seen].T, turned.T, strict=True):
        ahead = np.interp(head_times + _DRIFT_SPAN, head_times, head) - head
        squares += (eye - np.interp(then, head_times, ahead)) ** 2
    return _drift_cost(np.sqrt(squares))


def slip(
    times: np.ndarray, head_times: np.ndarray, head_rates: np.ndarray, walking: np.ndarray | None
) -> np.ndarray:
    """The speed in deg/s at which gaze on a near, still object may drift once the head's turning is removed.

    The eyes sit in front of the neck, so a turn also carries them sideways, and so does walking
    (in m/s). Where that is unknown, the allowance is for a stroll past things two metres away.
    """
    turning = np.linalg.norm(interpolate(head_times, head_rates, times, max_gap=0.2), axis=1)
    carried = 15.0 if walking is None else np.degrees(walking / NEAR_OBJECT_M)
    return np.where(np.isnan(turning), np.inf, 3.0 + 0.4 * turning + carried)


def _drift_cost(moved_deg: np.ndarray) -> np.ndarray:
    return np.log(np.minimum(moved_deg, 3.0) + 0.2)


def _turned(times: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """The running sum of the turning. Across a gap it is unknown, so it counts for nothing."""
    steps = np.diff(times)
    steps[gaps_after(times, 2 * usual_period(times))] = 0
    turns = np.nan_to_num(rates[1:] + rates[:-1]) / 2 * steps[:, None]
    return np.vstack([np.zeros(3), np.cumsum(turns, axis=0)])
