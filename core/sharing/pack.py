"""A study with its media in one folder, for a colleague. It keeps its edits, so that it can be merged back."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from gazekin.core.analyses import kept
from gazekin.core.analyses.selection import Part
from gazekin.core.errors import GazekinError, ReadError
from gazekin.core.paths import file_name, written_whole
from gazekin.core.progress import Progress, portion, silent
from gazekin.core.sharing.batch import Exported, each_session, folder_written_whole
from gazekin.core.sharing.privacy import Privacy
from gazekin.core.store import database, files
from gazekin.core.store.digest import inputs_of
from gazekin.core.store.entries import Device, MediaLink, VideoEntry
from gazekin.core.store.log import row_of
from gazekin.core.store.session import Session
from gazekin.core.store.study import CATALOGUE, Study

_COPY_BYTES = 8_000_000

# Other sessions, removed ones too, with their subjects and every result that used them. `:ids` are those kept.
# A removed session that a kept recording once lay in stays in the history, so that the move can be undone.
_LEFT_BEHIND = """
CREATE TEMP TABLE behind AS
WITH chosen AS (SELECT value FROM json_each(:ids) UNION SELECT ''),
staying AS (SELECT id FROM (SELECT id, session, max(rowid) FROM entries GROUP BY id) WHERE session IN chosen),
homes AS (
    SELECT session FROM entries WHERE id IN staying
    EXCEPT SELECT id FROM entries WHERE kind = 'session' AND removed IS NULL
)
SELECT rowid AS row, added, removed FROM entries
WHERE (id NOT IN staying AND id NOT IN homes) OR (session NOT IN chosen AND session NOT IN homes)
OR (kind = 'subject' AND json_extract(body, '$.name') NOT IN (SELECT value FROM json_each(:subjects)))
OR (kind = 'result' AND (
    removed IS NOT NULL OR EXISTS (SELECT 1 FROM json_each(body, '$.sessions') WHERE value NOT IN chosen)
))
"""


def pack_study(
    study: Study,
    folder: str | os.PathLike[str],
    sessions: Sequence[Session] | None = None,
    *,
    private: bool = False,
    progress: Progress = silent,
) -> Exported:
    """`folder` must be new or empty: an earlier pack may hold somebody's work, and is never replaced."""
    folder = Path(folder)
    if folder.is_dir() and any(folder.iterdir()):
        raise GazekinError(f"{folder} holds files already. Pack the study into a new or empty folder.")
    parts = [Part(session) for session in (study.sessions if sessions is None else sessions)]
    outcome, privacy = Exported(folder), Privacy(study, private)
    checked = each_session(parts, lambda part, _: None, outcome, portion(progress, 0, 0.1))
    sound = [part.session for part, _ in checked]
    with folder_written_whole(folder) as draft:
        with database.explained(draft / CATALOGUE), closing(sqlite3.connect(draft / CATALOGUE)) as copy:
            with closing(sqlite3.connect(f"{study.file.as_uri()}?mode=ro", uri=True)) as source:
                source.backup(copy)
            _leave_behind(copy, sound)
            copies = _own_files(study, copy, outcome) | _gather_videos(study, copy, sound, outcome)
            _scrub(study, copy, privacy)
            copy.commit()
            copy.execute("VACUUM")  # or what was taken out would still lie in the file's free pages
        _copy_results(study, draft, privacy, outcome)
        _copy_files(copies, draft, portion(progress, 0.15, 1))
    outcome.warnings += privacy.telling_names(sound)
    return outcome


def _leave_behind(copy: sqlite3.Connection, sessions: list[Session]) -> None:
    chosen = {
        "ids": msgspec.json.encode([session.id for session in sessions]).decode(),
        "subjects": msgspec.json.encode([session.subject for session in sessions]).decode(),
    }
    copy.execute(_LEFT_BEHIND, chosen)
    revisions = "SELECT added FROM behind UNION SELECT removed FROM behind"
    copy.execute(f"UPDATE edits SET title = 'Not all packed' WHERE revision IN ({revisions})")
    copy.execute("DELETE FROM entries WHERE rowid IN (SELECT row FROM behind)")


def _rewrite(copy: sqlite3.Connection, entry_type: Any, change: Callable[[Any], Any]) -> None:
    """Change every version of every entry of a type, in place."""
    for row, body in copy.execute(
        "SELECT rowid, body FROM entries WHERE kind = ?", (entry_type.KIND,)
    ).fetchall():
        changed = change(msgspec.json.decode(body, type=entry_type))
        copy.execute("UPDATE entries SET body = ? WHERE rowid = ?", (row_of(changed).body, row))


