"""Undo, redo and going back to any earlier state. Each of them is itself an edit, so nothing is lost."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from gazekin.core.errors import Conflict, GazekinError
from gazekin.core.store.entries import Erased, Stimulus, Trial
from gazekin.core.store.log import Edit, Log, Step, needs_of

_NOT_RESTORED = (
    "result",
    Erased.KIND,
)  # a result says itself whether it is true, and a discarded one is gone


@dataclass(frozen=True)
class Event:
    """A line of the history. `action` is "edit", "undo", "redo", "note" or "erase"; `target` is what was undone."""

    revision: int
    time: float
    coder: str
    title: str
    action: str
    target: int | None

    @property
    def when(self) -> str:
        return datetime.fromtimestamp(self.time).strftime("%Y-%m-%d %H:%M:%S")


class History:
    """A coder undoes their own edits, whichever window, command or script made them."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._read = ("", 0)
        self._done: list[Event] = []
        self._undone: list[Event] = []

    def events(self, after: int = 0) -> list[Event]:
        sql = "SELECT revision, time, coder, title, action, target FROM edits WHERE revision > ? AND revision <= ?"
        return [Event(*row) for row in self._log.query(sql, (after, self._log.revision))]

    def next_undo(self) -> Event | None:
        self._follow()
        return self._done[-1] if self._done else None

    def next_redo(self) -> Event | None:
        self._follow()
        return self._undone[-1] if self._undone else None

    def undo(self) -> Event | None:
        """Reverse the last edit, and return it."""
        if event := self.next_undo():
            with self._log.edit(f"Undo: {event.title}", "undo", event.revision) as edit:
                _replay(self._log, edit, [(new, old) for old, new in self._steps(event)], event)
        return event

    def redo(self) -> Event | None:
        if event := self.next_redo():
            with self._log.edit(f"Redo: {event.title}", "redo", event.revision) as edit:
                _replay(self._log, edit, self._steps(event), event)
        return event

    def restore(self, revision: int) -> None:
        """Make the study as it was after a revision."""
        self._log.refresh()
        if not 0 <= revision <= self._log.revision:
            raise GazekinError(f"There is no revision {revision}: the history ends at {self._log.revision}.")
        with self._log.edit(f"Restore revision {revision}") as edit:
            edit.apply(
                (new, old)
                for old, new in self._log.steps_between(revision, self._log.revision)
                if not any(row and row.kind in _NOT_RESTORED for row in (old, new))
            )

    def _steps(self, event: Event) -> list[Step]:
        return self._log.steps_between(event.revision - 1, event.revision)

    def _follow(self) -> None:
        """Bring the two stacks up to date with the log."""
        coder, revision = self._read
        if coder != self._log.coder:
            coder, revision, self._done, self._undone = self._log.coder, 0, [], []
        for event in self.events(revision) if revision < self._log.revision else ():
            revision = event.revision
            if event.action == "erase":
                self._done, self._undone = [], []
            if event.coder != coder:
                continue
            if event.action == "edit":
                self._done.append(event)
                self._undone.clear()
            elif event.action == "undo" and self._done and self._done[-1].revision == event.target:
                self._undone.append(self._done.pop())
            elif event.action == "redo" and self._undone and self._undone[-1].revision == event.target:
                self._done.append(self._undone.pop())
        self._read = coder, revision


def _replay(log: Log, edit: Edit, steps: list[Step], event: Event) -> None:
    """Apply steps, unless that would destroy what somebody did in the meantime."""
    removed = [old for old, new in steps if old and not new]
    touched = {row.id for step in steps for row in step if row}
    changed_since = any(edit.current((old or new).id) != old for old, new in steps)  # type: ignore[union-attr]
    needed = {need for _, new in steps if new for need in needs_of(new)} - touched
    dependants = edit.family(removed)
    if pictures := {row.id for row in removed if row.kind == Stimulus.KIND}:
        dependants += [row for row in log.rows(kind=Trial.KIND) if needs_of(row) & pictures]
    if (
        changed_since
        or any(row.id not in touched for row in dependants)
        or not all(map(edit.current, needed))
    ):
        raise Conflict(
            f'"{event.title}" has been built on by somebody else since. The history can restore an earlier state.'
        )
    edit.apply(steps)
