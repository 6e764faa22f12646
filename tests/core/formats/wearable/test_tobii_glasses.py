import gzip
import json

import numpy as np
import pytest

from gazekin.core.data.video import Video


def lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress("".join(json.dumps(record) + "\n" for record in records).encode()))


def segment(folder, number, start):
    records = [{"ts": start + 20_000 * row, "s": int(row == 3), "gp": [0.5, 0.25]} for row in range(50)]
    records += [
        {"ts": start + 900_000, "s": 0, "vts": 100_000},
        {"ts": start, "s": 0, "pd": 4, "eye": "right"},
    ]
    lines(folder / f"segments/{number}/livedata.json.gz", records[::-1])
    return folder / f"segments/{number}/fullstream.mp4"


def test_glasses_2_reads_every_segment_with_its_own_video_offset(tmp_path, opened, film):
    for number in (1, 2, 10):
        film(segment(tmp_path, number, number * 5_000_000), 3)
    recording = opened(tmp_path)
    gaze, video = recording.streams["gaze"], Video(recording.videos[0].paths, recording.videos[0].times)
    assert np.allclose(gaze.times[::50], [0, 5, 45]) and np.isnan(gaze["x"]).sum() == 3
    assert np.allclose(video.times[::3], [0.8, 5.8, 45.8])
    assert np.flatnonzero(recording.streams["pupil"]["right"] == 4).tolist() == [0, 50, 100]


def test_glasses_2_with_one_segment(tmp_path, opened, film):
    film(segment(tmp_path, 1, 7_000_000), 3)
    assert opened(tmp_path).videos[0].offset_s == pytest.approx(0.8)


@pytest.fixture
def glasses_3(tmp_path):
    eye = {"gazeorigin": [30, 0, -20], "gazedirection": [0.6, 0, 0.8], "pupildiameter": 3}
    sample = {"gaze2d": [0.25, 0.5], "eyeleft": eye}
    records = [{"type": "gaze", "timestamp": row / 50, "data": sample if row else {}} for row in range(5000)]
    lines(tmp_path / "gazedata.gz", records)
    return tmp_path


def test_glasses_3_uses_its_calibration(glasses_3, opened):
    camera = {
        "position": [0, 0, 0],
        "rotation": [[-1, 0, 0], [0, -1, 0], [0, 0, 1]],
        "focal-length": [900, 901],
        "principal-point": [950, 520],
        "radial-distortion": [0.1, 0.2, 0.3],
        "tangential-distortion": [0.01, 0.02],
        "resolution": [1920, 1080],
    }
    about = {"created": "2024-01-01T00:00:00.5Z", "scenecamera": {"camera-calibration": camera}}
    (glasses_3 / "recording.g3").write_text(json.dumps(about))
    recording = opened(glasses_3 / "recording.g3")
    assert recording.lens.distortion == (0.1, 0.2, 0.01, 0.02, 0.3) and recording.lens.cy == 520
    assert recording.epoch_ns == 1_704_067_200_500_000_000
    assert np.allclose(recording.streams["eye rays"].values[1, :6], [-0.02, 0.03, 0, 0.8, 0.6, 0])
    assert np.isnan(recording.streams["gaze"].values[0]).all() and recording.streams["gaze"]["x"][1] == 480


def test_glasses_3_cut_short(glasses_3, opened):
    whole = (glasses_3 / "gazedata.gz").read_bytes()
    (glasses_3 / "gazedata.gz").write_bytes(whole[: len(whole) // 2])
    recording = opened(glasses_3)
    assert 1000 < len(recording.streams["gaze"]) < 4000 and "cut short" in recording.warnings
