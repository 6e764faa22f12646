"""The skeleton and the gaze rays, drawn over a scene video that has been registered."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter

from gazekin.core.analyses.calibration.scene_camera import camera_of
from gazekin.core.analyses.stage.moments import stage_of
from gazekin.core.analyses.stage.solids import Role
from gazekin.core.data.stream import Stream
from gazekin.core.store.entries import VideoEntry
from gazekin.core.store.session import Session
from gazekin.widgets.scene.flat import faded, paint_dot, paint_lines
from gazekin.widgets.scene.picture import paint_gaze

SKELETON = "#7CFFB2"


def paint_body_over_video(
    painter: QPainter, session: Session, video: VideoEntry, time: float, predicted: Stream | None = None
) -> bool:
    """The painter's units must be the video's pixels, and `time` the session time of the frame on show.

    Draws nothing, and returns False, for a video that has not been registered.
    """
    camera = camera_of(session, video)
    if camera is None:
        return False
    stage = stage_of(session)
    moment = stage.at(time, predicted)
    solids, scale = moment.solids, 1 / max(abs(painter.transform().m11()), 1e-6)
    painter.save()
    painter.setClipRect(0, 0, camera.lens.width_px, camera.lens.height_px, Qt.ClipOperation.IntersectClip)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    bones = solids.only(solids.roles == Role.BONE).ends
    for thick, width in ((True, 2.0), (False, 1.0)):
        paint_lines(
            painter, camera, bones[(bones[:, 0, 3] > 0.022) == thick, :, :3], faded(SKELETON, 0.9), width
        )
    for pixel in camera.project(
        solids.ends[(solids.roles == Role.JOINT) | (solids.roles == Role.MARKER), 0, :3]
    ):
        paint_dot(painter, pixel, 2.2 * scale, SKELETON)
    if stage.has_head:
        paint_gaze(painter, camera, moment, scale)
    painter.restore()
    return True
