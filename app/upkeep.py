"""The menu commands that look after a study."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QWidget

from gazekin.widgets import controls
from gazekin.widgets.document import Document


def find_moved_videos(document: Document, parent: QWidget) -> None:
    from gazekin.core.keeping.relink import missing_media, relink

    study = document.study
    if not (missing := missing_media(study)):
        document.told.emit("No video is missing.")
    elif folder := QFileDialog.getExistingDirectory(
        parent, f"Where are the {len(missing)} missing videos now?"
    ):
        document.jobs.start(
            "Looking for videos",
            lambda progress: relink(study, Path(folder), progress),
            lambda outcome: document.told.emit(
                f"Found {outcome[0]} videos; {len(outcome[1])} are still missing."
            ),
        )


def merge_copy(document: Document, parent: QWidget) -> None:
    from gazekin.core.keeping.merge import merge

    study = document.study
    if folder := QFileDialog.getExistingDirectory(parent, "Choose the copy that was worked on elsewhere"):
        document.jobs.start(
            "Merging",
            lambda progress: merge(study, Path(folder), progress),
            lambda merged: _inform(parent, str(merged)),
        )


def check_study(document: Document, parent: QWidget) -> None:
    from gazekin.core.keeping.check import check

    folder = document.study.path
    document.jobs.start(
        "Checking the study",
        lambda progress: check(folder, progress),
        lambda findings: _inform(parent, "\n".join(map(str, findings)) or "The study is sound."),
    )


def erase_subject(document: Document, parent: QWidget) -> None:
    from gazekin.core.keeping.erase import erase, plan_erasure

    study = document.study
    subjects = sorted({session.subject or session.name for session in study.sessions})
    subject, agreed = QInputDialog.getItem(
        parent, "Erase a subject", "Who has withdrawn consent?", ["", *subjects]
    )
    if agreed and subject and controls.confirm(parent, str(erasure := plan_erasure(study, subject)), "Erase"):
        document.show_session(None)
        document.jobs.cancel_all()
        document.jobs.wait()
        document.show_result(None)
        erase(study, erasure)
        _inform(parent, erasure.reminder)


def _inform(parent: QWidget, text: str) -> None:
    lines = text.splitlines()
    box = controls.message(parent, "\n".join(lines[:8]), QMessageBox.Icon.Information)
    box.setDetailedText(text if len(lines) > 8 else "")
    box.open()
