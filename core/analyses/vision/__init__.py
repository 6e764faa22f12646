"""Analyses that rest on the pretrained backbone."""

from gazekin.core.analyses.vision import fit_saliency, score_proposals

ANALYSES = (fit_saliency.ANALYSIS, score_proposals.ANALYSIS)
