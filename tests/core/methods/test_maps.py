import numpy as np
import pytest
from scipy import ndimage, stats
from sklearn.metrics import roc_auc_score

from gazekin.core.methods import maps

SHAPE = (120, 160)


def test_one_fixation_spreads_with_the_papers_covariance():
    result = maps.fixation_map(np.array([[85.0, 55.0], [-3, 10], [160, 10], [np.nan, 5]]), SHAPE)
    columns = result.sum(axis=0)
    assert np.unravel_index(result.argmax(), result.shape) == (5, 8)
    assert result.sum() == pytest.approx(1)
    assert columns @ (np.arange(16) - 8) ** 2 == pytest.approx(0.8, abs=1e-4)


def test_divergence_and_entropy_equal_scipys():
    p, q = np.random.default_rng(0).dirichlet(np.full(192, 5), 2)
    assert maps.entropy(p) == pytest.approx(stats.entropy(p))
    assert maps.kl_divergence(p.reshape(12, 16), q.reshape(12, 16)) == pytest.approx(stats.entropy(p, q))


def test_an_empty_cell_counts_as_the_floor():
    divergence = maps.kl_divergence(np.array([[0.5, 0.5]]), np.array([[1.0, 0.0]]), floor=1e-6)
    assert divergence == pytest.approx(np.log(0.5) - 0.5 * np.log(1e-6), abs=1e-5)


@pytest.mark.parametrize("fixations", [60, 3000])
def test_random_maps_behave_like_maps_of_uniform_fixations(fixations):
    rng = np.random.default_rng(1)
    saliency = maps.grid_distribution(maps.centre_map(SHAPE))
    one_by_one = [
        maps.kl_divergence(saliency, maps.fixation_map(rng.uniform(0, (160, 120), (fixations, 2)), SHAPE))
        for _ in range(400)
    ]
    together = maps.random_map_divergences(saliency, fixations, 700, rng)
    assert len(together) == 700
    assert stats.ks_2samp(together, one_by_one).pvalue > 0.01


def test_scores_of_a_two_level_map_have_closed_forms():
    saliency = np.zeros(SHAPE)
    saliency[:, :40] = 1
    points = np.array([[10.0, 10], [20, 90]])
    assert maps.nss(saliency, points) == pytest.approx(np.sqrt(3))
    assert maps.auc_judd(saliency, points) == pytest.approx(0.875, abs=1e-3)
    assert maps.sim(saliency, np.ones(SHAPE)) == pytest.approx(0.25)
    assert maps.cc(saliency, 5 - 2 * saliency) == pytest.approx(-1)


def test_a_flat_map_scores_chance():
    flat, points = np.full(SHAPE, 0.3), np.array([[10.0, 10], [20, 90]])
    assert maps.nss(flat, points) == 0
    assert maps.auc_judd(flat, points) == 0.5
    assert maps.cc(flat, maps.centre_map(SHAPE)) == 0


def test_auc_agrees_with_scikit_learn():
    rng = np.random.default_rng(2)
    saliency = rng.random(SHAPE)
    cells = rng.choice(saliency.size, 800, replace=False, p=(saliency / saliency.sum()).ravel())
    points = np.column_stack(np.unravel_index(cells, SHAPE)[::-1])
    expected = roc_auc_score(np.isin(np.arange(saliency.size), cells), saliency.ravel())
    assert maps.auc_judd(saliency, points) == pytest.approx(expected, abs=0.002)


def test_density_equals_a_blurred_histogram():
    counts = np.zeros(SHAPE)
    counts[[50, 70], [60, 90]] = 0.5
    density = maps.fixation_density(np.array([[60.5, 50.5], [90.5, 70.5]]), SHAPE, 6)
    np.testing.assert_allclose(density, ndimage.gaussian_filter(counts, 6, truncate=7), atol=1e-9)
