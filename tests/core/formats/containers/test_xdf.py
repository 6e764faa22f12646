import gzip
import struct

import numpy as np
import pytest

from gazekin.core.formats.containers import xdf
from gazekin.core.progress import Cancelled


def chunk(tag, contents):
    return struct.pack("<BIH", 4, len(contents) + 2, tag) + contents


def write(path, times, values, channels, kind="Gaze"):
    """One stream from a sender whose clock is 100 s behind, give or take 20 µs."""
    described = "".join(
        "<channel>" + "".join(f"<{key}>{text}</{key}>" for key, text in each.items()) + "</channel>"
        for each in channels
    )
    header = (
        f"<info><name>tracker</name><type>{kind}</type><channel_count>{len(channels)}</channel_count>"
        "<nominal_srate>100</nominal_srate><channel_format>double64</channel_format>"
        f"<desc><channels>{described}</channels></desc></info>"
    )
    stream, random = struct.pack("<I", 1), np.random.default_rng(0)
    data = b"XDF:" + chunk(1, b"<info><version>1.0</version></info>") + chunk(2, stream + header.encode())
    for first in range(0, len(times), 100):
        rows = np.column_stack([times, values])[first : first + 100]
        data += chunk(
            3, stream + struct.pack("<BI", 4, len(rows)) + b"".join(b"\x08" + row.tobytes() for row in rows)
        )
        data += chunk(4, stream + struct.pack("<dd", times[first], 100 + random.uniform(-2e-5, 2e-5)))
    path.write_bytes(
        data + chunk(6, stream + f"<info><sample_count>{len(times)}</sample_count></info>".encode())
    )
    return path


TIMES = 50 + np.r_[0:1000, 1200:2200] / 100
EYES = [
    {"label": eye + axis, "eye": eye, "type": f"Screen{axis}", "unit": "pixels"}
    for eye in ("left", "right")
    for axis in "XY"
]


@pytest.fixture
def binocular(tmp_path):
    return write(tmp_path / "run.xdf", TIMES, np.tile([100.0, 200, 110, 220], (2000, 1)), EYES)


def test_a_gap_survives_and_clock_offsets_apply_once(binocular, opened):
    recording = opened(binocular)
    gaze = recording.streams["gaze"]
    assert np.allclose(gaze.times, TIMES - 50, atol=1e-4) and recording.zero_s == pytest.approx(150, abs=1e-3)
    assert list(recording.streams) == ["gaze", "gaze left", "gaze right"] and not recording.warnings
    assert gaze.values[0].tolist() == [105, 210] and gaze.unit == "px"


@pytest.mark.parametrize(("lost", "count"), [(5, 2000), (60, 2000), (1000, 1900)])
def test_cut_short(binocular, opened, lost, count):
    binocular.write_bytes(binocular.read_bytes()[:-lost])
    recording = opened(binocular)
    assert len(recording.streams["gaze"]) == count and "cut short" in recording.warnings


def test_compressed(binocular, opened):
    binocular.with_suffix(".xdfz").write_bytes(gzip.compress(binocular.read_bytes()))
    assert len(opened(binocular.with_suffix(".xdfz")).streams["gaze"]) == 2000


def test_reading_can_be_cancelled(binocular):
    def progress(share, text):
        if share > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        xdf.FORMAT.read(binocular, progress)


def test_pupil_captures_relay(tmp_path, opened):
    channels = [{"label": label} for label in ("confidence", "norm_pos_x", "norm_pos_y")]
    path = write(tmp_path / "run.xdf", TIMES[:2], [[1, 0.25, 0.75], [0.1, 0.5, 0.5]], channels)
    assert np.allclose(opened(path).streams["gaze"].values, [[0.25, 0.25], [np.nan] * 2], equal_nan=True)


def test_channels_named_like_columns(tmp_path, opened):
    channels = [{"label": label} for label in ("gaze_az_deg", "gaze_el_deg", "head_yaw_deg")]
    streams = opened(write(tmp_path / "run.xdf", TIMES[:3], [[1.0, 2, 3]] * 3, channels, "VR")).streams
    assert (streams["gaze"].unit, streams["gaze"].values[0].tolist()) == ("deg", [1, 2])


@pytest.mark.parametrize(
    ("name", "shape", "markers"),
    [("minimal", (9, 3), 9), ("empty_streams", (10, 1), 1), ("clock_resets", (27815, 8), 175)],
)
def test_real_files(data, opened, name, shape, markers):
    recording = opened(data / f"wearable/xdf/{name}.xdf")
    assert [stream.values.shape for stream in recording.streams.values()] == [shape]
    assert [len(tier) for tier in recording.tiers.values()] == [markers]
    assert recording.warnings.count("has no samples") == 2 * (name == "empty_streams")
