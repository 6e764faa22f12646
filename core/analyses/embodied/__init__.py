"""Embodied saliency: where the eyes point, predicted from how the body moves."""

from gazekin.core.analyses.embodied.regression import REGRESSION

ANALYSES = (REGRESSION,)
