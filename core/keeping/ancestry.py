"""What a study and its copy last had in common, however often they have merged each other."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from gazekin.core.errors import GazekinError
from gazekin.core.store.database import Row
from gazekin.core.store.entries import Entry
from gazekin.core.store.log import fields_of, with_fields
from gazekin.core.store.study import Study

State = dict[str, Row]
"""Entries by their ids."""

_LOCAL_FIELDS = ("parts", "source", "private", "warnings")  # where files lie, and what packing leaves out


@dataclass(frozen=True, kw_only=True)
class MergeRecord(Entry):
    """The study has taken in a copy, up to that copy's edit with this id. Undoing the merge removes it."""

    KIND = "merge"
    edit: str


def state_of(study: Study, revision: int | None = None) -> State:
    return {row.id: row for row in study.rows(revision)}


class Ancestry:
    def __init__(self, ours: Study, theirs: Study) -> None:
        if ours.path == theirs.path:
            raise GazekinError("That is this study itself. Choose the copy that was coded elsewhere.")
        self._ours, self._theirs = ours, theirs
        self._revisions = {
            side: dict(side.query("SELECT id, revision FROM edits")) for side in (ours, theirs)
        }
        if not (shared := self._revisions[ours].items() & self._revisions[theirs].items()):
            raise GazekinError(f"{theirs.path} is not a copy of this study: they have no edit in common.")
        self._parted = max(revision for _, revision in shared)

    def record(self) -> MergeRecord:
        sql = "SELECT id FROM edits WHERE revision = ?"
        return MergeRecord(edit=self._theirs.query(sql, (self._theirs.revision,))[0][0])

    def touched(self) -> list[str]:
        """The ids of what the copy has edited since we last took it in, oldest first."""
        taken, _ = self._last_merge(self._ours, self._ours.revision, self._theirs)
        sql = "SELECT id FROM entries WHERE added > :taken OR removed > :taken ORDER BY rowid"
        return list(dict.fromkeys(entry_id for (entry_id,) in self._theirs.query(sql, {"taken": taken})))

    def common(self, our_revision: int, their_revision: int) -> State:
        """The latest state that both of these revisions have taken in."""
        taken, we_merged = self._last_merge(self._ours, our_revision, self._theirs)
        given, they_merged = self._last_merge(self._theirs, their_revision, self._ours)
        if taken >= they_merged:
            return state_of(self._theirs, taken)
        if given >= we_merged:
            return state_of(self._ours, given)
        # The two swapped copies at the same time, so each has what merging those would give.
        before, mine, other = (
            self.common(given, taken),
            state_of(self._ours, given),
            state_of(self._theirs, taken),
        )
        both = {key: _either(before.get(key), mine.get(key), other.get(key)) for key in mine | other}
        return {key: row for key, row in both.items() if row}

    def _last_merge(self, taker: Study, revision: int, giver: Study) -> tuple[int, int]:
        """The giver's last revision that the taker had by `revision`, and the taker's that brought it in."""
        records = taker.select("json_extract(body, '$.edit'), added", revision, kind=MergeRecord.KIND)
        merges = [(self._revisions[giver].get(edit, 0), added) for edit, added in records]
        return max([(self._parted, 0), *merges])


def _either(before: Row | None, mine: Row | None, theirs: Row | None) -> Row | None:
    if mine in (before, theirs):
        return theirs
    if theirs == before:
        return mine
    return (joined(before, mine, theirs) if before and mine and theirs else None) or before


def shared_fields(row: Row) -> dict[str, Any]:
    return {name: value for name, value in fields_of(row).items() if name not in _LOCAL_FIELDS}


def joined(start: Row, mine: Row, theirs: Row) -> Row | None:
    """My entry with the fields that they changed, or None where we both changed one."""
    before, now = fields_of(start), fields_of(mine)
    changed = {name: value for name, value in shared_fields(theirs).items() if before.get(name) != value}
    if any(now.get(name) not in (before.get(name), value) for name, value in changed.items()):
        return None
    if (now | changed).get("start", 0) > (now | changed).get("end", 0):
        return None
    return with_fields(mine, **changed) if changed else mine
