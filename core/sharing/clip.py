"""What goes into a clip: its panes, its frames and their times, and what is blurred. Painting is in the widgets."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses.gaze_view import field_of
from gazekin.core.analyses.selection import Part
from gazekin.core.analyses.stage.moments import stage_of
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.video import Video
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.store.rois import rois_on, trial_rois
from gazekin.core.store.session import Session
from gazekin.core.store.surfaces import gaze_video, surface_of

STIMULUS, GAZE, SCENE = "stimulus", "gaze", "3d"
"""The panes that are not videos. A video's pane has the video's name."""

RATE_WITHOUT_VIDEO = 30.0
HEIGHTS = (120, 2160)
_SLACK = 1e-6
_BLUR_CELLS = 4  # across a blurred region: too few to know a face or read a word by


@dataclass(frozen=True)
class ClipOptions:
    """Without `panes`, a session's first. Without `height`, its video's up to 1080 pixels, or else 720."""

    panes: Sequence[str] = ()
    overlays: Collection[str] | None = None
    blur: Collection[str] = ()
    muted: bool = False
    height: int | None = None

    def __post_init__(self) -> None:
        if self.height is not None and not HEIGHTS[0] <= self.height <= HEIGHTS[1]:
            raise GazekinError(f"A clip's height must be between {HEIGHTS[0]} and {HEIGHTS[1]} pixels.")


@dataclass(frozen=True, eq=False)
class Cut:
    """Each frame's session time and its time in the clip, and the stretches of the session that they show."""

    times: np.ndarray
    clip_times: np.ndarray
    stretches: IntervalSet


def panes_of(session: Session) -> list[str]:
    """What a clip of this session can show, the most usual first."""
    panes = sorted(session.video_entries, key=lambda name: session.video_entries[name].role != "ego")
    panes += [STIMULUS] if session.trials else []
    panes += [GAZE] if not (session.trials or gaze_video(session)) and field_of(session) else []
    return panes + ([] if stage_of(session).empty else [SCENE])


def chosen_panes(session: Session, wanted: Sequence[str]) -> list[str]:
    offered = {name.casefold(): name for name in panes_of(session)}
    if not offered:
        raise MissingData("It has no video, stimulus, gaze or body to show.")
    if lacking := [name for name in wanted if name.casefold() not in offered]:
        raise MissingData(f'It has no pane "{lacking[0]}". It has: {", ".join(offered.values())}.')
    return [offered[name.casefold()] for name in wanted] or list(offered.values())[:1]


def cut_of(part: Part, panes: Sequence[str]) -> Cut:
    """Each frame of the first video that was captured in the selection, once, and steady steps where it has none.

    What is not selected is cut out, and so is the time before and after the videos where only they are shown.
    """
    videos = [part.session.videos[name] for name in panes if name in part.session.videos]
    chosen = part.bounded
    if len(videos) == len(panes):
        chosen &= IntervalSet.of((video.times[0], video.ends[-1]) for video in videos)
    steps = [_times_in(start, end, videos[0] if videos else None) for start, end in chosen]
    steps = [times for times in steps if len(times) > 1]
    if not steps:
        raise MissingData("No frame lies in the selected time.")
    durations = np.concatenate([np.diff(times) for times in steps])
    stretches = IntervalSet.of((times[0], times[-1]) for times in steps)
    return Cut(np.concatenate([times[:-1] for times in steps]), np.cumsum(durations) - durations, stretches)


def _times_in(start: float, end: float, video: Video | None) -> np.ndarray:
    """The times of the frames, and then the end of the last."""
    ticks = start + np.arange(np.ceil((end - start - _SLACK) * RATE_WITHOUT_VIDEO)) / RATE_WITHOUT_VIDEO
    if video is None:
        return np.append(ticks, end)
    first, stop = np.searchsorted(video.times, (start - _SLACK, end - _SLACK))
    times = np.union1d(video.times[first:stop], ticks[video.indices_at(ticks) < 0])
    last = video.index_at(times[-1]) if len(times) else None
    return np.append(times, end if last is None else video.ends[last])


def roi_names(session: Session, pane: str) -> set[str]:
    if pane in session.video_entries:
        return {entry.roi.name for entry in rois_on(session.study, session.video_entries[pane])}
    trials = session.trials if pane == STIMULUS else []
    return {roi.name for trial in trials for roi in trial_rois(session, trial)}


def check_blur(session: Session, panes: Sequence[str], blur: Collection[str]) -> list[str]:
    """Refuses a clip that would plainly show what it was asked to hide, and warns of one that might."""
    named = {pane: roi_names(session, pane) for pane in panes if pane not in (GAZE, SCENE)}
    mapped = {
        roi.name
        for trial in session.trials
        if surface_of(session, trial)
        for roi in trial_rois(session, trial)
    }
    warnings = []
    for name in blur:
        bare = [pane for pane in named if name not in named[pane]]
        if len(bare) == len(named):
            there = ", ".join(sorted(set().union(*named.values()))) or "none"
            raise MissingData(f'Its panes have no ROI "{name}" to blur. They have: {there}.')
        for pane in (pane for pane in bare if pane != STIMULUS):
            if name in mapped and session.video_entries[pane] == gaze_video(session):
                raise MissingData(
                    f'"{name}" is on a mapped picture. To blur it in {pane}, draw it there too.'
                )
            warnings.append(f'{session.name}: {pane} has no ROI "{name}", so that is not blurred there.')
    return warnings


def blur_outlines(pixels: np.ndarray, outlines: Iterable[np.ndarray]) -> None:
    """In place. Each region is first averaged down to a few cells, so that no sharpening brings it back."""
    import cv2

    for outline in outlines:
        left, top = np.clip(np.floor(outline.min(axis=0)) - 2, 0, None).astype(int)
        right, bottom = np.clip(np.ceil(outline.max(axis=0)) + 3, 0, None).astype(int)
        region = pixels[top:bottom, left:right]
        if region.size:
            mask, corners = (
                np.zeros(region.shape[:2], np.uint8),
                [(outline - (left, top)).round().astype(np.int32)],
            )
            cv2.fillPoly(mask, corners, 1)
            cv2.polylines(mask, corners, True, 1, 4)
            cells = cv2.resize(region, (_BLUR_CELLS, _BLUR_CELLS), interpolation=cv2.INTER_AREA)
            np.copyto(region, cv2.resize(cells, mask.shape[::-1]), where=mask[..., None] > 0)
