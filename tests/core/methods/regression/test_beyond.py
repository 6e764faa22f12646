"""The extensions and the extended model, on planted truths."""

import io

import numpy as np
import pytest

from gazekin.core.methods.regression import extended, extensions, modes, network, saving
from gazekin.core.methods.regression.features import describe, mirror, travel_offset
from gazekin.core.methods.regression.folds import blocked_folds
from gazekin.core.methods.regression.frames import running_mean
from gazekin.core.methods.regression.linear import Settings
from gazekin.core.methods.regression.scores import score

HEAD = ["head_yaw_deg", "head_pitch_deg"]


def folds_of(frames, count=3):
    return blocked_folds(frames.usable, count, 2.0, 30.0)


def r2(frames, predicted):
    return score(frames.gaze, predicted[:, :2])[2, 2]


def test_time_scales_find_a_slow_dependence(wander, frames_of):
    body = wander(4000, 2, memory=0.5)
    frames = frames_of(running_mean(np.roll(body, 1, axis=0), 60), body)
    folds = folds_of(frames)
    assert r2(frames, extensions.exo(frames, folds, Settings())) < 0.3
    assert r2(frames, extensions.with_time_scales(frames, folds, Settings())) > 0.9


def test_each_joint_gets_its_own_latency_and_only_the_non_causal_model_reads_ahead(wander, frames_of):
    body = wander(3000, 2, memory=0.5)
    gaze = np.column_stack([np.roll(body[:, 0], 10), np.roll(body[:, 1], -15)])
    frames = frames_of(gaze, body, ["knee_deg", "wrist_deg"])
    causal, free = (
        extensions.with_latencies(frames, folds_of(frames), Settings(), causal=each) for each in (True, False)
    )
    assert free.seconds["knee"] == pytest.approx([1 / 3] * 3) and free.seconds["wrist"] == pytest.approx(
        [-0.5] * 3
    )
    assert r2(frames, free.gaze) > 0.99
    azimuth, elevation, _ = score(gaze, causal.gaze)[:, 2]
    assert azimuth > 0.99 and elevation < 0.02


@pytest.mark.parametrize(("lead", "low", "high"), [(9, 0.9, 1), (-9, -0.05, 0.55)])
def test_gaze_predicts_the_hand_when_it_leads_it(wander, frames_of, lead, low, high):
    gaze = wander(3000, 2, memory=0.5)
    frames = frames_of(gaze, np.roll(gaze, lead, axis=0) / 100, ["rhand_x_m", "rhand_y_m"])
    found = extensions.inverse_models(frames, 3, 2.0)
    assert {side for side, _ in found} == {"right"}
    assert low < found["right", 0.3]["both"] <= high and found["right", 0.3]["arm"] < 0.55


@pytest.mark.parametrize(("head_starts", "mode"), [(1.0, modes.LEADS), (0.65, modes.FOLLOWS)])
def test_modes_of_a_gaze_shift(head_starts, mode):
    times = np.arange(90) / 30
    head = np.outer(np.interp(times, [head_starts, head_starts + 0.5], [0, 30]), [1, 0])
    found = modes.observed_modes(np.outer(times > 1.01, [30, 0]) - head, head, 30.0)
    assert (found[30], found[33], found[70], found[0]) == (
        mode,
        modes.COMPENSATES,
        modes.STEADY,
        modes.UNKNOWN,
    )


