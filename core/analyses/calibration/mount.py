"""The rotation between the glasses and the skeleton's head."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gazekin.core.analyses import body
from gazekin.core.errors import MissingData
from gazekin.core.methods import gaze3d
from gazekin.core.methods.head_motion import rates_from_rotations
from gazekin.core.methods.resample import interpolate
from gazekin.core.store.calibration import Mount
from gazekin.core.store.session import Session


def fit_mount(session: Session) -> Mount:
    """From the glasses' gyroscope, or from the eyes where there is none. Nothing is stored."""
    stream, device = body.skeleton_of(session), session.gaze_device
    if not (stream and device and body.has_head(session)):
        raise MissingData("Fitting needs both glasses and a skeleton with a head in this session.")
    times = stream.times[:: max(round(stream.rate_hz / 60), 1)]
    times, rates = rates_from_rotations(times, body.head_pose(session, times)[1])
    own = [
        name
        for name, entry in session.stream_entries.items()
        if entry.kind == "imu" and entry.parent == device.id
    ]
    if own:
        imu, method = session.streams[own[0]], "gyroscope"
        gyro = interpolate(imu.times, imu.values[:, :3], times)
        rotation, residual = gaze3d.mount_from_gyroscope(gyro, rates)
    elif gaze := body.worn_gaze(session):
        degrees, method = body.to_degrees(session, gaze, gaze.values[:, :2]), "counter-rotation of the eyes"
        rotation, residual = gaze3d.mount_from_eyes(gaze.times, degrees, times, rates)
    else:
        raise MissingData("Fitting needs the glasses' gyroscope, or their gaze in degrees.")
    return replace(
        body.mount_of(session),
        rotation=tuple(np.asarray(rotation).tolist()),
        method=method,
        residual_deg=residual,
    )


def set_mount(session: Session, mount: Mount | None) -> None:
    """Store a mount, or with None go back to glasses that face as the head does."""
    if (device := session.gaze_device) is None:
        raise MissingData(f"{session.name} has no glasses.")
    with session.study.edit("Set how the glasses sit on the head") as edit:
        if mount is None:
            edit.remove(*(entry.id for entry in session.entries(Mount, device.id)))
        else:
            edit.put(replace(mount, id=f"mount-{device.id}", session=session.id, parent=device.id))
