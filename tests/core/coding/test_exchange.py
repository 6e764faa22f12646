import csv

import numpy as np
import pytest

from gazekin.core.coding.exchange import export_annotations, import_annotations, read_sheets
from gazekin.core.coding.scheme import scheme_of
from gazekin.core.data.tier import Tier
from gazekin.core.errors import GazekinError
from gazekin.core.formats.annotations import ELAN
from gazekin.core.formats.annotations.sheet import Sheet

FORMATS = ["elan", "boris", "textgrid", "csv"]


def test_player_time_becomes_capture_time_and_back(add_session, tmp_path):
    session = add_session("p1", np.arange(300) * 0.04)
    (tmp_path / "a.eaf").write_bytes(ELAN.write(Sheet("a", (Tier.of("task", [5], [6], "x"),))))
    import_annotations(session.study, tmp_path / "a.eaf", session)
    ((start, end, _),) = session.tiers["task"]
    assert (start, end) == pytest.approx((6, 7.2)) and session.egovideo.index_at(start) == 150
    (path,) = export_annotations([session], tmp_path, "elan").files
    assert list(read_sheets(path)[0].tiers[0]) == [(5, 6, "x")]
    (path,) = export_annotations([session], tmp_path, "csv").files
    (row,) = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    assert [row[key] for key in ("start_s", "start_frame", "end_frame", "player_start_s")] == [
        "6",
        "150",
        "179",
        "5",
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_round_trip_over_parts_and_a_gap(add_session, tmp_path, format):
    frames = np.arange(50) / 30
    session = add_session("p1", np.r_[1 + frames, 5 + frames], 20 + frames)
    video = session.egovideo
    bounds = [(video.times[1], video.ends[49]), (5, video.times[70]), (6.5, 20.5), (video.times[110],) * 2]
    for number, (start, end) in enumerate(bounds):
        session.annotate("task", start, end, f"label {number}")
    session.annotate("task", 5, 6, "other", coder="Bob")
    before = {name: list(tier) for name, tier in session.tiers.items()}
    outcome = export_annotations([session], tmp_path / "out", format)
    assert outcome.count == 5 and not outcome.warnings
    assert sum(import_annotations(session.study, path, session).count for path in outcome.files) == 0
    session.remove_annotations(*(row for tier in session.tiers.values() for row in tier.ids))
    for path in outcome.files:
        import_annotations(session.study, path, session)
    assert list(session.tiers) == ["task", "task (Bob)"]
    for name, rows in before.items():
        assert list(session.tiers[name]) == [pytest.approx(row, abs=0.001) for row in rows]
        assert video.indices_at(session.tiers[name].starts).tolist() == [video.index_at(r[0]) for r in rows]


def test_what_a_player_cannot_show_is_reported(add_session, tmp_path):
    session = add_session("p1", np.r_[1 + np.arange(30) / 30, 5 + np.arange(30) / 30])
    session.annotate("task", 0.5, 1.5, "early")
    session.annotate("task", 3, 5.5, "in the gap")
    gap, early = export_annotations([session], tmp_path, "elan").warnings
    assert "in a gap" in gap and "before the video" in early
    with pytest.raises(GazekinError, match="exists already"):
        export_annotations([session], tmp_path, "elan")


def test_a_boris_project_goes_to_sessions_by_name_and_brings_its_scheme(add_session, data):
    session = add_session("observation #1")
    outcome = import_annotations(session.study, data / "wearable/boris/test.boris")
    assert outcome.count == 4 and "left out" in outcome.warnings[-1]
    assert next(iter(session.tiers["subject1"])) == (3.3, 7.75, "s")
    label = scheme_of(session.study).with_key("p")
    assert (label.name, label.point) == ("p", True)
    session.study.history.undo()
    assert not session.tiers and not scheme_of(session.study).labels


@pytest.mark.parametrize(
    ("name", "format"), [("elan/P102.eaf", "elan"), ("textgrid/mary.TextGrid", "textgrid")]
)
def test_real_files_come_out_of_a_study_as_they_went_in(add_session, data, tmp_path, name, format):
    session = add_session("p1", 2 + np.arange(30) * 0.04)
    import_annotations(session.study, data / "wearable" / name, session)
    (path,) = export_annotations([session], tmp_path, format).files
    again = {tier.name: list(tier) for tier in read_sheets(path)[0].tiers}
    for tier in filter(len, read_sheets(data / "wearable" / name)[0].tiers):
        assert again[tier.name] == [pytest.approx(row, abs=1e-9) for row in tier]
