"""Each protocol through the window, against LSL outlets that another process feeds from a stored session."""

import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QPointingDevice, QTabletEvent
from PySide6.QtWidgets import QApplication

import gazekin
from gazekin.core.recording import lsl
from gazekin.core.recording.protocols import CopyDrawing, FreeViewing, NaturalTask
from gazekin.core.store.rois import roi_hits

LEFT = Qt.MouseButton.LeftButton
PATIENCE = {"timeout": 90_000}


@pytest.fixture
def publish(demo):
    processes = []

    def start(name):
        command = [sys.executable, "-m", "gazekin.app", "record", demo.path, "--publish", name]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE))
        assert b"Sending" in processes[-1].stdout.readline()
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


class Experimenter:
    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.pane = qtbot, window, window.docks.reveal("record")
        self.conductor = self.pane.conductor

    def start(self, protocol, *streams):
        pane, qtbot = self.pane, self.qtbot
        if streams:
            qtbot.mouseClick(pane.sources.search, LEFT)
            qtbot.waitUntil(pane.sources.search.isEnabled, **PATIENCE)
        for name in streams:
            next(row for row in pane.sources.rows if row.key.startswith(f"{name}@")).tick.click()
        pane.protocol.set_value(protocol)
        for box, size in zip(pane.display.sizes.values(), (400, 300, 500), strict=True):
            box.setValue(size)
        qtbot.keyClicks(pane.fields["subject"], "P1")
        qtbot.mouseClick(pane.button, LEFT)
        qtbot.waitUntil(lambda: self.conductor.state != "connecting", **PATIENCE)
        assert not self.window.problems

    def reach(self, title):
        run = self.conductor.run
        self.qtbot.waitUntil(lambda: run.step.title.startswith(title) and run.onset is not None, **PATIENCE)
        return run.step

    def stay(self, seconds):
        recorder = self.conductor.run.recorder
        until = recorder.now() + seconds
        self.qtbot.waitUntil(lambda: recorder.now() > until, **PATIENCE)

    def press(self, key):
        self.qtbot.keyClick(self.conductor.window or self.window, key)

    def session(self):
        self.qtbot.waitUntil(lambda: self.conductor.state == "idle", **PATIENCE)
        assert not self.window.problems and self.window.docks.workspace == "Review"
        return self.window.document.session


@pytest.fixture
def experimenter(qtbot, study, open_window):
    made = Experimenter(qtbot, open_window(study, "Record"))
    yield made
    made.conductor.stop()
    made.window.settle()


@pytest.fixture
def one_drawing(demo, tmp_path):
    """The first picture that the demo's subjects saw."""
    stimulus = demo.stimuli[demo.session("D01 drawing").trials[0].stimulus]
    (tmp_path / "pictures").mkdir()
    (tmp_path / "pictures" / "pear.png").write_bytes((demo.path / stimulus.file).read_bytes())
    return str(tmp_path / "pictures")


def assert_runs(analysis, study, **parameters):
    result = gazekin.run(analysis, study, **parameters)
    assert result.items and not result.left_out and not result.failed


def tablet(window, x, y, pressure):
    place, kind = QPointF(x, y), QTabletEvent.Type.TabletMove
    rest = 0, 0, 0, 0, 0, Qt.KeyboardModifier.NoModifier, LEFT, LEFT
    device = QPointingDevice.primaryPointingDevice()
    QApplication.sendEvent(window, QTabletEvent(kind, device, place, place, pressure, *rest))


