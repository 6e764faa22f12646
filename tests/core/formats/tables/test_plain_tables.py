import numpy as np
import pytest
from PIL import Image

from gazekin.core.errors import GazekinError, ReadError
from gazekin.core.formats import tables
from gazekin.core.formats.base import Candidate
from gazekin.core.formats.tables import Column, Mapping, NeedsMapping, read_with_profile
from gazekin.core.formats.tables.names import Name
from gazekin.core.methods.kinematics import forward_kinematics, yaw_pitch_roll
from gazekin.core.progress import silent


@pytest.fixture(autouse=True)
def own_profiles(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZEKIN_HOME", str(tmp_path / "home"))


@pytest.fixture
def table(tmp_path):
    def write(header, *rows, name="table.csv"):
        path = tmp_path / name
        path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
        return path

    return write


def read_all(path):
    return next(each for each in tables.FORMATS if each.recognises(Candidate(path))).read(path, silent)


def streams(recording):
    return {stream.name: stream for stream in recording.streams}


@pytest.mark.parametrize(
    ("name", "role", "unit"),
    [
        ("timeStampNs", "time", "ns"),
        ("Gaze X [px]", "gaze x", "px"),
        ("GAZE_EL_DEG", "gaze y", "deg"),
        ("eye_pitch (°)", "gaze y", "deg"),
        ("left_eye_x_px", "left eye x", "px"),
        ("eye_in_head_az_deg", "gaze x", "deg"),
        ("head_yaw_rad", "head yaw", "rad"),
        ("HMD.rot.y", "head ry", ""),
        ("rhand_z_m", "right hand z", "m"),
        ("left_elbow_flexion_deg", "joint", "deg"),
        ("head_yaw_vel_deg_s", "joint", "deg/s"),
        ("gaze_dist_m", "signal", "m"),
        ("gaze_x_m", "signal", "m"),
        ("eye_in_head_speed_deg", "signal", "deg"),
        ("vergence_deg", "signal", "deg"),
        ("target_x_deg", "signal", "deg"),
        ("pupil_mm", "pupil", "mm"),
    ],
)
def test_names_tell_role_and_unit(name, role, unit):
    assert (Name.of(name).role(numeric=True), Name.of(name).unit) == (role, unit)


def test_columns_with_units_need_no_questions(table):
    header = "time_ms,gaze_az_rad,gaze_el_rad,x_px,y_px,gaze_dist_m,knee_deg,task"
    rows = [(20 * row, np.pi / 6, -np.pi / 18, 1, 2, 3, row, "pour" if row < 2 else "") for row in range(3)]
    (recording,) = read_all(table(header, *rows))
    found = streams(recording)
    np.testing.assert_allclose(found["gaze"].values, [[30, -10]] * 3)
    assert (found["gaze"].unit, found["gaze"].frame) == ("deg", "head")
    assert found["body"].channels == ("knee_deg",)
    assert found["signals"].channels == ("x_px", "y_px", "gaze_dist_m")
    assert list(recording.tiers[0]) == [(0, 0.04, "pour")]
    assert not recording.warnings


def test_hands_relative_to_the_head_land_in_the_world(table):
    header = "time_s,head_yaw_deg,head_x_m,head_y_m,head_z_m,rhand_x_m,rhand_y_m,rhand_z_m,rhand_tracked"
    (recording,) = read_all(table(header, *[(row, 90, 1, 1.6, 2, 0, -0.4, 0.5, 1 - row) for row in range(2)]))
    stream = streams(recording)["skeleton"]
    places, _ = forward_kinematics(stream.skeleton, stream.values)
    # Facing right, a hand half a metre ahead is half a metre further right.
    np.testing.assert_allclose(places[0], [[2, -1, 1.6], [2, -1.5, 1.2]], atol=1e-6)
    assert np.isnan(places[1, 1]).all()


def test_unity_angles_become_yaw_and_pitch(table):
    columns = {"t": Column("time", "s"), **{axis: Column(f"head r{axis}", "deg") for axis in "xyz"}}
    (recording,) = read_with_profile(table("t,x,y,z", (0, 20, 350, 0), (1, 20, 10, 0)), Mapping(columns))
    found = streams(recording)
    np.testing.assert_allclose(found["body"].values, [[-10, -20, 0], [10, -20, 0]], atol=1e-9)
    np.testing.assert_allclose(yaw_pitch_roll(found["skeleton"].values[1, :4]), [10, -20, 0], atol=1e-4)


def test_disorder_is_sorted_and_reported(table):
    (recording,) = read_all(table("time_ms,x_px,y_px", *[(time, time, 0) for time in (0, 10, 5, 10, 15)]))
    assert streams(recording)["gaze"]["x"].tolist() == [0, 5, 10, 10, 15]
    assert any("repeated" in warning for warning in recording.warnings)


def test_one_zero_stamp_does_not_stretch_the_recording(table):
    rows = [(0 if row == 70 else 50_000 + row / 10, 1, 1) for row in range(601)]
    (recording,) = read_all(table("time_s,x_px,y_px", *rows))
    assert recording.streams[0].duration_s == pytest.approx(60)
    assert "1 timestamp was" in recording.warnings[0]


def test_times_of_day_pass_midnight_in_any_spelling_of_the_date(table):
    path = table("time,x_px,y_px", ("01/02/2024 23:59:59.900", 1, 1), ("02/02/2024 00:00:00.100", 2, 2))
    assert read_all(path)[0].streams[0].duration_s == pytest.approx(0.2)


def test_each_subject_of_a_long_table_is_a_recording(table):
    rows = [(subject, row / 100, row, row) for subject in ("A", "B") for row in range(5)]
    recordings = read_all(table("participant,time_s,x_deg,y_deg", *rows))
    assert [(each.name, each.subject, len(each.streams[0])) for each in recordings] == [
        ("table A", "A", 5),
        ("table B", "B", 5),
    ]


def test_a_unit_that_is_not_stated_is_not_made_up(table):
    (recording,) = read_all(table("time_s,eye_x,eye_y", (0, 0.4, 0.5), (1, 0.5, 0.6)))
    assert recording.streams[0].unit == ""
    assert "do not say their unit" in recording.warnings[0]
    with pytest.raises(NeedsMapping, match="'time' has no unit"):
        read_all(table("time,x_px,y_px", (0, 1, 1), (1, 1, 1), (2, 1, 1)))


def test_a_saved_profile_is_used_by_name_by_file_and_unasked(table):
    columns = {"T": Column("time", "ms"), "A": Column("gaze x", "px"), "B": Column("gaze y", "px")}
    saved = tables.save_profile("our lab", Mapping(columns, None, "right up", (800, 600), automatic=True))
    path = table("t,a,b", (0, 10, 100), (1, 20, 200))
    for (recording,) in (read_with_profile(path, "Our-Lab"), read_with_profile(path, saved), read_all(path)):
        assert recording.streams[0].values.tolist() == [[10, 500], [20, 400]]
    with pytest.raises(NeedsMapping, match="no column 'B' for the gaze y"):
        read_with_profile(table("t,a", (0, 1)), "our lab")
    with pytest.raises(GazekinError, match="one of: conversation"):
        tables.load_profile("nobody's")
    with pytest.raises(GazekinError, match="name may have"):
        tables.save_profile("../outside", Mapping(columns))
    saved.write_text('{"columns": {"t": {"role": "clock"}}}')
    with pytest.raises(ReadError, match="unknown role 'clock'"):
        tables.load_profile("our lab")


def test_live_channels_are_mapped_like_columns():
    proposal = tables.propose(["gaze_x", "gaze_y", "head_yaw"], ["pixels", "pixels", "degrees"])
    columns = {"gaze_x": np.array([1, 2]), "gaze_y": np.array([3, 4]), "head_yaw": np.array([5, 6])}
    found = tables.mapped_streams(proposal.mapping, np.array([0.0, 0.1]), columns)
    assert [(each.kind, each.unit) for each in found[:2]] == [("gaze", "px"), ("body", "deg")]


def test_fixations_are_put_in_order_on_their_pictures(table, tmp_path):
    (tmp_path / "Images").mkdir()
    Image.new("RGB", (80, 60)).save(tmp_path / "Images" / "A.png")
    rows = [("a.png", "s1", 1, 30, 40, 100), ("a.png", "s1", 0, 10, 20, 200), ("b.png", "s1", 0, 5, 5, 300)]
    table("image,subject,index,x,y,duration_ms", *rows)
    (recording,) = read_all(tmp_path)
    fixations = recording.tiers[0]
    assert fixations.xy.tolist() == [[10, 20], [30, 40], [5, 5]]
    np.testing.assert_allclose(fixations.ends - fixations.starts, [0.2, 0.1, 0.3])
    assert [trial.box for trial in recording.trials] == [(0, 0, 80, 60), None]
    assert any("b.png" in warning for warning in recording.warnings)
    assert read_all(tmp_path / "Images" / "A.png")[0].screen.size == (80, 60)


def test_samples_that_carry_a_fixations_duration_are_still_samples(table):
    path = table("time_s,x_px,y_px,fixation_duration_ms", (0, 1, 1, 200), (0.1, 1, 1, 200))
    assert len(read_all(path)[0].streams[0]) == 2


def test_a_slip_of_case_does_not_split_a_label(table):
    rows = [(row, 1, 1, label) for row, label in enumerate(["pour", "Pour", "pour", "a", "A"])]
    (recording,) = read_all(table("time_s,x_px,y_px,task", *rows))
    assert recording.tiers[0].labels.tolist() == ["pour", "a", "A"]
    assert "'Pour' as 'pour'" in recording.warnings[0]


def test_cafe(data):
    found = streams(read_all(data / "wearable/cafe_vr_tables/AQQPS_0_3.csv.gz")[0])
    gaze = found["gaze"]
    assert (len(gaze), np.isfinite(gaze["x"]).sum(), round(gaze.times[-1], 2)) == (21292, 19497, 296.51)
    assert gaze.values[0].tolist() == [1.06, -12.21]
    assert len(found["body"].channels) == 20
    assert not any("gaze" in channel for channel in found["body"].channels)
    places, _ = forward_kinematics(found["skeleton"].skeleton, found["skeleton"].values)
    assert 1 < np.median(places[:, 0, 2]) < 1.9
    assert np.nanmedian(np.linalg.norm(places[:, 1:] - places[:, :1], axis=2)) < 0.9


def test_lund_labels(data):
    (recording,) = read_all(data / "screen/lund2013/img/UH47_img_Europe.csv.gz")
    assert recording.streams[0].rate_hz == pytest.approx(200)
    assert [tier.name for tier in recording.tiers] == ["label_MN", "label_RA"]


def test_osie(data):
    recordings = read_all(data / "screen/osie")
    assert (len(recordings), sum(len(each.tiers[0]) for each in recordings)) == (15, 9433)
    assert all(len(each.trials) == 67 and each.trials[0].picture for each in recordings)
    assert recordings[0].tiers[0].xy[0].tolist() == [395.5, 265.7]


def test_vive_eyes_turn_against_the_head(data):
    found = streams(read_all(data / "wearable/vive_pro_eye/TESTNA01_360VR_Fist3.csv")[0])
    left = found["gaze left"]
    assert (len(left), np.isfinite(left["x"]).sum(), round(left.duration_s, 3)) == (1665, 1633, 13.864)
    eye, head = np.diff(found["gaze"]["x"][::3]), np.diff(found["body"]["head_yaw_deg"][::3])
    assert np.corrcoef(eye[np.abs(eye) < 1.5], head[np.abs(eye) < 1.5])[0, 1] < -0.5
    with pytest.raises(ReadError, match="header and no samples"):
        read_all(data / "wearable/vive_pro_eye/TESTVA03_2D_Spread9.csv")


def test_conversation(data):
    path = next((data / "wearable/conversation").glob("2021_12_01_01*"))
    with pytest.raises(NeedsMapping, match=r"no header.*--profile conversation"):
        read_all(path)
    gaze = read_with_profile(path, "conversation")[0].streams[0]
    assert (len(gaze), np.isnan(gaze["x"]).sum(), round(gaze.rate_hz)) == (12133, 263, 60)
    np.testing.assert_allclose(np.radians(gaze.values[0]), [0.01179, 0.06614], atol=1e-5)


def test_eye_head_shifts_and_eye_hand(data):
    found = streams(read_all(data / "wearable/eye_head_shifts/p1/A1.tsv.gz")[0])
    assert (len(found["gaze"]), found["gaze"].duration_s, found["gaze"]["x"][0]) == (10576, 52.875, 8.252103)
    assert found["body"].channels == ("head_yaw_deg",)
    for name in ("tracking/p01_r1", "trail_making/p01_A1"):
        found = streams(read_with_profile(data / f"screen/eye_hand/{name}.csv.gz", "eye-hand")[0])
        assert (found["gaze"].unit, found["pen"].channels) == ("fraction", ("x", "y"))
        assert found["gaze"].rate_hz == pytest.approx(120, abs=0.1)
