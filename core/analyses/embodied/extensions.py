"""`extensions`: what each step beyond the paper gains over Exo, on the same held-out frames."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from gazekin.core.analyses.declaration import Analysis
from gazekin.core.analyses.embodied import pooled
from gazekin.core.analyses.embodied.inputs import chosen, prepared
from gazekin.core.analyses.embodied.parameters import EXTENDED, LAGS, METHODS, FitParameters
from gazekin.core.analyses.embodied.showing import mode_track, view_items, view_of
from gazekin.core.analyses.embodied.summaries import (
    AAE,
    BOTH,
    DEFINITIONS,
    R2,
    Scored,
    by_subject,
    keys_of,
    mean_points,
    over_subjects,
    score_columns,
    summary,
)
from gazekin.core.analyses.plots import Level, Line, Mark, Plot, Points
from gazekin.core.analyses.result import Figure, Item, Note, Table
from gazekin.core.analyses.selection import Part
from gazekin.core.errors import MissingData
from gazekin.core.methods.regression import extensions, modes
from gazekin.core.methods.regression.folds import Fold
from gazekin.core.methods.regression.frames import Frames
from gazekin.core.methods.regression.network import train_linear, train_network
from gazekin.core.methods.regression.scores import paired_t, score
from gazekin.core.progress import Progress, portion

LABELS = {
    "time-scales": "Time scales",
    "latencies": "Latency per joint",
    "latencies-non-causal": "Latency, non-causal",
    "modes": "Modes",
    "pooled-linear": "Pooled, linear",
    "extended": "Extended",
}
INVERSE_INPUTS = {"gaze": "Gaze", "arm": "The arm's past", "both": "Both"}


@dataclass(eq=False)
class Extended:
    """One session's part. `scores` holds, for each extension, its own and Exo's on the frames that both predict."""

    exo: np.ndarray
    scores: dict[str, np.ndarray] = field(default_factory=dict)
    latencies: dict[str, np.ndarray] = field(default_factory=dict)
    inverse: dict[tuple[str, float], dict[str, float]] = field(default_factory=dict)
    modes: np.ndarray | None = None
    skipped: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, true: np.ndarray, predicted: np.ndarray) -> None:
        both = np.isfinite(self.exo + predicted).all(axis=1)
        self.scores[name] = np.array([score(true, predicted, both), score(true, self.exo, both)])


Done = list[tuple[Part, Extended]]


def step(part: Part, parameters: FitParameters, progress: Progress) -> Extended:
    return extend(*prepared(part, parameters), parameters, progress)


def extend(whole: Frames, folds: list[Fold], parameters: FitParameters, progress: Progress) -> Extended:
    frames, settings = chosen(whole, parameters), parameters.settings()
    found = Extended(extensions.exo(frames, folds, settings).astype(np.float32))

    def latencies(causal: bool) -> np.ndarray:
        fitted = extensions.with_latencies(frames, folds, settings, causal=causal)
        found.latencies = found.latencies if causal else fitted.seconds
        return fitted.gaze

    def switching() -> np.ndarray:
        head = modes.head_direction(chosen(whole, parameters, derived=True))
        found.modes = modes.observed_modes(frames.gaze, head, frames.rate_hz).astype(np.int8)
        return modes.with_modes(frames, head, folds, settings)

    fits: dict[str, Callable[[], np.ndarray]] = {
        "time-scales": partial(extensions.with_time_scales, frames, folds, settings),
        "latencies": partial(latencies, causal=True),
        "latencies-non-causal": partial(latencies, causal=False),
        "modes": switching,
    }
    for number, (name, fit) in enumerate(fits.items()):
        progress(number / (len(fits) + 1), LABELS[name])
        try:
            found.add(name, frames.gaze, fit())
        except MissingData as reason:
            found.skipped[LABELS[name]] = str(reason)
    progress(len(fits) / (len(fits) + 1), "Inverse model")
    found.inverse = extensions.inverse_models(whole, parameters.folds, parameters.gap)
    if not found.inverse:
        found.skipped["Inverse model"] = "No arm is tracked for long enough."
    return found


def combine(done: Done, parameters: FitParameters, progress: Progress) -> Iterator[Item]:
    views = []
    for (part, found), (frames, _, predicted) in zip(done, pool(done, parameters, progress), strict=True):
        views.append(view_of(part, frames, predicted, "extended"))
        if found.modes is not None:
            yield mode_track(part, frames, found.modes)
    yield from report(done)
    yield from view_items(views)


def pool(
    done: Done, parameters: FitParameters, progress: Progress
) -> Iterator[tuple[Frames, list[Fold], np.ndarray]]:
    """Adds the pooled models' scores to each session's, and gives its frames, folds and extended prediction."""
    parts, stage = [part for part, _ in done], portion(progress, 0, 0.95)
    predictions = pooled.held_out(parts, parameters, stage, (train_linear, train_network))
    for (_, found), (frames, folds, (linear, network)) in zip(done, predictions, strict=True):
        found.add("pooled-linear", frames.gaze, linear[:, :2])
        found.add("extended", frames.gaze, network[:, :2])
        yield frames, folds, network


def report(done: Done) -> Iterator[Item]:
    skipped = [each for _, found in done for each in found.skipped.items()]
    for name, reason in dict.fromkeys(skipped):
        yield Note(f"{name}: left out in {skipped.count((name, reason))} of {len(done)} sessions. {reason}")
    yield from _gains([(part, found.scores) for part, found in done])
    yield from _latencies(done)
    yield from _inverse(done)
    shares = [
        {"session": part.session.name, "mode": label, "share": np.mean(known == mode)}
        for part, found in done
        if found.modes is not None and len(known := found.modes[found.modes != modes.UNKNOWN])
        for mode, label in enumerate(modes.MODES)
    ]
    if shares:
        yield Table.of_rows("mode_shares", shares, "Share of time in each mode")


def _gains(scored: Scored) -> Iterator[Item]:
    names = [name for name in LABELS if name in keys_of(scored)]
    gains = [(part, {name: pair[0] - pair[1] for name, pair in own.items()}) for part, own in scored]
    plots = [
        Plot(
            [Level(0, colour="grey"), *mean_points({"": (gains, names)}, measure)],
            y_label=label,
            x_ticks=[LABELS[name] for name in names],
        )
        for measure, label in ((R2, "R² minus Exo's"), (AAE, "Error minus Exo's (°)"))
    ]
    caption = "Mean and standard error over subjects. The non-causal model reads the body's future."
    yield Figure("extension_gains", plots, "What each extension gains over Exo", caption)
    rows = []
    for name in names:
        means = np.array(list(by_subject((part, own[name]) for part, own in scored if name in own).values()))
        ours, exo = summary(scored, name)[0][:, BOTH]
        rows.append(
            {"extension": name, "causal": name != "latencies-non-causal", "subjects": len(means)}
            | {"aae_deg": ours[AAE], "r2": ours[R2], "exo_aae_deg": exo[AAE], "exo_r2": exo[R2]}
            | {"r2_gain": ours[R2] - exo[R2], "p": paired_t(means[:, 0, BOTH, R2], means[:, 1, BOTH, R2])[1]}
        )
    caption = "Each against Exo on the frames that both predict; p is from a paired t-test on subjects' R²."
    yield Table.of_rows("extension_gains", rows, "Gain of each extension", caption, DEFINITIONS)
    blocks = [
        {"session": part.session.name, "extension": name} | score_columns(pair[0])
        for part, own in scored
        for name, pair in own.items()
    ]
    yield Table.of_blocks("extension_scores", blocks, "Scores by extension", definitions=DEFINITIONS)


def _latencies(done: Done) -> Iterator[Item]:
    rows = [
        {"session": part.session.name, "joint": joint, "latency_ms": 1000 * np.median(seconds)}
        | {"lowest_ms": 1000 * seconds.min(), "highest_ms": 1000 * seconds.max()}
        for part, found in done
        for joint, seconds in found.latencies.items()
    ]
    if not rows:
        return
    caption = "The lag at which a joint best explains gaze; positive where it moves first. Median over folds."
    table = Table.of_rows("latencies", rows, "Latency of each joint", caption)
    joints = list(dict.fromkeys(table.columns["joint"]))
    places = [joints.index(joint) for joint in table.columns["joint"]]
    dots = Points(
        places,
        table["latency_ms"],
        opacity=0.4,
        label="Session",
        links=[table.link(row) for row in range(len(table))],
    )
    medians = [np.median(table["latency_ms"][table["joint"] == joint]) for joint in joints]
    middle = Points(range(len(joints)), medians, size=6, shape="diamond", label="Median", colour="black")
    plot = Plot([Level(0, colour="grey"), dots, middle], "", "Joint ahead of the eyes (ms)", x_ticks=joints)
    yield Figure("latencies", [plot], "Latency of each joint", caption)
    yield table


def _inverse(done: Done) -> Iterator[Item]:
    rows = [
        {"session": part.session.name, "side": side, "horizon_s": horizon}
        | {f"r2_{name}": r2 for name, r2 in own.items()}
        for part, found in done
        for (side, horizon), own in found.inverse.items()
    ]
    if not rows:
        return
    horizons = sorted({horizon for _, found in done for _, horizon in found.inverse})
    marks: list[Mark] = [Level(0, colour="grey")]
    for name, label in INVERSE_INPUTS.items():
        at_each = [
            over_subjects(
                (part, own[name])
                for part, found in done
                for (_, h), own in found.inverse.items()
                if h == horizon
            )
            for horizon in horizons
        ]
        mean, error = np.array(at_each).T
        marks.append(Line(horizons, mean, mean - error, mean + error, dots=True, label=label))
    caption = "The arm's coming movement, predicted from gaze, from its own past, and from both."
    yield Figure(
        "inverse_model", [Plot(marks, "Horizon (s)", "Held-out R²")], "From gaze to the hand", caption
    )
    yield Table.of_rows("inverse_scores", rows, "Scores of the inverse model", caption)


EXTENSIONS = Analysis(
    name="extensions",
    title="Beyond the linear model",
    group="Embodied saliency",
    about=(
        "Adds to Exo, one at a time, what the paper's Discussion asks for: several time scales, a latency for each "
        "joint, and switching modes, which also show as a tier. Then pools the sessions, without and with a "
        "non-linear model, and turns the model round to predict the hand from gaze."
    ),
    parameters=FitParameters,
    step=step,
    combine=combine,
    needs=("gaze", "body"),
    methods=f"{METHODS} {LAGS} Exo was given, in turn, several time scales, a latency for each joint, and switching "
    f"modes. {EXTENDED}, fitted to the training blocks of all sessions.",
)
