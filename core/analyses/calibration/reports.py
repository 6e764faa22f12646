"""Checkpoints and 3D gaze as analyses, so that they can be plotted, exported and run on a whole study."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gazekin.core.analyses import body
from gazekin.core.analyses.calibration.checkpoints import Measured, measure
from gazekin.core.analyses.declaration import Analysis
from gazekin.core.analyses.gaze_signal import NO_GEOMETRY, has_degrees
from gazekin.core.analyses.plots import Line, Link, Plot
from gazekin.core.analyses.result import Figure, Item, Note, Table, Track
from gazekin.core.analyses.selection import Part
from gazekin.core.data.stream import Stream
from gazekin.core.errors import MissingData
from gazekin.core.methods.gaze3d import MIN_VERGENCE_DEG
from gazekin.core.progress import Progress

CHECKPOINT_COLUMNS = {
    "accuracy_deg": "Angle from the median gaze, as recorded, to the target.",
    "rms_s2s_deg": "Precision: root mean square of the steps between samples.",
    "sd_deg": "Precision: root mean square angle of the samples from their mean.",
    "corrected_deg": "Accuracy when only the other checks correct the gaze.",
}
_DEPTHS_M = np.geomspace(0.1, 16, 45)
_NAMED_LINES = 9


@dataclass(frozen=True)
class NoParameters:
    pass


def checkpoint_row(found: Measured) -> dict[str, float]:
    values = (found.score.accuracy, found.score.rms_s2s, found.score.sd, found.left_out_deg)
    return {"time_s": (found.start + found.end) / 2, **dict(zip(CHECKPOINT_COLUMNS, values, strict=True))}


def _checkpoints(part: Part, parameters: NoParameters, progress: Progress) -> list[dict[str, float]]:
    rows = [
        row for row in map(checkpoint_row, measure(part.session)) if part.intervals.contains(row["time_s"])
    ]
    if not rows:
        raise MissingData("It has no checkpoints. Mark them in the Calibration pane.")
    if not has_degrees(part.session):
        raise MissingData(NO_GEOMETRY)
    return rows


def _checkpoint_report(
    steps: list[tuple[Part, list[dict[str, float]]]], parameters: NoParameters, progress: Progress
) -> Iterator[Item]:
    def plot(column: str, title: str, y_label: str) -> Plot:
        lines, shared = [], ("accuracy_deg", "corrected_deg")
        values = [
            row[key]
            for _, rows in steps
            for row in rows
            for key in (shared if column in shared else [column])
        ]
        top = float(np.nan_to_num(values).max())
        for part, rows in steps:
            name, times = part.session.name, [row["time_s"] for row in rows]
            label, links = (
                name if len(steps) <= _NAMED_LINES else part.group,
                [Link(name, time) for time in times],
            )
            lines.append(Line(times, [row[column] for row in rows], dots=True, label=label, links=links))
        return Plot(lines, "Session time (s)", y_label, title, y_limits=(0, 1.1 * top or None))

    plots = [
        plot("accuracy_deg", "As recorded", "Error (°)"),
        plot("corrected_deg", "Corrected by the other checks", "Error (°)"),
        plot("rms_s2s_deg", "Precision", "RMS of steps (°)"),
    ]
    yield Figure("checkpoints", plots, "Gaze at the calibration checkpoints")
    rows = ({"session": part.session.name, **row} for part, found in steps for row in found)
    yield Table.of_rows("checkpoints", rows, "Checkpoints", definitions=CHECKPOINT_COLUMNS)


def _gaze_points(part: Part, parameters: NoParameters, progress: Progress) -> Stream:
    points = body.derived_stream(part.session, body.GAZE_POINT).during(part.intervals)
    if not np.isfinite(points["depth"]).any():
        raise MissingData("Its eye rays never meet in the selected time.")
    return points


def _gaze_point_report(
    steps: list[tuple[Part, Stream]], parameters: NoParameters, progress: Progress
) -> Iterator[Item]:
    if unplaced := [part.session.name for part, _ in steps if not body.has_head(part.session)]:
        yield Note(
            f"Nothing tracked the head's place in {', '.join(unplaced)}, "
            "so it is taken to stay 1.6 m above the origin. Depth is unaffected.",
            True,
        )
    lines = []
    for part, points in steps:
        counts = np.histogram(points["depth"][np.isfinite(points["depth"])], _DEPTHS_M)[0]
        label = part.session.name if len(steps) <= _NAMED_LINES else part.group
        lines.append(Line(np.sqrt(_DEPTHS_M[1:] * _DEPTHS_M[:-1]), 100 * counts / len(points), label=label))
        yield Track(part.session.name, "signal", points)
    yield Figure(
        "gaze-depth", [Plot(lines, "Depth (m)", "Samples (%)", x_log=True)], "How far away gaze rests"
    )
    blocks = (
        {
            "session": part.session.name,
            "time_s": points.times,
            **{f"{name}_m": points[name] for name in points.channels},
        }
        for part, points in steps
    )
    definitions = {
        "x_m": "With y_m and z_m (up): the midpoint of the eye rays' closest approach, in the world.",
        "depth_m": f"Its distance from between the eyes. Empty where the rays converge by under {MIN_VERGENCE_DEG}°.",
    }
    yield Table.of_blocks("gaze-3d", blocks, "3D gaze", definitions=definitions)


ANALYSES = (
    Analysis(
        "checkpoints",
        "Calibration checkpoints",
        "Gaze",
        "Accuracy and precision wherever the subject looked at a known target. An error that grows over the "
        "session is drift, which the Calibration pane can correct.",
        NoParameters,
        _checkpoints,
        _checkpoint_report,
        needs=("gaze",),
        methods="Accuracy was the angle between a known target and the median gaze while it was fixated.",
    ),
    Analysis(
        "gaze-3d",
        "3D gaze and depth",
        "Gaze",
        "Where the two eyes' rays meet in the world, and how far away that is. Depth is good at arm's length, "
        "and rough beyond a few metres.",
        NoParameters,
        _gaze_points,
        _gaze_point_report,
        methods="The 3D gaze point was the midpoint of the closest approach of the two eyes' rays.",
    ),
)
