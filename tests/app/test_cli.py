import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from gazekin.app.cli import COMMANDS


def run_process(*words):
    command = [sys.executable, "-m", "gazekin.app", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "Größe 眼.csv"
    path.write_text(
        "time_s,x_deg,y_deg\n" + "".join(f"{i / 50},{'' if i == 7 else i // 25},0\n" for i in range(101))
    )
    return path


def test_info_counts_lost_samples_too(table, gazekin_command):
    code, output, _ = gazekin_command("info", table, "--json")
    expected = {"name": "gaze", "kind": "gaze", "samples": 101, "rate_hz": 50, "duration_s": 2, "unit": "deg"}
    assert code == 0 and json.loads(output)["streams"] == [pytest.approx(expected)]


def test_info_lists_a_study_even_of_one_session(table, tmp_path, gazekin_command):
    assert gazekin_command("import", tmp_path / "study", table, "--subject", "=1+1")[0] == 0
    (session,) = json.loads(gazekin_command("info", tmp_path / "study", "--json")[1])
    assert (session["session"], session["subject"]) == ("Größe 眼", "=1+1")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, gazekin_command, capsys):
    with pytest.raises(SystemExit, match="0"):
        gazekin_command(command, "--help")
    assert f"usage: gazekin {command}" in capsys.readouterr().out


@pytest.mark.parametrize("words", [["info"], ["--screenshot", "never.png"]])
def test_an_unreadable_file_gets_its_name_and_a_reason(words, tmp_path):
    (path := tmp_path / "noise.bin").write_bytes(np.random.default_rng(0).bytes(3000))
    done = run_process(*words, path)
    assert done.returncode == 1 and "noise.bin" in done.stderr and "Traceback" not in done.stderr


def test_the_python_api_loads_no_qt(table):
    script = "import sys, gazekin; gazekin.run('quality', sys.argv[1]); sys.exit('PySide6' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, table], check=False).returncode == 0


def test_a_recording_opens_directly_with_its_gaze_on_the_video(data, tmp_path):
    folder = data / "wearable/neon/multi_part"
    before = sorted(folder.rglob("*"))
    done = run_process(folder, "--at", 4, "--screenshot", tmp_path / "window.png")
    assert done.returncode == 0, done.stderr
    pixels = np.asarray(Image.open(tmp_path / "window.png").convert("RGB")).astype(int)
    assert (np.abs(pixels - (255, 59, 92)).sum(axis=2) < 30).sum() > 100  # the gaze ring
    assert (pixels.min(axis=2) > 240).sum() > 5000  # the sky
    assert sorted(folder.rglob("*")) == before
