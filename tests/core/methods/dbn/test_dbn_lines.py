import cv2
import numpy as np
import pytest
from PIL import Image

from gazekin.core.data.picture import read_picture
from gazekin.core.methods.dbn.lines import find_lines

CENTRE, RADIUS = (200, 150), 100


def assert_one_circle(picture):
    lines = find_lines(picture)
    offsets = (lines.points / lines.scale - CENTRE) @ (1, 1j)
    assert abs(offsets) == pytest.approx(RADIUS, abs=4)
    assert np.histogram(np.angle(offsets), 12, (-np.pi, np.pi))[0].all() and not lines.objects.any()


@pytest.mark.parametrize(
    ("ground", "ink"),
    [((255, 255, 255), (250, 220, 0)), ((0, 0, 90), (255, 255, 255)), ((255, 120, 120), (0, 0, 0))],
)
@pytest.mark.parametrize("width", [3, cv2.FILLED])
def test_a_ring_or_a_disc_in_any_colours_gives_its_outline(ground, ink, width):
    assert_one_circle(cv2.circle(np.full((300, 400, 3), ground, np.uint8), CENTRE, RADIUS, ink, width))


def test_dashes_join_into_one_object():
    picture = np.full((300, 400, 3), 255, np.uint8)
    for start in range(0, 360, 15):
        cv2.ellipse(picture, CENTRE, (RADIUS, RADIUS), 0, start, start + 9, (0, 0, 0), 2)
    assert_one_circle(picture)


@pytest.mark.parametrize("shade", [0, 255])
def test_black_or_white_lines_on_a_transparent_ground(shade, tmp_path):
    layer = cv2.circle(np.zeros((300, 400, 4), np.uint8), CENTRE, RADIUS, (shade, shade, shade, 255), 3)
    Image.fromarray(layer).save(tmp_path / "ring.png")
    assert_one_circle(read_picture(tmp_path / "ring.png"))
