"""What each device offers to be matched on. Times are session time, as the device is placed now."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress

import numpy as np

from gazekin.core.analyses import head_turning
from gazekin.core.analyses.gaze_signal import rough_degrees
from gazekin.core.analyses.head_turning import Turning
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import EYE_TIERS
from gazekin.core.methods.sync import NoMatch
from gazekin.core.methods.sync_features import (
    SOUND_RATE,
    SOUND_WINDOW,
    slow_eye_speed,
    sound_levels,
    sound_signal,
)
from gazekin.core.methods.sync_signals import MAX_DURATION, MIN_OVERLAP, RATE, Signal
from gazekin.core.progress import Progress, silent
from gazekin.core.store.entries import Device, StreamEntry, TierEntry, VideoEntry
from gazekin.core.store.session import Session

_PRESS = re.compile("button|marker|trigger|sync|ttl|press(?!ure)", re.IGNORECASE)
_SOUND_BLOCK = 120.0  # s read at a time


def markers_of(session: Session, device: Device) -> list[np.ndarray]:
    """Each set of moments that may be the presses: a tier's points, those of one label, or a trigger's edges."""
    found = []
    for entry in session.entries(TierEntry, device.id):
        if not entry.name.startswith(EYE_TIERS):
            tier = session.tier(entry)
            tier = tier if _PRESS.search(entry.name) else tier.rows(tier.starts == tier.ends)
            common = [label for label, count in Counter(tier.labels).most_common(4) if 2 < count < len(tier)]
            found += [tier.starts, *(tier.starts[tier.labels == label] for label in common)]
    for name, stream_entry in session.stream_entries.items():
        if (
            stream_entry.parent == device.id
            and stream_entry.kind in ("signal", "body")
            and stream_entry.samples
        ):
            triggers = [channel for channel in stream_entry.channels if _PRESS.search(channel)]
            found += [_rising_edges(session.streams[name], channel) for channel in triggers]
    return [times for times in found if len(times)]


def _rising_edges(stream: Stream, channel: str) -> np.ndarray:
    """A press came, on average, halfway between the last sample at rest and the first one off it."""
    values = np.nan_to_num(stream[channel])
    departure = np.abs(values - np.median(values))
    pressed = departure > departure.max() / 2
    edges = np.flatnonzero(pressed[1:] & ~pressed[:-1])
    return (stream.times[edges] + stream.times[edges + 1]) / 2


def sound_video(session: Session, device: Device) -> VideoEntry | None:
    return next(
        (entry for entry in session.entries(VideoEntry, device.id) if session.video(entry).has_sound), None
    )


def sound_of(session: Session, entry: VideoEntry, progress: Progress = silent) -> Signal:
    device = session.device_of(entry)
    with session.video(entry).copy(cache_bytes=0) as video:
        start, end = float(video.times[0]), float(video.ends[-1])
        if not MIN_OVERLAP < end - start < MAX_DURATION:
            raise NoMatch(f"The sound of {device.name} must last between 2 seconds and 24 hours.")
        blocks = []
        for first in np.arange(start, end - 0.1, _SOUND_BLOCK):
            progress((first - start) / (end - start), f"Reading the sound of {device.name}")
            last = min(first + _SOUND_BLOCK + 2 * SOUND_WINDOW / SOUND_RATE, end)
            levels = sound_levels(video.sound(first, last, SOUND_RATE).samples)
            blocks.append(levels[:, : round(_SOUND_BLOCK * RATE)])
    return sound_signal(np.hstack(blocks), start)


def sensed_on(session: Session, device: Device) -> list[Turning]:
    return [turning for turning in head_turning.sensed_turning(session) if turning.device.id == device.id]


def turning_of(session: Session, device: Device, progress: Progress = silent) -> list[Turning]:
    """By its own sensors, or else by its egovideo's optic flow."""
    if sensed := sensed_on(session, device):
        return sensed
    video = head_turning.egovideo_of(session, device)
    return [head_turning.seen_turning(session, video, progress)] if video else []


def head_speed(session: Session, device: Device) -> tuple[np.ndarray, np.ndarray] | None:
    """Times and deg/s, to plot: by a device's sensor, or else by the counter-rotation of its eyes."""
    from scipy.ndimage import median_filter

    if sensed := sensed_on(session, device):
        speed = np.linalg.norm(sensed[0].rates, axis=1)  # a marker that flickers gives spikes
        return sensed[0].times, np.where(np.isnan(speed), np.nan, median_filter(np.nan_to_num(speed), 9))
    if (gaze := session.gaze) and device == session.gaze_device and head_turning.is_worn(session):
        with suppress(NoMatch):
            return slow_eye_speed(gaze.times, rough_degrees(session))
    return None


def can_turn(session: Session, device: Device) -> bool:
    return bool(sensed_on(session, device) or head_turning.egovideo_of(session, device))


def has_signals(session: Session, device: Device) -> bool:
    """False for a file of annotations, whose times are already those of something else."""
    return bool(session.entries(StreamEntry, device.id) or session.entries(VideoEntry, device.id))
