"""Moments at which the subject looked at a known target: how good gaze was there, and its correction."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses.gaze_signal import geometry_of, to_degrees, to_pixels
from gazekin.core.data.stream import Stream
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.methods import checkpoints
from gazekin.core.store.calibration import Checkpoint
from gazekin.core.store.entries import Device, GazeCorrection, Trial
from gazekin.core.store.log import Edit
from gazekin.core.store.session import Session
from gazekin.core.store.surfaces import stimulus_size, surface_of

WINDOW_S = 0.5
"""A checkpoint marked on one frame covers this long around it."""

SAME_CHECK_S = 10.0
"""Targets that follow one another this closely are one check of several points, and give one shift."""


@dataclass(frozen=True, eq=False)
class Measured:
    """A checkpoint in session time, scored on the gaze as it was recorded."""

    entry: Checkpoint
    start: float
    end: float
    score: checkpoints.Score
    shift: np.ndarray
    """From the median gaze to the target, in the gaze's unit."""
    left_out_deg: float
    """The error that remains here when only the other checks correct the gaze."""


def measure(session: Session) -> list[Measured]:
    """The session's checkpoints in order. Angles are NaN where the gaze cannot be had in degrees."""
    return session.cached("checkpoints", lambda: _measure(session))


def accuracy_deg(session: Session) -> float:
    """The mean error over the checkpoints, or NaN. With the correction on, each is left out of its own."""
    found, device = measure(session), session.gaze_device
    corrected = bool(device and device.correction)
    errors = [
        row.left_out_deg if corrected and np.isfinite(row.left_out_deg) else row.score.accuracy
        for row in found
    ]
    return float(np.nanmean(errors)) if np.isfinite(errors).any() else np.nan


def add_checkpoint(session: Session, start: float, end: float, target: tuple[float, float]) -> Checkpoint:
    """`target` is in the unit of the gaze stream, and the times are the session's."""
    device, gaze = _tracker(session)
    if not (start < end and np.isfinite(target).all()):
        raise GazekinError("A checkpoint needs an interval and the target's place.")
    if np.isnan(checkpoints.centre(gaze.window(start, end).values[:, :2])).any():
        raise MissingData(
            f"There is no gaze from {start:.2f} s to {end:.2f} s. Choose a moment with the eyes open."
        )
    first, last = device.clock.to_device((start, end)).tolist()
    entry = Checkpoint(
        session=session.id, parent=device.id, start=first, end=last, x=float(target[0]), y=float(target[1])
    )
    with _keeping_the_correction(session, "Add a checkpoint") as edit:
        edit.put(entry)
    return entry


def remove_checkpoints(session: Session, *ids: str) -> None:
    with _keeping_the_correction(session, "Remove a checkpoint") as edit:
        edit.remove(*ids)


def correct_drift(session: Session, on: bool = True) -> None:
    """Shift gaze onto the targets, by an amount that changes linearly from one check to the next."""
    device, _ = _tracker(session)
    correction = _correction(session) if on else None
    if on and correction is None:
        raise MissingData("Add a checkpoint first: the correction needs at least one.")
    with session.study.edit("Correct the gaze's drift" if on else "Remove the gaze's correction") as edit:
        edit.change(device, correction=correction)


def target_at(
    session: Session, pixel: tuple[float, float], trial: Trial | None = None
) -> tuple[float, float]:
    """A pixel of the egovideo or the screen, or of a trial's stimulus, in the unit of the gaze."""
    point, unit = np.array([pixel], float), _tracker(session)[1].unit
    if trial and surface_of(session, trial):
        raise GazekinError("Click the target in the egovideo, not on the reference image.")
    if trial and trial.box and (size := stimulus_size(session, trial)):
        point = trial.box[:2] + point * np.divide(trial.box[2:], size)
    if unit == "deg" and (geometry := geometry_of(session)):
        point = geometry.to_degrees(point)
    else:
        point /= to_pixels(session, np.ones((1, 2)))
    if not np.isfinite(point).all():
        raise MissingData(
            "Nothing relates this gaze to the picture's pixels. Type the target's place instead."
        )
    return float(point[0, 0]), float(point[0, 1])


@contextmanager
def _keeping_the_correction(session: Session, title: str) -> Iterator[Edit]:
    with session.study.edit(title) as edit:
        yield edit
        if (device := session.gaze_device) and device.correction:
            edit.change(device, correction=_correction(session))


def _tracker(session: Session) -> tuple[Device, Stream]:
    device, gaze = session.gaze_device, session.gaze
    if device is None or gaze is None:
        raise MissingData(f"{session.name} has no gaze samples.")
    return device, gaze


def _measure(session: Session) -> list[Measured]:
    device, gaze = session.gaze_device, session.gaze
    entries = sorted(session.entries(Checkpoint, device.id), key=lambda entry: entry.start) if device else []
    if not (entries and device and gaze):
        return []
    recorded, delay = session.recorded(session.stream_entries[gaze.name]), device.gaze_delay_s
    samples = [recorded.window(entry.start + delay, entry.end + delay).values[:, :2] for entry in entries]
    targets = np.array([(entry.x, entry.y) for entry in entries])
    shifts = targets - [checkpoints.centre(values) for values in samples]
    times, check_shifts, checks = _checks(entries, shifts)
    guesses = np.vstack([checkpoints.left_out(times, check_shifts), np.full(2, np.nan)])[checks]

    def score(values: np.ndarray, target: np.ndarray) -> checkpoints.Score:
        return checkpoints.score(to_degrees(session, values), to_degrees(session, target[None])[0])

    found = []
    for entry, values, target, shift, guess in zip(entries, samples, targets, shifts, guesses, strict=True):
        start, end = device.clock.to_session((entry.start, entry.end)).tolist()
        found.append(
            Measured(entry, start, end, score(values, target), shift, score(values + guess, target).accuracy)
        )
    return found


def _checks(entries: list[Checkpoint], shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each check's device time and mean shift, and the check of each checkpoint (-1 without gaze)."""
    used = np.isfinite(shifts).all(axis=1)
    middles = np.array([(entry.start + entry.end) / 2 for entry in entries])[used]
    checks = np.full(len(entries), -1)
    checks[used] = np.cumsum(np.diff(middles, prepend=-np.inf) > SAME_CHECK_S) - 1
    rows = np.column_stack([middles, shifts[used]])
    means = np.array([rows[checks[used] == check].mean(axis=0) for check in range(checks.max() + 1)]).reshape(
        -1, 3
    )
    return means[:, 0], means[:, 1:], checks


def _correction(session: Session) -> GazeCorrection | None:
    device, found = _tracker(session)[0], measure(session)
    if not found:
        return None
    times, shifts, _ = _checks([row.entry for row in found], np.array([row.shift for row in found]))
    columns = (times + device.gaze_delay_s, *shifts.T)
    return GazeCorrection(*(tuple(column.tolist()) for column in columns)) if len(times) else None
