"""The entries that proposals leave in a study. Field names are part of the study format."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gazekin.core.store.entries import Entry
from gazekin.core.store.study import Study


@dataclass(frozen=True, kw_only=True)
class Proposals(Entry):
    """The model's labels for a tier of a session, as columns, on the clock of its parent, a device."""

    KIND = "proposals"
    tier: str
    starts: tuple[float, ...]
    ends: tuple[float, ...]
    labels: tuple[str, ...]
    confidences: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class ProposalCheck(Entry):
    """What the model had proposed for a fixation when a person labelled it, at `time` on its parent's clock."""

    KIND = "proposal check"
    tier: str
    coder: str
    time: float
    label: str


def with_tier_renamed(study: Study, old: str, new: str) -> Iterator[Entry]:
    """The entries that have to follow when the scheme's tier gets a new name."""
    yield from (replace(entry, tier=new) for entry in study.read(Proposals) if entry.tier == old)
    yield from (replace(check, tier=new) for check in study.read(ProposalCheck) if check.tier == old)


def with_label_renamed(study: Study, tier: str, old: str, new: str) -> Iterator[Entry]:
    """The same for a label. Otherwise a right proposal would now count as wrong."""
    for entry in study.read(Proposals):
        if entry.tier == tier:
            yield replace(entry, labels=tuple(new if label == old else label for label in entry.labels))
    for check in study.read(ProposalCheck):
        if (check.tier, check.label) == (tier, old):
            yield replace(check, label=new)
