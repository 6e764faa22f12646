"""Simulated subjects who copy the line drawings, and others who only look at them.

A copier looks over the next stretch of the original, then follows the pen while it draws that stretch. A viewer
jumps between places picked at random. Neither rule uses saliency or the DBN.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gazekin.core.data.geometry import Screen
from gazekin.core.data.recording import Recording, Showing
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.core.demo.drawings import HEIGHT, WIDTH, Drawing
from gazekin.core.demo.tracker import CODER, blinks, ease, noisy, saccade_seconds

DRAWING, FREE_VIEWING = "drawing", "free viewing"
DRAWN = "object drawn"
SCREEN = Screen(2 * WIDTH, HEIGHT, 402, 268, 400)
"""A tablet on which a pixel is 0.05°, as in the drawing paper."""

RATE_HZ = 120
VIEWING_S, BLANK_S = 10.0, 5.0


@dataclass
class _Sitting:
    random: np.random.Generator
    now: float = 0.0
    fixations: list[tuple[float, float, float]] = field(default_factory=list)
    strokes: list[tuple[float, float, np.ndarray]] = field(default_factory=list)
    drawn: list[tuple[float, float, str]] = field(default_factory=list)

    def fixate(self, point: np.ndarray, scatter_px: float) -> None:
        x, y = np.clip(point + self.random.normal(0, scatter_px, 2), 5, np.subtract(SCREEN.size, 5))
        self.fixations.append((self.now, x, y))
        self.now += 0.17 + self.random.gamma(2.5, 0.055)

    def rest(self, seconds: float, point: Sequence[float]) -> None:
        end = self.now + seconds
        while self.now < end - 0.15:
            self.fixate(np.array(point), 25)
            self.now += 0.4
        self.now = end

    def copy(self, drawing: Drawing) -> None:
        objects = list(drawing.contours.items())
        everywhere = np.vstack(list(drawing.contours.values()))
        self.fixate(everywhere.mean(axis=0), 40)
        for name, contour in objects if self.random.random() < 0.8 else objects[::-1]:
            start, done = self.now, 0
            copied = self._as_drawn(contour)
            while done < len(contour) - 1:
                stop = done + int(self.random.uniform(110, 240))
                stop = len(contour) - 1 if stop > len(contour) - 60 else stop
                for along in np.arange(done + self.random.uniform(0, 20), stop, self.random.uniform(38, 60)):
                    self.fixate(contour[int(along)], 7)
                if self.random.random() < 0.15:
                    self.fixate(self.random.choice(everywhere), 20)
                self._stroke(copied[done : stop + 1])
                done = stop
            self.drawn.append((start, self.now, name))

    def view(self, drawing: Drawing, corner: np.ndarray) -> None:
        end, contours = self.now + VIEWING_S, list(drawing.contours.values())
        while self.now < end - 0.15:
            contour = contours[self.random.integers(len(contours))]
            inwards = self.random.uniform(0, 0.7)
            self.fixate(
                corner + (1 - inwards) * self.random.choice(contour) + inwards * contour.mean(axis=0), 18
            )
        self.now = end

    def _as_drawn(self, contour: np.ndarray) -> np.ndarray:
        """The copy on the right half: a little off in place, size and shape."""
        middle, along = contour.mean(axis=0), np.linspace(0, 2 * np.pi, len(contour))[:, None]
        wobble = sum(self.random.normal(0, 6 / wave, 2) * np.sin(wave * along) for wave in (1, 2, 4, 7))
        return middle + (contour - middle) * self.random.normal(0.96, 0.03, 2) + wobble + (WIDTH, 0)

    def _stroke(self, path: np.ndarray) -> None:
        """The eye goes to the canvas first, and then stays a little ahead of the pen."""
        self.fixate(path[0], 8)
        start, seconds = self.now - 0.05, len(path) / self.random.uniform(130, 190)
        self.strokes.append((start, start + seconds, path))
        while self.now < start + seconds - 0.2:
            self.fixate(path[int((len(path) - 1) * ease(np.array((self.now + 0.35 - start) / seconds)))], 8)
        self.now = max(self.now, start + seconds)

    def gaze(self, times: np.ndarray) -> Stream:
        starts, *places = np.array(self.fixations).T
        points = np.column_stack(places)
        current = np.searchsorted(starts, times, side="right") - 1
        new, old = points[current], points[np.maximum(current - 1, 0)]
        shares = (times - starts[current]) / saccade_seconds(
            np.linalg.norm(new - old, axis=1) / SCREEN.px_per_deg
        )
        values = old + ease(shares)[:, None] * (new - old) + noisy(len(times), 1.4, self.random)
        values[blinks(times, self.random)] = np.nan
        return Stream("gaze", "gaze", times, values.astype(np.float32), ("x", "y"), ("px", "px"), "screen")

    def pen(self, times: np.ndarray) -> Stream:
        """Between strokes the pen hovers on its way to the next."""
        moments, rows = [], []
        for start, end, path in self.strokes:
            shares = np.linspace(0, 1, 60)
            places = [np.interp(ease(shares), np.linspace(0, 1, len(path)), axis) for axis in path.T]
            moments.append(start + shares * (end - start))
            rows.append(np.column_stack([*places, 0.65 * np.sqrt(4 * shares * (1 - shares))]))
        values = np.column_stack(
            [np.interp(times, np.concatenate(moments), column) for column in np.vstack(rows).T]
        )
        return Stream(
            "pen", "pen", times, values.astype(np.float32), ("x", "y", "pressure"), ("px", "px", ""), "screen"
        )


def sitting(
    subject: str, condition: str, pictures: dict[Drawing, Path], random: np.random.Generator
) -> Recording:
    """One subject's three trials. Copiers have the original on the left half; viewers have it in the middle."""
    copying, run = condition == DRAWING, _Sitting(random)
    trials: list[Showing] = []
    left = 0 if copying else WIDTH / 2
    for drawing, picture in pictures.items():
        if trials:
            run.rest(1.5 if copying else BLANK_S, (WIDTH, HEIGHT / 2))
        start = run.now
        if copying:
            run.copy(drawing)
        else:
            run.view(drawing, np.array([left, 0]))
        trials.append(Showing(start, run.now, drawing.name, picture, (left, 0, WIDTH, HEIGHT), condition))
    times = np.arange(0, run.now + 1 / RATE_HZ, 1 / RATE_HZ)
    return Recording(
        f"{subject} {condition}",
        Path("tablet"),
        "Simulated tablet",
        streams=(run.gaze(times), run.pen(times)) if copying else (run.gaze(times),),
        tiers=(Tier.of(DRAWN, *zip(*run.drawn, strict=True), coder=CODER),) if copying else (),
        trials=tuple(trials),
        screen=SCREEN,
        subject=subject,
        scenario="line drawings",
        condition=condition,
        simulated=True,
    )
