"""The three scenarios: a furnished room, the tasks done in it, and where the scene camera stands."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gazekin.core.demo import furniture, items
from gazekin.core.demo.shapes import FURNITURE, SHELL, Face, Part, Point, Span, Thing, about, front, rgb, top

HEIGHT = 2.6


@dataclass(frozen=True)
class Task:
    """Stand at a place, facing a heading in degrees, and do steps: a verb and the things that it acts on."""

    name: str
    place: Span
    heading: float
    steps: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, eq=False)
class Room:
    name: str
    things: tuple[Thing, ...]
    tasks: tuple[Task, ...]
    checkpoint: Task
    camera: Point
    camera_aim: Point
    hub: Span = (0.1, 0.3)
    """Open floor that paths bend towards, which keeps them off the furniture."""

    @cached_property
    def by_name(self) -> dict[str, Thing]:
        return {thing.name: thing for thing in self.things}


def kitchen() -> Room:
    things = (
        furniture.cabinet("counter", 2.3, 0.6, 0.9, "#54788c", "#e9e4da").at(1.9, 0.65, turn=180),
        furniture.table("table", 1.4, 0.7, 0.82).at(-1.9, 0.55),
        furniture.fridge().at(-0.85, 1.8, turn=-90),
        furniture.window().at(1.9, 0.6, turn=180),
        furniture.wall_clock().at(0.75, 1.8, turn=-90),
        furniture.target().at(0.05, 1.8, turn=-90),
        furniture.picture("#f2a65a", "#a8433a").at(-1.9, 0.55),
        furniture.door("#8fa9b8").at(-1.9, -1.3),
        items.kettle().at(1.52, 0.2, 0.9, 180),
        items.mug().at(1.46, 0.52, 0.9, 180),
        items.tea_tin().at(1.53, 0.76, 0.9, 180),
        items.toaster().at(1.55, 1.25, 0.9, 180),
        items.plant().at(1.68, -0.25, 0.9),
        items.cereal().at(-1.45, 0.82, 0.82, -10),
        items.bowl().at(-1.38, 0.52, 0.82),
        items.milk().at(-1.42, 0.24, 0.82),
        items.oranges().at(-1.7, 0.42, 0.82),
    )
    tea = (("lift", "tea tin"), ("pour", "kettle", "mug"), ("drink from", "mug", "window"))
    cereal = (("pour", "cereal box", "bowl"), ("pour", "milk", "bowl"), ("look at", "oranges"))
    tasks = (
        Task("make tea", (1.02, 0.47), 0, tea),
        Task("make cereal", (-0.94, 0.52), 180, cereal),
        Task(
            "make toast", (1.0, 1.12), 8, (("press", "toaster"), ("look at", "clock"), ("look at", "plant"))
        ),
        Task("read the list", (-0.6, 0.45), 100, (("look at", "fridge"), ("look at", "picture"))),
    )
    tiles = [
        top((x, x + 0.475), (y, y + 0.475), 0, "#b9b2a6")
        for column, x in enumerate(np.arange(8) * 0.475 - 1.9)
        for y in np.arange(column % 2, 9, 2) * 0.475 - 2.475
    ]
    shell = _shell((-1.9, 1.9), (-2.475, 1.8), "#f1e6cf", "#e2dccf", tiles, things)
    checkpoint = Task("checkpoint", (0.05, 0.1), 90, ())
    return Room("kitchen", shell + things, tasks, checkpoint, (0.1, -2.35, 1.85), (0, 1.0, 0.85))


def bedroom() -> Room:
    things = (
        furniture.bed().at(-1.0, 2.9, turn=-90),
        furniture.cabinet("chest of drawers", 1.2, 0.48, 0.92, "#d9c7a8", "#8a643c").at(-1.9, -0.05),
        furniture.table("desk", 1.5, 0.65, 0.82, "#efece6").at(1.9, 0.5, turn=180),
        furniture.cabinet("bedside table", 0.9, 0.42, 0.8, "#d9c7a8", "#8a643c").at(0.2, 2.9, turn=-90),
        furniture.window().at(1.9, 0.5, turn=180),
        furniture.picture("#f7b7c8", "#5a4a8a").at(-1.0, 2.9, turn=-90),
        furniture.wall_clock().at(-1.9, -0.05),
        furniture.target().at(1.2, 2.9, turn=-90),
        furniture.door("#b8977a").at(1.9, -1.3, turn=180),
        items.lamp().at(0.45, 2.68, 0.8, -90),
        items.alarm_clock().at(0.05, 2.62, 0.8, -90),
        items.teddy().at(-1.62, 0.2, 0.92, -10),
        items.book().at(-1.58, -0.25, 0.92, 10),
        items.plant().at(-1.75, -0.52, 0.92),
        items.laptop().at(1.46, 0.5, 0.82, 180),
        items.bottle().at(1.42, 0.17, 0.82),
        items.globe().at(1.58, 0.95, 0.82, 200),
    )
    work = (("press", "laptop"), ("look at", "globe"), ("drink from", "water bottle", "window"))
    tasks = (
        Task("tidy up", (-1.13, -0.03), 180, (("lift", "teddy bear"), ("lift", "book"))),
        Task("work at the desk", (0.98, 0.45), 0, work),
        Task("set the alarm", (0.2, 2.17), 90, (("press", "alarm clock"), ("look at", "lamp"))),
    )
    floor = [top((x, x + 0.19), (-2.2, 2.9), 0, "#b08650") for x in np.arange(10) * 0.38 - 1.9]
    floor += [top((-0.75, 0.85), (-0.6, 0.8), 0, "#7d4a5c"), top((-0.63, 0.73), (-0.48, 0.68), 0, "#c48a8a")]
    shell = _shell((-1.9, 1.9), (-2.2, 2.9), "#cfdbe6", "#bd935c", floor, things)
    checkpoint = Task("checkpoint", (0.6, 1.1), 72, ())
    return Room("bedroom", shell + things, tasks, checkpoint, (0.1, -2.15, 1.9), (0, 1.0, 0.85), (0.5, 0.2))


def hall() -> Room:
    things = (
        furniture.door("#3f8f7a").at(-0.9, 4.0, turn=-90),
        furniture.exit_sign().at(-0.9, 4.0, turn=-90),
        furniture.target().at(0.3, 4.0, turn=-90),
        furniture.drinks_machine().at(1.4, 4.0, turn=-90),
        furniture.lift().at(2.5, 1.0, turn=180),
        furniture.extinguisher().at(2.5, 2.4, turn=180),
        furniture.notice_board().at(-2.5, 2.3),
        furniture.post_box().at(-2.5, 0.3),
        furniture.bench().at(-2.5, -1.2),
        furniture.picture("#8fd0d8", "#2e6a78").at(-2.5, -1.2),
        furniture.wall_clock().at(2.5, -1.0, turn=180),
        furniture.window().at(0.0, -3.0, turn=90),
        furniture.cone().at(2.05, 2.9),
        replace(items.plant(1.3), layer=FURNITURE).at(-2.05, 3.5),
    )
    tasks = (
        Task("find the notice", (-1.45, 2.2), 175, (("look at", "notice board"),)),
        Task("call the lift", (1.9, 0.5), -5, (("press", "lift"),)),
        Task("buy a drink", (1.35, 2.9), 88, (("press", "drinks machine"), ("look at", "cone"))),
        Task("post a letter", (-1.68, 0.2), 178, (("press", "post box"),)),
        Task("find the exit", (-0.6, 2.3), 98, (("look at", "exit sign"), ("look at", "plant"))),
    )
    floor = [top((x, x + 0.02), (-3.0, 4.0), 0, "#9aa0a6") for x in np.arange(-1.5, 2)]
    floor += [top((-2.5, 2.5), (y, y + 0.02), 0, "#9aa0a6") for y in np.arange(-2.0, 4)]
    floor.append(top((-0.98, -0.82), (-3.0, 4.0), 0, "#4fae7c"))
    shell = _shell((-2.5, 2.5), (-3.0, 4.0), "#ece8e0", "#c3c7cb", floor, things)
    checkpoint = Task("checkpoint", (0.3, 1.6), 90, ())
    return Room("navigation", shell + things, tasks, checkpoint, (0.1, -2.4, 2.1), (0, 1.8, 0.9), (0.0, 1.2))


def _shell(
    x: Span, y: Span, paint: str, ground: str, pattern: list[Face], things: tuple[Thing, ...]
) -> tuple[Thing, ...]:
    """The walls, ceiling and floor, with a shadow under each piece of furniture."""
    walls = []
    for quarter, (distance, ends) in enumerate(
        ((x[0], y), (y[0], (-x[1], -x[0])), (-x[1], (-y[1], -y[0])), (-y[1], x))
    ):
        faces = (front(distance, ends, (0, HEIGHT), paint), front(distance, ends, (0, 0.09), "#ffffff"))
        walls.append(Part(faces).moved(about(2, quarter * np.pi / 2), (0, 0, 0)))
    shade = "#" + bytes((rgb(ground) * 0.68).astype(np.uint8)).hex()
    shadows = []
    for thing in things:
        corners = np.vstack([part.bounds() for part in thing.parts])
        low, high = corners.min(axis=0), corners.max(axis=0)
        if low[2] < 0.01 and (high - low).min() > 0.38 and thing.name != "plant":
            shadows.append(top((low[0] - 0.02, high[0] + 0.02), (low[1] - 0.02, high[1] + 0.02), 0, shade))
    ceiling = Face(top(x, y, HEIGHT, "").corners[::-1], "#ffffff")
    return (
        Thing("floor", (Part((top(x, y, 0, ground), *pattern, *shadows)),), SHELL - 1),
        Thing("wall", (*walls, Part((ceiling,))), SHELL),
    )
