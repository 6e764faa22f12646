import json

import numpy as np
import pympi
import pytest
from praatio import textgrid as praat

from gazekin.core.data.tier import Tier
from gazekin.core.errors import ReadError
from gazekin.core.formats.annotations import BORIS, CSV, ELAN, SHEET_FORMATS, TEXTGRID
from gazekin.core.formats.annotations.sheet import Code, Media, Sheet
from gazekin.core.formats.base import Candidate

WRITERS = pytest.mark.parametrize("format", [ELAN, BORIS, TEXTGRID, CSV], ids=lambda format: format.name)
REAL = [
    "elan/P102.eaf",
    "elan/P44_annotation.eaf",
    "elan/sample_2.8.eaf.gz",
    "boris/test.boris",
    "boris/test_export_events_tabular.tsv",
    "boris/test_export_aggregated_events_test_full_1.tsv",
    "textgrid/mary.TextGrid",
    "textgrid/bobby_phones.TextGrid",
]


def read(path):
    return next(format for format in SHEET_FORMATS if format.recognises(Candidate(path))).read(path)


def read_text(folder, name, text):
    (folder / name).write_text(text, "utf-8")
    return read(folder / name)


def written(folder, format, sheet):
    path = folder / f"Größe 眼{format.suffix}"
    path.write_bytes(format.write(sheet))
    return path


def rows(sheet):
    return sorted((tier.name, label, start, end) for tier in sheet.tiers for start, end, label in tier)


def assert_same(found, expected, resolution_s=0.001):
    found, expected = rows(found), rows(expected)
    assert [row[:2] for row in found] == [row[:2] for row in expected]
    assert np.allclose([r[2:] for r in found], [r[2:] for r in expected], rtol=0, atol=resolution_s)


@WRITERS
@pytest.mark.parametrize("name", REAL)
def test_real_files_make_the_round_trip(data, tmp_path, name, format):
    for sheet in filter(rows, read(data / "wearable" / name)):
        (again,) = read(written(tmp_path, format, sheet))
        assert_same(again, sheet, 0.001 if format in (ELAN, BORIS) else 1e-9)


@WRITERS
def test_overlaps_points_and_odd_labels_make_the_round_trip(tmp_path, format):
    labels = [
        "=1+1",
        '<b>"x"</b> & y',
        "Größe 眼",
        "",
        "a",
        "a",
        "a",
        "a",
        "two\nlines",
        "item [1]: 5",
        "'=x",
    ]
    starts = [0.00001, 1, 2, 3, 4, 4.5, 6, 6, 7, 8, 9]
    ends = [1, 2, 3, 4, 5, 5.5, 6, 6, 8, 9, 10]
    comments = ["-first"] + [""] * 10
    sheet = Sheet("s", (Tier.of("task", starts, ends, labels, comments=comments, coder="Ann"),))
    (again,) = read(written(tmp_path, format, sheet))
    assert_same(again, sheet)
    assert (again.tiers[0].starts == again.tiers[0].ends).sum() == 2
    assert format is TEXTGRID or again.tiers[0].comments[0] == "-first"
    assert format in (TEXTGRID, BORIS) or again.tiers[0].coder == "Ann"


@pytest.mark.parametrize(
    ("name", "tiers", "count", "end"),
    [
        ("P102.eaf", 29, 88, 795.091),
        ("P44_annotation.eaf", 29, 227, 856.96),
        ("sample_2.8.eaf.gz", 6, 8778, None),
    ],
)
def test_real_elan_files(data, name, tiers, count, end):
    (sheet,) = read(data / "wearable/elan" / name)
    assert (len(sheet.tiers), len(rows(sheet))) == (tiers, count)
    assert end is None or sheet.end_s == end


def test_real_boris_exports_agree_with_their_project(data):
    sheets = {sheet.name: sheet for sheet in read(data / "wearable" / REAL[3])}
    assert len(sheets) == 12 and rows(sheets["observation #1"])[0] == ("subject1", "s", 3.3, 7.75)
    for export in REAL[4:6]:
        (sheet,) = read(data / "wearable" / export)
        assert_same(sheet, sheets[sheet.name], 1e-9)
    assert "26.862 s has no stop" in sheets["live not paired"].warnings[0]
    assert ("behaviour", "r (m1)", 19.175, 27.95) in rows(sheets["modifiers"])


