"""What all exports share: going on past a damaged session, names that do not clash, and files that appear whole."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from gazekin.core.analyses.selection import Part
from gazekin.core.errors import GazekinError, MissingData, ReadError
from gazekin.core.paths import FileExists, file_name
from gazekin.core.progress import Progress, portion
from gazekin.core.store import files
from gazekin.core.store.entries import StreamEntry, VideoEntry
from gazekin.core.store.session import Session

T = TypeVar("T")


@dataclass
class Exported:
    """What an export did. `failed` has the reason for each damaged session, by its name."""

    path: Path
    sessions: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        what = self.sessions[0] if len(self.sessions) == 1 else f"{len(self.sessions)} sessions"
        return f"Wrote {what} to {self.path}"

    @property
    def problems(self) -> list[str]:
        return [f"{name}: {reason}" for name, reason in self.failed.items()]


def each_session(
    parts: Sequence[Part], work: Callable[[Part, Progress], T], outcome: Exported, progress: Progress
) -> Iterator[tuple[Part, T]]:
    """The parts for which `work` succeeds, with its value. The others are noted. With none, that is the error."""
    for number, part in enumerate(parts):
        name, stage = part.session.name, portion(progress, number / len(parts), (number + 1) / len(parts))
        stage(0, name)
        try:
            _verify(part.session)
            value = work(part, stage)
        except MissingData as error:
            outcome.warnings.append(f"{name} is left out. {error}")
        except ReadError as error:
            outcome.failed[name] = str(error)
        else:
            outcome.sessions.append(name)
            yield part, value
    if not outcome.sessions:
        reasons = outcome.problems or outcome.warnings
        raise GazekinError("\n".join(["Nothing was exported.", *reasons[-10:]]))


def _verify(session: Session) -> None:
    """By the checksums, as numbers that a bad disk has changed would otherwise be passed on unnoticed."""
    holders: list[StreamEntry | VideoEntry] = [*session.entries(StreamEntry), *session.entries(VideoEntry)]
    for path in {session.study.path / entry.file for entry in holders}:
        if not files.is_intact(path):
            problem = "this file of the study is missing or damaged"
            raise ReadError(path, problem, "`gazekin check` says how to repair it.")


class Names:
    """Gives each text a file name of its own, also on a disk that ignores letter case."""

    def __init__(self, *reserved: str) -> None:
        self._taken = {name.casefold() for name in reserved}

    def free(self, text: str) -> str:
        name = stem = file_name(text)
        number = 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{stem} ({number})"
        self._taken.add(name.casefold())
        return name


@contextmanager
def folder_written_whole(folder: Path, overwrite: bool = False) -> Iterator[Path]:
    """Gives a hidden folder to write in. Its files move to `folder` at the end: all of them, or none."""
    if folder.is_file():
        raise GazekinError(f"{folder} is a file, and this export is a folder. Choose another name.")
    was_there, draft = folder.exists(), folder / f".{uuid.uuid4().hex[:12]}.partial"
    try:
        draft.mkdir(parents=True)
        yield draft
        moves = {path: folder / path.relative_to(draft) for path in draft.rglob("*") if path.is_file()}
        if not overwrite and (taken := next((path for path in moves.values() if path.exists()), None)):
            raise FileExists(taken)
        for source, target in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise GazekinError(
            f"{folder} could not be written: {reason}. Check the free space and the folder's permissions."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if not was_there:
            with suppress(OSError):
                folder.rmdir()  # only an empty one goes


def as_json(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=lambda array: array.tolist())) + b"\n"
