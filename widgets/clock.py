"""The one playback clock that drives every view."""

from __future__ import annotations

import time

from PySide6.QtCore import QObject, Qt, QTimer, Signal

SLOWEST, FASTEST = 0.1, 8.0
_TICK_MS = 28


class PlaybackClock(QObject):
    """Session time is an anchor plus the time since, so slow painting skips frames and never drifts."""

    moved = Signal(float)
    """The time changed, by playing or by a seek."""
    jumped = Signal(float)
    """The time changed by a seek, or by going round the loop."""
    changed = Signal()
    """Playing, the rate, the span or the loop changed."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.time = 0.0
        self.rate = 1.0
        self.span = (0.0, 0.0)
        self.loop: tuple[float, float] | None = None
        self._anchor = (0.0, time.perf_counter())
        self._timer = QTimer(self, interval=_TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def now(self) -> float:
        """The time at this instant, which lies between two ticks while playing."""
        at, since = self._anchor
        return at + (time.perf_counter() - since) * self.rate if self.playing else self.time

    def seek(self, moment: float) -> None:
        self.time = min(max(float(moment), self.span[0]), self.span[1])
        self._anchor = self.time, time.perf_counter()
        self.jumped.emit(self.time)
        self.moved.emit(self.time)

    def play(self) -> None:
        start, end = self.loop or self.span
        if not start <= self.time < end:
            self.seek(start)
        self._anchor = self.time, time.perf_counter()
        self._timer.start()
        self.changed.emit()

    def pause(self) -> None:
        self._timer.stop()
        self.changed.emit()

    def toggle(self) -> None:
        (self.pause if self.playing else self.play)()

    def set_rate(self, rate: float) -> None:
        self._anchor = self.now(), time.perf_counter()
        self.rate = min(max(rate, SLOWEST), FASTEST)
        self.changed.emit()

    def set_span(self, start: float, end: float) -> None:
        if (start, end) != self.span:
            self.span = start, end
            self.changed.emit()
            if not start <= self.time <= end:
                self.seek(self.time)

    def set_loop(self, loop: tuple[float, float] | None) -> None:
        self.loop = loop
        self.changed.emit()

    def _tick(self) -> None:
        now = self.now()
        if self.loop and now >= min(self.loop[1], self.span[1]):
            self.seek(self.loop[0])
            return
        self.time = min(now, self.span[1])
        self.moved.emit(self.time)
        if now >= self.span[1]:
            self.pause()
