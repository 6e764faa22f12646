"""A tree of joints, and the layout of the samples that move it."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Skeleton:
    """Joints at rest: metres, z up, facing +x. Parents come before their children, and a root's is -1.

    There may be several roots, as for a headset and two controllers. A sample holds each joint's rotation
    from its parent (a quaternion, xyzw), then a position for each of the `moving` joints, which takes the
    place of that joint's offset. With no rotation, the head looks along +x.
    """

    names: tuple[str, ...]
    parents: tuple[int, ...]
    offsets: tuple[Vector, ...]
    moving: tuple[int, ...] = (0,)
    tips: tuple[tuple[int, Vector], ...] = ()
    """Where the last bones end: a joint, and the offset from it."""

    def __post_init__(self) -> None:
        if not len(self.names) == len(self.parents) == len(self.offsets) == len(set(self.names)):
            raise ValueError("Each joint needs a name of its own, a parent and an offset")
        if any(not -1 <= parent < joint for joint, parent in enumerate(self.parents)):
            raise ValueError("A joint's parent must come before it")

    def __len__(self) -> int:
        return len(self.names)

    @property
    def channels(self) -> tuple[str, ...]:
        rotations = [f"{name}.q{axis}" for name in self.names for axis in "xyzw"]
        return (*rotations, *(f"{self.names[joint]}.{axis}" for joint in self.moving for axis in "xyz"))

    @property
    def units(self) -> tuple[str, ...]:
        return ("quaternion",) * 4 * len(self) + ("m",) * 3 * len(self.moving)

    @property
    def head(self) -> int | None:
        """The head joint, found by its name."""
        named = [joint for joint, name in enumerate(self.names) if re.search("head|skull|hmd", name, re.I)]
        return named[0] if named else None

    def pack(self, rotations: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Samples from rotations (n × joints × 4) and positions (n × moving joints × 3)."""
        count = len(rotations)
        parts = [rotations.reshape(count, 4 * len(self)), positions.reshape(count, 3 * len(self.moving))]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def unpack(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `pack`."""
        count, split = len(values), 4 * len(self)
        rotations = values[:, :split].reshape(count, len(self), 4)
        return rotations, values[:, split:].reshape(count, len(self.moving), 3)
