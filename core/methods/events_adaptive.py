"""The default event detector, which adapts its smoothing and thresholds to the recording's noise and rate."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from gazekin.core.data.stream import usual_period
from gazekin.core.methods.events import (
    BLINK,
    FIXATION,
    LOST,
    PSO,
    PURSUIT,
    SACCADE,
    Runs,
    cover,
    gaps_after,
    is_valid,
    label_runs,
    reduce_runs,
    true_runs,
)

BLOCK = 200_000  # samples labelled together, so that hours of gaze take no more memory than minutes
BLOCK_MARGIN = 5.0  # s of context on each side of a block
SPEED_NOISE = 5.0  # deg/s that smoothing aims to leave
MIN_SMOOTHING, MAX_SMOOTHING = 0.002, 0.010  # s, the Gaussian's standard deviation
MAX_SPEED_NOISE = 40.0  # deg/s; a median above this is a long gaze shift, not noise
NOISE_BLOCK = 0.25  # s over which one noise level is taken
MOVING_FACTOR = 3.0  # speed over the local median at which gaze counts as moving
MIN_MOVING_SPEED = 12.0  # deg/s
ONSET_SHARE, OFFSET_SHARE = 0.12, 0.03  # of peak speed
EDGE_FACTOR = 2.0  # speed over the local median below which a saccade has ended
STEP_FACTOR = 3.0  # a saccade's displacement over the local sample-to-sample noise
STEP_WINDOW = 0.04  # s averaged on each side to measure that displacement
LONGEST_HALF_SACCADE = 0.3  # s; a gaze shift with the head lasts far longer than the eye's alone
PSO_WINDOW = 0.04  # s
PSO_FACTOR = 3.5  # speed over the local median at which the eye still oscillates
BLINK_REACH = 0.02  # s; movement this near a loss belongs to the eyelid
SHORTEST_BLINK, LONGEST_BLINK = 0.05, 0.7  # s
LID_SWEEP = 3.0  # deg beyond the noise that gaze goes, and at once comes back, when a tracker follows the lid
REOPENING, REOPENING_SPEED = 0.2, 6.0  # s for which, and deg/s above which, gaze creeps back after a blink
PURSUIT_WINDOW = 0.6  # s
SUSTAINED_PURSUIT, LONE_PURSUIT = 0.85, 1.5  # deg travelled between two saccades
SUSTAINED_SHARE = 0.25  # of the least pursuit speed
NOISE_DRIFT = 12.0  # deg/s of false drift for each degree of noise between samples


@dataclass(frozen=True)
class Thresholds:
    """What a user may want to change. Speeds are in deg/s, lengths in degrees and times in seconds."""

    noise_factor: float = 4.5
    min_saccade_speed: float = 30.0
    min_saccade_amplitude: float = 0.3
    min_fixation: float = 0.04
    max_dropout: float = 0.035
    min_pursuit_speed: float = 1.0


@dataclass(frozen=True)
class _Trace:
    """Gaze on an even grid as complex numbers x + iy, with what every stage needs to know of it."""

    period: float
    position: np.ndarray
    velocity: np.ndarray
    speed: np.ndarray
    speed_noise: np.ndarray
    step_noise: np.ndarray

    def samples(self, seconds: float) -> int:
        return round(seconds / self.period)


def detect_adaptive(
    times: np.ndarray,
    points: np.ndarray,
    thresholds: Thresholds | None = None,
    slip: np.ndarray | None = None,
) -> Runs:
    """Label gaze, given in degrees with NaN where it was lost, and return the runs of each label.

    `slip` is, for each sample, the speed in deg/s that gaze may drift at without that being pursuit.
    """
    thresholds = thresholds or Thresholds()
    period = usual_period(times)
    valid = is_valid(points)
    if valid.sum() < 3 or not np.isfinite(period):
        return label_runs(np.full(len(times), LOST, np.int8))
    labels, margin = np.full(len(times), LOST, np.int8), round(BLOCK_MARGIN / period)
    slip = np.broadcast_to(0.0 if slip is None else slip, len(times))
    for first, stop in pairwise(np.linspace(0, len(times), -(-len(times) // BLOCK) + 1).astype(int)):
        wider = slice(max(first - margin, 0), stop + margin)
        if valid[wider].sum() >= 3:
            found = _labels(times[wider], points[wider], period, thresholds, slip[wider])
            labels[first:stop] = found[first - wider.start : stop - wider.start]
    gaps = gaps_after(times, period)
    long_gaps = gaps[times[gaps + 1] - times[gaps] - period > thresholds.max_dropout]
    runs = label_runs(labels, long_gaps + 1)
    return _gaps_are_no_blinks(runs, valid, gaps)


def _labels(
    times: np.ndarray, points: np.ndarray, period: float, thresholds: Thresholds, slip: np.ndarray
) -> np.ndarray:
    position, missing, nearest = _on_even_grid(times, points, is_valid(points), period)
    loss = _long_runs(missing, thresholds.max_dropout / period)
    trace = _measure(position, missing, period)
    labels, too_small = _label_saccades(trace, loss, thresholds)
    _label_loss(labels, trace, loss)
    _absorb_scraps(labels, thresholds.min_fixation / period)
    allowed = np.zeros(len(labels))
    allowed[nearest] = slip
    # A saccade that was too small to count is still a jump, and must not pass for drift.
    drifting = replace(trace, position=trace.position - np.cumsum(trace.velocity * too_small) * period)
    _label_pursuit(labels, drifting, thresholds.min_pursuit_speed, allowed)
    return labels[nearest]


def _on_even_grid(
    times: np.ndarray, points: np.ndarray, valid: np.ndarray, period: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Position and a mask of missing data on an even grid, and each sample's place on that grid.

    Holes are filled only so that filters can run. Pauses shrink to a second, so they cost no memory.
    """
    position = points[:, 0] + 1j * points[:, 1]
    steps = np.diff(times) / period
    if np.abs(steps - 1).max() < 0.3:
        holes = np.flatnonzero(~valid)
        if len(holes):
            position[holes] = np.interp(holes, np.flatnonzero(valid), position[valid])
        return position, ~valid, np.arange(len(times))
    place = np.concatenate([[0.0], np.cumsum(np.minimum(steps, max(1 / period, 4)))])
    nearest = np.rint(place).astype(int)
    grid = np.arange(nearest[-1] + 1)
    missing = np.interp(grid, place, ~valid) > 0.5
    gaps = gaps_after(times, period)
    missing |= cover(nearest[gaps] + 1, nearest[gaps + 1], len(grid))
    missing[nearest[~valid]] |= ~np.isin(nearest[~valid], nearest[valid])
    return np.interp(grid, place[valid], position[valid]), missing, nearest


