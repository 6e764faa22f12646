"""Analyses of the gaze signal itself: its events, its quality, and its table on the egovideo's frames."""

from gazekin.core.analyses.gaze.events import EVENTS
from gazekin.core.analyses.gaze.frames import FRAMES
from gazekin.core.analyses.gaze.quality import QUALITY

ANALYSES = (EVENTS, QUALITY, FRAMES)
