"""How a file format is declared."""

from __future__ import annotations

import gzip
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from gazekin.core.data.recording import Recording
from gazekin.core.progress import Progress

HEAD_BYTES = 65_536


@dataclass(frozen=True)
class Candidate:
    """A file or folder that formats are asked about. Its first bytes are read once for all of them."""

    path: Path

    @cached_property
    def is_folder(self) -> bool:
        return self.path.is_dir()

    @property
    def suffix(self) -> str:
        """In lower case, and without a final `.gz`."""
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def head(self) -> bytes:
        """The first bytes, unzipped. Empty for a folder."""
        if self.is_folder:
            return b""
        with open_bytes(self.path) as file:
            return file.read1(HEAD_BYTES) if isinstance(file, gzip.GzipFile) else file.read(HEAD_BYTES)


@dataclass(frozen=True)
class Format:
    """`recognises` must be quick. `read` raises `ReadError`, and never writes beside its source.

    A format that recognises a folder takes everything in it, except what is plainly another device's.
    """

    name: str
    recognises: Callable[[Candidate], bool]
    read: Callable[[Path, Progress], Sequence[Recording]]


def open_bytes(path: Path) -> IO[bytes] | gzip.GzipFile:
    """Open a file for reading, unzipping it when its name ends in `.gz`."""
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def bare_name(path: Path) -> str:
    """A file's name without its suffixes (`walk.csv.gz` gives `walk`, `take 1.5.bvh` gives `take 1.5`)."""
    if path.is_dir():
        return path.resolve().name
    return re.sub(r"(\.[0-9]?[A-Za-z][A-Za-z0-9]{0,7})+$", "", path.name) or path.name


def in_natural_order(paths: Sequence[Path]) -> list[Path]:
    """Sorted so that part 2 comes before part 10."""

    def key(path: Path) -> list[str | int]:
        pieces = re.split("([0-9]+)", str(path).lower())
        return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]

    return sorted(paths, key=key)
