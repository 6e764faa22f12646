"""Offset and drift between two recordings of the same thing, by cross-correlation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gazekin.core.data.clock import ClockMap
from gazekin.core.methods.sync import MAX_DRIFT, Match, NoMatch, fit_clock, on_one_line
from gazekin.core.progress import Progress, silent

RATE = 100.0
"""Signals are compared at this many samples a second. Peaks are located between samples."""
MAX_DURATION = 24 * 3600.0
MIN_OVERLAP = 2.0  # s
DISTINCT_ALONE, DISTINCT_IF_REPEATED = 2.5, 1.3
"""How many times stronger than any other the best offset must be: less if separate windows agree on it."""
MIN_CORRELATION = 0.2
PEAK_WIDTH = 1.0  # s; lags further than this from the best are always its rivals
WINDOWS, WINDOW_LENGTH = 40, 20.0


@dataclass(frozen=True, eq=False)
class Signal:
    """Channels × samples at `RATE` from `start`, with NaN where nothing is known."""

    start: float
    values: np.ndarray

    def __len__(self) -> int:
        return self.values.shape[1]

    @property
    def end(self) -> float:
        return self.start + len(self) / RATE

    def cut(self, start: float, end: float) -> Signal:
        first, stop = np.clip(np.rint((np.array([start, end]) - self.start) * RATE), 0, len(self)).astype(int)
        return Signal(self.start + first / RATE, self.values[:, first:stop])

    def retimed(self, clock: ClockMap) -> Signal:
        times = clock.to_session(self.start + np.arange(len(self)) / RATE)
        grid = even_grid(times)
        return Signal(grid[0], np.array([np.interp(grid, times, channel) for channel in self.values]))


def even_grid(times: np.ndarray) -> np.ndarray:
    """Times at `RATE` that span the given ones."""
    if len(times) < 2 or times[-1] - times[0] < MIN_OVERLAP:
        raise NoMatch(f"A signal shorter than {MIN_OVERLAP:g} s cannot be matched.")
    if times[-1] - times[0] > MAX_DURATION:
        raise NoMatch("A signal longer than 24 hours cannot be matched. Use markers or timestamps.")
    return times[0] + np.arange(int((times[-1] - times[0]) * RATE) + 1) / RATE


def align(device: Signal, reference: Signal, method: str, progress: Progress = silent) -> Match:
    """The clock map under which `device` follows `reference`, or `NoMatch`.

    A search over all lags proposes offsets, short windows measure the offset along the recording, and the
    line through those must then give one clear peak over the whole.
    """
    progress(0.0, "Searching for the offset")
    if not (_varies(device) and _varies(reference)):
        raise NoMatch("One of the signals is constant or empty, so there is nothing to match.")
    reach = 0.5 + MAX_DRIFT * min(len(device), len(reference)) / RATE
    for tried, offset in enumerate(_guesses(device, reference)):
        progress((tried + 1) / 8, "Measuring offset and drift")
        mine, theirs = _window_pairs(device, reference, offset, reach)
        clock = ClockMap.linear(offset, 0, method)
        if len(mine) >= 4:
            clock = fit_clock(mine, theirs, method, drift=np.ptp(mine) > 60)
        warped = device.retimed(clock)
        correction, strength, distinctness = _best_lag(warped, reference, around=0.0)
        repeated = len(mine) >= 4 and (clock.residual_s or 0.0) < 0.02
        needed = DISTINCT_IF_REPEATED if repeated else DISTINCT_ALONE
        if strength >= MIN_CORRELATION and distinctness >= needed:
            if not clock.drift_ppm:
                clock = ClockMap.linear(clock.offset_s + correction, 0, method, clock.residual_s)
            evidence = f"r = {strength:.2f}, {distinctness:.1f} times stronger than at any other offset"
            return Match(clock, evidence, distinctness)
    raise NoMatch("The signals do not match: no single offset stands out from the others.")


def small_lag(device: Signal, reference: Signal, limit: float) -> tuple[float, float]:
    """The offset within `limit` seconds that best aligns two signals, and their correlation there.

    Raises `NoMatch` unless it stands out from the offsets beyond the limit.
    """
    if _varies(device) and _varies(reference):
        offset, strength, distinctness = _best_lag(device, reference, 0.0, limit, rivals_within=60.0)
        if strength >= MIN_CORRELATION and distinctness >= DISTINCT_ALONE:
            return offset, strength
    raise NoMatch("The signals do not match: no single lag stands out from the others.")


def _varies(signal: Signal) -> bool:
    known = signal.values[:, np.isfinite(signal.values).all(axis=0)]
    return known.shape[1] >= MIN_OVERLAP * RATE / 2 and bool(known.std(axis=1).max() > 1e-3)


def _correlate(device: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's r, and the number of samples behind it, with the device's first sample at each place
    from `1 - len(device)` to `len(reference) - 1`. Missing samples take no part."""
    from scipy import fft

    count = device.shape[1] + reference.shape[1] - 1
    size = fft.next_fast_len(count, real=True)

    def spectra(values: np.ndarray) -> tuple[np.ndarray, ...]:
        known = np.isfinite(values).all(axis=0)
        centred = np.where(known, values, 0.0)
        centred = (centred - centred.sum(axis=1, keepdims=True) / max(known.sum(), 1)) * known
        return tuple(fft.rfft(part, size) for part in (known * 1.0, centred, (centred**2).sum(axis=0)))

    def back(spectrum: np.ndarray) -> np.ndarray:
        return fft.irfft(spectrum, size)[..., :count]

    known_a, values_a, power_a = spectra(device[:, ::-1])
    known_b, values_b, power_b = spectra(reference)
    overlap = np.maximum(np.rint(back(known_a * known_b)), 1)
    sum_a, sum_b = back(values_a * known_b), back(known_a * values_b)
    covariance = back((values_a * values_b).sum(axis=0)) - (sum_a * sum_b).sum(axis=0) / overlap
    spread_a = back(power_a * known_b) - (sum_a**2).sum(axis=0) / overlap
    spread_b = back(known_a * power_b) - (sum_b**2).sum(axis=0) / overlap
    # Where either stretch is flat, the ratio would be rounding error over rounding error.
    usable = (spread_a > 1e-6 * overlap) & (spread_b > 1e-6 * overlap)
    return usable * covariance / np.sqrt(np.where(usable, spread_a * spread_b, 1.0)), overlap


