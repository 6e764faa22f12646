"""Track an ROI through its video, and turn the result into keyframes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gazekin.core.data.roi import FOREVER, Keyframe, Roi
from gazekin.core.data.video import Video
from gazekin.core.errors import GazekinError
from gazekin.core.progress import Progress, silent
from gazekin.core.store.entries import VideoEntry
from gazekin.core.store.rois import RoiEntry
from gazekin.core.store.session import Session

PATIENCE_S = 1.0
"""How long an object may be covered or blurred before it counts as lost."""

_WORKING_SIDE = 960  # pixels; frames are scaled down to this, unless the object would get too small
_OBJECT_SIDE = 40
_PIN_EVERY_S = 0.5  # so that a correction changes only the frames near it
_TOLERANCE = 0.015  # of the object's size: how far the keyframes may stray from the track


@dataclass(frozen=True)
class Tracked:
    """The keyframes of one run, on the device's clock. `applied` puts them into the ROI as it is by then."""

    keyframes: tuple[Keyframe, ...]
    shown: tuple[float, float]
    hidden: tuple[float, float] | None
    """From where the object was lost, up to the next keyframe that a person placed."""
    last_time: float
    """The session time of the last frame tracked."""
    message: str

    def applied(self, roi: Roi) -> Roi:
        def superseded(keyframe: Keyframe) -> bool:
            spans = [self.shown, *([self.hidden] if self.hidden else [])]
            return keyframe.tracked and any(start <= keyframe.time < end for start, end in spans)

        kept = [keyframe for keyframe in roi.keyframes if not superseded(keyframe)]
        roi = replace(roi, keyframes=self.keyframes).with_keyframes(kept)
        roi = roi.showing(*self.shown)
        return roi.hiding(*self.hidden) if self.hidden else roi


def track_roi(
    session: Session,
    entry: RoiEntry,
    time: float,
    *,
    backwards: bool = False,
    until: float | None = None,
    progress: Progress = silent,
) -> Tracked:
    """Follow an ROI from a session time to `until`, a keyframe that a person placed, or the video's end."""
    from gazekin.core.methods import tracking

    source = session.study.get(VideoEntry, entry.parent)
    if source is None:
        raise GazekinError("Only an ROI on a video can be tracked.")
    video, clock, roi = session.video(source), session.clock_of(source), entry.roi
    times, ends = clock.to_device(video.times), clock.to_device(video.ends)
    first = video.index_at(time)
    if first is None:
        raise GazekinError("There is no frame at this moment. Go to one that shows the object.")
    placed = np.array([keyframe.time for keyframe in roi.keyframes if not keyframe.tracked])
    earlier = placed[placed < times[first] - 1e-6].max(initial=-FOREVER)
    later = placed[placed > times[first] + 1e-6].min(initial=FOREVER)
    numbers = _frames_to_track(video, times, first, earlier if backwards else later, until)

    points = roi.points_at(times[first])
    box = np.array([points.min(axis=0), points.max(axis=0)])
    side = max(float(np.sqrt(np.prod(box[1] - box[0]))), 1)
    scale = min(1, max(_WORKING_SIDE / max(video.size), _OBJECT_SIDE / side))
    try:
        frames = _frames(video, numbers, scale, f"Tracking {roi.name}", progress)
        track = tracking.track(frames, box * scale, round(PATIENCE_S * video.rate))
    except tracking.TooPlain as error:
        raise GazekinError(
            f"“{roi.name}” holds nothing to follow. Draw it so that it takes in the object's edges."
        ) from error

    done = numbers[: len(track.motions)]
    move = tracking.moved_points if roi.kind == "polygon" else tracking.moved_box
    shapes = move(points * scale, track.motions) / scale
    needed = tracking.needed_keyframes(times[done], shapes, max(0.5, _TOLERANCE * side))
    needed = np.union1d(needed, np.arange(0, len(done), max(1, round(_PIN_EVERY_S * video.rate))))
    keyframes = [Keyframe.of(times[done[row]], shapes[row], tracked=True) for row in needed]
    shown = float(times[done.min()]), float(ends[done.max()])
    hidden = (earlier, shown[0]) if backwards else (shown[1], later)
    if backwards and earlier > -FOREVER:
        hidden = float(ends[np.searchsorted(times, earlier - 1e-6)]), shown[0]
    return Tracked(
        tuple(sorted(keyframes, key=lambda keyframe: keyframe.time)),
        shown,
        (float(hidden[0]), float(hidden[1])) if track.lost and hidden[0] < hidden[1] else None,
        float(video.times[done[-1]]),
        _message(roi.name, int(done[-1]), len(done) - 1, int((~track.seen).sum()), track.lost),
    )


def _frames_to_track(
    video: Video, times: np.ndarray, first: int, barrier: float, until: float | None
) -> np.ndarray:
    """From `first` towards `barrier`, a time on the device's clock, stopping short of it."""
    step = 1 if barrier > times[first] else -1
    numbers = np.arange(first, len(video) if step > 0 else -1, step)
    wanted = step * (barrier - times[numbers]) > 1e-6
    if until is not None:
        wanted &= step * (until - video.times[numbers]) >= 0
    if wanted.sum() < 2:
        raise GazekinError("There are no frames to track in that direction.")
    return numbers[wanted]


def _frames(
    video: Video, numbers: np.ndarray, scale: float, text: str, progress: Progress
) -> Iterator[np.ndarray]:
    size = round(video.size[0] * scale), round(video.size[1] * scale)
    with video.copy() as own:
        for count, number in enumerate(numbers):
            progress(count / len(numbers), text)
            yield own.frame(number, size)


def _message(name: str, last: int, count: int, bridged: int, lost: bool) -> str:
    text = f"Tracked “{name}” over {count} frames, to frame {last}."
    if lost:
        text = (
            f"Lost “{name}” at frame {last}, and hid it from there. Place it where it shows again to go on."
        )
    return text + (f" In {bridged} frames it was covered or blurred, and is interpolated." if bridged else "")
