"""What every live source has in common."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from gazekin.core.data.geometry import Lens, Screen
from gazekin.core.data.recording import VideoRole
from gazekin.core.data.skeleton import Skeleton
from gazekin.core.data.stream import Stream
from gazekin.core.errors import GazekinError
from gazekin.core.formats.tables import Mapping

POLL_S = 0.02
"""How long a source waits before it looks for new samples."""

host_time = time.perf_counter
"""This machine's clock, which every source is brought onto."""


class SourceLost(GazekinError):
    """A source cannot be reached. During a recording it is tried again until it returns."""


@dataclass(frozen=True)
class Channel:
    """`type` and `eye` are as in the XDF conventions for gaze."""

    label: str
    unit: str = ""
    type: str = ""
    eye: str = ""


@dataclass(frozen=True)
class Layout:
    """For samples that are laid out as a stream of this name and kind already."""

    name: str
    kind: str
    frame: str = ""
    skeleton: Skeleton | None = None
    lens: Lens | None = None
    screen: Screen | None = None


@dataclass(frozen=True)
class Film:
    """For a source whose samples are pictures."""

    role: VideoRole
    size: tuple[int, int]
    sound_rate: int | None = None


@dataclass(frozen=True)
class Description:
    """All that is needed to make sense of a source's samples later, with the source gone."""

    channels: tuple[Channel, ...]
    rate_hz: float = 0.0
    """As stated. Zero is irregular."""
    type: str = ""
    wide: bool = False
    """Its values need 64 bits."""
    text: bool = False
    """Its samples are markers."""
    layout: Layout | None = None
    mapping: Mapping | None = None
    film: Film | None = None
    replays: str = ""
    """The stored session that it plays back."""
    may_rest: bool = False
    """Values that stay the same are no fault."""

    @property
    def row(self) -> np.dtype:
        """A sample in the journal: the source's own stamp, and when it got here on this machine's clock."""
        values = ("values", "<f8" if self.wide else "<f4", (len(self.channels),))
        return np.dtype([("stamp", "<f8"), ("arrival", "<f8"), values])


@dataclass(frozen=True, eq=False)
class Chunk:
    """`values` is samples × channels, or a text for each marker. A film's chunk is one RGB picture."""

    stamps: np.ndarray
    values: np.ndarray
    picture: np.ndarray | None = None
    sound: np.ndarray | None = None
    gathered_s: float = 0.0
    """How long after its last stamp the chunk could be complete at the earliest."""


class Source(ABC):
    """Used by one thread at a time. It may be opened again after it was lost and closed."""

    name: str

    @abstractmethod
    def open(self) -> Description:
        """Connect, or raise `SourceLost`."""

    @abstractmethod
    def read(self) -> Chunk | None:
        """What has come since the last call, after a short wait. Raises `SourceLost`."""

    def offset(self) -> float | None:
        """What to add to a stamp to get `host_time`. None leaves that to the times of arrival."""
        return 0.0

    def rest(self) -> Chunk | None:
        """What is still waiting when the recording ends."""
        return None

    def close(self) -> None:  # noqa: B027
        """Let go of the device."""


def describe(stream: Stream, lens: Lens | None = None, screen: Screen | None = None) -> Description:
    """For sending a stored stream's samples as they are."""
    return Description(
        tuple(map(Channel, stream.channels, stream.units)),
        stream.rate_hz if len(stream) > 1 else 0.0,
        stream.kind,
        wide=stream.values.dtype == np.float64,
        layout=Layout(stream.name, stream.kind, stream.frame, stream.skeleton, lens, screen),
    )
