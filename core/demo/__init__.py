"""The simulated study that a newcomer sees first."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from gazekin.core.progress import Progress, silent

if TYPE_CHECKING:
    from gazekin.core.store.study import Study


def build_demo(path: str | os.PathLike[str], progress: Progress = silent, *, small: bool = False) -> Study:
    """Make the demo study in a new or empty folder. If that fails or is cancelled, nothing is left there.

    The `small` one has a single short kitchen session and four subjects at the tablet.
    """
    from gazekin.core.demo import build  # it loads OpenCV and SciPy, which the window's start cannot wait for

    return build.build(Path(path), build.SMALL if small else build.FULL, progress)
