"""The pictures that stand side by side in a clip, with the player's own overlays."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage, QPainter

from gazekin.core.analyses.fixations import Events
from gazekin.core.analyses.gaze_view import GazeView, field_of, heat_map
from gazekin.core.analyses.result import Result
from gazekin.core.analyses.saliency_models import saliency_of
from gazekin.core.data.stream import Stream
from gazekin.core.sharing.clip import GAZE, SCENE, STIMULUS, blur_outlines
from gazekin.core.store.entries import Trial
from gazekin.core.store.rois import rois_on, trial_rois
from gazekin.core.store.session import Session
from gazekin.core.store.surfaces import on_stimulus, stimulus_size, surface_of
from gazekin.widgets.player import overlays
from gazekin.widgets.player.canvas import Canvas, Overlay, as_image, draw_overlays
from gazekin.widgets.player.heat import frame_saliency, heat_image, saliency_image
from gazekin.widgets.player.layers import SALIENCY_LAYERS, gaze_overlays, stimulus_overlays, video_overlays
from gazekin.widgets.scene.picture import scene_image

_PANE_HEIGHT = 480  # at which marks have the size that they have in the player
_GREY = QColor("#8A919C")


@dataclass(frozen=True)
class Dressing:
    """What all panes of a clip share."""

    session: Session
    layers: Collection[str]
    blur: Collection[str]
    events: Events | None
    result: Result | None

    @property
    def predicted(self) -> Stream | None:
        tracks = self.result.tracks(self.session.name, "predicted gaze") if self.result else []
        return next(iter(tracks), None)

    @property
    def saliency_model(self) -> str | None:
        return next((model for layer, model in SALIENCY_LAYERS.items() if layer in self.layers), None)


class ClipPane:
    """`shape` is its width over its height."""

    shape = 4 / 3

    def picture(self, time: float, size: tuple[int, int]) -> QImage:
        raise NotImplementedError

    def close(self) -> None:
        """Release any files."""


def pane_named(name: str, dressing: Dressing) -> ClipPane:
    if name in dressing.session.video_entries:
        return _VideoPane(dressing, name)
    return {STIMULUS: _StimulusPane, GAZE: _GazePane, SCENE: _ScenePane}[name](dressing)


def mark_weight(height: int) -> float:
    return max(1.0, height / _PANE_HEIGHT)


def _blank(size: tuple[int, int], text: str = "") -> QImage:
    image = QImage(*size, QImage.Format.Format_RGB32)
    image.fill(QColor("#14161A"))
    with QPainter(image) as painter:
        font = painter.font()
        font.setPixelSize(round(15 * mark_weight(size[1])))
        painter.setFont(font)
        painter.setPen(_GREY)
        painter.drawText(image.rect(), Qt.AlignmentFlag.AlignCenter, text)
    return image


class _VideoPane(ClipPane):
    def __init__(self, dressing: Dressing, name: str) -> None:
        session, entry = dressing.session, dressing.session.video_entries[name]
        self._name, self._video, self._clock = name, session.video(entry).copy(), session.clock_of(entry)
        self.shape = self._video.size[0] / self._video.size[1]
        self._overlays = video_overlays(session, entry, dressing.layers, dressing.events, dressing.predicted)
        self._blurred = [each.roi for each in rois_on(session.study, entry) if each.roi.name in dressing.blur]
        self._model = dressing.saliency_model
        self._previous: np.ndarray | None = None

    def picture(self, time: float, size: tuple[int, int]) -> QImage:
        if (number := self._video.index_at(time)) is None:
            return _blank(size, f"No frame of {self._name}")
        time, scale = float(self._video.times[number]), np.divide(size, self._video.size)
        pixels, own_time = self._video.frame(number, size, "bgra"), self._clock.to_device(time)
        blur_outlines(
            pixels, (roi.outline_at(own_time) * scale for roi in self._blurred if roi.visible_at(own_time))
        )
        shown = self._overlays
        if self._model:
            shown = [
                overlays.layer(saliency_image(frame_saliency(pixels, self._previous, self._model))),
                *shown,
            ]
            self._previous = pixels
        image = as_image(pixels).copy()
        with QPainter(image) as painter:
            canvas = Canvas(painter, self._video.size, float(scale[1]), weight=mark_weight(size[1]))
            draw_overlays(canvas, shown, time)
            canvas.tag(np.zeros(2), f"frame {number}")
        return image

    def close(self) -> None:
        self._video.close()


class _StimulusPane(ClipPane):
    def __init__(self, dressing: Dressing) -> None:
        self._dressing, self._session = dressing, dressing.session
        _, _, width, height = self._extent(self._session.trials[0])
        self.shape = width / height
        self._trial: Trial | None = None

    def _size(self, trial: Trial) -> tuple[float, float]:
        return stimulus_size(self._session, trial) or (field_of(self._session) or ((1024, 768),))[0]

    def _extent(self, trial: Trial) -> tuple[float, float, float, float]:
        """In the picture's pixels. A copy is drawn beside its original, so with a pen it is the whole screen."""
        session = self._session
        if not (session.screen and session.streams_of("pen")) or surface_of(session, trial):
            return 0, 0, *self._size(trial)
        near, far = on_stimulus(session, trial, np.zeros(2), np.array([(0, 0), session.screen.size])).tolist()
        return near[0], near[1], far[0] - near[0], far[1] - near[1]

    def picture(self, time: float, size: tuple[int, int]) -> QImage:
        if (trial := self._session.trial_at(time + 1e-6)) is None:
            return _blank(size, "No stimulus is on show")
        if trial != self._trial:
            self._prepare(trial, size)
        image = self._still.copy()
        with QPainter(image) as painter:
            draw_overlays(Canvas(painter, *self._placing, mark_weight(size[1])), self._overlays, time)
        return image

    def _prepare(self, trial: Trial, size: tuple[int, int]) -> None:
        """Paint once what stays the same throughout a trial."""
        dressing, (left, top, width, height) = self._dressing, self._extent(trial)
        scale = min(size[0] / width, size[1] / height)
        origin = (size[0] - (width + 2 * left) * scale) / 2, (size[1] - (height + 2 * top) * scale) / 2
        self._trial, self._still, self._placing = trial, _blank(size), (self._size(trial), scale, origin)
        layers = {*dressing.layers, "replay"}
        self._overlays = stimulus_overlays(self._session, trial, layers, dressing.events, dressing.predicted)
        beneath = self._beneath(trial, scale)
        with QPainter(self._still) as painter:
            if (width, height) != self._size(trial):
                painter.fillRect(self._still.rect(), QColor("white"))
            draw_overlays(Canvas(painter, *self._placing), beneath, trial.start)

    def _beneath(self, trial: Trial, scale: float) -> list[Overlay]:
        import cv2

        session, dressing, made = self._session, self._dressing, []
        if (stimulus := session.study.stimuli[trial.stimulus]).file:
            rgb = np.array(session.study.picture(stimulus))
            blur_outlines(
                rgb, (roi.outline_at() for roi in trial_rois(session, trial) if roi.name in dressing.blur)
            )
            fitted = [max(1, round(side * scale)) for side in self._size(trial)]
            shrunk = cv2.resize(rgb, fitted, interpolation=cv2.INTER_AREA)
            made.append(as_image(shrunk).copy())
            if model := dressing.saliency_model:
                made.append(saliency_image(saliency_of(model, rgb).map))
        if "heat" in dressing.layers and (density := heat_map(session, trial, [session])[0]) is not None:
            made.append(heat_image(density))
        return [overlays.layer(image) for image in made]


class _GazePane(ClipPane):
    """Gaze in an empty field, for a session with nothing to show it on."""

    def __init__(self, dressing: Dressing) -> None:
        field = field_of(dressing.session)
        assert field is not None
        self._size, in_degrees = field
        self.shape = self._size[0] / self._size[1]
        view = GazeView(dressing.session, dressing.events, in_degrees=in_degrees)
        self._overlays = [overlays.degree_grid(_GREY)] if in_degrees else []
        self._overlays += gaze_overlays(view, dressing.layers, dressing.predicted)

    def picture(self, time: float, size: tuple[int, int]) -> QImage:
        image = _blank(size)
        with QPainter(image) as painter:
            canvas = Canvas(painter, self._size, size[1] / self._size[1], weight=mark_weight(size[1]))
            draw_overlays(canvas, self._overlays, time)
        return image


class _ScenePane(ClipPane):
    shape = 1.0

    def __init__(self, dressing: Dressing) -> None:
        self._dressing = dressing

    def picture(self, time: float, size: tuple[int, int]) -> QImage:
        return scene_image(self._dressing.session, time, size, result=self._dressing.result)
