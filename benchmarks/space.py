"""The demo study's generation, the 3D view's frame time, and 3D gaze over a long recording."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Row, command_seconds, main, seconds

FRAMES = 90


def frame_rows(folder: Path) -> Iterator[Row]:
    from PySide6.QtWidgets import QApplication

    from gazekin.core.store.study import Study
    from gazekin.widgets.document import Document
    from gazekin.widgets.scene.gl import gl_rods
    from gazekin.widgets.scene.pane import ScenePane

    application = QApplication.instance() or QApplication([])
    document = Document(Study(folder))
    pane = ScenePane(document)
    pane.show()

    def play() -> None:
        for frame in range(FRAMES):
            document.clock.seek(8 + frame / 30)
            pane.view.repaint()

    for with_gl in (False, True) if gl_rods() else (False,):
        pane.use_gl.setChecked(with_gl)
        for size in ((370, 420), (1280, 720)):
            pane.resize(*size)
            application.processEvents()
            task = f"3D frame with body, hands and gaze, {size[0]}×{size[1]}, {'OpenGL' if with_gl else 'QPainter'}"
            yield Row(task, 1000 * seconds(play) / FRAMES, "ms", at_most=1000 / 30)
    document.close()


def gaze_point_row() -> Row:
    from gazekin.core.methods.gaze3d import meeting_points

    origins = np.tile([[0, 0.03, 0], [0, -0.03, 0]], (720_000, 1, 1))
    directions = np.random.default_rng(0).uniform((0.3, -1, -1), (4, 1, 1), (len(origins), 1, 3)) - origins
    return Row("3D gaze points, an hour at 200 Hz", seconds(lambda: meeting_points(origins, directions)))


def measure(scratch: Path) -> Iterator[Row]:
    yield Row("Generate the demo study", command_seconds("demo", scratch / "demo", repeats=1), at_most=20)
    yield from frame_rows(scratch / "demo")
    yield gaze_point_row()


if __name__ == "__main__":
    main(measure)
