"""The Events pane: tune the detector while watching its events, and correct them by hand."""

from __future__ import annotations

from dataclasses import asdict
from typing import cast

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QIcon, QResizeEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QSplitter, QVBoxLayout, QWidget

from gazekin.core import colours
from gazekin.core.analyses import detection, fixations, gaze_signal
from gazekin.core.analyses.detection import Detector, DetectorSettings
from gazekin.core.analyses.fixations import EventCorrection, Events
from gazekin.core.analyses.head_turning import is_worn
from gazekin.core.errors import GazekinError
from gazekin.core.methods.events import LABELS
from gazekin.core.progress import Progress
from gazekin.core.store.calibration import Mount
from gazekin.core.store.entries import Device, StudySettings, Trial
from gazekin.core.store.session import Session
from gazekin.widgets import controls
from gazekin.widgets.document import Document
from gazekin.widgets.events_plot import Curve, Key, NearbyPlot, swatch
from gazekin.widgets.pane import Pane
from gazekin.widgets.parameter_form import ParameterForm

_COLOURS = {label: colours.series(index) for index, label in enumerate(LABELS)}
_SAVE_AFTER_MS = 500  # the keys of one number become one step to undo
_SIDE_BY_SIDE_PX = 680


class EventsPane(Pane):
    WATCHES = (DetectorSettings, EventCorrection, Device, StudySettings, Trial, Mount)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.events: Events | None = None
        self.plot = NearbyPlot(document, seconds=3.0)
        self.summary = controls.label(look="muted", wrap=True)
        self.form = ParameterForm(Detector, document)
        for editor in self.form.editors.values():
            if not isinstance(editor, QCheckBox):
                editor.setMaximumWidth(120)
        self.form.changed.connect(self._tuned)
        self._save = QTimer(self, singleShot=True, interval=_SAVE_AFTER_MS)
        self._save.timeout.connect(self._keep_settings)
        self._in_form, self._tuned_study = Detector(), document.study
        self.labels = QComboBox()
        for label in LABELS:
            self.labels.addItem(QIcon(swatch(_COLOURS[label])), label)
        relabel = self.command("Label the selected interval, or else this event", self._relabel, icon="check")
        self.restore = self.command("Remove the corrections here", self._restore, icon="eraser")
        steps = (
            self.command("Previous eye event", lambda: self._step(-1), icon="chevron-left"),
            self.command("Next eye event", lambda: self._step(1), icon="chevron-right"),
        )
        defaults = self.command("Restore the detector's defaults", self._defaults, icon="restore")
        self.relabel = controls.button("Relabel", relabel.trigger)
        self.relabel.setToolTip(
            controls.tip("Gives this label to the dragged interval, or else to the event at the playhead.")
        )
        self.body.addWidget(
            controls.tool_bar(*steps, self.labels, self.relabel, self.restore, None, defaults)
        )
        self._splitter = QSplitter(childrenCollapsible=False)
        self._splitter.addWidget(self._trace_side())
        self._splitter.addWidget(self._settings_side())
        self._splitter.setStretchFactor(0, 1)
        self.body.addWidget(self._splitter, 1)

    def _trace_side(self) -> QWidget:
        side = QWidget()
        layout = QVBoxLayout(side)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.plot, 1)
        layout.addWidget(Key([("x", "text"), ("y", "muted"), *_COLOURS.items()]))
        return side

    def _settings_side(self) -> QWidget:
        content = QWidget()
        layout = QVBoxLayout(content)
        layout.setContentsMargins(6, 2, 6, 2)
        layout.addWidget(self.summary)
        layout.addWidget(self.form)
        layout.addStretch()
        return controls.scrolled(content)

    def resizeEvent(self, event: QResizeEvent) -> None:
        wide = self.width() > _SIDE_BY_SIDE_PX
        self._splitter.setOrientation(Qt.Orientation.Horizontal if wide else Qt.Orientation.Vertical)
        self._splitter.setSizes(
            [self.width() - 320, 320] if wide else [self.height() * 55, self.height() * 45]
        )

    def reload(self) -> None:
        session = self.document.session
        if session is None or not fixations.has_events(session):
            self.events = None
            self.show_hint("Open a session with gaze to see its fixations and saccades.")
            return
        saved = detection.detector_of(session.study)
        # What is being typed stays as it is, unless the study's settings changed some other way.
        if saved != self._in_form and not self._save.isActive():
            self.form.set_values(asdict(saved))
            self._in_form = saved
        self._detect(session, self._in_form)

    def show_time(self, time: float) -> None:
        self.plot.show_time(time)

    def restyle(self) -> None:
        self.plot.restyle()

    def shut_down(self) -> None:
        if self._save.isActive():
            self._keep_settings()

    def _tuned(self) -> None:
        """The plot follows at once; the study, and so every other view, a moment later."""
        try:
            self._in_form = self.form.value()
        except GazekinError as error:
            self.summary.setText(str(error))
            return
        if session := self.document.session:
            self._detect(session, self._in_form)
            self._tuned_study = session.study
            self._save.start()

    def _keep_settings(self) -> None:
        self._save.stop()
        with self.document.attempt():
            detection.set_detector(self._tuned_study, self._in_form)

    def _defaults(self) -> None:
        self.form.set_values({})
        self._tuned()

    def _detect(self, session: Session, detector: Detector) -> None:
        for name, editor in self.form.editors.items():
            rows = editor.parentWidget().layout()  # type: ignore[union-attr]
            cast(QFormLayout, rows).setRowVisible(editor, name in detector.used())

        def work(progress: Progress) -> tuple[Events, list[Curve], str]:
            found = fixations.events_of(session, detector, wait=False)
            return found, *_curves(session, found)

        def done(loaded: tuple[Events, list[Curve], str]) -> None:
            if session == self.document.session:
                self._show(session, *loaded)

        self.document.jobs.start("Events", work, done, failed=self._refused, key=(self, "events"), quiet=True)

    def _show(self, session: Session, found: Events, curves: list[Curve], label: str) -> None:
        self.events = found
        self.plot.show_curves(curves, label)
        self.plot.show_bands(found.starts, found.ends, [_COLOURS[name] for name in found.labels])
        corrections = len(fixations.corrections_of(session))
        self.restore.setEnabled(corrections > 0)
        self.summary.setText(_summary(found, corrections))

    def _refused(self, error: GazekinError) -> None:
        self.events = None
        self.plot.show_bands(np.empty(0), np.empty(0), [])
        self.summary.setText(str(error))

    def _stretch(self) -> tuple[Session, float, float]:
        session, found = self.document.session, self.events
        if session and self.document.interval:
            return session, *self.document.interval
        if session and found and (index := found.index_at(self.document.clock.time)) is not None:
            return session, float(found.starts[index]), float(found.ends[index])
        raise GazekinError("Drag over the plot to select an interval, or click on an event.")

    def _relabel(self) -> None:
        fixations.correct_events(*self._stretch(), self.labels.currentText())
        self.document.select_interval(None)

    def _restore(self) -> None:
        fixations.clear_corrections(*self._stretch())

    def _step(self, direction: int) -> None:
        if self.events:
            now = self.document.clock.time
            index = np.searchsorted(self.events.starts, now + direction * 1e-6) - (direction < 0)
            self.document.clock.pause()
            self.document.clock.seek(self.events.starts[np.clip(index, 0, len(self.events) - 1)])


