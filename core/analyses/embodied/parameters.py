"""The settings that the embodied analyses share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from gazekin.core.analyses.declaration import parameter
from gazekin.core.methods.regression.channels import JOINT_SETS
from gazekin.core.methods.regression.linear import Settings

PRESETS = {"paper": {"fit": "moore-penrose"}}

METHODS = (
    "Eye-in-head gaze, moved {gaze_delay} ms earlier, and the body were resampled to {rate} Hz. Linear models of "
    "gaze (Abbott, Harston and Faisal, Linear Embodied Saliency) were fitted by {fit} regression, and scored on "
    "{folds} contiguous test blocks, each flanked by {gap} s that neither trained nor tested."
)
LAGS = "They had {gaze_lags} lags of gaze and {body_lags} of the body."
EXTENDED = (
    "The extended model was the mean of three dense networks that read the body's past on several time scales"
)


@dataclass(frozen=True)
class BodyParameters:
    joint_set: str = parameter(
        "all", "Joint set", choices=tuple(JOINT_SETS), help='"all" leaves out the fingers, as the paper does.'
    )
    joints: tuple[str, ...] = parameter(
        (),
        "Joints",
        picks="joints",
        help="Joints by name, or clicked in the 3D view, in place of the joint set.",
    )
    gaze_delay: float = parameter(
        0.0,
        "Gaze delay",
        "ms",
        low=-2000,
        high=2000,
        help="How late the gaze was logged, beyond any delay stored with the session. It is moved this much earlier.",
    )
    rate: float = parameter(30.0, "Frame rate", "Hz", low=5, high=250, advanced=True)
    absolute_heading: bool = parameter(
        False,
        "Absolute heading",
        help="Also use which way the body faces and where it stands. These mean nothing in another room.",
        advanced=True,
    )
    seed: int = parameter(0, "Seed", low=0, advanced=True)


@dataclass(frozen=True)
class _Folds:
    folds: int = parameter(10, "Folds", low=2, high=50)
    gap: float = parameter(
        30.0,
        "Gap",
        "s",
        low=0,
        high=600,
        help="Time on each side of a test block that neither trains nor tests.",
    )


@dataclass(frozen=True)
class FitParameters(BodyParameters, _Folds):
    fit: Literal["ridge", "moore-penrose"] = parameter(
        "ridge",
        "Fit",
        choices=("ridge", "moore-penrose"),
        help="Ridge is chosen by inner folds and clips inputs to the training range. Moore-Penrose is the paper's.",
        advanced=True,
    )
    gaze_lags: int = parameter(2, "Gaze lags", "frames", low=1, high=60, advanced=True)
    body_lags: int = parameter(2, "Body lags", "frames", low=1, high=60, advanced=True)
    features: Literal["rotation", "velocity", "both"] = parameter(
        "rotation", "Body inputs", choices=("rotation", "velocity", "both"), advanced=True
    )

    def settings(self, horizon_s: float = 0.0) -> Settings:
        return Settings(
            self.gaze_lags, self.body_lags, self.features, self.fit == "ridge", horizon_s, self.seed
        )
