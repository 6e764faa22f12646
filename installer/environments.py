"""Building the wheel, and installing into clean environments. It needs nothing but Python."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONSTRAINTS = ROOT / "installer" / "constraints.txt"
LSL_ON_LOOPBACK = ROOT / "installer" / "lsl-loopback.cfg"
_PIP = ("-m", "pip", "-qq", "--disable-pip-version-check")


def run(*words: str | Path, cwd: Path | None = None, **variables: str) -> None:
    """Nothing of the caller's Python reaches the command, and a failure ends the script."""
    print("+", *words, flush=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    environment |= {"LSLAPICFG": str(LSL_ON_LOOPBACK), **variables}
    if code := subprocess.run(words, cwd=cwd, env=environment, check=False).returncode:
        sys.exit(f"That command failed with code {code}.")


def build_wheel(folder: Path) -> Path:
    """From a copy: in the checkout, modules that have since been deleted would come along from build/."""
    with tempfile.TemporaryDirectory() as scratch:
        source, out = Path(scratch) / "source", Path(scratch) / "out"
        shutil.copytree(ROOT, source, ignore=_leftovers)
        programs = _new_environment(Path(scratch) / "builder")  # Debian's own Python has no pip
        run(programs / "python", *_PIP, "wheel", "--no-deps", "--wheel-dir", out, source)
        (wheel,) = out.iterdir()
        folder.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy(wheel, folder))


def install(requirement: str, folder: Path) -> Path:
    """Make a new environment that holds the requirement, and return the folder of its programs."""
    programs = _new_environment(folder)
    run(
        programs / "python",
        *_PIP,
        "install",
        "--no-compile",
        "--prefer-binary",
        "-c",
        CONSTRAINTS,
        requirement,
    )
    return programs


def _new_environment(folder: Path) -> Path:
    venv.create(folder, clear=True, with_pip=True, symlinks=os.name != "nt")
    return folder / ("Scripts" if os.name == "nt" else "bin")


def _leftovers(folder: str, names: list[str]) -> list[str]:
    at_the_top = Path(folder) == ROOT
    return [
        name
        for name in names
        if name.startswith(".") or name.endswith(".egg-info") or (at_the_top and name in ("build", "dist"))
    ]
