"""The table of a video file's packets, which is what makes a frame number mean one exact picture."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.errors import ReadError
from gazekin.core.progress import Progress, silent

MAX_FRAMES = 20_000_000
MAX_PIXELS = 8192 * 8192
HIDDEN = -1
"""The frame number of a packet that is decoded but never shown, such as one trimmed by an edit list."""

_NO_STAMP = np.iinfo(np.int64).min
_BROADCAST = ("mpegts", "mpeg")
# Playlists are left out: they would make FFmpeg open other files and addresses.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,flv,ogg,mxf,dv,h264,hevc,m4v,mjpeg,nut"
_REMEDY = "Check that it plays in a media player, and that it was copied completely."


@dataclass(frozen=True)
class FileIndex:
    """One file. Arrays of packets are in decoding order, arrays of frames in the order shown."""

    stamps: np.ndarray  # per packet: the time stamp by which it is recognised after a seek
    frames: np.ndarray  # per packet: its frame number, or HIDDEN
    keys: np.ndarray  # the packets at which decoding can start
    key_seeks: np.ndarray  # per key: the time stamp to seek to
    times: np.ndarray  # per frame: seconds in the container
    width: int
    height: int
    turns: int  # quarter turns anticlockwise that put the picture upright
    origin: float  # the container time that a media player calls zero
    by_dts: bool  # whether `stamps` are decoding stamps, because the file has no others
    has_sound: bool

    @cached_property
    def packets(self) -> np.ndarray:
        """Per frame: its packet."""
        shown = np.flatnonzero(self.frames != HIDDEN)
        packets = np.empty(len(shown), np.int64)
        packets[self.frames[shown]] = shown
        return packets

    def cost(self, frame: int) -> int:
        """How many packets are decoded to reach a frame after a seek."""
        return max(1, int(self.packets[frame] - self.keys[self.key_before(frame)]) + 1)

    def key_before(self, frame: int) -> int:
        """The position in `keys` from which decoding reaches a frame."""
        key = int(np.searchsorted(self.keys, self.packets[frame], side="right")) - 1
        if key > 0 and self.frames[self.keys[key]] > frame:
            key -= 1  # an open GOP: the frame is stored after its keyframe but refers to earlier ones
        return max(key, 0)


def pack(indexes: Sequence[FileIndex]) -> dict[str, np.ndarray]:
    """Indexes as plain arrays."""
    return {
        f"{part}_{field.name}": np.atleast_1d(getattr(index, field.name))
        for part, index in enumerate(indexes)
        for field in fields(index)
    }


def unpack(arrays: Mapping[str, np.ndarray], parts: int) -> list[FileIndex]:
    """The reverse of `pack`."""

    def value(part: int, name: str, kind: Any) -> Any:
        array = np.asarray(arrays[f"{part}_{name}"])
        return array if kind == "np.ndarray" else array.item()

    return [
        FileIndex(*(value(part, field.name, field.type) for field in fields(FileIndex)))
        for part in range(parts)
    ]


def open_container(path: Path, quickly: bool = False) -> Any:
    """Open a local video file for reading.

    FFmpeg decodes a frame to learn about a stream. `quickly` spares an MP4 that, as its header says enough.
    """
    import av

    if not path.is_file():
        raise ReadError(path, "the video file is missing", "If it was moved, relink it.")
    options = {"protocol_whitelist": "file", "format_whitelist": _CONTAINERS}
    probing = {"skip_frame": "all"} if quickly and path.suffix.lower() in (".mp4", ".mov") else {}
    try:
        container = av.open(f"file:{path}", options=probing, container_options=options)
    except av.FFmpegError as error:
        raise ReadError(path, f"it is damaged or not a video ({error.strerror})", _REMEDY) from error
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise ReadError(path, "it holds no picture that can be decoded", _REMEDY)
    return container


def read_packets(container: Any, stream: Any) -> Iterator[Any]:
    """A stream's packets. A file that was cut short ends at the damage."""
    import av

    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except (av.InvalidDataError, av.EOFError):
        return
    except av.FFmpegError as error:
        path = container.name.removeprefix("file:")
        raise ReadError(path, f"reading it failed ({error.strerror})", "Check its drive.") from error


def decode_packet(codec: Any, packet: Any) -> list[Any]:
    """The frames that a packet releases (all that remain, for None). A damaged packet releases none."""
    import av

    try:
        return codec.decode(packet)
    except av.FFmpegError:
        return []


