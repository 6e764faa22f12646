"""Data exports of Tobii Pro Lab, and of Tobii Studio 2 and 3. Users choose which columns they have."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gazekin.core.data.geometry import Screen
from gazekin.core.data.recording import Recording, Showing
from gazekin.core.data.tier import MESSAGES, Tier
from gazekin.core.errors import ReadError
from gazekin.core.formats.base import Candidate, Format
from gazekin.core.formats.columns import (
    EYES,
    gaze_streams,
    label_runs,
    label_tier,
    mean_of_seen,
    pupil_streams,
)
from gazekin.core.formats.pictures import Pictures
from gazekin.core.formats.screen.common import first_text, parts_of, sample_event_tiers
from gazekin.core.formats.text import TextTable, peek, read_table
from gazekin.core.formats.text_layout import key
from gazekin.core.formats.timestamps import Timing, put_right
from gazekin.core.progress import Progress, silent

PRO_LAB, STUDIO = "Tobii Pro Lab", "Tobii Studio"
_TIME = (
    "Recording timestamp",
    "Recording timestamp [ms]",
    "Recording timestamp [μs]",
    "Recording timestamp [us]",
)
_CLOCKS = (*_TIME, "Timestamp", "Computer timestamp")
_HEADER = (
    *_TIME,
    "Computer timestamp",
    "GazePointXLeft",
    "GazePointXRight",
    "GazepointX (L)",
    "MappedFixationPointX",
)
_ON_SCREEN = ("DACS px", "ADCS px", "px", "")
_EVENTS = {
    "Event": ("Event value", "Descriptor"),
    "StudioEvent": ("StudioEventData",),
    "ExternalEvent": ("ExternalEventValue",),
    "KeyPressEvent": (),
    "MouseEvent": (),
}
_SHORTEST_STEP_MS = 0.1
_LONGEST_STEP_MS = 200
"""Samples further apart than this are counted in microseconds."""


def recognises(candidate: Candidate) -> bool:
    layout = peek(candidate, _HEADER)
    telling = ("gazepoint", "eyemovementtype", "gazeeventtype", "mappedfixation", "fixationpoint")
    return layout is not None and any(key(name).startswith(telling) for name in layout.names)


def read(path: Path, progress: Progress = silent) -> list[Recording]:
    table = read_table(path, _HEADER)
    recordings = []
    for name, part in parts_of(table, table.find("Participant name"), table.find("Recording name")):
        progress(0.5, name)
        recordings.append(_recording(name, part))
    return recordings


def _exact(table: TextTable, names: tuple[str, ...], units: tuple[str, ...] = _ON_SCREEN) -> str | None:
    """A column by its name and unit together, as one name comes in several units."""
    known = {key(name): name for name in table.names}
    return next(
        (known[each] for unit in units for name in names if (each := key(name + unit)) in known), None
    )


def _pair(
    table: TextTable, patterns: tuple[str, ...], units: tuple[str, ...] = _ON_SCREEN
) -> np.ndarray | None:
    x, y = (_exact(table, tuple(pattern.format(axis) for pattern in patterns), units) for axis in "XY")
    return table.matrix(x, y) if x and y else None


def _recording(name: str, table: TextTable) -> Recording:
    samples, skipped = _sample_rows(table)
    if not len(samples):
        raise ReadError(
            table.path, f"The recording {name} has no eye tracker rows", "Export it again with gaze data."
        )
    timing, per_second = _timing(samples)
    gaze = _Gaze.of(samples)
    sizes = {
        eye: samples.numbers(column)
        for eye in EYES
        if (column := samples.find(f"Pupil diameter {eye}", f"Pupil {eye}", f"Pupil ({eye[0]})"))
    }
    tiers = [
        *_eye_movements(samples, timing, gaze),
        _messages(table, timing.zero, per_second),
        _aoi_hits(samples, timing),
    ]
    is_worn = any(key(column).startswith(("gyro", "gazepoint3d", "gaze3d")) for column in table.names)
    is_worn = is_worn or ("Sensor" in table and bool(table.equals("Sensor", "Gyroscope").any()))
    streams = (
        *gaze_streams(timing, gaze.eyes, gaze.unit, "camera" if is_worn else "screen"),
        *pupil_streams(timing, sizes, "mm"),
    )
    is_pro_lab = any(
        key(column).startswith(("sensor", "eyemovementtype", "presented")) for column in table.names
    )
    return Recording(
        name,
        table.path,
        PRO_LAB if is_pro_lab else STUDIO,
        streams=streams,
        tiers=tuple(tier for tier in tiers if len(tier)),
        trials=_trials(samples, timing),
        screen=None if is_worn else _screen(samples, gaze.eyes),
        subject=first_text(table, "Participant name") or _preamble(table, "Participant"),
        warnings=(*table.warnings, *timing.warnings, *skipped, *gaze.warnings),
    )


def _preamble(table: TextTable, name: str) -> str:
    lines = (line.partition(":") for line in table.preamble)
    return next((value.strip(' \t;,"') for label, _, value in lines if key(label) == key(name)), "")


def _validity(table: TextTable) -> dict[str, str]:
    return {eye: column for eye in EYES if (column := table.find(f"Validity {eye}", f"Validity ({eye[0]})"))}


def _sample_rows(table: TextTable) -> tuple[TextTable, list[str]]:
    """Events and other sensors have rows of their own, between the samples."""
    if "Sensor" in table:
        sensors = [
            each for each in table.column("Sensor").drop_nulls().unique().sort() if key(each) != "eyetracker"
        ]
        skipped = [f"Rows of other sensors were left out: {', '.join(sensors)}."] if sensors else []
        return table.rows(table.equals("Sensor", "Eye Tracker")), skipped
    if marks := _validity(table).values():
        return table.rows(~np.all([table.equals(column, "") for column in marks], axis=0)), []
    others = [
        column
        for column in table.names
        if column in map(table.find, _EVENTS) or key(column).startswith(("gyro", "accelerometer"))
    ]
    return table.rows(
        np.all([np.ones(len(table), bool), *(table.equals(column, "") for column in others)], axis=0)
    ), []


def _timing(samples: TextTable) -> tuple[Timing, float]:
    """Seconds since the recording began, and the ticks in a second of the recording's timestamp."""
    column = samples.require(*_CLOCKS)
    stamps = samples.numbers(column)
    steps = np.diff(stamps)
    if (steps > 0).any() and np.median(steps[steps > 0]) < _SHORTEST_STEP_MS:
        problem = (
            f"The commas or points in '{column}' seem to separate thousands, and not decimals as elsewhere"
        )
        raise ReadError(samples.path, problem, "Save the file without thousands marks.")
    is_fine = key(column).endswith(("μs", "us")) or (
        not key(column).endswith("ms")
        and (steps > 0).any()
        and np.median(steps[steps > 0]) > _LONGEST_STEP_MS
    )
    finer = None if is_fine else samples.find("MicroSecondTimestamp", "Eyetracker timestamp")
    if finer and np.isfinite(ticks := samples.numbers(finer) / 1000).all() and np.isfinite(stamps).all():
        # The tracker's own clock has the precision that whole milliseconds lack, but its own zero and drift.
        elapsed = ticks - ticks[0]
        drift = np.polyfit(elapsed, stamps - elapsed, 1)[0] if elapsed[-1] > 60_000 else 0.0
        refined = elapsed * (1 + drift)
        refined += np.median(stamps - refined)
        if np.abs(refined - stamps).max() < 2:
            stamps = refined
    per_second = 1e6 if is_fine else 1e3
    return put_right(
        stamps, "gaze", per_second, None if key(column).startswith("computer") else 0.0
    ), per_second


