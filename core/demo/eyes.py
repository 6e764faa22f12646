"""Where a simulated subject's eyes really point, and what they really see."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gazekin.core.data.geometry import to_angles, to_directions
from gazekin.core.demo.figure import JOINT
from gazekin.core.demo.motion import RATE_HZ, Motion, apply, smooth
from gazekin.core.demo.plan import Plan
from gazekin.core.demo.scenery import Scenery
from gazekin.core.demo.tracker import ease, saccade_seconds

GAZE_RATE_HZ = 120
CAMERA_OFFSET_M = (0.1, 0.0, 0.08)
"""From the head joint to the glasses' camera, which sits between the eyes."""

EYE_RANGE_DEG = (36.0, 28.0)
"""The eyes stop here and wait for the head."""


@dataclass(frozen=True, eq=False)
class Sight:
    """Gaze at `GAZE_RATE_HZ` in the glasses' frame, with the distance to the first thing hit and its name."""

    times: np.ndarray
    angles: np.ndarray
    distances: np.ndarray
    things: np.ndarray
    moving: np.ndarray
    """True during saccades."""


def camera_path(motion: Motion, mount: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rotations and places of glasses that sit on the head turned by `mount`."""
    head = motion.rotations[:, JOINT["Head"]]
    return head @ mount, motion.positions[:, JOINT["Head"]] + head @ CAMERA_OFFSET_M


def follow(plan: Plan, motion: Motion, scenery: Scenery, mount: np.ndarray) -> Sight:
    times = np.arange((len(motion.positions) - 1) * GAZE_RATE_HZ // RATE_HZ) / GAZE_RATE_HZ
    rotations, places = (_at(times, values) for values in camera_path(motion, mount))
    placements = {
        name: (_at(times, turns), _at(times, shifts)) for name, (turns, shifts) in motion.placements().items()
    }
    starts = np.array([look.start for look in plan.looks])
    names, points = (
        np.array([look.thing for look in plan.looks]),
        np.array([look.point for look in plan.looks]),
    )

    def towards(looks: np.ndarray) -> np.ndarray:
        targets = points[looks]
        for name, (turns, shifts) in placements.items():
            rows = (names == name)[looks]
            targets[rows] = apply(turns[rows], targets[rows]) + shifts[rows]
        angles = to_angles(np.einsum("nij,ni->nj", rotations, targets - places))
        return np.clip(angles, np.negative(EYE_RANGE_DEG), EYE_RANGE_DEG)

    current = np.searchsorted(starts, times, side="right") - 1
    new, old = towards(current), towards(np.maximum(current - 1, 0))
    amplitudes = np.linalg.norm(new - old, axis=1)[np.searchsorted(times, starts[current])]
    shares = (times - starts[current]) / saccade_seconds(amplitudes)
    angles = old + ease(shares)[:, None] * (new - old)

    directions = apply(rotations, to_directions(angles))
    distances = np.empty((len(scenery.names), len(times)))
    for number, name in enumerate(scenery.names):
        origins, rays = places, directions
        if name in placements:
            back = placements[name][0].swapaxes(1, 2)
            origins, rays = apply(back, places - placements[name][1]), apply(back, directions)
        distances[number] = scenery.distances(number, origins, rays)
    things = np.array(scenery.names, object)[distances.argmin(axis=0)]
    nearness = smooth(1 / np.clip(distances.min(axis=0), 0.15, 10), 0.03)
    return Sight(times, angles, 1 / nearness, things, shares < 1)


def _at(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Samples at `RATE_HZ`, interpolated. Steps are small enough for this to hold for rotation matrices too."""
    before = (times * RATE_HZ).astype(int)
    shares = (times * RATE_HZ - before).reshape(-1, *[1] * (values.ndim - 1))
    return values[before] + shares * (values[before + 1] - values[before])
