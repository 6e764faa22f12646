"""Reading and changing entries. Every change is one transaction, and every version stays in the log."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from gazekin.core.errors import Conflict, GazekinError
from gazekin.core.store import database
from gazekin.core.store.database import AT_REVISION, ROW, Row
from gazekin.core.store.entries import Entry, SessionEntry, Trial, new_id
from gazekin.core.store.memo import Memo, note_reads

E = TypeVar("E", bound=Entry)
T = TypeVar("T")

Step = tuple[Row | None, Row | None]
"""An entry before and after a change. None where it does not exist."""

_encoder = msgspec.json.Encoder(enc_hook=lambda value: value.tolist())  # NumPy's numbers and arrays
_RECENT_STEPS = 64


@dataclass(frozen=True)
class Change:
    """What an edit touched, as (kind, session, parent). Undo, and another window's edit, look the same."""

    places: frozenset[tuple[str, str, str]]

    def touches(self, *types: type[Entry], session: str | None = None) -> bool:
        """Whether entries of these types (or any) changed in a session (or any). The study's own always count."""
        kinds = {entry_type.KIND for entry_type in types}
        return any(
            (not kinds or kind in kinds) and (session is None or owner in (session, ""))
            for kind, owner, _ in self.places
        )


class Log:
    """Reads see the study as it was at `revision`, until the next edit or `refresh`. Safe to share between threads."""

    def __init__(self, file: Path, coder: str) -> None:
        self.file, self.coder = file, coder
        self.memo = Memo()
        self.listeners: list[Callable[[Change], None]] = []
        """Called after each change, on the thread that made or found it."""
        self._connection = database.connect(file)
        self._lock = threading.RLock()
        self._edit: Edit | None = None
        self._recent: deque[tuple[int, list[Step] | None]] = deque(maxlen=_RECENT_STEPS)
        self.revision = self._latest_revision()

    def close(self) -> None:
        with self._lock:
            self.memo.clear()
            self._connection.close()

    def query(self, sql: str, values: Any = ()) -> list[Any]:
        with self._lock, database.explained(self.file):
            return self._connection.execute(sql, values).fetchall()

    def rows(self, revision: int | None = None, **equal: str | None) -> list[Row]:
        """The entries that hold at a revision, with the given id, kind, session or parent, oldest first."""
        return [Row(*row) for row in self.select(ROW, revision, **equal)]

    def select(self, columns: str, revision: int | None = None, **equal: str | None) -> list[Any]:
        wanted = {column: value for column, value in equal.items() if value is not None}
        conditions = [*(f"{column} = :{column}" for column in wanted), AT_REVISION]
        with self._lock:
            values = {**wanted, "revision": self.revision if revision is None else revision}
            return self.query(f"SELECT {columns} FROM entries WHERE {' AND '.join(conditions)}", values)

    def read(self, entry_type: type[E], session: str | None = None, parent: str | None = None) -> list[E]:
        """Entries of a type, read afresh, in no set order. For long lists that are not worth keeping."""
        note_reads([(entry_type.KIND, session, parent)])
        found = self.select("body", kind=entry_type.KIND, session=session, parent=parent)
        listed = "[" + ",".join([body for (body,) in found]) + "]"
        return msgspec.json.decode(listed, type=list[entry_type])  # type: ignore[valid-type]

    def entries(self, entry_type: type[E], session: str | None = None, parent: str | None = None) -> list[E]:
        """Entries of a type, in the order in which they were first made. Do not change the list."""

        def in_order() -> list[E]:
            with self._lock:
                note_reads([(entry_type.KIND, session, parent)])
                columns = "(SELECT min(rowid) FROM entries AS first WHERE first.id = entries.id), body"
                found = self.select(columns, kind=entry_type.KIND, session=session, parent=parent)
            return [msgspec.json.decode(body, type=entry_type) for _, body in sorted(found)]

        return self.memo.get((entry_type.KIND, session, parent), in_order)

    def find(self, entry_type: type[Entry], field: str, value: str) -> str | None:
        """The id of an entry with that value. A session's name and a device's fingerprint have an index."""
        note_reads([(entry_type.KIND, None, None)])
        sql = f"SELECT id FROM entries WHERE kind = '{entry_type.KIND}' AND json_extract(body, '$.{field}') = :value"
        with self._lock:
            found = self.query(f"{sql} AND {AT_REVISION}", {"value": value, "revision": self.revision})
        return found[0][0] if found else None

    def get(self, entry_type: type[E], entry_id: str) -> E | None:
        found = [row for row in self.rows(id=entry_id) if row.kind == entry_type.KIND]
        note_reads(
            [(entry_type.KIND, found[0].session, found[0].parent) if found else (entry_type.KIND, None, None)]
        )
        return msgspec.json.decode(found[0].body, type=entry_type) if found else None

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, kept until any entry that it read has changed."""
        return self.memo.get(key, compute)

    def steps_since(self, tick: int) -> list[Step] | None:
        """The changes after one of the memo's ticks, or None when there were too many to be worth patching."""
        with self._lock:
            batches = [steps for at, steps in self._recent if at > tick]
            if len(batches) != self.memo.tick - tick or None in batches:
                return None
            return [step for steps in batches for step in steps or ()]

    def steps_between(self, first: int, last: int) -> list[Step]:
        """What differs between two revisions."""
        limits = {"first": first, "last": last}
        gone = f"SELECT {ROW} FROM entries WHERE removed > :first AND removed <= :last AND +added <= :first"
        come = (
            f"SELECT {ROW} FROM entries WHERE added > :first AND added <= :last "
            "AND (removed IS NULL OR +removed > :last)"
        )
        before, after = ({row[0]: Row(*row) for row in self.query(sql, limits)} for sql in (gone, come))
        steps = [(before.get(entry_id), after.get(entry_id)) for entry_id in before | after]
        return [(old, new) for old, new in steps if old != new]

    def refresh(self) -> None:
        """Catch up with other windows and scripts."""
        with self._lock:
            places = self._touch(self._catch_up()) if self._edit is None else set()
        self._announce(places)

    @contextmanager
    def edit(self, title: str, action: str = "edit", target: int | None = None) -> Iterator[Edit]:
        """One step of the history, on disk when the block ends. An edit inside another joins it.

        Other threads wait for it, so do slow work first. The action "note" is not offered for undo.
        """
        places: set[tuple[str, str, str]] = set()
        try:
            with self._lock:
                if self._edit is not None:
                    yield self._edit
                    return
                self.query("BEGIN IMMEDIATE")
                latest = self.revision
                try:
                    theirs = self._catch_up()
                    places |= self._touch(theirs)
                    latest, self.revision = self.revision, self.revision + 1
                    self._edit = edit = Edit(self, {row.id for step in theirs for row in step if row})
                    yield edit
                    if edit.places:
                        record = (self.revision, new_id(), time.time(), self.coder, title, action, target)
                        self.query("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?, ?)", record)
                        self.query("COMMIT")
                        places |= edit.places
                        latest = self.revision
                        self._committed()
                finally:
                    self._end_edit(latest)
        finally:
            self._announce(places)

    def _committed(self) -> None:
        """For a subclass: an edit has reached the disk."""

    def _end_edit(self, revision: int) -> None:
        """Settle on a revision, and forget whatever an edit that did not commit had written."""
        if self._edit is not None and self._edit.places and revision != self.revision:
            self.memo.touch(self._edit.places)
        self._edit, self.revision = None, revision
        if self._connection.in_transaction:
            self._connection.rollback()

    def _latest_revision(self) -> int:
        return self.query("SELECT coalesce(max(revision), 0) FROM edits")[0][0]

    def _catch_up(self) -> list[Step]:
        seen, self.revision = self.revision, self._latest_revision()
        if seen == self.revision:
            return []
        if self.query("SELECT 1 FROM edits WHERE revision > ? AND action = 'erase'", (seen,)):
            self.memo.clear()  # what was erased left no steps to follow
            return [(Row("", SessionEntry.KIND, "", "", ""), None), *self.steps_between(seen, self.revision)]
        return self.steps_between(seen, self.revision)

    def _touch(self, steps: list[Step]) -> set[tuple[str, str, str]]:
        places = {(row.kind, row.session, row.parent) for step in steps for row in step if row}
        if places:
            self.memo.touch(places)
            self._recent.append((self.memo.tick, steps if len(steps) <= _RECENT_STEPS else None))
        return places

    def _announce(self, places: set[tuple[str, str, str]]) -> None:
        for listener in list(self.listeners) if places else ():
            listener(Change(frozenset(places)))

    def _write(self, steps: list[Step]) -> set[tuple[str, str, str]]:
        ended = [(self.revision, old.id) for old, _ in steps if old]
        begun = [(*new, self.revision) for _, new in steps if new]
        with database.explained(self.file):
            self._connection.executemany(
                "UPDATE entries SET removed = ? WHERE id = ? AND removed IS NULL", ended
            )
            self._connection.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, NULL)", begun)
        return self._touch(steps)


