"""Modes of eye-head coordination, and a model of gaze that switches between them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gazekin.core.errors import MissingData
from gazekin.core.methods.regression.channels import head_angles
from gazekin.core.methods.regression.design import Block
from gazekin.core.methods.regression.extensions import exo
from gazekin.core.methods.regression.folds import Fold
from gazekin.core.methods.regression.frames import Frames, body_signals, running_mean, shifted, velocity
from gazekin.core.methods.regression.linear import Settings

MODES = ("steady", "eye leads", "eye follows", "eye compensates")
STEADY, LEADS, FOLLOWS, COMPENSATES = range(4)
UNKNOWN = -1

SHIFT_DEG_S = 40.0
HEAD_MOVING_DEG_S = 10.0
CONTEXT_S = 0.3


def head_direction(frames: Frames) -> np.ndarray:
    """The head's yaw and pitch (frames × 2), signed like gaze."""
    named = {frames.channels[index].axis: index for index in head_angles(frames.channels)}
    if not {"yaw", "pitch"} <= set(named):
        raise MissingData("Modes need the head's yaw and pitch, and the chosen joints have none.")
    return frames.body[:, [named["yaw"], named["pitch"]]]


def observed_modes(gaze: np.ndarray, head: np.ndarray, rate_hz: float) -> np.ndarray:
    """Each frame's mode, by rule. This looks `CONTEXT_S` ahead, so it is a description and never an input.

    In a shift of gaze in the world, the eye leads if the head goes further that way afterwards than it did
    before, and follows if the head was already on its way. Between shifts, the eye compensates while it turns
    against a moving head.
    """
    half, reach = max(1, round(0.033 * rate_hz)), max(1, round(CONTEXT_S * rate_hz))
    eye, turn = ((shifted(each, -half) - shifted(each, half)) * rate_hz / (2 * half) for each in (gaze, head))
    shift = eye + turn
    speed = np.linalg.norm(shift, axis=1)
    after = np.sum((shifted(head, -reach) - head) * shift, axis=1)
    before = np.sum((head - shifted(head, reach)) * shift, axis=1)
    # A shift of gaze in which the eye does not move is the head's alone.
    shifting = (speed > SHIFT_DEG_S) & (np.sum(eye * shift, axis=1) > 0)
    with_head = np.maximum(after, before) > HEAD_MOVING_DEG_S * CONTEXT_S * speed
    against = (np.linalg.norm(turn, axis=1) > HEAD_MOVING_DEG_S) & (np.sum(eye * turn, axis=1) < 0)
    return np.select(
        [
            np.isnan(after + before),
            shifting & with_head & (after > before),
            shifting & with_head,
            against & ~shifting,
        ],
        [UNKNOWN, LEADS, FOLLOWS, COMPENSATES],
        STEADY,
    )


def with_modes(frames: Frames, head: np.ndarray, folds: Sequence[Fold], settings: Settings) -> np.ndarray:
    """Held-out gaze from Exo with separate weights on the head for each mode.

    A classifier, fitted on the fold's training frames, tells the mode from the head's past alone.
    """
    modes = observed_modes(frames.gaze, head, frames.rate_hz)
    cues = _cues(head, frames.rate_hz)
    poses = body_signals(frames.only(head_angles(frames.channels))).values
    moving = np.hstack([np.ones((len(frames), 1)), poses, velocity(head, frames.rate_hz)])
    known, reach = np.isfinite(cues).all(axis=1), round(CONTEXT_S * frames.rate_hz) + 1
    gaze = np.full_like(frames.gaze, np.nan)
    for fold in folds:
        inside = Fold(tuple((start + reach, max(stop - reach, 0)) for start, stop in fold.train), ())
        taught = np.flatnonzero(inside.training(len(frames)) & (modes != UNKNOWN) & np.roll(known, 1))
        shares = _mode_shares(cues, known, cues[taught - 1], modes[taught])
        switched = (shares[:, :, None] * moving[:, None]).reshape(len(frames), -1)
        tested = fold.testing(len(frames))
        gaze[tested] = exo(frames, [fold], settings, Block(switched, (1,)))[tested]
    return gaze


def _cues(head: np.ndarray, rate_hz: float) -> np.ndarray:
    """How fast the head turns and has turned, and how hard it accelerates."""
    turning = velocity(head, rate_hz)
    speed = np.linalg.norm(turning, axis=1, keepdims=True)
    speeds = [speed, *(running_mean(speed, scale * rate_hz) for scale in (0.1, 0.3, 1.0))]
    return np.log1p(np.hstack([*speeds, np.linalg.norm(velocity(turning, rate_hz), axis=1, keepdims=True)]))


def _mode_shares(cues: np.ndarray, known: np.ndarray, examples: np.ndarray, modes: np.ndarray) -> np.ndarray:
    """The probability of each mode that occurs, for each frame."""
    from sklearn.linear_model import LogisticRegression

    stride = len(modes) // 5000 + 1
    if len(set(modes[::stride])) < 2:
        return np.zeros((len(cues), 1))
    classifier = LogisticRegression(solver="newton-cholesky").fit(examples[::stride], modes[::stride])
    shares = np.full((len(cues), len(classifier.classes_)), np.nan)
    shares[known] = classifier.predict_proba(cues[known])
    return shares
