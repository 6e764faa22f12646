"""What a simulated subject does and when: where the feet, the hands and the eyes go.

The eyes pick their targets from the task, and get there before the hand. No model that Gazekin fits has a part
in this.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle

import numpy as np

from gazekin.core.demo.figure import SIDES
from gazekin.core.demo.rooms import Room, Task
from gazekin.core.demo.shapes import ITEM, Thing, about
from gazekin.core.methods.glove import Side

EYE_LEAD_S = 0.35
EYE_HEIGHT = 1.62
CHECKPOINT_EVERY_S = 60.0


@dataclass(frozen=True, eq=False)
class Grip:
    """A wrist's place and its yaw, pitch and roll in radians; a roll of zero is palm down."""

    place: np.ndarray
    angles: np.ndarray
    effort: float = 1.0
    """0 for an arm that hangs, 1 for one that is at `place`."""
    curl: float = 0.1
    pointing: float = 0.0

    def row(self) -> list[float]:
        return [*self.place, *self.angles, self.effort, self.curl, self.pointing]


@dataclass(frozen=True, eq=False)
class Look:
    """From `start`, the eyes are on a point of a thing as it lay at rest. `expected` is roughly where that is now."""

    start: float
    thing: str
    point: np.ndarray
    expected: np.ndarray


Labelled = tuple[float, float, str]


@dataclass
class Plan:
    stances: list[tuple[float, float, float, float]] = field(default_factory=list)
    """Time, x, y and heading of the hips."""
    walks: list[tuple[float, float]] = field(default_factory=list)
    grips: dict[Side, list[tuple[float, Grip]]] = field(default_factory=lambda: {side: [] for side in SIDES})
    carries: list[tuple[float, float, str, Side]] = field(default_factory=list)
    looks: list[Look] = field(default_factory=list)
    tasks: list[Labelled] = field(default_factory=list)
    steps: list[Labelled] = field(default_factory=list)
    checkpoints: list[tuple[float, float]] = field(default_factory=list)
    knocks: list[float] = field(default_factory=list)


