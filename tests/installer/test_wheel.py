"""The wheel holds the whole product, and asks for exactly the libraries that it uses."""

import ast
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import gazekin

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
NOT_SHIPPED = {"benchmarks", "build", "dist", "docs", "installer", "tests", "__pycache__"}


def shipped_folders():
    return [
        path
        for path in ROOT.iterdir()
        if path.is_dir() and path.name not in NOT_SHIPPED and "." not in path.name
        if path.name == "resources" or (path / "__init__.py").exists()
    ]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The source and its wheel. It is built through the source distribution, which must be whole too."""
    source, out = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("out")
    for folder in [*shipped_folders(), ROOT / "tests"]:
        shutil.copytree(folder, source / folder.name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("__init__.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", out, source]
    done = subprocess.run(command, capture_output=True, text=True, cwd=out)
    assert done.returncode == 0, done.stdout + done.stderr
    (wheel,) = out.glob("*.whl")
    return source, wheel


def test_the_wheel_holds_every_module_and_resource_and_nothing_else(built):
    source, wheel = built
    files = [path for folder in shipped_folders() for path in (source / folder.name).rglob("*")]
    expected = {f"gazekin/{path.relative_to(source).as_posix()}" for path in files if path.is_file()}
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert {"gazekin/app/cli.py", "gazekin/resources/icons/gazekin.svg"} <= expected
    assert held == expected | {"gazekin/__init__.py"}, "See package-data in pyproject.toml"


def test_an_installed_wheel_names_the_libraries_of_a_missing_extra(built, tmp_path):
    with zipfile.ZipFile(built[1]) as archive:
        archive.extractall(tmp_path)
    script = "from gazekin.core.errors import require_extra; require_extra('absent', 'lsl', 'Recording')"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    (library,) = PROJECT["optional-dependencies"]["lsl"]
    advice = done.stderr.strip().splitlines()[-1]
    assert sys.executable in advice
    assert advice.endswith(f' "{library}"')


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def imported_libraries():
    """By top-level module, the distributions that give it."""
    modules = set()
    for path in (path for folder in shipped_folders() for path in folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    outside = {module.partition(".")[0] for module in modules} - {"gazekin", *sys.stdlib_module_names}
    givers = metadata.packages_distributions()
    return {module: names(givers.get(module, [module])) for module in outside}


def test_the_declared_libraries_are_those_that_are_imported():
    imported, always = imported_libraries(), names(PROJECT["dependencies"])
    extras = PROJECT["optional-dependencies"]
    declared = always | names([*extras["lsl"], *extras["vision"], *extras["cluster"]])
    assert [module for module, givers in imported.items() if not givers & declared] == []
    assert always - set().union(*imported.values()) <= {"psutil"}  # which loky uses, and does not ask for


def test_each_declared_library_is_pinned_to_a_version_that_it_admits():
    lines = (ROOT / "installer" / "constraints.txt").read_text("utf-8").splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    assert not any(pin.url for pin in pins)
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    for group in [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]:
        assert names(group) - set(versions) == set(), "Run installer/pin.py"
        for wanted in map(Requirement, group):
            assert versions[canonicalize_name(wanted.name)] in wanted.specifier


def test_the_citation_names_this_version():
    assert f"version: {gazekin.__version__}" in (ROOT / "CITATION.cff").read_text("utf-8").splitlines()
