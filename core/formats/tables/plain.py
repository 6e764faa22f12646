"""Any table with one row a sample, read through a mapping."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from gazekin.core.data.geometry import Screen
from gazekin.core.data.recording import Recording, Showing
from gazekin.core.data.tier import BLINKS, Tier
from gazekin.core.errors import GazekinError, ReadError
from gazekin.core.formats.base import Candidate, Format, bare_name
from gazekin.core.formats.columns import label_tier
from gazekin.core.formats.pictures import Pictures, stimulus_name
from gazekin.core.formats.tables.mapping import (
    BODY_PARTS,
    GAZE_PARTS,
    SHARED_ROLES,
    TICKS_PER_SECOND,
    Column,
    Mapping,
    NeedsMapping,
)
from gazekin.core.formats.tables.names import Name
from gazekin.core.formats.tables.profiles import fitting_profiles, load_profile
from gazekin.core.formats.tables.proposal import propose_for
from gazekin.core.formats.tables.streams import streams_of
from gazekin.core.formats.text import TextTable, peek, read_table
from gazekin.core.formats.timestamps import Timing, put_right
from gazekin.core.progress import Progress, silent

NAME = "Table"
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".tab")
OWN_ZERO_S = 60
"""A time column that starts within this of zero keeps its zero, so tables of one sitting stay in step."""
UNIX_S = (1e9, 4e9)


def recognises(candidate: Candidate) -> bool:
    layout = peek(candidate) if candidate.suffix in (*SUFFIXES, ".log", "") else None
    if layout is None or len(layout.names) < 2 or (layout.separator == " " and not layout.numeric):
        return False
    return candidate.suffix in SUFFIXES or (
        layout.numeric and any(Name.of(each).is_time for each in layout.names)
    )


def read(path: Path, progress: Progress = silent) -> list[Recording]:
    """Read a table with no questions asked, or raise `NeedsMapping`."""
    table = table_with_rows(path)
    progress(0.4, path.name)
    profiles = fitting_profiles(table.names)
    for name, mapping in profiles.items():
        if mapping.automatic:
            return recordings_of(table, mapping, (f"Its columns were read with the profile '{name}'.",))
    proposal = propose_for(table)
    example = f"--profile {next(iter(profiles))} fits its columns" if profiles else "give a saved --profile"
    remedy = f"Drop it on the window to say what its columns are, or {example}."
    if proposal.questions:
        raise NeedsMapping(path, proposal.questions[0], remedy)
    doubts = [
        f"{doubt}, so their values are kept as they are. {remedy}" for doubt in proposal.doubts.values()
    ]
    return recordings_of(table, proposal.without_guesses(), (*proposal.notes, *dict.fromkeys(doubts)))


def suggested_mapping(table: TextTable) -> tuple[Mapping, str]:
    """Where the table dialog starts, and why a person should look at it. No reason when nobody need."""
    for name, mapping in fitting_profiles(table.names).items():
        reason = (
            "" if mapping.automatic else f"The profile '{name}' has the same columns. Check that it fits."
        )
        return fitted(mapping, table), reason
    proposal = propose_for(table)
    reasons = dict.fromkeys([*proposal.questions, *proposal.doubts.values()])
    return proposal.mapping, " ".join(f"{reason}." for reason in reasons)


def read_with_profile(
    path: Path, profile: str | Path | Mapping, progress: Progress = silent
) -> list[Recording]:
    """`profile` is a saved profile's name, a profile's file, or a mapping."""
    mapping = profile if isinstance(profile, Mapping) else load_profile(profile)
    table = table_with_rows(path)
    progress(0.4, path.name)
    return recordings_of(table, mapping)


def recordings_of(table: TextTable, mapping: Mapping, notes: tuple[str, ...] = ()) -> list[Recording]:
    """One recording, or one for each subject where a column names several."""
    try:
        mapping = fitted(mapping, table)
        mapping.check()
        column = mapping.one("subject")
        subjects = table.texts(column) if column else np.array([""], object)
        names = list(dict.fromkeys(subjects))
        if len(names) == 1:
            return [replace(_recording(table, mapping, notes), subject=names[0])]
        parts = {name: _recording(table.rows(subjects == name), mapping, notes) for name in names}
        return [
            replace(part, name=f"{part.name} {name}".strip(), subject=name) for name, part in parts.items()
        ]
    except ReadError:
        raise
    except GazekinError as error:
        raise NeedsMapping(table.path, str(error)) from error


def fitted(mapping: Mapping, table: TextTable) -> Mapping:
    """A profile in a table's own spelling. Columns that it does not know are kept, unconverted."""
    columns = {}
    for name, column in mapping.columns.items():
        if found := table.find(name):
            columns[found] = column
        elif column.role not in SHARED_ROLES:
            raise NeedsMapping(
                table.path, f"It has no column '{name}' for the {column.role}", "Use another profile."
            )
    for name in table.names:
        if name not in columns:
            parsed, numeric = Name.of(name), table.is_numeric(name)
            is_body = parsed.role(numeric).startswith((*BODY_PARTS, "joint"))
            columns[name] = Column("joint" if is_body else "signal" if numeric else "label", parsed.unit)
    return replace(mapping, columns={name: columns[name] for name in table.names})


