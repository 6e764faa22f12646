import cv2
import numpy as np
import pytest

from gazekin.core.methods.dbn.lines import find_lines
from gazekin.core.methods.dbn.model import uniform
from gazekin.core.methods.dbn.shapes import KINDS, photographed, random_contours, render, score_trace
from gazekin.core.methods.dbn.tracing import MOST_FIXATIONS, scanpath, trace
from gazekin.core.methods.dbn.training import learned_model


def traced(image, seed=0, model=None, **options):
    lines = find_lines(image)
    steps = trace(lines, model or learned_model(), np.random.default_rng(seed), **options)
    return scanpath(lines, steps), steps


def assert_follows(fixations, contours, px_per_deg=20):
    scores = score_trace(fixations, contours, px_per_deg)
    assert scores.on_contour >= 0.9
    assert scores.covered >= 0.85
    assert scores.visits == 1
    assert scores.length_ratio < 1.5


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("thickness", "photo"), [(1, False), (16, False), (3, True)])
def test_follows_each_object_once_and_stops(kind, thickness, photo):
    rng = np.random.default_rng([77, KINDS.index(kind), thickness])
    contours = random_contours(kind, rng)
    image = render(contours, thickness)
    assert_follows(traced(photographed(image, rng) if photo else image)[0], contours)


@pytest.mark.parametrize(
    "restyle",
    [
        lambda image: 255 - image,
        lambda image: image[..., 0],
        lambda image: np.maximum(image, (255, 230, 0)).astype(np.uint8),
        lambda image: np.maximum(image, 225),
    ],
    ids=["chalk", "grey", "yellow", "faint"],
)
def test_any_ink_will_do(restyle):
    contours = random_contours("several", np.random.default_rng(5))
    assert_follows(traced(restyle(render(contours, 3)))[0], contours)


def test_thin_and_thick_lines_in_one_drawing():
    thin, *thick = contours = random_contours("several", np.random.default_rng(6))
    assert_follows(traced(np.minimum(render([thin], 1), render(thick, 20)))[0], contours)


def test_a_large_scan_is_answered_in_its_own_pixels():
    contours = random_contours("blob", np.random.default_rng(7))
    fixations, _ = traced(cv2.resize(render(contours, 3), None, fx=4, fy=4))
    assert score_trace(fixations / 4, contours).on_contour == 1
    assert score_trace(fixations / 4, contours).covered == 1


def test_it_is_the_learned_tables_that_follow_the_line():
    image = render(random_contours("spiral", np.random.default_rng(8)), 3)
    learned, unlearned = (traced(image, model=model)[1] for model in (learned_model(), uniform()))
    assert np.mean([step.move == "follow" for step in learned]) > 0.9
    assert np.mean([step.move == "follow" for step in unlearned]) < 0.5


def test_starts_at_the_top_left_or_where_asked_and_repeats_with_its_seed():
    image = render([np.array([[100, 100], [700, 500]])], 3)
    assert np.hypot(*(traced(image)[0][0] - (100, 100))) < 5
    assert np.hypot(*(traced(image, start=np.array([400, 305]))[0][0] - (400, 300))) < 6
    np.testing.assert_array_equal(traced(image, seed=3)[0], traced(image, seed=3)[0])


@pytest.mark.parametrize(
    ("end", "orientation"), [((700, 300), 0), ((350, 50), 2), ((100, 50), 4), ((350, 550), 6)]
)
def test_sees_the_orientation_of_a_straight_line(end, orientation):
    steps = traced(render([np.array([(100, 300), end])], 3))[1]
    assert {step.choice.orientation for step in steps if step.choice} == {orientation}


def test_blank_paper_has_no_lines():
    blank = render([], 1)
    for image in (blank, 0 * blank, blank[:1, :1], photographed(blank, np.random.default_rng(9))):
        assert traced(image)[1] == []


def test_a_dense_scribble_ends_at_the_limit():
    image = np.full((1200, 1200), 255, np.uint8)
    image[20:-20:14, 20:-20] = 0
    assert len(traced(image)[0]) == MOST_FIXATIONS
