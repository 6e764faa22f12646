"""Models for people whose gaze they have not seen: leaving out a subject, saving a model, and applying one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gazekin.core.analyses.declaration import Analysis, parameter
from gazekin.core.analyses.embodied.inputs import chosen, whole_body
from gazekin.core.analyses.embodied.parameters import EXTENDED, BodyParameters
from gazekin.core.analyses.embodied.pooled import pools
from gazekin.core.analyses.embodied.showing import predicted_track, view_items, view_of
from gazekin.core.analyses.embodied.summaries import (
    AAE,
    BOTH,
    DEFINITIONS,
    MEASURE_LABELS,
    R2,
    by_subject,
    score_columns,
    summary,
)
from gazekin.core.analyses.plots import Line, Mark, Plot
from gazekin.core.analyses.result import Attachment, Figure, Item, Note, Table, Track
from gazekin.core.analyses.selection import Part
from gazekin.core.data.stream import Stream
from gazekin.core.errors import GazekinError, MissingData, ReadError
from gazekin.core.methods.regression import extended, saving
from gazekin.core.methods.regression.features import Description, describe
from gazekin.core.methods.regression.folds import check_enough
from gazekin.core.methods.regression.frames import Frames
from gazekin.core.methods.regression.network import train_linear, train_network
from gazekin.core.methods.regression.scores import score
from gazekin.core.progress import Progress, portion

MODEL_FILE = "body_model.npz"
LABELS = {"mean": "Others' mean", "pooled-linear": "Pooled, linear", "extended": "Extended"}
_PLOTTED_SESSIONS, _PLOTTED_FRAMES = 4, 4000


def check_step(part: Part, parameters: BodyParameters, progress: Progress) -> None:
    """Finds the sessions that can be learned from. They are read again once it is known how many share the pool."""
    frames = chosen(whole_body(part, parameters), parameters)
    check_enough(frames.usable, frames.rate_hz)


def _described(
    part: Part, parameters: BodyParameters, *, with_gaze: bool = True
) -> tuple[Frames, Description]:
    frames = chosen(whole_body(part, parameters, with_gaze=with_gaze), parameters, derived=True)
    return frames, describe(frames)


def _samples(parts: Sequence[Part], parameters: BodyParameters, progress: Progress) -> list[extended.Sample]:
    samples = []
    for number, part in enumerate(parts):
        progress(number / len(parts), f"Reading {part.session.name}")
        samples.append(extended.sample(*_described(part, parameters), (), len(parts)))
    return samples


def leave_one_subject_out(
    done: list[tuple[Part, None]], parameters: BodyParameters, progress: Progress
) -> Iterator[Item]:
    parts = [part for part, _ in done]
    samples = _samples(parts, parameters, portion(progress, 0, 0.1))
    turns = [
        (pool, subject)
        for pool in pools(samples, parts)
        for subject in dict.fromkeys(parts[i].subject for i in pool)
    ]
    scored, views, alone = [], [], []
    for number, (pool, subject) in enumerate(turns):
        stage = portion(progress, 0.1 + 0.9 * number / len(turns), 0.1 + 0.9 * (number + 1) / len(turns))
        lessons = [samples[index].lesson() for index in pool if parts[index].subject != subject]
        if not lessons:
            alone.append(subject)
            continue
        linear, network = (
            extended.fit_portable(lessons, samples[pool[0]].layout, parameters.seed, learner, stage)
            for learner in (train_linear, train_network)
        )
        for part in (parts[index] for index in pool if parts[index].subject == subject):
            frames, description = _described(part, parameters)
            predicted = network.over(description)
            guesses = (np.broadcast_to(network.mean, frames.gaze.shape), linear.over(description), predicted)
            scores = [score(frames.gaze, guess[:, :2], description.known) for guess in guesses]
            scored.append((part, dict(zip(LABELS, scores, strict=True))))
            views.append(view_of(part, frames, predicted, "other subjects"))
    if not scored:
        raise MissingData(
            "Leaving one subject out needs at least two subjects with the same joints. Select more sessions."
        )
    if alone:
        yield Note(
            f"No other subject has the same joints as {', '.join(alone)}, who is left out.", warning=True
        )
    if not all(part.session.subject for part in parts):
        yield Note(
            "Sessions with no subject each count as a subject of their own. If one person has several, set their "
            "subject: until then these scores are too good.",
            warning=True,
        )
    yield from _subject_report(scored)
    yield from view_items(views)


def _subject_report(scored: list[tuple[Part, dict[str, np.ndarray]]]) -> Iterator[Item]:
    ours, mean = (summary(scored, model)[0][BOTH] for model in ("extended", "mean"))
    yield Note(
        f"On a subject it has never seen, the extended model is off by {ours[AAE]:.1f}° (R² {ours[R2]:z.2f}). "
        f"The other subjects' mean gaze is off by {mean[AAE]:.1f}° (R² {mean[R2]:z.2f})."
    )
    subjects = by_subject((part, list(own.values())) for part, own in scored)
    plots = []
    for measure in (AAE, R2):
        lines = [
            Line(
                range(len(LABELS)),
                own[:, BOTH, measure],
                dots=True,
                label=subject if len(subjects) <= 8 else "",
            )
            for subject, own in subjects.items()
        ]
        plots.append(Plot(lines, "", MEASURE_LABELS[measure], x_ticks=list(LABELS.values())))
    yield Figure(
        "subjects_left_out", plots, "Each subject, predicted from the others", "A line is a subject."
    )
    blocks = [
        {"session": part.session.name, "subject": part.subject, "model": model} | score_columns(scores)
        for part, own in scored
        for model, scores in own.items()
    ]
    yield Table.of_blocks("subject_scores", blocks, "Scores on unseen subjects", definitions=DEFINITIONS)


def fit_and_save(
    done: list[tuple[Part, None]], parameters: BodyParameters, progress: Progress
) -> Iterator[Item]:
    parts = [part for part, _ in done]
    samples = _samples(parts, parameters, portion(progress, 0, 0.3))
    pool = max(pools(samples, parts), key=len)
    lessons = [samples[index].lesson() for index in pool]
    model = extended.fit_portable(
        lessons, samples[pool[0]].layout, parameters.seed, progress=portion(progress, 0.3, 1)
    )
    body = parameters.rate, parameters.joint_set, parameters.joints, parameters.absolute_heading
    about = saving.About(saving.FORMAT, *body, len(pool), parts[pool[0]].session.simulated)
    yield Attachment(MODEL_FILE, saving.model_bytes(model, about))
    yield Note(
        f"Export this result to get {MODEL_FILE}. The errors below are from held-out stretches of the same people; "
        '"Leave one subject out" shows what to expect on somebody new.'
    )
    if others := [part.session.name for index, part in enumerate(parts) if index not in pool]:
        yield Note(
            f"Not learned from, as their joints or their source differ: {', '.join(others)}.", warning=True
        )
    columns = {"axis": ["azimuth", "elevation"], "rmse_deg": model.spread, "sessions": [len(pool)] * 2}
    yield Table("model", columns, "The saved model")


@dataclass(frozen=True)
class ApplyParameters:
    model: str = parameter(
        "", "Model file", picks="file", help=f"The {MODEL_FILE} that 'Save a body model' made."
    )


def _loaded(name: str) -> tuple[extended.Model, saving.About]:
    if not name:
        raise GazekinError(f"Choose a model file (--model): the {MODEL_FILE} from 'Save a body model'.")
    path = Path(name)
    try:
        with path.open("rb") as file:
            return saving.read_model(file.read(saving.MOST_BYTES))
    except OSError as error:
        raise ReadError(path, error.strerror or "it cannot be opened", "Check the path.") from error
    except ValueError as error:
        raise ReadError(path, f"it is not a body model: {error}", "Save the model again.") from error


def apply_step(part: Part, parameters: ApplyParameters, progress: Progress) -> Track:
    model, about = _loaded(parameters.model)
    body = BodyParameters(
        about.joint_set, about.joints, rate=about.rate_hz, absolute_heading=about.absolute_heading
    )
    frames, description = _described(part, body, with_gaze=False)
    if lacking := [each for each in model.layout if each not in description.layout]:
        names = dict.fromkeys(f"{each.side} {each.limb}".strip() for each in lacking)
        raise MissingData(
            f"The model needs channels that this body lacks: {', '.join(list(names)[:8])}. It fits only bodies "
            "that were recorded and named like those it learned from."
        )
    predicted = model.over(description)
    predicted[~part.intervals.contains(frames.times)] = np.nan
    return predicted_track(part, frames, predicted, "simulated model" if about.simulated else "saved model")


def apply_report(
    done: list[tuple[Part, Track]], parameters: ApplyParameters, progress: Progress
) -> Iterator[Item]:
    if _loaded(parameters.model)[1].simulated:
        yield Note("This model learned from simulated data, so its gaze is simulated too.", warning=True)
    yield Note("This gaze is predicted from the body, not measured. It is not scored here.")
    blocks, plots = [], []
    for part, track in done:
        yield track
        assert isinstance(track.data, Stream)
        times, values = track.data.times, track.data.values
        columns = dict(
            zip(("azimuth_deg", "elevation_deg", "azimuth_sd_deg", "elevation_sd_deg"), values.T, strict=True)
        )
        blocks.append({"session": part.session.name, "time_s": times} | columns)
        shown = slice(None, None, len(times) // _PLOTTED_FRAMES + 1)
        marks: list[Mark] = [
            Line(times[shown], mean, mean - sd, mean + sd, width=1, label=axis)
            for axis, mean, sd in zip(
                ("Azimuth", "Elevation"), values[shown, :2].T, values[shown, 2:].T, strict=True
            )
        ]
        plots.append(Plot(marks, "Session time (s)", "Predicted gaze (°)", part.session.name))
    yield Figure(
        "predicted_gaze", plots[:_PLOTTED_SESSIONS], "Gaze predicted from the body", "Bands are ±1 SD.", 1
    )
    yield Table.of_blocks("predicted_gaze", blocks, "Predicted gaze in the head frame")


LEAVE_ONE_SUBJECT_OUT = Analysis(
    name="leave-one-subject-out",
    title="Leave one subject out",
    group="Embodied saliency",
    about=(
        "Predicts each subject's gaze from their body with a model that learned only from the other subjects. "
        "This is how well a saved model will do on somebody new."
    ),
    parameters=BodyParameters,
    step=check_step,
    combine=leave_one_subject_out,
    needs=("gaze", "body"),
    methods=f"{EXTENDED}. At {{rate}} Hz, each subject's gaze was predicted by one fitted to all other subjects.",
)

SAVE_MODEL = Analysis(
    name="save-body-model",
    title="Save a body model",
    group="Embodied saliency",
    about="Fits the extended model to all the selected time, as a file that can predict gaze where none was recorded.",
    parameters=BodyParameters,
    step=check_step,
    combine=fit_and_save,
    needs=("gaze", "body"),
    methods=f"{EXTENDED}. It was fitted at {{rate}} Hz to all the selected time.",
)

APPLY_MODEL = Analysis(
    name="apply-body-model",
    title="Apply a body model",
    group="Embodied saliency",
    about="Predicts gaze with a saved model. The recording needs the same joints, and no gaze.",
    parameters=ApplyParameters,
    step=apply_step,
    combine=apply_report,
    needs=("body",),
    methods="Gaze was not measured, but predicted from the body's past by a model fitted beforehand.",
)
