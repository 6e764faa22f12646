"""SMI samples as text, from the IDF Converter, BeGaze or an early iView. The glasses export the same form."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from gazekin.core.data.geometry import Screen
from gazekin.core.data.recording import Recording, Showing
from gazekin.core.data.tier import MESSAGES, Tier
from gazekin.core.errors import ReadError
from gazekin.core.formats.base import Candidate, Format, bare_name
from gazekin.core.formats.columns import EYES, gaze_streams, label_tier, pupil_streams
from gazekin.core.formats.draft import Draft
from gazekin.core.formats.pictures import PICTURE_SUFFIXES, Pictures, stimulus_name
from gazekin.core.formats.screen import smi_glasses
from gazekin.core.formats.screen.common import sample_event_tiers, suffix_for, without_zeros
from gazekin.core.formats.text import TextTable, has_columns, peek, read_table
from gazekin.core.formats.text_layout import key
from gazekin.core.formats.timestamps import Timing, absent, cut_short, put_right
from gazekin.core.progress import Progress, silent

NAME, GLASSES = "SMI samples", "SMI glasses"
STIMULUS_SUFFIXES = (*PICTURE_SUFFIXES, *smi_glasses.VIDEO_SUFFIXES)
_LETTERS = {"": "B", "left": "L", "right": "R"}
_HEADER = (*(f"{letter} {name} X [px]" for name in ("POR", "Raw") for letter in "LRB"), "ScreenH")


def recognises(candidate: Candidate) -> bool:
    return candidate.suffix == ".idf" or (
        peek(candidate, _HEADER) is not None and has_columns(candidate, "Time")
    )


def read(path: Path, progress: Progress = silent) -> list[Recording]:
    if path.suffix.lower() == ".idf":
        raise ReadError(
            path, "It is SMI's binary form", "Export it as text with the IDF Converter or BeGaze."
        )
    table = read_table(path, _HEADER, ragged=True)
    settings = settings_of(table.preamble)
    is_early = "ScreenH" in table
    samples = table.rows(table.equals("Type", "SMP")) if "Type" in table else table
    if not len(samples):
        raise ReadError(path, "It has a header and no samples", "Export it again.")
    per_second = 1e3 if is_early else 1e6
    timing = put_right(samples.stamps("Time"), "gaze", per_second)
    screen = _screen(settings)
    # The glasses' exports give their camera picture as a screen with a millimetre to each pixel.
    is_worn = screen is not None and (screen.width_mm, screen.height_mm) == screen.size
    eyes, sizes, size_unit = _early_eyes(samples) if is_early else _eyes(samples)
    messages = _messages(table, timing.zero, per_second)
    tiers = [*_events(samples, timing, eyes), messages, *_labels(samples, timing)]
    streams = [
        *gaze_streams(timing, eyes, "px", "camera" if is_worn else "screen"),
        *pupil_streams(timing, sizes, size_unit),
    ]
    warnings = [*table.warnings, *timing.warnings]
    if len(samples) < (*_figures(settings, "Number of Samples", "of Pts Recorded"), 0)[0]:
        warnings.append(cut_short(path.name, timing.times[-1]))
    if not eyes:
        warnings.append("The export has no point of regard, so there is no gaze.")
    glasses = Draft(path, GLASSES, progress)
    if screen and is_worn:
        smi_glasses.fill(glasses, samples, timing, screen, streams, settings.get("stimulus", ""))
    recording = Recording(
        bare_name(path),
        path,
        GLASSES if is_worn else NAME,
        streams=(*streams, *glasses.streams),
        videos=tuple(glasses.videos),
        tiers=tuple(tier for tier in tiers if len(tier)),
        trials=() if is_worn else _trials(samples, timing, messages, settings),
        lens=glasses.lens,
        screen=None if is_worn else screen,
        zero_s=timing.zero / per_second,
        subject=settings.get("subject", ""),
        warnings=(*warnings, *glasses.warnings, *absent(glasses.missing)),
    )
    return [recording]


def settings_of(lines: Iterable[str]) -> dict[str, str]:
    """The `name: value` lines above the data, by the name's `key`."""
    parts = (line.partition(":") for line in lines)
    return {key(name): value.strip(' \t,;"') for name, colon, value in parts if colon}


def message_text(cell: str) -> str:
    return re.sub(r"^#\s*Message:\s*", "", cell)


