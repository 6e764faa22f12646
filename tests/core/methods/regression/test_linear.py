"""The fast route against direct ones, and the traps of fitting lagged models."""

from dataclasses import replace

import numpy as np
import pytest

from gazekin.core.errors import MissingData
from gazekin.core.methods.regression import rollahead
from gazekin.core.methods.regression.design import Block, Design, moments
from gazekin.core.methods.regression.folds import (
    Fold,
    autocorrelation,
    blocked_folds,
    half_maximum_width,
    inner_folds,
)
from gazekin.core.methods.regression.linear import Settings, cross_validate, settings_design
from gazekin.core.methods.regression.scores import great_circle, paired_t, score
from gazekin.core.methods.regression.solve import trainers
from gazekin.core.methods.regression.sweeps import joint_gains, joint_sweep, lag_sweep

PAPER = Settings(ridge=False, horizon_s=1.0)


def folds_of(frames, count=3, gap_s=1.0):
    return blocked_folds(frames.usable, count, gap_s, 30.0)


def row(gaze, body, t):
    return np.r_[1, gaze[t - 1], gaze[t - 2], body[t - 1], body[t - 2]]


def direct_fit(frames, fold):
    """pinv on the rows that lie wholly in the training frames and have no lost value."""
    training, gaze = fold.training(len(frames)), frames.gaze
    rows = [t for t in range(2, len(frames)) if training[t - 2 : t + 1].all()]
    rows = [t for t in rows if np.isfinite(np.r_[gaze[t], row(gaze, frames.body, t)]).all()]
    return np.linalg.pinv([row(gaze, frames.body, t) for t in rows]) @ gaze[rows]


def stacked(fit):
    return np.vstack([fit.intercept, fit.weights])


def test_the_paper_fit_is_pinv_on_rows_that_span_no_blink_gap_or_fold_edge(varx):
    folds = folds_of(varx)
    for fold, fit in zip(folds, cross_validate(varx, folds, PAPER).fits["autoexo"], strict=True):
        np.testing.assert_allclose(stacked(fit), direct_fit(varx, fold), atol=1e-9)


def test_the_paper_fit_is_statsmodels(wander, frames_of):
    from statsmodels.tsa.api import VAR

    gaze, body = wander(600, 2, seed=3), wander(600, 3)
    design, _ = settings_design(frames_of(gaze, body), PAPER)
    (trainer,) = trainers(design, [Fold(((0, 600),), ())], 30.0, ridge=False)
    theirs = VAR(gaze, exog=np.hstack([np.roll(body, 1, 0), np.roll(body, 2, 0)])).fit(2).params
    np.testing.assert_allclose(
        stacked(trainer.fit()), np.vstack([theirs[:1], theirs[7:], theirs[1:7]]), atol=1e-9
    )


@pytest.mark.parametrize("blind", [False, True])
def test_rollahead_scores_are_those_of_a_plain_loop(varx, blind):
    folds = folds_of(varx)
    found = cross_validate(varx, folds, PAPER, ["autoexo"])
    pairs = {1: [], 2: [], 3: [], 7: [], 30: []}
    for fold in folds:
        weights, (first, stop) = direct_fit(varx, fold), fold.test[0]
        for start in range(first + 2, stop):
            gaze, body = varx.gaze.copy(), varx.body.copy()
            if blind:
                body[start:] = body[start - 1] + 0 * body[start:]
            for t in range(start, min(start + 30, stop)):
                gaze[t] = row(gaze, body, t) @ weights
                pairs.get(t - start + 1, []).append([varx.gaze[t], gaze[t]])
    scores = (found.forecast if blind else found.body_known)["autoexo"]
    for step, listed in pairs.items():
        true, predicted = np.array([pair for pair in listed if np.isfinite(pair).all()]).swapaxes(0, 1)
        errors = predicted - true
        expected = [
            np.abs(errors).mean(axis=0),
            np.sqrt((errors**2).mean(axis=0)),
            1 - (errors**2).mean(axis=0) / true.var(axis=0),
            [np.corrcoef(true[:, axis], predicted[:, axis])[0, 1] ** 2 for axis in (0, 1)],
        ]
        np.testing.assert_allclose(scores[list(found.steps).index(step), :2].T, expected, atol=1e-8)


def test_a_true_forecast_cannot_use_what_the_body_does_after_its_start(wander, frames_of):
    body = wander(1500, 2, memory=0)
    frames = frames_of(np.roll(body, 1, axis=0), body)
    found = cross_validate(frames, folds_of(frames), replace(PAPER, features="both"), ["exo"])
    assert found.body_known["exo"][:, 2, 2].min() > 0.999
    assert found.forecast["exo"][0, 2, 2] > 0.999
    assert found.forecast["exo"][1:, 2, 2].max() < 0.02


