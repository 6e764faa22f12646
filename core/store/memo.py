"""Values computed from a study, kept until an entry that they read changes."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import product
from typing import Any, TypeVar

T = TypeVar("T")

Scope = tuple[str, str | None, str | None]
"""Entries of a kind, in a session, under a parent. None stands for any."""

_reads: ContextVar[set[Scope] | None] = ContextVar("reads", default=None)
_KEPT = 400


@contextmanager
def reading() -> Iterator[set[Scope]]:
    """Collects the scopes that the code inside reads, through kept values too."""
    scopes: set[Scope] = set()
    token = _reads.set(scopes)
    try:
        yield scopes
    finally:
        _reads.reset(token)
        note_reads(scopes)


def note_reads(scopes: Iterable[Scope]) -> None:
    if (reads := _reads.get()) is not None:
        reads.update(scopes)


class Memo:
    """The most recently used values, each with the scopes that it was computed from."""

    def __init__(self) -> None:
        self.tick = 0
        self._touched: dict[Scope, int] = {}
        self._values: OrderedDict[Hashable, tuple[int, set[Scope], Any]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            tick, kept = self.tick, self._values.get(key)
            if kept and all(self._touched.get(scope, 0) <= kept[0] for scope in kept[1]):
                self._values.move_to_end(key)
                note_reads(kept[1])
                return kept[2]
        with reading() as scopes:
            value = compute()
        with self._lock:
            self._values[key] = tick, scopes, value
            self._values.move_to_end(key)
            if len(self._values) > _KEPT:
                self._values.popitem(last=False)
        return value

    def outdated(self, key: Hashable) -> tuple[int, Any] | None:
        """The value last kept under a key, with its tick, for a computation that can patch it."""
        kept = self._values.get(key)
        return (kept[0], kept[2]) if kept else None

    def touch(self, places: Iterable[tuple[str, str, str]]) -> None:
        """Note that entries changed, each given as (kind, session, parent)."""
        with self._lock:
            self.tick += 1
            for kind, session, parent in places:
                for in_session, under in product((session, None), (parent, None)):
                    self._touched[kind, in_session, under] = self.tick

    def clear(self) -> None:
        with self._lock:
            self._values.clear()
