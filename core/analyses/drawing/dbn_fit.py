"""The DBN fitted to recorded eye and hand movements, against the same model without its eye-hand links."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.drawing.charts import bar_marks
from gazekin.core.analyses.drawing.findings import GROUP, Score
from gazekin.core.analyses.drawing.hands import eye_and_hand
from gazekin.core.analyses.drawing.network import table_plot
from gazekin.core.analyses.drawing.parameters import Fixations
from gazekin.core.analyses.drawing.viewings import selected_fixations, selected_trials
from gazekin.core.analyses.fixations import Events
from gazekin.core.analyses.plots import Level, Link, Plot
from gazekin.core.analyses.result import Array, Figure, Item, Note, Table
from gazekin.core.analyses.selection import Part
from gazekin.core.errors import MissingData
from gazekin.core.methods.dbn.lines import find_lines
from gazekin.core.methods.dbn.tracing import orientations_at
from gazekin.core.methods.dbn.training import direction_runs, fit_recorded, held_out_log_likelihoods
from gazekin.core.methods.eye_hand import positions_at
from gazekin.core.progress import Progress, portion
from gazekin.core.store.surfaces import on_stimulus, stimulus_px_per_deg

FEWEST_STEPS = 50
DEFINITIONS = {
    "coupled_nats": "Held-out log-likelihood per step, of the densities of both directions per radian.",
    "uncoupled_nats": "The same when eye and hand are separate chains.",
    "gain_nats": "Coupled less uncoupled. Above 0, the links predict data that they were not fitted to.",
}


@dataclass(frozen=True)
class Parameters(Fixations):
    folds: int = parameter(8, "Folds", low=2, high=50, help="Blocks of subjects, or of time for one subject.")
    output_sd: float = parameter(
        22.5,
        "Scatter of directions",
        "°",
        low=5,
        high=45,
        help="σ around each of the 8 states. The paper's 10° leaves gaps between them, where real movements fall.",
    )
    longest_gap: float = parameter(
        0.3, "Longest gap", "s", low=0.01, high=10, help="Between two fixations of a step.", advanced=True
    )
    use_pictures: bool = parameter(
        True,
        "Read orientations from the pictures",
        help="Otherwise the input ue is summed out.",
        advanced=True,
    )


def runs_of(part: Part, parameters: Parameters, progress: Progress) -> list[np.ndarray]:
    fixations = selected_fixations(part, parameters, progress, pursuit=True)
    both = eye_and_hand(part.session, fixations)
    # A step ends with its second fixation, so it holds the saccade and the hand's answer to it.
    hand = positions_at(both.hand_times, both.hand, fixations.ends)
    joined = fixations.starts[1:] - fixations.ends[:-1] <= parameters.longest_gap
    joined &= np.diff(part.intervals.index(fixations.middles)) == 0
    orientations = _orientations(part, fixations) if parameters.use_pictures else np.full(len(fixations), -1)
    if not (runs := direction_runs(both.fixations, hand, orientations, joined)):
        raise MissingData("It has no two fixations in a row in the selected time.")
    if all(np.isnan(run[:, 1]).all() for run in runs):
        raise MissingData("Its hand does not move during the selected fixations.")
    return runs


def _orientations(part: Part, fixations: Events) -> np.ndarray:
    session, found = part.session, np.full(len(fixations), -1)
    for trial in selected_trials(part):
        if (stimulus := session.study.stimuli[trial.stimulus]).file:
            lines = find_lines(session.study.picture(stimulus), stimulus_px_per_deg(session, trial))
            rows = (fixations.middles >= trial.start) & (fixations.middles < trial.end)
            found[rows] = orientations_at(
                lines, on_stimulus(session, trial, fixations.middles[rows], fixations.xy_px[rows])
            )
    return found


def _combine(
    done: list[tuple[Part, list[np.ndarray]]], parameters: Parameters, progress: Progress
) -> Iterator[Item]:
    runs = [run for _, own in done for run in own]
    steps = np.array([len(run) for run in runs])
    if steps.sum() < FEWEST_STEPS or len(runs) < 2:
        raise MissingData(
            f"{steps.sum()} steps in {len(runs)} unbroken runs are too few to fit and test. Select more sessions."
        )
    owners = np.repeat(np.arange(len(done)), [len(own) for _, own in done])
    subjects = list(dict.fromkeys(part.subject for part, _ in done))
    blocks = np.array([subjects.index(part.subject) for part, _ in done])[owners]
    if len(subjects) == 1:
        yield Note(
            "With one subject, the folds are blocks of time, and the result holds for this person only."
        )
        blocks = np.arange(len(runs))
    folds = blocks * min(parameters.folds, blocks.max() + 1) // (blocks.max() + 1)
    sd = float(np.radians(parameters.output_sd))
    coupled, uncoupled = (
        np.bincount(
            owners, held_out_log_likelihoods(runs, folds, sd, links, portion(progress, start, start + 0.45))
        )
        for links, start in ((True, 0), (False, 0.45))
    )
    counts = np.bincount(owners, steps)
    gains = (coupled - uncoupled) / counts
    yield Note(_verdict(gains, (coupled - uncoupled).sum() / counts.sum()))
    totals = {"sessions": len(done), "folds": int(folds.max()) + 1, "steps": int(counts.sum())}
    yield Table.of_rows(
        "dbn_fit_total",
        [totals | _per_step(coupled.sum(), uncoupled.sum(), counts.sum())],
        "All steps",
        definitions=DEFINITIONS,
    )
    model = fit_recorded(runs, sd)
    groups = list(dict.fromkeys(part.group for part, _ in done))
    scores = [
        (part.group, Score(part.subject, gain, Link(part.session.name)))
        for (part, _), gain in zip(done, gains, strict=True)
    ]
    marks = [
        mark
        for x, group in enumerate(groups)
        for mark in bar_marks(x, [s for own, s in scores if own == group], x)
    ]
    plots = [
        Plot(
            [*marks, Level(0)], y_label="Gain from the links (nats a step)", title="Held out", x_ticks=groups
        ),
        table_plot(model.hand[0].mean(axis=1), "Eye", "Hand", "Hand given the eye"),
        table_plot(model.eye[0].mean(axis=0), "Hand before", "Next eye", "Eye given the hand", bar=True),
    ]
    caption = (
        "A dot for each session. The tables are for an unknown orientation, averaged over the other parent."
    )
    yield Figure("dbn fit", plots, "The DBN on recorded eye and hand movements", caption, columns=3)
    columns = {"session": [part.session.name for part, _ in done], "steps": counts.astype(int)}
    yield Table(
        "dbn_fit", columns | _per_step(coupled, uncoupled, counts), "Each session", definitions=DEFINITIONS
    )
    yield from (Array("eye table", model.eye), Array("hand table", model.hand))


def _per_step(coupled: np.ndarray, uncoupled: np.ndarray, steps: np.ndarray) -> dict[str, np.ndarray]:
    return dict(
        zip(DEFINITIONS, (coupled / steps, uncoupled / steps, (coupled - uncoupled) / steps), strict=True)
    )


def _verdict(gains: np.ndarray, pooled: float) -> str:
    text = f"The eye-hand links change the held-out log-likelihood by {pooled:+.3f} nats a step"
    return text + (
        f", and raise it in {np.sum(gains > 0)} of {len(gains)} sessions." if len(gains) > 1 else "."
    )


ANALYSIS = Analysis(
    "dbn-fit",
    "Fit the DBN to eye and hand",
    GROUP,
    "Learns the DBN's tables from recorded saccades and hand movements, and tests on data left out whether "
    "linking eye and hand predicts better than two separate chains.",
    Parameters,
    runs_of,
    _combine,
    needs=("gaze",),
    presets={"paper": {"fixations": "paper", "output_sd": 10.0}},
    methods="A coupled hidden Markov model of eye and hand directions (σ {output_sd}°) was fitted by Baum-Welch "
    "and compared with separate chains by its held-out log-likelihood in up to {folds} blocked folds.",
)
