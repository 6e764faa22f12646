"""Labels from a few examples, and groups by likeness. Vectors are rows of unit length."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

RIDGE = 0.1
USUAL_SHARPNESS = 8.0
"""Scales scores to log odds while there are too few examples to tell."""
OTHER_SCORE = 0.4
"""The score of "none of these labels", which takes the confidence from a vector unlike every example."""
MOST_EXAMPLES = 4000
_SHARPNESSES = np.geomspace(2, 32, 13)
_CALIBRATION_ROWS = 500


@dataclass(frozen=True, eq=False)
class Proposed:
    """For each vector, a label and the chance that it is right. Empty and NaN where there is no proposal."""

    labels: np.ndarray
    classes: np.ndarray
    """The labels as numbers, which are quicker to sort."""
    confidences: np.ndarray


def propose(vectors: np.ndarray, labels: np.ndarray) -> Proposed:
    """Labels for the vectors whose own is empty, by ridge regression on the rest. It takes two different labels."""
    coded = labels != ""
    numbers: dict[str, int] = {}
    classes = np.array([numbers.setdefault(label, len(numbers)) for label in labels[coded]], int)
    if len(numbers) < 2:
        return Proposed(
            np.full(len(labels), "", object), np.zeros(len(labels), int), np.full(len(labels), np.nan)
        )
    used = _balanced(classes, MOST_EXAMPLES)
    weights, sharpness = _fit(vectors[np.flatnonzero(coded)[used]], classes[used])
    scores = np.ascontiguousarray((vectors @ weights).T)
    chosen = np.where(coded, 0, scores.argmax(axis=0) + 1)
    best = scores.max(axis=0)
    confidences = 1 / (
        np.exp(sharpness * (scores - best)).sum(axis=0) + np.exp(sharpness * (OTHER_SCORE - best))
    )
    return Proposed(np.array(["", *numbers], object)[chosen], chosen, np.where(coded, np.nan, confidences))


def most_alike(vectors: np.ndarray, row: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows nearest to one, itself first, with their cosines."""
    likeness = vectors @ vectors[row]
    order = np.argsort(-likeness, kind="stable")
    rows = np.r_[row, order[order != row]][:count]
    return rows, likeness[rows]


def most_varied(vectors: np.ndarray, known: np.ndarray, count: int) -> np.ndarray:
    """Rows, each as unlike the `known` vectors and the rows before it as can be."""
    nearest = (vectors @ known.T).max(axis=1, initial=-1)
    rows = np.empty(min(count, len(vectors)), int)
    for place in range(len(rows)):
        rows[place] = row = nearest.argmin()
        nearest = np.maximum(nearest, vectors @ vectors[row])
        nearest[row] = np.inf
    return rows


def groups_by_likeness(vectors: np.ndarray, most: int) -> np.ndarray:
    """A group number for each vector. Groups are split in two by k-means until none has over `most`."""
    groups, waiting, count = np.zeros(len(vectors), int), [np.arange(len(vectors))], 0
    while waiting:
        rows = waiting.pop()
        if len(rows) <= most:
            groups[rows], count = count, count + 1
        else:
            side = _halves(vectors[rows])
            waiting += [rows[side], rows[~side]]
    return groups


def gathered(rows: np.ndarray, keys: np.ndarray) -> list[np.ndarray]:
    """The rows that share each key. The sets, and the rows in each, stay in the order in which they first come."""
    order = np.argsort(keys * len(keys) + np.arange(len(keys)))
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    bounds = np.column_stack([starts, np.r_[starts, len(keys)][1:]])[np.argsort(order[starts])]
    sorted_rows = rows[order]
    return [sorted_rows[start:stop] for start, stop in bounds.tolist()]


def _halves(vectors: np.ndarray) -> np.ndarray:
    """Two means, started from two vectors far apart. Written out, as a library's call costs more than the work."""
    first = vectors[(vectors @ vectors.mean(axis=0)).argmin()]
    second = vectors[(vectors @ first).argmin()]
    for _ in range(6):
        side = vectors @ (first - second) > (first @ first - second @ second) / 2
        if side.all() or not side.any():  # they are all the same
            return np.arange(len(vectors)) < len(vectors) // 2
        first, second = ((part / part.sum()).astype(vectors.dtype) @ vectors for part in (side, ~side))
    return side


def _balanced(classes: np.ndarray, most: int) -> np.ndarray:
    """At most `most` rows, in random order, of which the commonest classes give up the most."""
    shuffled = np.random.default_rng(0).permutation(len(classes))
    rows = shuffled[np.argsort(classes[shuffled], kind="stable")]
    rank_in_class = np.arange(len(rows)) - np.searchsorted(classes[rows], classes[rows])
    return shuffled[np.isin(shuffled, rows[np.argsort(rank_in_class, kind="stable")[:most]])]


def _fit(examples: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, float]:
    """There is no intercept, so a vector unlike every example scores low for all, and is uncertain."""
    targets = np.eye(classes.max() + 1, dtype=np.float32)[classes]
    inverse = np.linalg.inv((examples.T @ examples).astype(float) + RIDGE * np.eye(examples.shape[1]))
    weights = inverse @ (examples.T @ targets)
    # The scores that an example would get if it were left out. A label's only example says nothing of them.
    rows = np.flatnonzero(np.bincount(classes)[classes] > 1)[:_CALIBRATION_ROWS]
    leverage = np.sum(examples[rows] * (examples[rows] @ inverse), axis=1, keepdims=True)
    left_out = (examples[rows] @ weights - leverage * targets[rows]) / (1 - leverage)
    return weights.astype(np.float32), _sharpness(left_out, classes[rows])


def _sharpness(scores: np.ndarray, classes: np.ndarray) -> float:
    """The scale under which the left-out scores predict best, held near the usual one by a prior."""
    scores = np.column_stack([scores, np.full(len(scores), OTHER_SCORE)])
    logits = _SHARPNESSES[:, None, None] * (scores - scores.max(axis=1, keepdims=True))
    surprise = np.log(np.exp(logits).sum(axis=2)) - logits[:, np.arange(len(classes)), classes]
    prior = 0.5 * (np.log(_SHARPNESSES / USUAL_SHARPNESS) / 0.3) ** 2
    return float(_SHARPNESSES[(surprise.sum(axis=1) + prior).argmin()])
