"""The 3D view's pane: the body, its rays and its gaze point at the playback time."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QActionGroup

from gazekin.core.analyses.stage.moments import stage_of
from gazekin.core.analyses.stage.viewpoint import Mode
from gazekin.core.store.calibration import GloveCalibration, Mount
from gazekin.core.store.entries import Device, SessionEntry, StreamEntry
from gazekin.widgets import controls
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane
from gazekin.widgets.scene.gl import gl_rods
from gazekin.widgets.scene.picture import Extras
from gazekin.widgets.scene.view import SceneView

MODES: dict[Mode, tuple[str, str]] = {
    "orbit": ("3D view: orbit the whole recording", "rotate-orbit"),
    "follow": ("3D view: follow the subject", "walk"),
    "first person": ("3D view: first person", "eye-outline"),
}
_GL_SETTING = "scene/opengl"


class ScenePane(Pane):
    WATCHES = (SessionEntry, Device, StreamEntry, Mount, GloveCalibration)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.view, self._gl_chosen = SceneView(), False
        self.modes = {
            mode: self.command(
                text, partial(self._set_mode, mode), icon=icon, checked=mode == self.view.viewpoint.mode
            )
            for mode, (text, icon) in MODES.items()
        }
        group = QActionGroup(self)
        for action in self.modes.values():
            group.addAction(action)
        reset = self.command("Reset the 3D view", self.view.reset, icon="camera-retake-outline")
        reset.setToolTip("Reset the view. Drag to turn it, Shift-drag to move it, and scroll to zoom.")
        self.unpick = self.command(
            "Clear the picked joints", lambda: document.pick_joints(()), icon="selection-remove"
        )
        self.use_gl = self.command(
            "Draw the 3D view with OpenGL", self._switch_gl, icon="cube-outline", checked=False
        )
        self.use_gl.triggered.connect(lambda on: controls.settings().setValue(_GL_SETTING, on))
        self.body.addWidget(
            controls.tool_bar(*self.modes.values(), None, reset, self.use_gl, None, self.unpick)
        )
        self.body.addWidget(self.view, 1)
        self.view.clicked.connect(self._toggle_joint)
        self.view.gl_failed.connect(self._give_up_gl)
        document.result_changed.connect(self.outdate)
        document.joints_picked.connect(self.outdate)

    def reload(self) -> None:
        session = self.document.session
        self.view.show_stage(None, Extras())
        self.unpick.setEnabled(bool(self.document.joints))
        if session is None:
            self.show_hint("Open a session to see its body and gaze in 3D.")
        elif (stage := stage_of(session)).empty:
            self.show_hint(
                "This session has nothing to show in 3D. Add a skeleton, markers, gloves or a head-mounted "
                "tracker by dropping its files on the session."
            )
        else:
            self.view.show_stage(stage, Extras.of(session, self.document.result, self.document.joints))
            self.modes["first person"].setEnabled(stage.has_head or stage.has_gaze)
            if not self._gl_chosen:
                QTimer.singleShot(500, self, self._choose_renderer)  # after the window is up

    def show_time(self, time: float) -> None:
        self.view.show_time(time)

    def restyle(self) -> None:
        self.view.update()

    def _set_mode(self, mode: Mode, on: bool) -> None:
        if on:
            self.view.look_from(replace(self.view.viewpoint, mode=mode, zoom=1.0, shift=(0.0, 0.0, 0.0)))

    def _toggle_joint(self, name: str) -> None:
        stage, picked = self.view.stage, self.document.joints
        if stage and stage.mannequin and name in stage.mannequin.skeleton.names:
            joints = [joint for joint in picked if joint != name] if name in picked else [*picked, name]
            self.document.pick_joints(joints)
            self.document.told.emit(f"Picked joints: {', '.join(joints) or 'none'}")

    def _choose_renderer(self) -> None:
        """As the user last chose. Otherwise OpenGL where a graphics card does it: in software it is the slower."""
        if not self._gl_chosen:
            stored = controls.settings()
            if stored.contains(_GL_SETTING):
                self.use_gl.setChecked(bool(stored.value(_GL_SETTING, type=bool)))
            else:
                self.use_gl.setChecked(bool((gl := gl_rods()) and gl.accelerated))
            self._gl_chosen = True

    def _switch_gl(self, on: bool) -> None:
        self._gl_chosen, self.view.gl = True, gl_rods() if on else None
        if on and self.view.gl is None:
            self._give_up_gl("OpenGL is not available")
        self.view.update()

    def _give_up_gl(self, reason: str) -> None:
        self.use_gl.setChecked(False)
        self.document.told.emit(f"The 3D view draws without OpenGL: {reason}")
