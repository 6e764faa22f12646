"""Plays a video's sound after the playback clock. The clock runs the same with no sound device."""

from __future__ import annotations

import math
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from gazekin.core.data.video import Video
from gazekin.core.errors import GazekinError
from gazekin.widgets.clock import PlaybackClock

RATE = 48_000
AUDIBLE_SPEEDS = (0.5, 2.0)
"""Sound changes its pitch with the speed, and is left off beyond these."""

_BYTES = 2
_CHUNK_S = 3.0
_BUFFER_S = 0.4
_SLIP_S = 0.08  # the sound card has its own crystal; past this, the sound is put back on the clock


def open_sink(parent: QObject) -> Any:
    """The default output. Qt's multimedia library is slow to load, and may be missing its own."""
    try:
        from PySide6.QtMultimedia import QAudioFormat, QAudioSink, QMediaDevices
    except ImportError as error:
        raise GazekinError(f"No sound: a system library is missing ({error}).") from error
    device, layout = QMediaDevices.defaultAudioOutput(), QAudioFormat()
    if device.isNull():
        raise GazekinError("No sound: this computer has no output device.")
    layout.setSampleRate(RATE)
    layout.setChannelCount(1)
    layout.setSampleFormat(QAudioFormat.SampleFormat.Int16)
    sink = QAudioSink(device, layout, parent)
    sink.setBufferSize(round(_BUFFER_S * RATE) * _BYTES)
    return sink


class SoundPlayer(QObject):
    silenced = Signal(str)
    """Why nothing can be heard."""

    def __init__(self, clock: PlaybackClock, parent: QObject) -> None:
        super().__init__(parent)
        self._clock = clock
        self._given: Video | None = None
        self._video: Video | None = None
        self._sink: Any = None
        self._output: Any = None
        self._speed = 1.0
        self._position: int | None = None  # the next sample to send, counted from session time zero
        self._chunks: dict[int, Future[np.ndarray]] = {}
        self._reader = ThreadPoolExecutor(1, "sound")
        self._timer = QTimer(self, interval=25)
        self._timer.timeout.connect(self._top_up)
        clock.changed.connect(self._restart)
        clock.jumped.connect(self._restart)

    def set_video(self, video: Video | None) -> None:
        """None is silence."""
        if video is not self._given:
            if self._video is not None:
                self._reader.submit(self._video.close)
            self._given, self._video = video, None if video is None else video.copy()
            self._chunks.clear()
            self._restart()

    def shut_down(self) -> None:
        self.set_video(None)
        self._reader.shutdown()

    def _restart(self) -> None:
        self._timer.stop()
        if self._output is not None:
            self._sink.reset()
            self._sink.stop()
        self._output = self._position = None
        if self._speed != self._clock.rate:
            self._speed = self._clock.rate
            self._chunks.clear()
        if (
            self._video is not None
            and self._clock.playing
            and AUDIBLE_SPEEDS[0] <= self._speed <= AUDIBLE_SPEEDS[1]
        ):
            try:
                self._sink = self._sink or open_sink(self)
            except GazekinError as error:
                self.silenced.emit(str(error))
                return
            self._output = self._sink.start()
            if self._output is not None:
                self._timer.start()

    def _top_up(self) -> None:
        rate = round(RATE / self._speed)  # samples in a second of the session
        per_chunk, free = round(_CHUNK_S * rate), self._sink.bytesFree() // _BYTES
        due = round(self._clock.now() * rate) + self._sink.bufferSize() // _BYTES - free
        position = self._position
        if position is None or abs(position - due) > _SLIP_S * RATE:
            position = due
        while free > 0:
            number = math.floor(position / per_chunk)
            self._chunks = {n: self._chunks.get(n) or self._read(n, rate) for n in (number, number + 1)}
            if not self._chunks[number].done():
                return
            samples = self._chunks[number].result()[position - number * per_chunk :][:free]
            written = self._output.write(samples.tobytes()) // _BYTES
            if written <= 0:
                return
            self._position = position = position + written
            free -= written

    def _read(self, number: int, rate: int) -> Future[np.ndarray]:
        video = self._video

        def read() -> np.ndarray:
            samples = np.zeros(round(_CHUNK_S * rate))
            with suppress(GazekinError):  # the picture says what is wrong with the file
                if video is not None:
                    samples[:] = video.sound(number * _CHUNK_S, (number + 1) * _CHUNK_S, rate).samples
            return (np.clip(samples, -1, 1) * 32767).astype(np.int16)

        return self._reader.submit(read)
