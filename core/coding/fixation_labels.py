"""Labels for fixations. They are ordinary annotations, so they outlive a change of the detector."""

from __future__ import annotations

import numpy as np

from gazekin.core.coding import edits
from gazekin.core.data.tier import Tier
from gazekin.core.store.session import Session

GAZE_TARGET = "gaze target"
"""The tier that fixations are coded on, unless another is chosen."""


def labels_of(session: Session, tier: str, fixations: Tier) -> np.ndarray:
    """The coder's label at the middle of each fixation, or an empty text."""
    entry = edits.own_tier(session, tier)
    if entry is None:
        return np.full(len(fixations), "", object)
    coded, middles = session.tier(entry), (fixations.starts + fixations.ends) / 2
    coded = coded.rows(coded.starts < coded.ends)
    rows = np.searchsorted(coded.starts, middles, side="right") - 1
    return np.where(middles < np.r_[coded.ends, -np.inf][rows], np.r_[coded.labels, [""]][rows], "")


def label_fixations(session: Session, tier: str, fixations: Tier, label: str) -> None:
    """In one edit. An empty label makes them uncoded again."""
    what = "a fixation" if len(fixations) == 1 else f"{len(fixations)} fixations"
    with session.study.edit(f"Label {what} as {label}" if label else f"Clear the label of {what}"):
        entry = edits.tier_to_code(session, tier)
        for start, end, _ in fixations:
            edits.clear(session, entry, start, end)
            if label:
                edits.create(session, entry, start, end, label)


def uncoded_after(labels: np.ndarray, index: int) -> np.ndarray:
    """The uncoded fixations in the order in which they come up: on from `index`, then round from the first."""
    uncoded = np.flatnonzero(labels == "")
    return np.r_[uncoded[uncoded > index], uncoded[uncoded < index]]
