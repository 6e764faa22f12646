"""Seeing a model: its predicted gaze and error over time, its error by task, and its worst moments."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gazekin.core.analyses.body import skeleton_of
from gazekin.core.analyses.result import Item, Table, Track
from gazekin.core.analyses.selection import Part
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import BLINKS, FIXATIONS, MESSAGES, SACCADES, Tier
from gazekin.core.methods.regression.channels import words
from gazekin.core.methods.regression.frames import Frames
from gazekin.core.methods.regression.modes import MODES, STEADY
from gazekin.core.methods.regression.scores import great_circle
from gazekin.core.store.session import Session

WORST_MOMENTS = 10
MOMENT_S = 1.0
MOST_TASKS = 200


@dataclass(frozen=True, eq=False)
class View:
    model: str
    tracks: list[Track]
    tasks: list[dict[str, Any]]
    worst: list[dict[str, Any]]


def predicted_track(part: Part, frames: Frames, predicted: np.ndarray, model: str) -> Track:
    channels = ("azimuth", "elevation", "azimuth SD", "elevation SD")
    values = predicted.astype(np.float32)
    stream = Stream(
        f"predicted gaze ({model})", "signal", frames.times, values, channels, ("deg",) * 4, "head"
    )
    return Track(part.session.name, "predicted gaze", stream)


def view_of(part: Part, frames: Frames, predicted: np.ndarray, model: str) -> View:
    """`predicted` is held-out gaze and its SD, frames × 4."""
    error = great_circle(frames.gaze.T, predicted[:, :2].T).astype(np.float32)
    stream = Stream(f"error ({model})", "signal", frames.times, error[:, None], ("error",), ("deg",))
    tracks = [predicted_track(part, frames, predicted, model), Track(part.session.name, "signal", stream)]
    return View(model, tracks, _by_task(part, frames, error, model), _worst(part, frames, error, model))


def mode_track(part: Part, frames: Frames, modes: np.ndarray) -> Track:
    """The modes of coordination as a tier, with steady gaze left blank."""
    first = np.flatnonzero(np.diff(modes, prepend=modes[0] - 1))
    ends = np.r_[frames.times[first[1:]], frames.times[-1] + 1 / frames.rate_hz]
    shown = modes[first] > STEADY
    tier = Tier.of(
        "mode", frames.times[first][shown], ends[shown], np.array(MODES)[modes[first][shown]].tolist()
    )
    return Track(part.session.name, "tier", tier)


def skeleton_names(session: Session, joints: Sequence[str]) -> list[str]:
    """Joints as the 3D view knows them: a table's "left hand" is its skeleton's "LeftHand"."""
    stream = skeleton_of(session)
    drawn = {tuple(words(name)): name for name in stream.skeleton.names} if stream and stream.skeleton else {}
    return [drawn.get(tuple(words(joint)), joint) for joint in joints]


def view_items(views: Sequence[View]) -> Iterator[Item]:
    for view in views:
        yield from view.tracks
    if tasks := [row for view in views for row in view.tasks]:
        caption = (
            "Held-out great-circle error under each annotated label. A click goes to its first interval."
        )
        yield Table.of_rows("error_by_task", tasks, "Error by task", caption)
    if worst := sorted((row for view in views for row in view.worst), key=lambda row: -row["error_deg"]):
        caption = (
            f"The {MOMENT_S:g} s stretches with the largest mean error in each session. A click goes there."
        )
        yield Table.of_rows("worst_moments", worst, "Worst moments", caption)


def _by_task(part: Part, frames: Frames, error: np.ndarray, model: str) -> list[dict[str, Any]]:
    scored = np.isfinite(error)
    times, errors, rows = frames.times[scored], error[scored], []
    for name in part.session.tier_entries:
        if name.startswith((FIXATIONS, SACCADES, BLINKS, MESSAGES)):
            continue
        tier = part.session.tiers[name]
        labels = dict.fromkeys(tier.labels)
        for label in labels if len(labels) <= MOST_TASKS else ():
            inside = tier.intervals(label).contains(times)
            if inside.sum() >= MOMENT_S * frames.rate_hz / 2:
                where = {"session": part.session.name, "model": model, "tier": name, "label": label}
                measures = {
                    "scored_s": inside.sum() / frames.rate_hz,
                    "error_deg": float(errors[inside].mean()),
                }
                rows.append(where | {"start_s": float(times[inside][0])} | measures)
    return rows


def _worst(part: Part, frames: Frames, error: np.ndarray, model: str) -> list[dict[str, Any]]:
    window = np.ones(min(round(MOMENT_S * frames.rate_hz), len(error)))
    counts = np.convolve(np.isfinite(error), window, "same")
    means = np.convolve(np.nan_to_num(error), window, "same") / np.maximum(counts, 1)
    means[(counts < 0.8 * len(window)) | np.isnan(error)] = -1
    rows: list[dict[str, Any]] = []
    while len(rows) < WORST_MOMENTS and means.max() >= 0:
        frame = int(means.argmax())
        moment = {"time_s": float(frames.times[frame]), "error_deg": float(means[frame])}
        rows.append({"session": part.session.name, "model": model} | moment)
        means[max(frame - 3 * len(window), 0) : frame + 3 * len(window)] = -1
    return rows
