import shutil

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor, QImage
from PySide6.QtWidgets import QDockWidget, QMainWindow

from gazekin.core import colours
from gazekin.core.analyses import body
from gazekin.core.analyses.calibration import checkpoints, scene_camera
from gazekin.core.analyses.calibration.gloves import gloves_of
from gazekin.core.analyses.result import JointWeights, Result, Track
from gazekin.core.analyses.stage.moments import stage_of
from gazekin.core.data.stream import EYE_RAY_CHANNELS, Stream
from gazekin.core.demo import build_demo
from gazekin.core.demo.figure import SKELETON
from gazekin.core.store.study import Study
from gazekin.widgets.calibration.pane import CalibrationPane
from gazekin.widgets.player.picking import Pick, picker_of
from gazekin.widgets.scene.gl import gl_rods
from gazekin.widgets.scene.pane import ScenePane
from gazekin.widgets.scene.picture import scene_image

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    demo = build_demo(tmp_path_factory.mktemp("demo"), small=True)
    demo.close()
    return demo.path


@pytest.fixture
def study(demo_folder, tmp_path):
    copy = Study(shutil.copytree(demo_folder, tmp_path / "study"))
    yield copy
    copy.close()


def pixels(image):
    image = image.convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)


def count(image, colour, within=50):
    """Pixels of a colour, below the legend."""
    return int((np.abs(pixels(image)[30:] - QColor(colour).getRgb()[:3]).max(axis=2) < within).sum())


def place_of(pane, joint):
    x, y = pane.view.camera.project(pane.view.stage.landmarks(pane.view.time)[joint])
    return QPoint(round(x), round(y))


def test_the_rays_show_and_the_picture_follows_the_clock(show_pane, document):
    pane = show_pane(ScenePane)
    document.clock.seek(10.7)
    first = pane.view.grab().toImage()
    assert count(first, colours.EYE_RAY) > 30 and count(first, colours.HEAD_RAY) > 30
    document.clock.seek(20)
    assert (pixels(pane.view.grab().toImage()) != pixels(first)).any(axis=2).mean() > 0.02


def test_dragging_orbits_and_clicking_picks_joints(show_pane, document, qtbot):
    pane = show_pane(ScenePane)
    before = pane.view.camera.position
    qtbot.mousePress(pane.view, LEFT, pos=QPoint(50, 100))
    qtbot.mouseMove(pane.view, QPoint(-50, 100))
    qtbot.mouseRelease(pane.view, LEFT, pos=QPoint(-50, 100))
    assert np.linalg.norm(np.subtract(pane.view.camera.position, before)) > 1 and document.joints == ()
    for joint, picked in (
        ("LeftLowerLeg", ("LeftLowerLeg",)),
        ("RightFoot", ("LeftLowerLeg", "RightFoot")),
        ("LeftLowerLeg", ("RightFoot",)),
    ):
        qtbot.mouseClick(pane.view, LEFT, pos=place_of(pane, joint))
        assert document.joints == picked


def test_first_person_sees_the_gaze_point_where_the_tracker_does(show_pane, document):
    pane = show_pane(ScenePane)
    pane.modes["first person"].trigger()
    document.clock.seek(10.7)
    seen = pane.view.camera.lens.to_degrees(pane.view.camera.project(pane.view.moment.trail[-1:]))
    assert seen == pytest.approx(
        document.session.lens.to_degrees(body.sampled(document.session.gaze, np.array([10.7]))), abs=0.3
    )


def test_a_result_adds_a_predicted_ray_and_colours_joints(qapp, study):
    session, times = study.sessions[0], np.arange(0, 24, 0.1)
    guess = Stream(
        "guess", "signal", times, np.tile([20.0, 0, 4, 4], (len(times), 1)), tuple("abcd"), ("deg",) * 4
    )
    items = [
        Track(session.name, "predicted gaze", guess),
        JointWeights(session.name, "<b>R²</b>", {"LeftUpperLeg": 0.4, "Head": -1}),
    ]
    result = Result("test", "", {}, [session.name], {}, items, "", 0)
    plain, shown = (scene_image(session, 0, (640, 480), result=each) for each in (None, result))
    assert count(plain, colours.PREDICTED_GAZE) == 0 < count(shown, colours.PREDICTED_GAZE)
    assert count(shown, "#E8531F") > count(plain, "#E8531F") + 400


def test_opengl_draws_the_same_figure_and_survives_floating(document, qtbot):
    if gl_rods() is None:
        pytest.skip("There is no OpenGL here")
    window, dock, pane = QMainWindow(), QDockWidget(), ScenePane(document)
    qtbot.addWidget(window)
    dock.setWidget(pane)
    pane.setFixedSize(400, 400)
    window.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, dock)
    with qtbot.waitExposed(window):
        window.show()
    pane.use_gl.setChecked(False)
    flat = pixels(pane.view.grab().toImage())
    pane.use_gl.setChecked(True)
    docked = pixels(pane.view.grab().toImage())
    assert (docked != flat).any() and np.abs(docked - flat).mean() < 4
    for floating in (True, False):
        dock.setFloating(floating)
        qtbot.wait(20)
        assert pane.view.gl and np.abs(pixels(pane.view.grab().toImage()) - docked).mean() < 0.1


def test_without_opengl_the_switch_says_so(show_pane, document, qtbot, monkeypatch):
    monkeypatch.setattr("gazekin.widgets.scene.pane.gl_rods", lambda: None)
    pane = show_pane(ScenePane)
    with qtbot.waitSignal(document.told):
        pane.use_gl.setChecked(True)
    assert not pane.use_gl.isChecked() and count(pane.view.grab().toImage(), colours.HEAD_RAY) > 10


