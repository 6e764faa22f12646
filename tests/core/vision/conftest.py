import cv2
import numpy as np
import pytest

from gazekin.core.data.recording import Showing
from gazekin.core.data.tier import Tier
from gazekin.core.vision import backbone


class ColourBackbone:
    """Stands in for DINOv2, with colours as its features. It counts the crops that it is given."""

    embedded = 0

    def embed(self, crops):
        self.embedded += len(crops)
        vectors = np.zeros((len(crops), backbone.WIDTH), np.float32)
        vectors[:, :3] = [crop[56, 56] + 1.0 for crop in crops]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def patch_features(self, picture):
        features = np.zeros((6, 8, 786), np.float32)
        features[..., :3] = cv2.resize(picture, (8, 6), interpolation=cv2.INTER_AREA) / 255
        return features


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr(backbone, "_loaded", [ColourBackbone()])
    return backbone.load()


@pytest.fixture
def viewing(add_session, tmp_path):
    """`viewing(name, picture, xy)` is a session with a fixation each second, for half of it, on an RGB picture."""

    def add(name, picture, xy):
        cv2.imwrite(str(tmp_path / f"{name}.png"), picture[..., ::-1])
        starts = np.arange(len(xy), dtype=float)
        shown = Showing(0, len(xy), name, tmp_path / f"{name}.png")
        return add_session(name, tiers=(Tier.of("fixations", starts, starts + 0.5, xy=xy),), trials=(shown,))

    return add


@pytest.fixture
def stripes(viewing):
    """Two sessions of nine fixations that go round a red, a green and a blue stripe."""
    picture = np.repeat(np.repeat(255 * np.eye(3, dtype=np.uint8)[None], 300, axis=0), 200, axis=1)
    xy = [(100 + 200 * (n % 3), 100 + 10 * n) for n in range(9)]
    return [viewing(name, picture, xy) for name in ("first", "second")]
