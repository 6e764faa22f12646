"""Gaze, hand and pupil, averaged around the moments when a label begins."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gazekin.core.analyses.body import sampled, skeleton_of
from gazekin.core.analyses.coding.looks import GROUP, tier_named
from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.gaze_signal import has_degrees, to_degrees
from gazekin.core.analyses.plots import Level, Line, Mark, Plot
from gazekin.core.analyses.result import Figure, Item, Table
from gazekin.core.analyses.selection import Part
from gazekin.core.data.geometry import to_directions
from gazekin.core.data.stream import Stream
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.methods.kinematics import joint_pose
from gazekin.core.methods.onsets import epochs, from_baseline, mean_rows, speed
from gazekin.core.methods.resample import neighbours
from gazekin.core.methods.statistics import summarise
from gazekin.core.progress import Progress
from gazekin.core.store.session import Session

STEP_S = 0.02
MOST_LAGS = 600
Reader = Callable[[np.ndarray], np.ndarray]
_HANDS = {
    side: re.compile(
        rf"(\w*:)?({side}|{side[0]})[_ .]?(hand|wrist)|(hand|wrist)[_ .]?({side}|{side[0]})", re.I
    )
    for side in ("left", "right")
}


@dataclass(frozen=True)
class OnsetParameters:
    label: str = parameter(
        "", "Label", picks="label", help="Leave it empty for every annotation on the tier."
    )
    tier: str = parameter("", "Tier", picks="tier", help="Leave it empty to look on every tier.")
    before_s: float = parameter(1.0, "Before", "s", low=0, high=600)
    after_s: float = parameter(2.0, "After", "s", low=0.05, high=600)
    channels: tuple[str, ...] = parameter((), "More channels", picks="channel", advanced=True)

    @property
    def lags(self) -> np.ndarray:
        step = max(STEP_S, (self.before_s + self.after_s) / MOST_LAGS)
        return np.arange(-round(self.before_s / step), round(self.after_s / step) + 1) * step


Epochs = dict[tuple[str, str], np.ndarray]
"""Onsets × lags for each signal's name and unit."""


def step(part: Part, parameters: OnsetParameters, progress: Progress) -> Epochs:
    onsets, lags = _onsets(part, parameters), parameters.lags
    found: Epochs = {}
    for name, unit, read in _signals(part.session, parameters, lags[1] - lags[0]):
        progress(0.5, name)
        rows = epochs(read, onsets, lags)
        if np.isfinite(rows).any():
            found[name, unit] = from_baseline(rows, lags) if name == "Pupil change" else rows
    if not found:
        raise MissingData("It has no gaze, hand or pupil data around these onsets.")
    return found


def _onsets(part: Part, parameters: OnsetParameters) -> np.ndarray:
    """Without a tier, the first that has the label: two coders' copies of an onset must not count twice."""
    session, label = part.session, parameters.label.casefold()
    if not (parameters.tier or label):
        raise GazekinError("Choose a label (--label) or a tier (--tier), whose onsets are averaged.")
    for tier in [tier_named(session, parameters.tier)] if parameters.tier else session.tiers.values():
        wanted = np.array([not label or each.casefold() == label for each in tier.labels], bool)
        if len(onsets := tier.starts[wanted & part.intervals.contains(tier.starts)]):
            return onsets
    raise MissingData(f'No "{parameters.label or parameters.tier}" begins in its selected time.')


def _signals(
    session: Session, parameters: OnsetParameters, step_s: float
) -> Iterator[tuple[str, str, Reader]]:
    if (gaze := session.gaze) is not None and len(gaze):
        yield from _gaze_signals(session, gaze, step_s)
    if (body := skeleton_of(session)) and body.skeleton:
        for side, pattern in _HANDS.items():
            joint = next((n for n, name in enumerate(body.skeleton.names) if pattern.fullmatch(name)), None)
            if joint is not None:
                place = partial(_joint_position, body, joint)
                yield f"{side.title()} hand speed", "m/s", partial(speed, place, step_s=step_s)
    for pen in session.streams_of("pen")[:1]:
        yield "Pen speed", f"{pen.unit}/s", partial(speed, partial(_columns, pen, [0, 1]), step_s=step_s)
    if "pupil" in session.streams and len(pupil := session.streams["pupil"]):
        # Each eye's own size differs, so a mean of whichever is seen would jump when one is lost.
        eyes = np.flatnonzero(np.isfinite(pupil.overview[:, 0]).any(axis=0))
        yield (
            "Pupil change",
            pupil.unit,
            lambda times: sampled(pupil, times)[:, eyes].sum(axis=1) / (len(eyes) or np.nan),
        )
    for name in parameters.channels:
        stream, column = _channel(session, name)
        yield name, stream.units[column], partial(_columns, stream, column)


