"""From a session to frames of gaze and body, and their folds."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gazekin.core.analyses.embodied.parameters import BodyParameters, FitParameters
from gazekin.core.analyses.gaze_signal import NO_GEOMETRY, has_degrees, to_degrees
from gazekin.core.analyses.selection import Part
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import BLINKS
from gazekin.core.errors import MissingData
from gazekin.core.methods.regression.bodies import Body, skeleton_body, table_body
from gazekin.core.methods.regression.channels import Channel, by_joint, joint_set, named_joints, words
from gazekin.core.methods.regression.folds import Fold, blocked_folds
from gazekin.core.methods.regression.frames import Frames
from gazekin.core.methods.regression.resample import frame_targets
from gazekin.core.store.session import Session

MOST_FRAMES = 1_000_000
LEAST_GAZE_SD_DEG = 0.2


def whole_body(part: Part, parameters: BodyParameters, *, with_gaze: bool = True) -> Frames:
    """Every channel of the body, with gaze only where it is selected and outside the tracker's blinks."""
    streams = _body_streams(part.session)
    gaze = part.session.gaze if with_gaze else None
    delay_s = parameters.gaze_delay / 1000
    grid = _grid(part, streams, gaze, delay_s, parameters.rate)
    channels: list[Channel] = []
    blocks = []
    for stream in streams:
        own, values = _on_grid(stream.window(grid[0] - 1, grid[-1] + 1), grid, parameters.rate)
        taken = {channel.joint for channel in channels}
        channels += [
            replace(each, joint=f"{stream.name} {each.joint}") if each.joint in taken else each
            for each in own
        ]
        blocks.append(values)
    if not channels:
        raise MissingData(
            "Its body stream holds only columns that describe the gaze, which are never inputs."
        )
    if parameters.absolute_heading:
        channels = [replace(channel, drifts=False) for channel in channels]
    degrees = np.full((len(grid), 2), np.nan)
    if gaze is not None:
        degrees = _gaze_on_grid(part.session, gaze, grid + delay_s, parameters.rate)
        degrees[~part.intervals.contains(grid)] = np.nan
    frames = Frames.of(grid, parameters.rate, degrees, np.hstack(blocks), channels)
    if with_gaze:
        _check_gaze(frames)
    return frames


def chosen(frames: Frames, parameters: BodyParameters, *, derived: bool = False) -> Frames:
    """The joints that were asked for. With `derived`, also what a skeleton says of them as seen from the head."""
    channels = frames.channels
    picked = (
        named_joints(channels, parameters.joints)
        if parameters.joints
        else joint_set(channels, parameters.joint_set)
    )
    have = [words(channels[index].joint) for index in picked]
    if missing := [joint for joint in parameters.joints if words(joint) not in have]:
        raise MissingData(f'It has no joint "{missing[0]}". Its joints are: {_joint_names(frames)}.')
    if not picked:
        raise MissingData(
            f'It has no joints of the set "{parameters.joint_set}", only: {_joint_names(frames)}.'
        )
    parts = {(channels[index].part, channels[index].side) for index in picked}
    if derived and ("head", "") in parts:
        picked += [i for i, each in enumerate(channels) if each.derived and (each.part, each.side) in parts]
    return frames.only(picked)


def recorded(frames: Frames) -> Frames:
    """Without the derived channels."""
    return frames.only([index for index, channel in enumerate(frames.channels) if not channel.derived])


def prepared(part: Part, parameters: FitParameters) -> tuple[Frames, list[Fold]]:
    """The whole body, and folds that are the same whichever joints are then chosen."""
    frames = whole_body(part, parameters)
    return frames, blocked_folds(frames.usable, parameters.folds, parameters.gap, parameters.rate)


def _joint_names(frames: Frames) -> str:
    return ", ".join(by_joint(recorded(frames).channels))


def _body_streams(session: Session) -> list[Stream]:
    """A table's skeleton only redraws its columns, so a device's skeleton counts where it has no such table."""
    entries = session.stream_entries
    tabled = {entry.parent for entry in entries.values() if entry.kind == "body"}
    names = [
        name
        for name, entry in entries.items()
        if entry.kind in ("body", "hand") or (entry.kind == "skeleton" and entry.parent not in tabled)
    ]
    streams = [stream for name in names if len(stream := session.streams[name]) > 1]
    if not streams:
        raise MissingData("It has no body stream. Add a skeleton, or a table with joint angles.")
    return streams


def _grid(
    part: Part, streams: list[Stream], gaze: Stream | None, delay_s: float, rate_hz: float
) -> np.ndarray:
    """Frames on the body's first sample, through the selected time that body and gaze both cover."""
    first, last = min(each.times[0] for each in streams), max(each.times[-1] for each in streams)
    covered = IntervalSet.of([(first, last)]) & part.intervals
    if gaze is not None:
        ends = [(gaze.times[0] - delay_s, gaze.times[-1] - delay_s)] if len(gaze) else []
        covered &= IntervalSet.of(ends)
    if not len(covered):
        raise MissingData(
            "Its gaze and body do not overlap in the selected time. Check the selection and their sync."
        )
    start, stop = np.ceil((np.array([covered.starts[0], covered.ends[-1]]) - first) * rate_hz - 1e-6)
    if stop - start > MOST_FRAMES:
        raise MissingData(
            f"The selection spans over {MOST_FRAMES:,} frames. Select less, or lower the frame rate."
        )
    return first + np.arange(start, max(stop, start + 1)) / rate_hz


def _on_grid(stream: Stream, grid: np.ndarray, rate_hz: float) -> Body:
    if len(stream) < 2:
        return [], np.empty((len(grid), 0))
    if stream.skeleton:
        return skeleton_body(stream.skeleton, stream.times, stream.values, grid, rate_hz)
    channels, values = table_body(stream.times, stream.values, stream.channels, stream.units, grid, rate_hz)
    if stream.kind == "hand":
        channels = [
            replace(each, joint=f"{stream.name} sensors", axis=each.name, part="fingers", drifts=False)
            for each in channels
        ]
    return channels, values


def _gaze_on_grid(session: Session, gaze: Stream, grid: np.ndarray, rate_hz: float) -> np.ndarray:
    if not has_degrees(session):
        raise MissingData(NO_GEOMETRY)
    gaze = gaze.window(grid[0] - 1, grid[-1] + 1)
    if len(gaze) < 2:
        return np.full((len(grid), 2), np.nan)
    degrees = np.array(to_degrees(session, gaze.values[:, :2]))
    degrees[:, np.isnan(degrees).all(axis=0) & np.isfinite(degrees).any()] = 0  # a tracker with one axis
    for name in session.tier_entries:
        if name.startswith(BLINKS):
            degrees[session.tiers[name].intervals().contains(gaze.times)] = np.nan
    degrees[~np.isfinite(degrees).all(axis=1)] = np.nan
    return frame_targets(gaze.times, degrees, grid, rate_hz)


def _check_gaze(frames: Frames) -> None:
    gaze = frames.gaze[frames.usable]
    if not len(gaze):
        lost = "body" if np.isfinite(frames.gaze).any() else "gaze"
        raise MissingData(f"Its {lost} is lost throughout the selected time.")
    if len(gaze) > frames.rate_hz and gaze.std(axis=0).max() < LEAST_GAZE_SD_DEG:
        raise MissingData(
            f"Its gaze is constant (SD {gaze.std(axis=0).max():.2f}°), so there is nothing to predict. "
            "The eye tracker may not have been working."
        )
