"""Bodies, hands and markers as rounded rods."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from gazekin.core.data.skeleton import Skeleton
from gazekin.core.methods import glove, kinematics

DIGITS = "thumb|index|middle|ring|pinky|little|finger"
TRUNK = r"hips|pelvis|spine|chest|torso|abdomen|back|^[lt]\d+$"


class Role(IntEnum):
    BONE = 0
    JOINT = 1
    HEAD = 2
    GLASSES = 3
    MARKER = 4


@dataclass(frozen=True, eq=False)
class Solids:
    """Rods as n × 2 ends × (x, y, z, radius), each with a role and the joint or marker that it belongs to."""

    ends: np.ndarray
    roles: np.ndarray
    names: np.ndarray

    @classmethod
    def of(
        cls,
        segments: np.ndarray,
        radii: np.ndarray | Sequence | float,
        role: Role,
        names: Sequence[str] | str = "",
    ) -> Solids:
        ends = np.empty((len(segments), 2, 4))
        ends[..., :3], ends[..., 3] = segments, radii
        return cls(ends, np.full(len(ends), role), np.broadcast_to(np.asarray(names, object), len(ends)))

    @classmethod
    def joined(cls, parts: Sequence[Solids]) -> Solids:
        """All of the parts' rods that are known."""
        parts = [cls.of(np.empty((0, 2, 3)), 0.0, Role.BONE), *parts]
        whole = cls(
            *(np.concatenate([getattr(part, key) for part in parts]) for key in ("ends", "roles", "names"))
        )
        return whole.only(np.isfinite(whole.ends).all(axis=(1, 2)))

    def only(self, rows: np.ndarray) -> Solids:
        return Solids(self.ends[rows], self.roles[rows], self.names[rows])


class Mannequin:
    """The rods that dress a skeleton. A hand with a glove is left for `hand` to draw."""

    def __init__(self, skeleton: Skeleton, gloved: Sequence[glove.Side] = ()) -> None:
        self.skeleton = skeleton
        self.wrists = {side: joint for side in gloved if (joint := _wrist(skeleton, side)) is not None}
        self.hand_frames = {side: self._hand_frame(side) for side in self.wrists}
        chains = [set(kinematics.chain(skeleton, joint)) for joint in range(len(skeleton))]
        hidden = {*self.wrists.values(), skeleton.head}
        shown = [joint for joint, chain in enumerate(chains) if not chain & hidden]
        hands = {_wrist(skeleton, "left"), _wrist(skeleton, "right")}
        small = [bool((chain - {joint}) & hands) for joint, chain in enumerate(chains)]

        # Each end of a rod is a joint and an offset from it.
        origin, rods = (0.0, 0.0, 0.0), []
        for joint in shown:
            name, children = (
                skeleton.names[joint],
                [n for n, up in enumerate(skeleton.parents) if up == joint],
            )
            tips = [offset for owner, offset in skeleton.tips if owner == joint]
            if (
                skeleton.parents[joint] < 0
                and re.search("root|reference|armature", name, re.I)
                and len(children) == 1
            ):
                continue
            if skeleton.parents[joint] < 0 and not (children or tips):
                rods.append((joint, (-0.03, 0.0, 0.0), 0.04, joint, (0.06, 0.0, 0.0), 0.026, Role.BONE))
                continue
            size = 0.0085 if small[joint] or re.search(DIGITS, name, re.I) else _thickness(name)
            rods.append((joint, origin, 1.12 * size, joint, origin, 1.12 * size, Role.JOINT))
            for child in children:
                thin = 0.009 if small[child] else min(size, _thickness(skeleton.names[child])) * 0.85
                rods.append((joint, origin, min(size, 2.2 * thin), child, origin, thin, Role.BONE))
            rods += [(joint, origin, size, joint, tip, 0.7 * size, Role.BONE) for tip in tips]
        if (head := skeleton.head) is not None:
            middle = np.array((0.01, 0.0, 0.075) if skeleton.parents[head] >= 0 else (-0.085, 0.0, 0.0))
            chin, crown = (tuple(middle + step) for step in ((0.012, 0, -0.04), (-0.005, 0, 0.025)))
            rods.append((head, chin, 0.064, head, crown, 0.082, Role.HEAD))
        self._joints = np.array([(rod[0], rod[3]) for rod in rods], int).reshape(-1, 2)
        self._offsets = np.array([(rod[1], rod[4]) for rod in rods]).reshape(-1, 2, 3)
        self._radii = np.array([(rod[2], rod[5]) for rod in rods]).reshape(-1, 2, 1)
        self._roles = np.array([rod[6] for rod in rods], int)
        self._names = np.array(skeleton.names, object)[self._joints[:, 0]]

    def posed(self, positions: np.ndarray, rotations: np.ndarray) -> Solids:
        """For one sample's result of forward kinematics."""
        ends = positions[self._joints] + kinematics.rotate(rotations[self._joints], self._offsets)
        return Solids(np.concatenate([ends, self._radii], axis=2), self._roles, self._names)

    def _hand_frame(self, side: glove.Side) -> np.ndarray:
        """At rest the fingers go on in the direction of the forearm. A controller points ahead, palm down."""
        forearm = np.array(self.skeleton.offsets[self.wrists[side]])
        if self.skeleton.parents[self.wrists[side]] < 0 or not forearm.any():
            return np.eye(3)
        return glove.rest_frame(forearm, side)


def hand(points: np.ndarray, name: str) -> Solids:
    """Rods for a glove's 21 points."""
    return Solids.of(points[np.array(glove.BONES)], np.array(glove.BONE_RADII), Role.BONE, name)


def glasses(origin: np.ndarray, rotation: np.ndarray, with_head: bool) -> list[Solids]:
    """The frame of the glasses, and the head under them where no skeleton has one."""
    frame = np.array(
        [
            [(-0.012, -0.058, 0), (-0.012, 0.058, 0)],
            *([(-0.02, y, 0), (-0.1, 1.2 * y, 0)] for y in (-0.066, 0.066)),
        ]
    )
    parts = [
        Solids.of(origin + kinematics.rotate(rotation, frame), [[0.016], [0.007], [0.007]], Role.GLASSES)
    ]
    if with_head:
        skull = origin + kinematics.rotate(rotation, np.array([[(-0.076, 0, -0.045), (-0.095, 0, 0.02)]]))
        parts.append(Solids.of(skull, (0.064, 0.082), Role.HEAD))
    return parts


def _thickness(name: str) -> float:
    sizes = (
        (TRUNK, 0.066),
        ("up.?leg|upper.?leg|thigh|hip", 0.052),
        ("leg|knee|shin|calf", 0.04),
        ("hand|wrist|toe", 0.023),
    )
    return next((size for pattern, size in sizes if re.search(pattern, name, re.I)), 0.031)


def _wrist(skeleton: Skeleton, side: glove.Side) -> int | None:
    letter = side[0]
    sided = f"{side}|(?<![a-z]){letter}(?![a-z])|(?<![a-z]){letter}(hand|wrist)"
    for joint, name in enumerate(skeleton.names):
        if (
            re.search("hand|wrist", name, re.I)
            and re.search(sided, name, re.I)
            and not re.search(DIGITS, name, re.I)
        ):
            return joint
    return None
