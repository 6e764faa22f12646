"""Pictures with a table of fixations on them, as saliency data sets are published."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gazekin.core.data.geometry import Screen
from gazekin.core.data.picture import picture_size
from gazekin.core.data.recording import Recording, Showing
from gazekin.core.data.tier import FIXATIONS, Tier
from gazekin.core.errors import ReadError
from gazekin.core.formats.base import Candidate, Format, bare_name
from gazekin.core.formats.pictures import (
    PICTURE_FOLDERS,
    PICTURE_SUFFIXES,
    Pictures,
    stimulus_name,
)
from gazekin.core.formats.tables.mapping import TICKS_PER_SECOND
from gazekin.core.formats.tables.names import Name
from gazekin.core.formats.tables.plain import SUFFIXES
from gazekin.core.formats.text import TextTable, peek, read_table
from gazekin.core.progress import Progress, silent

NAME = "Fixation table"
BETWEEN_TRIALS_S = 1.0
UNTIMED_FIXATION_S = 0.25
"""How long a fixation is drawn when the table gives only their order."""

_FILLERS = {"fix", "fixation", "current", "name", "id", "file", "pos", "position", "time", "gaze", "mean"}
_WORDS = {
    "picture": ("image", "img", "stimulus", "stim", "picture", "filename", "media"),
    "observer": ("observer", "subject", "subj", "participant", "viewer"),
    "order": ("index", "order", "number", "nr"),
    "trial": ("trial",),
    "x": ("x",),
    "y": ("y",),
    "duration": ("duration", "dur"),
    "start": ("start", "onset"),
    "end": ("end", "offset", "stop"),
}


def _columns(names: tuple[str, ...]) -> dict[str, str]:
    """What each known column is called. Empty unless the table lists fixations in pixels."""
    found: dict[str, str] = {}
    for name in names:
        words = set(Name.of(name).words) - _FILLERS
        for part, spellings in _WORDS.items():
            if len(words) == 1 and words <= set(spellings):
                found.setdefault(part, name)
    in_pixels = all(axis in found and Name.of(found[axis]).unit in ("px", "") for axis in "xy")
    has_events = "duration" in found or "picture" in found or {"start", "end"} <= found.keys()
    has_samples = any(Name.of(name).is_time for name in names if name not in found.values())
    return found if in_pixels and has_events and not has_samples else {}


def _table_in(folder: Path) -> Path | None:
    """The folder's one fixation table, if all else in it is pictures or notes."""
    tables = []
    for path in folder.iterdir():
        is_note = path.name.startswith(".") or path.stem.lower() in (
            "readme",
            "license",
            "licence",
            "sources",
        )
        if not (is_note or path.suffix.lower() in PICTURE_SUFFIXES or path.name.lower() in PICTURE_FOLDERS):
            tables.append(path)
    is_table = len(tables) == 1 and tables[0].is_file() and "picture" in _peek(Candidate(tables[0]))
    return tables[0] if is_table else None


def _peek(candidate: Candidate) -> dict[str, str]:
    layout = peek(candidate) if candidate.suffix in SUFFIXES else None
    return {} if layout is None else _columns(layout.names)


def recognises(candidate: Candidate) -> bool:
    return _table_in(candidate.path) is not None if candidate.is_folder else bool(_peek(candidate))


@dataclass(frozen=True)
class _Rows:
    pictures: np.ndarray
    trials: np.ndarray
    order: np.ndarray
    xy: np.ndarray
    starts: np.ndarray | None
    durations: np.ndarray


def read(path: Path, progress: Progress = silent) -> list[Recording]:
    """A recording for each observer, with a trial for each picture that they saw."""
    table = read_table((_table_in(path) if path.is_dir() else None) or path)
    columns = _columns(table.names)
    if not columns or not len(table):
        raise ReadError(table.path, "It lists no fixations", "It needs rows with x_px, y_px and duration_ms.")
    warnings = list(table.warnings)
    rows = _rows(table, columns, warnings)
    pictures = Pictures(table.path)
    files = {name: pictures.find(name) for name in dict.fromkeys(rows.pictures) if name}
    sizes = {name: picture_size(file) for name, file in files.items() if file}
    if lacking := [name for name in files if name not in sizes]:
        warnings.append(
            f"{len(lacking)} of its {len(files)} pictures were not found, such as {lacking[0]}. "
            "Put them beside the table, or in a folder named images."
        )
    screen = Screen(*np.max(list(sizes.values()), axis=0).tolist()) if sizes else None
    observers = table.texts(columns["observer"]) if "observer" in columns else np.full(len(table), "", object)
    groups = _grouped(observers, np.arange(len(table)))
    recordings: list[Recording] = []
    for observer, own in groups.items():
        progress(len(recordings) / len(groups), path.name)
        tier, spans = _laid_out(rows, own)
        trials = tuple(
            Showing(
                start, end, stimulus_name(name), files[name], (0, 0, *sizes[name]) if name in sizes else None
            )
            for start, end, name in spans
            if name
        )
        name = f"{bare_name(path)} {observer}" if len(groups) > 1 else bare_name(path)
        recordings.append(
            Recording(
                name,
                path,
                NAME,
                (),
                (),
                (tier,),
                trials,
                screen=screen,
                subject=observer,
                warnings=tuple(warnings),
            )
        )
    return recordings


