"""The menu that a right click on a picture opens."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu

from gazekin.core.store.entries import Trial, VideoEntry
from gazekin.core.store.surfaces import surface_of
from gazekin.widgets.document import Document
from gazekin.widgets.pane import make_action
from gazekin.widgets.player.picture_view import PictureView
from gazekin.widgets.player.stage import Stage


def picture_menu(document: Document, stage: Stage, view: PictureView) -> QMenu:
    menu = QMenu(stage)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    source, session = view.source, document.session

    def add(text: str, run: Callable[..., object], checked: bool | None = None) -> None:
        def attempt(*state: bool) -> None:
            with document.attempt():
                run(*state)

        make_action(menu, text, attempt, checked=checked)

    def show_alone(alone: bool) -> None:
        stage.solo = view if alone else None
        stage.arrange()
        document.clock.seek(document.clock.time)

    def set_role(video: VideoEntry, ego: bool) -> None:
        with document.study.edit("Change a video's role") as edit:
            edit.change(video, role="ego" if ego else "scene")

    def remove_mapping(trial: Trial) -> None:
        with document.study.edit("Remove a mapping") as edit:
            edit.remove(trial.id)

    add("Fit", view.fit)
    add("Copy the picture", lambda: QGuiApplication.clipboard().setPixmap(view.grab()))
    if len(stage.views) > 1:
        add("Show only this", show_alone, stage.solo is view)
    if source and isinstance(video := source.picture, VideoEntry):
        add("This is the egovideo", lambda ego: set_role(video, ego), video.role == "ego")
    if session and source and (trial := source.trial) and surface_of(session, trial):
        add("Remove this mapping", lambda: remove_mapping(trial))
    return menu
