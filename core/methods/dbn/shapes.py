"""Random line drawings whose contours are known, and the scores of a scanpath that should follow them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

KINDS = ("circle", "spiral", "loops", "polygon", "star", "blob", "several")
SHAPE = (600, 800)


@dataclass(frozen=True)
class TraceScores:
    on_contour: float
    """Share of fixations within 1° of a contour."""
    covered: float
    """Share of the contours within one step of a fixation."""
    visits: int
    """The most separate visits to one object."""
    length_ratio: float
    """Steps' worth of fixations per length of contour: 1 when each line is followed once."""


def random_contours(kind: str, rng: np.random.Generator) -> list[np.ndarray]:
    """One dense polyline for each object of a drawing of that kind, in pixels of a picture of `SHAPE`."""
    if kind == "several":
        centres = rng.permutation([(x, y) for x in (140, 400, 660) for y in (150, 450)])[: rng.integers(2, 6)]
        return [_placed(rng.choice(KINDS[:-1]), centre, rng.uniform(70, 105), rng) for centre in centres]
    return [_placed(kind, rng.uniform((340, 280), (460, 320)), rng.uniform(110, 250), rng)]


def render(contours: list[np.ndarray], thickness: int) -> np.ndarray:
    """Black lines on white, as an RGB picture."""
    import cv2

    picture = np.full((*SHAPE, 3), 255, np.uint8)
    fixed_point = [np.rint(contour * 16).astype(np.int32) for contour in contours]
    cv2.polylines(picture, fixed_point, False, (0, 0, 0), thickness, cv2.LINE_AA, shift=4)
    return picture


def photographed(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A simulated photograph: grainy pencil, tinted paper, uneven light, a dark table and JPEG."""
    import cv2

    rows, columns = np.indices(SHAPE)
    grain = cv2.GaussianBlur(rng.uniform(0, 1, SHAPE), (0, 0), 1)
    pencil = 1 - (1 - picture[..., 0] / 255) * grain * rng.uniform(0.9, 1.4)
    glow = np.hypot(columns - rng.uniform(0, SHAPE[1]), rows - rng.uniform(0, SHAPE[0])) / 1000
    shadow = 1 - 0.25 / (1 + np.exp((columns + 0.4 * rows - rng.uniform(200, 700)) / 8))
    table = np.where(columns < 22 - 0.04 * rows, 0.3, 1)
    light = cv2.GaussianBlur(pencil * (1 - 0.5 * glow) * shadow * table, (0, 0), 0.8)
    colours = light[..., None] * (235, 225, 200) + rng.normal(0, 4, picture.shape)
    _, encoded = cv2.imencode(".jpg", colours.clip(0, 255).astype(np.uint8), (cv2.IMWRITE_JPEG_QUALITY, 70))
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


def score_trace(
    fixations: np.ndarray, contours: list[np.ndarray], px_per_deg: float = 20, step_deg: float = 1.65
) -> TraceScores:
    """How well fixations follow contours, given as points about a pixel apart."""
    from scipy.spatial import KDTree

    points, step_px = np.concatenate(contours), step_deg * px_per_deg
    distances, nearest = KDTree(points).query(fixations)
    objects = np.repeat(np.arange(len(contours)), [len(contour) for contour in contours])[nearest]
    visited = objects[np.diff(objects, prepend=-1) != 0]
    return TraceScores(
        on_contour=float(np.mean(distances <= px_per_deg)),
        covered=float(np.mean(KDTree(fixations).query(points)[0] <= step_px)),
        visits=int(np.bincount(visited).max()),
        length_ratio=len(fixations) * step_px / len(points),
    )


def _placed(kind: str, centre: np.ndarray, radius: float, rng: np.random.Generator) -> np.ndarray:
    outline = _outline(kind, radius, rng) * np.exp(1j * rng.uniform(0, 2 * np.pi))
    outline = outline * radius / abs(outline).max()
    travelled = np.r_[0, abs(np.diff(outline)).cumsum()]
    even = np.interp(np.linspace(0, travelled[-1], int(travelled[-1])), travelled, outline)
    return np.column_stack([even.real, even.imag * rng.choice([-1, 1])]) + centre


def _outline(kind: str, radius: float, rng: np.random.Generator) -> np.ndarray:
    """Points as complex numbers, at any scale."""
    angle = np.linspace(0, 2 * np.pi, 2000)
    if kind == "circle":
        return np.cos(angle) + 1j * rng.uniform(0.6, 1) * np.sin(angle)
    if kind == "spiral":
        return (angle + 1) * np.exp(1j * angle * radius / rng.uniform(45, 80))
    if kind == "loops":
        return np.exp(1j * angle) + rng.uniform(0.5, 0.8) * np.exp(1j * rng.choice([-4, -3, 2, 3, 4]) * angle)
    if kind == "blob":
        waves = [rng.uniform(0, 0.5 / n) * np.cos(n * angle + rng.uniform(0, 2 * np.pi)) for n in range(2, 7)]
        return (1 + sum(waves)) * np.exp(1j * angle)
    corners = rng.integers(3, 8) * (2 if kind == "star" else 1)
    radii = rng.uniform(0.75, 1, corners) * np.where(np.arange(corners) % 2 & (kind == "star"), 0.45, 1)
    vertices = radii * np.exp(2j * np.pi * np.arange(corners) / corners)
    return np.r_[vertices, vertices[0]]
