"""Digests of parts of a study, which tell whether what a result read is still the same."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

from gazekin.core.store.log import Log
from gazekin.core.store.memo import Scope, note_reads

Input = tuple[str, str | None, str | None, str]
"""A scope and its digest."""


def inputs_of(log: Log, scopes: Iterable[Scope]) -> list[Input]:
    return [(*scope, _digest(log, scope)) for scope in sorted(scopes, key=str)]


def changed_kinds(log: Log, inputs: Iterable[Input]) -> set[str]:
    """The kinds of entry that differ now. An edit that was undone makes no difference."""
    return {kind for kind, session, parent, was in inputs if _digest(log, (kind, session, parent)) != was}


def _digest(log: Log, scope: Scope) -> str:
    note_reads([scope])
    kind, session, parent = scope
    bodies = sorted(row.body for row in log.rows(kind=kind, session=session, parent=parent))
    return hashlib.sha256("".join(bodies).encode()).hexdigest()[:16]
