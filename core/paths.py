"""Where Gazekin keeps a user's own files, and how any file is written safely."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gazekin.core.errors import GazekinError

RESOURCES = Path(__file__).parent.parent / "resources"


def user_folder(name: str) -> Path:
    """A folder in the user's data directory, or under `GAZEKIN_HOME` when that is set."""
    import platformdirs

    folder = Path(os.environ.get("GAZEKIN_HOME") or platformdirs.user_data_dir("gazekin", False)) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def file_name(text: str) -> str:
    """A user's text as a file name that every system takes, and that cannot leave its folder."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", text).encode()[:200].decode(errors="ignore").strip(" .")
    reserved = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name, re.I)
    return f"_{name}" if reserved or not name else name


@contextmanager
def written_whole(path: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Gives a temporary name to write to, which becomes `path` once it is complete and on the disk."""
    if not overwrite and path.exists():
        raise FileExists(path)
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise GazekinError(
            f"{path} could not be written: {reason}. Check the free space and the folder's permissions."
        ) from error
    finally:
        if partial.exists():
            partial.unlink()


class FileExists(GazekinError):
    """An export would replace a file."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path} exists already. Choose another place, or allow overwriting (--overwrite)."
