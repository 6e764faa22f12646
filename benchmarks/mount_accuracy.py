"""How far the glasses' rotation, fitted from the eyes alone, is from the truth on the café recordings.

A headset's gaze is given in its own axes, so the true rotation is none. Gaze is moved 167 ms earlier first.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Row, main, real_data

from gazekin.core.alignment.edits import set_gaze_delay
from gazekin.core.analyses.calibration.mount import fit_mount
from gazekin.core.errors import MissingData
from gazekin.core.importing.inputs import read_into
from gazekin.core.methods.kinematics import to_rotation_vector
from gazekin.core.store.study import Study


def measure(scratch: Path) -> Iterator[Row]:
    if (data := real_data()) is None:
        return
    study, errors = Study.create(scratch / "study"), []
    read_into(study, [data / "wearable" / "cafe_vr_tables"])
    for session in study.sessions:
        set_gaze_delay(session, 0.167)
        try:
            errors.append(np.linalg.norm(to_rotation_vector(np.array(fit_mount(session).rotation))))
        except MissingData:
            continue
    fitted = f"{len(errors)} of {len(study.sessions)} sessions"
    yield Row(f"Mount from the eyes, median error, {fitted}", float(np.median(errors)), "deg")
    yield Row(f"Mount from the eyes, largest error, {fitted}", float(np.max(errors)), "deg")
    study.close()


if __name__ == "__main__":
    main(measure)
