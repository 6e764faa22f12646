"""What Neon and Invisible recordings share, whether they come from the phone or from Pupil Cloud."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.data.geometry import from_camera_axes
from gazekin.core.formats.draft import Draft, read_json
from gazekin.core.formats.wearable import parts
from gazekin.core.methods import kinematics

_CAMERA_FROM_IMU = kinematics.to_matrix(kinematics.from_euler("x", [102.0]))
_IMU_FROM_HEAD = kinematics.from_matrix(from_camera_axes(_CAMERA_FROM_IMU.T))
_NORTH_ALONG_X = kinematics.from_euler("z", [-90.0])


def read_info(draft: Draft, folder: Path) -> dict[str, Any]:
    """Start the clock where the phone did, which is where Pupil Cloud counts from."""
    info = read_json(folder / "info.json", draft.warnings)
    info = info or read_json(folder / "info.invisible.json", draft.warnings)
    if "start_time" in info:
        draft.zero = int(info["start_time"])
    wearer = read_json(folder / "wearer.json", draft.warnings)
    draft.private["wearer"] = info.get("wearer_name", wearer.get("name", ""))
    draft.private["serial number"] = info.get("module_serial_number", info.get("glasses_serial_number", ""))
    return info


def add_neon_imu(draft: Draft, stamps: np.ndarray, values: np.ndarray) -> None:
    """`values` holds gyroscope xyz, acceleration xyz and the orientation wxyz, in the IMU's tilted axes."""
    turned = np.empty((len(values), 9), np.float32)
    for start in range(0, len(values), kinematics.BLOCK):
        rows = values[start : start + kinematics.BLOCK]
        orientation = kinematics.normalised(rows[:, [7, 8, 9, 6]].astype(float))
        head = kinematics.multiply(_NORTH_ALONG_X, kinematics.multiply(orientation, _IMU_FROM_HEAD))
        motion = rows[:, :6].reshape(-1, 3) @ _CAMERA_FROM_IMU.T
        turned[start : start + len(rows)] = np.hstack(
            [motion.reshape(-1, 6), kinematics.yaw_pitch_roll(head)]
        )
    gyro, accel, angles = np.hsplit(turned, 3)
    angles[:, 0] = kinematics.unwrapped(angles[:, 0])
    parts.add_imu(draft, draft.timing(stamps, "imu"), gyro, accel, angles)


def add_eye_states(draft: Draft, stamps: np.ndarray, eyes: np.ndarray) -> None:
    """`eyes` is samples × (left, right) × (pupil diameter, eyeball centre xyz, optical axis xyz)."""
    timing = draft.timing(stamps, "eye states")
    parts.add_eye_rays(draft, timing, eyes[:, :, 1:4], eyes[:, :, 4:7])
    parts.add_pupils(draft, timing, eyes[:, :, 0])
