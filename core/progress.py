"""How long work reports its progress and learns that it should stop."""

from __future__ import annotations

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share done (0 to 1) and a few words. It raises `Cancelled` to stop the work."""


class Cancelled(Exception):
    """The user stopped the work."""


def silent(share: float, text: str) -> None:
    """Progress that nobody watches."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """Progress for one stage of a job, which fills `start` to `end` of the whole."""
    return lambda share, text: progress(start + share * (end - start), text)
