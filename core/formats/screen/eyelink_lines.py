"""Sorts the lines of an EyeLink ASC file into samples and the rest, a piece of the file at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from gazekin.core.errors import ReadError
from gazekin.core.formats.text import MAX_LINE_CHARACTERS, read_blocks
from gazekin.core.progress import Progress

PIECE_BYTES = 2**21
HREF_DISTANCE = 15_000
"""Head-referenced positions lie on a plane this many units from the eye."""
_NO_DATA = 32_768
"""The converter can be told to write a number for a lost position. It is always this large or larger."""


@dataclass(frozen=True)
class SampleLayout:
    """What a block's header says of its samples. An eye that it does not name is called ""."""

    eyes: tuple[str, ...] = ()
    positions: str = "GAZE"
    prescaler: float = 1.0


@dataclass
class Lines:
    stamps: list[np.ndarray] = field(default_factory=list)
    samples: list[tuple[SampleLayout, np.ndarray]] = field(default_factory=list)
    """For each array of stamps: x, y and pupil of each eye, as columns."""
    others: list[bytes] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unreadable: int = 0
    is_cut: bool = False


def read_lines(path: Path, progress: Progress) -> Lines:
    lines, layout, previous, done = Lines(), SampleLayout(), b"", 0
    size = max(path.stat().st_size, 1) * (6 if path.suffix.lower() == ".gz" else 1)
    for piece in _pieces(path, lines):
        progress(min(done / size, 0.9), path.name)
        done += len(piece)
        waiting: list[bytes] = []
        for samples, other in _alternating(piece):
            # A calibration's coefficients are printed as bare numbers, without tabs.
            if samples and (b"!CAL" not in previous or b"\t" in samples):
                waiting.append(samples)
            if not other[:1].strip():
                continue
            previous = other
            if not other.startswith((b"SFIX", b"SSACC", b"SBLINK")):
                lines.others.append(other)
            if (
                other.startswith((b"START", b"SAMPLES", b"PRESCALER"))
                and (new := _layout(other, layout)) != layout
            ):
                _parse(b"".join(waiting), layout, lines)
                layout, waiting = new, []
        _parse(b"".join(waiting), layout, lines)
    return lines


def _pieces(path: Path, lines: Lines) -> Iterator[bytes]:
    """Whole lines, each with its line end."""
    held = bytearray()
    last = b""
    for block in read_blocks(path, lines.warnings, PIECE_BYTES):
        held += block if b"\n" in block else block.replace(b"\r", b"\n")
        if len(held) >= PIECE_BYTES:
            end = held.rfind(b"\n") + 1
            if len(held) - end > MAX_LINE_CHARACTERS:
                raise ReadError(path, "It has a line too long for an ASC file", "Convert the EDF file again.")
            last = bytes(held[:end])
            del held[:end]
            yield last
    rest = bytes(held).rstrip(b"\0\x1a")
    end = rest.rfind(b"\n") + 1
    if rest[end : end + 1].isdigit():
        # A last sample without its line end is sound only if it is as long as the one before.
        above = (rest[:end] or last).rstrip().rpartition(b"\n")[2]
        lines.is_cut = not above[:1].isdigit() or len(rest[end:].rstrip()) < len(above)
    yield rest[:end] if lines.is_cut else rest + b"\n"


def _alternating(piece: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Runs of lines that start with a digit, each with the one other line that follows it."""
    codes = np.frombuffer(piece, np.uint8)
    ends = np.flatnonzero(codes == ord("\n")) + 1
    starts = np.r_[0, ends][:-1]
    others = (codes[starts] < ord("0")) | (codes[starts] > ord("9"))
    place = 0
    for start, end in zip(starts[others].tolist(), ends[others].tolist(), strict=True):
        yield piece[place:start], piece[start:end]
        place = end
    yield piece[place:], b""


def _layout(line: bytes, layout: SampleLayout) -> SampleLayout:
    words = line.upper().split()
    if words[0] == b"PRESCALER":
        return replace(layout, prescaler=float(words[1]) or 1.0) if words[-1].isdigit() else layout
    eyes = tuple(eye for eye in ("left", "right") if eye.upper().encode() in words)
    kinds = [kind for kind in ("GAZE", "HREF", "PUPIL") if kind.encode() in words]
    return replace(layout, eyes=eyes or layout.eyes, positions=(*kinds, layout.positions)[0])


def _parse(text: bytes, layout: SampleLayout, lines: Lines) -> None:
    import polars as pl

    if not text:
        return
    first = text[: text.find(b"\n")]
    if b"\t" not in first:
        text = pl.Series([text.decode("ascii", "replace")]).str.replace_all(" +", "\t")[0].encode()
    if b"," in text:
        text = text.replace(b",", b".")
    layout = replace(layout, eyes=layout.eyes or _eyes_shown(first.split()))
    schema = {"time": pl.Float64, **{str(place): pl.Float32 for place in range(3 * len(layout.eyes))}}
    frame = pl.read_csv(
        "\t".join(schema).encode() + b"\n" + text,
        separator="\t",
        quote_char=None,
        schema_overrides=schema,
        infer_schema=False,
        ignore_errors=True,
        truncate_ragged_lines=True,
        encoding="utf8-lossy",
    )
    lines.unreadable += frame["time"].null_count()
    frame = frame.drop_nulls("time")
    values = np.array([column.to_numpy() for column in frame.drop("time")])
    for x, y, _ in values.reshape(len(layout.eyes), 3, len(frame)):
        lost = ~((np.abs(x) < _NO_DATA) & (np.abs(y) < _NO_DATA))
        x[lost] = y[lost] = np.nan
        x[:], y[:] = converted(x, y, layout)
    lines.stamps.append(frame["time"].to_numpy(writable=True))
    lines.samples.append((layout, values.T))


def converted(x: np.ndarray, y: np.ndarray, layout: SampleLayout) -> tuple[np.ndarray, np.ndarray]:
    """Pixels for gaze positions, and degrees with y up for head-referenced ones."""
    if layout.positions == "HREF":
        return np.degrees(np.arctan2(x, HREF_DISTANCE)), np.degrees(
            np.arctan2(-y, np.hypot(x, HREF_DISTANCE))
        )
    return x / layout.prescaler, y / layout.prescaler


def _eyes_shown(cells: list[bytes]) -> tuple[str, ...]:
    """Without a header: the status has five letters for two eyes and three for one."""
    status = [cell for cell in cells[4:] if len(cell) in (3, 5) and not cell.strip(b".ICR")]
    return ("left", "right") if (len(status[0]) == 5 if status else len(cells) >= 7) else ("",)
