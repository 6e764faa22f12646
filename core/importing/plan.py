"""Importing a whole study: find what is there, and plan its sessions."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gazekin.core.errors import GazekinError, ReadError
from gazekin.core.formats import video
from gazekin.core.formats.annotations import FORMATS as ANNOTATION_FORMATS
from gazekin.core.formats.base import Candidate, bare_name
from gazekin.core.formats.tables import Mapping, plain, still
from gazekin.core.formats.text import peek
from gazekin.core.formats.text_layout import key
from gazekin.core.importing import inputs
from gazekin.core.importing.patterns import FIELDS, PathPattern
from gazekin.core.progress import Progress, silent
from gazekin.core.store.study import is_study


@dataclass(frozen=True)
class Item:
    """A recording's file or folder."""

    found: inputs.Found
    place: Path
    """Its path below the folder that was given, or its name if it was given itself."""
    in_folder: bool
    columns: tuple[str, ...] = ()
    """For a plain table, what tells its layout from that of others."""
    mapping: Mapping | None = None

    @property
    def path(self) -> Path:
        return self.found.path

    @property
    def anchor(self) -> Path:
        """What it is grouped by: its own path, or that of the recording in whose folder it lies."""
        return self.found.host or self.path

    @property
    def format(self) -> str:
        return plain.NAME if self.mapping or not self.found.format else self.found.format.name


@dataclass(frozen=True)
class Survey:
    items: tuple[Item, ...]
    unknown: tuple[Path, ...] = ()
    """Files in the folders that are no recordings."""
    errors: tuple[GazekinError, ...] = ()

    def with_mapping(self, columns: tuple[str, ...], mapping: Mapping) -> Survey:
        """With a mapping for every table of one layout."""
        items = [replace(item, mapping=mapping) if item.columns == columns else item for item in self.items]
        return replace(self, items=tuple(items))

    def without(self, columns: tuple[str, ...]) -> Survey:
        """With every table of one layout counted among the files that are no recordings."""
        left_out = [item.path for item in self.items if item.columns == columns]
        kept = tuple(item for item in self.items if item.columns != columns)
        return replace(self, items=kept, unknown=(*self.unknown, *left_out))


@dataclass(frozen=True)
class Sitting:
    """The items of one session. With no `name`, each recording in its one item gets a session of its own."""

    items: tuple[Item, ...]
    name: str = ""
    subject: str = ""
    scenario: str = ""
    condition: str = ""
    chosen: bool = False
    """The user named the session, so one of that name is joined."""

    @property
    def title(self) -> str:
        return self.name or bare_name(self.items[0].path)


@dataclass(frozen=True)
class Plan:
    sittings: tuple[Sitting, ...]
    pictures: tuple[Item, ...] = ()
    """Pictures among recordings, which become stimuli and not sessions."""
    unmatched: tuple[Item, ...] = ()
    """Items that the pattern does not fit. They go in without its details."""

    def lines(self) -> list[str]:
        lines = []
        for sitting in self.sittings:
            details = [f"{name} {value}" for name in FIELDS[:3] if (value := getattr(sitting, name))]
            lines.append(", ".join([sitting.title, *details]))
            lines += [f"    {item.place.as_posix()} ({item.format})" for item in sitting.items]
        return lines

    def summary(self) -> str:
        recordings = _count(sum(len(sitting.items) for sitting in self.sittings), "recording")
        pictures = f", and {_count(len(self.pictures), 'picture')}" if self.pictures else ""
        unmatched = f" The pattern does not fit {_count(len(self.unmatched), 'path')}, such as "
        unmatched = f"{unmatched}{self.unmatched[0].place.as_posix()}." if self.unmatched else ""
        return f"{recordings} in {_count(len(self.sittings), 'sitting')}{pictures}.{unmatched}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def survey(paths: Sequence[Path], mapping: Mapping | None = None, progress: Progress = silent) -> Survey:
    """Look for recordings without reading them. A mapping goes to the plain tables, or else to all text."""
    items: dict[Path, Item] = {}
    unknown, errors = [], []
    for root in paths:
        try:
            if is_study(root):
                raise ReadError(root, "It is a study, not a recording", "Open it, or merge it into this one.")
            as_table = mapping and root.is_file() and not inputs.recognise(root)
            for found in [inputs.Found(root, None)] if as_table else inputs.find(root, progress, mapping):
                if found.format or as_table:
                    items.setdefault(found.path.resolve(), _item(found, root))
                else:
                    unknown.append(found.path)
        except GazekinError as error:
            errors.append(error)
    listed = list(items.values())
    if mapping:
        texts = [
            item for item in listed if Candidate(item.path).suffix in plain.SUFFIXES and item.path.is_file()
        ]
        mapped = {item.path for item in [item for item in listed if item.format == plain.NAME] or texts}
        listed = [
            _with_columns(replace(item, mapping=mapping)) if item.path in mapped else item for item in listed
        ]
    return Survey(tuple(listed), tuple(unknown), tuple(errors))


