"""Biovision hierarchy files."""

from __future__ import annotations

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from gazekin.core.data.skeleton import Skeleton, Vector
from gazekin.core.data.stream import Stream
from gazekin.core.formats.base import Candidate
from gazekin.core.formats.body import upright
from gazekin.core.formats.draft import Draft, check_size, declare, distinct
from gazekin.core.formats.text import decode, read_blocks
from gazekin.core.formats.timestamps import cut_short
from gazekin.core.methods import kinematics

MAX_JOINTS = 2000
MAX_HEADER_BYTES = 2**22
USUAL_RATES = (24, 25, 30, 50, 60, 72, 90, 100, 120, 144, 150, 180, 200, 240, 300, 360)
USUAL_RATES_NTSC = tuple(rate / 1.001 for rate in (24, 30, 60, 120))

_PIECE_BYTES = 2**21
_JUDGED_FRAMES = 200
_WINDOWS_NAN = re.compile(rb"-?(?:1\.#\w+|nan\(\w+\))")
_MOTION = re.compile(rb"MOTION\s+Frames\s*:?\s*(\d+)(?:\.0*)?\s+Frame\s*Time\s*:?\s*([-+.,\deE]+)\s", re.I)


@dataclass(frozen=True)
class Hierarchy:
    """A skeleton in the file's unit and axes, with the columns that move it."""

    skeleton: Skeleton
    channels: tuple[tuple[str, ...], ...]
    """For each joint, names such as `xrotation` in the order of its columns."""

    @cached_property
    def columns(self) -> list[dict[str, int]]:
        numbers = iter(range(self.width))
        return [{name: next(numbers) for name in names} for names in self.channels]

    @cached_property
    def width(self) -> int:
        return sum(map(len, self.channels))

    @cached_property
    def turns(self) -> dict[str, tuple[list[int], np.ndarray]]:
        """For each order of rotation, its joints and their columns (axes × joints)."""
        joints: dict[str, list[int]] = defaultdict(list)
        for joint, names in enumerate(self.channels):
            joints["".join(name[0] for name in names if name.endswith("rotation"))].append(joint)
        return {
            order: (alike, np.array([[self.columns[j][f"{axis}rotation"] for j in alike] for axis in order]))
            for order, alike in joints.items()
        }


def recognises(candidate: Candidate) -> bool:
    start = decode(candidate.head[:200]).lstrip().upper()
    return not candidate.is_folder and (candidate.suffix == ".bvh" or start.startswith("HIERARCHY"))


def fill(draft: Draft) -> None:
    blocks = read_blocks(draft.source, draft.warnings)
    header, motion = _header(blocks)
    hierarchy, declared = parse_hierarchy(decode(header[: motion.start()])), int(motion[1])
    frames = list(_frames(draft, chain([header[motion.end() :]], blocks), hierarchy.width, declared))
    count, rate = sum(map(len, frames)), _rate(motion[2].decode().replace(",", "."))
    if not count:
        return
    if count < declared:
        draft.warnings.append(
            f"{cut_short(draft.source.name, (count - 1) / rate)} It declares {declared:,} frames."
        )
    elif count > declared:
        draft.warnings.append(f"It declares {declared:,} frames and holds {count:,}. All were read.")
    check_size(draft.source, count * 4 * len(hierarchy.skeleton))
    skeleton, values = _upright(draft, hierarchy, frames)
    times = np.arange(count) / rate
    draft.add(
        Stream("skeleton", "skeleton", times, values, skeleton.channels, skeleton.units, "world", skeleton)
    )


def _header(blocks: Iterator[bytes]) -> tuple[bytes, re.Match[bytes]]:
    header = b""
    for block in blocks:
        header += block
        if motion := _MOTION.search(header):
            return header, motion
        if len(header) > MAX_HEADER_BYTES:
            break
    raise ValueError("it has no MOTION section with 'Frames:' and 'Frame Time:'")


