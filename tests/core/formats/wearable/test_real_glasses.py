"""Real recordings, against the counts and first values that were taken from the files by other means."""

import shutil

import numpy as np
import pandas as pd
import pytest

from gazekin.core.data.geometry import to_angles
from gazekin.core.data.video import Video

HD, FULL_HD = np.array([1280, 720]), np.array([1920, 1080])
GLASSES_2 = "tobii_glasses2/raoscyb/recordings/gzz7stc"


def flipped(x, y, size=1):
    return np.array([x, 1 - y]) * size


@pytest.mark.parametrize(
    ("path", "count", "seconds", "first", "others"),
    [
        (
            "neon/demo_recording",
            1788,
            8.963,
            (719.783, 749.776),
            {"imu": 969, "eye rays": 1788, "pupil": 1788},
        ),
        ("neon/multi_part", 639 + 847 + 1173, None, (822.735, 896.811), {"imu": 539 + 864 + 1043}),
        ("neon/multi_part/gaze ps1.raw", 2659, None, (822.735, 896.811), {"eye rays": 2659}),
        ("neon_cloud", 6644, 33.251, (831.668, 362.663), {"imu": 3935, "pupil": 6644}),
        ("neon_cloud/gaze.csv", 6644, 33.251, (831.668, 362.663), {"eye rays": 6644}),
        ("pupil_invisible/poster", 3385, 16.944, (629.146, 647.936), {"imu": 3201}),
        ("pupil_invisible/trampoline_01", 8567, 42.964, (284.451, 772.249), {"imu": 8346}),
        ("pupil_core/monocular_2022", 790, None, flipped(0.373629, 0.558575, HD), {"eye rays": 790}),
        ("pupil_core/monocular_2022/exports", 775, None, flipped(0.371212, 0.565271, HD), {}),
        ("pupil_core/export_clip", 145, None, flipped(0.566112, 0.540593, (1088, 1080)), {}),
        ("pupil_core/binocular_2019", 5125, 20.931, flipped(0.430312, 0.392121, HD), {"odometry": 4220}),
        ("pupil_core/binocular_3d_stream", 665, 1.662, flipped(0.415848, 0.616855), {"eye rays": 665}),
        ("vicon_pupil/gaze_positions_003.csv.gz", 11886, 47.952, flipped(0.451632, 0.509536), {}),
        ("vicon_pupil/gaze_positions_001.csv.gz", 8091, 32.665, flipped(0.470004, 0.522103), {}),
        ("tobii_glasses2", 1424, None, (0.5234, 0.41) * FULL_HD, {"pupil": 1424}),
        (f"{GLASSES_2}/segments/1/livedata.json.gz", 1424, None, (0.5234, 0.41) * FULL_HD, {}),
        ("tobii_glasses3", 6547, 65.579, (0.5722, 0.5182) * FULL_HD, {"imu": 7476, "magnetometer": 616}),
        ("glasses3_clip/gazedata.gz", 295, 6.352, (0.514216, 0.532907) * FULL_HD, {}),
        ("painting_reference", 100, 1.98, (0.5098, 0.0529) * FULL_HD, {}),
    ],
)
def test_counts_durations_and_first_values(data, opened, path, count, seconds, first, others):
    streams = opened(data / "wearable" / path).streams
    gaze = streams["gaze"]
    assert len(gaze) == count and np.allclose(gaze.values[0], first, rtol=1e-5)
    assert seconds is None or gaze.duration_s == pytest.approx(seconds, abs=1e-3)
    assert {name: len(streams[name]) for name in others} == others


@pytest.mark.parametrize(
    ("path", "counts"),
    [
        ("neon_cloud", {"fixations": 100, "saccades": 99, "blinks": 3, "messages": 12}),
        ("pupil_invisible/poster", {"fixations": 17}),
        ("pupil_core/export_clip", {"fixations": 10}),
        ("tobii_glasses3", {"messages": 18}),
    ],
)
def test_events(data, opened, path, counts):
    tiers = opened(data / "wearable" / path).tiers
    assert {name: len(tiers[name]) for name in counts} == counts


@pytest.mark.parametrize(("path", "valid"), [(GLASSES_2, 1331), ("tobii_glasses3", 6135)])
def test_lost_samples_are_nan(data, opened, path, valid):
    assert np.isfinite(opened(data / "wearable" / path).streams["gaze"]["x"]).sum() == valid


@pytest.mark.parametrize(
    ("path", "frames", "lead"),
    [
        ("neon/multi_part", 144, 1.059),
        ("pupil_core/monocular_2022", 205, -0.121),
        ("pupil_core/export_clip", 58, 0.005),
        ("glasses3_clip", 157, -0.040),
        ("painting_reference", 50, 0.0),
    ],
)
def test_video_and_gaze_share_a_clock(data, opened, path, frames, lead):
    recording = opened(data / "wearable" / path)
    video = Video(recording.videos[0].paths, recording.videos[0].times)
    assert len(video) == frames and not video.warnings
    assert recording.streams["gaze"].times[0] - video.times[0] == pytest.approx(lead, abs=1e-3)


