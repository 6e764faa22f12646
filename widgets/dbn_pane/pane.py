"""The pane that joins the drawing, the stages of a step, and the model's figures."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QSlider,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from gazekin.core.analyses.drawing import explorer
from gazekin.core.analyses.drawing.parameters import Simulation
from gazekin.core.data.picture import read_picture
from gazekin.core.errors import GazekinError
from gazekin.core.formats.pictures import PICTURE_SUFFIXES
from gazekin.core.store.entries import Stimulus
from gazekin.widgets import controls
from gazekin.widgets.dbn_pane.sheet import Sheet
from gazekin.widgets.dbn_pane.stages import Stages
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane
from gazekin.widgets.results.result_view import ResultView

STEP_MS = 300
HOW_TO = "Click a line to start there, or drag to draw. The arrow keys step."


class DbnPane(Pane):
    WATCHES = (Stimulus,)
    WHOLE_STUDY = True

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.exploration: explorer.Exploration | None = None
        self._name = ""
        self._pictures: list[np.ndarray] = []
        """The drawing before each of the user's strokes, and as it is now."""
        self._timer = QTimer(self, interval=STEP_MS)
        self._timer.timeout.connect(self._advance)
        self.drawings = controls.narrow(QComboBox(placeholderText="Your own drawing"))
        self.drawings.setAccessibleName("Drawing")
        self.drawings.activated.connect(self._choose)
        self.sheet, self.stages, self.figures = Sheet(), Stages(), ResultView(document)
        self.sheet.clicked.connect(lambda x, y: self._trace(np.array([x, y])))
        self.sheet.stroked.connect(self._add_stroke)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(0)
        self.slider.setAccessibleName("Fixation")
        self.slider.valueChanged.connect(self._show_step)
        self.counter, self.account = controls.label(), controls.label(wrap=True)
        self._pages_of_view = QStackedWidget()
        self._lay_out()

    def _lay_out(self) -> None:
        self.open_action = self.command("Open a drawing for the DBN…", self._open, icon="folder-open-outline")
        self.sketch_action = self.command(
            "Sketch for the DBN on a blank sheet", self._new_sketch, icon="draw"
        )
        self.undo_action = self.command("Take back the last sketched line", self._take_back, icon="eraser")
        self.play_action = self.command("Play the DBN's steps", self._play, icon="play-pause", checked=False)
        self.figures_action = self.command("Show the DBN's figures", self._show_figures, checked=False)
        self.figures_action.setIconText("Figs. 9, 10 and tables")
        back = self.command("Previous DBN step", lambda: self._move(-1), icon="step-backward")
        onward = self.command("Next DBN step", lambda: self._move(1), icon="step-forward")
        tools = self.open_action, self.sketch_action, self.undo_action
        self.body.addWidget(controls.tool_bar(self.drawings, *tools, None, self.figures_action))
        views = QHBoxLayout()
        views.addWidget(self.sheet, 4)
        views.addWidget(self.stages, 3)
        stepping = QWidget()
        layout = QVBoxLayout(stepping)
        layout.setContentsMargins(6, 2, 6, 4)
        layout.addLayout(views, 1)
        layout.addWidget(controls.tool_bar(back, self.play_action, onward, self.slider, self.counter))
        self.account.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.account.setAlignment(Qt.AlignmentFlag.AlignTop)
        layout.addWidget(self.account)
        layout.addWidget(controls.label(HOW_TO, "muted", wrap=True))
        for page in (stepping, self.figures):
            self._pages_of_view.addWidget(page)
        self.body.addWidget(self._pages_of_view)
        self.sheet.stepped.connect(self._move)

    def reload(self) -> None:
        """Lists the study's pictures. What the user is exploring stays on show."""
        chosen = self.drawings.currentText()
        self.drawings.clear()
        for stimulus in self.document.study.stimuli.values():
            if stimulus.file:
                self.drawings.addItem(stimulus.name, stimulus)
        for kind, title in explorer.EXAMPLES.items():
            self.drawings.addItem(f"Example: {title.lower()}", kind)
        self.drawings.setCurrentIndex(self.drawings.findText(chosen) if self._pictures or chosen else 0)
        if not self._pictures:
            self._choose(max(self.drawings.currentIndex(), 0))

    def open_file(self, path: Path) -> None:
        self._load(path.stem, lambda: read_picture(path), listed=False)

    def busy(self) -> bool:
        return any(view.busy for view in self.figures.figures)

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        self.play_action.setChecked(False)

    def _open(self) -> None:
        kinds = f"Pictures ({' '.join(f'*{suffix}' for suffix in sorted(PICTURE_SUFFIXES))})"
        if chosen := QFileDialog.getOpenFileName(self, "Open a line drawing", "", kinds)[0]:
            self.open_file(Path(chosen))

    def _choose(self, index: int) -> None:
        choice, study = self.drawings.itemData(index), self.document.study
        if isinstance(choice, Stimulus):
            self._load(choice.name, lambda: study.picture(choice))
        else:
            self._load(explorer.EXAMPLES[choice].lower(), lambda: explorer.example(choice))

    def _load(self, name: str, read: Callable[[], np.ndarray], listed: bool = True) -> None:
        def loaded(picture: np.ndarray) -> None:
            self._name, self._pictures = name, [picture]
            if not listed:
                self.drawings.setCurrentIndex(-1)
            self._picture_changed()

        self.document.jobs.start("Reading a drawing", lambda _: read(), loaded, key=self, quiet=True)

    def _new_sketch(self) -> None:
        self.document.jobs.cancel(self)
        self._name, self._pictures = "your sketch", [explorer.blank_sheet()]
        self.drawings.setCurrentIndex(-1)
        self.figures_action.setChecked(False)
        self._picture_changed()

    def _add_stroke(self, points: list[tuple[float, float]]) -> None:
        if self._pictures:
            self._pictures = [*self._pictures[-20:], explorer.with_stroke(self._pictures[-1], points)]
            self._picture_changed()

    def _take_back(self) -> None:
        if len(self._pictures) > 1:
            self._pictures.pop()
            self._picture_changed()

    def _picture_changed(self) -> None:
        self.sheet.show_picture(self._pictures[-1])
        self.undo_action.setEnabled(len(self._pictures) > 1)
        self._trace(None)

    def _trace(self, start: np.ndarray | None) -> None:
        if not self._pictures:
            return
        picture, name = self._pictures[-1], self._name
        self._show(None, "Running the model…")

        def failed(error: GazekinError) -> None:
            self._show(
                None, "The sheet is blank. Drag on it to draw a line." if np.ptp(picture) == 0 else str(error)
            )

        self.document.jobs.start(
            "Tracing a drawing",
            lambda _: explorer.explore(picture, name, Simulation(), start),
            self._show,
            failed=failed,
            key=self,
            quiet=True,
        )

    def _show(self, exploration: explorer.Exploration | None, instead: str = "") -> None:
        self.exploration = exploration
        self.play_action.setChecked(False)
        self.slider.setValue(0)
        self.slider.setMaximum(len(exploration.tracing.steps) if exploration else 0)
        self._show_step(0)
        self.figures.show_result(exploration.result if exploration else None)
        if not exploration:
            self.account.setText(instead)
            self.figures_action.setChecked(False)
        self.figures_action.setEnabled(exploration is not None)

    def _show_step(self, step: int) -> None:
        exploration = self.exploration
        self.sheet.show_step(exploration.tracing if exploration else None, step)
        self.stages.show_step(exploration, step)
        self.counter.setText(f" Fixation {step + 1} of {self.slider.maximum() + 1}" if exploration else "")
        self.account.setText(exploration.account(step) if exploration else "")

    def _move(self, steps: int) -> None:
        self.slider.setValue(self.slider.value() + steps)

    def _play(self, playing: bool) -> None:
        if playing and self.slider.value() == self.slider.maximum():
            self.slider.setValue(0)
        if playing:
            self._timer.start()
        else:
            self._timer.stop()

    def _advance(self) -> None:
        self._move(1)
        self.play_action.setChecked(self.slider.value() < self.slider.maximum())

    def _show_figures(self, shown: bool) -> None:
        self._pages_of_view.setCurrentIndex(int(shown))