def packet_stamp(packet: Any, by_dts: bool) -> int:
    """The stamp under which the index lists a packet."""
    stamp = packet.dts if by_dts else packet.pts
    return _NO_STAMP if stamp is None else stamp


def index_file(path: Path, progress: Progress = silent) -> FileIndex:
    """Read through a file once."""
    with open_container(path) as container:
        stream = container.streams.video[0]
        codec, name = stream.codec_context, container.format.name
        if codec.width * codec.height > MAX_PIXELS:
            raise ReadError(path, "its picture is larger than 8192 × 8192", "Scale it down first.")
        (pts, dts, key, discard), first = _scan(container, path, progress)
        by_dts = name == "avi" or bool((pts == _NO_STAMP).any())
        reordered = bool(codec.has_b_frames)
        tick, rate = float(stream.time_base), float(stream.guessed_rate or 25)
        origin = (container.start_time or 0) / 1e6 if name in _BROADCAST else 0.0
        has_sound = bool(container.streams.audio)

    keys = np.flatnonzero(key) if key.any() else np.zeros(1, np.int64)
    if by_dts:
        order = _decoded_order(path, len(dts), progress) if reordered else np.arange(len(dts))
        stamped = (dts != _NO_STAMP).all()
        times = dts[len(dts) - len(order) :] * tick if stamped else origin + np.arange(len(order)) / rate
    else:
        shown, steady = discard == 0, pts
        if name in _BROADCAST:  # a capture can begin anywhere, with pictures that cannot be decoded
            steady = _without_restarts(pts, 1 / tick, rate)
            shown &= steady >= steady[keys[0]]
        order = np.flatnonzero(shown)[np.argsort(steady[shown], kind="stable")]
        times = steady[order] * tick
    if not len(order):
        raise ReadError(path, "it holds no frames", _REMEDY)
    frames = np.full(len(pts), HIDDEN, np.int32)
    frames[order] = np.arange(len(order))
    turns = round(first.rotation / 90) % 4
    width, height = (first.height, first.width) if turns % 2 else (first.width, first.height)
    stamps = dts if by_dts else pts
    seeks = dts[keys] if name in _BROADCAST else stamps[keys]
    return FileIndex(stamps, frames, keys, seeks, times, width, height, turns, origin, by_dts, has_sound)


def _without_restarts(pts: np.ndarray, ticks_a_second: float, rate: float) -> np.ndarray:
    """Streams that were joined end to end each count from their own start. Make each follow the last."""
    steady = pts.copy()
    for restart in np.flatnonzero(np.diff(pts) < -ticks_a_second) + 1:
        steady[restart:] += steady[:restart].max() + round(ticks_a_second / rate) - steady[restart]
    return steady


def _scan(container: Any, path: Path, progress: Progress) -> tuple[np.ndarray, Any]:
    """Rows of pts, dts, keyframe and discard flags, and the first picture, which has the true size."""
    from array import array

    stream = container.streams.video[0]
    table, size = array("q"), max(container.size, 1)
    pictures: list[Any] = []
    for count, packet in enumerate(read_packets(container, stream)):
        pts, dts = packet_stamp(packet, False), packet_stamp(packet, True)
        table.extend((pts, dts, packet.is_keyframe, packet.is_discard))
        if not pictures:
            pictures = decode_packet(stream.codec_context, packet)
        if count % 4096 == 0:
            progress((packet.pos or 0) / size, f"Indexing {path.name}")
            if count > MAX_FRAMES:
                raise ReadError(path, f"it has over {MAX_FRAMES:,} frames", "Split it into shorter files.")
    pictures = pictures or decode_packet(stream.codec_context, None)
    if not pictures:
        raise ReadError(path, "none of its frames can be decoded", _REMEDY)
    return np.ascontiguousarray(np.frombuffer(table, np.int64).reshape(-1, 4).T), pictures[0]


def _decoded_order(path: Path, count: int, progress: Progress) -> np.ndarray:
    """Packets in the order shown, for files that reorder frames without saying how. Only decoding tells."""
    order: list[int] = []
    with open_container(path) as container:
        stream = container.streams.video[0]
        codec = stream.codec_context
        codec.options = {"skip_loop_filter": "all", "skip_idct": "all"}
        codec.thread_type = "AUTO"
        for number, packet in enumerate(read_packets(container, stream)):
            packet.pts = number
            order += [frame.pts for frame in decode_packet(codec, packet)]
            if number % 64 == 0:
                progress(number / count, f"Ordering the frames of {path.name}")
        order += [frame.pts for frame in decode_packet(codec, None)]
    return np.array([number for number in dict.fromkeys(order) if number is not None], np.int64)
