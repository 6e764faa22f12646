"""Closed-loop prediction from every start at once.

A linear recursion started from true gaze differs from the same recursion run freely, on the same body, only by
its first error carried forward. So one free run and one small matrix for each horizon give every rollahead.

Predictions are horizons × axes × frames, and are filed under the frame that they predict.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np


def horizon_steps(longest_s: float, rate_hz: float, every_frame: bool = False) -> np.ndarray:
    """The horizons that are scored, in frames: each up to 0.5 s, then every 0.1 s to 2 s, then every 0.5 s."""
    seconds = np.r_[np.arange(0.5, 2, 0.1), np.arange(2, longest_s, 0.5), longest_s]
    steps = np.unique(
        np.r_[
            np.arange(1, (longest_s if every_frame else 0.5) * rate_hz + 1), np.round(seconds * rate_hz)
        ].astype(int)
    )
    return steps[(steps >= 1) & (steps <= max(1, round(longest_s * rate_hz)))]


def companion(feedback: np.ndarray, lags: Sequence[int]) -> np.ndarray:
    """The matrix that advances the state (newest gaze first) by a frame. `feedback` is lags × 2 rows by 2."""
    matrix = np.eye(2 * max(lags), k=-2)
    for index, lag in enumerate(lags):
        matrix[:2, 2 * lag - 2 : 2 * lag] = feedback[2 * index : 2 * index + 2].T
    return matrix


def growth(matrix: np.ndarray) -> float:
    """The spectral radius. At 1 or more the recursion is unstable: its errors never die away."""
    return float(np.abs(np.linalg.eigvals(matrix)).max())


def past(values: np.ndarray, first: int, stop: int, depth: int) -> np.ndarray:
    """The state before each frame from `first` to `stop` (state × frames), with lost frames as 0."""
    return np.nan_to_num(np.vstack([values[first - lag : stop - lag].T for lag in range(1, depth + 1)]))


def scored_pairs(
    starts: np.ndarray, targets: np.ndarray, driven: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """Horizons × frames: those with gaze, reached from a start that has its lags, with the body seen all the way."""
    frames = np.arange(len(targets))
    since_lost = frames - np.maximum.accumulate(np.where(driven, -1, frames))
    return by_target(starts[None, None], steps)[:, 0] & targets & (since_lost >= steps[:, None])


def by_target(from_starts: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Predictions filed under their start, refiled under the frame that they predict. One may serve all horizons."""
    _, axes, frames = from_starts.shape
    moved = np.zeros((len(steps), axes, frames), from_starts.dtype)
    for row, step in enumerate(steps[steps <= frames]):
        moved[row, :, step - 1 :] = from_starts[min(row, len(from_starts) - 1), :, : frames - step + 1]
    return moved


def roll_ahead(matrix: np.ndarray, states: np.ndarray, drive: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The paper's rollahead, fed the body's observed future. `drive` (2 × frames) is intercept plus body term."""
    size, frames = states.shape
    free = np.zeros((size, frames + 1))
    free[:2, 1:] = drive
    power, reach = matrix, 1
    # Each pass doubles how far back the drive has been summed.
    while reach < frames and np.abs(power).max() > 1e-14:
        free[:, reach:] += power @ free[:, :-reach]
        power, reach = power @ power, 2 * reach
    first_errors = states - free[:, :-1]
    predicted = np.zeros((len(steps), 2, frames))
    for row, step in enumerate(steps[steps <= frames]):
        carried = np.linalg.matrix_power(matrix, step)[:2] @ first_errors[:, : frames - step + 1]
        np.add(free[:2, step:], carried, out=predicted[row, :, step - 1 :])
    return predicted


def forecast(matrix: np.ndarray, states: np.ndarray, drives: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """A rollahead that sees nothing after its start. `drives` is steps × 2 × starts, and its last one stays."""
    size, known = len(matrix), len(drives)
    # The last drive joins the state, so that the rest of the way is one matrix power.
    onward = np.block([[matrix, np.eye(size, 2)], [np.zeros((2, size)), np.eye(2)]])
    early = []
    for drive in drives:
        states = matrix @ states
        states[:2] += drive
        early.append(states[:2])
    joined = np.vstack([states, drives[-1]])
    from_starts = [
        early[step - 1] if step <= known else np.linalg.matrix_power(onward, step - known)[:2] @ joined
        for step in steps
    ]
    return by_target(np.array(from_starts), steps)
