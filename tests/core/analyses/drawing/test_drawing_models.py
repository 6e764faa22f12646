"""The analyses that need no gaze: saliency and the models' scanpaths."""

import cv2
import numpy as np
import pandas as pd
import pytest

from gazekin.app.cli import main
from gazekin.core.data.recording import Showing, VideoSource
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.errors import MissingData


def command(*words):
    return main(["run", *map(str, words), "--figures"])


def test_saliency_of_a_bare_picture_is_saved_at_its_size(tmp_path):
    image = np.full((210, 330, 3), 120, np.uint8)
    cv2.circle(image, (250, 60), 10, (0, 0, 255), -1)
    path = tmp_path / "Größe 眼.jpg"
    path.write_bytes(cv2.imencode(".jpg", image)[1].tobytes())
    assert command("saliency", path, "--model", "itti-koch", "--out", tmp_path / "out") == 0
    saliency = np.load(tmp_path / "out" / "Größe 眼.npy")
    assert saliency.shape == (210, 330)
    assert np.unravel_index(saliency.argmax(), saliency.shape) == pytest.approx((60, 250), abs=6)


@pytest.mark.parametrize("model", ["dbn", "wta", "random"])
def test_a_scanpath_on_a_bare_picture_repeats_with_its_seed(rings, tmp_path, model):
    for folder in "ab":
        assert command("scanpath", rings, "--model", model, "--seed", 4, "--out", tmp_path / folder) == 0
    first, second = (pd.read_csv(tmp_path / folder / "scanpath.csv") for folder in "ab")
    assert first.equals(second)
    assert list(first.columns[:3]) == ["session", "x_px", "y_px"]
    assert set(first.session) == {"rings"}
    off_ring = abs(np.hypot(abs(first.x_px - 200) - 100, first.y_px - 150) - 60)
    assert (off_ring.median() < 15) == (model != "random")
    assert (np.count_nonzero(np.diff(first.x_px > 200)) == 1) == (model == "dbn")


def test_model_scanpaths_are_as_long_as_each_subjects(add_viewer, run):
    add_viewer("short", [(100, 90)] * 3)
    add_viewer("long", [(100, 90)] * 7)
    for model in ("wta", "random"):
        assert (
            run("scanpath", model=model).tables["scanpath"]["session"].tolist()
            == ["short"] * 3 + ["long"] * 7
        )


def test_a_blank_picture_is_explained(add_viewer, run, tmp_path):
    cv2.imwrite(str(tmp_path / "blank.png"), np.full((300, 400), 255, np.uint8))
    add_viewer("a", [(100, 90), (200, 90)], picture=tmp_path / "blank.png")
    saliency = run("saliency")
    assert "blank" in saliency.notes[0].text
    assert not saliency.figures
    with pytest.raises(MissingData, match="No lines were found"):
        run("scanpath")
    for name, values in (("scanpath", {"model": "wta"}), ("fixation-maps", {}), ("string-similarity", {})):
        with pytest.raises(MissingData, match="nothing in it stands out"):
            run(name, **values)


def test_pictures_of_one_name_keep_a_map_each(add_session, run, rings, tmp_path):
    cv2.imwrite(str(tmp_path / "rings.jpg"), cv2.imread(str(rings))[:200])
    for path in (rings, tmp_path / "rings.jpg"):
        add_session(path.suffix, trials=(Showing(0, 1, path.name, path),))
    assert {name: len(values) for name, values in run("saliency").arrays.items()} == {
        "rings": 300,
        "rings (2)": 200,
    }


def test_saliency_on_video_follows_what_moves(add_session, run, tmp_path):
    with VideoWriter(tmp_path / "clip.mp4", (320, 240), 30) as writer:
        for frame in range(20):
            image = np.full((240, 320, 3), 200, np.uint8)
            for centre in [(60, 60), (160, 60), (260, 60), (60 + 5 * frame, 170)]:
                cv2.circle(image, centre, 10, (30, 30, 30), -1)
            writer.write(image)
    add_session("walk", videos=(VideoSource("ego", "ego", (tmp_path / "clip.mp4",)),))
    result = run("saliency", frames=2)
    assert list(result.arrays) == ["walk ego frame 5", "walk ego frame 15"]
    peaks = result.tables["saliency_peaks"]
    np.testing.assert_allclose(
        np.c_[peaks["peak_x_px"], peaks["peak_y_px"]], [(85, 170), (135, 170)], atol=10
    )
    assert peaks.link(1).time == pytest.approx(0.5)
