"""Finds the lines of a drawing, clean or photographed, as a graph of points along their middle."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

PAPER_PX_PER_DEG = 20.0
"""The scale at which the model sees a drawing. Lengths in this package are in these pixels."""
LARGEST_PX = 1280
"""A picture of unknown size in degrees is shrunk to this length if it is longer."""
WIDEST_STROKE_PX = 51
GAP_PX = 5.5
"""Breaks in a line up to this length are bridged."""
SPECK_PX = 12
"""Marks smaller than this are dirt."""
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
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree
    from skimage.morphology import skeletonize

    scale = min(PAPER_PX_PER_DEG / (px_per_deg or model_px_per_deg(image.shape)), 3000 / max(image.shape[:2]))
    size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    picture = cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    darkness = _darkness(picture)
    ink = _ink(darkness)
    points = np.argwhere(skeletonize(ink))[:, ::-1].astype(float)
    a, b = KDTree(points).query_pairs(GAP_PX, output_type="ndarray").T
    lengths = np.hypot(*(points[a] - points[b]).T)
    links = csr_array((np.r_[lengths, lengths], (np.r_[a, b], np.r_[b, a])), shape=(len(points),) * 2)
    count, objects = connected_components(links, directed=False)
    low, high = np.full((count, 2), np.inf), np.zeros((count, 2))
    np.minimum.at(low, objects, points)
    np.maximum.at(high, objects, points)
    kept = np.flatnonzero(np.hypot(*(high - low)[objects].T) >= SPECK_PX)
    paper = darkness[::3, ::3][~ink[::3, ::3]]
    plain = not len(paper) or bool(np.ptp(np.quantile(paper, (0.4, 0.9))) < ROUGHEST_PAPER)
    numbers = np.unique_inverse(objects[kept]).inverse_indices
    return Lines(picture, scale, points[kept], links[kept][:, kept], numbers, plain)


def _ink(darkness: np.ndarray) -> np.ndarray:
    """Where the picture is darker than the paper around it, by a margin set by its noise and its ink."""
    import cv2

    sample = darkness[::3, ::3]
    lower, paper = np.quantile(sample, (0.1, 0.4))
    strong = paper + max(FAINTEST_INK, 6 * (paper - lower), 0.25 * (darkness.max() - paper))
    # Faint stretches count where they continue a clear line.
    count, labels = cv2.connectedComponents((darkness > paper + 0.6 * (strong - paper)).view(np.uint8))
    is_ink = np.bincount(labels[darkness > strong], minlength=count) > 0
    return _without_pinholes(is_ink[np.asarray(labels, int)])


def _darkness(picture: np.ndarray) -> np.ndarray:
    """The share of the paper's light that is missing, which uneven lighting and shadows do not change."""
    import cv2

    planes = cv2.split(picture)[:3]
    if _is_light_on_dark(planes[len(planes) // 2]):
        planes = tuple(255 - plane for plane in planes)
    # The darkest channel shows coloured ink as well as black.
    grey = cv2.GaussianBlur(np.minimum.reduce(planes), (0, 0), 0.8)
    # A dark margin joins slivers of table at the picture's edge to the background, instead of to the ink.
    margin = WIDEST_STROKE_PX
    closed = cv2.morphologyEx(np.pad(grey, margin), cv2.MORPH_CLOSE, np.ones((margin, margin), np.uint8))
    paper = closed[margin:-margin, margin:-margin].astype(np.float32)
    return (paper - grey) / np.maximum(paper, max(0.6 * paper.max(), 1))


def _is_light_on_dark(grey: np.ndarray) -> bool:
    """Lines are what differs most from the local median, so the third moment has their sign."""
    import cv2

    small = cv2.resize(grey, [-(-side // 4) for side in grey.shape[::-1]], interpolation=cv2.INTER_AREA)
    residual = small.astype(float) - cv2.medianBlur(small, 31)
    return bool(np.median(small) < 128 and (residual**3).sum() > 0)


def _without_pinholes(ink: np.ndarray) -> np.ndarray:
    """Grainy strokes have holes, around which the middle line would loop."""
    import cv2

    _, labels, statistics, _ = cv2.connectedComponentsWithStats((~ink).view(np.uint8), connectivity=4)
    return ink | (statistics[:, cv2.CC_STAT_AREA] < 30)[np.asarray(labels, int)]
