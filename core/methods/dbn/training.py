"""What the network learns from: synthetic contours, or recorded eye and hand directions."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from gazekin.core.methods.dbn.model import (
    OUTPUT_SD,
    Dbn,
    Sequences,
    baum_welch,
    expected_counts,
    nearest_direction,
    nearest_orientation,
)

PAPER_SEQUENCES = 100_000
BEND_SD = np.radians(25)
"""How far a synthetic contour turns in one step."""
CORNER_SHARE = 0.05
RECORDED_PRIOR = 0.5
LONGEST_RUN = 100
"""Recorded runs are cut to this many steps, so that many short ones can be worked on side by side."""


def synthetic_sequences(count: int, rng: np.random.Generator) -> Sequences:
    """Two steps along each of `count` short random contours: arcs, and now and then a corner.

    The eye jumps to the contour one step ahead. The hand, which never lifts, leaves along the tangent.
    """
    # The turns over the step before, the first and the second: a curvature that they share, and their own.
    turns = rng.normal(0, BEND_SD, (count, 1)) + rng.normal(0, BEND_SD / 2, (count, 3))
    corners = rng.choice([-1, 1], turns.shape) * rng.uniform(np.pi / 4, np.pi / 2, turns.shape)
    turns = np.where(rng.random(turns.shape) < CORNER_SHARE, corners, turns)
    arriving = rng.uniform(0, 2 * np.pi, (count, 1))
    tangents = arriving + np.cumsum(turns[:, :2], axis=1)
    eye, hand = (
        heading + rng.normal(0, OUTPUT_SD, heading.shape)
        for heading in (tangents + turns[:, 1:] / 2, tangents)
    )
    first_hands = nearest_direction(tangents[:, 0] - turns[:, 0] / 2)
    return Sequences(nearest_orientation(tangents), first_hands, eye, hand, np.full(count, 2))


@lru_cache(maxsize=4)
def learned_model(sequences: int = PAPER_SEQUENCES, seed: int = 0) -> Dbn:
    """The network of the paper, learned from synthetic contours."""
    return baum_welch(synthetic_sequences(sequences, np.random.default_rng(seed)), symmetric=True)[0]


def direction_runs(eye: np.ndarray, hand: np.ndarray, joined: np.ndarray) -> list[np.ndarray]:
    """Runs of steps × (eye, hand) directions, from both positions (y down) at each fixation.

    `joined` tells for each step whether its fixations follow each other with nothing lost between them.
    """
    moves = np.stack([np.diff(eye, axis=0), np.diff(hand, axis=0)], axis=1)
    directions = np.arctan2(-moves[..., 1], moves[..., 0])
    directions[(moves == 0).all(axis=2)] = np.nan
    edges = np.flatnonzero(np.diff(joined, prepend=False, append=False)).reshape(-1, 2)
    return [
        directions[first : min(first + LONGEST_RUN, end)]
        for start, end in edges
        for first in range(start, end, LONGEST_RUN)
    ]


def fit_recorded(runs: list[np.ndarray], coupled: bool = True) -> Dbn:
    """The network for recorded directions. The contour's orientation is unknown, so it is summed out."""
    return baum_welch(Sequences.of_directions(runs), 1, coupled=coupled, prior=RECORDED_PRIOR)[0]


def held_out_log_likelihoods(blocks: list[list[np.ndarray]], coupled: bool, folds: int = 10) -> np.ndarray:
    """Each block's log-likelihood per step, under the network learned without that block's fold."""
    scores = np.empty(len(blocks))
    for fold in range(min(folds, len(blocks))):
        others = [run for index, block in enumerate(blocks) if index % folds != fold for run in block]
        model = fit_recorded(others, coupled)
        for index in range(fold, len(blocks), folds):
            held_out = Sequences.of_directions(blocks[index])
            scores[index] = expected_counts(model, held_out).log_likelihood / held_out.lengths.sum()
    return scores
