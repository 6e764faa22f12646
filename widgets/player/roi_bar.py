"""The ROI editor's commands: shapes, name and margin, and on video keyframes, hiding and tracking."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QLineEdit, QSizePolicy, QVBoxLayout, QWidget

from gazekin.core.analyses.roi_tracking import Tracked, track_roi
from gazekin.core.data.roi import FOREVER, KINDS, Kind, Roi
from gazekin.core.errors import GazekinError
from gazekin.core.store.entries import VideoEntry
from gazekin.core.store.rois import RoiEntry, change_roi, remove_roi, video_px_per_deg
from gazekin.core.store.surfaces import gaze_video, stimulus_px_per_deg
from gazekin.widgets import controls
from gazekin.widgets.pane import Pane
from gazekin.widgets.player.picture_view import PictureView
from gazekin.widgets.player.roi_tool import NO_GAZE_HERE, RoiTool
from gazekin.widgets.player.transport import neighbour

_ICONS = {"rectangle": "vector-rectangle", "ellipse": "vector-ellipse", "polygon": "vector-polygon"}
_HINTS = {
    "rectangle": "Drag over the picture. Escape cancels.",
    "ellipse": "Drag over the picture. Escape cancels.",
    "polygon": "Click each corner, then the first one again or Return. Escape cancels.",
}


class RoiBar(QWidget):
    """`views` gives the pictures on show, and `begin` is called before a shape is drawn."""

    def __init__(
        self, pane: Pane, views: Callable[[], list[PictureView]], begin: Callable[[], object]
    ) -> None:
        super().__init__()
        self._document, self._views, self._begin = pane.document, views, begin
        self.tool = RoiTool(pane.document, self)
        self._listed: list[tuple[PictureView, RoiEntry]] = []
        self._named: RoiEntry | None = None
        self.shapes = {kind: self._shape_command(pane, kind) for kind in KINDS}
        self.choice = QComboBox(placeholderText="Choose an ROI", minimumContentsLength=9)
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.choice.activated.connect(lambda index: self.tool.select(*self._listed[index]))
        self.name = QLineEdit(placeholderText="Name", maxLength=200)
        self.name.setFixedWidth(110)
        self.name.editingFinished.connect(self._rename)
        self.name.returnPressed.connect(lambda: self.tool.view and self.tool.view.setFocus())
        self.margin = QDoubleSpinBox(prefix="+ ", suffix="°", decimals=1, singleStep=0.5, maximum=20)
        self.margin.setKeyboardTracking(False)
        self.margin.valueChanged.connect(self._set_margin)
        self.delete = pane.command("Delete the ROI", self._delete, icon="delete-outline")
        self.track_back = pane.command("Track the ROI back", lambda: self._track(True), icon="rewind")
        self.track_on = pane.command("Track the ROI forward", lambda: self._track(False), icon="fast-forward")
        self.visible = pane.command(
            "Hide or show the ROI from here", self._toggle_hidden, icon="eye-off-outline"
        )
        self.earlier = pane.command("ROI's previous keyframe", lambda: self._go(-1), icon="page-first")
        self.unkey = pane.command("Remove the ROI's keyframe", self._remove_keyframe, icon="key-remove")
        self.later = pane.command("ROI's next keyframe", lambda: self._go(1), icon="page-last")
        self._on_video = [self.track_back, self.track_on, self.visible, self.earlier, self.unkey, self.later]
        self.bar = controls.tool_bar(
            *self.shapes.values(),
            None,
            self.choice,
            self.name,
            self.margin,
            self.delete,
            None,
            *self._on_video,
        )
        self.note = controls.label(look="muted")
        self.note.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.note.setIndent(6)
        self._outcome = ""
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.bar)
        layout.addWidget(self.note)
        self.tool.changed.connect(self.refresh)
        self.tool.refused.connect(self._report)
        self.tool.drawn.connect(self._ask_for_a_name)
        self.refresh()

    def _shape_command(self, pane: Pane, kind: Kind) -> QAction:
        def choose(on: bool) -> None:
            if on != (self.tool.kind == kind):
                self._begin()
                self.tool.set_kind(kind if on else None)

        article = "an" if kind == "ellipse" else "a"
        return pane.command(f"Draw {article} {kind} ROI", choose, icon=_ICONS[kind], checked=False)

    def refresh(self) -> None:
        tool, entry = self.tool, self.tool.selected
        for kind, action in self.shapes.items():
            action.setChecked(kind == tool.kind)
        self._listed = [(view, found) for view in self._views() for found in tool.rois(view)]
        self.choice.clear()
        self.choice.addItems([found.roi.name for _, found in self._listed])
        self.choice.setCurrentIndex(next((n for n, row in enumerate(self._listed) if row[1] == entry), -1))
        self.choice.setEnabled(bool(self._listed))
        if entry != self._named:
            self._named = entry
            self.name.setText(entry.roi.name if entry else "")
        margin, measured = entry.roi.margin_deg if entry else 0.0, self._px_per_deg() is not None
        self.margin.setValue(margin)
        self.margin.setEnabled(entry is not None and (measured or margin > 0))
        needs = "" if measured else ". It needs the screen's size and distance, or the camera's lens"
        self.margin.setToolTip(f"Margin around the ROI{needs}")
        for control in (self.name, self.delete):
            control.setEnabled(entry is not None)
        filmed = any(view.source and isinstance(view.source.picture, VideoEntry) for view in self._views())
        for action in self._on_video:
            action.setVisible(filmed)
            action.setEnabled(entry is not None and self._video() is not None)
        self.note.setText(self._outcome or self._advice(entry))
        self.note.setToolTip(controls.tip(self.note.text()))
        self._outcome = ""
        for view in self._views():
            view.update()

    def _report(self, outcome: str) -> None:
        self._outcome = outcome
        self.refresh()

    def _advice(self, entry: RoiEntry | None) -> str:
        session, video = self._document.session, self._video()
        if self.tool.kind:
            return _HINTS[self.tool.kind]
        if entry is None or session is None:
            return "Choose a shape to draw, or click an ROI to edit it."
        if video is None:
            return "Every session that shows this picture shares its ROIs."
        if video != gaze_video(session):
            return NO_GAZE_HERE
        return "Track it, or move it on another frame to make a keyframe."

    def _video(self) -> VideoEntry | None:
        source = self.tool.view.source if self.tool.view else None
        return source.picture if source and isinstance(source.picture, VideoEntry) else None

    def _px_per_deg(self) -> float | None:
        session, source = self._document.session, self.tool.view.source if self.tool.view else None
        if session and (video := self._video()):
            return video_px_per_deg(session, video)
        return stimulus_px_per_deg(session, source.trial) if session and source and source.trial else None

    def _ask_for_a_name(self) -> None:
        self.name.setFocus(Qt.FocusReason.OtherFocusReason)
        self.name.selectAll()

    def _change(self, entry: RoiEntry, roi: Roi, title: str) -> None:
        with self._document.attempt():
            change_roi(self._document.study, entry, roi, title)

    def _rename(self) -> None:
        entry, name = self._named, self.name.text().strip()
        current = self._document.study.get(RoiEntry, entry.id) if entry else None
        if current and name and name != current.roi.name:
            self._change(current, replace(current.roi, name=name), f"Rename the ROI {current.roi.name}")

    def _set_margin(self, degrees: float) -> None:
        if (entry := self.tool.selected) and degrees != round(entry.roi.margin_deg, 1):
            self._change(entry, replace(entry.roi, margin_deg=degrees), f"Set the margin of {entry.roi.name}")

    def _delete(self) -> None:
        if entry := self.tool.selected:
            remove_roi(self._document.study, entry)

    def _here(self) -> tuple[RoiEntry, PictureView, float]:
        """The selected ROI, its view, and the time of the frame on show on the video's own clock."""
        entry, view = self.tool.selected, self.tool.view
        if entry is None or view is None or (time := self.tool.own_time(view)) is None:
            raise GazekinError("Select an ROI on a video first.")
        return entry, view, time

    def _toggle_hidden(self) -> None:
        entry, _, time = self._here()
        if entry.roi.visible_at(time):
            self._change(entry, entry.roi.hidden_from(time), f"Hide {entry.roi.name}")
        else:
            self._change(entry, entry.roi.shown_from(time), f"Show {entry.roi.name}")

    def _remove_keyframe(self) -> None:
        entry, _, time = self._here()
        if entry.roi.keyframe_at(time) is None or len(entry.roi.keyframes) == 1:
            self._document.told.emit("This frame has no keyframe that can be removed.")
        else:
            self._change(entry, entry.roi.without_keyframe(time), f"Remove a keyframe of {entry.roi.name}")

    def _go(self, direction: int) -> None:
        """To a keyframe that a person placed, or to where the ROI hides or shows."""
        (entry, _, time), session, video = self._here(), self._document.session, self._video()
        stops = [keyframe.time for keyframe in entry.roi.keyframes if not keyframe.tracked]
        stops += [edge for span in entry.roi.hidden for edge in span if abs(edge) < FOREVER]
        if session and video and (found := neighbour(np.unique(stops), time, direction)) is not None:
            self._document.go_to(session, float(session.clock_of(video).to_session(found)))

    def _track(self, backwards: bool) -> None:
        (entry, view, _), document = self._here(), self._document
        session, time, interval = document.session, view.time, document.interval
        assert session is not None
        until = interval[0 if backwards else 1] if interval and interval[0] <= time < interval[1] else None
        document.clock.pause()

        def keep(tracked: Tracked) -> None:
            if current := session.study.get(RoiEntry, entry.id):
                self._change(current, tracked.applied(current.roi), f"Track {current.roi.name}")
                if document.session == session:
                    document.go_to(session, tracked.last_time)
                    self._report(tracked.message)
                document.told.emit(tracked.message)

        document.jobs.start(
            f"Tracking {entry.roi.name}",
            lambda progress: track_roi(
                session, entry, time, backwards=backwards, until=until, progress=progress
            ),
            keep,
            key=("track", entry.id, backwards),
        )
