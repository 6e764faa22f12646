"""The timeline and edits with 100,000 annotations, fixation coding, and reading other tools' files."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from harness import Row, main, seconds

if not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtWidgets import QApplication

from gazekin.core.coding import edits, scheme
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.data.recording import Recording, VideoSource
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.formats.annotations import ELAN, TEXTGRID
from gazekin.core.formats.annotations.sheet import Sheet
from gazekin.core.methods.agreement import by_time, cohens_kappa
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.study import Study
from gazekin.widgets import theme
from gazekin.widgets.annotation.fixations_pane import FixationsPane
from gazekin.widgets.document import Document
from gazekin.widgets.timeline.pane import TimelinePane

HOUR_S = 3600
LABELS = ["reach", "grasp", "pour", "stir", "put down"]
random = np.random.default_rng(0)


def tier(count: int) -> Tier:
    edges = np.sort(random.choice(HOUR_S * 1000, 2 * count, replace=False)) / 1000
    return Tier.of("task", edges[::2], edges[1::2], random.choice(LABELS, count))


def median_ms(
    action: Callable[[int], object], count: int, between: Callable[[], object] = lambda: None
) -> float:
    """Each time, until the screen has been painted."""
    taken = []
    for number in range(count):
        started = time.perf_counter()
        action(number)
        QApplication.processEvents()
        taken.append(time.perf_counter() - started)
        between()
    return 1000 * statistics.median(taken)


def timeline(scratch: Path) -> Iterator[Row]:
    times = np.arange(HOUR_S * 200) / 200
    places = random.uniform(-15, 15, (HOUR_S * 3, 2))[(times * 3).astype(int)] + random.normal(
        0, 0.05, (len(times), 2)
    )
    gaze = Stream("gaze", "gaze", times, places, ("x", "y"), ("deg", "deg"))
    study = Study.create(scratch / "long")
    (session,) = add_recordings(study, [Recording("hour", scratch, "simulated", (gaze,))])
    session.annotate_all(tier(100_000))
    scheme.adopt_labels_in_use(study)
    document = Document(study)
    pane = TimelinePane(document)
    pane.resize(1366, 260)
    pane.show()
    document.jobs.wait()
    for view_s in (1800, 60, 5):
        pane.canvas.set_view(0, view_s)
        pan = median_ms(lambda _, step=view_s / 100: pane.canvas.pan(step), 60)
        yield Row(f"Pan {view_s} s of a timeline with 100,000 annotations", pan, "ms", at_most=1000 / 60)
    ids = session.tiers["task"].ids
    add = median_ms(lambda n: edits.create(session, "task", 3 + n / 10, 3.05 + n / 10, "pour"), 40)
    yield Row("Add one of them, saved and painted", add, "ms", at_most=16)
    move = median_ms(lambda n: edits.move(session, ids[5000 + 100 * n], 0.001), 40)
    yield Row("Move one of them, saved and painted", move, "ms", at_most=16)
    yield Row("Undo that", median_ms(lambda _: study.history.undo(), 40), "ms", at_most=16)
    document.close()
    pane.close()


def fixation_coding(scratch: Path) -> Iterator[Row]:
    texture = np.kron(random.integers(0, 255, (54, 140, 3), np.uint8), np.ones((20, 20, 1), np.uint8))
    with VideoWriter(scratch / "ego.mp4", (1920, 1080), 30) as writer:
        for frame in range(200):
            writer.write(np.ascontiguousarray(texture[:, 4 * frame :][:, :1920]))
    starts = np.arange(22) * 0.3
    fixations = Tier.of("fixations", starts, starts + 0.25, xy=random.uniform(200, 900, (22, 2)))
    video = VideoSource("ego", "ego", (scratch / "ego.mp4",))
    study = Study.create(scratch / "video")
    add_recordings(study, [Recording("clip", scratch, "simulated", videos=(video,), tiers=(fixations,))])
    document = Document(study)
    pane = FixationsPane(document)
    pane.show()
    document.jobs.wait()

    def label(_: int) -> None:
        pane.apply("cup")
        while pane.large.index not in pane.loader.images:
            QApplication.processEvents()

    taken = median_ms(label, 20, between=lambda: time.sleep(0.25))
    yield Row("Label a fixation and show the next, 1080p, four keys a second", taken, "ms", at_most=50)
    document.close()
    pane.close()


def files_and_agreement(scratch: Path) -> Iterator[Row]:
    import pympi
    from praatio import textgrid
    from sklearn.metrics import cohen_kappa_score

    first, second = tier(20_000), tier(20_000)
    eaf, grid = scratch / "a.eaf", scratch / "a.TextGrid"
    for path, format in ((eaf, ELAN), (grid, TEXTGRID)):
        path.write_bytes(format.write(Sheet("a", (first,))))
    theirs = seconds(lambda: pympi.Eaf(str(eaf)).get_annotation_data_for_tier("task"))
    yield Row("Read 20,000 annotations from ELAN", seconds(lambda: ELAN.read(eaf)), "s", "pympi", theirs)
    theirs = seconds(lambda: textgrid.openTextgrid(str(grid), includeEmptyIntervals=False))
    yield Row("Read 20,000 from a TextGrid", seconds(lambda: TEXTGRID.read(grid)), "s", "praatio", theirs)

    def exact() -> float:
        pairs = by_time(first, second, IntervalSet.of([(0, HOUR_S)]))
        return cohens_kappa(pairs.confusion(pairs.ends - pairs.starts)[1]).kappa

    moments = (np.arange(HOUR_S * 1000) + 0.5) / 1000
    grids = [
        sum((n + 1) * t.intervals(label).contains(moments) for n, label in enumerate(LABELS))
        for t in (first, second)
    ]
    theirs = seconds(lambda: cohen_kappa_score(*grids), 1)
    yield Row("Kappa of an hour, to the millisecond", seconds(exact), "s", "scikit-learn", theirs)


def measure(scratch: Path) -> Iterator[Row]:
    application = QApplication([])
    theme.apply("dark")
    yield from timeline(scratch)
    yield from fixation_coding(scratch)
    yield from files_and_agreement(scratch)
    application.quit()


if __name__ == "__main__":
    main(measure)
