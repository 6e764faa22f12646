import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

from gazekin.core.methods import proposals


def clouds(kinds=4, each=50, noise=0.5, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(kinds), each)
    vectors = rng.normal(size=(kinds, 64))[truth] + noise * rng.normal(size=(len(truth), 64))
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit.astype(np.float32), np.array([f"thing {kind}" for kind in truth], object)


def first_of_each(truth, count, each=50):
    return np.where(np.arange(len(truth)) % each < count, truth, "")


def test_proposals_equal_ridge_regression_and_leave_coded_rows_alone():
    vectors, truth = clouds(noise=3)
    given = first_of_each(truth, 5)
    coded, proposed = given != "", proposals.propose(vectors, given)
    peer = RidgeClassifier(proposals.RIDGE, fit_intercept=False).fit(vectors[coded], given[coded])
    assert np.array_equal(proposed.labels[~coded], peer.predict(vectors[~coded]))
    assert set(proposed.labels[coded]) == {""} and np.isnan(proposed.confidences[coded]).all()


@pytest.mark.parametrize("count", [1, 3])
def test_a_thing_that_nobody_has_labelled_is_the_least_certain(count):
    vectors, truth = clouds()
    given = first_of_each(truth, count)
    given[150:] = ""
    proposed = proposals.propose(vectors, given)
    known = np.flatnonzero(given[:150] == "")
    assert np.array_equal(proposed.labels[known], truth[known])
    assert proposed.confidences[150:].max() < 0.5 < proposed.confidences[known].min()


def test_one_label_proposes_nothing():
    vectors, truth = clouds()
    assert set(proposals.propose(vectors, np.where(truth == "thing 0", truth, "")).labels) == {""}


def test_a_rare_label_survives_the_limit_on_examples(monkeypatch):
    monkeypatch.setattr(proposals, "MOST_EXAMPLES", 20)
    vectors, truth = clouds(kinds=2, each=500)
    given = np.where(np.arange(1000) <= 500, truth, "")
    assert set(proposals.propose(vectors, given).labels[501:]) == {"thing 1"}


def test_groups_are_small_and_of_one_thing_even_when_crops_are_identical():
    vectors, truth = clouds(noise=0.2)
    groups = proposals.groups_by_likeness(vectors, 15)
    assert np.bincount(groups).max() <= 15
    assert all(len(set(truth[groups == group])) == 1 for group in set(groups))
    assert np.bincount(proposals.groups_by_likeness(vectors[[0] * 100], 15)).max() <= 15


def test_the_most_alike_and_the_most_varied():
    vectors, truth = clouds()
    rows, likeness = proposals.most_alike(vectors, 60, 50)
    assert rows[0] == 60 and set(truth[rows]) == {"thing 1"} and (np.diff(likeness) <= 0).all()
    assert set(truth[proposals.most_varied(vectors, vectors[:1], 3)]) == {"thing 1", "thing 2", "thing 3"}


def test_gathering_keeps_the_order():
    sets = proposals.gathered(np.array([9, 8, 7, 6, 5]), np.array([4, 0, 4, 2, 0]))
    assert [each.tolist() for each in sets] == [[9, 7], [8, 5], [6]]
    assert proposals.gathered(np.arange(0), np.arange(0)) == []
