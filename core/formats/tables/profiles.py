"""Mappings kept under a name: the user's own, and those that come with Gazekin."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from gazekin.core.errors import GazekinError, ReadError
from gazekin.core.formats.tables.mapping import SHARED_ROLES, Mapping
from gazekin.core.formats.text import read_text
from gazekin.core.formats.text_layout import key
from gazekin.core.paths import RESOURCES, user_folder, written_whole

SHARE_OF_COLUMNS = 0.8


def profile_files() -> dict[str, Path]:
    """By name. A user's profile takes the place of a ready-made one of the same name."""
    folders = (RESOURCES / "profiles", user_folder("profiles"))
    return {path.stem: path for folder in folders for path in sorted(folder.glob("[!.]*.json"))}


def load_profile(name_or_file: str | Path) -> Mapping:
    files = profile_files()
    by_key = {key(name): path for name, path in files.items()}
    path = files.get(str(name_or_file)) or Path(name_or_file)
    if not path.is_file():
        if key(str(name_or_file)) not in by_key:
            raise GazekinError(
                f"There is no profile '{name_or_file}'. Give a file, or one of: {', '.join(files)}."
            )
        path = by_key[key(str(name_or_file))]
    try:
        fields = msgspec.json.decode(read_text(path), type=dict[str, object])
        if unknown := fields.keys() - Mapping.__dataclass_fields__.keys():
            raise GazekinError(f"Unknown setting '{min(unknown)}'")
        mapping = msgspec.convert(fields, Mapping, strict=False)
        mapping.check(timed=True)
    except ReadError:
        raise
    except (msgspec.DecodeError, GazekinError, RecursionError) as error:
        problem = f"It is not a valid profile: {error}"
        raise ReadError(path, problem, "Correct it, or save it again from the table dialog.") from error
    return mapping


def save_profile(name: str, mapping: Mapping) -> Path:
    """Keep a mapping among the user's profiles, in place of any that has its name."""
    if not re.fullmatch(r"\w[\w \-.()]{0,80}", name):
        raise GazekinError("A profile's name may have letters, digits, spaces, hyphens and points.")
    mapping.check(timed=True)
    path = user_folder("profiles") / f"{name}.json"
    with written_whole(path) as partial:
        partial.write_bytes(msgspec.json.format(msgspec.json.encode(mapping)) + b"\n")
    return path


def has_its_columns(mapping: Mapping, names: Sequence[str]) -> bool:
    """Whether a table has each column that a mapping cannot do without."""
    needed = {key(name) for name, column in mapping.columns.items() if column.role not in SHARED_ROLES}
    return needed <= set(map(key, names))


def fitting_profiles(names: Sequence[str]) -> dict[str, Mapping]:
    """The profiles made for a table with these columns, give or take a few that are only kept as they are.

    Automatic ones come first, and among equals the user's own.
    """
    fitting, present = {}, set(map(key, names))
    for name, path in reversed(profile_files().items()):
        with suppress(ReadError):  # A broken profile says so when it is asked for by name.
            mapping = load_profile(path)
            known = set(map(key, mapping.columns))
            if has_its_columns(mapping, names) and len(known & present) >= SHARE_OF_COLUMNS * len(
                known | present
            ):
                fitting[name] = mapping
    return dict(sorted(fitting.items(), key=lambda item: not item[1].automatic))
