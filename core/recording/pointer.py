"""The pen, and the mouse that stands in for gaze. The participant's window says where they are."""

from __future__ import annotations

import time
from collections import deque

import numpy as np

from gazekin.core.recording.source import POLL_S, Channel, Chunk, Description, Layout, Source, host_time

MOUSE_GAZE = "mouse as gaze"
RATE_HZ = 100
_SETTLE_S = 0.15  # how long a move may take to reach us, before its moment counts as one of rest


class Pointer(Source):
    """Positions are pixels of the screen. A pointer that rests sends nothing, so its last place is repeated."""

    def __init__(self, name: str, kind: str) -> None:
        self.name, self._kind = name, kind
        self._channels = (Channel("x", "px"), Channel("y", "px"), Channel("pressure"))[: 2 + (kind == "pen")]
        self._moves: deque[tuple[float, tuple[float, ...]]] = deque()
        self._place: tuple[float, ...] = (np.nan, np.nan, 0.0)
        self._last = host_time()

    @classmethod
    def pen(cls) -> Pointer:
        """Keeps every move, at the tablet's own rate."""
        return cls("pen", "pen")

    @classmethod
    def gaze(cls) -> Pointer:
        """Sampled evenly, as an eye tracker would."""
        return cls(MOUSE_GAZE, "gaze")

    def move(self, stamp: float, x: float, y: float, pressure: float = 0.0) -> None:
        """From any thread."""
        self._moves.append((stamp, (x, y, pressure)))

    def open(self) -> Description:
        self._last = host_time()
        layout, rate = Layout(self._kind, self._kind, "screen"), RATE_HZ * (self._kind == "gaze")
        return Description(self._channels, rate, self._kind, layout=layout, may_rest=True)

    def read(self) -> Chunk | None:
        time.sleep(POLL_S)
        return self._until(host_time() - _SETTLE_S)

    def rest(self) -> Chunk | None:
        return self._until(host_time())

    def _until(self, moment: float) -> Chunk | None:
        rows: list[tuple[float, ...]] = []
        while self._moves:
            stamp, place = self._moves.popleft()
            self._hold(rows, stamp)
            self._place = place
            if self._kind == "pen":
                self._last = max(stamp, self._last + 1e-4)
                rows.append((self._last, *place))
        self._hold(rows, moment)
        if not rows:
            return None
        table = np.array(rows)
        return Chunk(table[:, 0], table[:, 1 : 1 + len(self._channels)])

    def _hold(self, rows: list[tuple[float, ...]], moment: float) -> None:
        """A pen rests only after a longer silence than any tablet leaves between two reports."""
        silence = (2.5 if self._kind == "pen" else 1) / RATE_HZ
        while self._last + silence < moment:
            self._last += 1 / RATE_HZ
            rows.append((self._last, *self._place))
