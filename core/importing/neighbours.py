"""Which files in a folder belong to a recording, which to another device, and which to none."""

from __future__ import annotations

import re
from pathlib import Path

from gazekin.core.formats import video
from gazekin.core.formats.base import Candidate, in_natural_order
from gazekin.core.formats.tables import Mapping
from gazekin.core.formats.tables.names import Name
from gazekin.core.formats.tables.profiles import fitting_profiles, has_its_columns
from gazekin.core.formats.text import HEAD_LINES, head_lines, peek

_GUEST_SUFFIXES = (".asc", ".boris", ".bvh", ".c3d", ".eaf", ".eyd", ".mvnx", ".textgrid", ".txyp", ".xdf")
_OWN_VIDEO = re.compile(r"world|eye[01sv]|PI |Neon |scenevideo|fullstream|\w{8}_[\d.]+-[\d.]+\.mp4")
_OWN_PART = re.compile(
    r"(3d_eye_states|annotations|blinks|events|fixations|imu|pupil_positions|saccades|world_timestamps)\.csv"
    r"|info\.(json|csv)|imudata|eventdata|.+\.pldata|.+ ps\d+\.(raw|time)|sub-.+_physio(events)?\.(json|tsv)"
)


def is_part(path: Path) -> bool:
    """Whether it is named as one of the lesser files that a device writes beside its gaze."""
    return bool(_OWN_PART.fullmatch(path.name.removesuffix(".gz")))


def guests_in(folder: Path) -> list[Path]:
    """Other devices' files that someone has put into a recording's folder."""
    files = [path for path in folder.rglob("[!.]*") if Candidate(path).suffix in _GUEST_SUFFIXES]
    if not any(each.recognises(Candidate(folder)) for each in video.FORMATS):
        films = [path for path in folder.glob("[!.]*") if path.suffix.lower() in video.SUFFIXES]
        files += [path for path in films if not _OWN_VIDEO.match(path.name)]
    return in_natural_order(files)


def is_list(path: Path, mapping: Mapping | None = None) -> bool:
    """Whether a table is short and has no time to each row, as lists of targets or participants are."""
    candidate = Candidate(path)
    layout = peek(candidate)
    is_short = len(head_lines(candidate)) < HEAD_LINES and path.stat().st_size <= max(
        len(candidate.head), 1024
    )
    if layout is None or not is_short or (mapping and has_its_columns(mapping, layout.names)):
        return False
    names = map(Name.of, layout.names)
    is_timed = any(name.is_time and not {"start", "end"} & set(name.words) for name in names)
    return not is_timed and not fitting_profiles(layout.names)
