import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from gazekin.core.methods import readout

TRUTH = np.array([1.0, -0.5, 0.0, 0.25], np.float32)


def planted(pictures, fixations, grid=(6, 8), weights=TRUTH, seed=0):
    rng, examples = np.random.default_rng(seed), []
    for _ in range(pictures):
        features = rng.normal(size=(*grid, len(weights))).astype(np.float32)
        chance = np.exp(features @ weights, dtype=float).ravel()
        examples.append(
            readout.Example(features, rng.multinomial(fixations, chance / chance.sum()).astype("f4"))
        )
    return examples


def test_planted_weights_are_recovered():
    assert readout.fit(planted(40, 500), penalty=1) == pytest.approx(TRUTH, abs=0.03)


def test_with_two_patches_it_is_logistic_regression_on_their_difference():
    examples = planted(300, 1, grid=(1, 2))
    differences = np.array([example.rows[1] - example.rows[0] for example in examples])
    peer = LogisticRegression(C=1 / 5, fit_intercept=False, tol=1e-8)
    peer.fit(differences, [example.counts[1] for example in examples])
    assert readout.fit(examples, penalty=5) == pytest.approx(peer.coef_[0], abs=2e-3)


def test_few_fixations_stay_near_the_prior():
    prior = np.array([0, 0, 2, 0], np.float32)
    assert readout.fit(planted(2, 5), penalty=1e4, prior=prior) == pytest.approx(prior, abs=0.01)


def test_a_picture_has_no_say_in_its_own_held_out_map():
    examples, folds = planted(6, 100), np.arange(6) % 3
    changed = [readout.Example(examples[0].features, examples[0].counts[::-1]), *examples[1:]]
    before, after = (readout.held_out_logits(each, folds, penalty=1) for each in (examples, changed))
    assert np.array_equal(before[0], after[0])
    assert not np.allclose(before[1], after[1])


def test_fixations_count_on_their_patch_and_the_density_peaks_there():
    example = readout.Example.of(np.zeros((6, 8, 1)), np.array([[650.0, 150], [900, 10]]), (600, 800))
    assert np.flatnonzero(example.counts).tolist() == [1 * 8 + 6]
    density = readout.density(20 * example.counts.reshape(6, 8))
    rows, columns = np.indices(density.shape) + 0.5
    assert density.sum() == pytest.approx(1)
    assert [(density * columns).sum() * 25, (density * rows).sum() * 25] == pytest.approx([650, 150], abs=1)
