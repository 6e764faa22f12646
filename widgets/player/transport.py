"""Playing, stepping and seeking: the commands, and the bar under the pictures."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QAction, QFontDatabase, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from gazekin.widgets import controls, theme
from gazekin.widgets.document import Document
from gazekin.widgets.pane import Pane
from gazekin.widgets.player.canvas import faded

SPEEDS = (0.1, 0.25, 0.5, 1.0, 1.5, 2.0, 4.0, 8.0)
_SLACK = 1e-6
_KNOB = 6


def clock_text(seconds: float) -> str:
    """Minutes and seconds, to the millisecond, with hours where there are any."""
    minutes, milliseconds = divmod(round(abs(seconds) * 1000), 60_000)
    whole = f"{minutes // 60}:{minutes % 60:02d}" if minutes >= 60 else str(minutes)
    return f"{'−' if seconds < -5e-4 else ''}{whole}:{milliseconds / 1000:06.3f}"


def neighbour(times: np.ndarray, time: float, direction: int, ends: np.ndarray | None = None) -> float | None:
    """The next or the previous of some times. With `ends`, one that is still under way does not count."""
    row = int(np.searchsorted(times, time + _SLACK, side="right"))
    if direction < 0:
        under_way = row > 0 and time + _SLACK < (
            times[row - 1] + 2 * _SLACK if ends is None else ends[row - 1]
        )
        row -= 2 if under_way else 1
    return float(times[row]) if 0 <= row < len(times) else None


class SeekBar(QWidget):
    """Follows the mouse from the first press. The stronger stretches have video."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.filmed: list[tuple[float, float]] = []
        self._document, self._clock = document, document.clock
        self._resume = False
        self.setFixedHeight(20)
        self.setMinimumWidth(60)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setAccessibleName("Position")
        document.selection_changed.connect(self.update)

    def x_of(self, time: float) -> float:
        start, end = self._clock.span
        return _KNOB + (self.width() - 2 * _KNOB) * float(np.clip((time - start) / (end - start or 1), 0, 1))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            bands = [([self._clock.span], 4, theme.colour("line")), (self.filmed, 4, theme.colour("muted"))]
            if interval := self._document.interval:
                bands.append(([interval], 12, faded(theme.colour("accent"), 0.4)))
            for spans, height, colour in bands:
                for start, end in spans:
                    left = self.x_of(start)
                    painter.fillRect(
                        QRectF(left, 10 - height / 2, max(self.x_of(end) - left, 1), height), colour
                    )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour("accent"))
            painter.drawEllipse(QRectF(self.x_of(self._clock.time) - _KNOB, 10 - _KNOB, 2 * _KNOB, 2 * _KNOB))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._resume = self._clock.playing
        self._clock.pause()
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        start, end = self._clock.span
        self._clock.seek(start + (end - start) * (event.position().x() - _KNOB) / (self.width() - 2 * _KNOB))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._resume and self._clock.time < self._clock.span[1]:
            self._clock.play()


class Transport:
    """`step` is given a kind ("frame", "fixation" or "trial") and a direction, and returns the time to go to."""

    def __init__(self, pane: Pane, step: Callable[[str, int], float | None]) -> None:
        self._document, self._clock, self._step = pane.document, pane.document.clock, step

        def command(text: str, run: Callable[[], object], keys: str, icon: str = "") -> QAction:
            return pane.command(text, run, keys, icon, everywhere=True)

        self.play = command("Play or pause", self._clock.toggle, "Space", "play")
        self.buttons = [
            command("Previous fixation", lambda: self._go("fixation", -1), "Shift+Left", "skip-previous"),
            command("Previous frame", lambda: self._go("frame", -1), "Left", "chevron-left"),
            self.play,
            command("Next frame", lambda: self._go("frame", 1), "Right", "chevron-right"),
            command("Next fixation", lambda: self._go("fixation", 1), "Shift+Right", "skip-next"),
        ]
        command("Previous trial", lambda: self._go("trial", -1), "PgUp")
        command("Next trial", lambda: self._go("trial", 1), "PgDown")
        command("Go to the start", lambda: self._clock.seek(self._clock.span[0]), "Home")
        command("Go to the end", lambda: self._clock.seek(self._clock.span[1] - 1e-4), "End")
        command("Play slower", lambda: self._change_speed(-1), "[")
        command("Play faster", lambda: self._change_speed(1), "]")
        self.loop = pane.command(
            "Loop the selected interval",
            self._follow_loop,
            "Ctrl+L",
            "repeat",
            checked=False,
            everywhere=True,
        )
        self.speed = QComboBox()
        self.speed.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.speed.setToolTip("Speed ([ and ])")
        self.speed.addItems([f"{speed:g}×" for speed in SPEEDS])
        self.speed.activated.connect(lambda index: self._clock.set_rate(SPEEDS[index]))
        self.seek_bar = SeekBar(pane.document)
        self.readout = controls.label()
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPointSizeF(pane.font().pointSizeF())
        self.readout.setFont(font)
        self.readout.setToolTip("Session time")
        self.readout.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._playing = self._looping = False
        self._clock.changed.connect(self._follow_clock)
        pane.document.selection_changed.connect(self._follow_loop)
        pane.document.session_changed.connect(lambda: self.loop.setChecked(False))
        self._follow_clock()

    def show_time(self, time: float) -> None:
        self.readout.setText(f"{clock_text(time)} / {clock_text(self._clock.span[1])}")
        self.seek_bar.update()

    def _go(self, kind: str, direction: int) -> None:
        self._clock.pause()
        if (time := self._step(kind, direction)) is not None:
            self._clock.seek(time)

    def _change_speed(self, direction: int) -> None:
        self._clock.set_rate(SPEEDS[min(max(self.speed.currentIndex() + direction, 0), len(SPEEDS) - 1)])

    def _follow_loop(self, *_: bool) -> None:
        """With nothing selected, the whole session goes round."""
        if self.loop.isChecked() or self._looping:
            self._looping = self.loop.isChecked()
            self._clock.set_loop((self._document.interval or self._clock.span) if self._looping else None)

    def _follow_clock(self) -> None:
        clock = self._clock
        if clock.playing != self._playing:
            self._playing = clock.playing
            self.play.setIcon(theme.icon("pause" if clock.playing else "play"))
        self.speed.setCurrentIndex(int(np.abs(np.array(SPEEDS) - clock.rate).argmin()))
        longest = max(map(clock_text, clock.span), key=len)
        # A fixed size, or each new time would make the whole window lay itself out again.
        self.readout.setFixedSize(
            self.readout.fontMetrics().horizontalAdvance(f"{longest} / {longest}") + 4, 20
        )
        self.show_time(clock.time)
