import json

import msgpack
import numpy as np
import pytest

from gazekin.core.data.video import Video
from gazekin.core.errors import ReadError

START = 1_700_000_000_000_000_001


def sensor(folder, name, seconds, values=None):
    (START + np.round(np.asarray(seconds) * 1e9).astype(np.int64)).tofile(folder / f"{name}.time")
    if values is not None:
        np.asarray(values, "<f4").tofile(folder / f"{name}.raw")


@pytest.fixture
def phone(tmp_path):
    folder = tmp_path / "Größe 眼" / "Тест 1"
    folder.mkdir(parents=True)
    (folder / "info.json").write_text(json.dumps({"start_time": START, "module_serial_number": "1"}))
    sensor(folder, "gaze ps1", np.arange(200) / 200, np.full((200, 2), 600))
    return folder


def video_of(recording):
    return Video(recording.videos[0].paths, recording.videos[0].times)


def test_absent_streams_are_listed(phone, opened):
    recording = opened(phone)
    assert (recording.name, recording.epoch_ns, list(recording.streams)) == ("Тест 1", START, ["gaze"])
    assert "Not in this recording: eye states, IMU, scene video" in recording.warnings


def test_twelve_parts_come_in_order_and_a_surplus_stamp_shifts_nothing(phone, opened, film):
    for part in range(1, 13):
        film(phone / f"Neon Scene Camera v1 ps{part}.mp4", 10)
        sensor(phone, f"Neon Scene Camera v1 ps{part}", part + np.arange(10 + (part == 1)) * 0.04)
        sensor(phone, f"gaze ps{part}", part + np.arange(20) / 200, np.full((20, 2), part))
    recording = opened(phone)
    video = video_of(recording)
    assert np.allclose(video.times, (np.arange(1, 13)[:, None] + np.arange(10) * 0.04).ravel())
    assert "10 frames but 11" in video.warnings[0]
    assert recording.streams["gaze"]["x"][::20].tolist() == list(range(1, 13))


def test_blinks_and_glasses_taken_off_are_lost_samples(phone, opened):
    blink = np.array([(4, START + 500_000_000, START + 650_000_000)], "<i4,<i8,<i8")
    blink.tofile(phone / "blinks ps1.raw")
    sensor(phone, "blinks ps1", [0.5])
    (phone / "worn ps1.raw").write_bytes(b"\0" * 10 + b"\xff" * 190 + b"\n")
    recording = opened(phone)
    assert np.flatnonzero(np.isnan(recording.streams["gaze"]["x"])).tolist() == [*range(10), *range(100, 130)]
    assert list(recording.tiers["blinks"]) == [(0.5, 0.65, "blink")]


def test_a_crash_leaves_what_is_sound(phone, opened):
    (phone / "gaze ps1.raw").write_bytes((phone / "gaze ps1.raw").read_bytes()[:805])
    (phone / "Neon Scene Camera v1 ps1.mp4").write_bytes(b"\0\0\0\x18ftypmp42" + bytes(100))
    sensor(phone, "Neon Scene Camera v1 ps1", [0, 0.03])
    (phone / "calibration.bin").write_bytes(bytes(20))
    recording = opened(phone)
    assert len(recording.streams["gaze"]) == 100 and not recording.videos
    for words in ("up to 0.495 s", "ps1.mp4 is damaged", "Could not read the lens model", "typical lens"):
        assert words in recording.warnings


def test_an_event_stamped_zero_does_not_move_the_clock(phone, opened):
    (phone / "event.txt").write_text("lost\nkept\n")
    np.array([0, START + 10**8]).tofile(phone / "event.time")
    recording = opened(phone)
    assert list(recording.tiers["messages"]) == [(0.1, 0.1, "kept")] and "left out" in recording.warnings


def test_two_hours_at_200_hz(phone, opened):
    sensor(phone, "gaze ps1", np.arange(1_440_000) / 200, np.zeros((1_440_000, 2)))
    gaze = opened(phone).streams["gaze"]
    assert len(gaze) == 1_440_000 and gaze.duration_s == pytest.approx(7199.995)


