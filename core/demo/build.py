"""Simulate every session of the demo, store it, and join its devices with the tools that users have."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from gazekin.core.analyses.runner import process_pool
from gazekin.core.demo import devices, film, rooms, sketching
from gazekin.core.demo.drawings import drawings
from gazekin.core.demo.figure import SIDES
from gazekin.core.demo.joining import join, mark_objects, write_scheme
from gazekin.core.demo.take import Person, Take, simulate
from gazekin.core.demo.tracker import CODER
from gazekin.core.errors import GazekinError
from gazekin.core.progress import Progress, portion, silent
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.study import Study

SEED = 1
PEOPLE = (
    Person("S01", "#d9663d", 1.0, 0.72),
    Person("S02", "#3d8fd9", 0.9, 0.66),
    Person("S03", "#57a773", 1.1, 0.78),
)
ROOMS = (rooms.kitchen, rooms.bedroom, rooms.hall)


@dataclass(frozen=True)
class Size:
    people: int
    seconds: float
    filmed: tuple[float, ...]
    """For each room, how many of the first subject's first seconds have video."""
    group: int
    """Subjects who draw, and as many who only look."""


FULL = Size(people=3, seconds=180, filmed=(48, 30, 24), group=6)
SMALL = Size(people=1, seconds=24, filmed=(8,), group=2)


def build(path: Path, size: Size, progress: Progress) -> Study:
    """The first and longest take is filmed here, which paces the progress, and the others in other processes."""
    first, *others = product(range(size.people), range(len(size.filmed)))
    with _built_aside(path) as study, process_pool(min(max((os.cpu_count() or 1) - 1, 1), 3)) as pool:
        perform = partial(_perform, size, study.path / "videos")
        pending = [pool.submit(perform, *run) for run in others]
        _add_take(study, *perform(*first, portion(progress, 0, 0.6)))
        for number, future in enumerate(pending):
            while True:
                progress(0.6 + 0.35 * number / len(pending), f"Simulating {PEOPLE[others[number][0]].name}")
                if wait([future], 0.1).done:
                    break
            _add_take(study, *future.result())
        progress(0.95, "Simulating the drawing experiment")
        _add_tablet_sessions(study, size.group)
        with study.edit("Write the coding scheme", action="note"):
            write_scheme(study)
    return Study(path)


def _perform(
    size: Size, folder: Path, person: int, room: int, progress: Progress = silent
) -> tuple[Take, dict[str, devices.Logged], float, np.random.Generator]:
    progress(0, f"Simulating {PEOPLE[person].name}")
    filmed, random = 0.0 if person else size.filmed[room], np.random.default_rng((SEED, person, room))
    take = simulate(PEOPLE[person], ROOMS[room](), size.seconds, random)
    return take, record(take, filmed, folder, random, progress), filmed, random


def record(
    take: Take, filmed: float, folder: Path, random: np.random.Generator, progress: Progress
) -> dict[str, devices.Logged]:
    """Every device's log of a take, by the device's name. Videos go into the folder."""
    presses = devices.button_presses(take, random)
    logs = {"glasses": devices.glasses(take, presses, random), "suit": devices.suit(take, presses, random)}
    logs |= {f"{side} glove": devices.data_glove(take, side, presses, random) for side in SIDES}
    if filmed:
        folder.mkdir(exist_ok=True)
        sound = film.soundtrack(take, filmed, random)
        logs["glasses"] = devices.with_egovideo(
            logs["glasses"], take, sound, folder, portion(progress, 0.1, 0.65)
        )
        logs["scene camera"] = devices.scene_camera(
            take, sound, folder, random, portion(progress, 0.65, 0.95)
        )
    return logs


def _add_take(
    study: Study, take: Take, logs: dict[str, devices.Logged], filmed: float, random: np.random.Generator
) -> None:
    recordings = [replace(log.recording, name=name, source=study.path) for name, log in logs.items()]
    with study.edit(f"Simulate {take.name}", action="note"):
        (session,) = add_recordings(study, recordings, take.name)
        join(session, take, logs, random)
        video = f"Video covers the first {filmed:g} s." if filmed else "It has no video."
        session.describe(notes=f"Simulated. {video}")


def _add_tablet_sessions(study: Study, group: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        study.edit("Simulate the drawing experiment", action="note"),
    ):
        pictures = {drawing: drawing.save(Path(folder)) for drawing in drawings()}
        recordings = [
            sketching.sitting(
                f"{letter}{number:02}",
                condition,
                pictures,
                np.random.default_rng((SEED, ord(letter), number)),
            )
            for letter, condition in (("D", sketching.DRAWING), ("V", sketching.FREE_VIEWING))
            for number in range(1, group + 1)
        ]
        add_recordings(study, [replace(recording, source=study.path) for recording in recordings])
        mark_objects(study, list(pictures))


@contextmanager
def _built_aside(path: Path) -> Iterator[Study]:
    """A study that takes its place only once it is whole, so that a crash leaves no half of a demo."""
    path = path.resolve()
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise GazekinError(f"{path} is not empty. Give a new or empty folder for the demo study.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as aside:
            study = Study.create(Path(aside) / "study", coder=CODER)
            try:
                yield study
            finally:
                study.close()
            path.mkdir(exist_ok=True)
            # The catalogue goes last: until it is there, the folder is no study.
            for item in sorted(study.path.iterdir(), key=Path.is_file):
                shutil.move(item, path)
    except OSError as error:
        raise GazekinError(f"The demo study could not be written to {path}: {error.strerror}.") from error
