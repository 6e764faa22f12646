import numpy as np
import pytest

from gazekin.core.methods.statistics import rank_sum, summarise


def test_summary_uses_students_t_and_skips_nan():
    summary = summarise([1, 2, np.nan, 3])
    assert (summary.n, summary.mean, summary.sd) == (3, 2, 1)
    assert summary.ci95 == pytest.approx(4.3027 / np.sqrt(3), abs=1e-4)
    assert np.isnan(summarise([4]).sd)


def test_rank_sum_is_exact_for_small_groups():
    assert rank_sum([1, 2, 3], [4, 5, 6]) == pytest.approx(2 / 20)
    assert rank_sum([1, 1], [1, 1]) == 1
    assert np.isnan(rank_sum([1], [4, 5, 6]))
