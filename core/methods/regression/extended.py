"""The extended model: networks that learn from all sessions' training frames and from their mirror images.

One network is trained for each inner fold. What they predict for the frames they did not see sets how far their
mean is trusted, each session's own linear correction, the share of its own Exo, and the uncertainty.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazekin.core.methods.cores import side_by_side
from gazekin.core.methods.regression import network
from gazekin.core.methods.regression.features import Description, Feature, mirror
from gazekin.core.methods.regression.folds import INNER_FOLDS, Fold, inner_folds
from gazekin.core.methods.regression.frames import Frames
from gazekin.core.methods.regression.solve import Trainer
from gazekin.core.progress import Progress, silent

POOL_ROWS = 60_000
"""All sessions share this many training frames, so that time and memory do not grow with their number."""

STRIDE_S = 0.1
STRETCHES = 6
CORRECTION_PENALTIES = (1e-4, 1e-2, 0.1, 1.0, 3.0, 10.0, 30.0, 1e6)
MIRRORED_GAZE = np.array([-1, 1], np.float32)

Learner = Callable[[np.ndarray, np.ndarray, np.random.Generator], network.Layers]


@dataclass(frozen=True, eq=False)
class Lesson:
    """Frames of one session to learn from, and those of them on which each inner fold trains and tests."""

    features: np.ndarray
    gaze: np.ndarray
    inner_train: np.ndarray
    inner_test: np.ndarray
    exo: np.ndarray
    """Gaze from the session's own Exo, by the inner fold that tests each frame; NaN where there is none."""


@dataclass(frozen=True, eq=False)
class Sample:
    """An even spread of a session's frames, from which any fold's lesson can be cut."""

    layout: tuple[Feature, ...]
    features: np.ndarray
    gaze: np.ndarray
    masks: np.ndarray
    """Folds (the last is the whole session) × (train, test) × inner folds × rows."""
    exo: np.ndarray
    """Folds × rows × 2."""

    def lesson(self, fold: int = -1) -> Lesson:
        train, test = self.masks[fold]
        rows = test.any(axis=0)
        return Lesson(
            self.features[rows], self.gaze[rows], train[:, rows], test[:, rows], self.exo[fold, rows]
        )


