"""A protocol laid out for one participant and one screen: what is shown, in which order, for how long."""

from __future__ import annotations

import math
import re
import tempfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gazekin.core.coding.scheme import KEYS, add_label, add_tier, scheme_of
from gazekin.core.data.geometry import Screen
from gazekin.core.data.picture import picture_size, read_picture
from gazekin.core.data.recording import Box
from gazekin.core.errors import GazekinError
from gazekin.core.progress import Progress, silent
from gazekin.core.recording import validation
from gazekin.core.recording.assembly import SUB_TASK, TASK
from gazekin.core.recording.protocols import (
    CopyDrawing,
    FreeViewing,
    NaturalTask,
    Pictures,
    Protocol,
    Validated,
    keyed,
)
from gazekin.core.store.adding import add_stimulus
from gazekin.core.store.entries import Stimulus
from gazekin.core.store.study import Study

_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")
MOST_PICTURES = 5000


@dataclass(frozen=True)
class Step:
    """Without `seconds` it lasts until someone goes on. Places are pixels of the screen."""

    title: str
    seconds: float | None = None
    text: str = ""
    stimulus: Stimulus | None = None
    box: Box | None = None
    canvas: Box | None = None
    target: tuple[float, float] | None = None
    label: str = ""
    """A trial's condition, or the name of the check that a target belongs to."""
    instruction: bool = False
    endless: bool = False
    """Only stopping the recording ends it, so that a stray key cannot."""

    @property
    def waits(self) -> bool:
        return self.seconds is None and not self.endless


def seeded(protocol: Protocol, subject: str) -> Protocol:
    """With the seed filled in, so that the session's notes say how to get the same order again."""
    if isinstance(protocol, Pictures) and protocol.seed is None:
        seed = zlib.crc32(subject.encode()) if subject else int(np.random.default_rng().integers(2**31))
        return replace(protocol, seed=seed)
    return protocol


