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
from gazekin.core.errors import ReadError
from gazekin.core.paths import written_whole
from gazekin.core.store.digest import changed_kinds
from gazekin.core.store.entries import Entry, new_id
from gazekin.core.store.files import inside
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
    file = f"results/{new_id()}.msgpack"
    with written_whole(study.path / file) as partial:
        partial.write_bytes(encoded(made))
    ids = {session.name: session.id for session in study.sessions}
    sessions = tuple(ids[name] for name in made.sessions if name in ids)
    entry = KeptResult(
        analysis=made.analysis, title=made.title, created=made.created, file=file, sessions=sessions
    )
    with study.edit(f"Keep the result of {made.title}", "note") as edit:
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
    kinds = changed_kinds(study, made.inputs)
    return ", ".join(sorted({_WORDS.get(kind, f"{kind.removesuffix('s')}s") for kind in kinds}))


def selection_of(study: Study, made: Result) -> Selection:
    fields = dict(made.selection)
    fields["between"] = tuple(fields["between"]) if fields["between"] else None
    return Selection(tuple(map(study.session, made.sessions)), **fields)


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
