"""Maps as translucent colour: heat maps of fixations, and saliency."""

from __future__ import annotations

import numpy as np
from PySide6.QtGui import QImage

from gazekin.core.analyses.saliency_models import DEFAULT_MODEL, saliency_of

# Blue, green, red and opacity at even steps. Brightness rises throughout, so it reads without colour vision.
_STOPS = np.array(
    [[110, 20, 50, 0], [130, 35, 130, 130], [70, 75, 220, 175], [20, 165, 250, 195], [160, 250, 252, 210]]
)
_COLOURS = np.column_stack(
    [np.interp(np.linspace(0, 1, 256), np.linspace(0, 1, len(_STOPS)), channel) for channel in _STOPS.T]
).astype(np.uint8)


def heat_image(values: np.ndarray) -> QImage:
    """Clear at zero, and brightest at the map's highest value."""
    levels = np.clip(values * (255 / max(float(values.max()), 1e-30)), 0, 255).astype(np.uint8)
    pixels = np.ascontiguousarray(_COLOURS[levels])
    image = QImage(
        pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], QImage.Format.Format_ARGB32
    )
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


def saliency_image(saliency: np.ndarray, model: str = DEFAULT_MODEL) -> QImage:
    """Itti-Koch finds some saliency everywhere, which would veil the picture. A learned map has sharp peaks."""
    return heat_image(saliency ** (2 if model == DEFAULT_MODEL else 0.7))


def frame_saliency(bgra: np.ndarray, previous: np.ndarray | None, model: str = DEFAULT_MODEL) -> np.ndarray:
    """The saliency of a frame as the player has it. The frame before adds flicker and motion."""
    import cv2

    same_size = previous is not None and previous.shape == bgra.shape
    before = cv2.cvtColor(previous, cv2.COLOR_BGRA2RGB) if previous is not None and same_size else None
    return saliency_of(model, cv2.cvtColor(bgra, cv2.COLOR_BGRA2RGB), before).map
