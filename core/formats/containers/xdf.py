"""XDF files, as Lab Streaming Layer's recorder writes them."""

from __future__ import annotations

import gzip
import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.data.stream import Stream
from gazekin.core.formats.base import Candidate
from gazekin.core.formats.columns import gaze_streams, pupil_streams
from gazekin.core.formats.draft import Draft, declare, distinct
from gazekin.core.formats.tables import mapped_streams, propose
from gazekin.core.formats.tables.names import gaze_unit
from gazekin.core.formats.text import MAX_BYTES
from gazekin.core.formats.timestamps import Timing, cut_short
from gazekin.core.formats.wearable.pupil_capture import MIN_CONFIDENCE, from_top_left
from gazekin.core.progress import Cancelled


@dataclass(frozen=True)
class Channel:
    """What a stream's header says of one channel. All but the label and unit are in lower case."""

    label: str
    unit: str
    type: str
    eye: str


def recognises(candidate: Candidate) -> bool:
    return not candidate.is_folder and (
        candidate.head[:4] == b"XDF:" or candidate.suffix in (".xdf", ".xdfz")
    )


def fill(draft: Draft) -> None:
    loaded = _load(draft)
    names = distinct([_text(each["info"], "name") or "stream" for each in loaded])
    firsts = [each["time_stamps"][0] for each in loaded if len(each["time_stamps"])]
    for name, each in zip(names, loaded, strict=True):
        if not len(each["time_stamps"]):
            draft.warnings.append(f"The stream '{name}' has no samples.")
        elif not _is_markers(each["info"]):
            add_samples(draft, name, each)
    for name, each in zip(names, loaded, strict=True):
        if _is_markers(each["info"]):
            labels = [" ".join(map(str, row)) for row in each["time_series"]]
            draft.add_tier(name, each["time_stamps"], None, labels)
    if firsts and any("footer" not in each for each in loaded):
        end = max(each["time_stamps"][-1] for each in loaded if len(each["time_stamps"]))
        draft.warnings.append(cut_short(draft.source.name, float(end - min(firsts))))


def _load(draft: Draft) -> list[dict[str, Any]]:
    """Clock offsets are applied. Dejittering is not: it would close gaps of several seconds."""
    import pyxdf

    data = _whole_chunks(draft)
    size, stops = len(data.getbuffer()), list[Cancelled]()

    def report(values: Any, stamps: Any, header: Any, number: int) -> tuple[Any, Any, Any]:
        try:
            draft.progress(0.1 + 0.8 * data.tell() / size, "Reading streams")
        except Cancelled as stop:  # the library would take it for damage, and carry on
            stops.append(stop)
            data.seek(size)
        return values, stamps, header

    with _complaints() as complaints:
        streams, _ = pyxdf.load_xdf(data, on_chunk=report, dejitter_timestamps=False)
    if stops:
        raise stops[0]
    if complaints:
        draft.warnings.append(f"Parts of it are damaged, and were skipped: {complaints[0]}")
    return list(streams)


def _whole_chunks(draft: Draft) -> io.BytesIO:
    """The file up to the end of its last whole chunk. The library fails on some kinds of broken end."""
    data = io.BytesIO()
    with _open(draft.source) as file:
        try:
            while block := file.read1(2**20):
                data.write(block)
                draft.progress(min(0.1, 0.1 * data.tell() / draft.source.stat().st_size), "Reading streams")
                if data.tell() > MAX_BYTES:
                    raise ValueError(f"it holds over {MAX_BYTES >> 30} GB")
        except EOFError:
            pass  # reported through the streams' missing footers
    with data.getbuffer() as raw:
        if raw[:4] != b"XDF:":
            raise ValueError("it does not start as an XDF file does")
        end, size = 4, len(raw)
        while end < size and raw[end] in (1, 4, 8):
            length = 1 + raw[end] + int.from_bytes(raw[end + 1 : end + 1 + raw[end]], "little")
            if end + length > size or length < 3 + raw[end]:
                break
            end += length
    if size - end < 2**20:  # more than that is damage in the middle, which the library can skip
        data.truncate(end)
    data.seek(0)
    return data


