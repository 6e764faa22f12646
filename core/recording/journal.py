"""A recording while it runs: a folder of files that only grow, so that a kill spoils at most their last bytes.

`notes.jsonl` has one note a line. `<n>.samples` has the rows of the n-th connection to a source.
"""

from __future__ import annotations

import os
import shutil
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal, TypeVar

import msgspec
import numpy as np

from gazekin.core.data.geometry import Screen
from gazekin.core.data.recording import Box
from gazekin.core.recording.source import Description
from gazekin.core.store.entries import new_id
from gazekin.core.store.study import Study

if TYPE_CHECKING:
    from filelock import BaseFileLock

FOLDER, NOTES = "recording", "notes.jsonl"


class Note(msgspec.Struct, frozen=True, tag=True, omit_defaults=True):
    """A `time` is in seconds since the recording began."""


class Begun(Note, frozen=True):
    name: str
    zero: float
    """This machine's clock at time zero."""
    epoch_ns: int
    coder: str
    subject: str = ""
    scenario: str = ""
    condition: str = ""
    screen: Screen | None = None
    protocol: str = ""
    """Its settings, as in its file."""


class Connected(Note, frozen=True):
    part: int
    source: str
    description: Description
    video: str = ""
    """The file that its pictures go to, within the study."""


class Corrected(Note, frozen=True):
    """At `stamp` on a source's clock, this machine's was `offset` ahead."""

    part: int
    stamp: float
    offset: float


class Marker(Note, frozen=True):
    part: int
    stamp: float
    arrival: float
    text: str


class Marked(Note, frozen=True):
    time: float
    tier: str
    label: str
    edge: Literal["point", "start", "end"] = "point"


class Shown(Note, frozen=True):
    """What the participant sees from now until the next such note. Places are pixels of the screen."""

    time: float
    stimulus: str = ""
    file: str = ""
    box: Box | None = None
    canvas: Box | None = None
    target: tuple[float, float] | None = None
    label: str = ""
    """A trial's condition, or the name of the check that a target belongs to."""


class Ended(Note, frozen=True):
    time: float
    reason: str = ""
    """Why it ended, if nobody asked it to."""


_decoder = msgspec.json.Decoder(Begun | Connected | Corrected | Marker | Marked | Shown | Ended)
N = TypeVar("N", bound=Note)


def of_type(notes: Sequence[Note], note_type: type[N]) -> list[N]:
    return [note for note in notes if type(note) is note_type]


class Journal:
    """Whoever has one holds its folder's lock, which the system frees when their process dies."""

    def __init__(self, folder: Path, lock: BaseFileLock) -> None:
        self.folder, self._lock = folder, lock
        self.notes: list[Note] = []
        self.size = 0
        """The bytes written so far."""
        self._files: dict[str, BinaryIO] = {}
        self._writing = threading.Lock()
        self._closed = False

    @classmethod
    def create(cls, study: Study) -> Journal:
        folder = study.path / FOLDER / new_id()
        folder.mkdir(parents=True)
        lock = _lock_of(folder)
        lock.acquire()
        return cls(folder, lock)

    @classmethod
    def take_over(cls, folder: Path) -> Journal | None:
        """The journal in a folder, or None while a recording is using it."""
        lock = _lock_of(folder)
        try:
            lock.acquire(blocking=False)
        except TimeoutError:
            return None
        journal = cls(folder, lock)
        with suppress(FileNotFoundError):  # it has just been stored by its own process
            for line in (folder / NOTES).read_bytes().splitlines():
                with suppress(msgspec.DecodeError, UnicodeDecodeError):  # the line that was being written
                    journal.notes.append(_decoder.decode(line))
        return journal

    @property
    def begun(self) -> Begun:
        return next(note for note in self.notes if isinstance(note, Begun))

    @property
    def study_path(self) -> Path:
        return self.folder.parent.parent

    def note(self, note: Note) -> None:
        self.notes.append(note)
        self._append(NOTES, msgspec.json.encode(note) + b"\n")

    def add_rows(self, part: int, rows: np.ndarray) -> None:
        self._append(f"{part}.samples", rows.tobytes())

    def rows(self, part: Connected, last: int | None = None) -> np.ndarray:
        """A connection's whole rows, or the last so many."""
        path, row = self.folder / f"{part.part}.samples", part.description.row
        count = path.stat().st_size // row.itemsize if path.exists() else 0
        first = 0 if last is None else max(count - last, 0)
        rows = (
            np.fromfile(path, row, count - first, offset=first * row.itemsize) if count else np.empty(0, row)
        )
        written = rows["arrival"] != 0  # a power cut can leave zeros at a file's end
        return rows if written.all() else rows[written]

    def sync(self) -> None:
        """Have the system put what it holds on the disk itself."""
        for file in list(self._files.values()):
            os.fsync(file.fileno())

    def close(self) -> None:
        """Take no more. A source that hung and wakes up later is ignored."""
        with self._writing:
            self._closed = True
            for file in self._files.values():
                file.close()
            self._files.clear()

    def release(self) -> None:
        self.close()
        self._lock.release()

    def discard(self) -> None:
        """The notes go first: without them a folder is no journal."""
        self.close()
        (self.folder / NOTES).unlink(missing_ok=True)
        self.release()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _append(self, name: str, data: bytes) -> None:
        with self._writing:
            if self._closed:
                return
            if name not in self._files:
                self._files[name] = (self.folder / name).open("ab", buffering=0)
            self.size += len(data)
            while data:  # a nearly full disk takes a part, and refuses the rest
                data = data[self._files[name].write(data) :]


def journal_folders(study: Study) -> list[Path]:
    return sorted(path.parent for path in (study.path / FOLDER).glob(f"*/{NOTES}"))


def unfinished(study: Study) -> list[Path]:
    """The journals of recordings that were cut short. Those that are still running are left out."""
    found = []
    for folder in journal_folders(study):
        with suppress(TimeoutError), _lock_of(folder).acquire(blocking=False):
            found.append(folder)
    return found


def _lock_of(folder: Path) -> BaseFileLock:
    from filelock import FileLock

    return FileLock(folder / "lock", thread_local=False)
