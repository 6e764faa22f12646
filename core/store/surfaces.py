"""Where gaze falls on a stimulus: through the box that showed it on a screen, or frame by frame on video."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gazekin.core.data.geometry import Lens
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.store import files
from gazekin.core.store.entries import Entry, Trial, VideoEntry
from gazekin.core.store.session import Session

LIVE_FORMAT = "Live recording"
"""The format of what Gazekin recorded itself, where each camera's role was stated and is no guess."""


@dataclass(frozen=True, kw_only=True)
class Surface(Entry):
    """Its parent, a trial, is a flat thing seen in a video, of which the stimulus is a picture.

    `file` holds a homography for each frame from `first_frame` on, from the frame's pixels (with the
    distortion of `lens` taken out) to the picture's. Gaze is mapped when it is read, so it follows any
    later correction or sync.
    """

    KIND = "surface"
    video: str
    method: str
    file: str
    first_frame: int
    mapped_share: float
    lens: Lens | None = None
    px_per_deg: float | None = None
    """Pixels of the picture in a degree, as the wearer usually saw it."""


def surface_of(session: Session, trial: Trial) -> Surface | None:
    return next((surface for surface in session.entries(Surface) if surface.parent == trial.id), None)


def gaze_video(session: Session) -> VideoEntry | None:
    """The video in whose pixels gaze is given: the egovideo, or the only video of a pair of glasses."""
    videos, device = session.entries(VideoEntry), session.gaze_device
    with_gaze = [video for video in videos if device and video.parent == device.id]
    ego = [video for video in [*with_gaze, *videos] if video.role == "ego"]
    if ego or len(videos) != 1 or session.device_of(videos[0]).format == LIVE_FORMAT:
        return ego[0] if ego else None
    return videos[0] if session.gaze is not None and session.gaze.frame == "camera" else None


def _video_of(session: Session, surface: Surface) -> VideoEntry | None:
    return next((video for video in session.entries(VideoEntry) if video.id == surface.video), None)


def homographies(session: Session, surface: Surface) -> np.ndarray:
    """Frames × 3 × 3, NaN where the surface was not found."""
    return session.cached(
        ("homographies", surface.file),
        lambda: files.read_arrays(session.study.path, surface.file, "surface")["homographies"],
    )


def undistorted(lens: Lens | None, pixels: np.ndarray) -> np.ndarray:
    """Where pixels would be if the lens kept lines straight."""
    if lens is None:
        return pixels
    rays = lens.to_directions(pixels)
    return -rays[:, 1:] / rays[:, :1] * (lens.fx, lens.fy) + (lens.cx, lens.cy)


def stimulus_size(session: Session, trial: Trial) -> tuple[float, float] | None:
    """A stimulus that is only named takes the size at which it was shown."""
    stimulus = session.study.stimuli[trial.stimulus]
    if stimulus.width:
        return stimulus.width, stimulus.height
    return trial.box[2:] if trial.box else None


def on_stimulus(session: Session, trial: Trial, times: np.ndarray, xy_px: np.ndarray) -> np.ndarray:
    """Gaze (n × 2, in pixels of the screen or the egovideo) in pixels of one of `session.trials`' pictures.

    It may lie off the picture. It is NaN where a video frame could not be mapped.
    """
    xy = np.asarray(xy_px, float).reshape(-1, 2)
    if surface := surface_of(session, trial):
        return _through_video(session, surface, np.asarray(times, float), xy)
    size = stimulus_size(session, trial)
    if trial.box is None or size is None:
        return xy
    return (xy - trial.box[:2]) * np.divide(size, trial.box[2:])


def _through_video(session: Session, surface: Surface, times: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """The head moves between frames, so a sample is mapped through the frames on both sides of it."""
    from gazekin.core.methods.surface import apply

    entry = _video_of(session, surface)
    if entry is None or not len(xy):
        return np.full(xy.shape, np.nan)
    video, maps = session.video(entry), homographies(session, surface)
    straight = undistorted(surface.lens, xy)

    def through(frames: np.ndarray) -> np.ndarray:
        rows = frames - surface.first_frame
        known = (rows >= 0) & (rows < len(maps))
        return np.where(known[:, None], apply(maps[np.where(known, rows, 0)], straight), np.nan)

    frames = video.indices_at(times)
    now, after = through(frames), through(np.where(frames < 0, -1, video.indices_at(video.ends[frames])))
    share = (times - video.times[frames]) / (video.ends[frames] - video.times[frames])
    return np.where(np.isfinite(after), now + share[:, None] * (after - now), now)


def outline_in_video(session: Session, surface: Surface, frame: int, size: tuple[float, float]) -> np.ndarray:
    """The edge of a picture of `size`, as points in a frame's pixels. NaN where the frame was not mapped."""
    from gazekin.core.methods.surface import apply

    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * size
    edge = np.vstack([np.linspace(corners[side], corners[side + 1], 12) for side in range(4)])
    maps, row = homographies(session, surface), frame - surface.first_frame
    if not (0 <= row < len(maps) and np.isfinite(maps[row]).all()):
        return np.full(edge.shape, np.nan)
    straight, lens = apply(np.linalg.inv(maps[row]), edge), surface.lens
    if lens is None:
        return straight
    pixels = lens.project(
        np.column_stack([np.ones(len(edge)), ((lens.cx, lens.cy) - straight) / (lens.fx, lens.fy)])
    )
    # Far outside the frame a lens model folds back on itself.
    return np.where(
        np.abs(undistorted(lens, pixels) - straight).max(axis=1, keepdims=True) < 2, pixels, np.nan
    )


def mapped_time(session: Session, trial: Trial) -> IntervalSet:
    """When gaze can be placed on a trial's stimulus. The rest of the trial is lost data."""
    whole, surface = IntervalSet.of([(trial.start, trial.end)]), surface_of(session, trial)
    if surface is None:
        return whole
    if (entry := _video_of(session, surface)) is None:
        return IntervalSet.of()
    video = session.video(entry)
    frames = surface.first_frame + np.flatnonzero(np.isfinite(homographies(session, surface)[:, 0, 0]))
    return whole & IntervalSet.covering(video.times[frames], video.ends[frames])


def stimulus_px_per_deg(session: Session, trial: Trial) -> float | None:
    """Pixels of a trial's picture in one degree, where that is known."""
    if surface := surface_of(session, trial):
        return surface.px_per_deg
    screen, size = session.screen, stimulus_size(session, trial)
    if screen is None or not screen.measured:
        return None
    return screen.px_per_deg * (size[0] / trial.box[2] if size and trial.box else 1)
