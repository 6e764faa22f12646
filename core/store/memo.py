"""Values computed from a study, kept until an entry that they read changes."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import product
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

Scope = tuple[str, str | None, str | None]
"""Entries of a kind, in a session, under a parent. None stands for any."""

_reads: ContextVar[set[Scope] | None] = ContextVar("reads", default=None)
_KEPT = 400
_KEPT_BYTES = 300_000_000
_ALWAYS_KEPT = 40  # whatever their size, so that the session in use is not computed over and over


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
        self._cleared = 0
        self._values: OrderedDict[Hashable, tuple[int, set[Scope], Any, int]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            tick, kept = self.tick, self._values.get(key)
            if kept and not self.touched_since(kept[0], kept[1]):
                self._values.move_to_end(key)
                note_reads(kept[1])
                return kept[2]
        with reading() as scopes:
            value = compute()
        size = _bytes_of(value)
        with self._lock:
            self._bytes += size - (self._values.pop(key)[3] if key in self._values else 0)
            self._values[key] = tick, scopes, value, size
            while len(self._values) > (_ALWAYS_KEPT if self._bytes > _KEPT_BYTES else _KEPT):
                self._bytes -= self._values.popitem(last=False)[1][3]
        return value

    def touched_since(self, tick: int, scopes: Iterable[Scope]) -> bool:
        return tick < self._cleared or any(self._touched.get(scope, 0) > tick for scope in scopes)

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
        """Forget everything, with what other threads are still computing."""
        with self._lock:
            self._cleared = self.tick = self.tick + 1
            self._values.clear()
            self._bytes = 0


def _bytes_of(value: object) -> int:
    """Of an array, or of the arrays that an object holds."""
    held = [value, *getattr(value, "__dict__", {}).values()]
    return sum(item.nbytes for item in held if isinstance(item, np.ndarray))
