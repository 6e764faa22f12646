"""A room as flat arrays, for painting it and for finding what a ray hits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gazekin.core.demo.shapes import Thing, rgb

KEY_LIGHT = np.array([-0.36, -0.48, 0.8])
FILL_LIGHT = np.array([0.8, -0.36, -0.48])


class Scenery:
    """Faces and rods, each with the number of its part. Each part has the number of its thing."""

    def __init__(self, things: Sequence[Thing]) -> None:
        self.names = [thing.name for thing in things]
        self.layers = np.array([thing.layer for thing in things])
        self.middles = np.array([thing.focus for thing in things])
        parts = [part for thing in things for part in thing.parts]
        self.part_things = np.repeat(np.arange(len(things)), [len(thing.parts) for thing in things])
        self.first_parts = np.searchsorted(self.part_things, np.arange(len(things)))
        self.levels = np.array([part.level for part in parts])
        self.bounds = np.array([part.bounds() for part in parts])

        faces = [face for part in parts for face in part.faces]
        self.face_parts = np.repeat(np.arange(len(parts)), [len(part.faces) for part in parts])
        self.face_things = self.part_things[self.face_parts]
        self.corners = np.vstack([face.corners for face in faces])
        self.edges = np.cumsum([0] + [len(face.corners) for face in faces])
        """Where each face's corners start, and where the last one's end."""
        self.corner_things = np.repeat(self.face_things, np.diff(self.edges))
        first, second, third = (self.corners[self.edges[:-1] + step] for step in range(3))
        normals = np.cross(second - first, third - second)
        self.normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        self.heights = np.einsum("fi,fi->f", self.normals, first)
        """Each face's plane is where normal · point equals this."""
        light = (
            0.82
            + 0.22 * np.maximum(self.normals @ KEY_LIGHT, -0.1)
            + 0.14 * np.maximum(self.normals @ FILL_LIGHT, 0)
        )
        self.colours = np.array([rgb(face.colour) for face in faces]) * light[:, None]

        self.rod_parts = np.array([number for number, part in enumerate(parts) if part.rod is not None], int)
        self.rod_things = self.part_things[self.rod_parts]
        self.rods = np.array([part.rod for part in parts if part.rod is not None]).reshape(-1, 2, 4)
        self.rod_colours = np.array([rgb(parts[number].colour) for number in self.rod_parts]).reshape(-1, 3)

    def distances(self, thing: int, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """How far each ray goes before it meets a thing that is in its place; infinite for a miss."""
        bounds = self.bounds[self.part_things == thing]
        low, high = bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)
        around = np.array([[*(low + high) / 2, np.linalg.norm(high - low) / 2]])
        near = np.flatnonzero(_to_spheres(around, origins, directions)[:, 0] < np.inf)
        found = np.full(len(origins), np.inf)
        found[near] = self._to_faces(
            np.flatnonzero(self.face_things == thing), origins[near], directions[near]
        )
        rods = self.rods[self.rod_things == thing]
        if len(rods):
            beads = np.linspace(rods[:, 0], rods[:, 1], 7).reshape(-1, 4)
            found[near] = np.minimum(
                found[near], _to_spheres(beads, origins[near], directions[near]).min(axis=1)
            )
        return found

    def _to_faces(self, faces: np.ndarray, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        found = np.full(len(origins), np.inf)
        for face in faces:
            normal, corners = self.normals[face], self.corners[self.edges[face] : self.edges[face + 1]]
            approach = np.minimum(directions @ normal, -1e-12)
            along = (self.heights[face] - origins @ normal) / approach
            skew = np.array(
                [[0, normal[2], -normal[1]], [-normal[2], 0, normal[0]], [normal[1], -normal[0], 0]]
            )
            inward = (np.roll(corners, -1, axis=0) - corners) @ skew
            hits = origins + along[:, None] * directions
            inside = (hits @ inward.T >= (inward * corners).sum(axis=1)).all(axis=1)
            found = np.where(inside & (along > 0) & (along < found), along, found)
        return found


def _to_spheres(spheres: np.ndarray, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Rays × spheres: the distance to each surface, which is negative from inside."""
    offsets = spheres[:, :3] - origins[:, None]
    along = np.einsum("rsi,ri->rs", offsets, directions)
    depth = spheres[:, 3] ** 2 - (offsets**2).sum(axis=2) + along**2
    half = np.sqrt(np.maximum(depth, 0))
    return np.where((depth > 0) & (along + half > 0), along - half, np.inf)