def _open(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() in (".xdfz", ".gz") else path.open("rb")


@contextmanager
def _complaints() -> Iterator[list[str]]:
    """The library's errors, which would otherwise go to the terminal."""
    messages: list[str] = []

    class Listener(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.levelno >= logging.ERROR:
                messages.append(record.getMessage())

    listener = Listener()
    logging.getLogger("pyxdf").addHandler(listener)
    try:
        yield messages
    finally:
        logging.getLogger("pyxdf").removeHandler(listener)


def _children(element: Any, name: str) -> list[Any]:
    return list(element.get(name) or []) if isinstance(element, dict) else []


def _text(element: Any, name: str) -> str:
    return next((each.strip() for each in _children(element, name) if isinstance(each, str)), "")


def _is_markers(info: dict[str, Any]) -> bool:
    irregular = float(_text(info, "nominal_srate") or 0) == 0
    return _text(info, "channel_format") == "string" or (
        irregular and _text(info, "type").lower() == "markers"
    )


def _channels(info: dict[str, Any], count: int) -> list[Channel]:
    groups = [group for desc in _children(info, "desc") for group in _children(desc, "channels")]
    listed = ([each for group in groups for each in _children(group, "channel")] + [None] * count)[:count]
    labels = distinct([_text(each, "label") or f"channel {place}" for place, each in enumerate(listed, 1)])
    return [
        Channel(label, _text(each, "unit"), _text(each, "type").lower(), _text(each, "eye").lower())
        for label, each in zip(labels, listed, strict=True)
    ]


def add_samples(draft: Draft, name: str, loaded: dict[str, Any]) -> None:
    values, kind = loaded["time_series"], _text(loaded["info"], "type").lower()
    channels = _channels(loaded["info"], values.shape[1])
    # Samples arrive in their true order even when their stamps jitter past each other.
    timing = replace(draft.timing(loaded["time_stamps"], name), order=slice(None))
    streams = _described_gaze(draft, timing, values, channels, kind) or _named(
        draft, timing, values, channels
    )
    if not streams:
        labels, units = [each.label for each in channels], [each.unit for each in channels]
        streams = [timing.stream(name, "body" if kind == "mocap" else "signal", values, labels, units)]
    for stream in streams:
        taken = [each.name for each in draft.streams] + ["gaze"] * (stream.kind != "gaze")
        wanted = f"{name} {stream.name}" if stream.name in taken else stream.name
        draft.add(replace(stream, name=distinct([*taken, wanted])[-1]))


def _described_gaze(
    draft: Draft, timing: Timing, values: np.ndarray, channels: list[Channel], kind: str
) -> list[Stream]:
    """Gaze from channels typed as XDF's conventions ask, or labelled x and y in a stream of gaze."""
    places: dict[str, dict[str, int]] = {}
    for column, channel in enumerate(channels):
        label = channel.label.lower() if kind == "gaze" else ""
        if axis := re.fullmatch("screen([xy])", channel.type) or re.fullmatch("(?:norm_pos_)?([xy])", label):
            eye = channel.eye if channel.eye in ("left", "right") else ""
            places.setdefault(eye, {}).setdefault(axis[1], column)
    pairs = {eye: [axes["x"], axes["y"]] for eye, axes in places.items() if len(axes) == 2}
    if not pairs:
        return []
    eyes = {eye: values[:, columns].astype(float) for eye, columns in pairs.items()}
    first, labels = channels[next(iter(pairs.values()))[0]], [each.label for each in channels]
    unit, frame = gaze_unit(first.unit), ""
    if first.label == "norm_pos_x":  # Pupil Capture's relay
        eyes, unit, frame = {eye: from_top_left(xy) for eye, xy in eyes.items()}, "fraction", "camera"
        for xy in eyes.values() if "confidence" in labels else ():
            xy[values[:, labels.index("confidence")] < MIN_CONFIDENCE] = np.nan
    if not unit:
        draft.warnings.append(f"The gaze channel '{first.label}' states no unit that Gazekin knows.")
    used = {column for columns in pairs.values() for column in columns}
    return gaze_streams(timing, eyes, unit, frame) + _rest_of_gaze(timing, values, channels, used)


def _rest_of_gaze(
    timing: Timing, values: np.ndarray, channels: list[Channel], used: set[int]
) -> list[Stream]:
    sized = [column for column, each in enumerate(channels) if each.type in ("diameter", "pupildiameter")]
    sized = [column for column in sized if channels[column].unit == channels[sized[-1]].unit]
    sizes = {channels[column].label: values[:, column].astype(float) for column in sized}
    streams = pupil_streams(timing, sizes, channels[sized[0]].unit if sized else "")
    if rest := [column for column in range(len(channels)) if column not in used and column not in sized]:
        labels, units = (
            [channels[column].label for column in rest],
            [channels[column].unit for column in rest],
        )
        streams.append(timing.stream("gaze details", "signal", values[:, rest], labels, units))
    return streams


def _named(draft: Draft, timing: Timing, values: np.ndarray, channels: list[Channel]) -> list[Stream]:
    """Streams for channels that are named as a table's columns would be, such as `gaze_x_deg`."""
    labels = [each.label for each in channels]
    proposal = propose(labels, [each.unit for each in channels])
    mapping = proposal.without_guesses()
    if not any(column.role not in ("signal", "ignore", "label") for column in mapping.columns.values()):
        return []
    draft.warnings += [*proposal.notes, *(f"{reason}." for reason in proposal.doubts.values())]
    return mapped_streams(mapping, timing.times, dict(zip(labels, values.T, strict=True)))


FORMAT = declare("XDF", recognises, fill)
