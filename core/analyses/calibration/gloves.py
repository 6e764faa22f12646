"""A session's data gloves: their gains and offsets, and the finger angles that follow."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazekin.core.analyses.body import sampled
from gazekin.core.data.stream import Stream
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.methods import glove
from gazekin.core.store.calibration import GloveCalibration
from gazekin.core.store.session import Session


@dataclass(frozen=True, eq=False)
class Glove:
    stream: Stream
    calibration: GloveCalibration
    calibrated: bool
    """False while the calibration is a first guess from the recording."""

    @property
    def side(self) -> glove.Side:
        return "left" if self.calibration.left else "right"

    @property
    def sensors(self) -> tuple[str, ...]:
        return glove.LAYOUTS[len(self.stream.channels)]

    def readings(self, time: float) -> np.ndarray:
        return sampled(self.stream, np.array([time]))[0]

    def degrees(self, time: float) -> np.ndarray:
        """The angle at each of `sensors`."""
        return np.multiply(self.calibration.gains, self.readings(time) - self.calibration.offsets)

    def points(self, time: float, bend_wrist: bool = False) -> np.ndarray:
        """The hand's 21 points in its own frame. NaN where the glove has no sample."""
        gains, offsets = np.array(self.calibration.gains), np.array(self.calibration.offsets)
        return glove.hand_points(
            glove.to_angles(self.readings(time)[None], gains, offsets), self.side, bend_wrist
        )[0]

    def tuned(self, gains: Sequence[float] | np.ndarray, offsets: Sequence[float] | np.ndarray) -> Glove:
        values = np.array([gains, offsets], float)
        if values.shape != (2, len(self.sensors)) or not np.isfinite(values).all():
            raise GazekinError(
                f"This glove needs a gain and an offset for each of its {len(self.sensors)} sensors."
            )
        return replace(
            self,
            calibration=replace(
                self.calibration, gains=tuple(values[0].tolist()), offsets=tuple(values[1].tolist())
            ),
        )

    def guessed(self) -> Glove:
        """With gains and offsets from the range of the recording."""
        return self.tuned(
            *glove.first_guess(self.stream.values[:: len(self.stream) // 20_000 + 1], self.stream.unit)
        )

    def flattened(self, time: float) -> Glove:
        """With offsets that make the hand at this moment flat, and the gains as they are."""
        readings, gains = self._posed(time), np.array(self.calibration.gains)
        flat = np.array([max(glove.RANGES_DEG.get(name, (0.0,))[0], 0.0) for name in self.sensors])
        return self.tuned(
            gains, readings - np.divide(flat, gains, out=np.zeros(len(gains)), where=gains != 0)
        )

    def clenched(self, time: float) -> Glove:
        """With gains that make the hand at this moment a fist, and the flat hand as it is."""
        readings, (gains, offsets) = (
            self._posed(time),
            np.array([self.calibration.gains, self.calibration.offsets]),
        )
        bends = np.array([name in glove.FIST_DEG for name in self.sensors]) & (readings != offsets)
        gains[bends] = [glove.FIST_DEG[name] for name in np.array(self.sensors)[bends]] / (
            readings - offsets
        )[bends]
        return self.tuned(gains, offsets)

    def _posed(self, time: float) -> np.ndarray:
        if not np.isfinite(readings := self.readings(time)).all():
            raise MissingData("The glove has no sample at this moment. Move the cursor to where it has.")
        return readings


def gloves_of(session: Session) -> list[Glove]:
    """Every hand stream with a layout that is known."""

    def found() -> list[Glove]:
        gloves = []
        for name, entry in session.stream_entries.items():
            if entry.kind == "hand" and len(entry.channels) in glove.LAYOUTS and entry.samples > 1:
                if stored := session.entries(GloveCalibration, entry.id):
                    gloves.append(Glove(session.streams[name], stored[0], True))
                    continue
                left = bool(
                    re.search(
                        r"left|(?<![a-z])lh?(?![a-z])", f"{name} {session.device_of(entry).name}".lower()
                    )
                )
                blank = GloveCalibration(
                    id=f"glove-{entry.id}",
                    session=session.id,
                    parent=entry.id,
                    left=left,
                    gains=(),
                    offsets=(),
                )
                gloves.append(Glove(session.streams[name], blank, False).guessed())
        return gloves

    return session.cached("gloves", found)


def save_glove(session: Session, tuned: Glove) -> None:
    with session.study.edit("Calibrate a glove") as edit:
        edit.put(tuned.calibration)
