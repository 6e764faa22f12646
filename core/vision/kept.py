"""What a study keeps of proposals. They are not annotations, so no analysis meets them by accident."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gazekin.core.coding.edits import own_tier
from gazekin.core.data.tier import Tier
from gazekin.core.store.entries import TierEntry
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study
from gazekin.core.vision.entries import ProposalCheck, Proposals

MODEL = "model"
"""The coder of proposed labels."""
PROPOSED, WITH_PROPOSALS = " (proposed)", " (with proposals)"


def keep_proposals(session: Session, proposed: Tier, confidences: np.ndarray) -> None:
    """In place of those that the session had for the tier of that name."""
    device = session.main_device
    starts, ends = (
        tuple(device.clock.to_device(times).tolist()) for times in (proposed.starts, proposed.ends)
    )
    with session.study.edit("Keep the model's proposals") as edit:
        edit.remove(*(old.id for old in session.entries(Proposals) if old.tier == proposed.name))
        if len(proposed):
            entry = Proposals(
                session=session.id,
                parent=device.id,
                tier=proposed.name,
                starts=starts,
                ends=ends,
                labels=tuple(proposed.labels),
                confidences=tuple(confidences.astype(float).round(3).tolist()),
            )
            edit.put(entry)


def discard_proposals(study: Study, tier: str) -> None:
    with study.edit("Discard the model's proposals") as edit:
        edit.remove(*(entry.id for entry in study.entries(Proposals) if entry.tier == tier))


def proposed_tiers(session: Session) -> list[Tier]:
    """The kept proposals that nobody has coded over, marked as the model's in name, coder and comment."""
    tiers = []
    for entry in session.entries(Proposals):
        clock = session.device_of(entry).clock
        tier = Tier.of(
            entry.tier + PROPOSED,
            clock.to_session(entry.starts),
            clock.to_session(entry.ends),
            entry.labels,
            comments=[
                f"proposed by the model, unchecked, confidence {value:.2f}" for value in entry.confidences
            ],
            coder=MODEL,
        )
        for coded in _coded(session, entry.tier):
            tier = tier.rows(~session.tier(coded).intervals().contains((tier.starts + tier.ends) / 2))
        tiers.append(tier)
    return [tier for tier in tiers if len(tier)]


def tier_with_proposals(session: Session, name: str) -> Tier | None:
    """For an analysis that is asked for `TIER (with proposals)` or `TIER (proposed)`. None for other names."""
    if not name.endswith((WITH_PROPOSALS, PROPOSED)):
        return None
    plain = name.rpartition(" (")[0]
    tier = next((tier for tier in proposed_tiers(session) if tier.name == plain + PROPOSED), Tier.of("", []))
    coded = own_tier(session, plain) or next(iter(_coded(session, plain)), None)
    if coded and name.endswith(WITH_PROPOSALS):
        tier = tier.with_rows(session.tier(coded))
    return replace(tier, name=plain) if len(tier) else None


def note_checks(session: Session, tier: str, times: np.ndarray, proposed: np.ndarray) -> None:
    """Record what the model had said of the fixations at these moments. Only its first word on each counts."""
    device, study = session.main_device, session.study
    new = ~np.isin(times.round(4), checks_of(session, tier).starts.round(4))
    with study.edit("Check proposals") as edit:
        edit.add(
            ProposalCheck(
                session=session.id, parent=device.id, tier=tier, coder=study.coder, time=time, label=label
            )
            for time, label in zip(device.clock.to_device(times[new]).tolist(), proposed[new], strict=True)
        )


def checks_of(session: Session, tier: str) -> Tier:
    """The coder's checks as points, each with the label that the model had proposed."""
    coder = session.study.coder

    def placed() -> Tier:
        found = [
            c for c in session.study.read(ProposalCheck, session.id) if (c.tier, c.coder) == (tier, coder)
        ]
        times, parents = np.array([c.time for c in found]), np.array([c.parent for c in found], object)
        for device in session.devices:
            times[parents == device.id] = device.clock.to_session(times[parents == device.id])
        return Tier.of(tier, times, labels=[check.label for check in found])

    return session.cached(("proposal checks", tier, coder), placed)


def _coded(session: Session, name: str) -> list[TierEntry]:
    return [entry for entry in session.entries(TierEntry) if entry.name == name and not entry.recorded]
