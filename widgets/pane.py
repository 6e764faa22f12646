"""What every dockable view has in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAction, QKeySequence, QShowEvent
from PySide6.QtWidgets import QStackedLayout, QVBoxLayout, QWidget

from gazekin.core.errors import GazekinError
from gazekin.core.store.entries import Entry
from gazekin.core.store.log import Change
from gazekin.widgets import controls, theme
from gazekin.widgets.document import Document


def make_action(
    owner: QWidget,
    text: str,
    run: Callable[..., object],
    shortcut: str = "",
    icon: str = "",
    checked: bool | None = None,
) -> QAction:
    """With `checked` it is a switch, and `run` gets its state. Several shortcuts are separated by `; `."""
    action = QAction(text, owner)
    if icon:
        action.setIcon(theme.icon(icon))
    if shortcut:
        action.setShortcuts(QKeySequence.listFromString(shortcut))
        action.setToolTip(
            f"{action.toolTip()} ({action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)})"
        )
    if checked is None:
        action.triggered.connect(lambda: run())
    else:
        action.setCheckable(True)
        action.setChecked(checked)
        action.toggled.connect(run)
    owner.addAction(action)
    return action


class Pane(QWidget):
    """A subclass fills `body` in its constructor, and overrides `reload` and `show_time`.

    A pane that is out of sight does no work: it catches up when it is next shown.
    """

    WATCHES: ClassVar[tuple[type[Entry], ...]] = ()
    """The types of entry whose change calls `reload`. Empty means any."""
    WHOLE_STUDY: ClassVar[bool] = False
    """Whether changes to sessions that are not on show count too."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.commands: list[QAction] = []
        self._outdated = True
        self._theme = theme.current()
        content = QWidget()
        self.body = QVBoxLayout(content)
        self.body.setContentsMargins(0, 0, 0, 0)
        self.body.setSpacing(2)
        self.hint = controls.label(look="muted", wrap=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.hint.setMargin(16)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(content)
        self._pages.addWidget(self.hint)
        document.study_changed.connect(self.outdate)
        document.session_changed.connect(self.outdate)
        document.edited.connect(self._on_edit)
        document.clock.moved.connect(self._on_time)

    def reload(self) -> None:
        """Show `document.session`, which may be None. A GazekinError raised here becomes the pane's hint."""

    def show_time(self, time: float) -> None:
        """Follow the playback clock."""

    def restyle(self) -> None:
        """Take up the colours of another theme."""

    def shut_down(self) -> None:
        """Stop any threads: the window is closing."""

    def busy(self) -> bool:
        """Whether a thread of its own has yet to deliver what should be on show. Screenshots wait for it."""
        return False

    def show_hint(self, text: str) -> None:
        """Put a sentence on what to do next in place of the content. An empty one brings the content back."""
        self.hint.setText(text)
        self._pages.setCurrentIndex(1 if text else 0)

    def command(
        self,
        text: str,
        run: Callable[..., object],
        shortcut: str = "",
        icon: str = "",
        *,
        checked: bool | None = None,
        everywhere: bool = False,
    ) -> QAction:
        """An action for the menus and the command list. If `run` is refused, the user is told why.

        Its shortcut works while the pane has the focus or, with `everywhere`, throughout the window.
        """
        action = make_action(self, text, self.document.guarded(run), shortcut, icon, checked)
        contexts = Qt.ShortcutContext
        action.setShortcutContext(
            contexts.WindowShortcut if everywhere else contexts.WidgetWithChildrenShortcut
        )
        self.commands.append(action)
        return action

    def outdate(self) -> None:
        """Reload now, or when next shown."""
        self._outdated = True
        if self.isVisible():
            self._catch_up()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._catch_up()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self._theme != theme.current():
            self._theme = theme.current()
            self.restyle()

    def _catch_up(self) -> None:
        try:
            if self._outdated:
                self._outdated = False
                self.show_hint("")
                self.reload()
            self.show_time(self.document.clock.time)
        except GazekinError as error:
            self.show_hint(str(error))

    def _on_edit(self, change: Change) -> None:
        session = self.document.session
        if change.touches(*self.WATCHES, session=None if self.WHOLE_STUDY or not session else session.id):
            self.outdate()

    def _on_time(self, time: float) -> None:
        if self.isVisible() and not self._outdated:
            self.show_time(time)
