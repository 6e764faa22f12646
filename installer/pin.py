"""Write constraints.txt from the environment that runs this. Run it once the tests pass on new versions."""

from __future__ import annotations

import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

HERE = Path(__file__).resolve().parent
FIRST_UNPINNED_PYTHON = "3.15"
HEADER = f"""\
# The versions that the tests pass on. Written by pin.py.
# From Python {FIRST_UNPINNED_PYTHON}, for which some of them have no wheel, pip takes the newest that fit.
"""
# The tested OpenCV has no wheel for macOS 14 and earlier, where pip would spend an hour compiling it.
ONLY_WHERE = {"opencv-python-headless": ' and sys_platform != "darwin"'}


def installed_versions(wanted: list[Requirement]) -> dict[str, str]:
    """Of these libraries, and of all that they need in turn."""
    versions, seen = {}, set()
    while wanted:
        requirement = wanted.pop()
        if str(requirement) in seen:
            continue
        seen.add(str(requirement))
        try:
            library = metadata.distribution(requirement.name)
        except metadata.PackageNotFoundError:
            print(f"{requirement.name} is not installed, and is left unpinned")
            continue
        # Without its local part, a pin admits both the CPU and the CUDA build of PyTorch.
        versions[str(canonicalize_name(library.name))] = Version(library.version).public
        for needed in map(Requirement, library.requires or []):
            extras = requirement.extras or {""}
            if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in extras):
                wanted.append(needed)
    return versions


def main() -> None:
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text("utf-8"))["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    versions = installed_versions([Requirement(line) for group in groups for line in group])
    pins = "".join(
        f'{name}=={version}; python_version < "{FIRST_UNPINNED_PYTHON}"{ONLY_WHERE.get(name, "")}\n'
        for name, version in sorted(versions.items())
    )
    (HERE / "constraints.txt").write_text(HEADER + pins, "utf-8")


if __name__ == "__main__":
    main()
