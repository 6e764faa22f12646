"""The whole window: starting, playing, and studies and sessions far larger than usual. Run it under Xvfb."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import psutil
from harness import Row, command_seconds, main, seconds
from player import FRAME_MS, ms_per_picture, repeated
from PySide6.QtWidgets import QApplication
from video import footage

import gazekin
from gazekin.app.commands.window import start_qt
from gazekin.app.window import MainWindow
from gazekin.core.data.geometry import Lens
from gazekin.core.data.recording import Recording, VideoSource
from gazekin.core.data.stream import Stream
from gazekin.core.store.adding import add_recordings

START = """
import sys
from gazekin.app.commands.window import start_qt
application = start_qt()
from gazekin.app.window import MainWindow
from gazekin import open_study
window = MainWindow(open_study(sys.argv[1]))
window.show()
while not window.windowHandle().isExposed():
    application.processEvents()
window.repaint()
print(flush=True)
while window.docks.filling:
    application.processEvents()
print(flush=True)
window.close()
"""


def start_times(study: Path) -> tuple[float, float]:
    """From starting the process until the window is painted, and until every pane is in it."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", START, study], stdout=subprocess.PIPE) as child:
        shown, filled = (time.perf_counter() - started for _ in child.stdout)
    return shown, filled


def gaze(duration: float, seed: int) -> Stream:
    chance, times = np.random.default_rng(seed), np.arange(0, duration, 1 / 200)
    places = np.repeat(chance.uniform(300, 900, (len(times) // 60 + 1, 2)), 60, axis=0)[: len(times)]
    values = (places + chance.normal(0, 1, places.shape)).astype(np.float32)
    return Stream("gaze", "gaze", times, values, ("x", "y"), ("px", "px"), "camera")


def angles(duration: float) -> Stream:
    times = np.arange(0, duration, 1 / 60)
    values = 30 * np.sin(times.astype(np.float32)[:, None] * np.linspace(0.1, 3, 91, dtype=np.float32))
    return Stream("body", "body", times, values, tuple(f"joint{n}_deg" for n in range(91)), ("deg",) * 91)


def make_studies(scratch: Path) -> None:
    """In a process of its own, so that the window's memory is measured alone."""
    lens = Lens.pinhole(1920, 1080, 90)

    def recording(name: str, *streams: Stream, videos: tuple[VideoSource, ...] = ()) -> Recording:
        return Recording(name, scratch, "generated", streams, videos, lens=lens, simulated=True)

    for count in (100, 1000):
        sessions = [recording(f"s{number}", gaze(10, number)) for number in range(count)]
        add_recordings(gazekin.Study.create(scratch / str(count)), sessions)
    part = repeated(footage(scratch / "short.mp4", 60, 60, sway=0, grain=50), scratch / "part.mp4", 900)
    long = recording(
        "8 hours", gaze(8 * 3600, 0), angles(8 * 3600), videos=(VideoSource("ego", "ego", (part,) * 16),)
    )
    demo = gazekin.build_demo(scratch / "demo", small=True)
    body = demo.sessions[0].streams_of("skeleton")[0]
    ego = VideoSource("ego", "ego", (footage(scratch / "ego.mp4", 300, 150),))
    scene = VideoSource("scene", "scene", (footage(scratch / "scene.mp4", 300, 30, (1280, 960)),))
    add_recordings(demo, [recording("two videos", gaze(10, 1), body, videos=(ego, scene)), long])


def until_painted(window: MainWindow, change: Callable[[], object]) -> float:
    def work() -> None:
        change()
        while any(view.number is None for view in window.docks.pane("player").videos):
            QApplication.processEvents()
        window.repaint()

    taken = seconds(work, 1)
    window.settle()
    return taken


def measure(scratch: Path) -> Iterator[Row]:
    subprocess.run([sys.executable, __file__, scratch], check=True)
    shown, filled = min(start_times(scratch / "demo") for _ in range(3))
    yield Row("Window: up", shown, at_most=1)
    yield Row("Window: up, with every pane filled", filled)

    start_qt()
    demo = gazekin.open_study(scratch / "demo")
    window = MainWindow(demo)
    window.show()
    window.settle()
    document, player = window.document, window.docks.pane("player")
    document.show_session(demo.session("two videos"))
    window.settle()
    document.clock.play()
    task = "Window: a frame of two videos (one 1080p), with 3D and plots"
    yield Row(task, ms_per_picture(player, 5), "ms", at_most=FRAME_MS)

    opening = until_painted(window, lambda: document.show_session(demo.session("8 hours")))
    yield Row("Window: open a session of 8 hours with 200 Hz gaze, 91 angles and video", opening, at_most=0.5)
    started = time.perf_counter()
    scrub = ms_per_picture(player, 3, lambda: document.clock.seek((time.perf_counter() - started) * 9000))
    yield Row("Window: a picture while scrubbing that session", scrub, "ms", at_most=FRAME_MS)
    document.clock.seek(100)
    document.clock.set_rate(8)
    document.clock.play()
    ms_per_picture(player, 5)
    yield Row(
        "Window: memory while playing that session",
        psutil.Process().memory_info().rss / 1e6,
        "MB",
        at_most=1000,
    )

    for count in (100, 1000):
        listing = until_painted(
            window, lambda count=count: document.open(gazekin.open_study(scratch / str(count)))
        )
        yield Row(f"Window: open and list a study of {count:,} sessions", listing, at_most=0.3)
    window.close()
    for count in (100, 1000):
        flags = "--out", scratch / f"out{count}", "--figures"
        taken = command_seconds("run", "events", scratch / str(count), *flags, repeats=1)
        yield Row(f"Command line: events of {count:,} sessions of 10 s", taken)


if __name__ == "__main__":
    make_studies(Path(sys.argv[1])) if sys.argv[1:] else main(measure)
