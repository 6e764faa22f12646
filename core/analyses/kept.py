"""Results kept in their study, in a format that runs no code when it is read."""

from __future__ import annotations

import dataclasses
import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from gazekin.core.analyses import plots, result
from gazekin.core.analyses.result import Result
from gazekin.core.analyses.selection import Selection
from gazekin.core.analyses.steps import FILE, files_named
from gazekin.core.errors import GazekinError, ReadError
from gazekin.core.paths import written_whole
from gazekin.core.store.digest import changed_kinds
from gazekin.core.store.entries import Entry, new_id
from gazekin.core.store.files import inside
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study

_TYPES = {
    name: value
    for module in (plots, result)
    for name, value in vars(module).items()
    if isinstance(value, type) and dataclasses.is_dataclass(value)
}
_NUMBERS, _TEXTS, _OBJECT = range(3)
_WORDS = {"device": "synchronisation or calibration", "session": "session details", "roi": "ROIs"}


@dataclass(frozen=True, kw_only=True)
class KeptResult(Entry):
    KIND = "result"
    analysis: str
    title: str
    created: float
    file: str
    sessions: tuple[str, ...]
    """Their ids."""


def keep(study: Study, made: Result) -> KeptResult:
    file, content = f"results/{new_id()}.msgpack", encoded(made)
    study.refresh()
    sessions = tuple(filter(None, _session_ids(study, made)))
    entry = KeptResult(
        analysis=made.analysis, title=made.title, created=made.created, file=file, sessions=sessions
    )
    with study.edit(f"Keep the result of {made.title}", "note") as edit:
        if len(sessions) < len(made.sessions):
            raise GazekinError("This result is of sessions that were erased, or of another study.")
        with written_whole(study.path / entry.file) as partial:
            partial.write_bytes(content)
        edit.put(entry)
    return entry


def encoded(made: Result) -> bytes:
    return msgspec.msgpack.encode(_packed(made))


def reopen(study: Study, entry: KeptResult) -> Result:
    path = study.path / entry.file
    try:
        return _decoded(path.read_bytes())
    except (OSError, ValueError, KeyError, TypeError, msgspec.DecodeError) as error:
        raise ReadError(path, "this result is missing or damaged", "Run the analysis again.") from error


def discard(study: Study, entry: KeptResult) -> None:
    """For good: a result can be made again, and may be large."""
    with study.edit(f"Discard the result of {entry.title}", "note") as edit:
        edit.remove(entry.id)
    inside(study.path, entry.file).unlink(missing_ok=True)


def stale_because(study: Study, made: Result) -> str:
    """What has changed among the things that a result read. Empty while it is still true."""
    files = {name: digest for kind, _, name, digest in made.inputs if kind == FILE and name}
    kinds = changed_kinds(study, (each for each in made.inputs if each[0] != FILE))
    kinds |= {
        FILE for _, _, name, digest in files_named(made.parameters, files) if digest != files[str(name)]
    }
    return ", ".join(sorted({_WORDS.get(kind, f"{kind.removesuffix('s')}s") for kind in kinds}))


def selection_of(study: Study, made: Result) -> Selection:
    fields = dict(made.selection)
    fields["between"] = tuple(fields["between"]) if fields["between"] else None
    ids = zip(_session_ids(study, made), made.sessions, strict=True)
    sessions = tuple(Session(study, session) if session else study.session(name) for session, name in ids)
    if gone := [name for session, name in zip(sessions, made.sessions, strict=True) if not session.exists]:
        raise GazekinError(f'The session "{gone[0]}" has been removed from the study.')
    return Selection(sessions, **fields)


def _session_ids(study: Study, made: Result) -> list[str | None]:
    """Of the sessions that it read, whatever they have been renamed to since."""
    read = {session for _, session, _, _ in made.inputs}
    sql = "SELECT json_extract(body, '$.name'), id, added FROM entries WHERE kind = 'session'"
    then = study.query("SELECT coalesce(max(revision), 0) FROM edits WHERE time <= ?", (made.created,))[0][0]
    versions = sorted(study.query(sql), key=lambda version: (version[2] <= then, version[2]))
    ids = {name: session for name, session, _ in versions if session in read}
    return [ids.get(name) for name in made.sessions]


def _packed(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OU":
            return msgspec.msgpack.Ext(_TEXTS, msgspec.msgpack.encode(value.tolist(), enc_hook=_packed))
        content = io.BytesIO()
        np.save(content, value, allow_pickle=False)
        return msgspec.msgpack.Ext(_NUMBERS, content.getvalue())
    if dataclasses.is_dataclass(value):
        fields = {field.name: _packed(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return msgspec.msgpack.Ext(_OBJECT, msgspec.msgpack.encode([type(value).__name__, fields]))
    if isinstance(value, Mapping):
        return {str(key): _packed(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_packed(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decoded(content: bytes | memoryview) -> Any:
    return msgspec.msgpack.decode(content, ext_hook=_unpacked)


def _unpacked(code: int, content: memoryview) -> Any:
    if code == _NUMBERS:
        return np.load(io.BytesIO(content), allow_pickle=False)
    if code == _TEXTS:
        return np.array(_decoded(content), object)
    name, fields = _decoded(content)
    return _TYPES[name](
        **{key: tuple(item) if isinstance(item, list) else item for key, item in fields.items()}
    )
