import json
import struct

import numpy as np
import pytest
from PIL import Image

from gazekin.core.errors import ReadError
from gazekin.core.formats import screen
from gazekin.core.formats.base import Candidate
from gazekin.core.formats.screen import eyelink_lines
from gazekin.core.progress import silent


def read_all(path):
    return next(each for each in screen.FORMATS if each.recognises(Candidate(path))).read(path, silent)


def named(items):
    return {item.name: item for item in items}


@pytest.fixture
def written(tmp_path):
    def write(name, content):
        path = tmp_path / "Größe 眼" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_all(path)

    return write


def count(recording, kind):
    return sum(len(tier) for tier in recording.tiers if tier.name.startswith(kind))


@pytest.mark.parametrize("maker", ["asl", "eyelink", "gazepoint", "smi", "tobii_prolab", "tobii_studio"])
def test_real_files_agree_with_their_published_facts(data, maker):
    facts = json.loads((data / "screen/facts.json").read_text())
    files = {name: each for name, each in facts.items() if name.startswith(f"vendor/{maker}/")}
    assert files
    for name, expected in files.items():
        (recording,) = read_all(data / "screen" / name)
        streams, tiers = named(recording.streams), named(recording.tiers)
        assert not any("cut short" in warning for warning in recording.warnings), name
        for kind in ("fixations", "saccades", "blinks", "messages"):
            assert count(recording, kind) == expected.get(kind, count(recording, kind)), name
        for event, number in expected.get("events", {}).items():
            kind, eye = event.lower().split()
            assert len(tiers[f"{kind}s {'left' if eye == 'l' else 'right'}"]) == number
        if first := expected.get("first_fixation") or expected.get("first_left_fixation"):
            tier = recording.tiers[0]
            assert tier.xy[0].tolist() == [first["x"], first["y"]]
            assert 1000 * (tier.ends[0] - tier.starts[0]) == pytest.approx(first["duration_ms"])
        if not expected["samples"]:
            assert not streams
            continue
        assert len(streams["gaze"]) == expected["samples"], name
        assert streams["gaze"].duration_s == pytest.approx(expected["duration_s"], abs=6e-4), name
        assert streams["gaze"].rate_hz == pytest.approx(expected["rate_hz"], rel=0.005), name
        for eye, position in expected["first_valid"].items():
            values = streams.get(f"gaze {eye}", streams["gaze"]).values
            seen = values[np.isfinite(values[:, 0])]
            assert len(values) - len(seen) == expected["lost"][eye], name
            np.testing.assert_allclose(seen[:1], [position] if position else np.empty((0, 2)), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "rows", "seen", "seconds", "first"),
    [
        ("screen-recording.txt", 3269, 3262, 54.388, [599.75, 221.35]),
        ("OP01-R02-TurkeySandwich.txt.gz", 14898, 14898, 506.154, [439.68, 382.94]),
        ("P02-R06-GreekSalad.txt.gz", 19773, 18815, 657.936, [920.03, 13.78]),
    ],
)
def test_smi_glasses(data, name, rows, seen, seconds, first):
    (recording,) = read_all(data / "wearable/smi_etg" / name)
    gaze = recording.streams[0]
    values = gaze.values[np.isfinite(gaze["x"])]
    assert (len(gaze), len(values), round(gaze.duration_s, 3), values[0].tolist()) == (
        rows,
        seen,
        seconds,
        first,
    )
    assert (gaze.frame, recording.lens.size, recording.screen) == ("camera", (1280, 960), None)


def test_smi_eye_rays_are_in_the_head_frame(data):
    rays = named(read_all(data / "wearable/smi_etg/screen-recording.txt")[0].streams)["eye rays"]
    np.testing.assert_allclose(
        rays.values[0, :6], [-0.026615, 0.030275, -0.002132, 0.9979, -0.0002, 0.0642], atol=1e-4
    )


def test_tobii_gives_its_screen_in_millimetres(data):
    (recording,) = read_all(data / "screen/vendor/tobii_prolab/I-VT-normal Data export_short.tsv")
    assert recording.screen.width_mm / recording.screen.height_mm == pytest.approx(16 / 9, rel=1e-3)
    assert 550 < recording.screen.distance_mm < 580


