"""What a study's catalogue holds. Field names are part of the study format: add, but never rename."""

from __future__ import annotations

import math
import uuid
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from gazekin.core.data.clock import ClockMap
from gazekin.core.data.geometry import Lens, Screen
from gazekin.core.data.recording import Box, VideoRole
from gazekin.core.data.skeleton import Skeleton
from gazekin.core.errors import GazekinError

MAX_SESSIONS = 20_000
MAX_RECORDING_S = 7 * 86_400
MAX_TIER_ROWS = 2_000_000
MAX_TEXT = 100_000


def new_id() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One fact of a study, stored as JSON. Use None, not NaN, for a number that is missing.

    `session` and `parent` are the ids of what it belongs to, or empty. It is removed with either of them,
    and follows its parent to another session.
    """

    KIND: ClassVar[str]
    id: str = field(default_factory=new_id)
    session: str = ""
    parent: str = ""


@dataclass(frozen=True, kw_only=True)
class StudySettings(Entry):
    KIND = "settings"
    id: str = "settings"
    screen: Screen | None = None
    """For recordings that do not carry their screen's size and distance."""


@dataclass(frozen=True, kw_only=True)
class Erased(Entry):
    """The ids of sessions that were erased, so that merging a copy does not bring them back."""

    KIND = "erased"
    sessions: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Subject(Entry):
    KIND = "subject"
    name: str
    fields: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class SessionEntry(Entry):
    KIND = "session"
    name: str
    subject: str = ""
    scenario: str = ""
    condition: str = ""
    notes: str = ""

    def __post_init__(self) -> None:
        # It counts as part of its own session, so that a change to it outdates no other.
        object.__setattr__(self, "session", self.id)


@dataclass(frozen=True)
class GazeCorrection:
    """What to add to gaze, in its own unit, at moments on its device's clock. Linear between them."""

    times: tuple[float, ...]
    dx: tuple[float, ...]
    dy: tuple[float, ...]

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(times, self.times, shift) for shift in (self.dx, self.dy)])


@dataclass(frozen=True, kw_only=True)
class Device(Entry):
    """One recording in a session. Its streams, videos, tiers and trials count time on its clock."""

    KIND = "device"
    name: str
    format: str
    source: str
    """The file or folder that it came from, relative to the study where that is possible."""
    fingerprint: str
    start: float
    end: float
    clock: ClockMap = field(default_factory=ClockMap)
    epoch_ns: int | None = None
    zero_s: float = 0.0
    lens: Lens | None = None
    screen: Screen | None = None
    gaze_delay_s: float = 0.0
    """How late its eye data was stamped. That data is shown and analysed this much earlier."""
    correction: GazeCorrection | None = None
    simulated: bool = False
    warnings: tuple[str, ...] = ()
    private: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class StreamEntry(Entry):
    """A device's stream, whose arrays are in the group `group` of the study's file `file`."""

    KIND = "stream"
    name: str
    kind: str
    file: str
    group: str
    channels: tuple[str, ...]
    units: tuple[str, ...]
    frame: str
    samples: int
    skeleton: Skeleton | None = None


@dataclass(frozen=True)
class MediaLink:
    """A file outside the study's care, and how to know it again after it has moved."""

    path: str
    """Relative to the study, so that the two can move together."""
    size: int
    fingerprint: str
    absolute: str = ""
    """For when the study moves alone. Empty for a file inside the study."""


@dataclass(frozen=True, kw_only=True)
class VideoEntry(Entry):
    """A device's video. Its frame times and index are in the group `group` of the study's file `file`."""

    KIND = "video"
    name: str
    role: VideoRole
    parts: tuple[MediaLink, ...]
    file: str
    group: str


@dataclass(frozen=True, kw_only=True)
class TierEntry(Entry):
    """A tier on the clock of its parent, a device."""

    KIND = "tier"
    name: str
    coder: str = ""
    recorded: bool = False
    """Written by the device itself (its fixations, blinks, messages), not coded by a person."""


@dataclass(frozen=True, kw_only=True)
class Annotation(Entry):
    """A row of its parent, a tier, in that tier's device time."""

    KIND = "annotation"
    start: float
    end: float
    label: str = ""
    comment: str = ""
    x: float | None = None
    y: float | None = None

    def __post_init__(self) -> None:
        if not -math.inf < self.start <= self.end < math.inf:
            raise GazekinError(f"An annotation cannot run from {self.start} s to {self.end} s.")
        if len(self.label) > MAX_TEXT or len(self.comment) > MAX_TEXT:
            raise GazekinError(f"A label or comment can have at most {MAX_TEXT:,} characters.")


@dataclass(frozen=True, kw_only=True)
class Stimulus(Entry):
    """A picture shared by the whole study. `file` is empty when a recording only names it."""

    KIND = "stimulus"
    name: str
    file: str = ""
    width: int = 0
    height: int = 0


@dataclass(frozen=True, kw_only=True)
class Trial(Entry):
    """A stimulus on show, on the clock of its parent, a device. Without a `box` it fills the screen."""

    KIND = "trial"
    start: float
    end: float
    stimulus: str
    box: Box | None = None
    condition: str = ""
