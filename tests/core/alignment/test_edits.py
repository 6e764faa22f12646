from dataclasses import replace

import numpy as np
import pytest

from gazekin.app.cli import main
from gazekin.core.alignment import edits
from gazekin.core.data.clock import ClockMap
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.core.demo import build_demo
from gazekin.core.errors import GazekinError
from gazekin.core.importing.inputs import open_inputs
from gazekin.core.store.study import Study

PRESSES = np.array([11.0, 47.3, 130.9, 151.2, 260.4, 288.8])
TRUTH = ClockMap.linear(7.5, 150)


def signal(seconds=300.0):
    times = np.arange(0, seconds, 0.5)
    return Stream("level", "signal", times, times[:, None].copy(), ("level",), ("",))


@pytest.fixture
def joined(add_session):
    session = add_session("glasses", streams=(signal(),), tiers=(Tier.of("button", PRESSES),))
    add_session("suit", session, streams=(signal(),), tiers=(Tier.of("marks", TRUTH.to_device(PRESSES[1:])),))
    return session


def clock(session, name):
    return edits.device_of(session, name).clock


def test_a_sync_moves_the_devices_data_in_one_undoable_edit(study, joined):
    (outcome,) = edits.synchronise(joined)
    assert "5 markers" in outcome.text
    assert joined.tiers["marks"].starts == pytest.approx(PRESSES[1:], abs=1e-6)
    study.history.undo()
    assert clock(joined, "suit") == ClockMap()


def test_an_earlier_mistake_does_not_bend_the_result(joined):
    edits.set_clock(joined, "suit", -500, 20_000)
    assert "by hand" in edits.synchronise(joined)[0].text
    edits.synchronise(joined, "markers")
    assert (clock(joined, "suit").offset_s, clock(joined, "suit").drift_ppm) == pytest.approx((7.5, 150))


@pytest.mark.parametrize("method", edits.METHODS)
def test_what_does_not_match_says_so_and_changes_nothing(add_session, method):
    session = add_session("glasses", streams=(signal(),), tiers=(Tier.of("button", PRESSES),))
    add_session("suit", session, streams=(signal(),), tiers=(Tier.of("button", [3.0, 9, 100, 222]),))
    before = list(session.devices)
    (outcome,) = edits.synchronise(session, method)
    assert outcome.failed and "unchanged" in outcome.text and session.devices == before


def test_a_trigger_channel_serves_as_markers_and_bridges_to_a_third_device(add_session):
    times, own = np.arange(0, 300, 0.004), np.array([20.0, 33.3, 90.1, 201.7])
    level = ((times[:, None] - own >= 0) & (times[:, None] - own < 0.2)).any(axis=1)
    session = add_session("glasses", streams=(signal(),), tiers=(Tier.of("button", PRESSES),))
    add_session(
        "glove", session, streams=(Stream("in", "signal", times, 5.0 * level[:, None], ("TTL",), ("V",)),)
    )
    tiers = (Tier.of("button", PRESSES - 3), Tier.of("pulses", own + 2))
    add_session("suit", session, streams=(signal(),), tiers=tiers)
    assert not any(outcome.failed for outcome in edits.synchronise(session))
    assert clock(session, "glove").to_session([0, 300]) == pytest.approx([5, 305], abs=0.005)


def test_timestamps_are_exact_to_the_microsecond_and_must_overlap(add_session):
    epoch = 1_760_676_790_465_965_534
    session = add_session("glasses", streams=(signal(),), epoch_ns=epoch)
    add_session("suit", session, streams=(signal(),), epoch_ns=epoch + 12_345_678_000)
    add_session("old", session, streams=(signal(),), epoch_ns=epoch - 3600 * 10**9)
    edits.set_clock(session, "glasses", 1.0)
    suit, old = edits.synchronise(session, "timestamps")
    assert suit.clock.offset_s == pytest.approx(13.345678, abs=1e-7)
    assert old.failed and "3,600 s apart" in old.text


