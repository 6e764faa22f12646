"""Tobii Pro Glasses 2 recordings, as they lie on the SD card."""

from __future__ import annotations

import struct
from array import array
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from gazekin.core.data.recording import VideoSource
from gazekin.core.data.tier import MESSAGES
from gazekin.core.formats.base import Candidate, in_natural_order, open_bytes
from gazekin.core.formats.draft import Draft, declare, read_json, unix_ns
from gazekin.core.formats.wearable import lenses, parts, tobii
from gazekin.core.formats.wearable.parts import Point, Vector

MAIN = "livedata.json"
_CAMERA_RECORD = 300
_WIDTHS = {"gp": 2, "gp3": 3, "pc": 3, "gd": 3, "pd": 1, "gy": 3, "ac": 3, "vts": 1}
_GAZE = ("gp", "gp3", "pcleft", "gdleft", "pdleft", "pcright", "gdright", "pdright")


class _Line(msgspec.Struct, gc=False):
    ts: int
    s: int = 0
    eye: str = ""
    gp: Point | None = None
    gp3: Vector | None = None
    pc: Vector | None = None
    gd: Vector | None = None
    pd: float | None = None
    gy: Vector | None = None
    ac: Vector | None = None
    vts: float | None = None
    dir: str = ""
    sig: int | None = None
    type: Any = None
    tag: Any = ""


@dataclass(frozen=True)
class _Segment:
    """Each sensor's rows hold the stamp, then its values, in order of time."""

    folder: Path
    sensors: dict[str, np.ndarray]
    events: list[tuple[int, str]]

    def gaze(self) -> np.ndarray:
        """A row for each 2D sample. The lines of one sample share their stamp."""
        stamps = self.sensors["gp"][:, 0]
        columns = [self.sensors["gp"]]
        for name in _GAZE[1:]:
            rows = np.vstack([self.sensors[name], np.full(self.sensors[name].shape[1], np.nan)])
            found = rows[np.searchsorted(rows[:-1, 0], stamps)]
            columns.append(np.where(found[:, :1] == stamps[:, None], found[:, 1:], np.nan))
        return np.hstack(columns)

    def video_start(self) -> float | None:
        ties = self.sensors["vts"]
        starts = (ties[:, 0] - ties[:, 1])[np.isfinite(ties[:, 1])]
        return float(starts[0]) if len(starts) else None


def recognises(candidate: Candidate) -> bool:
    if candidate.is_folder:
        return bool(_segment_files(candidate.path))
    if candidate.path.name == "recording.json":
        return bool(_segment_files(candidate.path.parent))
    return candidate.head.lstrip().startswith(b'{"ts":') and b'"s":' in candidate.head[:100]


def _segment_files(folder: Path) -> list[Path]:
    folders = [folder, *in_natural_order(list(folder.glob("segments/*")))]
    return [path for path in (parts.beside(each, MAIN) for each in folders) if path.is_file()]


def fill(draft: Draft) -> None:
    folder, draft.per_second, mount = parts.folder_of(draft.source).resolve(), 1e6, tobii.Mount()
    whole = draft.source.name == "recording.json" or parts.is_main(draft.source, MAIN)
    if whole and folder.parent.name == "segments":
        folder = folder.parent.parent
    segments = [_segment(draft, path) for path in (_segment_files(folder) if whole else [draft.source])]
    rows = np.vstack([segment.gaze() for segment in segments])
    timing = draft.timing(rows[:, 0], "gaze")
    if whole:
        with draft.optional("lens model"):
            mount = tobii.use_calibration(draft, _calibration(parts.beside(segments[0].folder, "et.tslv")))
        with draft.optional("scene video"):
            _video(draft, segments)
        _describe(draft, folder, segments[0])
    tobii.add_gaze(draft, timing, rows[:, 1:], mount, lenses.GLASSES_2)
    with draft.optional("IMU"):
        gyro, accel = (np.vstack([segment.sensors[name] for segment in segments]) for name in ("gy", "ac"))
        # This accelerometer reports gravity, where others report the force that holds the head up.
        force = -parts.paired(gyro[:, 0], accel[:, 0], accel[:, 1:]) / tobii.STANDARD_GRAVITY
        parts.add_imu(draft, draft.timing(gyro[:, 0], "imu"), mount.turn(gyro[:, 1:]), mount.turn(force))
    events = [event for segment in segments for event in segment.events]
    draft.add_tier(MESSAGES, [stamp for stamp, _ in events], None, [label for _, label in events])


def _segment(draft: Draft, path: Path) -> _Segment:
    numbers: dict[str, array[float]] = defaultdict(lambda: array("d"))
    events = []
    for line in tobii.read_lines(draft, path, _Line):
        for name in _WIDTHS:
            if (value := getattr(line, name)) is not None:
                values = value if isinstance(value, tuple) else (value,)
                numbers[name + line.eye].extend((line.s, line.ts, *values))
                break
        else:
            if line.sig is not None:
                events.append((line.ts, f"sync {line.dir} {line.sig}"))
            elif line.type is not None:
                events.append((line.ts, f"{line.type} {line.tag}".strip()))
    sensors = {}
    for name in (*_GAZE, "gy", "ac", "vts"):
        rows = np.array(numbers.pop(name, ()), float)
        rows = rows.reshape(-1, 2 + _WIDTHS[name.removesuffix("left").removesuffix("right")])
        rows[rows[:, 0] != 0, 2:] = np.nan
        sensors[name] = rows[np.argsort(rows[:, 1], kind="stable"), 1:]
    return _Segment(path.parent, sensors, events)


def _calibration(path: Path) -> dict[str, Any]:
    """The camera's record, which comes early among records of type, status, length and padded contents."""
    with open_bytes(path) as file:
        data, at = file.read(2**16), 0
    while (header := struct.unpack_from("<hhI", data, at))[0] != _CAMERA_RECORD:
        at += 8 + -(-header[2] // 4) * 4
    values = struct.unpack_from("<4x23f2h", data, at + 8)
    return {
        "position": values[:3],
        "rotation": values[3:12],
        "focal-length": values[12:14],
        "principal-point": values[15:17],
        "radial-distortion": values[17:20],
        "tangential-distortion": values[20:22],
        "resolution": values[23:],
    }


def _video(draft: Draft, segments: list[_Segment]) -> None:
    from gazekin.core.data.video import Video

    filmed = [(segment.folder / "fullstream.mp4", segment.video_start()) for segment in segments]
    tied = [(path, start) for path, start in filmed if start is not None]
    if len(tied) == 1 and parts.video_size(draft, tied[0][0]):
        offset = float(draft.seconds(tied[0][1]))
        draft.videos.append(VideoSource("egovideo", "ego", (tied[0][0],), offset_s=offset))
        return
    frames = [Video(path).times if parts.video_size(draft, path) else np.empty(0) for path, _ in tied]
    parts.add_video(
        draft, [(path, start + times * 1e6) for (path, start), times in zip(tied, frames, strict=True)]
    )


def _describe(draft: Draft, folder: Path, first: _Segment) -> None:
    draft.epoch_ns = unix_ns(read_json(first.folder / "segment.json", draft.warnings).get("seg_t_start", ""))
    wearer = read_json(folder / "participant.json", draft.warnings).get("pa_info", {})
    draft.private["wearer"] = wearer.get("Name", "")
    draft.private["serial number"] = read_json(folder / "sysinfo.json", draft.warnings).get("hu_serial", "")


FORMAT = declare("Tobii Glasses 2", recognises, fill)