class Edit:
    """The changes of one transaction. Reads through the log see them at once."""

    def __init__(self, log: Log, changed_elsewhere: set[str]) -> None:
        self._log, self._changed_elsewhere = log, changed_elsewhere
        self.places: set[tuple[str, str, str]] = set()

    def add(self, entries: Iterable[Entry]) -> None:
        """Add entries that are known to be new. Quicker than `put` for many."""
        self.apply([(None, row_of(entry)) for entry in entries])

    def put(self, *entries: Entry) -> None:
        """Add entries, or replace those with the same ids."""
        self.apply([(self.current(entry.id), row_of(entry)) for entry in {e.id: e for e in entries}.values()])

    def change(self, entry: E, **fields: Any) -> E:
        """Set some fields of an entry, keeping the others as they now are in the study."""
        current = self._log.get(type(entry), entry.id)
        if current is None:
            raise GazekinError(f"This {entry.KIND} has been removed from the study.")
        changed = replace(current, **fields)
        self.put(changed)
        return changed

    def remove(self, *entry_ids: str) -> None:
        """Remove entries, with all that belongs to them."""
        rows = self.family([row for entry_id in entry_ids if (row := self.current(entry_id))])
        self.apply([(row, None) for row in rows])

    def move(self, entry_id: str, session: str) -> None:
        """Put an entry, with all that belongs to it, in another session."""
        rows = self.family(self._log.rows(id=entry_id))
        self.apply([(row, with_fields(row, session=session)) for row in rows])

    def current(self, entry_id: str) -> Row | None:
        return next(iter(self._log.rows(id=entry_id)), None)

    def family(self, rows: Sequence[Row]) -> list[Row]:
        """Entries, with everything that names them as its session or parent, at any depth."""
        found = {row.id: row for row in rows}
        while rows:
            sql = (
                f"SELECT {ROW} FROM entries WHERE removed IS NULL AND (session IN (SELECT value FROM "
                "json_each(:ids)) OR parent IN (SELECT value FROM json_each(:ids))) ORDER BY rowid"
            )
            ids = _encoder.encode([row.id for row in rows]).decode()
            rows = [Row(*row) for row in self._log.query(sql, {"ids": ids}) if row[0] not in found]
            found.update((row.id, row) for row in rows)
        return list(found.values())

    def apply(self, steps: Iterable[Step]) -> None:
        """Write changes whose `before` is how each entry stands now."""
        real = [(old, new) for old, new in steps if old != new]
        for row in (row for step in real for row in step if row) if self._changed_elsewhere else ():
            if {row.id, row.session, row.parent} & self._changed_elsewhere and self._clashes(row):
                raise Conflict(
                    f"This {row.kind} has just been changed in another window or script, so your change "
                    "was not made. You now see the latest state: look, and try again."
                )
        self.places |= self._log._write(real)

    def _clashes(self, row: Row) -> bool:
        owners = {row.session, row.parent} & self._changed_elsewhere
        return row.id in self._changed_elsewhere or any(self.current(owner) is None for owner in owners)


def row_of(entry: Entry) -> Row:
    return Row(entry.id, entry.KIND, entry.session, entry.parent, _encoder.encode(entry).decode())


def fields_of(row: Row) -> dict[str, Any]:
    return msgspec.json.decode(row.body)


def with_fields(row: Row, **changed: Any) -> Row:
    fields = fields_of(row) | changed
    return Row(fields["id"], row.kind, fields["session"], fields["parent"], _encoder.encode(fields).decode())


def needs_of(row: Row) -> set[str]:
    """The ids of the entries that this one cannot be without."""
    return {row.session, row.parent, fields_of(row)["stimulus"] if row.kind == Trial.KIND else ""} - {
        "",
        row.id,
    }
