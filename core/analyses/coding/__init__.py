"""Analyses of what was coded and drawn: ROIs, labels, onsets, and agreement between coders."""

from gazekin.core.analyses.coding.agreement import AGREEMENT
from gazekin.core.analyses.coding.onsets import ONSETS
from gazekin.core.analyses.coding.rois import ROIS
from gazekin.core.analyses.coding.scarf import SCARF

ANALYSES = (ROIS, SCARF, ONSETS, AGREEMENT)
