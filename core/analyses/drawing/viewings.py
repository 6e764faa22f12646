"""Who looked where on which picture: what every drawing analysis starts from."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from gazekin.core.analyses.detection import PAPER
from gazekin.core.analyses.drawing.parameters import Fixations
from gazekin.core.analyses.fixations import Events, events_of
from gazekin.core.analyses.plots import Link
from gazekin.core.analyses.selection import Part
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.errors import MissingData
from gazekin.core.methods.maps import inside
from gazekin.core.progress import Progress, silent
from gazekin.core.store.entries import Stimulus, Trial
from gazekin.core.store.study import Study
from gazekin.core.store.surfaces import on_stimulus, stimulus_px_per_deg, stimulus_size

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Viewing:
    """One trial's fixations on its picture, in the picture's pixels. Those beside it are left out."""

    session: str
    subject: str
    group: str
    stimulus: Stimulus
    shape: tuple[int, int]
    px_per_deg: float | None
    starts: np.ndarray
    ends: np.ndarray
    xy: np.ndarray

    def rows(self, rows: np.ndarray) -> Viewing:
        return replace(self, starts=self.starts[rows], ends=self.ends[rows], xy=self.xy[rows])

    @property
    def durations(self) -> np.ndarray:
        return self.ends - self.starts

    @property
    def middles(self) -> np.ndarray:
        return (self.starts + self.ends) / 2

    @property
    def link(self) -> Link:
        return Link(self.session, float(self.middles[0]))

    @property
    def links(self) -> list[Link]:
        return [Link(self.session, time) for time in self.middles.tolist()]

    @property
    def keys(self) -> dict[str, object]:
        """The columns that say whose row of a table this is."""
        who = {"session": self.session, "subject": self.subject, "group": self.group}
        return {**who, "stimulus": self.stimulus.name, "time_s": self.link.time}


@dataclass(frozen=True, eq=False)
class Cohort:
    """All the viewings of a selection."""

    study: Study
    parts: list[Part]
    viewings: list[Viewing]
    _kept: dict[Hashable, Any] = field(default_factory=dict)

    def keep(self, key: Hashable, compute: Callable[[], T]) -> T:
        """What one section computes and another uses again."""
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    @cached_property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(viewing.group for viewing in self.viewings))

    @cached_property
    def by_stimulus(self) -> dict[Stimulus, list[Viewing]]:
        found: dict[Stimulus, list[Viewing]] = {}
        for viewing in self.viewings:
            found.setdefault(viewing.stimulus, []).append(viewing)
        return found

    def pictured(self) -> dict[Stimulus, list[Viewing]]:
        """The stimuli whose picture the study has."""
        found = {stimulus: viewings for stimulus, viewings in self.by_stimulus.items() if stimulus.file}
        if not found:
            raise MissingData("The recordings only name their pictures. Import the image files as well.")
        return found


def by_group(viewings: Iterable[Viewing]) -> dict[str, list[Viewing]]:
    found: dict[str, list[Viewing]] = {}
    for viewing in viewings:
        found.setdefault(viewing.group, []).append(viewing)
    return found


def pooled(viewings: Iterable[Viewing]) -> np.ndarray:
    return np.concatenate([viewing.xy for viewing in viewings])


def usual_scale(scales: Iterable[float | None]) -> float | None:
    """The median of the scales that are known."""
    known = [scale for scale in scales if scale]
    return float(np.median(known)) if known else None


def selected_trials(part: Part) -> list[Trial]:
    return [trial for trial in part.session.trials if part.intervals.overlap(trial.start, trial.end) > 0]


def selected_fixations(
    part: Part, settings: Fixations, progress: Progress = silent, pursuit: bool = False
) -> Events:
    """With `pursuit`, a stretch of following a moving pen counts as one fixation."""
    detector = PAPER if settings.fixations == "paper" else None
    labels = ("fixation", "pursuit") if pursuit else ("fixation",)
    return events_of(part.session, detector, progress=progress).labelled(*labels).during(part.intervals)


def viewings_of(part: Part, settings: Fixations, progress: Progress = silent) -> list[Viewing]:
    """A viewing for each selected trial that has a fixation on its picture."""
    session, fixations = part.session, selected_fixations(part, settings, progress)
    if not len(fixations):
        raise MissingData("It has no fixations in the selected time.")
    if np.isnan(fixations.xy_px).all():
        raise MissingData("Its gaze cannot be placed on a picture. Give the screen's size and distance.")
    viewings = []
    for trial in session.trials:
        if (size := stimulus_size(session, trial)) is None:
            continue
        shape = round(size[1]), round(size[0])
        own = fixations.during(IntervalSet.of([(trial.start, trial.end)]))
        xy = on_stimulus(session, trial, own.middles, own.xy_px)
        if (on := inside(xy, shape)).any():
            who = session.name, part.subject, group_of(part, trial)
            what = session.study.stimuli[trial.stimulus], shape, stimulus_px_per_deg(session, trial)
            viewings.append(Viewing(*who, *what, own.starts[on], own.ends[on], xy[on]))
    if not viewings:
        raise MissingData("None of its selected fixations falls on a stimulus picture.")
    return viewings


def group_of(part: Part, trial: Trial) -> str:
    """The session's group, and the trial's condition where the session has more than one."""
    if trial.condition and part.group == "all":
        return trial.condition
    if trial.condition and len({each.condition for each in part.session.trials}) > 1:
        return f"{part.group}, {trial.condition}"
    return part.group
