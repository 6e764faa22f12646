"""What the recordings of all glasses have in common. Vectors arrive in OpenCV's camera axes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.data.geometry import from_camera_axes
from gazekin.core.data.recording import VideoSource
from gazekin.core.data.stream import EYE_RAY_CHANNELS, EYE_RAY_UNITS, IMU_CHANNELS, IMU_UNITS
from gazekin.core.errors import ReadError
from gazekin.core.formats.base import Candidate
from gazekin.core.formats.columns import EYES, gaze_streams, pupil_streams
from gazekin.core.formats.draft import Draft
from gazekin.core.formats.text import TextTable, has_columns, read_table
from gazekin.core.formats.timestamps import Timing
from gazekin.core.methods.kinematics import ANGLES, BLOCK, normalised

NO_POINT = (np.nan, np.nan)
NO_VECTOR = (np.nan, np.nan, np.nan)

Size = tuple[int, int]
Point = tuple[float, float]
Vector = tuple[float, float, float]


def folder_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def is_main(path: Path, name: str) -> bool:
    """Whether a path is a recording's folder or its main file, so that the files around belong to it.

    A main file that was renamed may share its folder with other recordings, and is read alone.
    """
    return path.is_dir() or path.name.lower().removesuffix(".gz") == name.lower()


def beside(folder: Path, name: str) -> Path:
    """A file of a recording, or its gzipped copy."""
    zipped = folder / f"{name}.gz"
    return zipped if zipped.is_file() and not (folder / name).exists() else folder / name


def holds_table(candidate: Candidate, name: str, *columns: str) -> bool:
    """Whether this is a table with some columns, or a folder that has it under a name."""
    table = Candidate(beside(candidate.path, name)) if candidate.is_folder else candidate
    return table.path.is_file() and has_columns(table, *columns)


def table_at(draft: Draft, path: Path, *header: str, **options: Any) -> TextTable:
    table = read_table(path, header, **options)
    draft.warnings += table.warnings
    return table


def gathered(samples: Iterable[tuple[float, tuple[float, ...]]], width: int) -> tuple[np.ndarray, np.ndarray]:
    """Stamps and single-precision values, from a (stamp, values) pair for each sample."""
    rows = np.fromiter(samples, np.dtype([("stamp", float), ("values", np.float32, width)]))
    return rows["stamp"], rows["values"]


def add_gaze(draft: Draft, timing: Timing, points: np.ndarray, unit: str) -> None:
    draft.add(*gaze_streams(timing, {"": points}, unit, "camera"))


def add_gaze_fractions(draft: Draft, timing: Timing, fractions: np.ndarray, size: Size | None) -> None:
    """Gaze from the top left, in pixels where the picture's size is known."""
    add_gaze(draft, timing, fractions * (size or 1), "px" if size else "fraction")


def add_eye_rays(draft: Draft, timing: Timing, origins_mm: np.ndarray, directions: np.ndarray) -> None:
    """Both arrays are samples × (left, right) × 3."""
    rays = np.empty((len(directions), 2, 6), np.float32)
    for start in range(0, len(rays), BLOCK):
        rows = slice(start, start + BLOCK)
        rays[rows, :, :3] = from_camera_axes(origins_mm[rows]) / 1000
        rays[rows, :, 3:] = normalised(from_camera_axes(directions[rows]))
    if np.isfinite(rays).any():
        values = rays.reshape(-1, 12)
        draft.add(timing.stream("eye rays", "eye_rays", values, EYE_RAY_CHANNELS, EYE_RAY_UNITS, "head"))


def add_pupils(draft: Draft, timing: Timing, sizes: np.ndarray, unit: str = "mm") -> None:
    """`sizes` is samples × (left, right)."""
    if (sizes > 0).any():
        draft.streams += pupil_streams(timing, dict(zip(EYES, sizes.T, strict=True)), unit)


def add_imu(
    draft: Draft, timing: Timing, gyro: np.ndarray, accel: np.ndarray, angles: np.ndarray | None = None
) -> None:
    """Degrees a second and g, which reads +1 upwards at rest. `angles` are the head's yaw, pitch and roll."""
    columns = [from_camera_axes(gyro), from_camera_axes(accel)]
    channels, units = list(IMU_CHANNELS), list(IMU_UNITS)
    if angles is not None and np.isfinite(angles).any():
        columns, channels, units = [*columns, angles], [*channels, *ANGLES], [*units, *["deg"] * 3]
    draft.add(timing.stream("imu", "imu", np.hstack(columns, dtype=np.float32), channels, units, "head"))


def add_video(draft: Draft, parts: Sequence[tuple[Path, np.ndarray]]) -> None:
    """The scene video, from each part's file and frame stamps. A part that is lost leaves a gap."""
    sound = [(path, stamps) for path, stamps in parts if len(stamps) and video_size(draft, path)]
    if not sound:
        return
    if lost := [path.name for path, _ in parts if not path.is_file()]:
        draft.warnings.append(f"Parts of the scene video are absent and show as gaps: {', '.join(lost)}.")
    times = tuple(draft.timing(stamps, path.name).times for path, stamps in sound)
    draft.videos.append(VideoSource("egovideo", "ego", tuple(path for path, _ in sound), times))


def numbered_video(path: Path, played: np.ndarray, times: np.ndarray, frames: np.ndarray) -> VideoSource:
    """Each sample names its frame, so a frame starts with its first sample. Others keep their `played` pace."""
    inside = (frames >= 0) & (frames < len(played))
    numbers, firsts = np.unique(frames[inside].astype(int), return_index=True)
    offsets = np.interp(played, played[numbers], times[inside][firsts] - played[numbers])
    return VideoSource("egovideo", "ego", (path,), (played + offsets,))


def video_size(draft: Draft, path: Path) -> Size | None:
    """None for a video that is absent, or that a crash left unplayable: the gaze is still worth having."""
    from gazekin.core.data.video_index import open_container

    if not path.is_file():
        return None
    try:
        with open_container(path) as container:
            picture = container.streams.video[0]
            return picture.width, picture.height
    except (ReadError, IndexError):
        draft.warnings.append(f"{path.name} is damaged or unfinished, and was left out.")
        return None


def paired(times: np.ndarray, other_times: np.ndarray, other: np.ndarray) -> np.ndarray:
    """A second sensor's samples (in order of time) at the nearest `times`. NaN where it has none near."""
    if len(other_times) < 2:
        return np.full((len(times), *other.shape[1:]), np.nan)
    steps = np.diff(other_times)
    nearest = np.searchsorted(other_times[:-1] + steps / 2, times)
    values = other[nearest].astype(float)
    values[np.abs(other_times[nearest] - times) > 1.5 * np.median(steps)] = np.nan
    return values
