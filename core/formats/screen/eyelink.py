"""EyeLink ASC, the text that SR Research's edf2asc writes."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from gazekin.core.data.recording import Recording
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import FIXATIONS, MESSAGES, Tier
from gazekin.core.errors import ReadError
from gazekin.core.formats.base import Candidate, Format, bare_name
from gazekin.core.formats.columns import gaze_streams
from gazekin.core.formats.screen.common import event_tiers, suffix_for
from gazekin.core.formats.screen.eyelink_lines import Lines, SampleLayout, converted, read_lines
from gazekin.core.formats.screen.eyelink_messages import screen_area, screen_of, trials_of
from gazekin.core.formats.text import decode, head_lines
from gazekin.core.formats.timestamps import LONGEST_GAP_S, Timing, cut_short, put_right
from gazekin.core.progress import Progress, silent

NAME = "EyeLink ASC"
_UNITS = {"GAZE": ("px", "screen"), "HREF": ("deg", "head"), "PUPIL": ("", "")}
_EVENTS = {"EFIX": "fixation", "ESACC": "saccade", "EBLINK": "blink"}
_SIGN = re.compile(r"\*\* (CONVERTED FROM|.*EYELINK)|START\s+\d+.*(SAMPLES|EVENTS)|EFIX [LR]\s|MSG\s+\d+ ")
_SAMPLE = re.compile(r"\d+(\.\d+)?(\s+(-?\d+\.\d+|\.)){3}")
_OFFSET = re.compile(r"([-+]?\d{1,7})\s+(?=[^\d\s])")

Rows = dict[str, list[str]]
"""The lines that are not samples, by their first word and without it."""


def recognises(candidate: Candidate) -> bool:
    if candidate.suffix == ".edf":
        return candidate.head.startswith(b"SR_RESEARCH")
    lines = head_lines(candidate) if candidate.suffix in (".asc", ".txt", "") else ()
    return any(
        _SIGN.match(line) or (candidate.suffix == ".asc" and _SAMPLE.match(line)) for line in lines[:80]
    )


def read(path: Path, progress: Progress = silent) -> list[Recording]:
    if Candidate(path).head.startswith(b"SR_RESEARCH"):
        raise ReadError(path, "It is EyeLink's binary form", "Convert it with SR Research's edf2asc first.")
    lines = read_lines(path, progress)
    rows = _by_keyword(lines.others)
    events = {keyword: _numbers(rows[keyword], 1, 5) for keyword in _EVENTS}
    kinds = {layout.positions for layout, _ in lines.samples} or {
        "HREF" if "HREF" in str(rows["EVENTS"]) else "GAZE"
    }
    if len(kinds) > 1:
        raise ReadError(
            path, "Its blocks hold different kinds of position", "Convert it again with edf2asc -sg."
        )
    kind, timing = kinds.pop(), _timing(path, lines, rows, events)
    messages = _messages(rows["MSG"], timing.zero)
    area = screen_area(messages)
    corner = np.array(area[:2] if area and kind == "GAZE" else (0, 0), np.float32)
    tiers = [*_event_tiers(rows, events, timing.zero, kind, corner), messages, *_signals(rows, timing.zero)]
    end = max([*timing.times[-1:], *(tier.ends.max() for tier in tiers if len(tier))])
    screen = (
        screen_of(area, _numbers([row.partition("RES")[2] for row in rows["END"]], 0, 2)) if area else None
    )
    warnings = [*lines.warnings, *timing.warnings]
    if lines.is_cut or len(rows["END"]) < len(rows["START"]):
        warnings.append(cut_short(path.name, timing.times[-1] if len(timing.times) else end))
    if unreadable := lines.unreadable + sum(
        np.isnan(each[:, :2]).any(axis=1).sum() for each in events.values()
    ):
        warnings.append(f"{unreadable:,} lines of samples or events have no time, and were left out.")
    if screen and screen.measured and kind == "GAZE":
        warnings.append(f"Degrees follow the tracker's own set-up: {screen.px_per_deg:.1f} pixels each.")
    serial = next(
        (row.partition(":")[2].strip() for row in rows["**"] if row.startswith("SERIAL NUMBER")), ""
    )
    recording = Recording(
        bare_name(path),
        path,
        NAME,
        streams=tuple(_streams(lines, timing, kind, corner, "".join(rows["PUPIL"][:1]).lower())),
        tiers=tuple(tier for tier in tiers if len(tier)),
        trials=trials_of(path, messages, _blocks(rows, timing.zero, end), area),
        screen=screen,
        zero_s=timing.zero / 1000,
        warnings=tuple(warnings),
        private={"serial": serial} if serial else {},
    )
    return [recording]


def _by_keyword(others: list[bytes]) -> Rows:
    rows: Rows = defaultdict(list)
    for line in decode(b"".join(others)).split("\n"):
        keyword, *rest = line.split(None, 1) or [""]
        rows[keyword].append(rest[0].rstrip() if rest else "")
    others.clear()
    return rows


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return np.nan


def _numbers(rows: list[str], first: int, count: int) -> np.ndarray:
    """Rows × `count` of their words, with NaN for those that are absent or lost."""
    padding = ["nan"] * (first + count)
    cells = [_number(cell) for row in rows for cell in (row.split() + padding)[first : first + count]]
    return np.array(cells).reshape(len(rows), count)


def _timing(path: Path, lines: Lines, rows: Rows, events: dict[str, np.ndarray]) -> Timing:
    if not sum(map(len, lines.stamps)):
        starts = np.concatenate([each[:, 0] for each in events.values()])
        if np.isnan(starts).all():
            raise ReadError(path, "It holds no samples and no events", "Convert the EDF file again.")
        return Timing(np.empty(0), slice(None), float(np.nanmin(starts)))
    stamps = np.concatenate(lines.stamps)
    lines.stamps.clear()
    if any(re.search(r"RATE\s+2000", row) for row in rows["SAMPLES"]):
        stamps[1:][stamps[1:] == stamps[:-1]] += 0.5  # Unless asked for fractions, the converter rounds down.
    if (stamps[1:] > stamps[:-1]).all() and stamps[0] > 0 and stamps[-1] - stamps[0] < 1000 * LONGEST_GAP_S:
        zero = float(stamps[0])
        stamps -= zero  # In place: a long recording's times are most of its memory.
        stamps /= 1000
        return Timing(stamps, slice(None), zero)
    return put_right(stamps, "gaze", 1000)


def _streams(lines: Lines, timing: Timing, kind: str, corner: np.ndarray, pupil_unit: str) -> list[Stream]:
    """An eye is NaN in the blocks that do not record it."""
    eyes, count = sorted({eye for layout, _ in lines.samples for eye in layout.eyes}), len(timing.times)
    if not count:
        return []
    gaze = {eye: np.full((count, 2), np.nan, np.float32) for eye in eyes}
    pupil = np.full((count, len(eyes)), np.nan, np.float32)
    while lines.samples:
        layout, values = lines.samples.pop()
        rows, count = slice(count - len(values), count), count - len(values)
        for place, eye in enumerate(layout.eyes):
            x, y, size = values.T[3 * place : 3 * place + 3]
            gaze[eye][rows, 0], gaze[eye][rows, 1] = x - corner[0], y - corner[1]
            pupil[rows, eyes.index(eye)] = np.where(size > 0, size, np.nan)
    sizes = timing.stream("pupil", "signal", pupil, [eye or "pupil" for eye in eyes], pupil_unit)
    return [*gaze_streams(timing, gaze, *_UNITS[kind]), sizes]


def _event_tiers(
    rows: Rows, events: dict[str, np.ndarray], zero: float, kind: str, corner: np.ndarray
) -> list[Tier]:
    """The file gives an event's last sample as its end. Its duration runs to the sample after that."""
    sides = np.array([row[:1] for keyword in _EVENTS for row in rows[keyword]], object)
    labels = np.array([label for keyword, label in _EVENTS.items() for _ in rows[keyword]], object)
    start, last, duration, x, y = np.concatenate(list(events.values())).T
    ends = np.fmax(start + duration, last)
    scale = (*_numbers(rows["PRESCALER"], 0, 1)[:, 0], 1.0)[0]
    positions = "HREF" if any("HREF" in row for row in rows["EVENTS"]) else "GAZE"
    xy = np.column_stack(converted(x, y, SampleLayout((), positions, scale if scale > 0 else 1.0))) - corner
    eyes = {eye: own for eye in ("left", "right") if (own := sides == eye[0].upper()).any()}
    tiers = []
    for eye, own in eyes.items():
        times = (start[own] - zero) / 1000, (ends[own] - zero) / 1000
        tiers += event_tiers(
            labels[own], *times, xy[own] if positions == kind else None, suffix_for(eye, eyes)
        )
    return sorted(tiers, key=lambda tier: not tier.name.startswith(FIXATIONS))