ASC = """** CONVERTED FROM test.edf
MSG	90 GAZE_COORDS 0.00 0.00 1279.00 1023.00
MSG	95 !CAL Cal coeff:
5344.9  187.69 -21.205  0.92517
MSG	99 TRIALID 1
START	100 	LEFT	RIGHT	SAMPLES	EVENTS
SAMPLES	GAZE	LEFT	RIGHT	RATE	 500.00
100	  10.0	  20.0	 900.0	  30.0	  40.0	 950.0	.....
MSG	103 1 !V IMGLOAD CENTER stimuli\\cat.png 640 512
102	  10.0	  20.0	 900.0	   .	   .	   0.0	...C.
EFIX L   100	102	4	  10.0	  20.0	    900
END	104 	SAMPLES	EVENTS	RES	  40.00	  40.00
MSG	105 !V TRIAL_VAR condition free viewing
MSG	199 TRIALID 2
START	200 	LEFT	SAMPLES	EVENTS
SAMPLES	GAZE	LEFT	RATE	 500.00
200	   .	   .	    0.0	...
202	  50.0	  60.0	 800.0	...
"""


@pytest.mark.parametrize(
    "content",
    [ASC, ASC.replace("\n", "\r\n"), ASC.replace("\t", " "), ASC.replace(".0\t", ",0\t"), ASC + "204\t  5"],
    ids=["plain", "windows", "spaces", "decimal commas", "cut in a sample"],
)
@pytest.mark.parametrize("piece_bytes", [150, 2**21])
def test_eyelink_blocks_may_change_eyes_and_lack_an_end(written, monkeypatch, content, piece_bytes):
    monkeypatch.setattr(eyelink_lines, "PIECE_BYTES", piece_bytes)
    (recording,) = written("test.asc", content)
    streams = named(recording.streams)
    np.testing.assert_allclose(streams["gaze"].times, [0, 0.002, 0.1, 0.102])
    np.testing.assert_array_equal(streams["gaze"]["x"], [20, 10, np.nan, 50])
    np.testing.assert_array_equal(streams["gaze right"]["y"], [40, np.nan, np.nan, np.nan])
    assert list(named(recording.tiers)["fixations"]) == [(0, 0.004, "fixation")]
    assert recording.screen.size == (1280, 1024)
    assert recording.screen.px_per_deg == pytest.approx(40)
    assert any("cut short" in warning and "0.102 s" in warning for warning in recording.warnings)


def test_eyelink_pictures_become_trials_at_their_true_onset(written, tmp_path):
    (tmp_path / "stimuli").mkdir()
    Image.new("RGB", (200, 100)).save(tmp_path / "stimuli" / "cat.png")
    first, second = written("test.asc", ASC)[0].trials
    assert (first.start, first.end, first.stimulus, first.condition) == (
        0.002,
        0.004,
        "cat.png",
        "free viewing",
    )
    assert first.box == (540, 462, 200, 100)
    assert (second.start, second.stimulus) == (0.1, "trial 2")


def test_eyelink_head_referenced_positions_and_bare_samples(written):
    content = "START\t0\tLEFT\tSAMPLES\nSAMPLES\tHREF\tLEFT\n0\t15000.0\t0.0\t9.0\n1\t0.0\t-15000.0\t9.0\n"
    np.testing.assert_allclose(
        written("href.asc", content)[0].streams[0].values, [[45, 0], [0, 45]], atol=1e-4
    )
    bare = written(
        "bare.asc", "0\t1.0\t2.0\t9.0\t3.0\t4.0\t9.0\t.....\n1\t1.0\t2.0\t9.0\t3.0\t4.0\t9.0\t.....\n"
    )
    assert named(bare[0].streams)["gaze right"].values.tolist() == [[3, 4], [3, 4]]


def test_binary_files_name_their_converter(written):
    with pytest.raises(ReadError, match="edf2asc"):
        written("test.edf", b"SR_RESEARCH_1000FILE\0\0")
    with pytest.raises(ReadError, match="IDF Converter"):
        written("test.idf", b"\0\1\2")


def test_pro_lab_in_microseconds_with_two_recordings(written):
    header = "Recording timestamp;Participant name;Sensor;Event;Gaze point X;Gaze point Y;Eye movement type;"
    rows = [header + "Eye movement type index;AOI hit [cat - nose]"]
    for subject in ("Ann", "Bo"):
        rows.append(f"0;{subject};;RecordingStart;;;;;")
        rows += [
            f"{row * 10_000};{subject};Eye Tracker;;512,25;{row};Fixation;{row // 3};{row % 2}"
            for row in range(1, 6)
        ]
    first, second = written("export.tsv", "\n".join(rows).encode("utf-16"))
    assert (first.name, second.subject, first.streams[0].rate_hz) == ("export Ann", "Bo", pytest.approx(100))
    tiers = named(second.tiers)
    assert tiers["fixations"].xy.tolist() == [[512.25, 1.5], [512.25, 4]]
    assert (len(tiers["AOI hits"]), list(tiers["messages"])) == (3, [(0, 0, "RecordingStart")])


