"""Pictures of the DBN itself: its graph (Fig. 8), its run step by step (Fig. 9) and its learned tables."""

from __future__ import annotations

from typing import Literal

import numpy as np

from gazekin.core.analyses.drawing.simulation import Tracing
from gazekin.core.analyses.plots import Arrows, Bars, Line, Map, Mark, Plot, Points, Text
from gazekin.core.analyses.result import Figure
from gazekin.core.methods.dbn.model import ORIENTATIONS, STATES, Dbn

ARROWS = ("→", "↗", "↑", "↖", "←", "↙", "↓", "↘")
"""The states' names."""
STEPS_A_ROW = 25
MOST_ROWS = 4
_NODES = {"ue": (0, 0), "uh": (1.6, 0), "xe": (0, 1.5), "xh": (1.6, 2.4), "ye": (0, 3.7), "yh": (1.6, 3.7)}
_SLICE_WIDTH = 4


def graph_figure() -> Figure:
    def edges(pairs: str, across: bool, colour: int | str, label: str) -> Arrows:
        ends = np.array([[_NODES[name] for name in pair.split(">")] for pair in pairs.split()], float)
        later = ends + np.array([[0 if across else _SLICE_WIDTH, 0], [_SLICE_WIDTH, 0]])
        tails, heads = (later if across else np.concatenate([ends, later])).swapaxes(0, 1)
        gap = 0.36 * (heads - tails) / np.hypot(*(heads - tails).T)[:, None]
        return Arrows(*(tails + gap).T, *(heads - tails - 2 * gap).T, colour=colour, label=label)

    marks: list[Mark] = [
        edges("ue>xe ue>xh uh>xe uh>xh xe>ye xh>yh", False, "grey", "input or output"),
        edges("xe>xe xh>xh", True, 0, "continuity"),
        edges("xe>xh", False, 1, "the hand follows the eye"),
        edges("xh>xe", True, 2, "the eye heeds the hand"),
    ]
    ring = 0.32 * np.exp(1j * np.linspace(0, 2 * np.pi, 40))
    for shift, time in ((0, "t"), (_SLICE_WIDTH, "t + 1")):
        marks.append(Text(shift + 0.8, -0.6, time))
        for name, (x, y) in _NODES.items():
            marks += [
                Line(x + shift + ring.real, y + ring.imag, width=1, colour="black"),
                Text(x + shift, y, name),
            ]
    caption = "Inputs u, hidden directions x and outputs y, of the eye (e) and the hand (h)."
    plot = Plot(marks, picture=True, y_limits=(-0.9, 4.2))
    return Figure("fig08 network", [plot], "Fig. 8: the network", caption)


def evolution_figure(tracing: Tracing, name: str) -> Figure:
    count = min(len(tracing.steps), STEPS_A_ROW * MOST_ROWS)
    plots = [_evolution_plot(tracing, first) for first in range(0, count, STEPS_A_ROW)]
    caption = (
        "At each fixation: the orientation seen, the probability of the most likely eye-hand pair (a full bar "
        "is 1), and the directions made. In a gap, the pen is lifted to another line."
    )
    if count < len(tracing.steps):
        caption += f" These are the first {count} of {len(tracing.steps)} steps."
    return Figure(f"fig09 steps {name}", plots, f"Fig. 9: the DBN step by step on {name}", caption, columns=1)


def _evolution_plot(tracing: Tracing, first: int) -> Plot:
    steps = tracing.steps[first : first + STEPS_A_ROW]
    x = np.array([first + number + 1 for number, step in enumerate(steps) if step.choice], float)
    choices = [step.choice for step in steps if step.choice]
    chances = np.array([choice.belief.max() for choice in choices])

    def bars(row: int, angles: object, kind: Literal["through", "from"], colour: int | str) -> Line:
        reach = 0.42 * np.exp(-1j * np.asarray(angles))[:, None] * (-1 if kind == "through" else 0, 1, np.nan)
        return Line((x[:, None] + reach.real).ravel(), (row + reach.imag).ravel(), colour=colour, width=1.4)

    marks = [
        bars(0, [choice.hand for choice in choices], "from", 1),
        bars(1, [choice.eye for choice in choices], "from", 0),
        Points(np.r_[x, x], np.repeat([0, 1], len(x)), size=2.5, colour="black"),
        Bars(x, -0.95 * chances, base=2.45, width=0.6, colour="grey"),
        bars(3, ORIENTATIONS[[choice.orientation for choice in choices]], "through", "black"),
    ]
    rows = ("hand", "eye", "P(MAP)", "orientation")
    span = first + 0.3, first + STEPS_A_ROW + 0.7
    return Plot(marks, "Step", y_ticks=rows, picture=True, x_limits=span, y_limits=(-0.7, 3.7))


def table_plot(values: np.ndarray, given: str, of: str, title: str, bar: bool = False) -> Plot:
    """Probabilities of one direction (columns) given another (rows)."""
    table = Map(values, limits=(0, 1), label="Probability" if bar else "")
    return Plot([table], of, given, title, x_ticks=ARROWS, y_ticks=ARROWS)


def tables_figure(model: Dbn) -> Figure:
    same = np.arange(STATES)
    shown = range(STATES // 2 + 1)[::2]
    titles = [f"line at {np.degrees(ORIENTATIONS[orientation]):g}°" for orientation in shown]
    plots = [
        table_plot(
            model.eye[orientation, same, same], "Eye and hand before", "Next eye", title, title == titles[-1]
        )
        for orientation, title in zip(shown, titles, strict=True)
    ]
    plots += [
        table_plot(model.hand[orientation, same, same], "Next eye, hand before", "Next hand", title)
        for orientation, title in zip(shown, titles, strict=True)
    ]
    caption = (
        "Slices of P(xe' | ue, xe, xh) and P(xh' | ue, xe', xh) where both given directions agree. An even row "
        "is a case that the training contours never show."
    )
    return Figure("learned tables", plots, "The tables that Baum-Welch learned", caption, columns=len(titles))
