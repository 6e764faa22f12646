import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import cohen_kappa_score

from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.tier import Tier
from gazekin.core.methods.agreement import UNCODED, by_events, by_time, cohens_kappa, match_events


def tier(*rows):
    return Tier.of("t", [r[0] for r in rows], [r[1] for r in rows], [r[2] for r in rows])


def time_kappa(first, second, end):
    pairs = by_time(first, second, IntervalSet.of([(0, end)]))
    return cohens_kappa(pairs.confusion(pairs.ends - pairs.starts)[1])


def test_kappa_arithmetic():
    found = cohens_kappa(np.array([[40, 10], [10, 40]]))
    assert (found.raw, found.kappa) == pytest.approx((0.8, 0.6))


def test_one_constant_coder_gives_kappa_zero():
    found = time_kappa(tier((0, 100, "x")), tier((0, 82, "x")), 100)
    assert (found.raw, found.kappa) == pytest.approx((0.82, 0))


def test_two_constant_coders_give_no_kappa_and_the_reason():
    found = time_kappa(tier((0, 100, "x")), tier((0, 40, "x"), (40, 100, "x")), 100)
    assert found.raw == 1 and np.isnan(found.kappa) and "one label" in found.reason


def test_time_kappa_equals_scikit_learn_on_a_fine_grid():
    random = np.random.default_rng(1)
    tiers, grids = [], []
    for _ in range(2):
        edges = np.sort(random.choice(5000, 80, replace=False)).reshape(-1, 2)
        labels, grid = random.choice(list("abc"), 40), np.full(5000, "-")
        for (start, end), label in zip(edges, labels, strict=True):
            grid[start:end] = label
        tiers.append(Tier.of("t", edges[:, 0] / 1000, edges[:, 1] / 1000, labels))
        grids.append(grid)
    assert time_kappa(*tiers, 5).kappa == pytest.approx(cohen_kappa_score(*grids))


def test_disagreements_are_whole_stretches_and_overlaps_are_a_category():
    first, second = tier((0, 2, "a"), (2, 4, "a"), (5, 7, "a"), (6, 7, "b")), tier((1, 4, "b"), (5, 7, "a"))
    found = by_time(first, second, IntervalSet.of([(0, 10)])).disagreements()
    assert list(zip(found.starts, found.ends, found.first, found.second, strict=True)) == [
        (0, 1, "a", UNCODED),
        (1, 4, "a", "b"),
        (6, 7, "a + b", "a"),
    ]


@pytest.mark.parametrize("shift", [0, 0.7])
def test_tolerance_is_not_a_bin(shift):
    first = Tier.of("t", np.array([10, 20, 30]) + shift, labels="x")
    second = Tier.of("t", np.array([11.3, 21, 29.8]) + shift, labels="x")
    assert match_events(first, second, 2).tolist() == [0, 1, 2]


def test_same_labels_pair_first_and_the_rest_are_confusions_or_misses():
    first = Tier.of("t", [1, 5, 9], labels=["a", "a", "a"])
    second = Tier.of("t", [1, 1.4, 5.1, 20], labels=["b", "a", "b", "a"])
    pairs = by_events(first, second, match_events(first, second, 0.5))
    assert list(zip(pairs.first, pairs.second, strict=True)) == [
        ("a", "a"),
        (UNCODED, "b"),
        ("a", "b"),
        ("a", UNCODED),
        (UNCODED, "a"),
    ]


@pytest.mark.parametrize("seed", range(5))
def test_as_many_events_match_as_a_dense_assignment_finds(seed):
    first, second = (Tier.of("t", times) for times in np.random.default_rng(seed).uniform(0, 60, (2, 70)))
    near = np.abs(first.starts[:, None] - second.starts) <= 1
    partner = match_events(first, second, 1)
    assert (partner >= 0).sum() == near[linear_sum_assignment(near, maximize=True)].sum()
    assert len(set(partner[partner >= 0])) == (partner >= 0).sum()


def test_an_empty_tier_matches_nothing():
    first, empty = tier((0, 1, "a")), tier()
    assert by_events(first, empty, match_events(first, empty, 1)).second.tolist() == [UNCODED]
    assert by_events(empty, first, match_events(empty, first, 1)).first.tolist() == [UNCODED]
    assert np.isnan(time_kappa(empty, empty, 0).raw)
