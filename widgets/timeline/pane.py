"""The timeline pane."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QAction, QPainter, QPen, QShowEvent
from PySide6.QtWidgets import QGridLayout, QMenu, QScrollBar, QToolButton, QWidget

from gazekin.widgets import controls, theme
from gazekin.widgets.annotation.coding import SNAPS, Coding
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane
from gazekin.widgets.timeline.canvas import AXIS_PX, HEADER_PX, Canvas
from gazekin.widgets.timeline.editing import Editing
from gazekin.widgets.timeline.pointer import Pointer
from gazekin.widgets.timeline.rows import BandRow, Row, paint_state
from gazekin.widgets.timeline.sources import Sources

_SCROLL_STEPS = 1_000_000_000


class TimelinePane(Pane):
    def __init__(self, document: Document) -> None:
        coding = Coding.of(document)
        sources = Sources(document)  # it must hear of a change before the pane asks it for rows
        super().__init__(document)
        sources.setParent(self)
        self.coding, self.sources, self.canvas = coding, sources, Canvas()
        self.pointer, self.editing = Pointer(self.canvas, coding), Editing(self.canvas, coding)
        self.canvas.paint_over = self._paint_over
        self._shown = (document.session, "")
        self._time = 0.0
        self._across, self._down = QScrollBar(Qt.Orientation.Horizontal), QScrollBar(Qt.Orientation.Vertical)
        self._readout, self._status = controls.label(), controls.label(look="muted")
        self._status.setMinimumWidth(1)
        self._edit_commands = self._add_edit_commands()
        self._lay_out()
        self.setFocusProxy(self.canvas)
        self.canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.canvas.customContextMenuRequested.connect(self._show_menu)
        self.canvas.viewed.connect(self._place_scroll_bars)
        self._across.valueChanged.connect(self._scroll_across)
        self._down.valueChanged.connect(self.canvas.scroll_to)
        self.pointer.picked.connect(self._pick_row)
        self.pointer.label_wanted.connect(self._edit_commands[0].trigger)
        sources.changed.connect(self.outdate)
        coding.changed.connect(self._show_coding)
        document.result_changed.connect(self.outdate)
        document.selection_changed.connect(self._show_selection)
        document.clock.changed.connect(self._follow_span)

    def _add_edit_commands(self) -> list[QAction]:
        edit, anywhere = self.editing, partial(self.command, everywhere=True)
        commands = [
            self.command("Label or add an annotation", edit.label, "Return; Enter", "tag-plus-outline"),
            anywhere("Comment on the annotation", edit.comment, "Ctrl+M", "comment-text-outline"),
            anywhere("Split the annotation at the cursor", edit.split, "Ctrl+T", "content-cut"),
            anywhere("Merge the annotation with the next", edit.merge, "Ctrl+J", "arrow-collapse-horizontal"),
            self.command("Delete the annotation", edit.delete, "Delete; Backspace", "delete-outline"),
            self.command("Select the annotation's interval", edit.select_its_interval, "Ctrl+Return"),
            anywhere("Set the start at the cursor", partial(edit.set_edge, True), "Alt+Up"),
            anywhere("Set the end at the cursor", partial(edit.set_edge, False), "Alt+Down"),
            self.command("Clear the selection", self._clear, "Escape"),
        ]
        for step, key, word in ((-1, "Left", "earlier"), (1, "Right", "later")):
            anywhere(f"Nudge the annotation {word}", partial(edit.nudge, step, step), f"Alt+{key}")
            anywhere(f"Nudge its start {word}", partial(edit.nudge, step, 0), f"Ctrl+Shift+{key}")
            anywhere(f"Nudge its end {word}", partial(edit.nudge, 0, step), f"Alt+Shift+{key}")
        for step, word, across, down in ((-1, "Previous", "Left", "Up"), (1, "Next", "Right", "Down")):
            anywhere(f"{word} annotation", partial(edit.step, step), f"Ctrl+{across}")
            anywhere(f"{word} tier", partial(edit.step_tier, step), f"Ctrl+{down}")
        return commands

    def _lay_out(self) -> None:
        anywhere = partial(self.command, everywhere=True)
        zooms = (
            anywhere("Zoom the timeline in", partial(self._zoom, 2), "+; =", "magnify-plus-outline"),
            anywhere("Zoom the timeline out", partial(self._zoom, 0.5), "-", "magnify-minus-outline"),
            self.command(
                "Zoom to the selection or the session", self._zoom_to_fit, "Ctrl+0", "arrow-expand-horizontal"
            ),
        )
        fit = self.command(
            "Fit the values in view", self._fit_values, icon="arrow-expand-vertical", checked=False
        )
        self.rows_menu, snap_menu, zoom_menu, edit_menu = (QMenu(self) for _ in range(4))
        self.rows_menu.aboutToShow.connect(partial(self.sources.fill_menu, self.rows_menu))
        zoom_menu.addActions([*zooms, fit])
        edit_menu.addActions(self._edit_commands)
        for name in SNAPS:
            switch = partial(self._set_snap, name)
            snap_menu.addAction(self.command(f"Snap to {name}", switch, checked=name in self.coding.snaps))
        corner = QWidget(self.canvas)
        corner.setGeometry(0, 0, HEADER_PX, AXIS_PX)
        menus = controls.row(
            _menu_button("Rows", "format-list-checks", self.rows_menu, named=True),
            _menu_button("Zoom", "magnify", zoom_menu),
            _menu_button("Snap", "magnet", snap_menu),
            _menu_button("Edit annotations", "tag-edit-outline", edit_menu),
        )
        menus.setContentsMargins(0, 0, 0, 0)
        menus.setSpacing(0)
        corner.setLayout(menus)
        self._readout.setFixedSize(HEADER_PX, self.fontMetrics().height() + 2)
        self._readout.setIndent(8)
        grid, below = QGridLayout(), controls.row(self._readout, self._status, self._across)
        below.setStretch(1, 3)
        below.setStretch(2, 2)
        grid.setSpacing(0)
        grid.addWidget(self.canvas, 0, 0)
        grid.addWidget(self._down, 0, 1)
        grid.addLayout(below, 1, 0)
        self.body.addLayout(grid)

    def reload(self) -> None:
        session = self.document.session
        if session is None:
            self.canvas.set_rows([])
            self.show_hint("Import a recording to see its gaze, events and annotations over time.")
            return
        self.canvas.set_span(*session.span)
        if session != self._shown[0]:
            self.editing.box.finish(self.editing.box.isModified())
            self.pointer.cancel()
            self.canvas.set_view(*self.canvas.span)
        self._shown = session, session.study.coder
        self.canvas.set_rows(self.sources.rows(session))
        self._show_coding()
        self._show_selection()

    def show_time(self, time: float) -> None:
        """The view turns a page when the cursor leaves it, but stays put while the user looks elsewhere."""
        start, end = self.canvas.view
        clock, was_in_view = self.document.clock, start <= self._time <= end
        jumped = time != self._time and not (clock.playing and 0 < time - self._time < clock.rate)
        if (
            not start <= time <= end
            and (was_in_view or jumped)
            and time != self._time
            and not self.pointer.drag
        ):
            self.canvas.pan(time - start - (end - start) * (0.4 if jumped else 0.05))
        self._time = time
        self.canvas.show_cursor(time)
        self._readout.setText(self.canvas.axis.text(time, 3))
        if self.coding.running:
            self.canvas.redraw_over()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.coding.listen(self)

    def restyle(self) -> None:
        self.canvas.restyle()

    def shut_down(self) -> None:
        self.editing.box.finish(self.editing.box.isModified())
        self.coding.end_running()

    def _follow_span(self) -> None:
        if self.document.clock.span != self.canvas.span:
            self.canvas.set_span(*self.document.clock.span)

    def _show_coding(self) -> None:
        if self._shown[1] != self.document.study.coder and self.document.session:
            self._shown = self._shown[0], self.document.study.coder
            self.outdate()
        current = self.editing.row if self.editing.coded_rows else None
        if current is not (before := self.canvas.current):
            self.canvas.current = current
            self.canvas.redraw()
            if (
                current
                and current.key == self.coding.tier
                and not (isinstance(before, BandRow) and before.key == current.key)
            ):
                self.canvas.reveal(current)
        self.canvas.redraw_over()
        self._show_status()

    def _show_selection(self) -> None:
        self.canvas.show_interval(self.document.interval)
        self._show_status()

    def _show_status(self) -> None:
        chosen, interval = self.coding.chosen, self.document.interval
        if self.coding.running:
            text = "Running: " + ", ".join(state.label for state in self.coding.running)
        elif chosen:
            text = f"{chosen.label or 'No label'}: {chosen.start:.3f} to {chosen.end:.3f} s. {chosen.comment}"
        elif interval:
            text = f"Selected {interval[0]:.3f} to {interval[1]:.3f} s. Return or a label's key annotates it."
        else:
            text = "Drag to select an interval. The wheel zooms."
        self._status.setText(" ".join(text[:300].split()))

    def _paint_over(self, painter: QPainter) -> None:
        """Running states, the outline of the chosen annotation, and where a drag would put it."""
        scale, chosen, drag = self.canvas.time_scale, self.coding.chosen, self.pointer.drag
        if not (chosen or self.coding.running):
            return
        for row, area in self.canvas.areas():
            if not isinstance(row, BandRow) or row.entry is None:
                continue
            place = QRectF(area.adjusted(0, 2, 0, -2))
            for state in self.coding.running:
                if state.tier.id == row.entry.id and self._time > state.start:
                    place.setLeft(scale.x(state.start))
                    place.setRight(scale.x(self._time))
                    paint_state(painter, place, row.colour(state.label), state.label + "…", scale.left)
            if chosen and chosen.tier.id == row.entry.id:
                moved = drag.bounds if drag and drag.kind != "select" else None
                start, end = moved or (chosen.start, chosen.end)
                place.setLeft(scale.x(start) - 5 * (start == end))
                place.setRight(scale.x(end) + 5 * (start == end))
                if moved:
                    paint_state(
                        painter, place, row.colour(chosen.label).lighter(115), chosen.label, scale.left
                    )
                painter.setPen(QPen(theme.colour("text"), 2))
                painter.drawRect(place)

    def _pick_row(self, row: Row | None) -> None:
        if isinstance(row, BandRow) and row.editable:
            self.coding.choose_tier(row.key)

    def _clear(self) -> None:
        """Escape ends the innermost thing: a drag, the selection, and last the running states."""
        if self.pointer.drag:
            self.pointer.cancel()
        elif self.coding.chosen or self.document.interval:
            self.coding.choose()
            self.document.select_interval(None)
        else:
            self.coding.end_running()

    def _zoom(self, factor: float) -> None:
        start, end = self.canvas.view
        self.canvas.zoom(factor, self._time if start <= self._time <= end else (start + end) / 2)

    def _zoom_to_fit(self) -> None:
        """To the selected interval, and from there to the whole session."""
        before = self.canvas.view
        start, end = self.document.interval or self.canvas.span
        self.canvas.set_view(start - (end - start) / 20, end + (end - start) / 20)
        if self.canvas.view == before:
            self.canvas.set_view(*self.canvas.span)

    def _fit_values(self, fit: bool) -> None:
        self.sources.fit = fit
        self.outdate()

    def _set_snap(self, name: str, wanted: bool) -> None:
        (self.coding.snaps.add if wanted else self.coding.snaps.discard)(name)

    def _show_menu(self, position: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addActions(
            self._edit_commands if self.coding.chosen else [self._edit_commands[0], *self._edit_commands[-3:]]
        )
        menu.popup(self.canvas.mapToGlobal(position))

    def _place_scroll_bars(self) -> None:
        (first, last), (start, end) = self.canvas.span, self.canvas.view
        page, value = (
            round(_SCROLL_STEPS * seconds / (last - first)) for seconds in (end - start, start - first)
        )
        hidden = self.canvas.hidden_rows
        _place(self._across, _SCROLL_STEPS - page, page, value)
        _place(self._down, hidden, len(self.canvas.rows) - hidden, self.canvas.first_row)

    def _scroll_across(self, value: int) -> None:
        first, last = self.canvas.span
        self.canvas.pan(first + (last - first) * value / _SCROLL_STEPS - self.canvas.view[0])


def _place(bar: QScrollBar, most: int, page: int, value: int) -> None:
    bar.blockSignals(True)
    bar.setRange(0, most)
    bar.setPageStep(page)
    bar.setSingleStep(max(page // 10, 1))
    bar.setValue(value)
    bar.blockSignals(False)
    bar.setVisible(most > 0)


def _menu_button(text: str, icon: str, menu: QMenu, named: bool = False) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(text)
    button.setIcon(theme.icon(icon))
    button.setMenu(menu)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setStyleSheet("QToolButton { padding: 1px; } QToolButton::menu-indicator { image: none; }")
    if named:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return button
