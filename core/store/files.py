"""The files beside the catalogue: arrays that are written once, and links to media."""

from __future__ import annotations

import hashlib
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.errors import ReadError
from gazekin.core.paths import written_whole
from gazekin.core.store.entries import MediaLink, new_id
from gazekin.core.store.log import Log

_MAP_ABOVE_BYTES = 8_000_000
_CHECKSUM_ROWS = 65_536
_SAMPLE_BYTES = 262_144


def write_arrays(study: Path, groups: Mapping[str, Mapping[str, np.ndarray]]) -> str:
    """Write groups of named arrays to a new HDF5 file, and return its name within the study."""
    import h5py

    name = f"streams/{new_id()}.h5"
    with written_whole(study / name) as partial, h5py.File(partial, "w") as file:
        for group, arrays in groups.items():
            for key, array in arrays.items():
                dataset = file.create_dataset(f"{group}/{key}", data=array, track_times=False)
                dataset.attrs["crc32"] = checksum(array)
    return name


def read_arrays(study: Path, name: str, group: str) -> dict[str, np.ndarray]:
    """A group's arrays, read-only. Large ones are mapped, so that only the parts in use are ever read."""
    import h5py

    path, arrays = study / name, {}
    try:
        with h5py.File(path, "r", locking=False) as file:
            for key, dataset in file[group].items():
                if dataset.nbytes > _MAP_ABOVE_BYTES:
                    offset = dataset.id.get_offset()
                    arrays[key] = np.asarray(np.memmap(path, dataset.dtype, "r", offset, dataset.shape))
                else:
                    arrays[key] = dataset[...]
                    arrays[key].flags.writeable = False
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        problem = "this file of the study is missing or damaged"
        raise ReadError(path, problem, "`gazekin check` says how to repair it.") from error
    return arrays


def in_use(log: Log) -> set[str]:
    """The files that any version of any entry names, whoever wrote it."""
    sql = "SELECT DISTINCT json_extract(body, '$.file') FROM entries WHERE kind != 'annotation'"
    return {name for (name,) in log.query(sql) if name}


def checksum(array: Any) -> int:
    """Of an array or an HDF5 dataset, taken in pieces."""
    total = 0
    for first in range(0, len(array), _CHECKSUM_ROWS):
        total = zlib.crc32(np.ascontiguousarray(array[first : first + _CHECKSUM_ROWS]).data, total)
    return total


def is_intact(path: Path) -> bool:
    """Whether every array of a file still has the checksum that it was written with."""
    import h5py

    try:
        with h5py.File(path, "r", locking=False) as file:
            return all(
                checksum(data) == data.attrs["crc32"] for group in file.values() for data in group.values()
            )
    except (OSError, KeyError, ValueError, RuntimeError, AttributeError):
        return False


def relative_to(study: Path, path: Path) -> str:
    """A path as seen from the study, so that the two can move together."""
    path = path.resolve()
    return (Path(os.path.relpath(path, study)) if path.anchor == study.anchor else path).as_posix()


def located(study: Path, stored: str) -> Path:
    """The inverse of `relative_to`."""
    return Path(os.path.normpath(study / stored))


def link_to(study: Path, path: Path) -> MediaLink:
    """Fingerprints a file by its size, start, middle and end, which takes no longer for a large one."""
    size, digest = path.stat().st_size, hashlib.sha256()
    with path.open("rb") as file:
        for offset in (0, size // 2, max(size - _SAMPLE_BYTES, 0)):
            file.seek(offset)
            digest.update(file.read(_SAMPLE_BYTES))
    absolute = "" if path.resolve().is_relative_to(study) else path.resolve().as_posix()
    return MediaLink(relative_to(study, path), size, digest.hexdigest()[:32], absolute)


def linked_file(study: Path, link: MediaLink) -> Path:
    """Where a linked file is or, when it is missing, where it was."""
    beside = located(study, link.path)
    return Path(link.absolute) if link.absolute and not beside.exists() else beside


def inside(study: Path, name: str) -> Path:
    """One of the study's own files. A study from elsewhere must not lead a write or a deletion out of it."""
    path = located(study, name)
    if not path.is_relative_to(study):
        raise ReadError(study, f"it names a file outside itself, {name}", "Use a sound copy of the study.")
    return path
