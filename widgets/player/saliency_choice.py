"""Which saliency model the player draws. Its overlays exclude each other, and a learned one is loaded first."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtGui import QAction

from gazekin.core.analyses.saliency_models import DEFAULT_MODEL, saliency_of
from gazekin.widgets.pane import Pane
from gazekin.widgets.player.layers import SALIENCY_LAYERS
from gazekin.widgets.vision.setup import model_ready


class SaliencyChoice(QObject):
    """`model` is empty while none is chosen, or while the chosen one is not ready."""

    def __init__(self, pane: Pane, layers: Mapping[str, QAction], changed: Callable[[], object]) -> None:
        super().__init__(pane)
        self.model = ""
        self._pane, self._changed = pane, changed
        self._actions = {model: layers[key] for key, model in SALIENCY_LAYERS.items()}
        for model, action in self._actions.items():
            action.toggled.connect(partial(self._toggle, model))

    def _toggle(self, model: str, wanted: bool) -> None:
        document, action = self._pane.document, self._actions[model]
        for other in self._actions.values() if wanted else ():
            other.setChecked(other is action)
        document.jobs.cancel(self)
        self._use(model if wanted and model == DEFAULT_MODEL else "")
        if not wanted or model == DEFAULT_MODEL:
            return
        if not model_ready(document, partial(action.setChecked, True), self._pane):
            action.setChecked(False)
            return

        def untick_unless_loaded() -> None:
            if not any(job.key is self for job in document.jobs.running):
                action.setChecked(self.model == model)

        document.jobs.start(
            "Loading the vision model",
            lambda _: saliency_of(model, np.zeros((48, 64, 3), np.uint8)),
            lambda _: self._use(model),
            ended=untick_unless_loaded,
            key=self,
        )

    def _use(self, model: str) -> None:
        self.model = model
        self._changed()
