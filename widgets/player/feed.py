"""Decodes one video on its own thread, always for the newest request only."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, Signal

from gazekin.core.data.video import Video
from gazekin.core.data.video_preview import Previewer
from gazekin.core.errors import GazekinError
from gazekin.widgets.player.heat import frame_saliency

_SETTLE_S = 0.09  # how long the mouse must rest before a preview gives way to the exact frame
_MOTION_FRAMES = 4  # the furthest back that a frame may lie and still show motion to the saliency model


@dataclass(frozen=True)
class Request:
    number: int
    size: tuple[int, int]
    saliency: str = ""
    """The model whose map is wanted with the frame, if any."""
    hurried: bool = False
    """More requests are coming fast, so a frame nearby will do at first."""


@dataclass(frozen=True, eq=False)
class Delivery:
    request: Request
    number: int
    pixels: np.ndarray | None = None
    """BGRA bytes. None when there is a `problem`."""
    saliency: np.ndarray | None = None
    preview: bool = False
    problem: str = ""
    seconds: float = 0.0
    """How long a preview took."""


class FrameFeed(QObject):
    delivered = Signal(Delivery)

    def __init__(self, video: Video, proxy_path: Path | None, parent: QObject) -> None:
        super().__init__(parent)
        self._reader = Previewer(video, proxy_path)
        self._wanted: Request | None = None
        self._stopping = False
        self._last: Delivery | None = None
        self._wake = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="video", daemon=True)
        self._thread.start()

    def request(self, request: Request) -> None:
        with self._wake:
            self._wanted = request
            self._wake.notify()

    def stop(self) -> None:
        with self._wake:
            self._stopping = True
            self._wake.notify()
        self._thread.join()

    def _run(self) -> None:
        unsettled: Request | None = None
        while True:
            with self._wake:
                self._wake.wait_for(lambda: self._wanted or self._stopping, _SETTLE_S if unsettled else None)
                request, self._wanted = self._wanted or unsettled, None
            if self._stopping or request is None:
                break
            try:
                delivery = self._decoded(request)
            except GazekinError as error:
                delivery = Delivery(request, request.number, problem=str(error))
            unsettled = replace(request, hurried=False) if delivery.preview else None
            self._last = delivery
            self.delivered.emit(delivery)
        self._reader.close()

    def _decoded(self, request: Request) -> Delivery:
        if request.hurried and not self._reader.is_quick(request.number):
            started = time.perf_counter()
            number, pixels = self._reader.near(request.number, request.size)
            return Delivery(request, number, pixels, preview=True, seconds=time.perf_counter() - started)
        pixels = self._reader.exact(request.number, request.size)
        saliency = self._saliency(request, pixels) if request.saliency else None
        return Delivery(request, request.number, pixels, saliency)

    def _saliency(self, request: Request, pixels: np.ndarray) -> np.ndarray:
        last = self._last
        just_before = last is not None and 0 < request.number - last.number <= _MOTION_FRAMES
        return frame_saliency(pixels, last.pixels if last and just_before else None, request.saliency)
