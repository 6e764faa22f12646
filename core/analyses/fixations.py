"""A session's eye-movement events. Every view and analysis gets them here, so all of them agree."""

from __future__ import annotations

import threading
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np

from gazekin.core.analyses import detection, gaze_signal, head_turning
from gazekin.core.analyses.detection import Detector, Trace, detector_of
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.tier import BLINKS, FIXATIONS, SACCADES, Tier
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.methods import events
from gazekin.core.methods.events import LABELS, Runs
from gazekin.core.progress import Progress, silent
from gazekin.core.store.entries import Entry, TierEntry
from gazekin.core.store.session import Session

_SLACK = 1e-6  # s; times that went to a device's clock and back still name the same sample
_COLUMNS = ("starts", "ends", "labels", "xy", "xy_px", "xy_deg", "amplitude_deg", "peak_speed_deg_s")


@dataclass(frozen=True, kw_only=True)
class EventCorrection(Entry):
    """A stretch that a person labelled, on the clock of its parent, the eye tracker. Later ones lie on top."""

    KIND = "event correction"
    start: float
    end: float
    label: str


@dataclass(frozen=True, eq=False)
class Events:
    """Columns in time order, in session time. Whatever is unknown is NaN.

    `xy` is the mean position in the unit of the gaze, `xy_px` on the screen or egovideo, and `xy_deg` from
    the screen's centre or in the head. Amplitude and speed are with the head's motion removed.
    """

    starts: np.ndarray
    ends: np.ndarray
    labels: np.ndarray
    xy: np.ndarray
    xy_px: np.ndarray
    xy_deg: np.ndarray
    amplitude_deg: np.ndarray
    peak_speed_deg_s: np.ndarray
    method: str = ""
    """What found them. It is "tracker" for a session that holds only fixations, whatever was asked for."""
    head_source: str = ""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def durations(self) -> np.ndarray:
        return self.ends - self.starts

    @property
    def middles(self) -> np.ndarray:
        return (self.starts + self.ends) / 2

    def rows(self, rows: slice | np.ndarray) -> Events:
        return replace(self, **{name: getattr(self, name)[rows] for name in _COLUMNS})

    def labelled(self, *labels: str) -> Events:
        return self.rows(np.isin(self.labels, np.array(labels, object)))

    def during(self, intervals: IntervalSet) -> Events:
        """The events whose middle lies in the intervals, uncut, so that each belongs to one period."""
        return self.rows(intervals.contains(self.middles))

    def index_at(self, time: float) -> int | None:
        index = int(np.searchsorted(self.starts, time + _SLACK, "right")) - 1
        return index if index >= 0 and time + _SLACK < self.ends[index] else None

    def tier(self, name: str = "events") -> Tier:
        """With positions in pixels."""
        return Tier.of(name, self.starts, self.ends, self.labels, xy=self.xy_px)


def has_events(session: Session) -> bool:
    return session.gaze_device is not None or bool(tracker_tiers(session))


def events_of(
    session: Session, detector: Detector | None = None, *, wait: bool = True, progress: Progress = silent
) -> Events:
    """By the study's detector unless another is given, with the corrections made by hand.

    Glasses without a motion sensor need their video's optic flow, which takes a while the first time.
    A view passes `wait=False`, and until then gets events with the head's motion left in.
    """
    chosen = detector or detector_of(session.study)
    flow = wait or not detection.awaits_flow(session, chosen)
    # Several views ask at the same moment, each on its own thread, and one answer serves them all.
    with nullcontext() if wait else session.cached("turn to detect events", threading.Lock):
        return session.cached(("events", chosen, flow), lambda: _events(session, chosen, flow, progress))


def fixations_of(
    session: Session, detector: Detector | None = None, *, wait: bool = True, progress: Progress = silent
) -> Events:
    return events_of(session, detector, wait=wait, progress=progress).labelled("fixation")


def sample_labels(session: Session, found: Events) -> np.ndarray:
    """A label for each gaze sample. One without a position is a blink or lost, even inside a fixation."""
    if (gaze := session.gaze) is None:
        raise MissingData("It has no gaze samples.")
    runs = _runs(gaze.times, found.starts, found.ends, found.labels)
    codes = runs.paint(len(gaze), otherwise=events.SACCADE)
    codes[~events.is_valid(gaze.values) & (codes != events.BLINK)] = events.LOST
    return np.array(LABELS, object)[codes]


def tracker_tiers(session: Session) -> dict[str, TierEntry]:
    """The device's own events by label. Of two eyes, the one with more fixation time."""
    named = {entry.name: entry for entry in reversed(session.entries(TierEntry))}
    eyes = [eye for eye in ("", " left", " right") if FIXATIONS + eye in named]
    if not eyes:
        return {}
    eye = eyes[0] and max(eyes, key=lambda eye: session.tier(named[FIXATIONS + eye]).intervals().duration)
    wanted = {"fixation": FIXATIONS + eye, "saccade": SACCADES + eye, "blink": BLINKS + eye}
    return {label: named[name] for label, name in wanted.items() if name in named}


def correct_events(session: Session, start: float, end: float, label: str) -> None:
    """Give a stretch a label, whatever the detector says now or later. It joins neighbours of that label."""
    if label not in LABELS:
        raise GazekinError(f"An event is one of {', '.join(LABELS)}, not {label!r}.")
    if not -np.inf < start < end < np.inf:
        raise GazekinError("An event must end after it starts.")
    if not has_events(session):
        raise MissingData("It has no gaze and no fixations.")
    device = session.gaze_device or session.device_of(tracker_tiers(session)["fixation"])
    first, last = device.clock.to_device(np.array([start, end]) + device.gaze_delay_s).tolist()
    with session.study.edit(f"Label as {label}") as edit:
        edit.put(EventCorrection(session=session.id, parent=device.id, start=first, end=last, label=label))


