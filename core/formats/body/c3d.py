"""C3D files: markers, modelled angles, analogue channels and events."""

from __future__ import annotations

from typing import Any

import numpy as np

from gazekin.core.data.tier import MESSAGES
from gazekin.core.formats.base import Candidate, open_bytes
from gazekin.core.formats.body.upright import Y_UP
from gazekin.core.formats.draft import Draft, check_size, declare, distinct
from gazekin.core.formats.tables.mapping import METRES
from gazekin.core.formats.timestamps import cut_short

MODELLED = {"ANGLE": "deg", "FORCE": "N", "MOMENT": "Nmm", "POWER": "W", "SCALAR": ""}
"""Kinds of point that hold a model's output and no position, with their usual units."""
BLOCK_BYTES = 512
HEADER_FRAME_LIMIT = 65_535


def recognises(candidate: Candidate) -> bool:
    return not candidate.is_folder and candidate.suffix == ".c3d"


def fill(draft: Draft) -> None:
    with open_bytes(draft.source) as file:
        reader = _reader(file)
        words = _words(draft, reader, file)
    header = reader.header
    if not header.frame_rate > 0:
        raise ValueError("it states no frame rate")
    rate, split = float(f"{header.frame_rate:.6g}"), 4 * int(header.point_count)
    stamps = (int(reader.first_frame) - 1 + np.arange(len(words))) / rate
    if len(words) and split:
        _points(draft, reader, stamps, words[:, :split].reshape(len(words), -1, 4))
    if len(words) and words.shape[1] > split:
        with draft.optional("analogue channels"):
            _analogue(draft, reader, stamps[0], rate, words[:, split:])
    if (times := reader.get("EVENT:TIMES")) is not None and times.total_bytes:
        with draft.optional("events"):
            _events(draft, reader, times.float_array.reshape(-1, 2) @ (60, 1))


def _reader(file: Any) -> Any:
    """The library reads the header and parameters. Its loop over frames is too slow for long takes."""
    import c3d

    class Reader(c3d.Reader):
        def _check_metadata(self) -> None:
            """Many real files disagree with themselves in ways that do not matter. The header decides."""

    if file.read(2)[1:] != b"\x50":
        raise ValueError("it does not start as a C3D file does")
    return Reader(file)


