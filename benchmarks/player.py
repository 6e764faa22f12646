"""Pictures a second in the player, while playing and while scrubbing, and memory through playback."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
from harness import Row, main
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication
from video import footage

from gazekin.core.data.geometry import Lens
from gazekin.core.data.recording import Recording, VideoSource
from gazekin.core.data.stream import Stream
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.study import Study
from gazekin.widgets.document import Document
from gazekin.widgets.player.pane import PlayerPane

FRAME_MS = 1000 / 29  # 30 frames/s, less one for the edges of the count


def ms_per_picture(pane: PlayerPane, seconds: float, move: Callable[[], None] | None = None) -> float:
    """For the slowest video, not counting repeats. `move` is called as often as a mouse reports."""
    shown: list[list[int | None]] = [[] for _ in pane.videos]
    links = [
        view.shown.connect(lambda view=view, numbers=numbers: numbers.append(view.number))
        for view, numbers in zip(pane.videos, shown, strict=True)
    ]
    mouse, loop = QTimer(interval=12), QEventLoop()
    if move:
        mouse.timeout.connect(move)
        mouse.start()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    started = time.perf_counter()
    loop.exec()
    taken = time.perf_counter() - started
    mouse.stop()
    for view, link in zip(pane.videos, links, strict=True):
        view.shown.disconnect(link)
    different = [len(list(groupby(numbers))) for numbers in shown]
    return 1000 * taken / max(min(different), 1)


def repeated(source: Path, path: Path, times: int) -> Path:
    """A long video made by copying a short one's packets."""
    import av

    with av.open(str(source)) as short, av.open(str(path), "w") as long:
        stream = long.add_stream_from_template(short.streams.video[0])
        length = short.streams.video[0].duration
        for turn in range(times):
            short.seek(0)
            for packet in short.demux(video=0):
                if packet.size:
                    packet.pts, packet.dts = packet.pts + turn * length, packet.dts + turn * length
                    packet.stream = stream
                    long.mux(packet)
    return path


def session_of(study: Study, name: str, seconds: float, *videos: VideoSource) -> None:
    times = np.arange(0, seconds, 1 / 200)
    places = np.random.default_rng(0).uniform(300, 900, (len(times) // 60 + 1, 2))
    values = np.repeat(places, 60, axis=0)[: len(times)].astype(np.float32)
    gaze = Stream("gaze", "gaze", times, values, ("x", "y"), ("px", "px"), "camera")
    lens = Lens.pinhole(1920, 1080, 90)
    add_recordings(study, [Recording(name, videos[0].paths[0], "benchmark", (gaze,), videos, lens=lens)])


def measure(scratch: Path) -> Iterator[Row]:
    if not os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    study = Study.create(scratch / "study")
    ego = VideoSource("ego", "ego", (footage(scratch / "ego.mp4", 300, 150),))
    scene = VideoSource("scene", "scene", (footage(scratch / "scene.mp4", 300, 30, (1280, 960)),))
    session_of(study, "two videos", 10, ego, scene)
    part = repeated(footage(scratch / "short.mp4", 60, 60, sway=0, grain=50), scratch / "part.mp4", 900)
    session_of(study, "eight hours", 8 * 3600, VideoSource("ego", "ego", (part,) * 16))
    document = Document(study)
    clock, pane = document.clock, PlayerPane(document)
    pane.resize(1000, 480)
    pane.show()
    document.jobs.wait()

    def playing(task: str) -> Row:
        clock.seek(0)
        clock.play()
        row = Row(task, ms_per_picture(pane, 4), "ms", at_most=FRAME_MS)
        clock.pause()
        return row

    def scrubbing(task: str) -> Row:
        """The mouse goes from one end of the bar to the other, and back, in three seconds."""
        started = time.perf_counter()
        taken = ms_per_picture(
            pane, 3, lambda: clock.seek(clock.span[1] * (1 - abs(1 - (time.perf_counter() - started) / 1.5)))
        )
        return Row(task, taken, "ms", at_most=FRAME_MS)

    yield playing("Player: a frame of 1080p and 1280 × 960 video at 30 frames/s, with overlays")
    pane.layers["saliency"].setChecked(True)
    yield playing("Player: the same with live saliency")
    pane.layers["saliency"].setChecked(False)
    yield scrubbing("Player: a picture while scrubbing both videos, as their proxies are built")
    document.jobs.wait()
    yield scrubbing("Player: a picture while scrubbing both videos, with proxies")
    document.show_session(study.session("eight hours"))
    document.jobs.wait()
    yield scrubbing("Player: a picture while scrubbing 8 hours of 1080p")
    yield playing("Player: a frame of 8 hours of 1080p at 30 frames/s")
    if sys.platform == "linux":
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        yield Row("Player: memory after all of that", resident / 1e6, "MB", at_most=1000)
    pane.shut_down()
    document.close()
    study.close()
    application.quit()


if __name__ == "__main__":
    main(measure)
