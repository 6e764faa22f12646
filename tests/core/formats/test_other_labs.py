"""Forms of each format that other programs and versions write."""

import struct

import numpy as np
import pytest

from gazekin.core.errors import ReadError

START_NS = 1_700_000_000_000_000_000


def written(path, header, row, count=50):
    path.write_text("\n".join([header, *map(row, range(count)), ""]))
    return path


@pytest.mark.parametrize(
    ("more", "cells"),
    [("CODE,START_S", "a,1"), ("validity", "0"), ("mark", "1"), ("rt_time_s", "0.4")],
)
def test_other_columns_do_not_disturb_a_plain_table(tmp_path, opened, more, cells):
    def row(n):
        return f"{'x' if more == 'mark' and n == 40 else cells},{n / 100},1.5,2.5"

    gaze = opened(written(tmp_path / "a.log", f"{more},TIME_S,GAZE_AZ_DEG,GAZE_EL_DEG", row)).streams["gaze"]
    assert gaze.rate_hz == pytest.approx(100) and (gaze.values == (1.5, 2.5)).all()


def test_a_place_in_the_room_is_not_gaze(tmp_path, opened):
    path = written(tmp_path / "a.csv", "time_s,posX,posY,posZ", lambda n: f"{n / 100},1,2,3")
    assert list(opened(path).streams) == ["signals"]


@pytest.mark.parametrize(
    ("last", "lost", "rows"), [("2.3456", 3, 49), ("fixation", 3, 49), ("2.3456", 1, 50)]
)
def test_a_table_cut_inside_its_last_cell(tmp_path, opened, last, lost, rows):
    path = written(tmp_path / "a.csv", "time_s,x_deg,y_deg,more", lambda n: f"{n / 100},1.5,2.5,{last}")
    path.write_bytes(path.read_bytes().replace(b"\r", b"")[:-lost])
    recording = opened(path)
    assert len(recording.streams["gaze"]) == rows and ("cut short" in recording.warnings) == (rows < 50)


@pytest.mark.parametrize(("start", "x"), [(0, 980), (2000, 500)])
def test_tobii_with_thousands_commas_beside_decimal_commas_is_refused(tmp_path, opened, start, x):
    header = "Recording timestamp\tGaze point X\tGaze point Y\tPupil diameter left"
    path = written(tmp_path / "a.tsv", header, lambda n: f"{start + 4 * n:,}\t{x + n:,}\t500\t3,25")
    with pytest.raises(ReadError, match="thousands"):
        opened(path)


@pytest.mark.parametrize(
    ("header", "start", "step"),
    [
        ("Timestamp\tGazepointX (L)\tGazepointY (L)\tValidity (L)", 0, 20),
        ("Computer timestamp\tGaze point left X\tGaze point left Y\tValidity left", 9 * 10**9, 20_000),
    ],
)
def test_tobii_under_other_names(tmp_path, opened, header, start, step):
    path = written(tmp_path / "a.txt", header, lambda n: f"{start + step * n}\t500\t400\t{4 * (n == 9)}")
    gaze = opened(path).streams["gaze"]
    assert gaze.unit == "px" and gaze.times[-1] == pytest.approx(0.98)
    assert gaze.values[0].tolist() == [500, 400] and np.isnan(gaze.values[9]).all()


@pytest.mark.parametrize(
    "header",
    [
        "world_timestamp,norm_pos_x,norm_pos_y,confidence,base_data,a,b,c,d",
        "gaze_timestamp,x_norm,y_norm,confidence,on_surf,world_timestamp,world_index,x_scaled,y_scaled",
    ],
)
def test_pupil_tables_count_from_the_bottom(tmp_path, opened, header):
    path = written(tmp_path / "a.csv", header, lambda n: f"{500 + n / 100},0.4,0.3,1,True,1,1,1,1")
    assert np.allclose(opened(path).streams["gaze"].values, (0.4, 0.7))


