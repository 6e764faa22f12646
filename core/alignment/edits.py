"""Changing a device's clock. Each function is one edit that can be undone, and the data keeps its own times."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from gazekin.core.alignment import evidence, matching
from gazekin.core.alignment.matching import NothingToMatch
from gazekin.core.analyses.head_turning import NOTABLE_LAG_S
from gazekin.core.data.clock import ClockMap
from gazekin.core.errors import GazekinError
from gazekin.core.methods.sync import Match, NoMatch
from gazekin.core.progress import Progress, portion, silent
from gazekin.core.store.entries import Device, VideoEntry
from gazekin.core.store.session import Session

METHODS = ("auto", *matching.METHODS)
BY_HAND, NUDGED = "by hand", "nudged"
MAX_HAND_DRIFT = 0.05
MAX_GAZE_DELAY = 10.0  # s
_SAME_PLACE = 10.0  # s; a pair this near an earlier one replaces it


@dataclass(frozen=True)
class Outcome:
    """What was found for a device: the fields to change, or none and the reason."""

    device: Device
    text: str
    clock: ClockMap | None = None
    gaze_delay_s: float | None = None
    failed: bool = False

    def __str__(self) -> str:
        return f"{self.device.name}: {self.text}"


def synchronise(
    session: Session,
    method: str = "auto",
    device: Device | str | None = None,
    reference: Device | str | None = None,
    progress: Progress = silent,
) -> list[Outcome]:
    """Align one device, or all, with the reference. One whose signals do not match stays as it was."""
    outcomes = propose(session, method, device, reference, progress)
    apply(session, outcomes)
    return outcomes


def propose(
    session: Session,
    method: str = "auto",
    device: Device | str | None = None,
    reference: Device | str | None = None,
    progress: Progress = silent,
) -> list[Outcome]:
    """What `synchronise` would do. "auto" tries each method in turn, and leaves alone what was set by hand."""
    if method not in METHODS:
        raise GazekinError(f"The method must be one of {', '.join(METHODS)}, not {method!r}.")
    chosen = device_of(session, device) if device else None
    anchor = device_of(session, reference) if reference else default_reference(session, chosen)
    others = [each for each in session.devices if each.id != anchor.id]
    if chosen:
        moving = [each for each in others if each.id == chosen.id]
    else:
        moving = [
            each
            for each in others
            if evidence.has_signals(session, each) or evidence.markers_of(session, each)
        ]
    if method == "eyes" and _eyes_measure_delay(session, moving):
        return [_delay(session, progress)]
    if not moving and method != "auto":
        raise GazekinError(f"{session.name} has no other device to align with {anchor.name}.")
    outcomes = []
    for number, each in enumerate(moving):
        stage = portion(progress, number / len(moving), (number + 1) / len(moving))
        if method == "auto" and not chosen and each.clock.method in (BY_HAND, NUDGED):
            outcomes.append(Outcome(each, "kept as it was set by hand."))
        else:
            outcomes.append(_match(session, method, each, anchor, stage))
    if not reference:
        outcomes = [_through_another(session, method, outcome, outcomes, progress) for outcome in outcomes]
    return outcomes or [_notable_delay(session, progress)]


def apply(session: Session, outcomes: list[Outcome]) -> None:
    with session.study.edit("Synchronise") as edit:
        for outcome in outcomes:
            if outcome.clock is not None:
                edit.change(device_of(session, outcome.device), clock=outcome.clock)
            if outcome.gaze_delay_s is not None:
                edit.change(device_of(session, outcome.device), gaze_delay_s=outcome.gaze_delay_s)


def device_of(session: Session, wanted: Device | str) -> Device:
    """A device as it is now, given as itself or by its name."""
    key = wanted if isinstance(wanted, str) else wanted.id
    found = [device for device in session.devices if key.casefold() in (device.id, device.name.casefold())]
    if len(found) != 1:
        names = ", ".join(
            f"{each.name} ({each.id})" if found else each.name for each in found or session.devices
        )
        problem = "several devices, so give one's id," if found else "no device"
        raise GazekinError(f'{session.name} has {problem} named "{key}". It has: {names}.')
    return found[0]


def default_reference(session: Session, moving: Device | None = None) -> Device:
    """The device that annotations are made against, so that their session times stay too."""
    others = [device for device in session.devices if moving is None or device.id != moving.id]
    return session.main_device if session.main_device in others or not others else others[0]


def _match(session: Session, method: str, device: Device, reference: Device, progress: Progress) -> Outcome:
    refusals = []
    for name in matching.METHODS if method == "auto" else (method,):
        try:
            found = matching.METHODS[name](session, device, reference, progress)
            if method == "auto":
                _check_unasked(name, found, device, reference)
        except GazekinError as refusal:
            if method != "auto" or not isinstance(refusal, NothingToMatch):
                refusals.append(f"{name.capitalize()}: {refusal}" if method == "auto" else str(refusal))
        else:
            summary = f"offset {found.clock.offset_s:+.3f} s, drift {found.clock.drift_ppm:+.0f} ppm"
            return Outcome(device, f"{summary} against {reference.name} ({found.evidence}).", found.clock)
    reason = " ".join(refusals) or f"It shares no markers, sound, motion or timestamps with {reference.name}."
    return Outcome(device, f"unchanged. {reason}", failed=True)


def _check_unasked(method: str, found: Match, device: Device, reference: Device) -> None:
    """Two results cannot be checked, so they count only when the user names their method."""
    if method == "markers" and found.strength < 2:
        raise NoMatch("One marker each proves nothing; choose this method to use them.")
    if method == "timestamps" and None in (device.epoch_ns, reference.epoch_ns):
        raise NothingToMatch("Counters may overlap by chance.")


def _through_another(
    session: Session, method: str, outcome: Outcome, outcomes: list[Outcome], progress: Progress
) -> Outcome:
    """A glove may share markers only with the suit, which has just been aligned with the glasses."""
    for bridge in outcomes if outcome.failed else ():
        if bridge.clock is not None:
            found = _match(session, method, outcome.device, bridge.device, progress)
            if found.clock is not None:
                own = np.array([outcome.device.start, max(outcome.device.end, outcome.device.start + 1)])
                moved = bridge.clock.to_session(bridge.device.clock.to_device(found.clock.to_session(own)))
                clock = replace(found.clock, device=tuple(own.tolist()), session=tuple(moved.tolist()))
                text = f"offset {clock.offset_s:+.3f} s by {clock.method}, through {bridge.device.name}."
                return Outcome(outcome.device, text, clock)
    return outcome


def _eyes_measure_delay(session: Session, moving: list[Device]) -> bool:
    """Between clocks that are already joined, what the eyes find is the tracker's own delay."""
    tracker = session.gaze_device
    heads = [device for device in session.devices if device != tracker and evidence.can_turn(session, device)]
    joined = any(device.clock.method not in ("", "eyes") for device in filter(None, (tracker, *heads)))
    return not moving or not heads or joined


