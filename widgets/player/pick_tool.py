"""Answers the picker's question with a click."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Qt

from gazekin.core.store.entries import VideoEntry
from gazekin.widgets.player.canvas import SHADOW, Canvas, Overlay
from gazekin.widgets.player.picking import Mark, Pick, Picker
from gazekin.widgets.player.picture_view import PictureView

_MARK = "#FFD24A"


class PickTool:
    def __init__(self, picker: Picker) -> None:
        self._picker = picker

    def _wanted(self, view: PictureView) -> bool:
        return view.source is not None and self._picker.video_id in (None, view.source.picture.id)

    def press(self, view: PictureView, xy: np.ndarray) -> bool:
        if view.source is None or not self._wanted(view):
            return False
        picture = view.source.picture
        video = picture if isinstance(picture, VideoEntry) else None
        self._picker.answer(Pick(float(xy[0]), float(xy[1]), view.time, video, view.source.trial))
        return True

    def move(self, view: PictureView, xy: np.ndarray) -> None:
        view.setCursor(Qt.CursorShape.CrossCursor if self._wanted(view) else Qt.CursorShape.ForbiddenCursor)

    def release(self, view: PictureView, xy: np.ndarray) -> None:
        """The press has answered already."""

    def double_click(self, view: PictureView) -> bool:
        return True

    def takes_key(self, key: int) -> bool:
        return key == Qt.Key.Key_Escape

    def key(self, key: int) -> None:
        self._picker.cancel()

    def paint(self, view: PictureView, canvas: Canvas) -> None:
        if self._wanted(view):
            marks(self._picker.clicked)(canvas, view.time)


def marks(points: Sequence[Mark]) -> Overlay:
    def draw(canvas: Canvas, time: float) -> None:
        arms = np.array([[-7, 0], [7, 0], [np.nan] * 2, [0, -7], [0, 7]]) / canvas.scale
        for mark in points:
            xy = np.array([mark.x, mark.y])
            canvas.line(xy + arms, SHADOW, 3.5)
            canvas.line(xy + arms, _MARK, 1.5)
            if mark.label:
                canvas.tag(xy + np.array([5, -5]) / canvas.scale, mark.label)

    return draw
