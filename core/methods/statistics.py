"""Summaries and tests over subjects' values. NaN values are left out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Summary:
    """Mean and spread of a sample. The spread is NaN for fewer than two values."""

    n: int
    mean: float
    sd: float
    sem: float
    ci95: float
    """Half the width of the mean's 95% confidence interval, by Student's t."""


def summarise(values: ArrayLike) -> Summary:
    """Count, mean, standard deviation, standard error and confidence interval."""
    from scipy.special import stdtrit

    sample = _known(values)
    n = len(sample)
    if n < 2:
        return Summary(n, float(sample[0]) if n else np.nan, np.nan, np.nan, np.nan)
    sd = float(sample.std(ddof=1))
    sem = sd / n**0.5
    return Summary(n, float(sample.mean()), sd, sem, float(stdtrit(n - 1, 0.975)) * sem)


def rank_sum(first: ArrayLike, second: ArrayLike) -> float:
    """Two-sided p of Wilcoxon's rank-sum test; NaN unless both samples have two values or more."""
    from scipy.stats import mannwhitneyu

    a, b = _known(first), _known(second)
    if min(len(a), len(b)) < 2:
        return np.nan
    if np.ptp(np.concatenate([a, b])) == 0:
        return 1.0
    return float(mannwhitneyu(a, b).pvalue)


def _known(values: ArrayLike) -> np.ndarray:
    sample = np.asarray(values, float).ravel()
    return sample[np.isfinite(sample)]
