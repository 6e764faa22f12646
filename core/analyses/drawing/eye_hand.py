"""The sequence of eye and hand with its keypoints (Fig. 6), and how far the eye leads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.drawing import findings
from gazekin.core.analyses.drawing.charts import backdrop_of, bar_marks, stem
from gazekin.core.analyses.drawing.findings import Finding, Score
from gazekin.core.analyses.drawing.hands import EyeHand, eye_and_hand
from gazekin.core.analyses.drawing.parameters import PAPER_PRESET, Fixations, Pictures
from gazekin.core.analyses.drawing.viewings import selected_fixations, selected_trials
from gazekin.core.analyses.plots import Image, Level, Line, Link, Mark, Plot, Points
from gazekin.core.analyses.result import Figure, Item, Note, Table, Track
from gazekin.core.analyses.selection import Part
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.tier import Tier
from gazekin.core.errors import MissingData
from gazekin.core.methods.eye_hand import best_lead, hand_stops, lead_curve, positions_at
from gazekin.core.methods.maps import inside
from gazekin.core.progress import Progress
from gazekin.core.store.entries import Stimulus, Trial
from gazekin.core.store.surfaces import on_stimulus, stimulus_size

STAGES = 4
COPYING_SHARE = 0.2
"""With this share of fixations beside the original, the hand is taken to work on a canvas there."""
MOST_PEN_POINTS = 3000


@dataclass(frozen=True)
class Parameters(Pictures, Fixations):
    most_lead: float = parameter(1.0, "Longest lead sought", "s", low=0.05, high=10, advanced=True)
    stop_speed: float = parameter(
        0.15,
        "Hand stops below",
        "× brisk speed",
        low=0.01,
        high=0.9,
        help="Brisk is the 90th percentile.",
        advanced=True,
    )
    stop_duration: float = parameter(0.08, "Shortest stop", "s", low=0.05, high=5, advanced=True)


@dataclass(frozen=True, eq=False)
class Episode:
    """A trial, or all the selected time. Fixations, pen and keypoints are rows of (time, x, y)."""

    stimulus: Stimulus | None
    fixations: np.ndarray
    """On the stimulus and in its pixels, if there is one."""
    gaze: np.ndarray
    """Every fixation, in the gaze's own space."""
    pen: np.ndarray
    keypoints: np.ndarray
    switches: int


@dataclass(frozen=True, eq=False)
class Coordination:
    episodes: list[Episode]
    stops: np.ndarray
    """Rows of start, end, x and y."""
    leads: np.ndarray
    distances: np.ndarray
    shared: bool
    copying: bool


def coordination_of(part: Part, parameters: Parameters, progress: Progress) -> Coordination:
    fixations = selected_fixations(part, parameters, progress, pursuit=True)
    both = eye_and_hand(part.session, fixations)
    if not len(fixations):
        raise MissingData("It has no fixations in the selected time.")
    trials = selected_trials(part)
    time = (
        part.intervals & IntervalSet.of((trial.start, trial.end) for trial in trials)
        if trials
        else part.intervals
    )
    if not time.contains(both.hand_times).any():
        raise MissingData("It has no pen trace in the selected time.")
    stops = hand_stops(both.hand_times, both.hand, parameters.stop_speed, parameters.stop_duration)
    stops = stops[time.contains(stops.mean(axis=1))]
    stops = np.column_stack([stops, positions_at(both.hand_times, both.hand, stops.mean(axis=1))])
    gaze = np.column_stack([fixations.middles, both.fixations])
    episodes = [_episode(part, trial, gaze, fixations.xy_px, both, stops) for trial in trials]
    episodes = episodes or [_episode(part, None, gaze, fixations.xy_px, both, stops)]
    on_original, in_all = (sum(len(getattr(each, key)) for each in episodes) for key in ("fixations", "gaze"))
    copying = 0 < on_original <= (1 - COPYING_SHARE) * in_all
    watching = time.contains(both.eye_times)
    if copying:
        original = np.isin(fixations.middles, np.concatenate([each.fixations[:, 0] for each in episodes]))
        watching &= IntervalSet.covering(fixations.starts[~original], fixations.ends[~original]).contains(
            both.eye_times
        )
    eye = np.where(watching[:, None], both.eye, np.nan)
    hand = both.hand if both.shared else _fitted_to(both.hand, time.contains(both.hand_times), eye)
    curve = lead_curve(both.eye_times, eye, both.hand_times, hand, parameters.most_lead)
    return Coordination(episodes, stops, *curve, both.shared, copying)


