"""Bringing in the work that somebody did on a copy of a study."""

from __future__ import annotations

import shutil
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from gazekin.core.errors import GazekinError
from gazekin.core.paths import written_whole
from gazekin.core.progress import Progress, silent
from gazekin.core.store import files
from gazekin.core.store.database import Row
from gazekin.core.store.entries import Annotation, SessionEntry, VideoEntry
from gazekin.core.store.log import Step, row_of
from gazekin.core.store.study import Study

_LOCAL_FIELDS = ("parts", "source", "private", "warnings")  # where files lie, and what packing leaves out


@dataclass(frozen=True)
class Merged:
    changes: int
    conflicts: list[str]

    def __str__(self) -> str:
        return "\n".join(
            [f"Merged {self.changes} changes, with {len(self.conflicts)} conflicts.", *self.conflicts]
        )


def merge(study: Study, copy: Path, progress: Progress = silent) -> Merged:
    """Apply, as one edit, what changed in the copy since the two parted. The copy is only read.

    Where both changed the same thing, this study's version stays and the conflict is listed. Both versions
    of an annotation are kept. Merging again brings in only what is new.
    """
    study.refresh()
    with closing(Study(copy)) as theirs:
        base = _last_shared_revision(study, theirs)
        steps = [step for step in theirs.steps_between(base, theirs.revision) if _any(step).kind != "result"]
        merger = _Merger(study, theirs, base)
        for number, (old, new) in enumerate(steps):
            progress(number / len(steps), "Comparing")
            merger.take(old, new)
        planned = merger.settled()
        for _, new in planned:
            if new:
                _copy_file(theirs, study, _fields(new).get("file", ""))
        with study.edit(f"Merge {theirs.name}") as edit:
            edit.apply(planned)
    return Merged(len(planned), merger.conflicts)


def _last_shared_revision(ours: Study, theirs: Study) -> int:
    if ours.path == theirs.path:
        raise GazekinError("That is this study itself. Choose the copy that was coded elsewhere.")
    mine, other = (set(study.query("SELECT revision, id FROM edits")) for study in (ours, theirs))
    if not mine & other:
        raise GazekinError(f"{theirs.path} is not a copy of this study: they have no edit in common.")
    return max(mine & other)[0]


