"""A study's ROIs, and which of them gaze falls in."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.roi import Roi
from gazekin.core.errors import GazekinError
from gazekin.core.store.entries import Entry, Stimulus, Trial, VideoEntry
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study
from gazekin.core.store.surfaces import gaze_video, mapped_time, on_stimulus, stimulus_px_per_deg


@dataclass(frozen=True, kw_only=True)
class RoiEntry(Entry):
    """An ROI in the pixels of its parent: a stimulus, for every session that shows it, or one video.

    Its parent may also be one trial, for a region that depends on how the screen was laid out. It is then in
    the pixels of the trial's stimulus.
    """

    KIND = "roi"
    roi: Roi


def rois_on(study: Study, picture: Stimulus | VideoEntry | Trial) -> list[RoiEntry]:
    return study.entries(RoiEntry, None, picture.id)


def add_roi(study: Study, picture: Stimulus | VideoEntry, roi: Roi) -> RoiEntry:
    """On a video, the ROI's times are on the clock of the video's device."""
    if not roi.name.strip():
        raise GazekinError("An ROI needs a name.")
    entry = RoiEntry(session=picture.session, parent=picture.id, roi=roi)
    with study.edit(f"Draw the ROI {roi.name}") as edit:
        edit.add([entry])
    return entry


def change_roi(study: Study, entry: RoiEntry, roi: Roi, title: str = "Change an ROI") -> None:
    if not roi.name.strip():
        raise GazekinError("An ROI needs a name.")
    with study.edit(title) as edit:
        edit.change(entry, roi=roi)


def remove_roi(study: Study, entry: RoiEntry) -> None:
    with study.edit(f"Delete the ROI {entry.roi.name}") as edit:
        edit.remove(entry.id)


def video_px_per_deg(session: Session, video: VideoEntry) -> float | None:
    """At the centre of a video, where its lens is known."""
    lens = session.lens if video == gaze_video(session) else session.device_of(video).lens
    return lens.px_per_deg * session.video(video).size[0] / lens.width_px if lens else None


def roi_hits(session: Session, times: np.ndarray, xy_px: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The names of a session's ROIs, and which hold each position (n × names).

    Positions are pixels of the screen or the egovideo, at session times. ROIs that share a name count as one.
    """
    times, xy = np.asarray(times, float), np.asarray(xy_px, float).reshape(-1, 2)
    hits: dict[str, np.ndarray] = {}

    def column(roi: Roi) -> np.ndarray:
        return hits.setdefault(roi.name, np.zeros(len(times), bool))

    for trial, rois in _trial_rois(session):
        rows = np.flatnonzero((times >= trial.start) & (times < trial.end))
        placed, scale = (
            on_stimulus(session, trial, times[rows], xy[rows]),
            stimulus_px_per_deg(session, trial),
        )
        for roi in rois:
            column(roi)[rows] |= roi.contains(placed, None, scale)
    if video := gaze_video(session):
        filmed = session.video(video).indices_at(times) >= 0
        own_times, scale = session.clock_of(video).to_device(times), video_px_per_deg(session, video)
        for entry in rois_on(session.study, video):
            column(entry.roi)[:] |= filmed & entry.roi.contains(xy, own_times, scale)
    return list(hits), np.array(list(hits.values()), bool).reshape(len(hits), len(times)).T


def roi_presence(session: Session) -> dict[str, IntervalSet]:
    """When each ROI of `roi_hits` was there to be looked at, in session time."""
    present: dict[str, IntervalSet] = {}
    for trial, rois in _trial_rois(session):
        for roi in rois:
            present[roi.name] = present.get(roi.name, IntervalSet.of()) | mapped_time(session, trial)
    if video := gaze_video(session):
        frames, clock = session.video(video), session.clock_of(video)
        filmed = IntervalSet.covering(frames.times, frames.ends)
        for entry in rois_on(session.study, video):
            hidden = clock.to_session(np.reshape(entry.roi.hidden, (-1, 2)))
            shown = filmed - IntervalSet.covering(*hidden.T)
            present[entry.roi.name] = present.get(entry.roi.name, IntervalSet.of()) | shown
    return present


def trial_rois(session: Session, trial: Trial) -> list[Roi]:
    """Those of its stimulus, then the trial's own."""

    def by_parent() -> dict[str, list[Roi]]:
        found: dict[str, list[Roi]] = {}
        for entry in [*session.study.entries(RoiEntry, ""), *session.entries(RoiEntry)]:
            found.setdefault(entry.parent, []).append(entry.roi)
        return found

    rois = session.cached("ROIs by parent", by_parent)
    return [*rois.get(trial.stimulus, ()), *rois.get(trial.id, ())]


def _trial_rois(session: Session) -> Iterator[tuple[Trial, list[Roi]]]:
    """Each trial that has any, with its ROIs."""
    return ((trial, rois) for trial in session.trials if (rois := trial_rois(session, trial)))
