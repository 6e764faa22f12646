"""SMI BeGaze's other exports: the event list, and the metrics export's event and raw data tables."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from gazekin.core.data.recording import Recording, Showing
from gazekin.core.data.tier import MESSAGES, Tier
from gazekin.core.errors import ReadError
from gazekin.core.formats.base import Candidate, Format, bare_name
from gazekin.core.formats.columns import gaze_streams, label_tier, pupil_streams
from gazekin.core.formats.pictures import Pictures
from gazekin.core.formats.screen.common import (
    event_tiers,
    first_text,
    parts_of,
    sample_event_tiers,
    suffix_for,
    without_zeros,
)
from gazekin.core.formats.screen.smi import message_text, settings_of, trials_from
from gazekin.core.formats.text import TextTable, head_lines, parse_table, peek, read_table, read_text
from gazekin.core.formats.text_layout import key
from gazekin.core.formats.timestamps import put_right
from gazekin.core.progress import Progress, silent

EVENT_LIST, EVENT_TABLE, RAW_TABLE = "SMI events", "SMI BeGaze event table", "SMI BeGaze raw data"
BETWEEN_TRIALS_S = 1.0
_SIDES = {"": "Binocular", "left": "Left", "right": "Right"}
_START, _END = "Event Start Trial Time [ms]", "Event End Trial Time [ms]"
_RAW_START, _RAW_END = "Event Start Raw Time [ms]", "Event End Raw Time [ms]"
_RAW_TIME = "RecordingTime [ms]"
_NO_REGION = ("", "-", "White Space")


def _is_event_list(candidate: Candidate) -> bool:
    return any(
        re.match(r"tableheaderfor(fixations|saccades|blinks)", key(line))
        for line in head_lines(candidate)[:60]
    )


def _read_event_list(path: Path, progress: Progress = silent) -> list[Recording]:
    """Each kind of event has a header of its own above the one list. Times are microseconds."""
    warnings: list[str] = []
    text = read_text(path, warnings)
    header = re.search(r'Fixations:.*\n+("?Event\sType"?(.).*)', text)
    first = re.search(r'(?m)^"?(Fixation|Saccade|Blink|UserEvent)\b', text)
    if header is None or first is None:
        raise ReadError(path, "It lists no fixations", "Export it again with the fixations.")
    last = text.rpartition("\n")[2]
    if last.startswith(("Blink", "UserEvent")) or last.count(header[2]) >= header[1].count(header[2]):
        text += "\n"  # Rows differ in length, so a short last one is no sign of a break.
    above = text[: first.start()]
    table = parse_table(
        header[1] + "\n" * above.count("\n") + text[first.start() :],
        path,
        ("Event Type",),
        ragged=True,
        warnings=warnings,
    )
    names = table.texts("Event Type")
    events = table.rows(
        np.array([bool(re.fullmatch(r"(Fixation|Saccade|Blink)( [LRB])?", each)) for each in names])
    )
    notes = table.rows(names == "UserEvent")
    zero = np.nanmin(np.r_[events.numbers("Start"), notes.numbers("Start")])
    kinds, _, letters = (
        np.array([each.partition(" ") for each in events.texts("Event Type")], object).reshape(-1, 3).T
    )
    starts, ends = ((events.numbers(column) - zero) / 1e6 for column in ("Start", "End"))
    xy = np.full((len(events), 2), np.nan)
    xy[kinds == "Fixation"] = events.rows(kinds == "Fixation").matrix("Location X", "Location Y")
    eyes = {letter: {"L": "left", "R": "right"}.get(letter, "") for letter in sorted(set(letters))}
    tiers = []
    for letter, eye in eyes.items():
        own = letters == letter
        tiers += event_tiers(kinds[own], starts[own], ends[own], xy[own], suffix_for(eye, eyes))
    texts = [message_text(cell) for cell in notes.texts("End")]
    messages = Tier.of(MESSAGES, (notes.numbers("Start") - zero) / 1e6, None, texts)
    recording = Recording(
        bare_name(path),
        path,
        EVENT_LIST,
        tiers=tuple(tier for tier in (*tiers, messages) if len(tier)),
        trials=trials_from(path, messages, float(np.nanmax(ends, initial=0))),
        zero_s=float(zero) / 1e6,
        subject=settings_of(above.splitlines()).get("subject", ""),
        warnings=table.warnings,
    )
    return [recording]


def _read_event_table(path: Path, progress: Progress = silent) -> list[Recording]:
    table = read_table(path, (_START, _RAW_START))
    return [_events(name, part) for name, part in parts_of(table, table.find("Participant"))]


def _events(name: str, table: TextTable) -> Recording:
    subject = first_text(table, "Participant")
    table = table.rows(
        ~table.equals("Category", "Separator") & np.isfinite(table.numbers(_RAW_START, _START))
    )
    starts = table.numbers(_RAW_START, _START) / 1000
    ends = np.fmax(table.numbers(_RAW_END if _RAW_START in table else _END) / 1000, starts)
    blank = np.full(len(table), "", object)
    stimuli, numbers, sides = (
        table.texts(each) if each in table else blank for each in ("Stimulus", "Trial", "Eye L/R")
    )
    warnings, pictures, trials, clock = list(table.warnings), Pictures(table.path), [], 0.0
    zero = float(starts.min()) if _RAW_START in table and len(table) else None
    for number, stimulus in dict.fromkeys(zip(numbers, stimuli, strict=True)):
        own = (numbers == number) & (stimuli == stimulus)
        shift = clock if zero is None else -zero
        starts[own] += shift
        ends[own] += shift
        onset, end = clock if zero is None else float(starts[own].min()), float(ends[own].max())
        trials.append(Showing(onset, end, stimulus or number, pictures.find(stimulus)))
        clock = end + BETWEEN_TRIALS_S
    if zero is None and len(trials) > 1:
        warnings.append("The table has only times within trials, so its trials were laid one after another.")
    x, y = (table.find(f"Fixation Position {axis}", f"Visual Intake Position {axis}") for axis in "XY")
    xy = table.matrix(x, y) if x and y else np.full((len(table), 2), np.nan)
    kinds, tiers = table.texts("Category"), []
    eyes = {eye: own for eye in ("left", "right") if (own := sides == _SIDES[eye]).any()}
    eyes = eyes if len(eyes) == 2 else {"": np.ones(len(table), bool)}
    for eye, own in eyes.items():
        tiers += event_tiers(kinds[own], starts[own], ends[own], xy[own], eye)
    if "AOI Name" in table and (hit := ~table.equals("AOI Name", *_NO_REGION)).any():
        tiers.append(Tier.of("AOI hits", starts[hit], ends[hit], table.texts("AOI Name")[hit]))
    named = tuple(trial for trial in trials if trial.stimulus and trial.end > trial.start)
    return Recording(
        name,
        table.path,
        EVENT_TABLE,
        tiers=tuple(tiers),
        trials=named,
        subject=subject,
        warnings=tuple(warnings),
    )


def _is_raw_table(candidate: Candidate) -> bool:
    return peek(candidate, [f"Point of Regard {side} X [px]" for side in _SIDES.values()]) is not None


def _read_raw_table(path: Path, progress: Progress = silent) -> list[Recording]:
    table = read_table(path, (_RAW_TIME,))
    return [_samples(name, part) for name, part in parts_of(table, table.find("Participant"))]


def _samples(name: str, table: TextTable) -> Recording:
    if "Category Group" in table:
        table = table.rows(table.equals("Category Group", "Eye"))
    timing = put_right(table.numbers(_RAW_TIME), "gaze", 1000)
    eyes, sizes, categories = {}, {}, {}
    for eye, side in _SIDES.items():
        if f"Point of Regard {side} X" in table:
            eyes[eye] = without_zeros(table.matrix(f"Point of Regard {side} X", f"Point of Regard {side} Y"))
        if f"Pupil Diameter {side}" in table:
            sizes[eye] = table.numbers(f"Pupil Diameter {side}")
        if f"Category {side}" in table:
            categories[eye] = table.texts(f"Category {side}")
    tiers = []
    for eye, kinds in categories.items():
        numbers = table.texts(f"Index {_SIDES[eye]}") if f"Index {_SIDES[eye]}" in table else None
        tiers += sample_event_tiers(timing, kinds, eyes.get(eye), suffix_for(eye, categories), numbers)
    shown = label_tier("", timing, table.texts("Stimulus")) if "Stimulus" in table else ()
    pictures = Pictures(table.path)
    frame = "camera" if "Video Time [h:m:s:ms]" in table and "" in eyes else "screen"
    return Recording(
        name,
        table.path,
        RAW_TABLE,
        streams=(*gaze_streams(timing, eyes, "px", frame), *pupil_streams(timing, sizes, "mm")),
        tiers=tuple(tiers),
        trials=tuple(Showing(start, end, each, pictures.find(each)) for start, end, each in shown),
        zero_s=timing.zero / 1000,
        subject=first_text(table, "Participant"),
        warnings=(*table.warnings, *timing.warnings),
    )


FORMATS = (
    Format(EVENT_LIST, _is_event_list, _read_event_list),
    Format(
        EVENT_TABLE, lambda candidate: peek(candidate, (_START, _RAW_START)) is not None, _read_event_table
    ),
    Format(RAW_TABLE, _is_raw_table, _read_raw_table),
)
