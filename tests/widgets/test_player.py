import time

import cv2
import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QImage, QWheelEvent
from PySide6.QtWidgets import QApplication

from gazekin.core import colours
from gazekin.core.analyses.gaze_view import GazeView
from gazekin.core.data import video_preview
from gazekin.core.data.recording import Showing, VideoSource
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.importing.inputs import read_into
from gazekin.core.store.entries import GazeCorrection
from gazekin.core.store.rois import RoiEntry, roi_hits
from gazekin.core.store.surfaces import on_stimulus
from gazekin.widgets.player import sound
from gazekin.widgets.player.mapping_dialog import MappingDialog
from gazekin.widgets.player.pane import PlayerPane
from gazekin.widgets.player.picking import picker_of
from gazekin.widgets.player.transport import clock_text

KEY, LEFT, SHIFT = Qt.Key, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier
SIZE = (320, 240)
PATCH = cv2.resize(np.random.default_rng(0).integers(0, 160, (6, 6, 1), np.uint8), (40, 40))[..., None]


def frame_for(number):
    """Its number in binary along the top, and a patch whose left edge is at 20 + number."""
    picture = np.full((SIZE[1], SIZE[0], 3), 110, np.uint8)
    picture[:30] = np.repeat((number >> np.arange(10) & 1) * 255, 32)[:, None]
    picture[100:140, 20 + number : 60 + number] = PATCH
    return picture


@pytest.fixture
def video(tmp_path):
    def write(name="ego", numbers=range(60), rate=30, tone=None):
        with VideoWriter(
            tmp_path / f"{name}.mp4", SIZE, rate, keyframe_every=250, sound_rate=tone and 48_000
        ) as writer:
            for number in numbers:
                writer.write(frame_for(number), number / rate)
            if tone:
                writer.write_sound(0.5 * np.sin(2 * np.pi * tone * np.arange(96_000) / 48_000))
        return VideoSource(name, name, (writer.path,))

    return write


def gaze(places, seconds=0.5):
    """Still at each place in turn, at 100 Hz."""
    values = np.repeat(np.array(places, float), round(seconds * 100), axis=0)
    values += np.random.default_rng(0).normal(0, 0.05, values.shape)
    return Stream("gaze", "gaze", np.arange(len(values)) / 100, values, ("x", "y"), ("px", "px"), "camera")


@pytest.fixture
def player(show_pane, document, qtbot):
    def show():
        pane = show_pane(PlayerPane)
        qtbot.waitUntil(pane.isActiveWindow)
        pane.settle = lambda: (document.jobs.wait(), qtbot.waitUntil(lambda: not pane.busy()))
        pane.settle()
        return pane

    return show


def pixels(widget):
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits()).reshape(image.height(), -1, 4)[..., :3].astype(int)


def number_on(view):
    screen = pixels(view)
    bars = [view.to_view((16 + 32 * bit, 15)).toPoint() for bit in range(10)]
    return sum(int(screen[bar.y(), bar.x(), 1] > 128) << bit for bit, bar in enumerate(bars))


def cursor_on(view, colour=colours.GAZE):
    """The middle of the ring as painted, in the picture's pixels."""
    rows, columns = np.nonzero(np.abs(pixels(view) - QColor(colour).getRgb()[:3]).max(axis=2) < 6)
    if len(rows):
        return view.to_picture(QPointF(columns.min() + columns.max() + 1, rows.min() + rows.max() + 1) / 2)


def only_the_cursor(pane):
    for key, action in pane.layers.items():
        action.setChecked(key == "cursor")


def drag(qtbot, view, start, end):
    qtbot.mousePress(view, LEFT, pos=view.to_view(start).toPoint())
    qtbot.mouseMove(view, view.to_view(end).toPoint())
    qtbot.mouseRelease(view, LEFT, pos=view.to_view(end).toPoint())


def click(qtbot, view, *places):
    for place in places:
        qtbot.mouseClick(view, LEFT, pos=view.to_view(place).toPoint())


def press(qtbot, bar, action):
    qtbot.mouseClick(bar.widgetForAction(action), LEFT)


def test_frame_159_is_exact_from_both_sides_at_any_speed(add_session, video, player, document):
    add_session(videos=(video(numbers=range(250)),))
    pane = player()
    for rate, start in [(1, 0), (1, 8), (4, 0), (4, 8)]:
        document.clock.set_rate(rate)
        for moment in (start, 159 / 30):
            document.clock.seek(moment)
            pane.settle()
        assert number_on(pane.videos[0]) == 159
    assert "frame 159" in pane.videos[0].caption
    assert pane.transport.readout.text().startswith("0:05.300")


