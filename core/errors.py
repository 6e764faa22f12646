"""Failures that a user can act on. Their text is shown as it is, with no traceback."""

from __future__ import annotations

import importlib
import sys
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
    except ModuleNotFoundError as error:
        raise GazekinError(f"{feature} needs the '{extra}' extra. {_how_to_add(extra)}") from error
    except (ImportError, OSError, RuntimeError) as error:
        raise GazekinError(
            f"{feature} needs {module}, which is installed but does not load: {error}"
        ) from error


def _how_to_add(extra: str) -> str:
    from importlib.metadata import requires
    from importlib.util import find_spec

    if getattr(sys, "frozen", False):
        return (
            "The standalone application comes without it, and cannot add it. "
            f'Install Gazekin from its source folder instead: python -m pip install ".[{extra}]"'
        )
    python, home = _quoted(sys.executable), Path(__file__).parent.parent
    install = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    pins = home / "installer" / "constraints.txt"
    if pins.exists():
        return f'Run: {install} -c {_quoted(str(pins))} -e "{home}[{extra}]"'
    # The libraries are named, and not Gazekin: it is not on PyPI, where the name could become someone else's.
    declared = (line.partition(";") for line in requires("gazekin") or [])
    libraries = [f'"{library.strip()}"' for library, _, marker in declared if f'extra == "{extra}"' in marker]
    return f"Run: {install} {' '.join(libraries)}"


def _quoted(path: str) -> str:
    """Only where it is needed, since PowerShell does not run a quoted program."""
    return f'"{path}"' if " " in path else path
