"""Bringing in the work that somebody did on a copy of a study."""

from __future__ import annotations

import hashlib
import shutil
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from gazekin.core.analyses.kept import KeptResult
from gazekin.core.coding.scheme import Label, SchemeTier
from gazekin.core.errors import Conflict
from gazekin.core.keeping.ancestry import Ancestry, MergeRecord, joined, shared_fields, state_of
from gazekin.core.keeping.erase import subjects_of
from gazekin.core.paths import file_name, written_whole
from gazekin.core.progress import Progress, silent
from gazekin.core.store import files
from gazekin.core.store.database import Row
from gazekin.core.store.entries import Annotation, Erased, MediaLink, SessionEntry, Subject, VideoEntry
from gazekin.core.store.log import Step, fields_of, needs_of, row_of, with_fields
from gazekin.core.store.study import Study, numbered

_NOT_MERGED = (KeptResult.KIND, MergeRecord.KIND, Erased.KIND)
_KNOWN_BY_NAME = (Subject.KIND, SchemeTier.KIND, Label.KIND)  # parents first


@dataclass(frozen=True)
class Merged:
    changes: int
    conflicts: list[str]

    def __str__(self) -> str:
        return "\n".join(
            [f"Merged {self.changes} changes, with {len(self.conflicts)} conflicts.", *self.conflicts]
        )


def merge(study: Study, copy: Path, progress: Progress = silent) -> Merged:
    """Apply, as one edit, what changed in the copy since the two last agreed. The copy is only read.

    Where both changed the same thing, this study's version stays and the conflict is listed. Both versions
    of an annotation are kept. Merging again, in either direction, brings in only what is new.
    """
    study.refresh()
    with closing(Study(copy)) as theirs:
        ancestry, merger = Ancestry(study, theirs), _Merger(study, theirs)
        common, touched = ancestry.common(study.revision, theirs.revision), ancestry.touched()
        for number, entry_id in enumerate(touched):
            progress(number / len(touched), "Comparing")
            merger.take(common.get(entry_id), merger.theirs.get(entry_id))
        steps = [
            (old, new if old or not new else _brought(new, theirs, study)) for old, new in merger.steps()
        ]
        for _, new in steps:
            if new and new.kind != Annotation.KIND and (name := fields_of(new).get("file")):
                _copy_file(files.inside(theirs.path, name), files.inside(study.path, name))
        with study.edit(f"Merge {theirs.name}") as edit:
            if any(edit.current((old or new).id) != old for old, new in steps):  # type: ignore[union-attr]
                raise Conflict("The study was edited during the merge, so nothing was merged. Merge again.")
            edit.apply(steps)
            edit.add([ancestry.record()] if merger.has_news else [])
    return Merged(len(steps), merger.conflicts)


