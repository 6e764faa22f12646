"""A session's gaze in degrees and in pixels, whichever unit it was recorded in."""

from __future__ import annotations

import numpy as np

from gazekin.core.data.geometry import Lens, Screen
from gazekin.core.data.stream import Stream
from gazekin.core.errors import MissingData
from gazekin.core.store.entries import VideoEntry
from gazekin.core.store.session import Session

NO_GEOMETRY = (
    "Its gaze is not in degrees. Give the screen's size and distance (--screen, or File > Screen geometry), "
    "or a recording with a lens model."
)
_NO_UNIT = (
    "Its gaze has no known unit, so it cannot be had in degrees. If the file has one, name it in the columns "
    "(x_deg, x_px) or in an import profile."
)
TYPICAL_FIELD_OF_VIEW = 90.0  # degrees across the camera of a pair of glasses
TYPICAL_SCREEN = 40.0  # degrees across
TYPICAL_SPREAD = 8.0  # degrees; the standard deviation of gaze while looking around


def geometry_of(session: Session) -> Lens | Screen | None:
    """The lens or the measured screen that relates this session's pixels to degrees."""
    frame, screen = session.gaze.frame if session.gaze else "screen", session.screen
    if frame != "screen" and session.lens:
        return session.lens
    return screen if screen and screen.measured and frame not in ("camera", "head") else None


def unit_of(session: Session) -> str:
    """The unit of gaze and of recorded fixations. Fixations that came without samples are in pixels."""
    return session.gaze.unit if session.gaze else "px"


def has_degrees(session: Session) -> bool:
    unit = unit_of(session)
    return unit == "deg" or (unit in ("px", "fraction") and geometry_of(session) is not None)


def to_degrees(session: Session, points: np.ndarray) -> np.ndarray:
    """Points (n × 2) in the unit of the session's gaze, as degrees. NaN without the geometry."""
    if unit_of(session) == "deg":
        return np.asarray(points, float)
    geometry = geometry_of(session)
    return geometry.to_degrees(to_pixels(session, points)) if geometry else np.full(points.shape, np.nan)


def to_pixels(session: Session, points: np.ndarray) -> np.ndarray:
    """The same, as pixels of the screen or the egovideo. NaN without the geometry."""
    unit, points = unit_of(session), np.asarray(points, float)
    if unit == "px":
        return points
    if unit == "deg" and (geometry := geometry_of(session)):
        return geometry.to_pixels(points)
    return points * (_picture_size(session) if unit == "fraction" else np.nan)


def gaze_degrees(session: Session) -> np.ndarray:
    """Each sample of `session.gaze` as x right and y up, or azimuth and elevation."""
    unit = _gaze(session).unit
    if not has_degrees(session):
        raise MissingData(NO_GEOMETRY if unit in ("px", "fraction") else _NO_UNIT)
    return session.cached("gaze in degrees", lambda: to_degrees(session, _recorded(session)))


def gaze_pixels(session: Session) -> np.ndarray:
    """Each sample of `session.gaze` in pixels, or NaN where that cannot be known."""
    return session.cached("gaze in pixels", lambda: to_pixels(session, _recorded(session)))


def rough_degrees(session: Session) -> np.ndarray:
    """Degrees where they are known, and otherwise gaze scaled as on a typical set-up.

    For methods that need only the order of size. Nothing measured on a guessed scale may be reported.
    """
    if has_degrees(session):
        return gaze_degrees(session)
    points = _recorded(session)
    if (scale := rough_units_per_degree(session)) is None:
        known = points[np.isfinite(points).all(axis=1)]
        quartiles = np.quantile(known, (0.16, 0.84), axis=0) if len(known) else np.zeros((2, 2))
        scale = float(np.hypot(*(quartiles[1] - quartiles[0]))) / 2 / TYPICAL_SPREAD or 1.0
    centre = np.nan_to_num(_picture_size(session)) / 2 if unit_of(session) == "px" else 0.5
    return (points - centre) * (1, -1) / scale


def rough_units_per_degree(session: Session) -> float | None:
    """About how many of the gaze's units make a degree. None when not even its unit is known."""
    unit, geometry = unit_of(session), geometry_of(session)
    if unit == "deg":
        return 1.0
    if unit not in ("px", "fraction"):
        return None
    if geometry:
        return geometry.px_per_deg / (geometry.width_px if unit == "fraction" else 1)
    width = float(np.nan_to_num(_picture_size(session)[0], nan=1400)) if unit == "px" else 1.0
    worn = session.gaze is not None and session.gaze.frame == "camera"
    return width / (TYPICAL_FIELD_OF_VIEW if worn else TYPICAL_SCREEN)


def _gaze(session: Session) -> Stream:
    if session.gaze is None:
        raise MissingData("It has no gaze samples.")
    return session.gaze


def _recorded(session: Session) -> np.ndarray:
    return np.asarray(_gaze(session).values[:, :2], float)


def _picture_size(session: Session) -> np.ndarray:
    frame = session.gaze.frame if session.gaze else "screen"
    if frame != "screen" and session.lens:
        return np.array(session.lens.size, float)
    if frame != "camera" and session.screen:
        return np.array(session.screen.size, float)
    videos = sorted(session.entries(VideoEntry), key=lambda video: video.role != "ego")
    return np.array(session.video(videos[0]).size if videos else (np.nan, np.nan), float)
