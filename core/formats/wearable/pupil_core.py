"""Pupil Core recordings as Pupil Capture writes them: `.pldata` files of msgpack records."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from gazekin.core.data.tier import BLINKS, MESSAGES
from gazekin.core.formats.base import Candidate, in_natural_order
from gazekin.core.formats.draft import Draft, check_size, declare
from gazekin.core.formats.timestamps import cut_short
from gazekin.core.formats.wearable import parts, pupil_capture
from gazekin.core.formats.wearable.parts import NO_POINT, NO_VECTOR, Point, Vector
from gazekin.core.methods import kinematics

LONGEST_BLINK_S = 1.0
_ROWS_AT_ONCE = 8192


class _Gaze(msgspec.Struct, gc=False):
    timestamp: float
    norm_pos: Point
    confidence: float = 1.0
    topic: str = ""
    gaze_point_3d: Vector | None = None
    eye_center_3d: Vector = NO_VECTOR
    gaze_normal_3d: Vector = NO_VECTOR
    eye_centers_3d: dict[Any, Vector] | None = None
    gaze_normals_3d: dict[Any, Vector] | None = None

    def values(self) -> tuple[float, ...]:
        """Confidence, place, 3D point, then the origin and direction of the left and right eye."""
        eyes = (*self._eye(1), *self._eye(0))
        return (self.confidence, *self.norm_pos, *(self.gaze_point_3d or NO_VECTOR), *eyes)

    def _eye(self, eye: int) -> tuple[float, ...]:
        if self.eye_centers_3d and self.gaze_normals_3d:
            key = eye if eye in self.eye_centers_3d else str(eye)
            return self.eye_centers_3d.get(key, NO_VECTOR) + self.gaze_normals_3d.get(key, NO_VECTOR)
        seen = self.topic.endswith(".1.") == (eye == 1)
        return self.eye_center_3d + self.gaze_normal_3d if seen else NO_VECTOR * 2


class _Pupil(msgspec.Struct, gc=False):
    timestamp: float
    id: int
    confidence: float
    diameter: float = np.nan
    diameter_3d: float = np.nan

    def row(self) -> tuple[float, ...]:
        return self.timestamp, self.id, self.confidence, self.diameter, self.diameter_3d


class _Odometry(msgspec.Struct, gc=False):
    timestamp: float
    position: Vector
    orientation: tuple[float, float, float, float]

    def row(self) -> tuple[float, ...]:
        return self.timestamp, *self.position, *self.orientation


class _Event(msgspec.Struct, gc=False):
    timestamp: float
    duration: float = 0.0
    label: Any = ""
    type: Any = ""
    id: Any = None
    norm_pos: Point = NO_POINT


Record = TypeVar("Record")


def recognises(candidate: Candidate) -> bool:
    path = candidate.path
    if not candidate.is_folder:
        return path.name == "info.player.json" or (
            path.suffix == ".pldata" and ("gaze" in path.name.lower() or b"gaze" in candidate.head[:8])
        )
    started = (path / "info.player.json").is_file() or (path / "info.csv").is_file()
    return len(list(path.glob("*gaze.pldata"))) == 1 or (started and any(path.glob("*.pldata")))


def fill(draft: Draft) -> None:
    folder = parts.folder_of(draft.source)
    if draft.source.suffix == ".pldata" and not parts.is_main(draft.source, "gaze.pldata"):
        pupil_capture.add_gaze(draft, _gaze(draft, [draft.source]), None)
        return
    gaze = _gaze(draft, _gaze_files(draft, folder))
    draft.timing(gaze.stamps, "gaze")  # starts the clock
    with draft.optional("scene video"):
        _video(draft, folder)
    size = pupil_capture.picture_size(draft, folder)
    with draft.optional("gaze"):
        pupil_capture.add_gaze(draft, gaze, size)
    with draft.optional("pupil size"):
        pupil_capture.add_pupils(draft, _rows(draft, _recorded_or_offline(folder), _Pupil, 5))
    with draft.optional("blinks"):
        _blinks(draft, folder / "blinks.pldata")
    with draft.optional("fixations"):
        _fixations(draft, folder, size)
    with draft.optional("annotations"):
        _annotations(draft, folder)
    if (folder / "odometry.pldata").is_file():
        with draft.optional("odometry"):
            _odometry(draft, folder / "odometry.pldata")
    pupil_capture.read_epoch(draft, folder)


def _filled(*paths: Path) -> list[Path]:
    return [path for path in paths if path.is_file() and path.stat().st_size]


def _records(draft: Draft, path: Path, kind: type[Record]) -> Iterator[Record]:
    import msgpack

    size, decoder, sound = path.stat().st_size, msgspec.msgpack.Decoder(kind), 0
    check_size(path, size // 20)
    with path.open("rb") as file:
        pairs = msgpack.Unpacker(file, use_list=False, read_size=2**20)
        record: Any = None
        try:
            for count, (_, payload) in enumerate(pairs):
                record = decoder.decode(payload)
                sound = pairs.tell()
                yield record
                if not count % _ROWS_AT_ONCE:
                    draft.progress(sound / size, f"Reading {path.name}")
        except (ValueError, TypeError, msgspec.DecodeError, msgpack.UnpackException):
            pass
    if sound < size:
        last = f" Its last stamp is {record.timestamp:.3f}." if record else ""
        draft.warnings.append(cut_short(path.name) + last)


def _rows(draft: Draft, paths: list[Path], kind: Any, width: int) -> np.ndarray:
    rows = (record.row() for path in paths for record in _records(draft, path, kind))
    return np.fromiter(rows, np.dtype((float, width)))


def _gaze_files(draft: Draft, folder: Path) -> list[Path]:
    """The gaze as recorded, or else the newest that Pupil Player mapped afterwards."""
    recorded = _filled(folder / "gaze.pldata") or _filled(*folder.glob("*gaze.pldata"))[:1]
    mapped = _filled(*folder.glob("offline_data/gaze-mappings/*.pldata"))
    mapped.sort(key=lambda path: (path.stat().st_mtime, path.name))
    chosen = recorded or mapped[-1:]
    if others := [path.name for path in mapped if path not in chosen]:
        draft.warnings.append(
            f"Gaze comes from {chosen[0].name}, not from {', '.join(others)}. "
            "To use gaze that was calibrated afterwards, export it from Pupil Player and import the export."
        )
    return chosen


def _recorded_or_offline(folder: Path) -> list[Path]:
    return _filled(folder / "pupil.pldata", folder / "offline_data" / "offline_pupil.pldata")[:1]


def _gaze(draft: Draft, paths: list[Path]) -> pupil_capture.Gaze:
    records = (record for path in paths for record in _records(draft, path, _Gaze))
    stamps, rows = parts.gathered(((record.timestamp, record.values()) for record in records), 18)
    eyes = rows[:, 6:].reshape(-1, 2, 6)
    return pupil_capture.Gaze(stamps, rows[:, 0], rows[:, 1:3], rows[:, 3:6], eyes[..., :3], eyes[..., 3:])


def _video(draft: Draft, folder: Path) -> None:
    timed = [
        folder / "world_timestamps.npy",
        *in_natural_order(list(folder.glob("world_[0-9]*_timestamps.npy"))),
    ]
    stems = {path: path.with_name(path.name.removesuffix("_timestamps.npy")) for path in _filled(*timed)}
    parts.add_video(draft, [(pupil_capture.video_named(stem), np.load(path)) for path, stem in stems.items()])
    exports = sorted(folder.glob("exports/*/world.mp4"), key=lambda path: path.stat().st_size)
    if exports and not draft.videos:
        pupil_capture.add_exported_video(draft, exports[-1].parent)
        draft.warnings.append(
            f"The scene video is absent, so that of export {exports[-1].parent.name} is shown, "
            "with whatever Pupil Player drew on it."
        )


def _blinks(draft: Draft, path: Path) -> None:
    """Capture reports a blink's onset and offset, each of them several times over."""
    events = list(_records(draft, path, _Event))
    changes = events[:1] + [event for before, event in pairwise(events) if event.type != before.type]
    spans = [(one.timestamp, other.timestamp) for one, other in pairwise(changes) if one.type == "onset"]
    blinks = np.array([span for span in spans if 0 < span[1] - span[0] <= LONGEST_BLINK_S]).reshape(-1, 2)
    draft.add_tier(BLINKS, blinks[:, 0], blinks[:, 1], "blink")


