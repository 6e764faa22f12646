"""Small controls that look the same everywhere, and that never read a user's text as markup."""

from __future__ import annotations

import html
from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QSettings, QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QBoxLayout,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolBar,
    QWidget,
)

from gazekin.core.paths import user_folder
from gazekin.widgets import theme


def label(text: str = "", look: str = "", wrap: bool = False) -> QLabel:
    """`look` is "muted", "heading" or "notice"."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    if look:
        made.setProperty(look, True)
    return made


def tip(text: str) -> str:
    """Text for a tooltip, which Qt would otherwise read as HTML."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>" if text else ""


def menu_text(text: str) -> str:
    """Text for a menu, tab or button, where an ampersand would otherwise mark a shortcut."""
    return text.replace("&", "&&").replace("\t", " ")


def button(text: str, clicked: Callable[[], object], icon: str = "", primary: bool = False) -> QPushButton:
    made = QPushButton(text)
    if icon:
        made.setIcon(theme.icon(icon, "on_accent" if primary else ""))
    made.setProperty("primary", primary)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: clicked())
    return made


def row(*parts: QWidget | None) -> QBoxLayout:
    """Widgets side by side. None is a stretch."""
    layout = QHBoxLayout()
    for part in parts:
        if part is None:
            layout.addStretch()
        else:
            layout.addWidget(part)
    return layout


def form(owner: QWidget | None = None) -> QFormLayout:
    """Labels beside fields that fill the width."""
    layout = QFormLayout(owner)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(4)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return layout


def scrolled(content: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setWidget(content)
    content.installEventFilter(_WheelGuard(area))
    return area


class _WheelGuard(QObject):
    """Scrolling past a list or a number must not change it. It watches the content for fields that are added."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.LayoutRequest):
            for field in (*watched.findChildren(QAbstractSpinBox), *watched.findChildren(QComboBox)):
                field.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
                field.installEventFilter(self)
        elif event.type() == QEvent.Type.Wheel and isinstance(watched, QAbstractSpinBox | QComboBox):
            event.ignore()
            return not watched.hasFocus()
        return False


def narrow(choice: QComboBox) -> QComboBox:
    """A list that takes the room there is, however long its entries are."""
    choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    choice.setMinimumContentsLength(6)
    choice.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    return choice


def tool_bar(*parts: QAction | QWidget | None) -> QToolBar:
    """Actions and widgets in a bar, which folds into a menu where it is too long. None is a separator."""
    bar = QToolBar()
    bar.setIconSize(QSize(18, 18))
    for part in parts:
        if part is None:
            bar.addSeparator()
        elif isinstance(part, QAction):
            bar.addAction(part)
        else:
            bar.addWidget(part)
    return bar


def message(parent: QWidget, text: str, icon: QMessageBox.Icon = QMessageBox.Icon.Warning) -> QMessageBox:
    """A box to `open`, which deletes itself when it is closed."""
    box = QMessageBox(icon, "Gazekin", text, QMessageBox.StandardButton.Ok, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


def confirm(parent: QWidget, question: str, verb: str) -> bool:
    """Ask before something that cannot be undone. The safe answer is the default."""
    box = QMessageBox(QMessageBox.Icon.Warning, verb, question, QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    yes = box.addButton(verb, QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(QMessageBox.StandardButton.Cancel)
    box.exec()
    return box.clickedButton() is yes


def settings() -> QSettings:
    """The user's preferences, which are not part of any study."""
    return QSettings(str(user_folder("settings") / "window.ini"), QSettings.Format.IniFormat)
