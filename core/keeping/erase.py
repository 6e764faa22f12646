"""Erasing a subject who has withdrawn consent. This is the one change that cannot be undone."""

from __future__ import annotations

import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from gazekin.core.analyses.kept import KeptResult
from gazekin.core.analyses.steps import unfinished_runs
from gazekin.core.errors import GazekinError
from gazekin.core.paths import user_folder
from gazekin.core.recording.sealing import recover
from gazekin.core.store import files
from gazekin.core.store.entries import Device, Erased, SessionEntry, Subject, VideoEntry
from gazekin.core.store.study import Study

_LISTED = "(SELECT value FROM json_each(?))"
_LAST_VERSIONS = "SELECT id, kind, session, body, max(rowid) FROM entries GROUP BY id"


@dataclass(frozen=True)
class Erasure:
    """What erasing a subject takes with it."""

    subject: str
    sessions: dict[str, str]
    """Names by id, with those that were removed earlier and are only in the history."""
    entries: list[str]
    results: int
    outside: list[Path]
    """Their source recordings, which Gazekin never changes: the user must delete these."""

    def __str__(self) -> str:
        return (
            f"This erases {len(self.sessions)} sessions of “{self.subject}” ({', '.join(self.sessions.values())}) "
            f"and {self.results} results that used them, from the study, its history, backups and caches. "
            "It cannot be undone."
        )

    @property
    def reminder(self) -> str:
        listed = "".join(f"\n  {path}" for path in self.outside)
        yours = "Exports, copies of the study, models fitted to their data and source recordings"
        return f"Erased. {yours} are yours to delete.{listed}"


def plan_erasure(study: Study, subject: str) -> Erasure:
    recover(study)  # a recording that was cut short may be theirs
    study.refresh()
    last = study.query(_LAST_VERSIONS)

    def of_kind(kind: str) -> list[dict[str, Any]]:
        return [msgspec.json.decode(body) for _, its_kind, _, body, _ in last if its_kind == kind]

    theirs = (entry for entry in of_kind(SessionEntry.KIND) if (entry["subject"] or entry["name"]) == subject)
    sessions = {entry["id"]: entry["name"] for entry in theirs}
    if not sessions:
        raise GazekinError(f'No session, present or removed, has the subject "{subject}".')
    entries = {entry_id for entry_id, _, session, _, _ in last if session in sessions}
    # Their fields may lie under a name that they had before, unless that is somebody else's now.
    others = {entry["subject"] for entry in of_kind(SessionEntry.KIND) if entry["id"] not in sessions}
    names = {subject} | (subjects_of(study, sessions) - others)
    entries |= {entry["id"] for entry in of_kind(Subject.KIND) if entry["name"] in names}
    devices = [device for device in of_kind(Device.KIND) if device["id"] in entries]
    # A recording that was moved here may have been analysed in the session where it lay before.
    homes = {
        home for (home,) in study.query(f"SELECT session FROM entries WHERE id IN {_LISTED}", _ids(entries))
    }
    results = {entry["id"] for entry in of_kind(KeptResult.KIND) if homes & set(entry["sessions"])}
    sources = {files.located(study.path, device["source"]) for device in devices if device["source"]}
    outside = sorted(path for path in sources if not _is_own(study, path) and path.exists())
    return Erasure(subject, sessions, sorted(entries | results), len(results), outside)


def subjects_of(study: Study, sessions: Iterable[str]) -> set[str]:
    """Every subject that these sessions have ever had."""
    sql = f"SELECT json_extract(body, '$.subject') FROM entries WHERE kind = 'session' AND id IN {_LISTED}"
    return {name for (name,) in study.query(sql, _ids(sessions))} - {""}


def erase(study: Study, erasure: Erasure) -> None:
    """The files go before the commit: an erasure that is cut short can then be made again."""
    doomed = f"id IN {_LISTED} OR session IN {_LISTED}"
    with study.edit("Erase a subject", "erase") as edit:
        before = _files_in_use(study)
        listed = set(erasure.entries)
        results = [  # with any that was kept while the user was being asked
            entry.id
            for entry in study.entries(KeptResult)
            if entry.id in listed or erasure.sessions.keys() & entry.sessions
        ]
        values = (*_ids(listed.union(results)), *_ids(erasure.sessions))
        edit.remove(*erasure.sessions, *results)
        edit.put(Erased(sessions=tuple(erasure.sessions)))
        edit.places.add((Subject.KIND, "", ""))
        revisions = (
            f"SELECT added FROM entries WHERE {doomed} UNION SELECT removed FROM entries WHERE {doomed}"
        )
        study.query(f"UPDATE edits SET title = 'Erased' WHERE revision IN ({revisions})", values * 2)
        study.query(f"DELETE FROM entries WHERE {doomed}", values)
        study.memo.clear()
        # What no entry names was left by a killed import or run, and may be theirs.
        strays = {path for folder in ("streams", "results") for path in (study.path / folder).glob("*")}
        traces = [*((before | strays) - _files_in_use(study)), study.path / "cache", study.path / "backups"]
        traces += [unfinished_runs(study), user_folder("logs")]
        _delete(study, traces)
    study.memo.clear()
    left = _delete(study, traces)  # another program may have made a backup before the commit
    with suppress(
        GazekinError
    ):  # it needs free space, and only tidies: SQLite has overwritten what it deleted
        study.query("VACUUM")
    study.backups.flush()
    if left:
        raise GazekinError(
            "The subject is erased, but these were in use. Close Gazekin and delete them:\n" + "\n".join(left)
        )


def _delete(study: Study, paths: list[Path]) -> list[str]:
    """Returns what is left, as Windows deletes no file that is open."""
    for path in paths:
        shutil.rmtree(path, ignore_errors=True)  # if it is a folder
        with suppress(OSError):
            path.unlink(missing_ok=True)
            if path.parent.parent == study.path / "videos":
                path.parent.rmdir()  # only an empty one goes
    return [str(path) for path in paths if path.exists()]


def _files_in_use(study: Study) -> set[Path]:
    """The files inside the study that any version of any entry names."""
    names = files.in_use(study)
    for (body,) in study.query("SELECT body FROM entries WHERE kind = ?", (VideoEntry.KIND,)):
        names |= {link.path for link in msgspec.json.decode(body, type=VideoEntry).parts}
    paths = {files.located(study.path, name) for name in names}
    return {path for path in paths if _is_own(study, path)}


def _is_own(study: Study, path: Path) -> bool:
    """A source recording that a user keeps inside the study's folder is still theirs."""
    return any(study.path / folder in path.parents for folder in ("streams", "results", "videos"))


def _ids(ids: Any) -> tuple[str]:
    return (msgspec.json.encode(list(ids)).decode(),)
