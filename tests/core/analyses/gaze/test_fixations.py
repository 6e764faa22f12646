from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gazekin.core.alignment.edits import set_clock, set_gaze_delay
from gazekin.core.analyses.detection import PAPER, Detector, set_detector
from gazekin.core.analyses.fixations import clear_corrections, correct_events, events_of, fixations_of
from gazekin.core.analyses.gaze import EVENTS, FRAMES, QUALITY
from gazekin.core.analyses.gaze.quality import verdict
from gazekin.core.analyses.runner import run_analysis
from gazekin.core.analyses.selection import Selection
from gazekin.core.data.geometry import Lens, Screen, to_angles, to_directions
from gazekin.core.data.recording import VideoSource
from gazekin.core.data.stream import IMU_CHANNELS, IMU_UNITS, Stream
from gazekin.core.data.tier import Tier
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.errors import MissingData
from gazekin.core.importing.inputs import open_inputs
from gazekin.core.progress import Cancelled
from gazekin.core.store.entries import GazeCorrection

TIMES = np.arange(800) / 200
PLACES = np.array([(0.0, 0.0), (8, 2), (-4, 5), (3, -6)])
SCREEN = Screen(1920, 1080, 530, 300, 650)


def gaze(values, unit="deg", frame="screen", times=TIMES):
    return Stream("gaze", "gaze", times, values, ("x", "y"), (unit, unit), frame)


def looking(noise=0.05):
    """One second on each place."""
    return np.repeat(PLACES, 200, axis=0) + np.random.default_rng(0).normal(0, noise, (800, 2))


def run(analysis, *sessions, **values):
    return run_analysis(analysis, Selection(sessions), analysis.configure(**values))


def test_fixations_come_in_pixels_and_degrees(add_session):
    found = fixations_of(add_session(streams=(gaze(SCREEN.to_pixels(looking()), "px"),), screen=SCREEN))
    assert found.starts == pytest.approx([0, 1, 2, 3], abs=0.03)
    assert found.xy_deg == pytest.approx(PLACES, abs=0.02)
    assert found.xy_px == pytest.approx(SCREEN.to_pixels(PLACES), abs=1)


def test_without_geometry_no_degree_is_reported(add_session):
    session = add_session(streams=(gaze(SCREEN.to_pixels(looking()), "px"),))
    result = run(EVENTS, session)
    assert len(fixations_of(session)) == 4
    assert not [name for name in result.tables["events"].columns if "deg" in name]
    with pytest.raises(MissingData, match="size and distance"):
        fixations_of(session, PAPER)


def test_saved_settings_reach_the_analysis_and_can_be_undone(study, add_session):
    session = add_session(streams=(gaze(looking()),))
    set_detector(study, Detector(method="idt", dispersion=11))
    saved, usual = run(EVENTS, session, method="saved"), run(EVENTS, session)
    assert len(fixations_of(session)) == saved.tables["summary"]["fixations"][0] == 3
    assert usual.tables["summary"]["fixations"][0] == 4 and "'idt'" in usual.notes[0].text
    assert run(EVENTS, session, method="idt", dispersion=2).tables["summary"]["fixations"][0] == 4
    study.history.undo()
    assert len(fixations_of(session)) == 4


def test_corrections_stay_on_their_samples_through_a_sync_and_a_new_detector(study, add_session):
    session = add_session(streams=(gaze(looking()),))
    correct_events(session, 0.9, 1.1, "fixation")
    correct_events(session, 2.4, 2.6, "blink")
    set_clock(session, "session", 10.0)
    set_gaze_delay(session, 0.1)
    set_detector(study, PAPER)
    found = fixations_of(session)
    assert found.starts - 9.9 == pytest.approx([0, 2, 2.6, 3])
    assert found.xy_deg[0] == pytest.approx(PLACES[:2].mean(axis=0), abs=0.02)
    clear_corrections(session, 12.0, 13.0)
    assert fixations_of(session).starts - 9.9 == pytest.approx([0, 2, 3])


def test_fixations_follow_a_drift_correction(study, add_session):
    session = add_session(streams=(gaze(SCREEN.to_pixels(looking()), "px"),), screen=SCREEN)
    before = fixations_of(session).xy_px
    with study.edit("Correct") as edit:
        edit.change(session.devices[0], correction=GazeCorrection((0.0,), (20.0,), (0.0,)))
    assert fixations_of(session).xy_px - before == pytest.approx(np.tile((20, 0), (4, 1)), abs=0.1)


def test_the_trackers_own_events_come_from_its_better_eye(add_session):
    left = Tier.of("fixations left", [0.1], [0.2], xy=[(9, 9)])
    right = Tier.of("fixations right", [0.1, 2.1], [0.9, 2.9], xy=[(1, 2), (3, 4)])
    saccades, blinks = (
        Tier.of("saccades right", [0.9, 1.5], [1.0, 2.1]),
        Tier.of("blinks right", [1.6], [2.0]),
    )
    session = add_session(streams=(gaze(looking()),), tiers=(left, right, saccades, blinks))
    found = events_of(session, Detector(method="tracker"))
    assert found.labels.tolist() == ["fixation", "saccade", "blink", "fixation"]
    assert found.labelled("fixation").xy_deg.tolist() == [[1, 2], [3, 4]]


