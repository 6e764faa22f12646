"""The player: a session's videos and stimulus side by side on one clock."""

from __future__ import annotations

from functools import partial
from typing import TypeVar

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QLineEdit, QMenu, QToolButton

from gazekin.core.analyses.fixations import Events, events_of, has_events
from gazekin.core.analyses.gaze_view import GazeView, field_of
from gazekin.core.store.entries import Annotation, TierEntry, VideoEntry
from gazekin.core.store.log import Change
from gazekin.core.store.session import Session
from gazekin.core.store.surfaces import gaze_video
from gazekin.widgets import controls, theme
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane
from gazekin.widgets.player import overlays
from gazekin.widgets.player.layers import DEFAULT_LAYERS, LAYERS, gaze_overlays, video_overlays
from gazekin.widgets.player.mapping_dialog import MappingDialog
from gazekin.widgets.player.pick_tool import PickTool, marks
from gazekin.widgets.player.picking import picker_of
from gazekin.widgets.player.picture_menu import picture_menu
from gazekin.widgets.player.picture_view import PictureView, Tool
from gazekin.widgets.player.roi_bar import RoiBar
from gazekin.widgets.player.saliency_choice import SaliencyChoice
from gazekin.widgets.player.sound import SoundPlayer
from gazekin.widgets.player.stage import Stage
from gazekin.widgets.player.stimulus_view import StimulusView
from gazekin.widgets.player.transport import Transport, neighbour
from gazekin.widgets.player.video_view import VideoView

View = TypeVar("View", bound=PictureView)

_NO_SESSION = "Drop recordings on the window, or choose a session."
_NOTHING = "This session has no video, stimulus or gaze to show.\nDrop a video on the session to add one."
_MOST_GAPS = 300  # drawn on the seek bar


