import json
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from gazekin.core.recording import lsl
from gazekin.core.recording.recorder import Recorder
from gazekin.core.recording.source import Channel, Chunk, Description, host_time

GAZE = Description((Channel("x", "pixels"), Channel("y", "pixels")), 200, "Gaze")


class Sender:
    """Sends its own stamps as x, at 200 Hz."""

    def __init__(self, name, source_id=None):
        self.outlet, self.stamps = lsl.Outlet(name, GAZE, source_id), []
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._send, daemon=True)
        self._thread.start()

    def _send(self):
        while not self._stop.wait(0.005):
            if self.outlet.has_receivers:
                self.stamps.append(host_time())
                self.outlet.send(Chunk(np.array(self.stamps[-1:]), np.full((1, 2), len(self.stamps))))

    def stop(self):
        self._stop.set()
        self._thread.join()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("source_ids", [("same", "same"), ("", ""), ("one", "another")])
def test_a_stream_that_stops_is_picked_up_again_with_its_gap(study, source_ids):
    name = f'it\'s "{source_ids[0]}" 眼'
    first = Sender(name, source_ids[0])
    recorder = Recorder(study, [lsl.LslSource(lsl.find_named([name])[name])])
    monitor = recorder.feeds[0].monitor
    wait_for(lambda: monitor.samples > 100)
    first.stop()
    wait_for(lambda: recorder.alarms == [f"{name} has stopped."] and monitor.samples == len(first.stamps))
    del first.outlet
    second = Sender(name, source_ids[1])
    wait_for(lambda: len(second.stamps) > 100 and not recorder.alarms)
    second.stop()
    wait_for(lambda: monitor.samples == len(first.stamps) + len(second.stamps))
    session = recorder.finish()
    sent = np.array([*first.stamps, *second.stamps]) - recorder.zero
    np.testing.assert_allclose(session.gaze.times, sent, atol=0.02)
    assert session.gaze.unit == "px" and not session.simulated
    start, end, label = list(session.tiers["alarms"])[-1]
    assert label == f"{name} stopped" and start < second.stamps[0] - recorder.zero < end


def test_the_command_records_streams_and_markers(tmp_path, gazekin_command):
    sender, markers = Sender("eyes"), lsl.Outlet("cues", Description((Channel("cue"),), text=True))

    def cue():
        wait_for(lambda: markers.has_receivers)
        markers.send_text("<b>go</b> 眼", host_time())

    threading.Thread(target=cue, daemon=True).start()
    code, out, _ = gazekin_command("record", tmp_path / "new", "--stream", "Eyes", "cues", "--seconds", 1.5)
    sender.stop()
    assert code == 0 and "Stored" in out
    (info,) = json.loads(gazekin_command("info", tmp_path / "new", "--json")[1])
    assert (info["streams"][0]["kind"], info["streams"][0]["unit"]) == ("gaze", "px")
    assert info["streams"][0]["samples"] > 20 and {"name": "cues", "count": 1} in info["tiers"]


def test_two_streams_of_one_name_are_not_guessed_between():
    outlets = [lsl.Outlet("twin", GAZE, source_id) for source_id in "ab"]
    wait_for(lambda: sum(offer.name == "twin" for offer in lsl.find_streams(0.5)) == len(outlets))
    with pytest.raises(lsl.GazekinError, match="Several streams"):
        lsl.find_named(["twin"])
    with pytest.raises(lsl.GazekinError, match=r'No stream is named "absent".*twin'):
        lsl.find_named(["absent"], patience_s=0)


def test_a_killed_recording_is_recovered_up_to_its_last_second(study, gazekin_command):
    sender = Sender("doomed")
    command = [sys.executable, "-m", "gazekin.app", "record", study.path, "--stream", "doomed"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: sender.stamps and host_time() > sender.stamps[0] + 2.5)
            due = int(np.searchsorted(sender.stamps, host_time() - 1))
        finally:
            process.kill()
    sender.stop()
    code, out, _ = gazekin_command("record", study.path, "--recover")
    assert code == 0 and "Recovered" in out
    stored = study.sessions[0].gaze["x"]
    assert len(stored) >= due
    np.testing.assert_array_equal(stored, np.arange(len(stored)) + 1)


def test_a_natural_task_runs_with_no_window_and_goes_through_the_regression(demo, tmp_path, gazekin_command):
    command, new = [sys.executable, "-m", "gazekin.app", "record"], tmp_path / "new"
    with subprocess.Popen(
        [*command, demo.path, "--publish", "S01 kitchen"], stdout=subprocess.PIPE
    ) as sender:
        try:
            sender.stdout.readline()
            words = [new, "--stream", "gaze", "body", "--seconds", "15", "--protocol", "natural-task"]
            subprocess.run([*command, *words], input=b"2\ns\n\n", check=True, capture_output=True)
        finally:
            sender.kill()
    (info,) = json.loads(gazekin_command("info", new, "--json")[1])
    assert {tier["name"]: tier["count"] for tier in info["tiers"]}.items() >= {
        ("task", 1),
        ("sync markers", 1),
        ("instructions", 2),
    }
    short = "--gap", 0.2, "--folds", 8, "--horizon", 0.5, "--figures"
    assert gazekin_command("run", "regression", new, *short, "--out", tmp_path / "out")[0] == 0
    assert "autoexo" in (tmp_path / "out" / "scores.csv").read_text()
