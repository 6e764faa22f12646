"""The light and dark looks, and the one set of icons."""

from __future__ import annotations

import tomllib
from functools import cache

from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from gazekin.core.paths import RESOURCES

THEMES = ("dark", "light")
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


@cache
def _themes() -> dict[str, dict[str, str]]:
    return tomllib.loads((RESOURCES / "themes" / "colours.toml").read_text("utf-8"))


def current() -> str:
    return "dark" if QApplication.palette().window().color().lightness() < 128 else "light"


def colours() -> dict[str, str]:
    return _themes()[current()]


def colour(name: str) -> QColor:
    """window, surface, raised, stage (behind video and 3D), line, text, muted, accent, on_accent, good, warning, bad."""
    return QColor(colours()[name])


def apply(name: str) -> None:
    """The style sheet names palette roles, so one sheet serves both themes."""
    shades, palette = _themes()[name], QPalette()
    for shade, roles in _PALETTE.items():
        for role in roles:
            palette.setColor(role, QColor(shades[shade]))
    for role in _PALETTE["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(shades["disabled"]))
    QApplication.setStyle("Fusion")
    QApplication.setPalette(palette)
    application = QApplication.instance()
    if isinstance(application, QApplication):
        application.setStyleSheet((RESOURCES / "themes" / "style.qss").read_text("utf-8"))


def icon(name: str, shade: str = "") -> QIcon:
    """A Material Design icon by its name, such as "play". Without a shade it follows the text's colour."""
    import qtawesome

    return qtawesome.icon(f"mdi6.{name}", **({"color": colour(shade)} if shade else {}))