def test_two_videos_do_not_slip_apart(add_session, video, player, document, qtbot):
    add_session(videos=(video(numbers=range(120)), video("scene", range(100), 25)))
    pane = player()
    document.clock.seek(2)
    for key in np.random.default_rng(0).permutation([KEY.Key_Left, KEY.Key_Right] * 250):
        qtbot.keyClick(pane, KEY(key))
    pane.settle()
    assert [number_on(view) for view in pane.videos] == [60, 50]
    click(qtbot, pane.videos[1], (5, 200))
    qtbot.keyClick(pane, KEY.Key_Right)
    assert document.clock.time == pytest.approx(2.04)


def test_a_gap_shows_as_one_and_later_gaze_is_on_target(add_session, video, player, document, qtbot):
    places = [(100, 200)] * 6 + [(250, 60)] * 2
    add_session(videos=(video(numbers=np.r_[0:30, 84:120]),), streams=(gaze(places),))
    pane = player()
    view = pane.videos[0]
    only_the_cursor(pane)
    document.clock.seek(2)
    assert view.image is None and view.message == "Gap in the video, 1.00 s to 2.80 s"
    qtbot.keyClick(pane, KEY.Key_Left)
    assert document.clock.time == pytest.approx(29 / 30)
    document.clock.seek(3.2)
    pane.settle()
    assert number_on(view) == 96
    assert cursor_on(view) == pytest.approx((250, 60), abs=1)


