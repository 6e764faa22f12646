"""From a path to recordings, and from any inputs to a study."""

from __future__ import annotations

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gazekin.core.data.recording import Recording
from gazekin.core.errors import GazekinError, ReadError
from gazekin.core.formats import video
from gazekin.core.formats.annotations import SHEET_FORMATS
from gazekin.core.formats.base import Candidate, Format, bare_name, in_natural_order
from gazekin.core.formats.catalogue import FORMATS
from gazekin.core.formats.tables import Mapping, load_profile, plain, read_with_profile, still
from gazekin.core.importing import neighbours
from gazekin.core.paths import file_name, user_folder
from gazekin.core.progress import Cancelled, Progress, portion, silent
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study, is_study

MAX_DEPTH = 16
MAX_FILES = 200_000


@dataclass(frozen=True)
class Found:
    """A file or folder, with its format. None for a file in a folder that no format knows."""

    path: Path
    format: Format | None
    host: Path | None = None
    """For another device's file in a recording's folder, that folder."""
    is_list: bool = False
    """It is a table that was passed over, as it holds no samples."""

    @property
    def turn(self) -> int:
        """Videos come after the recordings that may claim them, and annotations after their videos."""
        is_coded = self.format is not None and self.format.name in {each.name for each in SHEET_FORMATS}
        return 2 if is_coded else int(self.format in video.FORMATS)


def recognise(path: Path) -> Format | None:
    candidate = Candidate(path)
    try:
        return next((known for known in FORMATS if known.recognises(candidate)), None)
    except (OSError, EOFError) as error:
        raise ReadError(path, getattr(error, "strerror", None) or str(error), "Copy it again.") from error


def find(path: Path, progress: Progress = silent, mapping: Mapping | None = None) -> list[Found]:
    """Everything under a path, in order. It is an error if none of it can be read."""
    if not path.exists():
        raise ReadError(path, "there is no such file or folder", "Check the path.")
    known = recognise(path)
    is_part = known in (None, plain.FORMAT) and not mapping and neighbours.is_part(path)
    if is_part and (whole := recognise(path.parent)):
        return [Found(path.parent, whole)]
    if known:
        return list(_with_guests(path, known))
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
    return _without_lists(found, mapping)


def _with_guests(path: Path, known: Format | None) -> Iterator[Found]:
    yield Found(path, known)
    for guest in neighbours.guests_in(path) if path.is_dir() else ():
        yield Found(guest, _format_of(guest), host=path)


def _without_lists(found: list[Found], mapping: Mapping | None) -> list[Found]:
    """A short table without times is no recording, if there are recordings in its folder or below."""
    lists = {
        item.path for item in found if item.format is plain.FORMAT and neighbours.is_list(item.path, mapping)
    }
    recordings = (item.path for item in found if item.format not in (None, still.FORMAT))
    filled = {folder for path in recordings if path not in lists for folder in path.parents}
    return [
        Found(item.path, None, is_list=True) if item.path in lists and item.path.parent in filled else item
        for item in found
    ]


def _inside(folder: Path, depth: int, in_bids: bool = False) -> Iterator[Found]:
    if depth > MAX_DEPTH:
        raise ReadError(
            folder, f"it lies over {MAX_DEPTH} folders deep", "Choose a folder nearer the recordings."
        )
    in_bids = in_bids or (folder / "dataset_description.json").is_file()
    for path in in_natural_order([path for path in folder.iterdir() if not path.name.startswith(".")]):
        known = None if is_study(path) else _format_of(path)
        if in_bids and path.name.endswith((".tsv", ".tsv.gz")):
            known = None  # Outside the folders of eye and motion data, these describe the data set.
        if known or not path.is_dir():
            yield from _with_guests(path, known)
        elif not is_study(path):
            yield from _inside(path, depth + 1, in_bids)


def _format_of(path: Path) -> Format | None:
    try:
        return recognise(path)
    except ReadError as error:
        return _unreadable(error)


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


def store(
    study: Study,
    found: Found,
    recordings: Sequence[Recording],
    session: Session | str | None,
    progress: Progress,
    **details: str,
) -> list[Session]:
    """Add what was read from a file. Annotations bring their coding scheme, in the same edit."""
    sheets = next((each for each in SHEET_FORMATS if found.format and each.name == found.format.name), None)
    if sheets is None:
        return add_recordings(study, recordings, session, progress=progress, **details)
    from gazekin.core.coding import scheme

    with study.edit(f"Import {found.path.name}"):
        sessions = add_recordings(study, recordings, session, progress=progress, **details)
        for sheet in sheets.read(found.path) if sessions else ():
            overlapping = {tier.name for tier in sheet.tiers if scheme.overlaps(tier)}
            scheme.adopt(study, sheet.codes, sheet.parents, overlapping)
    return sessions


def videos_of(recordings: Sequence[Recording]) -> set[Path]:
    return {path.resolve() for each in recordings for source in each.videos for path in source.paths}


def passed_over(paths: Sequence[Path], what: str) -> str:
    names = ", ".join(path.name for path in paths[:3])
    return f"Passed over as {what}: {names}{f' and {len(paths) - 3:,} more' if len(paths) > 3 else ''}."


def read_into(
    study: Study, inputs: Sequence[Path], profile: str | None = None, progress: Progress = silent
) -> list[GazekinError]:
    """Give each recording under the inputs a session. Returns the errors of those that could not be read."""
    errors: list[GazekinError] = []
    found: list[Found] = []
    for path in inputs:
        try:
            mapping = load_profile(profile) if profile else None
            items = (
                [Found(path, plain.FORMAT)] if profile and path.is_file() else find(path, progress, mapping)
            )
            found += items
        except GazekinError as error:
            errors.append(error)
    lists = [item.path for item in found if item.is_list]
    notes = (passed_over(lists, "tables without a time column"),) if lists else ()
    found = sorted((item for item in found if item.format), key=lambda item: item.turn)
    homes: dict[Path | None, Session] = {}
    claimed: set[Path] = set()
    for number, item in enumerate(found):
        stage = portion(progress, number / len(found), (number + 1) / len(found))
        stage(0, f"Reading {item.path.name}")
        if item.path.resolve() in claimed:
            continue
        try:
            recordings = list(read(item, profile, portion(stage, 0, 0.8)))
            recordings[:1] = [replace(first, warnings=first.warnings + notes) for first in recordings[:1]]
            home = homes.get(item.host) if len(recordings) == 1 else None
            if sessions := store(study, item, recordings, home, portion(stage, 0.8, 1)):
                homes[item.path], notes = sessions[0], ()
            claimed |= videos_of(recordings)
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
