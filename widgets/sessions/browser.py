"""The session browser: search, filter, select, edit and remove."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt, QTimer
from PySide6.QtWidgets import QComboBox, QLineEdit

from gazekin.core.errors import GazekinError
from gazekin.core.progress import Progress
from gazekin.core.store.entries import Device, SessionEntry, StreamEntry, StudySettings, TierEntry, VideoEntry
from gazekin.core.store.overview import Overview, overviews
from gazekin.core.store.session import Session
from gazekin.widgets import controls
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane
from gazekin.widgets.sessions.session_list import MODALITIES, Badge, SessionList, modalities_of

_FIELDS = ("scenario", "condition", "subject")


class BrowserPane(Pane):
    WATCHES = (SessionEntry, Device, StreamEntry, VideoEntry, TierEntry, StudySettings)
    WHOLE_STUDY = True

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._all: list[Overview] = []
        self._badges: dict[str, Badge | None] = {}
        self._unjudged: list[str] = []
        self._judge_soon = QTimer(self, singleShot=True, interval=300)
        self._judge_soon.timeout.connect(self._judge)
        self._linking = False
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.setAccessibleName("Search sessions")
        self.filter = controls.narrow(QComboBox(maxVisibleItems=30))
        self.filter.setAccessibleName("Filter sessions")
        self.list = SessionList(self._badge_of)
        self.search.textChanged.connect(self._narrow)
        self.filter.activated.connect(self._narrow)
        self.list.selectionModel().selectionChanged.connect(self._chosen)
        self.list.doubleClicked.connect(self.edit_details)
        self.list.dropped.connect(self._add_to)
        details = self.command("Edit the sessions' details…", self.edit_details, "F2", "pencil-outline")
        remove = self.command("Remove the sessions", self.remove, "Delete", "delete-outline")
        everything = self.command("Select all listed sessions", self.list.selectAll, icon="select-all")
        self.command("Search sessions", self._focus_search, "Ctrl+F", everywhere=True)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.list.addActions([details, everything, remove])
        top = controls.row(self.search, self.filter)
        top.setContentsMargins(6, 2, 6, 2)
        self.count = controls.label(look="muted")
        bottom = controls.row(self.count, None, controls.tool_bar(everything, details, remove))
        bottom.setContentsMargins(8, 0, 0, 0)
        self.body.addLayout(top)
        self.body.addWidget(self.list, 1)
        self.body.addLayout(bottom)
        document.selection_changed.connect(self._mirror_selection)

    def reload(self) -> None:
        study = self.document.study
        listed = study.cached("overviews", lambda: overviews(study))
        if listed is not self._all:
            self._all = listed
            self._badges.clear()
            self._fill_filter()
            self._narrow()
        self._mirror_selection()
        if not listed:
            self.show_hint("No sessions yet.\n\nDrop recordings or a folder here, or choose File > Import.")

    def edit_details(self) -> None:
        from gazekin.widgets.sessions.details import DetailsDialog

        if self.document.selection.sessions:
            DetailsDialog(self.document, self.document.selection.sessions, self).open()

    def remove(self) -> None:
        sessions = self.document.selection.sessions
        self.document.study.remove(sessions)
        self.document.told.emit(f"Removed {len(sessions)} from the study. Undo (Ctrl+Z) brings them back.")

    def _focus_search(self) -> None:
        self.document.pane_wanted.emit("sessions")
        self.search.setFocus()

    def _add_to(self, paths: list[Path], overview: Overview | None) -> None:
        from gazekin.widgets.import_flow import import_paths

        session = Session(self.document.study, overview.entry.id) if overview else None
        with self.document.attempt():
            import_paths(self.document, paths, self, session)

    def _fill_filter(self) -> None:
        chosen = self.filter.currentText()
        self.filter.clear()
        self.filter.addItem("All")
        present = {modality for overview in self._all for modality in modalities_of(overview)}
        self.filter.addItems([f"has {modality}" for modality in MODALITIES if modality in present])
        for field in _FIELDS:
            values = sorted({getattr(overview.entry, field) for overview in self._all} - {""})
            self.filter.addItems([f"{field}: {value}" for value in values])
        self.filter.setCurrentText(chosen)

    def _narrow(self) -> None:
        words, wanted = self.search.text().casefold().split(), self.filter.currentText()

        def matches(overview: Overview) -> bool:
            entry = overview.entry
            text = " ".join(
                (entry.name, entry.subject, entry.scenario, entry.condition, entry.notes)
            ).casefold()
            tags = [f"{field}: {getattr(entry, field)}" for field in _FIELDS]
            tags += ["All", *(f"has {modality}" for modality in modalities_of(overview))]
            return wanted in tags and all(word in text for word in words)

        self.list.sessions.show([overview for overview in self._all if matches(overview)])
        self._mirror_selection()

    def _chosen(self) -> None:
        """From the list to the document."""
        listed, study = self.list.sessions.overviews, self.document.study
        rows = sorted(index.row() for index in self.list.selectedIndexes())
        if rows and not self._linking:
            current = self.list.currentIndex().row()
            with self._linked():
                self.document.show_session(
                    Session(study, listed[current if current in rows else rows[0]].entry.id)
                )
                self.document.select_sessions([Session(study, listed[row].entry.id) for row in rows])

    def _mirror_selection(self) -> None:
        """From the document to the list."""
        if self._linking:
            return
        model, marks, selection = self.list.sessions, self.list.selectionModel(), QItemSelection()
        chosen = {session.id for session in self.document.selection.sessions}
        with self._linked():
            for row, overview in enumerate(model.overviews):
                if overview.entry.id in chosen:
                    selection.select(model.index(row), model.index(row))
                if self.document.session and overview.entry.id == self.document.session.id:
                    marks.setCurrentIndex(model.index(row), QItemSelectionModel.SelectionFlag.NoUpdate)
            marks.select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)

    @contextmanager
    def _linked(self) -> Iterator[None]:
        """While one side follows the other, the change is not sent back."""
        self._linking = True
        try:
            yield
        finally:
            self._linking = False
            self.count.setText(f"{len(self.document.selection.sessions)} of {len(self._all)} selected")

    def _badge_of(self, overview: Overview) -> Badge | None:
        """Only the sessions that are painted get judged, in the background."""
        if overview.entry.id not in self._badges and "gaze" in overview.modalities:
            self._badges[overview.entry.id] = None
            self._unjudged.append(overview.entry.id)
            self._judge_soon.start()
        return self._badges.get(overview.entry.id)

    def _judge(self) -> None:
        sessions = [Session(self.document.study, session_id) for session_id in self._unjudged]
        self._unjudged = []

        def work(progress: Progress) -> dict[str, Badge]:
            return {session.id: _badge(session, progress) for session in sessions}

        def show(badges: dict[str, Badge]) -> None:
            self._badges.update(badges)
            self.list.viewport().update()

        self.document.jobs.start("Checking quality", work, show, quiet=True)

    def busy(self) -> bool:
        return self._judge_soon.isActive()

    def shut_down(self) -> None:
        self._judge_soon.stop()


def _badge(session: Session, progress: Progress) -> Badge:
    from gazekin.core.analyses.gaze.quality import verdict

    progress(0, "")
    try:
        judged = verdict(session)
    except GazekinError as error:
        return False, str(error)
    return judged.usable, judged.reason
