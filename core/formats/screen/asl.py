"""ASL Eye-Trac `.eyd` and `.ehd`: a text header that lists the fields, then binary records."""

from __future__ import annotations

import re
import struct
from pathlib import Path

import numpy as np

from gazekin.core.data.geometry import Screen
from gazekin.core.data.recording import Recording
from gazekin.core.data.stream import Stream
from gazekin.core.errors import ReadError
from gazekin.core.formats.base import Candidate, Format, bare_name
from gazekin.core.formats.columns import gaze_streams, label_tier, pupil_streams
from gazekin.core.formats.text import decode, read_blocks
from gazekin.core.formats.timestamps import Timing, cut_short
from gazekin.core.progress import Progress, silent

NAME = "ASL"
SCENE = Screen(261, 240)
"""The tracker's own grid over the scene, which stands in for pixels."""

_RECORD_MARK, _SEGMENT_MARK = 0xFA, 0xFB
_SEGMENT = struct.Struct("<B7I")
"""An entry of the directory: mark, number, address, first frame, last frame, two unused, count of records."""
_FOUND = {"": 0b110000, "left": 0b110000, "right": 0b001100}
"""The status bits for reflection and pupil found."""
_TYPES = {"byte": "u1", "uint16": "<u2", "int16": "<i2", "uint32": "<u4", "int32": "<i4", "single": "<f4"}
_FIELD = re.compile(r"^(\w+) +(\d+) +(\w+) +\d+ *([\d.,]*)\s*$", re.M)


def recognises(candidate: Candidate) -> bool:
    return candidate.suffix in (".eyd", ".ehd") and b"[File_Description]" in candidate.head[:200]


def read(path: Path, progress: Progress = silent) -> list[Recording]:
    warnings: list[str] = []
    data = b"".join(read_blocks(path, warnings))
    opening = re.search(rb"\[Segment_Data\]\r?\n", data)
    header = decode(data[: opening.start()]).partition("<?xml")[0] if opening else ""
    fields = [field for field in _FIELD.findall(header) if field[2].lower() in _TYPES]
    rate, size = _setting(header, "Update_Rate(Hz)"), _setting(header, "Total_Bytes_Per_Record")
    try:
        names, places, types, scales = zip(*fields, strict=True)
        formats, offsets = [_TYPES[each.lower()] for each in types], [int(place) - 1 for place in places]
        layout = np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
        factors = {
            name: float(scale.replace(",", ".") or 0) or 1.0
            for name, scale in zip(names, scales, strict=True)
        }
    except ValueError as error:
        raise ReadError(
            path, "Its header does not describe its records", "Copy it again from the tracker."
        ) from error
    segments = _segments(data, opening.end() if opening else 0, layout)
    if not segments or not rate:
        raise ReadError(path, "It holds no samples at a stated rate", "Check that the recording was started.")
    records = np.concatenate(segments)
    first_frames = _first_frames(data, header)
    timing = Timing(_frames(segments, first_frames) / rate, slice(None), 0)
    if len(first_frames) != len(segments):
        warnings.append(cut_short(path.name, timing.times[-1]))
    if "overtime_count" in names and (skipped := int(records["overtime_count"].sum())):
        warnings.append(f"The tracker skipped {skipped:,} frames, which are gaps.")
    warnings.append("Gaze is in the tracker's units, which are shown as pixels of a 261 × 240 screen.")
    columns = {name: records[name] * factors[name] for name in names}
    codes = {"XDAT": columns.pop("XDAT", None), "marks": columns.pop("mark_value", None)}
    tiers = [
        label_tier(name, timing, np.where(code > 0, code.astype(int).astype(str), "").astype(object))
        for name, code in codes.items()
        if code is not None and code.any()
    ]
    streams = tuple(_streams(timing, columns))
    return [
        Recording(
            bare_name(path), path, NAME, streams, tiers=tuple(tiers), screen=SCENE, warnings=tuple(warnings)
        )
    ]


def _setting(header: str, name: str) -> int:
    found = re.search(rf"{re.escape(name)}: *(\d{{1,9}})", header)
    return int(found[1]) if found else 0


def _segments(data: bytes, start: int, layout: np.dtype) -> list[np.ndarray]:
    """Runs of records. A record of 0xFE follows each, and the directory comes after the last."""
    count = (len(data) - start) // layout.itemsize
    marks = np.frombuffer(data, np.uint8, count * layout.itemsize, start)[:: layout.itemsize]
    marks = marks[: np.argmin(np.r_[np.isin(marks, (_RECORD_MARK, 0xFE)), False])]
    edges = np.flatnonzero(np.diff(np.r_[False, marks == _RECORD_MARK, False])).reshape(-1, 2)
    records = np.frombuffer(data, layout, count, start)
    return [records[first:stop] for first, stop in edges]


def _first_frames(data: bytes, header: str) -> list[int]:
    start = _setting(header, "Segment_Directory_Start_Address")
    directory = data[start : start + _SEGMENT.size * _setting(header, "User_Recorded_Segments")]
    entries = _SEGMENT.iter_unpack(directory[: len(directory) - len(directory) % _SEGMENT.size])
    return [entry[3] for entry in entries if entry[0] == _SEGMENT_MARK]


def _frames(segments: list[np.ndarray], first_frames: list[int]) -> np.ndarray:
    """Each record's camera frame. An overtime counts the frames that were missed before a record."""
    frames: list[np.ndarray] = []
    for number, records in enumerate(segments):
        missed = records["overtime_count"] if "overtime_count" in (records.dtype.names or ()) else 0
        start = first_frames[number] - first_frames[0] if number < len(first_frames) else 0
        start = max(start, frames[-1][-1] + 1) if frames else 0
        frames.append(start + np.arange(len(records)) + np.cumsum(missed, dtype=np.int64))
    return np.concatenate(frames)


def _streams(timing: Timing, columns: dict[str, np.ndarray]) -> list[Stream]:
    status = columns.pop("status", np.full(len(timing.times), 0xFF)).astype(int)
    eyes, pupils = {}, {}
    for eye, found in _FOUND.items():
        prefix = f"{eye}_" if eye else ""
        x, y, size = (f"{prefix}{name}" for name in ("horz_gaze_coord", "vert_gaze_coord", "pupil_diam"))
        if x in columns and y in columns:
            eyes[eye] = np.column_stack([columns.pop(x), columns.pop(y)])
            eyes[eye][status & found != found] = np.nan
        if size in columns:
            pupils[eye] = columns.pop(size)
    bookkeeping = ("start_of_record", "overtime_count")
    others = {name: values for name, values in columns.items() if name not in bookkeeping and values.any()}
    streams = [*gaze_streams(timing, eyes, "px", "screen"), *pupil_streams(timing, pupils, "")]
    if others:
        streams.append(
            timing.stream("signals", "signal", np.column_stack(list(others.values())), list(others), "")
        )
    return streams


FORMAT = Format(NAME, recognises, read)
