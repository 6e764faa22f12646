"""What commands share: a progress bar, and the options for reading inputs and choosing sessions."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gazekin.core.progress import Progress, silent

if TYPE_CHECKING:
    from gazekin.core.store.session import Session
    from gazekin.core.store.study import Study

_FILTERS = {"session": "name", "subject": "subject", "scenario": "scenario", "condition": "condition"}


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shown on a terminal, once the work has taken half a second."""
    if not sys.stderr.isatty():
        yield silent
        return
    from tqdm import tqdm

    layout = "{percentage:3.0f}% |{bar:24}| {elapsed}<{remaining} {desc}"
    with tqdm(total=1.0, bar_format=layout, delay=0.5, leave=False, miniters=0) as bar:

        def progress(share: float, text: str) -> None:
            bar.set_description_str(text, refresh=False)
            bar.update(min(share, 1.0) - bar.n)

        yield progress


def complain(problems: Iterable[object]) -> int:
    """Print problems, and return the exit code that goes with them."""
    listed = list(problems)
    for problem in listed:
        print(f"gazekin: {problem}", file=sys.stderr)
    return 1 if listed else 0


def add_session_filters(parser: argparse._ActionsContainer) -> None:
    for flag, field in _FILTERS.items():
        about = f"only sessions with this {field}; may be repeated"
        parser.add_argument(
            f"--{flag}", action="append", default=[], metavar="NAME", help=about, dest=f"only_{flag}"
        )


def filtered_sessions(study: Study, arguments: argparse.Namespace) -> list[Session]:
    from gazekin.core.analyses.selection import sessions_matching

    wanted = {field: getattr(arguments, f"only_{flag}") for flag, field in _FILTERS.items()}
    return sessions_matching(study.sessions, wanted)