def _episode(
    part: Part, trial: Trial | None, gaze: np.ndarray, pixels: np.ndarray, both: EyeHand, stops: np.ndarray
) -> Episode:
    session = part.session
    time = part.intervals & IntervalSet.of([(trial.start, trial.end)]) if trial else part.intervals
    rows = time.contains(gaze[:, 0])
    pen = np.column_stack([both.hand_times, np.where(both.down[:, None], both.hand, np.nan)])
    pen = pen[time.contains(both.hand_times)]
    keypoints = np.column_stack([stops[:, :2].mean(axis=1), stops[:, 2:]])
    traces = gaze[rows], pen[:: len(pen) // MOST_PEN_POINTS + 1], keypoints[time.contains(keypoints[:, 0])]
    if trial is None or (size := stimulus_size(session, trial)) is None or np.isnan(pixels[rows]).all():
        return Episode(None, gaze[rows], *traces, 0)
    xy = on_stimulus(session, trial, gaze[rows, 0], pixels[rows])
    on = inside(xy, (round(size[1]), round(size[0])))
    fixations = np.column_stack([gaze[rows, 0], xy])[on]
    return Episode(session.study.stimuli[trial.stimulus], fixations, *traces, int(np.diff(on).sum()))


def _fitted_to(hand: np.ndarray, selected: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """A tablet's positions, given the gaze's mean and spread on each axis."""
    ours, theirs = (points[np.isfinite(points).all(axis=1)] for points in (hand[selected], eye))
    if not len(ours) or not len(theirs):
        return hand
    return (hand - ours.mean(axis=0)) / np.maximum(ours.std(axis=0), 1e-12) * theirs.std(
        axis=0
    ) + theirs.mean(axis=0)


def report(done: Sequence[tuple[Part, Coordination]], parameters: Parameters) -> Iterator[Item | Finding]:
    yield from _sequence_figures(done, parameters.pictures)
    rows = [
        {"session": part.session.name, "subject": part.subject, "group": part.group}
        | {"time_s": part.bounded.starts[0], "lead_s": best_lead(own.leads, own.distances)}
        | {"keypoints": len(own.stops), "switches": sum(episode.switches for episode in own.episodes)}
        for part, own in done
    ]
    definitions = {
        "lead_s": "The delay of the hand that brings it closest to where the eye was. Positive: the eye is ahead.",
        "keypoints": "Stops of the hand.",
        "switches": "Moves of gaze from the picture to beside it (the canvas), or back.",
    }
    table = Table.of_rows("eye_hand", rows, "Eye and hand in each session", definitions=definitions)
    yield from _lead_items(done, table, parameters)
    if any(own.copying for _, own in done):
        yield Note(
            "Where gaze switches between original and canvas, the eye's lead is measured on the canvas."
        )
    if not all(own.shared for _, own in done):
        yield Note("The pen has units of its own, so for the lead it was given the gaze's mean and spread.")
    yield table
    names = ("start_s", "end_s", "x", "y")
    blocks = [
        {"session": part.session.name, **dict(zip(names, own.stops.T, strict=True))} for part, own in done
    ]
    yield Table.of_blocks(
        "keypoints", blocks, "Where the hand stops", definitions={"x": "In the pen's unit, like y."}
    )
    for part, own in done:
        yield Track(
            part.session.name, "tier", Tier.of("keypoints", own.stops[:, 0], own.stops[:, 1], "hand stops")
        )


def _lead_items(
    done: Sequence[tuple[Part, Coordination]], table: Table, parameters: Parameters
) -> Iterator[Item | Finding]:
    found = np.flatnonzero(np.isfinite(table["lead_s"])).tolist()
    if len(found) < len(done):
        yield Note(
            f"In {len(done) - len(found)} of {len(done)} sessions no delay within {parameters.most_lead:g} s brings "
            "the hand closest to the eye, so they have no lead.",
            warning=True,
        )
    curves: list[Mark] = []
    bars: list[Mark] = []
    groups = list(dict.fromkeys(table["group"][found].tolist()))
    for colour, group in enumerate(groups):
        rows = [row for row in found if done[row][0].group == group]
        scores = [
            Score("", 1000 * table["lead_s"][row], Link(done[row][0].session.name, table["time_s"][row]))
            for row in rows
        ]
        low, median, high = np.quantile(findings.values_of(scores), (0.25, 0.5, 0.75))
        ours = f"{median:.0f} ({low:.0f} to {high:.0f})" if len(rows) > 1 else f"{median:.0f}"
        yield Finding(
            "6",
            "Eye's lead (ms), median and quartiles of sessions",
            group,
            ours,
            "the eye leads",
            median,
            len(rows),
        )
        bars += bar_marks(colour, scores, colour)
        for own in (done[row][1] for row in rows):
            relative = own.distances / np.nanmax(own.distances)
            curves.append(
                Line(
                    own.leads,
                    relative,
                    width=0.6,
                    colour=colour,
                    label=group if len(groups) > 1 else "",
                )
            )
    if groups:
        plots = [
            Plot([*curves, Level(0, "x")], "Eye's lead (s)", "Eye-hand distance / its largest"),
            Plot(bars, y_label="Eye's lead (ms)", x_ticks=groups, x_limits=(-0.8, len(groups) - 0.2)),
        ]
        caption = (
            "Each session's lead is the lowest point of its curve. Mean ± SD, with a dot for each session."
        )
        yield Figure("fig06 lead", plots, "How far the eye is ahead of the hand", caption)


def _sequence_figures(done: Sequence[tuple[Part, Coordination]], most: int) -> Iterator[Figure]:
    """The first session on each picture, or the first few sessions where there are no pictures."""
    examples: dict[str, tuple[Part, Episode]] = {}
    for part, own in done:
        for episode in (
            each for each in own.episodes if len(each.fixations) and np.isfinite(each.pen).all(axis=1).any()
        ):
            examples.setdefault(
                stem(episode.stimulus) if episode.stimulus else part.session.name, (part, episode)
            )
    shared = all(own.shared for _, own in done)
    for name, (part, episode) in list(examples.items())[:most]:
        stimulus = episode.stimulus
        image = backdrop_of(part.session.study.picture(stimulus)) if stimulus and stimulus.file else None
        start, end = episode.pen[0, 0], episode.pen[-1, 0]
        stages = [
            _stage(part.session.name, episode, image, start, moment, shared)
            for moment in np.linspace(start, end, STAGES + 1)[1:]
        ]
        caption = (
            f"{part.session.name}. Above, the fixations so far. Below, the pen's trace and its keypoints."
        )
        plots = [eye for eye, _ in stages] + [hand for _, hand in stages]
        yield Figure(f"fig06 sequence {name}", plots, f"Fig. 6: eye and hand on {name}", caption, STAGES)


def _stage(
    session: str, episode: Episode, image: Image | None, start: float, moment: float, shared: bool
) -> tuple[Plot, Plot]:
    fixations, pen, keypoints, gaze = (
        rows[rows[:, 0] <= moment]
        for rows in (episode.fixations, episode.pen, episode.keypoints, episode.gaze)
    )

    def dots(rows: np.ndarray, label: str, colour: int | str, ring: bool) -> Points:
        links = [Link(session, time) for time in rows[:, 0].tolist()]
        return Points(
            rows[:, 1], rows[:, 2], shape="ring" if ring else "dot", label=label, colour=colour, links=links
        )

    def framed(marks: list[Mark], whole: np.ndarray, title: str = "") -> Plot:
        low, high = np.nanmin(whole[:, 1:], axis=0), np.nanmax(whole[:, 1:], axis=0)
        low, high = np.array([low, high]) + np.array([[-0.08], [0.08]]) * ((high - low).max() or 1)
        return Plot(marks, title=title, picture=True, x_limits=(low[0], high[0]), y_limits=(low[1], high[1]))

    title, seen = f"{moment - start:.1f} s", dots(fixations, "fixation", "red", ring=True)
    hand: list[Mark] = [
        Line(pen[:, 1], pen[:, 2], width=1.1, colour="black", label="pen"),
        dots(keypoints, "keypoint", 0, ring=True),
    ]
    hand += [dots(gaze[-1:], "gaze now", "red", ring=False)] if shared else []
    if image:
        return Plot([image, seen], title=title, picture=True), framed(hand, episode.pen)
    same_frame = shared and episode.stimulus is None
    return framed([seen], episode.pen if same_frame else episode.fixations, title), framed(hand, episode.pen)


def _combine(done: list[tuple[Part, Coordination]], parameters: Parameters, progress: Progress) -> list[Item]:
    return findings.reported(report(done, parameters))


ANALYSIS = Analysis(
    "eye-hand",
    "Eye-hand sequence and lead",
    findings.GROUP,
    "Fixations beside the pen's trace as a drawing grows, the keypoints where the hand stops, and how far the "
    "eye runs ahead of the hand.",
    Parameters,
    coordination_of,
    _combine,
    needs=("gaze",),
    presets=PAPER_PRESET,
    methods="The eye's lead was the delay, within ±{most_lead} s, that minimised the mean eye-hand distance. "
    "Keypoints were stops of the hand of at least {stop_duration} s.",
)
