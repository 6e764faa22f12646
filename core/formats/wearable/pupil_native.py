"""Neon and Invisible recordings as the phone writes them: `.raw` values beside `.time` stamps."""

from __future__ import annotations

import ast
import re
from pathlib import Path

import numpy as np

from gazekin.core.data.geometry import Lens
from gazekin.core.data.tier import BLINKS, FIXATIONS, MESSAGES, SACCADES
from gazekin.core.formats.base import Candidate, in_natural_order
from gazekin.core.formats.draft import Draft, check_size, declare
from gazekin.core.formats.text import read_text
from gazekin.core.formats.timestamps import cut_short
from gazekin.core.formats.wearable import lenses, parts, pupil_phone
from gazekin.core.formats.wearable.pupil_packets import read_packets

_MAIN = re.compile(r"(gaze( ps\d+|_200hz)|(Neon Scene Camera|PI world) v\d+ ps\d+)\.(raw|time|mp4)")
_EVENT = [("event_type", "<i4"), ("start_timestamp_ns", "<i8"), ("end_timestamp_ns", "<i8")]
_SACCADE, _FIXATION = 0, 1


def _floats(count: int) -> list[tuple[str, str]]:
    return [(f"value {place}", "<f4") for place in range(count)]


_LAYOUTS = {
    "gaze": _floats(2),
    "eye_state": _floats(14),
    "imu": [("timestamp_ns", "<i8"), *_floats(10)],
    "extimu": _floats(6),
    "blinks": _EVENT,
    "fixations": _EVENT + _floats(10),
}
"""For recordings from before the phone described its streams in `.dtype` files."""


def recognises(candidate: Candidate) -> bool:
    if candidate.is_folder:
        return any(_MAIN.fullmatch(path.name) for path in candidate.path.glob("*.time"))
    return bool(_MAIN.fullmatch(candidate.path.name)) and candidate.path.with_suffix(".time").is_file()


def fill(draft: Draft) -> None:
    folder, draft.per_second = parts.folder_of(draft.source), 1e9
    info = pupil_phone.read_info(draft, folder)
    neon = "glasses_serial_number" not in info and not any(folder.glob("PI *"))
    draft.format = "Pupil Neon" if neon else "Pupil Invisible"
    with draft.optional("gaze"):
        _gaze(draft, folder)
    if neon:
        with draft.optional("eye states"):
            stamps, rows = _sensor(draft, folder, "eye_state")
            pupil_phone.add_eye_states(draft, stamps, _plain(rows)[:, :14].reshape(-1, 2, 7))
    with draft.optional("IMU"):
        _imu(draft, folder, neon)
    with draft.optional("scene video"):
        timed = _parts(folder, "Neon Scene Camera v?" if neon else "PI world v?", ".time")
        parts.add_video(draft, [(path.with_suffix(".mp4"), _stamps(path)) for path in timed])
    with draft.optional("lens model"):
        draft.lens = _neon_lens(folder) if neon else None
    with draft.optional("blinks"):
        _, blinks = _sensor(draft, folder, "blinks")
        draft.add_tier(BLINKS, blinks["start_timestamp_ns"], blinks["end_timestamp_ns"], "blink")
    with draft.optional("fixations"):
        _eye_movements(draft, folder)
    with draft.optional("events"):
        names, stamps = read_text(folder / "event.txt").splitlines(), _stamps(folder / "event.time")
        count = _common_length(draft, folder / "event.txt", stamps, len(names))
        draft.add_tier(MESSAGES, stamps[:count], None, names[:count])
    if gaze := draft.find("gaze"):
        lenses.stand_in(draft, lenses.NEON if neon else lenses.INVISIBLE, gaze.values)
    draft.epoch_ns = None if draft.zero is None else int(draft.zero)


def _parts(folder: Path, name: str, suffix: str = ".raw") -> list[Path]:
    return in_natural_order(list(folder.glob(f"{name} ps*{suffix}")))


def _stamps(path: Path) -> np.ndarray:
    check_size(path, path.stat().st_size // 8)
    return np.fromfile(path, "<i8")


def _plain(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows[name] for name in rows.dtype.names or () if "stamp" not in name])


def _layout(folder: Path, name: str) -> np.dtype:
    described = folder / f"{name}.dtype"
    return np.dtype(ast.literal_eval(read_text(described).strip()) if described.is_file() else _LAYOUTS[name])


def _common_length(draft: Draft, path: Path, stamps: np.ndarray, rows: int) -> int:
    count = min(len(stamps), rows)
    if len(stamps) != rows:
        end = float(draft.seconds(stamps[:count])[-1]) if count else None
        draft.warnings.append(f"{cut_short(path.name, end)} It has {rows} samples and {len(stamps)} stamps.")
    return count


