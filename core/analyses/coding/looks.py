"""A session's fixations with the ROIs that they fall in: drawn ones, or labels that a person gave them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses import gaze_signal
from gazekin.core.analyses.body import sampled
from gazekin.core.analyses.fixations import Events, fixations_of
from gazekin.core.coding.scheme import scheme_of
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.tier import Tier
from gazekin.core.errors import MissingData
from gazekin.core.methods.onsets import mean_rows
from gazekin.core.methods.roi_metrics import Looks
from gazekin.core.progress import Progress, silent
from gazekin.core.store.rois import roi_hits, roi_presence
from gazekin.core.store.session import Session
from gazekin.core.store.surfaces import gaze_video
from gazekin.core.vision.kept import tier_with_proposals

GROUP = "Annotations and ROIs"


@dataclass(frozen=True, eq=False)
class Targets:
    """`hits` is fixations × `names`. `present` is when each drawn ROI was there to be looked at."""

    starts: np.ndarray
    ends: np.ndarray
    names: list[str]
    hits: np.ndarray
    present: dict[str, IntervalSet]

    def looks(self, periods: IntervalSet, columns: list[int] | slice = slice(None)) -> Looks:
        if not len(periods):
            return Looks.during(self.starts[:0], self.ends[:0], self.hits[:0, columns], periods)
        rows = np.flatnonzero((self.ends > periods.starts[0]) & (self.starts < periods.ends[-1]))
        return Looks.during(self.starts[rows], self.ends[rows], self.hits[rows][:, columns], periods)


def targets_of(session: Session, coded: str = "", progress: Progress = silent) -> Targets:
    """A fixation is in the ROIs that hold its position at its middle, or under the labels of the tier
    `coded`.
    """
    fixations = fixations_of(session, progress=progress)
    middles = fixations.middles
    if coded:
        tier = tier_named(session, coded)
        names = labels_in_order(session, tier)
        hits = np.array([tier.intervals(name).contains(middles) for name in names]).T
        return Targets(
            fixations.starts, fixations.ends, names, hits, dict.fromkeys(names, IntervalSet.always())
        )
    names, hits = roi_hits(session, middles, positions_px(session, fixations))
    if not names:
        raise MissingData("It has no ROIs. Draw some in the player, or choose a tier of labelled fixations.")
    if len(fixations) and np.isnan(fixations.xy_px).all():
        raise MissingData("Its gaze cannot be placed in pixels. Enter the screen's size and distance.")
    return Targets(fixations.starts, fixations.ends, names, hits, roi_presence(session))


def positions_px(session: Session, fixations: Events) -> np.ndarray:
    """Where each fixation was at its middle. On a screen, that is its mean position.

    In an egovideo the target slides through the picture as the head turns, so only the nearest 40 ms count.
    """
    if not session.gaze or not len(fixations) or gaze_video(session) is None:
        return fixations.xy_px
    around = [sampled(session.gaze, fixations.middles + lag)[:, :2] for lag in np.linspace(-0.02, 0.02, 5)]
    middle = gaze_signal.to_pixels(session, mean_rows(np.array(around)))
    return np.where(np.isfinite(middle), middle, fixations.xy_px)


def tier_named(session: Session, name: str) -> Tier:
    """A tier that has annotations. The model's proposals count only where the name asks for them."""
    if name not in session.tiers and (tier := tier_with_proposals(session, name)) is not None:
        return tier
    if name not in session.tiers or not len(session.tiers[name]):
        raise MissingData(f'It has no annotations on a tier "{name}".')
    return session.tiers[name]


def labels_in_order(session: Session, tier: Tier) -> list[str]:
    """The scheme's labels, whether used or not, and then any others."""
    listed = [label.name for label in scheme_of(session.study).labels_of(tier.name)]
    return [*listed, *sorted(set(tier.labels) - set(listed))]
