"""The files beside the catalogue: arrays that are written once, and links to media."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from gazekin.core.errors import ReadError
from gazekin.core.paths import written_whole
from gazekin.core.store.entries import MediaLink, new_id

_MAP_ABOVE_BYTES = 8_000_000
_SAMPLE_BYTES = 262_144


def write_arrays(study: Path, groups: Mapping[str, Mapping[str, np.ndarray]]) -> str:
    """Write groups of named arrays to a new HDF5 file, and return its name within the study."""
    import h5py

    name = f"streams/{new_id()}.h5"
    with written_whole(study / name) as partial, h5py.File(partial, "w") as file:
        for group, arrays in groups.items():
            for key, array in arrays.items():
                file.create_dataset(f"{group}/{key}", data=array, track_times=False)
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
    return MediaLink(relative_to(study, path), size, digest.hexdigest()[:32])
