"""Turns a source's channels into streams, as importing the same channels from a file would."""

from __future__ import annotations

import re
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from gazekin.core.data.stream import Stream
from gazekin.core.errors import GazekinError
from gazekin.core.formats.containers import xdf
from gazekin.core.formats.draft import Draft, distinct
from gazekin.core.formats.tables import Mapping, load_profile, mapped_streams
from gazekin.core.formats.tables.mapping import SHARED_ROLES, Column
from gazekin.core.formats.tables.profiles import fitting_profiles
from gazekin.core.formats.text_layout import key
from gazekin.core.recording.source import Description

_GLOVE = re.compile("glove", re.IGNORECASE)


def mapping_for(name: str, description: Description, profile: str = "") -> Mapping | None:
    """A profile fitted to a source's channels: the one that is named, or else one that is used unasked."""
    labels = [channel.label for channel in description.channels]
    if profile:
        mapping = load_profile(profile)
    elif automatic := [each for each in fitting_profiles(labels).values() if each.automatic]:
        mapping = automatic[0]
    else:
        return None
    wanted = {key(column): column for column in mapping.columns}
    columns = {}
    for channel in description.channels:
        column = mapping.columns.get(wanted.pop(key(channel.label), ""))
        unused = column is None or column.role in ("time", "label", "stimulus", "subject")
        columns[channel.label] = Column("signal", channel.unit) if unused or not column else column
    missing = [each for each in wanted.values() if mapping.columns[each].role not in (*SHARED_ROLES, "time")]
    if missing:
        raise GazekinError(
            f"The profile needs the channel '{missing[0]}', which {name} lacks. It has: {', '.join(labels[:12])}."
        )
    return replace(mapping, columns=columns)


def add_streams(
    draft: Draft, name: str, description: Description, times: np.ndarray, values: np.ndarray
) -> None:
    """Add a source's streams to a draft. Channels that cannot be mapped are kept as they came."""
    try:
        streams = _mapped(draft, name, description, times, values)
    except (GazekinError, ValueError) as error:
        draft.warnings.append(
            f"The channels of {name} could not be mapped, and are kept as they came: {error}"
        )
        streams = [_as_sent(draft, name, "signal", description, times, values)]
    for stream in streams:
        taken = [each.name for each in draft.streams]
        wanted = f"{name} {stream.name}" if stream.name in taken and name != stream.name else stream.name
        draft.add(replace(stream, name=distinct([*taken, wanted])[-1]))


def _mapped(
    draft: Draft, name: str, description: Description, times: np.ndarray, values: np.ndarray
) -> list[Stream]:
    if description.mapping:
        columns = dict(zip((channel.label for channel in description.channels), values.T, strict=True))
        timing = draft.timing(times, name)
        return mapped_streams(description.mapping, timing.times, columns)
    if layout := description.layout:
        draft.lens, draft.screen = draft.lens or layout.lens, draft.screen or layout.screen
        stream = _as_sent(draft, layout.name, "signal", description, times, values)
        return [replace(stream, kind=layout.kind, frame=layout.frame, skeleton=layout.skeleton)]
    if _GLOVE.search(f"{name} {description.type}"):
        return [_as_sent(draft, name, "hand", description, times, values)]
    loaded = {"info": _xdf_header(description), "time_stamps": times, "time_series": values}
    xdf.add_samples(draft, name, loaded)
    return []


def _as_sent(
    draft: Draft, name: str, kind: str, description: Description, times: np.ndarray, values: np.ndarray
) -> Stream:
    """Samples arrive in their true order even when their stamps jitter past each other."""
    labels, units = zip(*((channel.label, channel.unit) for channel in description.channels), strict=True)
    return replace(draft.timing(times, name), order=slice(None)).stream(name, kind, values, labels, units)


def _xdf_header(description: Description) -> dict[str, Any]:
    """The header that an XDF file would hold for this stream."""
    channels = [{field: [text] for field, text in asdict(each).items()} for each in description.channels]
    return {"type": [description.type], "desc": [{"channels": [{"channel": channels}]}]}