def parse_hierarchy(text: str) -> Hierarchy:
    names: list[str] = []
    parents: list[int] = []
    offsets: list[Vector] = []
    channels: list[tuple[str, ...]] = []
    tips: list[tuple[int, Vector]] = []
    inside: list[int | None] = [-1]  # None stands for an end site
    statement = r"\b(?:ROOT|JOINT)\s+([^{\r\n]*)|\b(End(?:\s*Site|\b[^{]*))|\bOFFSET((?:\s+[-+.,\deE]+){3})"
    statement += r"|\bCHANNELS\s+\d+((?:\s+[xyzw](?:position|rotation|scale))*)|(\})"
    for found in re.finditer(statement, text, re.I):
        name, end_site, offset, listed, _ = found.groups()
        if name is not None:
            parents.append(_joint(inside[-1], least=-1))
            inside.append(len(names))
            names.append(name.strip() or "joint")
            offsets.append((0.0, 0.0, 0.0))
            channels.append(())
        elif end_site:
            inside.append(None)
        elif offset:
            x, y, z = map(float, offset.replace(",", ".").split())
            if inside[-1] is None:
                tips.append((_joint(inside[-2]), (x, y, z)))
            else:
                offsets[_joint(inside[-1])] = (x, y, z)
        elif listed:
            channels[_joint(inside[-1])] = tuple(listed.lower().split())
        elif listed is None and len(inside) > 1:
            inside.pop()
        if len(names) > MAX_JOINTS:
            raise ValueError(f"it has over {MAX_JOINTS:,} joints")
    if len(inside) > 1 or not any(channels):
        raise ValueError("its hierarchy has no channels, or a brace that is never closed")
    moving = [joint for joint, own in enumerate(channels) if any("position" in name for name in own)]
    skeleton = Skeleton(distinct(names), tuple(parents), tuple(offsets), tuple(moving), tuple(tips))
    return Hierarchy(skeleton, tuple(channels))


def _joint(joint: int | None, least: int = 0) -> int:
    if joint is None or joint < least:
        raise ValueError("the braces of its hierarchy do not match")
    return joint


def _rate(frame_time: str) -> float:
    """Frames a second. A time such as 0.008333 is 1/120 rounded, and would drift by 0.14 s an hour."""
    period, digits = float(frame_time), len(frame_time.partition(".")[2])
    if not 0 < period < np.inf:
        raise ValueError(f"its frame time is {frame_time}")
    if digits < 3 or "e" in frame_time.lower() or abs(1 / period - round(1 / period)) < 1e-9:
        return 1 / period
    rate = min(USUAL_RATES, key=lambda rate: abs(1 / rate - period))
    close = [each for each in (rate, *USUAL_RATES_NTSC) if abs(1 / each - period) < 10.0**-digits]
    return close[0] if close else 1 / period


def _frames(draft: Draft, blocks: Iterator[bytes], width: int, declared: int) -> Iterator[np.ndarray]:
    """The motion in pieces of whole lines, so that its text is never in memory at once."""
    waiting, done = bytearray(), 0
    for block in chain(blocks, [b""]):
        waiting += block
        if block and len(waiting) < _PIECE_BYTES:
            continue
        end = max(waiting.rfind(b"\n"), waiting.rfind(b"\r")) + 1
        rest = waiting[end:].rstrip(b"\0\x1a")
        if not block and len(rest.split()) >= width and rest[-1:] not in b"-+eE":
            waiting[end:] = rest
            end = len(waiting)
        elif len(rest) > MAX_HEADER_BYTES:
            raise ValueError("its frames are not on lines of their own")
        frames = _numbers(bytes(waiting[:end]), width, done, is_last=not block)
        del waiting[:end]
        done += len(frames)
        check_size(draft.source, done * width)
        draft.progress(min(0.8, 0.8 * done / max(declared, 1)), "Reading frames")
        yield frames


def _numbers(text: bytes, width: int, before: int, is_last: bool) -> np.ndarray:
    if not text.strip():
        return np.empty((0, width), np.float32)
    with suppress(ValueError):
        frames = _many_numbers(text, width) if len(text) > _PIECE_BYTES // 2 else None
        if frames is None:
            frames = np.loadtxt(io.BytesIO(text), np.float32, comments=None, ndmin=2, encoding="latin-1")
        if frames.shape[1] == width:
            return frames
    text = _WINDOWS_NAN.sub(b"nan", text).replace(b",", b".")
    rows = [line.split() for line in text.splitlines() if line.strip()]
    if is_last and len(rows[-1]) < width and before + len(rows) > 1:
        rows.pop()  # A frame that is missing for this is reported against the declared count.
    for number, row in enumerate(rows, before + 1):
        if len(row) != width:
            raise ValueError(f"frame {number:,} has {len(row)} values for {width} channels")
    return np.array(rows, np.float32).reshape(-1, width)


