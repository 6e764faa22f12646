"""Install Gazekin as a user would, away from the checkout. Then open the demo and run the three models.

The screenshot and the results stay in build/checks. On Linux without a display, put `xvfb-run -a` in front.
"""

from __future__ import annotations

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from environments import ROOT, build_wheel, install, run

MODELS = {
    "saliency": ("D01 drawing", "*.npy"),
    "scanpath": ("D01 drawing", "scanpath.csv"),
    "regression": ("S01 kitchen", "scores.csv"),
}
"""By analysis: a session of the demo that suits it, and a file that it must write."""


def use(program: Path, out: Path, *more: str) -> None:
    """From an empty folder, with nothing on the path. `more` are further arguments to try, one a run."""
    shutil.rmtree(out, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:

        def gazekin(*words: str | Path) -> None:
            run(program, *words, cwd=Path(scratch), PATH=scratch, GAZEKIN_HOME=str(Path(scratch) / "home"))

        gazekin("--screenshot", out / "demo.png")  # a first start, which makes the demo
        _expect(out, "demo.png")
        (demo,) = Path(scratch).glob("home/studies/Demo*")
        for analysis, (session, written) in MODELS.items():
            figures = ("--figures", "png", "svg", "pdf")
            gazekin("run", analysis, demo, "--session", session, "--out", out / analysis, *figures)
            for pattern in ("result.json", written, "*.png", "*.svg", "*.pdf"):
                _expect(out / analysis, pattern)
        for argument in more:
            gazekin(argument)
    print(f"It works. The screenshot and the results are in {out}")


def _expect(folder: Path, pattern: str) -> None:
    if not any(path.stat().st_size for path in folder.glob(pattern)):
        sys.exit(f"{folder} should hold {pattern}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", choices=("wheel", "git"), help="git installs the last commit, by its URL")
    source = parser.parse_args().source
    with tempfile.TemporaryDirectory() as scratch:
        requirement = build_wheel(Path(scratch)) if source == "wheel" else f"git+{ROOT.as_uri()}"
        programs = install(str(requirement), Path(scratch) / "environment")
        use(programs / "gazekin", ROOT / "build" / "checks" / source)


if __name__ == "__main__":
    main()
