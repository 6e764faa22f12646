import shutil
import time
from collections import namedtuple
from dataclasses import replace

import numpy as np
import pytest

from gazekin.core.alignment.edits import synchronise
from gazekin.core.analyses.calibration.checkpoints import accuracy_deg
from gazekin.core.data.geometry import Screen
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.core.errors import GazekinError
from gazekin.core.formats.tables import Column, Mapping, save_profile
from gazekin.core.recording import clocks, recorder, sealing
from gazekin.core.recording.assembly import SYNC
from gazekin.core.recording.capture import Camera, Input, Microphone
from gazekin.core.recording.channels import mapping_for
from gazekin.core.recording.health import Monitor
from gazekin.core.recording.journal import Begun, Connected, Corrected, Journal, Marked, Shown, unfinished
from gazekin.core.recording.live import LiveStudy
from gazekin.core.recording.pointer import Pointer
from gazekin.core.recording.recorder import Recorder
from gazekin.core.recording.source import Channel, Chunk, Description, Source

GAZE = Description((Channel("gaze_x_px"), Channel("gaze_y_px")), 100, "Gaze")
Usage = namedtuple("Usage", "free")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def killed_journal(study, description=GAZE, values=None, notes=(), screen=None):
    """Five seconds at 100 Hz, from a source whose clock is 900 s behind, with no end."""
    journal = Journal.create(study)
    journal.note(Begun("Größe 眼", 1000.0, 0, "tester", screen=screen))
    journal.note(Connected(0, "tracker", description))
    journal.note(Corrected(0, 100.0, 900.0))
    rows = np.zeros(500, description.row)
    rows["stamp"] = 100 + np.arange(500) / 100
    rows["arrival"] = rows["stamp"] + 900.02
    rows["values"] = np.arange(500)[:, None] if values is None else values
    journal.add_rows(0, rows)
    for note in notes:
        journal.note(note)
    journal.release()
    return journal.folder


def test_recovery_keeps_all_whole_rows_and_notes(study):
    folder = killed_journal(study, notes=[Marked(1.0, "task", "=1+1", "start")])
    with (folder / "0.samples").open("ab") as file:
        file.write(bytes(24 * 3) + b"half a row")
    with (folder / "notes.jsonl").open("ab") as file:
        file.write('{"type":"Marked","time":2,"label":"眼'.encode()[:-1])
    assert unfinished(study) == [folder]
    (session,), errors = sealing.recover(study)
    assert (session.name, errors, unfinished(study)) == ("Größe 眼", [], [])
    np.testing.assert_allclose(session.gaze.times, np.arange(500) / 100, atol=1e-9)
    np.testing.assert_array_equal(session.gaze["x"], np.arange(500))
    assert list(session.tiers["task"]) == [(1.0, pytest.approx(4.99), "=1+1")]
    assert session.streams["tracker clock"].values.tolist() == [[900.0]]
    assert "cut short" in session.devices[0].warnings[0]


def test_a_kill_while_storing_gives_one_session(study, monkeypatch):
    killed_journal(study)
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "discard", Journal.release)
        sealing.recover(study)
    sealing.recover(study)
    assert len(study.sessions) == 1 and not unfinished(study)


def test_a_journal_that_cannot_be_stored_is_kept(study):
    folder = killed_journal(study)
    (folder / "notes.jsonl").write_text("spoilt")
    sessions, (error,) = sealing.recover(study)
    assert not sessions and str(folder) in str(error) and (folder / "0.samples").exists()


def test_a_running_recording_is_not_recovered_and_cannot_be_edited(study):
    running = Recorder(study, [Pointer.gaze()])
    wait_for(lambda: running.feeds[0].monitor.samples > 5)
    assert sealing.recover(study) == ([], []) and not unfinished(study)
    live = LiveStudy(running).live
    assert len(live.gaze) > 5
    with pytest.raises(GazekinError, match="still being recorded"):
        live.annotate("task", 0, 0.1)
    session = running.finish()
    assert session.simulated and "mouse" in session.entry.notes and study.sessions == [session]


def test_validation_finds_a_planted_error(study):
    screen = Screen(1000, 800, 500, 400, 600)
    targets = [(500.0, 400.0), (500.0, 100.0)]
    degrees = np.repeat(screen.to_degrees(np.array(targets)), 250, axis=0)
    degrees[:, 1] += 1 + 0.05 * (-1) ** np.arange(500)
    shown = [Shown(2.5 * n, target=target, label="Validation 1") for n, target in enumerate(targets)]
    killed_journal(study, values=screen.to_pixels(degrees), notes=shown, screen=screen)
    (session,), _ = sealing.recover(study)
    assert "precision 0.10° RMS and 0.05° SD" in session.entry.notes
    assert accuracy_deg(session) == pytest.approx(1, abs=0.051)


def test_glasses_that_recorded_on_their_own_join_by_the_markers(study, add_session):
    presses = np.array([0.4, 1.1, 2.9, 3.3, 4.7])
    killed_journal(study, notes=[Marked(time, SYNC, f"sync {n}") for n, time in enumerate(presses.tolist())])
    (session,), _ = sealing.recover(study)
    times = np.arange(0, 30, 0.01)
    imu = Stream("motion", "signal", times, np.sin(times)[:, None], ("x",), ("",))
    add_session("glasses", session, streams=(imu,), tiers=(Tier.of("events", presses + 12.5),))
    assert not any(outcome.failed for outcome in synchronise(session))
    np.testing.assert_allclose(session.tiers["events"].starts, session.tiers[SYNC].starts, atol=1e-3)


