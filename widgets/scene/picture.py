"""One picture of the 3D scene, for the pane and for clips alike."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QLinearGradient, QPainter, QPen, QPolygonF

from gazekin.core import colours
from gazekin.core.analyses.result import JointWeights, Result
from gazekin.core.analyses.stage.moments import Moment, Stage, stage_of
from gazekin.core.analyses.stage.solids import Role, Solids
from gazekin.core.analyses.stage.viewpoint import Viewpoint
from gazekin.core.data.stream import Stream
from gazekin.core.methods.camera import Camera
from gazekin.core.store.session import Session
from gazekin.widgets import theme
from gazekin.widgets.scene.flat import faded, paint_dot, paint_lines, paint_rods

RodPainter = Callable[[QPainter, Camera, np.ndarray, np.ndarray], None]

RAYS = {
    "head": (colours.HEAD_RAY, "Head"),
    "eye": (colours.EYE_RAY, "Eyes"),
    "predicted": (colours.PREDICTED_GAZE, "Predicted"),
}
TRAIL = "#FFB020"
PICKED = "#2FBF71"
WEIGHT_RAMP = ("#8E98A8", "#F2D13A", "#E8531F")
_TINTS = {
    "dark": ("#D5DAE3", "#97A3B6", "#D5DAE3", "#343945", "#F2F4F8"),
    "light": ("#A9B4C6", "#74829A", "#A9B4C6", "#23262D", "#3C4658"),
}
"""A colour for each `Role`."""


@dataclass(frozen=True)
class Extras:
    """What a result and the user add to the plain scene."""

    predicted: Stream | None = None
    weights: JointWeights | None = None
    picked: Collection[str] = ()

    @classmethod
    def of(cls, session: Session, result: Result | None, picked: Collection[str] = ()) -> Extras:
        if result is None:
            return cls(picked=picked)
        weights = (item for item in result.of_type(JointWeights) if item.session == session.name)
        return cls(
            next(iter(result.tracks(session.name, "predicted gaze")), None), next(weights, None), picked
        )


def scene_image(
    session: Session,
    time: float,
    size: tuple[int, int],
    viewpoint: Viewpoint | None = None,
    result: Result | None = None,
) -> QImage:
    """The 3D view at a session time. It needs no window and no OpenGL, and any thread may call it."""
    stage, extras = stage_of(session), Extras.of(session, result)
    image = QImage(*size, QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        paint_scene(painter, size, stage, stage.at(time, extras.predicted), viewpoint or Viewpoint(), extras)
    return image


def paint_scene(
    painter: QPainter,
    size: tuple[int, int],
    stage: Stage,
    moment: Moment,
    viewpoint: Viewpoint,
    extras: Extras,
    rods: RodPainter = paint_rods,
) -> None:
    camera, inside = viewpoint.camera(stage, moment, size), viewpoint.through_the_eyes(moment)
    solids = shown_solids(moment, viewpoint)
    painter.fillRect(0, 0, *size, theme.colour("stage"))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    _paint_floor(painter, camera, stage.floor, moment.centre)
    _paint_shadows(painter, camera, solids, stage.floor)
    # Rays that lead away from the viewer start behind the head.
    ends = camera.local(moment.rays.get("head", np.zeros((1, 2, 3))))[0, :, 0]
    behind = bool(ends[1] > ends[0]) and not inside
    if behind:
        paint_gaze(painter, camera, moment)
    rods(painter, camera, solids.ends, tints(solids, extras))
    if inside:
        _paint_sights(painter, camera, moment)
    elif not behind:
        paint_gaze(painter, camera, moment)
    _paint_legend(painter, size, stage, moment, extras)


def shown_solids(moment: Moment, viewpoint: Viewpoint) -> Solids:
    """Through the eyes, the head and the neck would fill the view."""
    solids = moment.solids
    if moment.eye is None or not viewpoint.through_the_eyes(moment):
        return solids
    nearest = np.linalg.norm(solids.ends[:, :, :3] - moment.eye[0], axis=2).min(axis=1)
    return solids.only(~np.isin(solids.roles, (Role.HEAD, Role.GLASSES)) & (nearest > 0.16))


def tints(solids: Solids, extras: Extras) -> np.ndarray:
    shades = _rgb(*_TINTS[theme.current()])[solids.roles]
    if extras.weights:
        values = np.array([extras.weights.weights.get(name, np.nan) for name in solids.names], float)
        known = np.isfinite(values)
        shares = values[known] / _largest(extras.weights)
        shades[known] = np.column_stack(
            [np.interp(shares, (0, 0.5, 1), ramp) for ramp in _rgb(*WEIGHT_RAMP).T]
        )
    shades[np.array([name in extras.picked for name in solids.names], bool)] = _rgb(PICKED)
    return shades


def paint_gaze(painter: QPainter, camera: Camera, moment: Moment, scale: float = 1.0) -> None:
    """The rays, and the gaze point with its trail. `scale` is the painter's units to a pixel of the screen."""
    for kind, segments in moment.rays.items():
        paint_lines(painter, camera, segments, RAYS[kind][0], 1.5 if kind == "eye" else 2.2)
    _paint_ends(painter, camera, moment, scale)