def test_two_moments_by_hand_give_drift_and_annotations_stay_on_their_device(joined):
    joined.annotate("task", 100.0, 110.0, "pour")
    edits.match_moments(joined, "glasses", 0.0, 5.0)
    edits.match_moments(joined, "glasses", 3605.0, 3605.36, keep_earlier=True)
    assert clock(joined, "glasses").to_session(1800) == pytest.approx(1805.18)
    level = joined.streams["level"]
    assert np.interp(joined.tiers["task"].starts, level.times, level["level"]) == pytest.approx([100])
    with pytest.raises(GazekinError, match="speed"):
        edits.match_moments(joined, "glasses", 100.0, 300.0, keep_earlier=True)


def test_the_demos_devices_are_joined_from_their_own_clocks(tmp_path):
    build_demo(tmp_path / "demo", small=True)
    session = Study(tmp_path / "demo").session("S01 kitchen")
    for device in session.devices:
        edits.reset(session, device)
    assert not any(outcome.failed for outcome in edits.synchronise(session))
    methods = {device.name: device.clock.method for device in session.devices}
    assert (methods["suit"], methods["left glove"], methods["scene camera"]) == (
        "markers",
        "markers",
        "sound",
    )
    assert session.videos["scene video"].times[0] == pytest.approx(0, abs=0.005)  # it starts with the glasses
    (by_motion,) = edits.propose(session, "motion", "suit")
    assert by_motion.clock.to_session(10) == pytest.approx(clock(session, "suit").to_session(10), abs=0.005)
    edits.nudge(session, "scene camera", 2)
    frame = 1 / session.videos["scene video"].rate
    assert session.videos["scene video"].times[0] == pytest.approx(2 * frame, abs=0.005)


@pytest.mark.parametrize("added", [-0.25, 0.1, 0.4])
def test_a_lag_added_to_real_gaze_is_recovered(data, add_session, added):
    """The gaze columns move along the rows, as they would in a late log."""
    real = open_inputs([data / "wearable" / "cafe_vr_tables" / "T6MS9_0_3.csv.gz"])[0].sessions[0]
    gaze = real.gaze
    rows = np.searchsorted(gaze.times, gaze.times - added - gaze.period_s / 2).clip(0, len(gaze) - 1)
    late = add_session(streams=(replace(gaze, values=gaze.values[rows]), *real.streams_of("skeleton")))
    (own,) = edits.propose(real, "eyes")
    edits.synchronise(late, "eyes")
    assert late.gaze_device.gaze_delay_s - own.gaze_delay_s == pytest.approx(added, abs=0.03)
    assert edits.propose(late, "eyes")[0].gaze_delay_s == pytest.approx(
        late.gaze_device.gaze_delay_s, abs=0.002
    )


@pytest.mark.parametrize("take", ["003", "001"])
def test_vicon_and_pupil(data, take):
    """The true offset is unknown. A plain correlation of velocities in 003 gives 1.26 s, once the three
    seconds in which the tracker jumps to the opposite side are left out, and finds nothing in 001."""
    folder = data / "wearable" / "vicon_pupil"
    study, _ = open_inputs([folder / f"{take}.c3d", folder / f"gaze_positions_{take}.csv.gz"])
    session = study.move_device(study.session(f"gaze_positions_{take}").devices[0], study.session(take))
    (outcome,) = edits.synchronise(session, reference=take)
    assert outcome.failed == (take == "001")
    if take == "003":
        assert "HeadUke" in outcome.text
        assert session.gaze.times[0] == pytest.approx(1.26, abs=0.04)


def test_the_command(study, joined, capsys):
    path = str(study.path)
    assert main(["sync", path, "--dry-run"]) == 0 and "+7.500 s" in capsys.readouterr().out
    assert clock(study.sessions[0], "suit") == ClockMap()
    assert main(["sync", path, "--method", "sound"]) == 1 and "no video with sound" in capsys.readouterr().err
    assert main(["sync", path, "--device", "boot"]) == 1 and "glasses, suit" in capsys.readouterr().err
    assert main(["sync", path]) == 0
    assert clock(study.sessions[0], "suit").method == "markers"
    assert main(["sync", path, "--device", "suit", "--offset", "nan"]) == 1
    assert main(["sync", path, "--device", "suit", "--offset", "-2"]) == 0
    assert clock(study.sessions[0], "suit").offset_s == -2