def test_copy_drawing(experimenter, publish, one_drawing, study):
    publish("D01 drawing")
    experimenter.start(CopyDrawing(pictures=one_drawing, validation_targets="none"), "gaze")
    experimenter.reach("Instruction")
    experimenter.press(Qt.Key.Key_Space)
    step, window = experimenter.reach("Trial 1"), experimenter.conductor.window
    left = step.canvas[0] + 30
    tablet(window, 20, 20, 0.9)
    for number in range(60):
        tablet(window, left + 3 * number, 100 + 5 * (number // 10), 0.25 + number / 100)
        experimenter.stay(0.04)
    tablet(window, left, 100, 0)
    assert window.grab().toImage().pixelColor(round(left) + 10, 100).lightness() < 160
    experimenter.qtbot.mouseClick(window.next, LEFT)

    session = experimenter.session()
    (trial,), pen = session.trials, session.streams["pen"]
    down = pen.values[pen["pressure"] > 0]
    np.testing.assert_allclose(np.unique(down[:, 2]), 0.25 + np.arange(60) / 100, atol=1e-6)
    assert (session.name, trial.box, trial.condition) == ("P1 drawing", step.box, "drawing")
    names, hits = roi_hits(session, [trial.start] * 2, [(5, 5), (left, 100)])
    assert (names, hits.tolist()) == (["original", "canvas"], [[True, False], [False, True]])
    for analysis in ("eye-hand", "drawing-study"):
        assert_runs(analysis, study)


def test_free_viewing_with_a_validation(experimenter, publish, study):
    publish("V01 free viewing")
    protocol = FreeViewing(image_s=1.2, blank_s=0.2, height_deg=30, validation_targets="5", target_s=0.3)
    experimenter.start(protocol, "gaze")
    experimenter.reach("Validation 1")
    experimenter.press(Qt.Key.Key_Space)
    experimenter.reach("Instruction")
    experimenter.qtbot.waitUntil(lambda: "accuracy" in experimenter.pane.status.check.text(), **PATIENCE)
    experimenter.press(Qt.Key.Key_Space)

    session = experimenter.session()
    assert [study.stimuli[trial.stimulus].name for trial in session.trials] == [
        "pear and fish",
        "river",
        "loops",
    ]
    assert all(trial.end - trial.start > 1.19 for trial in session.trials)
    assert len(session.tiers["targets"]) == 5 and "Validation 1: accuracy" in session.entry.notes
    assert session.simulated and session.screen.distance_mm == 500
    assert_runs("drawing-study", study)


def test_natural_task(experimenter, publish, study, demo):
    sender = publish("S01 kitchen")
    protocol = NaturalTask(
        instructions=("<b>Tea</b>", "Rest"),
        tasks=("1 = tea", "2 = wash"),
        sub_tasks=("r = reach",),
        checkpoint_every_s=3,
    )
    experimenter.start(protocol, "gaze", "body", "left hand")
    window, status, qtbot = experimenter.window, experimenter.pane.status, experimenter.qtbot
    marker_inlet = lsl.LslSource(lsl.find_named([lsl.MARKERS])[lsl.MARKERS])
    marker_inlet.open()
    for key in ("1", "r", "s", "2", Qt.Key.Key_Space):
        experimenter.press(key)
        experimenter.stay(0.1)
    heard = []
    qtbot.waitUntil(lambda: bool(heard.append(marker_inlet.read()) or heard[-1]), **PATIENCE)
    sent_at = heard[-1].stamps[0] + (marker_inlet.offset() or 0) - experimenter.conductor.run.recorder.zero
    qtbot.waitUntil(status.due.isVisible, **PATIENCE)
    experimenter.press("c")
    assert not status.due.isVisible()
    assert window.docks.panes["scene"].view.stage.skeleton and window.document.clock.span[1] > 2
    assert not window.close() and "Stop it first" in window.problems.pop()
    QApplication.activeModalWidget().close()
    experimenter.stay(12)
    sender.kill()
    qtbot.waitUntil(lambda: "body has stopped" in experimenter.pane.alarm.text(), **PATIENCE)
    assert experimenter.pane.alarm.isVisible()
    qtbot.mouseClick(experimenter.pane.button, LEFT)

    session = experimenter.session()
    (tea, wash), (reach,) = session.tiers["task"], session.tiers["sub-task"]
    assert (tea[2], wash[2]) == ("tea", "wash") and tea[0] < reach[0] < reach[1] == tea[1] == wash[0]
    assert session.tiers["instructions"].labels.tolist() == ["<b>Tea</b>", "Rest"]
    assert session.tiers["sync markers"].starts == pytest.approx([sent_at], abs=0.02)
    assert len(session.tiers["checkpoints"]) == 1
    original, shifts = demo.session("S01 kitchen"), []
    for name in ("body", "gaze"):
        stored, source = session.streams[name], original.streams[name]
        row = np.flatnonzero(np.isfinite(stored.values[:, 0]))[0]
        shifts.append(stored.times[row] - source.times[(source.values == stored.values[row]).all(axis=1)][0])
    assert shifts[0] == pytest.approx(shifts[1], abs=0.005)
    assert_runs("regression", study, gap=0.2, folds=8, horizon=0.5)


def test_the_mouse_as_gaze_sees_only_its_surroundings(experimenter, one_drawing):
    experimenter.pane.sources.mouse.click()
    experimenter.start(FreeViewing(pictures=one_drawing, image_s=60, blank_s=0, validation_targets="none"))
    experimenter.reach("Instruction")
    experimenter.press(Qt.Key.Key_Space)
    (left, top, width, height), window = experimenter.reach("Trial 1").box, experimenter.conductor.window
    on_the_line = QPoint(round(left + width * 100 / 576), round(top + height * 290 / 768))
    darkness = []
    for place in (QPoint(5, 5), on_the_line):
        experimenter.qtbot.mouseMove(window.windowHandle(), place)
        experimenter.stay(0.1)
        darkness.append(255 - window.grab().toImage().pixelColor(on_the_line).lightness())
    assert darkness[1] > 2 * darkness[0]
    experimenter.press(Qt.Key.Key_Escape)
    session = experimenter.session()
    assert session.simulated and session.gaze.values[-1].tolist() == [on_the_line.x(), on_the_line.y()]


def test_nothing_is_searched_for_or_started_unasked(qtbot, study, open_window, monkeypatch):
    monkeypatch.setattr(lsl, "library", lambda: pytest.fail("LSL was used"))
    window = open_window(study, "Record")
    qtbot.mouseClick(window.docks.reveal("record").button, LEFT)
    assert "Choose what to record" in window.problems[0] and not window.document.occupied


def test_a_recording_that_was_cut_short_opens_with_its_study(qtbot, study, open_window):
    from gazekin.core.recording.pointer import Pointer
    from gazekin.core.recording.recorder import Details, Recorder

    recorder = Recorder(study, [Pointer.gaze()], Details("cut short"))
    qtbot.waitUntil(lambda: recorder.feeds[0].monitor.samples > 5, **PATIENCE)
    recorder.stop()
    recorder.journal.release()
    assert open_window(study).document.session.name == "cut short"
