"""Still pictures, the way a viewer shows them: upright, and on white where they are transparent."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.errors import ReadError

MAX_PIXELS = 80_000_000
_NEARLY_WHITE = 240
_ORIENTATION = 0x0112  # an EXIF tag; 5 to 8 swap width and height


def picture_size(path: Path) -> tuple[int, int]:
    """Width and height, without decoding."""
    with _opened(path) as image:
        return image.size[::-1] if image.getexif().get(_ORIENTATION, 1) > 4 else image.size


def read_picture(path: Path) -> np.ndarray:
    """Height × width × 3 RGB bytes. White marks on a transparent ground are put on black."""
    from PIL import Image, ImageOps

    with _opened(path) as image:
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith("I;16"):
            upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        if upright.has_transparency_data:
            layer = upright.convert("RGBA")
            upright = Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer)
            if np.asarray(upright).min() > _NEARLY_WHITE and layer.getchannel("A").getbbox():
                upright = Image.alpha_composite(Image.new("RGBA", layer.size, "black"), layer)
        return np.asarray(upright.convert("RGB"))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from PIL import Image

    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise ReadError(path, f"it has over {MAX_PIXELS:,} pixels", "Scale it down.") from error
    except (OSError, SyntaxError) as error:
        raise ReadError(
            path, "it is not a whole, readable picture", "Save it again as PNG or JPEG."
        ) from error
