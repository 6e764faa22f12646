"""Embodied saliency: where the eyes point, predicted from how the body moves."""

from gazekin.core.analyses.embodied.against_image import SALIENCY_COMPARISON
from gazekin.core.analyses.embodied.extensions import EXTENSIONS
from gazekin.core.analyses.embodied.paper import EMBODIED_SALIENCY
from gazekin.core.analyses.embodied.regression import REGRESSION
from gazekin.core.analyses.embodied.sweeps import JOINT_SWEEP, LAG_SWEEP
from gazekin.core.analyses.embodied.transfer import APPLY_MODEL, LEAVE_ONE_SUBJECT_OUT, SAVE_MODEL

ANALYSES = (
    EMBODIED_SALIENCY,
    REGRESSION,
    JOINT_SWEEP,
    LAG_SWEEP,
    EXTENSIONS,
    LEAVE_ONE_SUBJECT_OUT,
    SALIENCY_COMPARISON,
    SAVE_MODEL,
    APPLY_MODEL,
)