class PlayerPane(Pane):
    """Frame steps and sound follow the `leader`: the video that was clicked last, at first the egovideo."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.videos: list[VideoView] = []
        self.stimulus: StimulusView | None = None
        self.field: PictureView | None = None
        self.leader: VideoView | None = None
        self._session: Session | None = None
        self._events: Events | None = None
        self._in_degrees = self._playing = False
        self._picker = picker_of(document)
        self.stage = Stage()
        self.sound = SoundPlayer(document.clock, self)
        self.transport = Transport(self, self._step)
        self.layers = {key: self._layer_command(key) for key in LAYERS}
        self.saliency = SaliencyChoice(self, self.layers, self._dress)
        self.mute = self.command("Mute", self._set_muted, icon="volume-high", checked=False)
        self.edit_rois = self.command("Edit ROIs", self._choose_tool, icon="shape-outline", checked=False)
        self.roi_bar = RoiBar(self, lambda: self.stage.views, lambda: self.edit_rois.setChecked(True))
        self.map = self.command(
            "Map gaze onto a picture…", self._ask_to_map, icon="image-filter-center-focus"
        )
        self.command("Zoom the picture in", lambda: self._zoom(1.5), "Ctrl++; Ctrl+=")
        self.command("Zoom the picture out", lambda: self._zoom(1 / 1.5), "Ctrl+-")
        self.command("Fit the picture", lambda: self._zoom(0), "Ctrl+0")
        self._lay_out()
        self._picker.changed.connect(self._follow_picker)
        document.result_changed.connect(self._dress)
        document.selection_changed.connect(lambda: self.stimulus and self._dress())
        self.sound.silenced.connect(document.told)
        document.clock.changed.connect(self._follow_playing)
        document.session_changed.connect(self._leave_the_old_session)

    def _layer_command(self, key: str) -> QAction:
        return self.command(LAYERS[key], lambda _: self._dress(), checked=key in DEFAULT_LAYERS)

    def _lay_out(self) -> None:
        transport = self.transport
        shown = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        shown.setToolTip("Overlays")
        shown.setIcon(theme.icon("layers-outline"))
        shown.setMenu(menu := QMenu(shown))
        menu.addActions(list(self.layers.values()))
        self.trials = QComboBox(minimumContentsLength=12)
        self.trials.setToolTip("Trial (Page Up and Page Down)")
        self.trials.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.trials.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.trials.activated.connect(self._go_to_trial)
        self.bar = controls.tool_bar(
            *transport.buttons,
            transport.speed,
            transport.loop,
            self.mute,
            None,
            shown,
            self.edit_rois,
            self.map,
        )
        self._trials_slot = self.bar.addWidget(self.trials)
        self.prompt = controls.label(look="notice", wrap=True)
        position = controls.row(transport.seek_bar, transport.readout)
        position.setContentsMargins(6, 0, 6, 0)
        self.body.addWidget(self.roi_bar)
        self.body.addWidget(self.prompt)
        self.body.addWidget(self.stage, 1)
        self.body.addLayout(position)
        self.body.addWidget(self.bar)
        self.body.setSpacing(0)
        self._choose_tool()

    # What is on show

    def reload(self) -> None:
        session = self.document.session
        self._leave_the_old_session()
        self._session = session
        self._make_views(session)
        self.stage.message = "" if self.stage.views else _NOTHING if session else _NO_SESSION
        self.stage.update()
        self.map.setEnabled(session is not None and gaze_video(session) is not None)
        self._list_trials()
        self._choose_tool()
        self._lead(self.leader if self.leader in self.videos else next(iter(self.videos), None))
        self._dress()
        if session and has_events(session):
            self.document.jobs.start(
                "Finding fixations",
                lambda progress: events_of(session, wait=False, progress=progress),
                partial(self._take_events, session),
                failed=lambda error: None,  # the cursor still works; the events pane says what is wrong
                key=self,
                quiet=True,
            )

    def _on_edit(self, change: Change) -> None:
        """Coding changes nothing here, and must stay quick. The tracker's own events are annotations too."""
        session = self._session
        own = {entry.id for entry in session.entries(TierEntry) if entry.recorded} if session else set()
        if any(kind != Annotation.KIND or parent in own for kind, _, parent in change.places):
            super()._on_edit(change)

    def _make_views(self, session: Session | None) -> None:
        found = {entry: session.video(entry) for entry in session.entries(VideoEntry)} if session else {}
        kept = {view.entry: view for view in self.videos}
        self.videos = []
        for entry in sorted(found, key=lambda video: video.role != "ego"):
            view = kept.pop(entry, None) or self._adopt(VideoView(self.document, entry, found[entry]))
            view.retime(found[entry])
            self.videos.append(view)
        for view in kept.values():
            view.shut_down()
        if session and session.trials:
            if self.stimulus is None:
                self.stimulus = self._adopt(StimulusView(self.document, session))
                self.stimulus.trial_changed.connect(self._follow_trial)
        elif self.stimulus:
            self.stimulus.shut_down()
            self.stimulus = None
        placed = session is None or gaze_video(session) or self.stimulus
        field = field_of(session) if session and not placed else None
        self.field = (self.field or self._adopt(PictureView())) if field else None
        if self.field and field:
            self.field.picture_size, self._in_degrees = field
            size = "degrees" if self._in_degrees else "{:.0f} × {:.0f} px".format(*field[0])
            self.field.caption = f"gaze in {size}  ·  no egovideo or stimulus"
            self.field.caption += "  ·  simulated" if session and session.simulated else ""
        views = [view for view in (*self.videos, self.stimulus, self.field) if view]
        if self.roi_bar.tool.view not in views:
            self.roi_bar.tool.view = None
        self.stage.set_views(views)

    def _adopt(self, view: View) -> View:
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(partial(self._open_menu, view))
        if isinstance(view, VideoView):
            view.touched.connect(partial(self._lead, view))
        return view

    def _leave_the_old_session(self) -> None:
        """Also while out of sight, or its sound would play on."""
        if self._session != self.document.session:
            self._clear()

    def _clear(self) -> None:
        if self._session is not None:
            self._session = self._events = None
            self._make_views(None)
            self._lead(None)

    def _take_events(self, session: Session, events: Events) -> None:
        if session == self._session and events is not self._events:
            self._events = events
            self._dress()

    def _dress(self) -> None:
        """Give each view its overlays."""
        session, events = self._session, self._events
        if session is None or not session.exists or self._outdated:
            return
        layers = {key for key, action in self.layers.items() if action.isChecked()}
        layers |= {"rois"} if self.edit_rois.isChecked() else set()
        predicted = next(iter(self.document.tracks("predicted gaze")), None)
        for view in self.videos:
            view.saliency_model = self.saliency.model if view is self.videos[0] else ""
            view.overlays = [
                view.draw_saliency,
                *video_overlays(session, view.entry, layers, events, predicted),
                marks(self._picker.marks.get(view.entry.id, ())),
            ]
            view.update()
        if self.stimulus:
            self.stimulus.saliency_model = self.saliency.model
            self.stimulus.set_layers(layers | ({"replay"} if self._playing else set()), events, predicted)
        if self.field:
            gaze = gaze_overlays(GazeView(session, events, in_degrees=self._in_degrees), layers, predicted)
            self.field.overlays = [overlays.degree_grid(theme.colour("muted"))] * self._in_degrees + gaze
        self.roi_bar.refresh()
        self.show_time(self.document.clock.time)

    def show_time(self, time: float) -> None:
        self.transport.show_time(time)
        for view in self.videos:
            if not view.isHidden():
                view.show_time(time)
        if self.stimulus:
            self.stimulus.show_time(time)
        if self.field:
            self.field.time = time
            self.field.update()

    def restyle(self) -> None:
        self._dress()

    def busy(self) -> bool:
        return any(view.busy() for view in self.videos)

    def shut_down(self) -> None:
        self._clear()
        self.sound.shut_down()

    def _follow_playing(self) -> None:
        if self._playing != self.document.clock.playing:
            self._playing = self.document.clock.playing
            if self._playing and isinstance(QApplication.focusWidget(), QLineEdit | QAbstractSpinBox):
                self.setFocus()  # or the keys that code would be typed there
            if self.stimulus:
                self._dress()

    # Stepping and sound

    def _lead(self, view: VideoView | None) -> None:
        self.leader, filmed = view, []
        if view:
            gaps = view.video.gaps[:_MOST_GAPS]
            filmed = np.r_[view.video.times[0], gaps.ravel(), view.video.ends[-1]].reshape(-1, 2).tolist()
        self.transport.seek_bar.filmed = filmed
        self.transport.seek_bar.update()
        audible = [other.video for other in (view, *self.videos) if other and other.video.has_sound]
        self.mute.setEnabled(bool(audible))
        self.sound.set_video(audible[0] if audible and not self.mute.isChecked() else None)

    def _set_muted(self, muted: bool) -> None:
        self.mute.setIcon(theme.icon("volume-off" if muted else "volume-high"))
        self._lead(self.leader)

    def _step(self, kind: str, direction: int) -> float | None:
        session, time = self.document.session, self.document.clock.time
        if session is None:
            return None
        if kind == "trial":
            spans = np.array([(trial.start, trial.end) for trial in session.trials]).reshape(-1, 2)
            return neighbour(spans[:, 0], time, direction, spans[:, 1])
        if kind == "fixation":
            return self._next_fixation(session, time, direction)
        video = self.leader.video if self.leader else session.egovideo
        if video is not None and video.times[0] - 1e-6 <= time < video.ends[-1]:
            return neighbour(video.times, time, direction, video.ends)
        streams = [stream for stream in (session.gaze, *session.streams_of("skeleton")) if stream]
        for times in [view.video.times for view in self.videos] + [stream.times for stream in streams]:
            if times[0] <= time <= times[-1] + 1 and (found := neighbour(times, time, direction)) is not None:
                return found
        return neighbour(video.times, time, direction) if video is not None else time + direction / 30

    def _next_fixation(self, session: Session, time: float, direction: int) -> float | None:
        """Its first frame, where it has one: the frame on show at its start was taken before it."""
        if self._events is None:
            waiting = (
                "The fixations are still being found." if has_events(session) else "This session has no gaze."
            )
            self.document.told.emit(waiting)
            return None
        fixations = self._events.labelled("fixation")
        moments, entry = fixations.starts, gaze_video(session)
        if entry:
            frames = session.video(entry).times
            first = frames[np.minimum(frames.searchsorted(moments), len(frames) - 1)]
            moments = np.where((first >= moments) & (first < fixations.ends), first, moments)
        return neighbour(moments, time, direction, fixations.ends)

    def _list_trials(self) -> None:
        trials, stimuli = self._session.trials if self._session else [], self.document.study.stimuli
        self.trials.clear()
        self.trials.addItems(
            [f"{number}. {stimuli[trial.stimulus].name}" for number, trial in enumerate(trials, 1)]
        )
        self._trials_slot.setVisible(len(trials) > 1)
        self._follow_trial()

    def _go_to_trial(self, index: int) -> None:
        if self._session and self.stimulus:
            trial = self._session.trials[index]
            self.stimulus.preferred = trial.id
            self.document.go_to(self._session, trial.start)

    def _follow_trial(self) -> None:
        trial = self.stimulus.trial if self.stimulus else None
        trials = self._session.trials if self._session else []
        self.trials.setCurrentIndex(trials.index(trial) if trial in trials else -1)
        self.stage.arrange()
        self.roi_bar.refresh()

    # Tools

    def _choose_tool(self, *switched: bool) -> None:
        editing, prompt = self.edit_rois.isChecked(), self._picker.prompt
        if switched and not editing:
            self.roi_bar.tool.set_kind(None)
            self.roi_bar.tool.select(None, None)
        self.roi_bar.setVisible(editing)
        self.prompt.setText(f"{prompt.rstrip('.')}. Escape cancels.")
        self.prompt.setVisible(bool(prompt))
        tool: Tool | None = PickTool(self._picker) if prompt else self.roi_bar.tool if editing else None
        for view in self.stage.views:
            view.tool = tool
            view.unsetCursor()
        if switched:
            self._dress()

    def _follow_picker(self) -> None:
        self._choose_tool()
        self._dress()
        if self._picker.prompt and self.stage.views:
            self.stage.views[0].setFocus()

    def _zoom(self, factor: float) -> None:
        for view in [view for view in self.stage.views if view.hasFocus()] or self.stage.views:
            view.zoom_by(factor)

    def _ask_to_map(self) -> None:
        dialog = MappingDialog(self.document, self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.open()

    def _open_menu(self, view: PictureView, position: QPoint) -> None:
        menu = picture_menu(self.document, self.stage, view)
        menu.addSeparator()
        menu.addActions(list(self.layers.values()))
        menu.popup(view.mapToGlobal(position))
