"""What a study keeps of its calibrations. Field names are part of the study format."""

from __future__ import annotations

from dataclasses import dataclass

from gazekin.core.data.geometry import Lens
from gazekin.core.data.skeleton import Vector
from gazekin.core.store.entries import Entry

Quaternion = tuple[float, float, float, float]


@dataclass(frozen=True, kw_only=True)
class Mount(Entry):
    """How its parent, the glasses, sits on the skeleton's head."""

    KIND = "mount"
    rotation: Quaternion = (0.0, 0.0, 0.0, 1.0)
    """From the glasses' axes to the head's."""
    offset: Vector = (0.1, 0.0, 0.08)
    """From the head joint to the glasses' camera, in the head's axes."""
    markers: tuple[str, ...] = ()
    shape: tuple[Vector, ...] = ()
    """Without a skeleton: the markers that stand in for the head, and their places in its axes."""
    method: str = ""
    residual_deg: float | None = None


@dataclass(frozen=True)
class KnownPoint:
    name: str
    pixel: tuple[float, float]
    place: Vector


@dataclass(frozen=True, kw_only=True)
class Registration(Entry):
    """Points clicked in its parent, a scene video, and the camera that they give once there are enough."""

    KIND = "registration"
    points: tuple[KnownPoint, ...] = ()
    lens: Lens | None = None
    position: Vector = (0.0, 0.0, 0.0)
    rotation: Quaternion = (0.0, 0.0, 0.0, 1.0)
    error_px: float | None = None
    """The root mean square reprojection error."""


@dataclass(frozen=True, kw_only=True)
class GloveCalibration(Entry):
    """For its parent, a glove's stream: degrees = gain × (reading − offset)."""

    KIND = "glove"
    left: bool
    gains: tuple[float, ...]
    offsets: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Checkpoint(Entry):
    """While its parent's clock ran from `start` to `end`, the target was at x, y in the unit of the gaze."""

    KIND = "checkpoint"
    start: float
    end: float
    x: float
    y: float
