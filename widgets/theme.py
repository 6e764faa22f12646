"""The light and dark looks, and the one set of icons."""

from __future__ import annotations

import tomllib
from functools import cache

from PySide6.QtCore import QDir
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from gazekin.core.paths import RESOURCES

_ROLE = QPalette.ColorRole
_PALETTE = {
    "window": (_ROLE.Window,),
    "surface": (_ROLE.Base, _ROLE.ToolTipBase),
    "raised": (_ROLE.Button, _ROLE.AlternateBase, _ROLE.Light, _ROLE.Midlight),
    "line": (_ROLE.Mid, _ROLE.Dark, _ROLE.Shadow),
    "text": (_ROLE.WindowText, _ROLE.Text, _ROLE.ButtonText, _ROLE.ToolTipText),
    "muted": (_ROLE.PlaceholderText,),
    "accent": (_ROLE.Highlight, _ROLE.Link, _ROLE.Accent),
    "on_accent": (_ROLE.HighlightedText,),
}
_inks: dict[str, QColor] = {}
"""The colours that icons paint with, changed in place when the theme changes."""


@cache
def _themes() -> dict[str, dict[str, str]]:
    return tomllib.loads((RESOURCES / "themes" / "colours.toml").read_text("utf-8"))


def current() -> str:
    return "dark" if QApplication.palette().window().color().lightness() < 128 else "light"


def colours() -> dict[str, str]:
    return _themes()[current()]


def colour(name: str) -> QColor:
    """A shade by its name in resources/themes/colours.toml. "stage" lies behind video and 3D."""
    return QColor(colours()[name])


def apply(name: str) -> None:
    """The style sheet names palette roles, so one sheet serves both themes."""
    shades, palette = _themes()[name], QPalette()
    for shade, roles in _PALETTE.items():
        for role in roles:
            palette.setColor(role, QColor(shades[shade]))
    for role in (*_PALETTE["text"], *_PALETTE["muted"]):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(shades["disabled"]))
    for shade, ink in _inks.items():
        ink.setRgb(QColor(shades[shade]).rgb())
    QDir.setSearchPaths("themes", [str(RESOURCES / "themes")])
    QApplication.setStyle("Fusion")
    QApplication.setPalette(palette)
    application = QApplication.instance()
    if isinstance(application, QApplication):
        application.setStyleSheet((RESOURCES / "themes" / "style.qss").read_text("utf-8"))


def icon(name: str, shade: str = "") -> QIcon:
    """A Material Design icon by its name, such as "play". It follows the theme."""
    import qtawesome

    return qtawesome.icon(f"mdi6.{name}", color=_ink(shade or "text"), color_disabled=_ink("disabled"))


def _ink(shade: str) -> QColor:
    return _inks.setdefault(shade, colour(shade))
