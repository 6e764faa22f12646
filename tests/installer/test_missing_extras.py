"""The advice for a missing extra fits how Gazekin was installed. test_wheel.py has the wheel's case."""

import importlib.util
import shlex
import sys
from pathlib import Path

import pytest

from gazekin.core.errors import GazekinError, require_extra

ROOT = Path(__file__).parents[2]


def advice(module="absent_library"):
    with pytest.raises(GazekinError) as caught:
        require_extra(module, "vision", "Learned vision")
    return str(caught.value)


@pytest.mark.parametrize(
    ("pip", "start"),
    [
        (True, ["/my tools/python", "-m", "pip", "install"]),
        (None, ["uv", "pip", "install", "--python", "/my tools/python"]),
    ],
)
def test_a_checkout_gets_a_command_that_works_from_any_folder(monkeypatch, pip, start):
    monkeypatch.setattr(sys, "executable", "/my tools/python")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: pip)
    *words, pins, editable, project = shlex.split(advice().partition("Run: ")[2].replace("\\", "/"))
    assert [*words, editable] == [*start, "-c", "-e"]
    assert Path(pins).samefile(ROOT / "installer" / "constraints.txt")
    assert project.endswith("[vision]") and Path(project.removesuffix("[vision]")).samefile(ROOT)


def test_a_bundle_is_not_told_to_run_itself_as_python(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    assert "standalone application comes without it" in advice()
    assert sys.executable not in advice()


def test_a_library_that_does_not_load_gives_its_reason(tmp_path, monkeypatch):
    (tmp_path / "broken_library.py").write_text("raise OSError('libthing.so is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    assert "libthing.so is missing" in advice("broken_library")
    assert "pip" not in advice("broken_library")
