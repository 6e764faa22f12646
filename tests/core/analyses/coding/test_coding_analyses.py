import csv

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from gazekin.core.analyses.coding import AGREEMENT, ONSETS, ROIS, SCARF
from gazekin.core.analyses.coding.crops import Crops
from gazekin.core.analyses.fixations import fixations_of
from gazekin.core.analyses.runner import run_analysis
from gazekin.core.analyses.selection import Selection
from gazekin.core.coding.exchange import export_annotations
from gazekin.core.coding.fixation_labels import label_fixations, labels_of
from gazekin.core.data.recording import Showing, VideoSource
from gazekin.core.data.roi import Roi
from gazekin.core.data.skeleton import Skeleton
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.errors import MissingData
from gazekin.core.importing.inputs import read_into
from gazekin.core.store.entries import GazeCorrection
from gazekin.core.store.rois import add_roi

A, B = (50, 50), (150, 50)


def run(analysis, *sessions, between=None, **values):
    return run_analysis(analysis, Selection(sessions, between=between), analysis.configure(**values))


def rows(table, *columns):
    return list(zip(*(table[column].tolist() for column in columns), strict=True))


def signal(name, kind, times, values, channels, unit):
    values = np.reshape(values, (len(times), -1)).astype(float)
    return Stream(name, kind, times, values, channels, (unit,) * len(channels))


@pytest.fixture
def viewing(add_session, study):
    """Fixations A, A, B, A on a picture that is shown from 10 s, with an unvisited ROI C."""
    starts, ends = 10 + np.array([[0, 0.25, 0.5, 0.85], [0.2, 0.45, 0.8, 0.95]])
    fixations = Tier.of("fixations", starts, ends, xy=[A, A, B, A])
    session = add_session("p1", tiers=(fixations,), trials=(Showing(10, 11, "poster", box=(0, 0, 300, 100)),))
    for number, name in enumerate("ABC"):
        box = [(100 * number, 0), (100 * number + 60, 100)]
        add_roi(study, next(iter(study.stimuli.values())), Roi.still(name, "rectangle", box))
    return session


@pytest.fixture
def minute(add_session):
    return add_session("p1", streams=(signal("s", "signal", np.arange(61.0), np.zeros(61), ("v",), "V"),))


def test_the_roi_table_with_its_definitions(viewing):
    result = run(ROIS, viewing)
    table = result.tables["roi_metrics"]
    columns = ("roi", "fixation_count", "fixation_time_s", "visit_count", "dwell_time_s", "first_fixation_s")
    expected = [("A", 3, 0.5, 2, 0.55, 0), ("B", 1, 0.3, 1, 0.3, 0.5), ("C", 0, 0, 0, 0, np.nan)]
    assert rows(table, *columns) == [pytest.approx(row, nan_ok=True) for row in expected]
    assert set(columns[1:]) <= set(table.definitions)
    assert rows(result.tables["transitions"], "from", "to", "transitions") == [("A", "B", 1), ("B", "A", 1)]
    assert result.tables["fixation_rois"]["rois"].tolist() == ["A", "A", "B", "A"]


def test_a_fixation_across_two_labels_is_shared(viewing):
    viewing.annotate("task", 10, 10.6, "early")
    viewing.annotate("task", 10.6, 11, "late")
    found = rows(run(ROIS, viewing, by="task").tables["roi_metrics"], "label", "roi", "fixation_time_s")
    assert [row for row in found if row[1] == "B"] == [
        ("early", "B", pytest.approx(0.1)),
        ("late", "B", pytest.approx(0.2)),
    ]


def test_roi_hits_follow_a_gaze_correction(viewing, study):
    with study.edit("Correct") as edit:
        edit.change(viewing.devices[0], correction=GazeCorrection((0.0,), (20.0,), (0.0,)))
    assert run(ROIS, viewing).tables["roi_metrics"]["fixation_count"].tolist() == [0, 0, 0]


def test_labelled_fixations_serve_as_rois(viewing):
    fixations = fixations_of(viewing).tier()
    label_fixations(viewing, "target", fixations, "cup")
    label_fixations(viewing, "target", fixations.rows(slice(2, 3)), "pot")
    label_fixations(viewing, "target", fixations.rows(slice(3, 4)), "")
    assert labels_of(viewing, "target", fixations).tolist() == ["cup", "cup", "pot", ""]
    table = run(ROIS, viewing, coded="target").tables["roi_metrics"]
    assert rows(table, "roi", "fixation_count") == [("cup", 2), ("pot", 1)]


