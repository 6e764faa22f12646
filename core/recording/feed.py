"""One source on its way to the disk, on a thread of its own."""

from __future__ import annotations

import threading
from array import array
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.errors import GazekinError
from gazekin.core.paths import file_name
from gazekin.core.recording.health import Monitor
from gazekin.core.recording.journal import Connected, Corrected, Journal, Marker
from gazekin.core.recording.source import Chunk, Description, Source, SourceLost, host_time

_CORRECT_EVERY_S = 5.0
_RETRY_S = 0.3
_DRAIN_S = 1.0
_PREVIEW_WIDTH, _PREVIEW_FRAMES = 640, 45


class Feed:
    """A source that is lost is opened again until it returns. Each connection is a part of the journal."""

    def __init__(
        self, source: Source, description: Description, journal: Journal, parts: Iterator[int]
    ) -> None:
        self.source, self.description, self._journal, self._parts = source, description, journal, parts
        self.monitor = Monitor(source.name, description, host_time())
        self.frame_times = array("d")
        """For the live view: when each picture came, and the last few by their numbers."""
        self.previews: deque[tuple[int, np.ndarray]] = deque(maxlen=_PREVIEW_FRAMES)
        self._writer: VideoWriter | None = None
        self._begin_part(description)

    def run(self, stop: threading.Event, fail: Callable[[Exception], None]) -> None:
        try:
            while not stop.is_set():
                self._take_until_lost(stop)
                self._end_part()
                self._reconnect(stop)
        except Exception as error:
            self.monitor.connected = False
            fail(error)
            with suppress(Exception):
                self._end_part()

    def _take_until_lost(self, stop: threading.Event) -> None:
        try:
            while not stop.is_set():
                self._store(self.source.read())
                self._correct()
            deadline = host_time() + _DRAIN_S
            while host_time() < deadline and (chunk := self.source.rest()):
                self._store(chunk)
        except SourceLost:
            self.monitor.connected = False

    def _reconnect(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                description = self.source.open()
            except GazekinError:
                stop.wait(_RETRY_S)
            else:
                self._begin_part(description)
                self.monitor.connected = True
                return

    def _begin_part(self, description: Description) -> None:
        number, journal = next(self._parts), self._journal
        title = file_name(f"{journal.begun.name[:40]} {self.source.name[:40]}")
        video = f"videos/{title} {journal.folder.name[:6]}-{number}.mp4" if description.film else ""
        self._part = Connected(number, self.source.name, description, video)
        self._corrected, self._first_stamp = -np.inf, np.nan
        journal.note(self._part)

    def _end_part(self) -> None:
        writer, self._writer = self._writer, None
        try:
            if writer:
                writer.close()
        finally:
            self.source.close()

    def _correct(self) -> None:
        now = host_time()
        if now - self._corrected > _CORRECT_EVERY_S and (offset := self.source.offset()) is not None:
            self._corrected = now
            self._journal.note(Corrected(self._part.part, now - offset, offset))

    def _store(self, chunk: Chunk | None) -> None:
        if chunk is None:
            return
        now, part = host_time(), self._part
        self.monitor.saw(chunk, now)
        if part.description.text:
            for stamp, text in zip(np.nan_to_num(chunk.stamps).tolist(), chunk.values, strict=True):
                self._journal.note(Marker(part.part, stamp, now, text))
            return
        rows = np.empty(len(chunk.stamps), part.description.row)
        rows["stamp"], rows["arrival"], rows["values"] = chunk.stamps, now - chunk.gathered_s, chunk.values
        self._journal.add_rows(part.part, rows)
        if chunk.picture is not None:
            self._preview(chunk.picture, now - chunk.gathered_s)
            self._film(chunk, chunk.picture)

    def _film(self, chunk: Chunk, picture: np.ndarray) -> None:
        """Sound runs on without gaps in the file, so its pictures go at the steady rate."""
        description = self._part.description
        if self._writer is None and (film := description.film):
            path = self._journal.study_path / self._part.video
            path.parent.mkdir(exist_ok=True)
            self._writer = VideoWriter(
                path,
                film.size,
                description.rate_hz,
                sound_rate=film.sound_rate,
                preset="ultrafast",
                live=True,
            )
            self._first_stamp = chunk.stamps[0]
        if self._writer:
            elapsed = float(chunk.stamps[0] - self._first_stamp)
            self._writer.write(picture, elapsed if chunk.sound is None and elapsed >= 0 else None)
            if chunk.sound is not None:
                self._writer.write_sound(chunk.sound)

    def _preview(self, picture: np.ndarray, now: float) -> None:
        step = -(-picture.shape[1] // _PREVIEW_WIDTH)
        self.previews.append((len(self.frame_times), np.ascontiguousarray(picture[::step, ::step])))
        time = now - self._journal.begun.zero
        self.frame_times.append(max(time, self.frame_times[-1] + 1e-4) if self.frame_times else time)
