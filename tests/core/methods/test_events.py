import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation
from sklearn.metrics import cohen_kappa_score

from gazekin.core.data.geometry import to_angles, to_directions
from gazekin.core.methods import events
from gazekin.core.methods.events import BLINK, FIXATION, LABELS, LOST, PURSUIT, SACCADE, Runs
from gazekin.core.methods.events_adaptive import detect_adaptive
from gazekin.core.methods.events_idt import detect_idt, idt_fixations
from gazekin.core.methods.head_motion import rates_from_rotations, without_head_motion

TARGETS = np.array([(0, 0), (8, 2), (3, -6), (-7, -4), (-9, 5), (2, 7), (5, 7), (-4, 0)], float)


def scanpath(times, noise=0.02, seed=0):
    """Half a second on each target, with 40 ms saccades that start on the half second."""
    gaze = np.zeros((len(times), 2))
    for number, step in enumerate(np.diff(TARGETS, axis=0), 1):
        gaze += np.outer((1 - np.cos(np.pi * np.clip((times - number / 2) / 0.04, 0, 1))) / 2, step)
    return gaze + np.random.default_rng(seed).normal(0, noise, gaze.shape)


def only(runs, label):
    return runs[runs.label == label]


@pytest.mark.parametrize("rate", [30, 60, 120, 250, 500, 1000, 2000])
@pytest.mark.parametrize("noise", [0.0, 0.02, 0.2])
@pytest.mark.parametrize("jitter", [0.0, 0.4])
def test_planted_saccades_are_found_at_any_rate_and_noise(rate, noise, jitter):
    times = (np.arange(4 * rate) + np.random.default_rng(1).uniform(-jitter, jitter, 4 * rate)) / rate
    gaze = scanpath(times, noise)
    runs = detect_adaptive(times, gaze)
    starts, _ = events.run_times(only(runs, SACCADE), times)
    assert starts == pytest.approx(np.arange(1, 8) / 2, abs=0.012 + 1.5 / rate)
    fixations = only(runs, FIXATION)
    assert events.run_means(gaze, fixations.first, fixations.stop) == pytest.approx(TARGETS, abs=0.2)


@pytest.mark.parametrize("rate", [30, 60, 200, 1000])
@pytest.mark.parametrize("spike", [0.005, 0.02])
def test_a_blink_with_edge_spikes_is_one_blink_and_no_saccade(rate, spike):
    times = np.arange(2 * rate) / rate
    gaze = np.random.default_rng(0).normal(0, 0.03, (len(times), 2))
    gaze[np.abs(times - 1) < 0.075 + max(spike, 1 / rate), 1] -= 8
    gaze[np.abs(times - 1) < 0.075] = np.nan
    assert detect_adaptive(times, gaze).label.tolist() == [FIXATION, BLINK, FIXATION]


@pytest.mark.parametrize(("stay", "labels"), [(0.0, [BLINK]), (0.15, [SACCADE, FIXATION, SACCADE])])
def test_gaze_that_follows_the_lid_is_a_blink_but_a_glance_is_not(stay, labels):
    times = np.arange(500) / 250
    gaze = np.random.default_rng(0).normal(0, 0.03, (500, 2))
    gaze[:, 1] += np.interp(times, [1, 1.04, 1.041 + stay, 1.1 + stay], [0, -10, -10, 0])
    assert detect_adaptive(times, gaze).label.tolist() == [FIXATION, *labels, FIXATION]


def test_the_slow_return_after_a_blink_is_part_of_it():
    times = np.arange(1000) / 500
    gaze = np.random.default_rng(0).normal(0, 0.01, (1000, 2))
    gaze[:, 1] += np.interp(times, [0.9, 1, 1.15], [0, -1.5, 0])
    gaze[450:500] = np.nan
    runs = detect_adaptive(times, gaze)
    assert runs.label.tolist() == [FIXATION, BLINK, FIXATION]
    assert times[runs.stop[1]] == pytest.approx(1.15, abs=0.03)


def test_pursuit_is_told_from_fixation():
    times = np.arange(1500) / 500
    gaze = np.random.default_rng(0).normal(0, 0.02, (1500, 2))
    gaze[:, 0] += np.where(times > 1, 5 + 10 * (times - 1), 0)
    labels = detect_adaptive(times, gaze).paint(1500)
    assert (labels[:480] == FIXATION).all() and (labels[540:] == PURSUIT).all()


@pytest.mark.parametrize("detect", [detect_adaptive, detect_idt])
def test_no_event_spans_a_pause_however_long(detect):
    times = np.r_[np.arange(250) / 250, 1e6 + np.arange(250) / 250]
    runs = detect(times, np.random.default_rng(0).normal(0, 0.02, (500, 2)))
    starts, ends = events.run_times(runs, times)
    assert runs.label.tolist() == [FIXATION, FIXATION]
    assert ends - starts == pytest.approx([1, 1])


