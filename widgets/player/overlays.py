"""The overlays. Each function here makes one: a function of a canvas and a session time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QImage, QPainterPath, QPainterPathStroker, QPolygonF

from gazekin.core import colours
from gazekin.core.analyses.gaze_view import FIELD_DEG, FIELD_PX_PER_DEG, GazeView, Scanpath
from gazekin.core.data.clock import ClockMap
from gazekin.core.data.roi import Roi
from gazekin.core.data.stream import Stream
from gazekin.core.store.entries import VideoEntry
from gazekin.core.store.session import Session
from gazekin.core.store.surfaces import outline_in_video, surface_of
from gazekin.widgets.player.canvas import SHADOW, Canvas, Overlay, faded

TRAIL_S = 0.5
RECENT_S = 1.5
"""How long a fixation stays on a video after it ends. The head moves on, so an older one would mislead."""

NUMBERED = 20
"""A scanpath of up to this many fixations is numbered in full."""

_FAINT = 100  # fixations drawn on either side of the present
_FIXATION = "#1769C4"
_SACCADE = "#FFD24A"
_SURFACE = "#3DDC97"
_INK = "#30343B"
_SLACK = 1e-6


def cursor(view: GazeView) -> Overlay:
    def draw(canvas: Canvas, time: float) -> None:
        if (xy := view.at(time)) is not None:
            canvas.ring(xy, 6 + 8 * canvas.roominess, colours.GAZE)
            canvas.ring(xy, 0.8, colours.GAZE, 2)

    return draw


def trail(view: GazeView) -> Overlay:
    def draw(canvas: Canvas, time: float) -> None:
        xy = view.trail(time - TRAIL_S, time)
        bounds = np.linspace(0, len(xy), 5).astype(int)
        for age in range(4):
            canvas.line(
                xy[max(bounds[age] - 1, 0) : bounds[age + 1]], faded(colours.GAZE, 0.25 + 0.2 * age), 2
            )

    return draw


def recent_fixations(path: Scanpath) -> Overlay:
    """Numbered through the whole session. Where numbers would crowd, the newest are shown."""

    def draw(canvas: Canvas, time: float) -> None:
        rows = np.arange(path.ends.searchsorted(time - RECENT_S), path.starts.searchsorted(time + _SLACK))
        step, tagged = canvas.weight / canvas.scale, np.empty((0, 2))
        for row in rows[np.isfinite(path.xy[rows]).all(axis=1)][::-1]:
            canvas.painter.setOpacity(1 - 0.8 * max(time - path.ends[row], 0) / RECENT_S)
            canvas.ring(path.xy[row], 3, _SACCADE, 1.5)
            crowded = (np.abs(tagged - path.xy[row]) < (56 * step, 28 * step)).all(axis=1).any()
            if not crowded and len(tagged) < (1 if canvas.roominess < 0.75 else 4):
                canvas.tag(path.xy[row] + (12 * step, -12 * step), str(path.numbers[row]))
                tagged = np.vstack([tagged, path.xy[row]])

    return draw


def scanpath(path: Scanpath, replay: bool) -> Overlay:
    """A disc's area grows with the fixation's duration. A replay shows only what has happened so far.

    A long scanpath would bury the picture, so only a stretch near the present is numbered, among faint dots.
    """

    def draw(canvas: Canvas, time: float) -> None:
        begun = int(path.starts.searchsorted(time + _SLACK))
        count = begun if replay else len(path.starts)
        last = count if count <= NUMBERED else min(max(begun, NUMBERED // 2), count)
        rows = np.arange(0 if count <= NUMBERED else max(last - NUMBERED // 2, 0), last)
        if len(rows) < count:
            others = path.xy[max(begun - _FAINT, 0) : min(begun + _FAINT, count)]
            canvas.line(others, faded(_FIXATION, 0.22), 1)
            canvas.painter.setPen(canvas.pen(faded(_FIXATION, 0.7), 5))
            canvas.painter.drawPoints(QPolygonF(canvas.points(others[np.isfinite(others).all(axis=1)])))
        canvas.line(path.xy[rows], SHADOW, 3.2 * canvas.roominess)
        canvas.line(path.xy[rows], _SACCADE, 1.8 * canvas.roominess)
        rows = rows[np.isfinite(path.xy[rows]).all(axis=1)]
        for row in sorted(rows, key=lambda row: row == begun - 1):
            now = row == begun - 1 and time < path.ends[row]
            seconds = (min(path.ends[row], time) if replay else path.ends[row]) - path.starts[row]
            radius = float(np.clip(20 * np.sqrt(max(seconds, 0)), 8, 22))
            fill = faded(colours.GAZE if now else _FIXATION, 0.75)
            canvas.disc(path.xy[row], radius * canvas.roominess, fill)
        rows = rows[np.argsort(rows != begun - 1, kind="stable")]
        canvas.numbers(path.xy[rows], path.numbers[rows])

    return draw


def strokes(times: np.ndarray, xy: np.ndarray, replay: bool) -> Overlay:
    step = len(times) // 3000 + 1
    times, xy = times[::step], xy[::step]
    return lambda canvas, time: canvas.line(xy[: times.searchsorted(time) if replay else None], _INK, 1.5)


def layer(image: QImage) -> Overlay:
    """A translucent map, stretched over the picture."""
    return lambda canvas, time: canvas.painter.drawImage(canvas.picture_rect, image)


def prediction(view: GazeView, predicted: Stream) -> Overlay:
    def draw(canvas: Canvas, time: float) -> None:
        if found := view.prediction(predicted, time):
            centre, inner, outer = found
            if np.isfinite(inner).all():
                canvas.painter.setPen(Qt.PenStyle.NoPen)
                canvas.painter.setBrush(faded(colours.PREDICTED_GAZE, 0.16))
                canvas.painter.drawPolygon(QPolygonF(canvas.points(inner)))
            canvas.line(inner, colours.PREDICTED_GAZE, 1.2)
            canvas.line(outer, faded(colours.PREDICTED_GAZE, 0.7), 1, dashed=True)
            canvas.ring(centre, 8, colours.PREDICTED_GAZE)
            canvas.tag(centre + np.array([10, 26]) * canvas.weight / canvas.scale, "predicted")

    return draw


def rois(shapes: Sequence[Roi], px_per_deg: float | None, clock: ClockMap | None = None) -> Overlay:
    """With a `clock`, they are a video's, and move and hide in its time."""

    def draw(canvas: Canvas, time: float) -> None:
        own_time = float(clock.to_device(time)) if clock else 0.0
        for index, roi in enumerate(shapes):
            if clock is None or roi.visible_at(own_time):
                margin = roi.margin_deg * (px_per_deg or 0)
                draw_shape(canvas, roi.outline_at(own_time), colours.series(index), roi.name, margin)

    return draw


