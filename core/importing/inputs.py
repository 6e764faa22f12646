"""From a path to recordings, and from any inputs to a study."""

from __future__ import annotations

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gazekin.core.data.recording import Recording
from gazekin.core.errors import GazekinError, ReadError
from gazekin.core.formats.base import Candidate, Format, bare_name, in_natural_order
from gazekin.core.formats.catalogue import FORMATS
from gazekin.core.formats.tables import plain, read_with_profile
from gazekin.core.paths import file_name, user_folder
from gazekin.core.progress import Cancelled, Progress, portion, silent
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.study import Study, is_study

MAX_DEPTH = 16
MAX_FILES = 200_000


@dataclass(frozen=True)
class Found:
    """A file or folder, with its format. None for a file in a folder that no format knows."""

    path: Path
    format: Format | None


def recognise(path: Path) -> Format | None:
    candidate = Candidate(path)
    try:
        return next((known for known in FORMATS if known.recognises(candidate)), None)
    except (OSError, EOFError) as error:
        raise ReadError(path, getattr(error, "strerror", None) or str(error), "Copy it again.") from error


def find(path: Path, progress: Progress = silent) -> list[Found]:
    """Everything under a path, in order. It is an error if none of it can be read."""
    if not path.exists():
        raise ReadError(path, "there is no such file or folder", "Check the path.")
    if known := recognise(path):
        return [Found(path, known)]
    found = []
    for item in _inside(path, 1) if path.is_dir() else ():
        progress(0, f"Looking at {item.path.name}")
        found.append(item)
        if len(found) > MAX_FILES:
            raise ReadError(path, f"it holds over {MAX_FILES:,} files", "Choose a folder inside it.")
    if not any(item.format for item in found):
        empty = path.is_file() and not path.stat().st_size
        problem = (
            "it holds no recording that Gazekin reads"
            if path.is_dir()
            else "its format is not one that Gazekin reads"
        )
        raise ReadError(path, "it is empty" if empty else problem, "docs/formats.md lists the formats.")
    return found


def _inside(folder: Path, depth: int) -> Iterator[Found]:
    if depth > MAX_DEPTH:
        raise ReadError(
            folder, f"it lies over {MAX_DEPTH} folders deep", "Choose a folder nearer the recordings."
        )
    for path in in_natural_order([path for path in folder.iterdir() if not path.name.startswith(".")]):
        try:
            known = None if is_study(path) else recognise(path)
        except ReadError as error:
            known = _unreadable(error)
        if known or not path.is_dir():
            yield Found(path, known)
        elif not is_study(path):
            yield from _inside(path, depth + 1)


def _unreadable(error: ReadError) -> Format:
    """Stands in for a damaged file's format, so that it is reported in its turn and the rest go in."""

    def fail(path: Path, progress: Progress) -> Sequence[Recording]:
        raise error

    return Format("unreadable", lambda candidate: False, fail)


def read(found: Found, profile: str | None = None, progress: Progress = silent) -> Sequence[Recording]:
    """The recordings in a file or folder. With a profile, a file is read as a table under that mapping."""
    try:
        if profile and found.format in (None, plain.FORMAT):
            return read_with_profile(found.path, profile, progress)
        return found.format.read(found.path, progress) if found.format else ()
    except (GazekinError, Cancelled):
        raise
    except Exception as error:  # a reader met something that it did not foresee
        kind = found.format.name if found.format else "a table"
        problem = f"it could not be read as {kind} ({type(error).__name__}: {error})"
        raise ReadError(found.path, problem, "Check that it is complete, or export it again.") from error


def read_into(
    study: Study, inputs: Sequence[Path], profile: str | None = None, progress: Progress = silent
) -> list[GazekinError]:
    """Give each recording under the inputs a session. Returns the errors of those that could not be read."""
    errors: list[GazekinError] = []
    found: list[Found] = []
    for path in inputs:
        try:
            as_table = profile and path.is_file()
            found += (
                [Found(path, None)] if as_table else [item for item in find(path, progress) if item.format]
            )
        except GazekinError as error:
            errors.append(error)
    for number, item in enumerate(found):
        stage = portion(progress, number / len(found), (number + 1) / len(found))
        stage(0, f"Reading {item.path.name}")
        try:
            add_recordings(
                study, read(item, profile, portion(stage, 0, 0.8)), progress=portion(stage, 0.8, 1)
            )
        except GazekinError as error:
            errors.append(error)
    return errors


def open_inputs(
    inputs: Sequence[str | os.PathLike[str]], profile: str | None = None, progress: Progress = silent
) -> tuple[Study, list[GazekinError]]:
    """A study as it is, or recordings in a study that lasts as long as this process, with what failed."""
    paths = [Path(path) for path in inputs]
    if studies := [path for path in paths if is_study(path)]:
        if len(paths) > 1:
            raise GazekinError(
                f"{studies[0]} is a study, which cannot be mixed with other inputs. Import them into it."
            )
        return Study(studies[0]), []
    folder = Path(tempfile.mkdtemp(prefix="gazekin-"))
    study = Study.create(folder / file_name(bare_name(paths[0])))
    study.temporary = True
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    atexit.register(study.close)
    errors = read_into(study, paths, profile, progress)
    if not study.sessions:
        raise GazekinError("\n".join(map(str, errors))) if len(errors) != 1 else errors[0]
    return study, errors


def study_folder_for(path: Path) -> Path:
    """Where the work on a recording that was opened directly is kept: never in the recording's own folder."""
    key = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:8]
    return user_folder("opened") / key / file_name(bare_name(path))
