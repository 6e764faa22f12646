import socket

import numpy as np
import pytest

import gazekin
from gazekin.core.analyses.saliency_models import saliency_of
from gazekin.core.data.picture import read_picture
from gazekin.core.errors import GazekinError, ReadError
from gazekin.core.formats.text import read_table
from gazekin.core.methods import maps
from gazekin.core.methods.saliency import resize_map
from gazekin.core.vision import backbone, saliency, weights


@pytest.fixture
def real(monkeypatch):
    """The real backbone, which must load with no network."""
    try:
        found = weights.find()
    except GazekinError:
        pytest.skip("the vision extra is not installed")
    if found is None:
        pytest.skip("the vision model is not downloaded")
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *words, **named: attempts.append(words) or [])
    yield backbone.load()
    assert not attempts


def red_patch(row, column):
    picture = np.zeros((120, 160, 3), np.uint8)
    picture[20 * row : 20 * row + 20, 20 * column : 20 * column + 20, 0] = 255
    return picture


def test_a_study_that_looks_at_red_teaches_a_readout_that_can_be_used(
    stand_in, viewing, study, gazekin_command, tmp_path, monkeypatch
):
    monkeypatch.setenv("GAZEKIN_HOME", str(tmp_path / "home"))
    for number, (row, column) in enumerate([(0, 0), (5, 7), (0, 7), (5, 0), (2, 3), (3, 5)]):
        viewing(f"p{number}", red_patch(row, column), [(20 * column + 10, 20 * row + 10)] * 12)
    result = gazekin.run("fit-saliency", study, folds=3, penalty=1, start="scratch", pictures=1)
    scores = result.tables["readout_scores"]
    assert scores["nss"][scores["map"] == "fitted"].min() > 5
    assert np.bincount(scores["fold"][scores["map"] == "fitted"]).tolist() == [0, 2, 2, 2]
    with pytest.raises(GazekinError, match="fit-saliency"):
        saliency_of("learned-own", red_patch(1, 6))
    result.save(tmp_path / "out")
    assert gazekin_command("vision", "use", tmp_path / "out" / "readout.json")[0] == 0
    found = saliency_of("learned-own", red_patch(1, 6)).map
    assert np.unravel_index(resize_map(found, (6, 8)).argmax(), (6, 8)) == (1, 6)


def test_one_picture_cannot_be_cross_validated(stand_in, stripes):
    with pytest.raises(GazekinError, match="two pictures"):
        gazekin.run("fit-saliency", stripes)


@pytest.mark.parametrize(
    "content", [b"", b"\xff\xfe", b"[1]", b'{"fitted_on": "", "weights": {"centre": [1]}}']
)
def test_a_file_that_is_no_readout_is_named(tmp_path, content):
    (tmp_path / "mine.json").write_bytes(content)
    with pytest.raises(ReadError, match=r"mine\.json"):
        saliency.read_readout(tmp_path / "mine.json")


@pytest.mark.parametrize("shape", [(600, 800), (1920, 1080), (1, 1), (2, 9000), (9000, 2)])
def test_any_shape_of_picture_costs_the_same(shape):
    assert np.prod(backbone.patch_grid(shape)) == pytest.approx(backbone.PATCHES, rel=0.05)


def test_the_real_model_finds_a_figure_on_a_plain_ground(real, study, viewing):
    import cv2

    picture = cv2.putText(np.full((300, 500, 3), 200, np.uint8), "EXIT", (340, 90), 0, 1.2, (200, 0, 0), 3)
    found = gazekin.run("saliency", viewing("sign", picture, [(1, 1)]), model="learned").arrays["sign"]
    y, x = np.unravel_index(found.argmax(), found.shape)
    assert found.shape == (300, 500) and 340 < x < 420 and 55 < y < 100


def test_the_class_attention_equals_the_library_s(real, monkeypatch):
    monkeypatch.setattr(backbone, "PATCHES", 48)
    monkeypatch.setattr(real, "_halved", False)
    picture = np.random.default_rng(0).integers(0, 255, (84, 112, 3), np.uint8)
    ours = real.patch_features(picture)[..., -backbone.HEADS :].reshape(48, -1)
    peer = weights.library("transformers").Dinov2Model.from_pretrained(
        weights.find(), attn_implementation="eager"
    )
    pixels = (picture / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    tensor = weights.library("torch").tensor(pixels.transpose(2, 0, 1)[None]).float()
    theirs = peer(tensor, output_attentions=True).attentions[-1][0, :, 0, 1:].log().detach().numpy().T
    assert ours == pytest.approx(theirs, abs=0.02)


def test_the_real_model_on_a_photograph_that_it_was_not_fitted_to(real, data):
    folder = data / "screen" / "osie"
    picture, table = read_picture(folder / "images" / "1001.jpg"), read_table(folder / "fixations.csv.gz")
    points = table.matrix("x_px", "y_px")[table.equals("image", "1001.jpg")]
    learned, classic = (
        maps.nss(resize_map(saliency_of(model, picture).map, picture.shape), points)
        for model in ("learned", "itti-koch")
    )
    assert learned > classic + 1
    crops = real.embed([picture[200:400, 300:500], picture[205:405, 305:505], picture[:200, :200]])
    assert crops[0] @ crops[0] == pytest.approx(1) and crops[0] @ crops[1] > crops[0] @ crops[2] + 0.2
