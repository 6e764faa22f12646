"""The rotation between the glasses and the skeleton's head."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from gazekin.core.analyses import body
from gazekin.core.data.stream import Stream
from gazekin.core.errors import MissingData
from gazekin.core.methods import gaze3d, kinematics
from gazekin.core.methods.head_motion import rates_from_rotations
from gazekin.core.store.calibration import Mount
from gazekin.core.store.session import Session

BELOW_THE_MARKERS = (0.09, 0.0, -0.04)
"""Where glasses usually are from the middle of the markers on a headband."""


def fit_mount(session: Session) -> Mount:
    """From the glasses' gyroscope, or from the eyes where there is none. Nothing is stored.

    Without a skeleton, each cluster of markers named for a head is tried, and the best fit is kept.
    """
    stream = body.skeleton_of(session)
    if session.gaze_device and stream and stream.skeleton and stream.skeleton.head is not None:
        return _fitted(session, body.mount_of(session), _thinned(stream), partial(body.head_pose, session))
    fits, problem = [], MissingData("Fitting needs glasses, and a skeleton or three markers on the head.")
    for stream in session.streams_of("markers") if session.gaze_device else ():
        for names in _head_clusters(stream):
            try:
                fits.append(_fitted_to_markers(session, stream, names))
            except MissingData as reason:
                problem = reason
    if not fits:
        raise problem
    return min(fits, key=lambda fit: fit.residual_deg or 0.0)


def set_mount(session: Session, mount: Mount | None) -> None:
    """Store a mount, or with None go back to glasses that face as the head does."""
    if (device := session.gaze_device) is None:
        raise MissingData(f"{session.name} has no glasses.")
    with session.study.edit("Set how the glasses sit on the head") as edit:
        if mount is None:
            edit.remove(*(entry.id for entry in session.entries(Mount, device.id)))
        else:
            edit.put(replace(mount, id=f"mount-{device.id}", session=session.id, parent=device.id))


def _fitted(
    session: Session, mount: Mount, times: np.ndarray, pose: Callable[[np.ndarray], body.Pose]
) -> Mount:
    entries, device = session.stream_entries.items(), session.gaze_device
    own = [name for name, entry in entries if entry.kind == "imu" and device and entry.parent == device.id]
    if own:
        (times, rates), method = rates_from_rotations(times, pose(times)[1]), "gyroscope"
        rotation, residual = gaze3d.mount_from_gyroscope(
            body.sampled(session.streams[own[0]], times, [0, 1, 2]), rates
        )
    elif body.worn_gaze(session):
        times, method = np.arange(times[0], times[-1], gaze3d.EYE_STEP_S), "eyes' counter-rotation"
        (places, rotations), (looking, eyes) = pose(times), body.in_the_glasses(session, times)
        nearness = 1 / gaze3d.meeting_points(eyes[:, :, :3], eyes[:, :, 3:])[1]
        nearness = (
            np.nan_to_num(nearness) if np.isfinite(nearness).sum() > len(times) / 2 else np.ones(len(times))
        )
        places = places + kinematics.rotate(rotations, mount.offset)
        rotation, residual = gaze3d.mount_from_eyes(looking, nearness, places, rotations)
    else:
        raise MissingData("Fitting needs the glasses' gyroscope, or their gaze in degrees.")
    return replace(mount, rotation=tuple(rotation.tolist()), method=method, residual_deg=residual)


def _fitted_to_markers(session: Session, stream: Stream, names: list[str]) -> Mount:
    """The cluster's axes are then made the glasses' own, since markers do not say which way a head faces."""
    times = _thinned(stream)
    places = body.marker_places(stream, names, times)
    whole = np.flatnonzero(np.isfinite(places).all(axis=(1, 2)))
    if not len(whole):
        raise MissingData(f"The markers {', '.join(names)} are never all seen at once.")
    shape = places[whole[len(whole) // 2]] - places[whole[len(whole) // 2]].mean(axis=0)

    def pose(moments: np.ndarray) -> body.Pose:
        return gaze3d.cluster_pose(shape, body.marker_places(stream, names, moments))

    fit = _fitted(session, Mount(offset=(0.0, 0.0, 0.0)), times, pose)
    facing = tuple(map(tuple, kinematics.rotate(kinematics.inverse(fit.rotation), shape).tolist()))
    return replace(fit, rotation=Mount.rotation, offset=BELOW_THE_MARKERS, markers=tuple(names), shape=facing)


def _thinned(stream: Stream) -> np.ndarray:
    return stream.times[:: max(round(np.nan_to_num(stream.rate_hz) / 60), 1)]


def _head_clusters(stream: Stream) -> list[list[str]]:
    clusters: dict[str, list[str]] = {}
    for channel in stream.channels[::3]:
        name = channel.removesuffix(".x")
        if re.search("head|[lr][fb]hd", name, re.I):
            clusters.setdefault(re.sub(r"[lr][fb]hd|\d+$", "", name, flags=re.I), []).append(name)
    return [names for names in clusters.values() if len(names) >= 3]
