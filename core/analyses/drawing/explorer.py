"""The DBN on one picture that need not belong to a study, for stepping through."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass

import numpy as np

from gazekin import __version__
from gazekin.core.analyses.drawing.charts import backdrop_of, picture_plot
from gazekin.core.analyses.drawing.network import evolution_figure, graph_figure, tables_figure
from gazekin.core.analyses.drawing.parameters import Simulation
from gazekin.core.analyses.drawing.simulation import Tracing, network_of, trace_picture, winners
from gazekin.core.analyses.plots import Scanpath
from gazekin.core.analyses.result import Figure, Item, Note, Result, Table
from gazekin.core.methods.dbn.lines import PAPER_PX_PER_DEG
from gazekin.core.methods.dbn.model import ORIENTATIONS
from gazekin.core.methods.dbn.shapes import SHAPE, random_contours, render
from gazekin.core.methods.dbn.tracing import Choice, Step

EXAMPLES = {"several": "Several objects", "spiral": "Spiral", "loops": "Loops", "polygon": "Polygon"}


@dataclass(frozen=True, eq=False)
class Exploration:
    tracing: Tracing
    result: Result
    """Figs. 8 to 10, the learned tables and the scanpath."""

    def fovea(self, number: int) -> np.ndarray:
        """The picture within 1° of a step's fixation."""
        import cv2

        side = 2 * int(PAPER_PX_PER_DEG) + 1
        return cv2.getRectSubPix(
            self.tracing.lines.picture, (side, side), self.tracing.steps[number].origin.tolist()
        )

    def account(self, number: int) -> str:
        """What happens at a step, in words."""
        steps = self.tracing.steps
        if number >= len(steps):
            return (
                self.tracing.remark
                or f"Everything is drawn, so the model stops after {number + 1} fixations."
            )
        step = steps[number]
        if step.choice is None:
            same = number > 0 and steps[number - 1].object == step.object
            return f"Nothing undrawn lies ahead. The pen lifts to {'the rest of this' if same else 'the next'} object."
        opening = "A stroke starts. " if step.move == "aim" else ""
        line = np.degrees(ORIENTATIONS[step.choice.orientation])
        eye, hand = np.degrees([step.choice.eye, step.choice.hand]).round() % 360
        return (
            f"{opening}The line runs at {line:g}°. From the likeliest pair (P = {step.choice.belief.max():.2f}), "
            f"the eye moves at {eye:.0f}° and the hand at {hand:.0f}°."
        )


def explore(
    picture: np.ndarray, name: str, settings: Simulation, start: np.ndarray | None = None
) -> Exploration:
    """Runs the DBN from the line nearest to `start`, or from the top left."""
    tracing, image = trace_picture(picture, settings, start=start), backdrop_of(picture)
    bottom_up = winners(picture, min(len(tracing.fixations), 30), settings)
    plots = [
        picture_plot(image, "saliency model", Scanpath(bottom_up, colour=2)),
        picture_plot(image, "DBN", Scanpath(tracing.fixations, colour="red")),
    ]
    caption = "Winner-take-all, and the DBN. The Drawing study puts subjects' scanpaths beside them."
    items: list[Item] = [
        *([Note(tracing.remark, warning=True)] if tracing.remark else []),
        evolution_figure(tracing, name),
        Figure(f"fig10 scanpaths {name}", plots, f"Fig. 10: the models on {name}", caption),
        tables_figure(network_of(settings)),
        graph_figure(),
        Table("scanpath", {"x_px": tracing.fixations[:, 0], "y_px": tracing.fixations[:, 1]}, "DBN scanpath"),
    ]
    return Exploration(
        tracing, Result("scanpath", name, asdict(settings), (), {}, items, __version__, time.time())
    )


def example(kind: str) -> np.ndarray:
    """One of `EXAMPLES`."""
    return render(random_contours(kind, np.random.default_rng(3)), 3)


def blank_sheet() -> np.ndarray:
    return np.full((*SHAPE, 3), 255, np.uint8)


def with_stroke(picture: np.ndarray, points: list[tuple[float, float]]) -> np.ndarray:
    """A copy of a picture with a pen line through some points."""
    import cv2

    width = max(3, max(picture.shape) // 300)
    return cv2.polylines(
        picture.copy(), [np.rint(points).astype(np.int32)], False, (0, 0, 0), width, cv2.LINE_AA
    )


def search_picture(choice: Choice) -> np.ndarray:
    """RGB bytes of the window that a step searches: saliency in black, under the Gaussian in orange."""
    saliency, gaussian = (
        np.asarray(values, float)[..., None] for values in (choice.saliency, choice.gaussian)
    )
    return ((255 - gaussian**0.5 * (15, 115, 255)) * (1 - 0.85 * saliency / saliency.max())).astype(np.uint8)


def landing_in_window(step: Step, choice: Choice) -> tuple[float, float]:
    """The next fixation, as shares of the searched window's width and height."""
    x, y = 0.5 + (step.target - step.origin) / len(choice.saliency)
    return x, y
