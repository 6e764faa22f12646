"""Lit solids through vispy, drawn off screen.

No OpenGL surface becomes part of the window, so floating a dock loses nothing, the other panes repaint as cheaply
as before, and a driver that fails cannot blacken them.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QGuiApplication, QOffscreenSurface, QOpenGLContext, QPainter

from gazekin.core.methods import kinematics
from gazekin.core.methods.camera import Camera

_SIDES, _RINGS = 14, 4
_NEAR_M, _FAR_M = 0.04, 200.0
_GL_RENDERER = 0x1F01
_SOFTWARE = ("llvmpipe", "softpipe", "swiftshader", "software", "gdi generic", "basic render")

# Points come in the camera's axes: x ahead, y left, z up.
_VERTEX = f"""
uniform vec2 focal;
attribute vec3 place;
attribute vec3 normal;
attribute vec3 colour;
varying vec3 v_normal;
varying vec3 v_colour;
void main() {{
    float depth = (place.x * {_FAR_M + _NEAR_M} - {2 * _FAR_M * _NEAR_M}) / {_FAR_M - _NEAR_M};
    gl_Position = vec4(-place.y * focal.x, place.z * focal.y, depth, place.x);
    v_normal = normal;
    v_colour = colour;
}}"""
_FRAGMENT = """
varying vec3 v_normal;
varying vec3 v_colour;
void main() {
    vec3 n = normalize(v_normal);
    float lit = max(dot(n, vec3(-0.66, 0.42, 0.62)), 0.0);
    float shine = pow(max(dot(n, vec3(-0.91, 0.23, 0.34)), 0.0), 24.0);
    gl_FragColor = vec4(v_colour * (0.42 + 0.55 * lit - 0.12 * n.x) + 0.14 * shine, 1.0);
}"""


class GlRods:
    """Raises RuntimeError where there is no OpenGL that will do."""

    def __init__(self) -> None:
        self._surface, self._context = QOffscreenSurface(), QOpenGLContext()
        if QGuiApplication.platformName() in ("offscreen", "minimal") or not self._context.create():
            raise RuntimeError("OpenGL is not available")
        self._surface.setFormat(self._context.format())
        self._surface.create()
        if not self._context.makeCurrent(self._surface) or self._context.format().majorVersion() < 2:
            raise RuntimeError("OpenGL 2 is not available")
        self.name = str(self._context.functions().glGetString(_GL_RENDERER))
        self._context.doneCurrent()
        self._started, self._count = False, 0

    @property
    def accelerated(self) -> bool:
        return not any(word in self.name.lower() for word in _SOFTWARE)

    def paint(self, painter: QPainter, camera: Camera, ends: np.ndarray, colours: np.ndarray) -> None:
        """The same as `flat.paint_rods`, with true depth and lighting."""
        kept, local = camera.ahead(ends)
        if not len(kept):
            return
        lens, ratio = camera.lens, painter.device().devicePixelRatioF()
        size = QSize(round(lens.width_px * ratio), round(lens.height_px * ratio))
        if not self._context.makeCurrent(self._surface):
            raise RuntimeError("The OpenGL context was lost")
        try:
            self._prepare(size, len(kept))
            places, normals = _mesh(local)
            self._program["place"], self._program["normal"] = places, normals
            self._program["colour"] = np.repeat(
                colours[kept].astype(np.float32), len(places) // len(kept), axis=0
            )
            self._program["focal"] = (2 * lens.fx / lens.width_px, 2 * lens.fy / lens.height_px)
            self._program.draw("triangles", self._triangles)
            self._canvas.flush()
            image = self._target.toImage()
        finally:
            self._context.doneCurrent()
        painter.drawImage(QRectF(0, 0, lens.width_px, lens.height_px), image)

    def _prepare(self, size: QSize, count: int) -> None:
        from PySide6.QtOpenGL import QOpenGLFramebufferObject, QOpenGLFramebufferObjectFormat
        from vispy import gloo

        if not self._started:
            self._canvas = gloo.context.FakeCanvas()
            self._program, self._triangles = gloo.Program(_VERTEX, _FRAGMENT), gloo.IndexBuffer()
            self._canvas.flush()
        if not self._started or self._target.size() != size:
            layout = QOpenGLFramebufferObjectFormat()
            layout.setAttachment(QOpenGLFramebufferObject.Attachment.Depth)
            layout.setSamples(4)
            self._target: QOpenGLFramebufferObject = QOpenGLFramebufferObject(size, layout)
        self._started = True
        if not self._target.bind():
            raise RuntimeError("OpenGL cannot draw off screen")
        if count != self._count:
            normals, triangles = _capsule()
            self._triangles.set_data(
                (np.arange(count)[:, None] * len(normals) + triangles).astype(np.uint32).ravel()
            )
            self._count = count
        self._canvas.context.set_viewport(0, 0, size.width(), size.height())
        self._canvas.context.set_state(depth_test=True, blend=False, cull_face=False)
        self._canvas.context.clear(color=(0, 0, 0, 0), depth=True)


@cache
def gl_rods() -> GlRods | None:
    """The one renderer that all views share, or None without OpenGL."""
    try:
        return GlRods()
    except RuntimeError:
        return None


@cache
def _capsule() -> tuple[np.ndarray, np.ndarray]:
    """The normals of two half spheres along x, ring by ring, and the triangles that join the rings."""
    latitudes = np.r_[np.linspace(-1, 0, _RINGS + 1), np.linspace(0, 1, _RINGS + 1)][:, None] * np.pi / 2
    longitudes = np.arange(_SIDES) * 2 * np.pi / _SIDES
    axes = (
        np.sin(latitudes) + 0 * longitudes,
        np.cos(latitudes) * np.cos(longitudes),
        np.cos(latitudes) * np.sin(longitudes),
    )
    corner = np.arange(len(latitudes) * _SIDES).reshape(-1, _SIDES)
    beside = np.roll(corner, -1, axis=1)
    triangles = np.stack([corner[:-1], beside[:-1], beside[1:], corner[:-1], beside[1:], corner[1:]], axis=-1)
    return np.stack(axes, axis=-1).reshape(-1, 3).astype(np.float32), triangles.ravel()


def _mesh(rods: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    along = kinematics.normalised(rods[:, 1, :3] - rods[:, 0, :3] + (0, 0, 1e-9))
    across = kinematics.normalised(np.cross(along, np.eye(3)[np.abs(along).argmin(axis=1)]))
    frames = np.stack([along, across, np.cross(along, across)], axis=1).astype(np.float32)
    normals = (_capsule()[0] @ frames).reshape(len(rods), 2, -1, 3)
    ends = rods.astype(np.float32)[:, :, None]
    return (ends[..., :3] + ends[..., 3:] * normals).reshape(-1, 3), normals.reshape(-1, 3)
