"""Finding the pictures that a recording names."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path, PureWindowsPath

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
PICTURE_FOLDERS = ("images", "image", "img", "stimuli", "stimulus", "stim", "pictures", "media", "library")


def stimulus_name(text: str) -> str:
    """The last part of a path that another computer wrote."""
    return PureWindowsPath(text).name if text.lower().endswith(PICTURE_SUFFIXES) else text


class Pictures:
    """The pictures beside a recording, or in a folder such as `images` beside it or one level up."""

    def __init__(self, recording: Path) -> None:
        self._folder = recording.absolute().parent

    def find(self, name: str) -> Path | None:
        """By file name in any case, with or without its suffix."""
        return self._by_name.get(stimulus_name(name).casefold())

    @cached_property
    def _by_name(self) -> dict[str, Path]:
        near = [*_entries(self._folder.parent), *_entries(self._folder)]
        folders = [path for path in near if path.name.lower() in PICTURE_FOLDERS]
        found = [path for folder in (*folders, self._folder) for path in _entries(folder)]
        pictures = [path for path in found if path.suffix.lower() in PICTURE_SUFFIXES]
        return {name.casefold(): path for path in pictures for name in (path.stem, path.name)}


def _entries(folder: Path) -> list[Path]:
    return sorted(folder.iterdir()) if folder.is_dir() and os.access(folder, os.R_OK) else []