def _many_numbers(text: bytes, width: int) -> np.ndarray | None:
    """Twice as quick as numpy once polars is loaded. None unless every line holds `width` plain numbers."""
    import polars as pl

    column = text.replace(b"\n", b" inf ")  # marks each line's end
    for space in (b"\t", b"\r"):
        column = column.replace(space, b" ")
    try:
        table = pl.read_csv(
            column, has_header=False, eol_char=" ", quote_char=None, schema={"all": pl.Float32}
        )
    except pl.exceptions.PolarsError:
        return None
    numbers = table["all"].drop_nulls().to_numpy()
    if not len(numbers) or len(numbers) % (width + 1) or not np.isposinf(numbers[width :: width + 1]).all():
        return None
    frames = numbers.reshape(-1, width + 1)[:, :width]
    return None if np.isinf(frames).any() else frames


def _upright(draft: Draft, hierarchy: Hierarchy, frames: list[np.ndarray]) -> tuple[Skeleton, np.ndarray]:
    """The skeleton and its samples in our unit and axes. `frames` is used up along the way."""
    raw, count = hierarchy.skeleton, sum(map(len, frames))
    judged = np.concatenate([piece[:: count // _JUDGED_FRAMES + 1] for piece in frames])
    placed = _placed_columns(hierarchy, frames)
    unchanged = np.stack([np.eye(4)] * len(raw)), np.eye(3)
    placement = upright.place(raw, _samples(hierarchy, judged, placed, *unchanged))
    draft.warnings += placement.warnings
    maps = placement.rotation_maps(raw), placement.position_maps(raw)
    values, row = np.empty((count, len(raw.channels)), np.float32), 0
    while frames:
        piece = frames.pop(0)
        values[row : row + len(piece)] = _samples(hierarchy, piece, placed, *maps)
        row += len(piece)
        draft.progress(0.8 + 0.2 * row / count, "Posing the skeleton")
    return placement.skeleton(raw), values


def _placed_columns(hierarchy: Hierarchy, frames: list[np.ndarray]) -> list[tuple[int, int, int]]:
    """(moving joint, axis, column) for each position that takes the place of an offset.

    Some programs give every joint position channels and leave them at zero, meaning that it does not move.
    """
    used = np.any([piece.any(axis=0) for piece in frames], axis=0)
    placed = []
    for place, joint in enumerate(hierarchy.skeleton.moving):
        own = hierarchy.columns[joint]
        columns = [(place, "xyz".index(name[0]), own[name]) for name in own if "position" in name]
        if any(used[column] for _, _, column in columns):
            placed += columns
    return placed


def _samples(
    hierarchy: Hierarchy,
    frames: np.ndarray,
    placed: list[tuple[int, int, int]],
    rotation_maps: np.ndarray,
    position_maps: np.ndarray,
) -> np.ndarray:
    raw, columns = hierarchy.skeleton, np.ascontiguousarray(frames.T)
    rotations = np.empty((len(raw), len(frames), 4), np.float32)
    for order, (joints, places) in hierarchy.turns.items():
        angles = np.moveaxis(columns[places], 0, -1) if order else None
        rotations[joints] = kinematics.IDENTITY if angles is None else kinematics.from_euler(order, angles)
    positions = np.repeat(np.array(raw.offsets)[list(raw.moving), None], len(frames), axis=1)
    for place, axis, column in placed:
        positions[place, :, axis] = columns[column]
    rotations, positions = rotations @ rotation_maps.astype(np.float32), positions @ position_maps
    return raw.pack(rotations.transpose(1, 0, 2), positions.transpose(1, 0, 2))


FORMAT = declare("BVH", recognises, fill)
