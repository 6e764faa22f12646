"""Errors and explained variance, summed over folds and then turned into scores."""

from __future__ import annotations

import numpy as np

from gazekin.core.methods.statistics import summarise

AXES = ("azimuth", "elevation", "both")
MEASURES = ("aae_deg", "rmse_deg", "r2", "r2_pearson")
CACHED_FRAMES = 5000
"""Horizons are scored together in groups of about this many frames, which fit the processor's cache."""


def great_circle(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The angle in degrees between directions (... × 2 × n, as azimuth and elevation), by haversines."""
    a, b = (np.multiply(each, np.pi / 180, dtype=np.float32) for each in (first, second))
    halves = np.sin((a - b) / 2) ** 2
    haversine = halves[..., 1, :] + np.cos(a[..., 1, :]) * np.cos(b[..., 1, :]) * halves[..., 0, :]
    return np.arcsin(np.sqrt(np.clip(haversine, 0, 1))) * (360 / np.pi)


class Tally:
    """Running sums for each horizon. Scores pool a session's test frames: a block's own mean is never the yardstick."""

    def __init__(self, horizons: int = 1) -> None:
        self.counts = np.zeros(horizons)
        # True, true², predicted, predicted², error², |error|; then the great-circle error and its square.
        self._sums = np.zeros((horizons, 7, 2))

    def add(self, true: np.ndarray, predicted: np.ndarray, scored: np.ndarray) -> None:
        """`true` is 2 × frames and `scored` horizons × frames. `predicted` is like `true`, or one such a horizon."""
        weights, true = scored.astype(float), np.nan_to_num(true)
        horizons = slice(0, len(scored))
        self.counts[horizons] += weights.sum(axis=1)
        self._sums[horizons, :2] += (weights @ np.vstack([true, true**2]).T).reshape(-1, 2, 2)
        if predicted.ndim == 2:
            (terms,) = _terms(true, np.nan_to_num(predicted)[None])
            self._sums[horizons, 2:] += (weights @ terms.T).reshape(-1, 5, 2)
            return
        together = CACHED_FRAMES // (true.shape[1] + 1) + 1
        for first in range(0, len(scored), together):
            rows = slice(first, min(first + together, len(scored)))
            self._sums[rows, 2:] += (_terms(true, predicted[rows]) @ weights[rows, :, None]).reshape(-1, 5, 2)

    def include(self, other: Tally) -> None:
        self.counts += other.counts
        self._sums += other._sums

    def scores(self) -> np.ndarray:
        """Horizons × `AXES` × `MEASURES`, and NaN where nothing was scored."""
        means = self._sums / np.where(self.counts > 0, self.counts, np.nan)[:, None, None]
        true, true2, guess, guess2, squared, absolute, arcs = means.swapaxes(0, 1)
        variance, spread = true2 - true**2, guess2 - guess**2
        variance[variance < 1e-9] = np.nan
        covariance = (true2 + guess2 - squared) / 2 - true * guess
        pearson = covariance**2 / variance / np.where(spread > 1e-9, spread, np.inf)
        axes = np.stack([absolute, np.sqrt(squared), 1 - squared / variance, pearson], axis=-1)
        explained = np.where(np.isnan(axes[..., 2:]), axes[:, ::-1, 2:], axes[..., 2:]).mean(axis=1)
        both = np.column_stack([arcs[:, 0], np.sqrt(arcs[:, 1]), explained])
        return np.concatenate([axes, both[:, None]], axis=1)


def score(true: np.ndarray, predicted: np.ndarray, where: np.ndarray | bool = True) -> np.ndarray:
    """`AXES` × `MEASURES` for one prediction (frames × 2), on the frames that have both."""
    tally = Tally()
    scored = np.isfinite(true).all(axis=1) & np.isfinite(predicted).all(axis=1) & where
    tally.add(true.T, predicted.T, scored[None])
    return tally.scores()[0]


def gaussian_map(directions: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The embodied saliency map: a prediction (azimuth, elevation and their SDs) over directions (... × 2)."""
    distances = np.sum(((directions - predicted[:2]) / np.maximum(predicted[2:], 0.5)) ** 2, axis=-1)
    return np.exp(-np.nan_to_num(distances, nan=np.inf) / 2)


def paired_t(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """t and two-sided p for values paired by subject; NaN for fewer than two pairs, or equal differences."""
    from scipy.special import stdtr

    difference = summarise(first - second)
    if not difference.sem > 0:
        return np.nan, np.nan
    t = difference.mean / difference.sem
    return t, float(2 * stdtr(difference.n - 1, -abs(t)))


def _terms(true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    terms = np.empty((len(predicted), 10, true.shape[1]))
    terms[:, :2] = predicted
    np.square(predicted, out=terms[:, 2:4])
    np.abs(predicted - true, out=terms[:, 6:8])
    np.square(terms[:, 6:8], out=terms[:, 4:6])
    terms[:, 8] = great_circle(true, predicted)
    np.square(terms[:, 8], out=terms[:, 9])
    return terms
