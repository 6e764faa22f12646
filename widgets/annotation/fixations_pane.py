"""Labelling what each fixation was on: one key for one crop, or for many in a grid."""

from __future__ import annotations

from functools import partial

import numpy as np
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter, QResizeEvent, QShowEvent
from PySide6.QtWidgets import (
    QComboBox,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QProgressBar,
    QSpinBox,
    QStackedWidget,
)

from gazekin.core.analyses.coding.crops import FIELD_DEG, Crops
from gazekin.core.analyses.detection import awaits_flow, detector_of
from gazekin.core.analyses.fixations import fixations_of, has_events
from gazekin.core.coding import fixation_labels
from gazekin.core.coding.fixation_labels import GAZE_TARGET
from gazekin.core.coding.scheme import Label, add_label, scheme_of
from gazekin.core.data.tier import Tier
from gazekin.core.progress import Progress
from gazekin.core.store.log import Change
from gazekin.widgets import controls
from gazekin.widgets.annotation.coding import Coding, only_coding, swatch
from gazekin.widgets.annotation.crops import CropGrid, CropLoader, LargeCrop, paint_crop
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane

_AHEAD = 12


class FixationsPane(Pane):
    """While it is in sight and the clock is paused, the keys of its tier's labels are its own."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.coding, self.loader = Coding.of(document), CropLoader(document.jobs, self)
        self.fixations, self.labels = Tier.of("fixations", []), np.empty(0, object)
        self._stale, self._session, self._problem = True, document.session, ""
        self.large, self.grid, self._views = LargeCrop(self._paint), CropGrid(self._paint), QStackedWidget()
        self.tier, self.showing, self.field = QComboBox(), QComboBox(), QSpinBox()
        self.label_list, self.new_label = QListWidget(), QLineEdit(placeholderText="Add a label")
        self.progress, self._caption = QProgressBar(), controls.label(look="muted")
        self.progress.setObjectName("coded")
        self._lay_out()
        self.coding.intercept = self._take_key
        self.loader.loaded.connect(self._repaint)
        self.loader.failed.connect(self.show_hint)
        self.tier.activated.connect(self.outdate)
        self.showing.activated.connect(self.outdate)
        self.field.valueChanged.connect(self._cut_again)
        self.new_label.returnPressed.connect(self._add_label)
        self.label_list.itemClicked.connect(self._click_label)
        self.grid.selectionModel().currentChanged.connect(self._follow_grid)
        self.grid.verticalScrollBar().valueChanged.connect(self._prefetch)

    def _lay_out(self) -> None:
        self.as_grid = self.command(
            "Show fixations as a grid", self._set_grid, icon="view-grid-outline", checked=False
        )
        steps = (
            self.command("Previous fixation to code", partial(self._step, -1), "Backspace", "chevron-left"),
            self.command("Next fixation to code", partial(self._step, 1), "Shift+Space", "chevron-right"),
            self.command("Clear the fixation's label", partial(self.apply, ""), "Delete", "eraser"),
        )
        self.tier.setToolTip("The tier that the labels go on")
        self.field.setToolTip("The width of a crop, in degrees of view")
        self.field.setRange(2, 60)
        self.field.setSuffix("°")
        self.field.setValue(round(FIELD_DEG))
        self.field.setKeyboardTracking(False)
        for box in (self.tier, self.showing):
            controls.narrow(box)
        self.showing.hide()
        self._caption.setMinimumWidth(1)
        self.label_list.setFlow(QListWidget.Flow.LeftToRight)
        self.label_list.setWrapping(True)
        self.label_list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.label_list.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.label_list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.label_list.setFixedHeight(54)
        self._views.addWidget(self.large)
        self._views.addWidget(self.grid)
        self.setFocusProxy(self.large)
        self.body.setContentsMargins(4, 2, 4, 4)
        self.body.addLayout(controls.row(self.tier, controls.tool_bar(self.as_grid, *steps), self.field))
        self.body.addWidget(self._views, 1)
        self.body.addLayout(controls.row(self._caption, self.showing))
        self.body.addWidget(self.label_list)
        self.body.addLayout(controls.row(self.new_label, self.progress))

    # What is on show

    def reload(self) -> None:
        session = self.document.session
        if session != self._session:
            self._session, self._stale, self._problem = session, True, ""
            self._use(None)
        if session is None or not has_events(session):
            self.show_hint("To code fixations, choose a session with gaze, and an egovideo or a picture.")
            return
        if self._stale:
            self._find_fixations()
        if not len(self.fixations):
            self.show_hint(self._problem or "Finding the fixations…")
            return
        self._list_choices()
        self.labels = fixation_labels.labels_of(session, self.tier.currentText(), self.fixations)
        self.progress.setRange(0, len(self.labels))
        self.progress.setValue(int(np.sum(self.labels != "")))
        self.progress.setFormat("%v of %m coded")
        wanted = self.showing.currentData()
        self.grid.show_indices(np.flatnonzero((self.labels == wanted) | (wanted is None)).tolist())
        self._show(self.large.index)

    def _find_fixations(self) -> None:
        session, field, self._stale = self.coding.session, self.field.value(), False

        def find(progress: Progress) -> Crops:
            return Crops(session, fixations_of(session, progress=progress), field)

        def done(crops: Crops | None, problem: str = "No fixations were found in this session.") -> None:
            if session == self.document.session:
                self._problem = problem
                self._use(crops)
                self.outdate()

        slow = bool(session.gaze) and awaits_flow(session, detector_of(session.study))
        self.document.jobs.start(
            "Finding fixations",
            find,
            done,
            failed=lambda error: done(None, str(error)),
            key=self,
            quiet=not slow,
        )

    def _use(self, crops: Crops | None) -> None:
        self.loader.use(crops)
        self.fixations = crops.fixations.tier() if crops else Tier.of("fixations", [])
        self.large.index = min(self.large.index, len(self.fixations) - 1) if crops else 0
        self.grid.show_indices([])

    def _list_choices(self) -> None:
        scheme, tier = scheme_of(self.document.study), self.tier.currentText() or GAZE_TARGET
        _fill(self.tier, {name: name for name in (GAZE_TARGET, *(each.name for each in scheme.tiers))}, tier)
        labels = scheme.labels_of(self.tier.currentText())
        choices = {"All fixations": None, "Uncoded": ""} | {label.name: label.name for label in labels}
        _fill(self.showing, choices, self.showing.currentText())
        if labels != [
            self.label_list.item(row).data(Qt.ItemDataRole.UserRole) for row in range(self.label_list.count())
        ]:
            self.label_list.clear()
            for label in labels:
                item = QListWidgetItem(swatch(label.colour, label.key), label.name, self.label_list)
                item.setData(Qt.ItemDataRole.UserRole, label)
        self.label_list.setVisible(bool(labels))

    def show_time(self, time: float) -> None:
        if len(self.fixations) and not self.document.clock.playing:
            index = max(int(np.searchsorted(self.fixations.starts, time + 1e-6)) - 1, 0)
            if index != self.large.index:
                self._show(index)

    def _show(self, index: int) -> None:
        self.large.index = index
        start, end = self.fixations.starts[index], self.fixations.ends[index]
        self._caption.setText(f"Fixation {index + 1} at {start:.2f} s, {1000 * (end - start):.0f} ms")
        self._prefetch()
        self._repaint()

    def _prefetch(self) -> None:
        if self.as_grid.isChecked():
            self.loader.want(self.grid.in_view())
        elif len(self.fixations):
            index = self.large.index
            following = range(index, min(index + 2, len(self.fixations)))
            self.loader.want(
                [*following, *fixation_labels.uncoded_after(self.labels, index)[:_AHEAD].tolist()]
            )

    def _paint(self, painter: QPainter, place: QRect, index: int) -> None:
        label = self.labels[index] if index < len(self.labels) else ""
        colour = QColor(scheme_of(self.document.study).colour(self.tier.currentText(), label))
        paint_crop(painter, place, self.loader.images.get(index), label, colour)

    def _repaint(self) -> None:
        self.large.update()
        self.grid.viewport().update()

    # What the coder does

    def apply(self, label: str) -> None:
        """Label the fixation on show, or those selected in the grid, and go on to the next uncoded one."""
        rows = self.grid.selected() if self.as_grid.isChecked() else [self.large.index]
        if not rows or not len(self.fixations):
            self.document.told.emit("Select some fixations first.")
            return
        chosen = self.fixations.rows(np.array(rows))
        fixation_labels.label_fixations(self.coding.session, self.tier.currentText(), chosen, label)
        if label and len(uncoded := fixation_labels.uncoded_after(self.labels, rows[-1])):
            self._go_to(int(uncoded[0]))
        elif label:
            self.document.told.emit("Every fixation of this session is coded.")

    def _go_to(self, index: int) -> None:
        self.document.clock.pause()
        self._show(index)
        self.document.clock.seek((self.fixations.starts[index] + self.fixations.ends[index]) / 2)
        if self.as_grid.isChecked() and self.grid.selected() != [index]:
            self.grid.select(index)

    def _step(self, step: int) -> None:
        if 0 <= self.large.index + step < len(self.fixations):
            self._go_to(self.large.index + step)

    def _follow_grid(self) -> None:
        if (row := self.grid.currentIndex().row()) >= 0:
            index = self.grid.indices[row]
            self.document.clock.seek((self.fixations.starts[index] + self.fixations.ends[index]) / 2)

    def _take_key(self, label: Label) -> bool:
        in_sight = not self.visibleRegion().isEmpty() and len(self.fixations) > 0
        ours = scheme_of(self.document.study).tier_of(label).name == self.tier.currentText()
        if taken := in_sight and ours and not (self.document.clock.playing or self.document.interval):
            self.apply(label.name)
        return taken

    def _click_label(self, item: QListWidgetItem) -> None:
        with self.document.attempt():
            self.apply(item.text())

    def _add_label(self) -> None:
        with self.document.attempt():
            add_label(self.document.study, self.tier.currentText(), self.new_label.text().strip())
            self.new_label.clear()
            self.setFocus()

    def _set_grid(self, wanted: bool) -> None:
        self._views.setCurrentIndex(int(wanted))
        self.setFocusProxy(self.grid if wanted else self.large)
        self.showing.setVisible(wanted)
        self.setFocus()
        if wanted:
            self.grid.select(self.large.index)
        self._prefetch()

    def _cut_again(self) -> None:
        self._stale = True
        self.outdate()

    def _on_edit(self, change: Change) -> None:
        self._stale |= not only_coding(change)
        super()._on_edit(change)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.coding.listen(self)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._prefetch()


def _fill(box: QComboBox, choices: dict[str, str | None], current: str) -> None:
    if list(choices) != [box.itemText(row) for row in range(box.count())]:
        box.clear()
        for text, value in choices.items():
            box.addItem(text, value)
        box.setCurrentIndex(max(box.findText(current), 0))