def _own_files(study: Study, copy: sqlite3.Connection, outcome: Exported) -> dict[str, Path]:
    sql = (
        "SELECT DISTINCT json_extract(body, '$.file') FROM entries WHERE kind NOT IN ('result', 'annotation')"
    )
    named = {name: files.inside(study.path, name) for (name,) in copy.execute(sql) if name}
    outcome.warnings += [
        f"The study's file {name} is missing." for name in named if not named[name].is_file()
    ]
    return {path.relative_to(study.path).as_posix(): path for path in named.values() if path.is_file()}


def _gather_videos(
    study: Study, copy: sqlite3.Connection, sessions: list[Session], outcome: Exported
) -> dict[str, Path]:
    """Points every link into the pack, and returns the files to copy there by their new names."""
    names: dict[str, str] = {}
    found: dict[str, Path] = {}

    def packed(link: MediaLink) -> MediaLink:
        path = files.linked_file(study.path, link)
        name = names.setdefault(
            link.fingerprint, f"videos/{file_name(link.fingerprint[:12])}/{file_name(path.name)}"
        )
        if (
            name not in found
            and path.is_file()
            and files.link_to(study.path, path).fingerprint == link.fingerprint
        ):
            found[name] = path
        return replace(link, path=name, absolute="")

    _rewrite(copy, VideoEntry, lambda video: replace(video, parts=tuple(map(packed, video.parts))))
    for session in sessions:
        links = (link for video in session.entries(VideoEntry) for link in video.parts)
        if lost := [Path(link.path).name for link in links if names.get(link.fingerprint) not in found]:
            outcome.failed[session.name] = (
                f"It is packed without {', '.join(lost)}, which is missing or has changed. "
                "`gazekin relink` finds videos that have moved."
            )
    return found


def _scrub(study: Study, copy: sqlite3.Connection, privacy: Privacy) -> None:
    def shared(device: Device) -> Device:
        if privacy.reveal:
            return replace(device, source=files.located(study.path, device.source).as_posix())
        warnings = tuple(map(privacy.text, device.warnings))
        return replace(device, name=privacy.text(device.name), source="", private={}, warnings=warnings)

    _rewrite(copy, Device, shared)
    copy.create_function("scrubbed", 1, privacy.text, deterministic=True)
    copy.create_function("scrubbed", 2, privacy.label, deterministic=True)
    copy.execute("UPDATE edits SET title = scrubbed(title)")
    label = "json_extract(body, '$.label')"  # a tracker's messages name the files that it showed
    copy.execute(
        f"UPDATE entries SET body = json_set(body, '$.label', scrubbed({label}, session)) WHERE kind = 'annotation' "
        "AND parent IN (SELECT id FROM entries WHERE kind = 'tier' AND json_extract(body, '$.recorded')) "
        f"AND scrubbed({label}, session) != {label}"
    )


def _copy_results(study: Study, folder: Path, privacy: Privacy, outcome: Exported) -> None:
    """Packing changes entries that a result read. What was still true gets the pack's digests, and stays true."""
    with closing(Study(folder)) as pack:
        for entry in pack.entries(kept.KeptResult):
            try:
                result = kept.reopen(study, entry)
            except ReadError:
                outcome.warnings.append(f"A result of {entry.title} is damaged, and is left out.")
                pack.query("DELETE FROM entries WHERE id = ?", (entry.id,))
                continue
            scopes = [(kind, session, parent) for kind, session, parent, _ in result.inputs]
            renewed = dict(zip(inputs_of(study, scopes), inputs_of(pack, scopes), strict=True))
            inputs = [
                renewed.get((kind, a, b, digest), (kind, a, b, digest))
                for kind, a, b, digest in result.inputs
            ]
            with written_whole(files.inside(pack.path, entry.file)) as partial:
                partial.write_bytes(kept.encoded(replace(privacy.result(result), inputs=inputs)))
    (folder / f"{CATALOGUE}-journal").unlink(missing_ok=True)


def _copy_files(copies: dict[str, Path], folder: Path, progress: Progress) -> None:
    """In pieces, so that a long video shows progress and can be cancelled."""
    total, done = sum(path.stat().st_size for path in copies.values()) or 1, 0
    for name, path in copies.items():
        with written_whole(folder / name) as partial, path.open("rb") as source, partial.open("wb") as target:
            while piece := source.read(_COPY_BYTES):
                done += target.write(piece)
                progress(done / total, f"Copying {path.name}")
