import numpy as np
import pytest

from gazekin.core.data.intervals import IntervalSet
from gazekin.core.methods.roi_metrics import (
    DEFINITIONS,
    Looks,
    entropy_bits,
    hit_names,
    roi_metrics,
    transition_entropy_bits,
    transitions,
)


def looks(rows, periods=((0, 100),)):
    starts, ends = np.array([row[:2] for row in rows], float).reshape(-1, 2).T
    hits = np.array([[name in row[2] for name in "ABC"] for row in rows], bool).reshape(-1, 3)
    return Looks.during(starts, ends, hits, IntervalSet.of(periods))


def test_counts_times_visits_and_latency():
    found = roi_metrics(looks([(0, 0.2, "A"), (0.25, 0.45, "A"), (0.5, 0.8, "B"), (0.85, 0.95, "A")]))
    assert found["fixation_count"].tolist() == [3, 1, 0]
    assert found["fixation_time_s"] == pytest.approx([0.5, 0.3, 0])
    assert found["visit_count"].tolist() == [2, 1, 0]
    assert found["dwell_time_s"] == pytest.approx([0.55, 0.3, 0])
    assert found["first_fixation_s"] == pytest.approx([0, 0.5, np.nan], nan_ok=True)
    assert set(found) <= set(DEFINITIONS)


def test_overlapping_rois_keep_their_rows():
    found = looks([(0, 1, "A"), (1, 2, "AB"), (2, 3, "")])
    assert hit_names(found.hits, "ABC").tolist() == ["A", "A + B", ""]
    assert roi_metrics(found)["fixation_count"].tolist() == [2, 1, 0]


def test_a_fixation_is_shared_between_periods():
    times = [roi_metrics(looks([(0.9, 1.2, "A")], [p]))["fixation_time_s"][0] for p in ((0, 1), (1, 2))]
    assert times == pytest.approx([0.1, 0.2])


def test_time_outside_the_periods_counts_for_nothing():
    found = looks([(0, 1, "A"), (1, 6, "A"), (6, 7, "B")], [(0.5, 2), (5, 10)])
    metrics = roi_metrics(found)
    assert metrics["visit_count"].tolist() == [2, 1, 0]
    assert metrics["dwell_time_s"] == pytest.approx([2.5, 1, 0])
    assert metrics["first_fixation_s"][1] == pytest.approx(2.5)


def test_lost_tracking_is_not_dwell():
    assert roi_metrics(looks([(0, 1, "A"), (30, 31, "A")]), longest_gap_s=1)["dwell_time_s"][0] == 2


def test_transitions_and_their_entropy():
    path = ["A", "A", "B", "", "A", "C", "A"]
    states, counts = transitions(looks([(i, i + 0.5, names) for i, names in enumerate(path)]), "ABC")
    assert states == ["A", "B", "C"] and counts.tolist() == [[0, 1, 1], [1, 0, 0], [1, 0, 0]]
    assert transition_entropy_bits(counts) == pytest.approx(0.5)  # half the moves leave A, at one bit
    assert entropy_bits(np.array([2, 2, 2, 2])) == pytest.approx(2)


def test_no_fixations_give_zero_counts_and_undefined_rest():
    found = looks([])
    assert roi_metrics(found)["fixation_count"].tolist() == [0, 0, 0]
    assert np.isnan(roi_metrics(found)["mean_fixation_s"]).all()
    assert np.isnan(transition_entropy_bits(transitions(found, "ABC")[1]))
