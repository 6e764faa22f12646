"""Asks which picture to map egovideo gaze onto, and how, and then runs the mapping."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QWidget,
)

from gazekin.core.analyses.reference_mapping import Method, map_to_reference
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.formats.base import bare_name
from gazekin.core.progress import Progress, portion
from gazekin.core.store.adding import add_stimulus
from gazekin.core.store.entries import Stimulus
from gazekin.core.store.session import Session
from gazekin.core.store.surfaces import gaze_video
from gazekin.widgets import controls
from gazekin.widgets.document import Document
from gazekin.widgets.player.picking import Mark, Pick, picker_of

_WAYS = (
    "The picture's own detail",
    "Markers that the picture shows",
    "Markers around it: I will click its corners",
)
_CORNERS = ("top left", "top right", "bottom right", "bottom left")


class MappingDialog(QDialog):
    def __init__(self, document: Document, parent: QWidget) -> None:
        session = document.session
        if session is None or gaze_video(session) is None:
            raise MissingData("Mapping needs a session with an egovideo.")
        super().__init__(parent)
        self.setWindowTitle("Map gaze onto a picture")
        self._document, self._session = document, session
        self._others = [
            other for other in document.selection.sessions if other != session and gaze_video(other)
        ]
        self.picture, self.way = QComboBox(placeholderText="No picture yet"), QComboBox()
        self.way.addItems(_WAYS)
        self.everyone = QCheckBox(f"Also map the {len(self._others)} other selected sessions")
        self.only_interval = QCheckBox("Only the selected interval of this session")
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.go = self.buttons.addButton("Map", QDialogButtonBox.ButtonRole.AcceptRole)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.accepted.connect(self._begin)
        self.way.currentIndexChanged.connect(lambda index: self.everyone.setEnabled(index != 2))
        form = QFormLayout(self)
        about = "Choose a straight-on picture of a flat surface, such as a poster, a screen or a tablet."
        form.addRow(controls.label(about, "muted", wrap=True))
        chooser = controls.row(self.picture, controls.button("Open…", self._open))
        chooser.setStretch(0, 1)
        form.addRow("Picture", chooser)
        form.addRow("Find it by", self.way)
        for box, applies in ((self.everyone, self._others), (self.only_interval, document.interval)):
            box.setChecked(True)
            form.addRow(box)
            form.setRowVisible(box, bool(applies))
        form.addRow(self.buttons)
        self._list_pictures()

    def use_file(self, path: Path) -> None:
        with self._document.attempt():
            self._list_pictures(add_stimulus(self._document.study, bare_name(path), path))

    def _open(self) -> None:
        kinds = "Pictures (*.png *.jpg *.jpeg *.bmp *.tif *.tiff *.webp)"
        if name := QFileDialog.getOpenFileName(self, "Open a picture of the surface", "", kinds)[0]:
            self.use_file(Path(name))

    def _list_pictures(self, chosen: Stimulus | None = None) -> None:
        self._stimuli = [stimulus for stimulus in self._document.study.stimuli.values() if stimulus.file]
        self.picture.clear()
        self.picture.addItems([stimulus.name for stimulus in self._stimuli])
        self.picture.setCurrentIndex(self._stimuli.index(chosen) if chosen else len(self._stimuli) - 1)
        self.go.setEnabled(bool(self._stimuli))

    def _begin(self) -> None:
        document, session = self._document, self._session
        stimulus = self._stimuli[self.picture.currentIndex()]
        span = document.interval if self.only_interval.isChecked() else None
        if self.way.currentIndex() == 2:
            _ask_for_corners(document, session, stimulus, span, [])
        else:
            sessions = [session, *(self._others if self.everyone.isChecked() else ())]
            _map(document, sessions, stimulus, "markers" if self.way.currentIndex() else "features", span)


def _ask_for_corners(
    document: Document,
    session: Session,
    stimulus: Stimulus,
    span: tuple[float, float] | None,
    picks: list[Pick],
) -> None:
    """All four must be on one frame, so a click on another frame starts again."""
    picker, video = picker_of(document), gaze_video(session)
    assert video is not None
    if len(picks) == len(_CORNERS):
        corners = picks[0].time, np.array([(pick.x, pick.y) for pick in picks])
        _map(document, [session], stimulus, "markers", span, corners)
        return

    def take(pick: Pick) -> None:
        same_frame = not picks or pick.time == picks[0].time
        _ask_for_corners(document, session, stimulus, span, [*picks, pick] if same_frame else [])

    document.clock.pause()
    prompt = f"On a frame that shows the markers, click the {_CORNERS[len(picks)]} corner of {stimulus.name}"
    picker.ask(prompt, take, video, [Mark(pick.x, pick.y) for pick in picks])


def _map(
    document: Document,
    sessions: Sequence[Session],
    stimulus: Stimulus,
    method: Method,
    span: tuple[float, float] | None,
    corners: tuple[float, np.ndarray] | None = None,
) -> None:
    """`span` is for the first session only. One that fails does not stop the others."""

    def work(progress: Progress) -> tuple[list[float], list[str]]:
        shares, problems = [], []
        for number, session in enumerate(sessions):
            stage = portion(progress, number / len(sessions), (number + 1) / len(sessions))
            try:
                surface = map_to_reference(
                    session, stimulus, method, span=None if number else span, corners=corners, progress=stage
                )
                shares.append(surface.mapped_share)
            except GazekinError as error:
                problems.append(str(error))
        return shares, problems

    def report(outcome: tuple[list[float], list[str]]) -> None:
        shares, problems = outcome
        if shares:
            document.told.emit(
                f"Found {stimulus.name} in {np.mean(shares):.0%} of the frames."
                + " The rest are lost data." * (min(shares) < 1)
            )
        if problems:
            document.failed.emit("\n".join(dict.fromkeys(problems)))

    document.jobs.start(f"Mapping gaze onto {stimulus.name}", work, report)
