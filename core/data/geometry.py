"""What turns pixels into degrees: a screen's size and distance, or a camera's lens."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

_BLOCK = 50_000


@dataclass(frozen=True)
class Screen:
    """Degrees run from the centre, x right and y up, each axis as atan(offset / distance)."""

    width_px: float
    height_px: float
    width_mm: float | None = None
    height_mm: float | None = None
    distance_mm: float | None = None

    def __post_init__(self) -> None:
        sizes = (self.width_px, self.height_px, self.width_mm, self.height_mm, self.distance_mm)
        if any(size is not None and not 0 < size < np.inf for size in sizes):
            raise ValueError("A screen's sizes and distance must be above zero")

    @property
    def size(self) -> tuple[float, float]:
        return self.width_px, self.height_px

    @property
    def measured(self) -> bool:
        """Whether degrees can be had."""
        return None not in (self.width_mm, self.height_mm, self.distance_mm)

    @property
    def px_per_deg(self) -> float:
        """At the centre."""
        return float(np.radians(1) / self._tangent_per_px()[0])

    def to_degrees(self, pixels: np.ndarray) -> np.ndarray:
        return np.degrees(np.arctan((pixels - np.divide(self.size, 2)) * self._tangent_per_px()))

    def to_pixels(self, degrees: np.ndarray) -> np.ndarray:
        return np.tan(np.radians(degrees)) / self._tangent_per_px() + np.divide(self.size, 2)

    def _tangent_per_px(self) -> np.ndarray:
        if self.width_mm is None or self.height_mm is None or self.distance_mm is None:
            raise ValueError("Degrees need the screen's size and distance")
        return np.array([self.width_mm / self.width_px, -self.height_mm / self.height_px]) / self.distance_mm


@dataclass(frozen=True)
class Lens:
    """A camera in OpenCV's terms. Directions are in the head frame: x along the optical axis, y left, z up."""

    width_px: int
    height_px: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    model: Literal["radial", "fisheye"] = "radial"

    def __post_init__(self) -> None:
        if not (self.fx > 0 and self.fy > 0 and self.width_px > 0 and self.height_px > 0):
            raise ValueError("A lens needs a size and focal lengths above zero")

    @classmethod
    def pinhole(cls, width_px: int, height_px: int, field_of_view_deg: float) -> Lens:
        """A lens without distortion, from its horizontal field of view."""
        focal = float(width_px / 2 / np.tan(np.radians(field_of_view_deg / 2)))
        return cls(width_px, height_px, focal, focal, width_px / 2, height_px / 2)

    @classmethod
    def from_matrix(
        cls,
        size: tuple[int, int],
        matrix: np.ndarray,
        distortion: np.ndarray,
        model: Literal["radial", "fisheye"] = "radial",
    ) -> Lens:
        (fx, _, cx), (_, fy, cy), _ = np.asarray(matrix, float).reshape(3, 3).tolist()
        coefficients = tuple(np.asarray(distortion, float).ravel().tolist())
        return cls(int(size[0]), int(size[1]), fx, fy, cx, cy, coefficients, model)

    @property
    def size(self) -> tuple[float, float]:
        return self.width_px, self.height_px

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    @property
    def px_per_deg(self) -> float:
        """At the centre."""
        return float(self.fx * np.radians(1))

    def to_directions(self, pixels: np.ndarray) -> np.ndarray:
        """Unit vectors (n × 3) for pixels (n × 2)."""
        plane = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        seen = np.isfinite(plane).all(axis=1)
        if (any(self.distortion) or self.model == "fisheye") and seen.any():
            plane[seen] = self._undistort(np.asarray(pixels[seen], float).reshape(-1, 1, 2)).reshape(-1, 2)
        rays = np.column_stack([np.ones(len(plane)), -plane])
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Pixels (n × 2) for points or directions (n × 3). NaN behind the camera."""
        ahead = np.where(points[:, :1] > 1e-9, points[:, :1], np.nan)
        plane = -points[:, 1:] / ahead
        pixels = plane * (self.fx, self.fy) + (self.cx, self.cy)
        seen = np.isfinite(plane).all(axis=1)
        if (any(self.distortion) or self.model == "fisheye") and seen.any():
            pixels[seen] = self._distort(np.asarray(plane[seen], float)).reshape(-1, 2)
        return pixels

    def to_degrees(self, pixels: np.ndarray) -> np.ndarray:
        degrees = np.empty(pixels.shape)
        for first in range(
            0, len(pixels), _BLOCK
        ):  # whole, the steps between would take ten times the memory
            degrees[first : first + _BLOCK] = to_angles(self.to_directions(pixels[first : first + _BLOCK]))
        return degrees

    def to_pixels(self, degrees: np.ndarray) -> np.ndarray:
        return self.project(to_directions(degrees))

    def _coefficients(self) -> np.ndarray:
        return np.array(self.distortion or (0.0,) * 4, float)

    def _undistort(self, pixels: np.ndarray) -> np.ndarray:
        import cv2

        if self.model == "fisheye":
            return cv2.fisheye.undistortPoints(pixels, self.matrix, self._coefficients())
        # OpenCV's default of five iterations leaves errors of several pixels near a wide lens's edge.
        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)
        return cv2.undistortPoints(pixels, self.matrix, self._coefficients(), criteria=until)

    def _distort(self, plane: np.ndarray) -> np.ndarray:
        import cv2

        if self.model == "fisheye":
            return cv2.fisheye.distortPoints(plane.reshape(-1, 1, 2), self.matrix, self._coefficients())
        points, still = np.column_stack([plane, np.ones(len(plane))]), np.zeros(3)
        return cv2.projectPoints(points, still, still, self.matrix, self._coefficients())[0]


def to_angles(directions: np.ndarray) -> np.ndarray:
    """Azimuth (right +) and elevation (up +) in degrees for vectors (... × 3) in the head frame."""
    forward, left, up = np.moveaxis(directions, -1, 0)
    return np.degrees(np.stack([np.arctan2(-left, forward), np.arctan2(up, np.hypot(forward, left))], -1))


def to_directions(angles: np.ndarray) -> np.ndarray:
    """Unit vectors in the head frame for azimuth and elevation (... × 2) in degrees."""
    azimuth, elevation = np.moveaxis(np.radians(angles), -1, 0)
    level = np.cos(elevation)
    return np.stack([level * np.cos(azimuth), -level * np.sin(azimuth), np.sin(elevation)], -1)


def from_camera_axes(vectors: np.ndarray) -> np.ndarray:
    """Vectors (... × 3) in OpenCV's axes (x right, y down, z forward), turned into the head frame."""
    return vectors[..., [2, 0, 1]] * (1, -1, -1)