def test_a_profile_maps_unlabelled_channels(study):
    columns = {"Channel 2": Column("gaze x", "deg"), "channel_3": Column("gaze y", "deg")}
    profile = str(save_profile("unlabelled", Mapping(columns)))
    described = Description(tuple(Channel(f"channel {n}") for n in (1, 2, 3)), 100)
    killed_journal(study, replace(described, mapping=mapping_for("eyes", described, profile)), (7, 1, 2))
    (session,), _ = sealing.recover(study)
    assert (session.gaze.unit, session.gaze.values[0].tolist()) == ("deg", [1, 2])
    assert session.streams["signals"]["channel 1"][0] == 7
    with pytest.raises(GazekinError, match="needs the channel 'Channel 2'"):
        mapping_for("eyes", GAZE, profile)


def test_corrections_follow_drift_and_a_reset_and_keep_a_gap():
    random = np.random.default_rng(0)
    true = np.r_[np.arange(0, 300, 0.01), np.arange(302, 600, 0.01)] + 5000

    def own_clock(times):
        return np.where(times < 5301, 1e5 + times * (1 + 80e-6), times - 5301)

    measured_at = np.arange(5000, 5600, 5.0)
    offsets = measured_at - own_clock(measured_at) + random.uniform(-2e-5, 2e-5, len(measured_at))
    corrections = np.column_stack([measured_at - offsets, offsets])
    found = clocks.by_corrections(own_clock(true), true + random.uniform(0, 0.03, len(true)), corrections)
    assert abs(found - true).max() < 1e-4


def test_stamps_on_an_unrelated_clock_go_by_arrival():
    true = 50 + np.arange(0, 120, 0.01)
    arrivals = true + np.random.default_rng(0).uniform(0.001, 0.05, len(true))
    assert clocks.by_corrections(true + 1.7e9, arrivals, np.array([[60.0, 0.0]])) is None
    assert abs(clocks.by_arrival(true + 1.7e9, arrivals) - true).max() < 0.002
    assert abs(clocks.by_arrival(true * 1000, arrivals) - true).max() < 0.002
    np.testing.assert_array_equal(clocks.by_arrival(true * 0, arrivals), arrivals)


@pytest.mark.parametrize(("after", "alarm"), [(None, "stopped"), (3.0, "frozen"), (np.nan, "empty")])
def test_an_alarm_comes_within_two_seconds_and_goes_again(after, alarm):
    counting = replace(GAZE, channels=(Channel("Frame number"), *GAZE.channels))
    monitor, alarms = Monitor("gaze", counting, 0.0), {}
    for tick in range(1, 101):
        now, value = tick / 10, after if 30 < tick <= 70 else tick
        if value is not None:
            monitor.saw(Chunk(np.zeros(10), np.tile((tick, value, value), (10, 1))), now)
        alarms[tick] = monitor.health(now).alarm
    assert {alarms[tick] for tick in (*range(1, 36), *range(72, 101))} == {""}
    assert {alarms[tick] for tick in range(48, 71)} == {alarm}
    health = monitor.health(10.0)
    assert health.rate_hz == pytest.approx(100)
    assert health.lost_share == pytest.approx(0 if alarm == "frozen" else 0.4, abs=0.02)


def test_disk_space_is_checked_before_and_during(study, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: Usage(50e6))
    with pytest.raises(GazekinError, match="50 MB free"):
        Recorder(study, [Pointer.gaze()])
    monkeypatch.setattr(shutil, "disk_usage", lambda path: Usage(1e12))
    running = Recorder(study, [Pointer.gaze()])
    monkeypatch.setattr(shutil, "disk_usage", lambda path: Usage(recorder.RESERVE_BYTES + 1e6))
    wait_for(lambda: "disk will be full" in "".join(running.alarms))
    monkeypatch.setattr(shutil, "disk_usage", lambda path: Usage(50e6))
    wait_for(lambda: running.failure)
    session = running.finish()
    assert len(session.gaze) > 50 and "nearly full" in "".join(session.devices[0].warnings)


def test_the_demo_takes_no_real_device(demo):
    class Tracker(Source):
        name = "tracker"

        def open(self):
            return GAZE

        def read(self):
            raise AssertionError("It must not be read")

    with pytest.raises(GazekinError, match="demo study"):
        Recorder(demo, [Tracker()])


def test_a_camera_and_a_microphone(study):
    """FFmpeg's generators stand in for devices. The camera ends every half second, and is opened again."""
    camera = Input("video", "testsrc2=size=160x120:rate=20:duration=0.5,realtime", driver="lavfi")
    tone = Input("audio", "sine=frequency=440:sample_rate=44100,arealtime", driver="lavfi")
    running = Recorder(study, [Camera("egovideo", camera, "ego"), Microphone("microphone", tone)])
    wait_for(lambda: min(feed.monitor.samples for feed in running.feeds) > 14)
    assert LiveStudy(running).live.egovideo.frame(12).shape == (120, 160, 3)
    session = running.finish()
    video, microphone = session.egovideo, session.videos["microphone"]
    assert len(video) == running.health[0].samples and len(video.paths) > 1
    np.testing.assert_allclose(np.diff(video.times[:10]), 0.05, atol=1e-6)
    assert video.frame(-1).shape == (120, 160, 3)
    sound = microphone.sound(microphone.times[2], microphone.times[2] + 1, 8000).samples
    assert np.abs(np.fft.rfft(sound)).argmax() == pytest.approx(440, abs=1)
    with pytest.raises(GazekinError, match="cannot be opened"):
        Recorder(study, [Camera("camera", Input("video", "nothing", driver="lavfi"), "scene")])
