"""What a study's sessions hold, in brief."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from gazekin.core.data.stream import Stream
from gazekin.core.store.entries import Device, SessionEntry, StreamEntry, TierEntry, Trial, VideoEntry
from gazekin.core.store.session import Session, span_of
from gazekin.core.store.study import Study


@dataclass(frozen=True)
class Overview:
    """`modalities` are kinds of stream, and "video", "stimulus" and "tiers"."""

    entry: SessionEntry
    modalities: frozenset[str]
    duration_s: float
    simulated: bool


def overviews(study: Study) -> list[Overview]:
    """From the catalogue alone, in a few queries however many sessions there are."""
    devices = defaultdict(list)
    for device in study.entries(Device):
        devices[device.session].append(device)
    modalities = defaultdict(set)
    for stream in study.entries(StreamEntry):
        modalities[stream.session].add(stream.kind)
    for modality, entry_type in (("video", VideoEntry), ("stimulus", Trial), ("tiers", TierEntry)):
        for session in {row.session for row in study.rows(kind=entry_type.KIND)}:
            modalities[session].add(modality)
    found = []
    for entry in study.entries(SessionEntry):
        start, end = span_of(devices[entry.id])
        simulated = any(device.simulated for device in devices[entry.id])
        found.append(Overview(entry, frozenset(modalities[entry.id]), end - start, simulated))
    return found


def contents(session: Session) -> dict[str, Any]:
    """What `gazekin info --json` prints for a session."""
    streams = [
        _stream(name, entry.kind, session.recorded(entry)) for name, entry in session.stream_entries.items()
    ]
    for name, video in session.videos.items():
        timing = {"rate_hz": _finite(video.rate), "duration_s": float(video.times[-1] - video.times[0])}
        streams.append({"name": name, "kind": "video", "samples": len(video), **timing, "unit": "px"})
    return {
        "session": session.name,
        "subject": session.subject,
        "scenario": session.scenario,
        "condition": session.condition,
        "simulated": session.simulated,
        "formats": [device.format for device in session.devices],
        "streams": streams,
        "tiers": [{"name": name, "count": len(tier)} for name, tier in session.tiers.items()],
        "trials": len(session.entries(Trial)),
        "warnings": [warning for device in session.devices for warning in device.warnings],
    }


def _stream(name: str, kind: str, stream: Stream) -> dict[str, Any]:
    timing = {"rate_hz": _finite(stream.rate_hz), "duration_s": stream.duration_s}
    return {"name": name, "kind": kind, "samples": len(stream), **timing, "unit": stream.unit}


def _finite(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None
