"""The functions behind `import gazekin`, which the command line uses too."""

from __future__ import annotations

import inspect
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from gazekin.core.analyses import kept
from gazekin.core.analyses.catalogue import analysis_named
from gazekin.core.analyses.declaration import parameters_of
from gazekin.core.analyses.result import Result
from gazekin.core.analyses.runner import run_analysis
from gazekin.core.analyses.selection import Selection, sessions_matching
from gazekin.core.progress import Progress, silent
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study

Source = Study | Session | Iterable[Session] | str | os.PathLike[str]


def run(
    analysis: str,
    source: Source,
    /,
    *,
    sessions: Sequence[str] = (),
    subjects: Sequence[str] = (),
    scenarios: Sequence[str] = (),
    conditions: Sequence[str] = (),
    during: str = "",
    between: tuple[float, float] | None = None,
    group_by: str = "",
    include_unusable: bool = False,
    preset: str | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
    **parameters: Any,
) -> Result:
    """Run an analysis on a study, on sessions, or on any recording that can be read.

    `sessions`, `subjects`, `scenarios` and `conditions` filter by name; `during` selects by label, as in
    "pour tea, not blink". The other keywords are the analysis's parameters.
    """
    declared = analysis_named(analysis)
    configured = declared.configure(preset, **parameters)
    wanted = {"name": sessions, "subject": subjects, "scenario": scenarios, "condition": conditions}
    chosen = sessions_matching(_sessions_of(source), wanted)
    interval = (float(between[0]), float(between[1])) if between else None
    selection = Selection(tuple(chosen), during, interval, group_by, include_unusable)
    return run_analysis(declared, selection, configured, executor=executor, progress=progress)


def function_for(name: str) -> Callable[..., Result]:
    """An analysis as a function, with its parameters in its signature and its help."""
    declared = analysis_named(name)

    def function(source: Source, /, **settings: Any) -> Result:
        return run(declared.name, source, **settings)

    fields = parameters_of(declared.parameters)
    own = [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default)
        for field in fields
    ]
    source, *shared = list(inspect.signature(run).parameters.values())[1:-1]
    function.__signature__ = inspect.Signature([source, *own, *shared])  # type: ignore[attr-defined]
    function.__name__ = function.__qualname__ = name
    function.__doc__ = "\n".join(
        [declared.about, "", *(f"{field.name}: {field.described}" for field in fields)]
    )
    return function


def results(study: Study) -> list[Result]:
    """The results kept in a study, oldest first."""
    return [kept.reopen(study, entry) for entry in study.entries(kept.KeptResult)]


def read(*inputs: str | os.PathLike[str], profile: str | None = None) -> Study:
    """Recordings in a study that lasts as long as this process. A file that fails is a warning."""
    from gazekin.core.importing.inputs import open_inputs

    study, errors = open_inputs(inputs, profile)
    for error in errors:
        warnings.warn(str(error), stacklevel=2)
    return study


def _sessions_of(source: Source) -> list[Session]:
    if isinstance(source, str | os.PathLike):
        source = read(Path(source))
    if isinstance(source, Study):
        return source.sessions
    return [source] if isinstance(source, Session) else list(source)
