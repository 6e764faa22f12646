"""Which study the window opens, and the list of recent ones."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path

from gazekin.core.errors import GazekinError
from gazekin.core.paths import user_folder
from gazekin.core.progress import Progress
from gazekin.core.store.entries import new_id
from gazekin.core.store.study import Study, is_study
from gazekin.widgets import controls
from gazekin.widgets.document import Document

_RECENT = 10


def recent() -> list[Path]:
    saved = controls.settings().value("recent", [], list)
    return [Path(path) for path in saved if is_study(Path(path))] if isinstance(saved, list) else []


def remember(study: Study) -> None:
    if study.sessions:
        paths = [study.path, *(path for path in recent() if path != study.path)]
        controls.settings().setValue("recent", [str(path) for path in paths[:_RECENT]])


def own_study() -> Study:
    """Where recordings go until the user makes a study in a folder of their choice."""
    return Study.create(user_folder("studies") / "My study")


def demo_folder() -> Path:
    return (user_folder("studies") / "Demo study (simulated)").resolve()


def open_demo(document: Document, opened: Callable[[], object] = lambda: None) -> None:
    """It is made under another name, so that a start that is cut short leaves no half demo."""

    def work(progress: Progress) -> Study:
        from gazekin.core.demo import build_demo

        if not is_study(demo_folder()):
            partial = demo_folder().with_name(f".{new_id()}")
            try:
                build_demo(partial, progress).close()
                partial.rename(demo_folder())
            finally:
                shutil.rmtree(partial, ignore_errors=True)
        return Study(demo_folder())

    def show(study: Study) -> None:
        document.open(study)
        opened()

    document.jobs.start("Making the demo study", work, show, key="demo")


def study_for(path: Path) -> Study:
    """A study itself, or the one that keeps the work on a recording that is opened directly."""
    if is_study(path):
        return Study(path)
    from gazekin.core.importing.inputs import find, study_folder_for

    if not (path.is_dir() or is_study(study_folder_for(path))):
        find(path)
    return Study.create(study_folder_for(path))


def read_directly(
    document: Document, path: Path, profile: str | None, done: Callable[[list[GazekinError]], object]
) -> None:
    from gazekin.core.importing.inputs import read_into

    study = document.study
    document.jobs.start(
        f"Opening {path.name}", lambda progress: read_into(study, [path], profile, progress), done
    )
