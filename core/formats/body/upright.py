"""Works out the unit and axes of a skeleton whose file states neither, from the shape of the body."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from gazekin.core.data.skeleton import Skeleton
from gazekin.core.methods import kinematics

Y_UP = np.array([[0.0, 0, 1], [1, 0, 0], [0, 1, 0]])
"""From the usual axes of animation (x left, y up, z forward) to ours."""

UNITS = ((1.0, 0.8), (0.01, 0.8), (0.001, 0.8), (0.0254, 1.4))
"""Metres, centimetres, millimetres and inches, each with the least height in metres that makes it believable."""
TALLEST_M, USUAL_HEIGHT_M = 2.3, 1.7
ANKLE_TO_HEAD, HIPS_TO_HEAD = 0.88, 0.37
"""Lengths along the bones, as shares of a person's height."""

FLOOR_MARGIN = 0.1
"""A joint within this share of the height from zero may be on the floor."""

_LEFT = re.compile(r"(?i:left)|^[lL](?=[A-Z_.]|hip|femur|hum|sh|th|col)|[_. :][lL]($|[_. ])")
_RIGHT = re.compile(r"(?i:right)|^[rR](?=[A-Z_.]|hip|femur|hum|sh|th|col)|[_. :][rR]($|[_. ])")


@dataclass(frozen=True)
class Placement:
    """Metres in the file's unit, and the turns (3 × 3) that take the world's and each joint's axes to ours."""

    scale: float
    world: np.ndarray
    joints: np.ndarray
    warnings: tuple[str, ...] = ()

    def skeleton(self, raw: Skeleton) -> Skeleton:
        def moved(axes: np.ndarray, offset: tuple[float, ...]) -> tuple[float, float, float]:
            x, y, z = (self.scale * axes @ offset).tolist()
            return x, y, z

        offsets = tuple(map(moved, self._above(raw), raw.offsets))
        tips = tuple((joint, moved(self.joints[joint], offset)) for joint, offset in raw.tips)
        return replace(raw, offsets=offsets, tips=tips)

    def rotation_maps(self, raw: Skeleton) -> np.ndarray:
        """For each joint, the matrix that a row of the file's quaternion is multiplied by to give ours."""
        above, own = (kinematics.from_matrix(axes)[:, None] for axes in (self._above(raw), self.joints))
        return kinematics.multiply(above, kinematics.multiply(np.eye(4), kinematics.inverse(own)))

    def position_maps(self, raw: Skeleton) -> np.ndarray:
        """The same for the positions of the moving joints."""
        return self.scale * self._above(raw)[list(raw.moving)].transpose(0, 2, 1)

    def _above(self, raw: Skeleton) -> np.ndarray:
        return np.concatenate([self.joints, self.world[None]])[list(raw.parents)]


def place(raw: Skeleton, samples: np.ndarray) -> Placement:
    """`samples` are some frames from all over the take, in the file's own unit and axes."""
    positions, rotations = kinematics.forward_kinematics(raw, np.asarray(samples, float))
    sound = np.isfinite(positions).all(axis=(1, 2))
    positions, rotations, body = positions[sound], rotations[sound], _Body(raw)
    if raw.head is None or not raw.head or not sound.any():
        return _without_a_body(raw)
    rest = np.array([np.sum([raw.offsets[link] for link in links], axis=0) for links in body.chains])[None]
    rest_axes = _axes(body.up(rest)[0], body.left(rest)[0]) if body.stands(rest) else None
    joints = (
        _joint_axes(body, positions, rotations) if rest_axes is None else np.stack([rest_axes] * len(raw))
    )
    scale, warnings = _scale(body.height(positions))
    return Placement(scale, _world(body, positions, rest_axes), joints, warnings)


