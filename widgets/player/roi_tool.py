"""Drawing, moving and reshaping ROIs with the mouse."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QObject, QRectF, Qt, Signal
from PySide6.QtGui import QColor

from gazekin.core.data.roi import FOREVER, Keyframe, Kind, Roi, outline
from gazekin.core.store.entries import VideoEntry
from gazekin.core.store.rois import RoiEntry, add_roi, change_roi, remove_roi, rois_on
from gazekin.core.store.surfaces import gaze_video
from gazekin.widgets.document import Document
from gazekin.widgets.player.canvas import SHADOW, Canvas
from gazekin.widgets.player.picture_view import PictureView

NO_GAZE_HERE = "Gaze is not in this video, so no ROI on it can be hit. A right click makes it the egovideo."
_GRIP = 8  # view pixels within which a handle is caught
_SMALLEST = 4  # view pixels; less than this is a click, not a drag
_KEY = Qt.Key


@dataclass
class _Drag:
    """`handle` is a row of the shape's handles, or None to move all of it."""

    view: PictureView
    kind: Kind
    start: np.ndarray
    original: np.ndarray
    points: np.ndarray
    handle: int | None = None
    new: bool = False


def handles(kind: Kind, points: np.ndarray) -> np.ndarray:
    """A polygon's vertices, or a box's four corners."""
    return points if kind == "polygon" else outline("rectangle", points)


