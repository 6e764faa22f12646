"""Itti-Koch saliency with its feature maps, and the winner-take-all scanpath that reads it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

FINEST_PX = 320
"""Long side of the finest centre level. Fixing it makes the map independent of the picture's resolution."""
CENTRES = (0, 1, 2)
SURROUND_OFFSETS = (2, 3)
MAP_LEVEL = 2
MAP_BLUR_CELLS = 2.5
_FADE_CELLS = 10
ORIENTATIONS_DEG = (0, 45, 90, 135)
FAINTEST_CONTRAST = 0.02
"""Share of the grey range below which a feature is sensor noise, and is not stretched to full strength."""


@dataclass(frozen=True)
class Saliency:
    """A coarse saliency map (0 to 1) and the maps of the same size that it was summed from."""

    map: np.ndarray
    features: dict[str, np.ndarray]


def itti_koch(image: np.ndarray, previous: np.ndarray | None = None) -> Saliency:
    """Saliency of an RGB or grey uint8 picture; the `previous` video frame adds flicker and motion.

    The maps are at most 80 pixels long: `resize_map` brings them to the picture's size.
    """
    rgb = _finest_level(image)
    grey = _pyramid(_intensity(rgb))
    channels: dict[str, Any] = {"intensity": _conspicuity(grey)}
    opponents = _opponents(rgb)
    if max(np.ptp(opponent) for opponent in opponents) > FAINTEST_CONTRAST:
        channels["colour"] = sum(_conspicuity(_pyramid(opponent)) for opponent in opponents)
    oriented = {
        f"orientation {angle}°": _conspicuity([_gabor_energy(level, angle) for level in grey], True)
        for angle in ORIENTATIONS_DEG
    }
    channels["orientation"] = sum(_promote(each) for each in oriented.values())
    if previous is not None:
        before = _pyramid(_intensity(_finest_level(previous)))
        changes = [abs(now - then) for now, then in zip(grey, before, strict=True)]
        channels["flicker"] = _conspicuity(changes, excess_only=True)
        channels["motion"] = _motion(grey, before)
    total = sum(_promote(channel) for channel in channels.values())
    features = {name: unit_range(values) for name, values in (channels | oriented).items()}
    # Blurring against zeros fades the border, where reflected edges would otherwise make false peaks.
    blurred = _blur(np.pad(total, _FADE_CELLS), MAP_BLUR_CELLS)[
        _FADE_CELLS:-_FADE_CELLS, _FADE_CELLS:-_FADE_CELLS
    ]
    return Saliency(unit_range(blurred), features)


