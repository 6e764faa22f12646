"""Asks for the size and distance of the screen, which turn pixels into degrees."""

from __future__ import annotations

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QDialog, QDoubleSpinBox, QFormLayout, QVBoxLayout, QWidget

from gazekin.core.data.geometry import Screen
from gazekin.core.formats.screen.common import NOMINAL_DISTANCE_MM, screen_with_scale
from gazekin.widgets.controls import button, label, row


def optional_number(
    unit: str, decimals: int = 0, value: float | None = None, blank: str = "Not given"
) -> QDoubleSpinBox:
    """Zero stands for no value, and shows as `blank`."""
    box = QDoubleSpinBox(maximum=100_000, decimals=decimals, suffix=f" {unit}".rstrip())
    box.setSpecialValueText(blank)
    box.setValue(value or 0)
    return box


class ScreenDialog(QDialog):
    """It starts empty where nothing is known: a made-up size would give wrong degrees without a sign."""

    def __init__(self, known: Screen | None, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Screen geometry")
        self.setMinimumWidth(440)
        self.width_px = optional_number("px", 0, known.width_px if known else None)
        self.height_px = optional_number("px", 0, known.height_px if known else None)
        self.width_mm = optional_number("mm", 1, known.width_mm if known else None)
        self.height_mm = optional_number("mm", 1, known.height_mm if known else None)
        self.distance = optional_number("mm", 0, known.distance_mm if known else None)
        self.scale = optional_number("px", 1, None)
        self.save = button("Save", self.accept, primary=True)
        self.save.setDefault(True)

        form = QFormLayout()
        form.addRow("Resolution", row(self.width_px, self.height_px))
        form.addRow("Width and height", row(self.width_mm, self.height_mm))
        form.addRow("Distance from the eyes", self.distance)
        form.addRow("Or give one degree as", self.scale)
        why = (
            "Fixation detection and every measure in degrees need the screen's size and distance. "
            "These serve all recordings in this study that do not carry their own."
        )
        layout = QVBoxLayout(self)
        layout.addWidget(label(why, wrap=True))
        layout.addLayout(form)
        layout.addLayout(row(None, button("Not now", self.reject), self.save))
        for box in self._sizes():
            box.valueChanged.connect(self._show_scale)
        self.scale.valueChanged.connect(self._follow_scale)
        self._show_scale()

    def geometry_given(self) -> Screen | None:
        sizes = [box.value() for box in self._sizes()]
        return Screen(*sizes) if all(sizes) else None

    def _sizes(self) -> tuple[QDoubleSpinBox, ...]:
        return self.width_px, self.height_px, self.width_mm, self.height_mm, self.distance

    def _show_scale(self) -> None:
        screen = self.geometry_given()
        self.save.setEnabled(screen is not None)
        with QSignalBlocker(self.scale):
            self.scale.setValue(screen.px_per_deg if screen else 0)

    def _follow_scale(self, px_per_deg: float) -> None:
        if not (px_per_deg and self.width_px.value() and self.height_px.value()):
            return
        size, distance = (
            (self.width_px.value(), self.height_px.value()),
            self.distance.value() or NOMINAL_DISTANCE_MM,
        )
        screen = screen_with_scale(size, (px_per_deg, px_per_deg), distance)
        for box, value in zip(self._sizes()[2:], (screen.width_mm, screen.height_mm, distance), strict=True):
            with QSignalBlocker(box):
                box.setValue(value or 0)
        self.save.setEnabled(self.geometry_given() is not None)
