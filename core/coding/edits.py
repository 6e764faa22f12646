"""A coder's edits, in session time and under the rules of the scheme. Each is one step of the history."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from gazekin.core.coding.scheme import scheme_of
from gazekin.core.data.tier import Tier
from gazekin.core.errors import GazekinError
from gazekin.core.store.entries import Annotation, TierEntry, new_id
from gazekin.core.store.session import Session

SAME_TIME_S = 1e-6


@dataclass(frozen=True)
class Placed:
    """An annotation with its tier, and its bounds in session time."""

    id: str
    tier: TierEntry
    start: float
    end: float
    label: str
    comment: str


def find(session: Session, annotation_id: str) -> Placed | None:
    annotation = session.study.get(Annotation, annotation_id)
    if annotation is None or annotation.session != session.id:
        return None
    tier = next(tier for tier in session.entries(TierEntry) if tier.id == annotation.parent)
    start, end = session.clock_of(tier).to_session((annotation.start, annotation.end)).tolist()
    return Placed(annotation.id, tier, start, end, annotation.label, annotation.comment)


def own_tier(session: Session, name: str, coder: str | None = None) -> TierEntry | None:
    """The coder's tier of that name, or else one that nobody has signed."""
    coder = session.study.coder if coder is None else coder
    found = [
        t for t in session.entries(TierEntry) if t.name == name and not t.recorded and t.coder in (coder, "")
    ]
    return max(found, key=lambda tier: tier.coder == coder, default=None)


def tier_to_code(session: Session, name: str) -> TierEntry:
    """`own_tier`, which is made if there is none."""
    return own_tier(session, name) or session.tier_for(name, session.study.coder)


def create(session: Session, tier: TierEntry | str, start: float, end: float, label: str = "") -> str:
    """Add an annotation, and return its id.

    A sub-task is cut to its task. On a tier with one state at a time, it replaces what lay under it.
    """
    with session.study.edit(f"Annotate {label}".strip()) as edit:
        tier = tier_to_code(session, tier) if isinstance(tier, str) else _editable(tier)
        low, high = room(session, tier, (start + end) / 2)
        start, end = max(start, low), min(end, high)
        first, last = session.clock_of(tier).to_device((start, end)).tolist()
        annotation = Annotation(session=session.id, parent=tier.id, start=first, end=last, label=label)
        _make_room(session, tier, start, end)
        edit.add([annotation])
    return annotation.id


def resize(session: Session, annotation_id: str, start: float, end: float) -> None:
    """Set the bounds. A task never gets too short for its sub-tasks, nor a sub-task too long for its task."""
    with session.study.edit("Resize an annotation"):
        old = _placed(session, annotation_id)
        low, high = room(session, old.tier, (old.start + old.end) / 2, required=False)
        start, end = min(max(start, low), high), max(min(end, high), low)
        for inner in _inside(session, old):
            start, end = min(start, inner.starts[0]), max(end, inner.ends.max())
        _make_room(session, old.tier, start, end, keep=old.id)
        session.change_annotation(old.id, start=start, end=end)


def move(session: Session, annotation_id: str, seconds: float) -> None:
    """Shift an annotation, with its sub-tasks."""
    with session.study.edit("Move an annotation"):
        old = _placed(session, annotation_id)
        low, high = room(session, old.tier, (old.start + old.end) / 2, required=False)
        seconds = max(min(seconds, high - old.end), low - old.start)
        inner = [row for tier in _inside(session, old) for row in zip(tier.ids, tier, strict=True)]
        _make_room(session, old.tier, old.start + seconds, old.end + seconds, keep=old.id)
        for row_id, (start, end, _) in [(old.id, (old.start, old.end, "")), *inner]:
            session.change_annotation(row_id, start=start + seconds, end=end + seconds)


def split(session: Session, annotation_id: str, time: float) -> str:
    """Cut an annotation in two, with any sub-task that spans the cut. Returns the id of the later half."""
    with session.study.edit("Split an annotation"):
        old = _placed(session, annotation_id)
        if not old.start + SAME_TIME_S < time < old.end - SAME_TIME_S:
            raise GazekinError("Put the cursor inside the annotation to split it.")
        for tier in _inside(session, old):
            for row_id in tier.ids[(tier.starts < time - SAME_TIME_S) & (tier.ends > time + SAME_TIME_S)]:
                _cut_out(session, _placed(session, row_id), time, time)
        return _cut_out(session, old, time, time)


def merge_with_next(session: Session, annotation_id: str) -> None:
    """Extend an annotation over the next on its tier. Its label stays, and both comments do."""
    with session.study.edit("Merge annotations") as edit:
        old = _placed(session, annotation_id)
        other = neighbour(session, old, 1)
        if other is None:
            raise GazekinError("No annotation follows this one on its tier.")
        if room(session, old.tier, (old.start + old.end) / 2, required=False)[1] < other.end - SAME_TIME_S:
            raise GazekinError("The next annotation belongs to another task.")
        comment = "; ".join(dict.fromkeys(filter(None, (old.comment, other.comment))))
        edit.remove(other.id)
        session.change_annotation(old.id, end=max(old.end, other.end), comment=comment)


