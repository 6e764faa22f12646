"""Timing, and the rows that every benchmark reports.

A benchmark is a file here with `def measure(scratch: Path) -> Iterator[Row]`, ending in
`if __name__ == "__main__": main(measure)`. It is run as a script, so it imports this as `harness`.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    """`ours` and `theirs` are in `unit`, and lower is better.

    `at_most` is a target for `ours`, and `times_faster` one for `theirs / ours` (2 unless stated).
    """

    task: str
    ours: float
    unit: str = "s"
    peer: str = ""
    theirs: float | None = None
    at_most: float | None = None
    times_faster: float = 2.0

    @property
    def met(self) -> bool:
        quick_enough = self.at_most is None or self.ours <= self.at_most
        return quick_enough and (self.theirs is None or self.theirs / self.ours >= self.times_faster)


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best wall time of a few runs."""
    best = float("inf")
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - started)
    return best


def command_seconds(*arguments: object, repeats: int = 2) -> float:
    """The wall time of a `gazekin` command, from the start of its process."""
    command = [sys.executable, "-m", "gazekin.app", *map(str, arguments)]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True), repeats)


def real_data() -> Path | None:
    """The folder of real recordings, where GAZEKIN_TEST_DATA names one."""
    folder = os.environ.get("GAZEKIN_TEST_DATA")
    return Path(folder) if folder else None


def main(measure: Callable[[Path], Iterable[Row]]) -> None:
    """Print each row as a line of JSON."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["GAZEKIN_HOME"] = str(Path(scratch) / "home")
        for row in measure(Path(scratch)):
            print(json.dumps({**asdict(row), "met": bool(row.met)}, ensure_ascii=False), flush=True)
