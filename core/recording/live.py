"""The last seconds of a running recording as a session, so that the usual views can show it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

import numpy as np

from gazekin.core.data.recording import Recording
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.core.data.video import Video
from gazekin.core.errors import GazekinError
from gazekin.core.recording.assembly import assemble
from gazekin.core.recording.feed import Feed
from gazekin.core.recording.recorder import Recorder
from gazekin.core.store.entries import (
    Device,
    Entry,
    MediaLink,
    SessionEntry,
    Stimulus,
    StreamEntry,
    TierEntry,
    Trial,
    VideoEntry,
)
from gazekin.core.store.log import Change
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study
from gazekin.core.store.surfaces import LIVE_FORMAT

E = TypeVar("E", bound=Entry)
T = TypeVar("T")

WINDOW_S = 20.0
_STILL_ON_S = (
    86_400.0  # the length given to the trial on show, so that it stays the same trial as time passes
)


@dataclass(eq=False)
class _Snapshot:
    entries: list[Entry] = field(default_factory=list)
    contents: dict[str, Any] = field(default_factory=dict)
    """Streams, tiers and videos, by the ids of their entries."""
    kept: dict[Hashable, Any] = field(default_factory=dict)


_pinned: ContextVar[_Snapshot | None] = ContextVar("snapshot", default=None)


class LiveStudy(Study):
    """A handle that only reads, and that sees the running recording as one more session."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(recorder.study.path, recorder.study.coder)
        self._recorder, self._id = recorder, recorder.journal.folder.name
        self._latest = _Snapshot()
        self.live = LiveSession(self, self._id)
        self.update()

    def update(self, window_s: float = WINDOW_S) -> Change:
        """Take in what has arrived. Memory holds no more than this window, however long the recording is."""
        now = self._recorder.now()
        span = max(now - window_s, 0.0), now
        self.refresh()
        self._latest = snapshot = self._snapshot(assemble(self._recorder.journal, span), span)
        kinds = {entry.KIND for entry in snapshot.entries} - {SessionEntry.KIND}
        return Change(frozenset((kind, self._id, "") for kind in kinds))

    def entries(self, entry_type: type[E], session: str | None = None, parent: str | None = None) -> list[E]:
        if session != self._id:
            return super().entries(entry_type, session, parent)
        found = (entry for entry in self.snapshot.entries if isinstance(entry, entry_type))
        return [entry for entry in found if parent in (None, entry.parent)]

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A computation sees one snapshot throughout, though newer ones come while it runs on its thread."""
        with self._pinning() as snapshot:
            if key not in snapshot.kept:
                snapshot.kept[key] = compute()
            return snapshot.kept[key]

    def edit(self, title: str, action: str = "edit", target: int | None = None) -> NoReturn:
        raise GazekinError("This session is still being recorded. It can be edited once it has ended.")

    def __reduce__(self) -> NoReturn:
        self.edit("")

    @property
    def snapshot(self) -> _Snapshot:
        return _pinned.get() or self._latest

    @contextmanager
    def _pinning(self) -> Iterator[_Snapshot]:
        token = _pinned.set(snapshot := self.snapshot)
        try:
            yield snapshot
        finally:
            _pinned.reset(token)

    def _snapshot(self, recording: Recording, span: tuple[float, float]) -> _Snapshot:
        begun, made = self._recorder.journal.begun, _Snapshot()
        who = {"subject": begun.subject, "scenario": begun.scenario, "condition": begun.condition}
        device = Device(
            id=f"{self._id} device",
            session=self._id,
            name=recording.name,
            format=LIVE_FORMAT,
            source="",
            fingerprint=f"{self._id} {span[1]}",
            start=span[0],
            end=span[1],
            lens=recording.lens,
            screen=recording.screen,
            simulated=recording.simulated,
            warnings=recording.warnings,
        )
        made.entries += [SessionEntry(id=self._id, name=f"{begun.name} (live)", **who), device]

        def add(entry_type: type[Entry], key: object, content: object, **fields: Any) -> None:
            entry_id = f"{self._id} {entry_type.KIND} {key}"
            made.entries.append(entry_type(id=entry_id, session=self._id, parent=device.id, **fields))
            made.contents[entry_id] = content

        for stream in (stream for stream in recording.streams if len(stream) > 1):
            layout = {
                key: getattr(stream, key)
                for key in ("name", "kind", "channels", "units", "frame", "skeleton")
            }
            add(StreamEntry, stream.name, stream, file="", group="", samples=len(stream), **layout)
        for tier in recording.tiers:
            add(TierEntry, tier.name, tier, name=tier.name, coder=tier.coder, recorded=not tier.coder)
        for feed in self._recorder.feeds:
            if (film := feed.description.film) and len(feed.frame_times) > 1:
                name, parts = feed.source.name, (MediaLink("", 0, self._id),)
                add(
                    VideoEntry,
                    name,
                    LiveVideo(feed, film.size),
                    name=name,
                    role=film.role,
                    parts=parts,
                    file="",
                    group="",
                )
        stimuli: dict[object, str] = {
            (each.name, self.path / each.file): each.id for each in super().entries(Stimulus)
        }
        for shown in recording.trials:
            if shown.end > span[0] and (stimulus := stimuli.get((shown.stimulus, shown.picture))):
                end = shown.start + _STILL_ON_S if shown.end >= span[1] else shown.end
                fields = {"stimulus": stimulus, "box": shown.box, "condition": shown.condition}
                add(Trial, shown.start, None, start=shown.start, end=end, **fields)
        return made


@dataclass(frozen=True, repr=False)
class LiveSession(Session):
    study: LiveStudy

    @property
    def opening_time(self) -> float:
        return self.span[1]

    def recorded(self, entry: StreamEntry) -> Stream:
        return self.study.snapshot.contents[entry.id]

    def tier(self, entry: TierEntry) -> Tier:
        return self.study.snapshot.contents[entry.id]

    def video(self, entry: VideoEntry) -> Video:
        return self.study.snapshot.contents[entry.id]


class LiveVideo(Video):
    """A camera's frames so far, of which only the last few have their pictures."""

    def __init__(self, feed: Feed, size: tuple[int, int]) -> None:
        self._feed, self.size, self.paths, self.warnings = feed, size, (), []
        self.times = np.array(feed.frame_times[:])

    def __repr__(self) -> str:
        return f"LiveVideo({self._feed.source.name!r})"

    @property
    def has_sound(self) -> bool:
        return False

    def copy(self, cache_bytes: int | None = None) -> Video:
        return self

    def close(self) -> None:
        """It holds nothing open."""

    def cost(self, number: int) -> int:
        return 1

    def frame(self, number: int, size: tuple[int, int] | None = None, pixels: str = "rgb24") -> np.ndarray:
        import cv2

        _, picture = min(self._feed.previews.copy(), key=lambda preview: abs(preview[0] - number))
        picture = cv2.resize(picture, size or self.size)
        conversion = {"bgra": cv2.COLOR_RGB2BGRA, "gray": cv2.COLOR_RGB2GRAY}.get(pixels)
        return picture if conversion is None else cv2.cvtColor(picture, conversion)
