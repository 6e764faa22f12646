"""Which sessions, and which times in them, an analysis looks at."""

from __future__ import annotations

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

from gazekin.core.data.intervals import IntervalSet
from gazekin.core.errors import GazekinError
from gazekin.core.store.session import Session

GROUPINGS = ("condition", "scenario", "subject", "name")
_EYE_EVENTS = ("fixation", "saccade", "pso", "pursuit", "blink", "lost")


@dataclass(frozen=True)
class Selection:
    """References only, so that it pickles and can be written as a command.

    `during` is a list of terms that must all hold, such as `pour tea, not blink, kitchen only`. A term is
    a label, `tier: label`, a whole tier, an eye event, a stimulus or a trial's condition; `a or b` is
    either, and `not` leaves it out. `X only` keeps sessions whose subject, scenario or condition is X.
    `group_by` is one of `GROUPINGS` or a subject's field; by default, the condition or else the scenario.
    """

    sessions: tuple[Session, ...]
    during: str = ""
    between: tuple[float, float] | None = None
    group_by: str = ""
    include_unusable: bool = False

    def parts(self) -> list[Part]:
        if self.between and not self.between[0] < self.between[1]:
            raise GazekinError("The selected interval must end after it starts.")
        terms = _terms(self.during)
        only = [term.removesuffix(" only") for term in terms if term.endswith(" only")]
        sessions = [
            session for session in self.sessions if all(_described_by(session, text) for text in only)
        ]
        if not sessions:
            raise GazekinError(f'No session matches "{self.during}".' if only else "No session is selected.")
        terms = tuple(term for term in terms if not term.endswith(" only"))
        for term in terms:
            if all(_times_of(session, term) is None for session in sessions):
                raise GazekinError(
                    f'"{term}" is no label, tier, eye event or stimulus in the selected sessions.'
                )
        grouping = self.group_by or ("condition" if any(each.condition for each in sessions) else "scenario")
        return [Part(session, _group_of(session, grouping), terms, self.between) for session in sessions]


@dataclass(frozen=True)
class Part:
    """One session of a selection."""

    session: Session
    group: str = "all"
    terms: tuple[str, ...] = ()
    between: tuple[float, float] | None = None

    @cached_property
    def intervals(self) -> IntervalSet:
        """The selected time. It is unbounded where nothing narrows it: `bounded` ends with the session."""
        selected = IntervalSet.of([self.between]) if self.between else IntervalSet.always()
        for term in self.terms:
            times = _times_of(self.session, term)
            if times is not None or not term.startswith("not "):
                selected &= times or IntervalSet.of()
        return selected

    @property
    def bounded(self) -> IntervalSet:
        return self.intervals & IntervalSet.of([self.session.span])

    @property
    def subject(self) -> str:
        """The session's subject, or its name when it has none, for statistics over subjects."""
        return self.session.subject or self.session.name


def sessions_matching(sessions: list[Session], wanted: Mapping[str, Sequence[str]]) -> list[Session]:
    """The sessions whose name, subject, scenario or condition is among those given for that field."""
    for field, names in wanted.items():
        names = [names] if isinstance(names, str) else names
        known = {getattr(session, field) for session in sessions} if names else set()
        if missing := [name for name in names if name not in known]:
            some = ", ".join(sorted(known - {""})[:12]) or "none"
            raise GazekinError(f'No session has the {field} "{missing[0]}". There are: {some}.')
        sessions = [session for session in sessions if not names or getattr(session, field) in names]
    return sessions


def _terms(query: str) -> tuple[str, ...]:
    """Split at commas outside double quotes."""
    cells = next(csv.reader([" ".join(query.split())], skipinitialspace=True), [])
    return tuple(cell.strip().casefold() for cell in cells if cell.strip())


def _described_by(session: Session, text: str) -> bool:
    details = {getattr(session, field).casefold() for field in GROUPINGS}
    return bool(details & {text, *text.split(" or ")})


def _group_of(session: Session, grouping: str) -> str:
    if grouping in GROUPINGS:
        return getattr(session, grouping) or "all"
    return session.study.subject_fields(session.subject).get(grouping, "unknown")


def _times_of(session: Session, term: str) -> IntervalSet | None:
    """None where the session has nothing of that name. A label wins over reading it as `not` or `or`."""
    if (named := _named(session, term)) is not None:
        return named
    if term.startswith("not "):
        inner = _times_of(session, term.removeprefix("not "))
        return None if inner is None else ~inner
    either = [times for name in re.split(r"\s+or\s+", term) if (times := _named(session, name)) is not None]
    return reduce(or_, either) if either else None


def _named(session: Session, name: str) -> IntervalSet | None:
    found = []
    for key, tier in session.tiers.items():
        if name == key.casefold():
            found.append(tier.intervals())
        spellings = ("", f"{key}:", f"{key}: ")
        labels = [
            label for label in set(tier.labels) if any(name == (s + label).casefold() for s in spellings)
        ]
        found += [tier.intervals(*labels)] if labels else []
    for trial in session.trials:
        if name in (session.study.stimuli[trial.stimulus].name.casefold(), trial.condition.casefold()):
            found.append(IntervalSet.of([(trial.start, trial.end)]))
    if name in _EYE_EVENTS and session.gaze_device:
        from gazekin.core.analyses.fixations import events_of

        found.append(events_of(session).tier().intervals(name))
    return reduce(or_, found) if found else None