def test_a_session_of_fixations_alone_can_be_corrected(add_session):
    session = add_session(
        tiers=(Tier.of("fixations", [0, 1.2, 5], [1, 4.2, 6], xy=[(0, 0), (40, 0), (9, 9)]),)
    )
    assert fixations_of(session, PAPER).method == "tracker"
    correct_events(session, 1.0, 1.2, "fixation")
    found = events_of(session)
    assert (found.ends.tolist(), found.xy_px.round(6).tolist()) == ([4.2, 6], [[30, 0], [9, 9]])


def test_lost_samples_are_never_labelled_as_seen(add_session):
    values = looking()
    values[100:102] = values[480:510] = np.nan
    result = run(EVENTS, add_session(streams=(gaze(values),)), samples=True)
    labels = result.tables["samples"]["label"]
    assert list(result.tables["samples"].columns) == ["session", "time_s", "label"]
    assert labels[99:103].tolist() == ["fixation", "lost", "lost", "fixation"]
    assert set(labels[480:510]) == {"blink"}
    assert result.tables["summary"]["fixations"][0] == 5


def test_no_fixations_is_explained(add_session):
    result = run(EVENTS, add_session(streams=(gaze(np.full((800, 2), np.nan)),)))
    assert "No fixation" in " ".join(note.text for note in result.notes) and not result.figures


def head_at(times):
    return Rotation.from_rotvec(np.outer(20 * np.sin(4 * times), (0, 0, 1)), degrees=True)


def watching_a_cup(times):
    angles = to_angles(head_at(times).inv().apply(to_directions(np.array([5.0, -10.0]))))
    return angles + np.random.default_rng(0).normal(0, 0.05, angles.shape)


def test_an_imu_makes_counter_rotation_one_fixation(add_session):
    rates = np.outer(80 * np.cos(4 * TIMES), (0, 0, 1, 0, 0, 0))
    imu = Stream("imu", "imu", TIMES, rates, IMU_CHANNELS, IMU_UNITS, "head")
    session = add_session(streams=(gaze(watching_a_cup(TIMES), frame="head"), imu))
    found = events_of(session)
    assert (found.labels.tolist(), found.head_source) == (["fixation"], "the IMU")
    assert len(fixations_of(session, PAPER)) == 1
    assert len(fixations_of(session, replace(PAPER, remove_head_motion=False))) != 1


def test_an_imu_that_is_out_of_step_is_not_subtracted(add_session):
    imu = Stream(
        "imu", "imu", TIMES, np.outer(80 * np.cos(4 * TIMES), np.ones(6)), IMU_CHANNELS, IMU_UNITS, "head"
    )
    found = events_of(add_session(streams=(gaze(looking(), frame="head"), imu)))
    assert len(found.labelled("fixation")) == 4 and "not removed" in found.notes[0]


def test_optic_flow_stands_in_for_a_missing_imu_and_resumes(add_session, tmp_path, monkeypatch):
    import cv2

    monkeypatch.setattr("gazekin.core.analyses.head_turning.FLOW_PIECE", 25)
    lens, path = Lens.pinhole(256, 192, 80), tmp_path / "ego.mp4"
    room = cv2.resize(np.random.default_rng(0).integers(0, 255, (60, 90, 3), np.uint8), (720, 480))
    rays = lens.to_directions(np.dstack(np.meshgrid(np.arange(256.0), np.arange(192.0))).reshape(-1, 2) + 0.5)
    with VideoWriter(path, (256, 192), 30) as writer:
        for turn in head_at(np.arange(61) / 30):
            source = (to_angles(turn.apply(rays)) * (4, -4) + (360, 240)).astype(np.float32)
            writer.write(cv2.remap(room, source.reshape(192, 256, 2), None, cv2.INTER_LINEAR))
    pixels = lens.to_pixels(watching_a_cup(TIMES[5:395]))
    videos = (VideoSource("egovideo", "ego", (path,)),)
    session = add_session(streams=(gaze(pixels, "px", "camera", TIMES[5:395]),), videos=videos, lens=lens)

    def cancel_halfway(share, text):
        if share > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        events_of(session, PAPER, progress=cancel_halfway)
    assert not events_of(session, PAPER, wait=False).head_source
    shares = []
    assert events_of(session, PAPER, progress=lambda share, _: shares.append(share)).labels.tolist() == [
        "fixation"
    ]
    assert shares[0] == 25 / 61
    assert "optic flow" in events_of(session, PAPER, wait=False).head_source


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("glasses3_clip", "optic flow"),
        ("pupil_core/export_clip", "optic flow"),
        ("pupil_invisible/poster", "IMU"),
    ],
)
def test_head_motion_is_removed_from_real_glasses(data, path, source):
    """In the first, the wearer walks round a bottle while the room behind it slides the other way."""
    assert source in events_of(open_inputs([data / "wearable" / path])[0].sessions[0]).head_source


