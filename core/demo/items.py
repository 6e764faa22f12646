"""Small things to look at and pick up, each with a shape and a colour of its own."""

from __future__ import annotations

from gazekin.core.demo.shapes import Thing, ball, box, disc, dot, front, outline, rod, top, turned

WHITE, DARK, STEEL = "#f7f5f0", "#2b2e35", "#b9c0c8"


def kettle() -> Thing:
    red = "#d8342c"
    body = turned((0, 0.088, DARK), (0.018, 0.088, red), (0.15, 0.074, red), (0.19, 0.045, STEEL))
    parts = (
        body,
        ball((0, 0, 0.2), 0.013, DARK, 1),
        rod((0, -0.085, 0.11), (0, -0.13, 0.17), 0.018, STEEL, taper=0.6),
        rod((-0.075, 0, 0.17), (-0.13, 0, 0.155), 0.011, DARK),
        rod((-0.13, 0, 0.155), (-0.115, 0, 0.05), 0.011, DARK),
    )
    return Thing("kettle", parts, focus=(0, 0, 0.11), reach=0.075)


def mug() -> Thing:
    blue = "#2468c8"
    body = turned((0, 0.04, blue), (0.055, 0.046, WHITE), (0.07, 0.047, blue), (0.105, 0.048, WHITE))
    parts = (
        body.marked(disc(0, 0, 0.105, 0.041, "#6b3a1c")),
        rod((0, 0.052, 0.085), (0, 0.08, 0.062), 0.008, blue),
        rod((0, 0.08, 0.062), (0, 0.05, 0.028), 0.008, blue),
    )
    return Thing("mug", parts, focus=(0, 0, 0.06), reach=0.044)


def tea_tin() -> Thing:
    green = "#17764a"
    tin = box((-0.05, 0.05), (-0.05, 0.05), (0, 0.13), green).marked(
        dot(0.05, 0, 0.065, 0.036, "#f1dc9a"),
        outline(0.05, [(-0.02, 0.045), (0.014, 0.052), (0.02, 0.086), (-0.012, 0.076)], green),
    )
    lid = box((-0.053, 0.053), (-0.053, 0.053), (0.13, 0.15), "#d9b23c", 1)
    return Thing("tea tin", (tin, lid), focus=(0, 0, 0.08), reach=0.05)


def cereal() -> Thing:
    carton = box((-0.035, 0.035), (-0.1, 0.1), (0, 0.29), "#ffc61a").marked(
        front(0.035, (-0.085, 0.085), (0.215, 0.265), "#c8321e"),
        *(front(0.035, (y, y + 0.02), (0.226, 0.254), WHITE) for y in (-0.07, -0.04, -0.01, 0.02, 0.05)),
        dot(0.035, 0, 0.125, 0.058, "#d9801e"),
        outline(0.035, [(-0.04, 0.035), (0.04, 0.035), (0.08, 0.115), (-0.08, 0.115)], WHITE),
    )
    return Thing("cereal box", (carton,), focus=(0, 0, 0.15), reach=0.08)


def milk() -> Thing:
    rings = ((0, 0.045, WHITE), (0.05, 0.045, "#4fb6ea"), (0.115, 0.045, WHITE), (0.16, 0.045, WHITE))
    bottle = turned(*rings, (0.215, 0.021, "#1d4fa8"), (0.24, 0.021, "#1d4fa8"), sides=10)
    return Thing("milk", (bottle,), focus=(0, 0, 0.12), reach=0.045)


def bowl() -> Thing:
    body = turned((0, 0.045, "#8a4bb8"), (0.03, 0.08, "#8a4bb8"), (0.07, 0.095, "#c9a6e6"))
    flakes = ((0.03, 0.02), (-0.035, 0.025), (0.0, -0.04), (-0.005, 0.0), (0.045, -0.025), (-0.045, -0.02))
    filled = body.marked(
        disc(0, 0, 0.07, 0.084, "#fff6e0"), *(disc(*at, 0.07, 0.016, "#dc9a35", 6) for at in flakes)
    )
    return Thing("bowl", (filled,), focus=(0, 0, 0.06), reach=0.08)


def toaster() -> Thing:
    body = box((-0.08, 0.08), (-0.13, 0.13), (0, 0.17), STEEL).marked(
        top((-0.05, -0.015), (-0.1, 0.1), 0.17, DARK),
        top((0.015, 0.05), (-0.1, 0.1), 0.17, DARK),
        front(0.08, (-0.13, 0.13), (0, 0.022), DARK),
        front(0.08, (-0.07, -0.058), (0.045, 0.145), DARK),
        front(0.08, (-0.09, -0.038), (0.11, 0.128), DARK),
        dot(0.08, 0.06, 0.075, 0.022, DARK),
    )
    toast = box((-0.042, -0.024), (-0.065, 0.065), (0.17, 0.215), "#cf9449", 1)
    return Thing("toaster", (body, toast), focus=(0.06, 0, 0.11), reach=0.08)


def oranges() -> Thing:
    plate = turned((0, 0.08, "#4a3222"), (0.025, 0.135, "#6a4a32"))
    places = ((0.045, 0.0, 0.062), (-0.025, 0.052, 0.062), (-0.025, -0.052, 0.062), (0.0, 0.0, 0.118))
    fruit = (ball(place, 0.042, "#ff8a14", 1 + (place[2] > 0.1)) for place in places)
    return Thing("oranges", (plate, *fruit), focus=(0.01, 0, 0.085), reach=0.07)