def test_studio_3_positions_on_the_media_go_to_the_screen(written):
    content = (
        "RecordingTimestamp\tMediaName\tMediaPosX (ADCSpx)\tMediaPosY (ADCSpx)\tMediaWidth\tMediaHeight\t"
        "StudioEvent\tGazePointX (MCSpx)\tGazePointY (MCSpx)\tValidityLeft\tValidityRight\n"
        "5\t\t\t\t\t\tImageStart\t\t\t\t\n"
        "10\ta.jpg\t100\t50\t800\t600\t\t1\t2\t0\t4\n"
        "20\ta.jpg\t100\t50\t800\t600\t\t0\t0\t4\t4\n"
    )
    (recording,) = written("studio.tsv", content)
    np.testing.assert_array_equal(recording.streams[0].values, [[101, 52], [np.nan, np.nan]])
    assert (recording.screen.size, recording.trials[0].box) == ((1000, 700), (100, 50, 800, 600))


def test_begaze_event_table_lays_out_its_trials(written):
    content = (
        "Event Start Trial Time [ms],Event End Trial Time [ms],Stimulus,Participant,Category,AOI Name,"
        "Fixation Position X [px],Fixation Position Y [px]\n0,0,a.png,P1,Separator,-,-,-\n"
        "0,200,a.png,P1,Fixation,Face,10,20\n200,230,a.png,P1,Saccade,-,-,-\n50,150,b.png,P1,Fixation,White Space,3,4\n"
    )
    (recording,) = written("events.txt", content)
    tiers = named(recording.tiers)
    assert tiers["fixations"].xy.tolist() == [[10, 20], [3, 4]]
    assert tiers["fixations"].starts[1] - recording.trials[1].start == pytest.approx(0.05)
    assert tiers["AOI hits"].labels.tolist() == ["Face"]


def test_begaze_raw_data(written):
    content = (
        "RecordingTime [ms]\tStimulus\tCategory Group\tCategory Right\tPoint of Regard Right X [px]\t"
        "Point of Regard Right Y [px]\n1000.0\ta.png\tInformation\tSeparator\t-\t-\n"
        "1000.0\ta.png\tEye\tFixation\t5.0\t6.0\n1004.0\ta.png\tEye\tBlink\t0.0\t0.0\n"
    )
    (recording,) = written("raw.txt", content)
    np.testing.assert_array_equal(recording.streams[0].values, [[5, 6], [np.nan, np.nan]])
    assert [tier.name for tier in recording.tiers] == ["fixations", "blinks"]


def test_gazepoint_time_restarts_with_each_medium(written):
    rows = [
        f"{name},{row + 50 * (name == 'b')},{row / 60:.5f},0.5,0.5,1," for name in "ab" for row in range(30)
    ]
    (recording,) = written(
        "all_gaze.csv", "\n".join(["MEDIA_NAME,CNT,TIME(2021/07/13 09:21:09.801),BPOGX,BPOGY,BPOGV,", *rows])
    )
    assert [(trial.stimulus, round(trial.start, 3)) for trial in recording.trials] == [("a", 0), ("b", 0.5)]
    assert "dropped 20 records" in recording.warnings[0]


def test_asl_segments_and_skipped_frames_are_gaps(written):
    header = (
        "[File_Description]\nUpdate_Rate(Hz): 50\nUser_Recorded_Segments: 2\nSegment_Directory_Start_Address: {:<9}\n"
        "start_of_record 1 Byte 1\nstatus 2 Byte 1\novertime_count 3 UInt16 2\nhorz_gaze_coord 5 Int16 2 0.1\n"
        "vert_gaze_coord 7 Int16 2 0.1\nTotal_Bytes_Per_Record: 8\n[Segment_Data]\n"
    )
    good, late = struct.pack("<BBHhh", 0xFA, 0x30, 0, 1300, 1200), struct.pack("<BBHhh", 0xFA, 0x20, 2, 0, 0)
    records = good + late + b"\xfe" * 8 + good + b"\xfe" * 8
    directory = b"".join(struct.pack("<B7I", 0xFB, 1, 0, frame, 0, 0, 0, 0) for frame in (1000, 1100))
    content = header.format(len(header.format(0)) + len(records)).encode() + records + directory
    gaze = written("two.eyd", content)[0].streams[0]
    np.testing.assert_allclose(gaze.times, [0, 0.06, 2])
    np.testing.assert_allclose(gaze["x"], [130, np.nan, 130])
    (cut,) = written("cut.eyd", content[: -len(directory) - 27])
    assert len(cut.streams[0]) == 1
    assert "cut short" in cut.warnings[0]