def test_the_cursor_follows_zoom_and_correction_and_hides_in_a_blink(
    add_session, video, player, document, study, qtbot
):
    signal = gaze([(200, 180)] * 4)
    signal.values[100:115] = np.nan
    signal.values[[98, 99, 115, 116], 1] += (20, 50, 50, 20)
    session = add_session(videos=(video(),), streams=(signal,))
    pane = player()
    view = pane.videos[0]
    only_the_cursor(pane)
    at, still = view.to_view((200, 180)), (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    wheel = QWheelEvent(at, at, QPoint(), QPoint(0, 600), *still, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(view, wheel)
    assert view.zoom > 3 and view.to_picture(at) == pytest.approx((200, 180), abs=0.5)
    drag(qtbot, view, (200, 180), (210, 180))
    assert view.to_picture(at) == pytest.approx((190, 180), abs=0.5)
    with study.edit("Correct") as edit:
        edit.change(session.devices[0], correction=GazeCorrection((0.0,), (20.0,), (0.0,)))
    pane.settle()
    assert cursor_on(view) == pytest.approx((220, 180), abs=0.5)
    for moment in (1.0, 1.07, 1.14):
        document.clock.seek(moment)
        pane.settle()
        assert cursor_on(view) is None


def test_stepping_by_fixation(add_session, video, player, document, qtbot):
    add_session(videos=(video(),), streams=(gaze([(50, 50), (250, 50), (250, 200), (50, 200)]),))
    pane = player()
    document.clock.seek(0.25)
    visited = []
    for key in [KEY.Key_Right] * 4 + [KEY.Key_Left] * 2:
        qtbot.keyClick(pane, key, SHIFT)
        visited.append(int(document.clock.time / 0.5))
    assert visited == [1, 2, 3, 3, 2, 1]


def test_playing_loops_the_selection(add_session, video, player, document, qtbot):
    add_session(videos=(video(),))
    pane, shown = player(), []
    document.select_interval((1.0, 1.5))
    qtbot.keyClick(pane, KEY.Key_L, Qt.KeyboardModifier.ControlModifier)
    qtbot.keyClick(pane, KEY.Key_BracketRight)
    pane.videos[0].shown.connect(lambda: shown.append(pane.videos[0].number))
    qtbot.keyClick(pane, KEY.Key_Space)
    qtbot.waitUntil(lambda: (np.diff(shown) < 0).any())
    qtbot.keyClick(pane, KEY.Key_Space)
    assert document.clock.rate == 1.5 and not document.clock.playing
    assert min(shown) >= 30 and max(shown) < 45


def test_scrubbing_builds_a_proxy_and_settles_on_the_exact_frame(
    add_session, video, player, document, study, qtbot, monkeypatch
):
    monkeypatch.setattr(video_preview, "BUDGET_S", 0)
    monkeypatch.setattr("gazekin.widgets.player.video_view._SCRUBBING_S", 60)
    add_session(videos=(video(numbers=range(250)),))
    pane = player()
    bar, view, seen = pane.transport.seek_bar, pane.videos[0], []
    view.shown.connect(lambda: seen.append((view.number, number_on(view), view.image.width())))
    qtbot.mousePress(bar, LEFT, pos=QPoint(round(bar.x_of(0)), 10))
    for moment in (7, 3, 6):
        qtbot.mouseMove(bar, QPoint(round(bar.x_of(moment)), 10))
        pane.settle()
        pane.settle()
    qtbot.mouseRelease(bar, LEFT)
    assert list((study.path / "cache" / "proxies").glob("*.mp4"))
    assert all(number == painted for number, painted, _ in seen)
    assert seen[-1][0] == seen[-2][0] == view.video.index_at(document.clock.time)


class Speaker:
    """Takes sound at the pace of a real device."""

    def __init__(self):
        self.heard, self.started = b"", None

    def start(self):
        self.started = time.monotonic()
        return self

    def bufferSize(self):
        return 19_200

    def bytesFree(self):
        return 19_200 - max(0, len(self.heard) - int((time.monotonic() - self.started) * 48_000) * 2)

    def write(self, data):
        self.heard += data
        return len(data)

    def stop(self):
        self.started = None

    reset = stop


def test_sound_plays_and_mutes(add_session, video, player, qtbot, monkeypatch):
    speaker = Speaker()
    monkeypatch.setattr(sound, "open_sink", lambda parent: speaker)
    add_session(videos=(video(tone=440),))
    pane = player()
    press(qtbot, pane.bar, pane.transport.play)
    qtbot.waitUntil(lambda: len(speaker.heard) >= 19_200)
    spectrum = np.abs(np.fft.rfft(np.frombuffer(speaker.heard[:19_200], np.int16)))
    assert spectrum.argmax() * 5 == 440
    press(qtbot, pane.bar, pane.mute)
    assert speaker.started is None


def test_a_missing_file_is_named_in_its_place(add_session, video, player):
    source = video()
    add_session(videos=(source,))
    source.paths[0].unlink()
    assert "ego.mp4" in player().videos[0].message


def test_drawing_tracking_correcting_and_hiding_an_roi(add_session, video, player, document, study, qtbot):
    session = add_session(videos=(video(),))
    pane = player()
    view, bar = pane.videos[0], pane.roi_bar
    document.clock.seek(10 / 30)
    press(qtbot, pane.bar, pane.edit_rois)
    pane.settle()
    press(qtbot, bar.bar, bar.shapes["rectangle"])
    drag(qtbot, view, (30, 100), (70, 140))
    qtbot.keyClicks(bar.name, "<b>cup</b> =1")
    qtbot.keyClick(bar.name, KEY.Key_Return)
    assert not document.clock.playing
    press(qtbot, bar.bar, bar.track_on)
    pane.settle()
    assert view.number == 59

    def hit(number, xy):
        return roi_hits(session, [number / 30], [xy])[1].item()

    assert roi_hits(session, [], [])[0] == ["<b>cup</b> =1"]
    assert [hit(5, (45, 120)), hit(50, (90, 120)), hit(50, (45, 120))] == [False, True, False]
    drag(qtbot, view, (99, 120), (99, 200))
    assert hit(59, (99, 200)) and not study.entries(RoiEntry)[0].roi.keyframes[-1].tracked
    document.clock.seek(40 / 30)
    pane.settle()
    press(qtbot, bar.bar, bar.visible)
    assert [hit(39, (79, 120)), hit(41, (81, 120)), hit(59, (99, 200))] == [True, False, True]
    qtbot.keyClick(view, KEY.Key_Delete)
    assert not study.entries(RoiEntry)
    study.history.undo()
    assert len(study.entries(RoiEntry)) == 1 and not document.problems


def test_rois_on_a_picture_are_shared_and_can_be_reshaped(add_session, player, study, qtbot, tmp_path):
    cv2.imwrite(str(tmp_path / "p.png"), frame_for(0))
    fields = {"trials": (Showing(0, 2, "p", tmp_path / "p.png"),)}
    add_session("one", tiers=(Tier.of("fixations", [0, 1], [0.9, 2], xy=[(50, 50), (200, 200)]),), **fields)
    other = add_session("other", **fields)
    pane = player()
    view, bar = pane.stimulus, pane.roi_bar
    press(qtbot, pane.bar, pane.edit_rois)
    pane.settle()
    press(qtbot, bar.bar, bar.shapes["polygon"])
    click(qtbot, view, (10, 10), (100, 10), (10, 100), (10, 10))
    drag(qtbot, view, (100, 10), (200, 10))
    press(qtbot, bar.bar, bar.shapes["ellipse"])
    drag(qtbot, view, (300, 230), (200, 130))
    drag(qtbot, view, (200, 130), (100, 130))
    names, hits = roi_hits(other, [1, 1, 1], [(150, 20), (120, 180), (105, 135)])
    assert (names, hits.tolist()) == (["ROI 1", "ROI 2"], [[True, False], [False, True], [False, False]])


def test_a_click_answers_another_panes_question(add_session, video, player, document, qtbot):
    add_session(videos=(video(), video("scene")))
    pane, picks = player(), []
    picker_of(document).ask("Click the wrist", picks.append, pane.videos[1].entry)
    pane.settle()
    click(qtbot, pane.videos[0], (10, 10))
    click(qtbot, pane.videos[1], (120, 80), (5, 5))
    assert [(pick.x, pick.y) for pick in picks] == [pytest.approx((120, 80), abs=1)]


def test_clock_text():
    assert [clock_text(t) for t in (59.9996, -1.5, 3725.25)] == ["1:00.000", "−0:01.500", "1:02:05.250"]


def test_our_cursor_sits_inside_the_ring_that_pupil_player_drew(data, study, player, document):
    read_into(study, [data / "wearable/pupil_core/export_clip"])
    pane = player()
    view, misses = pane.videos[0], []
    only_the_cursor(pane)
    for number, moment in enumerate(view.video.times):
        ring = cv2.inRange(view.video.frame(number), (200, 200, 0), (255, 255, 80))
        boxes = cv2.connectedComponentsWithStats(ring)[2][1:]
        left, top, width, height, _ = max(boxes, key=lambda box: box[4])
        if width >= 50:  # Player draws its yellow ring, 54 px across, only during a fixation
            middle = np.array([left + width / 2, top + height / 2])
            misses.append(np.hypot(*(GazeView(document.session).at(moment) - middle)))
    assert len(misses) > 50 and max(misses) < 27 and np.median(misses) < 8
    document.clock.seek(moment)
    pane.settle()
    assert np.hypot(*(cursor_on(view) - middle)) < 15


def test_the_neon_recording_plays_with_its_gaze(data, study, player, document, qtbot):
    read_into(study, [data / "wearable/neon/multi_part"])
    pane = player()
    view = pane.videos[0]
    only_the_cursor(pane)
    first = view.number
    assert cursor_on(view) == pytest.approx((822.7, 896.8), abs=15)
    qtbot.keyClick(pane, KEY.Key_Space)
    qtbot.waitUntil(lambda: view.number > first + 5)
    assert cursor_on(view) == pytest.approx(GazeView(document.session).at(view.time), abs=4)


def test_a_real_scanpath_and_saliency_show_over_the_image(data, study, player, document, qtbot):
    read_into(study, [data / "screen/osie"])
    pane = player()
    qtbot.keyClick(pane, KEY.Key_PageDown)
    pane.settle()
    view, session = pane.stimulus, document.session
    assert view.trial == session.trials[1]
    pictures = []
    for layers in ([], ["fixations"], ["saliency"]):
        for key, action in pane.layers.items():
            action.setChecked(key in layers)
        pane.settle()
        pictures.append(pixels(view))
    changed = [np.abs(picture - pictures[0]).max(axis=2) > 20 for picture in pictures[1:]]
    fixations = session.tiers["fixations"]
    own = fixations.xy[(fixations.starts >= view.trial.start) & (fixations.ends <= view.trial.end)]
    for point in (view.to_view(xy).toPoint() for xy in own):
        assert changed[0][point.y() - 4 : point.y() + 5, point.x() - 4 : point.x() + 5].mean() > 0.5
    assert changed[0].mean() < 0.05 < changed[1].mean()


def test_mapping_the_real_painting_through_the_dialog(data, study, player, document, qtbot):
    folder = data / "wearable/painting_reference"
    read_into(study, [folder / "worldCamera.mp4"])
    pane = player()
    press(qtbot, pane.bar, pane.map)
    dialog = pane.findChild(MappingDialog)
    dialog.use_file(folder / "referenceImage.jpg")
    qtbot.mouseClick(dialog.go, LEFT)
    pane.settle()
    assert "100% mapped" in pane.stimulus.caption
    # The figure's face, read off the first frame and the picture. 40 px is about 1°.
    face = on_stimulus(document.session, pane.stimulus.trial, [0.0], [(980, 350)])
    assert face[0] == pytest.approx((1035, 530), abs=40)
