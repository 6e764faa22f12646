import numpy as np
import pandas as pd
import pytest

from gazekin.core.methods.eye_hand import best_lead, hand_stops, lead_curve, positions_at


def route(times):
    return np.column_stack([np.sin(times) + 0.3 * np.sin(2.7 * times), np.cos(1.3 * times)])


@pytest.mark.parametrize("lead", [0.25, -0.1])
def test_finds_a_planted_lead_across_rates_and_losses(lead):
    eye_times, hand_times = np.arange(0, 20, 1 / 60), np.arange(0, 20, 1 / 133)
    eye = route(eye_times + lead)
    eye[300:420] = np.nan
    curve = lead_curve(eye_times, eye, hand_times, route(hand_times))
    assert best_lead(*curve) == pytest.approx(lead, abs=0.005)


def test_no_lead_is_claimed_for_a_still_hand_or_beyond_the_search():
    times = np.arange(0, 20, 0.01)
    assert np.isnan(best_lead(*lead_curve(times, route(times + 1.2), times, route(times))))
    assert np.isnan(best_lead(*lead_curve(times, np.ones((2000, 2)), times, np.zeros((2000, 2)))))


def test_positions_are_not_bridged_over_a_gap():
    times = np.array([0, 0.01, 0.02, 1, 1.01])
    found = positions_at(times, np.outer(times, (1, 2)), np.array([0.015, 0.5, 2]))
    np.testing.assert_allclose(found, [[0.015, 0.03], [np.nan] * 2, [np.nan] * 2])


def test_stops_are_where_the_hand_rests():
    times = np.arange(0, 4, 0.01)
    x = np.interp(times, [0, 1, 1.3, 2.5, 3, 4], [0, 1, 1, 2, 2, 3])
    np.testing.assert_allclose(hand_stops(times, np.column_stack([x, x])), [[1, 1.3], [2.5, 3]], atol=0.02)


def test_the_eye_leads_by_200_ms_in_real_trail_making(data):
    leads = []
    for path in (data / "screen/eye_hand/trail_making").glob("*[0-9].csv.gz"):
        rows = pd.read_csv(path).to_numpy()
        leads.append(best_lead(*lead_curve(rows[:, 0], rows[:, 3:], rows[:, 0], rows[:, 1:3])))
    assert len(leads) == 48
    assert min(leads) > 0
    assert np.median(leads) == pytest.approx(0.2, abs=0.02)
