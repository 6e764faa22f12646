"""The `frames` analysis: all of a session's data in one table, with a row for each frame of the egovideo."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gazekin.core.analyses import body, gaze_signal
from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.fixations import events_of, has_events
from gazekin.core.analyses.head_turning import is_worn
from gazekin.core.analyses.result import Item, Note, Table
from gazekin.core.analyses.selection import Part
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import EYE_TIERS, Tier
from gazekin.core.errors import MissingData
from gazekin.core.methods import kinematics
from gazekin.core.methods.resample import interpolate, resample, resample_rotations
from gazekin.core.progress import Progress
from gazekin.core.store.session import Session

MAX_ROWS = 20_000_000
Columns = dict[str, Any]

_DEFINITIONS = {
    "frame": "The egovideo's frame, counted from zero.",
    "time_s": "Session time at which the frame was captured. Faster streams are low-pass filtered, then "
    "interpolated at this time; rotations go by slerp. A cell is empty where data is lost or absent.",
    "event": "The eye-movement event at that time. Each tier's column holds its labels at that time; a point "
    "is in the frame that was on show.",
}


@dataclass(frozen=True)
class FrameParameters:
    rate: float = parameter(
        30.0, "Rate without a video", "Hz", low=0.1, high=2000, help="For sessions that have no egovideo."
    )
    ignore_video: bool = parameter(False, "Use that rate for all sessions")


def _step(part: Part, parameters: FrameParameters, progress: Progress) -> Columns:
    session = part.session
    video = None if parameters.ignore_video else session.egovideo
    times = _even_times(session, parameters.rate) if video is None else video.times
    chosen = part.intervals.contains(times)
    if not chosen.any():
        raise MissingData("No frame lies in the selected time.")
    columns: Columns = {} if video is None else {"frame": np.arange(len(times))}
    columns["time_s"] = times
    columns |= _gaze_columns(session, times, progress)
    streams = [stream for stream in session.streams.values() if len(stream) and stream is not session.gaze]
    derived = [name for name in body.derived_names(session) if name != body.WORLD_RAYS]
    for number, stream in enumerate([*streams, *(body.derived_stream(session, name) for name in derived)]):
        progress(number / (len(streams) + len(derived)), stream.name)
        columns |= _skeleton_columns(stream, times) if stream.skeleton else _channel_columns(stream, times)
    for name, tier in session.tiers.items():
        if not name.startswith(EYE_TIERS):
            columns[f"tier {name}" if name in (*columns, "session") else name] = _labels_at(tier, times)
    return {name: column[chosen] for name, column in columns.items()}


def _even_times(session: Session, rate: float) -> np.ndarray:
    start, end = session.span
    if (end - start) * rate > MAX_ROWS:
        raise MissingData(f"Its table would have over {MAX_ROWS:,} rows. Lower the rate.")
    return start + np.arange(int((end - start) * rate + 1e-6) + 1) / rate


def _gaze_columns(session: Session, times: np.ndarray, progress: Progress) -> Columns:
    columns: Columns = {}
    found = events_of(session, progress=progress) if has_events(session) else None
    if found is not None and (gaze := session.gaze):
        # The lid drags the pupil along, so the tracked edges of a blink are no gaze either.
        blinking = found.tier().intervals("blink").contains(gaze.times)[:, None]
        points = resample(gaze.times, np.where(blinking, np.nan, gaze.values[:, :2]), times)
        angles = ("gaze_az_deg", "gaze_el_deg") if is_worn(session) else ("gaze_x_deg", "gaze_y_deg")
        forms = {
            angles: gaze_signal.to_degrees(session, points),
            ("gaze_x_px", "gaze_y_px"): gaze_signal.to_pixels(session, points),
        }
        forms = {names: values for names, values in forms.items() if np.isfinite(values).any()}
        for names, values in (forms or {("gaze_x", "gaze_y"): points}).items():
            columns |= dict(zip(names, values.T, strict=True))
    return columns if found is None else columns | {"event": _labels_at(found.tier(), times)}


def _column_name(stream: Stream, channel: str, unit: str) -> str:
    suffix = "_" + unit.replace("/", "_") if unit else ""
    return f"{stream.name}.{channel.removesuffix(suffix)}{suffix}"


def _channel_columns(stream: Stream, times: np.ndarray) -> Columns:
    """An angle that wraps is unwrapped first: halfway between 179° and -179° is not 0°."""
    values = np.array(stream.values)
    for column, unit in enumerate(stream.units):
        if unit == "deg" and stream.kind != "gaze":
            values[:, column] = kinematics.unwrapped(values[:, column])
    names = [_column_name(stream, *pair) for pair in zip(stream.channels, stream.units, strict=True)]
    return dict(zip(names, resample(stream.times, values, times).astype(np.float32).T, strict=True))


def _skeleton_columns(stream: Stream, times: np.ndarray) -> Columns:
    skeleton = stream.skeleton
    assert skeleton is not None
    rotations, positions = skeleton.unpack(np.asarray(stream.values))
    places = interpolate(stream.times, positions.reshape(len(stream), -1), times)
    poses = skeleton.pack(resample_rotations(stream.times, rotations, times), places)
    angles = kinematics.joint_angles(skeleton, poses).reshape(len(times), -1)
    names = [_column_name(stream, name, "deg") for name in kinematics.angle_names(skeleton)]
    names += [_column_name(stream, name, "m") for name in skeleton.channels[4 * len(skeleton) :]]
    return dict(zip(names, np.hstack([angles, places], dtype=np.float32).T, strict=True))


def _labels_at(tier: Tier, times: np.ndarray) -> np.ndarray:
    labels = np.full(len(times), "", object)
    first, stop = np.searchsorted(times, tier.starts - 1e-6), np.searchsorted(times, tier.ends - 1e-6)
    points = (tier.starts == tier.ends) & (tier.starts <= times[-1])
    stop[points] = np.searchsorted(times, tier.starts[points] + 1e-6)
    first[points] = np.maximum(stop[points] - 1, 0)
    for begin, end, label in zip(first.tolist(), stop.tolist(), tier.labels, strict=True):
        label, earlier = label or tier.name, labels[begin:end]
        labels[begin:end] = (
            [f"{other}; {label}" if other else label for other in earlier] if earlier.any() else label
        )
    return labels


def _combine(
    done: list[tuple[Part, Columns]], parameters: FrameParameters, progress: Progress
) -> Iterator[Item]:
    if even := sum("frame" not in columns for _, columns in done):
        yield Note(
            f"{even} of {len(done)} sessions are sampled at {parameters.rate:g} Hz, not at video frames."
        )
    empty = {
        name: np.float32("nan") if column.dtype.kind == "f" else None
        for _, columns in sorted(done, key=lambda pair: "frame" not in pair[1])
        for name, column in columns.items()
    }
    blocks = [{"session": part.session.name, **empty, **columns} for part, columns in done]
    definitions = {name: text for name, text in _DEFINITIONS.items() if name in empty}
    yield Table.of_blocks("frames", blocks, "One row for each frame", definitions=definitions)


FRAMES = Analysis(
    name="frames",
    title="Analysis table",
    group="Gaze",
    about="Gaze, joint angles, gloves, events and annotations side by side, sampled at the egovideo's frames: "
    "the table to take to R, MATLAB or a spreadsheet.",
    parameters=FrameParameters,
    step=_step,
    combine=_combine,
    methods="All streams were low-pass filtered and resampled at the frames of the egocentric video.",
)
