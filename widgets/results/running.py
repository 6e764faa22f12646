"""Starting an analysis from the window."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gazekin.core.analyses import kept
from gazekin.core.analyses.declaration import Analysis
from gazekin.core.analyses.result import Result
from gazekin.core.analyses.runner import run_analysis
from gazekin.core.analyses.selection import Selection
from gazekin.core.errors import GazekinError
from gazekin.core.progress import Progress
from gazekin.widgets.document import Document


def start_analysis(
    document: Document,
    analysis: Analysis[Any, Any],
    selection: Selection,
    parameters: Any,
    failed: Callable[[GazekinError], object] | None = None,
) -> None:
    """Run it in the background, keep the result in the study, and show it."""
    study = document.study

    def work(progress: Progress) -> Result:
        result = run_analysis(analysis, selection, parameters, progress=progress)
        try:
            kept.keep(study, result)
        except GazekinError as error:
            document.told.emit(f"The result is shown, but not kept. {error}")
        return result

    def show(result: Result) -> None:
        document.show_result(result)
        document.pane_wanted.emit("result")

    document.jobs.start(analysis.title, work, show, failed=failed, key=("analysis", analysis.name))
