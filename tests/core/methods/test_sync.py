import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from scipy.spatial.transform import Rotation

from gazekin.core.data.clock import ClockMap
from gazekin.core.data.geometry import Lens
from gazekin.core.methods import sync_features as features
from gazekin.core.methods.head_motion import rates_from_markers
from gazekin.core.methods.head_motion_flow import turn_between
from gazekin.core.methods.resample import resample, resample_rotations
from gazekin.core.methods.sync import NoMatch, fit_clock, match_markers
from gazekin.core.methods.sync_signals import align

HALF_HOUR = 1800.0
PLANTED = [ClockMap.linear(60.0, 200), ClockMap.linear(-37.123, -200)]


def worst_error(match, truth):
    moments = np.linspace(0, HALF_HOUR, 7)
    return np.abs(match.clock.to_session(moments) - truth.to_session(moments)).max()


def test_two_pairs_give_offset_and_drift():
    clock = fit_clock(np.array([0.0, 3600]), np.array([5.0, 3605.36]), "manual")
    assert clock.to_session(1800) == pytest.approx(1805.18, abs=1e-9)


@pytest.mark.parametrize("truth", PLANTED)
@pytest.mark.parametrize("count", [8, 30, 600])
def test_markers_with_some_missing_and_some_extra(truth, count):
    random = np.random.default_rng(count)
    presses = np.linspace(70, 1750, count) + random.uniform(-1, 1, count) * 500 / count
    mine = np.r_[np.delete(presses, [1, 4]), random.uniform(0, HALF_HOUR, 3)]
    theirs = truth.to_session(np.r_[np.delete(presses, 2), random.uniform(0, HALF_HOUR, 2)])
    assert worst_error(match_markers(mine, theirs + random.normal(0, 0.003, len(theirs))), truth) < 0.01


@pytest.mark.parametrize("count", [3, 8, 40])
def test_unrelated_markers_do_not_match(count):
    for seed in range(5):
        with pytest.raises(NoMatch):
            match_markers(*np.random.default_rng(seed).uniform(0, 600, (2, count)))


def test_evenly_spaced_markers_are_ambiguous_once_one_is_missing():
    with pytest.raises(NoMatch, match="evenly spaced"):
        match_markers(np.arange(5) * 300.0, 12 + np.arange(6) * 300.0)


def test_a_press_at_each_end_is_enough():
    match = match_markers(np.array([3.0, 1790]), PLANTED[0].to_session([3.0, 1790]))
    assert worst_error(match, PLANTED[0]) < 1e-6


def head_turning(seed, seconds):
    random = np.random.default_rng(seed)
    times = np.arange(-100, seconds + 100, 1 / 60)
    bursts = np.maximum(gaussian_filter1d(random.normal(size=len(times)), 60), 0) * 15 + 0.1
    return times, gaussian_filter1d(random.normal(size=(len(times), 3)), 6, axis=0) * 200 * bursts[:, None]


@pytest.mark.parametrize("truth", PLANTED)
def test_motion_of_a_tilted_noisy_sensor(truth):
    times, rates = head_turning(0, HALF_HOUR)
    own = np.arange(0, HALF_HOUR, 1 / 30)
    felt = np.column_stack([np.interp(truth.to_session(own), times, axis) for axis in rates.T])
    felt = Rotation.from_rotvec((0.4, -1, 2)).apply(felt) + np.random.default_rng(1).normal(1, 3, felt.shape)
    felt[9000:9600] = np.nan
    match = align(features.turning_signal(own, felt), features.turning_signal(times, rates), "motion")
    assert worst_error(match, truth) < 0.01


@pytest.mark.parametrize("other", ["unrelated", "still", "periodic"])
def test_motion_that_cannot_be_matched_says_so(other):
    times, rates = head_turning(0, 20)
    theirs = head_turning(1, 20)[1] * (other == "unrelated")
    if other == "periodic":
        rates = theirs = 50 * np.sin(np.outer(times, (4, 4, 4)))
    with pytest.raises(NoMatch):
        align(features.turning_signal(times[:3000], rates[:3000]), features.turning_signal(times, theirs), "")


