"""Many middling matrix problems on several cores.

NumPy and SciPy each bring a BLAS whose idle threads spin, so that alternating between the two takes three times as
long as one thread would. Here each problem gets one thread, and several run at once.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

MOST_THREADS = 4
"""Each holds its problem's arrays, and beyond this they mostly wait for Python."""


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`work(item)` for each item, in order, on no more threads than BLAS was allowed."""
    waiting = list(items)
    with _blas() as allowed, ThreadPoolExecutor(min(allowed, MOST_THREADS)) as pool:
        results = pool.map(work, waiting)
        waiting.clear()  # so that each is freed once it is done
        yield from results


class _OneBlasThread:
    """The limit is the whole process's, so it holds until the last of those who asked for it has left."""

    def __init__(self) -> None:
        import scipy.linalg  # noqa: F401  (loads its BLAS)
        from threadpoolctl import ThreadpoolController

        self._libraries = ThreadpoolController().select(user_api="blas")
        self._allowed = max((library["num_threads"] for library in self._libraries.info()), default=1)
        self._lock, self._users = threading.Lock(), 0
        self._limit: Any = None

    def __enter__(self) -> int:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._limit = self._libraries.limit(limits=1)
        return self._allowed

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_blas = cache(_OneBlasThread)