def test_pupil_players_blinks_and_annotations(tmp_path, opened):
    header = "gaze_timestamp,world_index,confidence,norm_pos_x,norm_pos_y"
    written(tmp_path / "gaze_positions.csv", header, lambda n: f"{500 + n / 128},0,1,0.4,0.3")
    (tmp_path / "blinks.csv").write_text(
        "id,start_timestamp,duration,end_timestamp,filter_response\n1,500.125,0.125,500.25,0.5 0.7 0.2\n"
    )
    (tmp_path / "annotations.csv").write_text("index,timestamp,label,duration\n3,500.25,pour,0.0\n")
    recording = opened(tmp_path / "blinks.csv")
    assert list(recording.tiers["blinks"]) == [(0.125, 0.25, "blink")]
    assert list(recording.tiers["messages"]) == [(0.25, 0.25, "pour")]
    assert np.isnan(recording.streams["gaze"].values[:, 0]).sum() == 16


@pytest.mark.parametrize("name", ["gaze.csv", "gaze_positions.csv"])
def test_a_long_cloud_export_with_its_video(tmp_path, opened, film, name):
    header = "section id,recording id,timestamp [ns],gaze x [px],gaze y [px],worn,blink id"
    ids, count = "a" * 36 + "," + "b" * 36, 12_000
    written(tmp_path / name, header, lambda n: f"{ids},{START_NS + n * 5_000_001},831.668,62.125,1.0,", count)
    written(
        tmp_path / "world_timestamps.csv", "id,timestamp [ns]", lambda n: f"a,{START_NS + n * 40_000_000}", 5
    )
    film(tmp_path / "b7ffdddf_0.0-0.2.mp4", 5)
    recording = opened(tmp_path)
    gaze = recording.streams["gaze"]
    assert np.allclose(gaze.times, np.arange(count) * 0.005000001, rtol=0, atol=1e-10)
    assert np.allclose(gaze.values, (831.668, 62.125), rtol=0, atol=1e-4)
    assert np.allclose(recording.videos[0].times[0], np.arange(5) * 0.04)