def test_velocities_look_backward(wander, frames_of):
    body = wander(1500, 2, memory=0)
    frames = frames_of(body.copy(), body)
    found = cross_validate(frames, folds_of(frames), Settings(features="both", horizon_s=0), ["exo"])
    assert found.body_known["exo"][0, 2, 2] < 0.02


def test_nothing_in_a_test_block_or_its_gaps_reaches_the_fit(varx):
    folds = folds_of(varx)
    untrained = ~folds[1].training(len(varx))[:, None]
    changed = replace(varx, gaze=varx.gaze + 50 * untrained, body=varx.body * (1 + 9 * untrained))
    before, after = (cross_validate(each, folds, Settings()).fits["autoexo"][1] for each in (varx, changed))
    assert before.penalty == after.penalty
    np.testing.assert_allclose(stacked(before), stacked(after), atol=1e-8)


def test_single_precision_moments_are_close_to_the_exact_ones(varx):
    design, _ = settings_design(varx, PAPER)
    sets = [fold.train for fold in folds_of(varx)]
    for rough, exact in zip(moments(design, sets, rough=True), moments(design, sets), strict=True):
        np.testing.assert_allclose(rough.correlation, exact.correlation, atol=1e-5)


def test_subtracting_gram_matrices_gives_the_training_rows_own_moments(varx):
    design, _ = settings_design(varx, PAPER)
    folds = folds_of(varx)
    sets = [fold.train for fold in (*folds, *inner_folds(folds[1], varx.usable, 30.0))]
    for spans, own in zip(sets, moments(design, sets), strict=True):
        rows = design.rows(spans)
        direct = np.hstack([design.matrix(rows), varx.gaze[rows]])
        assert own.count == len(rows)
        np.testing.assert_allclose(own.correlation, np.corrcoef(direct.T), atol=1e-10)
        expected = [direct.mean(axis=0), direct.std(axis=0), direct.min(axis=0), direct.max(axis=0)]
        np.testing.assert_allclose([own.mean, own.scale, own.low, own.high], expected, atol=1e-10)


def test_constant_and_dependent_channels_give_the_shortest_solution(varx, frames_of):
    body = np.column_stack([varx.body, 7 + 0 * varx.body[:, 0], 3 * varx.body[:, 0] - varx.body[:, 1]])
    frames = frames_of(varx.gaze, body)
    folds = folds_of(frames)
    fit = cross_validate(frames, folds, PAPER).fits["autoexo"][0]
    np.testing.assert_allclose(stacked(fit), direct_fit(frames, folds[0]), atol=1e-8)


def test_rotation_with_velocity_is_one_more_lag(varx):
    folds = folds_of(varx)
    both = cross_validate(varx, folds, replace(PAPER, features="both", gaze_lags=3)).body_known["autoexo"]
    longer = cross_validate(varx, folds, replace(PAPER, body_lags=3, gaze_lags=3)).body_known["autoexo"]
    np.testing.assert_allclose(both, longer, atol=1e-5)


def test_a_channel_that_wakes_up_in_the_test_block_does_no_harm_by_default(varx, frames_of, wander):
    sleeping = 1e-3 * wander(900, 1, seed=5)
    sleeping[750:] *= 1e5
    frames = frames_of(varx.gaze, np.hstack([varx.body, sleeping + 0 * varx.body[:, :1]]))
    ours, papers = (cross_validate(frames, folds_of(frames), each) for each in (Settings(horizon_s=0), PAPER))
    assert ours.body_known["exo"][0, 2, 2] > 0.6
    assert papers.body_known["exo"][0, 2, 2] < 0


def test_an_unstable_recursion_is_named_and_not_averaged(wander, frames_of):
    gaze = 0.01 * 1.009 ** np.arange(900)[:, None] * [1, -1] + 1e-5 * wander(900, 2, memory=0)
    frames = frames_of(gaze, wander(900, 1))
    found = cross_validate(frames, folds_of(frames), PAPER, ["auto"])
    assert found.unstable == {"auto": [0, 1, 2]}
    assert np.isfinite(found.body_known["auto"][0]).all() and np.isnan(found.body_known["auto"][1:]).all()


def test_baselines_have_their_known_errors(wander, frames_of):
    frames = frames_of(wander(9000, 2, memory=0.5), wander(9000, 1, seed=1))
    scores = cross_validate(frames, folds_of(frames), PAPER, []).body_known
    r2 = {name: own[:2, 2, 2] for name, own in scores.items()}
    assert r2["mean"] == pytest.approx([0, 0], abs=0.01)
    assert r2["hold"] == pytest.approx([2 * 0.5 - 1, 2 * 0.25 - 1], abs=0.05)
    assert r2["central-bias"] == pytest.approx([-1, -1], abs=0.08)
    assert r2["uniform"].max() < -3


