import cv2
import numpy as np
import pytest

from gazekin.core.data.roi import FOREVER, Keyframe, Roi
from gazekin.core.errors import MissingData

POINTS = np.random.default_rng(0).uniform(-30, 130, (5000, 2))


@pytest.mark.parametrize("margin", [0, 1.5])
def test_a_concave_polygon_agrees_with_opencv(margin):
    vertices = np.float32([[0, 0], [100, 10], [40, 40], [90, 100], [5, 80]])
    distances = np.array([cv2.pointPolygonTest(vertices, point, True) for point in POINTS.tolist()])
    hits = Roi.still("a", "polygon", vertices, margin).contains(POINTS, px_per_deg=10)
    assert np.array_equal(hits, distances >= -10 * margin)


def test_a_circles_margin_is_a_larger_circle():
    hits = Roi.still("a", "ellipse", [(80, 80), (20, 20)], 2).contains(POINTS, px_per_deg=10)
    radius = np.hypot(*(POINTS - 50).T)
    clear = np.abs(radius - 50) > 0.05
    assert np.array_equal(hits[clear], radius[clear] < 50)


def test_a_rectangles_margin_has_round_corners():
    roi = Roi.still("a", "rectangle", [(0, 0), (10, 10)], 1)
    hits = roi.contains([(19, 5), (19, 19), (16, 16), (np.nan, 5)], px_per_deg=10)
    assert hits.tolist() == [True, False, True, False]
    with pytest.raises(MissingData, match="margin"):
        roi.contains([(0, 0)])


def test_keyframes_interpolate_and_hidden_spans_take_no_hits():
    roi = Roi("a", "rectangle", (Keyframe.of(1, [(0, 0), (10, 10)]), Keyframe.of(3, [(110, 10), (100, 0)])))
    assert roi.points_at(2).tolist() == [[50, 0], [60, 10]]
    roi = roi.hiding(2.5, FOREVER).showing(4, FOREVER)
    xy, times = [(5, 5), (5, 5), (55, 5), (105, 5), (105, 5)], [0, 2, 2, 3, 9]
    assert roi.contains(xy, times).tolist() == [True, False, True, False, True]


def test_a_keyframe_replaces_the_one_at_its_time():
    roi = Roi.still("a", "rectangle", [(0, 0), (10, 10)])
    roi = roi.with_keyframes([Keyframe.of(2, [(2, 2), (4, 4)]), Keyframe.of(1e-9, [(1, 1), (5, 5)])])
    assert roi.points_at([0, 2])[:, 0, 0].tolist() == [1, 2]
    assert len(roi.without_keyframe(2).without_keyframe(0).keyframes) == 1