class _Merger:
    """Changes `_after`, which starts as this study, into the merged one."""

    def __init__(self, ours: Study, theirs: Study) -> None:
        self._mine, self.theirs = state_of(ours), state_of(theirs)
        self._after = dict(self._mine)
        self._erased = {session for entry in ours.entries(Erased) for session in entry.sessions}
        self._erased_names = subjects_of(theirs, self._erased)
        self.conflicts: list[str] = []
        self.has_news = False
        self._namesakes: dict[str, str] = {}
        for kind in _KNOWN_BY_NAME:  # what both sides added under one name is one thing
            mine = {_place(row): row.id for row in ours.rows(kind=kind) if row.id not in self.theirs}
            for row in theirs.rows(kind=kind):
                if row.id not in self._mine and (place := _place(self._as_ours(row))) in mine:
                    self._namesakes[row.id] = mine[place]

    def _as_ours(self, row: Row) -> Row:
        ids = {key: self._namesakes.get(getattr(row, key)) for key in ("id", "parent")}
        return with_fields(row, **{key: ids[key] for key in ids if ids[key]}) if any(ids.values()) else row

    def take(self, old: Row | None, new: Row | None) -> None:
        old, new = (row and self._as_ours(row) for row in (old, new))
        if old == new or (row := new or old) is None or row.kind in _NOT_MERGED:
            return
        self.has_news = True
        mine = self._after.get(row.id)
        if mine == new or (mine is None and self._was_erased(row)):
            return
        if new is None:
            if mine and shared_fields(row) != shared_fields(mine):
                self._note(mine, "was removed in the copy but changed here, and is kept")
            else:
                del self._after[row.id]
        elif mine is None and old is None:
            self._after[new.id] = new
        elif mine and (both := joined(old, mine, new) if old else _if_alike(mine, new)):
            self._after[new.id] = both
        elif mine or not old or shared_fields(old) != shared_fields(new):
            self._keep_both(mine, new)

    def _was_erased(self, row: Row) -> bool:
        if row.kind == Subject.KIND:
            return fields_of(row)["name"] in self._erased_names
        return row.session in self._erased

    def _keep_both(self, mine: Row | None, new: Row) -> None:
        if new.kind != Annotation.KIND:
            here = "changed" if mine else "removed"
            self._note(new, f"was changed in the copy but {here} here; the copy's change is left out")
            return
        twin = f"{new.id[:32]}-{hashlib.sha256(new.body.encode()).hexdigest()[:8]}"
        if twin not in self._after:
            comment = f"{fields_of(new)['comment']} [from a merged copy]".strip()
            self._after[twin] = with_fields(new, id=twin, comment=comment)
            self._note(new, "was changed on both sides; the copy's version is added, with a comment")

    def steps(self) -> list[Step]:
        while self._follow_moves() or self._keep_what_is_in_use() or self._drop_the_homeless():
            pass
        self._tell_apart(SessionEntry.KIND, "name")
        self._tell_apart(Label.KIND, "key")
        steps = ((self._mine.get(key), self._after.get(key)) for key in self._mine | self._after)
        return [(old, new) for old, new in steps if old != new]

    def _follow_moves(self) -> bool:
        """One side coded a recording while the other moved it to another session."""
        parents = ((row, self._after.get(row.parent)) for row in self._after.values())
        moved = {
            row.id: with_fields(row, session=parent.session)
            for row, parent in parents
            if parent and parent.session not in ("", row.session)
        }
        self._after |= moved
        return bool(moved)

    def _keep_what_is_in_use(self) -> bool:
        """With all that belongs to it, or a session would be kept without its data."""
        removed = {key: row for key, row in self._mine.items() if key not in self._after}
        kept = {need for row in self._after.values() for need in needs_of(row) if need in removed}
        for row in (removed[key] for key in kept if not needs_of(removed[key]) & kept):
            self._note(row, "was removed in the copy but is in use here, and is kept")
        found = bool(kept)
        while kept:
            self._after |= {key: removed.pop(key) for key in kept}
            kept = {key for key, row in removed.items() if {row.session, row.parent} & kept}
        return found

    def _drop_the_homeless(self) -> bool:
        changed = (row for row in self._after.values() if row != self._mine.get(row.id))
        homeless = [row.id for row in changed if any(need not in self._after for need in needs_of(row))]
        for key in homeless:
            del self._after[key]
            self._after |= {key: self._mine[key]} if key in self._mine else {}
        if homeless:
            self.conflicts.append(
                f"{len(homeless)} changes are left out: what they belong to was removed here."
            )
        return bool(homeless)

    def _tell_apart(self, kind: str, field: str) -> None:
        """No two sessions have one name, and no two labels one key. What was here keeps its own."""
        values = {row.id: fields_of(row)[field] for row in self._after.values() if row.kind == kind}
        staying = {
            key for key in values.keys() & self._mine if fields_of(self._mine[key])[field] == values[key]
        }
        taken = {values[key] for key in staying}
        for key, value in values.items():
            if key not in staying and value and value in taken:
                value = numbered(value, {*taken, *values.values()}.__contains__) if field == "name" else ""
                outcome = f"is now “{value}”" if value else "has none now"
                self._note(self._after[key], f"of the copy had a {field} that is in use here, and {outcome}")
                self._after[key] = with_fields(self._after[key], **{field: value})
            taken.add(value)

    def _note(self, row: Row, what: str) -> None:
        fields, session = fields_of(row), self._mine.get(row.session)
        place = f"{fields_of(session)['name']}: " if session else ""
        name = fields.get("label") or fields.get("name")
        self.conflicts.append(f"{place}the {row.kind}{f' “{name}”' if name else ''} {what}.")


def _place(row: Row) -> tuple[str, str]:
    return row.parent, fields_of(row)["name"]


def _if_alike(mine: Row, theirs: Row) -> Row | None:
    """For what both sides added. A label's colour and key are not worth a conflict."""
    return mine if mine.kind == Label.KIND or shared_fields(mine) == shared_fields(theirs) else None


def _brought(row: Row, source: Study, target: Study) -> Row:
    """A new entry, with its links as seen from this study. A video that lies inside the copy is copied."""
    if row.kind != VideoEntry.KIND:
        return row

    def linked(link: MediaLink) -> MediaLink:
        path = files.linked_file(source.path, link)
        if path.is_file() and path.is_relative_to(source.path):
            own = target.path / "videos" / file_name(link.fingerprint[:12]) / path.name
            _copy_file(path, own)
            path = own
        return files.link_to(target.path, path) if path.is_file() else link

    video = msgspec.json.decode(row.body, type=VideoEntry)
    return row_of(replace(video, parts=tuple(map(linked, video.parts))))


def _copy_file(source: Path, target: Path) -> None:
    if source.is_file() and not target.exists():
        with written_whole(target) as partial:
            shutil.copyfile(source, partial)
