"""Where a fixed camera stands, from points whose places are known both in its picture and in the room."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gazekin.core.data.geometry import Lens, from_camera_axes
from gazekin.core.data.skeleton import Vector
from gazekin.core.errors import MissingData
from gazekin.core.methods import kinematics

MIN_POINTS, MIN_POINTS_WITHOUT_LENS = 4, 6
FIELDS_OF_VIEW_DEG = (25, 45, 65, 85, 110)


@dataclass(frozen=True)
class Camera:
    """A lens at a place in the world. `rotation` turns its axes (x along the view, y left, z up) into the world's."""

    lens: Lens
    position: Vector
    rotation: tuple[float, float, float, float]

    def local(self, points: np.ndarray) -> np.ndarray:
        return kinematics.rotate(kinematics.inverse(self.rotation), points - self.position)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Pixels (... × 2) for world points (... × 3). NaN behind the camera."""
        return self.lens.project(self.local(points.reshape(-1, 3))).reshape(*points.shape[:-1], 2)

    def ahead(self, segments: np.ndarray, near: float = 0.05) -> tuple[np.ndarray, np.ndarray]:
        """Which segments (n × 2 × 3, and any more columns) reach ahead of the camera, and those parts in its axes."""
        local = np.concatenate([self.local(segments[..., :3]), segments[..., 3:]], axis=-1)
        kept = np.flatnonzero(np.isfinite(local).all(axis=(1, 2)) & (local[:, :, 0].max(axis=1) > near))
        local = local[kept]
        for end in (0, 1):
            behind = local[:, end, 0] < near
            close, far = local[behind, end], local[behind, 1 - end]
            local[behind, end] = close + (far - close) * (near - close[:, :1]) / (far - close)[:, :1]
        return kept, local

    def errors(self, points: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """The reprojection error of each point, in pixels."""
        return np.linalg.norm(self.project(points) - pixels, axis=1)


def register(
    points: np.ndarray, pixels: np.ndarray, size: tuple[int, int], lens: Lens | None = None
) -> Camera:
    """The camera with the least reprojection error. Without a lens, the focal length is fitted too."""
    needed = MIN_POINTS if lens else MIN_POINTS_WITHOUT_LENS
    if (count := len(np.unique(points.round(3), axis=0))) < needed:
        raise MissingData(f"Registering needs {needed} points at different places, and has {count}.")
    for cloud, least in ((points, 0.02), (pixels, 2.0)):
        if np.linalg.svd(cloud - cloud.mean(axis=0), compute_uv=False)[1] < least:
            raise MissingData("The points lie on one line. Add some to the side of it.")
    lenses = [lens] if lens else [Lens.pinhole(*size, angle) for angle in FIELDS_OF_VIEW_DEG]
    starts = [start for guess in lenses for start in _first_poses(points, pixels, guess)]
    fits = [_refined(start, points, pixels, free_focus=lens is None) for start in starts]
    scores = [float((fit.errors(points, pixels) ** 2).sum()) for fit in fits]
    if not np.isfinite(scores).any():
        raise MissingData(
            "No camera sees these points there. Check that each was clicked at the right place."
        )
    return fits[int(np.nanargmin(scores))]


def _first_poses(points: np.ndarray, pixels: np.ndarray, lens: Lens) -> Iterator[Camera]:
    """With few points the general solver can settle on a wrong pose, so those that fit three exactly are tried too."""
    import cv2

    rays = lens.to_directions(pixels)
    plane = np.ascontiguousarray(-rays[:, 1:] / rays[:, :1])
    solvers = (cv2.solvePnPGeneric, len(points), cv2.SOLVEPNP_SQPNP), (cv2.solveP3P, 3, cv2.SOLVEPNP_AP3P)
    for solve, count, method in solvers[: 1 if len(points) >= MIN_POINTS_WITHOUT_LENS else 2]:
        try:
            turns, shifts = solve(points[:count], plane[:count], np.eye(3), np.zeros(4), flags=method)[1:3]
        except cv2.error:
            continue
        for turn, shift in zip(turns, shifts, strict=True):
            if np.isfinite([turn, shift]).all():
                to_camera = cv2.Rodrigues(turn)[0]
                rotation = kinematics.from_matrix(from_camera_axes(to_camera.T))
                yield Camera(lens, tuple((-to_camera.T @ shift).ravel().tolist()), tuple(rotation.tolist()))


def _refined(start: Camera, points: np.ndarray, pixels: np.ndarray, free_focus: bool) -> Camera:
    from scipy.optimize import least_squares

    def camera(change: np.ndarray) -> Camera:
        zoom = float(np.exp(np.clip(change[6], -2, 2))) if free_focus else 1.0
        lens = replace(start.lens, fx=start.lens.fx * zoom, fy=start.lens.fy * zoom)
        rotation = kinematics.multiply(
            start.rotation, kinematics.from_rotation_vector(np.degrees(change[3:6]))
        )
        return Camera(lens, tuple((start.position + change[:3]).tolist()), tuple(rotation.tolist()))

    def misfit(change: np.ndarray) -> np.ndarray:
        return np.nan_to_num(camera(change).project(points) - pixels, nan=1e4).ravel()

    return camera(least_squares(misfit, np.zeros(6 + free_focus), max_nfev=40).x)
