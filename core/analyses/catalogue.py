"""Every analysis, in the order in which they are listed."""

from __future__ import annotations

from typing import Any

from gazekin.core.analyses import coding, drawing, embodied, gaze, vision
from gazekin.core.analyses.calibration import reports
from gazekin.core.analyses.declaration import Analysis
from gazekin.core.errors import GazekinError

ANALYSES: tuple[Analysis[Any, Any], ...] = (
    *gaze.ANALYSES,
    *reports.ANALYSES,
    *coding.ANALYSES,
    *drawing.ANALYSES,
    *embodied.ANALYSES,
    *vision.ANALYSES,
)


def analysis_named(name: str) -> Analysis[Any, Any]:
    for analysis in ANALYSES:
        if analysis.name == name.replace("_", "-"):
            return analysis
    raise GazekinError(
        f"There is no analysis {name!r}. There are: {', '.join(each.name for each in ANALYSES)}."
    )
