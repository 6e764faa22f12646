"""The progress of the newest job, with its Cancel button."""

from __future__ import annotations

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QToolButton, QWidget

from gazekin.widgets import controls
from gazekin.widgets.jobs import Job, Jobs


class JobBar(QWidget):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self.text = controls.label()
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.bar.setFixedSize(160, 8)
        self.cancel = QToolButton()
        self.cancel.setText("Cancel")
        self.cancel.clicked.connect(self._cancel)
        self.setLayout(layout := controls.row(self.text, self.bar, self.cancel))
        layout.setContentsMargins(0, 0, 0, 0)
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._follow)
        # A progress bar repaints the window at once, and a job may start while other panes have yet to catch up.
        jobs.changed.connect(self._follow, Qt.ConnectionType.QueuedConnection)
        self._follow()

    def _shown(self) -> list[Job]:
        return [job for job in self._jobs.running if not (job.quiet or job.cancelled)]

    def _cancel(self) -> None:
        for job in self._shown()[-1:]:
            job.cancel()
        self._follow()

    def _follow(self) -> None:
        shown = self._shown()
        self.setVisible(bool(shown))
        if not shown:
            self._timer.stop()
            return
        job, others = shown[-1], f" (and {len(shown) - 1} more)" * (len(shown) > 1)
        title = "" if job.text.startswith(job.title) else job.title
        text = ": ".join(filter(None, (title, job.text))) + others
        self.text.setText(self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, 460))
        self.bar.setValue(round(job.share * 1000))
        if not self._timer.isActive():
            self._timer.start()
