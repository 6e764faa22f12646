"""Where the 3D view is seen from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gazekin.core.analyses.stage.moments import Moment, Stage
from gazekin.core.analyses.stage.solids import Solids
from gazekin.core.data.geometry import Lens
from gazekin.core.data.skeleton import Vector
from gazekin.core.methods import kinematics
from gazekin.core.methods.camera import Camera

Mode = Literal["orbit", "follow", "first person"]

FIELD_OF_VIEW_DEG, FIRST_PERSON_DEG = 36.0, 72.0
"""Across the shorter side of the picture."""


@dataclass(frozen=True)
class Viewpoint:
    """An orbit takes in the whole recording and stands still; following keeps the subject in the middle."""

    mode: Mode = "follow"
    turn: float = 125.0
    """Degrees from looking the way that the subject first faces."""
    tilt: float = 14.0
    zoom: float = 1.0
    shift: Vector = (0.0, 0.0, 0.0)

    def turned(self, right: float, down: float) -> Viewpoint:
        return replace(self, turn=self.turn - right, tilt=float(np.clip(self.tilt + down, -20, 89)))

    def zoomed(self, factor: float) -> Viewpoint:
        return replace(self, zoom=float(np.clip(self.zoom * factor, 0.1, 25)))

    def panned(self, stage: Stage, right: float, down: float) -> Viewpoint:
        """By shares of the picture's shorter side."""
        step = kinematics.rotate(self._rotation(stage.heading), (0.0, right, down)) * self._breadth(stage)
        return replace(self, shift=tuple((self.shift + step).tolist()))

    def through_the_eyes(self, moment: Moment) -> bool:
        return self.mode == "first person" and moment.eye is not None

    def camera(self, stage: Stage, moment: Moment, size: tuple[int, int]) -> Camera:
        if self.mode == "first person" and moment.eye is not None:
            place, rotation = moment.eye
            return Camera(_lens(size, FIRST_PERSON_DEG), tuple(place.tolist()), tuple(rotation.tolist()))
        centre = stage.middle if self.mode == "orbit" else moment.centre
        return self.around(centre, self._breadth(stage), size, stage.heading)

    def around(
        self, centre: np.ndarray, breadth: float, size: tuple[int, int], heading: float = 0.0
    ) -> Camera:
        """A camera that sees `breadth` metres across the picture at `centre`."""
        rotation = self._rotation(heading)
        distance = breadth / 2 / np.tan(np.radians(FIELD_OF_VIEW_DEG / 2))
        place = centre + self.shift - distance * kinematics.rotate(rotation, kinematics.FORWARD)
        return Camera(_lens(size, FIELD_OF_VIEW_DEG), tuple(place.tolist()), tuple(rotation.tolist()))

    def _breadth(self, stage: Stage) -> float:
        return (max(stage.extent, stage.size) if self.mode == "orbit" else stage.size) / self.zoom

    def _rotation(self, heading: float) -> np.ndarray:
        return kinematics.from_euler("zy", (heading + self.turn, self.tilt))


def name_at(solids: Solids, camera: Camera, pixel: tuple[float, float], slack_px: float = 4.0) -> str:
    """The joint or marker under a pixel: the nearest of those hit, or else the closest miss. Empty for none."""
    solids = solids.only(solids.names != "")
    kept, ends = camera.ahead(solids.ends)
    if not len(kept):
        return ""
    start, end = (camera.lens.project(ends[:, side, :3]) for side in (0, 1))
    lengths = np.maximum(((end - start) ** 2).sum(axis=1), 1e-9)
    along = np.clip(((pixel - start) * (end - start)).sum(axis=1) / lengths, 0, 1)[:, None]
    depth, _, _, radius = (ends[:, 0] + along * (ends[:, 1] - ends[:, 0])).T
    miss = np.linalg.norm(start + along * (end - start) - pixel, axis=1) - camera.lens.fx * radius / depth
    best = np.lexsort((depth - radius, np.maximum(miss, 0)))[0]
    return str(solids.names[kept[best]]) if miss[best] <= slack_px else ""


def _lens(size: tuple[int, int], field_of_view_deg: float) -> Lens:
    width, height = max(size[0], 1), max(size[1], 1)
    focal = float(min(width, height) / 2 / np.tan(np.radians(field_of_view_deg / 2)))
    return Lens(width, height, focal, focal, width / 2, height / 2)
