"""Which sessions, and which times in them, an analysis looks at."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

from gazekin.core.data.intervals import IntervalSet
from gazekin.core.errors import GazekinError
from gazekin.core.store.entries import Subject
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
        if not self.sessions:
            raise GazekinError("No session is selected.")
        sessions, terms = list(self.sessions), []
        for term in _terms(self.during):
            if term.endswith(" only") and (kept := [each for each in sessions if _described_by(each, term)]):
                sessions = kept
            else:
                terms.append(term)
        for term in terms:
            if unknown := _unknown_in(sessions, term):
                raise GazekinError(
                    f'No session matches "{self.during}".'
                    if term.endswith(" only")
                    else f'"{unknown}" is no label, tier, eye event or stimulus in the selected sessions.'
                )
        grouping = self.group_by or ("condition" if any(each.condition for each in sessions) else "scenario")
        if grouping not in GROUPINGS:
            fields = {field for subject in sessions[0].study.entries(Subject) for field in subject.fields}
            if grouping not in fields:
                known = ", ".join([*GROUPINGS, *sorted(fields)])
                raise GazekinError(f'Sessions cannot be grouped by "{grouping}". Choose from {known}.')
        return [
            Part(session, _group_of(session, grouping), tuple(terms), self.between) for session in sessions
        ]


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
        if place := {name: number for number, name in enumerate(names)}:
            sessions = [session for session in sessions if getattr(session, field) in place]
            if field == "name":  # in the order given, which seeded results depend on
                sessions.sort(key=lambda session: place[session.name])
    return sessions


def _terms(query: str) -> tuple[str, ...]:
    """Split at commas outside double quotes."""
    return tuple(filter(None, map(_plain, re.findall(r'(?:"[^"]*"|[^,])+', query))))


def _plain(text: str) -> str:
    """As names are compared: letter case, spacing and quotes make no difference."""
    return " ".join(text.replace('"', "").split()).casefold()


def _described_by(session: Session, term: str) -> bool:
    details, text = {_plain(getattr(session, field)) for field in GROUPINGS}, term.removesuffix(" only")
    return bool(details & {text, *text.split(" or ")})


def _unknown_in(sessions: list[Session], term: str) -> str:
    """The first name in a term that no session has. Eye events are not detected just to find that out."""

    def is_known(name: str) -> bool:
        return name in _EYE_EVENTS or any(_named(session, name) is not None for session in sessions)

    inner = term.removeprefix("not ")
    names = inner.split(" or ")
    if all(name in _EYE_EVENTS for name in names) or is_known(term) or is_known(inner):
        return ""
    return next((name for name in names if not is_known(name)), "")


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
    either = [times for name in term.split(" or ") if (times := _named(session, name)) is not None]
    return reduce(or_, either) if either else None


def _named(session: Session, name: str) -> IntervalSet | None:
    found = []
    for key, tier in session.tiers.items():
        if name == _plain(key):
            found.append(tier.intervals())
        spellings = ("", f"{key}:", f"{key}: ")
        labels = [label for label in set(tier.labels) if any(name == _plain(s + label) for s in spellings)]
        found += [tier.intervals(*labels)] if labels else []
    for trial in session.trials:
        if name in (_plain(session.study.stimuli[trial.stimulus].name), _plain(trial.condition)):
            found.append(IntervalSet.of([(trial.start, trial.end)]))
    if name in _EYE_EVENTS:
        from gazekin.core.analyses.fixations import events_of, has_events

        found += [events_of(session).tier().intervals(name)] if has_events(session) else []
    return reduce(or_, found) if found else None
