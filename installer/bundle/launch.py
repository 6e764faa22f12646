"""Where the standalone application starts: as Gazekin, or as one of the processes that a batch runs on."""

from __future__ import annotations

import importlib
import multiprocessing
import os
import re
import runpy
import sys

# Once scikit-learn has been imported, it is joblib's copy of loky that starts the processes.
_LOKY = r"(?:joblib\.externals\.)?loky\.backend"
_WORKER = re.compile(rf"-m ({_LOKY}\.popen_loky_posix) ")
_TRACKER = re.compile(rf"-c from ({_LOKY}\.resource_tracker) import main; main\((\d+), (\w+)\)$")


def serve_if_asked(words: list[str]) -> None:
    """loky starts this program with the arguments that it would give to Python. If it did, this never returns."""
    if asked := _WORKER.match(" ".join(words)):
        del sys.argv[1:3]
        runpy.run_module(asked[1], run_name="__main__")
    if asked := _TRACKER.search(" ".join(words)):
        sys.exit(importlib.import_module(asked[1]).main(int(asked[2]), asked[3] == "True"))
    if len(words) == 2 and words[0] == "--multiprocessing-fork" and words[1].isdigit():
        from loky.backend.popen_loky_win32 import main as work

        # Frozen on Windows, loky does not say which process holds the pipe.
        work(int(words[1]), os.getppid())
    multiprocessing.freeze_support()


def main() -> int:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # on Windows, with no console
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115
    serve_if_asked(sys.argv[1:])
    if sys.argv[1:] == ["--self-test"]:
        from self_test import run

        return run()
    from gazekin.app.cli import main as gazekin

    return gazekin()


if __name__ == "__main__":
    sys.exit(main())
