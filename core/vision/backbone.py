"""DINOv2, as features of a picture's patches and as one vector for a fixation's crop."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.errors import GazekinError, ReadError
from gazekin.core.vision import weights

PATCH_PX, WIDTH, HEADS = 14, 384, 6
PATCHES = 768
"""In a picture of any shape. At 4:3 that is 448 × 336 pixels."""
TOKEN_LAYERS, ATTENTION_LAYERS = (8, 12), (10, 11, 12)
CROP_PX = 112
_GAZE_SPREAD = 0.1  # σ of the patches that count in a crop, as a share of its side
_MEAN, _SD = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)

_loading = threading.Lock()
_loaded: list[Backbone] = []


def load() -> Backbone:
    """The process's one backbone. The first call takes some seconds."""
    with _loading:
        if not _loaded:
            try:
                _loaded.append(Backbone(weights.require()))
            except GazekinError as error:
                raise weights.Unavailable(str(error)) from error
        return _loaded[0]


def patch_grid(shape: tuple[int, ...]) -> tuple[int, int]:
    """The rows and columns of patches that a picture is scaled to."""
    rows = int(np.clip(round((PATCHES * shape[0] / shape[1]) ** 0.5), 4, PATCHES // 4))
    return rows, round(PATCHES / rows)


class Backbone:
    """On a GPU when there is one. Threads take turns."""

    def __init__(self, folder: Path) -> None:
        self._torch = torch = weights.library("torch")
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._device = "mps" if torch.backends.mps.is_available() else self._device
        self._model = _model_in(folder).to(self._device).eval()
        # Where the processor has 16-bit arithmetic, it halves the time and moves a token by about 2%.
        able = torch.cpu.get_capabilities()
        self._halved = self._device == "cpu" and bool(able.get("avx512_bf16") or able.get("amx_bf16"))
        self._turn = threading.Lock()
        self._projected: dict[tuple[int, str], Any] = {}
        for layer in ATTENTION_LAYERS:
            attention = self._model.encoder.layer[layer - 1].attention
            attention.q_proj.register_forward_hook(partial(self._note, (layer, "query")))
            attention.k_proj.register_forward_hook(partial(self._note, (layer, "key")))

    def patch_features(self, picture: np.ndarray) -> np.ndarray:
        """Rows × columns × features of an RGB or grey picture: the tokens, then each head's log attention."""
        rows, columns = patch_grid(picture.shape)
        torch = self._torch
        with self._turn:
            states = self._run([_scaled(picture, rows * PATCH_PX, columns * PATCH_PX)]).hidden_states
            parts = [torch.layer_norm(states[layer][0].float(), (WIDTH,)) for layer in TOKEN_LAYERS]
            parts += [self._class_attention(layer) for layer in ATTENTION_LAYERS]
        return torch.cat(parts, dim=1)[1:].cpu().numpy().reshape(rows, columns, -1)

    def embed(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        """A unit vector for each crop: two parts what lies at its centre, and one part the whole."""
        with self._turn:
            output = self._run([_scaled(crop, CROP_PX, CROP_PX) for crop in crops])
        tokens = output.last_hidden_state.float().cpu().numpy()
        side = CROP_PX // PATCH_PX
        across = np.exp(-0.5 * (((np.arange(side) + 0.5) / side - 0.5) / _GAZE_SPREAD) ** 2)
        at_gaze = np.outer(across, across).ravel() @ tokens[:, 1:]
        return _unit(2 * _unit(at_gaze) + _unit(tokens[:, 0])).astype(np.float32)

    def _run(self, pictures: list[np.ndarray]) -> Any:
        torch = self._torch
        pixels = torch.from_numpy((np.stack(pictures).astype(np.float32) / 255 - _MEAN) / _SD)
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=self._halved):
            return self._model(pixels.permute(0, 3, 1, 2).to(self._device), output_hidden_states=True)

    def _note(self, key: tuple[int, str], module: Any, inputs: Any, output: Any) -> None:
        self._projected[key] = output

    def _class_attention(self, layer: int) -> Any:
        """Tokens × heads. Only the class token's row is wanted, so the quick attention kernel can stay."""
        queries, keys = (
            self._projected[layer, part][0].float().view(-1, HEADS, WIDTH // HEADS)
            for part in ("query", "key")
        )
        return ((queries[0] * keys).sum(dim=-1) / (WIDTH // HEADS) ** 0.5).log_softmax(dim=0)


def _model_in(folder: Path) -> Any:
    transformers = weights.library("transformers")
    transformers.utils.logging.disable_progress_bar()
    model_class = transformers.Dinov2Model
    try:
        return model_class.from_pretrained(folder, local_files_only=True, use_safetensors=True)
    except Exception as error:  # the reader of each file has errors of its own
        remedy = "Run `gazekin vision download` to get it again."
        raise ReadError(folder, "the vision model there is damaged", remedy) from error


def _scaled(picture: np.ndarray, height: int, width: int) -> np.ndarray:
    import cv2

    method = cv2.INTER_AREA if picture.shape[1] >= width else cv2.INTER_CUBIC
    scaled = cv2.resize(picture, (width, height), interpolation=method)
    return cv2.cvtColor(scaled, cv2.COLOR_GRAY2RGB) if scaled.ndim == 2 else scaled


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