@pytest.mark.parametrize("name", REAL[6:])
def test_textgrids_agree_with_praatio_both_ways(data, tmp_path, name):
    (sheet,) = read(data / "wearable" / name)
    for path in (data / "wearable" / name, written(tmp_path, TEXTGRID, sheet)):
        tiers = praat.openTextgrid(str(path), includeEmptyIntervals=False).tiers
        assert rows(sheet) == sorted((t.name, e[-1], e[0], e[-2]) for t in tiers for e in t.entries)


def test_pympi_reads_our_elan_with_its_hierarchy_and_vocabulary(tmp_path):
    tiers = (Tier.of("task", [1], [5], "tea"), Tier.of("step", [2], [3.0001], "pour"))
    sheet = Sheet("s", tiers, True, (Media("ego.mp4"),), (Code("step", "stir"),), {"step": "task"})
    path = written(tmp_path, ELAN, sheet)
    document = pympi.Eaf(str(path))
    assert document.get_annotation_data_for_tier("step") == [(2000, 3001, "pour")]
    assert document.get_child_tiers_for("task") == ["step"]
    (again,) = read(path)
    assert again.parents == {"step": "task"} and [code.label for code in again.codes] == ["stir", "pour"]
    assert again.media[0].name == "ego.mp4"


def test_elan_media_offset(tmp_path):
    document = pympi.Eaf()
    document.add_linked_file("file:///ego.mp4", mimetype="video/mp4", time_origin="1000")
    document.add_annotation("default", 2000, 3000, "x")
    document.to_file(str(tmp_path / "a.eaf"))
    assert rows(read(tmp_path / "a.eaf")[0]) == [("default", "x", 3, 4)]


def test_boris_time_offset_is_taken_off(tmp_path):
    project = json.loads(BORIS.write(Sheet("s", (Tier.of("t", [12], [13], "x"),), media=(Media("a.mp4"),))))
    project["observations"]["s"]["time offset"] = 10
    assert rows(read_text(tmp_path, "a.boris", json.dumps(project))[0]) == [("t", "x", 2, 3)]


def test_a_recent_boris_export(tmp_path):
    text = "Observation id,Time offset (s),Subject,Behavior,Modifier #1,Behavior type,Time\n"
    text += "o,1,A,roll,fast,START,3.5\no,1,A,nod,,POINT,4\no,1,A,roll,fast,STOP,5\n"
    assert rows(read_text(tmp_path, "a.csv", text)[0]) == [("A", "nod", 3, 3), ("A", "roll (fast)", 2.5, 4)]


def test_utf16_textgrid_with_negative_times(tmp_path):
    text = 'File type = "ooTextFile"\nObject class = "TextGrid"\n-1 1 <exists> 1 ! 2 tiers\n'
    text += '"IntervalTier" "眼" -1 1 2 -1 1e-05 "say ""a""" 1e-05 1 ""\n'
    (tmp_path / "a.TextGrid").write_text(text, "utf-16")
    assert rows(read(tmp_path / "a.TextGrid")[0]) == [("眼", 'say "a"', -1, 1e-5)]


@pytest.mark.parametrize(
    "text",
    [
        "start_s,end_s,label\n1.5,62.25,pour\n",
        "Coding sheet\n\nStart (s);End (s);Label\n\n1,5;62,25;pour\n",
        "onset\tduration\ttrial_type\n1.5\t60.75\tpour\n",
        "Start [ms],End [ms],Behaviour\n1500,62250,pour\n",
        "start,end,label\n0:01.5,0:01:02.25,pour\n",
        "Begin Time - msec\tEnd Time - msec\tAnnotation\n1500\t62250\tpour\n",
    ],
)
def test_tables_as_people_type_them(tmp_path, text):
    assert rows(read_text(tmp_path, "a.csv", text)[0]) == [("annotations", "pour", 1.5, 62.25)]


def test_formulas_stay_text_in_a_spreadsheet():
    assert b",'=1+1," in CSV.write(Sheet("s", (Tier.of("t", [0], [1], "=1+1"),)))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "start,end,label\n1500,62250,pour\n", "milliseconds"),
        ("a.csv", "start_s,end_s,label\n5,2,pour\n", "'pour' .* from 5 s to 2 s"),
        ("a.csv", "start_s,end_s,label\n1,2,a\n,2,pour\n", "line 3"),
        ("a.eaf", "<ANNOTATION_DOCUMENT><TIER", "damaged"),
        ("a.boris", "[]", "not a sound BORIS project"),
        ("a.TextGrid", '"ooTextFile" "TextGrid" 0 1 1 "IntervalTier" "a" 0 1 2 0 1 "x"', "cut short"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, name, text, cause):
    with pytest.raises(ReadError, match=cause):
        read_text(tmp_path, name, text)
