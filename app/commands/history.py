"""`gazekin history`"""

from __future__ import annotations

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY")
    change = parser.add_mutually_exclusive_group()
    change.add_argument("--undo", action="store_true", help="undo your last edit")
    change.add_argument("--redo", action="store_true", help="redo the edit that you last undid")
    change.add_argument("--restore", type=int, metavar="REVISION", help="make the study as it was then")


def run(arguments: argparse.Namespace) -> int:
    from gazekin.core.store.study import Study

    study = Study(arguments.study)
    changing = arguments.undo or arguments.redo or arguments.restore is not None
    since = study.revision if changing else 0
    if arguments.restore is not None:
        study.history.restore(arguments.restore)
    elif changing:
        (study.history.undo if arguments.undo else study.history.redo)()
    lines = [
        f"{event.revision:6}  {event.when}  {event.coder:12} {event.title}"
        for event in study.history.events(since)
    ]
    print("\n".join(lines) or "No change.")
    return 0
