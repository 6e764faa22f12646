"""Learned saliency: a fitted readout over the backbone's features, and the file that holds one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from gazekin.core.errors import GazekinError, ReadError
from gazekin.core.methods import readout
from gazekin.core.methods.saliency import Saliency, resize_map, unit_range
from gazekin.core.paths import RESOURCES, user_folder, written_whole
from gazekin.core.vision import backbone
from gazekin.core.vision.backbone import ATTENTION_LAYERS, HEADS, TOKEN_LAYERS, WIDTH
from gazekin.core.vision.weights import NAME

SHIPPED = RESOURCES / "models" / "readout.json"
PARTS = {
    **{f"layer {layer}": WIDTH for layer in TOKEN_LAYERS},
    "attention": HEADS * len(ATTENTION_LAYERS),
    "centre": 4,
}
"""How many features of each kind a patch has, in order."""
_MOST_BYTES = 1_000_000


@dataclass(frozen=True)
class Readout:
    """`weights` is by the names in `PARTS`. `fitted_on` says where the fixations came from."""

    fitted_on: str
    weights: dict[str, list[float]]
    backbone: str = NAME

    @classmethod
    def of(cls, weights: np.ndarray, fitted_on: str) -> Readout:
        parts = _split(weights.astype(float).round(6))
        return cls(fitted_on, {name: part.tolist() for name, part in parts.items()})

    @property
    def vector(self) -> np.ndarray:
        return np.concatenate([self.weights[name] for name in PARTS], dtype=np.float32)

    @classmethod
    def from_bytes(cls, content: bytes) -> Readout:
        return msgspec.json.decode(content, type=cls)

    def to_bytes(self) -> bytes:
        return msgspec.json.encode(self) + b"\n"

    def saliency(self, picture: np.ndarray) -> Saliency:
        """The map is in proportion to the chance of a fixation. The features are the terms of its logarithm."""
        features, weights = _split(features_of(picture)), _split(self.vector)
        terms = {name: features[name] @ weights[name] for name in PARTS}
        density = readout.density(np.sum(list(terms.values()), axis=0))
        shown = {name: unit_range(resize_map(term, density.shape)) for name, term in terms.items()}
        return Saliency(density / density.max(), shown)


def features_of(picture: np.ndarray) -> np.ndarray:
    """Rows × columns × all that a readout weighs."""
    features = backbone.load().patch_features(picture)
    return np.concatenate([features, readout.centre_features(*features.shape[:2])], axis=-1)


def read_readout(path: Path) -> Readout:
    remedy = "Give the readout.json that `gazekin run fit-saliency` writes."
    try:
        with path.open("rb") as file:
            found = Readout.from_bytes(file.read(_MOST_BYTES))
    except OSError as error:
        raise ReadError(path, error.strerror or "it cannot be opened", remedy) from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ReadError(path, "it is not a saliency readout", remedy) from error
    if found.backbone != NAME or {name: len(part) for name, part in found.weights.items()} != PARTS:
        raise ReadError(path, "it was fitted on other features", "Fit it again.")
    if max(abs(weight) for part in found.weights.values() for weight in part) > 1000:
        raise ReadError(path, "its weights are larger than any fit gives", "Fit it again.")
    return found


@cache
def shipped_readout() -> Readout:
    return read_readout(SHIPPED)


def own_readout() -> Readout | None:
    return read_readout(_own_file()) if _own_file().exists() else None


def use_readout(chosen: Readout) -> None:
    """Make it the model `learned-own`, in every study of this user."""
    with written_whole(_own_file()) as partial:
        partial.write_bytes(chosen.to_bytes())


def learned(picture: np.ndarray, previous: np.ndarray | None = None) -> Saliency:
    """By the shipped readout. It was fitted on still pictures, so the frame before plays no part."""
    return shipped_readout().saliency(picture)


def learned_own(picture: np.ndarray, previous: np.ndarray | None = None) -> Saliency:
    """By the readout that the user chose."""
    if (own := own_readout()) is None:
        raise GazekinError(
            "You have not chosen a readout of your own. Run the analysis fit-saliency, and then "
            '`gazekin vision use readout.json` or the window\'s command "Use a fitted saliency readout".'
        )
    return own.saliency(picture)


MODELS = {"learned": learned, "learned-own": learned_own}


def _own_file() -> Path:
    return user_folder("vision") / "readout.json"


def _split(values: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(PARTS, np.split(values, np.cumsum(list(PARTS.values()))[:-1], axis=-1), strict=True))