def _paint_ends(painter: QPainter, camera: Camera, moment: Moment, scale: float = 1.0) -> None:
    paint_lines(
        painter,
        camera,
        np.stack([moment.spread[:-1], moment.spread[1:]], axis=1),
        colours.PREDICTED_GAZE,
        1.2,
    )
    pixels = camera.project(moment.trail)
    for age, pixel in enumerate(pixels[:-1], 1):
        share = age / len(pixels)
        paint_dot(painter, pixel, (1.5 + 1.5 * share) * scale, faded(TRAIL, 0.15 + 0.6 * share))
    if len(pixels):
        paint_dot(painter, pixels[-1], 5 * scale, TRAIL, "#ffffff")


def _paint_sights(painter: QPainter, camera: Camera, moment: Moment) -> None:
    """From the eyes a ray is a point, so each shows as a ring at its end."""
    _paint_ends(painter, camera, moment)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for kind, segments in moment.rays.items():
        pixel = camera.project(segments[:, 1]).mean(axis=0)
        if np.isfinite(pixel).all():
            radius = 4 if kind == "head" else 11
            painter.setPen(QPen(QColor(RAYS[kind][0]), 2))
            painter.drawEllipse(QPointF(*pixel), radius, radius)


def _paint_floor(painter: QPainter, camera: Camera, height: float, centre: np.ndarray) -> None:
    """Tiles of half a metre, which fade away from the subject."""
    steps = np.arange(-7, 8) / 2
    x, y = np.meshgrid(steps + round(centre[0]), steps + round(centre[1]), indexing="ij")
    pixels = camera.project(np.stack([x, y, np.full_like(x, height)], axis=-1))
    corners = np.concatenate([pixels[:-1, :-1], pixels[1:, :-1], pixels[1:, 1:], pixels[:-1, 1:]], axis=-1)
    strength = 1 - (np.hypot(x + 0.25 - centre[0], y + 0.25 - centre[1])[:-1, :-1] / 3.0) ** 2
    outline = corners.reshape(*strength.shape, 4, 2)
    in_view = ((outline.max(axis=2) > 0) & (outline.min(axis=2) < camera.lens.size)).all(axis=-1)
    chosen = (
        (np.indices(strength.shape).sum(axis=0) % 2 == 0)
        & (strength > 0)
        & in_view
        & (np.abs(corners) < 1e5).all(axis=-1)
    )
    ink = theme.colour("text")
    painter.setPen(Qt.PenStyle.NoPen)
    for (x0, y0, x1, y1, x2, y2, x3, y3), share in zip(
        corners[chosen].tolist(), strength[chosen].tolist(), strict=True
    ):
        painter.setBrush(faded(ink, 0.13 * share))
        painter.drawConvexPolygon(
            QPolygonF([QPointF(x0, y0), QPointF(x1, y1), QPointF(x2, y2), QPointF(x3, y3)])
        )