def plant(height: float = 0.36) -> Thing:
    size = height / 0.36
    pot = turned((0, 0.045 * size, "#c2643c"), (0.1 * size, 0.065 * size, "#47301f"), sides=8)
    tips = ((0, 0, 0.34), (0.07, 0.04, 0.28), (-0.06, 0.06, 0.3), (0.02, -0.08, 0.29), (-0.06, -0.06, 0.25))
    tips += ((0.02, 0.11, 0.21), (0.09, -0.05, 0.21))  # type: ignore[assignment]
    leaves = (
        rod(
            (x * size, y * size, z * size),
            (0, 0, 0.11 * size),
            0.03 * size,
            ("#3f9a47", "#2e7d3c")[n % 2],
            1,
            0.25,
        )
        for n, (x, y, z) in enumerate(tips)
    )
    return Thing("plant", (pot, *leaves), focus=(0, 0, 0.22 * size), reach=0.06 * size)


def lamp() -> Thing:
    parts = (
        turned((0, 0.07, DARK), (0.02, 0.065, DARK), sides=10),
        rod((0, 0, 0.03), (0, 0, 0.22), 0.009, "#c9a23a", 1),
        turned((0.2, 0.125, "#ffe27a"), (0.38, 0.07, "#fff8d8"), level=2),
    )
    return Thing("lamp", parts, focus=(0.03, 0, 0.28), reach=0.08)


def alarm_clock() -> Thing:
    case = box((-0.035, 0.035), (-0.085, 0.085), (0, 0.09), DARK).marked(
        *(front(0.035, (y, y + 0.024), (0.022, 0.068), "#52ff7a") for y in (-0.066, -0.036, 0.012, 0.042)),
        *(front(0.035, (y, y + 0.01), (0.03, 0.06), DARK) for y in (-0.059, 0.019, 0.049)),
        top((-0.015, 0.015), (-0.05, 0.05), 0.09, "#e04a3a"),
    )
    return Thing("alarm clock", (case,), focus=(0.02, 0, 0.06), reach=0.05)


def book() -> Thing:
    cover = box((-0.02, 0.02), (-0.075, 0.075), (0, 0.22), "#a11d3a").marked(
        top((-0.015, 0.015), (-0.07, 0.075), 0.22, WHITE),
        front(0.02, (-0.05, 0.05), (0.165, 0.185), "#f0cc62"),
        outline(0.02, [(0, 0.05), (0.04, 0.095), (0, 0.14), (-0.04, 0.095)], "#f0cc62"),
    )
    return Thing("book", (cover,), focus=(0, 0, 0.12), reach=0.07)


def teddy() -> Thing:
    fur, pale = "#a86c35", "#e6c595"
    parts = (
        rod((0, 0, 0.07), (0, 0, 0.11), 0.068, fur),
        *(rod((0.03, y, 0.035), (0.1, 1.5 * y, 0.03), 0.029, fur, 1) for y in (-0.04, 0.04)),
        *(rod((0.01, y, 0.14), (0.06, 1.3 * y, 0.095), 0.023, fur, 1) for y in (-0.065, 0.065)),
        *(ball((0, y, 0.265), 0.022, fur, 1) for y in (-0.045, 0.045)),
        ball((0.005, 0, 0.215), 0.058, fur, 2),
        ball((0.052, 0, 0.2), 0.023, pale, 3),
        *(ball((0.053, y, z), 0.007, DARK, 4) for y, z in ((-0.022, 0.232), (0.022, 0.232))),
        ball((0.073, 0, 0.207), 0.008, DARK, 4),
    )
    return Thing("teddy bear", parts, focus=(0.02, 0, 0.15), reach=0.06)


def laptop() -> Thing:
    keys = (top((x, x + 0.018), (-0.135, 0.135), 0.015, DARK) for x in (-0.09, -0.064, -0.038, -0.012))
    base = box((-0.11, 0.11), (-0.16, 0.16), (0, 0.015), STEEL)
    bars = (
        front(-0.11, (y, y + 0.035), (0.05, z), "#ffffff")
        for y, z in ((-0.1, 0.1), (-0.045, 0.15), (0.01, 0.125), (0.065, 0.19))
    )
    screen = box((-0.12, -0.11), (-0.16, 0.16), (0.015, 0.23), DARK, 1)
    parts = (
        base.marked(*keys, top((0.03, 0.09), (-0.045, 0.045), 0.015, "#98a0aa")),
        screen.marked(front(-0.11, (-0.148, 0.148), (0.03, 0.218), "#2f8fe8"), *bars),
    )
    return Thing("laptop", parts, focus=(-0.06, 0, 0.09), reach=0.09)


def globe() -> Thing:
    lands = ((0.062, 0.028, 0.2), (0.068, -0.03, 0.16), (0.04, -0.03, 0.225))
    parts = (
        turned((0, 0.06, "#5a3a22"), (0.02, 0.045, "#5a3a22"), sides=8),
        rod((0, 0, 0.02), (0, 0, 0.1), 0.008, "#c9a23a", 1),
        ball((0, 0, 0.175), 0.095, "#22a6c8", 2),
        *(ball(land, 0.028, "#8cc84b", 3) for land in lands),
    )
    return Thing("globe", parts, focus=(0, 0, 0.175), reach=0.08)


def bottle() -> Thing:
    pink = "#ee5fa7"
    body = turned((0, 0.037, pink), (0.17, 0.037, pink), (0.2, 0.02, WHITE), (0.23, 0.02, WHITE), sides=10)
    return Thing("water bottle", (body,), focus=(0, 0, 0.11), reach=0.037)
