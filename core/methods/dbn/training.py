"""What the network learns from: synthetic contours, or recorded eye and hand directions."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import numpy as np

from gazekin.core.methods.dbn.model import (
    OUTPUT_SD,
    STATES,
    Dbn,
    Sequences,
    baum_welch,
    log_likelihoods,
    nearest_direction,
    nearest_orientation,
)
from gazekin.core.progress import Progress, silent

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


def direction_runs(
    eye: np.ndarray, hand: np.ndarray, orientations: np.ndarray, joined: np.ndarray
) -> list[np.ndarray]:
    """Runs of steps × (eye direction, hand direction, input), from both positions (y down) at each fixation.

    An orientation of -1 is unknown. Those steps share the input 0, whose tables have `ue` summed out.
    `joined` tells for each step whether its fixations follow each other with nothing lost between them.
    """
    moves = np.stack([np.diff(eye, axis=0), np.diff(hand, axis=0)], axis=1)
    directions = np.arctan2(-moves[..., 1], moves[..., 0])
    directions[(moves == 0).all(axis=2)] = np.nan
    steps = np.column_stack([directions, orientations[:-1] + 1])
    edges = np.flatnonzero(np.diff(joined, prepend=False, append=False)).reshape(-1, 2)
    return [
        steps[first : min(first + LONGEST_RUN, end)]
        for start, end in edges
        for first in range(start, end, LONGEST_RUN)
    ]


def fit_recorded(runs: list[np.ndarray], output_sd: float, coupled: bool = True) -> Dbn:
    """The network for runs of recorded steps."""
    sequences = Sequences.of_runs(runs, output_sd)
    inputs = STATES + 1 if sequences.orientations.any() else 1
    return baum_welch(sequences, inputs, coupled=coupled, prior=RECORDED_PRIOR)[0]


def held_out_log_likelihoods(
    runs: list[np.ndarray], folds: np.ndarray, output_sd: float, coupled: bool, progress: Progress = silent
) -> np.ndarray:
    """Each run's log-likelihood under the network learned from the other folds. `folds` numbers them from 0."""
    scores = np.empty(len(runs))
    for fold in np.unique(folds):
        progress(fold / (folds.max() + 1), f"Fold {fold + 1}")
        model = fit_recorded([runs[index] for index in np.flatnonzero(folds != fold)], output_sd, coupled)
        held_out = Sequences.of_runs([runs[index] for index in np.flatnonzero(folds == fold)], output_sd)
        known_inputs = np.minimum(held_out.orientations, len(model.eye) - 1)
        scores[folds == fold] = log_likelihoods(model, replace(held_out, orientations=known_inputs))
    return scores