def draw_shape(canvas: Canvas, outline: np.ndarray, colour: str, name: str = "", margin: float = 0) -> None:
    painter, polygon = canvas.painter, QPolygonF(canvas.points(outline))
    painter.setPen(canvas.pen(colour, 2))
    painter.setBrush(faded(colour, 0.12))
    painter.drawPolygon(polygon)
    if margin:
        path, stroker = QPainterPath(), QPainterPathStroker(canvas.pen(colour, 1))
        path.addPolygon(polygon)
        path.closeSubpath()
        stroker.setWidth(2 * margin * canvas.scale)
        painter.strokePath(path.united(stroker.createStroke(path)), canvas.pen(colour, 1, dashed=True))
    if name:
        top = outline[np.argmin(outline[:, 1] + 0.2 * outline[:, 0])]
        canvas.tag(top, name, colour)


def surfaces(session: Session, video: VideoEntry) -> Overlay:
    """The edge of each reference picture, in the frames where it was found."""
    frames, stimuli = session.video(video), session.study.stimuli
    mapped = [(trial, found) for trial in session.trials if (found := surface_of(session, trial))]

    def draw(canvas: Canvas, time: float) -> None:
        for trial, surface in mapped:
            if trial.start <= time + _SLACK < trial.end and (number := frames.index_at(time)) is not None:
                size = stimuli[trial.stimulus].width, stimuli[trial.stimulus].height
                canvas.line(outline_in_video(session, surface, number, size), _SURFACE, 2)

    return draw


def degree_grid(colour: QColor) -> Overlay:
    def draw(canvas: Canvas, time: float) -> None:
        half = np.divide(FIELD_DEG, 2).astype(int)
        for axis, name in enumerate(("right", "up")):
            for degrees in range(-half[axis] + 10, half[axis], 10):
                ends = np.array([[0.0, 0.0], FIELD_DEG])
                ends[:, axis] = half[axis] + (-degrees if axis else degrees)
                ends *= FIELD_PX_PER_DEG
                canvas.line(ends, faded(colour, 0.2 if degrees else 0.55), 1)
                if degrees % 20 == 0:
                    text = f"{degrees}°".replace("-", "−") + (f" {name}" if degrees == 20 else "")
                    canvas.painter.setPen(colour)
                    canvas.painter.drawText(canvas.points(ends[1 - axis])[0] + QPointF(3, -3), text)

    return draw
