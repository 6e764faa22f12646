"""A linear readout of where people look: one weight a feature, under a softmax over a picture's patches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazekin.core.methods.maps import grid_cells
from gazekin.core.progress import Progress, portion, silent

PENALTY = 1500.0
"""The precision of the Gaussian prior on each weight."""
BLUR_PATCHES = 0.3
_CELLS_PER_PATCH = 4
_MOST_STEPS = 60


@dataclass(frozen=True, eq=False)
class Example:
    """A picture's features (rows × columns × features), and the count of fixations on each patch."""

    features: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, points: np.ndarray, shape: tuple[int, ...]) -> Example:
        """From fixations (x, y) on a picture of `shape` (rows, columns)."""
        grid = features.shape[:2]
        counts = np.bincount(grid_cells(points, shape, grid), minlength=grid[0] * grid[1])
        return cls(features, counts.astype(np.float32))

    @property
    def rows(self) -> np.ndarray:
        return self.features.reshape(len(self.counts), -1)


def centre_features(rows: int, columns: int) -> np.ndarray:
    """Each patch's x, y, x² and y², with which the readout can make any upright Gaussian of place."""
    y, x = np.meshgrid(*(((np.arange(n) + 0.5) / n - 0.5) * 8 for n in (rows, columns)), indexing="ij")
    return np.stack([x, y, x**2, y**2], axis=-1).astype(np.float32)


def density(logits: np.ndarray, blur_patches: float = BLUR_PATCHES) -> np.ndarray:
    """The probability of a fixation, on a grid finer than the patches."""
    import cv2

    scale = _CELLS_PER_PATCH
    fine = cv2.resize(np.asarray(logits, np.float32), None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    blurred = cv2.GaussianBlur(np.exp(fine - fine.max()), (0, 0), blur_patches * scale)
    return blurred / blurred.sum()


def fit(
    examples: Sequence[Example],
    penalty: float = PENALTY,
    prior: np.ndarray | None = None,
    progress: Progress = silent,
) -> np.ndarray:
    """The most probable weights, given the fixations and a Gaussian prior around `prior` (or zero)."""
    from scipy.linalg import cholesky, solve_triangular
    from scipy.optimize import minimize

    size = examples[0].features.shape[-1]
    centre = np.zeros(size) if prior is None else np.asarray(prior, float)
    # The search runs in coordinates where the loss is nearly round, and so needs a tenth of the steps.
    root = cholesky(_curvature(examples) + penalty * np.eye(size))
    steps = iter(range(10 * _MOST_STEPS))

    def loss(position: np.ndarray) -> tuple[float, np.ndarray]:
        progress(min(next(steps, _MOST_STEPS) / 20, 1), "Fitting the readout")
        change = solve_triangular(root, position)
        value, slope = _surprise(examples, (centre + change).astype(np.float32))
        slope = solve_triangular(root, slope + penalty * change, trans="T")
        return value + penalty * float(change @ change) / 2, slope

    options = {"maxiter": _MOST_STEPS, "ftol": 1e-6}
    found = minimize(loss, np.zeros(size), jac=True, method="L-BFGS-B", options=options)
    return (centre + solve_triangular(root, found.x)).astype(np.float32)


def held_out_logits(
    examples: Sequence[Example],
    folds: np.ndarray,
    penalty: float = PENALTY,
    prior: np.ndarray | None = None,
    progress: Progress = silent,
) -> list[np.ndarray]:
    """Each picture's logits, from a readout fitted on the pictures of the other folds."""
    names, weights = np.unique(folds).tolist(), {}
    for number, name in enumerate(names):
        others = [example for example, fold in zip(examples, folds, strict=True) if fold != name]
        stage = portion(progress, number / len(names), (number + 1) / len(names))
        weights[name] = fit(others, penalty, prior, stage)
    return [example.features @ weights[fold] for example, fold in zip(examples, folds.tolist(), strict=True)]


def _surprise(examples: Sequence[Example], weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The fixations' negative log likelihood, and its gradient."""
    total, slope = 0.0, np.zeros(len(weights))
    for example in examples:
        rows, counts = example.rows, example.counts
        logits = (rows @ weights).astype(float)
        logits -= np.logaddexp.reduce(logits)
        total -= float(counts @ logits)
        slope += (counts.sum() * np.exp(logits) - counts).astype(np.float32) @ rows
    return total, slope


def _curvature(examples: Sequence[Example]) -> np.ndarray:
    """The Hessian that a perfect fit would have: the scatter of each picture's fixated features."""
    total = np.zeros((examples[0].features.shape[-1],) * 2)
    for example in examples:
        if len(fixated := np.flatnonzero(example.counts)):
            rows, counts = example.rows[fixated].astype(float), example.counts[fixated]
            spread = (rows - np.average(rows, axis=0, weights=counts)) * np.sqrt(counts)[:, None]
            total += spread.T @ spread
    return total
