"""Takes up recordings that were cut short, when their study is opened."""

from __future__ import annotations

from gazekin.core.errors import GazekinError
from gazekin.core.progress import Progress
from gazekin.core.store.session import Session
from gazekin.widgets.document import Document


def recover_in(document: Document) -> None:
    """Nearly always there is nothing to do, and then nothing is loaded."""
    study = document.study
    if not any(study.path.glob("recording/*")):
        return

    def work(progress: Progress) -> tuple[list[Session], list[GazekinError]]:
        from gazekin.core.recording.sealing import recover

        return recover(study, progress)

    def report(outcome: tuple[list[Session], list[GazekinError]]) -> None:
        sessions, errors = outcome
        for session in sessions:
            document.show_session(session)
            document.told.emit(
                f'"{session.name}" was cut short. It is recovered up to {session.span[1]:.1f} s.'
            )
        for error in errors:
            document.failed.emit(str(error))

    document.jobs.start("Recovering a recording", work, report)
