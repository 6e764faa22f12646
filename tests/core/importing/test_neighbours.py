import json

import numpy as np
import pytest

from gazekin.core.coding.scheme import scheme_of
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.importing.inputs import read_into
from gazekin.core.importing.plan import make_plan, survey
from gazekin.core.importing.running import run_plan

SAMPLES = "time_s,x_deg,y_deg\n0,1,2\n0.01,1,2\n"
BVH = "HIERARCHY\nROOT A { CHANNELS 1 Xposition }\nMOTION\nFrames: 2\nFrame Time: 0.01\n1\n2\n"


@pytest.fixture(params=["opened", "imported"])
def bring(request, study, tmp_path):
    """Write files into a folder, and read it as `info` does or as `import` does. Returns the errors."""

    def run(files, inside=""):
        for name, content in files.items():
            path = tmp_path / "lab" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                with VideoWriter(path, (64, 48), 25, preset="ultrafast") as writer:
                    for _ in range(5):
                        writer.write(np.zeros((48, 64, 3), np.uint8))
            else:
                path.write_text(content)
        root = tmp_path / "lab" / inside
        if request.param == "opened":
            return read_into(study, [root])
        return run_plan(study, make_plan(survey([root]).items)).errors

    return run


def test_lists_beside_recordings_are_passed_over(bring, study):
    files = {"P1/run.csv": SAMPLES, "P1/run_targets.csv": "x,y\n1,2\n", "people.csv": "name,age\nP1,30\n"}
    assert bring(files) == [] and [session.name for session in study.sessions] == ["run"]


def test_a_long_table_without_times_is_still_reported(bring):
    (error,) = bring({"run.csv": SAMPLES, "glove.csv": "a,b\n" + "1,2\n" * 500})
    assert "glove.csv" in str(error)


def test_the_root_of_a_bids_data_set(bring, study):
    about = {"PhysioType": "eyetrack", "Columns": ["timestamp", "x_coordinate", "y_coordinate"]}
    shown = {"ScreenResolution": [1920, 1080], "ScreenSize": [0.7, 0.4], "ScreenDistance": 60}
    files = {
        "dataset_description.json": "{}",
        "task-a_physio.json": json.dumps({**about, "SamplingFrequency": 100, "Simulated": True}),
        "task-a_events.json": json.dumps({"StimulusPresentation": shown}),
        "sub-1/sub-1_scans.tsv": "filename\tacq_time\nbeh/x.tsv\tn/a\n",
        "sub-1/beh/sub-1_task-a_recording-eye1_physio.tsv": "0\t1\t2\n10\t1\t2\n",
    }
    assert bring(files) == []
    (session,) = study.sessions
    assert session.simulated and session.screen.distance_mm == pytest.approx(600)


@pytest.mark.parametrize("inside", ["", "P1"])
def test_other_devices_in_a_recordings_folder_join_it(bring, study, inside):
    gaze = "timestamp [ns],gaze x [px],gaze y [px]\n1000,1,2\n5001000,1,2\n"
    assert bring({"P1/gaze.csv": gaze, "P1/suit/take.bvh": BVH, "P1/room.mp4": None}, inside) == []
    (session,) = study.sessions
    assert {"gaze", "skeleton"} <= set(session.stream_entries) and len(session.videos) == 1


def test_the_video_of_smi_glasses_goes_with_their_export(bring, study):
    export = (
        "## Stimulus:\t1-recording.avi\n## Calibration Area:\t64\t48\n## Stimulus Dimension [mm]:\t64\t48\n"
    )
    export += "## Head Distance [mm]:\t100\nTime\tType\tB POR X [px]\tB POR Y [px]\tFrame\n"
    export += "".join(f"{10**9 + n * 25_000}\tSMP\t30\t20\t00:00:00:{n // 2:02}\n" for n in range(10))
    assert bring({"samples.txt": export, "1-recording.mp4": None}) == []
    (session,) = study.sessions
    assert np.allclose(session.videos["egovideo"].times, np.arange(5) * 0.05)


def test_annotations_bring_their_scheme(bring, study):
    behaviours = {"0": {"code": "pour", "type": "State event", "key": "p"}}
    events = [[1, "", "pour", "", ""], [2, "", "pour", "", ""]]
    project = {"behaviors_conf": behaviours, "observations": {"one": {"type": "LIVE", "events": events}}}
    assert bring({"a.boris": json.dumps(project)}) == []
    assert scheme_of(study).label("behaviour", "pour").key == "p"
