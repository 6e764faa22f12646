"""BORIS projects (.boris). An observation is a sheet, a subject a tier, and a behaviour a label."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gazekin.core.data.tier import Tier
from gazekin.core.errors import ReadError
from gazekin.core.formats.annotations.sheet import (
    NO_LABEL,
    Code,
    Media,
    Row,
    Sheet,
    SheetFormat,
    lanes,
    milliseconds,
    rejoined,
    tier_of,
)
from gazekin.core.formats.base import Candidate, open_bytes

NO_SUBJECT = "behaviour"
"""The tier of events that have no focal subject."""
POINT_MARK = " [point]"
"""A behaviour is either a state or a point, so a label that we use as both is written twice."""


class Event(NamedTuple):
    """One key press. `status` is "point", "start", "stop", or "state" where it may be either."""

    time: float
    subject: str
    behaviour: str
    modifier: str
    comment: str
    status: str

    @property
    def tier(self) -> str:
        return NO_SUBJECT if self.subject in ("", "No focal subject") else self.subject

    @property
    def label(self) -> str:
        behaviour, parts = self.behaviour.removesuffix(POINT_MARK), self.modifier.split("|")
        return f"{behaviour} ({self.modifier})" if set(parts) - {"", "None"} else behaviour


def paired(path: Path, events: Iterable[Event]) -> tuple[tuple[Tier, ...], tuple[str, ...]]:
    """Tiers with each state's start and stop joined, and a warning for each press that has no partner."""
    rows: dict[str, list[Row]] = {}
    begun: dict[tuple[str, str], Event] = {}
    alone = []
    for event in sorted(events, key=lambda event: (event.time, event.status != "stop")):
        tier, key = rows.setdefault(event.tier, []), (event.tier, event.label)
        if event.status == "point":
            tier.append((event.time, event.time, event.label, event.comment))
        elif key in begun and event.status != "start":
            start = begun.pop(key)
            comment = "; ".join(dict.fromkeys(filter(None, (start.comment, event.comment))))
            tier.append((start.time, event.time, event.label, comment))
        elif event.status == "stop":
            alone.append(event)
        else:
            alone += [begun[key]] if key in begun else []
            begun[key] = event
    warnings = []
    for event in [*alone, *begun.values()]:
        rows[event.tier].append((event.time, event.time, event.label, event.comment))
        lacks = "start" if event.status == "stop" else "stop"
        warnings.append(
            f"The state '{event.label}' at {event.time:.3f} s has no {lacks}, and is kept as a point."
        )
    return rejoined(tier_of(path, name, rows[name]) for name in sorted(rows)), tuple(warnings)


def recognises(candidate: Candidate) -> bool:
    return candidate.suffix == ".boris"


def read(path: Path) -> list[Sheet]:
    try:
        with open_bytes(path) as file:
            project = json.load(file)
        behaviours = list(project["behaviors_conf"].values())
        sheets = [_sheet(path, name, found, behaviours) for name, found in project["observations"].items()]
    except (ValueError, KeyError, TypeError, IndexError, AttributeError, RecursionError) as error:
        problem = f"it is not a sound BORIS project ({type(error).__name__}: {error})"
        raise ReadError(path, problem, "Open it in BORIS and save it again.") from error
    if not sheets:
        raise ReadError(path, "this BORIS project has no observations")
    return sheets


def _sheet(path: Path, name: str, observation: dict[str, Any], behaviours: list[dict[str, Any]]) -> Sheet:
    states = {found["code"] for found in behaviours if "state" in found["type"].lower()}
    on_media = observation.get("type") == "MEDIA"
    offset = float(observation.get("time offset") or 0) if on_media else 0.0
    presses = [event for event in observation["events"] if _is_timed(event[0])]
    events = (
        Event(float(time) - offset, subject, code, modifier, comment, "state" if code in states else "point")
        for time, subject, code, modifier, comment, *_ in presses
    )
    tiers, warnings = paired(path, events)
    if untimed := len(observation["events"]) - len(presses):
        warnings += (f"{untimed} events have no time, as they were coded on pictures, and are left out.",)
    codes = tuple(
        Code(
            tier.name,
            found["code"],
            found.get("key", ""),
            found.get("color", ""),
            found["code"] not in states,
        )
        for tier in tiers
        for found in behaviours
        if not found["code"].endswith(POINT_MARK) and found["code"] != NO_LABEL
    )
    lengths = observation.get("media_info", {}).get("length", {})
    files = observation["file"].get("1", []) if on_media else []
    media = tuple(Media(file, float(lengths.get(file, 0))) for file in files)
    return Sheet(name, tiers, on_media, media, codes, warnings=warnings)