def test_invisible(phone, opened, film):
    (phone / "info.json").write_text(json.dumps({"start_time": START, "glasses_serial_number": "a"}))
    film(phone / "PI world v1 ps1.mp4", 3)
    sensor(phone, "PI world v1 ps1", [0.1, 0.2, 0.3])
    sensor(phone, "extimu ps1", [0, 0.005], [[0, 30, 0, 0, -1, 0]] * 2)
    recording = opened(phone)
    assert recording.format == "Pupil Invisible" and recording.lens.size == (1088, 1080)
    assert recording.streams["imu"].values[0].tolist() == [0, 0, -30, 0, 0, 1]
    assert np.allclose(video_of(recording).times, [0.1, 0.2, 0.3])


def test_a_recording_without_samples_is_refused_by_name(phone, opened):
    sensor(phone, "gaze ps1", [], [])
    with pytest.raises(ReadError, match=r"Тест 1.*no samples"):
        opened(phone)


def pldata(path, records):
    path.write_bytes(b"".join(msgpack.packb(("topic", msgpack.packb(record))) for record in records))


@pytest.fixture
def core(tmp_path):
    stamps = 50_000 + np.arange(601) / 10
    stamps[300] = 0
    gaze = [{"timestamp": stamp, "norm_pos": (0.25, 0.75), "confidence": 1.0} for stamp in stamps.tolist()]
    gaze[5]["confidence"] = 0.3
    pldata(tmp_path / "gaze.pldata", gaze)
    return tmp_path


def test_core_frames_keep_their_capture_times_and_a_zero_stamp_is_mended(core, opened, film):
    film(core / "world.mp4", 300)
    np.save(core / "world_timestamps.npy", 50_000 + np.arange(300) * 0.04)
    recording = opened(core)
    gaze = recording.streams["gaze"]
    assert video_of(recording).times[250] == pytest.approx(10)
    assert gaze.duration_s == pytest.approx(60) and recording.warnings.count("1 timestamp was") == 1
    assert gaze.values[0].tolist() == [16, 12] and np.isnan(gaze.values[5]).all()


def test_core_events(core, opened):
    reports = [("onset", 1.0), ("onset", 1.05), ("offset", 1.25), ("offset", 1.3), ("onset", 9.0)]
    pldata(core / "blinks.pldata", [{"type": kind, "timestamp": 50_000 + time} for kind, time in reports])
    growing = [{"id": 3, "timestamp": 50_002.0, "duration": ms, "norm_pos": (0.5, 1)} for ms in (100, 250)]
    pldata(core / "fixations.pldata", growing)
    pldata(core / "annotation.pldata", [{"label": "=1+1", "timestamp": 50_003, "duration": 2}])
    tiers = opened(core).tiers
    assert list(tiers["blinks"]) == [(1, 1.25, "blink")] and list(tiers["messages"]) == [(3, 5, "=1+1")]
    assert list(tiers["fixations"]) == [(2, 2.25, "fixation")] and tiers["fixations"].xy.tolist() == [
        [0.5, 0]
    ]


def test_core_file_cut_short(core, opened):
    (core / "gaze.pldata").write_bytes((core / "gaze.pldata").read_bytes()[:-20])
    recording = opened(core)
    assert len(recording.streams["gaze"]) == 600 and "gaze.pldata is cut short" in recording.warnings


def test_cloud_table_saved_by_a_spreadsheet(tmp_path, opened):
    rows = [f"{START + row * 5_000_000};512,25;300,5;1;{'7' if row == 2 else ''}" for row in range(5)]
    text = "\r\n".join(["Export", "", "Timestamp [ns];Gaze X [px];Gaze Y [px];worn;blink id", *rows, ""])
    (tmp_path / "gaze.csv").write_text(text, "utf-8-sig")
    gaze = opened(tmp_path).streams["gaze"]
    assert np.array_equal(gaze["x"], [512.25, 512.25, np.nan, 512.25, 512.25], equal_nan=True)
    assert gaze.times.tolist() == [0, 0.005, 0.01, 0.015, 0.02]
