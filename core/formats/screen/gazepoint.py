"""Gazepoint Analysis exports: every sample (`_all_gaze.csv`), or a row for each fixation."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from gazekin.core.data.recording import Recording, Showing
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import BLINKS, FIXATIONS, MESSAGES, Tier
from gazekin.core.errors import ReadError
from gazekin.core.formats.base import Candidate, Format
from gazekin.core.formats.columns import gaze_streams, label_runs, label_tier, pupil_streams
from gazekin.core.formats.pictures import Pictures
from gazekin.core.formats.screen.common import parts_of
from gazekin.core.formats.text import TextTable, peek, read_table
from gazekin.core.formats.text_layout import key
from gazekin.core.formats.timestamps import Timing, put_right
from gazekin.core.progress import Progress, silent

NAME = "Gazepoint"
_HEADER = ("FPOGX", "BPOGX")
_GAZE = {"": "BPOG", "left": "LPOG", "right": "RPOG"}
_SENSORS = ("DIAL", "GSR", "HR")


def recognises(candidate: Candidate) -> bool:
    return peek(candidate, _HEADER) is not None


def read(path: Path, progress: Progress = silent) -> list[Recording]:
    table = read_table(path, _HEADER)
    return [_recording(name, part) for name, part in parts_of(table, table.find("USER_ID"))]


def _recording(name: str, table: TextTable) -> Recording:
    seconds, timing = _timing(table)
    numbers = table.numbers("FPOGID") if "FPOGID" in table else np.zeros(len(table))
    has_samples = not np.diff(numbers).all() or "FPOGID" not in table or not _valid(table, "FPOG").all()
    tiers = [*_fixations(table, timing, seconds), *_annotations(table, timing, has_samples)]
    warnings = [*table.warnings, *timing.warnings]
    steps = np.diff(table.numbers("CNT")) if "CNT" in table and has_samples else np.empty(0)
    if dropped := int((steps[steps > 1] - 1).sum()):
        warnings.append(f"The tracker dropped {dropped:,} records, which are gaps.")
    return Recording(
        name,
        table.path,
        NAME,
        streams=tuple(_streams(table, timing)) if has_samples else (),
        tiers=tuple(tier for tier in tiers if len(tier)),
        trials=_trials(table, timing, seconds, has_samples),
        warnings=tuple(warnings),
    )


def _timing(table: TextTable) -> tuple[np.ndarray, Timing]:
    """TIME restarts with each medium, so samples are placed by the computer's ticks where there are any."""
    column = next((name for name in table.names if re.fullmatch(r"time\d*(am|pm)?", key(name))), None)
    if column is None:
        raise ReadError(table.path, "It has no TIME column", "Export it again from Gazepoint Analysis.")
    seconds = table.numbers(column)
    for name in table.names:
        if (ticks := re.fullmatch(r"(?i)timetick\W*f\W*([1-9]\d*)\W*", name)) and (
            stamps := table.stamps(name)
        ).all():
            rate = int(ticks[1])
            # A spreadsheet rounds such long numbers, after which they no longer tell the samples apart.
            if np.diff(stamps).all():
                return seconds, put_right(
                    stamps, "gaze", rate, stamps[0].item() - round(np.nan_to_num(seconds[0]) * rate)
                )
    restarts = np.r_[0, np.where(np.diff(seconds) < -seconds[:-1] / 2, seconds[:-1] + 1 / 60, 0)]
    return seconds, put_right(seconds + np.cumsum(restarts), "gaze", zero=0.0)


def _valid(table: TextTable, prefix: str) -> np.ndarray:
    return table.numbers(f"{prefix}V") > 0 if f"{prefix}V" in table else np.ones(len(table), bool)


def _checked(table: TextTable, prefix: str, *suffixes: str) -> np.ndarray:
    values = table.matrix(*(prefix + suffix for suffix in suffixes))
    values[~_valid(table, prefix)] = np.nan
    return values


def _streams(table: TextTable, timing: Timing) -> list[Stream]:
    eyes = {eye: _checked(table, prefix, "X", "Y") for eye, prefix in _GAZE.items() if f"{prefix}X" in table}
    size, unit = ("PMM", "mm") if "LPMM" in table else ("PD", "px")
    sides = [eye for eye in ("left", "right") if eye[0] + size in table]
    pupils = {eye: _checked(table, eye[0] + size, "")[:, 0] for eye in sides}
    sensors = {
        name: _checked(table, name, "") for name in _SENSORS if name in table and _valid(table, name).any()
    }
    streams = [*gaze_streams(timing, eyes, "fraction", "screen"), *pupil_streams(timing, pupils, unit)]
    if sensors:
        streams.append(
            timing.stream("signals", "signal", np.hstack(list(sensors.values())), list(sensors), "")
        )
    return streams


def _fixations(table: TextTable, timing: Timing, seconds: np.ndarray) -> list[Tier]:
    """A fixation's last valid row has its final position and duration."""
    if not all(name in table for name in ("FPOGX", "FPOGY", "FPOGS", "FPOGD", "FPOGID")):
        return []
    rows = table.matrix("FPOGS", "FPOGD", "FPOGID", "FPOGX", "FPOGY")
    rows[:, 0] -= seconds
    rows = rows[timing.order]
    rows[:, 0] += timing.times
    rows = rows[_valid(table, "FPOG")[timing.order] & np.isfinite(rows[:, 0]) & (rows[:, 1] > 0)]
    rows = rows[np.diff(rows[:, 2], append=np.nan) != 0]
    return [Tier.of(FIXATIONS, rows[:, 0], rows[:, 0] + rows[:, 1], "fixation", xy=rows[:, 3:])]


def _annotations(table: TextTable, timing: Timing, has_samples: bool) -> list[Tier]:
    tiers = []
    if "USER" in table:
        tiers.append(label_tier(MESSAGES, timing, table.texts("USER")))
    if has_samples and "BKID" in table:
        tiers.append(
            label_tier(BLINKS, timing, np.where(table.numbers("BKID") > 0, "blink", "").astype(object))
        )
    if has_samples and "AOI" in table:
        tiers.append(label_tier("AOI hits", timing, table.texts("AOI")))
    return tiers


def _trials(table: TextTable, timing: Timing, seconds: np.ndarray, has_samples: bool) -> tuple[Showing, ...]:
    if "MEDIA_NAME" not in table:
        return ()
    names, pictures = table.texts("MEDIA_NAME"), Pictures(table.path)
    starts, ends, rows = label_runs(timing, names)
    if not has_samples:  # Each row is at the end of its fixation, and TIME counts from the medium's onset.
        ends = timing.times[np.searchsorted(timing.times, ends) - 1] + 1e-6
        starts = np.fmax(starts - seconds[rows], np.r_[0, ends[:-1]])
    spans = zip(starts.tolist(), ends.tolist(), names[rows], strict=True)
    return tuple(Showing(start, end, name, pictures.find(name)) for start, end, name in spans if name)


FORMAT = Format(NAME, recognises, read)
