"""Clock maps from matching moments, and the matching of button-press markers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gazekin.core.data.clock import ClockMap
from gazekin.core.errors import GazekinError

MAX_DRIFT = 1000e-6
"""Quartz clocks part by well under this, and so does video at 29.97 frames/s that was taken for 30."""
MAX_MARKERS = 20_000
_CONVINCING = np.log(500)  # odds against chance


class NoMatch(GazekinError):
    """Two signals do not show the same thing, or match equally well at several offsets."""


@dataclass(frozen=True)
class Match:
    """A device's clock against a reference. `strength` ranks the matches that one method gives."""

    clock: ClockMap
    evidence: str
    strength: float = 1.0


def fit_clock(device: np.ndarray, reference: np.ndarray, method: str, drift: bool = True) -> ClockMap:
    """A straight line through matching moments.

    Drift is kept only if it stands out from the scatter: a noisy slope does harm beyond the last pair.
    """
    from scipy.special import stdtrit

    offsets, centred = reference - device, device - device.mean()
    count, slope = len(device), 0.0
    if drift and np.ptp(device) > 0:
        slope = float(centred @ offsets / (centred @ centred))
        if count == 2:
            slope *= np.ptp(device) > 60
        else:
            scatter = np.std(offsets - slope * centred, ddof=2)
            slope *= abs(slope) * np.linalg.norm(centred) > stdtrit(count - 2, 0.95) * scatter
        slope *= abs(slope) < 1.5 * MAX_DRIFT
    free = 2 if slope else 1
    residual = float(np.std(offsets - slope * centred, ddof=free)) if count > free else None
    offset = offsets.mean() - slope * device.mean()
    return ClockMap.linear(float(offset), float(slope) * 1e6, method, residual)


def on_one_line(device: np.ndarray, reference: np.ndarray, floor: float) -> np.ndarray:
    """Which pairs agree with the line that most follow, to within the usual scatter or `floor` seconds."""
    if len(device) < 4:
        return np.ones(len(device), bool)
    offsets = reference - device
    step = -(-len(device) // 200)
    across = np.subtract.outer(device[::step], device[::step])
    np.fill_diagonal(across, np.nan)
    slopes = np.subtract.outer(offsets[::step], offsets[::step]) / across
    slope = np.clip(np.median(np.nanmedian(slopes, axis=1)), -MAX_DRIFT, MAX_DRIFT)
    level = offsets - slope * device
    distance = np.abs(level - np.median(level))
    return distance <= max(floor, 5 * np.median(distance))


def match_markers(device: np.ndarray, reference: np.ndarray, tolerance: float = 0.1) -> Match:
    """Pair up the presses that both devices logged. Either may lack some and have extra ones."""
    device, reference = _presses(device, tolerance), _presses(reference, tolerance)
    if not (len(device) and len(reference)):
        raise NoMatch("Both devices need at least one marker.")
    if max(len(device), len(reference)) > MAX_MARKERS:
        raise NoMatch(f"There are over {MAX_MARKERS:,} markers. Choose a tier that holds only the presses.")
    if len(device) == len(reference) == 1:
        return Match(fit_clock(device, reference, "markers"), "one marker on each device")

    guesses = _marker_guesses(device, reference, tolerance)
    pairings = [_settle(device, reference, guess, tolerance) for guess in guesses]
    scores = [_surprise(*pairing, device, reference) for pairing in pairings]
    best = int(np.argmax(scores))
    mine, theirs = pairings[best]
    if scores[best] < _CONVINCING:
        raise NoMatch("The markers do not match: no offset pairs more of them than chance would.")
    for (other_mine, other_theirs), score in zip(pairings, scores, strict=True):
        elsewhere = abs(np.median(other_theirs - other_mine) - np.median(theirs - mine)) > tolerance
        shared = np.isin(other_mine + 1j * other_theirs, mine + 1j * theirs).any()
        if elsewhere and not shared and len(other_mine) >= len(mine) and score > scores[best] - _CONVINCING:
            raise NoMatch(
                "The markers are so evenly spaced that several offsets fit. Match one pair by hand."
            )
    evidence = f"{len(mine)} markers paired, of {len(device)} and {len(reference)}"
    return Match(fit_clock(mine, theirs, "markers"), evidence, len(mine))


def _presses(times: np.ndarray, tolerance: float) -> np.ndarray:
    """Sorted times, with a bouncing contact counted once."""
    times = np.sort(np.asarray(times, float))
    return times[np.diff(times, prepend=-np.inf) > tolerance]


def _marker_guesses(device: np.ndarray, reference: np.ndarray, tolerance: float) -> list[ClockMap]:
    """The lines that most pairs of markers vote for, at each of a ladder of drifts."""
    voters = device[:: max(1, len(device) // 40)]
    reach = min(int(MAX_DRIFT * np.ptp(device) / tolerance) + 1, max(2, 100_000 // len(reference)), 100)
    found = []
    for drift in np.linspace(-MAX_DRIFT, MAX_DRIFT, 2 * reach + 1):
        offsets = np.sort(np.subtract.outer(reference, voters * (1 + drift)), axis=None)
        votes = np.searchsorted(offsets, offsets + tolerance) - np.arange(len(offsets))
        for _ in range(min(3, len(votes))):
            top = int(votes.argmax())
            if votes[top]:
                found.append((-votes[top], abs(drift), drift, offsets[top + votes[top] // 2]))
                votes[np.abs(offsets - offsets[top]) <= tolerance] = 0
    return [ClockMap.linear(offset, drift * 1e6) for _, _, drift, offset in sorted(found)[:40]]


def _settle(
    device: np.ndarray, reference: np.ndarray, clock: ClockMap, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Pair each marker with its nearest under a guess, refit, and repeat."""
    midpoints = (reference[1:] + reference[:-1]) / 2
    mine, theirs = device[:1], reference[:1]
    for _ in range(2):
        expected = clock.to_session(device)
        nearest = reference[np.searchsorted(midpoints, expected)]
        close = np.abs(nearest - expected) <= tolerance
        if not close.any():
            break
        mine, theirs = device[close], nearest[close]
        agree = on_one_line(mine, theirs, floor=0.005)
        mine, theirs = mine[agree], theirs[agree]
        clock = fit_clock(mine, theirs, "")
    return mine, theirs


def _surprise(mine: np.ndarray, theirs: np.ndarray, device: np.ndarray, reference: np.ndarray) -> float:
    """Minus the log of how many pairings this good unrelated markers would give."""
    from scipy.special import bdtrc

    if len(mine) < 2:
        return -np.inf
    density = len(reference) / np.ptp(reference)
    spread = np.ptp(theirs - mine)
    tries = len(device) * len(reference)
    # Either the offsets agree as they are, or they do once a drift is fitted, which takes more tries.
    about_line = np.ptp(theirs - fit_clock(mine, theirs, "").to_session(mine)) if len(mine) > 2 else spread
    expected = []
    for width, drifts in ((spread, 0.0), (about_line, 2 * MAX_DRIFT * np.ptp(mine))):
        width = max(2 * width, 0.01)
        chance = bdtrc(len(mine) - 2, len(device) - 1, min(1.0, width * density))
        expected.append(chance * tries * (1 + drifts / width))
    # The same few presses on both devices, and nothing else, is no coincidence.
    complete = len(mine) == len(device) == len(reference)
    return float(max(-np.log(max(min(expected), 1e-300)), _CONVINCING if complete else -np.inf))
