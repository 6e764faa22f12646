"""`gazekin check`"""

from __future__ import annotations

import argparse
from pathlib import Path

from gazekin.app.terminal import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY")
    parser.add_argument("--repair", action="store_true", help="make the repairs that can be made")


def run(arguments: argparse.Namespace) -> int:
    from gazekin.core.keeping.check import check, repair

    with progress_bar() as progress:
        findings = (repair if arguments.repair else check)(arguments.study, progress)
    print("\n".join(map(str, findings)) or f"{arguments.study} is sound.")
    return 1 if findings else 0
