"""The timeline's commands on annotations, and the box in which a label or comment is typed."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import QEvent, QRect, QStringListModel, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QCompleter, QLineEdit, QWidget

from gazekin.core.coding import edits, snapping
from gazekin.core.coding.edits import Placed
from gazekin.core.coding.scheme import scheme_of
from gazekin.core.errors import GazekinError
from gazekin.widgets.annotation.coding import Coding
from gazekin.widgets.timeline.canvas import HEADER_PX, Canvas
from gazekin.widgets.timeline.rows import BandRow

_BOX_PX = 190
_ENDING = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape)
_MOST_SUGGESTIONS = 500


class TextBox(QLineEdit):
    """Return keeps the text, and so does leaving the box once something was typed. Escape drops it."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._keep: Callable[[str], None] | None = None
        self._suggestions = QStringListModel(self)
        completer = QCompleter(self._suggestions, self)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self.setCompleter(completer)
        self.hide()

    def ask(
        self, place: QRect, text: str, prompt: str, offered: Sequence[str], keep: Callable[[str], None]
    ) -> None:
        self._keep = keep
        self._suggestions.setStringList(list(offered))
        self.setPlaceholderText(prompt)
        self.setText(text)
        self.selectAll()
        self.setGeometry(place)
        self.show()
        self.setFocus()

    def event(self, event: QEvent) -> bool:
        """Its keys are not the timeline's shortcuts."""
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.ShortcutOverride
            and event.key() in _ENDING
        ):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ENDING:
            self.finish(event.key() != Qt.Key.Key_Escape)
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() not in (Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason):
            self.finish(self.isModified())

    def finish(self, kept: bool) -> None:
        keep, self._keep = self._keep, None
        if keep:
            if self.hasFocus() and (parent := self.parentWidget()):
                parent.setFocus()
            self.hide()
            if kept:
                keep(self.text().strip())


