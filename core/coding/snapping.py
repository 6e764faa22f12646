"""Moments that a boundary is drawn to: frames, the edges of fixations, and neighbouring annotations."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from gazekin.core.data.tier import Tier
from gazekin.core.data.video import Video
from gazekin.core.store.session import Session

STEP_WITHOUT_VIDEO_S = 0.01


def coded_video(session: Session) -> Video | None:
    """The video whose frames count: the egovideo, or else the first."""
    return session.egovideo or next(iter(session.videos.values()), None)


def nearest_edge(time: float, reach_s: float, tiers: Iterable[Tier], skip: str = "") -> float | None:
    """The nearest start or end within reach, leaving out the annotation with the id `skip`."""
    edges = [np.empty(0)]
    for tier in tiers:
        for column in (tier.starts, tier.ends):
            rows = np.flatnonzero(np.abs(column - time) <= reach_s)
            edges.append(column[rows[tier.ids[rows] != skip] if skip else rows])
    near = np.concatenate(edges)
    return float(near[np.abs(near - time).argmin()]) if len(near) else None


def nearest_frame(video: Video | None, time: float) -> float:
    """The nearer edge of the frame on show. In a gap, and without video, the time stays as it is."""
    if video is None or (frame := video.index_at(time)) is None:
        return time
    return float(min(video.times[frame], video.ends[frame], key=lambda edge: abs(edge - time)))


def frame_start(video: Video | None, time: float) -> float:
    """When the frame on show began."""
    return time if video is None or (frame := video.index_at(time)) is None else float(video.times[frame])


def nudged(video: Video | None, time: float, step: int) -> float:
    """The start of the next (1) or previous (-1) frame, or a hundredth of a second where there is none."""
    if video is not None:
        frame = int(np.searchsorted(video.times, time + step * 1e-6)) - (step < 0)
        if 0 <= frame < len(video) and abs(video.times[frame] - time) < 5 / video.rate:
            return float(video.times[frame])
    return time + step * STEP_WITHOUT_VIDEO_S