def test_switching_beats_one_set_of_weights_where_the_coupling_changes_sign(wander, frames_of):
    fast = (np.arange(4500) // 150 % 2 == 0)[:, None]
    turning = wander(4500, 2, memory=0.97) * np.where(fast, 6, 0.4)
    head = np.cumsum(turning, axis=0) / 30
    frames = frames_of(np.roll(turning * np.where(fast, -0.2, 3), 1, axis=0), head, HEAD)
    folds = folds_of(frames)
    plain = r2(frames, extensions.exo(frames, folds, Settings()))
    assert r2(frames, modes.with_modes(frames, head, folds, Settings())) > plain + 0.15


def test_the_networks_gradients_are_the_losses_slopes():
    rng = np.random.default_rng(0)
    layers = tuple(rng.standard_normal(shape) for shape in ((4, 5), (6, 3), (4, 2)))
    inputs, targets = rng.standard_normal((20, 3)), rng.standard_normal((20, 2))

    def loss():
        from scipy.special import huber

        return huber(network.HUBER, network.forward(layers, inputs) - targets).sum() / 20

    for layer, slope in zip(
        layers, network.gradients(layers, inputs, targets, np.ones((20, 5))), strict=True
    ):
        for index in np.ndindex(layer.shape):
            before = loss()
            layer[index] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(slope[index], abs=1e-4)


def test_travel_offset_is_its_recursion(wander):
    angles, offset = wander(200, 2), np.zeros(2)
    for step in np.diff(angles, axis=0):
        offset = np.exp(-np.linalg.norm(step) / 30) * (offset + step)
    np.testing.assert_allclose(travel_offset(angles, 30)[-1], offset)


def test_features_read_only_the_past_and_mirror_as_the_body_does(wander, frames_of):
    names = [*HEAD, "lhand_x_m", "lhand_y_m", "rhand_x_m", "rhand_y_m"]
    body, gaze = wander(300, 6) + np.array([0, 0, -30, -40, 30, -40]), np.zeros((300, 2))
    own = describe(frames_of(gaze, body, names))
    changed = describe(frames_of(gaze + 5, body + 9 * (np.arange(300) >= 200)[:, None], names))
    np.testing.assert_array_equal(own.values[:201], changed.values[:201])
    order, signs = mirror(own.layout, np.nanmean(own.values, axis=0))
    mirrored = describe(frames_of(gaze, body[:, [0, 1, 4, 5, 2, 3]] * [-1, 1, -1, 1, -1, 1], names))
    np.testing.assert_allclose(own.values[:, order] * signs, mirrored.values, atol=1e-4)


def held_out(sessions):
    folds = [folds_of(frames, 2) for frames in sessions]
    described = [describe(frames) for frames in sessions]
    samples = [extended.sample(*each, len(sessions)) for each in zip(sessions, described, folds, strict=True)]
    models = [
        extended.fit_adapted([each.lesson(fold) for each in samples], samples[0].layout, 0) for fold in (0, 1)
    ]
    no_exo = np.full_like(sessions[0].gaze, np.nan)
    return extended.predict_held_out(described[0], folds[0], [each[0] for each in models], no_exo)


@pytest.fixture
def bent(wander, frames_of):
    """Sessions whose gaze is no linear function of the head, each with its own offset."""

    def make(seed):
        body = wander(3000, 2, seed)
        yaw, pitch = np.roll(body, 1, axis=0).T
        gaze = np.column_stack([yaw * np.sign(pitch), 2 * np.abs(pitch)]) + 0.2 * wander(3000, 2, seed + 9, 0)
        return frames_of(gaze + 4 * seed, body, HEAD)

    return [make(seed) for seed in range(3)]


def test_the_extended_model_learns_what_exo_cannot_and_never_sees_its_test_gaze(bent):
    predicted = held_out(bent)
    assert (
        r2(bent[0], predicted)
        > 0.7
        > 0.1
        > r2(bent[0], extensions.exo(bent[0], folds_of(bent[0]), Settings()))
    )
    within = np.abs(predicted[1:, :2] - bent[0].gaze[1:]) < 2 * predicted[1:, 2:]
    assert 0.9 < within.mean() < 0.995
    for frames in bent:
        frames.gaze[:1500] *= -3
    np.testing.assert_array_equal(held_out(bent)[:1500], predicted[:1500])


def test_the_pool_does_not_grow_with_the_number_of_sessions(bent):
    rows = len(extended.sample(bent[0], describe(bent[0]), (), 500).gaze)
    assert 0.9 * extended.POOL_ROWS < 500 * rows <= extended.POOL_ROWS


def test_a_saved_model_predicts_the_same_and_a_pickle_in_its_place_is_refused(bent):
    description = describe(bent[0])
    model = extended.fit_portable(
        [extended.sample(bent[0], description, (), 1).lesson()], description.layout, 0
    )
    about = saving.About(saving.FORMAT, 30.0, "all", (), False, 1, False)
    content = saving.model_bytes(model, about)
    loaded, its_about = saving.read_model(content)
    assert its_about == about
    np.testing.assert_array_equal(loaded.over(description), model.over(description))
    with_objects = io.BytesIO()
    np.savez(with_objects, **dict(np.load(io.BytesIO(content))) | {"mean": np.array([{}, {}], object)})
    for bad in (with_objects.getvalue(), content[:2000], b"time_s,x\n"):
        with pytest.raises(ValueError):
            saving.read_model(bad)
