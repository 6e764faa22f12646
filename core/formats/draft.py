"""A recording while it is being read: several sensors' data gathered on one clock."""

from __future__ import annotations

import json
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gazekin.core.data.geometry import Lens, Screen
from gazekin.core.data.recording import Recording, Showing, VideoSource
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import BLINKS, Tier
from gazekin.core.errors import ReadError
from gazekin.core.formats.base import Candidate, Format, bare_name
from gazekin.core.formats.text import read_text
from gazekin.core.formats.timestamps import Timing, absent, put_right
from gazekin.core.progress import Progress, portion

MAX_VALUES = 1_000_000_000
"""The most numbers in one stream: 4 GB, or nine hours of a 60-joint skeleton at 120 Hz."""

LONGEST_LEAD_S = 600.0
"""An event stamped zero, and further than this before the recording, has no real time."""
DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    SyntaxError,
    RecursionError,
    OSError,
    EOFError,
    struct.error,
    zlib.error,
)
"""What parsers raise on a file that is not as its format promises."""


@dataclass
class Draft:
    """Stamps are given as the device wrote them, `per_second` to the second."""

    source: Path
    format: str
    progress: Progress
    per_second: float = 1.0
    zero: float | None = None
    """The stamp at which the recording starts. Left unset, it is the first stream's first."""
    epoch_ns: int | None = None
    """Unix time at `zero`."""
    lens: Lens | None = None
    screen: Screen | None = None
    subject: str = ""
    scenario: str = ""
    simulated: bool = False
    streams: list[Stream] = field(default_factory=list)
    tiers: list[Tier] = field(default_factory=list)
    videos: list[VideoSource] = field(default_factory=list)
    trials: list[Showing] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    private: dict[str, str] = field(default_factory=dict)

    def timing(self, stamps: np.ndarray, name: str) -> Timing:
        timing = put_right(stamps, name, self.per_second, self.zero)
        if len(stamps):
            self.zero = timing.zero
        self.warnings += timing.warnings
        return timing

    def seconds(self, stamps: ArrayLike) -> np.ndarray:
        ticks = np.asarray(stamps)
        if self.zero is None and ticks.size:
            self.zero = np.nanmin(ticks).item()
        return (ticks - (self.zero or 0)) / self.per_second

    def add(self, stream: Stream) -> None:
        if len(stream):
            self.streams.append(stream)

    def find(self, name: str) -> Stream | None:
        return next((stream for stream in self.streams if stream.name == name), None)

    def add_tier(
        self, name: str, starts: ArrayLike, ends: ArrayLike | None, labels: Any, xy: ArrayLike | None = None
    ) -> None:
        """Events between stamps, or at them without `ends`."""
        first = self.seconds(starts)
        last = first if ends is None else self.seconds(ends)
        unstamped = (np.asarray(starts) == 0) & (first < -LONGEST_LEAD_S)
        sound = (first <= last) & ~unstamped
        if not sound.all():
            self.warnings.append(
                f"{name}: {np.sum(~sound)} without a time or ending too early were left out."
            )
        if sound.any():
            texts = np.broadcast_to(np.asarray(labels, object), first.shape)[sound]
            places = None if xy is None else np.asarray(xy)[sound]
            self.tiers.append(Tier.of(name, first[sound], last[sound], texts, xy=places))

    @contextmanager
    def optional(self, name: str) -> Iterator[None]:
        """Read a part that the recording can do without. If it is damaged or yields nothing, say so."""
        before = self._contents()
        self.progress(min(0.9, len(self.streams) / 5), f"Reading {name}")
        try:
            yield
        except FileNotFoundError:
            pass
        except (ReadError, *DAMAGE) as error:
            if not isinstance(error.__cause__, FileNotFoundError):
                self.warnings.append(f"Could not read the {name}: {_reason(error)}")
                return
        if self._contents() == before:
            self.missing.append(name)

    def _contents(self) -> tuple[Any, ...]:
        return len(self.streams), len(self.tiers), len(self.videos), self.lens

    def finish(self) -> Recording:
        """The recording, with gaze masked during blinks and nothing before time zero."""
        if not (self.streams or self.videos or self.tiers):
            problem = " ".join(["It holds no samples.", *self.warnings])
            raise ReadError(self.source, problem, "Check that the whole recording was copied.")
        self._mask_blinks()
        early = min(0.0, *self._starts())
        if early:
            self._delay(-early)
        return Recording(
            bare_name(self.source),
            self.source,
            self.format,
            streams=tuple(self.streams),
            videos=tuple(self.videos),
            tiers=tuple(self.tiers),
            trials=tuple(self.trials),
            lens=self.lens,
            screen=self.screen,
            epoch_ns=None if self.epoch_ns is None else self.epoch_ns + round(early * 1e9),
            zero_s=(self.zero or 0) / self.per_second + early,
            subject=self.subject,
            scenario=self.scenario,
            simulated=self.simulated,
            warnings=(*dict.fromkeys(self.warnings), *absent(self.missing)),
            private={key: str(value) for key, value in self.private.items() if value},
        )

    def _mask_blinks(self) -> None:
        for blinks in (tier.intervals() for tier in self.tiers if tier.name == BLINKS):
            for stream in self.streams:
                if stream.kind in ("gaze", "eye_rays") or stream.name == "pupil":
                    stream.values[blinks.contains(stream.times)] = np.nan

    def _starts(self) -> list[float]:
        starts = [stream.times[0] for stream in self.streams] + [tier.starts[0] for tier in self.tiers]
        starts += [video.offset_s if video.times is None else video.times[0][0] for video in self.videos]
        return [float(start) for start in starts]

    def _delay(self, by: float) -> None:
        self.streams = [replace(stream, times=stream.times + by) for stream in self.streams]
        self.tiers = [tier.retimed(tier.starts + by, tier.ends + by) for tier in self.tiers]
        self.trials = [replace(trial, start=trial.start + by, end=trial.end + by) for trial in self.trials]
        self.videos = [
            replace(video, offset_s=video.offset_s + by)
            if video.times is None
            else replace(video, times=tuple(part + by for part in video.times))
            for video in self.videos
        ]


