"""What sessions have that a parameter or a selection can name."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from gazekin.core.store.session import Session
from gazekin.core.vision.entries import Proposals
from gazekin.core.vision.kept import WITH_PROPOSALS

_SAMPLED_SESSIONS = 20


def offered(picks: str, sessions: Sequence[Session]) -> list[str]:
    """Names of tiers, labels, channels or stimuli, from the first few sessions."""
    return sorted(
        {name for session in sessions[:_SAMPLED_SESSIONS] for name in _names(picks, session) if name}
    )


def _names(picks: str, session: Session) -> Iterable[str]:
    if picks == "tier":
        return [*session.tier_entries, *(kept.tier + WITH_PROPOSALS for kept in session.entries(Proposals))]
    if picks == "label":
        coded = [entry for entry in session.tier_entries.values() if not entry.recorded]
        return {label for entry in coded for label in session.tier(entry).labels}
    if picks == "channel":
        return [channel for entry in session.stream_entries.values() for channel in entry.channels]
    return [session.study.stimuli[trial.stimulus].name for trial in session.trials]
