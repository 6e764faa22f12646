"""Overlapping intervals sorted into lanes, in each of which they follow one another."""

from __future__ import annotations

import heapq
import math

import numpy as np

from gazekin.core.data.tier import Tier


def lane_numbers(tier: Tier, by_label: bool = False) -> np.ndarray:
    """The lowest free lane for each row. With `by_label`, only rows of one label have to keep apart."""
    numbers = np.zeros(len(tier), int)
    if np.all(tier.ends[:-1] <= tier.starts[1:]) and np.all(tier.starts[:-1] < tier.starts[1:]):
        return numbers
    busy: dict[str, list[tuple[float, int]]] = {}
    free: dict[str, list[int]] = {}
    for row, (start, end, label) in enumerate(tier):
        group = label if by_label else ""
        taken, spare = busy.setdefault(group, []), free.setdefault(group, [])
        while taken and taken[0][0] <= start:
            heapq.heappush(spare, heapq.heappop(taken)[1])
        numbers[row] = lane = heapq.heappop(spare) if spare else len(taken)
        heapq.heappush(taken, (max(end, math.nextafter(start, math.inf)), lane))
    return numbers
