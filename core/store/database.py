"""The SQLite file: every version of every entry, and the edits that made them."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from gazekin.core.errors import GazekinError

FORMAT_VERSION = 1
_APPLICATION_ID = 0x475A4B4E  # "GZKN"

# A version of an entry holds from the revision that added it until the one that removed it.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS edits (
    revision INTEGER PRIMARY KEY, id TEXT NOT NULL, time REAL NOT NULL, coder TEXT NOT NULL,
    title TEXT NOT NULL, action TEXT NOT NULL, target INTEGER
);
CREATE TABLE IF NOT EXISTS entries (
    id TEXT NOT NULL, kind TEXT NOT NULL, session TEXT NOT NULL, parent TEXT NOT NULL, body TEXT NOT NULL,
    added INTEGER NOT NULL, removed INTEGER
);
CREATE INDEX IF NOT EXISTS by_id ON entries (id);
CREATE INDEX IF NOT EXISTS by_kind ON entries (kind);
CREATE INDEX IF NOT EXISTS by_session ON entries (session, kind);
CREATE INDEX IF NOT EXISTS by_parent ON entries (parent, kind);
CREATE INDEX IF NOT EXISTS by_added ON entries (added);
CREATE INDEX IF NOT EXISTS by_removed ON entries (removed) WHERE removed IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_name ON entries (kind, json_extract(body, '$.name')) WHERE kind = 'session';
CREATE INDEX IF NOT EXISTS by_fingerprint ON entries (kind, json_extract(body, '$.fingerprint'))
    WHERE kind = 'device';
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

_REMEDIES = {
    "SQLITE_FULL": "the disk is full. Free some space and try again",
    "SQLITE_IOERR": "the disk refused it. Check the free space, or the connection to the drive",
    "SQLITE_READONLY": "it is read-only. Copy the study to a folder that you can write to",
    "SQLITE_CANTOPEN": "its folder is read-only or gone. Copy the study to a folder that you can write to",
    "SQLITE_BUSY": "another program is holding it. Try again in a moment",
    "SQLITE_CORRUPT": "it is damaged. `gazekin check` says how to repair it",
    "SQLITE_NOTADB": "it is damaged. `gazekin check` says how to repair it",
}


class Row(NamedTuple):
    """One version of an entry."""

    id: str
    kind: str
    session: str
    parent: str
    body: str


ROW = ", ".join(Row._fields)
AT_REVISION = "+added <= :revision AND (removed IS NULL OR +removed > :revision)"
"""The condition for versions that hold at `:revision`. The plus signs keep SQLite on the narrower indexes."""


def create(path: Path) -> None:
    """Two programs may do this at once: the second changes nothing."""
    with explained(path), closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as connection:
        connection.executescript(_SCHEMA)


def connect(path: Path) -> sqlite3.Connection:
    """Open a catalogue. It uses the rollback journal, because WAL is unsafe on network drives."""
    with explained(path):
        connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        application, version = (
            connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        if application != _APPLICATION_ID:
            raise GazekinError(f"{path} is not a Gazekin study. `gazekin check` lists any backups of it.")
        if version > FORMAT_VERSION:
            raise GazekinError(
                f"{path.parent} has study format {version}, and this Gazekin reads up to {FORMAT_VERSION}. "
                "Update Gazekin to open it."
            )
        connection.executescript(
            "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
            "PRAGMA cache_size = -32000;"
        )
    return connection


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's failures that a user can mend into plain words."""
    try:
        yield
    except sqlite3.Error as error:
        code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        if code not in _REMEDIES:
            raise
        raise GazekinError(f"Nothing was changed in {path}, because {_REMEDIES[code]}.") from error
