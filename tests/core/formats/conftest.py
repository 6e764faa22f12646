from types import SimpleNamespace

import numpy as np
import pytest

from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.importing import inputs


@pytest.fixture
def opened():
    """Read the one recording under a path, as an import would, with its streams and tiers by name."""

    def read(path):
        (recording,) = (each for found in inputs.find(path) for each in inputs.read(found))
        by_name = {
            "streams": {stream.name: stream for stream in recording.streams},
            "tiers": {tier.name: tier for tier in recording.tiers},
            "warnings": " ".join(recording.warnings),
        }
        return SimpleNamespace(**{**vars(recording), **by_name})

    return read


@pytest.fixture
def film():
    """Write a small video at 30 frames a second."""

    def write(path, frames, size=(64, 48)):
        with VideoWriter(path, size, 30, preset="ultrafast") as writer:
            for _ in range(frames):
                writer.write(np.zeros((size[1], size[0], 3), np.uint8))

    return write
