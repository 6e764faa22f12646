"""One session's step of an analysis, and keeping finished steps so that an interrupted run can go on."""

from __future__ import annotations

import hashlib
import pickle
import shutil
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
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
from gazekin.core.store.entries import new_id
from gazekin.core.store.files import link_to
from gazekin.core.store.memo import reading
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study

FILE = "file"
"""The kind of an input that lies outside the study. Its parent is the parameter that names it."""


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
    value, left_out, tick = None, "", part.session.study.memo.tick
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
    return Outcome(value, left_out, inputs=tuple(inputs_of(part.session.study, scopes, tick)))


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
    """Steps are pickles, so they stay in the user's own folder: a study from elsewhere must run no code.

    The folder goes by the study's first edit, so that it is found again after the study has moved.
    """
    return user_folder("unfinished runs") / _digest(study.query("SELECT id FROM edits WHERE revision = 1"))


def files_named(parameters: Mapping[str, Any], names: Iterable[str]) -> list[Input]:
    """Inputs for the files and folders that these parameters name, where they exist."""
    found: list[Input] = []
    for name in names:
        if parameters.get(name) and (path := Path(parameters[name])).exists():
            listed = sorted(each for each in (path, *path.glob("*")) if each.is_file())
            marks = [(each.name, link_to(path, each).fingerprint) for each in listed]
            found.append((FILE, None, name, _digest(marks)))
    return found


class KeptSteps:
    """The finished steps of one run. They are dropped when the run ends, or when their inputs change."""

    def __init__(self, study: Study, *identity: object) -> None:
        self._study = study
        self._folder = None
        with suppress(OSError):  # on a full or read-only disk, a run only loses the means to resume
            self._folder = (
                None if study.temporary else unfinished_runs(study) / _digest(__version__, *identity)
            )

    def find(self, part: Part) -> Outcome | None:
        try:
            outcome = pickle.loads((self._folder / _name(part)).read_bytes()) if self._folder else None
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return None if not outcome or changed_kinds(self._study, outcome.inputs) else outcome

    def keep(self, part: Part, outcome: Outcome) -> None:
        if self._folder:
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                partial = self._folder / f"{new_id()}.partial"
                partial.write_bytes(pickle.dumps(outcome))
                partial.replace(self._folder / _name(part))

    def drop(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)


def _name(part: Part) -> str:
    return _digest(part.session.id, part.group, part.terms, part.between)


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:24]
