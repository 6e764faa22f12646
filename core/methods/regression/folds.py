"""Blocked cross-validation, and the autocorrelation that says how wide its gaps must be."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gazekin.core.errors import MissingData

Span = tuple[int, int]
"""Frames from the first up to, but not including, the second."""

LEAST_TRAINING_S = 10.0
LEAST_TEST_S = 1.0
INNER_FOLDS = 3
INNER_GAP_S = 5.0
"""The paper finds gaze uncorrelated after 5 s. Its 30 s would leave inner folds nothing of a short recording."""


@dataclass(frozen=True)
class Fold:
    """What is in neither `train` nor `test` is a gap."""

    train: tuple[Span, ...]
    test: tuple[Span, ...]

    def training(self, frames: int) -> np.ndarray:
        return span_mask(self.train, frames)

    def testing(self, frames: int) -> np.ndarray:
        return span_mask(self.test, frames)


def span_mask(spans: tuple[Span, ...], frames: int) -> np.ndarray:
    mask = np.zeros(frames, bool)
    for start, stop in spans:
        mask[start:stop] = True
    return mask


def check_enough(usable: np.ndarray, rate_hz: float) -> float:
    """The seconds that have both gaze and body, if any model can be fitted to so few."""
    seconds = usable.sum() / rate_hz
    if seconds < LEAST_TRAINING_S + 2 * LEAST_TEST_S:
        raise MissingData(
            f"Too little data: {seconds:.1f} s have both gaze and body, and the regression needs at least "
            f"{LEAST_TRAINING_S + 2 * LEAST_TEST_S:.0f} s. Select a longer stretch."
        )
    return seconds


def blocked_folds(usable: np.ndarray, count: int, gap_s: float, rate_hz: float) -> list[Fold]:
    """Contiguous test blocks with equal shares of the usable frames, each flanked by a gap."""
    seconds = check_enough(usable, rate_hz)
    folds = _split(((0, len(usable)),), usable, count, round(gap_s * rate_hz))
    least = min(usable[fold.training(len(usable))].sum() for fold in folds) / rate_hz
    if least < LEAST_TRAINING_S or seconds / count < LEAST_TEST_S:
        raise MissingData(
            f"Too short for {count} folds with gaps of {gap_s:g} s: of {seconds:.0f} s with gaze and body, "
            f"one fold would train on {least:.0f} s (it needs {LEAST_TRAINING_S:.0f}) and test on "
            f"{seconds / count:.1f} s (it needs {LEAST_TEST_S:.0f}). Shorten the gap (--gap), change the "
            "number of folds (--folds), or select more data."
        )
    return folds


def inner_folds(fold: Fold, usable: np.ndarray, rate_hz: float) -> list[Fold]:
    """Folds within a fold's training frames, for choices that must not see its test block."""
    training = usable & fold.training(len(usable))
    gap = min(round(INNER_GAP_S * rate_hz), int(training.sum()) // (4 * INNER_FOLDS))
    return _split(fold.train, training, INNER_FOLDS, gap)


def _split(spans: tuple[Span, ...], usable: np.ndarray, count: int, gap: int) -> list[Fold]:
    frames = np.flatnonzero(usable)
    edges = [0, *(int(frames[len(frames) * block // count]) for block in range(1, count)), len(usable)]
    return [
        Fold(_cut(spans, 0, start - gap) + _cut(spans, stop + gap, len(usable)), _cut(spans, start, stop))
        for start, stop in pairwise(edges)
    ]


def _cut(spans: tuple[Span, ...], start: int, stop: int) -> tuple[Span, ...]:
    pieces = ((max(first, start), min(last, stop)) for first, last in spans)
    return tuple((first, last) for first, last in pieces if first < last)


def autocorrelation(values: np.ndarray, lags: int) -> np.ndarray:
    """Each column's autocorrelation at 0 to `lags` frames, over the pairs in which neither frame is lost."""
    seen = np.isfinite(values)
    size = 1 << (len(values) + lags).bit_length()

    def products(signal: np.ndarray) -> np.ndarray:
        return np.fft.irfft(np.abs(np.fft.rfft(signal, size, axis=0)) ** 2, axis=0)[: lags + 1]

    pairs = products(seen).round()
    covariance = products(np.where(seen, values - np.nanmean(values, axis=0), 0))
    covariance /= np.where(pairs > 0, pairs, np.nan)
    return covariance / np.where(covariance[0] > 0, covariance[0], np.nan)


def half_maximum_width(correlation: np.ndarray, rate_hz: float) -> float:
    """The full width in seconds, which is twice the lag at which it falls to a half; NaN if it never does."""
    below = np.flatnonzero(correlation < 0.5)
    if not len(below):
        return np.nan
    before, after = correlation[below[0] - 1], correlation[below[0]]
    return float(2 * (below[0] - (0.5 - after) / (before - after)) / rate_hz)
