"""Every format, in the order in which they are asked about a file."""

from gazekin.core.formats import annotations, body, containers, screen, tables, video, wearable
from gazekin.core.formats.base import Format

FORMATS: tuple[Format, ...] = (
    *wearable.FORMATS,
    *body.FORMATS,
    *containers.FORMATS,
    *screen.FORMATS,
    *video.FORMATS,
    *annotations.FORMATS,
    *tables.FORMATS,
)
