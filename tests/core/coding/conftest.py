import numpy as np
import pytest

from gazekin.core.data.recording import Recording, VideoSource
from gazekin.core.data.stream import Stream
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.study import Study


@pytest.fixture
def add_session(tmp_path):
    """Makes sessions in one study: a minute of gaze, or a 30 frames/s video with given capture times per
    part.
    """
    study = Study.create(tmp_path / "study", coder="Ann")

    def add(name="p1", *parts):
        paths = [tmp_path / f"{name} {number}.mp4" for number in range(len(parts))]
        for path, times in zip(paths, parts, strict=True):
            with VideoWriter(path, (32, 32), 30) as writer:
                for _ in times:
                    writer.write(np.zeros((32, 32, 3), np.uint8))
        videos = (VideoSource("ego", "ego", tuple(paths), np.concatenate(parts)),) if parts else ()
        gaze = Stream("gaze", "gaze", np.arange(61.0), np.zeros((61, 2)), ("x", "y"), ("deg", "deg"))
        return add_recordings(study, [Recording(name, tmp_path / name, "test", (gaze,), videos)])[0]

    yield add
    study.close()
