"""`gazekin erase`"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from gazekin.core.errors import GazekinError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY")
    parser.add_argument("subject", metavar="SUBJECT", help="or the name of a session that has no subject")
    parser.add_argument("--yes", action="store_true", help="confirm, without being asked")


def run(arguments: argparse.Namespace) -> int:
    from gazekin.core.keeping.erase import erase, plan_erasure
    from gazekin.core.store.study import Study

    study = Study(arguments.study)
    erasure = plan_erasure(study, arguments.subject)
    print(erasure)
    if not arguments.yes and not (
        sys.stdin.isatty() and input("Type the subject to confirm: ") == erasure.subject
    ):
        raise GazekinError("Nothing was erased. Confirm with --yes.")
    erase(study, erasure)
    print(erasure.reminder)
    return 0
