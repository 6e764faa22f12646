"""The saliency models by name. Every analysis and overlay gets its maps here."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gazekin.core.errors import GazekinError
from gazekin.core.methods.saliency import Saliency, itti_koch
from gazekin.core.vision import saliency as learned

MODELS: dict[str, Callable[[np.ndarray, np.ndarray | None], Saliency]] = {
    "itti-koch": itti_koch,
    **learned.MODELS,
}
"""Each takes an RGB picture and, on video, the frame before it. Its maps may have any size."""
DEFAULT_MODEL = "itti-koch"


def saliency_of(model: str, image: np.ndarray, previous: np.ndarray | None = None) -> Saliency:
    """The named model's saliency for a picture, or for a video frame that follows `previous`."""
    if model not in MODELS:
        raise GazekinError(f"There is no saliency model {model!r}. Choose from: {', '.join(MODELS)}.")
    return MODELS[model](image, previous)
