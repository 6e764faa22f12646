"""Neon's IMU packets: protobuf messages, each after its length in two bytes."""

from __future__ import annotations

import numpy as np

_FIRST_COLUMN = {3: 0, 2: 3, 4: 6}
"""Gyroscope, acceleration and orientation: each one's field number, and where its floats go."""
_WIDTH = {3: 3, 2: 3, 4: 4}
MAX_LAYOUTS = 4096


def read_packets(data: bytes) -> tuple[np.ndarray, np.ndarray, bool]:
    """Stamps, values (gyroscope, acceleration, orientation wxyz), and whether the data ended properly.

    Protobuf leaves out zeros, so packets differ a little. All those of one layout are decoded together.
    """
    starts, sizes, end = _boundaries(data)
    raw = np.frombuffer(data, np.uint8)
    stamps, values = np.zeros(len(starts), np.int64), np.zeros((len(starts), 10), np.float32)
    waiting = np.arange(len(starts))
    for _ in range(MAX_LAYOUTS):
        if not len(waiting):
            return stamps, values, 0 < end == len(data)
        start, size = int(starts[waiting[0]]), int(sizes[waiting[0]])
        tags, stamp_bytes, floats = _layout(data[start : start + size])
        rows = waiting[sizes[waiting] == size]
        packets = np.lib.stride_tricks.sliding_window_view(raw, size)[starts[rows]]
        alike = (packets[:, tags] == packets[0, tags]).all(axis=1)
        rows, packets = rows[alike], packets[alike]
        for place, byte in enumerate(stamp_bytes):
            stamps[rows] |= (packets[:, byte] & 0x7F).astype(np.int64) << 7 * place
        for column, byte in floats.items():
            values[rows, column] = packets[:, byte : byte + 4].copy().view("<f4")[:, 0]
        waiting = waiting[~np.isin(waiting, rows)]
    raise ValueError("its packets are not those of an IMU")


def _boundaries(data: bytes) -> tuple[np.ndarray, np.ndarray, int]:
    starts, at = [], 0
    while at + 2 < len(data):
        size = data[at] | data[at + 1] << 8
        if not size or at + 2 + size > len(data):
            break
        starts.append(at + 2)
        at += 2 + size
    return np.array(starts, int), np.diff([*starts, at + 2]) - 2, at


def _layout(packet: bytes) -> tuple[list[int], range, dict[int, int]]:
    """Where a packet has its tags and lengths, the bytes of its stamp, and each column's float."""
    tags, stamp, floats = [], range(0), {}
    at, message, message_end = 0, 0, 0
    while at < len(packet):
        number, kind = divmod(packet[at], 8)
        inside = at < message_end
        tags.append(at)
        at += 1
        if kind == 0:
            start = at
            while packet[at] & 0x80:
                at += 1
            at += 1
            stamp = range(start, at) if number == 1 and not inside else stamp
        elif kind == 2:
            tags.append(at)
            message, message_end = number, at + 1 + packet[at]
            at = at + 1 if number in _WIDTH else message_end
        else:
            if kind == 5 and inside and 1 <= number <= _WIDTH[message]:
                floats[_FIRST_COLUMN[message] + number - 1] = at
            at += 4 if kind == 5 else 8
    return tags, stamp, floats
