"""A recording from its start to its session."""

from __future__ import annotations

import itertools
import shutil
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from gazekin.core.data.geometry import Screen
from gazekin.core.errors import GazekinError
from gazekin.core.formats.draft import distinct
from gazekin.core.progress import Progress, silent
from gazekin.core.recording.assembly import ALARMS
from gazekin.core.recording.feed import Feed
from gazekin.core.recording.health import Health
from gazekin.core.recording.journal import Begun, Ended, Journal, Marked, Note
from gazekin.core.recording.sealing import seal
from gazekin.core.recording.source import Description, Source, host_time
from gazekin.core.store.entries import Device
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study

RESERVE_BYTES = 200_000_000
"""Left free, beyond what storing the recording will take."""
ROOM_TO_START_S, ROOM_TO_WARN_S = 600, 300
_WATCH_S, _SYNC_S = 0.1, 0.5
_VIDEO_BYTES_PER_PIXEL = 0.04
_HANG_S = 6.0


@dataclass(frozen=True)
class Details:
    """What the session will be called, and what it is of."""

    name: str = ""
    subject: str = ""
    scenario: str = ""
    condition: str = ""
    screen: Screen | None = None
    protocol: str = ""


class Recorder:
    """Making one connects to the sources and starts to record. It ends with `finish`."""

    def __init__(self, study: Study, sources: Sequence[Source], details: Details | None = None) -> None:
        if not sources:
            raise GazekinError("Choose at least one source to record.")
        self.study, self.details = study, details or Details()
        self.failure = ""
        """Why it has stopped by itself. `finish` still stores what it has."""
        self.faults: list[str] = []
        """Unexpected errors that ended one source, while the others went on."""
        self.health: list[Health] = []
        self.room_s = float("inf")
        """How much longer the disk will last."""
        self.zero, epoch_ns = host_time(), time.time_ns()
        self._stop, self._ended, self._end = threading.Event(), False, 0.0
        for source, name in zip(sources, distinct([source.name for source in sources]), strict=True):
            source.name = name
        try:
            descriptions = _open_all(sources)
            self._check_before(descriptions)
            self._begin(sources, descriptions, epoch_ns)
        except BaseException:
            for source in sources:
                source.close()
            raise
        thread_for = partial(threading.Thread, daemon=True)
        self._threads = [thread_for(target=self._watch), thread_for(target=self._keep_on_disk)]
        self._threads += [
            thread_for(target=feed.run, args=(self._stop, self._fail), name=feed.source.name)
            for feed in self.feeds
        ]
        self.started_s = self.now()
        for thread in self._threads:
            thread.start()

    def now(self) -> float:
        """The session's time."""
        return host_time() - self.zero

    def note(self, note: Note) -> None:
        try:
            self.journal.note(note)
        except OSError as error:
            self._fail(error)

    @property
    def alarms(self) -> list[str]:
        """What the experimenter must know now."""
        words = {"stopped": "has stopped", "frozen": "is frozen", "empty": "sends only empty samples"}
        found = [f"{each.name} {words[each.alarm]}." for each in self.health if each.alarm]
        if self.room_s < ROOM_TO_WARN_S:
            found.append(f"The disk will be full in {max(1, round(self.room_s / 60))} min.")
        return [*found, *self.faults, *filter(None, [self.failure])]

    def halt(self) -> float:
        """Take no more samples, without waiting for the sources. Returns when the recording ended."""
        self._end = self._end or self.now()
        self._stop.set()
        return self._end

    def stop(self) -> None:
        """Halt, and close the journal. A device that hangs is not waited for long."""
        if self._ended:
            return
        self._ended, end, deadline = True, self.halt(), host_time() + _HANG_S
        for thread in self._threads:
            thread.join(max(0.0, deadline - host_time()))
        self.health = [feed.monitor.health(self.zero + end) for feed in self.feeds]
        with suppress(OSError):
            self.journal.note(Ended(end, " ".join([self.failure, *self.faults]).strip()))
            self.journal.sync()
        self.journal.close()

    def finish(self, progress: Progress = silent) -> Session:
        """If storing fails, the journal stays, and `recover` takes it up."""
        self.stop()
        return seal(self.study, self.journal, progress)

    def _check_before(self, descriptions: list[Description]) -> None:
        demo = any(device.format.startswith("Simulated") for device in self.study.entries(Device))
        real = any(not (each.replays or each.may_rest) for each in descriptions)
        if demo and real:
            raise GazekinError(
                "This is the simulated demo study, which takes only rehearsals and the mouse. "
                "Make or open a study of your own to record real devices."
            )
        self._bytes_per_s = sum(map(_bytes_per_second, descriptions))
        free = shutil.disk_usage(self.study.path).free
        if free < (needed := RESERVE_BYTES + ROOM_TO_START_S * self._bytes_per_s):
            raise GazekinError(
                f"The disk of {self.study.path} has {free / 1e6:,.0f} MB free, and ten minutes of this "
                f"recording need {needed / 1e6:,.0f} MB. Make room, or use a study on another disk."
            )

    def _begin(self, sources: Sequence[Source], descriptions: list[Description], epoch_ns: int) -> None:
        about = self.details
        name = about.name.strip() or " ".join(
            filter(None, (about.subject, about.scenario or about.condition))
        )
        name = name or time.strftime("Recording %Y-%m-%d %H.%M")
        who = about.subject, about.scenario, about.condition
        try:
            self.journal = journal = Journal.create(self.study)
            journal.note(
                Begun(name, self.zero, epoch_ns, self.study.coder, *who, about.screen, about.protocol)
            )
            parts = itertools.count()
            self.feeds = [Feed(*pair, journal, parts) for pair in zip(sources, descriptions, strict=True)]
        except OSError as error:
            raise GazekinError(f"{self.study.path} cannot be written to: {error.strerror}.") from error

    def _fail(self, error: Exception) -> None:
        if isinstance(error, OSError | GazekinError):
            self._give_up(f"the disk could not be written to ({getattr(error, 'strerror', error)})")
        else:
            self.faults.append(f"{threading.current_thread().name} failed: {error!r}.")

    def _give_up(self, reason: str) -> None:
        self.failure = self.failure or f"The recording was stopped, because {reason}."
        self.halt()

    def _watch(self) -> None:
        raised: dict[str, str] = {}
        while not self._stop.wait(_WATCH_S):
            self.health = [feed.monitor.health(host_time()) for feed in self.feeds]
            for each in self.health:
                before = raised.get(each.name, "")
                if each.alarm != before:
                    if before:
                        self.note(Marked(self.now(), ALARMS, f"{each.name} {before}", "end"))
                    if each.alarm:
                        self.note(Marked(self.now(), ALARMS, f"{each.name} {each.alarm}", "start"))
                    raised[each.name] = each.alarm

    def _keep_on_disk(self) -> None:
        """On its own thread, since a slow disk must not delay an alarm."""
        while not self._stop.wait(_SYNC_S):
            try:
                self.journal.sync()
                room = shutil.disk_usage(self.study.path).free - RESERVE_BYTES - self.journal.size
            except OSError as error:
                self._fail(error)
                return
            self.room_s = max(room, 0) / self._bytes_per_s
            if room <= 0:
                self._give_up("the disk is nearly full")


def _open_all(sources: Sequence[Source]) -> list[Description]:
    with ThreadPoolExecutor(len(sources)) as pool:
        return list(pool.map(lambda source: source.open(), sources))


def _bytes_per_second(description: Description) -> float:
    """Samples are on the disk twice while they are stored. An irregular source is taken for 200 Hz."""
    rate = description.rate_hz or 200
    width, height = description.film.size if description.film else (0, 0)
    return rate * (2 * description.row.itemsize + width * height * _VIDEO_BYTES_PER_PIXEL)