def test_a_state_past_the_end_is_clipped_in_every_report(minute, tmp_path):
    minute.annotate("task", 58, 60.004, "x")
    tables = run(SCARF, minute, tier="task").tables
    assert rows(tables["intervals"], "duration_s", "clipped") == [(2, True)]
    assert rows(tables["time_budget"], "count", "duration_s") == [(1, 2)]
    (path,) = export_annotations([minute], tmp_path).files
    (row,) = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    assert (row["end_s"], row["duration_s"], row["clipped"]) == ("60.004", "2", "1")


def test_agreement_with_its_disagreements(minute):
    minute.annotate("task", 0, 30, "a", coder="Ann")
    minute.annotate("task", 30, 60, "b", coder="Ann")
    for start, end, label in ((0, 24, "a"), (24, 30, "b"), (30, 36, "a"), (36, 60, "b")):
        minute.annotate("task", start, end, label, coder="Bob")
    tables = run(AGREEMENT, minute).tables
    assert rows(tables["agreement"], "method", "raw_agreement", "kappa")[0] == pytest.approx(
        ("time", 0.8, 0.6)
    )
    assert rows(tables["disagreements"], "start_s", "first_label", "second_label")[:2] == [
        (24, "a", "b"),
        (30, "b", "a"),
    ]
    link = tables["disagreements"].link(0)
    assert (link.session, link.time) == ("p1", 24)


def test_undefined_kappa_shows_its_reason(minute):
    minute.annotate("task", 0, 60, "x", coder="Ann")
    with pytest.raises(MissingData, match="two coders"):
        run(AGREEMENT, minute)
    minute.annotate("other", 0, 60, "x")
    result = run(AGREEMENT, minute, tier="task", other="other")
    assert np.isnan(result.tables["agreement"]["kappa"]).all() and "one label" in result.notes[0].text


def test_averages_recover_a_planted_response(add_session):
    times, onsets = np.arange(3000) / 100, np.array([5.0, 12, 21])
    since = times - np.r_[-99, onsets][np.searchsorted(onsets, times, "right")]
    response = np.where(since < 2, since, 0)
    skeleton = Skeleton(("RightHand",), (-1,), ((0, 0, 0),))
    pose = skeleton.pack(np.tile([0, 0, 0, 1.0], (3000, 1, 1)), np.outer(response, [0.5, 0, 0])[:, None])
    streams = (
        signal("gaze", "gaze", times, np.c_[10 * response, 0 * response], ("x", "y"), "deg"),
        signal(
            "pupil", "signal", times, np.c_[3 + 0.2 * response, response * np.nan], ("left", "right"), "mm"
        ),
        Stream("body", "skeleton", times, pose, skeleton.channels, skeleton.units, "world", skeleton),
    )
    session = add_session("p1", streams=streams)
    session.annotate_all(Tier.of("task", onsets, onsets + 1, "reach"))
    table = run(ONSETS, session, label="Reach").tables["onsets"]
    at_one = {
        name: (mean, n) for name, lag, mean, n in rows(table, "signal", "lag_s", "mean", "n") if lag == 1
    }
    expected = {
        "Gaze azimuth": 10,
        "Gaze elevation": 0,
        "Gaze speed": 10,
        "Right hand speed": 0.5,
        "Pupil change": 0.2,
    }
    assert at_one == {name: (pytest.approx(value, abs=1e-3), 3) for name, value in expected.items()}


def test_a_crop_is_centred_on_the_gaze_in_the_right_frame(add_session, tmp_path):
    with VideoWriter(tmp_path / "ego.mp4", (320, 240), 10) as writer:
        for frame in range(10):
            picture = np.zeros((240, 320, 3), np.uint8)
            picture[30:50, 20 * frame : 20 * frame + 20] = 255
            writer.write(picture)
    fixations = Tier.of("fixations", [0.0, 0.7, 5], [0.1, 0.8, 6], xy=[(10, 40), (150, 40), (10, 10)])
    session = add_session(tiers=(fixations,), videos=(VideoSource("ego", "ego", (tmp_path / "ego.mp4",)),))
    crops = Crops(session, fixations_of(session))
    at_the_edge, inside = crops.crop(0, 57), crops.crop(1, 57)
    assert np.argwhere(inside[..., 0] > 200).mean(axis=0) == pytest.approx([28, 28], abs=1)
    assert at_the_edge[28, 28, 0] > 200 and at_the_edge[28, 2, 0] == 128
    assert crops.crop(2) is None


def test_two_real_coders_agree_as_their_samples_do(study, data):
    path = data / "screen/lund2013/img/TH34_img_Europe.csv.gz"
    assert not read_into(study, [path])
    samples = pd.read_csv(path)
    scores = run(AGREEMENT, study.sessions[0], tier="label_MN", other="label_RA").tables["agreement"]
    assert scores["kappa"][0] == pytest.approx(
        cohen_kappa_score(samples.label_MN, samples.label_RA), abs=1e-3
    )
