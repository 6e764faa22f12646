"""What Pupil Capture's recordings and Pupil Player's exports share."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gazekin.core.data.geometry import Lens, from_camera_axes
from gazekin.core.data.tier import FIXATIONS
from gazekin.core.formats.draft import Draft, read_json
from gazekin.core.formats.wearable import lenses, parts

MIN_CONFIDENCE = 0.6
"""Below this a sample counts as lost, as in Pupil Player."""
RIGHT_EYE = 0
VIDEO_SUFFIXES = (".mp4", ".mkv", ".avi", ".mjpeg")


@dataclass(frozen=True)
class Gaze:
    """Samples as Pupil keeps them: places from the bottom left, and millimetres in the camera's axes."""

    stamps: np.ndarray
    confidence: np.ndarray
    places: np.ndarray
    points: np.ndarray
    origins: np.ndarray
    """Samples × (left, right) × 3, as are the directions."""
    directions: np.ndarray


def add_gaze(draft: Draft, gaze: Gaze, size: parts.Size | None) -> None:
    timing, lost = draft.timing(gaze.stamps, "gaze"), gaze.confidence < MIN_CONFIDENCE
    fractions = from_top_left(gaze.places)
    for values in (fractions, gaze.origins, gaze.directions):
        values[lost] = np.nan
    parts.add_gaze_fractions(draft, timing, fractions, size)
    with draft.optional("eye rays"):
        parts.add_eye_rays(draft, timing, gaze.origins, gaze.directions)
    typical = _typical_lens(size) if size else lenses.CORE
    some = slice(None, None, len(fractions) // lenses.FIT_SAMPLES + 1)
    lenses.stand_in(draft, typical, fractions[some] * typical.size, from_camera_axes(gaze.points[some]))


def _typical_lens(size: parts.Size) -> Lens:
    width, height = size
    focal = lenses.CORE.fx * width / lenses.CORE.width_px
    return lenses.PUPIL.get(size) or Lens(*size, focal, focal, width / 2, height / 2, lenses.CORE.distortion)


def from_top_left(places: np.ndarray) -> np.ndarray:
    return places * (1, -1) + (0, 1)


def add_fixations(
    draft: Draft, starts: np.ndarray, durations_ms: np.ndarray, places: np.ndarray, size: parts.Size | None
) -> None:
    pixels = from_top_left(places) * (size or 1)
    draft.add_tier(FIXATIONS, starts, starts + durations_ms / 1000, "fixation", pixels)


def add_pupils(draft: Draft, rows: np.ndarray) -> None:
    """`rows` holds stamp, eye, confidence, diameter in pixels and diameter in mm, from either detector.

    The two eye cameras run freely, so the eye with fewer samples is paired with the other's by time.
    """
    column, unit = (4, "mm") if (rows[:, 4] > 0).any() else (3, "px")
    rows = rows[np.isfinite(rows[:, column])]
    rows[rows[:, 2] < MIN_CONFIDENCE, column] = np.nan
    eyes = [rows[(rows[:, 1] == RIGHT_EYE) == right] for right in (False, True)]
    timings = [draft.timing(eye[:, 0], f"pupil {name}") for eye, name in zip(eyes, parts.EYES, strict=True)]
    times = max((timing.times for timing in timings), key=len)
    sizes = [
        parts.paired(times, timing.times, eye[timing.order, column])
        for timing, eye in zip(timings, eyes, strict=True)
    ]
    parts.add_pupils(draft, replace(timings[0], times=times, order=slice(None)), np.column_stack(sizes), unit)


def _read_lens(draft: Draft, folder: Path, size: parts.Size | None) -> None:
    """The lens for the video's size. Without a video, a file that knows only one size tells it."""
    import msgpack

    with draft.optional("lens model"):
        stored = msgpack.unpackb((folder / "world.intrinsics").read_bytes(), strict_map_key=False)
        cameras = [each for each in stored.values() if isinstance(each, dict)]
        cameras = [each for each in cameras if size in (None, tuple(each["resolution"]))]
        if len(cameras) == 1 and cameras[0].get("cam_type") != "dummy":
            camera = cameras[0]
            matrix, distortion = camera["camera_matrix"], camera["dist_coefs"]
            draft.lens = Lens.from_matrix(camera["resolution"], matrix, distortion, camera["cam_type"])


def picture_size(draft: Draft, folder: Path) -> parts.Size | None:
    """The scene camera's size, from the video that the draft has or else from the recording's lens."""
    size = parts.video_size(draft, draft.videos[0].paths[0]) if draft.videos else None
    _read_lens(draft, folder, size)
    return (draft.lens.width_px, draft.lens.height_px) if draft.lens else size


def video_named(stem: Path) -> Path:
    paths = [stem.with_name(stem.name + suffix) for suffix in VIDEO_SUFFIXES]
    return next((path for path in paths if path.is_file()), paths[0])


def add_exported_video(draft: Draft, folder: Path) -> None:
    """The video of an export, which starts at the first exported frame."""
    saved = folder / "world_timestamps.npy"
    if saved.is_file():
        stamps = np.load(saved)
    else:
        table = parts.table_at(draft, folder / "world_timestamps.csv", "timestamps [seconds]")
        stamps = table.numbers("timestamps [seconds]")
    parts.add_video(draft, [(video_named(folder / "world"), stamps)])


def read_epoch(draft: Draft, folder: Path) -> None:
    info = read_json(folder / "info.player.json", draft.warnings)
    if draft.zero is not None and {"start_time_synced_s", "start_time_system_s"} <= set(info):
        draft.epoch_ns = round((draft.zero - info["start_time_synced_s"] + info["start_time_system_s"]) * 1e9)
    draft.private["computer"] = info.get("system_info", "")
