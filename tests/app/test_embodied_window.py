"""The body model in the whole window: from a click on a joint to predicted gaze in both views."""

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor, QImage

from gazekin.core import colours
from gazekin.core.analyses.result import JointWeights

LEFT = Qt.MouseButton.LeftButton


def predicted_pixels(window, key):
    pane = window.docks.reveal(key)
    window.settle()
    image = pane.grab().toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    pixels = np.array(image.constBits()).reshape(image.height(), image.width(), 4)[40:, :, :3].astype(int)
    return int((np.abs(pixels - QColor(colours.PREDICTED_GAZE).getRgb()[:3]).max(axis=2) < 40).sum())


def test_a_clicked_joint_is_fitted_and_its_gaze_shows_in_the_player_and_in_3d(open_window, demo, qtbot):
    window = open_window(demo, "Analyse")
    document, analyses = window.document, window.docks.reveal("analyses")
    analyses.choose("regression")
    analyses.form.set_values({"folds": 4, "gap": 1})
    document.clock.seek(3)
    before = {key: predicted_pixels(window, key) for key in ("player", "scene")}

    view = window.docks.pane("scene").view
    x, y = view.camera.project(view.stage.landmarks(view.time)["RightForeArm"])
    qtbot.mouseClick(view, LEFT, pos=QPoint(round(x), round(y)))
    assert analyses.form.value().joints == ("RightForeArm",)

    qtbot.mouseClick(analyses.run_button, LEFT)
    qtbot.waitUntil(lambda: document.result is not None, timeout=60_000)
    assert list(document.result.of_type(JointWeights)[0].weights) == ["RightForeArm"]
    for key, pixels in before.items():
        assert predicted_pixels(window, key) > pixels + 15, key
    assert window.problems == []
