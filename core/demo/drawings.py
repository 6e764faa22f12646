"""The three line drawings that the simulated subjects copy or look at."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import CubicSpline

WIDTH, HEIGHT = 576, 768


@dataclass(frozen=True, eq=False)
class Drawing:
    name: str
    contours: dict[str, np.ndarray]
    """Each object's outline in pixels, a point to a pixel of its length, in the direction that a pen takes."""

    def save(self, folder: Path) -> Path:
        image = np.full((HEIGHT, WIDTH, 3), 255, np.uint8)
        lines = [(16 * points[::3]).astype(np.int32) for points in self.contours.values()]
        cv2.polylines(image, lines, False, (25, 25, 25), 3, cv2.LINE_AA, 4)
        path = folder / f"{self.name}.png"
        path.write_bytes(cv2.imencode(".png", image)[1].tobytes())
        return path


def drawings() -> tuple[Drawing, ...]:
    pear = [
        (190, 75),
        (157, 95),
        (143, 155),
        (102, 220),
        (100, 290),
        (185, 335),
        (272, 288),
        (268, 218),
        (232, 155),
        (222, 95),
    ]
    fish = [
        (215, 570),
        (275, 500),
        (365, 495),
        (440, 548),
        (500, 505),
        (490, 575),
        (500, 645),
        (440, 602),
        (365, 652),
        (275, 640),
    ]
    river = [
        (110, 95),
        (300, 80),
        (455, 165),
        (395, 290),
        (190, 335),
        (115, 450),
        (235, 535),
        (420, 525),
        (470, 630),
        (330, 700),
    ]
    turns = np.linspace(-1.1 * np.pi, 5.1 * np.pi, 60)
    loops = np.column_stack([300 + 150 * np.cos(turns), 195 + 30 * turns - 105 * np.sin(turns)])
    return (
        Drawing("pear and fish", {"pear": _through([*pear, pear[0]]), "fish": _through([*fish, fish[0]])}),
        Drawing("river", {"river": _through(river)}),
        Drawing("loops", {"loops": _through(loops.tolist())}),
    )


def _through(points: list) -> np.ndarray:
    knots = np.array(points, float)
    spline = CubicSpline(_lengths(knots), knots, bc_type="periodic" if points[0] == points[-1] else "natural")
    dense = spline(np.linspace(0, spline.x[-1], 2000))
    lengths = _lengths(dense)
    return np.column_stack([np.interp(np.arange(lengths[-1] + 1), lengths, axis) for axis in dense.T])


def _lengths(points: np.ndarray) -> np.ndarray:
    return np.r_[0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))]
