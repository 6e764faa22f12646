"""One video, following the clock."""

from __future__ import annotations

import time as wall
from collections import deque
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from PySide6.QtCore import Signal

from gazekin.core.data.video import Video
from gazekin.core.data.video_preview import BUDGET_S, build_proxy, has_sparse_keyframes
from gazekin.core.errors import GazekinError
from gazekin.core.progress import Progress
from gazekin.core.store.entries import VideoEntry
from gazekin.widgets.document import Document
from gazekin.widgets.player.canvas import Canvas, as_image
from gazekin.widgets.player.feed import Delivery, FrameFeed, Request
from gazekin.widgets.player.heat import saliency_image
from gazekin.widgets.player.picture_view import PictureView, Source

_SCRUBBING_S = 0.25  # seeks closer together than this come from a drag
_LATE_PREVIEWS = 8  # in a row, before even keyframes count as too slow
_STEP_S = 0.05
_FAST_RATE = 2.0
_HELD_S = 0.25  # the last frame stays on show if the session ends this soon after it


class VideoView(PictureView):
    """`number` is the frame on show, or None in a gap."""

    shown = Signal()

    def __init__(self, document: Document, entry: VideoEntry, video: Video) -> None:
        super().__init__()
        self.entry, self.video, self.name = entry, video, entry.name
        self.source, self.picture_size = Source(entry), video.size
        self.number: int | None = None
        self.saliency_model = ""
        self._document = document
        self._wanted: Request | None = None
        self._delivery: Delivery | None = None
        self._seeks: deque[tuple[float, float]] = deque(maxlen=4)  # when, and to what session time
        name = f"{entry.parts[0].fingerprint}-{len(video)}.mp4"
        self._proxy_path = document.study.path / "cache" / "proxies" / name
        self._proxy_considered, self._late = False, 0
        self._feed = FrameFeed(video, self._proxy_path, self)
        self._feed.delivered.connect(self._take)
        document.clock.jumped.connect(self._note_seek)
        self.rescaled.connect(self._refresh)

    def shut_down(self) -> None:
        self._wanted = None
        self._feed.stop()

    def busy(self) -> bool:
        """Whether the exact frame has yet to arrive."""
        had = self._delivery
        return self._wanted is not None and (
            had is None or had.preview or _plain(had.request) != self._wanted
        )

    def retime(self, video: Video) -> None:
        """The same frames at other times, after a sync."""
        self.video = video
        if self.number is not None:
            self.time = float(video.times[self.number])

    def show_time(self, time: float) -> None:
        number, end = self.video.index_at(time), self.video.ends[-1]
        if end - 1e-6 <= time and self._document.clock.span[1] < end + _HELD_S:
            number = len(self.video) - 1
        if number is None:
            self._show_gap(time)
            return
        scale = min(1.0, self.scale * self.devicePixelRatioF())
        width, height = (max(2, round(side * scale)) for side in self.video.size)
        request = Request(number, (width, height), self.saliency_model)
        if request != self._wanted:
            self._wanted = request
            self._feed.request(replace(request, hurried=self._hurried()))

    def draw_saliency(self, canvas: Canvas, time: float) -> None:
        if self._delivery and self._delivery.saliency is not None:
            image = saliency_image(self._delivery.saliency, self._delivery.request.saliency)
            canvas.painter.drawImage(canvas.picture_rect, image)

    def _hurried(self) -> bool:
        """Playing fast, or being dragged. A held arrow key moves by single frames, and gets each exactly."""
        clock, step = self._document.clock, max(1.5 / self.video.rate, _STEP_S)
        recent = [time for when, time in self._seeks if wall.monotonic() - when < _SCRUBBING_S]
        dragged = sum(abs(second - first) > step for first, second in pairwise(recent)) > 1
        return dragged or (clock.playing and clock.rate > _FAST_RATE)

    def _note_seek(self, time: float) -> None:
        self._seeks.append((wall.monotonic(), time))

    def _refresh(self) -> None:
        if self._wanted:
            self.show_time(self._document.clock.time)

    def _show_gap(self, time: float) -> None:
        times, ends = self.video.times, self.video.ends
        self._wanted = self._delivery = self.number = self.image = None
        self.time, self.caption = time, f"no frame  ·  {self.name}"
        if time < times[0]:
            self.message = f"The video starts at {times[0]:.2f} s"
        elif time >= times[-1]:
            self.message = f"The video ended at {ends[-1]:.2f} s"
        else:
            following = int(times.searchsorted(time))
            self.message = f"Gap in the video, {ends[following - 1]:.2f} s to {times[following]:.2f} s"
        self.update()

    def _take(self, delivery: Delivery) -> None:
        if self._wanted is None:
            return
        self._delivery, self.number, self.message = delivery, delivery.number, delivery.problem
        self.image = None if delivery.pixels is None else as_image(delivery.pixels)
        self.time = float(self.video.times[delivery.number])
        self.caption = f"frame {delivery.number} / {len(self.video) - 1}  ·  {self.name}"
        self.update()
        self.shown.emit()
        if delivery.preview and not self._proxy_considered:
            self._late = self._late + 1 if delivery.seconds > 1.3 * BUDGET_S else 0
            if self._late > _LATE_PREVIEWS or has_sparse_keyframes(self.video):
                self._proxy_considered = True
                self._start_proxy()

    def _start_proxy(self) -> None:
        """Scrubbing has outrun the decoder. Without a proxy it still works, so a failure is not reported."""
        video, path, study, jobs = self.video, self._proxy_path, self._document.study, self._document.jobs

        def build(progress: Progress) -> None:
            with suppress(OSError, GazekinError):
                build_proxy(video, study.cache_folder("proxies") / path.name, progress)

        if not path.exists() and not any(job.key == path for job in jobs.running):
            jobs.start("Preparing for smooth scrubbing", build, key=path)


def _plain(request: Request) -> Request:
    return replace(request, hurried=False)
