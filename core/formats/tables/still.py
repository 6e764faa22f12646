"""A picture on its own, for the analyses that need no gaze."""

from __future__ import annotations

from pathlib import Path

from gazekin.core.data.geometry import Screen
from gazekin.core.data.picture import picture_size
from gazekin.core.data.recording import Recording, Showing
from gazekin.core.formats.base import Candidate, Format, bare_name
from gazekin.core.formats.pictures import PICTURE_SUFFIXES
from gazekin.core.progress import Progress, silent

NAME = "Picture"
SHOWN_S = 1.0


def recognises(candidate: Candidate) -> bool:
    return not candidate.is_folder and candidate.path.suffix.lower() in PICTURE_SUFFIXES


def read(path: Path, progress: Progress = silent) -> list[Recording]:
    width, height = picture_size(path)
    showing = Showing(0.0, SHOWN_S, path.name, path, (0, 0, width, height))
    return [Recording(bare_name(path), path, NAME, trials=(showing,), screen=Screen(width, height))]


FORMAT = Format(NAME, recognises, read)
