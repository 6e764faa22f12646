"""Speed of the drawing paper's methods, and of the whole Drawing study on 35 simulated subjects."""

import importlib.util
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from harness import Row, command_seconds, main, seconds

from gazekin.core.analyses.drawing.study import ANALYSIS
from gazekin.core.analyses.runner import run_analysis
from gazekin.core.analyses.selection import Selection
from gazekin.core.data.roi import Roi
from gazekin.core.demo.drawings import drawings
from gazekin.core.demo.sketching import DRAWING, FREE_VIEWING, sitting
from gazekin.core.methods.dbn.lines import find_lines
from gazekin.core.methods.dbn.shapes import random_contours, render
from gazekin.core.methods.dbn.tracing import trace
from gazekin.core.methods.dbn.training import learned_model
from gazekin.core.methods.saliency import itti_koch
from gazekin.core.methods.scanpaths import multimatch
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.rois import add_roi
from gazekin.core.store.study import Study


def papers_cohort(scratch: Path) -> Path:
    """29 subjects who draw and 6 who look, on three pictures."""
    rng = np.random.default_rng(0)
    pictures = {drawing: drawing.save(scratch) for drawing in drawings()}
    conditions = [DRAWING] * 29 + [FREE_VIEWING] * 6
    study = Study.create(scratch / "study")
    add_recordings(
        study, [sitting(f"P{n}", condition, pictures, rng) for n, condition in enumerate(conditions)]
    )
    stimuli = {stimulus.name: stimulus for stimulus in study.stimuli.values()}
    for drawing in pictures:
        for name, contour in drawing.contours.items():
            corners = [contour.min(axis=0) - 30, contour.max(axis=0) + 30]
            add_roi(study, stimuli[drawing.name], Roi.still(name, "rectangle", corners))
    study.close()
    return study.path


def whole_study(path: Path) -> None:
    """From the samples on disk, with the network still to learn."""
    learned_model.cache_clear()
    study = Study(path)
    run_analysis(ANALYSIS, Selection(tuple(study.sessions)))
    study.close()


def multimatch_row(rng: np.random.Generator) -> Row:
    first, *others = rng.uniform(0.1, (800, 600, 1), (35, 40, 3))
    task, ours = (
        "MultiMatch, 34 pairs of 40 fixations",
        seconds(lambda: multimatch(first, others, (600, 800))),
    )
    if importlib.util.find_spec("multimatch_gaze") is None:
        return Row(task, ours)
    from multimatch_gaze import docomparison

    one, *rest = (np.rec.fromarrays(path.T, names="start_x,start_y,duration") for path in (first, *others))
    theirs = seconds(lambda: [docomparison(one, other, [800, 600]) for other in rest])
    return Row(task, ours, peer="multimatch-gaze", theirs=theirs)


def measure(scratch: Path) -> Iterator[Row]:
    rng = np.random.default_rng(1)
    path = papers_cohort(scratch)
    for when in ("first run, with imports", "later run"):
        task = f"Drawing study, 35 subjects × 3 images, 10,000 baselines ({when})"
        yield Row(task, seconds(lambda: whole_study(path), 1), at_most=5)
    words = "run", "drawing-study", path, "--out", scratch / "out", "--overwrite"
    yield Row("Command line: that study, tables only", command_seconds(*words, "--figures"), at_most=5)
    yield Row("Command line: that study, with every figure as SVG", command_seconds(*words), at_most=5)
    yield Row("DBN learns from 100,000 sequences", seconds(learned_model.__wrapped__), at_most=1)
    drawing, model = render(random_contours("several", rng), 3), learned_model()
    yield Row(
        "DBN traces a drawing of several objects", seconds(lambda: trace(find_lines(drawing), model, rng))
    )
    before, now = (
        cv2.resize(frame, (1920, 1080)) for frame in rng.integers(0, 256, (2, 90, 160, 3), np.uint8)
    )
    milliseconds = 1000 * seconds(lambda: itti_koch(now, before), 10)
    yield Row("Itti-Koch with motion, a 1080p frame", milliseconds, "ms", at_most=1000 / 30)
    yield multimatch_row(rng)


if __name__ == "__main__":
    main(measure)
