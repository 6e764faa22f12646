"""BIDS eye tracking: a `physio` table for each eye, and the tracker's events beside it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.data.geometry import Screen
from gazekin.core.data.stream import usual_period
from gazekin.core.data.tier import BLINKS, FIXATIONS, MESSAGES, SACCADES
from gazekin.core.errors import ReadError
from gazekin.core.formats.columns import gaze_streams, pupil_streams
from gazekin.core.formats.containers.bids_files import described_table, sidecar
from gazekin.core.formats.draft import Draft
from gazekin.core.formats.tables.names import gaze_unit
from gazekin.core.formats.text import TextTable
from gazekin.core.formats.timestamps import Timing, put_right
from gazekin.core.formats.wearable.parts import paired

LONGEST_M = 15
"""BIDS asks for metres, but published data sets have centimetres too."""
FRAMES = {"gaze-on-screen": "screen", "eye-in-head": "head"}
TIERS = {"fixation": FIXATIONS, "saccade": SACCADES, "blink": BLINKS}


@dataclass(frozen=True)
class Eye:
    """One file's samples: x, y and pupil size, in order of time."""

    path: Path
    about: dict[str, Any]
    times: np.ndarray
    values: np.ndarray
    first_stamp: float
    per_second: float

    @property
    def side(self) -> str:
        side = self.about.get("RecordedEye", "")
        return side if side in ("left", "right") else ""

    def unit(self, column: str) -> str:
        return str(self.about.get(column, {}).get("Units", ""))


def add_eyes(draft: Draft, paths: list[Path]) -> None:
    eyes = [_read_eye(draft, path) for path in paths]
    if len({eye.side for eye in eyes}) < len(eyes):
        raise ValueError("two of its files do not say that they record different eyes (RecordedEye)")
    main = max(eyes, key=lambda eye: len(eye.times))
    shown = sidecar(main.path, "events", draft.warnings).get("StimulusPresentation", {})
    draft.screen = _screen(shown, draft.warnings)
    unit = gaze_unit(main.unit("x_coordinate"))
    if not unit:
        draft.warnings.append(
            f"Gaze is in '{main.unit('x_coordinate')}', which cannot be turned into degrees."
        )
    for eye in eyes:
        if unit == "px":
            _to_top_left(draft, eye.values, shown.get("ScreenOrigin"))
        with draft.optional("tracker events"):
            _events(draft, eye, f" {eye.side}".rstrip() if len(eyes) > 1 else "")
    samples = {
        eye.side: eye.values if eye is main else paired(main.times, eye.times, eye.values) for eye in eyes
    }
    timing, frame = (
        Timing(main.times, slice(None), 0),
        FRAMES.get(main.about.get("SampleCoordinateSystem", ""), ""),
    )
    sizes = {side: values[:, 2] for side, values in samples.items() if np.isfinite(values[:, 2]).any()}
    for stream in gaze_streams(
        timing, {side: values[:, :2] for side, values in samples.items()}, unit, frame
    ):
        draft.add(stream)
    for stream in pupil_streams(timing, sizes, main.unit("pupil_size")):
        draft.add(stream)


def _read_eye(draft: Draft, path: Path) -> Eye:
    about = sidecar(path, "physio", draft.warnings)
    if "Columns" not in about:
        raise ReadError(path, "No sidecar names its columns", "Keep its *_physio.json beside it.")
    table, names = described_table(draft, path, about["Columns"])
    rate = float(about["SamplingFrequency"])
    stamps = table.stamps(names["timestamp"]) if "timestamp" in names else np.arange(len(table)) / rate
    # Sidecars often misstate the stamps' unit, and the sampling frequency settles it.
    step = usual_period(np.unique(stamps[:5000][np.isfinite(stamps[:5000])]).astype(float))
    per_second = 1000.0 ** round(np.log10(step * rate) / 3) if step > 0 else 1.0
    timing = put_right(stamps, path.name, per_second)
    draft.warnings += timing.warnings
    values = np.full((len(table), 3), np.nan)
    values[:, :2] = table.matrix(names["x_coordinate"], names["y_coordinate"])
    if "pupil_size" in names:
        values[:, 2] = table.numbers(names["pupil_size"])
    times = timing.times + float(about.get("StartTime", 0))
    return Eye(path, about, times, values[timing.order], timing.zero, per_second)


def _screen(shown: dict[str, Any], warnings: list[str]) -> Screen | None:
    pixels, metres, distance = (shown.get(f"Screen{name}") for name in ("Resolution", "Size", "Distance"))
    if not isinstance(pixels, list):
        return None
    if not isinstance(metres, list) or not isinstance(distance, int | float | list):
        return Screen(*pixels[:2])
    lengths = np.array([*metres[:2], np.linalg.norm(distance)], float)
    if (too_long := lengths > LONGEST_M).any():
        lengths[too_long] /= 100
        warnings.append(
            f"The screen's size or distance is over {LONGEST_M} m, so it was read as centimetres."
        )
    return Screen(pixels[0], pixels[1], *(lengths * 1000).tolist())


def _to_top_left(draft: Draft, values: np.ndarray, origin: list[str] | None) -> None:
    """`origin` is a pair such as ["bottom", "left"]. From the centre, y is taken to run up."""
    if origin is None or origin == ["top", "left"]:
        return
    if draft.screen is None:
        draft.warnings.append(f"Gaze counts from the {' '.join(origin)} of a screen whose size is not given.")
        return
    (width, height), (vertical, horizontal), (x, y) = draft.screen.size, origin, values[:, :2].T
    values[:, 0] = {"left": x, "center": width / 2 + x, "right": width - x}[horizontal]
    values[:, 1] = {"top": y, "center": height / 2 - y, "bottom": height - y}[vertical]


def _events(draft: Draft, eye: Eye, ending: str) -> None:
    path = eye.path.with_name(eye.path.name.replace("_physio.", "_physioevents."))
    if not path.is_file() or not len(eye.times):
        return
    about = sidecar(path, "physioevents", draft.warnings)
    table, names = described_table(draft, path, about["Columns"])
    starts = _onsets(eye, table.numbers(names["onset"]), about)
    ends = starts + (np.nan_to_num(table.numbers(names["duration"])) if "duration" in names else 0)
    kinds = _texts(table, names.get("trial_type"))
    for kind, tier in TIERS.items():
        draft.add_tier(tier + ending, starts[kinds == kind], ends[kinds == kind], kind)
    for start, end in zip(starts[kinds == "blink"], ends[kinds == "blink"], strict=True):
        eye.values[slice(*np.searchsorted(eye.times, (start, end)))] = np.nan
    messages = _texts(table, names.get("message"))
    labels = np.where((messages == "") & ~np.isin(kinds, list(TIERS)), kinds, messages)
    draft.add_tier(MESSAGES + ending, starts[labels != ""], None, labels[labels != ""])


def _onsets(eye: Eye, onsets: np.ndarray, about: dict[str, Any]) -> np.ndarray:
    """Onsets are stamps of the eye's table where the sidecar names that column, and else its rows."""
    if about.get("OnsetSource", about.get("ForeignIndexColumn", "n/a")) == "n/a":
        return eye.times[0] + onsets / float(eye.about["SamplingFrequency"])
    return eye.times[0] + (onsets - eye.first_stamp) / eye.per_second


def _texts(table: TextTable, name: str | None) -> np.ndarray:
    texts = table.texts(name) if name else np.full(len(table), "", object)
    return np.where(texts == "n/a", "", texts)