def _curves(session: Session, found: Events) -> tuple[list[Curve], str]:
    """The gaze as the detector saw it, or the steps from one fixation to the next where that is all there is."""
    in_degrees = gaze_signal.has_degrees(session)
    floating = in_degrees and bool(found.head_source) and found.method != "tracker"
    if (gaze := session.gaze) and floating:
        times, points = gaze.times, detection.trace_of(session, remove_head=True, flow=True).points
    elif gaze:
        times, points = gaze.times, gaze_signal.gaze_degrees(session) if in_degrees else gaze.values
    else:
        times = np.linspace(found.starts, found.ends, 20, endpoint=False).T.ravel()
        points = np.repeat(found.xy_deg if in_degrees else found.xy, 20, axis=0)
    unit = "°" if in_degrees else gaze_signal.unit_of(session) or "unknown unit"
    name = "Eye + head" if floating else "Eye in head" if is_worn(session) else "Gaze"
    axes = zip(points.T, ("text", "muted"), strict=False)
    return [Curve(times, axis, colour, floating=floating) for axis, colour in axes], f"{name} ({unit})"


def _summary(found: Events, corrections: int) -> str:
    steady = found.labelled("fixation")
    usual = f" (median {np.median(steady.durations) * 1000:.0f} ms)" if len(steady) else ""
    counts = f"{len(found.labelled('saccade'))} saccades, {len(found.labelled('blink'))} blinks."
    sentences = [f"{len(steady)} fixations{usual}, {counts}"]
    sentences += ["These are the tracker's own."] * (found.method == "tracker" and not found.notes)
    sentences += [f"Head motion removed by {found.head_source}."] * bool(found.head_source)
    sentences += [f"Corrections by hand: {corrections}."] * bool(corrections)
    return " ".join([*sentences, *found.notes])