def _grouped(keys: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
    groups: dict[str, list[int]] = {}
    for row, each in zip(rows.tolist(), keys[rows].tolist(), strict=True):
        groups.setdefault(each, []).append(row)
    return {each: np.array(members) for each, members in groups.items()}


def _rows(table: TextTable, columns: dict[str, str], warnings: list[str]) -> _Rows:
    def texts(part: str) -> np.ndarray:
        return table.texts(columns[part]) if part in columns else np.full(len(table), "", object)

    times = {part: table.numbers(columns[part]) for part in ("duration", "start", "end") if part in columns}
    stated = [
        Name.of(columns[part]).unit for part in times if Name.of(columns[part]).unit in TICKS_PER_SECOND
    ]
    if times and not stated and ("duration" in times or len(times) == 2):
        lengths = times["duration"] if "duration" in times else times["end"] - times["start"]
        stated = ["ms" if np.nanmedian(lengths) > 10 else "s"]
        warnings.append(
            f"Its times have no unit. Going by the fixations' length, they were read as {stated[0]}."
        )
    for part, values in times.items():
        values /= TICKS_PER_SECOND.get(Name.of(columns[part]).unit) or TICKS_PER_SECOND[(*stated, "s")[0]]
    if "duration" not in times and len(times) < 2:
        times = {"duration": np.full(len(table), UNTIMED_FIXATION_S)}
        warnings.append(f"It gives no durations. Each fixation is shown for {UNTIMED_FIXATION_S} s.")
    durations = times["duration"] if "duration" in times else times["end"] - times["start"]
    starts = times.get("start", times["end"] - durations if "end" in times else None)
    if (wrong := ~(durations >= 0) | np.isnan(0 if starts is None else starts)).any():
        problem = f"Line {table.lines[np.argmax(wrong)]} has no time or a negative duration"
        raise ReadError(table.path, problem, "Correct it or delete the row.")
    if starts is None:
        warnings.append("It gives no onsets, so each picture's fixations were laid end to end.")
    order = table.numbers(columns["order"]) if "order" in columns else np.arange(len(table))
    pictures = texts("picture")
    xy = table.matrix(columns["x"], columns["y"])
    if not Name.of(columns["x"]).unit and not (np.abs(xy) > 1.5).any():
        raise ReadError(
            table.path, "Its positions have no unit and look like fractions", "Give them as x_px and y_px."
        )
    return _Rows(pictures, pictures + "\n" + texts("trial"), order, xy, starts, durations)


def _laid_out(rows: _Rows, own: np.ndarray) -> tuple[Tier, list[tuple[float, float, str]]]:
    """One observer's trials, each after the last unless its onsets already put it there."""
    starts, ordered, clock = [], [], 0.0
    spans: list[tuple[float, float, str]] = []
    for trial in _grouped(rows.trials, own).values():
        trial = trial[np.argsort((rows.order if rows.starts is None else rows.starts)[trial], kind="stable")]
        durations = rows.durations[trial]
        onsets = np.r_[0, np.cumsum(durations)[:-1]] if rows.starts is None else rows.starts[trial]
        in_place = rows.starts is not None and spans and onsets[0] >= spans[-1][1]
        onsets = onsets if in_place else onsets + clock
        spans.append((float(onsets[0]), float((onsets + durations).max()), rows.pictures[trial[0]]))
        clock = spans[-1][1] + BETWEEN_TRIALS_S
        starts.append(onsets)
        ordered.append(trial)
    first, chosen = np.concatenate(starts), np.concatenate(ordered)
    return Tier.of(FIXATIONS, first, first + rows.durations[chosen], "fixation", xy=rows.xy[chosen]), spans


FORMAT = Format(NAME, recognises, read)
