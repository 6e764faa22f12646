"""A session's samples as BIDS files: eye tracking, motion, and other signals as physiological recordings."""

from __future__ import annotations

import gzip
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.analyses import gaze_signal
from gazekin.core.analyses.fixations import Events
from gazekin.core.analyses.head_turning import is_worn
from gazekin.core.data.stream import IMU_CHANNELS, Stream
from gazekin.core.formats.draft import distinct
from gazekin.core.methods import kinematics
from gazekin.core.paths import written_whole
from gazekin.core.progress import Progress
from gazekin.core.sharing.batch import as_json
from gazekin.core.sharing.contents import Contents, column_names
from gazekin.core.sharing.spreadsheet import frames_of
from gazekin.core.store.session import Session

_MOTION_KINDS = ("skeleton", "body", "markers", "imu", "hand", "pen")
_NO_DATE = datetime(1900, 1, 1)  # BIDS reads a date before 1925 as one that has been hidden
_AXES = {"SpatialAxes": "ALS", "RotationRule": "right-hand", "RotationOrder": "n/a"}
_CHANNEL_COLUMNS = ("name", "component", "type", "tracked_point", "units", "reference_frame")

Channel = tuple[tuple[str, str, str, str, str, str], np.ndarray]
"""A row of channels.tsv, and its samples."""


@dataclass(frozen=True)
class Run:
    """Where a session's files go. Times count from `zero`: the first sample of motion, where there is any."""

    folder: Path
    prefix: str
    task: str
    zero: float
    about: dict[str, Any]

    @classmethod
    def of(cls, contents: Contents, home: Path, prefix: str, task: str) -> Run:
        starts = [float(stream.times[0]) for stream in _streams(contents) if stream.kind in _MOTION_KINDS]
        about = {"TaskName": task, **({"Simulated": True} if contents.session.simulated else {})}
        return cls(home / ("motion" if starts else "beh"), prefix, task, min(starts, default=0.0), about)

    def file(self, ending: str) -> Path:
        return self.folder / f"{self.prefix}_task-{self.task}_{ending}"


def label_for(text: str, taken: set[str] | None = None) -> str:
    """BIDS allows only ASCII letters and digits in a label. It is numbered if `taken` has it, and added to that."""
    plain = re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", text.replace("ß", "ss")))[:40]
    taken = set() if taken is None else taken
    choices = (f"{plain}n{n}" if n > 1 or not plain else plain for n in range(1, len(taken) + 2))
    label = next(choice for choice in choices if choice.lower() not in taken)
    taken.add(label.lower())
    return label


def write_json(path: Path, value: Any) -> None:
    with written_whole(path) as partial:
        partial.write_bytes(as_json(value))


def write_tsv(path: Path, columns: Mapping[str, Any], header: bool = True) -> None:
    """Text stays on its line, and is as safe in a spreadsheet as that of a CSV export."""
    import polars as pl

    with (
        written_whole(path) as partial,
        partial.open("wb") as file,
        gzip.GzipFile("", "wb", 1, file, mtime=0) if path.suffix == ".gz" else nullcontext(file) as target,
    ):
        for number, frame in enumerate(frames_of(columns)):
            lines = frame.with_columns(pl.col(pl.String).str.replace_all(r"[\t\r\n]+", " "))
            text = lines.write_csv(separator="\t", null_value="n/a", include_header=header and number == 0)
            target.write(text.encode())


