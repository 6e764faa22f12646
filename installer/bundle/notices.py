"""Gathers the licences of what PyInstaller put in the bundle."""

from __future__ import annotations

import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

_TEXTS = Path(__file__).parent / "licences"
_LEGAL = re.compile(r"licen[cs]e|copying|copyright|notice|authors|sboms", re.IGNORECASE)
_NOT_TEXT = (".py", ".pyc", ".pyi", ".so", ".dll", ".dylib", ".png", ".qml")


def gather(sources: Iterable[str], folder: Path) -> Path:
    """`sources` are the files that went into the bundle, where they lie on this machine."""
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(_TEXTS, folder)
    unclaimed = {Path(source).resolve() for source in sources}
    rows = [_python(folder)]
    for library in sorted(metadata.distributions(), key=lambda library: library.name.lower()):
        own = {Path(str(file.locate())).resolve() for file in library.files or []}
        if own & unclaimed:
            unclaimed -= own
            rows.append(_library(library, folder))
    rows += _system_libraries(unclaimed, folder)
    with (folder / "README.txt").open("a", encoding="utf-8") as index:
        index.writelines(f"{row}\n" for row in rows)
    return folder


def _python(folder: Path) -> str:
    places = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    text = next(path for place in places if (path := place / "LICENSE.txt").exists())
    _copy(text, folder / "python" / text.name)
    return f"python {platform.python_version()}: PSF-2.0"


def _library(library: metadata.Distribution, folder: Path) -> str:
    for file in library.files or []:
        if _LEGAL.search(file.as_posix()) and file.suffix not in _NOT_TEXT and ".." not in file.parts:
            _copy(Path(str(file.locate())), folder.joinpath(library.name, *(file.parts[1:] or file.parts)))
    fields = library.metadata
    classified = [
        line.split(" :: ")[-1] for line in fields.get_all("Classifier", []) if line.startswith("License")
    ]
    named = (
        fields.get("License-Expression") or ", ".join(classified) or fields.get("License") or "see its folder"
    )
    return f"{library.name} {library.version}: {named.splitlines()[0]}"


def _system_libraries(paths: set[Path], folder: Path) -> list[str]:
    """Those that were copied from the machine that builds. Debian's package database knows their terms."""
    names = sorted({path.name for path in paths if path.is_relative_to("/usr/lib") and ".so" in path.name})
    if not names or not shutil.which("dpkg-query"):
        return [f"{name}: from the system that built the bundle" for name in names]
    owners = _dpkg("--search", *(f"/*/{name}" for name in names))
    packages = sorted({line.partition(": ")[0] for line in owners})
    shutil.copytree("/usr/share/common-licenses", folder / "system" / "common-licenses")
    rows = []
    for line in _dpkg("--show", "--showformat", "${Package} ${Version}\n", *packages):
        package = line.split()[0]
        _copy(Path("/usr/share/doc") / package / "copyright", folder / "system" / f"{package}.txt")
        rows.append(f"{line}: see system/{package}.txt")
    return rows


def _dpkg(*words: str) -> list[str]:
    return subprocess.run(
        ["dpkg-query", *words], capture_output=True, text=True, check=False
    ).stdout.splitlines()


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
