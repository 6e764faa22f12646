"""How a session's head turned, by whichever of its sensors, and how late gaze is against that."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gazekin.core.analyses.gaze_signal import TYPICAL_FIELD_OF_VIEW, rough_degrees, to_pixels
from gazekin.core.data.geometry import Lens
from gazekin.core.data.stream import Stream
from gazekin.core.data.video import Video
from gazekin.core.errors import GazekinError
from gazekin.core.methods import head_motion, kinematics
from gazekin.core.methods.head_motion_flow import FLOW_WIDTH, at_the_gaze, parallax_between, turn_between
from gazekin.core.methods.resample import interpolate
from gazekin.core.methods.sync import NoMatch
from gazekin.core.methods.sync_features import gaze_lag
from gazekin.core.paths import written_whole
from gazekin.core.progress import Progress, silent
from gazekin.core.store.calibration import Mount
from gazekin.core.store.entries import Device, VideoEntry
from gazekin.core.store.session import Session

NOTABLE_LAG_S = 0.05
FLOW_PIECE = 1000
"""Frames whose optic flow is kept together, so that cancelling loses only seconds of work."""
_HEAD_MARKER = re.compile(
    r"(?:(.*head.*?)[\W_]*\d+|(.*?)(?:[LR][FB]HD|[LR]?_?head[a-z_]*))\.x", re.IGNORECASE
)
_HEAD_ANGLE = "head[ _.]*{}([ _]deg)?"


@dataclass(frozen=True, eq=False)
class Turning:
    """Rates in deg/s (n × 3) at session times. `in_world` ones are about the room's axes, not the head's."""

    source: str
    device: Device
    times: np.ndarray
    rates: np.ndarray
    in_world: bool = False

    @property
    def about_the_head(self) -> np.ndarray:
        """The rates, with NaN for the axes that cannot be known."""
        return self.rates * (np.nan, np.nan, 1) if self.in_world else self.rates


@dataclass(frozen=True)
class GazeLag:
    seconds: float
    correlation: float
    source: str


def sensed_turning(session: Session) -> list[Turning]:
    """From every IMU, skeleton, pair of head angles and cluster of head markers, in that order."""

    def compute() -> list[Turning]:
        found: list[Turning] = []
        for kind, read in (("imu", _gyro), ("skeleton", _joint), ("body", _angles), ("markers", _clusters)):
            for name, entry in session.stream_entries.items():
                device = session.device_of(entry)
                repeated = kind == "body" and any(turning.device == device for turning in found)
                if entry.kind == kind and entry.samples > 2 and not repeated:
                    found += read(session, device, session.streams[name])
        return [turning for turning in found if np.isfinite(turning.rates).any()]

    return session.cached("head turning", compute)


def _gyro(session: Session, device: Device, stream: Stream) -> Iterator[Turning]:
    yield Turning("the IMU", device, stream.times, np.asarray(stream.values[:, :3], float))


def _joint(session: Session, device: Device, stream: Stream) -> Iterator[Turning]:
    if stream.skeleton and (head := stream.skeleton.head) is not None:
        rotations = kinematics.joint_pose(stream.skeleton, stream.values, head)[1].astype(float)
        for mount in session.entries(Mount)[:1]:
            rotations = kinematics.multiply(rotations, mount.rotation)
        yield Turning("the skeleton", device, *head_motion.rates_from_rotations(stream.times, rotations))


def _angles(session: Session, device: Device, stream: Stream) -> Iterator[Turning]:
    """A table that gives too little of the head for a skeleton, such as its yaw alone."""
    angles = np.zeros((len(stream), 3))
    for column, angle in enumerate(kinematics.ANGLES):
        for channel, unit in zip(stream.channels, stream.units, strict=True):
            if unit == "deg" and re.fullmatch(_HEAD_ANGLE.format(angle), channel, re.IGNORECASE):
                angles[:, column] = stream[channel]
    if angles.any():
        rotations = kinematics.from_yaw_pitch_roll(angles)
        yield Turning("the head angles", device, *head_motion.rates_from_rotations(stream.times, rotations))


def _clusters(session: Session, device: Device, stream: Stream) -> Iterator[Turning]:
    """One for each head: `HeadA1` to `HeadA4`, or a person's LFHD, RFHD, LBHD and RBHD."""
    clusters: dict[str, list[int]] = {}
    for column, channel in enumerate(stream.channels):
        if named := _HEAD_MARKER.fullmatch(channel):
            clusters.setdefault(named[1] or f"{named[2]}head", []).append(column)
    for name, columns in clusters.items():
        if len(columns) >= 3:
            markers = np.stack([stream.values[:, first : first + 3] for first in columns], 1, dtype=float)
            times, rates = head_motion.rates_from_markers(stream.times, markers)
            yield Turning(f"the {name} markers", device, times, rates, in_world=True)


