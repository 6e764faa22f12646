"""What two different sensors have in common: the rise and fall of sound, and the turning of the head."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from gazekin.core.data.stream import usual_period
from gazekin.core.methods.head_motion import unsteadiness_by_lag
from gazekin.core.methods.resample import interpolate
from gazekin.core.methods.sync import NoMatch
from gazekin.core.methods.sync_signals import RATE, Signal, even_grid, small_lag

SOUND_RATE, SOUND_WINDOW = 8000, 256
SOUND_BANDS = (100, 400, 900, 1800, 3800)  # Hz
MAX_GAZE_LAG = 1.0  # s
_LAGS = np.linspace(-MAX_GAZE_LAG, MAX_GAZE_LAG, 101)
_STRONG_CORRELATION = 0.55
_LINEAR_BELOW = 25.0  # deg/s
SACCADE_SPEED = 25.0  # deg/s above the eye's slow movement


def sound_levels(samples: np.ndarray) -> np.ndarray:
    """The power in each band for sound at `SOUND_RATE`. A column is one window, and windows start at `RATE`."""
    from scipy import fft

    hop, width = round(SOUND_RATE / RATE), SOUND_WINDOW
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(np.float32), width)[::hop]
    spectrum = fft.rfft(frames * np.hanning(width).astype(np.float32))
    edges = np.rint(np.array(SOUND_BANDS) * width / SOUND_RATE).astype(int)
    return np.add.reduceat(spectrum.real**2 + spectrum.imag**2, edges, axis=1)[:, :-1].T


def sound_signal(levels: np.ndarray, start: float) -> Signal:
    """Changes in log loudness, which neither a microphone's gain nor its colour alters."""
    floor = np.median(levels, axis=1, keepdims=True) + 1e-3 * levels.mean(axis=1, keepdims=True) + 1e-20
    loudness = np.log(levels.astype(float) + floor)
    return Signal(start + SOUND_WINDOW / 2 / SOUND_RATE, loudness - _blur(loudness, 0.2))


def turning_signal(times: np.ndarray, rates: np.ndarray) -> Signal:
    """How fast the head turns (`rates` is n × 3, deg/s), which is the same however a sensor is mounted."""
    start, smooth = _smoothed(times, rates)
    speed = _compressed(np.linalg.norm(smooth, axis=0, keepdims=True))
    # Slow swells would only widen the correlation's peak.
    return Signal(start, speed - _blur(speed, 0.5))


def head_signal(times: np.ndarray, rates: np.ndarray) -> Signal:
    """The eye velocity (azimuth, elevation) that would cancel these head-frame turning rates."""
    start, smooth = _smoothed(times, rates[:, [2, 1]])
    return Signal(start, _compressed(smooth))


def eye_signal(times: np.ndarray, gaze_deg: np.ndarray) -> Signal:
    """Eye-in-head velocity between saccades, which is mostly the counter-rotation against the head.

    Saccades are left out, not smoothed away: they start with the head's turn, and flattening them would
    make the eye seem late.
    """
    from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter

    grid = even_grid(times)
    velocity = np.diff(_at_rate(times, gaze_deg, grid), axis=0).T * RATE
    jumps = [channel - median_filter(channel, 21) for channel in np.nan_to_num(velocity)]
    jump = np.linalg.norm(gaussian_filter1d(jumps, 1), axis=0)
    velocity[:, maximum_filter1d(jump > max(SACCADE_SPEED, 4 * np.median(jump)), 5)] = np.nan
    return Signal(grid[0] + 0.5 / RATE, _compressed(_blur(velocity, 0.02)))


