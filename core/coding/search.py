"""Finding annotations across the sessions of a study."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gazekin.core.data.tier import Tier
from gazekin.core.progress import Progress, silent
from gazekin.core.store.session import Session


def search(
    sessions: Sequence[Session], text: str, recorded: bool = False, progress: Progress = silent
) -> list[tuple[Session, Tier]]:
    """Each tier's rows that hold every word, in any case: in their label, comment, tier, coder or session.

    `recorded` adds the devices' own tiers.
    """
    found = []
    for number, session in enumerate(sessions):
        progress(number / len(sessions), session.name)
        details = (session.name, session.subject, session.scenario, session.condition)
        for entry in session.tier_entries.values():
            if recorded or not entry.recorded:
                tier, shared = session.tier(entry), " ".join((*details, entry.name, entry.coder)).casefold()
                for word in text.casefold().split():
                    if word not in shared:
                        tier = tier.rows(_holding(tier.labels, word) | _holding(tier.comments, word))
                found += [(session, tier)] if len(tier) else []
    return found


def _holding(texts: np.ndarray, word: str) -> np.ndarray:
    listed = texts.tolist()
    holds = {text: word in text.casefold() for text in set(listed)}
    return np.fromiter(map(holds.__getitem__, listed), bool, len(listed))
