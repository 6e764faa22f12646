"""A session's hand or pen, in the same space as its gaze, with y down."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses import gaze_signal
from gazekin.core.analyses.fixations import Events
from gazekin.core.data.stream import Stream
from gazekin.core.errors import MissingData
from gazekin.core.store.session import Session

_TABLE_COLUMNS = (("hand_x", "hand_y"), ("pen_x", "pen_y"))
"""What a table calls the hand when it was imported without saying which columns are the pen."""


@dataclass(frozen=True, eq=False)
class EyeHand:
    """Where gaze and hand are not `shared`, the hand is in units of its own."""

    eye_times: np.ndarray
    eye: np.ndarray
    fixations: np.ndarray
    hand_times: np.ndarray
    hand: np.ndarray
    down: np.ndarray
    """Whether the pen touches the paper."""
    shared: bool


def eye_and_hand(session: Session, fixations: Events) -> EyeHand:
    pen, columns = _pen_of(session)
    if (gaze := session.gaze) is None:
        raise MissingData("It has no gaze samples.")
    hand, unit = np.asarray(pen.values[:, columns], float), pen.units[columns[0]]
    pixels = gaze_signal.gaze_pixels(session)
    if unit == "px" and np.isfinite(pixels).any():
        eye, places, shared = pixels, fixations.xy_px, True
    else:
        flip = (1, -1) if gaze.unit == "deg" else (1, 1)
        eye, places, shared = (
            np.asarray(gaze.values[:, :2], float) * flip,
            fixations.xy * flip,
            unit == gaze.unit,
        )
    down = pen["pressure"] > 0 if "pressure" in pen.channels else np.ones(len(pen), bool)
    return EyeHand(gaze.times, eye, places, pen.times, hand, down, shared and pen.frame != "tablet")


def _pen_of(session: Session) -> tuple[Stream, list[int]]:
    if pens := session.streams_of("pen"):
        return pens[0], [0, 1]
    for name, entry in session.stream_entries.items():
        channels = [channel.casefold() for channel in entry.channels]
        for x, y in _TABLE_COLUMNS:
            if x in channels and y in channels and f"{x[:-1]}z" not in channels:
                return session.streams[name], [channels.index(x), channels.index(y)]
    raise MissingData("It has no pen trace. Import one, or a table with the columns hand_x and hand_y.")
