"""Pupil Cloud's Timeseries download, and Neon Player's export, for Neon and Invisible."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from gazekin.core.data.geometry import Lens, to_directions
from gazekin.core.data.tier import BLINKS, FIXATIONS, MESSAGES, SACCADES
from gazekin.core.formats.base import Candidate
from gazekin.core.formats.draft import Draft, declare, read_json
from gazekin.core.formats.text import TextTable
from gazekin.core.formats.wearable import lenses, parts, pupil_phone

MAINS = ("gaze.csv", "gaze_positions.csv")
"""The gaze table, as Cloud and as Neon Player name it."""
TIME, START, END = "timestamp [ns]", "start timestamp [ns]", "end timestamp [ns]"
GAZE = ("gaze x [px]", "gaze y [px]")
ANGLES = ("azimuth [deg]", "elevation [deg]")


def recognises(candidate: Candidate) -> bool:
    return any(parts.holds_table(candidate, name, TIME, *GAZE) for name in MAINS)


def fill(draft: Draft) -> None:
    folder, draft.per_second = parts.folder_of(draft.source), 1e9
    whole = any(parts.is_main(draft.source, name) for name in MAINS)
    info = pupil_phone.read_info(draft, folder) if whole else {}
    mains = (parts.beside(folder, name) for name in MAINS)
    main = next(filter(Path.is_file, mains)) if draft.source.is_dir() else draft.source
    neon, pixels, directions, blinks = _gaze(draft, _samples(draft, main), set(info))
    typical = lenses.NEON if neon else lenses.INVISIBLE
    draft.format = f"Pupil {'Neon' if neon else 'Invisible'} (Cloud export)"
    if whole:
        _other_sensors(draft, folder, neon)
        _events(draft, folder)
        with draft.optional("lens model"):
            draft.lens = _lens(draft, folder, typical)
    if blinks.size and not any(tier.name == BLINKS for tier in draft.tiers):
        draft.add_tier(BLINKS, blinks[0], blinks[1], "blink")
        draft.missing = [name for name in draft.missing if name != BLINKS]
    lenses.stand_in(draft, typical, pixels, directions)
    draft.epoch_ns = None if draft.zero is None else int(draft.zero)


def _samples(draft: Draft, path: Path) -> TextTable:
    """The phone measures in single precision, and the ids that open each row would fill a third of the memory."""
    return parts.table_at(draft, path, TIME, single=True, unwanted=("section id", "recording id"))


def _gaze(
    draft: Draft, table: TextTable, info: set[str]
) -> tuple[bool, np.ndarray, np.ndarray | None, np.ndarray]:
    """Add the gaze. Returns whether it is Neon's, some pixels with their directions, and the blinks."""
    pixels = table.matrix(*GAZE)
    if "worn" in table:
        pixels[table.equals("worn", "0", "0.0", "0,0", "false")] = np.nan
    some = np.arange(len(table)) % (len(table) // lenses.FIT_SAMPLES + 1) == 0
    directions = to_directions(table.rows(some).matrix(*ANGLES)) if ANGLES[0] in table else None
    parts.add_gaze(draft, draft.timing(table.stamps(TIME), "gaze"), pixels, "px")
    return _is_neon(info, pixels[some], directions), pixels[some], directions, _blinks_by_sample(table)


def _is_neon(info: set[str], pixels: np.ndarray, directions: np.ndarray | None) -> bool:
    """Without `info.json`, the pixel that lies straight ahead tells the two cameras apart."""
    if info & {"module_serial_number", "glasses_serial_number"} or directions is None:
        return "glasses_serial_number" not in info
    neon, invisible = (
        np.nansum(np.abs(lens.project(directions) - pixels)) for lens in (lenses.NEON, lenses.INVISIBLE)
    )
    return bool(neon <= invisible)


def _other_sensors(draft: Draft, folder: Path, neon: bool) -> None:
    if neon:
        with draft.optional("eye states"):
            pupil_phone.add_eye_states(draft, *_eye_states(draft, parts.beside(folder, "3d_eye_states.csv")))
    with draft.optional("IMU"):
        stamps, values = _imu(draft, parts.beside(folder, "imu.csv"))
        if neon:
            pupil_phone.add_neon_imu(draft, stamps, values)
        else:
            parts.add_imu(draft, draft.timing(stamps, "imu"), values[:, :3], values[:, 3:6])
    with draft.optional("scene video"):
        frames = parts.table_at(draft, parts.beside(folder, "world_timestamps.csv"), TIME)
        videos = sorted(folder.glob("*.mp4"))
        named = [path for path in videos if path.match("????????_*-*.mp4") or path.stem == "world"]
        if len(chosen := named or videos) == 1:
            parts.add_video(draft, [(chosen[0], frames.stamps(TIME))])


def _imu(draft: Draft, path: Path) -> tuple[np.ndarray, np.ndarray]:
    table = _samples(draft, path)
    names = [f"{sensor} {axis}" for sensor in ("gyro", "acceleration") for axis in "xyz"]
    names += [f"quaternion {axis}" for axis in "wxyz" if "quaternion w" in table]
    values = np.full((len(table), 10), np.nan, np.float32)
    values[:, : len(names)] = table.matrix(*names, dtype=np.float32)
    return table.stamps(TIME), values


def _eye_states(draft: Draft, path: Path) -> tuple[np.ndarray, np.ndarray]:
    table = _samples(draft, path)
    eyes = np.empty((len(table), 2, 7), np.float32)
    for side, eye in enumerate(parts.EYES):
        eyes[:, side, 0] = table.numbers(f"pupil diameter {eye}", "pupil diameter")
        vectors = [(part, axis) for part in ("eyeball center", "optical axis") for axis in "xyz"]
        for column, (part, axis) in enumerate(vectors, 1):
            eyes[:, side, column] = table.numbers(f"{part} {eye} {axis}")
    return table.stamps(TIME), eyes


def _events(draft: Draft, folder: Path) -> None:
    for name in (BLINKS, FIXATIONS, SACCADES):
        with draft.optional(name):
            table = parts.table_at(draft, parts.beside(folder, f"{name}.csv"), START)
            places = table.matrix("fixation x", "fixation y") if "fixation x" in table else None
            draft.add_tier(name, table.stamps(START), table.stamps(END), name.removesuffix("s"), places)
    with draft.optional("events"):
        table = parts.table_at(draft, parts.beside(folder, "events.csv"), TIME)
        draft.add_tier(MESSAGES, table.stamps(TIME), None, table.texts("name"))


def _blinks_by_sample(table: TextTable) -> np.ndarray:
    """Starts and ends from the gaze table's own column, for when their file did not come with it."""
    if "blink id" not in table or not len(table):
        return np.empty((2, 0))
    firsts, ids = table.runs("blink id")
    stops = np.minimum(np.r_[firsts[1:], len(table)], len(table) - 1)
    return table.stamps(TIME)[np.array([firsts, stops])[:, ids != ""]]


def _lens(draft: Draft, folder: Path, typical: Lens) -> Lens | None:
    camera = read_json(folder / "scene_camera.json", draft.warnings)
    if not camera:
        return None
    distortion = camera.get("dist_coefs") or camera["distortion_coefficients"]
    return Lens.from_matrix((typical.width_px, typical.height_px), camera["camera_matrix"], distortion)


FORMAT = declare("Pupil Cloud export", recognises, fill)