@pytest.mark.parametrize("detect", [detect_adaptive, detect_idt])
@pytest.mark.parametrize("count", [0, 1, 2, 3, 200])
def test_empty_short_and_wholly_lost_input(detect, count):
    times = np.arange(count) / 100
    assert (detect(times, np.full((count, 2), np.nan)).paint(count) == LOST).all()
    assert len(detect(times, np.zeros((count, 2))).paint(count)) == count


def test_six_samples_at_60_hz_are_a_fixation_of_100_ms():
    times = np.round(np.arange(17) / 60, 3)
    gaze = np.repeat([(0.0, 0), (9, 0), (20, 0)], (6, 5, 6), axis=0)
    first, stop = idt_fixations(times, gaze)
    assert (first.tolist(), stop.tolist()) == ([0, 11], [6, 17])
    starts, ends = events.run_times(only(detect_idt(times, gaze), FIXATION), times)
    assert ends - starts == pytest.approx(0.1, abs=0.001)


@pytest.mark.parametrize("seed", range(3))
def test_idt_equals_the_textbook_loop(seed):
    random = np.random.default_rng(seed)
    gaze = np.cumsum(random.standard_t(2, (3000, 2)) * 0.03, axis=0)
    gaze[random.integers(0, 3000, 8)] = np.nan
    expected, first = [], 0
    while first + 10 <= 3000:
        stop = first
        while stop < 3000 and np.ptp(gaze[first : stop + 1], axis=0).sum() <= 2:
            stop += 1
        if stop - first >= 10:
            expected.append((first, stop))
        first = stop if stop - first >= 10 else first + 1
    assert list(zip(*idt_fixations(np.arange(3000) / 100, gaze), strict=True)) == expected


def test_holding_gaze_while_the_head_turns_is_one_fixation():
    times = np.arange(800) / 200
    head = Rotation.from_euler("ZYX", np.sin(np.outer(times, (5, 3, 4))) * (30, 15, 12), degrees=True)
    gaze = to_angles(head.inv().apply(to_directions(np.array([15.0, -20.0]))))
    gaze += np.random.default_rng(0).normal(0, 0.03, gaze.shape)
    steady = without_head_motion(times, gaze, *rates_from_rotations(times[::3], head.as_quat()[::3]))
    assert len(detect_adaptive(times, gaze)) > 1 or detect_adaptive(times, gaze).label[0] != FIXATION
    assert detect_adaptive(times[5:-5], steady[5:-5]).label.tolist() == [FIXATION]


def test_a_correction_joins_its_neighbours_of_the_same_label():
    runs = events.label_runs(np.repeat([FIXATION, SACCADE, FIXATION, SACCADE], 5))
    mended = events.overwrite(runs, 20, Runs(np.array([FIXATION]), np.array([5]), np.array([10])))
    assert (mended.label.tolist(), mended.stop.tolist()) == ([FIXATION, SACCADE], [15, 20])


def test_amplitude_and_peak_speed_of_a_known_saccade():
    times = np.arange(1000) / 1000
    gaze = scanpath(times, noise=0)
    saccade = only(detect_adaptive(times, gaze), SACCADE)
    size = np.hypot(8, 2)
    assert events.run_amplitudes(gaze, saccade) == pytest.approx([size], rel=0.02)
    assert events.run_peak_speeds(times, gaze, saccade) == pytest.approx([size * np.pi / 0.08], rel=0.03)


@pytest.mark.parametrize(
    ("folder", "label", "least"),
    [
        ("lund2013/img", "fixation", 0.95 * 0.848),
        ("lund2013/img", "saccade", 0.95 * 0.905),
        ("lund2013/video", "pursuit", 0.453),
        ("hooge2018/adult", "fixation", 0.724),
        ("hooge2018/infant", "fixation", 0.865),
    ],
)
def test_agreement_with_human_coders(data, folder, label, least):
    """The bar is REMoDNaV's kappa, or 95% of the coders' own where that is higher."""
    tables = [pd.read_csv(path) for path in sorted((data / "screen" / folder).glob("*.csv.gz"))]
    found = np.concatenate(
        [detect_adaptive(t.time_s.to_numpy(), t[["x_deg", "y_deg"]].to_numpy()).paint(len(t)) for t in tables]
    )
    if label != "pursuit":
        found[found == PURSUIT] = FIXATION
    coders = (pd.concat(tables).filter(like="label_") == label).to_numpy().T
    assert np.mean([cohen_kappa_score(found == LABELS.index(label), coder) for coder in coders]) >= least


def test_a_long_recording_is_labelled_in_blocks_as_it_would_be_whole(monkeypatch):
    times = np.arange(40 * 250) / 250
    gaze = scanpath(times % 4)
    gaze[2990:3020] = np.nan  # a blink across the edge of a block
    whole = detect_adaptive(times, gaze)
    monkeypatch.setattr("gazekin.core.methods.events_adaptive.BLOCK", 1000)
    pieced = detect_adaptive(times, gaze)
    assert pieced.label.tolist() == whole.label.tolist() and len(only(whole, SACCADE)) > 70
    assert pieced.first == pytest.approx(whole.first, abs=1)
