"""Between the time that a media player shows and the time at which the frames were captured."""

from __future__ import annotations

from bisect import bisect_left

import numpy as np

from gazekin.core.data.video import Video
from gazekin.core.data.video_times import end_times

_RESOLUTION_S = 0.001
"""Of the coarsest annotation formats, whose times are rounded up to it."""


class PlayerClock:
    """Frame by frame, and at the same speed beyond the ends. Capture time is the clock of `video.times`.

    The player shows the parts one after another, or with `part` that file alone.
    """

    def __init__(self, video: Video, part: int | None = None) -> None:
        frames = slice(None) if part is None else frames_of(video, part)
        shown, captured = video.player_times[frames], video.times[frames]
        shown = shown - shown[0] if part else shown
        shown_until, captured_until = end_times(shown), video.ends[frames]
        self.duration_s = float(shown_until[-1])
        self._shown, self._captured = (
            np.column_stack(pair).ravel() for pair in ((shown, shown_until), (captured, captured_until))
        )
        skipped = np.flatnonzero((shown_until[:-1] == shown[1:]) & (captured_until[:-1] < captured[1:]))
        self._cuts = np.r_[-np.inf, shown[skipped + 1]]
        """Where the player jumps over a gap in the capture."""
        self._before_cuts = np.r_[np.nan, captured_until[skipped]]

    def to_player(self, times: np.ndarray) -> np.ndarray:
        return _follow(times, self._captured, self._shown)

    def to_capture(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Intervals.

        One that ends at a jump ends before the gap, and one that starts there starts after it.
        """
        first, last = (_follow(times, self._shown, self._captured) for times in (starts, ends))
        cut = np.searchsorted(self._cuts, ends + 1e-9) - 1
        at_cut = (ends - self._cuts[cut] < _RESOLUTION_S) & (starts < self._cuts[cut])
        return first, np.where(at_cut, self._before_cuts[cut], last)


def frames_of(video: Video, part: int) -> slice:
    """The numbers of one file's frames."""

    def part_of(frame: int) -> int:
        return video.locate(frame)[0]

    return slice(*(bisect_left(range(len(video)), number, key=part_of) for number in (part, part + 1)))


def _follow(times: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Where `source` repeats a time, the later of its targets holds."""
    inside = np.clip(times, source[0], source[-1])
    before = np.clip(np.searchsorted(source, inside + 1e-9, side="right") - 1, 0, len(source) - 2)
    span = source[before + 1] - source[before]
    share = np.maximum(inside - source[before], 0) / np.where(span > 0, span, np.inf)
    return target[before] + share * (target[before + 1] - target[before]) + (times - inside)
