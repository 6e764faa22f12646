"""Failures that a user can act on. Their text is shown as it is, with no traceback."""

from __future__ import annotations

import importlib
from pathlib import Path
from types import ModuleType


class GazekinError(Exception):
    """Something the user can put right. The message names the problem and the remedy."""


class ReadError(GazekinError):
    """A file that cannot be read."""

    def __init__(self, path: str | Path, problem: str, remedy: str = "") -> None:
        super().__init__(path, problem, remedy)
        self.path, self.problem, self.remedy = Path(path), problem, remedy

    def __str__(self) -> str:
        return f"{self.path}: {self.problem.rstrip('.')}. {self.remedy}".strip()


class MissingData(GazekinError):
    """A session lacks what an analysis needs. A batch leaves it out, and says so."""


class Conflict(GazekinError):
    """An edit would overwrite what another window or script has just changed."""


def require_extra(module: str, extra: str, feature: str) -> ModuleType:
    """Import an optional library, or say how to add it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise GazekinError(
            f"{feature} needs the '{extra}' extra. In Gazekin's folder, run: "
            f'.venv/bin/python -m pip install ".[{extra}]"'
        ) from error