def declare(
    name: str,
    recognises: Callable[[Candidate], bool],
    fill: Callable[[Draft], None],
    sources: Callable[[Path], Sequence[Path]] = lambda path: (path,),
) -> Format:
    """A format whose reader fills in a draft for each of the `sources` that a path holds."""

    def read_one(path: Path, progress: Progress) -> Recording:
        draft = Draft(path, name, progress)
        try:
            fill(draft)
            return draft.finish()
        except DAMAGE as error:
            problem = f"It cannot be read as {draft.format}: {_reason(error)}"
            raise ReadError(path, problem, "Copy or export it again from its source.") from error

    def read(path: Path, progress: Progress) -> Sequence[Recording]:
        found = sources(path)
        stages = (
            portion(progress, place / len(found), (place + 1) / len(found)) for place in range(len(found))
        )
        return list(map(read_one, found, stages))

    return Format(name, recognises, read)


def check_size(path: Path, values: int) -> None:
    if values > MAX_VALUES:
        raise ReadError(path, f"It holds over {MAX_VALUES:,} numbers", "Export it in several parts.")


def read_json(path: Path, warnings: list[str]) -> dict[str, Any]:
    """A file of settings beside the data. Empty if it is absent, and with a warning if it is damaged."""
    if not path.is_file():
        return {}
    try:
        return dict(json.loads(read_text(path)))
    except (ReadError, *DAMAGE) as error:
        warnings.append(f"Could not read {path.name}: {_reason(error)}")
        return {}


def unix_ns(moment: str) -> int | None:
    """Nanoseconds for an ISO date and time, taken as UTC if it names no zone. None for other text."""
    try:
        parsed = datetime.fromisoformat(moment)
    except ValueError:
        return None
    since = parsed.replace(tzinfo=parsed.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)
    return since // timedelta(microseconds=1) * 1000


def distinct(names: Sequence[str]) -> tuple[str, ...]:
    """The names, with a number after each one that an earlier one has."""
    taken: dict[str, int] = {}
    for name in names:
        numbered = name
        while numbered in taken:
            taken[name] += 1
            numbered = f"{name} {taken[name]}"
        taken[numbered] = 1
    return tuple(taken)


def _reason(error: BaseException) -> str:
    text = f"{error} is missing" if isinstance(error, KeyError) else str(error) or type(error).__name__
    return text[:300].rstrip(".") + "."
