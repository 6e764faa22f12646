"""A video file on its own, or a folder that holds only the numbered parts of one."""

from __future__ import annotations

import re
from pathlib import Path

from gazekin.core.data.recording import Recording, VideoRole, VideoSource
from gazekin.core.data.video_index import open_container
from gazekin.core.formats.base import Candidate, Format, bare_name, in_natural_order
from gazekin.core.progress import Progress

SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".ogv", ".mxf", ".dv"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".h264", ".mjpeg"),
)

# The names that makers of glasses give to the camera on the wearer's head, and ours.
_EGO_NAME = re.compile(r"(?<![a-z])(ego|world|pov|glasses)|scenevideo|fullstream|neon scene", re.IGNORECASE)
# "take 1" and "take 2" are different recordings, so only a name that says "part" is joined.
_PART_NAME = re.compile(r"(.*?)(?<![a-z])(?:part|ps|segment|chunk)[ _-]?(\d+)", re.IGNORECASE)


def _parts_in(folder: Path) -> list[Path]:
    """The folder's files, if all of them are parts of one video."""
    files = []
    names = set()
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        match = _PART_NAME.fullmatch(path.stem)
        if not match or path.suffix.lower() not in SUFFIXES:
            return []
        names.add((match[1].lower(), path.suffix.lower()))
        files.append(path)
    return in_natural_order(files) if len(names) == 1 else []


def _recognises(candidate: Candidate) -> bool:
    if candidate.is_folder:
        return bool(_parts_in(candidate.path))
    return candidate.path.suffix.lower() in SUFFIXES


def read_video(path: Path, progress: Progress) -> list[Recording]:
    paths = _parts_in(path) if path.is_dir() else [path]
    for part in paths:
        open_container(part).close()
    role: VideoRole = "ego" if _EGO_NAME.search(paths[0].stem) else "scene"
    name = bare_name(path)
    return [Recording(name, path, "Video", videos=(VideoSource(name, role, tuple(paths)),))]


FORMATS = (Format("Video", _recognises, read_video),)