def table_with_rows(path: Path) -> TextTable:
    table = read_table(path)
    if not len(table):
        raise ReadError(path, "It has a header and no samples", "Check that the recording was saved.")
    return table


def _recording(table: TextTable, mapping: Mapping, notes: tuple[str, ...]) -> Recording:
    timing, per_second = _timing(table, mapping)
    zero_s = timing.zero / per_second
    is_unix = UNIX_S[0] < zero_s < UNIX_S[1] and mapping.unit("time") != "clock"
    tiers = []
    for name in mapping.named("label"):
        labels, slips = table.labels(name)
        tiers.append(label_tier(name, timing, labels))
        if slips:
            changes = ", ".join(f"'{slip}' as '{word}'" for slip, word in list(slips.items())[:5])
            notes = (*notes, f"In '{name}', rarer spellings were read as the usual ones: {changes}.")
    if blink := mapping.one("blink"):
        tiers.append(
            label_tier(BLINKS, timing, np.where(table.numbers(blink) > 0, "blink", "").astype(object))
        )
    if any(mapping.one(f"{part} x") and not mapping.one(f"{part} y") for part in GAZE_PARTS):
        notes = (*notes, "The table has horizontal gaze only. The vertical angle is set to zero.")
    unused = [name for name in mapping.named("ignore") if table.column(name).count()]
    return Recording(
        bare_name(table.path),
        table.path,
        NAME,
        streams=tuple(streams_of(mapping, timing, table.numbers)),
        tiers=_distinct(tiers),
        trials=_trials(table, mapping, timing),
        screen=Screen(*mapping.size_px) if mapping.size_px else None,
        epoch_ns=round(timing.zero * round(1e9 / per_second)) if is_unix else None,
        zero_s=zero_s,
        warnings=(
            *table.warnings,
            *timing.warnings,
            *notes,
            *([f"Left out: {', '.join(unused)}."] * bool(unused)),
        ),
    )


def _distinct(tiers: list[Tier]) -> tuple[Tier, ...]:
    return tuple({tier.name: tier for tier in tiers if len(tier)}.values())


def _timing(table: TextTable, mapping: Mapping) -> tuple[Timing, float]:
    name = mapping.one("time")
    if name is None:
        return Timing(np.arange(len(table)) / (mapping.rate_hz or 1.0), slice(None), 0), 1.0
    unit = mapping.unit("time")
    per_second = TICKS_PER_SECOND[unit]
    timing = put_right(_clock_ns(table, name) if unit == "clock" else table.stamps(name), name, per_second)
    if 0 < abs(timing.zero) / per_second <= OWN_ZERO_S:
        timing = replace(timing, times=timing.times + timing.zero / per_second, zero=0)
    return timing, per_second


def _clock_ns(table: TextTable, name: str) -> np.ndarray:
    """Only the time of day is read, so no spelling of the date can be misread. Midnight is carried over."""
    import polars as pl

    pattern = r"(?i)(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?) ?([ap]m)?"
    hours, minutes, seconds, half = table.column(name).str.extract_groups(pattern).struct.unnest()
    hours = hours.cast(pl.Float64).fill_null(0)
    hours = (hours % 12 + 12 * (half.str.to_lowercase() == "pm").cast(pl.Int8)).zip_with(
        half.is_not_null(), hours
    )
    total = hours * 3600 + minutes.cast(pl.Float64) * 60 + seconds.str.replace(",", ".").cast(pl.Float64)
    times = total.to_numpy(writable=True)
    seen = np.isfinite(times)
    times[seen] = np.unwrap(times[seen], period=86_400)
    return np.round(times * 1e9)


def _trials(table: TextTable, mapping: Mapping, timing: Timing) -> tuple[Showing, ...]:
    column = mapping.one("stimulus")
    if column is None:
        return ()
    pictures = Pictures(table.path)
    shown = label_tier(column, timing, table.texts(column))
    return tuple(Showing(start, end, stimulus_name(name), pictures.find(name)) for start, end, name in shown)


FORMAT = Format(NAME, recognises, read)
