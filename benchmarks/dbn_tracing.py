"""How well the DBN follows random line drawings: `python benchmarks/dbn_tracing.py [SEED]`.

Each row is the worst of its drawings. Any seed gives new shapes; the model's rules were set on other ones.
"""

import sys

import numpy as np

from gazekin.core.methods.dbn.lines import find_lines
from gazekin.core.methods.dbn.model import uniform
from gazekin.core.methods.dbn.shapes import KINDS, photographed, random_contours, render, score_trace
from gazekin.core.methods.dbn.tracing import MOST_FIXATIONS, scanpath, trace
from gazekin.core.methods.dbn.training import learned_model
from gazekin.core.methods.saliency import itti_koch

STYLES = ((1, False), (4, False), (10, False), (20, False), (2, True), (8, True))
"""Line width in pixels, and whether the drawing is a simulated photograph."""
DRAWINGS_PER_STYLE = 5


def measure(kind, rng):
    rows = []
    for thickness, photo in STYLES * DRAWINGS_PER_STYLE:
        contours = random_contours(kind, rng)
        image = render(contours, thickness)
        image = photographed(image, rng) if photo else image
        lines, saliency = find_lines(image), itti_koch(image).map
        steps, control = (
            trace(lines, model, rng, saliency=saliency) for model in (learned_model(), uniform())
        )
        scores = score_trace(scanpath(lines, steps), contours)
        stopped = len(steps) + 1 < MOST_FIXATIONS
        followed = [np.mean([step.move == "follow" for step in each]) for each in (steps, control)]
        rows.append(
            (scores.on_contour, scores.covered, scores.visits == 1, stopped, scores.length_ratio, *followed)
        )
    return np.array(rows)


def main():
    rng = np.random.default_rng(int(sys.argv[1]) if len(sys.argv) > 1 else 2024)
    print("Drawings | Within 1° | Covered | Once | Stops | Steps per length | Filter's steps | Unlearned")
    for kind in KINDS:
        on_contour, covered, once, stopped, length, followed, control = measure(kind, rng).T
        cells = [f"{on_contour.min():.0%}", f"{covered.min():.0%}"]
        cells += [f"{passed.sum():.0f}/{len(passed)}" for passed in (once, stopped)]
        cells += [f"{length.max():.2f}", f"{followed.mean():.0%}", f"{control.mean():.0%}"]
        print(kind, *cells, sep=" | ")


if __name__ == "__main__":
    main()
