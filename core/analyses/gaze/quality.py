"""The `quality` analysis, and the verdict that keeps a dead tracker out of group results."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gazekin.core.analyses import gaze_signal
from gazekin.core.analyses.declaration import Analysis
from gazekin.core.analyses.detection import Detector
from gazekin.core.analyses.fixations import fixations_of
from gazekin.core.analyses.head_turning import NOTABLE_LAG_S, lag_of
from gazekin.core.analyses.plots import Link, Plot, Points
from gazekin.core.analyses.result import Figure, Item, Note, Table
from gazekin.core.analyses.selection import Part
from gazekin.core.data.stream import Stream
from gazekin.core.methods import quality
from gazekin.core.methods.events import gaps_after, is_valid
from gazekin.core.progress import Progress
from gazekin.core.store.session import Session

UNUSABLE_SHARE, DOUBTFUL_SHARE = 0.8, 0.25
"""Of the gaze samples that are lost or dead."""
DEAD_RANGE_DEG = 0.1
_SENSORS = ("gaze", "eye_rays", "body", "markers", "imu", "hand", "pen")

_DEFINITIONS = {
    "usable": "False when over 80% of the whole session's gaze is lost or dead.",
    "lost_share": "Gaze samples without a position, over all gaze samples.",
    "dead_share": "Tracked time in 3 s windows within which gaze moves less than 0.1°.",
    "gaze_lag_s": "How much later than the head the eyes counter-rotate, after any delay that has been set. "
    "Positive when gaze is late; empty when there is no head signal or no clear match.",
    "rate_hz": "From the timestamps, leaving out gaps.",
    "gaps": "Stretches of over 2.5 sample periods, and over 25 ms, with no sample.",
    "precision_rms_deg": "RMS of the steps between samples: the median over windows of 100 ms within fixations.",
    "precision_sd_deg": "Standard deviation of position: the median over the same windows.",
    "accuracy_deg": "Mean error at the calibration checkpoints.",
    "sync_residual_s": "The largest scatter about any device's clock map.",
    "unsynchronised": "Devices that have not been aligned with the others.",
    "frozen_channels": "Channels that hold exactly one value in over half of their 3 s windows.",
}


@dataclass(frozen=True)
class Verdict:
    """A usable session has a `reason` too where something deserves a look."""

    usable: bool
    reason: str = ""
    lost_share: float = np.nan
    dead_share: float = np.nan


def verdict(session: Session) -> Verdict:
    """Quick enough for a list of sessions: one pass over the gaze."""
    return session.cached("verdict", lambda: _judge(session))


def _judge(session: Session) -> Verdict:
    from gazekin.core.recording.pointer import MOUSE_GAZE

    if (gaze := session.gaze) is None:
        return Verdict(True, _sync_remark(session))
    if len(gaze) < 2:
        return Verdict(False, "There are no gaze samples to speak of.")
    lost = 1 - float(is_valid(gaze.values).mean())
    tolerance = DEAD_RANGE_DEG * (gaze_signal.rough_units_per_degree(session) or 0.0)
    is_mouse = session.gaze_device is not None and session.gaze_device.name == MOUSE_GAZE  # which does rest
    dead = 0.0 if is_mouse else quality.dead_share(gaze.values[:, :2], gaze.period_s, tolerance)
    bad = lost + dead * (1 - lost)
    if bad <= DOUBTFUL_SHARE:
        return Verdict(True, _sync_remark(session), lost, dead)
    reason = f"{lost:.0%} of the gaze samples are lost."
    if dead * (1 - lost) > lost:
        reason = f"Gaze does not move for {dead:.0%} of the time: the eye tracker seems dead."
    return Verdict(bad <= UNUSABLE_SHARE, reason, lost, dead)


def _unsynchronised(session: Session) -> list[str]:
    """One device sets the session's time, and needs no method."""
    sensing = {entry.parent for entry in (*session.stream_entries.values(), *session.video_entries.values())}
    loose = [device for device in session.devices if device.id in sensing and not device.clock.method]
    loose.sort(key=lambda device: device != session.main_device)
    return [device.name for device in loose[1:]]


def _sync_remark(session: Session) -> str:
    loose = _unsynchronised(session)
    return f"Not synchronised yet: {', '.join(loose)}." if loose else ""


@dataclass(frozen=True)
class QualityParameters:
    pass


