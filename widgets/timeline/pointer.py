"""What the mouse does on the timeline."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QToolTip

from gazekin.core.coding import edits, snapping
from gazekin.widgets import controls
from gazekin.widgets.annotation.coding import Coding
from gazekin.widgets.timeline.canvas import AXIS_PX, HEADER_PX, Canvas
from gazekin.widgets.timeline.rows import GRIP_PX, BandRow, Hit, Row, SignalRow

_DRAG_PX, _SNAP_PX = 4, 7
_NOTCH = 120
_SHIFT, _CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


@dataclass
class Drag:
    """`kind` is "scrub", "pan", "select", or the part of an annotation that is held."""

    kind: str
    x: float
    time: float
    row: Row | None = None
    hit: Hit | None = None
    anchor: float | None = None
    """The end of the selected interval that stays, when the other is held."""
    bounds: tuple[float, float] | None = None
    """Where the interval or annotation would go. None until the pointer has moved."""


class Pointer(QObject):
    """Watches a canvas. Nothing is changed until the button is let go, so a drag is one step of the history."""

    picked = Signal(object)
    """A row was clicked."""
    label_wanted = Signal()

    def __init__(self, canvas: Canvas, coding: Coding) -> None:
        super().__init__(canvas)
        self.canvas, self.coding, self.document = canvas, coding, coding.document
        self.drag: Drag | None = None
        self._turned = 0  # of a notch of the wheel, since a touchpad turns it in small steps
        self._handlers: dict[QEvent.Type, Any] = {
            QEvent.Type.MouseButtonPress: self._press,
            QEvent.Type.MouseMove: self._move,
            QEvent.Type.MouseButtonRelease: self._release,
            QEvent.Type.MouseButtonDblClick: self._double_click,
            QEvent.Type.Wheel: self._wheel,
            QEvent.Type.ToolTip: self._tip,
        }
        canvas.viewport().setMouseTracking(True)
        canvas.viewport().installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if (handle := getattr(self, "_handlers", {}).get(event.type())) is None:
            return False
        with self.document.attempt():
            handle(event)
        return True

    def cancel(self) -> None:
        self.drag = None
        self.canvas.show_interval(self.document.interval)
        self.canvas.redraw_over()

    def _under(self, position: QPointF) -> tuple[Row | None, Hit | None]:
        row = self.canvas.row_at(position)
        if not isinstance(row, BandRow) or position.x() < HEADER_PX:
            return row, None
        return row, row.hit(self.canvas.time_scale, self.canvas.area_of(row), position)

    def _grasp(self, event: QMouseEvent) -> Drag:
        """What a drag from here would do."""
        position, scale = event.position(), self.canvas.time_scale
        drag = Drag("select", position.x(), scale.time(position.x()), *self._under(position))
        start, end = self.document.interval or (None, None)
        if event.button() == Qt.MouseButton.MiddleButton:
            drag.kind = "pan"
        elif position.y() < AXIS_PX:
            drag.kind = "scrub"
        elif (
            drag.hit
            and isinstance(drag.row, BandRow)
            and drag.row.editable
            and not event.modifiers() & _SHIFT
        ):
            drag.kind = drag.hit.part
        elif start is not None and end is not None:
            held = [
                other
                for edge, other in ((start, end), (end, start))
                if abs(scale.x(edge) - drag.x) <= GRIP_PX
            ]
            drag.anchor = held[0] if held else None
        return drag

    def _press(self, event: QMouseEvent) -> None:
        self.canvas.setFocus()
        drag = self._grasp(event)
        if drag.kind not in ("pan", "scrub"):
            self.picked.emit(drag.row)
            self.coding.choose(drag.hit.id if drag.hit and drag.kind != "select" else "")
        if drag.x >= HEADER_PX and event.button() != Qt.MouseButton.RightButton:
            self.drag = drag
            if drag.kind == "scrub":
                self.document.clock.seek(drag.time)

    def _move(self, event: QMouseEvent) -> None:
        drag, x = self.drag, event.position().x()
        if drag is None:
            would = self._grasp(event)
            sideways = would.kind in ("start", "end") or would.anchor is not None
            self.canvas.viewport().setCursor(
                Qt.CursorShape.SizeHorCursor if sideways else Qt.CursorShape.ArrowCursor
            )
            return
        time = self.canvas.time_scale.time(x)
        if drag.kind == "pan":
            self.canvas.pan(drag.time - time)
        elif drag.kind == "scrub":
            self.document.clock.seek(time)
        elif drag.bounds or abs(x - drag.x) >= _DRAG_PX:
            drag.bounds = start, end = self._bounds(drag, time, snap=not event.modifiers() & _CONTROL)
            self.document.told.emit(f"{start:.3f} s to {end:.3f} s, lasting {end - start:.3f} s")
            if drag.kind == "select":
                self.canvas.show_interval(drag.bounds)
            self.canvas.redraw_over()
            if not self.document.clock.playing:  # the video shows the boundary that is being placed
                self.document.clock.seek(
                    start if drag.kind == "body" else min((start, end), key=lambda t: abs(t - time))
                )

    def _bounds(self, drag: Drag, time: float, snap: bool) -> tuple[float, float]:
        first, last = self.canvas.span

        def placed(moment: float) -> float:
            moment = min(max(moment, first), last)
            return self._snapped(moment, drag) if snap else moment

        if drag.hit is None or drag.kind == "select":
            fixed, moving = placed(drag.time) if drag.anchor is None else drag.anchor, placed(time)
        elif drag.kind == "body":
            length, start = drag.hit.end - drag.hit.start, drag.hit.start + time - drag.time
            edge = self._edge(start + length, drag) if snap and self._edge(start, drag) is None else None
            fixed = max(min(placed(start) if edge is None else edge - length, last - length), first)
            moving = fixed + length
        else:
            fixed, moving = drag.hit.end if drag.kind == "start" else drag.hit.start, placed(time)
        return min(fixed, moving), max(fixed, moving)

    def _edge(self, time: float, drag: Drag) -> float | None:
        bands, snaps = [row for row in self.canvas.rows if isinstance(row, BandRow)], self.coding.snaps
        wanted = [
            row
            for row in bands
            if ("fixations" in snaps and row.fixations) or ("neighbours" in snaps and row.editable)
        ]
        tiers = [
            row.tier.rows(row.tier.labels == "fixation") if row.fixations else row.tier for row in wanted
        ]
        held = drag.hit.id if drag.hit and drag.kind != "select" else ""
        return snapping.nearest_edge(time, _SNAP_PX * self.canvas.time_scale.seconds_per_px, tiers, held)

    def _snapped(self, time: float, drag: Drag) -> float:
        if (edge := self._edge(time, drag)) is not None:
            return edge
        video = snapping.coded_video(self.coding.session) if "frames" in self.coding.snaps else None
        return snapping.nearest_frame(video, time)

    def _release(self, event: QMouseEvent) -> None:
        drag = self.drag
        self.cancel()
        if drag is None or drag.kind in ("pan", "scrub"):
            return
        if drag.bounds is None:
            self.document.clock.seek(drag.time)
            if self.coding.chosen:
                self.document.select_interval(None)
            return
        start, end = drag.bounds
        if drag.hit is None or drag.kind == "select":
            self.document.select_interval((start, end) if start < end else None)
        elif drag.kind == "body":
            edits.move(self.coding.session, drag.hit.id, start - drag.hit.start)
        elif start < end:
            edits.resize(self.coding.session, drag.hit.id, start, end)

    def _double_click(self, event: QMouseEvent) -> None:
        """Label an annotation or the selected interval. On a row that cannot be edited, select what is there."""
        row, hit = self._under(event.position())
        if isinstance(row, BandRow) and row.editable and event.position().x() >= HEADER_PX:
            self.picked.emit(row)
            self.coding.choose(hit.id if hit else "")
            self.label_wanted.emit()
        elif hit and hit.start < hit.end:
            self.document.select_interval((hit.start, hit.end))

    def _wheel(self, event: QWheelEvent) -> None:
        canvas, turn, x = self.canvas, event.angleDelta(), event.position().x()
        if abs(turn.x()) > abs(turn.y()) or event.modifiers() & _SHIFT:
            canvas.pan(-(turn.x() or turn.y()) * canvas.time_scale.seconds_per_px)
        elif x < HEADER_PX:
            notches, self._turned = divmod(self._turned + turn.y(), _NOTCH)
            canvas.scroll_to(canvas.first_row - notches)
        else:
            canvas.zoom(1.4 ** (turn.y() / _NOTCH), canvas.time_scale.time(x))

    def _tip(self, event: QHelpEvent) -> None:
        row, hit = self._under(QPointF(event.pos()))
        text = ""
        if hit:
            times = f"{hit.start:.3f} s" + (
                f" to {hit.end:.3f} s ({hit.end - hit.start:.3f} s)" if hit.end > hit.start else ""
            )
            text = "\n".join(filter(None, (hit.label, times, hit.comment)))
        elif row and event.pos().x() < HEADER_PX:
            coder = row.tier.coder if isinstance(row, BandRow) else ""
            text = row.title + (f"\nCoded by {coder}" if coder else "")
        elif isinstance(row, SignalRow):
            text = row.describe(self.canvas.time_scale.time(event.pos().x()))
        QToolTip.showText(event.globalPos(), controls.tip(text), self.canvas)
