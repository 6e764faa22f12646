"""Regression on 30 minutes of 91 angles at 30 Hz: cross-validation with rollahead, the sweeps, and memory."""

from __future__ import annotations

import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from harness import Row, main, seconds
from scipy.signal import lfilter

from gazekin.core.analyses.embodied.regression import REGRESSION
from gazekin.core.analyses.runner import run_analysis
from gazekin.core.analyses.selection import Selection
from gazekin.core.data.recording import Recording
from gazekin.core.data.stream import Stream
from gazekin.core.methods.regression.channels import column_channel
from gazekin.core.methods.regression.folds import Fold, blocked_folds
from gazekin.core.methods.regression.frames import Frames
from gazekin.core.methods.regression.linear import Settings, cross_validate
from gazekin.core.methods.regression.sweeps import joint_sweep, lag_sweep
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.study import Study

FRAMES, RATE, STEPS, FOLDS = 54_000, 30.0, 300, 10
LOOPED_STARTS = 500
LIMBS = ("shoulder", "arm", "hand", "thigh", "knee", "foot")
JOINTS = ("hips", "spine", "chest", "neck", "head", *(f"{side}_{limb}" for side in "lr" for limb in LIMBS))
NAMES = (
    *(f"{joint}_{axis}_deg" for joint in JOINTS for axis in "xyz"),
    *(f"finger{n}_deg" for n in range(40)),
)


def simulated(seed: int = 0) -> Frames:
    rng = np.random.default_rng(seed)
    body = lfilter([2], [1, -0.98], rng.standard_normal((FRAMES, len(NAMES))), axis=0)
    drive = 0.06 * np.roll(body[:, 12:14], 1, axis=0) + 3 * rng.standard_normal((FRAMES, 2))
    channels = [column_channel(name, "deg") for name in NAMES]
    return Frames.of(np.arange(FRAMES) / RATE, RATE, lfilter([1], [1, -0.9], drive, axis=0), body, channels)


def plain_seconds(frames: Frames, fold: Fold) -> float:
    """`pinv`, then a loop over start points with the body's term computed once, scored by absolute error.

    One fold is fitted and `LOOPED_STARTS` of its starts are rolled ahead; the times are scaled up from those.
    """
    gaze, body = frames.gaze, frames.body
    inputs = np.column_stack(
        [np.ones(FRAMES), *(np.roll(each, lag, 0) for each in (gaze, body) for lag in (1, 2))]
    )
    training, (first, stop) = fold.training(FRAMES), fold.test[0]
    fitted: list[np.ndarray] = []

    def fit() -> None:
        for columns in (np.r_[:5], np.r_[0, 5 : inputs.shape[1]], np.r_[: inputs.shape[1]]):
            fitted.append(np.zeros((inputs.shape[1], 2)))
            fitted[-1][columns] = np.linalg.pinv(inputs[training][:, columns]) @ gaze[training]

    def roll() -> None:
        for weights in (fitted[0], fitted[2]):  # Exo has nothing to feed back
            drive = weights[0] + inputs[first:stop, 5:] @ weights[5:]
            newer, older, errors = weights[1:3], weights[3:5], np.zeros((STEPS, 2))
            for start in range(LOOPED_STARTS):
                path = gaze[first + start - 2 : first + start + STEPS].copy()
                for step in range(STEPS):
                    path[step + 2] = drive[start + step] + path[step + 1] @ newer + path[step] @ older
                errors += np.abs(path[2:] - gaze[first + start : first + start + STEPS])

    return FOLDS * (seconds(fit, 1) + seconds(roll, 1) * (stop - first - STEPS / 2) / LOOPED_STARTS)


def peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def stored(scratch: Path, count: int) -> Study:
    study = Study.create(scratch / "study")
    for seed in range(count):
        frames = simulated(seed)
        gaze = Stream("gaze", "gaze", frames.times, frames.gaze, ("x", "y"), ("deg", "deg"), "head")
        body = Stream(
            "body", "body", frames.times, frames.body.astype(np.float32), NAMES, ("deg",) * len(NAMES)
        )
        add_recordings(study, [Recording(f"s{seed}", scratch, "simulated", (gaze, body), simulated=True)])
    return study


def measure(scratch: Path) -> Iterator[Row]:
    frames = simulated()
    folds = blocked_folds(frames.usable, FOLDS, 30, RATE)
    plain, peer = plain_seconds(frames, folds[4]), "pinv and a NumPy loop over starts"
    fits = {
        "the paper's fit": Settings(ridge=False),
        "ridge by inner folds": Settings(),
        "ridge, scored at all 300 horizons": Settings(every_frame=True),
    }
    for name, settings in fits.items():
        ours = seconds(
            lambda own=settings: cross_validate(frames, folds, own, baselines=False, forecasts=False)
        )
        task = f"Regression, 30 min × 91 angles: 3 models, 10 folds, 10 s rollahead, {name}"
        yield Row(task, ours, peer=peer, theirs=plain, times_faster=50)

    def sweeps() -> None:
        joint_sweep(frames, folds, Settings())
        lag_sweep(frames, folds, Settings())

    yield Row("Regression, 30 min × 91 angles: sweeps of joint sets and lags", seconds(sweeps, 1), at_most=10)
    yield Row("Regression sweeps, peak of allocated memory", peak_megabytes(sweeps), "MB", at_most=1000)
    study, parameters = stored(scratch, 4), REGRESSION.configure(joint_set="all-with-fingers")

    def analyse(count: int) -> None:
        with ThreadPoolExecutor(1) as executor:
            selection = Selection(tuple(study.sessions[:count]), include_unusable=True)
            run_analysis(REGRESSION, selection, parameters, executor=executor)

    yield Row("The whole regression analysis on that session, from the study", seconds(lambda: analyse(1), 1))
    for count in (1, 4):
        peak = peak_megabytes(lambda count=count: analyse(count))
        yield Row(f"Regression on {count} × 30 min, peak of allocated memory", peak, "MB", at_most=1000)
    study.close()


if __name__ == "__main__":
    main(measure)