def write_signals(run: Run, contents: Contents, progress: Progress) -> None:
    session, streams = contents.session, _streams(contents)
    eyes = _eyes(session, streams)
    names, scans = {"eye1", "eye2", "eye3"}, {}
    pupil = next((stream for stream in streams if stream.name == "pupil"), None)
    for number, stream in enumerate(streams):
        progress(number / len(streams), f"{session.name}: {stream.name}")
        if side := eyes.get(stream.name):
            recording = f"recording-eye{list(eyes).index(stream.name) + 1}"
            _write_eye(run, recording, session, stream, side, pupil)
            if contents.events and stream.name == list(eyes)[-1]:
                _write_eye_events(run, recording, contents.events)
        elif stream.kind in _MOTION_KINDS:
            path = _write_motion(run, f"tracksys-{label_for(stream.name, names)}", session, stream)
            moment = _NO_DATE + timedelta(seconds=float(stream.times[0]) - run.zero)
            scans[f"motion/{path.name}"] = moment.isoformat(timespec="microseconds")
        else:
            columns = dict(zip(column_names(stream)[1:], stream.values.T, strict=True))
            units = {name: {"Units": unit or "n/a"} for name, unit in zip(columns, stream.units, strict=True)}
            recording = f"recording-{label_for(stream.name, names)}"
            _write_physio(run, recording, session, stream, columns, {"PhysioType": "generic", **units})
    if scans:
        listed = {"filename": list(scans), "acq_time": list(scans.values())}
        write_tsv(run.folder.parent / f"{run.prefix}_scans.tsv", listed)


def _streams(contents: Contents) -> list[Stream]:
    """BIDS needs a rate, which a stream of one sample does not have."""
    return [stream for stream in contents.recorded if len(contents.session.streams[stream.name]) > 1]


def _eyes(session: Session, streams: list[Stream]) -> dict[str, str]:
    """`RecordedEye` by the stream's name, with the gaze that is analysed last."""
    sides = {"gaze left": "left", "gaze right": "right"}
    if session.gaze:
        sides[session.gaze.name] = sides.pop(session.gaze.name, "cyclopean")
    present = {stream.name for stream in streams if stream.kind == "gaze"}
    return {name: side for name, side in sides.items() if name in present}


def _write_physio(
    run: Run, recording: str, session: Session, stream: Stream, columns: dict[str, Any], about: dict[str, Any]
) -> None:
    times = (stream.times - run.zero).round(7)
    names = distinct(["timestamp", *columns])
    write_tsv(
        run.file(f"{recording}_physio.tsv.gz"),
        dict(zip(names, (times, *columns.values()), strict=True)),
        False,
    )
    timing = {
        "SamplingFrequency": round(session.streams[stream.name].rate_hz, 4),
        "StartTime": times[0],
        "Columns": names,
        "timestamp": {"Description": "The time of the sample, on the clock of the events.", "Units": "s"},
    }
    write_json(run.file(f"{recording}_physio.json"), {**run.about, **about, **timing})


def _write_eye(
    run: Run, recording: str, session: Session, gaze: Stream, side: str, pupil: Stream | None
) -> None:
    """Gaze of glasses goes in degrees, as BIDS has no place for a lens, with its pixels in further columns."""
    points, unit, system = gaze.values[:, :2], gaze.unit, "custom"
    columns, about = {}, dict[str, Any]()
    if is_worn(session) and gaze_signal.has_degrees(session):
        if unit != "deg":
            columns = dict(
                zip(("camera_x", "camera_y"), gaze_signal.to_pixels(session, points).T, strict=True)
            )
            about = {
                name: {"Description": "From the egovideo's top left.", "Units": "pixel"} for name in columns
            }
        points, unit, system = gaze_signal.to_degrees(session, points), "deg", "eye-in-head"
    elif unit in ("px", "fraction") and session.screen and gaze.frame != "camera":
        points, unit = gaze_signal.to_pixels(session, points), "px"
        system = "gaze-on-screen" if session.screen.measured else "custom"
    columns = {"x_coordinate": points[:, 0], "y_coordinate": points[:, 1], **columns}
    for name, direction in (("x_coordinate", "right"), ("y_coordinate", "up" if unit == "deg" else "down")):
        about[name] = {
            "Description": f"Gaze, positive {direction}.",
            "Units": {"px": "pixel"}.get(unit, unit) or "n/a",
        }
    if (
        pupil
        and np.array_equal(pupil.times, gaze.times)
        and (side in pupil.channels or len(pupil.channels) == 1)
    ):
        columns["pupil_size"] = pupil[side] if side in pupil.channels else pupil.values[:, 0]
        size = "The diameter" if pupil.unit == "mm" else "The area or diameter, as the tracker recorded it,"
        about["pupil_size"] = {"Description": f"{size} of the pupil.", "Units": pupil.unit or "arbitrary"}
    about |= {"PhysioType": "eyetrack", "RecordedEye": side, "SampleCoordinateSystem": system}
    columns = {name: values.astype(gaze.values.dtype) for name, values in columns.items()}
    _write_physio(run, recording, session, gaze, columns, about)


