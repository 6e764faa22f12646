"""A scene video's camera in the skeleton's world."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gazekin.core.errors import MissingData
from gazekin.core.methods.camera import Camera, register
from gazekin.core.store.calibration import KnownPoint, Registration
from gazekin.core.store.entries import VideoEntry
from gazekin.core.store.session import Session


def registration_of(session: Session, video: VideoEntry) -> Registration:
    """The stored points and camera, or a registration without any."""
    stored = session.entries(Registration, video.id)
    return (
        stored[0]
        if stored
        else Registration(id=f"registration-{video.id}", session=session.id, parent=video.id)
    )


def camera_of(session: Session, video: VideoEntry) -> Camera | None:
    """None until the video has been registered."""
    found = registration_of(session, video)
    return Camera(found.lens, found.position, found.rotation) if found.lens else None


def point_errors(session: Session, video: VideoEntry) -> np.ndarray:
    """Each point's reprojection error in pixels, or NaN without a camera."""
    points, camera = registration_of(session, video).points, camera_of(session, video)
    return camera.errors(*_arrays(points)) if camera else np.full(len(points), np.nan)


def set_points(session: Session, video: VideoEntry, points: Sequence[KnownPoint]) -> str:
    """Store the clicked points, with the camera that they give. Returns why there is none, or nothing."""
    blank = Registration(id=registration_of(session, video).id, session=session.id, parent=video.id)
    entry, (places, pixels), problem = replace(blank, points=tuple(points)), _arrays(points), ""
    try:
        camera = register(places, pixels, session.video(video).size, session.device_of(video).lens)
        error = float(np.sqrt(np.mean(camera.errors(places, pixels) ** 2)))
        entry = replace(
            entry, lens=camera.lens, position=camera.position, rotation=camera.rotation, error_px=error
        )
    except MissingData as reason:
        problem = str(reason)
    with session.study.edit("Register the scene camera") as edit:
        edit.put(entry)
    return problem


def _arrays(points: Sequence[KnownPoint]) -> tuple[np.ndarray, np.ndarray]:
    places = np.array([point.place for point in points], float).reshape(-1, 3)
    return places, np.array([point.pixel for point in points], float).reshape(-1, 2)
