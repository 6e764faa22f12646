"""How well gaze lands on a known target."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gazekin.core.data.geometry import to_directions

MIN_SAMPLES = 3


@dataclass(frozen=True)
class Score:
    """In degrees, and NaN with too few samples."""

    accuracy: float
    """From the median gaze to the target."""
    rms_s2s: float
    """Root mean square of the steps between neighbouring samples."""
    sd: float
    """Root mean square distance of the samples from their mean."""
    samples: int


def centre(gaze: np.ndarray) -> np.ndarray:
    """The median of the tracked samples, which a stray saccade hardly moves."""
    seen = gaze[np.isfinite(gaze).all(axis=1)]
    return np.median(seen, axis=0) if len(seen) >= MIN_SAMPLES else np.full(2, np.nan)


def score(gaze_deg: np.ndarray, target_deg: np.ndarray) -> Score:
    """Angles are taken along great circles. No step spans a lost sample."""
    rays = to_directions(np.asarray(gaze_deg, float))
    seen = rays[np.isfinite(rays).all(axis=1)]
    if len(seen) < MIN_SAMPLES:
        return Score(np.nan, np.nan, np.nan, len(seen))
    accuracy = _between(to_directions(centre(gaze_deg)), to_directions(target_deg))
    steps = _between(rays[1:], rays[:-1])
    return Score(
        float(accuracy), _rms(steps[np.isfinite(steps)]), _rms(_between(seen, seen.mean(axis=0))), len(seen)
    )


def left_out(times: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """At each checkpoint, the shift that the others alone would have given. NaN where there is no other.

    A correction is exact at its own checkpoints, so only this says how well it does between them.
    """
    guesses = np.full(shifts.shape, np.nan)
    for row, time in enumerate(times if len(times) > 1 else ()):
        guesses[row] = [np.interp(time, np.delete(times, row), np.delete(axis, row)) for axis in shifts.T]
    return guesses


def _between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.degrees(
        np.arctan2(np.linalg.norm(np.cross(first, second), axis=-1), (first * second).sum(axis=-1))
    )


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2))) if len(values) else np.nan
