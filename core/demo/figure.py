"""The simulated subject's skeleton, and the clothed figure that the cameras see."""

from __future__ import annotations

import numpy as np

from gazekin.core.data.skeleton import Skeleton, Vector
from gazekin.core.demo.shapes import rgb
from gazekin.core.methods import glove
from gazekin.core.methods.glove import Side

SIDES: dict[Side, int] = {"left": 1, "right": -1}
"""Each side, with the sign of y on it."""

UPPER_ARM, FOREARM, THIGH, SHIN, ANKLE_HEIGHT = 0.29, 0.26, 0.42, 0.42, 0.07
HAND_FRAMES = {side: glove.rest_frame(np.array([0.0, 0.0, -1.0]), side) for side in SIDES}


def _skeleton() -> Skeleton:
    joints: list[tuple[str, str, Vector]] = [
        ("Hips", "", (0.0, 0.0, 0.95)),
        ("Spine", "Hips", (0.0, 0.0, 0.1)),
        ("Chest", "Spine", (0.0, 0.0, 0.18)),
        ("Neck", "Chest", (0.0, 0.0, 0.24)),
        ("Head", "Neck", (0.015, 0.0, 0.09)),
    ]
    tips: list[tuple[int, Vector]] = [(4, (0.0, 0.0, 0.19))]
    for side, sign in SIDES.items():
        name = side.title()
        joints += [
            (f"{name}UpperArm", "Chest", (0.0, 0.18 * sign, 0.19)),
            (f"{name}ForeArm", f"{name}UpperArm", (0.0, 0.0, -UPPER_ARM)),
            (f"{name}Hand", f"{name}ForeArm", (0.0, 0.0, -FOREARM)),
            (f"{name}UpperLeg", "Hips", (0.0, 0.09 * sign, -0.04)),
            (f"{name}LowerLeg", f"{name}UpperLeg", (0.0, 0.0, -THIGH)),
            (f"{name}Foot", f"{name}LowerLeg", (0.0, 0.0, -SHIN)),
        ]
        tips += [(len(joints) - 4, (0.0, 0.0, -0.17)), (len(joints) - 1, (0.16, 0.0, -0.04))]
    names, parents, offsets = zip(*joints, strict=True)
    return Skeleton(
        names, tuple(names.index(name) if name else -1 for name in parents), offsets, tips=tuple(tips)
    )


SKELETON = _skeleton()
"""17 segments, and so the 51 angles of the embodied saliency paper's suit."""

JOINT = {name: number for number, name in enumerate(SKELETON.names)}
OFFSET = {name: np.array(offset) for name, offset in zip(SKELETON.names, SKELETON.offsets, strict=True)}

SKIN, HAIR, TROUSERS, SHOES, GLASSES = "#e9b48f", "#4a3324", "#34405a", "#f2f2f2", "#1c1e24"

Piece = tuple[str, Vector, float, Vector, float, str]
"""A rod fixed to a joint: the joint, one end and its radius, the other end and its radius, and a colour."""


def _pieces(shirt: str, whole: bool) -> list[Piece]:
    origin = (0.0, 0.0, 0.0)
    pieces: list[Piece] = []
    for side, sign in SIDES.items():
        name = side.title()
        pieces += [
            (f"{name}ForeArm", origin, 0.038, (0, 0, -FOREARM), 0.025, SKIN),
            (f"{name}LowerLeg", origin, 0.058, (0, 0, -SHIN + 0.03), 0.042, TROUSERS),
            (f"{name}Foot", (-0.02, 0, -0.028), 0.042, (0.14, 0, -0.038), 0.032, SHOES),
            (f"{name}UpperArm", (0, 0, -0.15), 0.042, (0, 0, -UPPER_ARM), 0.038, SKIN),
        ]
        if whole:
            pieces += [
                (f"{name}UpperArm", (0, 0, -0.01), 0.054, (0, 0, -0.13), 0.048, shirt),
                (f"{name}UpperLeg", origin, 0.085, (0, 0, -THIGH), 0.06, TROUSERS),
                ("Head", (0.075, 0.062 * sign, 0.08), 0.008, (-0.01, 0.082 * sign, 0.08), 0.006, GLASSES),
            ]
    if whole:
        pieces += [
            ("Spine", (0, 0, -0.04), 0.128, (0, 0, 0.2), 0.13, shirt),
            ("Chest", (0, -0.1, 0.16), 0.075, (0, 0.1, 0.16), 0.075, shirt),
            ("Neck", (0, 0, 0.02), 0.042, (0.01, 0, 0.08), 0.042, SKIN),
            ("Head", (0.03, 0, 0.03), 0.066, (0.015, 0, 0.09), 0.082, SKIN),
            ("Head", (-0.03, 0, 0.085), 0.076, (-0.005, 0, 0.125), 0.076, HAIR),
            ("Head", (0.092, -0.05, 0.078), 0.016, (0.092, 0.05, 0.078), 0.016, GLASSES),
        ]
    return pieces


def clothed(
    positions: np.ndarray, rotations: np.ndarray, fingers: dict[Side, np.ndarray], shirt: str, whole: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Rods (frames × rods × 2 × 4) and their colours. A wearer's own camera does not see the `whole` body."""
    pieces = _pieces(shirt, whole)
    joints = [JOINT[piece[0]] for piece in pieces]
    ends = np.array([(piece[1], piece[3]) for piece in pieces])
    places = [positions[:, joints, None] + ends @ rotations[:, joints].swapaxes(-1, -2)]
    radii = [(piece[2], piece[4]) for piece in pieces]
    colours = [piece[5] for piece in pieces]
    for side, angles in fingers.items():
        wrist = JOINT[f"{side.title()}Hand"]
        points = glove.hand_points(angles, side) @ (rotations[:, wrist] @ HAND_FRAMES[side]).swapaxes(-1, -2)
        places.append((positions[:, wrist, None] + points)[:, np.array(glove.BONES)])
        radii += glove.BONE_RADII
        colours += [SKIN] * len(glove.BONES)
    centres = np.concatenate(places, axis=1)
    sizes = np.broadcast_to(np.array(radii)[..., None], (*centres.shape[:3], 1))
    return np.concatenate([centres, sizes], axis=-1), np.array([rgb(colour) for colour in colours])
