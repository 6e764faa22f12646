import numpy as np
import pytest

from gazekin.core.data.geometry import Screen
from gazekin.core.data.recording import VideoSource
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.core.data.video_writer import VideoWriter


@pytest.fixture
def looker(add_session):
    """`looker(name)`: 4 s at 100 Hz on a measured screen. Gaze rests at x = 300, 400, 500 and 600 px in turn."""

    def add(name, seconds=4, rate=100, **fields):
        times = np.arange(seconds * rate) / rate
        noise = np.random.default_rng(0).normal(0, 0.5, (len(times), 2))
        xy = np.column_stack([300 + 100 * (times // 1 % 4), np.full(len(times), 400)]) + noise
        gaze = Stream("gaze", "gaze", times, xy.astype(np.float32), ("x", "y"), ("px", "px"), "screen")
        return add_session(name, streams=(gaze,), screen=Screen(1000, 800, 400, 320, 600), **fields)

    return add


@pytest.fixture
def telling(looker, tmp_path):
    """A session with a video, and with a wearer, a serial number and folders wherever a reader may put them."""
    folder = tmp_path / "Secret Lab" / "Größe 眼"
    folder.mkdir(parents=True)
    with VideoWriter(folder / "ego.mp4", (64, 48)) as writer:
        for number in range(100):
            writer.write(np.full((48, 64, 3), number, np.uint8))
    session = looker(
        "S1",
        videos=(VideoSource("egovideo", "ego", (folder / "ego.mp4",), np.arange(100) * 0.04),),
        tiers=(Tier.of("messages", [0.5], None, r"!V IMGLOAD C:\Users\Secret Lab\cat.png"),),
        private={"wearer": "Wilhelmina", "serial number": "SN-40417"},
        warnings=(f"{folder / 'imu.csv'} of Wilhelmina is cut short, as SN-40417 stopped at 30 deg/s.",),
    )
    session.annotate("task", 1.0, 2.0, "pour tea")
    return session
