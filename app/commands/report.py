"""`gazekin report STUDY --out HTML`."""

from __future__ import annotations

import argparse

from gazekin.app.commands.export import add_shared, tell
from gazekin.app.terminal import filtered_sessions, progress_bar
from gazekin.core.importing.inputs import open_inputs
from gazekin.core.progress import portion
from gazekin.core.sharing.report import write_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_shared(parser, "HTML", "the file to write")


def run(arguments: argparse.Namespace) -> int:
    with progress_bar() as progress:
        study, errors = open_inputs(arguments.inputs, arguments.profile, portion(progress, 0, 0.1))
        sessions = filtered_sessions(study, arguments)
        outcome = write_report(
            study,
            arguments.out,
            None if sessions == study.sessions else sessions,
            private=arguments.private,
            overwrite=arguments.overwrite,
            progress=portion(progress, 0.1, 1),
        )
    return tell(outcome, errors)