BVH = """HIERARCHY
ROOT Hips { OFFSET 0 0 0 CHANNELS 3 Xposition Yposition Zposition
JOINT Head { OFFSET 0 60 0 CHANNELS 1 Yrotation
End Site { OFFSET 0 10 0 } } }
MOTION
Frames: 2
Frame Time: 0.01
0 90 0 5
0 90 0 6
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("End Site", "End Head_end"),
        ("0 10 0", "0 10 0 CHANNELS 0"),
        ("JOINT Head", "JOINT\nHead"),
        ("Frames: 2", "Frames: 2.0"),
        ("0 6\n", "0 -1.#IND00\n"),
        ("0 6\n", "0 6\nEND\n"),
    ],
)
def test_bvh_dialects(tmp_path, opened, old, new):
    (tmp_path / "plain.bvh").write_text(BVH)
    (tmp_path / "other.bvh").write_text(BVH.replace(old, new))
    plain, other = (opened(tmp_path / f"{name}.bvh").streams["skeleton"] for name in ("plain", "other"))
    assert other.skeleton == plain.skeleton and len(other) == 2 and (other.values[0] == plain.values[0]).all()


def test_a_prop_in_mvnx_moves_on_its_own(tmp_path, opened):
    frames = "".join(
        f'<frame time="{10 * n}" index="{n}" type="normal"><orientation>1 0 0 0 1 0 0 0</orientation>'
        f"<position>0 0 1 {n} 0 2</position></frame>"
        for n in range(3)
    )
    (tmp_path / "a.mvnx").write_text(
        '<mvnx version="3"><subject frameRate="100"><segments><segment label="Pelvis"/><segment label="Sword"/>'
        f"</segments><frames>{frames}</frames></subject></mvnx>"
    )
    stream = opened(tmp_path / "a.mvnx").streams["skeleton"]
    assert stream.skeleton.parents == (-1, -1)
    assert stream.values[:, stream.channels.index("Sword.x")].tolist() == [0, 1, 2]


def c3d_bytes(processor, scale, points):
    """One marker and one modelled angle, with an event. Processors 84, 85 and 86 are Intel, DEC and MIPS."""
    end = ">" if processor == 86 else "<"

    def ints(*values):
        return np.array(values, f"{end}i2").tobytes()

    def floats(*values):
        if processor == 85:  # four times the value, with its two words swapped
            return (np.array(values, "<f4") * 4).view("<u2").reshape(-1, 2)[:, ::-1].tobytes()
        return np.array(values, f"{end}f4").tobytes()

    def record(group, name, body=b""):
        return struct.pack("bb", len(name), group) + name.encode() + ints(len(body) + 3) + body + b"\0"

    def parameter(group, name, size, shape, data):
        return record(group, name, struct.pack("bB", size, len(shape)) + bytes(shape) + data)

    header = b"\x02\x50" + ints(2, 0, 1, len(points), 0) + floats(scale) + ints(3, 0) + floats(100)
    parameters = [
        bytes([1, 0x50, 1, processor]),
        record(-1, "POINT"),
        parameter(1, "LABELS", -1, (4, 2), b"HeadKnee"),
        parameter(1, "ANGLES", -1, (4, 1), b"Knee"),
        parameter(1, "UNITS", -1, (2,), b"mm"),
        record(-2, "EVENT"),
        parameter(2, "LABELS", -1, (6, 1), b"Strike"),
        parameter(2, "TIMES", 4, (2, 1), floats(0, 0.015625)),
    ]
    data = floats(*points.ravel()) if scale < 0 else ints(*(points / scale).ravel())
    return b"".join(block.ljust(512, b"\0") for block in (header, b"".join(parameters), data))


@pytest.mark.parametrize("scale", [-1, 0.5])
@pytest.mark.parametrize("processor", [84, 85, 86])
def test_c3d_of_each_processor(tmp_path, opened, processor, scale):
    points = np.array([[[100, -200, 1500, 0], [30, 5, -2, 0]]] * 3, float)
    points[1, 0, 3] = -1
    (tmp_path / "a.c3d").write_bytes(c3d_bytes(processor, scale, points))
    recording = opened(tmp_path / "a.c3d")
    markers, model = recording.streams["markers"], recording.streams["model"]
    assert markers.times.tolist() == [0, 0.01, 0.02] and np.isnan(markers.values[1]).all()
    assert np.allclose(markers.values[0], (0.1, -0.2, 1.5)) and model.values[2].tolist() == [30, 5, -2]
    assert list(recording.tiers["messages"]) == [(0.015625, 0.015625, "Strike")] and model.unit == "deg"


def test_textgrid_tiers_of_one_name_stay_apart(tmp_path, opened):
    tier = '"IntervalTier" "Mary" 0 1 1 0 1 "word"\n'
    (tmp_path / "a.txt").write_text(f'File type = "ooTextFile"\n"TextGrid"\n0 1 <exists> 2\n{tier}{tier}')
    assert list(opened(tmp_path / "a.txt").tiers) == ["Mary", "Mary 2"]


def test_a_boris_state_without_a_stop(tmp_path, opened):
    (tmp_path / "a.csv").write_text("Subject,Behavior,Start (s),Stop (s)\ncat,walk,1.5,2.5\ncat,eat,3.5,NA\n")
    recording = opened(tmp_path / "a.csv")
    assert list(recording.tiers["cat"])[1] == (3.5, 3.5, "eat") and "no stop" in recording.warnings


def test_the_lens_of_smi_glasses_is_fitted(data, opened):
    recording = opened(data / "wearable/smi_etg/screen-recording.txt")
    rays, lens = recording.streams["eye rays"].values, recording.lens
    misses = np.linalg.norm(
        lens.project(rays[:, 3:6] + rays[:, 9:]) - recording.streams["gaze"].values, axis=1
    )
    assert np.nanmedian(misses) / lens.px_per_deg < 0.1
