"""Fixation maps, and scores of a saliency map against fixations. Logarithms are natural."""

from __future__ import annotations

import numpy as np

from gazekin.core.methods.saliency import resize_map

PAPER_GRID = (12, 16)
PAPER_VARIANCE = 0.8
KL_FLOOR = 1e-6
"""The least probability of a cell in the second map of a KL divergence, which is otherwise infinite."""


def inside(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Which points (x, y) lie on a picture of `shape` (rows, columns)."""
    x, y = points[:, 0], points[:, 1]
    return (x >= 0) & (x < shape[1]) & (y >= 0) & (y < shape[0])


def grid_cells(points: np.ndarray, shape: tuple[int, ...], grid: tuple[int, ...]) -> np.ndarray:
    """Each point's cell, counted row by row on a `grid` (rows, columns). Outside points are dropped."""
    points = points[inside(points, shape)]
    rows = (points[:, 1] * grid[0] / shape[0]).astype(int)
    columns = (points[:, 0] * grid[1] / shape[1]).astype(int)
    return rows * grid[1] + columns


def fixation_map(
    points: np.ndarray,
    shape: tuple[int, ...],
    grid: tuple[int, int] = PAPER_GRID,
    variance: float = PAPER_VARIANCE,
) -> np.ndarray:
    """Counts per cell under a Gaussian of `variance` cells², summing to 1."""
    counts = np.bincount(grid_cells(points, shape, grid), minlength=grid[0] * grid[1])
    return _smooth_counts(counts.reshape(grid), variance)


def grid_distribution(values: np.ndarray, grid: tuple[int, int] = PAPER_GRID) -> np.ndarray:
    """A map averaged over the cells of a grid, summing to 1."""
    return as_distribution(resize_map(values, grid))


def as_distribution(values: np.ndarray) -> np.ndarray:
    """A map as probabilities. One with negative values is first raised to start at 0."""
    raised = np.asarray(values, float) - min(values.min(), 0)
    total = raised.sum()
    return raised / total if total > 0 else np.full(values.shape, 1 / values.size)


def entropy(p: np.ndarray) -> float:
    """Entropy of a distribution, in nats."""
    positive = p[p > 0]
    return float(-(positive * np.log(positive)).sum())


def kl_divergence(p: np.ndarray, q: np.ndarray, floor: float = KL_FLOOR) -> np.ndarray:
    """KL(p ‖ q) in nats, for one map `q` or a stack of them."""
    floored = np.maximum(q, floor).reshape(*q.shape[:-2], -1)
    return -entropy(p) - np.log(floored) @ p.ravel() + np.log(floored.sum(axis=-1))


def random_map_divergences(
    saliency: np.ndarray,
    fixations: int,
    maps: int,
    rng: np.random.Generator,
    variance: float = PAPER_VARIANCE,
    floor: float = KL_FLOOR,
) -> np.ndarray:
    """KL(saliency ‖ random map) for `maps` maps of that many uniform fixations, smoothed as usual."""
    cells = saliency.size
    batch = max(1, 50_000 // cells)
    divergences = []
    for done in range(0, maps, batch):
        counts = _uniform_counts(fixations, cells, min(batch, maps - done), rng)
        smoothed = _smooth_counts(counts.reshape(-1, *saliency.shape), variance)
        divergences.append(kl_divergence(saliency, smoothed, floor))
    return np.concatenate(divergences)


def fixation_density(points: np.ndarray, shape: tuple[int, ...], sigma_px: float) -> np.ndarray:
    """Fixations under a Gaussian of `sigma_px`, at the picture's size and summing to 1."""
    points = points[inside(points, shape)]
    down = _gaussian(np.arange(shape[0]) + 0.5, points[:, 1], sigma_px**2)
    across = _gaussian(np.arange(shape[1]) + 0.5, points[:, 0], sigma_px**2)
    return as_distribution(down @ across.T)


def centre_map(shape: tuple[int, ...]) -> np.ndarray:
    """The baseline that ignores the picture: a central Gaussian, σ a quarter of each side."""
    down, across = (np.exp(-0.5 * (((np.arange(n) + 0.5) / n - 0.5) * 4) ** 2) for n in shape[:2])
    return np.outer(down, across).astype(np.float32)


def nss(saliency: np.ndarray, points: np.ndarray) -> float:
    """Normalised scanpath saliency: the mean z-score of the map at the fixations."""
    spread = saliency.std(dtype=float)
    fixated = saliency.ravel()[grid_cells(points, saliency.shape, saliency.shape)]
    return (
        float((fixated.mean(dtype=float) - saliency.mean(dtype=float)) / spread) if np.ptp(saliency) else 0.0
    )


def auc_judd(saliency: np.ndarray, points: np.ndarray) -> float:
    """Area under the ROC curve of fixated against other pixels, with a threshold at each fixated value."""
    cells = grid_cells(points, saliency.shape, saliency.shape)
    fixated = saliency.ravel()[cells]
    thresholds = np.unique(fixated)[::-1]
    hits, false_alarms = (
        np.r_[0, 1 - np.searchsorted(np.sort(values), thresholds) / max(len(values), 1), 1]
        for values in (fixated, np.delete(saliency.ravel(), cells))
    )
    return float(np.trapezoid(hits, false_alarms))


def cc(saliency: np.ndarray, density: np.ndarray) -> float:
    """Pearson's correlation between two maps; 0 where one is flat."""
    a, b = (values.ravel() - values.mean(dtype=float) for values in (saliency, density))
    scale = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / scale) if np.ptp(saliency) > 0 and scale > 0 else 0.0


def sim(saliency: np.ndarray, density: np.ndarray) -> float:
    """The share of probability that two maps have in common."""
    return float(np.minimum(as_distribution(saliency), as_distribution(density)).sum())


def _uniform_counts(fixations: int, cells: int, maps: int, rng: np.random.Generator) -> np.ndarray:
    """Multinomial counts by whichever is less work: a draw per fixation, or a draw per cell."""
    if fixations > 12 * cells:
        return rng.multinomial(fixations, np.full(cells, 1 / cells), size=maps)
    drawn = rng.integers(0, cells, (maps, fixations), dtype=np.int32)
    drawn += cells * np.arange(maps, dtype=np.int32)[:, None]
    return np.bincount(drawn.ravel(), minlength=maps * cells)


def _gaussian(positions: np.ndarray, centres: np.ndarray, variance: float) -> np.ndarray:
    # Far tails are cut at e^-100: products of smaller numbers are denormal, and very slow.
    return np.exp(-np.minimum((positions[:, None] - centres) ** 2 / (2 * variance), 100))


def _smooth_counts(counts: np.ndarray, variance: float) -> np.ndarray:
    down, across = (_gaussian(np.arange(n), np.arange(n), variance) for n in counts.shape[-2:])
    smoothed = down @ counts.astype(float) @ across
    return smoothed / smoothed.sum(axis=(-2, -1), keepdims=True)
