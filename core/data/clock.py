"""The map from a device's clock to session time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class ClockMap:
    """Matching moments on the two clocks, joined by straight lines that go on past both ends.

    One pair is an offset, two add a drift, and more make the drift piecewise.
    """

    device: tuple[float, ...] = (0.0,)
    session: tuple[float, ...] = (0.0,)
    method: str = ""
    """How the pairs were found. Empty for a device that nobody has synchronised."""
    residual_s: float | None = None

    def __post_init__(self) -> None:
        if not self.device or len(self.device) != len(self.session):
            raise ValueError("A clock map needs pairs of times")
        for times in (self.device, self.session):
            if not (np.isfinite(times).all() and np.all(np.diff(times) > 0)):
                raise ValueError("A clock map's times must increase on both clocks")

    @classmethod
    def linear(
        cls, offset_s: float, drift_ppm: float = 0.0, method: str = "", residual_s: float | None = None
    ) -> ClockMap:
        """session = offset + device × (1 + drift)."""
        device = (0.0, 1000.0) if drift_ppm else (0.0,)
        session = tuple(float(offset_s + time * (1 + drift_ppm * 1e-6)) for time in device)
        return cls(device, session, method, residual_s)

    def to_session(self, times: ArrayLike) -> Any:
        return _follow(times, self.device, self.session)

    def to_device(self, times: ArrayLike) -> Any:
        return _follow(times, self.session, self.device)

    @property
    def offset_s(self) -> float:
        """The session time of the device's zero."""
        return float(self.to_session(0.0))

    @property
    def drift_ppm(self) -> float:
        if len(self.device) == 1:
            return 0.0
        return ((self.session[-1] - self.session[0]) / (self.device[-1] - self.device[0]) - 1) * 1e6

    def shifted(self, seconds: float, method: str) -> ClockMap:
        """The same drift, with the device's data `seconds` later in the session."""
        return ClockMap(self.device, tuple(time + seconds for time in self.session), method)


def _follow(times: ArrayLike, source: tuple[float, ...], target: tuple[float, ...]) -> Any:
    moments = np.asarray(times, float)
    if source == target:
        return moments[()]
    if len(source) == 1:
        return moments + (target[0] - source[0])
    slopes = np.diff(target) / np.diff(source)
    piece = np.searchsorted(source[1:-1], moments, side="right") if len(source) > 2 else 0
    return np.asarray(target)[piece] + (moments - np.asarray(source)[piece]) * slopes[piece]
