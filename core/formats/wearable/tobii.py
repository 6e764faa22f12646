"""What Tobii Glasses 2 and 3 share: lines of JSON, axes with x left and y up, and the camera's model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from gazekin.core.data.geometry import Lens, from_camera_axes
from gazekin.core.formats.draft import Draft
from gazekin.core.formats.text import read_blocks
from gazekin.core.formats.timestamps import Timing
from gazekin.core.formats.wearable import lenses, parts

STANDARD_GRAVITY = 9.80665
LONGEST_LINE = 2**20

Line = TypeVar("Line")


@dataclass(frozen=True)
class Mount:
    """Where the scene camera sits on the glasses. Without a calibration it looks straight ahead."""

    rotation: Any = ((-1, 0, 0), (0, -1, 0), (0, 0, 1))
    position_mm: Any = (0, 0, 0)

    def turn(self, vectors: np.ndarray) -> np.ndarray:
        """Directions in the glasses' axes, restated in the camera's."""
        return vectors @ np.reshape(self.rotation, (3, 3)).T

    def place(self, points: np.ndarray) -> np.ndarray:
        return self.turn(points - self.position_mm)


def use_calibration(draft: Draft, camera: Mapping[str, Any]) -> Mount:
    """Give the draft its lens. `camera` is laid out as in `recording.g3`."""
    (k1, k2, k3), (p1, p2) = camera["radial-distortion"][:3], camera["tangential-distortion"][:2]
    (width, height), (fx, fy), (cx, cy) = (
        camera["resolution"],
        camera["focal-length"],
        camera["principal-point"],
    )
    mount = Mount(np.reshape(camera["rotation"], (3, 3)), np.reshape(camera["position"], 3))
    draft.lens = Lens(int(width), int(height), fx, fy, cx, cy, (k1, k2, p1, p2, k3))
    return mount


def add_gaze(draft: Draft, timing: Timing, rows: np.ndarray, mount: Mount, typical: Lens) -> None:
    """`rows` holds 2D gaze, 3D gaze, and the origin, direction and pupil size of the left and right eye."""
    lens, eyes = draft.lens or typical, rows[:, 5:].reshape(-1, 2, 7)
    size = parts.video_size(draft, draft.videos[0].paths[0]) if draft.videos else None
    fits = size in (None, lens.size)  # a video that was scaled afterwards no longer has the lens's pixels
    parts.add_gaze_fractions(draft, timing, rows[:, :2], (lens.width_px, lens.height_px) if fits else None)
    for eye in eyes.transpose(1, 0, 2):
        eye[:, :3], eye[:, 3:6] = mount.place(eye[:, :3]), mount.turn(eye[:, 3:6])
    parts.add_eye_rays(draft, timing, eyes[..., :3], eyes[..., 3:6])
    parts.add_pupils(draft, timing, eyes[..., 6])
    some = rows[:: len(rows) // lenses.FIT_SAMPLES + 1]
    lenses.stand_in(draft, typical, some[:, :2] * typical.size, from_camera_axes(mount.place(some[:, 2:5])))


def read_lines(draft: Draft, path: Path, kind: type[Line]) -> Iterator[Line]:
    """Each line that is whole. The others are counted in a warning."""
    decoder, rest, damaged = msgspec.json.Decoder(kind), b"", 0
    for block in _blocks(draft, path):
        whole, _, rest = (rest + block).rpartition(b"\n")
        if len(rest) > LONGEST_LINE:
            raise ValueError("it is not one record a line")
        try:
            lines = decoder.decode_lines(whole)
        except (msgspec.DecodeError, ValueError):
            decoded = [_line(decoder, line) for line in whole.splitlines() if line.strip()]
            lines = [line for line in decoded if line is not None]
            damaged += len(decoded) - len(lines)
        yield from lines
    if damaged:
        draft.warnings.append(
            f"{path.name}: {damaged:,} of its lines are cut short or damaged, and were left out."
        )


def _blocks(draft: Draft, path: Path) -> Iterator[bytes]:
    expected, done = path.stat().st_size * (8 if path.suffix == ".gz" else 1), 0
    for block in read_blocks(path, draft.warnings):
        done += len(block)
        draft.progress(min(done / expected, 1), f"Reading {path.name}")
        yield block
    yield b"\n"


def _line(decoder: msgspec.json.Decoder[Line], line: bytes) -> Line | None:
    try:
        return decoder.decode(line.removeprefix(b"\xef\xbb\xbf"))
    except (msgspec.DecodeError, ValueError):
        return None
