"""Linear fits from moments: Moore-Penrose as in the paper, or ridge chosen by inner blocked folds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazekin.core.errors import MissingData
from gazekin.core.methods.cores import side_by_side
from gazekin.core.methods.regression.design import Design, Moments, moments
from gazekin.core.methods.regression.folds import Fold, inner_folds

PENALTIES = (1e-6, 1e-4, 1e-3, 1e-2, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0)
"""Added to the diagonal of the inputs' correlation matrix."""

FEW_PENALTIES = (30.0, 1.0, 0.03, 1e-4)

LEAST_PENALTY = 1e-8
"""What a Cholesky factor needs on dependent channels."""

LEAST_ROWS = 30
VALIDATION_ROWS = 1200
"""An inner fold is scored on about this many of its rows, evenly spread: neighbours say the same."""


@dataclass(frozen=True, eq=False)
class Fit:
    """`weights` has a row for each column of the design, with zeros for those that were left out."""

    weights: np.ndarray
    intercept: np.ndarray
    penalty: float
    spread: np.ndarray
    """Each target's RMS error: on the inner folds where there were any, or else on the training rows."""

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights + self.intercept


class Trainer:
    """Fits any choice of a design's columns on one fold's training rows."""

    def __init__(
        self, design: Design, fold: Fold, own: Moments, inner: Sequence[tuple[Fold, Moments]]
    ) -> None:
        if own.count < LEAST_ROWS:
            raise MissingData(
                f"Too little data: a fold has {own.count} frames whose lags are free of blinks and gaps, "
                f"and needs {LEAST_ROWS}. Use fewer lags, or select more data."
            )
        self.design, self.fold, self.moments, self._inner = design, fold, own, inner
        self.clips = True

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        """Rows of the design, clipped to the training range unless the paper's fit is asked for."""
        matrix = self.design.matrix(rows)
        return _clipped(matrix, self.moments, self.design) if self.clips else matrix

    def fit(self, columns: np.ndarray | None = None) -> Fit:
        chosen = np.arange(self.design.width) if columns is None else columns
        if not self.clips:
            return moore_penrose(self.moments, self.design, chosen)
        if self.design.free[chosen].all() or not self._validation:
            return self.fit_with(chosen, LEAST_PENALTY if self.design.free[chosen].all() else 1.0)[0]
        errors = np.array([self._errors(chosen, *each) for each in self._validation])
        best = _surest(errors.sum(axis=2))
        (fit,) = self.fit_with(chosen, PENALTIES[best])
        return Fit(fit.weights, fit.intercept, fit.penalty, np.sqrt(errors[:, best].mean(axis=0)))

    def unseen(self, rows: np.ndarray) -> np.ndarray:
        """Training rows as predicted by the inner fold that tests them; NaN where there is none."""
        columns, penalty = np.arange(self.design.width), self.fit().penalty
        predicted = np.full((len(rows), self.design.targets.shape[1]), np.nan)
        for fold, own in self._inner:
            tested = np.isin(rows, self.design.rows(fold.test))
            if own.count >= LEAST_ROWS:
                inner = Trainer(self.design, fold, own, ())
                predicted[tested] = inner.fit_with(columns, penalty)[0].predict(inner.inputs(rows[tested]))
        return predicted

    def fit_with(self, columns: np.ndarray, penalty: float, sizes: Sequence[int] = ()) -> list[Fit]:
        """Fits at a given penalty, on the first so many columns for each of `sizes`, from one factorisation."""
        system, right = _system(self.moments, self.design, columns)
        solutions = _leading(system, right, ~self.design.free[columns] * penalty, sizes or [len(columns)])
        return [
            _unscaled(self.moments, self.design, columns, each, penalty) for each in solutions.swapaxes(0, 1)
        ]

    def fit_nested(self, columns: np.ndarray, sizes: Sequence[int]) -> list[Fit]:
        """The same, with each size's penalty chosen by the inner folds from `FEW_PENALTIES`."""
        if not self.clips or self.design.free[columns].all():
            return self.fit_with(columns, LEAST_PENALTY, sizes)
        errors = np.zeros((len(FEW_PENALTIES), len(sizes)))
        for own, inputs, targets in self._validation:
            system, right = (each.astype(np.float32) for each in _system(own, self.design, columns))
            weights = np.zeros((self.design.width, *errors.shape, targets.shape[1]), np.float32)
            for index, penalty in enumerate(FEW_PENALTIES):
                weights[columns, index] = _leading(system, right, ~self.design.free[columns] * penalty, sizes)
            errors += np.sum((np.tensordot(inputs, weights, 1) - targets[:, None, None]) ** 2, axis=(0, 3))
        best = errors.argmin(axis=0)
        fits: dict[int, Fit] = {}
        for index in set(best):
            chosen = [size for size, its_best in zip(sizes, best, strict=True) if its_best == index]
            fits.update(
                zip(chosen, self.fit_with(columns[: max(chosen)], FEW_PENALTIES[index], chosen), strict=True)
            )
        return [fits[size] for size in sizes]

    @cached_property
    def _validation(self) -> list[tuple[Moments, np.ndarray, np.ndarray]]:
        """Each inner fold's moments, standardised test inputs and centred test targets, in single precision."""
        sets, width = [], self.design.width
        for fold, own in self._inner:
            rows = self.design.rows(fold.test)
            rows = rows[:: len(rows) // VALIDATION_ROWS + 1]
            if len(rows) and own.count >= LEAST_ROWS:
                inputs = _clipped(self.design.matrix(rows), own, self.design)
                inputs -= own.mean[:width]
                inputs /= own.scale[:width]
                targets = self.design.targets[rows] - own.mean[width:]
                sets.append((own, inputs.astype(np.float32), targets.astype(np.float32)))
        return sets

    def _errors(
        self, columns: np.ndarray, own: Moments, inputs: np.ndarray, targets: np.ndarray
    ) -> np.ndarray:
        """Mean squared error, penalties × targets."""
        from scipy.linalg.lapack import dpotrs

        system, right = _system(own, self.design, columns)
        penalised = ~self.design.free[columns]
        weights = np.zeros((self.design.width, len(PENALTIES), targets.shape[1]), np.float32)
        for index, penalty in enumerate(PENALTIES):
            weights[columns, index] = dpotrs(_factor(system, penalised * penalty), right, lower=True)[0]
        errors = inputs @ weights.reshape(len(weights), -1) - np.tile(targets, len(PENALTIES))
        return np.einsum("ij,ij->j", errors, errors, dtype=float).reshape(len(PENALTIES), -1) / len(errors)


def trainers(
    design: Design,
    folds: Sequence[Fold],
    rate_hz: float,
    *,
    ridge: bool = True,
    rough: bool = False,
) -> Iterator[Trainer]:
    """A trainer for each fold. `rough` saves time on a wide design: one inner fold, and single precision."""
    inner = [
        inner_folds(fold, design.usable, rate_hz)[-1 if rough else 0 :]
        if ridge and len(design.rows(fold.train))
        else []
        for fold in folds
    ]
    sets = [each.train for fold, within in zip(folds, inner, strict=True) for each in (fold, *within)]
    found = iter(moments(design, sets, rough=rough and ridge))
    for fold, within in zip(folds, inner, strict=True):
        trainer = Trainer(design, fold, next(found), [(each, next(found)) for each in within])
        trainer.clips = ridge
        yield trainer


def held_out(
    design: Design,
    folds: Sequence[Fold],
    rate_hz: float,
    choices: Sequence[np.ndarray | None] = (None,),
    *,
    ridge: bool = True,
) -> np.ndarray:
    """Each frame's prediction by the fold that tests it (choices of columns × frames × targets); else NaN."""
    predicted = np.full((len(choices), *design.targets.shape), np.nan)

    def predict(trainer: Trainer) -> tuple[np.ndarray, np.ndarray]:
        rows = design.rows(trainer.fold.test)
        return rows, predict_all([trainer.fit(columns) for columns in choices], trainer.inputs(rows))

    for rows, values in side_by_side(predict, trainers(design, folds, rate_hz, ridge=ridge)):
        predicted[:, rows] = values
    return predicted


def predict_all(fits: Sequence[Fit], inputs: np.ndarray) -> np.ndarray:
    """Fits × rows × targets, from one product."""
    products = inputs @ np.hstack([fit.weights for fit in fits]) + np.hstack([fit.intercept for fit in fits])
    return products.reshape(len(inputs), len(fits), len(fits[0].intercept)).swapaxes(0, 1)


def moore_penrose(own: Moments, design: Design, columns: np.ndarray) -> Fit:
    """What `pinv([1, X]) @ y` gives: of all least-squares solutions, the shortest in the inputs' own units."""
    system, right = _system(own, design, columns)
    values, vectors = np.linalg.eigh(system)
    kept = values > 1e-13 * max(values[-1], 1)
    solution = vectors[:, kept] @ (vectors[:, kept].T @ right / values[kept, None])
    fit = _unscaled(own, design, columns, solution, 0.0)
    if kept.all():
        return fit
    idle = vectors[:, ~kept] / own.scale[columns, None]
    basis = np.linalg.qr(np.vstack([-own.mean[columns] @ idle, idle]))[0]
    whole = np.vstack([fit.intercept, fit.weights[columns]])
    whole -= basis @ (basis.T @ whole)
    fit.weights[columns] = whole[1:]
    return Fit(fit.weights, whole[0], 0.0, fit.spread)


def _surest(errors: np.ndarray) -> int:
    """The penalty whose gain over the strongest is largest, less half its standard error over inner folds.

    With so few folds, the least mean error is often luck, and picks a model that is worse than the mean.
    """
    gains = errors[:, -1:] - errors
    return int(np.argmax(gains.mean(axis=0) - gains.std(axis=0) / np.sqrt(max(len(gains) - 1, 1)) / 2))


def _clipped(matrix: np.ndarray, own: Moments, design: Design) -> np.ndarray:
    np.maximum(matrix, np.where(design.free, -np.inf, own.low[: design.width]), out=matrix)
    return np.minimum(matrix, np.where(design.free, np.inf, own.high[: design.width]), out=matrix)


def _system(own: Moments, design: Design, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The normal equations for standardised inputs."""
    rows = own.correlation.take(columns, axis=0)
    return rows.take(columns, axis=1), rows[:, design.width :] * own.scale[design.width :]


def _leading(
    system: np.ndarray, right: np.ndarray, penalties: np.ndarray, sizes: Sequence[int]
) -> np.ndarray:
    """Solutions of the system's leading blocks (columns × sizes × targets), padded with zeros."""
    from scipy.linalg import get_lapack_funcs

    factor, substitute = _factor(system, penalties), get_lapack_funcs("trtrs", [system])
    half = substitute(factor, right, lower=True)[0]
    # Back substitution leaves zeros where the right-hand side ends in zeros.
    cut = half[:, None] * (np.arange(len(half))[:, None] < sizes)[:, :, None]
    return substitute(factor, cut.reshape(len(half), -1), lower=True, trans=1)[0].reshape(cut.shape)


def _factor(system: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    from scipy.linalg import get_lapack_funcs

    cholesky = get_lapack_funcs("potrf", [system])
    for least in (LEAST_PENALTY, 1e-5, 1e-2):
        raised = system.copy()
        raised.flat[:: len(system) + 1] += np.maximum(penalties, least)
        factor, failed = cholesky(raised.T, lower=True, overwrite_a=True, clean=False)
        if not failed:
            return factor
    raise MissingData("The body's channels hold values too large to fit. Check their units.")


def _unscaled(own: Moments, design: Design, columns: np.ndarray, solution: np.ndarray, penalty: float) -> Fit:
    width = design.width
    weights = np.zeros((width, solution.shape[1]))
    weights[columns] = solution / own.scale[columns, None]
    explained = np.sum(solution * own.correlation[columns, width:], axis=0) * own.scale[width:]
    variance = own.scale[width:] ** 2 * own.correlation.diagonal()[width:]
    spread = np.sqrt(np.maximum(variance - explained, 0))
    return Fit(weights, own.mean[width:] - own.mean[:width] @ weights, penalty, spread)