def resize_map(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A map at `shape` (rows, columns): averaged when it shrinks, interpolated when it grows."""
    import cv2

    shrinks = shape[0] <= values.shape[0] and shape[1] <= values.shape[1]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(np.asarray(values, np.float32), (shape[1], shape[0]), interpolation=method)


def unit_range(values: np.ndarray) -> np.ndarray:
    """The map stretched from 0 to 1; a flat one becomes all 0."""
    span = np.ptp(values)
    return (values - values.min()) / span if span > 1e-12 else np.zeros_like(values)


def winner_take_all(saliency: np.ndarray, count: int, radius_px: float, memory: int = 8) -> np.ndarray:
    """`count` fixations (x, y), each at the map's maximum under inhibition of return.

    A winner is suppressed by a Gaussian of σ `radius_px`, which holds for the next `memory` fixations.
    """
    if not np.ptp(saliency) > 0:
        return np.empty((0, 2))
    stride = max(1, int(radius_px / 8))
    field = unit_range(saliency[::stride, ::stride].astype(np.float32))
    ys, xs = (np.arange(size, dtype=np.float32) * stride for size in field.shape)
    inhibitions: list[np.ndarray] = []
    winners = np.empty((count, 2))
    for index in range(count):
        drive = field.copy()
        for inhibition in inhibitions:
            drive *= inhibition
        row, column = np.unravel_index(drive.argmax(), drive.shape)
        winners[index] = xs[column], ys[row]
        across, down = (xs - xs[column]) / radius_px, (ys - ys[row]) / radius_px
        bump = np.outer(np.exp(-0.5 * down**2), np.exp(-0.5 * across**2))
        inhibitions = [*inhibitions, 1 - bump][-memory:]
    return winners


def _finest_level(image: np.ndarray) -> np.ndarray:
    import cv2

    height, width = image.shape[:2]
    scale = FINEST_PX / max(height, width)
    columns, rows = max(16, round(width * scale)), max(16, round(height * scale))
    # Averaging whole blocks is several times faster than averaging by a fractional factor.
    block = int(1 / scale)
    if block > 1 and min(height, width) >= block:
        whole = image[: height - height % block, : width - width % block]
        image = cv2.resize(whole, (width // block, height // block), interpolation=cv2.INTER_AREA)
    small = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    return np.dstack([small] * 3) if small.ndim == 2 else small[..., :3]


def _intensity(rgb: np.ndarray) -> np.ndarray:
    return (rgb[..., 0] + rgb[..., 1] + rgb[..., 2]) / 3


def _opponents(rgb: np.ndarray) -> list[np.ndarray]:
    """Red, green, blue and yellow against their opponents, freed of brightness except in the dark."""
    red, green, blue = rgb[..., 0], rgb[..., 1], rgb[..., 2]
    brightness = np.maximum(np.maximum(red, green), np.maximum(blue, 0.25))
    axes = (red - green) / brightness, (blue - np.minimum(red, green)) / brightness
    return [np.maximum(side * axis, 0) for axis in axes for side in (1, -1)]


def _pyramid(finest: np.ndarray) -> list[np.ndarray]:
    import cv2

    levels = [finest]
    for _ in range(CENTRES[-1] + SURROUND_OFFSETS[-1]):
        rows, columns = levels[-1].shape
        size = ((columns + 1) // 2, (rows + 1) // 2)
        # pyrDown would shift each level by half a pixel, which adds up to a bias to one corner.
        levels.append(cv2.resize(_blur(levels[-1], 0.8), size, interpolation=cv2.INTER_LINEAR))
    return levels


def _blur(values: np.ndarray, sigma: float) -> np.ndarray:
    import cv2

    return cv2.GaussianBlur(values, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)


@cache
def _gabor_pair(angle_deg: int) -> tuple[np.ndarray, np.ndarray]:
    """Even and odd kernels for lines at `angle_deg`, anticlockwise from horizontal."""
    import cv2

    normal = np.radians(90 - angle_deg)
    even, odd = (cv2.getGaborKernel((7, 7), 1.6, normal, 4.5, 1, phase) for phase in (0, np.pi / 2))
    even = even - even.mean()
    return (even / abs(even).sum()).astype(np.float32), (odd / abs(odd).sum()).astype(np.float32)


def _gabor_energy(level: np.ndarray, angle_deg: int) -> np.ndarray:
    import cv2

    even, odd = (cv2.filter2D(level, -1, k, borderType=cv2.BORDER_REFLECT) for k in _gabor_pair(angle_deg))
    return cv2.magnitude(even, odd)


def _motion(now: list[np.ndarray], before: list[np.ndarray]) -> np.ndarray:
    """Reichardt detectors, one pixel wide at every level, along both axes."""
    across = [_reichardt(a, b) for a, b in zip(now, before, strict=True)]
    down = [_reichardt(a.T, b.T).T.copy() for a, b in zip(now, before, strict=True)]
    return _conspicuity(across, excess_only=True) + _conspicuity(down, excess_only=True)


def _reichardt(now: np.ndarray, before: np.ndarray) -> np.ndarray:
    response = np.zeros_like(now)
    response[:, 1:] = now[:, 1:] * before[:, :-1] - now[:, :-1] * before[:, 1:]
    return abs(response)


def _conspicuity(levels: list[np.ndarray], excess_only: bool = False) -> np.ndarray:
    """The six centre-surround differences of one feature, each normalised, summed at the map's level.

    `excess_only` is for energies, where a blank beside something busy must not count as standing out.
    """
    shape = levels[MAP_LEVEL].shape
    total = np.zeros(shape, np.float32)
    for centre in CENTRES:
        for offset in SURROUND_OFFSETS:
            surround = resize_map(levels[centre + offset], levels[centre].shape)
            difference = levels[centre] - surround
            total += _promote(
                resize_map(np.maximum(difference, 0) if excess_only else abs(difference), shape)
            )
    return total


def _promote(values: np.ndarray) -> np.ndarray:
    """The operator N: scale to 0-1, then weigh by (1 - mean of the other local maxima)²."""
    import cv2

    low, high, _, _ = cv2.minMaxLoc(values)
    if high - low < 1e-5:
        return np.zeros_like(values)
    scaled = (values - low) / max(high - low, FAINTEST_CONTRAST)
    is_peak = scaled >= cv2.dilate(scaled, np.ones((3, 3), np.uint8))
    peaks = scaled[is_peak]
    # One extra peak of height 0 keeps a map of equal peaks (a plain circle) from vanishing altogether.
    others = (peaks.sum() - peaks.max()) / len(peaks)
    return scaled * np.float32((1 - others) ** 2)
