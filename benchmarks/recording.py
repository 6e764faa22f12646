"""Records gaze at 1000 Hz, a suit at 240 Hz and two gloves over LSL, in the window with its live view on.

The senders run in another process. `--seconds 600` is the full soak.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from harness import Row, main

from gazekin.core.data.geometry import Lens
from gazekin.core.data.skeleton import Skeleton
from gazekin.core.data.stream import Stream
from gazekin.core.recording import lsl
from gazekin.core.recording.source import Chunk, describe, host_time

WARM_UP_S = 25.0
"""By then the live view's window is full."""
RATES = {"gaze": 1000, "suit": 240, "left glove": 90, "right glove": 140}
JOINTS = 23
SUIT = Skeleton(
    (*(f"joint {n}" for n in range(JOINTS - 1)), "Head"),
    tuple(range(-1, JOINTS - 1)),
    ((0.0, 0.0, 0.07),) * JOINTS,
)


def samples(name: str, numbers: np.ndarray) -> Stream:
    """The same numbers always give the same values, so that what was stored can be checked one by one."""
    times = numbers / RATES[name]
    if name == "gaze":
        looks = np.floor(times / 0.3)[:, None]
        xy = 400 + 250 * np.sin(looks * (1.7, 2.9)) + 0.7 * np.sin(numbers[:, None] * (0.9, 1.3))
        return Stream(name, "gaze", times, xy.astype(np.float32), ("x", "y"), ("px", "px"), "camera")
    if name == "suit":
        halves = 0.02 * np.sin(times[:, None] + np.arange(JOINTS))
        turns = np.stack([0 * halves, np.sin(halves), 0 * halves, np.cos(halves)], axis=-1)
        values = SUIT.pack(turns, np.sin(times)[:, None, None] * np.array([0.5, 0.2, 0.0]))
        return Stream(name, "skeleton", times, values, SUIT.channels, SUIT.units, "world", SUIT)
    count = 22 if name == "left glove" else 18
    values = np.round(128 + 60 * np.sin(times[:, None] + np.arange(count))).astype(np.float32)
    return Stream(name, "hand", times, values, tuple(f"sensor {n}" for n in range(count)), ("",) * count)


def send(seconds: float) -> None:
    lens = Lens.pinhole(800, 800, 90)
    outlets = {
        name: lsl.Outlet(name, replace(describe(samples(name, np.arange(9)), lens), replays="a benchmark"))
        for name in RATES
    }
    print("ready", flush=True)
    if not sys.stdin.readline():
        return
    began, sent, elapsed = host_time(), dict.fromkeys(RATES, 0), 0.0
    while elapsed < seconds:
        time.sleep(0.01)
        elapsed = min(host_time() - began, seconds)
        for name, outlet in outlets.items():
            if (due := int(elapsed * RATES[name])) > sent[name]:
                stream = samples(name, np.arange(sent[name], due))
                outlet.send(Chunk(began + stream.times, stream.values))
                sent[name] = due
    sys.stdin.read()


def wait(seconds: float, until: Callable[[], bool] = lambda: False) -> None:
    from PySide6.QtCore import QEventLoop, QTimer

    deadline = host_time() + seconds
    while host_time() < deadline and not until():
        loop = QEventLoop()
        QTimer.singleShot(100, loop.quit)
        loop.exec()


def measure(seconds: float, scratch: Path) -> Iterator[Row]:
    import psutil

    from gazekin.app.commands.window import start_qt

    lsl.confine(scratch)
    start_qt(needs_screen=False)
    from gazekin.app.window import MainWindow
    from gazekin.core.store.study import Study

    window = MainWindow(Study.create(scratch / "study"), "Record")
    window.resize(1366, 768)
    window.show()
    pane, process = window.docks.reveal("record"), psutil.Process()
    command = [sys.executable, __file__, "--send", "--seconds", str(seconds)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as sender:
        sender.stdout.readline()
        pane.sources.search.click()
        window.settle()
        for row in pane.sources.rows:
            row.tick.setChecked(isinstance(row.found, lsl.Offer))
        pane.button.click()
        wait(30, lambda: pane.conductor.state == "recording")
        print(file=sender.stdin, flush=True)
        began, cpu, memory = host_time(), time.process_time(), []
        wait(min(WARM_UP_S, seconds / 2))
        while host_time() < began + seconds + 0.7:
            memory.append(process.memory_info().rss / 1e6)
            wait(0.25)
        busy, stopped = (time.process_time() - cpu) / (host_time() - began), host_time()
        pane.button.click()
        wait(120, lambda: pane.conductor.state == "idle")
        storing = host_time() - stopped
    session, wrong = window.document.session, 0
    for name, rate in RATES.items():
        sent, stored = samples(name, np.arange(int(seconds * rate))), session.streams[name]
        wrong += abs(len(sent) - len(stored)) or int(
            (abs(sent.values - stored.values) > 1e-3).any(axis=1).sum()
        )
    first, *_, last = (float(np.median(part)) for part in np.array_split(memory, 5))
    window.close()
    total = sum(int(seconds * rate) for rate in RATES.values())
    yield Row(
        f"Record {seconds:g} s live: samples lost or changed, of {total:,}", wrong, "samples", at_most=0
    )
    yield Row(
        f"Record {seconds:g} s live: growth of memory, from {first:.0f} MB", last - first, "MB", at_most=20
    )
    yield Row(f"Record {seconds:g} s live: CPU, with the live view on", busy, "cores", at_most=1)
    yield Row(f"Record {seconds:g} s live: from Stop to the session on show", storing)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=45.0, help="how long to record")
    parser.add_argument("--send", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    send(options.seconds) if options.send else main(partial(measure, options.seconds))
