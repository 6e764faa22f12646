"""What the bundle takes from the installed package: its modules, the imports in them, and the icon."""

from __future__ import annotations

import ast
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path


def modules(package: Path) -> list[str]:
    """Panes and commands are imported by name, so PyInstaller would not find them."""
    paths = (path.relative_to(package.parent).with_suffix("") for path in package.rglob("*.py"))
    return sorted(".".join(path.parts).removesuffix(".__init__") for path in paths if path.name != "__main__")


def write_imports(package: Path, path: Path) -> Path:
    """For the self-test: a module a line, with the names taken from it. Extras that are absent are left out."""
    taken: dict[str, set[str]] = defaultdict(set, {module: set() for module in modules(package)})
    for source in package.rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    taken.setdefault(alias.name, set())
            elif isinstance(node, ast.ImportFrom) and node.module and not node.module.startswith("gazekin"):
                taken[node.module].update(alias.name for alias in node.names)
    present = sorted(module for module in taken if find_spec(module.partition(".")[0]))
    path.write_text("".join(f"{' '.join([module, *sorted(taken[module])])}\n" for module in present), "utf-8")
    return path


def write_icon(package: Path, path: Path) -> Path:
    """As a PNG, from which PyInstaller makes the icon formats of Windows and macOS."""
    from PySide6.QtCore import QSize
    from PySide6.QtGui import QImageReader

    reader = QImageReader(str(package / "resources" / "icons" / "gazekin.svg"))
    reader.setScaledSize(QSize(1024, 1024))
    if not reader.read().save(str(path)):
        raise RuntimeError(f"The icon could not be drawn: {reader.errorString()}")
    return path