def describe(session: Session, annotation_ids: Iterable[str], **texts: str) -> None:
    """Set the `label` or the `comment`."""
    with session.study.edit(f"Change the {' and '.join(texts)} of an annotation"):
        for annotation_id in annotation_ids:
            session.change_annotation(_placed(session, annotation_id).id, **texts)


def delete(session: Session, annotation_ids: Iterable[str]) -> None:
    """A task's sub-tasks stay."""
    session.remove_annotations(*(_placed(session, annotation_id).id for annotation_id in annotation_ids))


def neighbour(session: Session, annotation: Placed, step: int) -> Placed | None:
    """The next (1) or previous (-1) annotation on the tier."""
    tier = session.tier(annotation.tier)
    first, last = np.searchsorted(
        tier.starts, (annotation.start - SAME_TIME_S, annotation.start + SAME_TIME_S)
    )
    row = first + tier.ids[first:last].tolist().index(annotation.id) + step
    return find(session, tier.ids[row]) if 0 <= row < len(tier) else None


def room(session: Session, tier: TierEntry, time: float, required: bool = True) -> tuple[float, float]:
    """The bounds of the task that holds a moment, for a tier of sub-tasks. Otherwise all of time."""
    rules = scheme_of(session.study).tier(tier.name)
    if rules is None or not rules.within:
        return -np.inf, np.inf
    # Several coders may code the sub-tasks of tasks that one of them laid out.
    anyones = (entry for entry in session.entries(TierEntry) if entry.name == rules.within)
    if outer := own_tier(session, rules.within, tier.coder) or next(anyones, None):
        tasks = session.tier(outer)
        if len(rows := np.flatnonzero((tasks.starts <= time) & (time < tasks.ends))):
            return float(tasks.starts[rows[-1]]), float(tasks.ends[rows[-1]])
    if required:
        raise GazekinError(f'"{tier.name}" lies inside "{rules.within}". Code that at this moment first.')
    return -np.inf, np.inf


def _editable(tier: TierEntry) -> TierEntry:
    if tier.recorded:
        raise GazekinError(f'"{tier.name}" is as the device recorded it, and cannot be edited.')
    return tier


def _placed(session: Session, annotation_id: str) -> Placed:
    if (found := find(session, annotation_id)) is None:
        raise GazekinError("This annotation has been removed.")
    _editable(found.tier)
    return found


def _inside(session: Session, task: Placed) -> list[Tier]:
    """The same coder's sub-tasks of a task, for each tier that has any."""
    found = []
    for name in scheme_of(session.study).inner_tiers(task.tier.name):
        if entry := own_tier(session, name, task.tier.coder or None):
            tier = session.tier(entry)
            begun = (tier.starts >= task.start - SAME_TIME_S) & (tier.starts < task.end - SAME_TIME_S)
            found.append(tier.rows(begun & (tier.ends <= task.end + SAME_TIME_S)))
    return [tier for tier in found if len(tier)]


def _make_room(session: Session, entry: TierEntry, start: float, end: float, keep: str = "") -> None:
    """Take a stretch out of the other states, on a tier that has one at a time."""
    rules = scheme_of(session.study).tier(entry.name)
    if rules is not None and rules.exclusive and start < end:
        clear(session, entry, start, end, keep)


def clear(session: Session, entry: TierEntry, start: float, end: float, keep: str = "") -> None:
    """Take a stretch out of a tier's states, other than the one with the id `keep`."""
    tier = session.tier(entry)
    under = (tier.starts < end - SAME_TIME_S) & (tier.ends > start + SAME_TIME_S) & (tier.starts < tier.ends)
    with session.study.edit("Clear a stretch of a tier"):
        for row_id in tier.ids[under]:
            if row_id != keep:
                _cut_out(session, _placed(session, row_id), start, end)


def _cut_out(session: Session, old: Placed, start: float, end: float) -> str:
    """Leave of an annotation what lies before `start` and after `end`. Returns the id of the last piece."""
    before, after = old.start < start - SAME_TIME_S, old.end > end + SAME_TIME_S
    with session.study.edit("Trim an annotation") as edit:
        stored = session.study.get(Annotation, old.id)
        assert stored is not None
        first, last = session.clock_of(old.tier).to_device((start, end)).tolist()
        pieces = [replace(stored, end=first)] if before else []
        pieces += [replace(stored, id=new_id() if before else old.id, start=last)] if after else []
        edit.put(*pieces)
        if not pieces:
            edit.remove(old.id)
    return pieces[-1].id if pieces else ""
