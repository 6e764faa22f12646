"""Automatic copies of the catalogue. The log keeps every earlier state; these guard against a damaged file."""

from __future__ import annotations

import atexit
import sqlite3
import threading
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from gazekin.core.errors import GazekinError
from gazekin.core.paths import written_whole

DELAY_S = 300
_NEWEST_KEPT = 3
_DAYS_KEPT = 10


class Backups:
    """A copy is made five minutes after an edit, or when the study is closed, whichever comes first."""

    def __init__(self, catalogue: Path) -> None:
        self._catalogue = catalogue
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    def listed(self) -> list[Path]:
        """Newest first."""
        return sorted(self._catalogue.with_name("backups").glob("[0-9]*.sqlite"), reverse=True)

    def schedule(self) -> None:
        if self._timer is None:
            self._timer = threading.Timer(DELAY_S, self.flush)
            self._timer.daemon = True
            self._timer.start()
            atexit.register(self.flush)

    def flush(self) -> None:
        """Make the copy that is due. One that fails costs no work, and the next edit schedules another."""
        with self._lock:
            timer, self._timer = self._timer, None
            if timer is not None:
                timer.cancel()
                atexit.unregister(self.flush)
                with suppress(GazekinError, sqlite3.Error, OSError):
                    if self._catalogue.is_file():
                        self._copy()

    def _copy(self) -> None:
        name = datetime.now(UTC).strftime("%Y-%m-%d %H%M%S.%f.sqlite")
        with (
            closing(sqlite3.connect(self._catalogue)) as source,
            written_whole(self._catalogue.with_name("backups") / name) as partial,
            closing(sqlite3.connect(partial)) as copy,
        ):
            source.backup(copy)
        listed = self.listed()
        last_of_day = {path.name[:10]: path for path in reversed(listed)}
        for path in set(listed[_NEWEST_KEPT:]) - set(list(last_of_day.values())[-_DAYS_KEPT:]):
            path.unlink()
