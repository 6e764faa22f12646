"""The crop at each of a session's fixations, embedded once and kept in the study's cache."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from gazekin.core.analyses.coding.crops import FIELD_DEG, Crops
from gazekin.core.analyses.coding.looks import positions_px
from gazekin.core.analyses.fixations import Events, fixations_of
from gazekin.core.data.tier import Tier
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.paths import written_whole
from gazekin.core.progress import Progress, silent
from gazekin.core.store.rois import video_px_per_deg
from gazekin.core.store.session import Session
from gazekin.core.store.surfaces import gaze_video, stimulus_px_per_deg, surface_of
from gazekin.core.vision import backbone

_RECIPE = 2  # part of every key: raise it when the crops or their embedding change
_BATCH = 16
_BEYOND = 128  # the grey of a crop beyond the picture's edge
_SAVE_EVERY_S = 20.0

Cache = dict[bytes, tuple[bytes, bytes]]
"""By key, a vector of 16-bit floats and the crop as a JPEG. Both are empty where there is no picture."""


class NotEmbedded(GazekinError):
    """Some crops are not in the cache, and the caller did not want to wait for them."""


@dataclass(frozen=True, eq=False)
class Embedded:
    """A session's fixations that have a picture, with a vector and a JPEG of each."""

    session: Session
    fixations: Tier
    vectors: np.ndarray
    pictures: list[bytes]


def has_pictures(session: Session) -> bool:
    stimuli = session.study.stimuli
    return gaze_video(session) is not None or any(stimuli[trial.stimulus].file for trial in session.trials)


def embedded(session: Session, wait: bool = True, progress: Progress = silent) -> Embedded:
    """Only the crops that the cache lacks are made, and work that is cancelled is kept."""
    if not has_pictures(session):
        raise MissingData("It has no egovideo and no stimulus picture.")
    fixations = fixations_of(session, wait=wait, progress=progress)
    keys, cache = list(_keys(session, fixations)), _read(_file(session))
    missing = {key: row for row, key in enumerate(keys) if key and key not in cache}
    if missing and not wait:
        raise NotEmbedded(f"The fixations of {session.name} have not been embedded yet.")
    if missing:
        _embed(session, fixations, missing, cache, progress)
    rows = np.array([row for row, key in enumerate(keys) if key and cache[key][0]], int)
    vectors = np.frombuffer(b"".join(cache[keys[row]][0] for row in rows), "<f2").reshape(-1, backbone.WIDTH)
    return Embedded(session, fixations.rows(rows).tier(), vectors, [cache[keys[row]][1] for row in rows])


def _keys(session: Session, fixations: Events) -> Iterator[bytes]:
    """What decides each crop's pixels, so that a new sync or detector redoes only the crops that it moves."""
    entry, stimuli, times = gaze_video(session), session.study.stimuli, fixations.middles
    frames = session.video(entry).indices_at(times) if entry else np.full(len(times), -1)
    film = (entry.parts[0].fingerprint, video_px_per_deg(session, entry)) if entry else None
    shown = np.full(len(times), None, object)
    for trial in session.trials:
        rows = slice(*np.searchsorted(times, (trial.start, trial.end)))
        still = (file := stimuli[trial.stimulus].file) and not surface_of(session, trial)
        shown[rows] = repr((file, trial.box, stimulus_px_per_deg(session, trial))) if still else None
    points = np.round(positions_px(session, fixations)).tolist()
    for picture, frame, point in zip(shown, frames.tolist(), points, strict=True):
        source = picture or (frame >= 0 and (film, frame))
        described = repr((_RECIPE, FIELD_DEG, source, point)).encode()
        yield hashlib.blake2b(described, digest_size=12).digest() if source else b""


def _embed(
    session: Session, fixations: Events, wanted: dict[bytes, int], cache: Cache, progress: Progress
) -> None:
    progress(0, "Loading the vision model")
    model, keys, saved = backbone.load(), list(wanted), time.monotonic()
    with closing(Crops(session, fixations)) as crops:
        try:
            for first in range(0, len(keys), _BATCH):
                progress(first / len(keys), f"{session.name}: fixation {first + 1} of {len(keys)}")
                cut = {key: crops.crop(wanted[key], backbone.CROP_PX) for key in keys[first : first + _BATCH]}
                cache |= _entries(model, cut)
                if time.monotonic() - saved > _SAVE_EVERY_S:
                    _write(_file(session), cache)
                    saved = time.monotonic()
        finally:
            _write(_file(session), cache)


def _entries(model: backbone.Backbone, cut: dict[bytes, np.ndarray | None]) -> Cache:
    import cv2

    made: Cache = dict.fromkeys(cut, (b"", b""))
    if pictured := {key: crop for key, crop in cut.items() if crop is not None and (crop != _BEYOND).any()}:
        for (key, crop), vector in zip(pictured.items(), model.embed(list(pictured.values())), strict=True):
            jpeg = cv2.imencode(
                ".jpg", cv2.cvtColor(crop, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 75]
            )[1]
            made[key] = vector.astype("<f2").tobytes(), jpeg.tobytes()
    return made


def _file(session: Session) -> Path:
    return session.study.path / "cache" / "embeddings" / f"{session.id}.msgpack"


def _read(path: Path) -> Cache:
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=Cache)
    except (OSError, msgspec.DecodeError):
        return {}


def _write(path: Path, cache: Cache) -> None:
    """A study that cannot be written to still gets proposals."""
    with suppress(GazekinError), written_whole(path) as partial:
        partial.write_bytes(msgspec.msgpack.encode(cache))
