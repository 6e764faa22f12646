"""A plan made into joint rotations: planted footsteps, a head that follows the eyes, and reaching arms."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from gazekin.core.demo import figure
from gazekin.core.demo.figure import JOINT, OFFSET, SIDES, SKELETON
from gazekin.core.demo.plan import EYE_HEIGHT, Grip, Plan, orientation
from gazekin.core.demo.shapes import about
from gazekin.core.demo.tracker import ease
from gazekin.core.methods import glove, kinematics
from gazekin.core.methods.glove import Side
from gazekin.core.methods.kinematics import normalised

RATE_HZ = 60
STEP_S = 0.52


@dataclass(frozen=True, eq=False)
class Motion:
    """Each joint's place and rotation matrix in the world, and each hand's angles, at `RATE_HZ` from time 0."""

    positions: np.ndarray
    rotations: np.ndarray
    fingers: dict[Side, np.ndarray]
    footfalls: np.ndarray
    carries: list[tuple[float, float, str, Side]]

    @property
    def times(self) -> np.ndarray:
        return np.arange(len(self.positions)) / RATE_HZ

    def placements(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each thing that gets picked up, its rotation and shift from rest at every sample."""
        count, placements = len(self.positions), {}
        for start, end, name, side in self.carries:
            if name not in placements:
                placements[name] = np.tile(np.eye(3), (count, 1, 1)), np.zeros((count, 3))
            held, hand = slice(round(start * RATE_HZ), round(end * RATE_HZ)), JOINT[f"{side.title()}Hand"]
            if held.start < count:
                turns = self.rotations[held, hand] @ self.rotations[held.start, hand].T
                placements[name][0][held] = turns
                placements[name][1][held] = (
                    self.positions[held, hand] - turns @ self.positions[held.start, hand]
                )
        return placements

    def samples(self) -> np.ndarray:
        """The values of a skeleton stream."""
        world = kinematics.from_matrix(self.rotations)
        local = kinematics.multiply(kinematics.inverse(world[:, list(SKELETON.parents)]), world)
        local[:, 0] = world[:, 0]
        return SKELETON.pack(kinematics.continuous(local), self.positions[:, :1])


def perform(plan: Plan, seconds: float, head_share: float, random: np.random.Generator) -> Motion:
    """`head_share` is how much of each gaze shift the head takes over."""
    body = _Body(plan, np.arange(round(seconds * RATE_HZ)) / RATE_HZ, random)
    body.stand()
    body.face(head_share)
    for side in SIDES:
        body.step(side)
        body.reach(side)
    fingers = {side: body.fingers(side) for side in SIDES}
    return Motion(body.positions, body.rotations, fingers, np.array(body.footfalls), plan.carries)


def smooth(values: np.ndarray, seconds: float) -> np.ndarray:
    return gaussian_filter1d(values, seconds * RATE_HZ, axis=0, mode="nearest")


