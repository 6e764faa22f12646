"""Checking the labels that the model proposes, across the whole study."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QImage, QKeyEvent, QPainter
from PySide6.QtWidgets import QComboBox, QLineEdit, QMenu, QStackedWidget, QToolButton, QVBoxLayout, QWidget

from gazekin.core.coding.fixation_labels import GAZE_TARGET
from gazekin.core.coding.scheme import add_label, scheme_of
from gazekin.core.errors import GazekinError
from gazekin.core.vision import weights
from gazekin.core.vision.kept import discard_proposals
from gazekin.core.vision.proposals import PAGE, Review
from gazekin.widgets import controls, theme
from gazekin.widgets.annotation.coding import Coding, swatch
from gazekin.widgets.annotation.crops import paint_crop
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane
from gazekin.widgets.vision import setup
from gazekin.widgets.vision.grid import ProposalGrid, paint_proposal
from gazekin.widgets.vision.source import ProposalSource

UNCERTAIN, GROUPS, ALIKE = "Least certain first", "Groups by likeness", "Like this one"
_WORDS = {
    "looking": "Looking for the fixations' crops…",
    "no model": f"Proposing labels needs the vision model. {weights.OFFER}",
    "not embedded": "Code a few fixations, and the model proposes labels for the rest of the study. "
    "First it has to look at each fixation once.",
    "embedding": "The model is looking at each fixation. You can go on working, or cancel: what is done is kept.",
}


class ProposalsPane(Pane):
    """With the focus on its crops, Return accepts those selected, and a label's key gives them that label."""

    WHOLE_STUDY = True

    def __init__(self, document: Document) -> None:
        self.source = ProposalSource(document, document)  # made first, so that it hears of an edit first
        super().__init__(document)
        self.source.setParent(self)
        self._group, self._sought, self._to_seek = 0, 0, False
        self._shown: Review | None = None
        self._likeness: dict[int, float] = {}
        self._images: dict[int, QImage] = {}
        self.grid = ProposalGrid(self._paint, self._action_of)
        self.tier, self.view = controls.narrow(QComboBox()), controls.narrow(QComboBox())
        self.label = controls.narrow(QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert))
        self.typed = QLineEdit(placeholderText="Label as…")
        self.accept_button = controls.button("Accept", document.guarded(self.accept), "check", primary=True)
        self.caption, self.score = controls.label(), controls.label(look="muted")
        self._views = QStackedWidget()
        self._views.addWidget(self._setup_page())
        self._views.addWidget(self._review_page())
        self.body.addWidget(self._views)
        self.source.changed.connect(self._show)
        self.tier.activated.connect(self.outdate)
        self.view.activated.connect(self._change_view)
        self.label.activated.connect(document.guarded(lambda _: self._label_as_typed()))
        self.typed.returnPressed.connect(document.guarded(self._label_as_typed))
        self.grid.selectionModel().selectionChanged.connect(self._describe)
        self.grid.selectionModel().currentChanged.connect(self._follow)
        self.grid.clicked.connect(self._follow)
        Coding.of(document).changed.connect(self._notice_coder)
        self._coder = document.study.coder

    def _setup_page(self) -> QWidget:
        page, document = QWidget(), self.document
        self.words = controls.label(look="muted", wrap=True)
        self.words.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.words.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        failed = lambda error: self.words.setText(str(error))  # noqa: E731
        self.buttons = {
            "download": controls.button(
                setup.DOWNLOAD, partial(setup.download, document, self.source.embed, failed), primary=True
            ),
            "folder": controls.button(
                setup.FOLDER, partial(setup.choose_folder, document, self.source.embed, self)
            ),
            "embed": controls.button("Start", self.source.embed, primary=True),
            "again": controls.button("Try again", self._try_again),
        }
        layout = QVBoxLayout(page)
        layout.addStretch()
        layout.addWidget(self.words)
        layout.addLayout(controls.row(None, *self.buttons.values(), None))
        layout.addStretch()
        return page

    def _review_page(self) -> QWidget:
        self.steps = (
            self.command("Previous group of fixations", partial(self._step, -1), "Backspace", "chevron-left"),
            self.command("Next group of fixations", partial(self._step, 1), "Shift+Space", "chevron-right"),
        )
        like = self.command("Find fixations like this one", self.find_alike, icon="image-search-outline")
        more = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        more.setToolTip("More")
        more.setIcon(theme.icon("dots-horizontal"))
        more.setMenu(QMenu(more))
        for text, run in (
            ("Accept the selected proposals", self.accept),
            ("Keep the open proposals for export", self.keep),
            (
                "Discard the kept proposals",
                lambda: discard_proposals(self.document.study, self.tier.currentText()),
            ),
            (
                "Load the vision model from a folder…",
                partial(setup.choose_folder, self.document, self._try_again, self),
            ),
            ("Use a fitted saliency readout…", partial(setup.use_readout, self.document, self)),
        ):
            more.menu().addAction(self.command(text, run))
        self.view.addItems([UNCERTAIN, GROUPS, ALIKE])
        self.label.setLineEdit(self.typed)
        self.tier.setToolTip("The tier that the labels go on")
        self.accept_button.setToolTip("Make the model's labels for the selected crops your own (Return)")
        self.label.setToolTip("Choose a label, type a new one, or press a label's key on the crops")
        for line in (self.caption, self.score):
            line.setMinimumWidth(1)
        page = QWidget()
        page.setFocusProxy(self.grid)
        self.setFocusProxy(self.grid)
        layout = QVBoxLayout(page)
        layout.setContentsMargins(4, 2, 4, 4)
        layout.setSpacing(3)
        layout.addLayout(controls.row(self.tier, self.view, controls.tool_bar(like, more)))
        layout.addWidget(self.grid, 1)
        layout.addWidget(self.caption)
        layout.addLayout(controls.row(self.accept_button, self.label, controls.tool_bar(*self.steps)))
        layout.addWidget(self.score)
        return page

    # What is on show

    def reload(self) -> None:
        scheme, tier = scheme_of(self.document.study), self.tier.currentText()
        names = list(dict.fromkeys([GAZE_TARGET, *(each.name for each in scheme.tiers)]))
        if names != [self.tier.itemText(row) for row in range(self.tier.count())]:
            self.tier.clear()
            self.tier.addItems(names)
            self.tier.setCurrentText(tier)
        labels = [label for label in scheme.labels_of(self.tier.currentText()) if not label.point]
        if labels != [self.label.itemData(row) for row in range(self.label.count())]:
            self.label.clear()
            for label in labels:
                self.label.addItem(swatch(label.colour, label.key), label.name, label)
            self.label.setCurrentIndex(-1)
        self.source.refresh(self.tier.currentText())
        if self.source.review is None:
            self._show()

    def _show(self) -> None:
        state, review, before = self.source.state, self.source.review, self._shown
        self._shown = review
        self._views.setCurrentIndex(int(review is not None))
        if review is None or before is None or review.gallery is not before.gallery:
            self._group, self._images = 0, {}
            self.grid.show_indices([])
            if self.view.currentText() == ALIKE:
                self.view.setCurrentText(UNCERTAIN)
        if review is None:
            self.words.setText(_WORDS.get(state, self.source.problem))
            offered = {"no model": ("download", "folder"), "not embedded": ("embed",), "problem": ("again",)}
            for name, button in self.buttons.items():
                button.setVisible(name in offered.get(state, ()))
            return
        if before and before.gallery is review.gallery and self.view.currentText() == GROUPS:
            self._group = review.group_of(self.grid.indices, otherwise=self._group)
        self._fill(review)
        if self._to_seek:
            self.document.guarded(self.find_alike)()
        self.score.setText(_score(review))
        left_out = [f"{name} is left out. {reason}" for name, reason in review.gallery.left_out.items()]
        note = "Checking the least certain first makes this lower than it is among all the proposals."
        self.score.setToolTip(controls.tip("\n".join([note, *left_out])))

    def _fill(self, review: Review) -> None:
        view, self._likeness = self.view.currentText(), {}
        if view == GROUPS:
            self._group = self._group if self._group < len(review.groups) else 0
            rows = review.groups[self._group].tolist() if review.groups else []
        elif view == ALIKE:
            found, likeness = review.gallery.like(self._sought)
            rows = found.tolist()
            self._likeness = dict(zip(rows, likeness.tolist(), strict=True))
        else:
            rows = review.least_certain[:PAGE].tolist()
        for step in self.steps:
            step.setEnabled(view == GROUPS)
        changed = rows != self.grid.indices
        self._images = {
            row: self._images.get(row) or QImage.fromData(review.gallery.pictures[row]) for row in rows
        }
        self.grid.show_indices(rows)
        if rows and (changed or not self.grid.selected()):
            self.grid.select(rows[0])
            self.grid.scrollToTop()
            if view == GROUPS:
                self.grid.selectAll()
        self._describe()

    def _describe(self) -> None:
        review, rows = self._shown, self.grid.selected()
        if review is None:
            return
        proposals = sum(bool(review.proposed[row]) for row in rows)
        self.accept_button.setEnabled(proposals > 0)
        self.accept_button.setText(f"Accept {proposals}" if proposals > 1 else "Accept")
        if not self.grid.indices:
            text = "Every fixation with a picture is coded."
        elif self.view.currentText() == GROUPS:
            proposed = review.proposed[self.grid.indices[0]]
            text = f"Group {self._group + 1} of {len(review.groups)}" + (f": {proposed}?" if proposed else "")
        elif len(rows) == 1:
            row, gallery = rows[0], review.gallery
            text = f"{review.proposed[row]}? " if proposals else ""
            text += f"{gallery.session_at(row).name} at {gallery.times[row]:.2f} s"
            text += f", likeness {self._likeness[row]:.2f}" if row in self._likeness else ""
        else:
            text = f"{len(rows)} selected"
        self.caption.setText(text)

    def _paint(self, painter: QPainter, place: QRect, row: int) -> None:
        if (review := self._shown) is None or row not in self._images:
            return
        label = review.labels[row] or review.proposed[row]
        colour = QColor(scheme_of(self.document.study).colour(review.tier, label))
        if review.proposed[row]:
            paint_proposal(painter, place, self._images[row], label, colour, review.confidences[row])
        else:
            paint_crop(painter, place, self._images[row], label, colour)

    def _follow(self) -> None:
        """The player shows the crop in hand, but only while the coder is at work here."""
        cell = self.grid.currentIndex().row()
        if self._shown and cell >= 0 and self.grid.hasFocus():
            row, gallery = self.grid.indices[cell], self._shown.gallery
            self.document.go_to(gallery.session_at(row), float(gallery.times[row]))

    # What the coder does

    def accept(self) -> None:
        if review := self._open_review():
            review.accept(self.grid.selected())
            self.grid.setFocus()

    def give(self, label: str) -> None:
        """Label the selected crops. An empty label makes them uncoded again."""
        if review := self._open_review():
            if not (rows := self.grid.selected()):
                raise GazekinError("Select some fixations first.")
            with self.document.study.edit(f"Label as {label}" if label else "Clear labels"):
                if label:
                    add_label(self.document.study, review.tier, label)
                review.label(rows, label)

    def keep(self) -> None:
        if review := self._open_review():
            self.document.told.emit(f"{review.keep()} proposals are kept. Exports mark them as the model's.")

    def find_alike(self) -> None:
        """Like the crop in hand or, when the focus is elsewhere, like the fixation in the player."""
        self.document.pane_wanted.emit("proposals")
        self._to_seek = self._shown is None
        if (review := self._shown) is None:
            return
        row = review.gallery.row_at(self.document.session, self.document.clock.time)
        if self.grid.indices and (self.grid.hasFocus() or row is None):
            row = self.grid.indices[max(self.grid.currentIndex().row(), 0)]
        if row is None:
            raise GazekinError("Go to a fixation that has a picture first.")
        self._sought = row
        self.view.setCurrentText(ALIKE)
        self.grid.setFocus()
        self._fill(review)

    def _open_review(self) -> Review | None:
        """None in the moment before new proposals arrive, so that a quick second key cannot hit the same crops."""
        if self._shown is None:
            raise GazekinError("There are no proposals yet. The Proposals pane says how to start.")
        return self._shown if self.source.settled else None

    def _action_of(self, event: QKeyEvent) -> Callable[[], object] | None:
        if event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier):
            return None
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            return self.document.guarded(self.accept)
        if event.key() == Qt.Key.Key_Delete:
            return self.document.guarded(partial(self.give, ""))
        scheme = scheme_of(self.document.study)
        label = scheme.with_key(event.text())
        if label in scheme.labels_of(self.tier.currentText()) and label and not self.document.clock.playing:
            return self.document.guarded(partial(self.give, label.name))
        return None

    def _label_as_typed(self) -> None:
        if name := self.typed.text().strip():
            self.label.setCurrentIndex(-1)
            self.typed.clear()
            self.grid.setFocus()
            self.give(name)

    def _step(self, step: int) -> None:
        if self._shown and self._shown.groups:
            self._group = (self._group + step) % len(self._shown.groups)
            self._fill(self._shown)

    def _change_view(self) -> None:
        if self.view.currentText() == ALIKE:
            self.document.guarded(self.find_alike)()
        elif self._shown:
            self.grid.setFocus()
            self.grid.show_indices([])
            self._fill(self._shown)

    def _try_again(self) -> None:
        self.source.start_over()
        self.outdate()

    def _notice_coder(self) -> None:
        if self._coder != self.document.study.coder:
            self._coder = self.document.study.coder
            self.outdate()


def _score(review: Review) -> str:
    parts = [f"{len(review.labels) - len(review.uncoded)} of {len(review.labels)} coded"]
    if review.checked:
        parts.append(
            f"model right on {review.right} of {review.checked} checked ({review.right / review.checked:.0%})"
        )
    elif not review.has_proposals and len(review.uncoded):
        parts.append("proposals start with the second label")
    if count := len(review.gallery.left_out):
        parts.append(f"{count} left out")
    return " · ".join(parts)
