"""Annotations to and from other tools, whose times are those of a video's player."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gazekin.core.coding import scheme
from gazekin.core.coding.snapping import coded_video
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.player_clock import PlayerClock, frames_of
from gazekin.core.data.tier import Tier
from gazekin.core.data.video import Video
from gazekin.core.errors import GazekinError, ReadError
from gazekin.core.formats.annotations import BORIS, CSV, ELAN, SHEET_FORMATS, TEXTGRID, delimited
from gazekin.core.formats.annotations.sheet import Media, Sheet
from gazekin.core.formats.base import Candidate
from gazekin.core.paths import FileExists, file_name, written_whole
from gazekin.core.progress import Progress, silent
from gazekin.core.store.entries import TierEntry
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study
from gazekin.core.store.tiers import annotations_of
from gazekin.core.vision.kept import PROPOSED, proposed_tiers

EXPORT_FORMATS = {"elan": ELAN, "boris": BORIS, "textgrid": TEXTGRID, "csv": CSV}
_SAME_ROW_S = 0.002
"""An imported annotation this close to one with its label is that one, back from a round trip."""


@dataclass(frozen=True)
class Outcome:
    """How many annotations went, which files were written, and what the user should know."""

    count: int
    files: tuple[Path, ...] = ()
    warnings: tuple[str, ...] = ()


def export_annotations(
    sessions: Sequence[Session],
    folder: Path,
    format: str = "csv",
    *,
    video: str | None = None,
    recorded: bool = False,
    during: Mapping[Session, IntervalSet] | None = None,
    local_paths: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Outcome:
    """Write annotations.csv for all sessions, or a file of another format for each.

    Times are those of the named `video`, by default the egovideo; without any video they are session time.
    `recorded` adds the devices' own tiers, and `during` keeps only what reaches into those times. Videos are
    named without their folders, unless `local_paths` asks for them.
    """
    if format not in EXPORT_FORMATS:
        raise GazekinError(f'There is no format "{format}". Choose from {", ".join(EXPORT_FORMATS)}.')
    writer = EXPORT_FORMATS[format]
    assert writer.write is not None
    sheets = {session: _sheet_of(session, recorded) for session in sessions}
    for session, chosen in (during or {}).items():
        tiers = tuple(overlapping(tier, chosen) for tier in sheets[session].tiers)
        sheets[session] = replace(sheets[session], tiers=tiers)
    sheets = {session: sheet for session, sheet in sheets.items() if any(map(len, sheet.tiers))}
    if not sheets:
        raise GazekinError("There are no annotations to export.")
    contents: dict[Path, bytes] = {}
    warnings: list[str] = []
    if writer is CSV:
        contents[folder / "annotations.csv"] = _table(sheets, video)
    for number, (session, whole) in enumerate(sheets.items() if writer is not CSV else ()):
        progress(number / len(sheets), f"Writing {session.name}")
        for sheet in _in_player_time(whole, _video(session, video), by_part=writer is not BORIS):
            sheet = sheet if writer is TEXTGRID else _from_zero(sheet)
            if not local_paths:
                sheet = replace(sheet, media=tuple(replace(file, path=file.name) for file in sheet.media))
            contents[_free_path(folder, sheet.name, writer.suffix, contents)] = writer.write(sheet)
            warnings += [f"{sheet.name}: {warning}" for warning in sheet.warnings]
    if writer is TEXTGRID and any(tier.comments.any() for sheet in sheets.values() for tier in sheet.tiers):
        warnings.append("A TextGrid has no place for comments. CSV, ELAN and BORIS keep them.")
    if not overwrite and (taken := next((path for path in contents if path.exists()), None)):
        raise FileExists(taken)
    for path, content in contents.items():
        with written_whole(path) as partial:
            partial.write_bytes(content)
    count = sum(len(tier) for sheet in sheets.values() for tier in sheet.tiers)
    return Outcome(count, tuple(contents), tuple(warnings))


def overlapping(tier: Tier, chosen: IntervalSet) -> Tier:
    """The rows that reach into the selected time, uncut."""
    return tier.rows(chosen.contains(tier.starts) | (chosen.overlap(tier.starts, tier.ends) > 1e-9))


def read_sheets(path: Path) -> list[Sheet]:
    """A file's annotations, a sheet for each session or observation in it."""
    try:
        candidate = Candidate(path)
        reader = next((format for format in SHEET_FORMATS if format.recognises(candidate)), CSV)
        return reader.read(path)
    except (OSError, EOFError) as error:
        raise ReadError(path, getattr(error, "strerror", None) or str(error)) from error


def import_annotations(
    study: Study, path: Path, session: Session | None = None, *, video: str | None = None, coder: str = ""
) -> Outcome:
    """Add a file's annotations in one edit. A file's only sheet goes to `session`, and others go by name."""
    sheets = [sheet for sheet in read_sheets(path) if any(map(len, sheet.tiers))]
    pairs, homeless = assign(study, sheets, session)
    if not pairs:
        names = ", ".join(f'"{sheet.name}"' for sheet in sheets[:5])
        problem = f"none of its observations ({names}) is named after a session or its video"
        raise ReadError(path, problem if sheets else "it holds no annotations")
    outcome = add_sheets(study, pairs, video=video, coder=coder)
    left = tuple(f'"{sheet.name}" was left out: no session has that name or video.' for sheet in homeless)
    return replace(outcome, warnings=outcome.warnings + left)


