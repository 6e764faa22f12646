"""Gazekin: record, annotate and model where people look while they act.

    study = gazekin.open_study("study")
    study.sessions[0].annotate("task", 12.0, 15.5, "pour tea")
    result = gazekin.run("events", study, during="pour tea")

Each analysis is also a function, such as `gazekin.events`. Names load when first used, and none loads Qt.
"""

from __future__ import annotations

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gazekin.core.store.study import Study

__version__ = "0.1.0"

_HOMES = {
    "GazekinError": "core.errors",
    "IntervalSet": "core.data.intervals",
    "Screen": "core.data.geometry",
    "Session": "core.store.session",
    "Stream": "core.data.stream",
    "Study": "core.store.study",
    "Tier": "core.data.tier",
    "Video": "core.data.video",
    "build_demo": "core.demo",
    "events_of": "core.analyses.fixations",
    "fixations_of": "core.analyses.fixations",
    "keep": "core.analyses.kept",
    "read": "core.scripting",
    "results": "core.scripting",
    "run": "core.scripting",
    "synchronise": "core.alignment.edits",
}
_FOLDERS = ("app", "core", "widgets")


def open_study(path: str | os.PathLike[str], coder: str | None = None) -> Study:
    """Open a study folder. Edits are made in the name of `coder`: by default, the user who is logged in."""
    from gazekin.core.store.study import Study

    return Study(path, coder)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"gazekin.{_HOMES[name]}"), name)
    if not name.startswith("_") and name not in _FOLDERS and name in _analyses():
        from gazekin.core.scripting import function_for

        return function_for(name)
    raise AttributeError(f"module 'gazekin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(["open_study", *_HOMES, *_analyses()])


def _analyses() -> list[str]:
    from gazekin.core.analyses.catalogue import ANALYSES

    return [analysis.name.replace("-", "_") for analysis in ANALYSES]
