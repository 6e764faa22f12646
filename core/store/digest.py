"""Digests of parts of a study, which tell whether what a result read is still the same."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

from gazekin.core.store.entries import SessionEntry, VideoEntry
from gazekin.core.store.log import Log
from gazekin.core.store.memo import Scope, note_reads

Input = tuple[str, str | None, str | None, str]
"""A scope and its digest."""

_NO_BEARING = {SessionEntry.KIND: "notes", VideoEntry.KIND: "parts"}  # fields that no number depends on


def inputs_of(log: Log, scopes: Iterable[Scope], since: int | None = None) -> list[Input]:
    """`since` is the memo's tick when the reading began. What was edited meanwhile matches no later digest."""
    digests = {scope: _digest(log, scope) for scope in sorted(scopes, key=str)}
    return [
        (*scope, "" if since is not None and log.memo.touched_since(since, [scope]) else digest)
        for scope, digest in digests.items()
    ]


def changed_kinds(log: Log, inputs: Iterable[Input]) -> set[str]:
    """The kinds of entry that differ now. An edit that was undone makes no difference."""
    return {kind for kind, session, parent, was in inputs if _digest(log, (kind, session, parent)) != was}


def _digest(log: Log, scope: Scope) -> str:
    kind, session, parent = scope

    def compute() -> str:
        note_reads([scope])
        body = f"json_remove(body, '$.{_NO_BEARING[kind]}')" if kind in _NO_BEARING else "body"
        found = log.select(body, kind=kind, session=session, parent=parent)
        return hashlib.sha256("".join(sorted(text for (text,) in found)).encode()).hexdigest()[:16]

    # Every session of a batch asks again for those that span the study.
    return compute() if session or parent else log.cached(("digest", scope), compute)
