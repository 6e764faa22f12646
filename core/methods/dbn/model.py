"""The network's tables, its filter, and learning by Baum-Welch.

Directions are radians, anticlockwise from the right as the picture is seen. A joint state is numbered
`eye * 8 + hand`. The hand's input equals its previous state, so only the first step has one of its own.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

STATES = 8
DIRECTIONS = np.arange(STATES) * 2 * np.pi / STATES
ORIENTATIONS = np.arange(STATES) * np.pi / STATES
OUTPUT_SD = np.radians(10)
_CHUNK_STEPS = 2048
"""Steps that are worked on together: few enough to stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Dbn:
    """Conditional probabilities, each summing to 1 over its last axis. An unobserved input has one value."""

    first_eye: np.ndarray
    """P(xe | ue, uh)"""
    first_hand: np.ndarray
    """P(xh | ue, uh, xe)"""
    eye: np.ndarray
    """P(xe' | ue, xe, xh)"""
    hand: np.ndarray
    """P(xh' | ue, xe', xh)"""

    @cached_property
    def initial(self) -> np.ndarray:
        """P(joint state | ue, uh)"""
        return (self.first_eye[..., None] * self.first_hand).reshape(*self.first_eye.shape[:2], -1)

    @cached_property
    def transitions(self) -> np.ndarray:
        """P(joint state' | ue, joint state)"""
        return np.einsum("uehE,uEhH->uehEH", self.eye, self.hand).reshape(-1, STATES**2, STATES**2)

    def start(self, orientation: int, hand: int) -> np.ndarray:
        """The belief (eye × hand) at the first step."""
        return self.initial[orientation, hand].reshape(STATES, STATES)

    def advance(self, belief: np.ndarray, orientation: int) -> np.ndarray:
        """The belief one step later, given the orientation that is seen there (eq. A.2)."""
        return (belief.ravel() @ self.transitions[orientation]).reshape(STATES, STATES)


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequences × steps, padded past each one's length. A direction that was not observed is NaN."""

    orientations: np.ndarray
    first_hands: np.ndarray
    eye: np.ndarray
    hand: np.ndarray
    lengths: np.ndarray
    output_sd: float = OUTPUT_SD
    """How far directions scatter around their states."""

    @classmethod
    def of_runs(cls, runs: list[np.ndarray], output_sd: float) -> Sequences:
        """From arrays of steps × (eye, hand, orientation). The first step has no input for the hand."""
        lengths = np.array([len(run) for run in runs])
        padded = np.full((len(runs), lengths.max(), 3), np.nan)
        for row, run in zip(padded, runs, strict=True):
            row[: len(run)] = run
        orientations = np.nan_to_num(padded[..., 2]).astype(int)
        return cls(orientations, np.zeros(len(runs), int), padded[..., 0], padded[..., 1], lengths, output_sd)


@dataclass(frozen=True, eq=False)
class Counts:
    """Expected counts: of first states by (ue, uh, xe, xh), and of transitions by (ue, xe, xh, xe', xh')."""

    first: np.ndarray
    transitions: np.ndarray
    log_likelihood: float


def nearest_direction(angle: np.ndarray | float) -> np.ndarray:
    """The state closest to a direction."""
    return np.rint(np.asarray(angle) * STATES / (2 * np.pi)).astype(int) % STATES


def nearest_orientation(angle: np.ndarray | float) -> np.ndarray:
    """The input closest to a line's orientation."""
    return nearest_direction(2 * np.asarray(angle))


def uniform(inputs: int = STATES) -> Dbn:
    """The network before learning, for `inputs` values of each input."""
    first, later = (inputs, inputs, STATES), (inputs, STATES, STATES, STATES)
    return Dbn(*(np.full(shape, 1 / STATES) for shape in (first, (*first, STATES), later, later)))


def expected_counts(model: Dbn, sequences: Sequences) -> Counts:
    """The forward-backward pass. Its log-likelihood is in nats, of densities per radian."""
    return _expect(model, list(_chunks(sequences)))


def log_likelihoods(model: Dbn, sequences: Sequences) -> np.ndarray:
    """Each sequence's log-likelihood."""
    scores = np.empty(len(sequences.lengths))
    for chunk in _chunks(sequences):
        scores[chunk.members] = _forward(model, chunk)[2]
    return scores


def baum_welch(
    sequences: Sequences,
    inputs: int = STATES,
    *,
    coupled: bool = True,
    symmetric: bool = False,
    prior: float = 0.1,
    tolerance: float = 0.005,
    iterations: int = 30,
) -> tuple[Dbn, list[float]]:
    """The learned network, and the log-likelihood per step before each update.

    Without `coupled`, eye and hand are separate chains. `symmetric` also learns from each sequence mirrored
    and turned half round. `prior` is a count added to every cell, so that nothing unseen is impossible.
    """
    chunks = list(_chunks(sequences))
    model = uniform(inputs)
    history: list[float] = []
    for _ in range(iterations):
        counts = _expect(model, chunks)
        history.append(counts.log_likelihood / int(sequences.lengths.sum()))
        model = _maximise(_symmetrised(counts) if symmetric else counts, coupled, prior)
        if len(history) > 1 and history[-1] - history[-2] < tolerance:
            break
    return model, history


@dataclass(frozen=True, eq=False)
class _Chunk:
    """Sequences from the longest down. For each step: the rows by orientation, and output densities."""

    members: np.ndarray
    first_inputs: tuple[np.ndarray, np.ndarray]
    rows: list[list[tuple[int, slice | np.ndarray]]]
    eye: list[np.ndarray]
    hand: list[np.ndarray]


