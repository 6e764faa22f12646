"""Finding where a device belongs on the session's clock. Nothing here changes the study."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from gazekin.core.alignment import evidence
from gazekin.core.analyses import head_turning
from gazekin.core.analyses.gaze_signal import rough_degrees
from gazekin.core.data.clock import ClockMap
from gazekin.core.methods import sync_features as features
from gazekin.core.methods.sync import Match, NoMatch, match_markers
from gazekin.core.methods.sync_signals import Signal, align
from gazekin.core.progress import Progress, portion, silent
from gazekin.core.store.entries import Device
from gazekin.core.store.session import Session


class NothingToMatch(NoMatch):
    """A method does not apply, since a device lacks what it needs."""


def by_timestamps(session: Session, device: Device, reference: Device, progress: Progress = silent) -> Match:
    """By the time of day, or by a counter that both devices read, as over Lab Streaming Layer."""
    if device.epoch_ns is not None and reference.epoch_ns is not None:
        ahead, evidence_text = (device.epoch_ns - reference.epoch_ns) / 1e9, "the time of day on both devices"
    elif device.zero_s and reference.zero_s:
        ahead, evidence_text = device.zero_s - reference.zero_s, "both devices' own counters"
    else:
        raise NothingToMatch("Both devices need absolute timestamps.")
    if not (device.start + ahead < reference.end and device.end + ahead > reference.start):
        raise NoMatch(f"By their timestamps they are {abs(ahead):,.0f} s apart, and do not overlap.")
    knots = tuple(time - ahead for time in reference.clock.device)
    return Match(ClockMap(knots, reference.clock.session, "timestamps"), evidence_text)


def by_markers(session: Session, device: Device, reference: Device, progress: Progress = silent) -> Match:
    mine, theirs = (evidence.markers_of(session, each) for each in (device, reference))
    if not (mine and theirs):
        raise NothingToMatch(f"{(reference if mine else device).name} has no markers.")
    return _best(
        partial(match_markers, device.clock.to_device(own), other) for own, other in product(mine, theirs)
    )


def by_sound(session: Session, device: Device, reference: Device, progress: Progress = silent) -> Match:
    own, other = (evidence.sound_video(session, each) for each in (device, reference))
    if own is None or other is None:
        raise NothingToMatch(f"{(reference if own else device).name} has no video with sound.")
    mine = evidence.sound_of(session, own, portion(progress, 0, 0.4))
    theirs = evidence.sound_of(session, other, portion(progress, 0.4, 0.8))
    return align(_on_its_own_clock(mine, device), theirs, "sound", portion(progress, 0.8, 1))


def by_motion(session: Session, device: Device, reference: Device, progress: Progress = silent) -> Match:
    _need_turning(session, device, reference)
    mine = evidence.turning_of(session, device, portion(progress, 0, 0.45))
    theirs = evidence.turning_of(session, reference, portion(progress, 0.45, 0.9))

    def attempt(own: head_turning.Turning, other: head_turning.Turning) -> Match:
        signal = features.turning_signal(device.clock.to_device(own.times), own.rates)
        found = align(
            signal, features.turning_signal(other.times, other.rates), "motion", portion(progress, 0.9, 1)
        )
        return replace(found, evidence=f"{own.source} against {other.source}, {found.evidence}")

    return _best(partial(attempt, *pair) for pair in product(mine, theirs))


def by_eyes(session: Session, device: Device, reference: Device, progress: Progress = silent) -> Match:
    """One device has the eyes, and the other the head that they counter-rotate against."""
    tracker, gaze = session.gaze_device, session.gaze
    if not (tracker and gaze and tracker.id in (device.id, reference.id) and gaze.frame != "screen"):
        raise NothingToMatch("One of the two must be a head-mounted eye tracker.")
    eyes_move = tracker.id == device.id
    _need_turning(session, reference if eyes_move else device)
    eyes = features.eye_signal(gaze.times, rough_degrees(session))

    def attempt(turning: head_turning.Turning) -> Match:
        pair = features.comparable(eyes, features.head_signal(turning.times, turning.about_the_head))
        mine, theirs = pair if eyes_move else pair[::-1]
        found = align(_on_its_own_clock(mine, device), theirs, "eyes", portion(progress, 0.9, 1))
        return replace(found, evidence=f"the eyes against {turning.source}, {found.evidence}")

    heads = evidence.turning_of(session, reference if eyes_move else device, portion(progress, 0, 0.9))
    return _best(partial(attempt, turning) for turning in heads)


METHODS: dict[str, Callable[[Session, Device, Device, Progress], Match]] = {
    "markers": by_markers,
    "sound": by_sound,
    "motion": by_motion,
    "timestamps": by_timestamps,
    "eyes": by_eyes,
}
"""From the most exact to the least. The eyes come last, since they would hide a tracker's delay in its clock."""


@dataclass(frozen=True)
class Delay:
    """How late gaze was stamped in all, and how that is known."""

    seconds: float
    evidence: str


def gaze_delay(session: Session, progress: Progress = silent) -> Delay:
    """Against a head signal that is already on the gaze's clock."""
    tracker = session.gaze_device
    if tracker is None or not head_turning.is_worn(session):
        raise NothingToMatch("There is no head-mounted gaze.")
    lag = head_turning.lag_of(session)
    if not head_turning.sensed_turning(session):
        _need_turning(session, tracker)
        lag = head_turning.lag_against(session, evidence.turning_of(session, tracker, progress)[0])
    if lag is None:
        raise NoMatch("The eyes do not counter-rotate against the head at any one lag.")
    how = f"r = {lag.correlation:.2f}" if lag.correlation else "where gaze is steadiest"
    return Delay(tracker.gaze_delay_s + lag.seconds, f"the eyes against {lag.source}, {how}")


def _need_turning(session: Session, *devices: Device) -> None:
    for device in devices:
        if not evidence.can_turn(session, device):
            raise NothingToMatch(f"{device.name} has no IMU, skeleton, head markers or egovideo.")


def _on_its_own_clock(signal: Signal, device: Device) -> Signal:
    """So that a result owes nothing to an earlier, perhaps mistaken, synchronisation."""
    return signal.retimed(ClockMap(device.clock.session, device.clock.device))


def _best(attempts: Iterable[Callable[[], Match]]) -> Match:
    """The strongest match, or the first refusal if there is none."""
    matches, refusals = [], []
    for attempt in attempts:
        try:
            matches.append(attempt())
        except NoMatch as refusal:
            refusals.append(refusal)
    if not matches:
        raise refusals[0]
    return max(matches, key=lambda match: match.strength)