def test_a_screen_session_gets_hints(show_pane, document):
    scene, calibration = show_pane(ScenePane), show_pane(CalibrationPane)
    document.show_session(document.study.session("V01 free viewing"))
    assert "nothing to show in 3D" in scene.hint.text()
    for tab, lack in ((1, "skeleton"), (2, "no scene video"), (3, "no data glove")):
        calibration.tabs.setCurrentIndex(tab)
        assert calibration.lacking.isVisible() and lack in calibration.lacking.text()


def test_a_marked_target_corrects_the_gaze(show_pane, document, qtbot):
    page, session = show_pane(CalibrationPane).checkpoints, document.session
    page.table.selectAll()
    qtbot.mouseClick(page.remove, LEFT)
    before = session.gaze.values.copy()
    x, y = np.nanmedian(session.gaze.window(4.75, 5.25).values, axis=0)
    qtbot.mouseClick(page.mark, LEFT)
    picker_of(document).answer(Pick(x + 20, y, 5.0, session.video_entries["egovideo"]))
    qtbot.mouseClick(page.correct, LEFT, pos=QPoint(8, page.correct.height() // 2))
    assert np.nanmean(session.gaze.values - before, axis=0) == pytest.approx((20, 0), abs=0.01)
    assert (
        page.table.rowCount() == 1
        and page.table.item(0, 1).text() == f"{checkpoints.accuracy_deg(session):.2f}"
    )


def test_the_mount_is_reset_and_fitted_again(show_pane, document, qtbot):
    pane = show_pane(CalibrationPane)
    pane.tabs.setCurrentIndex(1)
    fitted = pane.mount.turns[1].value()
    qtbot.mouseClick(pane.mount.reset, LEFT)
    assert pane.mount.turns[1].value() == 0 and fitted < -3
    qtbot.mouseClick(pane.mount.fit, LEFT)
    document.jobs.wait()
    assert pane.mount.turns[1].value() == fitted and "gyroscope" in pane.mount.status.text()


def test_clicked_joints_register_the_camera(show_pane, document, qtbot):
    pane, session = show_pane(CalibrationPane), document.session
    pane.tabs.setCurrentIndex(2)
    page, video = pane.camera, session.video_entries["scene video"]
    known = scene_camera.camera_of(session, video)
    page.table.selectAll()
    qtbot.mouseClick(page.remove, LEFT)
    assert scene_camera.camera_of(session, video) is None
    for joint, time in (("Head", 0.5), ("LeftFoot", 0.5), ("Head", 5), ("RightFoot", 5), ("LeftHand", 2)):
        page.landmarks.setCurrentText(joint)
        qtbot.mouseClick(page.click, LEFT)
        picker_of(document).answer(
            Pick(*known.project(stage_of(session).landmarks(time)[joint]).round().tolist(), time, video)
        )
    assert scene_camera.camera_of(session, video).position == pytest.approx(known.position, abs=0.06)
    assert "Reprojection error 0." in page.status.text() and not document.problems


def test_a_typed_gain_moves_the_hand_at_once_and_is_stored(show_pane, document, qtbot):
    pane, session = show_pane(CalibrationPane), document.session
    pane.tabs.setCurrentIndex(3)
    page, before = pane.gloves, stage_of(session).at(5).solids.ends
    document.clock.seek(5)
    shown = page.view.solids.ends
    assert len(page.gains) == 18
    page.gains[4].selectAll()
    qtbot.keyClicks(page.gains[4], "2\r")
    assert np.abs(page.view.solids.ends - shown).max() > 0.02
    page.gloves.setCurrentIndex(1)
    assert len(page.gains) == 22 and gloves_of(session)[0].calibration.gains[4] == 2
    assert np.abs(stage_of(session).at(5).solids.ends - before).max() > 0.02
    qtbot.mouseClick(page.flat, LEFT)
    assert gloves_of(session)[1].degrees(5)[4:7] == pytest.approx(0)
    document.clock.seek(10.7)
    qtbot.mouseClick(page.fist, LEFT)
    assert gloves_of(session)[1].degrees(10.7)[4:7] == pytest.approx((85, 100, 65))


@pytest.mark.parametrize(("samples", "value"), [(1, 0.0), (30, np.nan), (30, 0.0)])
def test_streams_with_next_to_nothing_in_them_still_draw(show_pane, document, add_session, samples, value):
    def stream(kind, channels, unit="m", skeleton=None):
        values = np.full((samples, len(channels)), value)
        return Stream(
            kind,
            kind,
            np.arange(samples) / 30,
            values,
            tuple(channels),
            (unit,) * len(channels),
            "head",
            skeleton,
        )

    streams = (
        stream("skeleton", SKELETON.channels, skeleton=SKELETON),
        stream("markers", [f"Head{number}.{axis}" for number in "123" for axis in "xyz"]),
        stream("gaze", "xy", "deg"),
        stream("eye_rays", EYE_RAY_CHANNELS),
        stream("hand", [f"sensor {number}" for number in range(22)], "raw"),
    )
    scene, calibration = show_pane(ScenePane), show_pane(CalibrationPane)
    for first in (0, 1):
        document.show_session(add_session(f"from {first}", streams=streams[first:]))
        for mode in scene.modes.values():
            mode.trigger()
            assert scene.view.isVisible() and not scene.view.grab().isNull()
        for tab in (0, 2, 3, 1):
            calibration.tabs.setCurrentIndex(tab)
            calibration.grab()
        calibration.mount.fit.click()
        document.jobs.wait()
        assert len(document.problems) == first + 1
