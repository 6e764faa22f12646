"""The still picture of the trial at the cursor, with its scanpath, heat map and saliency."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QImage

from gazekin.core.analyses.fixations import Events
from gazekin.core.analyses.gaze_view import heat_map
from gazekin.core.analyses.saliency_models import DEFAULT_MODEL, saliency_of
from gazekin.core.data.stream import Stream
from gazekin.core.errors import GazekinError
from gazekin.core.progress import Progress
from gazekin.core.store.entries import Trial
from gazekin.core.store.session import Session
from gazekin.core.store.surfaces import on_stimulus, stimulus_size, surface_of
from gazekin.widgets.document import Document
from gazekin.widgets.player import overlays
from gazekin.widgets.player.canvas import Canvas, as_image
from gazekin.widgets.player.heat import heat_image, saliency_image
from gazekin.widgets.player.layers import stimulus_overlays
from gazekin.widgets.player.picture_view import PictureView, Source

_LARGEST_SIDE = 4096  # pixels kept of a picture


class StimulusView(PictureView):
    trial_changed = Signal()

    def __init__(self, document: Document, session: Session) -> None:
        super().__init__()
        self.saliency_model = ""
        self.trial: Trial | None = None
        self.preferred = ""
        """The id of the trial to show where several overlap."""
        self._document, self._session = document, session
        self._layers: Collection[str] = ()
        self._events: Events | None = None
        self._predicted: Stream | None = None
        self._asked: dict[str, Hashable] = {}
        self._loaded: dict[str, Any] = {}
        self._fitted: QImage | None = None
        self._fitted_from = 0, QSize()
        self._closed = False

    def shut_down(self) -> None:
        self._closed = True

    def set_layers(self, layers: Collection[str], events: Events | None, predicted: Stream | None) -> None:
        self._layers, self._events, self._predicted = layers, events, predicted
        self._show(self._trial_at(self._document.clock.time))

    def show_time(self, time: float) -> None:
        self.time = time
        if (trial := self._trial_at(time)) != self.trial:
            self._show(trial)
        self.update()

    def _trial_at(self, time: float) -> Trial | None:
        trials, last = self._session.trials, self._document.clock.span[1]
        time = min(time + 1e-6, last - 1e-6)  # playback stops at the very end, which is in no trial
        current = [trial for trial in trials if trial.start <= time < trial.end]
        return max(reversed(current), key=lambda trial: trial.id == self.preferred, default=None)

    def _show(self, trial: Trial | None) -> None:
        changed, self.trial = trial != self.trial, trial
        if trial is None:
            self.source, self.image, self.overlays = None, None, []
            self.caption, self.message = "", "No stimulus is on show"
        else:
            self._load(trial)
            self._dress()
        if changed:
            self.fit()
            self.trial_changed.emit()
        self.update()

    def _load(self, trial: Trial) -> None:
        session, study = self._session, self._session.study
        stimulus, pooled = study.stimuli[trial.stimulus], self._document.selection.sessions
        pooled = pooled if session in pooled else (session,)
        self._fetch("picture", stimulus, lambda _: _picture(study.picture(stimulus)))
        if "heat" in self._layers:
            key = stimulus, pooled, id(self._events), tuple(session.trials)
            self._fetch("heat", key, lambda progress: _heat(session, trial, pooled, progress))
        if (model := self.saliency_model) and stimulus.file:
            self._fetch(
                "saliency",
                (stimulus, model),
                lambda _: saliency_image(saliency_of(model, study.picture(stimulus)).map, model),
            )

    def _fetch(self, name: str, key: Hashable, work: Callable[[Progress], Any]) -> None:
        """Have `work` done in the background, unless it was done for this key. A failure is kept as its result."""

        def keep(value: Any) -> None:
            if not self._closed:
                self._loaded[name] = value
                self._dress()

        if self._asked.get(name) != key:
            self._asked[name] = key
            self._loaded.pop(name, None)
            self._document.jobs.start(
                f"Loading the {name}", work, keep, failed=keep, key=(self, name), quiet=True
            )

    def _dress(self) -> None:
        session, trial = self._session, self.trial
        if trial is None or trial.stimulus not in session.study.stimuli:
            return
        stimulus, picture = session.study.stimuli[trial.stimulus], self._loaded.get("picture")
        self.source = Source(stimulus, trial)
        self.picture_size = stimulus_size(session, trial) or self._size_of_the_scanpath()
        self.image = picture if isinstance(picture, QImage) else None
        self.message = str(picture) if isinstance(picture, GazekinError) else ""
        self.extent = self._screen(trial)
        details, self.overlays = [stimulus.name, trial.condition, "simulated" * session.simulated], []
        if self.saliency_model and isinstance(saliency := self._loaded.get("saliency"), QImage):
            self.overlays.append(overlays.layer(saliency))
            details.append(f"{self.saliency_model.replace(DEFAULT_MODEL, 'Itti-Koch')} saliency")
        elif "heat" in self._layers and isinstance(heat := self._loaded.get("heat"), tuple):
            self.overlays.append(overlays.layer(heat[0]))
            details.append(f"heat map of {heat[1]} sessions" if heat[1] > 1 else "heat map of this session")
        if surface := surface_of(session, trial):
            details.insert(1, f"{surface.mapped_share:.0%} mapped")
        self.overlays += stimulus_overlays(session, trial, self._layers, self._events, self._predicted)
        self.caption = "  ·  ".join(filter(None, details))
        self.rescaled.emit()
        self.update()

    def _size_of_the_scanpath(self) -> tuple[float, float]:
        """For a stimulus of which nothing but the name is known."""
        xy = self._events.xy_px if self._events else np.empty((0, 2))
        width, height = (np.nanmax(np.vstack([xy, [(640, 480)]]), axis=0) * 1.05).tolist()
        return width, height

    def _screen(self, trial: Trial) -> QRectF | None:
        """A copy is drawn beside its original, so a trial with a pen shows the whole screen."""
        session = self._session
        if not (session.screen and session.streams_of("pen")) or surface_of(session, trial):
            return None
        corners = on_stimulus(session, trial, np.zeros(2), np.array([(0, 0), session.screen.size]))
        return QRectF(*corners[0], *(corners[1] - corners[0]))

    def _paint_image(self, canvas: Canvas, image: QImage) -> None:
        """A large picture is shrunk once, properly: the painter's quick way would break up thin lines."""
        wanted = (canvas.picture_rect.size() * self.devicePixelRatioF()).toSize()
        if 0 < wanted.width() < image.width():
            if self._fitted is None or self._fitted_from != (image.cacheKey(), wanted):
                self._fitted = image.scaled(wanted, mode=Qt.TransformationMode.SmoothTransformation)
                self._fitted_from = image.cacheKey(), wanted
            image = self._fitted
        super()._paint_image(canvas, image)


def _picture(rgb: np.ndarray) -> QImage:
    image = as_image(np.ascontiguousarray(rgb)).convertToFormat(QImage.Format.Format_RGB32)
    if max(rgb.shape) > _LARGEST_SIDE:
        keep, smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        return image.scaled(_LARGEST_SIDE, _LARGEST_SIDE, keep, smooth)
    return image


def _heat(
    session: Session, trial: Trial, pooled: tuple[Session, ...], progress: Progress
) -> tuple[QImage, int] | None:
    density, viewers = heat_map(session, trial, pooled, progress)
    return None if density is None else (heat_image(density), viewers)