def _messages(rows: list[str], zero: float) -> Tier:
    """A number before a message's text is how many milliseconds late it was sent."""
    times, texts, comments = [], [], []
    for row in rows:
        stamp, text = (*row.split(None, 1), "", "")[:2]
        offset = _OFFSET.match(text)
        if np.isfinite(time := _number(stamp)):
            times.append((time - (int(offset[1]) if offset else 0) - zero) / 1000)
            texts.append(text[offset.end() :] if offset else text)
            comments.append(f"offset {offset[1]} ms" if offset else "")
    return Tier.of(MESSAGES, times, None, texts, comments=comments)


def _signals(rows: Rows, zero: float) -> list[Tier]:
    """Trigger codes on the input port, and button presses."""
    tiers = []
    for keyword, name, count in (("INPUT", "triggers", 2), ("BUTTON", "buttons", 3)):
        values = _numbers(rows[keyword], 0, count)
        values = values[np.isfinite(values).all(axis=1) & (values[:, -1] > 0)]
        tiers.append(
            Tier.of(name, (values[:, 0] - zero) / 1000, None, [f"{code:g}" for code in values[:, 1]])
        )
    return tiers


def _blocks(rows: Rows, zero: float, end: float) -> np.ndarray:
    """Start and end of each stretch of recording. One without an END lasts until the next."""
    starts, ends = (np.unique(_numbers(rows[keyword], 0, 1) - zero) / 1000 for keyword in ("START", "END"))
    starts = starts[np.isfinite(starts)]
    stated = np.r_[ends, np.inf][np.searchsorted(ends, starts, "right")]
    return np.column_stack([starts, np.fmin(stated, np.r_[starts[1:], end][: len(starts)])])


FORMAT = Format(NAME, recognises, read)
