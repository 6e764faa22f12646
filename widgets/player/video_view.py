"""One video, following the clock."""

from __future__ import annotations

import time as wall
from contextlib import suppress
from dataclasses import replace

from PySide6.QtCore import Signal

from gazekin.core.data.video import Video
from gazekin.core.data.video_preview import build_proxy, proxy_helps
from gazekin.core.errors import GazekinError
from gazekin.core.progress import Progress
from gazekin.core.store.entries import VideoEntry
from gazekin.widgets.document import Document
from gazekin.widgets.player.canvas import Canvas, as_image
from gazekin.widgets.player.feed import Delivery, FrameFeed, Request
from gazekin.widgets.player.heat import heat_image
from gazekin.widgets.player.picture_view import PictureView, Source

_SCRUBBING_S = 0.25  # seeks closer together than this come from a drag
_FAST_RATE = 2.0


class VideoView(PictureView):
    """`number` is the frame on show, or None in a gap."""

    shown = Signal()

    def __init__(self, document: Document, entry: VideoEntry, video: Video) -> None:
        super().__init__()
        self.entry, self.video, self.name = entry, video, entry.name
        self.source, self.picture_size = Source(entry), video.size
        self.number: int | None = None
        self.with_saliency = False
        self._document = document
        self._wanted: Request | None = None
        self._delivery: Delivery | None = None
        self._seeks = (0.0, 0.0)
        name = f"{entry.parts[0].fingerprint}-{len(video)}.mp4"
        self._proxy_path = document.study.path / "cache" / "proxies" / name
        self._proxy_considered = False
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
        number = self.video.index_at(time)
        if number is None:
            self._show_gap(time)
            return
        scale = min(1.0, self.scale * self.devicePixelRatioF())
        width, height = (max(2, round(side * scale)) for side in self.video.size)
        request, before = Request(number, (width, height), self.with_saliency), self._wanted
        if request != before:
            self._wanted = request
            stepping = before is not None and abs(number - before.number) <= 2
            self._feed.request(replace(request, hurried=self._hurried() and not stepping))

    def draw_saliency(self, canvas: Canvas, time: float) -> None:
        if self._delivery and self._delivery.saliency is not None:
            canvas.painter.drawImage(canvas.picture_rect, heat_image(self._delivery.saliency))

    def _hurried(self) -> bool:
        clock = self._document.clock
        return wall.monotonic() - self._seeks[0] < _SCRUBBING_S or (clock.playing and clock.rate > _FAST_RATE)

    def _note_seek(self) -> None:
        self._seeks = self._seeks[1], wall.monotonic()

    def _refresh(self) -> None:
        if self._wanted:
            self.show_time(self._document.clock.time)

    def _show_gap(self, time: float) -> None:
        times, ends = self.video.times, self.video.ends
        self._wanted = self._delivery = self.number = self.image = None
        self.time, self.caption = time, f"{self.name}  ·  no frame"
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
        self.caption = f"{self.name}  ·  frame {delivery.number} / {len(self.video) - 1}"
        self.update()
        self.shown.emit()
        if delivery.preview and not self._proxy_considered:
            self._proxy_considered = True
            self._start_proxy()

    def _start_proxy(self) -> None:
        """Scrubbing has outrun the decoder. Without a proxy it still works, so a failure is not reported."""
        video, path, study, jobs = self.video, self._proxy_path, self._document.study, self._document.jobs

        def build(progress: Progress) -> None:
            with suppress(OSError, GazekinError):
                build_proxy(video, study.cache_folder("proxies") / path.name, progress)

        if proxy_helps(video) and not path.exists() and not any(job.key == path for job in jobs.running):
            jobs.start("Preparing for smooth scrubbing", build, key=path)


def _plain(request: Request) -> Request:
    return replace(request, hurried=False)
