"""A fitted model as a NumPy archive of numbers and text, which runs no code when it is loaded."""

from __future__ import annotations

import io
import zipfile
from dataclasses import dataclass, fields

import msgspec
import numpy as np

from gazekin.core.methods.regression.extended import Model, Scaling
from gazekin.core.methods.regression.features import Feature

FORMAT = "gazekin body model 1"
MOST_BYTES = 64 * 2**20


@dataclass(frozen=True)
class About:
    """How to prepare a body for the model, and what it learned from. It names no session and no subject."""

    format: str
    rate_hz: float
    joint_set: str
    joints: tuple[str, ...]
    absolute_heading: bool
    sessions: int
    simulated: bool


@dataclass(frozen=True)
class _Header:
    about: About
    layout: tuple[Feature, ...]
    depths: tuple[int, ...]


def model_bytes(model: Model, about: About) -> bytes:
    header = _Header(about, model.layout, tuple(len(member) for member in model.members))
    arrays = {
        f"layer {i} {j}": layer for i, member in enumerate(model.members) for j, layer in enumerate(member)
    }
    arrays |= vars(model.scaling) | {"mean": model.mean, "gain": model.gain, "spread": model.spread}
    buffer = io.BytesIO()
    np.savez(
        buffer, allow_pickle=False, header=np.frombuffer(msgspec.json.encode(header), np.uint8), **arrays
    )
    return buffer.getvalue()


def read_model(content: bytes) -> tuple[Model, About]:
    """Raises ValueError for anything that is not a whole model."""
    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MOST_BYTES:
            raise ValueError("it is far larger than any model")
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            header = msgspec.json.decode(arrays["header"].tobytes(), type=_Header)
            scaling = Scaling(*(arrays[field.name] for field in fields(Scaling)))
            members = tuple(
                tuple(arrays[f"layer {i} {j}"] for j in range(depth)) for i, depth in enumerate(header.depths)
            )
            model = Model(header.layout, scaling, members, arrays["mean"], arrays["gain"], arrays["spread"])
        trial = model.predict(np.zeros((1, len(model.layout)), np.float32)) + model.spread
    except (zipfile.BadZipFile, msgspec.DecodeError, KeyError, IndexError, TypeError, MemoryError) as error:
        raise ValueError("it is damaged, or another kind of file") from error
    if header.about.format != FORMAT or not 1 <= header.about.rate_hz <= 1000:
        raise ValueError(f"its format is not {FORMAT!r}")
    if trial.shape != (1, 2) or not np.isfinite(trial).all():
        raise ValueError("its weights are damaged")
    return model, header.about