class Planner:
    """Writes a plan step by step. `pace` stretches every movement."""

    def __init__(self, room: Room, random: np.random.Generator, pace: float) -> None:
        self.room, self.random, self.pace, self.plan = room, random, pace, Plan()
        self.now = self.eyes_free = 0.0
        self.place = np.array(room.hub) - (0, 0.4)
        east, north = room.tasks[0].place - self.place
        self.heading = float(np.arctan2(north, east))
        self.plan.stances.append((0.0, self.place[0], self.place[1], self.heading))

    def fill(self, seconds: float) -> Plan:
        """Go through the room's tasks in their order, and then in a shuffled one, with checkpoints between."""
        tasks = self.room.tasks
        later = [tasks[number] for _ in range(20) for number in self.random.permutation(len(tasks))]
        self._watch(0.3, [tasks[0].steps[0][1]])
        self.now, last = 0.3, None
        for task in cycle([*tasks, *later]):
            if self.now >= seconds:
                break
            if task is not last:
                self._do(task)
            last = task
            if self.now > CHECKPOINT_EVERY_S * len(self.plan.checkpoints):
                self._checkpoint()
        self._watch(self.now + 1, ["target"])
        return self.plan

    def _do(self, task: Task) -> None:
        start = self.now
        self._walk(task, task.steps[0][1])
        actions: dict[str, Callable[..., None]] = {
            "lift": self._lift,
            "pour": self._pour,
            "drink from": self._drink,
            "press": self._press,
        }
        for verb, *names in task.steps:
            begun = self.now
            actions.get(verb, self._inspect)(*(self.room.by_name[name] for name in names))
            self.plan.steps.append((begun, self.now, f"{verb} {names[0]}"))
        self.plan.tasks.append((start, self.now, task.name))

    def _checkpoint(self) -> None:
        start, target = self.now, np.array(self.room.by_name["target"].focus)
        self._walk(self.room.checkpoint, "target")
        self.plan.looks.append(Look(self.eyes_free, "target", target, target))
        self.plan.checkpoints.append((self.now + 0.4, self.now + 1.4))
        self.now = self.eyes_free = self.now + 1.6
        self.plan.tasks.append((start, self.now, "checkpoint"))

    def _walk(self, task: Task, goal: str) -> None:
        start, end = self.place, task.place + self.random.normal(0, 0.015, 2)
        distance = np.linalg.norm(end - start)
        bend = (start + end) / 2 + min(distance / 3.5, 0.7) * (self.room.hub - (start + end) / 2)
        shares = np.linspace(0, 1, 9)[:, None]
        path = (1 - shares) ** 2 * start + 2 * shares * (1 - shares) * bend + shares**2 * end
        steps = np.diff(path, axis=0)
        bearings = np.unwrap([self.heading, *np.arctan2(steps[:, 1], steps[:, 0]), np.radians(task.heading)])
        if distance < 1.0:
            first, last = np.unwrap([self.heading, np.radians(task.heading)])
            bearings = np.linspace(first, last, len(bearings))
        turns = 0.1 + 0.36 * np.abs(np.diff(bearings)[[0, -1]])
        times = self.now + turns[0] + np.r_[0, np.cumsum(np.linalg.norm(steps, axis=1))] * self.pace / 0.9
        arrival = times[-1] + turns[1]
        moments = np.r_[self.now, (times[1:] + times[:-1]) / 2, arrival]
        knots = np.r_[self.now + 0.5 * turns[0], times[1:-1], arrival - 0.5 * turns[1]]
        places = [np.interp(moments, knots, path[:, axis]) for axis in (0, 1)]
        self.plan.stances += zip(moments, *places, bearings, strict=True)
        self.plan.walks.append((self.now - 0.3, arrival + 0.3))
        self.plan.steps.append((self.now, arrival, "walk"))
        while self.eyes_free < arrival - 0.7:
            here = np.array([np.interp(self.eyes_free + 0.3, moments, values) for values in places])
            self._glance(here, float(np.interp(self.eyes_free + 0.5, moments, bearings)), goal)
        self.now, self.place, self.heading = arrival + 0.2, end, bearings[-1]
        self._watch(self.now, [goal])

    def _glance(self, place: np.ndarray, heading: float, goal: str) -> None:
        """One fixation on the way: at the goal, at something that lies ahead, or at the floor."""
        ahead = np.array([np.cos(heading), np.sin(heading)])
        offsets = {thing.name: thing.focus[:2] - place for thing in self.room.things[2:]}
        seen = [
            name
            for name, offset in offsets.items()
            if offset @ ahead > max(0.8 * np.linalg.norm(offset), 0.5)
        ]
        seen += [goal] * len(seen) * (goal in seen)
        if seen and self.random.random() < 0.9:
            self._fixate(self.room.by_name[seen[self.random.integers(len(seen))]])
        else:
            spot = np.array([*place + 2.5 * ahead, self.random.uniform(0, 0.9)])
            self.plan.looks.append(Look(self.eyes_free, "floor", spot, spot))
            self.eyes_free += self.random.uniform(0.25, 0.4)

    def _fixate(self, thing: Thing, carried: np.ndarray | None = None) -> None:
        point = thing.focus + self.random.uniform(-0.5, 0.5, 3) * thing.reach * (1, 1, 0.6)
        self.plan.looks.append(Look(self.eyes_free, thing.name, point, point if carried is None else carried))
        self.eyes_free += 0.16 + self.random.gamma(3, 0.085)

    def _watch(self, until: float, names: Sequence[str], carried: np.ndarray | None = None) -> None:
        while self.eyes_free < until - 0.15:
            self._fixate(self.room.by_name[str(self.random.choice(names))], carried)

    def _inspect(self, thing: Thing) -> None:
        self.now += self.random.uniform(1.0, 2.0)
        self._watch(self.now, [thing.name])

    def _move(self, side: Side, grip: Grip, seconds: float) -> None:
        self.now += seconds * self.pace * self.random.uniform(0.9, 1.15)
        self.plan.grips[side].append((self.now, grip))

    def _around(self, forward: float, left: float, height: float) -> np.ndarray:
        return about(2, self.heading) @ (forward, left, height) + (*self.place, 0)

    def _side(self, thing: Thing, beside: Thing | None = None) -> Side:
        middle = self._around(0, 0.06, 0) if beside is None else np.array(beside.focus)
        return "left" if (thing.focus - middle) @ about(2, self.heading)[:, 1] > 0 else "right"

    def _reach(self, side: Side, thing: Thing, grip: Grip) -> None:
        neighbours = [
            other.name for other in self.room.things if other.layer == ITEM and _apart(other, thing) < 0.6
        ]
        self.now += 0.35
        self._watch(self.now - 0.1, neighbours or [thing.name])
        self._move(side, replace(grip, effort=0.0, curl=0.3), 0.1)
        self._move(side, grip, 0.8)
        self._watch(self.now, [thing.name])

    def _take(self, side: Side, thing: Thing) -> Grip:
        sign = SIDES[side]
        palm = about(2, self.heading) @ (-0.085, sign * (thing.reach + 0.018), -0.005)
        grip = Grip(thing.focus + palm, np.array([self.heading, 0.15, -sign * np.pi / 2]), curl=0.0)
        self._reach(side, thing, grip)
        grip = replace(grip, curl=float(np.clip(0.9 - 6.5 * thing.reach, 0.3, 0.7)))
        self._move(side, grip, 0.2)
        self.plan.carries.append((self.now, np.inf, thing.name, side))
        return grip

    def _put_back(self, side: Side, thing: Thing, grip: Grip) -> None:
        self._move(side, grip, 0.9)
        self._watch(self.now - EYE_LEAD_S, [thing.name])
        self.plan.carries[-1] = (self.plan.carries[-1][0], self.now, thing.name, side)
        self.plan.knocks.append(self.now)
        self._move(side, replace(grip, curl=0.05), 0.2)
        self._let_go(side, grip)

    def _let_go(self, side: Side, grip: Grip) -> None:
        """The next step starts while this arm is still coming down."""
        self.plan.grips[side].append((self.now + 0.65, replace(grip, effort=0.0, curl=0.3, pointing=0.0)))
        self.now += 0.35

    def _hold(
        self, side: Side, thing: Thing, grip: Grip, place: np.ndarray, tilt: Sequence[float], seconds: float
    ) -> None:
        """Bring the thing's middle to a place, with the hand turned by a yaw, a pitch and a roll."""
        angles = grip.angles + np.radians(tilt) * (-SIDES[side], 1, SIDES[side])
        in_hand = (thing.focus - grip.place) @ orientation(grip.angles)
        self._move(side, replace(grip, place=place - orientation(angles) @ in_hand, angles=angles), seconds)

    def _lift(self, thing: Thing) -> None:
        side = self._side(thing)
        grip, place = self._take(side, thing), self._around(0.45, 0.05 * SIDES[side], 1.27)
        self._hold(side, thing, grip, place, (10, -20, 0), 0.9)
        self._hold(side, thing, grip, place, (self.random.uniform(-20, 35), -25, 10), 1.1)
        self._watch(self.now, [thing.name], place)
        self._put_back(side, thing, grip)

    def _pour(self, thing: Thing, vessel: Thing) -> None:
        side = self._side(thing, vessel)
        grip = self._take(side, thing)
        place = vessel.focus + about(2, self.heading) @ (0.02, 0.17 * SIDES[side], 0.2)
        self._hold(side, thing, grip, place + np.array([0, 0, -0.03]), (0, 0, 10), 0.8)
        for roll, seconds in ((55, 0.6), (62, 0.9)):
            self._hold(side, thing, grip, place, (0, 0, roll), seconds)
        self._watch(self.now, [vessel.name])
        self._put_back(side, thing, grip)

    def _drink(self, thing: Thing, view: Thing) -> None:
        side = self._side(thing)
        grip = self._take(side, thing)
        place = self._around(0.2 + thing.reach, 0, EYE_HEIGHT - 0.19)
        self._watch(self.now + 0.3, [thing.name])
        self._hold(side, thing, grip, place, (25, -25, 0), 1.0)
        self._hold(side, thing, grip, place + np.array([0, 0, 0.03]), (25, -45, 0), 0.9)
        self._watch(self.now + 0.2, [view.name])
        self._put_back(side, thing, grip)

    def _press(self, thing: Thing) -> None:
        side, low = self._side(thing), thing.focus[2] < 1.1
        angles = np.array([self.heading - 0.25 * SIDES[side], 0.3 if low else -0.3, -0.3 * SIDES[side]])
        finger = orientation(angles) @ (0.175 + 0.5 * thing.reach * low, 0, 0.0)
        grip = Grip(thing.focus - finger - (0, 0, 0.03), angles, curl=0.9, pointing=1.0)
        poised = replace(grip, place=grip.place - 0.25 * finger + (0, 0, 0.02))
        self._reach(side, thing, poised)
        for _ in range(self.random.integers(2, 5)):
            self._move(side, grip, 0.22)
            self.plan.knocks.append(self.now)
            self._move(side, poised, 0.3)
        self._watch(self.now, [thing.name])
        self._let_go(side, poised)


def orientation(angles: np.ndarray) -> np.ndarray:
    """Rotation matrices for turns (... × 3, radians) about z, then y, then x."""
    return about(2, angles[..., 0]) @ about(1, angles[..., 1]) @ about(0, angles[..., 2])


def _apart(first: Thing, second: Thing) -> float:
    return float(np.linalg.norm(np.subtract(first.focus, second.focus)))
