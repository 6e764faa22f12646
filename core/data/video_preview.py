"""A picture in time for the next repaint, when the exact frame would take too long to decode."""

from __future__ import annotations

import contextlib
import math
import time
from pathlib import Path

import numpy as np

from gazekin.core.data.video import Video
from gazekin.core.data.video_decoder import FrameUnreadable
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.errors import ReadError
from gazekin.core.progress import Progress, silent

BUDGET_S = 0.025
"""How long a picture may take while the mouse is moving."""

_PROXY_SIDE = 480
_PROXY_FRAMES = 40_000  # a longer video's proxy leaves frames out, which keeps it near 100 MB at most
_ALWAYS_AFFORDABLE = 3  # frames
_SMALL_CACHE = 8_000_000


def has_sparse_keyframes(video: Video) -> bool:
    """Whether a proxy would have many more pictures than the video has keyframes."""
    return 2 * len(video.keyframes) < min(len(video), _PROXY_FRAMES)


def proxy_frames(video: Video) -> np.ndarray:
    """The frames that a proxy holds. Keyframes alone are much quicker to gather, where they are enough."""
    numbers = np.arange(len(video)) if has_sparse_keyframes(video) else video.keyframes
    return numbers[:: math.ceil(len(numbers) / _PROXY_FRAMES)]


def build_proxy(video: Video, path: Path, progress: Progress = silent) -> None:
    """Write a small copy in which any frame is reached at once."""
    scale = min(1, _PROXY_SIDE / max(video.size))
    width, height = (max(2, round(side * scale / 2) * 2) for side in video.size)
    picture = np.zeros((height, width, 3), np.uint8)
    with (
        video.copy(_SMALL_CACHE) as source,
        VideoWriter(path, (width, height), quality=30, preset="ultrafast", keyframe_every=8) as writer,
    ):
        for number in proxy_frames(video).tolist():
            progress(number / len(video), video.paths[0].name)
            with contextlib.suppress(FrameUnreadable):
                picture = source.frame(number, (width, height))
            writer.write(picture)


class Previewer:
    """Reads frames for one viewer, and learns how fast this video decodes on this machine."""

    def __init__(self, video: Video, proxy_path: Path | None = None) -> None:
        self.video, self._proxy_path = video.copy(), proxy_path
        self._proxy: Video | None = None
        self._frame_cost_s = video.size[0] * video.size[1] * 2e-9
        self._last = -1
        self._proxy_frames = np.empty(0, int)

    def close(self) -> None:
        self.video.close()
        if self._proxy:
            self._proxy.close()

    def is_quick(self, number: int) -> bool:
        return self.video.cost(number) <= (_ALWAYS_AFFORDABLE if self._proxy else self._affordable())

    def _affordable(self) -> int:
        return max(_ALWAYS_AFFORDABLE, int(BUDGET_S / self._frame_cost_s))

    def exact(self, number: int, size: tuple[int, int]) -> np.ndarray:
        """BGRA bytes."""
        cost, started = self.video.cost(number), time.perf_counter()
        picture = self.video.frame(number, size, "bgra")
        if cost > _ALWAYS_AFFORDABLE:
            self._frame_cost_s += 0.3 * ((time.perf_counter() - started) / cost - self._frame_cost_s)
        self._last = number
        return picture

    def near(self, number: int, size: tuple[int, int]) -> tuple[int, np.ndarray]:
        """A frame at or shortly before this one: its number, and its BGRA bytes at any size."""
        if proxy := self._opened_proxy():
            row = _at_or_before(self._proxy_frames, number)
            with contextlib.suppress(ReadError, IndexError):  # the cache may be deleted at any time
                return int(self._proxy_frames[row]), proxy.frame(row, None, "bgra")
        key = int(self.video.keyframes[_at_or_before(self.video.keyframes, number)])
        reached = min(number, self._last + self._affordable()) if key <= self._last < number else key
        return reached, self.exact(reached, size)

    def _opened_proxy(self) -> Video | None:
        if self._proxy is None and self._proxy_path and self._proxy_path.is_file():
            try:
                self._proxy = Video(self._proxy_path, cache_bytes=_SMALL_CACHE)
                self._proxy_frames = proxy_frames(self.video)
            except ReadError:
                self._proxy_path = None
        return self._proxy


def _at_or_before(numbers: np.ndarray, number: int) -> int:
    return max(int(numbers.searchsorted(number, side="right")) - 1, 0)
