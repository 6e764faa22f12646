"""Seeking and stepping in 1080p H.264, beside OpenCV; and tracking and mapping against the time they cover."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from harness import Row, main, real_data, seconds

from gazekin.core.analyses.reference_mapping import map_to_reference
from gazekin.core.analyses.roi_tracking import track_roi
from gazekin.core.data.recording import Recording, VideoSource
from gazekin.core.data.roi import Roi
from gazekin.core.data.video import Video
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.store.adding import add_recordings, add_stimulus
from gazekin.core.store.entries import VideoEntry
from gazekin.core.store.rois import add_roi
from gazekin.core.store.study import Study


def footage(
    path: Path,
    frames: int,
    keyframe_every: int,
    size: tuple[int, int] = (1920, 1080),
    sway: float = 1,
    grain: int = 12,
) -> Path:
    """A camera swaying over a textured wall."""
    noise = np.random.default_rng(1).integers(0, 255, (size[1] // grain, size[0] // grain, 3), np.uint8)
    wall = cv2.resize(noise, (size[0] + 400, size[1] + 200), interpolation=cv2.INTER_CUBIC)
    with VideoWriter(path, size, preset="superfast", quality=24, keyframe_every=keyframe_every) as writer:
        for number in range(frames):
            left, top = (
                int(200 + 190 * sway * np.sin(number / 31)),
                int(100 + 90 * sway * np.sin(number / 17)),
            )
            writer.write(wall[top : top + size[1], left : left + size[0]])
    return path


def against_opencv(task: str, path: Path, route: list[int], times_faster: float) -> Row:
    """Both deliver full-size RGB, and both start with their file open at the route's first frame."""
    capture = cv2.VideoCapture(str(path))

    def opencv(numbers: list[int]) -> None:
        for number in numbers:
            capture.set(cv2.CAP_PROP_POS_FRAMES, number)
            cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2RGB)

    with Video(path) as video:
        video.frame(route[0])
        ours = seconds(lambda: [video.frame(number).shape for number in route[1:]], 1) / len(route[1:])
    opencv(route[:1])
    sample = route[1 :: 1 if times_faster == 2 else 8]
    theirs = seconds(lambda: opencv(sample), 1) / len(sample)
    return Row(task, ours * 1000, "ms", "OpenCV", theirs * 1000, times_faster=times_faster)


def on_real_video(scratch: Path, wearable: Path) -> Iterator[Row]:
    study = Study.create(scratch / "study")
    paths = wearable / "glasses3_clip/scenevideo.mp4", wearable / "painting_reference/worldCamera.mp4"
    recordings = [Recording(p.stem, p, "Video", videos=(VideoSource("ego", "ego", (p,)),)) for p in paths]
    table, museum = add_recordings(study, recordings)
    bottle = add_roi(
        study, table.entries(VideoEntry)[0], Roi.still("bottle", "rectangle", [968, 496, 1022, 650])
    )
    taken = seconds(lambda: track_roi(table, bottle, table.egovideo.times[0]), 1)
    yield Row("Track an ROI through 6.3 s of real 1080p video", taken, at_most=table.egovideo.duration)
    painting = add_stimulus(study, "painting", wearable / "painting_reference/referenceImage.jpg")
    taken = seconds(lambda: map_to_reference(museum, painting), 1)
    yield Row("Map 2 s of real 1080p video onto a picture", taken, at_most=museum.egovideo.duration)
    study.close()


def measure(scratch: Path) -> Iterator[Row]:
    videos = {f"keyframe every {gop}": footage(scratch / f"{gop}.mp4", 250, gop) for gop in (30, 250)}
    if data := real_data():
        videos["real Tobii Glasses 3"] = data / "wearable/glasses3_clip/scenevideo.mp4"
    for name, path in videos.items():
        count = len(Video(path))
        jumps = np.random.default_rng(2).integers(0, count, 17).tolist()
        yield against_opencv(f"Random exact seek, 1080p, {name}", path, jumps, 2)
        yield against_opencv(f"Step back a frame, 1080p, {name}", path, list(range(count - 1, 20, -1)), 10)
    if data:
        yield from on_real_video(scratch, data / "wearable")


if __name__ == "__main__":
    main(measure)
