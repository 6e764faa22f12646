"""The rows of the timeline. Drawing one costs time that follows its width in pixels, not its data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from gazekin.core.colours import series
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.core.methods.lanes import lane_numbers
from gazekin.core.store.entries import TierEntry
from gazekin.widgets import theme
from gazekin.widgets.annotation.coding import ink_on

BAND_PX, SIGNAL_PX = 19, 38
"""The least heights of rows."""
GRIP_PX = 4
_PX_PER_BLOCK = 5
"""With less room than this for each annotation, a tier is drawn as a strip of colour."""
_MOST_LANES = 3
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


@dataclass(frozen=True)
class Scale:
    """Between session time and the x of a pixel."""

    start: float
    end: float
    left: float
    width: int

    @property
    def seconds_per_px(self) -> float:
        return (self.end - self.start) / self.width

    def x(self, time: Any) -> Any:
        """Kept near the view, since painters go wrong on huge coordinates."""
        return self.left + np.clip((time - self.start) / self.seconds_per_px, -20, self.width + 20)

    def time(self, x: float) -> float:
        return self.start + (x - self.left) * self.seconds_per_px


@dataclass(frozen=True)
class Hit:
    """An annotation under the pointer. `part` is "start", "end" or "body"."""

    id: str
    start: float
    end: float
    label: str
    comment: str
    part: str


@dataclass(eq=False)
class BandRow:
    """A tier. It is `editable` if people code it, and has no `entry` until someone has."""

    title: str
    tier: Tier
    colour: Callable[[str], QColor]
    editable: bool = False
    entry: TierEntry | None = None
    depth: int = 0
    fixations: bool = False
    """It holds the detected eye events."""

    @property
    def key(self) -> str:
        """Its entry's id, or its name until it has one."""
        return self.entry.id if self.entry else self.tier.name

    @cached_property
    def _reach(self) -> np.ndarray:
        """The latest end among the rows up to each one."""
        return np.maximum.accumulate(self.tier.ends)

    def blocks(self, scale: Scale, area: QRectF) -> tuple[Tier, list[QRectF]] | None:
        """The annotations in view with their places, or None when they are too many to tell apart."""
        first, last = (
            np.searchsorted(self._reach, scale.start),
            np.searchsorted(self.tier.starts, scale.end, "right"),
        )
        rows = first + np.flatnonzero(self.tier.ends[first:last] >= scale.start)
        if len(rows) > scale.width // _PX_PER_BLOCK:
            return None
        shown = self.tier.rows(rows)
        states, lanes = shown.starts < shown.ends, np.zeros(len(shown), int)
        lasting = shown.rows(states)
        apart = np.maximum(lasting.ends - 1e-6, lasting.starts)  # rounding makes no overlap
        lanes[states] = np.minimum(lane_numbers(lasting.retimed(lasting.starts, apart)), _MOST_LANES - 1)
        height = (area.height() - 4) / (lanes.max(initial=0) + 1)
        lefts, rights, tops = scale.x(shown.starts), scale.x(shown.ends), area.top() + 2 + lanes * height
        boxes = zip(lefts.tolist(), tops.tolist(), (rights - lefts).tolist(), strict=True)
        return shown, [QRectF(left, top, width, height) for left, top, width in boxes]

    def hit(self, scale: Scale, area: QRectF, position: QPointF) -> Hit | None:
        """A point wins over a state, and a state under the pointer over one whose edge is near."""
        shown, places = self.blocks(scale, area) or (self.tier, [])
        x, y = position.x(), position.y()
        near = [n for n, at in enumerate(places) if at.adjusted(-GRIP_PX, -2, GRIP_PX, 2).contains(x, y)]
        if not near:
            return None
        row = max(near, key=lambda n: (shown.starts[n] == shown.ends[n], places[n].contains(x, y)))
        place, start, end = places[row], float(shown.starts[row]), float(shown.ends[row])
        grip = min(GRIP_PX, place.width() / 3)
        part = "start" if x < place.left() + grip else "end" if x > place.right() - grip else "body"
        part = "body" if start == end else part
        return Hit(shown.ids[row], start, end, shown.labels[row], shown.comments[row], part)

    def paint(self, painter: QPainter, scale: Scale, area: QRectF) -> None:
        if (found := self.blocks(scale, area)) is None:
            self._paint_strip(painter, scale, area)
            return
        shown, places = found
        for (start, end, label), comment, place in zip(shown, shown.comments, places, strict=True):
            if start < end:
                paint_state(painter, place, self.colour(label), label + " ✎" * bool(comment), scale.left)
        painter.setPen(theme.colour("text"))
        for row in np.flatnonzero(shown.starts == shown.ends).tolist():
            limit = places[row + 1].left() if row + 1 < len(places) else area.right()
            over_a_state = shown.ends[: row + 1].max() > shown.starts[row]
            free = 0 if over_a_state else limit - places[row].left()
            paint_point(painter, places[row], self.colour(shown.labels[row]), shown.labels[row], free)

    def _paint_strip(self, painter: QPainter, scale: Scale, area: QRectF) -> None:
        """Each pixel takes the annotation at its middle, or else any that touches it."""
        edges = np.linspace(scale.start, scale.end, scale.width + 1)
        middles = (edges[:-1] + edges[1:]) / 2
        rows = self._covering(middles, middles)
        rows = np.where(rows >= 0, rows, self._covering(edges[:-1], edges[1:]))
        labels = self.tier.labels[rows].tolist()
        shades = {label: self.colour(label).rgb() for label in dict.fromkeys(labels)}
        pixels = np.where(rows >= 0, [shades[label] for label in labels], 0).astype(np.uint32)
        strip = QImage(pixels.data, scale.width, 1, QImage.Format.Format_ARGB32_Premultiplied)
        painter.drawImage(area.adjusted(0, 3, 0, -3), strip)

    def _covering(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        last = np.searchsorted(self.tier.starts, ends, "right") - 1
        covered = (last >= 0) & (self._reach[last] >= starts)
        # Where the last to start has ended, the one that reaches over it is the first to reach as far.
        rows = np.where(self.tier.ends[last] >= starts, last, np.searchsorted(self._reach, self._reach[last]))
        return np.where(covered, rows, -1)

    def paint_header(self, painter: QPainter, area: QRectF) -> None:
        painter.setPen(theme.colour("text" if self.editable else "muted"))
        write(painter, area.adjusted(8 + 10 * self.depth, 0, -4, 0), self.title)


def paint_state(painter: QPainter, place: QRectF, colour: QColor, text: str, view_left: float) -> None:
    """Its text stays in view when its start is not."""
    width = place.width()
    painter.fillRect(place.adjusted(0, 0, -1 if width > 3 else max(1 - width, 0), 0), colour)
    if width > 24 and place.height() > 12:
        painter.setPen(ink_on(colour))
        write(painter, place.adjusted(max(view_left - place.left(), 0) + 4, 0, -2, 0), text)


def paint_point(painter: QPainter, place: QRectF, colour: QColor, text: str, room_px: float) -> None:
    x, y = place.left(), place.center().y()
    painter.setBrush(colour)
    painter.drawPolygon(
        QPolygonF([QPointF(x, y - 6), QPointF(x + 4, y), QPointF(x, y + 6), QPointF(x - 4, y)])
    )
    if room_px > 36:
        write(painter, QRectF(x + 7, place.top(), room_px - 12, place.height()), text)


def write(painter: QPainter, area: QRectF, text: str) -> None:
    line = " ".join(text[:200].splitlines())
    fitting = painter.fontMetrics().elidedText(line, Qt.TextElideMode.ElideRight, int(area.width()))
    if fitting == line or len(fitting) > 3:
        painter.drawText(area, _LEFT, fitting)


@dataclass(eq=False)
class SignalRow:
    """Channels of a stream on one axis, which spans all their usual values or, with `fit`, those in view."""

    title: str
    stream: Stream
    columns: Sequence[int]
    fit: bool = False

    def __post_init__(self) -> None:
        self._limits = self._usual_limits

    @cached_property
    def _usual_limits(self) -> tuple[float, float]:
        """From a sample of the values, and deaf to the spikes around blinks."""
        values = self.stream.values[:: max(len(self.stream) // 2000, 1), list(self.columns)]
        return _limits(values, 0.5, 0.12)

    def paint(self, painter: QPainter, scale: Scale, area: QRectF) -> None:
        if not len(self.stream):
            return
        times, values = self.stream.envelope(scale.start, scale.end, list(self.columns), scale.width // 2)
        self._limits = low, high = _limits(values, 0, 0.08) if self.fit else self._usual_limits
        xs = scale.left + (times - scale.start) / scale.seconds_per_px
        ys = area.bottom() - 2 - np.clip((values - low) / (high - low), -10, 10) * (area.height() - 2)
        unbroken = np.r_[np.diff(times) <= max(2.5 * self.stream.period_s, 8 * scale.seconds_per_px), False]
        for number, column in enumerate(ys.T):
            known = np.isfinite(column)
            painter.setPen(QPen(self._colour(number), 0))
            joined = (unbroken & known & np.r_[known[1:], False])[known]
            if len(joined) > 1:
                painter.drawPath(pg.arrayToQPath(xs[known], column[known], joined, finiteCheck=False))
            if len(times) < scale.width / 8:
                painter.setPen(QPen(self._colour(number), 4, c=Qt.PenCapStyle.RoundCap))
                painter.drawPoints(QPolygonF(list(map(QPointF, xs[known].tolist(), column[known].tolist()))))

    def paint_header(self, painter: QPainter, area: QRectF) -> None:
        unit = self.stream.units[self.columns[0]]
        line, inner = painter.fontMetrics().height(), area.adjusted(8, 2, -5, -2)
        numbers = [f"{limit:.5g}".replace("-", "−") for limit in self._limits]
        room = inner.width() - max(map(painter.fontMetrics().horizontalAdvance, numbers)) - 4
        painter.setPen(theme.colour("muted"))
        for text, side in zip(
            numbers, (Qt.AlignmentFlag.AlignBottom, Qt.AlignmentFlag.AlignTop), strict=True
        ):
            painter.drawText(inner, Qt.AlignmentFlag.AlignRight | side, text)
        painter.setPen(theme.colour("text"))
        top = inner.center().y() - line
        names = [self.stream.channels[column] for column in self.columns] if len(self.columns) > 1 else []
        owners = {name.rpartition(".")[0] for name in names}
        owner = owners.pop() if len(owners) == 1 else ""  # a marker, of its x, y and z
        write(painter, QRectF(inner.left(), top, room, line), owner or self.title)
        left, names = inner.left(), [name.removeprefix(f"{owner}.") for name in names]
        for number, name in enumerate([*names, f"({unit})" if unit else ""]):
            painter.setPen(self._colour(number) if number < len(names) else theme.colour("muted"))
            write(painter, QRectF(left, top + line, max(inner.left() + room - left, 0), line), name)
            left += painter.fontMetrics().horizontalAdvance(name + " ")

    def describe(self, time: float) -> str:
        """The values at a moment."""
        if (index := self.stream.index_at(time) if len(self.stream) > 1 else None) is None:
            return ""
        stream = self.stream
        lines = [
            f"{stream.channels[column]}: "
            + (f"{value:.5g} {stream.units[column]}" if value == value else "lost")
            for column, value in zip(
                self.columns, stream.values[index, list(self.columns)].tolist(), strict=True
            )
        ]
        return "\n".join([f"{self.title} at {stream.times[index]:.4f} s", *lines])

    @staticmethod
    def _colour(number: int) -> QColor:
        return QColor(series(number)).lighter(135 if theme.current() == "dark" and number == 0 else 100)


def _limits(values: np.ndarray, percent: float, margin: float) -> tuple[float, float]:
    """Round numbers a little beyond the values, but not below zero for what is never negative."""
    known = values[np.isfinite(values)]
    low, high = np.percentile(known, (percent, 100 - percent)).tolist() if len(known) else (0.0, 0.0)
    pad = (high - low) * margin or 1.0
    step = 10 ** np.floor(np.log10(pad))
    least = max(low - pad, 0.0) if low >= 0 else low - pad
    return float(np.floor(least / step) * step), float(np.ceil((high + pad) / step) * step)


Row = BandRow | SignalRow


def rule(painter: QPainter, area: QRectF) -> None:
    """The line under a row."""
    painter.setPen(theme.colour("line"))
    painter.drawLine(QLineF(area.left(), area.bottom() - 1, area.right(), area.bottom() - 1))
