"""The list of sessions: two lines each, with modalities, duration and a quality badge."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractListModel, QRect, QSize, Qt, Signal
from PySide6.QtGui import QDragMoveEvent, QDropEvent, QIcon, QPainter, QResizeEvent
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate

from gazekin.core.sharing.text import duration_text
from gazekin.core.store.overview import Overview
from gazekin.widgets import controls, theme

MODALITIES = {
    "gaze": ("eye-outline", {"gaze"}),
    "video": ("video-outline", {"video"}),
    "body": ("human", {"skeleton", "body", "markers"}),
    "hand": ("hand-back-right-outline", {"hand"}),
    "pen": ("draw", {"pen"}),
    "stimulus": ("image-outline", {"stimulus"}),
    "tiers": ("tag-outline", {"tiers"}),
}
"""Each with its icon, and the kinds of stream that count as it."""

Badge = tuple[bool, str]
"""Whether the gaze is usable, and what is wrong with it."""

_ICON = 14


def modalities_of(overview: Overview) -> list[str]:
    return [name for name, (_, kinds) in MODALITIES.items() if kinds & overview.modalities]


class SessionModel(QAbstractListModel):
    def __init__(self, parent: QListView, badge_of: Callable[[Overview], Badge | None]) -> None:
        super().__init__(parent)
        self.overviews: list[Overview] = []
        self.badge_of = badge_of

    def show(self, overviews: list[Overview]) -> None:
        self.beginResetModel()
        self.overviews = overviews
        self.endResetModel()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.overviews)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        overview = self.overviews[index.row()]
        if role == Qt.ItemDataRole.ToolTipRole:
            usable, reason = self.badge_of(overview) or (True, "")
            lines = [overview.entry.name, _details(overview), "Has " + ", ".join(modalities_of(overview))]
            return controls.tip(
                "\n".join(filter(None, [*lines, reason if usable else f"Unusable: {reason}"]))
            )
        return overview.entry.name if role == Qt.ItemDataRole.DisplayRole else None


class SessionList(QListView):
    dropped = Signal(list, object)
    """Paths, and the overview of the session that they were dropped on, or None."""

    def __init__(self, badge_of: Callable[[Overview], Badge | None]) -> None:
        super().__init__(uniformItemSizes=True)
        self.setAccessibleName("Sessions")
        self.sessions = SessionModel(self, badge_of)
        self.setModel(self.sessions)
        self.setItemDelegate(_Delegate(self))
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAcceptDrops(True)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.scrollTo(self.currentIndex())

    def keyboardSearch(self, search: str) -> None:
        """Letters belong to the coding scheme: they must not jump to another session."""

    def dragEnterEvent(self, event: QDragMoveEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls())

    dragMoveEvent = dragEnterEvent

    def dropEvent(self, event: QDropEvent) -> None:
        row = self.indexAt(event.position().toPoint()).row()
        self.dropped.emit(dropped_paths(event), self.sessions.overviews[row] if row >= 0 else None)
        event.accept()


def dropped_paths(event: QDropEvent) -> list[Path]:
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]


class _Delegate(QStyledItemDelegate):
    def sizeHint(self, option: Any, index: Any) -> QSize:
        return QSize(120, 2 * option.fontMetrics.height() + 10)

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        model = index.model()
        overview = model.overviews[index.row()]
        if option.state & QStyle.StateFlag.State_Selected:
            tint = theme.colour("accent")
            tint.setAlpha(60)
            painter.fillRect(option.rect, tint)
        if index == option.widget.currentIndex():
            painter.fillRect(option.rect.adjusted(0, 0, 3 - option.rect.width(), 0), theme.colour("accent"))
        upper = option.rect.adjusted(9, 4, -6, -option.rect.height() // 2)
        lower = upper.translated(0, upper.height() + 1)
        _write(painter, upper, duration_text(overview.duration_s), "muted", at_right=True)
        usable, reason = model.badge_of(overview) or (True, "")
        if reason:
            _stamp(
                painter, upper, _icon("alert-outline", "warning") if usable else _icon("alert-octagon", "bad")
            )
        _write(painter, upper, overview.entry.name, "text")
        for modality in reversed(modalities_of(overview)):
            _stamp(painter, lower, _icon(MODALITIES[modality][0], "muted"))
        _write(
            painter,
            lower,
            _details(overview) if usable else f"Unusable: {reason}",
            "muted" if usable else "bad",
        )


def _details(overview: Overview) -> str:
    entry = overview.entry
    parts = ("simulated" * overview.simulated, entry.subject, entry.scenario, entry.condition)
    return " · ".join(dict.fromkeys(filter(None, parts)))


_icon = cache(theme.icon)


def _write(painter: QPainter, room: QRect, text: str, shade: str, at_right: bool = False) -> None:
    """Text at the right takes its width away from `room`."""
    metrics = painter.fontMetrics()
    side = Qt.AlignmentFlag.AlignRight if at_right else Qt.AlignmentFlag.AlignLeft
    painter.setPen(theme.colour(shade))
    shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, room.width())
    painter.drawText(room, side | Qt.AlignmentFlag.AlignVCenter, shown)
    if at_right:
        room.adjust(0, 0, -metrics.horizontalAdvance(text) - 6, 0)


def _stamp(painter: QPainter, room: QRect, icon: QIcon) -> None:
    icon.paint(painter, QRect(room.right() - _ICON + 1, room.center().y() - _ICON // 2 + 1, _ICON, _ICON))
    room.adjust(0, 0, -_ICON - 1, 0)