def _is_timed(time: Any) -> bool:
    return time not in (None, "NA") and bool(np.isfinite(float(time)))


def write(sheet: Sheet) -> bytes:
    tiers = [lane for tier in sheet.tiers for lane in lanes(_in_milliseconds(tier), by_label=True)]
    states = {label or NO_LABEL for tier in tiers for start, end, label in tier if end > start}
    is_point: dict[str, bool] = {}
    events = []
    for tier in tiers:
        subject = "" if tier.name == NO_SUBJECT else tier.name
        for (start, end, label), comment in zip(tier, tier.comments, strict=True):
            code = label or NO_LABEL
            code += POINT_MARK if end == start and code in states else ""
            is_point[code] = end == start
            events.append([start, subject, code, "", comment])
            events += [[end, subject, code, "", ""]] if end > start else []
    known = {code.label: code for code in sheet.codes}
    is_point = {code.label: code.point for code in sheet.codes} | is_point
    subjects = [tier.name for tier in tiers if tier.name != NO_SUBJECT]
    now = datetime.now().isoformat(timespec="seconds")
    project = {
        "project_format_version": "7.0",
        "project_name": sheet.name,
        "project_date": now,
        "project_description": "",
        "time_format": "hh:mm:ss",
        "subjects_conf": dict(enumerate({"key": "", "name": name, "description": ""} for name in subjects)),
        "behaviors_conf": dict(enumerate(_behaviour(*item, known.get(item[0])) for item in is_point.items())),
        "observations": {sheet.name: _observation(sheet.media, sorted(events, key=lambda e: e[0]), now)},
        "behavioral_categories": [],
        "independent_variables": {},
        "coding_map": {},
        "behaviors_coding_map": [],
        "converters": {},
    }
    return json.dumps(project, indent=1).encode()


def _in_milliseconds(tier: Tier) -> Tier:
    starts = milliseconds(tier.starts)
    ends = np.maximum(milliseconds(tier.ends), starts + (tier.ends > tier.starts))
    return replace(tier, starts=starts / 1000, ends=ends / 1000)


def _behaviour(label: str, point: bool, code: Code | None) -> dict[str, Any]:
    return {
        "type": "Point event" if point else "State event",
        "key": code.key if code else "",
        "code": label,
        "description": "",
        "color": code.colour if code else "",
        "category": "",
        "modifiers": {},
        "excluded": "",
        "coding map": "",
    }


def _observation(media: tuple[Media, ...], events: list[list[Any]], date: str) -> dict[str, Any]:
    paths = [file.path for file in media]
    return {
        "type": "MEDIA" if media else "LIVE",
        "date": date,
        "description": "",
        "time offset": 0.0,
        "file": {str(player): paths if player == 1 else [] for player in range(1, 9)} if media else {},
        "media_info": {
            "length": {file.path: file.duration_s for file in media},
            "fps": {file.path: file.rate_hz for file in media},
            "hasVideo": dict.fromkeys(paths, True),
            "hasAudio": dict.fromkeys(paths, False),
            "offset": {"1": 0.0},
        },
        "observation time interval": [0, 0],
        "independent_variables": {},
        "visualize_spectrogram": False,
        "visualize_waveform": False,
        "close_behaviors_between_videos": False,
        "scan_sampling_time": 0,
        "events": events,
    }


BORIS = SheetFormat("BORIS", ".boris", recognises, read, write)
