"""Finds the lines of a drawing, clean or photographed, as a graph of points along their middle."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

PAPER_PX_PER_DEG = 20.0
"""The scale at which the model sees a drawing. Lengths in this package are in these pixels."""
LARGEST_PX = 2000
"""A picture of unknown size in degrees is shrunk to this length if it is longer."""
WIDEST_STROKE_PX = 51
GAP_PX = 5.5
"""Breaks in a line up to this length are bridged."""
DASH_PX, DASH_GAP_PX = 33, 20
"""On a flat ground, marks shorter than the first are dashes or dots, which join across the second."""
WIDE_PX = 14
"""On a flat ground, a mark that is this far from its edge somewhere is a filled shape or a broad stroke."""
SPECK_PX = 12
"""Marks smaller than this are dirt."""
RIM_PX = 12
"""A mark that stays this close to a photograph's edge is the paper's edge, or the table."""
FAINTEST_INK = 0.07
ROUGHEST_PAPER = 0.05


@dataclass(frozen=True, eq=False)
class Lines:
    """The middle lines of a drawing, at the model's scale."""

    picture: np.ndarray
    scale: float
    """The model's pixels per pixel of the original."""
    points: np.ndarray
    links: csr_array
    """Distances between neighbouring points."""
    objects: np.ndarray
    """Each point's object, from 0. Lines that touch are one object."""
    plain_paper: bool
    """False for a textured picture, such as a natural scene, whose lines are only its dark ridges."""

    def to_original(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) / self.scale - 0.5

    def from_original(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) * self.scale - 0.5


def model_px_per_deg(shape: tuple[int, ...]) -> float:
    """The scale at which a picture is shown to the model when nobody knows how large it was seen."""
    return PAPER_PX_PER_DEG * max(1.0, max(shape[:2]) / LARGEST_PX)


def find_lines(image: np.ndarray, px_per_deg: float | None = None) -> Lines:
    """The lines of an RGB or grey uint8 picture. A blank one has no points."""
    import cv2
    from skimage.morphology import skeletonize

    scale = min(PAPER_PX_PER_DEG / (px_per_deg or model_px_per_deg(image.shape)), 3000 / max(image.shape[:2]))
    size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    picture = cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    planes = cv2.split(picture)[:3]
    ground = _flat_ground(planes)
    darkness = _darkness(planes, ground)
    ink = _ink(darkness)
    paper = darkness[::3, ::3][~ink[::3, ::3]]
    plain = not len(paper) or bool(np.ptp(np.quantile(paper, (0.4, 0.9))) < ROUGHEST_PAPER)
    if ground:
        _mend_wide_marks(ink, planes, ground)
    points = np.argwhere(skeletonize(ink))[:, ::-1].astype(float)
    links = _links(points, np.arange(len(points)), GAP_PX)
    objects, lengths = _objects(points, links)
    if ground and plain:
        links = links.maximum(_links(points, np.flatnonzero(lengths < DASH_PX), DASH_GAP_PX))
        objects, lengths = _objects(points, links)
    rim = 0 if ground else RIM_PX
    inner = ((points >= rim) & (points < np.subtract(size, rim))).all(axis=1)
    kept = np.flatnonzero((lengths >= SPECK_PX) & np.isin(objects, objects[inner]))
    numbers = np.unique_inverse(objects[kept]).inverse_indices
    return Lines(picture, scale, points[kept], links[kept][:, kept], numbers, plain)


def _links(points: np.ndarray, among: np.ndarray, reach: float) -> csr_array:
    from scipy.sparse import csr_array
    from scipy.spatial import KDTree

    a, b = among[KDTree(points[among]).query_pairs(reach, output_type="ndarray").T]
    lengths = np.hypot(*(points[a] - points[b]).T)
    return csr_array((np.r_[lengths, lengths], (np.r_[a, b], np.r_[b, a])), shape=(len(points),) * 2)


