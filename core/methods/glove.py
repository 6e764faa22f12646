"""A data glove's sensors, turned into joint angles and then into the points of a hand.

The hand's frame has its origin at the wrist, x along the straight fingers and z out of the back of the hand.
"""

from __future__ import annotations

from typing import Literal

import numpy as np

Side = Literal["left", "right"]

RANGES_DEG = {
    "thumb roll": (10.0, 60.0),
    "thumb MCP": (0.0, 45.0),
    "thumb IP": (0.0, 55.0),
    "thumb spread": (20.0, 55.0),
    "index MCP": (0.0, 70.0),
    "index PIP": (0.0, 85.0),
    "index DIP": (0.0, 55.0),
    "middle MCP": (0.0, 70.0),
    "middle PIP": (0.0, 85.0),
    "middle DIP": (0.0, 55.0),
    "index-middle spread": (2.0, 16.0),
    "ring MCP": (0.0, 70.0),
    "ring PIP": (0.0, 85.0),
    "ring DIP": (0.0, 55.0),
    "middle-ring spread": (2.0, 12.0),
    "little MCP": (0.0, 70.0),
    "little PIP": (0.0, 85.0),
    "little DIP": (0.0, 55.0),
    "ring-little spread": (2.0, 16.0),
    "palm arch": (0.0, 20.0),
    "wrist flexion": (-30.0, 30.0),
    "wrist deviation": (-15.0, 15.0),
}
"""The sensors in a CyberGlove's order, each with the angles that everyday grasping covers."""

SENSORS = tuple(RANGES_DEG)
LAYOUTS = {
    18: tuple(name for name in SENSORS if not name.endswith("DIP")),
    22: SENSORS,
    23: (*SENSORS[:7], "unused", *SENSORS[7:]),
}
"""Sensor names by channel count. Files of 23 channels keep a place for an index sensor that is not fitted."""

FIST_DEG = {
    f"{finger} {joint}": angle
    for finger in ("index", "middle", "ring", "little")
    for joint, angle in (("MCP", 85.0), ("PIP", 100.0), ("DIP", 65.0))
} | {"thumb MCP": 45.0, "thumb IP": 55.0}
"""The bends of a closed fist."""

DIP_PER_PIP = 2 / 3
"""A fingertip's joint follows the middle joint, which stands in for it on a glove of 18 sensors."""

_FINGERS = {
    "index": ((0.088, 0.027, 0.0), (0.042, 0.025, 0.021)),
    "middle": ((0.091, 0.006, 0.002), (0.046, 0.029, 0.022)),
    "ring": ((0.086, -0.014, 0.0), (0.042, 0.027, 0.022)),
    "little": ((0.078, -0.032, -0.003), (0.033, 0.020, 0.019)),
}
_THUMB = ((0.022, 0.018, -0.008), (0.044, 0.033, 0.027))

BONES = tuple(
    (0 if step == 0 else 4 * digit + step, 4 * digit + step + 1) for digit in range(5) for step in range(4)
)
"""Pairs among the 21 points: the wrist, then four for each digit from the thumb to the little finger."""

_THUMB_RADII = ((0.021, 0.016), (0.016, 0.0115), (0.0115, 0.0102), (0.0102, 0.0088))
BONE_RADII = (*_THUMB_RADII, *((0.021, 0.0115), (0.0102, 0.009), (0.009, 0.008), (0.008, 0.007)) * 4)
"""At the two ends of each of the `BONES`."""