def _write_eye_events(run: Run, recording: str, events: Events) -> None:
    columns = {
        "onset": (events.starts - run.zero).round(7),
        "duration": events.durations.round(7),
        "trial_type": events.labels,
    }
    write_tsv(run.file(f"{recording}_physioevents.tsv.gz"), columns, False)
    about = {"Description": f"Eye-movement events ({events.method}).", "OnsetSource": "timestamp"}
    write_json(run.file(f"{recording}_physioevents.json"), {**run.about, **about, "Columns": list(columns)})


def _write_motion(run: Run, system: str, session: Session, stream: Stream) -> Path:
    latency = ("latency", "n/a", "LATENCY", "n/a", "s", "n/a"), (stream.times - stream.times[0]).round(7)
    rows, samples = zip(latency, *_channels(stream), strict=True)
    described = dict(zip(_CHANNEL_COLUMNS, map(list, zip(*rows, strict=True)), strict=True))
    described["name"] = list(distinct(described["name"]))
    write_tsv(run.file(f"{system}_channels.tsv"), described)
    levels = dict.fromkeys(set(described["reference_frame"]) - {"n/a"}, _AXES)
    if levels:
        write_json(run.file(f"{system}_channels.json"), {"reference_frame": {"Levels": levels}})
    path = run.file(f"{system}_motion.tsv")
    write_tsv(path, {str(number): column for number, column in enumerate(samples)}, False)
    counts = Counter(kind.replace("MISC", "Misc") for kind in described["type"])
    about = {
        "TrackingSystemName": stream.name,
        "SamplingFrequency": round(session.streams[stream.name].rate_hz, 4),
        "MissingValues": "n/a",
        "MotionChannelCount": len(rows),
        "TrackedPointsCount": len(set(described["tracked_point"]) - {"n/a"}),
        **{f"{kind}ChannelCount": count for kind, count in counts.items()},
    }
    write_json(run.file(f"{system}_motion.json"), {**run.about, **about})
    return path


def _channels(stream: Stream) -> Iterator[Channel]:
    """BIDS has no tree of joints, so each joint has its own place and orientation in the world."""
    if stream.skeleton:
        places, turns = kinematics.forward_kinematics(stream.skeleton, stream.values)
        for number, joint in enumerate(stream.skeleton.names):
            for axis, values in zip("xyz", places[:, number].T.astype(np.float32), strict=True):
                yield (f"{joint}_{axis}", axis, "POS", joint, "m", "world"), values
            for axis, values in zip("xyzw", turns[:, number].T.astype(np.float32), strict=True):
                yield (f"{joint}_quat_{axis}", f"quat_{axis}", "ORNT", joint, "n/a", "world"), values
        return
    for name, unit, values in zip(stream.channels, stream.units, stream.values.T, strict=True):
        if stream.kind == "markers":
            yield (name, name[-1], "POS", name[:-2], unit, "world"), values
        elif stream.kind == "imu" and name in IMU_CHANNELS:
            yield (name, name[-1], name[:-2].upper(), "head", unit, "head"), values
        else:
            yield (name, "n/a", "MISC", "n/a", unit or "n/a", "n/a"), values
