import numpy as np
import pytest

from gazekin.core.formats.timestamps import put_right

MINUTE = np.arange(6001) / 100


def test_sound_nanoseconds_keep_their_precision_and_their_gaps():
    ticks = np.r_[0:100, 5000:5100] * 5_000_001
    timing = put_right(1_728_546_109_222_467_160 + ticks, "gaze", 1e9)
    assert timing.zero == 1_728_546_109_222_467_160 and not timing.warnings
    assert np.array_equal(timing.times, ticks / 1e9)


@pytest.mark.parametrize("row", [0, 1, 3000, 5999, 6000])
@pytest.mark.parametrize("stamp", [0, np.nan, 9e9])
def test_one_bad_stamp_leaves_the_duration_alone(row, stamp):
    stamps = 50_000 + MINUTE
    stamps[row] = stamp
    timing = put_right(stamps, "gaze")
    assert np.allclose(timing.times, MINUTE) and timing.zero == pytest.approx(50_000)
    assert len(timing.warnings) == 1 and "1 timestamp was" in timing.warnings[0]


def test_disorder_is_sorted_and_the_repeat_reported():
    timing = put_right(np.array([0, 10, 5, 10, 15]), "gaze", 1000)
    assert timing.order.tolist() == [0, 2, 1, 3, 4]
    assert np.allclose(timing.times, [0, 0.005, 0.01, 0.0125, 0.015])
    assert "out of order" in timing.warnings[0] and "repeated" in timing.warnings[1]


@pytest.mark.parametrize("jump", [-30, -50_030, 1.7e9])
def test_a_clock_that_is_set_goes_on_from_where_it_was(jump):
    timing = put_right(50_000 + MINUTE + jump * (MINUTE >= 30), "gaze")
    assert np.allclose(timing.times, MINUTE, atol=1e-5)
    assert len(timing.warnings) == 1 and "the clock jumps once" in timing.warnings[0]


def test_shuffled_and_reversed_rows_are_sorted():
    for stamps in (MINUTE[::-1], np.random.default_rng(0).permutation(MINUTE)):
        timing = put_right(stamps, "gaze")
        assert np.allclose(timing.times, MINUTE) and np.array_equal(stamps[timing.order], MINUTE)


def test_any_stamps_come_out_increasing():
    random = np.random.default_rng(1)
    for _ in range(500):
        stamps = random.choice([0, 0.01, 0.02, 5, 1e9, 1e9 + 2e-7, -3, np.nan], random.integers(1, 30))
        timing = put_right(np.r_[stamps, 0.03], "gaze")
        assert len(timing.times) == len(stamps) + 1 and np.all(np.diff(timing.times) > 0)
