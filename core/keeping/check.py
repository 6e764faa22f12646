"""Verifying a study, and repairing what can be repaired."""

from __future__ import annotations

import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gazekin.core.analyses import kept
from gazekin.core.errors import GazekinError
from gazekin.core.importing.inputs import find, read
from gazekin.core.paths import written_whole
from gazekin.core.progress import Progress, silent
from gazekin.core.recording.journal import unfinished
from gazekin.core.recording.sealing import recover
from gazekin.core.store import files
from gazekin.core.store.adding import rewrite_arrays
from gazekin.core.store.backups import Backups
from gazekin.core.store.entries import Device, Stimulus, StreamEntry, VideoEntry
from gazekin.core.store.session import Session
from gazekin.core.store.study import CATALOGUE, Study

_REPAIR = "`gazekin check STUDY --repair`"


@dataclass(frozen=True)
class Finding:
    problem: str
    remedy: str
    repair: Callable[[], object] | None = None

    def __str__(self) -> str:
        return f"{self.problem} {self.remedy}"


def check(folder: Path, progress: Progress = silent) -> list[Finding]:
    """Everything that is wrong with a study. Nothing is changed."""
    folder = folder.resolve()
    if not _is_sound(folder / CATALOGUE) and (finding := _damaged_catalogue(folder)):
        return [finding]
    study = Study(folder)
    return [
        *_cut_short(study),
        *_strays(study),
        *_arrays(study, progress),
        *_videos(study),
        *_pictures(study),
        *_results(study),
    ]


def repair(folder: Path, progress: Progress = silent) -> list[Finding]:
    """Make the repairs that lose nothing, and return what is still wrong."""
    for _ in range(2):  # a catalogue that is restored may show other faults
        findings = check(folder, progress)
        repairs = [finding.repair for finding in findings if finding.repair]
        if not repairs:
            return findings
        for make in repairs:
            make()
    return check(folder, progress)


def _is_sound(catalogue: Path) -> bool:
    if not catalogue.is_file():
        return False
    try:
        with closing(sqlite3.connect(catalogue)) as connection:
            connection.execute("SELECT count(*) FROM edits")
            return connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    except sqlite3.DatabaseError:
        return False


def _damaged_catalogue(folder: Path) -> Finding | None:
    """None for a folder that was never a study."""
    catalogue = folder / CATALOGUE
    backup = next(filter(_is_sound, Backups(catalogue).listed()), None)
    problem = f"{CATALOGUE} is {'damaged' if catalogue.exists() else 'missing'}."
    if backup is None:
        remedy = "There is no sound backup in the study. Restore this file from your own copy."
        return Finding(problem, remedy) if catalogue.exists() else None

    def restore() -> None:
        for path in (catalogue, catalogue.with_name(f"{CATALOGUE}-journal")):
            if path.exists():
                path.replace(backup.with_name(f"damaged {time.time_ns()} {path.name}"))
        with written_whole(catalogue) as copy:
            shutil.copyfile(backup, copy)

    remedy = f"{_REPAIR} goes back to the backup of {backup.name[:17]} UTC, and sets the damaged file aside."
    return Finding(problem, remedy, restore)


def _cut_short(study: Study) -> Iterator[Finding]:
    for folder in unfinished(study):
        remedy = f"Opening the study in the window, or {_REPAIR}, stores it as a session."
        yield Finding(f"The recording in {folder} was cut short.", remedy, partial(recover, study))


def _strays(study: Study) -> Iterator[Finding]:
    sql = (
        "SELECT kind, count(*) FROM entries WHERE removed IS NULL AND session != '' AND session NOT IN "
        "(SELECT id FROM entries WHERE removed IS NULL AND kind = 'session') GROUP BY kind"
    )
    for kind, count in study.query(sql):
        remedy = "`gazekin history` can restore the state before their session was removed."
        yield Finding(f"{count} entries of the kind '{kind}' belong to no session.", remedy)


def _arrays(study: Study, progress: Progress) -> Iterator[Finding]:
    devices = {device.id: device for device in study.entries(Device)}
    holders: list[StreamEntry | VideoEntry] = [*study.entries(StreamEntry), *study.entries(VideoEntry)]
    owners = {entry.file: devices[entry.parent] for entry in holders}
    for number, (file, device) in enumerate(owners.items()):
        progress(number / len(owners), device.name)
        if not files.is_intact(study.path / file):
            source = files.located(study.path, device.source)
            session = Session(study, device.session).name
            problem = f"{session}: {file}, with the data of {device.name}, is missing or damaged."
            remedy = f"With the recording at {source}, {_REPAIR} reads it again and keeps the annotations."
            yield Finding(problem, remedy, partial(_read_again, study, device, file, source))


def _read_again(study: Study, device: Device, file: str, source: Path) -> bool:
    try:
        return any(rewrite_arrays(study, device, file, read(found)) for found in find(source))
    except GazekinError:
        return False


def _videos(study: Study) -> Iterator[Finding]:
    for video in study.entries(VideoEntry):
        for link in video.parts:
            path, session = files.linked_file(study.path, link), Session(study, video.session).name
            if not path.is_file():
                remedy = "`gazekin relink STUDY FOLDER`, or File > Find moved videos, finds all moved videos at once."
                yield Finding(f"{session}: the video {path} is missing.", remedy)
            elif files.link_to(study.path, path).fingerprint != link.fingerprint:
                remedy = "Put the original back, or import the new file."
                yield Finding(f"{session}: the video {path} has changed since it was imported.", remedy)


def _pictures(study: Study) -> Iterator[Finding]:
    for stimulus in study.entries(Stimulus):
        if stimulus.file and not (study.path / stimulus.file).is_file():
            yield Finding(
                f'The picture of "{stimulus.name}" is missing.', f"Copy it to {stimulus.file} in the study."
            )


def _results(study: Study) -> Iterator[Finding]:
    for entry in study.entries(kept.KeptResult):
        try:
            kept.reopen(study, entry)
        except GazekinError:
            problem = f"A result of {entry.title} is missing or damaged."
            yield Finding(
                problem, f"{_REPAIR} discards it; then run it again.", partial(kept.discard, study, entry)
            )