@pytest.mark.parametrize(
    ("path", "tolerance"),
    [("neon_cloud", 0.01), ("pupil_invisible/poster", 0.01), ("pupil_invisible/trampoline_01", 0.1)],
)
def test_lens_gives_the_makers_degrees(data, opened, path, tolerance):
    recording, table = opened(data / "wearable" / path), pd.read_csv(data / "wearable" / path / "gaze.csv")
    errors = recording.lens.to_degrees(recording.streams["gaze"].values) - table.iloc[:, -2:].to_numpy()
    assert np.nanmedian(np.abs(errors)) < tolerance


def test_fitted_lens_is_the_one_that_pupil_capture_used(data, opened):
    lens = opened(data / "wearable/vicon_pupil/gaze_positions_001.csv.gz").lens
    assert np.allclose([lens.fx, lens.fy, lens.cx, lens.cy], [829.35, 799.57, 659.93, 373.08], atol=2)


@pytest.mark.parametrize(
    ("path", "degrees"),
    [(GLASSES_2, 1), ("tobii_glasses3", 1), ("pupil_core/binocular_3d_stream", 1), ("neon_cloud", 7)],
)
def test_eye_rays_point_where_the_gaze_is(data, opened, path, degrees):
    """Neon gives optical axes, which lie some degrees off the line of sight."""
    recording = opened(data / "wearable" / path)
    gaze, rays = recording.streams["gaze"], recording.streams["eye rays"]
    pixels = gaze.values * (recording.lens.size if gaze.unit == "fraction" else 1)
    apart = to_angles(rays.values[:, 3:6] + rays.values[:, 9:12]) - recording.lens.to_degrees(pixels)
    assert np.abs(np.nanmedian(apart, axis=0)).max() < degrees
    assert 0.05 < np.nanmedian(rays["left.origin_y"] - rays["right.origin_y"]) < 0.07


@pytest.mark.parametrize(
    "path", ["neon/demo_recording", "pupil_invisible/poster", GLASSES_2, "tobii_glasses3"]
)
def test_imu_is_in_the_head_frame(data, opened, path):
    """Gravity is along z, and the eyes turn against the head."""
    recording = opened(data / "wearable" / path)
    gaze, imu = recording.streams["gaze"], recording.streams["imu"]
    assert np.nanmedian(imu["accel_z"]) > 0.8
    azimuth = recording.lens.to_degrees(gaze.values.astype(float))[:, 0]
    rightwards = (azimuth[6:] - azimuth[:-6]) / (gaze.times[6:] - gaze.times[:-6])
    leftwards, slow = np.interp(gaze.times[3:-3], imu.times, imu["gyro_z"]), np.abs(rightwards) < 60
    assert np.corrcoef(rightwards[slow], leftwards[slow])[0, 1] > 0


def test_neon_pitch_agrees_with_gravity(data, opened):
    imu = opened(data / "wearable/neon_cloud").streams["imu"]
    gravity = np.degrees(np.arctan2(imu["accel_x"], np.hypot(imu["accel_y"], imu["accel_z"])))
    assert abs(np.median(imu["pitch"] - gravity)) < 1


def test_neon_packets_hold_what_the_plain_imu_file_does(data, opened, tmp_path):
    source = data / "wearable/neon/demo_recording"
    shutil.copytree(source, tmp_path / "copy", ignore=shutil.ignore_patterns("imu*"))
    packets, plain = opened(tmp_path / "copy").streams["imu"], opened(source).streams["imu"]
    assert np.array_equal(packets.times, plain.times) and np.allclose(packets.values, plain.values, atol=1e-4)


def test_disorder_in_pupil_core_is_reported(data, opened):
    assert "488 timestamps were out of order" in opened(data / "wearable/pupil_core/binocular_2019").warnings


@pytest.mark.parametrize("path", ["neon_cloud/gaze.csv", f"{GLASSES_2}/segments/1/livedata.json.gz"])
def test_a_lone_renamed_file_opens(data, opened, tmp_path, path):
    source = data / "wearable" / path
    alone, whole = opened(shutil.copy(source, tmp_path / f"P3 {source.name}")), opened(source)
    assert alone.format == whole.format
    assert np.nanmax(np.abs(alone.streams["gaze"].values - whole.streams["gaze"].values)) == 0
    degrees = [each.lens.to_degrees(each.streams["gaze"].values) for each in (alone, whole)]
    assert np.nanmedian(np.abs(degrees[0] - degrees[1])) < 1.2
