"""Register a scene camera by clicking joints, markers or measured places in its video."""

from __future__ import annotations

import math
from collections.abc import Sequence

from PySide6.QtGui import QHideEvent

from gazekin.core.analyses.calibration import scene_camera
from gazekin.core.analyses.stage.moments import stage_of
from gazekin.core.errors import MissingData
from gazekin.core.methods.camera import MIN_POINTS, MIN_POINTS_WITHOUT_LENS
from gazekin.core.store.calibration import KnownPoint
from gazekin.core.store.entries import VideoEntry
from gazekin.core.store.surfaces import gaze_video
from gazekin.widgets import controls
from gazekin.widgets.calibration import page
from gazekin.widgets.document import Document
from gazekin.widgets.player.picking import Mark, Pick, picker_of

TYPED = "A measured place"


class CameraPage(page.Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._videos: dict[str, VideoEntry] = {}
        self.videos, self.landmarks = (
            page.choice_box("Scene video"),
            page.choice_box("Point"),
        )
        self.place = [page.number_box(f"Place {axis}", 1000, 3, 0.05, " m", f"{axis} ") for axis in "xyz"]
        self.click = self.button(
            "Click it",
            self._ask,
            "Click this point in the scene video, on any frame.",
            "cursor-default-click-outline",
            True,
        )
        self.remove = self.button("Remove", self._remove, "Remove the selected points.")
        error = {"Error (px)": "From the click to where the camera puts the point."}
        self.table = page.table({"Point": "", **{f"{axis} (m)": "" for axis in "xyz"}, **error}, named=True)
        self.body.addWidget(self.videos)
        self.body.addLayout(controls.row(self.landmarks, self.click, self.remove))
        self.body.addLayout(controls.row(*self.place))
        self.body.addWidget(self.table, 1)
        self.body.addWidget(self.status)
        self.videos.currentIndexChanged.connect(self.attempting(self.reload))
        self.landmarks.currentIndexChanged.connect(self._enable)
        self.table.itemSelectionChanged.connect(self._enable)

    @property
    def video(self) -> VideoEntry:
        return self._videos[self.videos.currentText()]

    @property
    def points(self) -> tuple[KnownPoint, ...]:
        return scene_camera.registration_of(self.session, self.video).points

    def reload(self) -> None:
        self._clear_marks()
        entries, worn = self.session.video_entries.items(), gaze_video(self.session)
        self._videos = {name: entry for name, entry in entries if entry != worn}
        if not self._videos:
            raise MissingData(
                "This session has no scene video. Drop one on the session to draw the body over it."
            )
        page.offer(self.videos, list(self._videos))
        self.videos.setVisible(len(self._videos) > 1)
        page.offer(self.landmarks, [*stage_of(self.session).landmark_names, TYPED])
        errors = scene_camera.point_errors(self.session, self.video).tolist()
        page.fill(
            self.table,
            [(point.name, *point.place, error) for point, error in zip(self.points, errors, strict=True)],
        )
        picker_of(self.document).show_marks(
            self.video, [Mark(*point.pixel, point.name) for point in self.points]
        )
        self.status.setText(self._summary())
        self._enable()

    def hideEvent(self, event: QHideEvent) -> None:
        self._clear_marks()

    def _summary(self) -> str:
        found = scene_camera.registration_of(self.session, self.video)
        if found.lens is None or found.error_px is None:
            needed = MIN_POINTS if self.session.device_of(self.video).lens else MIN_POINTS_WITHOUT_LENS
            return f"Click at least {needed} points, well apart in height and distance, on any frames."
        x, y, z = found.position
        view = math.degrees(2 * math.atan(found.lens.width_px / 2 / found.lens.fx))
        return (
            f"Reprojection error {found.error_px:.1f} px (RMS). "
            f"The camera is at {x:.2f}, {y:.2f}, {z:.2f} m and sees {view:.0f}° across."
        )

    def _enable(self) -> None:
        self.remove.setEnabled(bool(page.chosen_rows(self.table)))
        for box in self.place:
            box.setVisible(self.landmarks.currentText() == TYPED)

    def _ask(self) -> None:
        name, session, video = self.landmarks.currentText(), self.session, self.video
        typed = [box.value() for box in self.place]

        def picked(pick: Pick) -> None:
            place = typed if name == TYPED else stage_of(session).landmarks(pick.time).get(name)
            if place is None:
                raise MissingData(f"{name} is not tracked on this frame. Choose another frame or point.")
            points, (x, y, z) = scene_camera.registration_of(session, video).points, map(float, place)
            label = f"Place {len(points) + 1}" if name == TYPED else name
            self._store(video, [*points, KnownPoint(label, (pick.x, pick.y), (x, y, z))])

        self.document.clock.pause()
        picker_of(self.document).ask(
            f"Click {'the place' if name == TYPED else name} in the scene video", picked, video
        )

    def _remove(self) -> None:
        chosen = page.chosen_rows(self.table)
        self._store(self.video, [point for row, point in enumerate(self.points) if row not in chosen])

    def _store(self, video: VideoEntry, points: Sequence[KnownPoint]) -> None:
        if problem := scene_camera.set_points(self.session, video, points):
            self.status.setText(problem)

    def _clear_marks(self) -> None:
        for video in self._videos.values():
            picker_of(self.document).show_marks(video, ())