def _step(
    part: Part, parameters: QualityParameters, progress: Progress
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    from gazekin.core.analyses.calibration.checkpoints import accuracy_deg

    session, judged, lag = part.session, verdict(part.session), lag_of(part.session)
    streams = [_stream_row(session, stream.during(part.intervals)) for stream in session.streams.values()]
    own = next((row for row in streams if session.gaze and row["stream"] == session.gaze.name), {})
    remarks = [judged.reason]
    if lag and abs(lag.seconds) > NOTABLE_LAG_S:
        remarks.append(f"Gaze is {abs(lag.seconds) * 1000:.0f} ms {'late' if lag.seconds > 0 else 'early'}.")
    residuals = [device.clock.residual_s for device in session.devices if device.clock.residual_s is not None]
    rms, deviation = _precision(part)
    frozen = [f"{row['stream']}: {row['frozen_channels']}" for row in streams if row["frozen_channels"]]
    summary = {
        "session": session.name,
        "usable": judged.usable,
        "lost_share": own.get("lost_share", np.nan),
        "gaze_lag_s": lag.seconds if lag else np.nan,
        "reason": " ".join(filter(None, remarks)),
        **{key: own.get(key) for key in ("rate_hz", "duration_s", "gaps", "longest_gap_s")},
        "dead_share": judged.dead_share,
        "precision_rms_deg": rms,
        "precision_sd_deg": deviation,
        "accuracy_deg": accuracy_deg(session)
        if session.gaze and gaze_signal.has_degrees(session)
        else np.nan,
        "sync_residual_s": max(residuals, default=np.nan),
        "unsynchronised": ", ".join(_unsynchronised(session)),
        "frozen_channels": "; ".join(frozen),
    }
    return summary, streams


def _precision(part: Part) -> tuple[float, float]:
    gaze = part.session.gaze
    if not gaze or len(gaze) < 2 or not gaze_signal.has_degrees(part.session):
        return np.nan, np.nan
    # A fixed detector, so that the figure does not move with the study's settings.
    fixations = fixations_of(part.session, Detector(remove_head_motion=False)).tier().intervals()
    chosen = (part.intervals & fixations).contains(gaze.times)[:, None]
    return quality.precision(np.where(chosen, gaze_signal.gaze_degrees(part.session), np.nan), gaze.period_s)


def _stream_row(session: Session, stream: Stream) -> dict[str, Any]:
    row = {"session": session.name, "stream": stream.name, "kind": stream.kind, "samples": len(stream)}
    if len(stream) < 2:
        return row | {"frozen_channels": ""}
    gaps = np.diff(stream.times)[gaps_after(stream.times, stream.period_s)]
    tracked = is_valid(stream.values) if stream.kind == "gaze" else np.isfinite(stream.values)
    frozen = []
    if stream.kind in _SENSORS:
        shares = quality.frozen_share(stream.values, stream.period_s)
        # Flags, and the fixed places of the eyes, are meant to stay as they are.
        frozen = [
            channel
            for channel, share in zip(stream.channels, shares, strict=True)
            if share > 0.5
            and not any(word in channel.casefold() for word in ("tracked", "origin", "pressure"))
        ]
    return row | {
        "rate_hz": stream.rate_hz,
        "duration_s": stream.duration_s,
        "gaps": len(gaps),
        "longest_gap_s": float(gaps.max(initial=0)),
        "lost_share": 1 - float(tracked.mean()),
        "frozen_channels": ", ".join(frozen),
    }


def _combine(
    done: list[tuple[Part, Any]], parameters: QualityParameters, progress: Progress
) -> Iterator[Item]:
    rows = [summary for _, (summary, _) in done]
    for row in rows:
        if not row["usable"]:
            yield Note(f"{row['session']} is unusable, and is left out of groups. {row['reason']}", True)
    if late := [row for row in rows if abs(row["gaze_lag_s"]) > NOTABLE_LAG_S]:
        who = late[0]["session"] if len(late) == 1 else f"{len(late)} sessions"
        yield Note(
            f"Gaze is out of step with the head in {who}. Correct it in the Sync pane, "
            "or with `gazekin sync STUDY --method eyes`.",
            True,
        )
    if len(rows) > 1 and (plots := list(_plots(rows))):
        yield Figure("quality", plots, "Data quality", "Unusable sessions are red.", columns=len(plots))
    yield Table.of_rows("quality", rows, "Quality per session", definitions=_DEFINITIONS)
    if streams := [row for _, (_, listed) in done for row in listed]:
        yield Table.of_rows("streams", streams, "Quality per stream")


def _plots(rows: list[dict[str, Any]]) -> Iterator[Plot]:
    names = [row["session"] for row in rows] if len(rows) <= 30 else []
    usable = np.array([row["usable"] for row in rows])
    links = np.array([Link(row["session"]) for row in rows])
    for key, factor, label in (
        ("lost_share", 100, "Lost gaze (%)"),
        ("precision_rms_deg", 1, "Precision, RMS (°)"),
        ("accuracy_deg", 1, "Accuracy (°)"),
        ("gaze_lag_s", 1000, "Gaze lag (ms)"),
    ):
        values = np.array([row[key] for row in rows], float) * factor
        if np.isfinite(values).any():
            marks = [
                Points(values[which], np.flatnonzero(which), colour=colour, size=6, links=list(links[which]))
                for which, colour in ((usable, "blue"), (~usable, "red"))
                if which.any()
            ]
            low, high = min(np.nanmin(values), 0), max(np.nanmax(values), 0)
            margin = 0.06 * (high - low) or 1.0
            limits = low - margin, high + margin
            rows_down = (len(rows) - 0.5, -0.5)
            yield Plot(
                marks, label, "" if names else "Session", y_ticks=names, x_limits=limits, y_limits=rows_down
            )
            names = [""] * len(names)


QUALITY = Analysis(
    name="quality",
    title="Data quality",
    group="Gaze",
    about="How well each session was recorded: true rate, gaps, lost gaze, precision, accuracy, synchronisation, "
    "gaze lag and frozen channels. Run it first.",
    parameters=QualityParameters,
    step=_step,
    combine=_combine,
    methods="Sessions in which over 80% of the gaze was lost or did not move were left out.",
)