def _part(draft: Draft, path: Path, layout: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    check_size(path, path.stat().st_size // 4)
    timed = path.with_suffix(".time")
    stamps, rows = _stamps(timed) if timed.is_file() else np.empty(0, np.int64), np.fromfile(path, layout)
    count = _common_length(draft, path, stamps, len(rows))
    return stamps[:count], rows[:count]


def _sensor(draft: Draft, folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The stamps and rows of all parts."""
    pieces = [_part(draft, path, _layout(folder, name)) for path in _parts(folder, name)]
    if not pieces:
        raise FileNotFoundError(name)
    return np.concatenate([stamps for stamps, _ in pieces]), np.concatenate([rows for _, rows in pieces])


def _gaze(draft: Draft, folder: Path) -> None:
    """Pupil Cloud's 200 Hz gaze where it has more samples than the phone managed; else the exact original."""
    paths, dense = _parts(folder, "gaze"), folder / "gaze_200hz.time"
    recorded = sum(path.stat().st_size for path in _parts(folder, "gaze", ".time"))
    layout = _layout(folder, "gaze")
    if dense.is_file() and dense.with_suffix(".raw").is_file() and dense.stat().st_size > recorded:
        paths, layout = [dense.with_suffix(".raw")], np.dtype(_LAYOUTS["gaze"])
    stamps, points = [], []
    for path in paths:
        part_stamps, rows = _part(draft, path, layout)
        pixels, worn = _plain(rows)[:, :2].copy(), path.with_name(path.name.replace("gaze", "worn"))
        if worn.is_file():
            pixels[np.flatnonzero(np.fromfile(worn, np.uint8, len(pixels)) == 0)] = np.nan
        stamps.append(part_stamps)
        points.append(pixels)
    if paths:
        parts.add_gaze(draft, draft.timing(np.concatenate(stamps), "gaze"), np.concatenate(points), "px")


def _imu(draft: Draft, folder: Path, neon: bool) -> None:
    if not neon:
        stamps, rows = _sensor(draft, folder, "extimu")
        parts.add_imu(draft, draft.timing(stamps, "imu"), _plain(rows)[:, :3], _plain(rows)[:, 3:6])
    elif _parts(folder, "imu"):
        stamps, rows = _sensor(draft, folder, "imu")
        pupil_phone.add_neon_imu(draft, stamps, _plain(rows))
    elif paths := _parts(folder, "extimu"):
        check_size(paths[0], sum(path.stat().st_size for path in paths) // 4)
        times, values, whole = zip(*(read_packets(path.read_bytes()) for path in paths), strict=True)
        draft.warnings += [
            cut_short(path.name) for path, ended in zip(paths, whole, strict=True) if not ended
        ]
        pupil_phone.add_neon_imu(draft, np.concatenate(times), np.concatenate(values))


def _neon_lens(folder: Path) -> Lens:
    numbers = np.fromfile(folder / "calibration.bin", "<f8", count=17, offset=7)
    return Lens.from_matrix((lenses.NEON.width_px, lenses.NEON.height_px), numbers[:9], numbers[9:])


def _eye_movements(draft: Draft, folder: Path) -> None:
    _, events = _sensor(draft, folder, "fixations")
    for name, kind, label in ((FIXATIONS, _FIXATION, "fixation"), (SACCADES, _SACCADE, "saccade")):
        rows = events[events["event_type"] == kind]
        starts, ends = rows["start_timestamp_ns"], rows["end_timestamp_ns"]
        draft.add_tier(
            name, starts, ends, label, _mean_gaze(draft, starts, ends) if kind == _FIXATION else None
        )


def _mean_gaze(draft: Draft, starts: np.ndarray, ends: np.ndarray) -> np.ndarray | None:
    """The file's own means lack the wearer's offset correction in some versions of the app."""
    gaze = draft.find("gaze")
    if gaze is None:
        return None
    first, stop = (np.searchsorted(gaze.times, draft.seconds(stamps)) for stamps in (starts, ends))
    seen = np.isfinite(gaze.values[:, :1])
    sums = np.cumsum(np.vstack([np.zeros(3), np.hstack([np.nan_to_num(gaze.values), seen])]), axis=0)
    totals = sums[stop] - sums[first]
    return totals[:, :2] / np.where(totals[:, 2:] > 0, totals[:, 2:], np.nan)


FORMAT = declare("Pupil Neon or Invisible", recognises, fill)