def slow_eye_speed(times: np.ndarray, gaze_deg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Times, and the speed of `eye_signal` in deg/s."""
    signal = eye_signal(times, gaze_deg)
    speed = np.linalg.norm(np.sinh(signal.values) * _LINEAR_BELOW, axis=0)
    return signal.start + np.arange(len(signal)) / RATE, speed


def gaze_lag(
    gaze_times: np.ndarray, gaze_deg: np.ndarray, head_times: np.ndarray, head_rates: np.ndarray
) -> tuple[float, float]:
    """Seconds by which gaze is logged later than the head, and the correlation behind that, if any.

    Correlation needs no calibration, but slow gaze shifts with the head can drag a weak peak or hide it. Then
    the lag that leaves gaze steadiest in the world is taken, if it is clearly better and steadies it at all.
    The reflex itself takes about 10 ms, which is not subtracted. Raises `NoMatch`.
    """
    eyes, head = comparable(eye_signal(gaze_times, gaze_deg), head_signal(head_times, head_rates))
    lag, strength = None, 0.0
    with suppress(NoMatch):
        offset, strength = small_lag(eyes, head, MAX_GAZE_LAG)
        lag = -offset
    if strength < _STRONG_CORRELATION:
        left = unsteadiness_by_lag(gaze_times, gaze_deg, head_times, head_rates, _LAGS)
        untouched = unsteadiness_by_lag(gaze_times, gaze_deg, head_times, 0 * head_rates, _LAGS[[0, -1]])
        if left.sum(axis=1).min() < untouched[0].sum() and (steadiest := _steadiest(left, lag)) is not None:
            lag = steadiest
    if lag is None:
        raise NoMatch("The signals do not match: no single lag stands out from the others.")
    return lag, strength


def _steadiest(left: np.ndarray, rival_lag: float | None) -> float | None:
    """The best lag, if it clearly beats the given one or, without that, all that are not its neighbours."""
    blocks = min(left.shape[1] // 15, 200)
    if blocks < 8:
        return None
    cost = left.mean(axis=1)
    best = int(cost.argmin())
    if rival_lag is None:
        rival, needed = np.where(np.abs(_LAGS - _LAGS[best]) > 0.25, cost, np.inf).argmin(), 3.0
    else:
        rival, needed = np.abs(_LAGS - rival_lag).argmin(), 2.0
    gains = np.array([block.mean() for block in np.array_split(left[rival] - left[best], blocks)])
    clear = gains.mean() > needed * gains.std(ddof=1) / np.sqrt(blocks)
    if not clear or abs(rival - best) < 2 or best in (0, len(_LAGS) - 1):
        return None
    before, lowest, after = cost[best - 1 : best + 2]
    return float(_LAGS[best] + (before - after) / (before - 2 * lowest + after) / 2 * (_LAGS[1] - _LAGS[0]))


def comparable(first: Signal, second: Signal) -> tuple[Signal, Signal]:
    """Both signals without the channels that either lacks altogether."""
    both = np.isfinite(first.values).any(axis=1) & np.isfinite(second.values).any(axis=1)
    both |= not both.any()
    return Signal(first.start, first.values[both]), Signal(second.start, second.values[both])


def _at_rate(times: np.ndarray, values: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Values on the grid. Faster sensors are averaged first, and a dropped sample or two is passed over."""
    from scipy.ndimage import uniform_filter1d

    present = np.isfinite(values).any(axis=0)
    known = np.isfinite(values[:, present]).all(axis=1)
    result = np.full((len(grid), values.shape[1]), np.nan)
    if known.sum() > 1 and present.any():
        period = usual_period(times)
        width = int(1 / (RATE * period)) // 2 * 2 + 1
        averaged = uniform_filter1d(values[known][:, present].astype(float), width, axis=0, mode="nearest")
        result[:, present] = interpolate(times[known], averaged, grid, max_gap=max(0.06, 2.5 * period))
    return result


def _smoothed(times: np.ndarray, rates: np.ndarray) -> tuple[float, np.ndarray]:
    grid = even_grid(times)
    return grid[0], _blur(_at_rate(times, rates, grid).T, 0.02)


def _compressed(speeds: np.ndarray) -> np.ndarray:
    """Keeps one violent turn from outvoting the rest of a recording."""
    return np.arcsinh(speeds / _LINEAR_BELOW)


def _blur(channels: np.ndarray, seconds: float) -> np.ndarray:
    """A Gaussian mean of the known samples. Unknown ones stay unknown."""
    from scipy.ndimage import gaussian_filter1d

    known = np.isfinite(channels)
    total, weight = gaussian_filter1d([np.where(known, channels, 0.0), known], seconds * RATE, truncate=3)
    return total / np.where(known, weight, np.nan)
