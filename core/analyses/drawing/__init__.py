"""The analyses of the drawing paper (Coen-Cagli et al.), and the scanpath measures that go with them."""

from __future__ import annotations

from typing import Any

from gazekin.core.analyses.declaration import Analysis
from gazekin.core.analyses.drawing import (
    continuity,
    dbn_fit,
    eye_hand,
    fixation_maps,
    map_scores,
    objects,
    saliency,
    scanpath,
    similarity,
    study,
)

ANALYSES: tuple[Analysis[Any, Any], ...] = (
    study.ANALYSIS,
    saliency.ANALYSIS,
    scanpath.ANALYSIS,
    continuity.MULTIPLES,
    objects.COMMITMENT,
    objects.INTER_OBJECT,
    fixation_maps.ANALYSIS,
    map_scores.ANALYSIS,
    continuity.CONTINUITY,
    eye_hand.ANALYSIS,
    similarity.AGAINST_MODELS,
    similarity.MATRIX,
    dbn_fit.ANALYSIS,
)