def _gaze_signals(session: Session, gaze: Stream, step_s: float) -> Iterator[tuple[str, str, Reader]]:
    def degrees(times: np.ndarray) -> np.ndarray:
        return to_degrees(session, sampled(gaze, times)[:, :2])

    if not has_degrees(session):
        yield "Gaze x", gaze.unit, partial(_columns, gaze, 0)
        yield "Gaze y", gaze.unit, partial(_columns, gaze, 1)
        return
    yield "Gaze azimuth", "deg", lambda times: degrees(times)[:, 0]
    yield "Gaze elevation", "deg", lambda times: degrees(times)[:, 1]
    yield (
        "Gaze speed",
        "deg/s",
        lambda times: np.degrees(speed(lambda t: to_directions(degrees(t)), times, step_s)),
    )


def _columns(stream: Stream, columns: int | list[int], times: np.ndarray) -> np.ndarray:
    return sampled(stream, times)[:, columns]


def _joint_position(body: Stream, joint: int, times: np.ndarray) -> np.ndarray:
    assert body.skeleton is not None
    before, after, share = neighbours(body.times, times)
    first, second = (joint_pose(body.skeleton, body.values[rows], joint)[0] for rows in (before, after))
    return first + share[:, None] * (second - first)


def _channel(session: Session, name: str) -> tuple[Stream, int]:
    """By its own name, or as `stream: channel`."""
    for key, entry in session.stream_entries.items():
        for column, channel in enumerate(entry.channels):
            if name in (channel, f"{key}: {channel}"):
                return session.streams[key], column
    raise MissingData(f'It has no channel "{name}".')


def combine(
    done: list[tuple[Part, Epochs]], parameters: OnsetParameters, progress: Progress
) -> Iterator[Item]:
    lags, plots, blocks = parameters.lags, [], []
    groups = list(dict.fromkeys(part.group for part, _ in done))
    for signal in dict.fromkeys(signal for _, found in done for signal in found):
        marks: list[Mark] = [Level(0, "x", colour="grey")]
        for number, group in enumerate(groups):
            having = [
                (part.subject, found[signal])
                for part, found in done
                if part.group == group and signal in found
            ]
            if having:
                block = {"signal": signal[0], "unit": signal[1], "group": group, "lag_s": lags} | _average(
                    having
                )
                blocks.append(block)
                label = group if len(groups) > 1 else ""
                marks.append(
                    Line(lags, block["mean"], block["low"], block["high"], label=label, colour=number)
                )
        floor = (0, None) if signal[0].endswith("speed") else None
        axis = f"{signal[0]} ({signal[1]})" if signal[1] else signal[0]
        plots.append(Plot(marks, "Time from onset (s)", axis, x_limits=(lags[0], lags[-1]), y_limits=floor))
    count = sum(len(next(iter(found.values()))) for _, found in done)
    caption = (
        f"{count} onsets. Bands are 95% confidence intervals over subjects, or over onsets for one subject."
    )
    yield Figure("onsets", plots, f"Around the onset of {parameters.label or parameters.tier}", caption)
    definitions = {
        "mean": "The mean of the subjects' means. Pupil change is from each onset's mean up to lag 0.",
        "low": "The lower end of the mean's 95% confidence interval, by Student's t.",
        "high": "Its upper end.",
        "n": "The subjects or onsets, as `over` says, that have data at this lag.",
    }
    yield Table.of_blocks("onsets", blocks, "Averages", definitions=definitions)


def _average(having: list[tuple[str, np.ndarray]]) -> dict[str, Any]:
    subjects = dict.fromkeys(subject for subject, _ in having)
    own = [np.concatenate([rows for name, rows in having if name == subject]) for subject in subjects]
    rows = np.array([mean_rows(each) for each in own]) if len(own) > 1 else own[0]
    mean, half, n = np.array([(s.mean, s.ci95, s.n) for s in map(summarise, rows.T)]).T
    over = "subjects" if len(own) > 1 else "onsets"
    return {"mean": mean, "low": mean - half, "high": mean + half, "n": n.astype(int), "over": over}


ONSETS = Analysis(
    name="onsets",
    title="Averages around an onset",
    group=GROUP,
    about="Gaze, hand speed and pupil size from before to after each start of a label, averaged. "
    "It shows, for example, how long the eyes lead the hand at the start of a reach.",
    parameters=OnsetParameters,
    step=step,
    combine=combine,
    methods="Signals were taken from {before_s} s before to {after_s} s after each onset, and averaged within "
    "and then across subjects. Pupil size is given as the change from its mean before the onset.",
)
