"""Tobii Pro Glasses 3 recordings."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from gazekin.core.data.recording import VideoSource
from gazekin.core.data.tier import MESSAGES
from gazekin.core.formats.base import Candidate
from gazekin.core.formats.draft import Draft, declare, read_json, unix_ns
from gazekin.core.formats.wearable import lenses, parts, tobii
from gazekin.core.formats.wearable.parts import NO_POINT, NO_VECTOR, Point, Vector


class _Eye(msgspec.Struct, gc=False, frozen=True):
    gazeorigin: Vector = NO_VECTOR
    gazedirection: Vector = NO_VECTOR
    pupildiameter: float = np.nan


class _Data(msgspec.Struct, gc=False, frozen=True):
    gaze2d: Point = NO_POINT
    gaze3d: Vector = NO_VECTOR
    eyeleft: _Eye = _Eye()
    eyeright: _Eye = _Eye()
    gyroscope: Vector | None = None
    accelerometer: Vector = NO_VECTOR
    magnetometer: Vector | None = None


class _Sample(msgspec.Struct, gc=False):
    timestamp: float
    type: str = "gaze"
    data: _Data = _Data()

    def gaze(self) -> tuple[float, tuple[float, ...]]:
        left, right = self.data.eyeleft, self.data.eyeright
        return self.timestamp, (
            *(*self.data.gaze2d, *self.data.gaze3d),
            *(*left.gazeorigin, *left.gazedirection, left.pupildiameter),
            *(*right.gazeorigin, *right.gazedirection, right.pupildiameter),
        )


class _Event(msgspec.Struct):
    timestamp: float
    type: str
    data: dict[str, Any] = {}

    def label(self) -> str:
        if self.type == "syncport":
            return f"sync {self.data.get('direction')} {self.data.get('value')}"
        detail = json.dumps(self.data["object"], ensure_ascii=False) if self.data.get("object") else ""
        return f"{self.data.get('tag', self.type)} {detail}".strip()


def recognises(candidate: Candidate) -> bool:
    if candidate.is_folder:
        return parts.beside(candidate.path, "gazedata").is_file()
    start = candidate.head[:200].replace(b" ", b"")
    return candidate.suffix == ".g3" or (b'"type":"gaze"' in start and b'"timestamp":' in start)


def fill(draft: Draft) -> None:
    folder, draft.zero, mount = parts.folder_of(draft.source), 0.0, tobii.Mount()
    whole = draft.source.suffix == ".g3" or parts.is_main(draft.source, "gazedata")
    if whole:
        info = read_json(folder / "recording.g3", draft.warnings)
        draft.epoch_ns = unix_ns(info.get("created", ""))
        wearer = read_json(folder / info.get("meta-folder", "meta") / "participant", draft.warnings)
        draft.private["wearer"] = wearer.get("name", "")
        with draft.optional("lens model"):
            if camera := info.get("scenecamera", {}).get("camera-calibration"):
                mount = tobii.use_calibration(draft, camera)
        with draft.optional("scene video"):
            if parts.video_size(draft, folder / "scenevideo.mp4"):
                draft.videos.append(VideoSource("egovideo", "ego", (folder / "scenevideo.mp4",)))
    lines = tobii.read_lines(draft, parts.beside(folder, "gazedata") if whole else draft.source, _Sample)
    stamps, rows = parts.gathered((line.gaze() for line in lines if line.type == "gaze"), 19)
    tobii.add_gaze(draft, draft.timing(stamps, "gaze"), rows, mount, lenses.GLASSES_3)
    if whole:
        with draft.optional("IMU"):
            _imu(draft, parts.beside(folder, "imudata"), mount)
        with draft.optional("events"):
            events = list(tobii.read_lines(draft, parts.beside(folder, "eventdata"), _Event))
            draft.add_tier(
                MESSAGES, [each.timestamp for each in events], None, [each.label() for each in events]
            )


def _imu(draft: Draft, path: Path, mount: tobii.Mount) -> None:
    motion, field = [], []
    for line in tobii.read_lines(draft, path, _Sample):
        if line.data.gyroscope:
            motion.append((line.timestamp, *line.data.gyroscope, *line.data.accelerometer))
        if line.data.magnetometer:
            field.append((line.timestamp, *line.data.magnetometer))
    rows = np.array(motion).reshape(-1, 7)
    accel = mount.turn(rows[:, 4:]) / tobii.STANDARD_GRAVITY
    parts.add_imu(draft, draft.timing(rows[:, 0], "imu"), mount.turn(rows[:, 1:4]), accel)
    rows = np.array(field).reshape(-1, 4)
    timing = draft.timing(rows[:, 0], "magnetometer")
    draft.add(timing.stream("magnetometer", "signal", rows[:, 1:], ("x", "y", "z"), "µT"))


FORMAT = declare("Tobii Glasses 3", recognises, fill)
