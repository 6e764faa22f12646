"""A stored session as live sources, to rehearse with. It starts again when it reaches its end."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gazekin.core.data.recording import VideoRole
from gazekin.core.data.stream import Stream
from gazekin.core.data.video import Video
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.recording.capture import picture_chunk
from gazekin.core.recording.source import (
    POLL_S,
    Channel,
    Chunk,
    Description,
    Film,
    Source,
    SourceLost,
    describe,
    host_time,
)
from gazekin.core.store.session import Session

_TURN_S = 0.01  # between the session's end and its next start


class Playhead:
    """Keeps a session's sources in step. It starts when the first of them asks for the time."""

    def __init__(self, session: Session) -> None:
        self.session = session.name
        self.first, last = session.opening_time, session.span[1]
        self.length = last - self.first + _TURN_S
        self._began: list[float] = []

    @property
    def began(self) -> float:
        if not self._began:
            self._began.append(host_time())
        return self._began[0]


class _Replay(Source):
    def __init__(self, name: str, times: np.ndarray, playhead: Playhead) -> None:
        self.name, self._playhead = name, playhead
        self._skipped = int(np.searchsorted(times, playhead.first))
        self._times = times[self._skipped :] - playhead.first
        self._sent = 0

    def _due(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows whose time has come since the last call, and those times."""
        playhead, count = self._playhead, len(self._times)
        began = playhead.began
        laps, within = divmod(host_time() - began, playhead.length)
        reached = int(laps) * count + int(np.searchsorted(self._times, within))
        lap, rows = np.divmod(np.arange(self._sent, reached), count)
        self._sent = reached
        return rows + self._skipped, began + lap * playhead.length + self._times[rows]


class StreamReplay(_Replay):
    def __init__(self, session: Session, stream: Stream, playhead: Playhead) -> None:
        super().__init__(stream.name, stream.times, playhead)
        self._values = stream.values
        self._description = replace(describe(stream, session.lens, session.screen), replays=session.name)

    def open(self) -> Description:
        return self._description

    def read(self) -> Chunk | None:
        time.sleep(POLL_S)
        return self.rest()

    def rest(self) -> Chunk | None:
        rows, stamps = self._due()
        return Chunk(stamps, self._values[rows]) if len(rows) else None


class VideoReplay(_Replay):
    """Pictures only. Where decoding cannot keep up, frames are left out."""

    def __init__(self, name: str, video: Video, role: VideoRole, playhead: Playhead) -> None:
        super().__init__(name, video.times, playhead)
        self._video, self._role = video.copy(cache_bytes=0), role

    def open(self) -> Description:
        film, replays = Film(self._role, self._video.size), self._playhead.session
        return Description((Channel("picture"),), self._video.rate, film=film, replays=replays, may_rest=True)

    def read(self) -> Chunk | None:
        rows, stamps = self._due()
        if not len(rows):
            time.sleep(0.005)
            return None
        try:
            return picture_chunk(stamps[-1], self._video.frame(int(rows[-1])))
        except GazekinError as error:
            raise SourceLost(str(error)) from error

    def close(self) -> None:
        self._video.close()


def replay_sources(session: Session, with_video: bool = True) -> list[Source]:
    playhead = Playhead(session)
    sources: list[Source] = [
        StreamReplay(session, stream, playhead)
        for stream in session.streams.values()
        if len(stream) > 1 and stream.times[-1] > playhead.first and not stream.name.endswith(" clock")
    ]
    for name, entry in session.video_entries.items() if with_video else ():
        video = session.video(entry)
        if video.times[-1] > playhead.first and all(path.exists() for path in video.paths):
            sources.append(VideoReplay(name, video, entry.role, playhead))
    if not sources:
        raise MissingData(f"{session.name} has no samples to replay.")
    return sources


def publish(session: Session, going_on: Callable[[], bool], ready: Callable[[list[str]], object]) -> None:
    """Send a session's streams over LSL in real time, each under its own name, for as long as `going_on`."""
    from gazekin.core.recording.lsl import Outlet

    sources = replay_sources(session, with_video=False)
    outlets = [Outlet(source.name, source.open()) for source in sources]
    ready([source.name for source in sources])
    while going_on():
        time.sleep(POLL_S / 2)
        for source, outlet in zip(sources, outlets, strict=True):
            if chunk := source.rest():
                outlet.send(chunk)