def _long_runs(mask: np.ndarray, longest_short: float) -> np.ndarray:
    first, stop = true_runs(mask)
    keep = (stop - first > longest_short + 1e-6) | (first == 0) | (stop == len(mask))
    return cover(first[keep], stop[keep], len(mask))


def _measure(position: np.ndarray, missing: np.ndarray, period: float) -> _Trace:
    """Smooth just enough to bring the noise in speed down to a fixed level."""
    from scipy.ndimage import gaussian_filter1d

    steps = np.abs(np.diff(position, prepend=position[0]))
    step_noise = _local_median(steps, missing, period)
    # White noise of deviation s gives a median step of 1.665 s, and after a Gaussian derivative
    # of width w a deviation in velocity of s * sqrt(period / (4 sqrt(pi) w^3)).
    deviation = np.median(step_noise[:: max(1, len(steps) // 1000)]) / 1.665
    needed = (deviation**2 * period / (4 * np.sqrt(np.pi) * SPEED_NOISE**2)) ** (1 / 3)
    smoothing = float(np.clip(needed, MIN_SMOOTHING, MAX_SMOOTHING))
    if period < 0.02:
        position = _median_of_three(position.real) + 1j * _median_of_three(position.imag)
    smooth = gaussian_filter1d(position, smoothing / period, mode="nearest", truncate=3)
    # Below about 100 Hz a central difference would smear a one-step saccade over both neighbours.
    velocity = (np.gradient(smooth) if period < 0.0095 else np.diff(smooth, prepend=smooth[0])) / period
    speed = np.abs(velocity)
    speed_noise = np.minimum(_local_median(speed, missing, period), MAX_SPEED_NOISE)
    return _Trace(period, position, velocity, speed, speed_noise, step_noise)


def _median_of_three(values: np.ndarray) -> np.ndarray:
    result = values.copy()
    low, high = np.minimum(values[:-2], values[2:]), np.maximum(values[:-2], values[2:])
    np.clip(values[1:-1], low, high, out=result[1:-1])
    return result


def _local_median(values: np.ndarray, missing: np.ndarray, period: float) -> np.ndarray:
    """The median of the tracked values around each sample: saccades are too brief to raise it."""
    from scipy.ndimage import median_filter

    tracked = np.flatnonzero(~missing)
    if not len(tracked):
        return np.zeros(len(values))
    size = min(max(round(NOISE_BLOCK / period), 9), len(tracked))
    blocks = tracked[: len(tracked) // size * size].reshape(-1, size)
    medians = np.partition(values[blocks], size // 2, axis=1)[:, size // 2]
    return np.interp(np.arange(len(values)), blocks[:, size // 2], median_filter(medians, 3, mode="mirror"))


def _label_saccades(trace: _Trace, loss: np.ndarray, thresholds: Thresholds) -> tuple[np.ndarray, np.ndarray]:
    """Labels, and a mask of the real jumps that are under the least amplitude."""
    count = len(loss)
    labels = np.full(count, FIXATION, np.int8)
    peaks = _speed_peaks(trace, loss, thresholds)
    first, stop = _saccade_bounds(trace, peaks)
    size = _displacement(trace, first, stop)
    beyond_noise = size > STEP_FACTOR * trace.step_noise[peaks]
    real = beyond_noise & (size > thresholds.min_saccade_amplitude)
    too_small = cover(first[beyond_noise & ~real], stop[beyond_noise & ~real], count)
    peaks, first, stop = peaks[real], first[real], stop[real]
    main = ~_is_wobble(trace, peaks, first, stop)
    first, stop = first[main], stop[main]
    labels[cover(stop, _settled(trace, stop), count)] = PSO
    labels[cover(first, stop, count)] = SACCADE
    return labels, too_small


def _speed_peaks(trace: _Trace, loss: np.ndarray, thresholds: Thresholds) -> np.ndarray:
    """The fastest sample of each burst that stands out from the noise."""
    limit = np.maximum(thresholds.min_saccade_speed, thresholds.noise_factor * trace.speed_noise)
    first, stop = true_runs((trace.speed > limit) & ~loss)
    inside = np.flatnonzero(cover(first, stop, len(loss)))
    burst = np.repeat(np.arange(len(first)), stop - first)
    is_top = trace.speed[inside] == reduce_runs(np.maximum, trace.speed, first, stop)[burst]
    return inside[is_top][np.unique(burst[is_top], return_index=True)[1]]


def _saccade_bounds(trace: _Trace, peaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Walk out from each peak until gaze no longer advances in the saccade's direction."""
    reach = np.arange(1, max(2, trace.samples(LONGEST_HALF_SACCADE)) + 1)
    heading = np.conj(trace.velocity[peaks] / trace.speed[peaks])[:, None]

    def extent(direction: int, share: float) -> np.ndarray:
        advance = (trace.velocity.take(peaks[:, None] + direction * reach, mode="clip") * heading).real
        limit = np.maximum(share * trace.speed[peaks], EDGE_FACTOR * trace.speed_noise[peaks])
        stopped = advance < np.maximum(limit, MIN_MOVING_SPEED)[:, None]
        stopped[:, -1] = True
        return stopped.argmax(axis=1)

    first, stop = peaks - extent(-1, ONSET_SHARE), peaks + 1 + extent(1, OFFSET_SHARE)
    return np.maximum(first, 0), np.minimum(stop, len(trace.speed))


def _displacement(trace: _Trace, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """How far gaze is, after each movement, from where it was before. Noise comes back; saccades do not."""
    side = np.arange(max(2, trace.samples(STEP_WINDOW)))
    before = trace.position.take(first[:, None] - 1 - side, mode="clip").mean(axis=1)
    after = trace.position.take(stop[:, None] + side, mode="clip").mean(axis=1)
    return np.abs(after - before)


def _is_wobble(trace: _Trace, peaks: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Which movements are the lens swinging after a faster one, rather than saccades."""
    wobble = np.zeros(len(peaks), bool)
    window = trace.samples(PSO_WINDOW)
    last_stop, last_speed = -window - 1, 0.0
    rows = zip(first.tolist(), stop.tolist(), trace.speed[peaks].tolist(), strict=True)
    for index, (begin, end, speed) in enumerate(rows):
        if begin - last_stop < window and speed < last_speed:
            wobble[index] = True
        else:
            last_stop, last_speed = end, speed
    return wobble


def _settled(trace: _Trace, stop: np.ndarray) -> np.ndarray:
    """The sample at which the oscillation after each saccade has died down."""
    reach = np.arange(trace.samples(PSO_WINDOW))
    if len(reach) < 3:
        return stop
    limit = np.maximum(MIN_MOVING_SPEED, PSO_FACTOR * trace.speed_noise.take(stop, mode="clip"))
    moving = trace.speed.take(stop[:, None] + reach, mode="clip") > limit[:, None]
    return stop + (moving * (reach + 1)).max(axis=1)


def _label_loss(labels: np.ndarray, trace: _Trace, loss: np.ndarray) -> None:
    """Mark each loss together with the false movements that a closing and opening lid causes."""
    count = len(labels)
    moving = trace.speed > np.maximum(MIN_MOVING_SPEED, MOVING_FACTOR * trace.speed_noise)
    unsteady = loss | moving | (labels != FIXATION)
    unsteady = ~_long_runs(~unsteady, trace.samples(BLINK_REACH))
    first, stop = true_runs(unsteady)
    lost_for = reduce_runs(np.add, loss.astype(np.int32), first, stop) * trace.period
    swept = (lost_for == 0) & _goes_and_returns(trace, unsteady, first, stop)
    lost_for = np.where(swept, (stop - first) * trace.period, lost_for)
    blink = (lost_for >= SHORTEST_BLINK) & (lost_for <= LONGEST_BLINK)
    stop[blink] = _reopened(labels, trace, stop[blink])
    other = (lost_for > 0) & ~(swept & (lost_for > LONGEST_BLINK))
    labels[cover(first[other], stop[other], count)] = LOST
    labels[cover(first[blink], stop[blink], count)] = BLINK


def _goes_and_returns(trace: _Trace, inside: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Which movements go far and come back without a pause, as the eye itself does not."""
    away = np.zeros(len(inside))
    start = trace.position[np.maximum(first - 1, 0)]
    away[inside] = np.abs(trace.position[inside] - np.repeat(start, stop - first))
    furthest = reduce_runs(np.maximum, away, first, stop)
    return (furthest > LID_SWEEP + 6 * trace.step_noise[first]) & (away[stop - 1] < furthest / 3)


def _reopened(labels: np.ndarray, trace: _Trace, stop: np.ndarray) -> np.ndarray:
    """The sample at which gaze has come to rest after each blink: the lid's last part opens slowly."""
    span = max(2, trace.samples(0.03))
    after = stop[:, None] + np.arange(trace.samples(REOPENING) + 1)
    moved = np.abs(trace.position.take(after + span, mode="clip") - trace.position.take(after, mode="clip"))
    limit = np.maximum(REOPENING_SPEED * span * trace.period, 3 * trace.step_noise.take(after, mode="clip"))
    creeping = (moved > limit) & (labels.take(after, mode="clip") == FIXATION)
    creeping[:, -1] = False
    return stop + creeping.argmin(axis=1)


def _absorb_scraps(labels: np.ndarray, shortest: float) -> None:
    """A pause too short for a fixation is part of the loss beside it, or of the settling after a saccade."""
    first, stop = true_runs(labels == FIXATION)
    short = stop - first < shortest - 1e-6
    first, stop = first[short], stop[short]
    before = np.where(first > 0, labels[first - 1], LOST)
    after = np.where(stop < len(labels), labels.take(stop, mode="clip"), LOST)
    scraps = np.where(before >= BLINK, before, np.where(after >= BLINK, after, PSO))
    labels[cover(first, stop, len(labels))] = np.repeat(scraps, stop - first)


def _label_pursuit(labels: np.ndarray, trace: _Trace, min_speed: float, slip: np.ndarray) -> None:
    """Gaze pursues where it keeps drifting one way between saccades, by more than noise explains."""
    first, stop = true_runs(labels == FIXATION)
    pieces = np.maximum(1, np.rint((stop - first) * trace.period / PURSUIT_WINDOW)).astype(int)
    owner = np.repeat(np.arange(len(first)), pieces)
    rank = np.arange(len(owner)) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    length = (stop - first)[owner] / pieces[owner]
    begin = first[owner] + np.rint(rank * length).astype(int)
    end = first[owner] + np.rint((rank + 1) * length).astype(int)

    third = np.maximum((end - begin) // 3, 1)
    early = reduce_runs(np.add, trace.position, begin, begin + third) / third
    late = reduce_runs(np.add, trace.position, end - third, end) / third
    velocity = (late - early) / (np.maximum(end - begin - third, 1) * trace.period)
    speed = np.abs(velocity)
    travelled = speed * (stop - first)[owner] * trace.period
    noise = trace.step_noise[begin]
    beyond_noise = (np.abs(late - early) > 4 * noise / np.sqrt(third)) & (speed > NOISE_DRIFT * noise)
    # Drift wanders; a followed target keeps its direction across the saccades that catch up with it.
    sustained = _neighbours_advance(velocity, end - begin) > SUSTAINED_SHARE * min_speed
    far_enough = travelled > np.where(sustained, SUSTAINED_PURSUIT, LONE_PURSUIT)
    slipping = reduce_runs(np.add, slip, begin, end) / (end - begin)
    pursuing = (speed > min_speed + slipping) & beyond_noise & far_enough
    labels[cover(begin[pursuing], end[pursuing], len(labels))] = PURSUIT


def _neighbours_advance(velocity: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The mean speed of the pieces before and after each piece, along that piece's own direction."""
    moved, weight = np.pad(velocity * weight, 1), np.pad(weight, 1)
    around = (moved[:-2] + moved[2:]) / np.maximum(weight[:-2] + weight[2:], 1)
    return (around * np.exp(-1j * np.angle(velocity))).real


def _gaps_are_no_blinks(runs: Runs, valid: np.ndarray, gaps: np.ndarray) -> Runs:
    """Where the file merely has no rows, nothing says that the eye closed."""
    has_loss = reduce_runs(np.logical_or, ~valid, runs.first, runs.stop)
    at_gap = reduce_runs(np.logical_or, cover(gaps, gaps + 2, len(valid)), runs.first, runs.stop)
    return Runs(np.where((runs.label == BLINK) & at_gap & ~has_loss, LOST, runs.label), runs.first, runs.stop)