def _item(found: inputs.Found, root: Path) -> Item:
    in_folder = root in found.path.parents
    place = found.path.relative_to(root) if in_folder else Path(found.path.resolve().name)
    return _with_columns(Item(found, place, in_folder))


def _with_columns(item: Item) -> Item:
    layout = peek(Candidate(item.path)) if item.format == plain.NAME else None
    return replace(item, columns=tuple(map(key, layout.names))) if layout else item


def make_plan(
    items: Sequence[Item],
    pattern: str = "",
    *,
    subject: str = "",
    scenario: str = "",
    condition: str = "",
    session: str = "",
) -> Plan:
    """Group the devices of each sitting. Details that are given outrank the pattern's.

    Items are of one sitting when the pattern gives them the same details, or when they share a folder and a
    name. Two recordings of one kind are two sittings, unless `session` or the pattern's {session} joins them.
    """
    given = {"subject": subject, "scenario": scenario, "condition": condition, "session": session}
    given = {name: value.strip() for name, value in given.items() if value.strip()}
    has_recordings = any(item.format != still.NAME for item in items)
    pictures = tuple(
        item for item in items if item.format == still.NAME and has_recordings and item.in_folder
    )
    matcher, skipped = PathPattern(pattern), {item.path for item in pictures}
    matches = {item.path: matcher.details(item.place) for item in items if item.path not in skipped}
    rest = [item for item in items if item.path in matches]

    def belonging(item: Item) -> Hashable:
        return "" if "session" in given else tuple((matches[item.path] or {}).items())

    sittings = []
    for group in _grouped(rest, belonging):
        from_path = matches[group[0].path] or {}
        details = {name: (from_path | given).get(name, "") for name in FIELDS}
        title = " ".join(from_path[name] for name in FIELDS if name in from_path)
        chosen = details.pop("session")
        if chosen:
            sittings.append(Sitting(tuple(group), given.get("session", title), chosen=True, **details))
        else:
            sittings += [
                Sitting(tuple(each), name, chosen=False, **details) for name, each in _split(group, title)
            ]
    return Plan(tuple(sittings), pictures, tuple(item for item in rest if matches[item.path] is None))


def _grouped(items: Sequence[Item], by: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[by(item)].append(item)
    return list(groups.values())


def _go_together(items: Sequence[Item]) -> bool:
    """Whether no device comes twice. Cameras and coders may, where there is a recording for them to join."""
    several = {each.name for each in (*video.FORMATS, *ANNOTATION_FORMATS)}
    kinds = [(item.format, item.columns) for item in items if item.format not in several]
    return (
        len(items) == 1
        or (0 < len(kinds) == len(set(kinds)))
        or len(items) == len({each.format for each in items})
    )


def _kinship(item: Item) -> Hashable:
    """Files that were given one by one stay apart."""
    host_was_given = item.found.host is not None and item.anchor.joinpath(item.place) == item.path
    return bare_name(item.anchor) if item.in_folder and not host_was_given else item.anchor


def _split(items: list[Item], title: str) -> list[tuple[str, list[Item]]]:
    """The sittings among items that have the same details, with their names."""
    if title and _go_together(items):
        return [(title, items)]
    sittings = []
    folders = _grouped(items, lambda item: item.anchor.parent)
    for folder in folders:
        heading = f"{title} {folder[0].anchor.parent.name}" if title and len(folders) > 1 else title
        if title and _go_together(folder):
            sittings.append((heading, folder))
            continue
        for namesakes in _grouped(folder, _kinship):
            for each in [namesakes] if _go_together(namesakes) else [[item] for item in namesakes]:
                own = bare_name(each[0].path)
                name = " ".join(
                    [*(word for word in heading.split() if word not in re.split(r"[\W_]+", own)), own]
                )
                sittings.append((name if title or len(each) > 1 else "", each))
    return sittings
