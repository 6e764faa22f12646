"""Rows of lagged signals, and their Gram matrices for any number of training sets from one pass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from gazekin.core.errors import MissingData
from gazekin.core.methods.regression.folds import Span, span_mask

MOST_COLUMNS = 2000
CHUNK_ROWS, CACHED_ROWS = 2048, 64


@dataclass(frozen=True, eq=False)
class Block:
    """Signals (frames × channels) that enter at each of `lags`. A negative lag reads the future.

    A `free` block is neither penalised nor clipped: a signal's own past, which must stay linear to be fed back.
    """

    values: np.ndarray
    lags: tuple[int, ...]
    free: bool = False

    @property
    def width(self) -> int:
        return self.values.shape[1] * len(self.lags)


class Design:
    """A regression of `targets` on blocks. Columns run block by block, and lag by lag within a block."""

    def __init__(self, targets: np.ndarray, blocks: Sequence[Block]) -> None:
        self.targets = targets
        # Whole rows are gathered, which is several times quicker when each lies in one piece.
        self.blocks = tuple(replace(block, values=np.ascontiguousarray(block.values)) for block in blocks)
        self.offsets = np.cumsum([0, *(block.width for block in blocks)])
        self.width = int(self.offsets[-1])
        if self.width > MOST_COLUMNS:
            raise MissingData(
                f"{self.width} inputs (channels × lags) are more than the limit of {MOST_COLUMNS}. "
                "Choose fewer joints or fewer lags."
            )
        self.back = max(0, *(max(block.lags) for block in blocks))
        self.ahead = -min(0, *(min(block.lags) for block in blocks))
        self.free = np.repeat([block.free for block in blocks], np.diff(self.offsets))

    def __len__(self) -> int:
        return len(self.targets)

    @cached_property
    def complete(self) -> list[np.ndarray]:
        """For each block, the frames whose lags, and all frames between those, have data."""
        return [
            unbroken(np.isfinite(block.values).all(axis=1), max(block.lags), min(block.lags))
            for block in self.blocks
        ]

    @cached_property
    def usable(self) -> np.ndarray:
        return np.isfinite(self.targets).all(axis=1) & np.all(self.complete, axis=0)

    def inside(self, spans: Sequence[Span]) -> tuple[Span, ...]:
        """The rows whose lags all stay within one of the spans."""
        shrunk = ((start + self.back, stop - self.ahead) for start, stop in spans)
        return tuple((start, stop) for start, stop in shrunk if start < stop)

    def rows(self, spans: Sequence[Span]) -> np.ndarray:
        return np.flatnonzero(self.usable & span_mask(self.inside(spans), len(self)))

    def columns(
        self, block: int, lags: Sequence[int] | None = None, signals: np.ndarray | None = None
    ) -> np.ndarray:
        """The columns of a block, or of some of its lags and signals."""
        own, count = self.blocks[block].lags, self.blocks[block].values.shape[1]
        places = np.array([own.index(lag) for lag in (own if lags is None else lags)])
        chosen = np.arange(count) if signals is None else signals
        return (self.offsets[block] + places[:, None] * count + chosen).ravel()

    def matrix(self, rows: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        matrix = np.empty((len(rows), self.width)) if out is None else out
        for block, (start, stop) in zip(self.blocks, pairwise(self.offsets), strict=True):
            sources = rows[:, None] - block.lags
            for first in range(0, len(rows), CACHED_ROWS):
                some = sources[first : first + CACHED_ROWS]
                gathered = block.values.take(some, axis=0)
                matrix[first : first + CACHED_ROWS, start:stop] = gathered.reshape(len(some), stop - start)
        return matrix


def unbroken(valid: np.ndarray, back: int, nearest: int = 0) -> np.ndarray:
    """The frames for which all frames from `back` to `nearest` before them are valid."""
    counts = np.r_[0, np.cumsum(valid)]
    frames = np.arange(len(valid))
    first, stop = np.clip(frames - back, 0, len(valid)), np.clip(frames - nearest + 1, 0, len(valid))
    return counts[stop] - counts[first] == back - nearest + 1


@dataclass(frozen=True, eq=False)
class Moments:
    """All that a fit needs of its training rows. The targets' columns follow the inputs'."""

    count: int
    mean: np.ndarray
    scale: np.ndarray
    """Standard deviations, with 1 for a constant column."""
    correlation: np.ndarray
    """0 in the rows and columns of a constant."""
    low: np.ndarray
    high: np.ndarray


def moments(design: Design, sets: Sequence[Sequence[Span]], *, rough: bool = False) -> list[Moments]:
    """The moments of each set of frames, from one running Gram matrix.

    A set's matrix is the running one at the end of each of its spans less that at the start, which takes out
    the test block, both gaps and every row with a lag in them. `rough` multiplies in single precision, which
    takes half the time and is good for penalties from 1e-4 up.
    """
    spans = [design.inside(each) for each in sets]
    width = design.width + design.targets.shape[1]
    usable = np.flatnonzero(design.usable)
    # Any shift leaves the moments as they are. One near the data keeps the subtraction precise.
    room = np.empty((CHUNK_ROWS, width))
    shift = _with_targets(design, usable[:: len(usable) // 64 + 1], room).mean(axis=0) if len(usable) else 0.0
    running, grams = np.zeros((width, width)), [np.zeros((width, width)) for _ in sets]
    counts, sums = np.zeros(len(sets), int), np.zeros((len(sets), width))
    lows, highs = np.full((len(sets), width), np.inf), np.full((len(sets), width), -np.inf)
    for start, stop in pairwise(sorted({edge for each in spans for span in each for edge in span})):
        members = [i for i, each in enumerate(spans) if any(first <= start < last for first, last in each)]
        rows = usable[slice(*np.searchsorted(usable, (start, stop)))] if members else usable[:0]
        for first in range(0, len(rows), CHUNK_ROWS):
            chunk = _with_targets(design, rows[first : first + CHUNK_ROWS], room)
            lows[members] = np.minimum(lows[members], chunk.min(axis=0))
            highs[members] = np.maximum(highs[members], chunk.max(axis=0))
            chunk -= shift
            counts[members] += len(chunk)
            sums[members] += chunk.sum(axis=0)
            chunk = chunk.astype(np.float32) if rough else chunk
            running += chunk.T @ chunk
        for gram, each in zip(grams, spans, strict=True):
            if any(stop == last for _, last in each):
                gram += running
            if any(stop == first for first, _ in each):
                gram -= running
    totals = zip(counts, sums, grams, lows, highs, strict=True)
    rounding = (1e-5 if rough else 1e-11) * running.diagonal()
    return [_standardised(*each, shift=shift, rounding=rounding) for each in totals]


def _with_targets(design: Design, rows: np.ndarray, room: np.ndarray) -> np.ndarray:
    chunk = design.matrix(rows, room[: len(rows)])
    chunk[:, design.width :] = design.targets[rows]
    return chunk


def _standardised(
    count: int,
    sums: np.ndarray,
    gram: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    shift: np.ndarray | float,
    rounding: np.ndarray,
) -> Moments:
    """A column counts as constant where its sum of squares is within what the subtraction may have rounded."""
    mean = sums / max(count, 1)
    gram /= max(count, 1)
    gram -= np.outer(mean, mean)
    variance = gram.diagonal()
    varies = (high - low > 1e-9 * np.maximum(1, np.abs(high))) & (variance * count > rounding)
    scale = np.sqrt(np.where(varies, variance, 1))
    gram *= np.outer(varies / scale, varies / scale)
    return Moments(int(count), mean + shift, scale, gram, low, high)
