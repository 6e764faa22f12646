import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gazekin.core.data.geometry import Lens
from gazekin.core.errors import MissingData
from gazekin.core.methods.camera import register

POSITION = np.array([-3.0, 1.0, 2.0])
SIZE = (1280, 720)


def seen_by_opencv(points, lens):
    """Through a camera at POSITION that looks along +x, a little to the right and down."""
    looking = Rotation.from_euler("ZY", (-15, 20), degrees=True).as_matrix()
    to_camera = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]]) @ looking.T
    distortion = np.array(lens.distortion or (0.0,) * 4)
    return cv2.projectPoints(
        points, cv2.Rodrigues(to_camera)[0], -to_camera @ POSITION, lens.matrix, distortion
    )[0][:, 0]


@pytest.fixture
def points():
    return np.random.default_rng(0).uniform((-0.5, -1.2, 0), (2, 1.2, 1.7), (8, 3))


def test_four_points_place_a_camera_with_a_distorting_lens(points):
    lens = Lens(*SIZE, 900, 905, 630, 370, (-0.2, 0.05, 0, 0))
    camera = register(points[:4], seen_by_opencv(points[:4], lens), SIZE, lens)
    assert camera.position == pytest.approx(POSITION, abs=1e-3)
    assert camera.errors(points, seen_by_opencv(points, lens)).max() < 0.05


@pytest.mark.parametrize("on_the_floor", [False, True])
def test_the_focal_length_is_fitted_from_inexact_clicks(points, on_the_floor):
    points[:, 2] *= not on_the_floor
    pixels = seen_by_opencv(points, Lens.pinhole(*SIZE, 70)) + np.random.default_rng(1).normal(0, 0.5, (8, 2))
    camera = register(points, pixels, SIZE)
    assert camera.lens.fx == pytest.approx(Lens.pinhole(*SIZE, 70).fx, rel=0.03)
    assert camera.position == pytest.approx(POSITION, abs=0.12)


def test_too_few_or_collinear_points_are_refused(points):
    pixels = seen_by_opencv(points, Lens.pinhole(*SIZE, 70))
    with pytest.raises(MissingData, match="needs 6 points"):
        register(points[[0, 1, 2, 3, 4, 4]], pixels[:6], SIZE)
    with pytest.raises(MissingData, match="one line"):
        register(np.linspace(points[0], points[1], 8), pixels, SIZE)
