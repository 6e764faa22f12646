"""Editing what sessions are: their details, their subject's fields and their recordings."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QGroupBox,
    QLineEdit,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from gazekin.core.store.entries import Device, SessionEntry
from gazekin.core.store.session import Session
from gazekin.widgets import controls
from gazekin.widgets.document import Document

_STAY, _ALONE = "stay", "alone"


class DetailsDialog(QDialog):
    """Only the fields that were typed in are written, so several sessions keep what differs between them."""

    def __init__(self, document: Document, sessions: Sequence[Session], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Session details")
        self.setMinimumWidth(480)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._document, self._sessions = document, sessions
        single = sessions[0] if len(sessions) == 1 else None
        form = controls.form()
        self.fields: dict[str, QLineEdit] = {}
        for field in ("name", "subject", "scenario", "condition", "notes")[0 if single else 1 :]:
            values = {getattr(session.entry, field) for session in sessions}
            self.fields[field] = (
                QLineEdit(values.pop()) if len(values) == 1 else QLineEdit(placeholderText="(differs)")
            )
            form.addRow(field.capitalize(), self.fields[field])
        self.subject_fields = QPlainTextEdit(placeholderText="handedness: left", tabChangesFocus=True)
        self.subject_fields.setMaximumHeight(70)
        layout = QVBoxLayout(self)
        layout.addLayout(form)
        self.moves: list[tuple[Device, QComboBox]] = []
        if single:
            known = document.study.subject_fields(single.subject)
            self.subject_fields.setPlainText("\n".join(f"{name}: {value}" for name, value in known.items()))
            form.addRow("Subject's fields", self.subject_fields)
            layout.addWidget(controls.scrolled(self._recordings(single)), 1)
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(self._apply)
        buttons.rejected.connect(self.reject)
        layout.addWidget(buttons)

    def _recordings(self, session: Session) -> QWidget:
        group = QGroupBox("Recordings")
        layout = QVBoxLayout(group)
        others = [entry for entry in session.study.entries(SessionEntry) if entry.id != session.id]
        for device in session.devices:
            move = controls.narrow(QComboBox())
            move.setAccessibleName(f"Move {device.name}")
            move.addItem("Keep in this session", _STAY)
            if len(session.devices) > 1:
                move.addItem("Move to a session of its own", _ALONE)
            for entry in others:
                move.addItem(f"Move to {entry.name}", entry.id)
            self.moves.append((device, move))
            layout.addLayout(
                controls.row(controls.label(f"{device.name} ({device.format})", wrap=True), move)
            )
            for warning in device.warnings:
                layout.addWidget(controls.label(warning, "muted", wrap=True))
        layout.addStretch()
        return group

    def _apply(self) -> None:
        study = self._document.study
        typed = {field: editor.text().strip() for field, editor in self.fields.items() if editor.isModified()}
        with self._document.attempt():
            with study.edit("Edit session details"):
                for session in self._sessions:
                    session.describe(**typed)
                if self.subject_fields.document().isModified():
                    lines = (line.partition(":") for line in self.subject_fields.toPlainText().splitlines())
                    fields = {name.strip(): value.strip() for name, _, value in lines if name.strip()}
                    study.set_subject_fields(self._sessions[0].subject, fields)
                for device, move in self.moves:
                    if (target := move.currentData()) != _STAY:
                        study.move_device(device, None if target == _ALONE else Session(study, target))
            self.accept()