def lay_out(
    study: Study, protocol: Protocol, screen: Screen | None, progress: Progress = silent
) -> list[Step]:
    """Also puts the protocol's pictures and labels into the study. Whatever is wrong shows now, not midway."""
    if not isinstance(protocol, Validated):
        return [Step("Recording", endless=True)]
    needs_degrees = isinstance(protocol, Pictures) or protocol.validation_targets != "none"
    if needs_degrees and screen is None:
        raise GazekinError(
            f"This {protocol.KIND} needs a display for the participant. Choose one in the window."
        )
    if needs_degrees and not (screen and screen.measured):
        raise GazekinError("Give the display's width, height and viewing distance: degrees depend on them.")
    if isinstance(protocol, NaturalTask):
        return _natural(study, protocol, screen)
    assert isinstance(protocol, CopyDrawing | FreeViewing) and screen is not None
    random = np.random.default_rng(protocol.seed)
    trials = _trials(study, protocol, screen, progress)
    if protocol.order == "random":
        trials = [trials[number] for number in random.permutation(len(trials))]
    steps, rest_s = [], protocol.blank_s if isinstance(protocol, FreeViewing) else protocol.pause_s
    every = protocol.validate_every or len(trials)
    for number, trial in enumerate(trials):
        if number % every == 0:
            steps += _grid(protocol, screen, number // every + 1, random)
            steps.append(Step("Instruction", text=protocol.instruction))
        if rest_s and (number % every or isinstance(protocol, FreeViewing)):
            steps.append(Step("Blank", rest_s))
        steps.append(replace(trial, title=f"Trial {number + 1} of {len(trials)}: {trial.title}"))
    return steps


def _grid(protocol: Validated, screen: Screen | None, number: int, random: np.random.Generator) -> list[Step]:
    if protocol.validation_targets == "none" or screen is None:
        return []
    name, places = f"Validation {number}", validation.grid(screen, int(protocol.validation_targets), random)
    return [
        Step(name, text="Look at the middle of each dot until it goes."),
        *(
            Step(f"{name}: target {count} of {len(places)}", protocol.target_s, target=place, label=name)
            for count, place in enumerate(places, 1)
        ),
    ]


def _natural(study: Study, protocol: NaturalTask, screen: Screen | None) -> list[Step]:
    with study.edit("Add the protocol's labels"):
        for tier, entries in ((TASK, protocol.tasks), (SUB_TASK, protocol.sub_tasks)):
            for key, label in keyed(entries):
                add_tier(study, tier, within=TASK if tier == SUB_TASK and protocol.tasks else "")
                add_label(
                    study, tier, label, key if key in KEYS and not scheme_of(study).with_key(key) else None
                )
    count = len(protocol.instructions)
    instructions = [
        Step(f"Instruction {number} of {count}: {text}", text=text, instruction=True)
        for number, text in enumerate(protocol.instructions, 1)
    ]
    last = Step("No more instructions. Press Stop when you are done." if count else "Recording", endless=True)
    return [*_grid(protocol, screen, 1, np.random.default_rng(0)), *instructions, last]


def _trials(
    study: Study, protocol: CopyDrawing | FreeViewing, screen: Screen, progress: Progress
) -> list[Step]:
    with tempfile.TemporaryDirectory() as scratch:
        paths = _pictures(protocol.pictures, Path(scratch))
        boxes = []
        for number, path in enumerate(paths):
            progress(number / len(paths), f"Checking {path.name}")
            boxes.append(_box(protocol, screen, path))
            read_picture(path)
        with study.edit("Add the protocol's pictures", action="note"):
            stimuli = [add_stimulus(study, path.stem, path) for path in paths]
    half = screen.width_px / 2
    seconds = protocol.image_s if isinstance(protocol, FreeViewing) else None
    canvas = (half, 0.0, half, screen.height_px) if isinstance(protocol, CopyDrawing) else None
    return [
        Step(stimulus.name, seconds, stimulus=stimulus, box=box, canvas=canvas, label=protocol.condition)
        for stimulus, box in zip(stimuli, boxes, strict=True)
    ]


def _pictures(folder: str, scratch: Path) -> list[Path]:
    if not folder:
        from gazekin.core.demo.drawings import drawings

        return [drawing.save(scratch) for drawing in drawings()]
    if not Path(folder).is_dir():
        raise GazekinError(f"{folder} is no folder. Choose the one that holds the pictures.")
    paths = [path for path in Path(folder).glob("[!.]*") if path.suffix.lower() in _PICTURE_SUFFIXES]
    if not 0 < len(paths) <= MOST_PICTURES:
        raise GazekinError(
            f"{folder} must hold from 1 to {MOST_PICTURES} pictures, such as PNG or JPEG files."
        )
    return sorted(
        paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.name.casefold())
    )


def _box(protocol: CopyDrawing | FreeViewing, screen: Screen, path: Path) -> Box:
    """In whole pixels: an original fills its half, and a picture to view has the stated angle."""
    size, room = np.array(picture_size(path), float), np.array(screen.size)
    if isinstance(protocol, CopyDrawing):
        room[0] /= 2
        shown = size * min(room / size)
    else:
        edges = screen.to_pixels(np.array([[0, protocol.height_deg / 2], [0, -protocol.height_deg / 2]]))
        shown = size * (edges[1, 1] - edges[0, 1]) / size[1]
        if (shown.round() > room).any():
            top = screen.to_degrees(np.array([0, (room[1] - size[1] * min(room / size)) / 2]))[1]
            raise GazekinError(
                f"At {protocol.height_deg:g}° high, {path.name} does not fit on this display. "
                f"The most is {math.floor(20 * top) / 10:g}°: lower the height, or sit closer."
            )
    shown = np.maximum(shown.round(), 1)
    left, top, width, height = np.r_[(room - shown) // 2, shown].tolist()
    return left, top, width, height
