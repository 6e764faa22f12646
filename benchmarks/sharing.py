"""Exports, clips, packing and the report, beside what a lab's own script would use."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
from harness import Row, command_seconds, main, seconds

from gazekin.core.analyses.selection import Selection
from gazekin.core.data.geometry import Screen
from gazekin.core.data.recording import Recording, VideoSource
from gazekin.core.data.stream import Stream
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.demo import build_demo
from gazekin.core.sharing.export import export_data
from gazekin.core.sharing.pack import pack_study
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.study import Study

_SIZE, _FRAMES = (1280, 720), 150


def _gaze(duration_s: int, frame: str) -> Stream:
    """At 200 Hz, with a new fixation every 300 ms."""
    random, samples = np.random.default_rng(0), duration_s * 200
    targets = np.repeat(random.uniform(100, 700, (samples // 60 + 1, 2)), 60, axis=0)[:samples]
    xy = (targets + random.normal(0, 1, targets.shape)).astype(np.float32)
    return Stream("gaze", "gaze", np.arange(samples) / 200, xy, ("x", "y"), ("px", "px"), frame)


def _study(folder: Path, recording: Recording) -> Study:
    study = Study.create(folder)
    add_recordings(study, [recording])
    return study


def _data(scratch: Path, title: str, duration_s: int) -> Iterator[Row]:
    """Ours reads the study, verifies it and detects events each time. The peers only write the finished table."""
    import pandas as pd
    import polars as pl

    gaze, screen = _gaze(duration_s, "screen"), Screen(1280, 800, 400, 250, 600)
    study = _study(scratch / title, Recording("session", scratch, "generated", (gaze,), screen=screen))
    selection = Selection(tuple(study.sessions))

    def export(format: str) -> None:
        study.memo.clear()
        export_data(selection, scratch / f"{title}.{format}", format, overwrite=True)

    ours = seconds(lambda: export("csv"), 2)
    table = pd.read_csv(scratch / f"{title}.csv/session/gaze.csv")
    columns = {name: table[name].to_numpy() for name in table}
    theirs = seconds(lambda: table.to_csv(scratch / "pandas.csv", index=False), 1)
    yield Row(
        f"Export {title} at 200 Hz as CSV, with events", ours, peer="pandas, samples only", theirs=theirs
    )
    theirs = seconds(lambda: pl.DataFrame(columns).write_csv(scratch / "polars.csv"))
    yield Row(
        f"Export {title} at 200 Hz as CSV, with events", ours, peer="polars, samples only", theirs=theirs
    )
    for format in ("hdf5", "bids"):
        taken = seconds(lambda format=format: export(format), 1)  # type: ignore[misc]
        yield Row(f"Export {title} at 200 Hz as {format.upper()}, with events", taken)


def _plain_clip(source: Path, target: Path, gaze: Stream) -> None:
    """Decode, draw a ring, and encode with the same settings."""
    import av
    import cv2

    with av.open(source) as reading, av.open(target, "w") as writing:
        stream = writing.add_stream("libx264", 30, {"crf": "20", "preset": "veryfast", "g": "30"})
        stream.width, stream.height = _SIZE
        for frame in reading.decode(video=0):
            pixels = frame.to_ndarray(format="bgr24")
            cv2.circle(pixels, gaze.values[round(frame.time * 200)].astype(int).tolist(), 20, (0, 0, 255), 3)
            writing.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="bgr24")))
        writing.mux(stream.encode(None))


def _clip(scratch: Path) -> Row:
    import cv2

    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from gazekin.app.commands.window import start_qt
    from gazekin.widgets.sharing.clip_writing import export_clips

    start_qt("dark")
    source, gaze = scratch / "ego.mp4", _gaze(_FRAMES // 30, "camera")
    scene = cv2.resize(np.random.default_rng(0).integers(0, 256, (45, 80, 3), np.uint8), _SIZE)
    with VideoWriter(source, _SIZE) as writer:
        for number in range(_FRAMES):
            writer.write(np.roll(scene, 4 * number, axis=1))
    videos = (VideoSource("egovideo", "ego", (source,)),)
    selection = Selection(
        tuple(_study(scratch / "filmed", Recording("s", scratch, "generated", (gaze,), videos)).sessions)
    )
    ours = seconds(lambda: export_clips(selection, scratch / "ours.mp4", overwrite=True), 2)
    theirs = seconds(lambda: _plain_clip(source, scratch / "theirs.mp4", gaze), 2)
    return Row("Export a 5 s clip at 720p with gaze", ours, peer="PyAV and OpenCV", theirs=theirs)


def measure(scratch: Path) -> Iterator[Row]:
    yield from _data(scratch, "12 min", 720)
    yield from _data(scratch, "2 h", 7200)
    yield _clip(scratch)
    demo, numbers = build_demo(scratch / "demo", small=True), count()
    yield Row("Pack the small demo", seconds(lambda: pack_study(demo, scratch / f"pack {next(numbers)}")))
    words = ("report", demo.path, "--out", scratch / "report.html", "--overwrite")
    yield Row("gazekin report on the small demo", command_seconds(*words, repeats=1))


if __name__ == "__main__":
    main(measure)
