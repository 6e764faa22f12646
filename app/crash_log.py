"""The log of unexpected errors. It stays on this machine."""

from __future__ import annotations

import platform
import time
import traceback
from pathlib import Path

from gazekin import __version__
from gazekin.core.paths import user_folder


def details(error: BaseException) -> str:
    system = f"Gazekin {__version__}, Python {platform.python_version()}, {platform.platform()}"
    return f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {system}\n{''.join(traceback.format_exception(error))}"


def record(error: BaseException) -> Path:
    """Write the latest error, and return the file."""
    path = user_folder("logs") / "last-error.log"
    path.write_text(details(error), "utf-8", "replace")
    return path