class _Merger:
    def __init__(self, ours: Study, theirs: Study, base: int) -> None:
        self._ours, self._theirs = ours, theirs
        self._mine = {row.id: row for row in ours.rows()}
        versions = "SELECT id, body FROM entries WHERE added > ?"
        self._had, self._they_had = (set(study.query(versions, (base,))) for study in (ours, theirs))
        self._worked_in = {_any(step).session for step in ours.steps_between(base, ours.revision)}
        self._their_sessions = {entry.id for entry in theirs.entries(SessionEntry)}
        self._steps: list[Step] = []
        self.conflicts: list[str] = []
        # What an earlier merge brought in, and they have since removed, is in no step from the base.
        present = {row.id for row in theirs.rows()}
        merged_before = {entry_id for entry_id, body in self._they_had & self._had} - present
        for mine in (self._mine[entry_id] for entry_id in merged_before & self._mine.keys()):
            if (mine.id, mine.body) in self._they_had and not theirs.rows(base, id=mine.id):
                self._steps.append((mine, None))

    def take(self, old: Row | None, new: Row | None) -> None:
        mine = self._mine.get(_any((old, new)).id)
        if mine == new or (new and (new.id, new.body) in self._had):
            return
        start = mine if mine and (mine.id, mine.body) in self._they_had else old
        if new is None:
            self._take_removal(start, _any((mine, None)))
        elif mine is None and old is None:
            self._steps.append((None, self._relinked(new)))
        elif mine and start and (joined := _joined(start, mine, new)):
            self._steps += [(mine, joined)] if joined != mine else []
        elif not (mine and new.kind == VideoEntry.KIND):
            self._keep_both(mine, new)

    def _take_removal(self, start: Row | None, mine: Row) -> None:
        if mine.session in self._worked_in - self._their_sessions - {""}:
            if mine.kind == SessionEntry.KIND:
                self._note(mine, "was removed in the copy but worked on here, and is kept")
        elif start and _shared_fields(start) == _shared_fields(mine):
            self._steps.append((mine, None))
        else:
            self._note(mine, "was removed in the copy but changed here, and is kept")

    def _keep_both(self, mine: Row | None, new: Row) -> None:
        if new.kind != Annotation.KIND:
            self._note(
                new,
                f"was changed in the copy but {'changed' if mine else 'removed'} here; the copy's change is left out",
            )
            return
        theirs = msgspec.json.decode(new.body, type=Annotation)
        twin = row_of(
            replace(
                theirs, id=f"{theirs.id}-merged", comment=f"{theirs.comment} [from a merged copy]".strip()
            )
        )
        if (twin.id, twin.body) not in self._had:
            self._steps.append((self._mine.get(twin.id), twin))
            self._note(new, "was changed on both sides; the copy's version is added, with a comment")

    def settled(self) -> list[Step]:
        """The steps, less those that would leave an entry without its session or parent."""
        steps = self._steps
        while True:
            after = dict(self._mine)
            for old, new in steps:
                if new:
                    after[new.id] = new
                elif old:
                    after.pop(old.id, None)
            lacking = {
                owner
                for row in after.values()
                for owner in (row.session, row.parent)
                if owner and owner not in after
            }
            needed = [old for old, new in steps if old and not new and old.id in lacking]
            homeless = (
                [] if needed else [new for _, new in steps if new and {new.session, new.parent} & lacking]
            )
            if not needed and not homeless:
                return steps
            for row in needed:
                self._note(row, "was removed in the copy but is in use here, and is kept")
            if homeless:
                self.conflicts.append(
                    f"{len(homeless)} changes are left out: what they belong to was removed here."
                )
            dropped = {row.id for row in needed + homeless}
            steps = [step for step in steps if _any(step).id not in dropped]

    def _relinked(self, row: Row) -> Row:
        if row.kind != VideoEntry.KIND:
            return row
        video = msgspec.json.decode(row.body, type=VideoEntry)
        paths = [files.linked_file(self._theirs.path, link) for link in video.parts]
        parts = [
            files.link_to(self._ours.path, path) if path.exists() else link
            for path, link in zip(paths, video.parts, strict=True)
        ]
        return row_of(replace(video, parts=tuple(parts)))

    def _note(self, row: Row, what: str) -> None:
        fields = _fields(row)
        session = self._mine.get(row.session)
        place = f"{_fields(session)['name']}: " if session else ""
        name = fields.get("label") or fields.get("name")
        self.conflicts.append(f"{place}the {row.kind}{f' “{name}”' if name else ''} {what}.")


def _any(step: Step) -> Row:
    return next(row for row in step if row)


def _fields(row: Row) -> dict[str, Any]:
    return msgspec.json.decode(row.body)


def _shared_fields(row: Row) -> dict[str, Any]:
    return {name: value for name, value in _fields(row).items() if name not in _LOCAL_FIELDS}


def _joined(start: Row, mine: Row, theirs: Row) -> Row | None:
    """My entry with the fields that they changed, or None where we both changed one."""
    before, merged = _fields(start), _fields(mine)
    changed = {name: value for name, value in _shared_fields(theirs).items() if before.get(name) != value}
    if any(merged.get(name) not in (before.get(name), value) for name, value in changed.items()):
        return None
    merged |= changed
    if merged.get("start", 0) > merged.get("end", 0):
        return None
    return Row(mine.id, mine.kind, merged["session"], merged["parent"], msgspec.json.encode(merged).decode())


def _copy_file(source: Study, target: Study, name: str) -> None:
    if name and (source.path / name).is_file() and not (path := files.inside(target.path, name)).exists():
        with written_whole(path) as partial:
            shutil.copyfile(source.path / name, partial)