def corrections_of(session: Session) -> list[EventCorrection]:
    """In the order in which they were made, in session time."""

    def placed(correction: EventCorrection) -> EventCorrection:
        device = session.device_of(correction)
        start, end = (
            device.clock.to_session((correction.start, correction.end)) - device.gaze_delay_s
        ).tolist()
        return replace(correction, start=start, end=end)

    return [placed(correction) for correction in session.entries(EventCorrection)]


def clear_corrections(session: Session, start: float = -np.inf, end: float = np.inf) -> None:
    """Remove the corrections that overlap a stretch."""
    ids = [made.id for made in corrections_of(session) if made.start < end and made.end > start]
    with session.study.edit("Remove event corrections") as edit:
        edit.remove(*ids)


def _events(session: Session, detector: Detector, flow: bool, progress: Progress) -> Events:
    if not has_events(session):
        raise MissingData("It has no gaze and no fixations.")
    notes = []
    if not session.gaze:
        detector = replace(detector, method="tracker")
        notes.append(
            "There are no gaze samples to detect events in or to label: these are the recorded ones."
        )
    elif detector.method == "tracker" and not tracker_tiers(session):
        detector = replace(detector, method="adaptive")
        notes.append("The tracker recorded no events, so the adaptive detector was used.")
    own = detector.method == "tracker"
    remove_head = detector.remove_head_motion
    trace = detection.trace_of(session, remove_head, flow and not own, progress) if session.gaze else None
    if own or trace is None:
        tier = _tracker_events(session)
    else:
        tier = session.cached(
            ("detected", detector, flow), lambda: detection.detect(session, detector, trace)
        )
        if not gaze_signal.has_degrees(session):
            notes.append(
                "Without a screen size or lens model, thresholds are approximate and degrees unknown."
            )
        if remove_head and head_turning.is_worn(session) and not trace.head_source:
            notes.append(f"Head motion was not removed: {detection.why_head_stays(session, detector)}.")
    found = _measured(session, _corrected(tier, corrections_of(session)), trace)
    return replace(
        found, method=detector.method, head_source=trace.head_source if trace else "", notes=tuple(notes)
    )


def _tracker_events(session: Session) -> Tier:
    """One row of events. The saccade that a tracker reports around a blink is dropped."""
    tiers = {label: session.tier(entry) for label, entry in tracker_tiers(session).items()}
    if not tiers:
        return Tier.of("events", [])
    if (saccades := tiers.get("saccade")) and (blinks := tiers.get("blink")):
        tiers["saccade"] = saccades.rows(blinks.intervals().overlap(saccades.starts, saccades.ends) == 0)
    starts, ends, xy = (
        np.concatenate([getattr(tier, column) for tier in tiers.values()])
        for column in ("starts", "ends", "xy")
    )
    labels = np.repeat(np.array(list(tiers), object), [len(tier) for tier in tiers.values()])
    joined = Tier.of("events", starts, ends, labels, xy=xy)
    return joined.retimed(joined.starts, np.minimum(joined.ends, np.append(joined.starts[1:], np.inf)))


def _runs(times: np.ndarray, starts: np.ndarray, ends: np.ndarray, labels: np.ndarray) -> Runs:
    codes = np.array([LABELS.index(label) for label in labels], np.int8)
    return Runs(codes, np.searchsorted(times, starts - _SLACK), np.searchsorted(times, ends - _SLACK))


def _corrected(tier: Tier, corrections: list[EventCorrection]) -> Tier:
    """Time is cut at every start and end, and the pieces are then treated like samples."""
    if not corrections:
        return tier
    starts, ends, labels = (
        np.array([getattr(c, key) for c in corrections]) for key in ("start", "end", "label")
    )
    cuts = np.unique(np.concatenate([tier.starts, tier.ends, starts, ends]))
    cuts = cuts[np.diff(cuts, prepend=-np.inf) > _SLACK]
    before = _runs(cuts, tier.starts, tier.ends, tier.labels)
    runs = events.overwrite(before, len(cuts) - 1, _runs(cuts, starts, ends, labels))
    # A changed event takes the recorded positions of the fixations under it, weighted by their time.
    places = np.full((len(cuts) - 1, 2), np.nan)
    places[events.cover(before.first, before.stop, len(places))] = np.repeat(
        tier.xy, before.stop - before.first, 0
    )
    xy = events.run_means(places, runs.first, runs.stop, weights=np.diff(cuts))
    return Tier.of("events", cuts[runs.first], cuts[runs.stop], np.array(LABELS, object)[runs.label], xy=xy)


def _measured(session: Session, tier: Tier, trace: Trace | None) -> Events:
    xy, amplitude, speed = tier.xy.copy(), np.full(len(tier), np.nan), np.full(len(tier), np.nan)
    if trace and (gaze := session.gaze):
        runs = _runs(gaze.times, tier.starts, tier.ends, tier.labels)
        seen = (runs.stop > runs.first) & (runs.label < events.BLINK)
        runs = runs[seen]
        means = events.run_means(gaze.values[:, :2], runs.first, runs.stop)
        xy[seen] = np.where(np.isnan(xy[seen]), means, xy[seen])
        if gaze_signal.has_degrees(session):
            amplitude[seen] = events.run_amplitudes(trace.points, runs)
            speed[seen] = events.run_peak_speeds(gaze.times, trace.points, runs)
    pixels, degrees = gaze_signal.to_pixels(session, xy), gaze_signal.to_degrees(session, xy)
    return Events(tier.starts, tier.ends, tier.labels, xy, pixels, degrees, amplitude, speed)