@pytest.mark.parametrize("path", ["tobii_glasses3", "neon_cloud", "eye_head_shifts/p1/A6.tsv.gz"])
def test_real_gaze_on_the_clock_of_its_head_sensor_is_not_called_late(data, path):
    session = open_inputs([data / "wearable" / path])[0].sessions[0]
    assert run(QUALITY, session).tables["quality"]["gaze_lag_s"][0] == pytest.approx(0, abs=0.03)


def test_quality_measures_planted_faults(add_session):
    values, kept = looking(noise=0.1), np.r_[:300, 340:800]
    values[500:576] = np.nan
    glove = Stream("glove", "hand", TIMES, np.column_stack([TIMES, TIMES * 0]), ("thumb", "ring"), ("", ""))
    table = run(QUALITY, add_session(streams=(gaze(values[kept], times=TIMES[kept]), glove))).tables[
        "quality"
    ]
    row = {name: table[name][0] for name in table.columns}
    assert (row["usable"], row["gaps"], row["frozen_channels"]) == (True, 1, "glove: ring")
    assert (row["rate_hz"], row["lost_share"], row["longest_gap_s"]) == pytest.approx((200, 0.1, 0.205))
    assert (row["precision_rms_deg"], row["precision_sd_deg"]) == pytest.approx((0.2, 0.1 * 2**0.5), rel=0.08)


def test_a_dead_tracker_is_left_out_of_a_group_but_a_steady_eye_is_not(add_session):
    steady = add_session("steady", streams=(gaze(np.random.default_rng(0).normal(0, 0.05, (800, 2))),))
    dead = add_session("dead", streams=(gaze(np.full((800, 2), 3.0)),))
    blind = add_session("blind", streams=(gaze(np.full((800, 2), np.nan)),))
    result = run(EVENTS, steady, dead, blind)
    assert "dead" in result.left_out["dead"] and "lost" in result.left_out["blind"]
    assert set(result.tables["events"]["session"]) == {"steady"}


def test_the_cafes_dead_tracker_and_late_gaze(data):
    folder = data / "wearable" / "cafe_vr_tables"
    study, _ = open_inputs([folder / "RAE2N_0_3.csv.gz", folder / "LEYWK_0_3.csv.gz"])
    table = run(QUALITY, study.session("RAE2N_0_3"), study.session("LEYWK_0_3")).tables["quality"]
    assert table["usable"].tolist() == [False, True] and not verdict(study.session("RAE2N_0_3")).usable
    assert np.isnan(table["gaze_lag_s"][0]) and 0.12 <= table["gaze_lag_s"][1] <= 0.2
    assert table["lost_share"][1] == pytest.approx(1 - 14315 / 14585)


def test_the_table_has_a_row_for_each_frame_of_a_variable_rate_video(add_session, tmp_path):
    stamps = np.array([0.0, 0.033, 0.1, 0.133, 0.167, 0.2]) + 0.5
    with VideoWriter(tmp_path / "ego.mp4", (32, 32), 30) as writer:
        for _ in stamps:
            writer.write(np.zeros((32, 32, 3), np.uint8))
    videos = (VideoSource("egovideo", "ego", (tmp_path / "ego.mp4",), stamps),)
    session = add_session(streams=(gaze(looking(0) + 1),), videos=videos)
    turning = Stream("suit", "body", TIMES, ((100 * TIMES + 300) % 360 - 180)[:, None], ("yaw",), ("deg",))
    add_session("suit", session, streams=(turning,))
    set_clock(session, "suit", 0.02)
    session.annotate("task", 0.533, 0.633, "pour")
    session.annotate("task", 0.62, 0.62, "clink")
    table = run(FRAMES, session).tables["frames"]
    assert (table["frame"].tolist(), table["time_s"]) == (list(range(6)), pytest.approx(stamps))
    assert table["suit.yaw_deg"] == pytest.approx(100 * (stamps - 0.02) + 120, abs=0.01)
    assert table["gaze_x_deg"] == pytest.approx(1)
    assert table["task"].tolist() == ["", "pour", "pour; clink", "", "", ""]


def test_real_gaze_shifts_with_the_head_are_saccades_of_their_full_size(data):
    """The file's last column is eye plus head, which swings about 150° between two targets."""
    path = data / "wearable" / "eye_head_shifts" / "p1" / "A6.tsv.gz"
    in_world = np.loadtxt(path, skiprows=1)[:, 3]
    saccades = events_of(open_inputs([path])[0].sessions[0]).labelled("saccade")
    swings = np.count_nonzero(np.diff(np.sign(in_world[np.abs(in_world) > 50])))
    assert np.count_nonzero(saccades.amplitude_deg > 100) == pytest.approx(swings, rel=0.1)