def assign(
    study: Study, sheets: Sequence[Sheet], session: Session | None
) -> tuple[list[tuple[Sheet, Session]], list[Sheet]]:
    """The sheets with their sessions, and the sheets that have none."""
    if session is not None and len(sheets) == 1:
        return [(sheets[0], session)], []
    pairs, homeless = [], []
    for sheet in sheets:
        found = [each for each in study.sessions if each.name.casefold() == sheet.name.casefold()]
        found = found or [each for each in study.sessions if _linked_video(each, sheet)]
        if len(found) == 1:
            pairs.append((sheet, found[0]))
        else:
            homeless.append(sheet)
    return pairs, homeless


def add_sheets(
    study: Study, pairs: Sequence[tuple[Sheet, Session]], *, video: str | None = None, coder: str = ""
) -> Outcome:
    """Add annotations, and the labels of their scheme. Those that a tier has already are not added again."""
    count, known, warnings = 0, 0, []
    with study.edit("Import annotations") as edit:
        for sheet, session in pairs:
            tiers, notes = _in_session_time(sheet, session, video)
            warnings += [f"{sheet.name}: {warning}" for warning in (*sheet.warnings, *notes)]
            if any(tier.name.endswith(PROPOSED) for tier in tiers):
                warnings.append(
                    f"{sheet.name}: The model's proposals were left out, as nobody has accepted them."
                )
                tiers = [tier for tier in tiers if not tier.name.endswith(PROPOSED)]
            for tier in filter(len, tiers):
                entry = _tier_for(session, tier.name, coder or tier.coder)
                new, clock = tier.rows(~_among(tier, session.tier(entry))), session.clock_of(entry)
                edit.add(
                    annotations_of(new.retimed(clock.to_device(new.starts), clock.to_device(new.ends)), entry)
                )
                count, known = count + len(new), known + len(tier) - len(new)
            overlapping = {tier.name for tier in tiers if scheme.overlaps(tier)}
            codes = [code for code in sheet.codes if not code.tier.endswith(PROPOSED)]
            scheme.adopt(study, codes, sheet.parents, overlapping)
    warnings += [f"{known} annotations were in the study already."] if known else []
    return Outcome(count, warnings=tuple(warnings))


def _sheet_of(session: Session, recorded: bool) -> Sheet:
    entries = {name: entry for name, entry in session.tier_entries.items() if recorded or not entry.recorded}
    rules = scheme.scheme_of(session.study)
    return Sheet(
        session.name,
        (
            *(replace(session.tier(entry), name=name) for name, entry in entries.items()),
            *proposed_tiers(session),
        ),
        player_time=False,
        codes=rules.codes,
        parents={tier.name: tier.within for tier in rules.tiers if tier.within},
    )


def _video(session: Session, name: str | None) -> Video | None:
    if name is not None and name not in session.videos:
        raise GazekinError(
            f'{session.name} has no video "{name}". It has: {", ".join(session.videos) or "none"}.'
        )
    return coded_video(session) if name is None else session.videos[name]


def _free_path(folder: Path, name: str, suffix: str, taken: dict[Path, bytes]) -> Path:
    """Sessions whose names differ only in what a file name cannot hold still get a file each."""
    used, name = {path.name.casefold() for path in taken}, file_name(name)
    names = (f"{name} ({n}){suffix}" if n > 1 else name + suffix for n in range(1, len(used) + 2))
    return folder / next(name for name in names if name.casefold() not in used)


def _table(sheets: dict[Session, Sheet], video_name: str | None) -> bytes:
    """Bounds stay as they were coded, and the duration counts only what lies inside the recording."""
    sessions = {sheet: session for session, sheet in sheets.items()}

    def more(sheet: Sheet, tier: Tier) -> dict[str, np.ndarray]:
        first, last = (np.clip(times, *sessions[sheet].span) for times in (tier.starts, tier.ends))
        clipped = (first > tier.starts + 1e-9) | (last < tier.ends - 1e-9)
        columns = {"duration_s": last - first, "clipped": clipped.astype(int)}
        return columns | _on_the_video(tier, _video(sessions[sheet], video_name))

    return delimited.write_many(list(sheets.values()), more)


def _on_the_video(tier: Tier, video: Video | None) -> dict[str, np.ndarray]:
    names = ("start_frame", "end_frame", "player_start_s", "player_end_s")
    if video is None:
        return dict.fromkeys(names, np.full(len(tier), np.nan))
    last_moments = np.maximum(tier.starts, tier.ends - 1e-5)
    frames = [np.where(n >= 0, n, np.nan) for n in map(video.indices_at, (tier.starts, last_moments))]
    shown = map(PlayerClock(video).to_player, (tier.starts, tier.ends))
    return dict(zip(names, (*frames, *shown), strict=True))


