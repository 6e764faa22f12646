"""Erasing a subject who has withdrawn consent. This is the one change that cannot be undone."""

from __future__ import annotations

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from gazekin.core.analyses.kept import KeptResult
from gazekin.core.analyses.steps import unfinished_runs
from gazekin.core.errors import GazekinError
from gazekin.core.recording.sealing import recover
from gazekin.core.store import files
from gazekin.core.store.entries import Device, SessionEntry, Subject, VideoEntry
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
        return f"Erased. Exports, copies of the study and source recordings are yours to delete.{listed}"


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
    entries |= {entry["id"] for entry in of_kind(Subject.KIND) if entry["name"] == subject}
    devices = [device for device in of_kind(Device.KIND) if device["id"] in entries]
    # A recording that was moved here may have been analysed in the session where it lay before.
    homes = {
        home for (home,) in study.query(f"SELECT session FROM entries WHERE id IN {_LISTED}", _ids(entries))
    }
    results = {entry["id"] for entry in of_kind(KeptResult.KIND) if homes & set(entry["sessions"])}
    sources = {files.located(study.path, device["source"]) for device in devices if device["source"]}
    outside = sorted(path for path in sources if not _is_own(study, path) and path.exists())
    return Erasure(subject, sessions, sorted(entries | results), len(results), outside)


def erase(study: Study, erasure: Erasure) -> None:
    doomed = f"id IN {_LISTED} OR session IN {_LISTED}"
    values = (*_ids(erasure.entries), *_ids(erasure.sessions))
    with study.edit("Erase a subject", "erase") as edit:
        before = _files_in_use(study)
        edit.remove(
            *erasure.sessions,
            *(entry.id for entry in study.entries(KeptResult) if entry.id in erasure.entries),
        )
        edit.places.add((Subject.KIND, "", ""))
        revisions = (
            f"SELECT added FROM entries WHERE {doomed} UNION SELECT removed FROM entries WHERE {doomed}"
        )
        study.query(f"UPDATE edits SET title = 'Erased' WHERE revision IN ({revisions})", values * 2)
        study.query(f"DELETE FROM entries WHERE {doomed}", values)
        unused = before - _files_in_use(study)
    study.memo.clear()
    study.query("VACUUM")
    folders = [study.path / "cache", study.path / "backups", unfinished_runs(study)]
    for path in unused:
        with suppress(OSError):  # Windows deletes no file that is open; what is left is reported below
            path.unlink(missing_ok=True)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    left = [str(path) for path in (*unused, *folders) if path.exists()]
    study.backups.flush()
    if left:
        raise GazekinError(
            "The subject is erased, but these were in use. Close Gazekin and delete them:\n" + "\n".join(left)
        )


def _files_in_use(study: Study) -> set[Path]:
    """The files inside the study that any version of any entry names."""
    names = {
        name for (name,) in study.query("SELECT DISTINCT json_extract(body, '$.file') FROM entries") if name
    }
    for (body,) in study.query("SELECT body FROM entries WHERE kind = ?", (VideoEntry.KIND,)):
        names |= {link.path for link in msgspec.json.decode(body, type=VideoEntry).parts}
    paths = {files.located(study.path, name) for name in names}
    return {path for path in paths if _is_own(study, path)}


def _is_own(study: Study, path: Path) -> bool:
    """A source recording that a user keeps inside the study's folder is still theirs."""
    return any(path.is_relative_to(study.path / folder) for folder in ("streams", "results", "videos"))


def _ids(ids: Any) -> tuple[str]:
    return (msgspec.json.encode(list(ids)).decode(),)
