"""Gaze in the pixels of whatever a viewer shows: the egovideo, a stimulus, or an empty field."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses import gaze_signal
from gazekin.core.analyses.fixations import Events, events_of, has_events
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.stream import Stream
from gazekin.core.progress import Progress, silent
from gazekin.core.store.entries import Trial
from gazekin.core.store.session import Session
from gazekin.core.store.surfaces import on_stimulus, stimulus_px_per_deg, stimulus_size

FIELD_DEG = (100, 80)
FIELD_PX_PER_DEG = 10
"""Gaze in degrees that has no picture to lie on is shown in a field of this size and scale."""

_NEAR_S = 0.02  # a lost sample is covered by a neighbour this close, so that the cursor does not flicker
_HEAT_SIDE = 240
_HEAT_SIGMA_SHARE = 0.025  # of the picture's longer side, where the size of a degree is not known


@dataclass(frozen=True, eq=False)
class Scanpath:
    """Fixations in a picture's pixels. `numbers` count from 1."""

    starts: np.ndarray
    ends: np.ndarray
    xy: np.ndarray
    numbers: np.ndarray


@dataclass(frozen=True, eq=False)
class GazeView:
    """With a `trial`, positions are in its stimulus. `events` may be left out until they have been found."""

    session: Session
    events: Events | None = None
    trial: Trial | None = None
    in_degrees: bool = False

    def placed(self, times: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Points in the unit of the session's gaze."""
        if self.in_degrees:
            return self.from_degrees(times, values)
        return self.from_pixels(times, gaze_signal.to_pixels(self.session, values))

    def from_pixels(self, times: np.ndarray, xy: np.ndarray) -> np.ndarray:
        return on_stimulus(self.session, self.trial, times, xy) if self.trial else xy

    def from_degrees(self, times: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        if self.in_degrees:
            return (degrees * (1, -1) + np.divide(FIELD_DEG, 2)) * FIELD_PX_PER_DEG
        geometry = gaze_signal.geometry_of(self.session)
        return self.from_pixels(times, geometry.to_pixels(degrees) if geometry else degrees * np.nan)

    def trail(self, start: float, end: float, most: int = 60) -> np.ndarray:
        """Up to about `most` samples, NaN in blinks and where data is lost or missing."""
        if not (gaze := self.session.gaze):
            return np.empty((0, 2))
        first, last = np.searchsorted(gaze.times, (start, end + 1e-6))
        step = max(1, int((end - start) / gaze.period_s / most)) if len(gaze) > 1 else 1
        rows = np.arange(-(-first // step) * step, last, step)  # the same samples from frame to frame
        xy = self._samples(gaze, rows)
        gaps = np.flatnonzero(np.diff(gaze.times[rows]) > max(3 * step * gaze.period_s, 0.1)) + 1
        return np.insert(xy, gaps, np.nan, axis=0)

    def at(self, time: float) -> np.ndarray | None:
        """Where the eyes were. None in a blink, a gap or lost data."""
        gaze = self.session.gaze
        if not gaze or (nearest := gaze.index_at(time)) is None or self._blinking(np.array([time]))[0]:
            return None
        rows = np.union1d(
            np.arange(*np.searchsorted(gaze.times, (time - _NEAR_S, time + _NEAR_S))), [nearest]
        )
        xy = self._samples(gaze, rows)
        distance = np.where(np.isfinite(xy).all(axis=1), np.abs(gaze.times[rows] - time), np.inf)
        return xy[distance.argmin()] if np.isfinite(distance.min()) else None

    def _samples(self, gaze: Stream, rows: np.ndarray) -> np.ndarray:
        times = gaze.times[rows]
        xy = self.placed(times, np.asarray(gaze.values[rows, :2], float))
        return np.where(self._blinking(times)[:, None], np.nan, xy)

    def _blinking(self, times: np.ndarray) -> np.ndarray:
        if not self.events:
            return np.zeros(len(times), bool)
        rows = np.searchsorted(self.events.starts, times, side="right") - 1
        return (rows >= 0) & (times < self.events.ends[rows]) & (self.events.labels[rows] == "blink")

    def scanpath(self) -> Scanpath:
        """The trial's fixations, or without one the session's."""
        if not self.events:
            return Scanpath(np.empty(0), np.empty(0), np.empty((0, 2)), np.empty(0, int))
        found = self.events.labelled("fixation")
        if self.trial:
            found = found.during(IntervalSet.of([(self.trial.start, self.trial.end)]))
        middles = found.middles
        xy = (
            self.from_degrees(middles, found.xy)
            if self.in_degrees
            else self.from_pixels(middles, found.xy_px)
        )
        return Scanpath(found.starts, found.ends, xy, np.arange(1, len(found) + 1))

    def prediction(self, predicted: Stream, time: float) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """A model's gaze, and rings at one and two standard deviations around it."""
        if (row := predicted.index_at(time)) is None:
            return None
        values = np.asarray(predicted.values[row], float)
        turns = np.linspace(0, 2 * np.pi, 41)
        ring = np.column_stack([np.cos(turns), np.sin(turns)]) * (values[2:4] if len(values) >= 4 else np.nan)
        degrees = values[:2] + np.vstack([np.zeros(2), ring, 2 * ring])
        xy = self.from_degrees(np.full(len(degrees), time), degrees)
        return (xy[0], xy[1:42], xy[42:]) if np.isfinite(xy[0]).all() else None

    def strokes(self) -> tuple[np.ndarray, np.ndarray]:
        """The times and places of a pen on the screen during the trial, NaN while it is lifted."""
        pens = [pen for pen in self.session.streams_of("pen") if (pen.frame, pen.unit) == ("screen", "px")]
        if not (pens and self.trial):
            return np.empty(0), np.empty((0, 2))
        pen = pens[0].window(self.trial.start, self.trial.end)
        xy = self.from_pixels(pen.times, np.asarray(pen.values[:, :2], float))
        down = pen["pressure"] > 0 if "pressure" in pen.channels else np.ones(len(pen), bool)
        return pen.times, np.where(down[:, None], xy, np.nan)


def field_of(session: Session) -> tuple[tuple[float, float], bool] | None:
    """The size of an empty picture to show gaze in, and whether it is the field in degrees."""
    if not has_events(session):
        return None
    if gaze_signal.unit_of(session) == "deg":
        return (FIELD_DEG[0] * FIELD_PX_PER_DEG, FIELD_DEG[1] * FIELD_PX_PER_DEG), True
    if known := gaze_signal.geometry_of(session) or session.screen:
        return known.size, False
    gaze = session.gaze
    xy = gaze.values[:: len(gaze) // 5000 + 1, :2] if gaze else events_of(session, wait=False).xy
    xy = gaze_signal.to_pixels(session, xy)
    xy = xy[np.isfinite(xy).all(axis=1)]
    width, height = np.maximum(np.quantile(xy, 0.99, axis=0) * 1.1, 1).tolist() if len(xy) else (0, 0)
    return ((width, height), False) if width else None


def heat_map(
    session: Session, trial: Trial, pooled: Sequence[Session], progress: Progress = silent
) -> tuple[np.ndarray | None, int]:
    """The density of fixations on a trial's stimulus over several sessions, and how many of those saw it.

    Each fixation is spread over a Gaussian of 1°.
    """
    from gazekin.core.methods.maps import fixation_density

    points, viewers = [np.empty((0, 2))], 0
    for number, other in enumerate(pooled):
        progress(number / len(pooled), other.name)
        trials = [shown for shown in other.trials if shown.stimulus == trial.stimulus]
        if trials and has_events(other):
            events, viewers = events_of(other, wait=False), viewers + 1
            points += [GazeView(other, events, shown).scanpath().xy for shown in trials]
    xy, size = np.vstack(points), stimulus_size(session, trial)
    if size is None or not ((xy >= 0) & (xy < size)).all(axis=1).any():
        return None, viewers
    scale = _HEAT_SIDE / max(size)
    sigma = stimulus_px_per_deg(session, trial) or _HEAT_SIGMA_SHARE * max(size)
    shape = max(1, round(size[1] * scale)), max(1, round(size[0] * scale))
    return fixation_density(xy[np.isfinite(xy).all(axis=1)] * scale, shape, sigma * scale), viewers