def to_angles(readings: np.ndarray, gains: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Degrees for all 22 `SENSORS` (n × 22), as gain × (reading − offset), from any of the `LAYOUTS`."""
    layout = LAYOUTS[readings.shape[1]]
    measured = gains * (readings - offsets)
    columns = [layout.index(name if name in layout else name.replace("DIP", "PIP")) for name in SENSORS]
    return measured[:, columns] * [1.0 if name in layout else DIP_PER_PIP for name in SENSORS]


def from_two_poses(flat: np.ndarray, closed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gains and offsets that put two sets of readings at the ends of each sensor's range.

    A sensor that reads the same in both gets no gain.
    """
    low, high = np.array([RANGES_DEG.get(name, (0.0, 0.0)) for name in LAYOUTS[len(flat)]]).T
    span = np.nan_to_num(closed - flat)
    gains = np.divide(high - low, span, out=np.zeros(len(span)), where=span != 0)
    return gains, np.nan_to_num(flat) - np.divide(low, gains, out=np.zeros(len(span)), where=gains != 0)


def first_guess(readings: np.ndarray, unit: str) -> tuple[np.ndarray, np.ndarray]:
    """Gains and offsets for a glove that nobody has calibrated.

    Angles are taken as they are, turned round when bending is negative. Raw counts are stretched so that
    the recording covers each sensor's everyday range.
    """
    count = readings.shape[1]
    seen = readings[np.isfinite(readings).all(axis=1)]
    if not len(seen):
        return np.zeros(count), np.zeros(count)
    if unit not in ("deg", "rad"):
        return from_two_poses(*np.percentile(seen, (1, 99), axis=0))
    bends = [name.endswith(("MCP", "PIP")) for name in LAYOUTS[count]]
    sign = -1.0 if seen[:, bends].mean() < 0 else 1.0
    return np.full(count, sign * (np.degrees(1) if unit == "rad" else 1.0)), np.zeros(count)


def hand_points(angles: np.ndarray, side: Side, bend_wrist: bool = False) -> np.ndarray:
    """The 21 points (n × 21 × 3, metres) of an adult's hand for angles from `to_angles`.

    A suit measures the wrist itself, so the wrist's sensors count only with `bend_wrist`.
    """
    angle = dict(zip(SENSORS, np.radians(angles).T, strict=True))
    level = np.zeros(len(angles))
    ring_spread = -angle["middle-ring spread"]
    spreads = (angle["index-middle spread"], level, ring_spread, ring_spread - angle["ring-little spread"])
    arches = (level, level, angle["palm arch"] / 2, angle["palm arch"])

    thumb = _digit(_THUMB[1], (level, angle["thumb MCP"], angle["thumb IP"]))
    thumb = _turn(_turn(thumb, np.radians(-65) + level, 0), angle["thumb spread"], 2)
    digits = [np.zeros((len(angles), 1, 3)), _turn(thumb, -angle["thumb roll"], 0) + _THUMB[0]]
    for (name, (knuckle, lengths)), spread, arch in zip(_FINGERS.items(), spreads, arches, strict=True):
        finger = _digit(lengths, tuple(angle[f"{name} {joint}"] for joint in ("MCP", "PIP", "DIP")))
        digits.append(_turn(_turn(finger, spread, 2) + knuckle, arch, 0))
    points = np.concatenate(digits, axis=1)
    if bend_wrist:
        points = _turn(_turn(points, angle["wrist flexion"], 1), angle["wrist deviation"], 2)
    return points * (1, -1 if side == "left" else 1, 1)


def rest_frame(direction: np.ndarray, side: Side) -> np.ndarray:
    """The hand's axes, as columns, on a body at rest whose fingers point in `direction`.

    The thumb is taken to point forward, as it does with the arms down, out, or half-way between.
    """
    along = direction / np.linalg.norm(direction)
    thumb = np.array([1.0, 0.0, 0.0] if abs(along[0]) < 0.9 else [0.0, 0.0, 1.0])
    across = (thumb - along * (thumb @ along)) * (1 if side == "right" else -1)
    across /= np.linalg.norm(across)
    return np.column_stack([along, across, np.cross(along, across)])


def _digit(lengths: tuple[float, ...], bends: tuple[np.ndarray, ...]) -> np.ndarray:
    """A chain from the origin along x that curls towards the palm: n × 4 × 3."""
    total = np.cumsum(np.column_stack(bends), axis=1)
    points = np.zeros((len(total), 4, 3))
    points[:, 1:, 0] = np.cumsum(np.cos(total) * lengths, axis=1)
    points[:, 1:, 2] = -np.cumsum(np.sin(total) * lengths, axis=1)
    return points


def _turn(points: np.ndarray, angles: np.ndarray, axis: int) -> np.ndarray:
    first, second = (axis + 1) % 3, (axis + 2) % 3
    cosine, sine = np.cos(angles)[:, None], np.sin(angles)[:, None]
    turned = points.copy()
    turned[..., first] = cosine * points[..., first] - sine * points[..., second]
    turned[..., second] = sine * points[..., first] + cosine * points[..., second]
    return turned
