import cv2
import numpy as np
import pytest

from gazekin.core.methods.saliency import itti_koch, resize_map, winner_take_all

SHAPE = (480, 640)
PLACES = [(x, y) for x in range(80, 640, 120) for y in range(80, 480, 105)]


def peak(values):
    row, column = np.unravel_index(resize_map(values, SHAPE).argmax(), SHAPE)
    return np.array([column, row])


def bars(odd, colour=(0, 0, 0), odd_colour=(0, 0, 0), odd_reach=(0, 22)):
    image = np.full((*SHAPE, 3), 128, np.uint8)
    for place in PLACES:
        reach, ink = (odd_reach, odd_colour) if place == odd else ((0, 22), colour)
        cv2.line(image, tuple(np.subtract(place, reach)), tuple(np.add(place, reach)), ink, 9)
    return image


@pytest.mark.parametrize("odd", [PLACES[5], PLACES[14]])
@pytest.mark.parametrize(
    "difference",
    [{"odd_reach": (22, 0)}, {"colour": (0, 200, 0), "odd_colour": (200, 0, 0)}, {"colour": (100, 100, 100)}],
)
def test_the_odd_bar_pops_out(odd, difference):
    assert np.hypot(*(peak(itti_koch(bars(odd, **difference)).map) - odd)) < 30


@pytest.mark.parametrize(("reach", "name"), [((22, 0), "orientation 0°"), ((16, -16), "orientation 45°")])
def test_orientations_are_named_as_seen(reach, name):
    features = itti_koch(bars(PLACES[6], odd_reach=reach)).features
    assert np.hypot(*(peak(features[name]) - PLACES[6])) < 30


def test_colour_counts_only_where_there_is_some():
    assert "colour" not in itti_koch(bars(PLACES[0])[..., 0]).features
    assert "colour" in itti_koch(bars(PLACES[0], odd_colour=(200, 0, 0))).features


def test_the_bar_that_moves_wins_on_video():
    before = bars(None)
    now = before.copy()
    x, y = PLACES[9]
    now[y - 40 : y + 40, x - 40 : x + 40] = before[y - 40 : y + 40, x - 44 : x + 36]
    saliency = itti_koch(now, before)
    for values in (saliency.map, saliency.features["flicker"], saliency.features["motion"]):
        assert np.hypot(*(peak(values) - (x, y))) < 30


@pytest.mark.parametrize("shape", [(480, 640, 3), (1, 1), (3, 5000, 3)])
def test_a_blank_picture_has_no_saliency_and_no_winner(shape):
    saliency = itti_koch(np.full(shape, 200, np.uint8)).map
    assert not saliency.any()
    assert len(winner_take_all(saliency, 5, 10)) == 0


def test_winners_come_in_order_of_height_and_return_when_forgotten():
    field = np.zeros((200, 300), np.float32)
    for height, (x, y) in zip((1, 3, 2), [(50, 50), (250, 60), (150, 150)], strict=True):
        field[y, x] = height
    winners = winner_take_all(cv2.GaussianBlur(field, (0, 0), 4), 4, radius_px=15, memory=2)
    assert winners.tolist() == [[250, 60], [150, 150], [50, 50], [250, 60]]
