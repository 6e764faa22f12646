"""One subject's run through one room, as it really happened."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gazekin.core.data.geometry import Lens
from gazekin.core.demo.eyes import Sight, follow
from gazekin.core.demo.motion import Motion, perform
from gazekin.core.demo.plan import Plan, Planner, orientation
from gazekin.core.demo.rooms import Room
from gazekin.core.demo.scenery import Scenery

EGO_LENS = Lens.pinhole(640, 480, 84)
SCENE_LENS = Lens.pinhole(640, 480, 78)


@dataclass(frozen=True)
class Person:
    name: str
    shirt: str
    pace: float
    head_share: float
    """How much of each gaze shift the head takes over."""


@dataclass(frozen=True, eq=False)
class Take:
    person: Person
    room: Room
    scenery: Scenery
    plan: Plan
    motion: Motion
    sight: Sight
    mount: np.ndarray
    """How the glasses are turned on the head, as a matrix."""
    seconds: float

    @property
    def name(self) -> str:
        return f"{self.person.name} {self.room.name}"

    @property
    def scene_camera(self) -> tuple[np.ndarray, np.ndarray]:
        x, y, z = np.subtract(self.room.camera_aim, self.room.camera)
        angles = np.array([np.arctan2(y, x), -np.arctan2(z, np.hypot(x, y)), 0])
        return orientation(angles), np.array(self.room.camera)


def simulate(person: Person, room: Room, seconds: float, random: np.random.Generator) -> Take:
    plan = Planner(room, random, person.pace).fill(seconds)
    motion, scenery = perform(plan, seconds, person.head_share, random), Scenery(room.things)
    mount = orientation(np.radians(random.normal((0, 7, 0), 1.5)))
    return Take(person, room, scenery, plan, motion, follow(plan, motion, scenery, mount), mount, seconds)