def _objects(points: np.ndarray, links: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each point's object, and the diagonal of that object's box."""
    from scipy.sparse.csgraph import connected_components

    count, objects = connected_components(links, directed=False)
    low, high = np.full((count, 2), np.inf), np.zeros((count, 2))
    np.minimum.at(low, objects, points)
    np.maximum.at(high, objects, points)
    return objects, np.hypot(*(high - low)[objects].T)


def _flat_ground(planes: Sequence[np.ndarray]) -> list[int]:
    """The one colour of most of a picture that a computer drew. Empty for a photograph, which has none."""
    sample = np.array([plane[::4, ::4].ravel() for plane in planes], int)
    colour = np.median(sample, axis=1, keepdims=True).astype(int)
    return colour.ravel().tolist() if (abs(sample - colour) <= 2).all(axis=0).mean() > 0.5 else []


def _mend_wide_marks(ink: np.ndarray, planes: Sequence[np.ndarray], ground: list[int]) -> None:
    """Makes the ink of a filled shape its outline, and that of a broad stroke the whole stroke."""
    import cv2
    from scipy.ndimage import find_objects

    tone = np.maximum.reduce(
        [abs(plane.astype(np.int16) - level) for plane, level in zip(planes, ground, strict=True)]
    )
    marked = np.pad(tone > 30, 1).view(np.uint8)
    depth = cv2.distanceTransform(marked, cv2.DIST_L2, 3)[1:-1, 1:-1]
    labels = np.asarray(cv2.connectedComponents(marked)[1])[1:-1, 1:-1]
    boxes = find_objects(labels)
    for label in np.unique(labels[depth > WIDE_PX]):
        box = boxes[label - 1]
        own = labels[box] == label
        deep = own & (depth[box] > WIDE_PX)
        if np.median(tone[box][deep]) < 0.7 * tone[box][own].max():
            continue  # a tint between darker lines, which are found as they are
        is_filled = own.sum() < 20 * depth[box][own].max() ** 2
        ink[box][own] = depth[box][own] < 4 if is_filled else True


def _ink(darkness: np.ndarray) -> np.ndarray:
    """Where the picture is darker than the paper around it, by a margin set by its noise and its ink."""
    import cv2

    sample = darkness[::3, ::3]
    lower, paper = np.quantile(sample, (0.1, 0.4))
    strong = paper + max(FAINTEST_INK, 6 * (paper - lower), 0.12 * (darkness.max() - paper))
    # Faint stretches count where they continue a clear line.
    count, labels = cv2.connectedComponents((darkness > paper + 0.6 * (strong - paper)).view(np.uint8))
    is_ink = np.bincount(labels[darkness > strong], minlength=count) > 0
    return _without_pinholes(is_ink[np.asarray(labels, int)])


def _darkness(planes: Sequence[np.ndarray], ground: list[int]) -> np.ndarray:
    """The share of the paper's light that is missing, which uneven lighting and shadows do not change."""
    import cv2

    if _is_light_on_dark(planes):
        planes, ground = [255 - plane for plane in planes], [255 - level for level in ground]
    # The darkest channel shows coloured ink as well as black. A coloured ground is first made white.
    whitened = [
        cv2.add(plane, np.full_like(plane, 255 - level)) for plane, level in zip(planes, ground, strict=False)
    ]
    grey = cv2.GaussianBlur(np.minimum.reduce(whitened or planes), (0, 0), 0.8)
    # Around a photograph, a dark margin joins slivers of table to the background, instead of to the ink.
    margin = WIDEST_STROKE_PX
    padded = np.pad(grey, margin, constant_values=255 if ground else 0)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((margin, margin), np.uint8))
    paper = closed[margin:-margin, margin:-margin].astype(np.float32)
    return (paper - grey) / np.maximum(paper, max(0.6 * paper.max(), 1))


def _is_light_on_dark(planes: Sequence[np.ndarray]) -> bool:
    """Lines are what differs most from the local median, so the third moment has their sign.

    White paper on a table would pass that test, so a light ground must also have nothing dark on it.
    """
    import cv2

    size = [-(-side // 4) for side in planes[0].shape[::-1]]
    small = np.mean([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in planes], axis=0)
    residual = small - cv2.medianBlur(small.astype(np.uint8), 31)
    ground = np.median(small)
    nothing_dark = 3 * (ground - small.min()) < small.max() - ground
    return bool((ground < 128 or nothing_dark) and (residual * residual * residual).sum() > 0)


def _without_pinholes(ink: np.ndarray) -> np.ndarray:
    """Grainy strokes have holes, around which the middle line would loop."""
    import cv2

    _, labels, statistics, _ = cv2.connectedComponentsWithStats((~ink).view(np.uint8), connectivity=4)
    return ink | (statistics[:, cv2.CC_STAT_AREA] < 30)[np.asarray(labels, int)]
