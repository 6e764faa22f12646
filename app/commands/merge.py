"""`gazekin merge`"""

from __future__ import annotations

import argparse
from pathlib import Path

from gazekin.app.terminal import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY")
    parser.add_argument("copy", type=Path, metavar="COPY", help="a copy of it that was worked on elsewhere")


def run(arguments: argparse.Namespace) -> int:
    from gazekin.core.keeping.merge import merge
    from gazekin.core.store.study import Study

    with progress_bar() as progress:
        print(merge(Study(arguments.study), arguments.copy, progress))
    return 0
