"""Shaded rods and plain lines with QPainter alone, so that 3D needs no OpenGL and works on any thread."""

from __future__ import annotations

import math

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPen, QRadialGradient

from gazekin.core.methods.camera import Camera

SHADES = ((0.0, 0.82), (0.3, 1.08), (0.7, 0.82), (1.0, 0.52))
"""Brightness across a rod, from its lit side."""


def paint_rods(painter: QPainter, camera: Camera, ends: np.ndarray, colours: np.ndarray) -> None:
    """Rods (n × 2 × 4, in the world) with RGB colours from 0 to 1, from the back to the front."""
    kept, local = camera.ahead(ends)
    # A ball at a joint goes behind the rods that meet there, rather than flickering between them.
    balls = (local[:, 0] == local[:, 1]).all(axis=1)
    order = np.argsort(-local[:, :, 0].mean(axis=1) - 0.25 * balls)
    local = local[order]
    pixels = camera.lens.project(local[:, :, :3].reshape(-1, 3)).reshape(-1, 4)
    radii = np.maximum(camera.lens.fx * (local[:, :, 3] / local[:, :, 0]).mean(axis=1), 0.9)
    shades = np.clip(colours[kept[order], None] * [[level] for _, level in SHADES], 0, 1)
    packed = (shades * 255).astype(int) @ (1 << 16, 1 << 8, 1)
    for (x0, y0, x1, y1), radius, tints in zip(pixels.tolist(), radii.tolist(), packed.tolist(), strict=True):
        length = math.hypot(x1 - x0, y1 - y0)
        shading: QLinearGradient | QRadialGradient | QColor
        if radius < 2:
            shading = QColor(tints[2])
        elif length < 1.2 * radius:
            shading = QRadialGradient(
                (x0 + x1) / 2 - 0.3 * radius, (y0 + y1) / 2 - 0.4 * radius, 1.5 * radius + length / 2
            )
            shading.setStops([(0.0, QColor(tints[1])), (0.55, QColor(tints[2])), (1.0, QColor(tints[3]))])
        else:
            scale = math.copysign(radius / length, (y1 - y0) - (x1 - x0))
            dx, dy = (y1 - y0) * scale, (x0 - x1) * scale
            shading = QLinearGradient(x0 - dx, y0 - dy, x0 + dx, y0 + dy)
            shading.setStops([(at, QColor(tint)) for (at, _), tint in zip(SHADES, tints, strict=True)])
        painter.setPen(QPen(shading, 2 * radius, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
        painter.drawLine(QLineF(x0, y0, x1 + 0.01, y1))


def paint_lines(
    painter: QPainter, camera: Camera, segments: np.ndarray, colour: QColor | str, width: float
) -> None:
    """Segments (n × 2 × 3, in the world). `width` is in pixels of the screen, however the painter is scaled."""
    pixels = camera.lens.project(camera.ahead(segments)[1][:, :, :3].reshape(-1, 3)).reshape(-1, 4)
    # A lens model is only good inside its picture: far outside, it throws points anywhere.
    sane = (np.abs(pixels) < 1e5).all(axis=1)
    pen = QPen(QColor(colour), width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap)
    pen.setCosmetic(True)
    painter.setPen(pen)
    for line in pixels[sane].tolist():
        painter.drawLine(QLineF(*line))


def paint_dot(
    painter: QPainter, pixel: np.ndarray, radius: float, colour: QColor | str, rim: str = ""
) -> None:
    if np.isfinite(pixel).all():
        painter.setPen(QPen(QColor(rim), 0.3 * radius) if rim else QPen(Qt.PenStyle.NoPen))
        painter.setBrush(QColor(colour))
        painter.drawEllipse(QPointF(*pixel), radius, radius)


def faded(colour: QColor | str, opacity: float) -> QColor:
    faint = QColor(colour)
    faint.setAlphaF(opacity)
    return faint
