import numpy as np
import pytest

from gazekin.core.methods import scanpaths


def test_distance_grows_with_saccades_apart_on_a_straight_path():
    points = np.outer(np.arange(4), (3, 4))
    np.testing.assert_allclose(scanpaths.distances_apart(points, 4), [5, 10, 15, np.nan])


def test_only_saccades_between_two_objects_count():
    crossing = scanpaths.between_objects(np.array([0, 0, 1, -1, 0, 1]))
    assert crossing.tolist() == [False, True, False, False, True]


def test_strings_merge_repeats_and_are_scaled_by_the_longer():
    def string(*columns):
        return scanpaths.cell_string(np.array([[10 * column + 5, 5] for column in columns]), (60, 60))

    assert string(0, 0, 1, 9, 1, 2) == string(0, 1, 2)
    similarity = scanpaths.string_similarity(
        [string(0, 1, 2, 3)], [string(0, 1, 2, 3), string(0, 2), string(5)]
    )
    assert similarity.tolist() == [[1, 0.5, 0]]


def test_random_strings_cover_a_large_grid_and_merge_repeats():
    rng = np.random.default_rng(0)
    assert len(set("".join(scanpaths.random_strings(50, 500, (30, 30), rng)))) == 900
    lengths = [len(string) for string in scanpaths.random_strings(21, 4000, (2, 2), rng)]
    assert len(lengths) == 4000
    assert np.mean(lengths) == pytest.approx(1 + 20 * 0.75, abs=0.1)


def test_dtw_equals_the_textbook_recursion():
    def recursive(a, b):
        if not len(a) or not len(b):
            return np.inf if len(a) or len(b) else 0
        rest = min(recursive(a[1:], b), recursive(a, b[1:]), recursive(a[1:], b[1:]))
        return np.hypot(*(a[0] - b[0])) + rest

    rng = np.random.default_rng(1)
    first, *others = (rng.uniform(0, 500, (count, 2)) for count in (5, 1, 6, 3))
    np.testing.assert_allclose(scanpaths.dtw(first, others), [recursive(first, other) for other in others])


def test_multimatch_of_a_shifted_slower_copy():
    path = np.random.default_rng(2).uniform(1, 300, (9, 3))
    similarity = scanpaths.multimatch(path, [path * (1, 1, 2) + (30, 40, 0)], (300, 400))
    np.testing.assert_allclose(similarity, [[1, 1, 1, 0.9, 0.5]])


def test_multimatch_agrees_with_multimatch_gaze():
    peer = pytest.importorskip("multimatch_gaze")
    rng = np.random.default_rng(3)
    first, *others = (rng.uniform(0.1, (800, 600, 1), (count, 3)) for count in (12, 3, 20, 12))

    def records(path):
        return np.rec.fromarrays(path.T, names="start_x,start_y,duration")

    expected = [peer.docomparison(records(first), records(other), [800, 600]) for other in others]
    np.testing.assert_allclose(scanpaths.multimatch(first, others, (600, 800)), expected)


def test_simplifying_drops_brief_fixations_on_a_straight_way_or_between_short_saccades():
    straight, long_look, corner = (200, 0, 0.1), (400, 0, 0.5), (600, 0, 0.1)
    path = np.array(
        [(0, 0, 0.1), straight, long_look, corner, (600, 300, 0.4), (620, 300, 0.1), (620, 280, 0.1)]
    )
    assert scanpaths.simplified(path, (600, 800)).tolist() == path[[0, 2, 3, 4, 6]].tolist()
