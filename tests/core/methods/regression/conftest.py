import numpy as np
import pytest
from scipy.signal import lfilter

from gazekin.core.methods.regression.channels import column_channel
from gazekin.core.methods.regression.frames import Frames


@pytest.fixture
def wander():
    """Smooth noise with an SD near 10."""

    def make(frames, channels, seed=0, memory=0.9):
        noise = np.random.default_rng(seed).standard_normal((frames, channels))
        return lfilter([10 * (1 - memory**2) ** 0.5], [1, -memory], noise, axis=0)

    return make


@pytest.fixture
def frames_of():
    def make(gaze, body, names=None):
        names = names or [f"joint{index}_x_deg" for index in range(body.shape[1])]
        channels = [column_channel(name, name.rpartition("_")[2]) for name in names]
        return Frames.of(np.arange(len(gaze)) / 30, 30.0, gaze, body, channels)

    return make


@pytest.fixture
def varx(wander, frames_of):
    """900 frames of gaze that follows its own past and three joints, with two blinks and a gap in the body."""
    body, gaze = wander(900, 3), np.zeros((900, 2))
    noise = np.random.default_rng(1).standard_normal((900, 2))
    for t in range(2, 900):
        gaze[t] = (
            1 + gaze[t - 1] @ [[0.9, 0.1], [0, 0.7]] - 0.2 * gaze[t - 2] + 0.3 * body[t - 1, :2] + noise[t]
        )
    gaze[100:105] = gaze[500:503] = body[700:704] = np.nan
    return frames_of(gaze, body)