def test_folds_tile_the_recording_and_keep_their_gaps():
    folds = blocked_folds(np.ones(9000, bool), 5, 30, 30.0)
    assert [fold.test for fold in folds] == [((start, start + 1800),) for start in range(0, 9000, 1800)]
    assert folds[2].train == ((0, 2700), (6300, 9000))
    for inner in inner_folds(folds[2], np.ones(9000, bool), 30.0):
        assert not ((inner.training(9000) | inner.testing(9000)) & ~folds[2].training(9000)).any()


def test_too_little_data_and_too_many_inputs_are_refused():
    with pytest.raises(MissingData, match="--gap"):
        blocked_folds(np.ones(1500, bool), 5, 30, 30.0)
    with pytest.raises(MissingData, match=r"Too little data: 3\.0 s"):
        blocked_folds(np.ones(90, bool), 5, 0, 30.0)
    with pytest.raises(MissingData, match="fewer joints"):
        Design(np.zeros((9, 2)), [Block(np.zeros((9, 1001)), (1, 2))])


def test_autocorrelation_width_of_an_ar1_process_with_losses(wander):
    values = wander(200_000, 1)
    values[::50] = np.nan
    width = half_maximum_width(autocorrelation(values, 60)[:, 0], 30.0)
    assert width == pytest.approx(2 * np.log(0.5) / np.log(0.9) / 30, rel=0.04)


def test_great_circle_and_paired_test():
    from scipy.stats import ttest_rel

    first, second = np.array([[0, 0, 10], [0, 60, -5]]), np.array([[90, 180, 10], [30, 60, 5]])
    np.testing.assert_allclose(great_circle(first, second), [90, 60, 10], atol=1e-3)
    a, b = np.array([1, 2, 4, 3.0]), np.array([0, 2.5, 1, 1])
    assert paired_t(a, b) == pytest.approx(tuple(ttest_rel(a, b))[:2])


def test_an_axis_that_never_moves_has_no_r2(wander):
    gaze = wander(300, 2) * [1, 0]
    scores = score(gaze, gaze / 2)
    assert np.isnan(scores[1, 2]) and scores[2, 2] == scores[0, 2]


def test_scored_horizons():
    steps = rollahead.horizon_steps(10, 30)
    assert {1, 2, 6, 15, 30, 60, 150, 300} <= set(steps) and steps.max() == 300
    assert list(rollahead.horizon_steps(0, 30)) == [1]


def test_the_lag_sweep_finds_a_planted_order_and_equals_a_separate_fit(wander, frames_of):
    body = wander(1500, 2, memory=0)
    frames = frames_of(np.roll(body, 4, axis=0) + 0.1 * wander(1500, 2, seed=1), body)
    folds = folds_of(frames)
    swept = lag_sweep(frames, folds, PAPER)
    assert (
        swept["exo", "3"][0, 2, 2]
        < 0.05
        < 0.95
        < min(swept["exo", "4"][0, 2, 2], swept["exo", "log"][0, 2, 2])
    )
    ridge = lag_sweep(frames, folds, Settings())
    assert -0.03 < ridge["exo", "3"][0, 2, 2] < 0.03 and ridge["exo", "15"][0, 2, 2] > 0.95
    # Folds cut 27 frames short leave five lags the rows that 32 have.
    cut = [Fold(*(tuple((a + 27, b) for a, b in spans) for spans in (f.train, f.test))) for f in folds]
    alone = cross_validate(frames, cut, replace(PAPER, gaze_lags=5, body_lags=5)).body_known["autoexo"]
    np.testing.assert_allclose(swept["autoexo", "5"], alone[[0, -1]], atol=1e-4)


def test_joint_sets_and_gains_find_the_joint_that_drives_gaze(wander, frames_of):
    names = [
        "Head_x_deg",
        "Head_z_deg",
        "Spine_x_deg",
        "LeftArm_x_deg",
        "RightKnee_x_deg",
        "LeftThumb1_x_deg",
    ]
    body = wander(2400, 6)
    frames = frames_of(np.roll(body[:, :2], 1, axis=0) + 0.5 * wander(2400, 2, seed=1), body, names)
    folds = folds_of(frames)
    r2 = {key: scores[2, 2] for key, scores in joint_sweep(frames, folds, Settings()).items()}
    assert min(r2[name, "rotation"] for name in ("all", "head", "head-arms", "head-spine-hips")) > 0.7
    assert max(r2[name, "both"] for name in ("arms", "legs", "hands")) < 0.03
    gains = joint_gains(frames, folds, Settings())
    assert min(gains.pop("head")) > 0.7 and np.abs(list(gains.values())).max() < 0.05
