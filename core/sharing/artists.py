"""Two Matplotlib artists for figures of many panels, on which its own images and scatter plots take seconds."""

from __future__ import annotations

import base64
import io
from typing import Any
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from matplotlib.artist import Artist
from matplotlib.colors import to_rgba
from matplotlib.path import Path
from matplotlib.transforms import Bbox, IdentityTransform
from PIL import Image

from gazekin.core.analyses.plots import Extent

_ARCS = np.r_[1, np.outer(1j ** np.arange(4), (1 + 0.5523j, 0.5523 + 1j, 1j)).ravel()]
_CIRCLE = np.column_stack([_ARCS.real, _ARCS.imag])
"""The control points of four Bézier arcs."""
_prepared: WeakKeyDictionary[Any, dict[tuple[Any, ...], Any]] = WeakKeyDictionary()
"""By renderer, so that a picture which many panels share is resized once, and is in the file once."""


class Raster(Artist):
    """Grey, RGB or RGBA bytes over an extent. Unless `smooth`, they are cells with sharp edges."""

    def __init__(self, pixels: np.ndarray, extent: Extent, smooth: bool = True) -> None:
        super().__init__()
        self._pixels, self._extent, self._smooth = pixels, extent, smooth

    def draw(self, renderer: Any) -> None:
        box = Bbox.from_bounds(*self._extent).transformed(self.get_transform())
        width, height = np.maximum(np.rint(np.abs(box.size) * renderer.get_image_magnification()), 1).astype(
            int
        )
        prepared, clip = _prepared.setdefault(renderer, {}), self.get_clip_box()
        if hasattr(renderer, "writer") and (
            clip is None or clip.padded(0.1).count_contains(box.corners()) == 4
        ):
            self._write_svg(renderer, prepared, box, width, height)
            return
        key = id(self._pixels), width, height, box.width > 0, box.height > 0
        if key not in prepared:
            rgba = np.asarray(self._resized(width, height).convert("RGBA"))
            prepared[key] = rgba[:: 1 if box.height > 0 else -1, :: 1 if box.width > 0 else -1].copy()
        context = renderer.new_gc()
        context.set_clip_rectangle(clip)
        renderer.draw_image(context, box.xmin, box.ymin, prepared[key])
        context.restore()

    def _resized(self, width: int, height: int) -> Image.Image:
        growing = cv2.INTER_LINEAR if self._smooth else cv2.INTER_NEAREST_EXACT
        method = cv2.INTER_AREA if width < self._pixels.shape[1] else growing
        return Image.fromarray(cv2.resize(self._pixels, (width, height), interpolation=method))

    def _write_svg(self, renderer: Any, prepared: dict[Any, Any], box: Bbox, width: int, height: int) -> None:
        if self._smooth:
            width, height = np.minimum((width, height), self._pixels.shape[1::-1])
        key, writer = (id(self._pixels), width, height), renderer.writer
        if key not in prepared:
            prepared[key], content = f"picture{len(prepared)}", io.BytesIO()
            self._resized(width, height).save(content, "png", compress_level=3)
            source = {"xlink:href": "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()}
            writer.start("defs")
            writer.element("image", attrib=source, id=prepared[key], width=str(width), height=str(height))
            writer.end("defs")
        place = f"matrix({box.width / width} 0 0 {-box.height / height} {box.x0} {renderer.height - box.y0})"
        writer.element("use", attrib={"xlink:href": f"#{prepared[key]}"}, transform=place)


class Discs(Artist):
    """Discs with white rims, as one path. Their areas are in points²."""

    def __init__(self, xy: np.ndarray, areas: np.ndarray, colour: str, opacity: float) -> None:
        super().__init__()
        self._xy, self._radii, self._fill = xy, np.sqrt(areas) / 2, to_rgba(colour, opacity)
        self.set_zorder(3)

    def draw(self, renderer: Any) -> None:
        centres = self.get_transform().transform(self._xy)
        corners = centres[:, None] + renderer.points_to_pixels(1) * self._radii[:, None, None] * _CIRCLE
        codes = np.tile([Path.MOVETO] + [Path.CURVE4] * 12, len(centres))
        context = renderer.new_gc()
        context.set_clip_rectangle(self.get_clip_box())
        context.set_foreground("white")
        context.set_linewidth(0.4)
        renderer.draw_path(context, Path(corners.reshape(-1, 2), codes), IdentityTransform(), self._fill)
        context.restore()
