import struct
import warnings

import c3d
import numpy as np
import pytest

from gazekin.core.errors import ReadError
from gazekin.core.methods import kinematics


def test_mvnx_matches_the_bvh_of_the_same_take(data, opened):
    streams = [
        opened(data / f"wearable/xsens/test_mocap.{suffix}").streams["skeleton"] for suffix in ("mvnx", "bvh")
    ]
    assert (len(streams[0]), len(streams[0].skeleton)) == (112, 23) and streams[
        0
    ].duration_s == pytest.approx(1.85)
    (places, turns), (bvh_places, bvh_turns) = (
        kinematics.joint_pose(each.skeleton, each.values[1:], each.skeleton.head) for each in streams
    )
    assert np.allclose(places, bvh_places, atol=1e-3)
    assert (
        np.abs(kinematics.to_rotation_vector(kinematics.multiply(kinematics.inverse(turns), bvh_turns))).max()
        < 0.01
    )


def mvnx_frame(kind, time):
    turned = "0.7071068 0 0 0.7071068 "
    return (
        f'<frame time="{time}" type="{kind}"><orientation>{turned}</orientation><position>1 2 1</position>'
        f"<orientationFingersLeft>{turned * 3}</orientationFingersLeft>"
        "<positionFingersLeft>1 2 1 1 2.1 1 1 2.3 1</positionFingersLeft></frame>"
    )


def test_mvnx_with_fingers_cut_short(tmp_path, opened):
    fingers = "".join(f'<segment label="Left{name}"/>' for name in ("Carpus", "FirstMC", "FirstPP"))
    frames = mvnx_frame("npose", 0) + "".join(mvnx_frame("normal", time) for time in (0, 10, 20))
    (tmp_path / "hand.mvnx").write_text(
        '<mvnx><subject frameRate="100"><segments><segment label="LeftHand"/></segments>'
        f"<fingerTrackingSegmentsLeft>{fingers}</fingerTrackingSegmentsLeft><frames>{frames[:-30]}"
    )
    recording = opened(tmp_path / "hand.mvnx")
    stream = recording.streams["skeleton"]
    assert stream.times.tolist() == [0, 0.01] and "up to 0.010 s" in recording.warnings
    assert stream.skeleton.parents == (-1, 0, 1, 2) and np.allclose(
        stream.skeleton.offsets[3], (0.2, 0, 0), atol=1e-6
    )


@pytest.mark.parametrize(
    ("path", "frames", "points", "rate", "first"),
    [
        ("c3d/markers_analogs.c3d", 580, 51, 100, (44.163, -276.862, 675.697)),
        ("c3d/Optotrak.c3d", 29, 54, 30, (326.314, 328.631, -366.171)),
        ("vicon_pupil/003.c3d", 6147, 36, 120, (2925.30, 986.96, 1141.11)),
        ("vicon_pupil/001.c3d", 4473, 19, 120, (2954.23, 1604.80, 1161.13)),
    ],
)
def test_real_c3d(data, opened, path, frames, points, rate, first):
    recording = opened(data / "wearable" / path)
    markers = recording.streams["markers"]
    assert markers.values.shape == (frames, 3 * points) and markers.rate_hz == pytest.approx(rate)
    assert np.allclose(markers.values[0, :3] * 1000, first, atol=0.01)
    assert ("29 of 1,149" in recording.warnings) == ("Optotrak" in path)


def test_c3d_analogue_channels_match_the_library(data, opened):
    path = data / "wearable/c3d/markers_analogs.c3d"
    streams = opened(path).streams
    with path.open("rb") as file:
        theirs = np.hstack([analog for _, _, analog in c3d.Reader(file).read_frames()]).T
    assert np.allclose(streams["analog"].values, theirs, atol=1e-5) and streams[
        "analog"
    ].rate_hz == pytest.approx(2000)
    assert np.isnan(streams["markers"].values).sum() == 305 * 3


def write_c3d(path, points, scale=-1.0):
    writer = c3d.Writer(point_rate=100, point_scale=scale)
    writer.set_point_labels([f"M{number}" for number in range(points.shape[1])])
    frames = np.empty((len(points), 2), object)
    for row, frame in enumerate(points):
        frames[row] = (frame.astype(np.float32), np.empty((0, 0)))
    with warnings.catch_warnings(action="ignore"), path.open("wb") as file:
        writer.add_frames(frames)
        writer.write(file)


def test_c3d_in_whole_numbers_with_a_hidden_marker(tmp_path, opened):
    points = np.tile([100.0, 200, 300, 0, 0], (3, 1, 1))
    points[1, 0, 3] = -1
    write_c3d(tmp_path / "take.c3d", points, scale=0.5)
    values = opened(tmp_path / "take.c3d").streams["markers"].values
    assert np.allclose(values, [[0.1, 0.2, 0.3], [np.nan] * 3, [0.1, 0.2, 0.3]], equal_nan=True)


def test_c3d_longer_than_its_header_can_count(tmp_path, opened):
    write_c3d(tmp_path / "take.c3d", np.tile([1.0, 2, 3, 0, 0], (3, 1, 1)))
    data = bytearray((tmp_path / "take.c3d").read_bytes())
    data[8:10] = struct.pack("<H", 65_535)
    frames = np.tile(np.array([1, 2, 3, 0], "<f4"), 70_000).tobytes()
    start = (struct.unpack_from("<H", data, 16)[0] - 1) * 512
    (tmp_path / "take.c3d").write_bytes(data[:start] + frames + bytes(-len(frames) % 512))
    assert len(opened(tmp_path / "take.c3d").streams["markers"]) == 70_000


@pytest.mark.parametrize("name", ["take.c3d", "take.mvnx", "take.bvh", "take.txyp"])
@pytest.mark.parametrize("contents", [b"", b"\x02\x50" + bytes(range(256)) * 3])
def test_files_that_are_not_what_their_name_says(tmp_path, opened, name, contents):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(ReadError, match=name):
        opened(tmp_path / name)