@dataclass(frozen=True)
class _Gaze:
    eyes: dict[str, np.ndarray]
    unit: str = "px"
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, samples: TextTable) -> _Gaze:
        """On the screen where the export has that, or else from positions on the media."""
        if eyes := _eyes(samples, _ON_SCREEN):
            return cls(eyes)
        corner = _media_corner(samples)
        unplaced = ("Gaze was exported relative to each medium, whose place on the screen is not given.",)
        if eyes := _eyes(samples, ("MCS px",)):
            return (
                cls(eyes, "px", unplaced)
                if corner is None
                else cls({eye: xy + corner for eye, xy in eyes.items()})
            )
        eyes, size = _eyes(samples, ("MCS norm",)), _media_size(samples)
        if corner is not None and size is not None:
            return cls({eye: xy * size + corner for eye, xy in eyes.items()})
        return cls(eyes, "fraction", unplaced if eyes else ("The export has no gaze points.",))


def _eyes(samples: TextTable, units: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Pro Lab writes `Valid` or `Invalid`. Studio writes 0 to 4, of which 0 and 1 are sound."""
    sound = ("Valid", "0", "1", "0.0", "1.0")
    lost = {eye: ~samples.equals(column, *sound) for eye, column in _validity(samples).items()}
    if lost:
        lost[""] = np.all(list(lost.values()), axis=0)
    eyes = {}
    for eye in ("", *EYES):
        xy = _pair(
            samples, (f"Gaze point {eye} {{}}", f"Gaze point {{}} {eye}", f"Gaze point {{}} {eye[:1]}"), units
        )
        if xy is not None:
            xy[lost.get(eye, np.zeros(len(xy), bool))] = np.nan
            eyes[eye] = xy
    return eyes


def _media_corner(samples: TextTable) -> np.ndarray | None:
    return _pair(samples, ("Presented Media position {}", "MediaPos{}"))


def _media_size(samples: TextTable) -> np.ndarray | None:
    width, height = (samples.find(f"Presented Media {side}", f"Media {side}") for side in ("width", "height"))
    return samples.matrix(width, height) if width and height else None


def _eye_movements(samples: TextTable, timing: Timing, gaze: _Gaze) -> list[Tier]:
    counter = samples.find("Eye movement type index", "FixationIndex")
    numbers = samples.texts(counter) if counter else None
    if column := samples.find("Eye movement type", "GazeEventType"):
        kinds = samples.texts(column)
    elif numbers is not None:
        kinds = np.where(numbers == "", "", "fixation").astype(object)
    else:
        return []
    places, corner = _pair(samples, ("Fixation point {}",)), _media_corner(samples)
    if places is None:
        on_media = _pair(samples, ("Fixation point {}", "Mapped fixation point {}"), ("MCS px", ""))
        if on_media is not None and (corner is not None or not gaze.eyes):
            places = on_media if corner is None else on_media + corner
    both = gaze.eyes.get("") if "" in gaze.eyes or not gaze.eyes else mean_of_seen(*gaze.eyes.values())
    return sample_event_tiers(
        timing, kinds, both, numbers=numbers, places=places if gaze.unit == "px" or not gaze.eyes else None
    )


def _messages(table: TextTable, zero: float, per_second: float) -> Tier:
    times, texts = [np.empty(0)], [np.empty(0, object)]
    for column, details in _EVENTS.items():
        if column in table:
            rows = table.rows(~table.equals(column, ""))
            values = rows.texts(*details) if rows.find(*details) else [""] * len(rows)
            labels = [
                f"{name} {value}".strip() for name, value in zip(rows.texts(column), values, strict=True)
            ]
            times.append((rows.numbers(*_CLOCKS) - zero) / per_second)
            texts.append(np.array(labels, object))
    timed = np.isfinite(np.concatenate(times))
    return Tier.of(MESSAGES, np.concatenate(times)[timed], None, np.concatenate(texts)[timed])


def _aoi_hits(samples: TextTable, timing: Timing) -> Tier:
    hits = Tier.of("AOI hits", [])
    for column in samples.names:
        if named := re.fullmatch(r"(?i)AOI\s*(?:hit\s*\[(.*)\]|\[(.*)\]\s*hit)", column):
            labels = np.where(samples.equals(column, "1"), named[1] or named[2], "").astype(object)
            hits = hits.with_rows(label_tier(hits.name, timing, labels))
    return hits


def _trials(samples: TextTable, timing: Timing) -> tuple[Showing, ...]:
    columns = ("Presented Stimulus name", "Presented Media name", "MediaName", "StimuliName")
    names = [samples.texts(column) for column in columns if column in samples]
    if not names:
        return ()
    corner, size, pictures = _media_corner(samples), _media_size(samples), Pictures(samples.path)
    trials = []
    for start, end, row in zip(*(each.tolist() for each in label_runs(timing, *names)), strict=True):
        name = names[0][row] or names[-1][row]
        if name and name != "No media":
            box = None if corner is None or size is None else tuple(np.r_[corner[row], size[row]].tolist())
            box = box if box and np.isfinite(box).all() and min(box[2:]) > 0 else None
            trials.append(
                Showing(start, end, name, pictures.find(names[-1][row]) or pictures.find(name), box)
            )
    return tuple(trials)


def _screen(samples: TextTable, eyes: dict[str, np.ndarray]) -> Screen | None:
    """Gaze in both pixels and millimetres gives the screen's size, and the eyes' position their distance."""
    sides = [
        column for side in ("width", "height") if (column := samples.find(f"Recording resolution {side}"))
    ]
    stated = " x ".join(f"{samples.numbers(column)[0]:.0f}" for column in sides)
    stated = (
        f"{stated} {first_text(samples, 'RecordingResolution')} {_preamble(samples, 'Recording resolution')}"
    )
    found = re.search(r"([1-9]\d*) ?x ?([1-9]\d*)", stated)
    if found is None:
        return _screen_around_media(samples)
    width, height = int(found[1]), int(found[2])
    for eye in (eye for eye in EYES if eye in eyes):
        millimetres = _pair(samples, (f"Gaze point {eye} {{}}",), ("DACS mm", "ADCS mm"))
        depth = _exact(samples, (f"Eye position {eye} Z", f"EyePos {eye} Z"), ("DACS mm", "ADCS mm"))
        if millimetres is None or depth is None:
            continue
        values = np.column_stack([eyes[eye], millimetres, samples.numbers(depth)])
        values = values[np.isfinite(values).all(axis=1)]
        if (
            len(values) > 20
            and (np.ptp(values[:, :2], axis=0) > 50).all()
            and (distance := np.median(values[:, 4])) > 0
        ):
            across, down = (abs(np.polyfit(values[:, axis], values[:, axis + 2], 1)[0]) for axis in (0, 1))
            if across and down:
                return Screen(width, height, float(across * width), float(down * height), float(distance))
    return Screen(width, height)


def _screen_around_media(samples: TextTable) -> Screen | None:
    """Studio shows its media in the middle of the screen."""
    corner, size = _pair(samples, ("MediaPos{}",)), _media_size(samples)
    if (
        corner is None
        or size is None
        or not (shown := (size > 0).all(axis=1) & (corner >= 0).all(axis=1)).any()
    ):
        return None
    return Screen(*np.median((2 * corner + size)[shown], axis=0).tolist())


FORMAT = Format("Tobii Pro Lab or Studio", recognises, read)
