"""Measures of scanpaths, which are arrays with one fixation (x, y) a row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from gazekin.core.methods.maps import grid_cells

STRING_GRID = (6, 6)
MULTIMATCH_DIMENSIONS = ("shape", "direction", "length", "position", "duration")
_ALIGNED_CELLS = 2_000_000
"""How many pairs of fixations are aligned at a time, which bounds memory."""


def distances_apart(points: np.ndarray, most: int) -> np.ndarray:
    """Mean distance between fixations 1 to `most` saccades apart; NaN where the scanpath is too short."""
    means = np.full(most, np.nan)
    for apart in range(1, min(most, len(points) - 1) + 1):
        means[apart - 1] = np.hypot(*(points[apart:] - points[:-apart]).T).mean()
    return means


def between_objects(objects: np.ndarray) -> np.ndarray:
    """Which saccades go from one object straight to another, given each fixation's object (-1 for none)."""
    return (objects[1:] != objects[:-1]) & (objects[1:] >= 0) & (objects[:-1] >= 0)


def random_scanpath(count: int, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Fixations drawn uniformly over a picture of `shape` (rows, columns)."""
    return rng.uniform(0, (shape[1] - 1, shape[0] - 1), (count, 2))


def cell_string(points: np.ndarray, shape: tuple[int, ...], grid: tuple[int, int] = STRING_GRID) -> str:
    """The visited cells in order, one character a cell, with repeats merged."""
    return _strings(grid_cells(points, shape, grid)[None])[0]


def random_strings(length: int, count: int, grid: tuple[int, int], rng: np.random.Generator) -> list[str]:
    """The cell strings of `count` uniform scanpaths of `length` fixations."""
    return _strings(rng.integers(0, grid[0] * grid[1], (count, length), dtype=np.uint16))


def string_similarity(first: Sequence[str], second: Sequence[str]) -> np.ndarray:
    """1 - Levenshtein distance / longer length, for each of `first` (rows) with each of `second`."""
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    return cdist(first, second, scorer=Levenshtein.normalized_similarity, dtype=np.float64)


def dtw(scanpath: np.ndarray, others: Sequence[np.ndarray]) -> np.ndarray:
    """Dynamic time warping to each of `others`: the least sum of distances between aligned fixations."""
    distances = []
    for padded, lengths in _batches(others, len(scanpath)):
        totals = _cumulative_costs(_distances(scanpath, padded))
        distances.append(totals[-1, np.arange(len(lengths)), lengths])
    return np.concatenate(distances)


def multimatch(scanpath: np.ndarray, others: Sequence[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """MultiMatch similarities to each of `others`, a row each, in the order of `MULTIMATCH_DIMENSIONS`.

    Here scanpaths have a third column, the duration. They need two fixations or more.
    """
    diagonal = np.hypot(shape[0], shape[1])
    largest = np.array([2 * diagonal, np.pi, diagonal, diagonal, 1])
    ours = _saccades(scanpath)
    similarities = []
    for theirs, lengths in _batches([_saccades(other) for other in others], len(ours)):
        rows, columns, on_path = _best_paths(_cumulative_costs(_distances(ours, theirs)), lengths)
        differences = _saccade_differences(ours[rows], theirs[np.arange(len(lengths)), columns])
        differences[~on_path] = np.nan
        similarities.append(1 - np.nanmedian(differences, axis=0) / largest)
    return np.concatenate(similarities)


def simplified(scanpath: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """MultiMatch's first step, with the thresholds of Dewhurst et al. (2012), on rows of x, y and duration.

    A fixation under 0.3 s is dropped between two saccades that are both under a tenth of the picture's
    diagonal, or within 45° of each other, until none such is left.
    """
    short = 0.1 * np.hypot(shape[0], shape[1])
    while True:
        saccades = np.diff(scanpath[:, 0] + 1j * scanpath[:, 1])
        before, after = saccades[:-1], saccades[1:]
        alike = (np.maximum(abs(before), abs(after)) < short) | (
            abs(np.angle(after * before.conj())) < np.pi / 4
        )
        dropped = np.flatnonzero(alike & (scanpath[1:-1, 2] < 0.3))
        if not len(dropped):
            return scanpath
        scanpath = np.delete(scanpath, dropped[0] + 1, axis=0)


def _strings(cells: np.ndarray) -> list[str]:
    """One string a row. Decoding and splitting a single buffer is far faster than joining each row."""
    codes = np.zeros((len(cells), cells.shape[1] + 1), "<u2")
    codes[:, :-1] = cells + 1
    keep = np.ones(codes.shape, bool)
    keep[:, 1:] = codes[:, 1:] != codes[:, :-1]
    return codes[keep].tobytes().decode("utf-16-le").split("\0")[:-1]


def _saccades(scanpath: np.ndarray) -> np.ndarray:
    """Rows of the saccade's vector, where it starts, and the duration of the fixation before it."""
    return np.column_stack([np.diff(scanpath[:, :2], axis=0), scanpath[:-1]])


def _saccade_differences(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    vector_a, vector_b = a[..., 0] + 1j * a[..., 1], b[..., 0] + 1j * b[..., 1]
    turn = abs(np.angle(vector_a) - np.angle(vector_b))
    longer = np.maximum(np.maximum(a[..., 4], b[..., 4]), 1e-12)
    differences = [
        abs(vector_a - vector_b),
        np.minimum(turn, 2 * np.pi - turn),
        abs(abs(vector_a) - abs(vector_b)),
        np.hypot(a[..., 2] - b[..., 2], a[..., 3] - b[..., 3]),
        abs(a[..., 4] - b[..., 4]) / longer,
    ]
    return np.stack(differences, axis=-1)


def _batches(sequences: Sequence[np.ndarray], against: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The sequences padded with zeros to one length, a few at a time, with their true lengths."""
    size = max(1, _ALIGNED_CELLS // (against * max(map(len, sequences))))
    for first in range(0, len(sequences), size):
        batch = sequences[first : first + size]
        lengths = np.array([len(sequence) for sequence in batch])
        padded = np.zeros((len(batch), lengths.max(), batch[0].shape[1]))
        for row, sequence in zip(padded, batch, strict=True):
            row[: len(sequence)] = sequence
        yield padded, lengths


def _distances(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Distances in the first two columns, indexed by our row, their sequence and their row."""
    across = ours[:, 0, None, None] - theirs[..., 0]
    down = ours[:, 1, None, None] - theirs[..., 1]
    return np.sqrt(across**2 + down**2)


def _cumulative_costs(costs: np.ndarray) -> np.ndarray:
    """The least cost of reaching each cell by steps right, down or diagonal, behind a border of infinity.

    Steps to the right are a running minimum over the row's prefix sums, so only rows need a loop.
    """
    rows, sequences, columns = costs.shape
    totals = np.full((rows + 1, sequences, columns + 1), np.inf)
    totals[0, :, 0] = 0
    for row, (cost, prefix) in enumerate(zip(costs, costs.cumsum(axis=2), strict=True)):
        entering = np.minimum(totals[row, :, 1:], totals[row, :, :-1]) + cost
        totals[row + 1, :, 1:] = prefix + np.minimum.accumulate(entering - prefix, axis=1)
    return totals


def _best_paths(totals: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows and columns of each cheapest path (steps × sequences), and which steps are not padding."""
    which = np.arange(len(lengths))
    row, column = np.full(len(lengths), len(totals) - 1), lengths
    walking = np.ones(len(lengths), bool)
    steps = []
    while walking.any():
        steps.append((row - 1, column - 1, walking))
        walking = (row > 1) | (column > 1)
        diagonal = totals[row - 1, which, column - 1]
        move = np.argmin([diagonal, totals[row - 1, which, column], totals[row, which, column - 1]], axis=0)
        row, column = row - (walking & (move != 2)), column - (walking & (move != 1))
    rows, columns, on_path = map(np.array, zip(*steps, strict=True))
    return rows, columns, on_path
