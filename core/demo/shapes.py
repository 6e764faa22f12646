"""The solids that the demo's rooms are built from.

A thing is modelled with its base at the origin and its front towards +x, and then put in its place.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

Point = tuple[float, float, float]
Span = tuple[float, float]

SHELL, FURNITURE, ITEM = range(3)
"""Layers, painted in this order: walls and floor, what stands on them, and what stands on that."""


@dataclass(frozen=True, eq=False)
class Face:
    """A convex polygon, seen from the side on which its corners run anticlockwise."""

    corners: np.ndarray
    colour: str


@dataclass(frozen=True, eq=False)
class Part:
    """Faces that are painted in their order, or a rounded rod. Higher levels are painted over lower ones."""

    faces: tuple[Face, ...] = ()
    level: int = 0
    rod: np.ndarray | None = None
    """Two ends, each as x, y, z and a radius."""
    colour: str = ""

    def marked(self, *marks: Face) -> Part:
        return replace(self, faces=self.faces + marks)

    def moved(self, rotation: np.ndarray, shift: Sequence[float]) -> Part:
        if self.rod is not None:
            return replace(self, rod=np.column_stack([self.rod[:, :3] @ rotation.T + shift, self.rod[:, 3]]))
        return replace(self, faces=tuple(Face(f.corners @ rotation.T + shift, f.colour) for f in self.faces))

    def bounds(self) -> np.ndarray:
        """The lowest and the highest corner of the box around it."""
        if self.rod is not None:
            points = np.vstack([self.rod[:, :3] - self.rod[:, 3:], self.rod[:, :3] + self.rod[:, 3:]])
        else:
            points = np.vstack([face.corners for face in self.faces])
        return np.array([points.min(axis=0), points.max(axis=0)])


@dataclass(frozen=True, eq=False)
class Thing:
    name: str
    parts: tuple[Part, ...]
    layer: int = ITEM
    focus: Point = (0.0, 0.0, 0.05)
    """Where the eyes and the hand go."""
    reach: float = 0.04
    """How far round the focus it extends."""

    def at(self, x: float, y: float, z: float = 0.0, turn: float = 0.0) -> Thing:
        rotation = about(2, np.radians(turn))
        focus = tuple(rotation @ self.focus + (x, y, z))
        return replace(self, parts=tuple(part.moved(rotation, (x, y, z)) for part in self.parts), focus=focus)


def about(axis: int, angles: np.ndarray | float) -> np.ndarray:
    """Rotation matrices (... × 3 × 3) about one axis."""
    cosine, sine = np.cos(angles), np.sin(angles)
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrices = np.zeros((*np.shape(angles), 3, 3))
    matrices[..., axis, axis] = 1
    matrices[..., first, first] = matrices[..., second, second] = cosine
    matrices[..., second, first], matrices[..., first, second] = sine, -sine
    return matrices


def front(x: float, y: Span, z: Span, colour: str) -> Face:
    """An upright rectangle that faces +x."""
    return outline(x, [(y[0], z[0]), (y[1], z[0]), (y[1], z[1]), (y[0], z[1])], colour)


def outline(x: float, corners: Sequence[Span], colour: str) -> Face:
    """An upright polygon that faces +x, from (y, z) corners."""
    return Face(np.array([(x, y, z) for y, z in corners]), colour)


def dot(x: float, y: float, z: float, radius: float, colour: str, sides: int = 12) -> Face:
    """An upright disc that faces +x."""
    return outline(x, (_circle(sides) * radius + (y, z)).tolist(), colour)


def top(x: Span, y: Span, z: float, colour: str) -> Face:
    """A level rectangle that faces up."""
    return Face(np.array([(x[0], y[0], z), (x[1], y[0], z), (x[1], y[1], z), (x[0], y[1], z)]), colour)


def disc(x: float, y: float, z: float, radius: float, colour: str, sides: int = 12) -> Face:
    """A level disc that faces up."""
    return Face(np.column_stack([_circle(sides) * radius + (x, y), np.full(sides, z)]), colour)


def box(x: Span, y: Span, z: Span, colour: str, level: int = 0) -> Part:
    corners = np.array([(a, b, c) for a in x for b in y for c in z])
    sides = ((4, 6, 7, 5), (2, 0, 1, 3), (6, 2, 3, 7), (0, 4, 5, 1), (1, 5, 7, 3), (0, 2, 6, 4))
    return Part(tuple(Face(corners[list(side)], colour) for side in sides), level)


def turned(*rings: tuple[float, float, str], level: int = 0, sides: int = 12) -> Part:
    """A solid as from a lathe. Each ring is a height, a radius and the colour from there up."""
    circle = _circle(sides)
    points = [np.column_stack([circle * radius, np.full(sides, z)]) for z, radius, _ in rings]
    faces = [
        Face(np.array([lower[side - 1], lower[side], upper[side], upper[side - 1]]), colour)
        for (lower, upper), (_, _, colour) in zip(pairwise(points), rings, strict=False)
        for side in range(sides)
    ]
    return Part((Face(points[0][::-1], rings[0][2]), *faces, Face(points[-1], rings[-1][2])), level)


def rod(start: Point, end: Point, radius: float, colour: str, level: int = 0, taper: float = 1.0) -> Part:
    return Part(level=level, rod=np.array([(*start, radius), (*end, radius * taper)]), colour=colour)


def ball(centre: Point, radius: float, colour: str, level: int = 0) -> Part:
    return rod(centre, centre, radius, colour, level)


def rgb(colour: str) -> np.ndarray:
    return np.array(list(bytes.fromhex(colour.lstrip("#"))), float)


def _circle(sides: int) -> np.ndarray:
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    return np.column_stack([np.cos(angles), np.sin(angles)])
