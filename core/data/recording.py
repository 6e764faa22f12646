"""What a reader returns: one device's data on that device's clock."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from gazekin.core.data.geometry import Lens, Screen
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier

Box = tuple[float, float, float, float]
"""Left, top, width and height, in pixels."""

VideoRole = Literal["ego", "scene"]


@dataclass(frozen=True, eq=False)
class VideoSource:
    """A video's parts in order, with a capture time for each frame where the device gives them."""

    name: str
    role: VideoRole
    paths: tuple[Path, ...]
    times: np.ndarray | tuple[np.ndarray, ...] | None = None
    """One array over all parts, or one for each."""
    offset_s: float = 0.0
    """Without `times`: the device time of the container's zero."""


@dataclass(frozen=True)
class Showing:
    """A stimulus on show from `start` to `end`. Without a `box` its picture fills the screen."""

    start: float
    end: float
    stimulus: str
    picture: Path | None = None
    box: Box | None = None
    condition: str = ""


@dataclass(frozen=True, eq=False)
class Recording:
    """Times are seconds on one clock whose zero is the start of the recording."""

    name: str
    """The name of its session: the file's name without suffixes, and more where a file holds several."""
    source: Path
    format: str
    streams: tuple[Stream, ...] = ()
    videos: tuple[VideoSource, ...] = ()
    tiers: tuple[Tier, ...] = ()
    trials: tuple[Showing, ...] = ()
    lens: Lens | None = None
    screen: Screen | None = None
    epoch_ns: int | None = None
    """Unix time of the clock's zero, where the device knew it."""
    zero_s: float = 0.0
    """What the device's own counter read at the clock's zero."""
    subject: str = ""
    scenario: str = ""
    condition: str = ""
    simulated: bool = False
    player_time: bool = False
    """Its tiers count a media player's time, so they go through the frame times of the session's video."""
    warnings: tuple[str, ...] = ()
    private: Mapping[str, str] = field(default_factory=dict)
    """Wearer names and serial numbers, which exports leave out unless asked."""

    def __post_init__(self) -> None:
        names = [stream.name for stream in self.streams]
        if len(names) != len(set(names)):
            raise ValueError(f"Recording {self.name!r} has two streams of one name")