def _words(draft: Draft, reader: Any, file: Any) -> np.ndarray:
    """Frames × the numbers in a frame."""
    from c3d.c3d import DEC_to_IEEE_BYTES

    header = reader.header
    floats, width = header.scale_factor < 0, 4 * int(header.point_count) + int(header.analog_count)
    kind = np.dtype((">" if reader.proc_type == "MIPS" else "<") + ("f4" if floats else "i2"))
    if not width:
        return np.empty((0, 0))
    check_size(draft.source, draft.source.stat().st_size // kind.itemsize)
    file.seek((int(header.data_block) - 1) * BLOCK_BYTES)
    data = file.read()
    count = _frame_count(draft, reader, data, width * kind.itemsize)
    if floats and reader.proc_type == "DEC":
        return DEC_to_IEEE_BYTES(data[: count * width * 4]).reshape(count, width)
    return np.frombuffer(data, kind, count * width).reshape(count, width)


def _frame_count(draft: Draft, reader: Any, data: bytes, frame_bytes: int) -> int:
    """The header's count stops at 65,535, so a longer take is measured by its size, less the padding."""
    first, stored = int(reader.first_frame), len(data) // frame_bytes
    declared = max(int(reader.last_frame) - first + 1, 0)
    if stored < declared:
        end = max(stored - 1, 0) / float(reader.header.frame_rate or 1)
        draft.warnings.append(
            f"{cut_short(draft.source.name, end)} It has {stored:,} of {declared:,} frames."
        )
        return stored
    padding = BLOCK_BYTES - len(data[-BLOCK_BYTES:].rstrip(b"\0"))
    filled = min(stored, -(-(len(data) - padding) // frame_bytes))
    overflowed = declared <= HEADER_FRAME_LIMIT < first + filled - 1 and reader.get("ROTATION") is None
    if filled > declared and (overflowed or not declared):
        draft.warnings.append(f"It declares {declared:,} frames and holds {filled:,}. All were read.")
        return filled
    return declared


def _texts(reader: Any, name: str) -> list[str]:
    """A list of texts, which goes on in NAME2, NAME3 and so on past 255 entries."""
    texts: list[str] = []
    for part in ("", *range(2, 300)):
        parameter = reader.get(f"{name}{part}")
        if parameter is None or not parameter.total_bytes:
            break
        texts += [str(text).strip(" \0") for text in np.ravel(parameter.string_array)]
    return texts


def _labels(reader: Any, group: str, count: int) -> tuple[str, ...]:
    labels = (_texts(reader, f"{group}:LABELS") + [""] * count)[:count]
    return distinct([label or f"{group.lower()} {place}" for place, label in enumerate(labels, 1)])


def _points(draft: Draft, reader: Any, stamps: np.ndarray, words: np.ndarray) -> None:
    points = words[..., :3].astype(np.float32)
    if reader.header.scale_factor > 0:
        points *= reader.header.scale_factor
    points[(words[..., 3] < 0) | ~np.isfinite(points).all(axis=2)] = np.nan
    labels, timing = _labels(reader, "POINT", points.shape[1]), draft.timing(stamps, "markers")
    modelled = {
        label: (_texts(reader, f"POINT:{kind}_UNITS") or [unit])[0]
        for kind, unit in MODELLED.items()
        for label in _texts(reader, f"POINT:{kind}S")
    }
    is_marker = np.array([label not in modelled for label in labels])
    if is_marker.any():
        markers = _in_our_axes(draft, reader, points if is_marker.all() else points[:, is_marker])
        channels = [f"{label}.{axis}" for label in labels if label not in modelled for axis in "xyz"]
        draft.add(
            timing.stream("markers", "markers", markers.reshape(len(stamps), -1), channels, "m", "world")
        )
    if not is_marker.all():
        channels = [f"{label}.{axis}" for label in labels if label in modelled for axis in "xyz"]
        units = [modelled[channel[:-2]] for channel in channels]
        draft.add(
            timing.stream("model", "body", points[:, ~is_marker].reshape(len(stamps), -1), channels, units)
        )


def _in_our_axes(draft: Draft, reader: Any, markers: np.ndarray) -> np.ndarray:
    markers[~markers.any(axis=2)] = np.nan  # some systems write a hidden marker at the origin
    unit = (_texts(reader, "POINT:UNITS") or [""])[0].lower()
    if unit not in METRES:
        draft.warnings.append(
            f"Its markers' unit is {repr(unit) if unit else 'not stated'}, and was taken as mm."
        )
    markers *= METRES.get(unit, 0.001)
    # Many programs write "y up" whatever the truth, so it counts only if the markers stand taller along y.
    judged = markers[:: len(markers) // 100 + 1]
    _, along_y, along_z = np.nansum(np.fmax.reduce(judged, axis=1) - np.fmin.reduce(judged, axis=1), axis=0)
    if _texts(reader, "POINT:Y_SCREEN")[:1] in (["+Y"], ["Y"]) and along_y > 1.5 * along_z:
        draft.warnings.append("It has y up, so its z, x and y became x, y and z.")
        return markers @ Y_UP.T.astype(np.float32)
    return markers


def _analogue(draft: Draft, reader: Any, start: float, rate: float, words: np.ndarray) -> None:
    count = int(reader.analog_used)
    if words.dtype.kind == "i" and reader.analog_format_unsigned:
        words = words.astype(np.uint16)
    general, scales, offsets = reader.get_analog_transform_parameters()
    values = words.astype(np.float32).reshape(-1, count)
    values -= offsets
    values *= general * scales
    stamps = start + np.arange(len(values)) / (rate * words.shape[1] / count)
    labels, units = _labels(reader, "ANALOG", count), (_texts(reader, "ANALOG:UNITS") + [""] * count)[:count]
    draft.add(draft.timing(stamps, "analog").stream("analog", "signal", values, labels, units))


def _events(draft: Draft, reader: Any, times: np.ndarray) -> None:
    contexts, labels = (
        _texts(reader, f"EVENT:{name}") + [""] * len(times) for name in ("CONTEXTS", "LABELS")
    )
    draft.add_tier(
        MESSAGES, times, None, [f"{contexts[row]} {labels[row]}".strip() for row in range(len(times))]
    )


FORMAT = declare("C3D", recognises, fill)
