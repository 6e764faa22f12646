"""A lens model for recordings that come without their own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gazekin.core.data.geometry import Lens
from gazekin.core.formats.draft import Draft
from gazekin.core.formats.wearable.parts import Size

NEON = Lens(1600, 1200, 887, 887, 810, 610, (-0.130, 0.109, 0, 0, 0, 0.170, 0.052, 0.026))
INVISIBLE = Lens(1088, 1080, 766, 766, 544, 566, (-0.124, 0.100, 0, 0, 0.020, 0.205, 0.010, 0.066))
CORE = Lens(1280, 720, 794, 794, 633, 397, (-0.376, 0.164, 0, 0, 0.033, 0.082, -0.082, 0.145))
CORE_WIDE = Lens(1920, 1080, 843, 819, 984, 537, (-0.180, 0.042, -0.048, 0.022), "fisheye")
CORE_SMALL = Lens(640, 480, 407, 392, 332, 242, (-0.426, 0.181, 0, 0, -0.037))
GLASSES_2 = Lens(1920, 1080, 1137, 1137, 960, 540, (0.079, -0.322, 0, 0, 0.315))
GLASSES_3 = Lens(1920, 1080, 915, 915, 960, 540)
PUPIL: Mapping[Size, Lens] = {
    (lens.width_px, lens.height_px): lens for lens in (NEON, INVISIBLE, CORE, CORE_WIDE, CORE_SMALL)
}

FIT_SAMPLES = 4000
FIT_TOLERANCE_DEG = 0.2


def stand_in(
    draft: Draft,
    typical: Lens,
    pixels: np.ndarray,
    directions: np.ndarray | None = None,
    tolerance_deg: float = FIT_TOLERANCE_DEG,
) -> None:
    """Give a draft without a lens the one that its gaze implies, or else a typical one, and say which."""
    if draft.lens is not None or not len(pixels):
        return
    draft.lens = None if directions is None else fitted(typical, pixels, directions, tolerance_deg)
    if draft.lens:
        draft.warnings.append("The lens model was fitted to the recording's own 2D and 3D gaze.")
    else:
        draft.lens = typical
        draft.warnings.append(
            "A typical lens model stands in for the camera's own, so degrees are approximate."
        )


def fitted(
    typical: Lens, pixels: np.ndarray, directions: np.ndarray, tolerance_deg: float = FIT_TOLERANCE_DEG
) -> Lens | None:
    """The lens that takes directions (head frame) to their pixels. None if no lens does so closely."""
    in_picture = ((pixels >= 0) & (pixels <= typical.size)).all(
        axis=1
    )  # beyond it, devices write wild values
    usable = in_picture & (directions[:, 0] > np.hypot(*directions[:, 1:].T))
    rows = np.flatnonzero(usable)
    rows = rows[:: len(rows) // FIT_SAMPLES + 1]
    plane, pixels = -directions[rows, 1:] / directions[rows, :1], pixels[rows]
    if len(rows) < 50 or plane.std(axis=0).min() < 0.005:
        return None
    powers = np.sum(plane**2, axis=1, keepdims=True) ** np.array([1, 2])
    # Gaze near the centre says little about distortion, which is held near zero: the rougher the gaze, the harder.
    radial, restraint = np.zeros(2), np.diag([0, 1, 1]) * 60 * tolerance_deg**4 * len(rows)
    for _ in range(100):  # focal lengths and distortion are each linear while the other is held
        bent = plane * (1 + powers @ radial)[:, None]
        spread = bent - bent.mean(axis=0)
        focal = np.sum(spread * pixels, axis=0) / np.sum(spread**2, axis=0)
        centre = np.mean(pixels - bent * focal, axis=0)
        terms = ((plane * focal)[:, :, None] * np.insert(powers, 0, 1, axis=1)[:, None]).reshape(-1, 3)
        scale, *bend = np.linalg.solve(terms.T @ terms + restraint, terms.T @ (pixels - centre).ravel())
        radial, previous = np.array(bend) / scale, radial
        if np.allclose(radial, previous, atol=1e-6):
            break
    if not (focal > 0).all():
        return None
    (fx, fy), (cx, cy), (k1, k2) = focal.tolist(), centre.tolist(), radial.tolist()
    lens = replace(typical, fx=fx, fy=fy, cx=cx, cy=cy, distortion=(k1, k2, 0.0, 0.0), model="radial")
    misses = np.linalg.norm(bent * focal + centre - pixels, axis=1) / lens.px_per_deg
    return lens if np.median(misses) < tolerance_deg else None
