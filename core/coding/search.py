"""Finding annotations across the sessions of a study."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazekin.core.data.tier import Tier
from gazekin.core.progress import Progress, silent
from gazekin.core.store.session import Session


@dataclass(frozen=True, eq=False)
class Found:
    """Annotations of several sessions, as the columns id, label, start, duration, comment, tier, coder and session."""

    columns: dict[str, np.ndarray]
    sessions: dict[str, Session]

    @classmethod
    def of(cls, tiers: Sequence[tuple[Session, Tier]]) -> Found:
        counts, rows = [len(tier) for _, tier in tiers], [tier for _, tier in tiers] or [Tier.of("", [])]
        ids, labels, starts, ends, comments = (
            np.concatenate([getattr(tier, key) for tier in rows])
            for key in ("ids", "labels", "starts", "ends", "comments")
        )
        shared = np.array([(tier.name, tier.coder, session.name) for session, tier in tiers], object)
        tier, coder, session = np.repeat(shared.reshape(-1, 3), counts, axis=0).T
        columns = {
            "id": ids,
            "label": labels,
            "start": starts,
            "duration": ends - starts,
            "comment": comments,
        }
        columns |= {"tier": tier, "coder": coder, "session": session}
        return cls(columns, {session.name: session for session, _ in tiers})

    def __len__(self) -> int:
        return len(self.columns["id"])

    def session(self, row: int) -> Session:
        return self.sessions[self.columns["session"][row]]

    def sorted_by(self, column: str, descending: bool = False) -> Found:
        """Then by session, and by time."""
        first = _ranks(self.columns[column])
        order = np.lexsort(
            (self.columns["start"], _ranks(self.columns["session"]), -first if descending else first)
        )
        return Found({key: values[order] for key, values in self.columns.items()}, self.sessions)


def search(
    sessions: Sequence[Session], text: str, recorded: bool = False, progress: Progress = silent
) -> Found:
    """The annotations that hold every word, in any case: in their label, comment, tier, coder or session.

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
    return Found.of(found)


def _ranks(values: np.ndarray) -> np.ndarray:
    if values.dtype != object:
        return values
    listed = values.tolist()
    rank = {text: number for number, text in enumerate(sorted(set(listed), key=str.casefold))}
    return np.fromiter(map(rank.__getitem__, listed), int, len(listed))


def _holding(texts: np.ndarray, word: str) -> np.ndarray:
    listed = texts.tolist()
    holds = {text: word in text.casefold() for text in set(listed)}
    return np.fromiter(map(holds.__getitem__, listed), bool, len(listed))