def test_sound_from_two_microphones_with_drift():
    """Clatter is placed at its true moment on each clock, a minute at a time, over each microphone's hiss."""
    random, truth, rate = np.random.default_rng(0), PLANTED[0], features.SOUND_RATE
    moments = np.cumsum(random.exponential(0.7, 2800))
    clatter = random.normal(size=(16, 800)) * np.exp(-np.arange(800) / 150)
    kinds, loudness = random.integers(0, 16, len(moments)), random.lognormal(0, 0.7, len(moments))

    def heard(times, gain):
        samples = random.standard_normal(int(HALF_HOUR * rate), np.float32) * np.float32(0.1)
        for at, kind, level in zip(np.rint(times * rate).astype(int), kinds, loudness, strict=True):
            if 0 <= at < len(samples) - 800:
                samples[at : at + 800] += gain * level * clatter[kind]
        return features.sound_signal(features.sound_levels(samples), 0.0)

    mine, theirs = heard(truth.to_device(moments), 0.4), heard(moments, 1.0)
    assert worst_error(align(mine, theirs, "sound"), truth) < 0.01
    with pytest.raises(NoMatch):
        align(mine.cut(0, 200), theirs.cut(900, 1100), "sound")


@pytest.mark.parametrize(("gain", "noise", "rate"), [(1, 0.05, 200), (0.5, 0.2, 125), (0.9, 1, 30)])
def test_saccades_that_lead_the_head_do_not_bias_the_gaze_lag(gain, noise, rate):
    random, times = np.random.default_rng(0), np.arange(0, 90, 0.001)
    onsets = np.cumsum(random.uniform(0.3, 1.4, 120))
    targets = random.normal(0, (20, 8), (121, 2))
    gaze = gaussian_filter1d(targets[np.searchsorted(onsets, times)], 15, axis=0)
    head = 0.8 * gaussian_filter1d(targets[np.searchsorted(onsets + 0.25, times)], 130, axis=0)
    eyes = (gaze - gain * head + random.normal(0, noise, gaze.shape))[:: 1000 // rate]
    right, up = np.gradient(head, times, axis=0)[::10].T
    rates = np.column_stack([0 * up, -up, -right])
    lag, _ = features.gaze_lag(times[:: 1000 // rate] + 0.1, eyes, times[::10], rates)
    assert lag == pytest.approx(0.1, abs=0.015)


def test_a_marker_cluster_gives_its_turning_with_one_marker_hidden():
    times = np.arange(100) / 100
    turns = Rotation.from_rotvec(np.outer(times, (0, 0, 40)), degrees=True).as_matrix()
    markers = np.random.default_rng(0).normal(size=(4, 3)) @ turns.transpose(0, 2, 1) + times[:, None, None]
    markers[20:30, 1] = np.nan
    assert rates_from_markers(times, markers)[1] == pytest.approx(np.tile((0, 0, 40), (99, 1)), abs=1e-4)


def test_optic_flow_gives_the_cameras_turn_despite_a_moving_object():
    import cv2

    lens, turn = Lens.pinhole(256, 192, 80), np.array([0.8, -1.0, 2.0])
    texture = gaussian_filter(np.random.default_rng(0).normal(size=(192, 256)), 3)
    before = np.clip(128 + 500 * texture, 0, 255).astype(np.uint8)
    pixels = np.dstack(np.meshgrid(np.arange(256.0), np.arange(192.0))).reshape(-1, 2) + 0.5
    source = lens.project(Rotation.from_rotvec(turn, degrees=True).apply(lens.to_directions(pixels))) - 0.5
    after = cv2.remap(before, source.reshape(192, 256, 2).astype(np.float32), None, cv2.INTER_LINEAR)
    after[110:, :90] = before[110:, 4:94]
    assert turn_between(before, after, lens) == pytest.approx(turn, abs=0.1)
    assert np.isnan(turn_between(before * 0, after * 0, lens)).all()


def test_resampling_keeps_slow_signals_drops_aliases_and_bridges_nothing():
    times = np.delete(np.arange(2400) / 240, np.s_[1200:1440])
    values = np.column_stack([np.sin(times), np.sin(2 * np.pi * 31 * times)])
    values[480:500] = np.nan
    frames = np.arange(-3, 303) / 30
    result = resample(times, values, frames)
    missing = (
        (frames < 0) | (frames > 9.999) | ((frames >= 5) & (frames < 6)) | ((frames >= 2) & (frames < 2.08))
    )
    assert (np.isnan(result[:, 0]) == missing).all()
    assert result[~missing, 0] == pytest.approx(np.sin(frames[~missing]), abs=0.001)
    assert np.abs(result[(frames > 2.3) & (frames < 4.8), 1]).max() < 0.03


def test_rotations_are_resampled_the_short_way_round():
    turns = Rotation.from_euler("z", [[170], [-170]], degrees=True).as_quat()[:, None]
    halfway = resample_rotations(np.array([0.0, 1.0]), turns, np.array([0.5]))[0, 0]
    assert Rotation.from_quat(halfway).magnitude() == pytest.approx(np.pi)
