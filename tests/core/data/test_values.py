import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazekin.core.data.clock import ClockMap
from gazekin.core.data.geometry import Lens, Screen, to_angles, to_directions
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.stream import Stream
from gazekin.core.paths import file_name

pairs = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 6)).map(lambda p: (p[0], sum(p))), max_size=6)


def cells(listed):
    return {cell for start, end in listed for cell in range(int(start), int(end))}


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(pairs, pairs)
def test_interval_algebra_matches_sets_of_whole_seconds(first, second):
    a, b = IntervalSet.of(first), IntervalSet.of(second)
    assert cells(a | b) == cells(first) | cells(second)
    assert cells(a & b) == cells(first) & cells(second)
    assert cells(a - b) == cells(first) - cells(second)
    assert set(np.flatnonzero(a.contains(np.arange(40)))) == cells(first)
    starts, ends = np.array(second, float).reshape(-1, 2).T
    assert a.overlap(starts, ends).tolist() == [len(cells([pair]) & cells(first)) for pair in second]


def test_a_clock_map_follows_drift_between_and_beyond_its_pairs():
    clock = ClockMap((0.0, 3600.0), (5.0, 3605.36))
    assert clock.to_session([1800, 7200]) == pytest.approx([1805.18, 7205.72])
    assert clock.to_device(1805.18) == pytest.approx(1800)
    assert clock.drift_ppm == pytest.approx(100)
    assert ClockMap((0.0, 10.0, 20.0), (0.0, 10.0, 30.0)).to_session([5, 15, 25]) == pytest.approx(
        [5, 20, 40]
    )


@pytest.mark.parametrize("bins", [50, 2000])
def test_an_envelope_keeps_a_single_spike(bins):
    values = np.zeros((300_000, 1))
    values[123_457], values[200_001] = 9, -4
    stream = Stream("s", "signal", np.arange(300_000) / 1000, values, ("a",), ("",))
    times, drawn = stream.envelope(0, 300, [0], bins)
    assert (drawn.max(), drawn.min()) == (9, -4)
    assert len(times) <= 3 * bins
    assert times[drawn.argmax()] == pytest.approx(123.457, abs=300 / bins)


def test_a_stream_refuses_times_that_do_not_increase():
    with pytest.raises(ValueError, match="increase"):
        Stream("s", "signal", np.array([0.0, 1.0, 1.0]), np.zeros((3, 1)), ("a",), ("",))


def test_screen_degrees_are_the_arctangent_of_offset_over_distance():
    screen = Screen(1000, 800, 500, 400, 250)
    assert screen.to_degrees(np.array([[1000.0, 400.0], [500.0, 0.0]])) == pytest.approx(
        np.array([[45, 0], [0, np.degrees(np.arctan(0.8))]])
    )


@pytest.mark.parametrize(
    "lens",
    [
        Lens.pinhole(1600, 1200, 90),
        Lens(1600, 1200, 890, 890, 810, 600, (-0.13, 0.11, 0, 0, 0, 0.17, 0.05, 0.026)),
        Lens(1600, 1200, 800, 800, 800, 600, (-0.1, 0.02, 0, 0), "fisheye"),
    ],
)
def test_a_lens_maps_pixels_to_degrees_and_back(lens):
    pixels = np.array([[200.0, 150.0], [1400.0, 1000.0], [lens.cx, lens.cy]])
    degrees = lens.to_degrees(pixels)
    assert np.sign(degrees[:2]).tolist() == [[-1, 1], [1, -1]]
    assert degrees[2] == pytest.approx([0, 0], abs=1e-6)
    assert lens.to_pixels(degrees) == pytest.approx(pixels, abs=0.01)


def test_the_edge_of_a_pinhole_is_half_its_field_of_view():
    assert Lens.pinhole(1600, 1200, 90).to_degrees(np.array([[1600.0, 600.0]]))[0] == pytest.approx([45, 0])
    assert to_angles(to_directions(np.array([30.0, -20.0]))) == pytest.approx([30, -20])


@pytest.mark.parametrize(
    ("text", "name"), [("Größe 眼", "Größe 眼"), ("../<b>x</b>", "__b_x__b_"), ("CON", "_CON"), ("..", "_")]
)
def test_any_text_makes_a_safe_file_name(text, name):
    assert file_name(text) == name