def _chunks(sequences: Sequences) -> Iterator[_Chunk]:
    orientations, lengths, sd = sequences.orientations, sequences.lengths, sequences.output_sd
    # With equal inputs side by side, a step of a chunk is one matrix product and needs no gathering.
    order = np.lexsort((sequences.first_hands, orientations[:, 0], orientations[:, -1], -lengths))
    while len(order):
        longest = lengths[order[0]]
        taken, order = np.split(order, [max(_CHUNK_STEPS // longest, 256)])
        running = [taken[lengths[taken] > step] for step in range(longest)]
        yield _Chunk(
            taken,
            (orientations[taken, 0], sequences.first_hands[taken]),
            [_rows_by_value(orientations[rows, step]) for step, rows in enumerate(running)],
            [_output_density(sequences.eye[rows, step], sd) for step, rows in enumerate(running)],
            [_output_density(sequences.hand[rows, step], sd) for step, rows in enumerate(running)],
        )


def _rows_by_value(values: np.ndarray) -> list[tuple[int, slice | np.ndarray]]:
    present = np.flatnonzero(np.bincount(values)).tolist()
    if len(present) == 1:
        return [(present[0], slice(len(values)))]
    return [(value, np.flatnonzero(values == value)) for value in present]


def _output_density(directions: np.ndarray, sd: float) -> np.ndarray:
    error = directions[:, None] - DIRECTIONS
    error -= 2 * np.pi * np.rint(error / (2 * np.pi))
    # The cut at e^-60 changes no sum, and keeps products clear of denormal numbers, which are very slow.
    density = np.exp(np.maximum(-0.5 * (error / sd) ** 2, -60)) / (sd * np.sqrt(2 * np.pi))
    density[np.isnan(directions)] = 1
    return density


def _expect(model: Dbn, chunks: list[_Chunk]) -> Counts:
    first, pairs = np.zeros_like(model.initial), np.zeros_like(model.transitions)
    log_likelihood = 0.0
    for chunk in chunks:
        beliefs, evidence, likelihood = _forward(model, chunk)
        log_likelihood += float(likelihood.sum())
        posterior = _backward(model, chunk, beliefs, evidence, pairs)
        orientation, hand = chunk.first_inputs
        runs = np.flatnonzero(np.diff(orientation * STATES + hand, prepend=-1))
        np.add.at(first, (orientation[runs], hand[runs]), np.add.reduceat(posterior, runs))
    transitions = (pairs * model.transitions).reshape(-1, *[STATES] * 4)
    return Counts(first.reshape(model.first_hand.shape), transitions, log_likelihood)


def _forward(model: Dbn, chunk: _Chunk) -> tuple[list[np.ndarray], list[np.ndarray], np.ndarray]:
    """Each step's belief, its output densities over the step's likelihood, and the log-likelihoods."""
    beliefs: list[np.ndarray] = []
    evidence = []
    log_likelihood = np.zeros(len(chunk.members))
    for groups, eye, hand in zip(chunk.rows, chunk.eye, chunk.hand, strict=True):
        if beliefs:
            belief = np.empty((len(eye), STATES**2))
            for orientation, rows in groups:
                belief[rows] = beliefs[-1][rows] @ model.transitions[orientation]
        else:
            belief = model.initial[chunk.first_inputs]
        density = np.einsum("ne,nh->neh", eye, hand).reshape(belief.shape)
        likelihood = np.einsum("ns,ns->n", belief, density)
        density *= (1 / likelihood)[:, None]
        belief *= density
        beliefs.append(belief)
        evidence.append(density)
        log_likelihood[: len(likelihood)] += np.log(likelihood)
    return beliefs, evidence, log_likelihood


def _backward(
    model: Dbn, chunk: _Chunk, beliefs: list[np.ndarray], evidence: list[np.ndarray], pairs: np.ndarray
) -> np.ndarray:
    """Adds each transition's weight to `pairs`, and gives the first step's posterior. Uses up its lists."""
    for step in range(len(beliefs) - 1, 0, -1):
        earlier = evidence[step - 1] if step > 1 else beliefs[0]
        for orientation, rows in chunk.rows[step]:
            ahead = evidence[step][rows]
            pairs[orientation] += beliefs[step - 1][rows].T @ ahead
            earlier[rows] *= ahead @ model.transitions[orientation].T
    return beliefs[0]


def _symmetrised(counts: Counts) -> Counts:
    """Counts with those of the mirror image and of the half turn, which leaves orientations as they are."""
    same = np.arange(STATES)
    mirror, half_turn = -same % STATES, (same + STATES // 2) % STATES
    tables = []
    for table in (counts.first, counts.transitions):
        directions = table.ndim - 1
        mirrored = table + table[np.ix_(mirror, *[mirror] * directions)]
        tables.append(mirrored + mirrored[np.ix_(same, *[half_turn] * directions)])
    return Counts(tables[0], tables[1], counts.log_likelihood)


def _maximise(counts: Counts, coupled: bool, prior: float) -> Dbn:
    def table(cells: np.ndarray, other_chain: int | None = None) -> np.ndarray:
        if other_chain is not None and not coupled:
            cells = np.broadcast_to(cells.sum(axis=other_chain, keepdims=True), cells.shape)
        return (cells + prior) / (cells + prior).sum(axis=-1, keepdims=True)

    return Dbn(
        first_eye=table(counts.first.sum(axis=3)),
        first_hand=table(counts.first, other_chain=2),
        eye=table(counts.transitions.sum(axis=4), other_chain=2),
        hand=table(np.einsum("uehEH->uEhH", counts.transitions), other_chain=1),
    )
