import gzip

import numpy as np
import pytest

from gazekin.core.errors import ReadError
from gazekin.core.formats import text
from gazekin.core.formats.base import Candidate
from gazekin.core.formats.text import has_columns, read_table

CLEAN = "time_s,x_px,label\n0.0,512.25,Größe 眼\n0.5,,b\n1.0,-1300.5,=1+1\n"
SEMICOLONS = CLEAN.replace(",", ";")
SAVED_AS = {
    "clean": CLEAN,
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "decimal commas and semicolons": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": "\n".join(
        ",".join(f'"{cell}"' for cell in line.replace(".", ",").split(";")) for line in SEMICOLONS.split("\n")
    ),
    "title": "Gaze of P01, second day\nRate,2\n\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "commented header": "# " + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "header case": CLEAN.replace("time_s,x_px", " Time (s) ,X [PX]"),
    "row of units": CLEAN.replace("time_s,x_px,label", "time,x,label\ns,px,"),
    "spaces": CLEAN.replace(",", ", "),
    "thousands": CLEAN.replace("-1300.5", '"-1,300.5"'),
    "thousands points": SEMICOLONS.replace(".", ",").replace("-1300", "−1.300"),
    "lost as text": CLEAN.replace(",,", ",#N/A,"),
    "unit in cells": CLEAN.replace("512.25", "512.25 px"),
    "header repeated": CLEAN.replace("1.0,", "time_s,x_px,label\n1.0,"),
    "total": CLEAN + "Total,-788.25,\n",
}


def table_of(tmp_path, content, name="table.csv", **options):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, **options)


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("header", [True, ("time_s", "time")])
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form, header):
    table = table_of(tmp_path, SAVED_AS[form], header=header)
    np.testing.assert_array_equal(table.matrix("time_s", "x_px"), [[0, 512.25], [0.5, np.nan], [1, -1300.5]])
    assert table.texts("label").tolist() == ["Größe 眼", "b", "=1+1"]


def test_unicode_text_from_a_spreadsheet(tmp_path):
    assert table_of(tmp_path, CLEAN.replace(",", "\t").encode("utf-16")).texts("label")[0] == "Größe 眼"


def test_other_encodings_keep_their_numbers_and_say_so(tmp_path):
    table = table_of(tmp_path, "t,x,label\n1,2.5,Größe\n".encode("cp1252"))
    assert table.numbers("x")[0] == 2.5
    assert "UTF-8" in table.warnings[0]


def test_nanoseconds_stay_exact(tmp_path):
    table = table_of(tmp_path, "t [ns],x\n1726564011084656661,1\n1726564011084656663,2\n")
    assert table.stamps("t").tolist() == [1726564011084656661, 1726564011084656663]


def test_aligned_columns_without_a_header(tmp_path):
    table = table_of(tmp_path, "  1.5   2 30\n 10.5   3 40\n")
    assert table.names == ("column 1", "column 2", "column 3")
    assert table.numbers("column 3").tolist() == [30, 40]


def test_repeated_names_take_the_heading_above(tmp_path):
    assert table_of(tmp_path, ",eye,,hand,\nt,x,y,x,y\n0,1,2,3,4\n").numbers("hand y").tolist() == [4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("t,x\n0,1\n\n1,about 2\n", "Line 4, column 'x': 'about 2' is not a number"),
        ("t\tx\n0\t1,234\n1\t999\n", "'1,234' may have a decimal comma or a thousands comma"),
        ("t,x\n0,1,5\n1,2,5\n", "Line 2 has more cells"),
        ("t,y\n0,1\n", "no column 'x'"),
        ("", "holds no table"),
        ("t," + "x" * 200_000, "line of over"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_names_its_cause(tmp_path, content, message):
    with pytest.raises(ReadError, match=message):
        table_of(tmp_path, content).numbers("x")


def test_a_file_cut_short_gives_its_whole_rows(tmp_path):
    table = table_of(tmp_path, "t,x,y\n0,1,2\n1,3,4\n2,5")
    assert len(table) == 2
    assert "cut short in line 4" in table.warnings[0]


def test_a_zip_cut_short_gives_what_is_sound(tmp_path):
    rows = "t,x\n" + "".join(f"{row},{row * 7919 % 1000}\n" for row in range(50_000))
    table = table_of(tmp_path, gzip.compress(rows.encode())[:60_000], "table.csv.gz")
    assert 10_000 < len(table) < 50_000
    np.testing.assert_array_equal(table.numbers("x"), table.numbers("t") * 7919 % 1000)
    assert "cut short" in table.warnings[0]


def test_too_much_text_is_refused_though_its_zip_is_small(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 10_000)
    with pytest.raises(ReadError, match="several parts"):
        table_of(tmp_path, gzip.compress(b"1,2\n" * 10_000), "table.csv.gz")


def test_columns_are_recognised_from_the_first_bytes(tmp_path):
    candidate = Candidate(table_of(tmp_path, SAVED_AS["title"]).path)
    assert has_columns(candidate, "TIME_S", "label")
    assert not has_columns(candidate, "time_s", "y_px")


@pytest.mark.parametrize("oddity", ["", "n/a", "cut"])
def test_a_long_table_is_read_piece_by_piece(tmp_path, monkeypatch, oddity):
    monkeypatch.setattr(text, "_BLOCK_BYTES", 20_000)
    rows = [f'{row / 8:.3f},{row},"Größe\r\n{row}"\r\n' for row in range(100_000)]
    rows[70_000] = rows[70_000].replace("8750.000", "n/a") if oddity == "n/a" else rows[70_000]
    rows[-1] = rows[-1].replace("\r\n", " ", 1)
    table = table_of(
        tmp_path, "t,n,label\r\n" + "".join(rows) + ("1.5" if oddity == "cut" else ""), header=("t",)
    )
    assert np.isnan(table.numbers("t")).sum() == (oddity == "n/a")
    np.testing.assert_array_equal(table.stamps("n"), np.arange(100_000))
    assert (table.stamps("t")[-1], table.texts("label")[-2]) == (99_999 / 8, "Größe\n99998")
    assert len(table.warnings) == (oddity == "cut")
