"""A session's selected data, corrected and in session time, as every export format takes it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from gazekin import __version__
from gazekin.core.analyses import body, gaze_signal
from gazekin.core.analyses.detection import detector_of
from gazekin.core.analyses.fixations import Events, events_of, has_events
from gazekin.core.analyses.result import Table
from gazekin.core.analyses.selection import Part
from gazekin.core.coding.exchange import overlapping
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.stream import Stream
from gazekin.core.errors import MissingData
from gazekin.core.formats.draft import distinct
from gazekin.core.methods import kinematics
from gazekin.core.progress import Progress
from gazekin.core.sharing.privacy import Privacy
from gazekin.core.store import files
from gazekin.core.store.entries import Device
from gazekin.core.store.session import Session
from gazekin.core.vision.kept import proposed_tiers

_TIME = "Seconds on the session's clock, which all of its tables share."


@dataclass(frozen=True, eq=False)
class Contents:
    """Recorded streams come first, then those that are derived from them. A table without rows is None."""

    part: Part
    recorded: list[Stream]
    derived: list[Stream]
    events: Events | None
    annotations: Table | None
    trials: Table | None
    frames: list[Table]
    description: dict[str, Any]

    @property
    def session(self) -> Session:
        return self.part.session

    def tables(self) -> Iterator[Table]:
        """One at a time, as some columns are computed for the occasion."""
        yield from filter(None, (self.annotations, self.trials, self.events and _event_table(self.events)))
        for stream in (*self.recorded, *self.derived):
            yield _stream_table(self.session, stream)
        yield from self.frames


def contents_of(part: Part, privacy: Privacy, progress: Progress, derive: bool = True) -> Contents:
    session, chosen = part.session, part.intervals
    if not len(chosen) or ((part.terms or part.between) and not len(part.bounded)):
        raise MissingData("None of it lies in the selected time.")
    recorded = [kept for stream in session.streams.values() if len(kept := stream.during(chosen))]
    derived = list(_derived(session, recorded, chosen)) if derive else []
    description, events = _description(part, privacy), None
    if has_events(session):
        try:
            events = events_of(session, progress=progress).during(chosen)
            description["detector"] = {**detector_of(session.study).used(), "method": events.method}
        except MissingData as error:
            description["no_events"] = str(error)
    annotations, trials = _annotations(part, privacy), _trials(part)
    return Contents(part, recorded, derived, events, annotations, trials, list(_frames(part)), description)


def session_list(sessions: Sequence[Session]) -> Table:
    rows = (
        {
            "session": session.name,
            **{field: getattr(session, field) for field in ("subject", "scenario", "condition")},
            "duration_s": session.span[1] - session.span[0],
            "simulated": session.simulated,
            **{f"subject_{key}": text for key, text in session.study.subject_fields(session.subject).items()},
        }
        for session in sessions
    )
    return Table.of_rows("sessions", rows, "Sessions")


def _derived(session: Session, recorded: list[Stream], chosen: IntervalSet) -> Iterator[Stream]:
    for stream in recorded:
        if stream.skeleton:
            angles = kinematics.joint_angles(stream.skeleton, stream.values).reshape(len(stream), -1)
            names = tuple(kinematics.angle_names(stream.skeleton))
            yield Stream(f"{stream.name} angles", "body", stream.times, angles, names, ("deg",) * len(names))
    for name in body.derived_names(session):
        if len(stream := body.derived_stream(session, name).during(chosen)):
            yield stream


def column_names(stream: Stream) -> tuple[str, ...]:
    """The time's and the channels', each ending in its unit."""
    endings = ["" if unit in ("", "quaternion") else "_" + unit.replace("/", "_") for unit in stream.units]
    named = [name.removesuffix(end) + end for name, end in zip(stream.channels, endings, strict=True)]
    return distinct(["time_s", *named])


def _stream_table(session: Session, stream: Stream) -> Table:
    columns = dict(zip(column_names(stream), (stream.times, *stream.values.T), strict=True))
    definitions = {"time_s": _TIME}
    if stream.kind == "gaze" and session.gaze and stream.name == session.gaze.name:
        for unit, convert in (("px", gaze_signal.to_pixels), ("deg", gaze_signal.to_degrees)):
            if unit != stream.unit and np.isfinite(points := convert(session, stream.values[:, :2])).any():
                columns[f"x_{unit}"], columns[f"y_{unit}"] = points.astype(np.float32).T
        meanings = {
            "x_px": "From the left of the screen or egovideo, after any correction.",
            "y_px": "From its top.",
            "x_deg": "To the right: azimuth in the head, or from the screen's centre.",
            "y_deg": "Upwards.",
        }
        definitions |= {name: text for name, text in meanings.items() if name in columns}
    caption = f"{stream.kind} in the {stream.frame} frame" if stream.frame else stream.kind
    return Table(stream.name, columns, caption=caption, definitions=definitions)


def _event_table(events: Events) -> Table:
    measures = {
        **dict(zip(("x_px", "y_px", "x_deg", "y_deg"), (*events.xy_px.T, *events.xy_deg.T), strict=True)),
        "amplitude_deg": events.amplitude_deg,
        "peak_speed_deg_s": events.peak_speed_deg_s,
    }
    columns = {"label": events.labels, "start_s": events.starts, "end_s": events.ends}
    columns["duration_s"] = events.durations
    columns |= {name: values for name, values in measures.items() if np.isfinite(values).any()}
    return Table("events", columns, caption="Eye-movement events whose middle lies in the selection")


def _annotations(part: Part, privacy: Privacy) -> Table | None:
    session, blocks = part.session, []
    tiers = [(name, session.tier(entry), entry.recorded) for name, entry in session.tier_entries.items()]
    for name, whole, recorded in [*tiers, *((tier.name, tier, False) for tier in proposed_tiers(session))]:
        if len(tier := overlapping(whole, part.intervals)):
            first, last = (np.clip(times, *session.span) for times in (tier.starts, tier.ends))
            blocks.append(
                {
                    "tier": name,
                    "coder": tier.coder,
                    "label": privacy.labels(tier.labels, session.id) if recorded else tier.labels,
                    "start_s": tier.starts,
                    "end_s": tier.ends,
                    "duration_s": last - first,
                    "clipped": (first > tier.starts + 1e-9) | (last < tier.ends - 1e-9),
                    "comment": tier.comments,
                    "x": tier.xy[:, 0],
                    "y": tier.xy[:, 1],
                }
            )
    definitions = {
        "duration_s": "The part that lies inside the recording.",
        "clipped": "Whether it reaches beyond the recording.",
        "x": "With y, the position of a tracker's own event, in the unit of its gaze.",
    }
    return Table.of_blocks("annotations", blocks, definitions=definitions) if blocks else None


def _trials(part: Part) -> Table | None:
    rows = [
        {
            "stimulus": part.session.study.stimuli[trial.stimulus].name,
            "condition": trial.condition,
            "start_s": trial.start,
            "end_s": trial.end,
            **dict(
                zip(("left_px", "top_px", "width_px", "height_px"), trial.box or [np.nan] * 4, strict=True)
            ),
        }
        for trial in part.session.trials
        if len(part.intervals & IntervalSet.of([(trial.start, trial.end)]))
    ]
    return Table.of_rows("trials", rows) if rows else None


def _frames(part: Part) -> Iterator[Table]:
    definitions = {
        "frame": "Counted from zero, over all parts of the video.",
        "time_s": f"When it was captured. {_TIME}",
        "player_time_s": "Where a media player shows it.",
    }
    for name, video in part.session.videos.items():
        if len(frames := np.flatnonzero(part.intervals.contains(video.times + 1e-6))):
            times = {"time_s": video.times[frames], "player_time_s": video.player_times[frames]}
            yield Table(f"{name} frames", {"frame": frames, **times}, definitions=definitions)


def _description(part: Part, privacy: Privacy) -> dict[str, Any]:
    session = part.session
    return {
        **{key: column[0] for key, column in session_list([session]).columns.items()},
        **({"notes": session.entry.notes} if privacy.reveal else {}),
        "gazekin_version": __version__,
        "selected_s": list(part.bounded),
        "screen": session.screen and asdict(session.screen),
        "lens": session.lens and asdict(session.lens),
        "devices": [_device(session, device, privacy) for device in session.devices],
        "skeletons": {
            name: entry.skeleton for name, entry in session.stream_entries.items() if entry.skeleton
        },
    }


def _device(session: Session, device: Device, privacy: Privacy) -> dict[str, Any]:
    public = {
        "name": privacy.text(device.name),
        **{
            key: getattr(device, key)
            for key in ("format", "clock", "gaze_delay_s", "correction", "simulated")
        },
        "warnings": [privacy.text(warning) for warning in device.warnings],
    }
    if not privacy.reveal:
        return public
    source = str(files.located(session.study.path, device.source))
    return public | {"source": source, "epoch_ns": device.epoch_ns, "private": device.private}