class RoiTool(QObject):
    """With a `kind` the next drag draws a shape. Without one it selects, moves and reshapes."""

    changed = Signal()
    drawn = Signal()
    refused = Signal(str)

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.kind: Kind | None = None
        self.view: PictureView | None = None
        self._document = document
        self._selected_id = ""
        self._drag: _Drag | None = None
        self._vertices: list[np.ndarray] = []
        self._pointer = np.zeros(2)

    def rois(self, view: PictureView | None) -> list[RoiEntry]:
        return rois_on(self._document.study, view.source.picture) if view and view.source else []

    @property
    def selected(self) -> RoiEntry | None:
        return next((entry for entry in self.rois(self.view) if entry.id == self._selected_id), None)

    def select(self, view: PictureView | None, entry: RoiEntry | None) -> None:
        self.view, self._selected_id = view, entry.id if entry else ""
        self.changed.emit()

    def set_kind(self, kind: Kind | None) -> None:
        self.kind, self._vertices, self._drag = kind, [], None
        self.changed.emit()

    def own_time(self, view: PictureView) -> float | None:
        """The time of the frame on show, on its video's clock. None for a still picture."""
        picture, session = view.source.picture if view.source else None, self._document.session
        if isinstance(picture, VideoEntry) and session:
            return float(session.clock_of(picture).to_device(view.time))
        return None

    def press(self, view: PictureView, xy: np.ndarray) -> bool:
        if view.source is None or (view.image is None and isinstance(view.source.picture, VideoEntry)):
            return False
        if self.kind is None:
            return self._grab(view, xy)
        session, picture = self._document.session, view.source.picture
        if session and isinstance(picture, VideoEntry) and picture != gaze_video(session):
            self.refused.emit(NO_GAZE_HERE)
            return True
        self._document.clock.pause()
        if view is not self.view:
            self._vertices = []
        self.select(view, None)
        if self.kind != "polygon":
            self._drag = _Drag(view, self.kind, xy, np.array([xy, xy]), np.array([xy, xy]), 2, new=True)
        elif len(self._vertices) >= 3 and self._near(view, xy, self._vertices[0]):
            self._close_polygon()
        elif not (self._vertices and self._near(view, xy, self._vertices[-1])):
            self._vertices.append(xy)
            self._pointer = xy
        return True

    def _near(self, view: PictureView, first: np.ndarray, second: np.ndarray) -> bool:
        return float(np.linalg.norm(first - second)) * view.scale < _GRIP

    def _under(self, view: PictureView, xy: np.ndarray) -> tuple[RoiEntry | None, int | None]:
        """A handle of the selected ROI, or else the smallest ROI at a point."""
        time, selected = self.own_time(view) or 0.0, self.selected if view is self.view else None
        if selected:
            distances = np.linalg.norm(handles(selected.roi.kind, selected.roi.points_at(time)) - xy, axis=1)
            if distances.min() * view.scale < _GRIP:
                return selected, int(distances.argmin())
        hit = [
            entry
            for entry in self.rois(view)
            if (entry == selected or entry.roi.visible_at(time))
            and Roi.still("", entry.roi.kind, entry.roi.points_at(time)).contains(xy)[0]
        ]
        return min(
            hit, key=lambda entry: np.ptp(entry.roi.points_at(time), axis=0).prod(), default=None
        ), None

    def _grab(self, view: PictureView, xy: np.ndarray) -> bool:
        entry, handle = self._under(view, xy)
        self.select(view, entry)
        if entry:
            self._document.clock.pause()
            points = entry.roi.points_at(self.own_time(view) or 0.0)
            self._drag = _Drag(view, entry.roi.kind, xy, points, points, handle)
        return entry is not None

    def move(self, view: PictureView, xy: np.ndarray) -> None:
        self._pointer, drag = xy, self._drag
        if drag is None:
            entry, handle = (None, None) if self.kind else self._under(view, xy)
            shape = Qt.CursorShape.CrossCursor if self.kind or handle is not None else None
            view.setCursor(shape or (Qt.CursorShape.SizeAllCursor if entry else Qt.CursorShape.ArrowCursor))
        elif drag.handle is None:
            drag.points = drag.original + xy - drag.start
        else:
            grips = handles(drag.kind, drag.original).copy()
            grips[drag.handle] += xy - drag.start
            drag.points = grips if drag.kind == "polygon" else grips[[drag.handle - 2, drag.handle]]
        if drag or self._vertices:
            view.update()

    def release(self, view: PictureView, xy: np.ndarray) -> None:
        self.move(view, xy)
        drag, self._drag = self._drag, None
        view.update()
        if drag is None or np.linalg.norm(xy - drag.start) * view.scale < (_SMALLEST if drag.new else 1.5):
            return
        if np.ptp(drag.points, axis=0).min() * view.scale < _SMALLEST / 2:
            return
        with self._document.attempt():
            if drag.new:
                self._create(view, drag.kind, drag.points)
            elif entry := self.selected:
                self._place(view, entry, drag.points)

    def double_click(self, view: PictureView) -> bool:
        if len(self._vertices) >= 3:
            self._close_polygon()
            return True
        return self.kind is not None or self.selected is not None

    def takes_key(self, key: int) -> bool:
        if key == _KEY.Key_Escape:
            return bool(self.kind or self._drag or self.selected)
        if key in (_KEY.Key_Delete, _KEY.Key_Backspace):
            return bool(self._vertices or self.selected)
        return key in (_KEY.Key_Return, _KEY.Key_Enter) and len(self._vertices) >= 3

    def key(self, key: int) -> None:
        if key == _KEY.Key_Escape:
            self._selected_id = self._selected_id if self._drag else ""
            self.set_kind(None)
        elif key in (_KEY.Key_Return, _KEY.Key_Enter):
            self._close_polygon()
        elif self._vertices:
            self._vertices.pop()
            self.changed.emit()
        elif entry := self.selected:
            with self._document.attempt():
                remove_roi(self._document.study, entry)

    def _close_polygon(self) -> None:
        if self.view:
            with self._document.attempt():
                self._create(self.view, "polygon", np.array(self._vertices))

    def _create(self, view: PictureView, kind: Kind, points: np.ndarray) -> None:
        """On an egovideo an ROI starts at its frame, as what it outlines was somewhere else before."""
        if view.source is None:  # its trial ended while it was being drawn
            self.set_kind(self.kind)
            return
        picture, time = view.source.picture, self.own_time(view)
        taken = {entry.roi.name for entry in self.rois(view)}
        name = next(f"ROI {number}" for number in range(1, len(taken) + 2) if f"ROI {number}" not in taken)
        roi = Roi(name, kind, (Keyframe.of(time or 0.0, points),))
        if time is not None and isinstance(picture, VideoEntry) and picture.role == "ego":
            roi = roi.hiding(-FOREVER, time)
        entry = add_roi(self._document.study, picture, roi)
        self.set_kind(None)
        self.select(view, entry)
        self.drawn.emit()

    def _place(self, view: PictureView, entry: RoiEntry, points: np.ndarray) -> None:
        """On a video this makes a keyframe, and a hidden ROI shows again from there."""
        roi, time = entry.roi, self.own_time(view)
        roi = roi.with_keyframes([Keyframe.of(roi.times[0] if time is None else time, points)])
        change_roi(
            self._document.study, entry, roi if time is None else roi.shown_from(time), f"Move {roi.name}"
        )

    def paint(self, view: PictureView, canvas: Canvas) -> None:
        if view is not self.view:
            return
        time, entry = self.own_time(view) or 0.0, self.selected
        if self._vertices:
            _dashes(canvas, np.array([*self._vertices, self._pointer]))
            _grips(canvas, np.array(self._vertices), True)
        elif drag := self._drag:
            _dashes(canvas, _closed(outline(drag.kind, drag.points)))
            _grips(canvas, handles(drag.kind, drag.points), True)
        elif entry:
            roi = entry.roi
            if not roi.visible_at(time):
                _dashes(canvas, _closed(roi.outline_at(time)))
                canvas.tag(roi.points_at(time).min(axis=0), f"{roi.name} (hidden)")
            keyframe = roi.keyframe_at(time)
            _grips(canvas, handles(roi.kind, roi.points_at(time)), bool(keyframe and not keyframe.tracked))


def _closed(vertices: np.ndarray) -> np.ndarray:
    return np.vstack([vertices, vertices[:1]])


def _dashes(canvas: Canvas, xy: np.ndarray) -> None:
    canvas.line(xy, SHADOW, 3)
    canvas.line(xy, "white", 1.2, dashed=True)


def _grips(canvas: Canvas, xy: np.ndarray, placed: bool) -> None:
    """White where a person placed the shape, and dark where it is interpolated or tracked."""
    canvas.painter.setPen(QColor("black" if placed else "white"))
    canvas.painter.setBrush(QColor("white" if placed else "#30343B"))
    for point in canvas.points(xy):
        canvas.painter.drawRect(QRectF(point.x() - 3.5, point.y() - 3.5, 7, 7))
