from itertools import product

import numpy as np
import pytest
from scipy.stats import norm

from gazekin.core.methods.dbn.model import DIRECTIONS, Dbn, Sequences, baum_welch, expected_counts, uniform
from gazekin.core.methods.dbn.training import direction_runs, held_out_log_likelihoods, learned_model


def random_model(rng, inputs=8):
    tables = uniform(inputs)
    shapes = [table.shape for table in (tables.first_eye, tables.first_hand, tables.eye, tables.hand)]
    return Dbn(*(rng.dirichlet(np.ones(8), shape[:-1]) for shape in shapes))


def every_path(model, orientations, first_hand):
    """All state paths (eye, hand: paths × steps) with their probability by eq. A.1."""
    paths = np.array(list(product(range(8), repeat=2 * len(orientations))), np.int8)
    eye, hand = paths[:, ::2], paths[:, 1::2]
    first = (orientations[0], first_hand, eye[:, 0])
    chance = model.first_eye[first] * model.first_hand[(*first, hand[:, 0])]
    for t in range(1, len(orientations)):
        chance *= model.eye[orientations[t], eye[:, t - 1], hand[:, t - 1], eye[:, t]]
        chance *= model.hand[orientations[t], eye[:, t], hand[:, t - 1], hand[:, t]]
    return eye, hand, chance


def density(observed):
    if np.isnan(observed):
        return np.ones(8)
    return norm.pdf(np.angle(np.exp(1j * (observed - DIRECTIONS))), scale=np.radians(10))


def enumerated_counts(model, sequences):
    first, transitions, log_likelihood = np.zeros((8,) * 4), np.zeros((8,) * 5), 0
    for n, length in enumerate(sequences.lengths):
        inputs = sequences.orientations[n, :length]
        eye, hand, chance = every_path(model, inputs, sequences.first_hands[n])
        for t in range(length):
            chance *= density(sequences.eye[n, t])[eye[:, t]] * density(sequences.hand[n, t])[hand[:, t]]
        log_likelihood += np.log(chance.sum())
        chance /= chance.sum()
        np.add.at(first[inputs[0], sequences.first_hands[n]], (eye[:, 0], hand[:, 0]), chance)
        for t in range(1, length):
            np.add.at(transitions[inputs[t]], (eye[:, t - 1], hand[:, t - 1], eye[:, t], hand[:, t]), chance)
    return first, transitions, log_likelihood


@pytest.fixture(scope="module")
def sequences():
    rng = np.random.default_rng(0)
    eye, hand = rng.uniform(-np.pi, np.pi, (2, 5, 3))
    hand[0, 1] = np.nan
    return Sequences(rng.integers(0, 8, (5, 3)), rng.integers(0, 8, 5), eye, hand, np.array([3, 2, 1, 3, 2]))


def test_filtering_equals_enumeration():
    model = random_model(np.random.default_rng(1))
    eye, hand, chance = every_path(model, [2, 7, 3], 5)
    expected = np.zeros((8, 8))
    np.add.at(expected, (eye[:, -1], hand[:, -1]), chance)
    np.testing.assert_allclose(model.advance(model.advance(model.start(2, 5), 7), 3), expected)


def test_forward_backward_equals_enumeration(sequences):
    model = random_model(np.random.default_rng(2))
    first, transitions, log_likelihood = enumerated_counts(model, sequences)
    counts = expected_counts(model, sequences)
    assert counts.log_likelihood == pytest.approx(log_likelihood)
    np.testing.assert_allclose(counts.first, first, atol=1e-12)
    np.testing.assert_allclose(counts.transitions, transitions, atol=1e-12)


def test_a_baum_welch_update_equals_enumeration(sequences):
    before, after = (baum_welch(sequences, prior=0.01, iterations=count)[0] for count in (1, 2))
    first, transitions, _ = enumerated_counts(before, sequences)
    expected = {
        "first_eye": first.sum(axis=3),
        "first_hand": first,
        "eye": transitions.sum(axis=4),
        "hand": transitions.sum(axis=1).swapaxes(1, 2),
    }
    for name, cells in expected.items():
        np.testing.assert_allclose(
            getattr(after, name), (cells + 0.01) / (cells + 0.01).sum(-1, keepdims=True)
        )


def test_the_learned_network_goes_on_along_a_line_and_is_mirror_symmetric():
    model = learned_model()
    for direction in range(8):
        belief = model.advance(model.start(2 * direction % 8, direction), 2 * direction % 8)
        assert np.unravel_index(belief.argmax(), (8, 8)) == (direction, direction)
    mirror = -np.arange(8) % 8
    np.testing.assert_allclose(model.eye[np.ix_(*[mirror] * 4)], model.eye)


@pytest.mark.parametrize("linked", [True, False])
def test_links_raise_the_held_out_likelihood_only_when_the_hand_follows_the_eye(linked):
    rng = np.random.default_rng(3)
    eye = rng.choice(DIRECTIONS, (4, 20, 30))
    hand = eye if linked else rng.choice(DIRECTIONS, eye.shape)
    directions = rng.normal(np.stack([eye, hand], axis=-1), np.radians(10))
    runs = list(np.pad(directions, [(0, 0)] * 3 + [(0, 1)]).reshape(80, 30, 3))
    with_links, without = (
        held_out_log_likelihoods(runs, np.arange(80) // 20, np.radians(10), links) for links in (True, False)
    )
    gain = np.mean(with_links - without) / 30
    assert 1.7 < gain < np.log(8) if linked else gain < 0


def test_runs_break_at_gaps_and_a_still_hand_has_no_direction():
    eye = np.array([[0, 0], [1, 0], [1, -1], [5, 5], [4, 5]], float)
    hand = np.array([[0, 0], [0, 1], [0, 1], [3, 3], [4, 2]], float)
    first, second = direction_runs(eye, hand, np.array([-1, 2, 0, 7, 0]), np.array([True, True, False, True]))
    np.testing.assert_allclose(np.degrees(first[:, :2]), [[0, -90], [90, np.nan]])
    np.testing.assert_allclose(abs(np.degrees(second[:, :2])), [[180, 45]])
    assert [*first[:, 2], *second[:, 2]] == [0, 3, 8]