def _in_player_time(sheet: Sheet, video: Video | None, by_part: bool) -> list[Sheet]:
    """With `by_part`, a sheet for each file of the video, holding the annotations that start in it."""
    if video is None:
        return [sheet]
    parts = [part for part in range(len(video.paths)) if len(video.times[frames_of(video, part)])]
    media = tuple(Media(str(video.paths[p]), PlayerClock(video, p).duration_s, video.rate) for p in parts)
    if not by_part or len(parts) == 1:
        return [_retimed(replace(sheet, media=media), PlayerClock(video))]
    cuts = [video.times[frames_of(video, part).start] for part in parts[1:]]
    sheets = []
    for number, part in enumerate(parts):
        tiers = tuple(t.rows(np.searchsorted(cuts, t.starts + 1e-9) == number) for t in sheet.tiers)
        own = replace(sheet, name=f"{sheet.name} part {part + 1}", tiers=tiers, media=(media[number],))
        sheets += [_retimed(own, PlayerClock(video, part))] if any(map(len, tiers)) else []
    return sheets


def _retimed(sheet: Sheet, clock: PlayerClock) -> Sheet:
    tiers = [tier.retimed(clock.to_player(tier.starts), clock.to_player(tier.ends)) for tier in sheet.tiers]
    moved = 0
    for tier, shown in zip(sheet.tiers, tiers, strict=True):
        starts, ends = clock.to_capture(shown.starts, shown.ends)
        moved += int(np.sum(np.maximum(np.abs(starts - tier.starts), np.abs(ends - tier.ends)) > 0.001))
    warning = (
        f"{moved} annotations begin or end in a gap that the video file skips, and were moved to its edge."
    )
    return replace(sheet, tiers=tuple(tiers), player_time=True, warnings=(warning,) if moved else ())


def _from_zero(sheet: Sheet) -> Sheet:
    """A player has no time before its first frame."""
    if not (early := sum(int(np.sum(tier.starts < -1e-6)) for tier in sheet.tiers)):
        return sheet
    tiers = tuple(tier.retimed(np.maximum(tier.starts, 0), np.maximum(tier.ends, 0)) for tier in sheet.tiers)
    warning = f"{early} annotations begin before the video, and were cut to its start. CSV keeps them whole."
    return replace(sheet, tiers=tiers, warnings=(*sheet.warnings, warning))


def _linked_video(session: Session, sheet: Sheet) -> tuple[str, int] | None:
    """The name of the video, and the part, whose file the sheet names first."""
    for name, entry in session.video_entries.items():
        for part, link in enumerate(entry.parts):
            if sheet.media and Path(link.path).name.casefold() == sheet.media[0].name.casefold():
                return name, part
    return None


def _in_session_time(sheet: Sheet, session: Session, name: str | None) -> tuple[list[Tier], list[str]]:
    linked = _linked_video(session, sheet)
    linked = linked if linked and name in (None, linked[0]) else None
    video = _video(session, linked[0] if linked else name)
    if not sheet.player_time or video is None:
        return list(sheet.tiers), []
    notes = []
    if sheet.media and not linked and name is None:
        notes.append(f"It was coded on {sheet.media[0].name}, which is taken to be {video.paths[0].name}.")
    stem, _, number = sheet.name.rpartition(" part ")  # a TextGrid names no media, so our file's name tells
    named = int(number) - 1 if stem and number.isdecimal() and 0 < int(number) <= len(video.paths) else None
    part = (linked[1] if len(sheet.media) == 1 else None) if linked else named
    clock = PlayerClock(video, part if len(video.paths) > 1 else None)
    return [tier.retimed(*clock.to_capture(tier.starts, tier.ends)) for tier in sheet.tiers], notes


def _tier_for(session: Session, name: str, coder: str) -> TierEntry:
    """The tier that an export would have given this name and coder, or a new one."""
    for shown, entry in session.tier_entries.items():
        if not entry.recorded and (
            shown == name if not coder else entry.coder == coder and name in (shown, entry.name)
        ):
            return entry
    name = name.removesuffix(f" ({coder})").strip() or "annotations"
    entry = TierEntry(session=session.id, parent=session.main_device.id, name=name, coder=coder)
    with session.study.edit("Add a tier") as edit:
        edit.put(entry)
    return entry


def _among(tier: Tier, existing: Tier) -> np.ndarray:
    """Which rows the existing tier has."""
    low, high = (
        np.searchsorted(existing.starts, tier.starts + shift) for shift in (-_SAME_ROW_S, _SAME_ROW_S)
    )
    found = np.zeros(len(tier), bool)
    for row in np.flatnonzero(high > low):
        near = slice(low[row], high[row])
        ends_alike = np.abs(existing.ends[near] - tier.ends[row]) < _SAME_ROW_S
        found[row] = np.any(ends_alike & (existing.labels[near] == tier.labels[row]))
    return found