def _paint_shadows(painter: QPainter, camera: Camera, solids: Solids, height: float) -> None:
    """Straight down, so that a shadow says where a thing is over the floor."""
    ends = solids.ends[(solids.ends[:, 0, 3] > 0.012) & (solids.roles != Role.JOINT)].copy()
    ends[:, :, 2] = height
    local = camera.ahead(ends, near=0.3)[1]
    pixels = camera.lens.project(local[:, :, :3].reshape(-1, 3)).reshape(-1, 4)
    widths = 1.4 * camera.lens.fx * (local[:, :, 3] / local[:, :, 0]).mean(axis=1)
    shade = faded("#000000", 0.22 if theme.current() == "dark" else 0.07)
    for (x0, y0, x1, y1), width in zip(pixels.tolist(), widths.tolist(), strict=True):
        painter.setPen(QPen(shade, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
        painter.drawLine(QPointF(x0, y0), QPointF(x1 + 0.01, y1))


def _paint_legend(
    painter: QPainter, size: tuple[int, int], stage: Stage, moment: Moment, extras: Extras
) -> None:
    metrics, area = painter.fontMetrics(), QRectF(8, 5, size[0] - 16, size[1] - 10)
    entries = [RAYS[kind] for kind in moment.rays if stage.has_gaze or kind != "eye"]
    if stage.has_depth:
        entries.append((TRAIL, f"Depth {moment.depth:.2f} m" if np.isfinite(moment.depth) else "Depth –"))
    x, y = area.left(), area.top()
    for colour, text in entries:
        if x > area.left() and x + 12 + metrics.horizontalAdvance(text) > area.right():
            x, y = area.left(), y + metrics.height()
        paint_dot(painter, np.array([x + 4, y + metrics.height() / 2]), 3.5, colour)
        painter.setPen(theme.colour("muted"))
        painter.drawText(QPointF(x + 12, y + metrics.ascent()), text)
        x += 24 + metrics.horizontalAdvance(text)
    painter.setPen(theme.colour("muted"))
    notes = ["Simulated"] * stage.simulated + ["Head's place not tracked"] * (
        stage.has_gaze and not stage.has_head
    )
    painter.drawText(area, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight, "\n".join(notes))
    if not len(moment.solids.ends):
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter, "Nothing was tracked at this moment")
    if extras.weights:
        _paint_scale(
            painter,
            QRectF(area.left(), area.bottom() - metrics.height(), 70, metrics.height()),
            extras.weights,
            area.width(),
        )


def _paint_scale(painter: QPainter, bar: QRectF, weights: JointWeights, room: float) -> None:
    metrics = painter.fontMetrics()
    painter.drawText(
        bar.topLeft() - QPointF(0, 4),
        metrics.elidedText(weights.label, Qt.TextElideMode.ElideRight, int(room)),
    )
    painter.drawText(bar.topLeft() + QPointF(0, metrics.ascent()), "0")
    bar.translate(metrics.horizontalAdvance("0 "), 0)
    painter.drawText(bar.topRight() + QPointF(4, metrics.ascent()), f"{_largest(weights):.2g}")
    ramp = QLinearGradient(bar.topLeft(), bar.topRight())
    ramp.setStops([(number / 2, QColor(colour)) for number, colour in enumerate(WEIGHT_RAMP)])
    painter.fillRect(bar.adjusted(0, 4, 0, -4), ramp)


def _largest(weights: JointWeights) -> float:
    return max((value for value in weights.weights.values() if value is not None and value > 0), default=1.0)


def _rgb(*names: str) -> np.ndarray:
    return np.array([list(bytes.fromhex(name[1:])) for name in names]) / 255
