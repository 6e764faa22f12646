"""One session's step of an analysis, and keeping finished steps so that an interrupted run can go on."""

from __future__ import annotations

import hashlib
import pickle
import shutil
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gazekin import __version__
from gazekin.core.analyses.declaration import Analysis
from gazekin.core.analyses.selection import Part
from gazekin.core.data.tier import FIXATIONS
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.paths import user_folder
from gazekin.core.progress import Cancelled, Progress, silent
from gazekin.core.store.digest import Input, changed_kinds, inputs_of
from gazekin.core.store.memo import reading
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study


def _has(session: Session, *kinds: str) -> bool:
    return any(entry.kind in kinds for entry in session.stream_entries.values())


_NEEDS: dict[str, tuple[Callable[[Session], object], str]] = {
    "gaze": (lambda session: _has(session, "gaze"), "It has no gaze samples."),
    "fixations": (
        lambda session: (
            _has(session, "gaze") or any(name.startswith(FIXATIONS) for name in session.tier_entries)
        ),
        "It has no gaze and no fixations.",
    ),
    "body": (
        lambda session: _has(session, "body", "skeleton", "hand"),
        "It has no body stream. Add a skeleton, or a table with joint angles.",
    ),
    "stimulus": (lambda session: session.trials, "It has no stimulus picture."),
    "pen": (lambda session: _has(session, "pen"), "It has no pen trace."),
    "video": (lambda session: session.video_entries, "It has no video."),
}


@dataclass(frozen=True)
class Outcome:
    """A step's value, or why there is none."""

    value: Any = None
    left_out: str = ""
    failed: str = ""
    inputs: tuple[Input, ...] = ()


def take_step(
    analysis: Analysis[Any, Any], part: Part, parameters: Any, usable_only: bool, progress: Progress = silent
) -> Outcome:
    value, left_out = None, ""
    try:
        with reading() as scopes:
            try:
                _check(analysis, part, usable_only)
                value = analysis.step(part, parameters, progress)
            except MissingData as reason:
                left_out = str(reason)
    except GazekinError as error:
        return Outcome(failed=str(error))
    except Cancelled:
        raise
    except Exception as error:  # data that nobody foresaw must not cost the other sessions
        where = traceback.extract_tb(error.__traceback__)[-1]
        return Outcome(failed=f"Unexpected {error!r} in {Path(where.filename).name}, line {where.lineno}.")
    return Outcome(value, left_out, inputs=tuple(inputs_of(part.session.study, scopes)))


def _check(analysis: Analysis[Any, Any], part: Part, usable_only: bool) -> None:
    for need in analysis.needs:
        has, lack = _NEEDS[need]
        if not has(part.session):
            raise MissingData(lack)
    if not len(part.intervals):
        raise MissingData("None of its time is selected.")
    if usable_only and {"gaze", "fixations"} & set(analysis.needs) and _has(part.session, "gaze"):
        from gazekin.core.analyses.gaze.quality import verdict

        if not (judged := verdict(part.session)).usable:
            raise MissingData(f"Its gaze is unusable: {judged.reason}")


def unfinished_runs(study: Study) -> Path:
    """Steps are pickles, so they stay in the user's own folder: a study from elsewhere must run no code."""
    return user_folder("unfinished runs") / _digest(study.path)


class KeptSteps:
    """The finished steps of one run. They are dropped when the run ends, or when their inputs change."""

    def __init__(self, study: Study, *identity: object) -> None:
        self._study = study
        self._folder = unfinished_runs(study) / _digest(__version__, *identity)

    def find(self, part: Part) -> Outcome | None:
        if not (path := self._path(part)).exists():
            return None
        outcome: Outcome = pickle.loads(path.read_bytes())
        return None if changed_kinds(self._study, outcome.inputs) else outcome

    def keep(self, part: Part, outcome: Outcome) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        partial = self._path(part).with_suffix(".partial")
        partial.write_bytes(pickle.dumps(outcome))
        partial.replace(self._path(part))

    def drop(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, part: Part) -> Path:
        return self._folder / _digest(part.session.id, part.group, part.terms, part.between)


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:24]
