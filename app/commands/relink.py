"""`gazekin relink`"""

from __future__ import annotations

import argparse
from pathlib import Path

from gazekin.app.terminal import complain, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY")
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="where the videos now are, at any depth")


def run(arguments: argparse.Namespace) -> int:
    from gazekin.core.keeping.relink import relink
    from gazekin.core.store.study import Study

    with progress_bar() as progress:
        found, missing = relink(Study(arguments.study), arguments.folder, progress)
    print(f"Found {found} videos.")
    return complain(f"still missing: {link.path}" for link in missing)