def _evidence(correlation: np.ndarray, overlap: np.ndarray) -> np.ndarray:
    """Fisher's z: a short overlap needs a higher r to count as much."""
    enough = overlap >= max(MIN_OVERLAP * RATE / 2, 0.05 * overlap.max())
    return np.arctanh(np.clip(correlation, -0.999, 0.999)) * np.sqrt(overlap) * enough


def _guesses(device: Signal, reference: Signal) -> Iterator[float]:
    """Offsets worth a closer look: from the whole signal, then from pieces too short for drift to blur."""
    pieces = [device]
    if len(device) > 120 * RATE:
        pieces += [device.cut(start, start + 60) for start in np.linspace(device.start, device.end - 60, 6)]
    for piece in pieces:
        place = _evidence(*_correlate(piece.values, reference.values)).argmax() + 1 - len(piece)
        yield float(reference.start - piece.start + place / RATE)


def _window_pairs(
    device: Signal, reference: Signal, offset: float, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """Matching moments, one from each window whose offset agrees with the rest."""
    start, end = max(device.start, reference.start - offset), min(device.end, reference.end - offset)
    length = float(np.clip((end - start) / 8, 2.0, WINDOW_LENGTH))
    rows = []
    for begin in np.linspace(start, end - length, int(np.clip((end - start) / length, 0, WINDOWS))):
        window = device.cut(begin, begin + length)
        nearby = reference.cut(begin + offset - reach, begin + offset + length + reach)
        if _varies(window) and _varies(nearby):
            found, strength, _ = _best_lag(window, nearby, offset, reach)
            if strength >= MIN_CORRELATION:
                rows.append((begin + length / 2, found))
    mine, offsets = np.array(rows).reshape(-1, 2).T
    agree = on_one_line(mine, mine + offsets, floor=0.003)
    return mine[agree], (mine + offsets)[agree]


def _best_lag(
    device: Signal, reference: Signal, around: float, reach: float = 0.5, rivals_within: float = np.inf
) -> tuple[float, float, float]:
    """The best offset near `around`, its correlation, and its evidence over that of the best rival."""
    correlation, overlap = _correlate(device.values, reference.values)
    offsets = reference.start - device.start + (np.arange(len(overlap)) + 1 - len(device)) / RATE
    evidence = _evidence(correlation, overlap)
    near = np.flatnonzero(np.abs(offsets - around) <= reach)
    top = near[evidence[near].argmax()] if len(near) else 0
    if not len(near) or top in (near[0], near[-1]) or evidence[top] <= 0:
        return around, 0.0, 0.0
    before, peak, after = correlation[top - 1 : top + 2]
    between = np.clip(0.5 * (before - after) / min(before - 2 * peak + after, -1e-12), -1, 1)
    distance = np.abs(offsets - offsets[top])
    # Footsteps and other rhythms raise rivals close by, so the peak ends where the correlation first does.
    width = distance[evidence <= 0].min(initial=PEAK_WIDTH)
    rival = evidence[(distance > width) & (distance < rivals_within)].max(initial=0.0)
    # Few rivals can all be weak by luck: about five samples of a smooth signal count as one.
    chance = 3 * np.sqrt(5)
    return float(offsets[top] + between / RATE), float(peak), float(evidence[top] / max(rival, chance))