class _Body:
    """The landmarks of a skeleton, found by their names. Positions are frames × joints × 3."""

    def __init__(self, raw: Skeleton) -> None:
        self.chains = [kinematics.chain(raw, joint) for joint in range(len(raw))]
        self.head = raw.head or 0
        self.feet = [joint for joint, name in enumerate(raw.names) if re.search("foot|ankle", name, re.I)]
        self.sides = [
            [joint for joint, name in enumerate(raw.names) if side.search(name)] for side in (_LEFT, _RIGHT)
        ]
        spine = self.chains[self.head]
        shared = [link for link in spine if self.feet and link in self.chains[self.feet[0]]]
        self.hips = (shared or spine[:1])[-1]
        # Hips and shoulders keep their sides whatever the limbs do.
        self.sides = [[joint for joint in side if self._depth(joint) <= 2] for side in self.sides]

    def _depth(self, joint: int) -> int:
        return len(set(self.chains[joint]) - set(self.chains[self.head]))

    def up(self, positions: np.ndarray) -> np.ndarray:
        return positions[:, self.head] - positions[:, self.hips]

    def left(self, positions: np.ndarray) -> np.ndarray:
        if not all(self.sides):
            return np.zeros((len(positions), 3))
        return positions[:, self.sides[0]].mean(axis=1) - positions[:, self.sides[1]].mean(axis=1)

    def stands(self, rest: np.ndarray) -> bool:
        """Whether the pose without rotations is a person's. Some programs lay every bone along one axis."""
        up = kinematics.normalised(self.up(rest)[0])
        if self.feet and not up @ kinematics.normalised(rest[0, self.hips] - rest[0, self.feet[0]]) > 0.7:
            return False
        return bool(np.abs(up).max() > 0.8)

    def height(self, positions: np.ndarray) -> float:
        def along_bones(joint: int) -> float:
            links = self.chains[joint][self.chains[joint].index(self.hips) :]
            return float(np.median(np.linalg.norm(np.diff(positions[:, links], axis=1), axis=2).sum(axis=1)))

        if self.feet and self.hips in self.chains[self.feet[0]]:
            return (along_bones(self.head) + along_bones(self.feet[0])) / ANKLE_TO_HEAD
        return along_bones(self.head) / HIPS_TO_HEAD


def _nearest_axis(vector: np.ndarray) -> np.ndarray:
    axis = int(np.argmax(np.abs(vector)))
    return np.eye(3)[axis] * (-1 if vector[axis] < 0 else 1)


def _axes(up: np.ndarray, left: np.ndarray) -> np.ndarray:
    """Forward, left and up as rows, each along one of the file's axes. With no hint, left is x."""
    up = _nearest_axis(up)
    left = _nearest_axis((left + np.array([3e-9, 2e-9, 1e-9])) * (up == 0))
    return np.array([np.cross(left, up), left, up])


def _joint_axes(body: _Body, positions: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """Each joint's axes that lie nearest to the trunk's up and left over the take."""
    back = kinematics.inverse(rotations)
    up, left = (
        kinematics.rotate(back, line[:, None]).mean(axis=0)
        for line in (body.up(positions), body.left(positions))
    )
    return np.stack(list(map(_axes, up, left)))


def _world(body: _Body, positions: np.ndarray, rest_axes: np.ndarray | None) -> np.ndarray:
    """Up is where the head mostly is, unless the body lies on the floor of its rest pose."""
    up = _nearest_axis(body.up(positions).mean(axis=0))
    if rest_axes is not None and not np.array_equal(up, rest_axes[2]):
        gap, rest_gap = (abs(np.median((positions @ axis).min(axis=1))) for axis in (up, rest_axes[2]))
        if up.min() < 0 or up[0] or rest_gap < FLOOR_MARGIN * body.height(positions) < gap:
            up = rest_axes[2]
    return np.eye(3) if up[2] == 1 else _axes(up, np.zeros(3))


def _scale(height: float) -> tuple[float, tuple[str, ...]]:
    for unit, least in UNITS:
        if least <= height * unit <= TALLEST_M or not height > 0:
            return unit, ()
    warning = f"Its lengths are in no usual unit, so the body was scaled to a height of {USUAL_HEIGHT_M} m."
    return USUAL_HEIGHT_M / height, (warning,)


def _without_a_body(raw: Skeleton) -> Placement:
    longest = np.abs(raw.offsets[1:] or [0]).max()
    unit, name = (
        (1.0, "metres") if longest < 1.5 else (0.01, "centimetres") if longest < 150 else (0.001, "mm")
    )
    warning = f"It has no joint named as a head, so its lengths were taken as {name}, with y up."
    return Placement(unit, Y_UP, np.stack([Y_UP] * len(raw)), (warning,))