def sample(
    frames: Frames,
    description: Description,
    folds: Sequence[Fold],
    sessions: int,
    exo_trainers: Iterable[Trainer] = (),
) -> Sample:
    """A session's share of the pool. Given Exo's trainer for each fold, its models will be mixed with Exo."""
    usable = description.known & np.isfinite(frames.gaze).all(axis=1)
    rows = np.flatnonzero(usable)
    rows = rows[:: max(round(STRIDE_S * frames.rate_hz), -(-len(rows) * sessions // POOL_ROWS), 1)]
    masks = []
    for fold in (*folds, Fold(((0, len(frames)),), ())):
        inner = inner_folds(fold, usable, frames.rate_hz)
        training = [each.training(len(frames))[rows] for each in inner]
        masks.append([training, [each.testing(len(frames))[rows] for each in inner]])
    gaze = frames.gaze[rows].astype(np.float32)
    exo = np.full((len(masks), *gaze.shape), np.nan, np.float32)
    for number, unseen in enumerate(side_by_side(lambda trainer: trainer.unseen(rows), exo_trainers)):
        exo[number] = unseen
    return Sample(description.layout, description.values[rows], gaze, np.array(masks), exo)


@dataclass(frozen=True, eq=False)
class Scaling:
    """Brings features near ±1, compresses their tails, and gives each row's mirror image."""

    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    width: np.ndarray
    order: np.ndarray
    signs: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, layout: tuple[Feature, ...]) -> Scaling:
        order, signs = mirror(layout, features.mean(axis=0))
        some = features[:: len(features) // 4000 + 1]
        both = np.vstack([some, some[:, order] * signs])
        below, centre, above = np.quantile(both, (0.16, 0.5, 0.84), axis=0).astype(np.float32)
        width = (above - below) / 2 + 0.1 * both.std(axis=0)
        width[width < 1e-7] = np.inf
        return cls(features.min(axis=0), features.max(axis=0), centre, width, order, signs)

    def views(self, features: np.ndarray) -> np.ndarray:
        """As recorded and mirrored (2 × rows × features + 1). The last input tells which: nobody is symmetric."""
        clipped = np.clip(features, self.low, self.high)
        views = np.empty((2, len(features), features.shape[1] + 1), np.float32)
        for view, values, side in zip(
            views, (clipped, clipped[:, self.order] * self.signs), (1, -1), strict=True
        ):
            view[:, :-1] = np.arcsinh((values - self.centre) / self.width)
            view[:, -1] = side
        return views


@dataclass(frozen=True, eq=False)
class Model:
    """Gaze from the body of anybody. `spread` is its RMS error on the inner folds."""

    layout: tuple[Feature, ...]
    scaling: Scaling
    members: tuple[network.Layers, ...]
    mean: np.ndarray
    gain: np.ndarray
    spread: np.ndarray

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.from_views(self.scaling.views(features))

    def over(self, description: Description) -> np.ndarray:
        """Gaze and its standard deviation (frames × 4) for a body that has at least the model's features."""
        columns = [description.layout.index(feature) for feature in self.layout]
        predicted = np.full((len(description.values), 4), np.nan, np.float32)
        known = np.flatnonzero(description.known)
        for rows in np.array_split(known, len(known) // 8192 + 1):
            predicted[rows, :2], predicted[rows, 2:] = (
                self.predict(description.values[rows][:, columns]),
                self.spread,
            )
        return predicted

    def from_views(self, views: np.ndarray) -> np.ndarray:
        return self.mean + self.gain * np.mean([_both_ways(member, views) for member in self.members], axis=0)


@dataclass(frozen=True, eq=False)
class Adapted:
    """The pooled model for one session whose training frames it has seen."""

    model: Model
    gaze_mean: np.ndarray
    pose_mean: np.ndarray
    correction: np.ndarray
    exo_share: np.ndarray
    spread: np.ndarray

    def predict(self, features: np.ndarray, exo: np.ndarray) -> np.ndarray:
        layout = self.model.layout[: features.shape[1]]
        views = self.model.scaling.views(_in_context(features, layout, self.gaze_mean, self.pose_mean))
        pooled = self.gaze_mean + self.model.from_views(views) + views[0] @ self.correction
        return pooled + self.exo_share * np.nan_to_num(exo - pooled)


def fit_portable(
    lessons: Sequence[Lesson],
    layout: tuple[Feature, ...],
    seed: int,
    learner: Learner = network.train_network,
    progress: Progress = silent,
) -> Model:
    """A model that needs no gaze from the session that it is applied to."""
    return _fit(lessons, layout, seed, learner, progress)[0]


def fit_adapted(
    lessons: Sequence[Lesson],
    layout: tuple[Feature, ...],
    seed: int,
    learner: Learner = network.train_network,
) -> list[Adapted]:
    """A model for each session, which also knows that session's mean gaze and mean head pose."""
    means = [(each.gaze.mean(axis=0), each.features[:, _head_poses(layout)].mean(axis=0)) for each in lessons]
    rng = np.random.default_rng(seed)
    centred = [_centred(each, layout, rng) for each in lessons]
    context = [layout[index]._replace(measure="pose from usual") for index in _head_poses(layout)]
    context += [Feature("", "usual gaze", "azimuth", "", -1), Feature("", "usual gaze", "elevation", "", 1)]
    model, inputs, residuals = _fit(centred, (*layout, *context), seed, learner, silent)
    errors = [_after_correction(*each) for each in zip(centred, inputs, residuals, strict=True)]
    best = int(np.argmin(sum(np.mean(each**2, axis=(1, 2)) for each in errors)))
    adapted = []
    for lesson, usual, own, left, error in zip(lessons, means, inputs, residuals, errors, strict=True):
        (correction,) = _ridge(own, left, [CORRECTION_PENALTIES[best]])
        adapted.append(Adapted(model, *usual, correction, *_mixed_with_exo(lesson, error[best])))
    return adapted


def predict_held_out(
    description: Description, folds: Sequence[Fold], models: Sequence[Adapted], exo: np.ndarray
) -> np.ndarray:
    """Gaze and its standard deviation (frames × 4), each frame from the fold that tests it, as is `exo`."""
    predicted = np.full((len(description.values), 4), np.nan, np.float32)
    for fold, model in zip(folds, models, strict=True):
        rows = description.known & fold.testing(len(predicted))
        predicted[rows, :2] = model.predict(description.values[rows], exo[rows])
        predicted[rows, 2:] = model.spread
    return predicted


def _fit(
    lessons: Sequence[Lesson], layout: tuple[Feature, ...], seed: int, learner: Learner, progress: Progress
) -> tuple[Model, list[np.ndarray], list[np.ndarray]]:
    """The model, and for each lesson its scaled inputs and what the inner folds left unexplained."""
    features, gaze = (
        np.vstack([each.features for each in lessons]),
        np.vstack([each.gaze for each in lessons]),
    )
    train, test = (
        np.hstack([each.inner_train for each in lessons]),
        np.hstack([each.inner_test for each in lessons]),
    )
    scaling, mean = Scaling.of(features, layout), gaze.mean(axis=0)
    views, centred, size = scaling.views(features), gaze - mean, np.maximum(gaze.std(axis=0), 1e-6)
    targets = np.stack([centred / size, centred / size * MIRRORED_GAZE])
    rng, members, unseen = np.random.default_rng(seed), [], np.zeros_like(gaze)
    for number in range(INNER_FOLDS):
        progress(number / INNER_FOLDS, "Training the pooled model")
        members.append(
            learner(np.concatenate(views[:, train[number]]), np.concatenate(targets[:, train[number]]), rng)
        )
        unseen[test[number]] = _both_ways(members[-1], views[:, test[number]])
    slope = np.sum(unseen * centred, axis=0) / np.maximum(np.sum(unseen**2, axis=0), 1e-12)
    gain = np.clip(slope, 0, 1.25 * size)
    residuals = centred - gain * unseen
    model = Model(layout, scaling, tuple(members), mean, gain, np.sqrt(np.mean(residuals**2, axis=0)))
    edges = np.cumsum([len(each.gaze) for each in lessons])[:-1]
    return model, np.split(views[0], edges), np.split(residuals, edges)


def _both_ways(member: network.Layers, views: np.ndarray) -> np.ndarray:
    return (network.forward(member, views[0]) + network.forward(member, views[1]) * MIRRORED_GAZE) / 2


def _head_poses(layout: tuple[Feature, ...]) -> list[int]:
    """The poses that come with velocities, which are the head's."""
    return [
        i
        for i, each in enumerate(layout)
        if each.measure == "pose" and each._replace(measure="velocity 0") in layout
    ]


def _centred(lesson: Lesson, layout: tuple[Feature, ...], rng: np.random.Generator) -> Lesson:
    """Each row gets its own bootstrap draw of the session's means, so that they are trusted no more than is due."""
    stretches = np.array_split(np.hstack([lesson.gaze, lesson.features[:, _head_poses(layout)]]), STRETCHES)
    weights = rng.dirichlet(np.ones(STRETCHES), len(lesson.gaze)).astype(np.float32)
    gaze, pose = np.hsplit(weights @ [each.mean(axis=0) for each in stretches], [2])
    return replace(lesson, features=_in_context(lesson.features, layout, gaze, pose), gaze=lesson.gaze - gaze)


def _in_context(
    features: np.ndarray, layout: tuple[Feature, ...], gaze: np.ndarray, pose: np.ndarray
) -> np.ndarray:
    from_usual = features[:, _head_poses(layout)] - pose
    return np.hstack([features, from_usual, np.broadcast_to(gaze, (len(features), 2))])


def _ridge(inputs: np.ndarray, targets: np.ndarray, penalties: Sequence[float]) -> list[np.ndarray]:
    """Weights at each penalty. The last input is 1 on every recorded row, so there is an intercept."""
    wide = inputs.astype(float)
    gram, right = wide.T @ wide / len(wide), wide.T @ targets / len(wide)
    return [np.linalg.solve(gram + penalty * np.eye(len(gram)), right) for penalty in penalties]


def _after_correction(lesson: Lesson, inputs: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """The errors on the inner folds' test frames, penalties × rows × axes."""
    errors = np.zeros((len(CORRECTION_PENALTIES), *residuals.shape))
    for train, test in zip(lesson.inner_train, lesson.inner_test, strict=True):
        weights = _ridge(inputs[train], residuals[train], CORRECTION_PENALTIES)
        errors[:, test] = residuals[test] - inputs[test] @ np.array(weights)
    return errors


def _mixed_with_exo(lesson: Lesson, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each axis, Exo's share by least squares, and the RMS error that is left.

    Exo gets none unless it is the better in every inner fold: a share fitted to one session is mostly noise.
    """
    apart = np.nan_to_num(errors - (lesson.gaze - lesson.exo))
    wins = (lesson.inner_test @ (errors**2 - (errors - apart) ** 2) > 0).all(axis=0)
    share = wins * np.clip(np.sum(errors * apart, axis=0) / np.maximum(np.sum(apart**2, axis=0), 1e-12), 0, 1)
    return share, np.sqrt(np.mean((errors - share * apart) ** 2, axis=0))