def trials_from(path: Path, messages: Tier, end: float) -> tuple[Showing, ...]:
    """Experiment Center logs a stimulus's file name as it appears. It stays until the next."""
    shown = [(time, text) for time, _, text in messages if text.lower().endswith(STIMULUS_SUFFIXES)]
    ends, pictures = [*(time for time, _ in shown[1:]), end], Pictures(path)
    return tuple(
        Showing(start, until, stimulus_name(name), pictures.find(name))
        for (start, name), until in zip(shown, ends, strict=False)
        if until > start
    )


def _figures(settings: dict[str, str], *names: str) -> list[float]:
    text = next((settings[key(name)] for name in names if key(name) in settings), "")
    return [float(figure) for figure in re.findall(r"\d+(?:\.\d+)?", text)]


def _screen(settings: dict[str, str]) -> Screen | None:
    pixels = _figures(settings, "Calibration Area", "Size Of Calibration Area")
    sizes = [*_figures(settings, "Stimulus Dimension [mm]"), *_figures(settings, "Head Distance [mm]")]
    if len(pixels) != 2 or not all(pixels):
        return None
    return Screen(*pixels, *sizes) if len(sizes) == 3 and all(sizes) else Screen(*pixels)


def _early_eyes(samples: TextTable) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray], str]:
    xy = samples.matrix("ScreenH", "ScreenV")
    if "Diam H" not in samples:
        return {"": without_zeros(xy)}, {}, ""
    size = samples.numbers("Diam H")
    xy[size == 0] = np.nan
    return {"": xy}, {"": size}, ""


def _eyes(samples: TextTable) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray], str]:
    eyes = {
        eye: without_zeros(samples.matrix(f"{letter} POR X", f"{letter} POR Y"))
        for eye, letter in _LETTERS.items()
        if f"{letter} POR X" in samples
    }
    for name, unit in (("Mapped Diameter", "mm"), ("Pupil Diameter", "mm"), ("Dia X", "px"), ("Dia", "px")):
        columns = {eye: column for eye in EYES if (column := samples.find(f"{_LETTERS[eye]} {name}"))}
        if columns:
            return eyes, {eye: samples.numbers(column) for eye, column in columns.items()}, unit
    return eyes, {}, ""


def _events(samples: TextTable, timing: Timing, eyes: dict[str, np.ndarray]) -> list[Tier]:
    columns = {
        eye: column for eye, letter in _LETTERS.items() if (column := samples.find(f"{letter} Event Info"))
    }
    tiers = []
    for eye, column in columns.items():
        tiers += sample_event_tiers(timing, samples.texts(column), eyes.get(eye), suffix_for(eye, columns))
    return tiers


def _messages(table: TextTable, zero: float, per_second: float) -> Tier:
    """A message's row is short: its text stands in the first column of data."""
    if "Type" not in table:
        return Tier.of(MESSAGES, [])
    rows = table.rows(table.equals("Type", "MSG") & ~table.equals("Time", ""))
    column = rows.names[rows.names.index(rows.require("Trial", "Set", "Type")) + 1]
    texts = [message_text(cell) for cell in rows.texts(column)]
    return Tier.of(MESSAGES, (rows.stamps("Time") - zero) / per_second, None, texts)


def _labels(samples: TextTable, timing: Timing) -> list[Tier]:
    """The regions hit, and the trial counter and trigger where they change."""
    tiers = []
    for column in samples.names:
        if key(column).endswith("aoihit") or key(column) in ("trial", "set", "trigger"):
            labels = samples.texts(column)
            labels[np.isin(labels, ["-", "White Space", *(["0"] if key(column) == "trigger" else [])])] = ""
            if len(set(labels)) > 1:
                tiers.append(label_tier(column, timing, labels))
    return tiers


def _trials(
    samples: TextTable, timing: Timing, messages: Tier, settings: dict[str, str]
) -> tuple[Showing, ...]:
    end = float(timing.times[-1])
    if "Stimulus" in samples:
        pictures = Pictures(samples.path)
        shown = label_tier("", timing, samples.texts("Stimulus"))
        return tuple(Showing(start, until, name, pictures.find(name)) for start, until, name in shown)
    only = Tier.of(MESSAGES, [0.0], None, settings.get("stimulus", ""))
    return trials_from(samples.path, messages, end) or trials_from(samples.path, only, end)


FORMAT = Format(NAME, recognises, read)