def _delay(session: Session, progress: Progress) -> Outcome:
    device = session.gaze_device or session.main_device
    try:
        delay = matching.gaze_delay(session, progress)
    except NoMatch as refusal:
        return Outcome(device, f"unchanged. {refusal}", failed=True)
    text = f"gaze is stamped {abs(delay.seconds) * 1000:.0f} ms {'late' if delay.seconds > 0 else 'early'}"
    return Outcome(device, f"{text} ({delay.evidence}).", gaze_delay_s=delay.seconds)


def _notable_delay(session: Session, progress: Progress) -> Outcome:
    """For a lone device. A small lag may be the reflex's own, so only a notable one is removed unasked."""
    found = _delay(session, progress)
    if found.gaze_delay_s is None:
        return Outcome(found.device, "there is no other device to align it with, and no gaze lag was found.")
    return (
        found
        if abs(found.gaze_delay_s) > NOTABLE_LAG_S
        else Outcome(found.device, f"unchanged: {found.text}")
    )


def match_moments(
    session: Session, device: Device | str, shown_at: float, belongs_at: float, keep_earlier: bool = False
) -> None:
    """Move what a device shows at one session time to another.

    With `keep_earlier`, moments matched before stay matched, and the clock is stretched between them.
    """
    device = device_of(session, device)
    _check_finite(shown_at, belongs_at)
    own = float(device.clock.to_device(shown_at))
    pairs = [(own, belongs_at)]
    if keep_earlier and device.clock.method == BY_HAND:
        earlier = zip(device.clock.device, device.clock.session, strict=True)
        pairs += [pair for pair in earlier if abs(pair[0] - own) > _SAME_PLACE]
    mine, theirs = zip(*sorted(pairs), strict=True)
    if np.any(np.abs(np.diff(theirs) / np.diff(mine) - 1) > MAX_HAND_DRIFT):
        raise GazekinError(
            "With the earlier pair, this would change the clock's speed by over 5%. Check both."
        )
    _set(session, device, f"Align {device.name} by hand", ClockMap(mine, theirs, BY_HAND))


def nudge(session: Session, device: Device | str, frames: int) -> None:
    """Move a device later by frames of its video, or else of the session's, or else by 10 ms each."""
    device = device_of(session, device)
    videos = session.entries(VideoEntry, device.id) or session.entries(VideoEntry)
    step = 1 / session.video(videos[0]).rate if videos and len(session.video(videos[0])) > 1 else 0.01
    method = BY_HAND if device.clock.method == BY_HAND else NUDGED
    _set(session, device, f"Nudge {device.name}", device.clock.shifted(frames * step, method))


def set_clock(session: Session, device: Device | str, offset_s: float, drift_ppm: float = 0.0) -> None:
    """session time = offset + device time × (1 + drift)."""
    device = device_of(session, device)
    _check_finite(offset_s, drift_ppm)
    if abs(drift_ppm) > MAX_HAND_DRIFT * 1e6:
        raise GazekinError(f"A drift must be within ±{MAX_HAND_DRIFT * 1e6:,.0f} ppm.")
    _set(session, device, f"Set the clock of {device.name}", ClockMap.linear(offset_s, drift_ppm, NUDGED))


def set_gaze_delay(session: Session, seconds: float) -> None:
    if (device := session.gaze_device) is None:
        raise GazekinError(f"{session.name} has no gaze.")
    if not abs(seconds) <= MAX_GAZE_DELAY:
        raise GazekinError(f"A gaze delay must be within ±{MAX_GAZE_DELAY:g} s.")
    with session.study.edit("Set the gaze delay") as edit:
        edit.change(device, gaze_delay_s=seconds)


def reset(session: Session, device: Device | str) -> None:
    """Back to the device's own clock, with no gaze delay."""
    device = device_of(session, device)
    with session.study.edit(f"Reset the clock of {device.name}") as edit:
        edit.change(device, clock=ClockMap(), gaze_delay_s=0.0)


def _set(session: Session, device: Device, title: str, clock: ClockMap) -> None:
    with session.study.edit(title) as edit:
        edit.change(device, clock=clock)


def _check_finite(*numbers: float) -> None:
    if not all(math.isfinite(number) and abs(number) < 1e10 for number in numbers):
        raise GazekinError("Times must be ordinary numbers of seconds.")
