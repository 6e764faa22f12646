"""`gazekin demo`"""

from __future__ import annotations

import argparse
from pathlib import Path

from gazekin.app.terminal import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="a new or empty folder")


def run(arguments: argparse.Namespace) -> int:
    from gazekin.core.demo import build_demo

    with progress_bar() as progress:
        study = build_demo(arguments.study, progress)
    print(f"{arguments.study}: {len(study.sessions)} simulated sessions")
    return 0
