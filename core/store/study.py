"""A study: a folder with a catalogue of sessions."""

from __future__ import annotations

import getpass
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.data.clock import ClockMap
from gazekin.core.data.geometry import Screen
from gazekin.core.data.picture import read_picture
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.store import database
from gazekin.core.store.backups import Backups
from gazekin.core.store.entries import Device, SessionEntry, Stimulus, StudySettings, Subject, new_id
from gazekin.core.store.history import History
from gazekin.core.store.log import Log
from gazekin.core.store.session import Session

CATALOGUE = "study.sqlite"


class Study(Log):
    """A handle on a study folder. Every edit is on disk when it returns. It pickles as its path."""

    def __init__(self, path: str | os.PathLike[str], coder: str | None = None) -> None:
        self.path = Path(path).resolve()
        if not is_study(self.path):
            raise GazekinError(f"{path} is not a study: it has no {CATALOGUE}. `gazekin import` makes one.")
        super().__init__(self.path / CATALOGUE, coder or os.environ.get("GAZEKIN_CODER") or getpass.getuser())
        self.history = History(self)
        self.backups = Backups(self.file)
        self.temporary = False
        """True when it only holds recordings for as long as this process runs."""

    @classmethod
    def create(cls, path: str | os.PathLike[str], coder: str | None = None) -> Study:
        """Open a study, making it first where the folder is new or empty."""
        folder = Path(path)
        if not is_study(folder):
            others = [path for path in folder.glob("[!.]*") if not path.name.startswith(CATALOGUE)]
            if folder.is_file() or (others and not is_study(folder)):
                raise GazekinError(f"{folder} holds other files. Give a new or empty folder for the study.")
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise GazekinError(
                    f"{folder} could not be made: {error.strerror}. Choose another place."
                ) from error
            database.create(folder / CATALOGUE)
        return cls(folder, coder)

    def close(self) -> None:
        self.backups.flush()
        super().close()

    def _committed(self) -> None:
        if not self.temporary:
            self.backups.schedule()

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self.path, self.coder, os.getpid())

    def __repr__(self) -> str:
        return f"Study({self.name!r}, {len(self.sessions)} sessions)"

    @property
    def name(self) -> str:
        return self.path.name

    def cache_folder(self, name: str) -> Path:
        """A folder for what can be computed again. Any of it may be deleted at any time."""
        folder = self.path / "cache" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def keep_current(self) -> None:
        """Refresh, for a script. A window listens for changes, and refreshes at moments of its own."""
        if not self.listeners:
            self.refresh()

    @property
    def sessions(self) -> list[Session]:
        self.keep_current()
        return [Session(self, entry.id) for entry in self.entries(SessionEntry)]

    def session(self, name: str) -> Session:
        """A session by its name or id."""
        self.keep_current()
        if found := self.find(SessionEntry, "name", name) or (
            name if self.entries(SessionEntry, name) else ""
        ):
            return Session(self, found)
        raise GazekinError(f'{self.name} has no session "{name}". `gazekin info` lists its sessions.')

    def remove(self, sessions: Iterable[Session]) -> None:
        ids = [session.id for session in sessions]
        with self.edit("Remove a session" if len(ids) == 1 else f"Remove {len(ids)} sessions") as edit:
            edit.remove(*ids)

    def free_name(self, name: str) -> str:
        """`name`, numbered if a session has it already."""
        return numbered(name, lambda text: self.find(SessionEntry, "name", text) is not None)

    def move_device(self, device: Device, session: Session | None) -> Session:
        """Move a recording, with what was coded on it, to a session or to one of its own."""
        source = Session(self, device.session)
        if session == source:
            return source
        with self.edit("Move a recording to another session") as edit:
            if session is None:
                entry = replace(source.entry, id=new_id(), name=self.free_name(device.name))
                edit.put(entry)
                session = Session(self, entry.id)
            clock = session.starting_clock(device) if session.devices else ClockMap()
            edit.move(device.id, session.id)
            edit.change(device, clock=clock)
            if not source.devices:
                edit.remove(source.id)
        return session

    @property
    def screen(self) -> Screen | None:
        return next((settings.screen for settings in self.entries(StudySettings)), None)

    def set_screen(self, screen: Screen | None) -> None:
        with self.edit("Set the screen's geometry") as edit:
            edit.put(StudySettings(screen=screen))

    def subject_fields(self, name: str) -> dict[str, str]:
        def by_name() -> dict[str, dict[str, str]]:
            return {subject.name: subject.fields for subject in reversed(self.entries(Subject))}

        return dict(self.cached("subjects", by_name).get(name, {}))

    def set_subject_fields(self, name: str, fields: dict[str, str]) -> None:
        with self.edit("Edit a subject") as edit:
            known = next((subject for subject in self.entries(Subject) if subject.name == name), None)
            edit.put(replace(known or Subject(name=name), fields=fields))

    @property
    def stimuli(self) -> dict[str, Stimulus]:
        """By id."""
        return self.cached("stimuli", lambda: {stimulus.id: stimulus for stimulus in self.entries(Stimulus)})

    def picture(self, stimulus: Stimulus) -> np.ndarray:
        """A stimulus as RGB bytes."""
        if not stimulus.file:
            raise MissingData(f'The study has no picture for "{stimulus.name}". Import its image file.')
        return read_picture(self.path / stimulus.file)


def numbered(name: str, is_taken: Callable[[str], bool]) -> str:
    """By halving, since a thousand recordings may all be called "gaze"."""
    if not is_taken(name):
        return name
    taken, free = 1, 2
    while is_taken(f"{name} ({free})"):
        taken, free = free, 2 * free
    while (middle := (taken + free) // 2) > taken:
        taken, free = (middle, free) if is_taken(f"{name} ({middle})") else (taken, middle)
    return f"{name} ({free})"


def is_study(path: Path) -> bool:
    return (path / CATALOGUE).is_file() and (path / CATALOGUE).stat().st_size > 0


@lru_cache(maxsize=2)
def _shared(path: Path, coder: str, sender: int, receiver: int) -> Study:
    return Study(path, coder)


def _reopened(path: Path, coder: str, sender: int) -> Study:
    """A worker keeps one handle for all the steps that it is sent."""
    study = _shared(path, coder, sender, os.getpid())
    study.refresh()
    return study
