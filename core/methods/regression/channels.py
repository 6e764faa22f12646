"""What a body's channels mean, found from their names: joint, side, part of the body and joint sets."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Quantity = Literal["angle", "position", "flag", "other"]

JOINT_SETS = {
    "all": ("head", "trunk", "arms", "legs", "other"),
    "head": ("head",),
    "head-spine-hips": ("head", "trunk"),
    "head-arms": ("head", "arms"),
    "arms": ("arms",),
    "legs": ("legs",),
    "hands": ("fingers",),
    "all-with-fingers": ("head", "trunk", "arms", "legs", "other", "fingers"),
}
"""The parts of the body in each set. As in the paper, "all" is the suit without the gloves."""

_PARTS = (
    ("fingers", r"thumb|index|middle|\bring|pinky|little|finger|metacarp|glove|\b(mcp|pip|dip|cmc)\b"),
    ("head", r"head\b|neck|skull|hmd|helmet|headset|\bc 7\b"),
    ("arms", r"shoulder|shldr|collar|clavic|scapula|arm\b|elbow|wrist|hand|humerus|radius|carpus|controller"),
    ("legs", r"leg\b|thigh|knee|shin|calf|ankle|foot|toe|femur|tibia|\b(left|right)\b.*(hip|buttock)"),
    ("trunk", r"spine|chest|hip|pelvis|root|torso|trunk|back|thorax|abdomen|waist|stern|\b[lt] \d"),
)
_SIDED = "hand|arm|wrist|elbow|shoulder|leg|knee|foot|ankle|hip|thigh|toe|thumb|femur|tibia|humerus|radius"
_AXES = re.compile(
    r"[xyzw]|[qr][xyzw]|yaw|pitch|roll|heading|azimuth|elevation|tracked|valid"
    r"|flex(ion)?|ext(ension)?|abd(uction)?|add(uction)?|twist|bend(ing)?"
)
_FILLERS = re.compile(r"deg(rees)?|rad(ians)?|[cm]?m|angles?|rot(ation)?|pos(ition)?|quat(ernion)?|euler")
_GAZE = re.compile(
    r"gaze|eye|pupil|iris|cornea|blink|fixat|saccad|vergence|confidence|\blook|\b(hit|focus|por|pog|eog|ipd)\b"
)


@dataclass(frozen=True)
class Channel:
    """One input. `axis` is what tells it from the joint's other channels, such as "yaw" or "x"."""

    name: str
    joint: str
    axis: str
    part: str
    quantity: Quantity = "angle"
    drifts: bool = False
    """A heading or a place in the room. Its value means nothing outside its recording; its changes do."""
    derived: bool = False
    """Computed from a skeleton (the head in the world, the hands from the head), so no part of a joint set."""

    @property
    def side(self) -> str:
        return next((word for word in words(self.joint) if word in ("left", "right")), "")

    @property
    def limb(self) -> str:
        """The joint without its side."""
        return " ".join(word for word in words(self.joint) if word not in ("left", "right"))


def words(name: str) -> list[str]:
    """`LeftForeArm`, `lhand_x` and `R.Knee` as lower-case words, with sides spelt out."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name).lower()
    spaced = re.sub(rf"(?<![a-z])(left|right|l|r)(?={_SIDED})", r"\1 ", spaced)
    spaced = re.sub(r"(?<![a-z])l(?![a-z\d])", "left", spaced)  # L5 is a vertebra
    spaced = re.sub(r"(?<![a-z])r(?![a-z\d])", "right", spaced)
    return re.findall(r"[^\W\d_]+|\d+", spaced)


def part_of(joint: str) -> str:
    text = " ".join(words(joint))
    return next((part for part, pattern in _PARTS if re.search(pattern, text)), "other")


def describes_gaze(name: str) -> bool:
    """Whether a column or joint is about the eyes, and so may never be an input."""
    return bool(_GAZE.search(" ".join(words(name))))


def column_channel(name: str, unit: str) -> Channel:
    """A table's column, such as `lhand_pitch_deg` or `Right knee flexion`."""
    kept = [word for word in words(name) if not _FILLERS.fullmatch(word)]
    axis = " ".join(word for word in kept if _AXES.fullmatch(word))
    joint = " ".join(word for word in kept if not _AXES.fullmatch(word)) or "root"
    quantity: Quantity = "angle" if unit in ("deg", "rad") else "other"
    if unit in ("m", "cm", "mm"):
        quantity = "position"
    if axis in ("tracked", "valid"):
        quantity = "flag"
    return Channel(name, joint, "yaw" if axis == "heading" else axis, part_of(joint), quantity)


def joint_set(channels: Sequence[Channel], name: str) -> list[int]:
    """The channels of a named set. A body with nothing but fingers has them as its "all"."""
    chosen = [i for i, each in enumerate(channels) if each.part in JOINT_SETS[name] and not each.derived]
    return joint_set(channels, "hands") if name == "all" and not chosen else chosen


def named_joints(channels: Sequence[Channel], joints: Sequence[str]) -> list[int]:
    """The channels of joints that were typed or clicked, however their names are spelt."""
    wanted = [words(joint) for joint in joints]
    return [i for i, each in enumerate(channels) if words(each.joint) in wanted and not each.derived]


def by_joint(channels: Sequence[Channel]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for index, channel in enumerate(channels):
        groups.setdefault(channel.joint, []).append(index)
    return groups


def head_angles(channels: Sequence[Channel]) -> list[int]:
    """The head's own angles: in the world, where a skeleton gives them."""
    found = [i for i, each in enumerate(channels) if each.part == "head" and each.quantity == "angle"]
    derived = [i for i in found if channels[i].derived]
    return derived or [i for i in found if "neck" not in channels[i].limb] or found
