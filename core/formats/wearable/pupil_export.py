"""Pupil Player's export: `gaze_positions.csv` and the files beside it."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from gazekin.core.data.tier import BLINKS, MESSAGES
from gazekin.core.formats.base import Candidate
from gazekin.core.formats.draft import Draft, declare
from gazekin.core.formats.text import TextTable
from gazekin.core.formats.wearable import parts, pupil_capture

MAIN = "gaze_positions.csv"
PLACE = ("norm_pos_x", "norm_pos_y")
TIMES = ("gaze_timestamp", "timestamp", "world_timestamp", "component_timestamp_s")
"""The time column, its names in earlier versions, and its name in the Ego4D data set."""


def recognises(candidate: Candidate) -> bool:
    marks = [[TIMES[0]], *([name, "base_data"] for name in TIMES[1:]), ["timestamp", "base"]]
    return any(parts.holds_table(candidate, MAIN, *columns, *PLACE) for columns in marks)


def fill(draft: Draft) -> None:
    folder, whole = parts.folder_of(draft.source), parts.is_main(draft.source, MAIN)
    gaze = _gaze(parts.table_at(draft, parts.beside(folder, MAIN) if whole else draft.source, PLACE[0]))
    if not whole:
        pupil_capture.add_gaze(draft, gaze, None)
        return
    draft.timing(gaze.stamps, "gaze")  # starts the clock
    above = folder.resolve().parent
    recording = above.parent if above.name == "exports" else folder
    with draft.optional("scene video"):
        pupil_capture.add_exported_video(draft, folder)
    size = pupil_capture.picture_size(draft, recording)
    pupil_capture.add_gaze(draft, gaze, size)
    with draft.optional("pupil size"):
        table = parts.table_at(draft, parts.beside(folder, "pupil_positions.csv"), "diameter")
        sizes = _columns(table, "confidence", "diameter", "diameter_3d")
        stamps, eyes = table.numbers("pupil_timestamp", *TIMES), table.numbers("eye_id", "id")
        pupil_capture.add_pupils(draft, np.column_stack([stamps, eyes, sizes]))
    _events(draft, folder, size)
    pupil_capture.read_epoch(draft, recording)


def _columns(table: TextTable, *names: str) -> np.ndarray:
    """NaN for the columns that this version or this kind of calibration does not export."""
    return np.column_stack(
        [table.numbers(name) if name in table else np.full(len(table), np.nan) for name in names]
    )


def _gaze(table: TextTable) -> pupil_capture.Gaze:
    def vectors(name: str) -> np.ndarray:
        return _columns(table, *(f"{name}_{axis}" for axis in "xyz"))

    return pupil_capture.Gaze(
        table.numbers(*TIMES),
        _columns(table, "confidence")[:, 0],
        table.matrix(*PLACE),
        vectors("gaze_point_3d"),
        np.stack([vectors("eye_center1_3d"), vectors("eye_center0_3d")], axis=1),
        np.stack([vectors("gaze_normal1"), vectors("gaze_normal0")], axis=1),
    )


def _events(draft: Draft, folder: Path, size: parts.Size | None) -> None:
    with draft.optional("blinks"):
        table = parts.table_at(draft, parts.beside(folder, "blinks.csv"), "start_timestamp")
        draft.add_tier(BLINKS, table.numbers("start_timestamp"), table.numbers("end_timestamp"), "blink")
    with draft.optional("fixations"):
        table = parts.table_at(draft, parts.beside(folder, "fixations.csv"), "start_timestamp")
        starts, durations = table.numbers("start_timestamp"), table.numbers("duration")
        pupil_capture.add_fixations(draft, starts, durations, table.matrix(*PLACE), size)
    with draft.optional("annotations"):
        table = parts.table_at(draft, parts.beside(folder, "annotations.csv"), "label")
        starts, durations = table.numbers("timestamp"), np.nan_to_num(table.numbers("duration"))
        draft.add_tier(MESSAGES, starts, starts + durations, table.texts("label"))


FORMAT = declare("Pupil Player export", recognises, fill)
