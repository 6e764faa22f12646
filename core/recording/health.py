"""How a source is doing: its rate, its loss, and whether it has stopped or frozen."""

from __future__ import annotations

import re
from collections import deque
from dataclasses import dataclass

import numpy as np

from gazekin.core.recording.source import Chunk, Description

STOPPED_S, FROZEN_S = 1.0, 1.5
FIRST_SAMPLE_S = 1.7
_RATE_WINDOW_S = 2.0
_COUNTER = re.compile("time|stamp|frame|count|index|sample", re.IGNORECASE)  # these run on in a frozen stream
_STEADY_HZ = 5.0  # a source that states no rate, but has sent this fast, is expected to go on


@dataclass(frozen=True)
class Health:
    name: str
    samples: int
    rate_hz: float | None
    """Over the last two seconds. None for markers."""
    lost_share: float | None
    """Of the samples that its stated rate promised so far: those that never came, or came empty."""
    alarm: str = ""


class Monitor:
    """One thread tells it what arrives, and others ask. Times are this machine's."""

    def __init__(self, name: str, description: Description, now: float) -> None:
        self.name, self._description = name, description
        self.connected = True
        self.samples = self._empty = 0
        self._heard = self._changed = now + FIRST_SAMPLE_S - STOPPED_S
        self._first: tuple[float, int] | None = None
        self._recent: deque[tuple[float, int]] = deque(maxlen=400)
        self._latest = np.empty(0)
        self._steady = description.rate_hz > 0
        measured = [not _COUNTER.search(channel.label) for channel in description.channels]
        self._measured = np.flatnonzero(measured) if any(measured) else np.arange(len(measured))

    def saw(self, chunk: Chunk, now: float) -> None:
        self.samples += len(chunk.stamps)
        self._first = self._first or (now, self.samples)
        self._recent.append((now, self.samples))
        resumed, self._heard = now - self._heard > STOPPED_S, now
        if self._description.text:
            return
        values = chunk.values[:, self._measured]
        self._empty += int(np.isnan(values[:, 0]).sum())
        same = np.broadcast_to(values[-1], values.shape)
        if resumed or not (
            np.array_equal(values[-1], self._latest, equal_nan=True)
            and np.array_equal(values, same, equal_nan=True)
        ):
            self._changed, self._latest = now, values[-1]

    def health(self, now: float) -> Health:
        if self._description.text:
            return Health(self.name, self.samples, None, None, "" if self.connected else "stopped")
        rate = self._rate(now)
        self._steady = self._steady or (rate >= _STEADY_HZ and self.samples > 4 * _STEADY_HZ)
        return Health(self.name, self.samples, rate, self._lost_share(now), self._alarm(now))

    def _alarm(self, now: float) -> str:
        stated = self._description.rate_hz
        periods = 3 / stated if stated else 0.0
        if not self.connected or (self._steady and now - self._heard > max(STOPPED_S, periods)):
            return "stopped"
        if (
            self._steady
            and not self._description.may_rest
            and self._heard - self._changed > max(FROZEN_S, periods)
        ):
            return "empty" if np.isnan(self._latest).all() else "frozen"
        return ""

    def _rate(self, now: float) -> float:
        recent = [seen for seen in self._recent.copy() if seen[0] > now - _RATE_WINDOW_S]
        if len(recent) < 2 or now - self._heard > STOPPED_S:
            return 0.0
        return (recent[-1][1] - recent[0][1]) / max(recent[-1][0] - recent[0][0], 1e-3)

    def _lost_share(self, now: float) -> float | None:
        """Delivery may trail by a moment without counting as loss."""
        stated = self._description.rate_hz
        if not stated or self._first is None:
            return None
        since, count = self._first
        promised = max((now - since - 0.15) * stated - 1 + count, self.samples)
        empty = 0 if self._description.may_rest else self._empty
        return 1 - (self.samples - empty) / promised
