"""Build the standalone application for this system from the wheel, try it, and pack it into dist/.

On Linux, bundle.sh installs what this needs and runs it.
"""

from __future__ import annotations

import argparse
import platform
import shutil
import sys
from pathlib import Path

from check_install import use
from environments import ROOT, build_wheel, install, run

RECIPE = ROOT / "installer" / "bundle"
WORK, DIST = ROOT / "build" / "bundle", ROOT / "dist"


def freeze(wheel: Path) -> Path:
    programs = install(f"{wheel}[lsl,bundle]", WORK / "environment")
    folders = ("--workpath", WORK / "pyinstaller", "--distpath", DIST)
    options = ("--noconfirm", "--clean", "--log-level", "WARN")
    run(programs / "pyinstaller", *options, *folders, RECIPE / "gazekin.spec", cwd=WORK)
    if sys.platform == "darwin":
        return DIST / "Gazekin.app"
    # Beside the program, where people look, and not among its libraries.
    bundle = DIST / "gazekin"
    shutil.move(bundle / "_internal" / "licences", bundle)
    if sys.platform == "linux":
        for path in (
            RECIPE / "gazekin.desktop",
            RECIPE / "add-to-menu.sh",
            ROOT / "resources/icons/gazekin.svg",
        ):
            shutil.copy(path, bundle)
    return bundle


def pack(bundle: Path, version: str) -> Path:
    """A zip file would lose the links and the permissions that Linux and macOS need."""
    name = f"gazekin-{version}-{platform.system()}-{platform.machine()}".lower().replace("darwin", "macos")
    kind = "zip" if sys.platform == "win32" else "gztar"
    return Path(shutil.make_archive(str(DIST / name), kind, bundle.parent, bundle.name))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    wheel = build_wheel(DIST)
    bundle = freeze(wheel)
    program = bundle / ("Contents/MacOS/gazekin" if sys.platform == "darwin" else "gazekin")
    use(program, ROOT / "build" / "checks" / "bundle", "--self-test")
    print(f"Wrote {pack(bundle, version=wheel.name.split('-')[1])}")


if __name__ == "__main__":
    main()
