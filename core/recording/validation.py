"""Targets on the participant's screen, and how well gaze met them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gazekin.core.data.geometry import Screen
from gazekin.core.errors import GazekinError
from gazekin.core.methods import checkpoints
from gazekin.core.recording.journal import Shown
from gazekin.core.store.session import Session

SETTLE_SHARE = 0.4
"""The part of a target's time that is left for the eyes to get there."""
_REACH = 0.4  # of the screen's size, from its centre to the outer targets

Spans = Sequence[tuple[Shown, float]]


@dataclass(frozen=True)
class Check:
    """Means over the targets that had gaze, in degrees."""

    name: str
    targets: int
    seen: int = 0
    accuracy: float = math.nan
    worst: float = math.nan
    rms_s2s: float = math.nan
    sd: float = math.nan

    def __str__(self) -> str:
        if not self.seen:
            return f"{self.name}: there was no gaze on the screen to score in degrees."
        missed = f" {self.targets - self.seen} of {self.targets} targets had no gaze." * (
            self.seen < self.targets
        )
        return (
            f"{self.name}: accuracy {self.accuracy:.2f}° (worst {self.worst:.2f}°), "
            f"precision {self.rms_s2s:.2f}° RMS and {self.sd:.2f}° SD.{missed}"
        )


def grid(screen: Screen, count: int, random: np.random.Generator) -> list[tuple[float, float]]:
    """5, 9 or 13 targets: the centre, then the others in random order."""
    corners = [(x, y) for x in (-1, 1) for y in (-1, 1)]
    around = [*corners, (-1, 0), (1, 0), (0, -1), (0, 1), *((x / 2, y / 2) for x, y in corners)]
    places = np.array([(0, 0), *random.permutation(around[: count - 1])])
    return [(x, y) for x, y in np.round((0.5 + _REACH * places) * screen.size).tolist()]


def score(session: Session, name: str, spans: Spans) -> Check:
    """The check of that name, from a live or a stored session."""
    from gazekin.core.analyses.gaze_signal import to_degrees

    own = [(shown, end) for shown, end in spans if shown.target and shown.label == name]
    gaze, screen = session.gaze, session.screen
    if not (_on_screen(session) and gaze and screen and screen.measured):
        return Check(name, len(own))
    scores = []
    for shown, end in own:
        samples = to_degrees(session, gaze.window(*_settled(shown, end)).values[:, :2])
        found = checkpoints.score(samples, screen.to_degrees(np.array(shown.target)))
        if np.isfinite([found.accuracy, found.rms_s2s]).all():
            scores.append((found.accuracy, found.rms_s2s, found.sd))
    if not scores:
        return Check(name, len(own))
    accuracy, rms_s2s, sd = np.mean(scores, axis=0).tolist()
    return Check(name, len(own), len(scores), accuracy, max(scores)[0], rms_s2s, sd)


def store_checkpoints(session: Session, spans: Spans) -> list[Check]:
    """Make each target a checkpoint, from which quality is reported and drift can be corrected."""
    from gazekin.core.analyses.calibration.checkpoints import add_checkpoint, target_at

    for shown, end in spans:
        if shown.target and _on_screen(session):
            with suppress(GazekinError):  # no gaze then, which its check reports
                add_checkpoint(session, *_settled(shown, end), target_at(session, shown.target))
    names = dict.fromkeys(shown.label for shown, _ in spans if shown.target)
    return [score(session, name, spans) for name in names]


def _on_screen(session: Session) -> bool:
    """Glasses give gaze in their own picture, where the target has to be clicked afterwards."""
    return session.gaze is not None and session.gaze.frame not in ("camera", "head")


def _settled(shown: Shown, end: float) -> tuple[float, float]:
    return shown.time + SETTLE_SHARE * (end - shown.time), end
