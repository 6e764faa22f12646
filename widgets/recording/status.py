"""What the experimenter watches while a recording runs."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QPushButton, QWidget

from gazekin.core.recording.health import Health
from gazekin.core.recording.run import Run
from gazekin.widgets import controls, theme
from gazekin.widgets.recording.choices import column
from gazekin.widgets.recording.conductor import Conductor

_HEADINGS = ("Source", "Rate", "Lost", "State")


def minutes(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(max(int(seconds), 0), 60))


def banner(shade: str) -> QLabel:
    made = controls.label(wrap=True)
    made.setStyleSheet(
        f"background: {theme.colours()[shade]}; color: {theme.colours()['surface']}; "
        "font-weight: 600; border-radius: 4px; padding: 8px"
    )
    made.hide()
    return made


class Status(QWidget):
    """Made for one run."""

    def __init__(self, conductor: Conductor, run: Run) -> None:
        super().__init__()
        self._conductor, self._run = conductor, run
        self.due = banner("warning")
        self.step, self.check = controls.label(wrap=True), controls.label(look="notice", wrap=True)
        self.next = controls.button("Next (Space)", conductor.go_on)
        self.back = controls.button("Back to the live view", conductor.show_live)
        self.remarks = controls.label(look="muted", wrap=True)
        self.cells: list[list[QLabel]] = []
        self.keys: dict[str, QPushButton] = {}
        layout, current = column(self), controls.row(self.step, self.next)
        layout.setSpacing(8)
        current.setStretch(0, 1)
        layout.addWidget(self.due)
        layout.addLayout(current)
        layout.addWidget(self.check)
        layout.addLayout(self._table())
        layout.addLayout(self._key_buttons())
        layout.addWidget(self.remarks)
        layout.addWidget(self.back)
        layout.addStretch()

    def _table(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(0, 1)
        headings = [controls.label(text, "muted") for text in _HEADINGS]
        self.cells = [
            [controls.label(wrap=not place) for place in range(4)] for _ in self._run.recorder.feeds
        ]
        for row, cells in enumerate([headings, *self.cells]):
            for place, cell in enumerate(cells):
                cell.setMinimumWidth(60)
                if place:
                    cell.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                grid.addWidget(cell, row, place)
        return grid

    def _key_buttons(self) -> QGridLayout:
        """Two to a row, with each tier on rows of its own."""
        grid, place, last = QGridLayout(), 0, ""
        grid.setSpacing(4)
        for key, (tier, label) in self._run.keys.items():
            place += place % 2 if tier != last and last in ("task", "sub-task") else 0
            text = self.fontMetrics().elidedText(f"{key.upper()}   {label}", Qt.TextElideMode.ElideRight, 140)
            self.keys[key] = button = controls.button(
                controls.menu_text(text), partial(self._conductor.press, key)
            )
            button.setCheckable(True)
            button.setToolTip(controls.tip(f"{tier}: {label}"))
            button.setStyleSheet(
                "* { text-align: left } :checked { background: palette(highlight); color: palette(highlighted-text) }"
            )
            grid.addWidget(button, *divmod(place, 2))
            place, last = place + 1, tier
        return grid

    def refresh(self) -> None:
        run, step = self._run, self._run.step
        self.step.setText(step.title[:400] if step else "")
        self.next.setVisible(bool(step and step.waits))
        self.next.setText("Finish (Space)" if run.number == len(run.steps) - 1 else "Next (Space)")
        self.check.setText(self._conductor.check)
        self.check.setVisible(bool(self._conductor.check))
        self.back.setVisible(not self._conductor.watching)
        for cells, health in zip(self.cells, run.recorder.health, strict=False):
            for cell, text in zip(cells, _texts(health), strict=True):
                cell.setText(text)
            style = f"color: {theme.colours()['bad' if health.alarm else 'good']}; font-weight: 600"
            if cells[-1].styleSheet() != style:
                cells[-1].setStyleSheet(style)
        for key, (tier, label) in run.keys.items():
            self.keys[key].setChecked(run.running.get(tier) == label)
        self._show_remarks()

    def _show_remarks(self) -> None:
        run, remarks = self._run, self._conductor.remarks
        left = run.checkpoint_in_s
        self.due.setVisible(left is not None and left <= 0)
        if run.natural:
            key = run.natural.checkpoint_key.upper()
            self.due.setText(
                f"A checkpoint is due. Have the participant look at the target, and press {key}."
            )
            remarks.append(f"Sync markers so far: {run.markers}.")
        if left is not None and left > 0:
            remarks.append(f"Next checkpoint in {minutes(left)}.")
        if (hours := run.recorder.room_s / 3600) < 100:
            remarks.append(f"The disk has room for {hours:.1f} h.")
        self.remarks.setText(" ".join(remarks))


def _texts(health: Health) -> tuple[str, ...]:
    rate = f"{health.samples} sent" if health.rate_hz is None else f"{health.rate_hz:.0f} Hz"
    lost = "–" if health.lost_share is None else f"{health.lost_share:.1%}"
    return health.name, rate, lost, health.alarm or "live"
