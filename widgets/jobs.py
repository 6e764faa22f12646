"""Work off the main thread. Each job ends in success, failure or cancellation."""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from PySide6.QtCore import QCoreApplication, QObject, Qt, QTimer, Signal

from gazekin.core.errors import GazekinError
from gazekin.core.progress import Cancelled, Progress

T = TypeVar("T")


@dataclass(eq=False)
class Job:
    title: str
    done: Callable[[Any], object] | None
    failed: Callable[[GazekinError], object] | None
    ended: Callable[[], object] | None
    key: Hashable
    quiet: bool
    optional: bool
    share: float = 0.0
    text: str = ""
    cancelled: bool = False

    def cancel(self) -> None:
        """It stops when it next reports progress, and its `done` is not called."""
        self.cancelled = True

    def report(self, share: float, text: str) -> None:
        if self.cancelled:
            raise Cancelled
        self.share, self.text = share, text


class Jobs(QObject):
    changed = Signal()
    failed = Signal(str)
    _finished = Signal(object, object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.running: list[Job] = []
        # Views have threads of their own, so that they never queue behind a long analysis.
        self._pools = {quiet: ThreadPoolExecutor(3, "job") for quiet in (False, True)}
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        _collect_garbage_on_the_main_thread()

    def start(
        self,
        title: str,
        work: Callable[[Progress], T],
        done: Callable[[T], object] | None = None,
        *,
        failed: Callable[[GazekinError], object] | None = None,
        ended: Callable[[], object] | None = None,
        key: Hashable = None,
        quiet: bool = False,
        optional: bool = False,
    ) -> Job:
        """Run `work(progress)` on a thread, then `done(value)` or `failed(error)`, and `ended()`, on the main one.

        Without `failed`, the error is shown to the user. A job cancels the earlier one with the same `key`.
        A `quiet` job is a view loading what it shows: it has no progress bar. The views work without
        an `optional` one, which may take hours.
        """
        if key is not None:
            self.cancel(key)
        job = Job(title, done, failed, ended, key, quiet, optional)
        self.running.append(job)

        def run() -> T:
            job.report(0, "")
            return work(job.report)

        self._pools[quiet].submit(run).add_done_callback(lambda future: self._finished.emit(job, future))
        self.changed.emit()
        return job

    def cancel(self, key: Hashable) -> None:
        for job in self.running:
            if job.key == key:
                job.cancel()

    def cancel_all(self) -> None:
        for job in self.running:
            job.cancel()

    def wait(self) -> None:
        """Handle events until no job is left. For screenshots, tests and closing."""
        QCoreApplication.processEvents()
        while self.running:
            time.sleep(0.005)
            QCoreApplication.processEvents()

    def _deliver(self, job: Job, future: Future[Any]) -> None:
        error = future.exception()
        try:
            if job.cancelled and (error is None or isinstance(error, Cancelled | GazekinError)):
                return
            if isinstance(error, GazekinError):
                (job.failed or self._show)(error)
            elif error is not None:
                sys.excepthook(type(error), error, error.__traceback__)
            elif job.done:
                job.done(future.result())
        except GazekinError as refusal:
            self._show(refusal)
        finally:
            self.running.remove(job)
            if job.ended:
                job.ended()
            self.changed.emit()

    def _show(self, error: GazekinError) -> None:
        self.failed.emit(str(error))


@cache
def _collect_garbage_on_the_main_thread() -> None:
    """Python collects on whichever thread allocates, and a widget that is destroyed on another one crashes Qt."""

    def collect() -> None:
        due = [
            generation for generation in range(3) if gc.get_count()[generation] > (700, 10, 100)[generation]
        ]
        if due:
            gc.collect(due[-1])

    gc.disable()
    timer = QTimer(QCoreApplication.instance(), interval=500)
    timer.timeout.connect(collect)
    timer.start()