def apply(rotations: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("...ij,...j->...i", rotations, vectors)


class _Body:
    def __init__(self, plan: Plan, times: np.ndarray, random: np.random.Generator) -> None:
        self.plan, self.times, self.random = plan, times, random
        self.positions = np.zeros((len(times), len(SKELETON), 3))
        self.rotations = np.zeros((len(times), len(SKELETON), 3, 3))
        moments, *columns = np.array(plan.stances).T
        stance = smooth(np.column_stack([np.interp(times, moments, column) for column in columns]), 0.2)
        self.floor, self.heading = stance * (1, 1, 0), stance[:, 2]
        self.facing = about(2, self.heading)
        self.footfalls: list[float] = []
        self.feet = {side: self._footsteps(side) for side in SIDES}
        self.grips = {side: self._grips(side) for side in SIDES}
        self.stride = np.einsum(
            "ni,ni->n", self.feet["left"][0] - self.feet["right"][0], self.facing[:, :, 0]
        )

    def stand(self) -> None:
        """The hips: over the feet, as high as the legs allow, and never quite still."""
        legs = figure.THIGH + figure.SHIN - 0.006
        heights = []
        for side, (ankle, _) in self.feet.items():
            hip = self.floor + self.facing @ OFFSET[f"{side.title()}UpperLeg"]
            apart = np.minimum(((ankle - hip)[:, :2] ** 2).sum(axis=1), 0.1)
            heights.append(ankle[:, 2] + np.sqrt(legs**2 - apart) + 0.04)
        lean_on = smooth(self.feet["right"][0][:, 2] - self.feet["left"][0][:, 2], 0.1)
        sway = np.column_stack(
            [self._wander(0.008, 1.0), self._wander(0.012, 1.2) + 0.3 * lean_on, np.zeros(len(lean_on))]
        )
        self.positions[:, 0] = self.floor + apply(self.facing, sway)
        self.positions[:, 0, 2] = smooth(np.minimum(*heights), 0.07)
        self.rotations[:, 0] = about(2, self.heading - 0.16 * self.stride)

    def face(self, head_share: float) -> None:
        """The spine and the head, which set off after the eyes and stop short of them."""
        lean, twist = np.full(len(self.times), 0.04), 0.1 * self.stride
        for side, sign in SIDES.items():
            grip = self.grips[side]
            stretch = np.linalg.norm(grip[:, :3] - self.floor - self.facing @ (0, 0.18 * sign, 1.42), axis=1)
            lean += smooth(grip[:, 6] * np.clip((stretch - 0.49) / 0.45, 0, 0.5), 0.14)
            twist -= 0.16 * sign * smooth(grip[:, 6], 0.15)

        looks = self.plan.looks
        current = np.searchsorted([look.start for look in looks], self.times - 0.1, side="right") - 1
        targets = np.array([look.expected for look in looks])[np.maximum(current, 0)]
        ahead, left, up = np.einsum("nij,ni->jn", self.facing, targets - self.floor - (0, 0, EYE_HEIGHT))
        ahead -= 0.45 * lean
        aside = np.clip(np.arctan2(left, ahead), -1.7, 1.7)
        down = -np.arctan2(up, np.maximum(np.hypot(ahead, left) - 0.1, 0.2))
        yaw = smooth(self.heading + head_share * aside, 0.13) + self._wander(0.012, 0.3)
        pitch = smooth(head_share * down, 0.14) + self._wander(0.012, 0.3) - 0.03
        twist += 0.22 * smooth(aside, 0.35)
        tilt = self._wander(0.012, 0.8)
        spine = np.column_stack([self.heading + 0.4 * twist, 0.75 * lean, tilt])
        chest = np.column_stack([self.heading + twist, 1.25 * lean + 0.008 * np.sin(1.6 * self.times), tilt])
        head = np.column_stack([yaw, pitch, self._wander(0.02, 0.6)])
        for name, angles in (
            ("Spine", spine),
            ("Chest", chest),
            ("Neck", (chest + head) / 2),
            ("Head", head),
        ):
            self._set(name, orientation(angles))

    def step(self, side: Side) -> None:
        ankle, foot = self.feet[side]
        knee_way = normalised(foot[:, :, 0] * (1, 1, 0) + self.facing[:, :, 0])
        self._limb(side, ("UpperLeg", "LowerLeg"), (figure.THIGH, figure.SHIN), ankle, knee_way, 1)
        self._set(f"{side.title()}Foot", foot)

    def reach(self, side: Side) -> None:
        sign, grip, name = SIDES[side], self.grips[side], side.title()
        effort = grip[:, 6:7]
        swing = -0.32 * sign * smooth(self.stride, 0.06) + self._wander(0.01, 0.8)
        hang = np.column_stack(
            [0.07 + swing, np.full(len(swing), 0.045 * sign), -0.53 + 0.2 * swing + 1.3 * swing**2]
        )
        hanging = self._place(f"{name}UpperArm") + apply(self.facing, hang)
        # The hand rises before it goes forward, so that it clears the edge of a table.
        blend = np.hstack([effort**1.5, effort**1.5, 1 - (1 - effort) ** 2])
        wrist = hanging + blend * (grip[:, :3] - hanging) + np.sin(np.pi * effort) * (0, 0, 0.07)
        elbow_way = apply(self.facing, (-1, 0.2 * sign, 0) + effort * (0.6, 0.4 * sign, -0.9))
        self._limb(side, ("UpperArm", "ForeArm"), (figure.UPPER_ARM, figure.FOREARM), wrist, elbow_way, -1)
        loose = kinematics.from_matrix(self.rotations[:, JOINT[f"{name}ForeArm"]])
        aimed = kinematics.from_matrix(orientation(grip[:, 3:6]) @ figure.HAND_FRAMES[side].T)
        self._set(f"{name}Hand", kinematics.to_matrix(kinematics.slerp(loose, aimed, effort[:, 0])))

    def fingers(self, side: Side) -> np.ndarray:
        curl, pointing = self.grips[side][:, 7:].T
        columns = []
        for name, (low, high) in glove.RANGES_DEG.items():
            share = 1 - curl if name.endswith("spread") else curl
            if name.startswith("index "):
                share = share * (1 - 0.9 * pointing)
            elif name.startswith("wrist"):
                share = 0.5 + 0.3 * (self.grips[side][:, 6] - 0.5)
            columns.append(low + (high - low) * (share + self._wander(0.02, 0.4)))
        return np.column_stack(columns)

    def _wander(self, size: float, seconds: float) -> np.ndarray:
        """Slow noise with this standard deviation."""
        knots = np.arange(0, self.times[-1] + 4 * seconds, 2 * seconds)
        return self._eased(knots, self.random.normal(0, size, (len(knots), 1)))[:, 0]

    def _eased(self, moments: np.ndarray, rows: np.ndarray) -> np.ndarray:
        progress = np.interp(self.times, moments, np.arange(len(moments)))
        before = np.minimum(progress.astype(int), len(rows) - 2)
        return rows[before] + ease(progress - before)[:, None] * (rows[before + 1] - rows[before])

    def _grips(self, side: Side) -> np.ndarray:
        idle = Grip(np.zeros(3), np.zeros(3), effort=0.0, curl=0.3)
        keys = [(-2.0, idle), (-1.0, idle), *self.plan.grips[side]]
        return self._eased(np.array([time for time, _ in keys]), np.array([grip.row() for _, grip in keys]))

    def _footsteps(self, side: Side) -> tuple[np.ndarray, np.ndarray]:
        """An ankle's path and its foot's rotation. A foot lands where the hips will be half a step later."""
        beside = self.floor + self.facing @ (0, 0.095 * SIDES[side], figure.ANKLE_HEIGHT)
        spots = np.column_stack([beside, self.heading + 0.1 * SIDES[side]])
        moments, rows = [-2.0, -1.0], [spots[0], spots[0]]
        swing = np.zeros(len(self.times))
        for start, end in self.plan.walks:
            start = max(start, 0.0)
            count = max(round((end - start) / STEP_S), 2)
            period = (end - start) / count
            for step in range(side == "left", count, 2):
                landing = start + (step + 1) * period
                under = end + 0.3 if step >= count - 2 else landing + 0.55 * period
                moments += [landing - 0.92 * period, landing]
                rows += [rows[-1], spots[min(round(under * RATE_HZ), len(spots) - 1)]]
                span = slice(*np.searchsorted(self.times, moments[-2:]))
                swing[span] = (self.times[span] - moments[-2]) / (0.92 * period)
                self.footfalls.append(landing)
        track = self._eased(np.array(moments), np.array(rows))
        length = smooth(np.linalg.norm(np.gradient(track[:, :2], axis=0), axis=1), 0.25) * RATE_HZ
        vigour = np.clip(0.35 + 0.6 * length, 0, 1)
        track[:, 2] += 0.085 * vigour * np.sin(np.pi * swing**0.7) ** 2
        toe_down = vigour * np.sin(2 * np.pi * swing) * (0.55 - 0.4 * swing)
        return track[:, :3], about(2, track[:, 3]) @ about(1, toe_down)

    def _place(self, name: str) -> np.ndarray:
        parent = SKELETON.parents[JOINT[name]]
        return self.positions[:, parent] + self.rotations[:, parent] @ OFFSET[name]

    def _set(self, name: str, rotations: np.ndarray) -> None:
        self.positions[:, JOINT[name]], self.rotations[:, JOINT[name]] = self._place(name), rotations

    def _limb(
        self,
        side: Side,
        bones: tuple[str, str],
        lengths: tuple[float, float],
        goal: np.ndarray,
        way: np.ndarray,
        front: int,
    ) -> None:
        """Bend two bones to a goal, with the joint between them out towards `way`: their `front`, or their back."""
        (upper, lower), names = lengths, [side.title() + bone for bone in bones]
        span = goal - self._place(names[0])
        along = normalised(span)
        distance = np.clip(np.linalg.norm(span, axis=1, keepdims=True), 0.1, upper + lower - 0.002)
        hinge = normalised(np.cross(way, along))
        to_joint = (upper**2 - lower**2 + distance**2) / (2 * distance)
        first = to_joint * along + np.sqrt(upper**2 - to_joint**2) * np.cross(along, hinge)
        for name, bone in zip(names, (first / upper, (distance * along - first) / lower), strict=True):
            self._set(name, np.stack([np.cross(front * hinge, -bone), front * hinge, -bone], axis=-1))
