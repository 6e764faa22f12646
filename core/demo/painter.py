"""Pictures of a room without OpenGL: flat-shaded polygons, painted from the back to the front."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from gazekin.core.data.geometry import Lens
from gazekin.core.demo.scenery import Scenery
from gazekin.core.demo.shapes import ITEM

NEAR_M = 0.07
SUBPIXEL_BITS = 4
HALF_TURN = np.linspace(-np.pi / 2, np.pi / 2, 11)
ROUNDING = ((1.0, 0.0, 0.74), (0.8, 0.16, 0.92), (0.45, 0.36, 1.04))
"""A rod is painted three times, as (share of its radius, shift towards the light, brightness)."""

Placement = tuple[np.ndarray, np.ndarray]
"""A rotation matrix and a shift."""


@dataclass(frozen=True, eq=False)
class Rods:
    """Rounded rods that are no part of the room: the figure. `ends` is rods × 2 × (x, y, z, radius)."""

    ends: np.ndarray
    colours: np.ndarray


class Painter:
    def __init__(self, scenery: Scenery, lens: Lens) -> None:
        self.scenery, self.lens = scenery, lens
        self._colours = [tuple(colour) for colour in scenery.colours.tolist()]
        self._edges = scenery.edges.tolist()
        tangents = (lens.width_px / 2 / lens.fx, lens.height_px / 2 / lens.fy)
        self._frustum = np.array([[tangents[0]] * 2 + [tangents[1]] * 2, [1, -1, 0, 0], [0, 0, 1, -1]])

    def paint(
        self,
        image: np.ndarray,
        camera: Placement,
        moved: Mapping[int, Placement],
        figure: Rods | None = None,
        shown: np.ndarray | None = None,
    ) -> None:
        """Paint over an image the things that are `shown` (all, by default), some of them `moved`."""
        scenery, (rotation, position) = self.scenery, camera
        corners, rods = (scenery.corners - position) @ rotation, scenery.rods.copy()
        eyes = np.tile(position, (len(scenery.names), 1))
        for thing, (turn, shift) in moved.items():
            own, own_rods = scenery.corner_things == thing, scenery.rod_things == thing
            corners[own] = (scenery.corners[own] @ turn.T + shift - position) @ rotation
            rods[own_rods, :, :3] = rods[own_rods, :, :3] @ turn.T + shift
            eyes[thing] = (position - shift) @ turn
        shown = np.ones(len(eyes), bool) if shown is None else shown
        depths = self._depths(eyes)

        facing = np.einsum("fi,fi->f", scenery.normals, eyes[scenery.face_things]) > scenery.heights
        outside = np.packbits(corners @ self._frustum < 0, axis=1)[:, 0]
        in_view = np.bitwise_and.reduceat(outside, scenery.edges[:-1]) == 0
        faces = np.flatnonzero(facing & in_view & shown[scenery.face_things])
        shapes, colours = self._polygons(corners, faces), [self._colours[face] for face in faces.tolist()]

        kept = shown[scenery.rod_things]
        rods, tints, rod_depths = rods[kept], scenery.rod_colours[kept], depths[scenery.rod_parts[kept]]
        if figure is not None:
            away = np.linalg.norm(figure.ends[:, :, :3].mean(axis=1) - position, axis=1)
            rods, tints = np.concatenate([rods, figure.ends]), np.concatenate([tints, figure.colours])
            rod_depths = np.concatenate([rod_depths, away - 100 * ITEM])
        rods[:, :, :3] = (rods[:, :, :3] - position) @ rotation
        outlines, shades, sources = self._rounded(rods, tints)
        shapes += outlines
        colours += shades

        order = np.argsort(
            -np.concatenate([depths[scenery.face_parts[faces]], rod_depths[sources]]), kind="stable"
        )
        for index in order.tolist():
            cv2.fillConvexPoly(image, shapes[index], colours[index], cv2.LINE_AA, SUBPIXEL_BITS)

    def _depths(self, eyes: np.ndarray) -> np.ndarray:
        """A number for each part that is larger the sooner it must be painted: by layer, thing, level and part."""
        scenery = self.scenery
        eye, low, high = eyes[scenery.part_things], scenery.bounds[:, 0], scenery.bounds[:, 1]
        parts = np.linalg.norm(eye - np.clip(eye, low, high), axis=1)
        middles = np.linalg.norm(eyes - scenery.middles, axis=1)
        things = np.where(scenery.layers == ITEM, middles, np.minimum.reduceat(parts, scenery.first_parts))
        return (things - 100 * scenery.layers)[scenery.part_things] - 1e-5 * scenery.levels + 1e-6 * parts

    def _project(self, points: np.ndarray) -> np.ndarray:
        lens, ahead = self.lens, np.maximum(points[..., :1], NEAR_M)
        # OpenCV draws a pixel's centre at its index, and gaze counts from the picture's corner.
        return (lens.cx - 0.5, lens.cy - 0.5) - points[..., 1:] * (lens.fx / ahead)

    def _polygons(self, corners: np.ndarray, faces: np.ndarray) -> list[np.ndarray]:
        pixels, edges = _fixed_point(self._project(corners)), self._edges
        shapes = [pixels[edges[face] : edges[face + 1]] for face in faces.tolist()]
        close = np.logical_or.reduceat(corners[:, 0] < NEAR_M, self.scenery.edges[:-1])
        for index in np.flatnonzero(close[faces]).tolist():
            face = faces[index]
            shapes[index] = self._clipped(corners[edges[face] : edges[face + 1]].tolist())
        return shapes

    def _clipped(self, corners: list[list[float]]) -> np.ndarray:
        """The outline of the part of a polygon that lies ahead of the camera."""
        kept = []
        for (x0, y0, z0), (x1, y1, z1) in zip(corners[-1:] + corners, corners, strict=False):
            if (x0 < NEAR_M) != (x1 < NEAR_M):
                share = (NEAR_M - x0) / (x1 - x0)
                kept.append((NEAR_M, y0 + share * (y1 - y0), z0 + share * (z1 - z0)))
            if x1 >= NEAR_M:
                kept.append((x1, y1, z1))
        return _fixed_point(self._project(np.array(kept or [(NEAR_M, 1.0, 1.0)])))

    def _rounded(
        self, rods: np.ndarray, tints: np.ndarray
    ) -> tuple[list[np.ndarray], list[tuple], np.ndarray]:
        """Outlines and colours for rods in the camera's frame, with the rod that each belongs to."""
        sides = rods[:, :, :3] @ self._frustum + 1.5 * rods[:, :, 3:]
        seen = np.flatnonzero((sides.max(axis=1) > 0).all(axis=1) & (rods[:, :, 0].max(axis=1) > 2 * NEAR_M))
        rods = rods[seen]
        for end in (0, 1):
            behind = rods[:, end, 0] < 2 * NEAR_M
            close, far = rods[behind, end], rods[behind, 1 - end]
            rods[behind, end] = close + (far - close) * (2 * NEAR_M - close[:, :1]) / (far - close)[:, :1]
        centres, radii = self._project(rods[:, :, :3]) @ (1, 1j), self.lens.fx * rods[:, :, 3] / rods[:, :, 0]
        along = np.exp(1j * np.angle(centres[:, 1] - centres[:, 0]))
        caps = (along[:, None] * (-1, 1) * radii)[:, :, None] * np.exp(1j * HALF_TURN)
        shares, shifts, brightness = np.array(ROUNDING).T
        lit = centres[:, None] + shifts[:, None] * (-0.5 - 0.85j) * radii[:, None]
        outlines = (lit[..., None] + shares[:, None, None] * caps[:, None]).reshape(-1, 3, 2 * len(HALF_TURN))
        # Thin rods, such as distant fingers, have no room for shading.
        worthwhile = (radii.max(axis=1)[:, None] > (2.5, 0, 7)).ravel()
        pixels = _fixed_point(np.stack([outlines.real, outlines.imag], axis=-1)).reshape(
            -1, 2 * len(HALF_TURN), 2
        )
        shades = (tints[seen, None] * brightness[:, None]).reshape(-1, 3)[worthwhile]
        return list(pixels[worthwhile]), shades.tolist(), np.repeat(seen, 3)[worthwhile]


def _fixed_point(pixels: np.ndarray) -> np.ndarray:
    return (pixels * 2**SUBPIXEL_BITS).astype(np.int32)
