"""A session in three dimensions: the head's pose, the eye rays in the world, and the point where they meet."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses.gaze_signal import to_degrees
from gazekin.core.data.geometry import to_directions
from gazekin.core.data.stream import EYE_RAY_CHANNELS, EYE_RAY_UNITS, Stream
from gazekin.core.errors import MissingData
from gazekin.core.methods import kinematics
from gazekin.core.methods.gaze3d import cluster_pose, meeting_points, turned_with
from gazekin.core.methods.resample import neighbours
from gazekin.core.store.calibration import Mount
from gazekin.core.store.session import Session

STANDING_EYES = (0.0, 0.0, 1.6)
"""Where glasses are put when nothing tracked the wearer's place."""

HEAD_POSE, GAZE_POINT, WORLD_RAYS = "head pose", "3D gaze", "eye rays in the world"

BLOCK = 20_000
"""Samples worked on at once, so that memory does not grow with a recording."""

Pose = tuple[np.ndarray, np.ndarray]
"""Positions (n × 3) and quaternions (n × 4) in the world, NaN where unknown."""


@dataclass(frozen=True, eq=False)
class Rays:
    """Gaze in the world at n moments. Whatever is unknown is NaN."""

    origin: np.ndarray
    """The glasses' camera, n × 3."""
    rotation: np.ndarray
    """The glasses' rotation, n × 4."""
    gaze: np.ndarray
    """The unit direction of the gaze stream, n × 3."""
    eye_origins: np.ndarray
    eye_directions: np.ndarray
    """Left and right, n × 2 × 3."""
    point: np.ndarray
    depth: np.ndarray


def skeleton_of(session: Session) -> Stream | None:
    """The session's skeleton: the first that has a head, or else the first."""
    skeletons = [stream for stream in session.streams_of("skeleton") if len(stream)]
    return min(skeletons, key=lambda stream: _head(stream) is None, default=None)


def mount_of(session: Session) -> Mount:
    """The stored fit, or glasses that face as the head does. A headset's own origin is between the eyes."""
    device, stream = session.gaze_device, skeleton_of(session)
    if device and (stored := session.entries(Mount, device.id)):
        return stored[0]
    head = _head(stream)
    on_a_neck = stream and stream.skeleton and head is not None and stream.skeleton.parents[head] >= 0
    return Mount() if on_a_neck else Mount(offset=(0.0, 0.0, 0.0))


def has_head(session: Session) -> bool:
    """Whether a skeleton, or a cluster of markers, places the head."""
    return _head_source(session) is not None


def worn_gaze(session: Session) -> Stream | None:
    """The gaze stream, if it is a head-mounted tracker's and can be had in degrees."""
    gaze = session.gaze
    if not gaze or gaze.frame == "screen":
        return None
    if gaze.unit == "deg":
        return gaze if gaze.frame in ("head", "camera") or has_head(session) else None
    return gaze if session.lens and gaze.unit in ("px", "fraction") else None


def head_pose(session: Session, times: np.ndarray) -> Pose:
    """From the skeleton or the head's markers. Without those it stays in one place, and turns as the IMU says."""
    stream = _head_source(session)
    if stream is None:
        return np.tile(STANDING_EYES, (len(times), 1)), _sensed_rotations(session, times)
    if stream.skeleton is None:
        mount = mount_of(session)
        return cluster_pose(np.array(mount.shape), marker_places(stream, mount.markers, times))
    before, after, share = _neighbours(stream, times)
    rows, where = np.unique(np.r_[before, after], return_inverse=True)
    poses = np.empty((len(rows), 7))
    for first in range(0, len(rows), BLOCK):
        values = stream.values[rows[first : first + BLOCK]]
        poses[first : first + BLOCK] = np.hstack(
            kinematics.joint_pose(stream.skeleton, values, _head(stream) or 0)
        )
    start, end = poses[where].reshape(2, len(times), 7)
    places = start[:, :3] + share[:, None] * (end[:, :3] - start[:, :3])
    return places, kinematics.slerp(start[:, 3:], end[:, 3:], share)


def marker_places(stream: Stream, names: Sequence[str], times: np.ndarray) -> np.ndarray:
    """Some markers at the given times: n × markers × 3."""
    columns = [stream.channels.index(f"{name}.{axis}") for name in names for axis in "xyz"]
    return sampled(stream, times, columns).reshape(len(times), len(names), 3)


def rays_at(session: Session, times: np.ndarray) -> Rays:
    """The rays at any session times, with the glasses' mount and the drift correction applied."""
    (places, turns), mount = head_pose(session, times), mount_of(session)
    origin, rotation = (
        places + kinematics.rotate(turns, mount.offset),
        kinematics.multiply(turns, mount.rotation),
    )
    gaze, eyes = in_the_glasses(session, times)
    origins = origin[:, None] + kinematics.rotate(rotation[:, None], eyes[:, :, :3])
    directions = kinematics.rotate(rotation[:, None], eyes[:, :, 3:])
    point, depth = meeting_points(eyes[:, :, :3], eyes[:, :, 3:])
    point = origin + kinematics.rotate(rotation, point)
    return Rays(origin, rotation, kinematics.rotate(rotation, gaze), origins, directions, point, depth)


