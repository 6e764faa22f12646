"""What stands on the floor or hangs on a wall, with its back at x = 0."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gazekin.core.demo.items import DARK, STEEL, WHITE
from gazekin.core.demo.shapes import (
    FURNITURE,
    Face,
    Part,
    Point,
    Thing,
    box,
    dot,
    front,
    outline,
    rod,
    top,
    turned,
)

OAK = "#c99a62"


def _standing(name: str, focus: Point, reach: float, *parts: Part) -> Thing:
    return Thing(name, parts, FURNITURE, focus, reach)


def _flat(name: str, height: float, reach: float, *faces: Face) -> Thing:
    return _standing(name, (0.0, 0.0, height), reach, Part(faces))


def cabinet(name: str, width: float, depth: float, height: float, colour: str, surface: str) -> Thing:
    half, edges = width / 2, np.linspace(-width / 2, width / 2, max(round(width / 0.55), 1) + 1)
    middles = (edges[1:] + edges[:-1]) / 2
    body = box((0, depth), (-half, half), (0, height - 0.04), colour).marked(
        front(depth, (-half, half), (0, 0.07), "#3a3f46"),
        front(depth, (-half, half), (height - 0.22, height - 0.212), "#3a3f46"),
        *(front(depth, (y - 0.004, y + 0.004), (0.07, height - 0.04), "#3a3f46") for y in edges[1:-1]),
        *(front(depth, (y - 0.07, y + 0.07), (height - 0.135, height - 0.12), WHITE) for y in middles),
    )
    slab = box((0, depth + 0.02), (-half - 0.01, half + 0.01), (height - 0.04, height), surface, 1)
    return _standing(name, (depth / 2, 0, height), 0.3, body, slab)


def table(name: str, width: float, depth: float, height: float, colour: str = OAK) -> Thing:
    half = width / 2
    legs = (
        box((x, x + 0.05), (y, y + 0.05), (0, height - 0.04), "#8a643c")
        for x in (0.03, depth - 0.08)
        for y in (0.03 - half, half - 0.08)
    )
    slab = box((0, depth), (-half, half), (height - 0.04, height), colour, 1)
    return _standing(name, (depth / 2, 0, height), 0.3, *legs, slab)


def fridge() -> Thing:
    body = box((0, 0.6), (-0.33, 0.33), (0, 1.8), "#a8dccd").marked(
        front(0.6, (-0.33, 0.33), (0.66, 0.675), DARK),
        front(0.6, (0.24, 0.27), (0.95, 1.35), WHITE),
        front(0.6, (0.24, 0.27), (0.32, 0.58), WHITE),
        front(0.6, (-0.2, -0.02), (1.25, 1.5), "#fffbe0"),
        *(front(0.6, (-0.18, -0.05), (z, z + 0.008), "#6a7480") for z in (1.31, 1.35, 1.39, 1.43)),
        dot(0.6, -0.11, 1.49, 0.018, "#d8342c", 8),
        dot(0.6, 0.08, 1.32, 0.025, "#ffc61a", 8),
    )
    return _standing("fridge", (0.6, -0.05, 1.35), 0.15, body)


def bed() -> Thing:
    stripes = (top((x, x + 0.09), (-0.5, 0.5), 0.52, "#dfe8f7") for x in (0.62, 0.95, 1.28, 1.61))
    return _standing(
        "bed",
        (1.0, 0, 0.52),
        0.3,
        box((0, 0.05), (-0.52, 0.52), (0, 0.95), "#8a643c"),
        box((0.05, 1.95), (-0.5, 0.5), (0.05, 0.3), "#8a643c", 1),
        box((0.05, 0.55), (-0.48, 0.48), (0.3, 0.48), WHITE, 2),
        box((0.55, 1.95), (-0.5, 0.5), (0.3, 0.52), "#41639e", 3).marked(*stripes),
        rod((0.28, -0.22, 0.56), (0.28, 0.22, 0.56), 0.11, "#fdf3dc", 2),
    )


def window() -> Thing:
    return _flat(
        "window",
        1.6,
        0.3,
        front(0.004, (-0.6, 0.6), (1.1, 2.15), "#ffffff"),
        front(0.004, (-0.55, 0.55), (1.15, 2.1), "#a5d8ff"),
        dot(0.004, 0.3, 1.88, 0.09, "#fff3a8"),
        outline(0.004, [(-0.55, 1.15), (0.3, 1.15), (-0.2, 1.52), (-0.55, 1.42)], "#7cc06a"),
        outline(0.004, [(-0.25, 1.15), (0.55, 1.15), (0.55, 1.36), (0.25, 1.42)], "#58a855"),
        front(0.004, (-0.018, 0.018), (1.15, 2.1), "#ffffff"),
    )


def picture(sky: str, hill: str) -> Thing:
    return _flat(
        "picture",
        1.55,
        0.15,
        front(0.004, (-0.33, 0.33), (1.3, 1.8), DARK),
        front(0.004, (-0.3, 0.3), (1.33, 1.77), sky),
        dot(0.004, 0.14, 1.65, 0.06, "#fff3d0"),
        outline(0.004, [(-0.3, 1.33), (0.12, 1.33), (-0.1, 1.66), (-0.3, 1.45)], hill),
        outline(0.004, [(-0.08, 1.33), (0.3, 1.33), (0.3, 1.4), (0.15, 1.53)], DARK),
    )


def wall_clock() -> Thing:
    hours = np.arange(4) * np.pi / 2
    return _flat(
        "clock",
        1.85,
        0.1,
        dot(0.004, 0, 1.85, 0.18, DARK, 20),
        dot(0.004, 0, 1.85, 0.155, "#ffffff", 20),
        *(dot(0.004, 0.128 * np.cos(hour), 1.85 + 0.128 * np.sin(hour), 0.012, DARK, 4) for hour in hours),
        front(0.004, (-0.007, 0.007), (1.84, 1.96), DARK),
        outline(0.004, [(-0.075, 1.8), (0.012, 1.845), (0.004, 1.86), (-0.08, 1.812)], DARK),
    )


def target() -> Thing:
    """What the subject fixates at a calibration checkpoint."""
    rings = ((0.11, DARK), (0.075, "#ffffff"), (0.042, DARK), (0.012, "#ff3b30"))
    card = front(0.004, (-0.14, 0.14), (1.36, 1.64), "#ffffff")
    return _flat("target", 1.5, 0.0, card, *(dot(0.004, 0, 1.5, *ring, 16) for ring in rings))


def door(colour: str) -> Thing:
    panels = (front(0.004, (-0.3, 0.3), z, "#ffffff") for z in ((1.15, 1.165), (1.85, 1.865), (0.25, 0.265)))
    return _flat(
        "door",
        1.3,
        0.25,
        front(0.004, (-0.5, 0.5), (0, 2.1), "#ffffff"),
        front(0.004, (-0.43, 0.43), (0, 2.03), colour),
        *panels,
        front(0.004, (0.24, 0.38), (1.02, 1.05), DARK),
    )


def exit_sign() -> Thing:
    return _flat(
        "exit sign",
        2.28,
        0.08,
        front(0.004, (-0.25, 0.25), (2.16, 2.4), "#10a050"),
        front(0.004, (-0.16, 0.04), (2.255, 2.305), "#ffffff"),
        outline(0.004, [(0.03, 2.2), (0.17, 2.28), (0.03, 2.36)], "#ffffff"),
    )


def lift() -> Thing:
    doors = _flat(
        "lift",
        1.4,
        0.25,
        front(0.004, (-0.62, 0.8), (0, 2.25), "#4c535c"),
        front(0.004, (-0.53, -0.006), (0, 2.05), STEEL),
        front(0.004, (0.006, 0.53), (0, 2.05), STEEL),
        outline(0.004, [(-0.06, 2.1), (0.06, 2.1), (0, 2.2)], "#ffb020"),
        dot(0.004, 0.67, 1.25, 0.035, "#ffb020"),
    )
    return replace(doors, focus=(0.0, 0.67, 1.25), reach=0.04)


def notice_board() -> Thing:
    notes = (
        (-0.5, 1.45, "#ffffff"),
        (-0.2, 1.25, "#fff08a"),
        (0.03, 1.52, "#ffb3c8"),
        (0.28, 1.28, "#b8e4ff"),
    )
    faces = [
        front(0.004, (-0.62, 0.62), (1.15, 1.9), "#6a4a32"),
        front(0.004, (-0.59, 0.59), (1.18, 1.87), OAK),
    ]
    for y, z, colour in notes:
        faces.append(front(0.004, (y, y + 0.21), (z, z + 0.28), colour))
        faces += [front(0.004, (y + 0.03, y + 0.18), (z + up, z + up + 0.012), DARK) for up in (0.1, 0.2)]
    return _flat("notice board", 1.52, 0.4, *faces)


def drinks_machine() -> Thing:
    cans = (
        front(0.55, (y, y + 0.075), (z, z + 0.14), colour)
        for z, colour in ((0.95, "#ff8a14"), (1.2, "#52d86a"), (1.45, "#ff4b4b"))
        for y in (-0.32, -0.2, -0.08, 0.04)
    )
    body = box((0, 0.55), (-0.42, 0.42), (0, 1.8), "#1d4fa8").marked(
        front(0.55, (-0.36, 0.16), (0.85, 1.68), "#12203a"),
        *cans,
        *(front(0.55, (0.24, 0.35), (z, z + 0.05), WHITE) for z in (1.12, 1.22, 1.32)),
        front(0.55, (-0.3, 0.3), (0.3, 0.5), DARK),
    )
    return _standing("drinks machine", (0.55, 0.1, 1.25), 0.25, body)


def extinguisher() -> Thing:
    red = "#e01e1e"
    body = turned(
        (0.6, 0.08, red),
        (0.75, 0.08, WHITE),
        (0.88, 0.08, red),
        (1.05, 0.08, red),
        (1.12, 0.025, DARK),
        sides=8,
    )
    lever = rod((0, 0, 1.14), (0, 0.1, 1.18), 0.014, DARK, 1)
    return _standing("extinguisher", (0, 0, 0.92), 0.08, body, lever).at(0.09, 0)


def cone() -> Thing:
    orange = "#ff6a14"
    body = turned(
        (0.03, 0.14, orange), (0.25, 0.1, WHITE), (0.4, 0.07, orange), (0.65, 0.022, orange), level=1, sides=8
    )
    return _standing("cone", (0, 0, 0.3), 0.09, box((-0.18, 0.18), (-0.18, 0.18), (0, 0.03), DARK), body)


def post_box() -> Thing:
    body = box((0, 0.3), (-0.22, 0.22), (0.85, 1.4), "#ffd21f", 1).marked(
        front(0.3, (-0.15, 0.15), (1.26, 1.3), DARK),
        front(0.3, (-0.1, 0.1), (1.0, 1.13), "#ffffff"),
        outline(0.3, [(0, 1.06), (0.1, 1.13), (-0.1, 1.13)], STEEL),
    )
    return _standing("post box", (0.3, 0, 1.2), 0.12, box((0.1, 0.2), (-0.05, 0.05), (0, 0.85), DARK), body)


def bench() -> Thing:
    seat = table("bench", 1.4, 0.45, 0.45, "#7b4fa8")
    back = box((0, 0.04), (-0.7, 0.7), (0.55, 0.88), "#7b4fa8", 2)
    return replace(seat, parts=(*seat.parts, back), focus=(0.1, 0, 0.6), reach=0.2)