class Editing:
    """A command acts on the chosen annotation, or else on the one under the cursor on the current tier."""

    def __init__(self, canvas: Canvas, coding: Coding) -> None:
        self.canvas, self.coding, self.document = canvas, coding, coding.document
        self.box = TextBox(canvas)

    @property
    def coded_rows(self) -> list[BandRow]:
        return [row for row in self.canvas.rows if isinstance(row, BandRow) and row.editable]

    @property
    def row(self) -> BandRow:
        """The current tier's."""
        if not (rows := self.coded_rows):
            raise GazekinError("Every tier is hidden. Show one from the timeline's Rows menu.")
        return next((row for row in rows if row.key == self.coding.tier), rows[0])

    def target(self) -> Placed:
        if self.coding.chosen is None:
            tier, time = self.row.tier, self.document.clock.time + edits.SAME_TIME_S
            here = np.flatnonzero((tier.starts <= time) & (np.maximum(tier.ends, tier.starts + 1e-5) > time))
            self.coding.choose(tier.ids[here[-1]] if len(here) else "")
        if self.coding.chosen is None:
            raise GazekinError("Choose an annotation first: click it, or press Ctrl+Left or Ctrl+Right.")
        return self.coding.chosen

    def label(self) -> None:
        """Type the label of the selected interval, of the chosen annotation, or of a new point."""
        session, row, chosen = self.coding.session, self.row, self.coding.chosen
        offered = [label.name for label in scheme_of(session.study).labels_of(row.tier.name)]
        offered = list(dict.fromkeys([*offered, *row.tier.labels[:_MOST_SUGGESTIONS]]))
        if chosen:
            self._ask(
                chosen.start,
                chosen.label,
                "Label",
                offered,
                lambda text: edits.describe(session, [chosen.id], label=text),
            )
            return
        bounds = self.document.interval or (self.coding.moment(),) * 2
        prompt = "Label the interval" if self.document.interval else "Label this moment"

        def create(text: str) -> None:
            self.coding.annotate(session, row.entry or row.tier.name, bounds, text)

        self._ask(bounds[0], "", prompt, offered, create)

    def comment(self) -> None:
        session, chosen = self.coding.session, self.target()
        self._ask(
            chosen.start,
            chosen.comment,
            "Comment",
            (),
            lambda text: edits.describe(session, [chosen.id], comment=text),
        )

    def _ask(
        self, time: float, text: str, prompt: str, offered: Sequence[str], keep: Callable[[str], None]
    ) -> None:
        def attempt(typed: str) -> None:
            with self.document.attempt():
                keep(typed)

        self.canvas.reveal(self.row)
        area = self.canvas.area_of(self.row).toRect()
        left = max(min(round(self.canvas.time_scale.x(time)), self.canvas.width() - _BOX_PX), HEADER_PX)
        self.box.ask(QRect(left, area.top() - 2, _BOX_PX, area.height() + 2), text, prompt, offered, attempt)

    def delete(self) -> None:
        """Only what was chosen, so that a stray key deletes nothing."""
        if self.coding.chosen:
            edits.delete(self.coding.session, [self.coding.chosen.id])

    def split(self) -> None:
        self.coding.choose(edits.split(self.coding.session, self.target().id, self.coding.moment()))

    def merge(self) -> None:
        edits.merge_with_next(self.coding.session, self.target().id)

    def nudge(self, start_step: int, end_step: int) -> None:
        """Move the start, the end or both by a frame, and show the frame that was reached."""
        session, old = self.coding.session, self.target()
        video = snapping.coded_video(session)
        start = snapping.nudged(video, old.start, start_step) if start_step else old.start
        end = snapping.nudged(video, old.end, end_step) if end_step else old.end
        if (start_step and end_step) or old.start == old.end:
            edits.move(session, old.id, start - old.start if start_step else end - old.end)
        elif start < end:
            edits.resize(session, old.id, start, end)
        if not self.document.clock.playing and (new := self.coding.chosen):
            self.document.clock.seek(new.start if start_step else new.end)

    def set_edge(self, is_start: bool) -> None:
        """Put the start or end of the chosen annotation, or else of the selected interval, at the cursor."""
        time, chosen = self.coding.moment(), self.coding.chosen
        first, last = self.document.clock.span
        start, end = (chosen.start, chosen.end) if chosen else self.document.interval or (first, last)
        start, end = (time, end) if is_start else (start, time)
        if chosen is None:
            start, end = (start, end) if start < end else (time, last) if is_start else (first, time)
            self.document.select_interval((start, end) if start < end else None)
        elif start < end:
            edits.resize(self.coding.session, chosen.id, start, end)
        else:
            raise GazekinError("An annotation must end after it starts. Move the cursor, and try again.")

    def step(self, direction: int) -> None:
        """Choose the next or previous annotation on the current tier, and go there."""
        session, tier, time = self.coding.session, self.row.tier, self.document.clock.time
        chosen = self.coding.chosen
        if chosen and chosen.start - edits.SAME_TIME_S <= time <= chosen.end + edits.SAME_TIME_S:
            found = edits.neighbour(session, chosen, direction)
        else:
            row = int(np.searchsorted(tier.starts, time - edits.SAME_TIME_S)) - (direction < 0)
            found = edits.find(session, tier.ids[row]) if 0 <= row < len(tier) else None
        self.canvas.setFocus()
        if found:
            self.document.select_interval(None)
            self.coding.choose(found.id)
            self.document.clock.seek(found.start)

    def step_tier(self, direction: int) -> None:
        rows = self.coded_rows
        place = rows.index(self.row)
        self.coding.choose_tier(rows[(place + direction) % len(rows)].key)
        self.canvas.reveal(self.row)
        self.canvas.setFocus()

    def select_its_interval(self) -> None:
        chosen = self.target()
        self.document.select_interval((chosen.start, chosen.end) if chosen.start < chosen.end else None)