def _fixations(draft: Draft, folder: Path, size: parts.Size | None) -> None:
    """Capture repeats a fixation under one id while it grows, so the last report of each is kept."""
    for path in _filled(folder / "offline_data" / "fixations.pldata", folder / "fixations.pldata")[:1]:
        spans: dict[Any, tuple[float, ...]] = {}
        for event in _records(draft, path, _Event):
            key = event.timestamp if event.id is None else event.id
            start = spans[key][0] if key in spans else event.timestamp
            spans[key] = (start, (event.timestamp - start) * 1000 + event.duration, *event.norm_pos)
        rows = np.array(list(spans.values())).reshape(-1, 4)
        pupil_capture.add_fixations(draft, rows[:, 0], rows[:, 1], rows[:, 2:], size)


def _annotations(draft: Draft, folder: Path) -> None:
    """Player's file starts as a copy of Capture's, and has the later edits."""
    for path in _filled(folder / "annotation_player.pldata", folder / "annotation.pldata")[:1]:
        notes = list(_records(draft, path, _Event))
        starts, ends = [note.timestamp for note in notes], [note.timestamp + note.duration for note in notes]
        draft.add_tier(MESSAGES, starts, ends, [str(note.label) for note in notes])


def _odometry(draft: Draft, path: Path) -> None:
    """A tracking camera's pose. How it sits on the head is not recorded, so it stays in its own axes."""
    rows = _rows(draft, [path], _Odometry, 8)
    values = np.hstack([rows[:, 1:4], kinematics.continuous(rows[:, 4:])])
    channels = [f"odometry.{part}" for part in ("x", "y", "z", "qw", "qx", "qy", "qz")]
    units = ["m"] * 3 + ["quaternion"] * 4
    draft.add(draft.timing(rows[:, 0], "odometry").stream("odometry", "body", values, channels, units))


FORMAT = declare("Pupil Core", recognises, fill)
