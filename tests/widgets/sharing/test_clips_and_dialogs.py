import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from gazekin.core.analyses.selection import Selection
from gazekin.core.data.recording import VideoSource
from gazekin.core.data.roi import Keyframe, Roi
from gazekin.core.data.stream import Stream
from gazekin.core.data.video import Video
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.errors import GazekinError
from gazekin.core.sharing.clip import ClipOptions
from gazekin.core.store.entries import GazeCorrection
from gazekin.core.store.rois import add_roi
from gazekin.widgets import controls
from gazekin.widgets.sharing import clip, data, pack, report
from gazekin.widgets.sharing.clip_writing import export_clips
from gazekin.widgets.sharing.dialog import SharingDialog

PLAIN = ClipOptions(overlays=())


@pytest.fixture
def filmed(qapp, add_session, tmp_path):
    """120 frames with their number in bits along the top, stripes below, and a beep from frame 90 to 96.

    Frames 40 to 59 were captured a second late, after a gap, and the rest follow on.
    """
    with VideoWriter(tmp_path / "ego.mp4", (320, 240), sound_rate=48_000, keyframe_every=100) as writer:
        for number in range(120):
            picture = np.full((240, 320, 3), 128, np.uint8)
            picture[:40] = np.repeat(number >> np.arange(8) & 1, 40)[:, None] * 255
            picture[60:100] = (np.arange(320) // 4 % 2)[:, None] * 255
            writer.write(picture)
        clock = np.arange(4 * 48_000) / 48_000
        writer.write_sound(0.5 * np.sin(2 * np.pi * 1000 * clock) * ((clock >= 3) & (clock < 3.2)))
    captured = np.arange(120) / 30 + (np.arange(120) >= 40)
    gaze = Stream(
        "gaze", "gaze", np.arange(500) / 100, np.full((500, 2), 160.0), ("x", "y"), ("px",) * 2, "camera"
    )
    source = VideoSource("egovideo", "ego", (tmp_path / "ego.mp4",), captured)
    return add_session("<b>x</b>", streams=(gaze,), videos=(source,))


def numbers_in(video):
    return [int((video.frame(n)[20, 20::40, 0] > 128) @ (1 << np.arange(8))) for n in range(len(video))]


def test_a_clip_has_each_selected_frame_once_with_its_sound(filmed, tmp_path):
    filmed.annotate("task", 10 / 30, 20 / 30, "pour")
    filmed.annotate("task", 1 + 75 / 30, 1 + 105 / 30, "pour")
    export_clips(Selection((filmed,), "pour"), tmp_path / "clip.mp4", PLAIN)
    with Video(tmp_path / "clip.mp4") as made:
        assert numbers_in(made) == [*range(10, 20), *range(75, 105)]
        assert np.allclose(made.times, np.arange(40) / 30, atol=1e-4)
        sound = made.sound()
    loud = sound.times[np.abs(sound.samples) > 0.25]
    assert (loud[0], loud[-1]) == pytest.approx((25 / 30, 31 / 30), abs=0.005)


def test_a_gap_keeps_its_length_and_muting_leaves_no_track(filmed, tmp_path):
    export_clips(
        Selection((filmed,), between=(1, 3)), tmp_path / "clips", ClipOptions(overlays=(), muted=True)
    )
    with Video(tmp_path / "clips" / "_b_x__b_.mp4") as made:
        assert numbers_in(made) == [*range(30, 40), *[0] * 30, *range(40, 60)] and not made.has_sound


def test_blur_follows_its_roi_and_an_unknown_one_is_refused(study, filmed, tmp_path):
    moving = (Keyframe.of(0, [(0, 55), (80, 105)]), Keyframe.of(1, [(240, 55), (320, 105)]))
    add_roi(study, filmed.video_entries["egovideo"], Roi("face", "rectangle", moving))
    selection = Selection((filmed,), between=(0, 1.1))
    export_clips(selection, tmp_path / "clip.mp4", ClipOptions(overlays=(), blur=["face"]))
    with Video(tmp_path / "clip.mp4") as made:
        contrast = [[made.frame(n)[62:98, x : x + 78].std() for x in (1, 241)] for n in (0, 30)]
    assert (np.array(contrast) < 15).tolist() == [[True, False], [False, True]]
    with pytest.raises(GazekinError, match='no ROI "fase"'):
        export_clips(selection, tmp_path / "other.mp4", ClipOptions(blur=["fase"]))
    assert not (tmp_path / "other.mp4").exists()


def test_the_cursor_follows_a_correction(study, filmed, tmp_path):
    with study.edit("Correct") as edit:
        edit.change(filmed.gaze_device, correction=GazeCorrection((0.0,), (20.0,), (0.0,)))
    export_clips(
        Selection((filmed,), between=(0.5, 0.6)), tmp_path / "clip.mp4", ClipOptions(overlays=["cursor"])
    )
    with Video(tmp_path / "clip.mp4") as made:
        y, x = np.nonzero(np.abs(made.frame(0)[110:210].astype(int) - 128).max(axis=2) > 40)
    assert (x.mean(), y.mean() + 110) == pytest.approx((180, 160), abs=2)


def test_the_command_shows_every_kind_of_pane(qapp, demo, gazekin_command, tmp_path):
    words = ("export", demo.path, "--between", 2, 2.2, "--height", 240, "--out")
    kitchen = (tmp_path / "a.mp4", "--session", "S01 kitchen", "--panes", "egovideo", "scene video", "3D")
    assert gazekin_command(*words, *kitchen)[0] == 0
    with Video(tmp_path / "a.mp4") as made:
        assert made.size[0] > 800 and all(part.std() > 8 for part in np.array_split(made.frame(1), 3, axis=1))
    assert "exists already" in gazekin_command(*words, *kitchen)[2]
    assert "a clip shows one" in gazekin_command(*words, tmp_path / "b.mp4")[2]
    assert (
        gazekin_command(*words, tmp_path / "all", "--format", "clip", "--overlays", "heat", "fixations")[0]
        == 0
    )
    assert len(list((tmp_path / "all").iterdir())) == len(demo.sessions)


@pytest.fixture
def go(filmed, document, qtbot, monkeypatch, tmp_path):
    """`go(module, name)` opens a dialog, clicks its button, and answers with that file name."""
    parent = QWidget()
    qtbot.addWidget(parent)
    document.show_session(filmed)

    def run(module, name):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, **__: (str(tmp_path / name), ""))
        module.run(document, parent)
        dialog = parent.findChildren(SharingDialog)[-1]
        qtbot.mouseClick(dialog.go, Qt.MouseButton.LeftButton)
        document.jobs.wait()

    return run


@pytest.mark.parametrize(
    ("module", "made"),
    [(data, "x/sessions.csv"), (report, "x.html"), (pack, "x/study.sqlite"), (clip, "x.mp4")],
)
def test_each_dialog_writes_its_file(module, made, go, document, tmp_path):
    go(module, "x")
    assert document.problems == [] and (tmp_path / made).stat().st_size > 0


def test_the_dragged_interval_is_used_and_replacing_is_asked_for(go, document, monkeypatch, tmp_path):
    document.select_interval((0.0, 0.5))
    (tmp_path / "x.mp4").write_bytes(b"mine")
    monkeypatch.setattr(controls, "confirm", lambda *_: False)
    go(clip, "x")
    assert (tmp_path / "x.mp4").read_bytes() == b"mine"
    monkeypatch.setattr(controls, "confirm", lambda *_: True)
    go(clip, "x")
    assert len(Video(tmp_path / "x.mp4")) == 15
