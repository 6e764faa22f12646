"""What the annotation formats have in common: a sheet of tiers, and ways around what a format cannot say."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from gazekin.core.data.recording import Recording
from gazekin.core.data.tier import Tier
from gazekin.core.errors import ReadError
from gazekin.core.formats.base import Candidate, Format
from gazekin.core.methods.lanes import lane_numbers
from gazekin.core.progress import Progress

NO_LABEL = "(no label)"
"""Stands for an empty label in formats where that would mean no annotation."""

Row = tuple[float, float, str, str]
"""Start, end, label and comment."""

_LANE = re.compile(r"(.*) \[(?:points|overlap)(?: \d+)?\]", re.DOTALL)


@dataclass(frozen=True)
class Code:
    """A label that a file's own coding scheme offers on a tier."""

    tier: str
    label: str
    key: str = ""
    colour: str = ""
    point: bool = False


@dataclass(frozen=True)
class Media:
    """A file that the annotations were made on. In a sheet that was read, only its name can be trusted."""

    path: str
    duration_s: float = 0.0
    rate_hz: float = 0.0

    @property
    def name(self) -> str:
        return re.split(r"[/\\]", self.path)[-1]


@dataclass(frozen=True, eq=False)
class Sheet:
    """The annotations of one session.

    With `player_time`, times count from the start of `media`, played in turn.
    """

    name: str
    tiers: tuple[Tier, ...]
    player_time: bool = True
    media: tuple[Media, ...] = ()
    codes: tuple[Code, ...] = ()
    parents: Mapping[str, str] = field(default_factory=dict)
    """For a tier of sub-tasks, the tier whose intervals they lie in."""
    warnings: tuple[str, ...] = ()

    @property
    def end_s(self) -> float:
        return max((float(tier.ends.max()) for tier in self.tiers if len(tier)), default=0.0)


@dataclass(frozen=True)
class SheetFormat:
    """A format of annotations. `write` returns the bytes of a file."""

    name: str
    suffix: str
    recognises: Callable[[Candidate], bool]
    read: Callable[[Path], list[Sheet]]
    write: Callable[[Sheet], bytes] | None = None

    def as_format(self) -> Format:
        """The same reader, for files that are imported as recordings."""

        def read(path: Path, progress: Progress) -> list[Recording]:
            return [
                Recording(
                    s.name, path, self.name, tiers=s.tiers, player_time=s.player_time, warnings=s.warnings
                )
                for s in self.read(path)
            ]

        return Format(self.name, self.recognises, read)


def tier_of(path: Path, name: str, rows: Sequence[Row], coder: str = "") -> Tier:
    """A tier from a file's rows, which must have real times in the right order."""
    starts, ends = (np.array([row[column] for row in rows], float) for column in (0, 1))
    wrong = ~(np.isfinite(starts) & np.isfinite(ends) & (starts <= ends))
    if wrong.any():
        start, end, label, _ = rows[int(wrong.argmax())]
        problem = f"'{label}' on tier '{name}' runs from {start:g} s to {end:g} s"
        raise ReadError(path, problem, "Give it an end that is not before its start.")
    labels, comments = [row[2] for row in rows], [row[3] for row in rows]
    return Tier.of(name, starts, ends, labels, comments=comments, coder=coder)


def milliseconds(seconds: np.ndarray) -> np.ndarray:
    """Rounded up, so that a boundary at the start of a frame stays on that frame."""
    return np.ceil(np.round(seconds * 1000, 3)).astype(np.int64)


def lanes(tier: Tier, mark: str = "overlap", by_label: bool = False) -> list[Tier]:
    """A tier as several without overlaps, named so that `rejoined` can put them together again.

    With `by_label`, only rows of one label have to keep apart.
    """
    number = lane_numbers(tier, by_label)
    base = tier.name.removesuffix(f" [{mark}]")
    return [
        replace(tier.rows(number == lane), name=f"{base} [{mark} {lane + 1}]" if lane else tier.name)
        for lane in range(number.max(initial=0) + 1)
    ]


def rejoined(tiers: Iterable[Tier]) -> tuple[Tier, ...]:
    """Tiers with their lanes put back, and the stand-in for an empty label taken out."""
    whole: dict[str, Tier] = {}
    for tier in tiers:
        lane = _LANE.fullmatch(tier.name)
        name = lane[1] if lane and lane[1] in whole else tier.name
        tier = replace(tier, labels=np.where(tier.labels == NO_LABEL, "", tier.labels))
        whole[name] = whole[name].with_rows(tier) if name in whole else tier
    return tuple(whole.values())
