"""Coding with keys while the recording plays."""

from __future__ import annotations

from dataclasses import dataclass

from gazekin.core.coding import edits
from gazekin.core.coding.scheme import Label, scheme_of
from gazekin.core.errors import GazekinError
from gazekin.core.store.entries import Annotation, TierEntry
from gazekin.core.store.session import Session

_KEPT_FOR_UNDO = 8


@dataclass(frozen=True)
class OpenState:
    """A state that has begun and not ended.

    It is on disk as a point meanwhile, so a crash keeps its start.
    """

    id: str
    tier: TierEntry
    label: str
    start: float


class LiveCoding:
    """A point's key marks a moment. A state's key starts it, and ends it when it is pressed again."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._begun: list[str] = []

    @property
    def open(self) -> list[OpenState]:
        """Read from the study, so that undoing a start drops the state, and undoing an end reopens it."""
        found = (edits.find(self.session, annotation_id) for annotation_id in self._begun)
        return [OpenState(a.id, a.tier, a.label, a.start) for a in found if a and a.start == a.end]

    def press(self, label: Label, time: float) -> str:
        """Returns the id of the annotation that was started, ended or marked."""
        study = self.session.study
        rules = scheme_of(study).tier_of(label)
        on_tier = [state for state in self.open if state.tier.name == rules.name]
        running = next((state for state in on_tier if state.label == label.name), None)
        with study.edit(f"{'End' if running else 'Mark' if label.point else 'Start'} {label.name}") as edit:
            if running:
                self._end(running, time)
                return running.id
            for state in on_tier if rules.exclusive and not label.point else ():
                self._end(state, time)
            tier = edits.tier_to_code(self.session, rules.name)
            if not any(state.tier.name == rules.within and state.start <= time for state in self.open):
                edits.room(self.session, tier, time)
            moment = float(self.session.clock_of(tier).to_device(time))
            mark = Annotation(
                session=self.session.id, parent=tier.id, start=moment, end=moment, label=label.name
            )
            edit.add([mark])
        if not label.point:
            self._keep(mark.id)
        return mark.id

    def end_all(self, time: float) -> None:
        """End what is running. A state that began after `time` stays as a point."""
        with self.session.study.edit("End the running states"):
            for state in self.open:
                if state.start < time:
                    self._end(state, time)
        self._begun.clear()

    def _keep(self, annotation_id: str) -> None:
        """Remember a new state, those that run, and the last few that ended."""
        running = {state.id for state in self.open}
        recent = self._begun[-_KEPT_FOR_UNDO:]
        self._begun = [*(i for i in self._begun if i in running or i in recent), annotation_id]

    def _end(self, state: OpenState, time: float) -> None:
        """A task's running sub-tasks end with it."""
        if time < state.start:
            raise GazekinError(
                f'"{state.label}" began at {state.start:.3f} s. Go past that moment to end it.'
            )
        if time == state.start:
            edits.delete(self.session, [state.id])
        else:
            edits.resize(self.session, state.id, state.start, time)
        inner = scheme_of(self.session.study).inner_tiers(state.tier.name)
        for other in self.open:
            if other.tier.name in inner and other.start < time and other in self.open:
                self._end(other, time)