def derived_names(session: Session) -> tuple[str, ...]:
    """Which of the streams that `derived_stream` makes this session has the data for."""
    rays = any(entry.kind == "eye_rays" and entry.samples for entry in session.stream_entries.values())
    return (HEAD_POSE,) * has_head(session) + (GAZE_POINT, WORLD_RAYS) * rays


def derived_stream(session: Session, name: str) -> Stream:
    """`HEAD_POSE`, `GAZE_POINT` or `WORLD_RAYS`, in session time, to plot and export like a recorded stream."""
    if name not in derived_names(session):
        needs = "a skeleton with a head" if name == HEAD_POSE else "a ray for each eye"
        raise MissingData(f'"{name}" needs {needs}, which this session lacks.')
    return session.cached(
        ("derived", name), lambda: _head_stream(session) if name == HEAD_POSE else _ray_stream(session, name)
    )


def sampled(stream: Stream, times: np.ndarray, columns: list[int] | None = None) -> np.ndarray:
    """A stream's values at a few times, at a cost that does not grow with its length."""
    before, after, share = _neighbours(stream, times)
    low, high = (
        stream.values[(rows[:, None], columns) if columns else rows].astype(float) for rows in (before, after)
    )
    return low + share[:, None] * (high - low)


def _sensed_rotations(session: Session, times: np.ndarray) -> np.ndarray:
    """From an IMU's own angles, starting towards +x. Its nearest reading holds in gaps and beyond its ends."""
    imu = next((imu for imu in session.streams_of("imu") if len(imu) and "yaw" in imu.channels), None)
    if imu is None:
        return np.tile(kinematics.IDENTITY, (len(times), 1))
    before, after, share = _neighbours(imu, times)
    columns = [imu.channels.index(name) for name in kinematics.ANGLES]
    start = (np.nan_to_num(imu.values[0, columns[0]]), 0, 0)
    first, second = (
        kinematics.from_yaw_pitch_roll(np.nan_to_num(imu.values[rows[:, None], columns] - start))
        for rows in (before, after)
    )
    return kinematics.slerp(first, second, np.nan_to_num(share))


def in_the_glasses(session: Session, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gaze direction (n × 3), and each eye's origin and direction (n × 2 × 6)."""
    gaze, rays = worn_gaze(session), _eye_rays(session)
    eyes = sampled(rays, times)[:, :12].reshape(-1, 2, 6) if rays else np.full((len(times), 2, 6), np.nan)
    if not gaze:
        return kinematics.normalised(eyes[:, :, 3:].sum(axis=1)), eyes
    values = sampled(gaze, times)[:, :2]
    direction = to_directions(to_degrees(session, values))
    if (device := session.gaze_device) and device.correction and rays:
        shifts = device.correction.at(device.clock.to_device(times + device.gaze_delay_s))
        recorded = to_directions(to_degrees(session, values - shifts))
        eyes[:, :, 3:] = turned_with(eyes[:, :, 3:], recorded, direction)
    return direction, eyes


def _head_stream(session: Session) -> Stream:
    stream = _head_source(session)
    assert stream is not None
    places, turns = head_pose(session, stream.times)
    angles = kinematics.yaw_pitch_roll(turns)
    angles[:, 0] = kinematics.unwrapped(angles[:, 0])
    channels, units = ("x", "y", "z", *kinematics.ANGLES), ("m",) * 3 + ("deg",) * 3
    return Stream(
        HEAD_POSE,
        "signal",
        stream.times,
        np.hstack([places, angles], dtype=np.float32),
        channels,
        units,
        "world",
    )


def _ray_stream(session: Session, name: str) -> Stream:
    source = _eye_rays(session)
    assert source is not None
    blocks = []
    for first in range(0, len(source), BLOCK):
        rays = rays_at(session, source.times[first : first + BLOCK])
        both = np.concatenate([rays.eye_origins, rays.eye_directions], axis=2).reshape(-1, 12)
        blocks.append(
            (np.column_stack([rays.point, rays.depth]) if name == GAZE_POINT else both).astype(np.float32)
        )
    channels, units = (
        (("x", "y", "z", "depth"), ("m",) * 4) if name == GAZE_POINT else (EYE_RAY_CHANNELS, EYE_RAY_UNITS)
    )
    return Stream(name, "signal", source.times, np.vstack(blocks), channels, units, "world")


def _neighbours(stream: Stream, times: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first and the last sample also count for the moment just beyond them."""
    inside = np.clip(times, stream.times[0], stream.times[-1])
    times = np.where(np.abs(times - inside) < 1.5 * stream.period_s, inside, times)
    return neighbours(stream.times, times, max(2.5 * stream.period_s, 0.05))


def _head(stream: Stream | None) -> int | None:
    return stream.skeleton.head if stream and stream.skeleton else None


def _eye_rays(session: Session) -> Stream | None:
    return next((stream for stream in session.streams_of("eye_rays") if len(stream)), None)


def _head_source(session: Session) -> Stream | None:
    if _head(stream := skeleton_of(session)) is not None:
        return stream
    wanted = {f"{name}.x" for name in mount_of(session).markers}
    return next((s for s in session.streams_of("markers") if wanted and wanted <= set(s.channels)), None)
