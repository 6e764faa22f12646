"""Exact frames from one file, with as little decoding as will reach them."""

from __future__ import annotations

import itertools
import os
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gazekin.core.data.video_index import (
    HIDDEN,
    FileIndex,
    decode_packet,
    open_container,
    packet_stamp,
    read_packets,
)
from gazekin.core.errors import ReadError

_SMALL_STEP = 12  # frames; a request this little before the last one is taken as walking backwards
_KEPT_BEHIND = 4  # frames kept while walking forwards
_SHORT_RUN = 60  # packets; a position this near a keyframe is cheap to regain
_MAX_REORDER = 32  # frames by which a decoder can hold a picture back


class FrameUnreadable(ReadError):
    """One frame is damaged. The others may be fine."""


class Decoder:
    """Each packet is stamped with its frame number on the way in, so each picture says which it is."""

    def __init__(self, path: Path, index: FileIndex, cache_bytes: int) -> None:
        self._path, self._index, self._cache_bytes = path, index, cache_bytes
        self._cache: OrderedDict[int, Any] = OrderedDict()
        self._capacity = max(1, cache_bytes // (index.width * index.height * 3 // 2))
        self._packets: Iterator[Any] | None = None
        self._next_packet = 0
        self._newest = -1  # frames up to this one have come out, or were skipped
        self._last_request = -1
        self._jumps = 0  # far requests in a row
        self._open()

    def _open(self) -> None:
        self._container = open_container(self._path, quickly=True)
        self._stream = self._container.streams.video[0]
        self._codec = self._stream.codec_context
        self._codec.thread_type = "AUTO"
        self._codec.thread_count = min(os.cpu_count() or 1, 4)

    def close(self) -> None:
        self._packets = None
        self._cache.clear()
        self._container.close()

    def cost(self, number: int) -> int:
        """How many packets must be decoded to get a frame."""
        if number in self._cache:
            return 0
        if self._can_continue(number):
            return max(1, int(self._index.packets[number]) - self._next_packet + 1)
        return self._index.cost(number)

    def picture(self, number: int) -> Any:
        """A frame as the codec delivers it."""
        backwards = 0 < self._last_request - number <= _SMALL_STEP
        self._jumps = self._jumps + 1 if abs(self._last_request - number) > _SMALL_STEP else 0
        self._last_request = number
        if number in self._cache:
            return self._cache[number]
        first_kept = number - self._capacity + 1 if backwards else number
        if self._can_continue(number):
            self._decode(number, first_kept)
        key = self._index.key_before(number)
        for start in range(key, max(key - 2, -1), -1):  # some keyframes need the group before them
            if number not in self._cache:
                self._cache.clear()
                self._seek(start)
                needed = int(self._index.packets[number]) - self._next_packet + 1
                if self._jumps > 1 and self._packets and 0 < needed <= _SHORT_RUN:
                    # A decoder holds a picture back until it has decoded several more, unless its input
                    # ends. That costs its position, which a reader who jumps about has little use for.
                    self._packets = itertools.islice(self._packets, needed)
                self._decode(number, first_kept)
        if number not in self._cache:
            raise FrameUnreadable(self._path, f"frame {number} is damaged")
        if not backwards:
            for old in [kept for kept in self._cache if kept < number - _KEPT_BEHIND]:
                del self._cache[old]
        return self._cache[number]

    def _can_continue(self, number: int) -> bool:
        """Whether decoding onwards is no more work than seeking."""
        if self._packets is None or number <= self._newest:
            return False
        return bool(self._index.keys[self._index.key_before(number)] <= self._next_packet)

    def _decode(self, number: int, first_kept: int) -> None:
        frames = self._index.frames
        while self._packets is not None and number not in self._cache:
            packet = next(self._packets, None) if self._next_packet < len(frames) else None
            if packet is None:
                self._packets = None
            else:
                shown_as = int(frames[self._next_packet])
                self._next_packet += 1
                packet.pts = shown_as
                self._codec.skip_frame = "NONREF" if shown_as < first_kept else "DEFAULT"
            for picture in decode_packet(self._codec, packet):
                self._keep(picture, first_kept, number)
            if self._newest > number + _MAX_REORDER:
                break
        self._newest = max(self._newest, number)

    def _keep(self, picture: Any, first_kept: int, wanted: int) -> None:
        if picture.pts is None or picture.pts == HIDDEN:
            return
        self._newest = max(self._newest, picture.pts)
        if picture.pts < first_kept:
            return
        self._cache[picture.pts] = picture
        self._capacity = max(1, self._cache_bytes // sum(plane.buffer_size for plane in picture.planes))
        while len(self._cache) > self._capacity and next(iter(self._cache)) != wanted:
            self._cache.popitem(last=False)

    def _seek(self, key: int) -> None:
        """Stand at a keyframe. Containers seek roughly, so aim ever earlier until it is met."""
        import av

        index = self._index
        self._next_packet, self._newest = int(index.keys[key]), -1
        for aim in (key, key - 1, key - 4):
            if aim < 0:
                break
            try:
                self._container.seek(int(index.key_seeks[aim]), stream=self._stream)
            except av.FFmpegError:
                continue
            if self._run_up_to(int(index.stamps[self._next_packet])):
                return
        self._container.close()
        self._open()
        packets = read_packets(self._container, self._stream)
        self._packets = itertools.islice(packets, self._next_packet, None)

    def _run_up_to(self, stamp: int) -> bool:
        packets = read_packets(self._container, self._stream)
        for packet in packets:
            if not packet.is_keyframe:
                continue
            found = packet_stamp(packet, self._index.by_dts)
            if found == stamp and (self._index.stamps[self._index.keys] == stamp).sum() == 1:
                self._packets = itertools.chain([packet], packets)
                return True
            if found >= stamp:
                break
        return False