def egovideo_of(session: Session, device: Device | None = None) -> VideoEntry | None:
    videos = session.entries(VideoEntry, device.id if device else None)
    return next((video for video in videos if video.role == "ego"), None)


def flow_is_measured(session: Session, entry: VideoEntry) -> bool:
    return all(path.exists() for path in reversed(_flow_files(session, entry).values()))


def seen_turning(
    session: Session, entry: VideoEntry, progress: Progress = silent, at_gaze: bool = False
) -> Turning:
    """From a video's optic flow. That decodes every frame, so it is kept in the study's cache, piece by piece.

    `at_gaze` gives the turning that the picture around the gaze suggests, which is what the eyes work against.
    """
    pieces = [np.empty((0, 6))]
    with session.video(entry).copy(cache_bytes=0) as video:
        for first, path in _flow_files(session, entry).items():
            try:
                pieces.append(np.load(path))
            except (OSError, ValueError, EOFError):
                pieces.append(_measure_flow(session, video, first, progress))
                with (
                    suppress(GazekinError),
                    written_whole(path) as partial,
                ):  # a read-only study measures again
                    np.save(partial, pieces[-1])
    turns = np.vstack(pieces)
    turns = at_the_gaze(turns[:, :3], turns[:, 3:]) if at_gaze else turns[:, :3]
    times, rates = head_motion.rates_from_turns(video.times, turns)
    return Turning("the egovideo's optic flow", session.device_of(entry), times, rates)


def _flow_files(session: Session, entry: VideoEntry) -> dict[int, Path]:
    """By the first frame of each piece."""
    frames = len(session.video(entry))
    identity = [part.fingerprint for part in entry.parts], frames, session.lens, session.gaze is None
    folder = session.study.path / "cache" / "flow" / hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
    return {first: folder / f"{first}.npy" for first in range(0, frames - 1, FLOW_PIECE)}


def _measure_flow(session: Session, video: Video, first: int, progress: Progress) -> np.ndarray:
    """For each pair of frames in a piece, the camera's turn and then the parallax at the gaze."""
    width, height = video.size
    lens = session.lens or Lens.pinhole(width, height, TYPICAL_FIELD_OF_VIEW)
    size = FLOW_WIDTH, max(16, round(FLOW_WIDTH * height / width))
    times = video.times[:-1][first : first + FLOW_PIECE]
    looks = np.full((len(times), 2), np.nan)
    if session.gaze and is_worn(session):
        looks = to_pixels(session, interpolate(session.gaze.times, session.gaze.values[:, :2], times, 0.1))
    turns, before = np.empty((len(times), 6)), video.frame(first, size, "gray").copy()
    for row, look in enumerate(looks):
        progress((first + row) / len(video), "Measuring head motion in the egovideo")
        after = video.frame(first + row + 1, size, "gray").copy()
        turn = turn_between(before, after, lens)
        turns[row] = *turn, *parallax_between(before, after, lens, look, turn)
        before = after
    return turns


def is_worn(session: Session) -> bool:
    """Whether gaze is measured against the head, not against a screen."""
    gaze = session.gaze
    if gaze is None or gaze.frame in ("screen", "world", "tablet"):
        return False
    return gaze.frame != "" or (gaze.unit == "deg" and bool(sensed_turning(session)))


def lag_against(session: Session, turning: Turning) -> GazeLag | None:
    """How late gaze still is, with any delay that has been set. None if the eyes do not follow this head."""
    assert session.gaze is not None
    try:
        found = gaze_lag(session.gaze.times, rough_degrees(session), turning.times, turning.about_the_head)
    except NoMatch:
        return None
    return GazeLag(*found, turning.source)


def lag_of(session: Session) -> GazeLag | None:
    """Against the sensor that the eyes follow best."""

    def compute() -> GazeLag | None:
        lags = [lag_against(session, turning) for turning in sensed_turning(session)]
        return max(filter(None, lags), key=lambda lag: lag.correlation, default=None)

    return session.cached("gaze lag", compute) if is_worn(session) else None


def in_step_with_gaze(session: Session, turning: Turning) -> Turning:
    """A head signal moved by the gaze's lag, since subtracting it out of step would add movement."""
    lag = lag_against(session, turning)
    return replace(turning, times=turning.times + lag.seconds) if lag else turning
