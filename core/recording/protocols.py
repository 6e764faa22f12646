"""The protocols' settings, and the small TOML files that keep them."""

from __future__ import annotations

import os
import tomllib
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import ClassVar

from gazekin.core.analyses.declaration import configured, parameter
from gazekin.core.errors import GazekinError, ReadError
from gazekin.core.formats.text import read_text
from gazekin.core.paths import RESOURCES, written_whole

MOST_BYTES = 1_000_000


@dataclass(frozen=True)
class Protocol:
    """By itself it only records the sources."""

    KIND: ClassVar[str] = "sources only"
    ABOUT: ClassVar[str] = "Records the chosen sources until you stop it."


@dataclass(frozen=True)
class Validated(Protocol):
    validation_targets: str = parameter(
        "9", "Validation targets", choices=("none", "5", "9", "13"), help="The grid that measures accuracy."
    )
    target_s: float = parameter(1.5, "Time per target", "s", low=0.3, high=5, advanced=True)


@dataclass(frozen=True)
class Pictures(Validated):
    pictures: str = parameter(
        "", "Pictures", picks="folder", help="A folder of pictures. If empty, three built-in line drawings."
    )
    order: str = parameter("fixed", "Order", choices=("fixed", "random"), help="Fixed is by file name.")
    seed: int | None = parameter(
        None, "Seed", low=0, advanced=True, help="For the random order. If empty, from the subject's name."
    )
    validate_every: int = parameter(
        0, "Validate again every", "trials", low=0, advanced=True, help="0 validates only at the start."
    )


@dataclass(frozen=True)
class CopyDrawing(Pictures):
    KIND = "copy drawing"
    ABOUT = "The original on the left, a canvas on the right. Space or Next ends a drawing."
    pause_s: float = parameter(3.0, "Pause between trials", "s", low=0, high=600)
    instruction: str = parameter("Copy each picture on the right half, as exactly as you can.", "Instruction")
    condition: str = parameter("drawing", "Condition", advanced=True)


@dataclass(frozen=True)
class FreeViewing(Pictures):
    KIND = "free viewing"
    ABOUT = "Each picture for a fixed time, with blanks between."
    image_s: float = parameter(10.0, "Time per picture", "s", low=0.05, high=3600)
    blank_s: float = parameter(5.0, "Blank", "s", low=0, high=600)
    height_deg: float = parameter(20.0, "Picture height", "°", low=0.5, high=120, help="As a visual angle.")
    instruction: str = parameter("Look at each picture as you like.", "Instruction")
    condition: str = parameter("free viewing", "Condition", advanced=True)


@dataclass(frozen=True)
class NaturalTask(Validated):
    KIND = "natural task"
    ABOUT = "Instructions one after another, with tasks coded by key while they happen."
    validation_targets: str = parameter(
        "none",
        "Validation targets",
        choices=("none", "5", "9", "13"),
        help="For a tracker that is on a screen.",
    )
    instructions: tuple[str, ...] = parameter((), "Instructions", help="In order, with ; between them.")
    tasks: tuple[str, ...] = parameter((), "Tasks", help="Each with its key: 1 = make tea; 2 = wash up")
    sub_tasks: tuple[str, ...] = parameter((), "Sub-tasks", help="Each with its key: r = reach; g = grasp")
    checkpoint_every_s: float = parameter(300.0, "Checkpoint every", "s", low=0, help="0 is never.")
    sync_key: str = parameter("s", "Sync marker key", advanced=True)
    checkpoint_key: str = parameter("c", "Checkpoint key", advanced=True)
    send_markers: bool = parameter(
        True, "Send sync markers over LSL", advanced=True, help='As the stream "Gazekin markers".'
    )

    def __post_init__(self) -> None:
        keys = [key for key, _ in (*keyed(self.tasks), *keyed(self.sub_tasks))]
        for key, count in Counter([*keys, self.sync_key.lower(), self.checkpoint_key.lower()]).items():
            if len(key) != 1 or not key.isalnum():
                raise GazekinError(f'A key must be one letter or digit, not "{key}".')
            if count > 1:
                raise GazekinError(f'The key "{key}" has two uses. Give one of them another key.')


KINDS: dict[str, type[Protocol]] = {
    each.KIND: each for each in (Protocol, CopyDrawing, FreeViewing, NaturalTask)
}


def keyed(entries: tuple[str, ...]) -> list[tuple[str, str]]:
    """The key and label of entries such as "1 = make tea"."""
    pairs = [entry.partition("=")[::2] for entry in entries]
    for entry, (_, label) in zip(entries, pairs, strict=True):
        if not label.strip():
            raise GazekinError(f'Give "{entry}" a key and a name, as in: 1 = make tea')
    return [(key.strip().lower(), label.strip()) for key, label in pairs]


def ready_made(kind: str) -> Protocol:
    """A protocol with its paper's settings."""
    path = RESOURCES / "protocols" / f"{kind.replace(' ', '-')}.toml"
    return load_protocol(path) if path.is_file() else KINDS[kind]()


def load_protocol(name_or_file: str | Path) -> Protocol:
    """From a file, in which the pictures' folder counts from the file's own, or by the name of its kind."""
    path = Path(name_or_file)
    if not path.is_file():
        if (kind := _kind(name_or_file)) not in KINDS:
            raise GazekinError(
                f"There is no protocol '{name_or_file}'. Give a file, or one of: {', '.join(KINDS)}."
            )
        return ready_made(kind)
    try:
        if path.stat().st_size > MOST_BYTES:
            raise GazekinError("it is far too large")
        fields = {name.lower(): value for name, value in tomllib.loads(read_text(path)).items()}
        if (kind := _kind(fields.pop("protocol", ""))) not in KINDS:
            raise GazekinError(f'its line protocol = "…" must name one of {", ".join(KINDS)}')
        protocol = configured(KINDS[kind], fields)
    except ReadError:
        raise
    except (tomllib.TOMLDecodeError, GazekinError, RecursionError) as error:
        remedy = "Correct it, or save it again from the Record pane."
        raise ReadError(path, f"It is not a valid protocol: {error}", remedy) from error
    if isinstance(protocol, Pictures) and protocol.pictures:
        return replace(protocol, pictures=os.path.normpath(path.resolve().parent / protocol.pictures))
    return protocol


def save_protocol(protocol: Protocol, path: Path) -> None:
    """Pictures in or under the file's folder are named from there, so that the two can move together."""
    if isinstance(protocol, Pictures) and protocol.pictures:
        folder, home = Path(protocol.pictures).resolve(), path.resolve().parent
        protocol = replace(
            protocol,
            pictures=(folder.relative_to(home) if folder.is_relative_to(home) else folder).as_posix(),
        )
    with written_whole(path) as partial:
        partial.write_text(protocol_text(protocol), "utf-8")


def protocol_text(protocol: Protocol) -> str:
    import tomli_w

    settings = {name: value for name, value in asdict(protocol).items() if value is not None}
    return tomli_w.dumps({"protocol": protocol.KIND, **settings})


def _kind(name: object) -> str:
    return " ".join(str(name).lower().replace("-", " ").replace("_", " ").split())
