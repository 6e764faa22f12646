"""Three things that the paper's Discussion asks for: time scales, a latency per joint, and the inverse model."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gazekin.core.errors import MissingData
from gazekin.core.methods.regression.channels import by_joint
from gazekin.core.methods.regression.design import Block, Design, Moments, moments, unbroken
from gazekin.core.methods.regression.folds import Fold, blocked_folds
from gazekin.core.methods.regression.frames import Frames, body_signals, running_mean, shifted
from gazekin.core.methods.regression.linear import Settings
from gazekin.core.methods.regression.solve import held_out

TIME_SCALES_S = (0.1, 0.5, 2.0, 10.0)
LATENCIES_S = (0.033, 0.067, 0.1, 0.133, 0.167, 0.2, 0.267, 0.333, 0.4, 0.5, 0.667, 0.833, 1.0)
INVERSE_HORIZONS_S = (0.1, 0.3, 0.6, 1.0)


def exo_block(frames: Frames, settings: Settings) -> Block:
    return Block(body_signals(frames, settings.features).values, tuple(range(1, settings.body_lags + 1)))


def exo(frames: Frames, folds: Sequence[Fold], settings: Settings, *more: Block) -> np.ndarray:
    """Held-out gaze (frames × 2) from Exo's inputs and any more."""
    design = Design(frames.gaze, [exo_block(frames, settings), *more])
    return held_out(design, folds, frames.rate_hz, ridge=settings.ridge)[0]


def with_time_scales(frames: Frames, folds: Sequence[Fold], settings: Settings) -> np.ndarray:
    """Exo, also given how far each channel is from its running mean over each of `TIME_SCALES_S`."""
    changes = [frames.body - running_mean(frames.body, scale * frames.rate_hz) for scale in TIME_SCALES_S]
    return exo(frames, folds, settings, Block(np.hstack([each * frames.seen for each in changes]), (1,)))


@dataclass(frozen=True, eq=False)
class Latencies:
    """Held-out gaze, and each joint's latency in each fold: positive where the joint moves before the eyes."""

    gaze: np.ndarray
    seconds: dict[str, np.ndarray]


def with_latencies(frames: Frames, folds: Sequence[Fold], settings: Settings, *, causal: bool) -> Latencies:
    """Exo, also given each joint at the one lag that best explains the fold's training gaze.

    Unless `causal`, the lag may be negative. That reads the body's future, so it describes and does not predict.
    """
    lags = sorted({max(1, round(seconds * frames.rate_hz)) for seconds in LATENCIES_S})
    lags = lags if causal else [*(-lag for lag in lags[::-1]), 0, *lags]
    signals = body_signals(frames, settings.features)
    joints = {
        joint: signals.values.take(signals.pick(channels, "both"), axis=1)
        for joint, channels in by_joint(frames.channels).items()
    }
    best = {}
    for joint, values in joints.items():
        design = Design(frames.gaze, [Block(values, tuple(lags))])
        sets = moments(design, [fold.train for fold in folds])
        best[joint] = np.array([_best_lag(own, design) for own in sets])
    gaze, base = np.full_like(frames.gaze, np.nan), exo_block(frames, settings)
    for number, fold in enumerate(folds):
        blocks = [Block(values, (int(best[joint][number]),)) for joint, values in joints.items()]
        design = Design(frames.gaze, [base, *blocks])
        tested = fold.testing(len(frames))
        gaze[tested] = held_out(design, [fold], frames.rate_hz, ridge=settings.ridge)[0, tested]
    return Latencies(gaze, {joint: found / frames.rate_hz for joint, found in best.items()})


def _best_lag(own: Moments, design: Design) -> int:
    lags = design.blocks[0].lags
    columns = design.columns(0).reshape(len(lags), -1)
    with_gaze = own.correlation[columns, design.width :]
    systems = own.correlation[columns[:, :, None], columns[:, None]] + 1e-3 * np.eye(columns.shape[1])
    return lags[np.argmax(np.sum(with_gaze * np.linalg.solve(systems, with_gaze), axis=(1, 2)))]


def arm_channels(frames: Frames, side: str) -> list[int]:
    """A hand's position where there is one, or else the arm's angles."""
    arm = [i for i, each in enumerate(frames.channels) if each.part == "arms" and each.side == side]
    places = [i for i in arm if frames.channels[i].quantity == "position" and not frames.channels[i].drifts]
    return places or [i for i in arm if frames.channels[i].quantity == "angle"]


def inverse_models(frames: Frames, count: int, gap_s: float) -> dict[tuple[str, float], dict[str, float]]:
    """`inverse_model` for each side and horizon. Each arm has its own folds, over the frames where it is tracked."""
    found: dict[tuple[str, float], dict[str, float]] = {}
    for side in ("left", "right"):
        channels = arm_channels(frames, side)
        arm = np.where(frames.seen[:, channels], frames.body[:, channels], np.nan)
        with suppress(MissingData):
            tracked = frames.usable & np.isfinite(arm).all(axis=1) & bool(channels)
            folds = blocked_folds(tracked, count, gap_s, frames.rate_hz)
            found |= {
                (side, horizon): inverse_model(frames.gaze, arm, folds, frames.rate_hz, horizon)
                for horizon in INVERSE_HORIZONS_S
            }
    return found


def inverse_model(
    gaze: np.ndarray, arm: np.ndarray, folds: Sequence[Fold], rate_hz: float, horizon_s: float
) -> dict[str, float]:
    """Held-out R² of an arm's movement over the next `horizon_s`: from gaze, from its own past, and from both.

    The movement is the target, not the pose, which hardly changes and so would score near 1 with no model.
    """
    step = max(1, round(horizon_s * rate_hz))
    recent = sorted({round(seconds * rate_hz) for seconds in (0, 0.1, 0.2, 0.4)})
    own_past = np.hstack([arm, *(arm - shifted(arm, lag) for lag in (1, 2, max(recent[-1], 3)))])
    # A movement is filed under its end, so that it cannot reach past a fold's edge.
    blocks = [Block(gaze, tuple(step + lag for lag in recent)), Block(own_past, (step,))]
    whole = unbroken(np.isfinite(arm).all(axis=1), step)
    design = Design(np.where(whole[:, None], arm - shifted(arm, step), np.nan), blocks)
    choices = {"gaze": design.columns(0), "arm": design.columns(1), "both": np.arange(design.width)}
    predicted = held_out(design, folds, rate_hz, list(choices.values()))
    scored = np.isfinite(predicted[0]).all(axis=1)
    if not scored.any():
        raise MissingData("No test block holds a whole movement.")
    true = design.targets[scored]
    total = np.sum((true - true.mean(axis=0)) ** 2) or np.nan
    return {
        name: float(1 - np.sum((guess[scored] - true) ** 2) / total)
        for name, guess in zip(choices, predicted, strict=True)
    }
