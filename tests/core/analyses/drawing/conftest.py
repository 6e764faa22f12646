import cv2
import numpy as np
import pytest

from gazekin.core.analyses.catalogue import analysis_named
from gazekin.core.analyses.runner import run_analysis
from gazekin.core.analyses.selection import Selection
from gazekin.core.data.geometry import Screen
from gazekin.core.data.recording import Showing
from gazekin.core.data.tier import FIXATIONS, Tier


@pytest.fixture
def run(study):
    """`run("name", parameter=...)` on every session of the `study` fixture."""

    def analyse(name, during="", **values):
        analysis = analysis_named(name)
        return run_analysis(analysis, Selection(tuple(study.sessions), during), analysis.configure(**values))

    return analyse


@pytest.fixture
def rings(tmp_path):
    """A 400 × 300 picture of two rings of radius 60, at (100, 150) and (300, 150)."""
    image = np.full((300, 400, 3), 255, np.uint8)
    for x in (100, 300):
        cv2.circle(image, (x, 150), 60, (0, 0, 0), 3, cv2.LINE_AA)
    cv2.imwrite(str(tmp_path / "rings.png"), image)
    return tmp_path / "rings.png"


@pytest.fixture
def add_viewer(add_session, rings):
    """A subject with one fixation a second on a picture, on the left of a screen with 20 px to a degree."""

    def add(name, points, condition="drawing", picture=rings, subject=None, tiers=()):
        starts = np.arange(len(points), dtype=float)
        return add_session(
            name,
            subject=subject or name,
            condition=condition,
            tiers=(Tier.of(FIXATIONS, starts, starts + 0.5, "fixation", xy=points), *tiers),
            trials=(Showing(0, len(points) + 1, picture.name, picture, (0, 0, 400, 300)),),
            screen=Screen(800, 300, 800, 300, 20 / np.radians(1)),
        )

    return add
