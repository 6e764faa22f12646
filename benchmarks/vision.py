"""Learned saliency, embedding crops and refreshing proposals. It needs `gazekin vision download`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
from harness import Row, main, seconds

from gazekin.core.data.recording import Recording
from gazekin.core.data.tier import Tier
from gazekin.core.demo import build_demo
from gazekin.core.errors import GazekinError
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.study import Study
from gazekin.core.vision import backbone, saliency, weights
from gazekin.core.vision.embeddings import Embedded, embedded
from gazekin.core.vision.proposals import Gallery

PEER = "transformers in 32 bits"


def measure(scratch: Path) -> Iterator[Row]:
    yield from _refreshing(scratch, sessions=10, fixations=300, coded=100)
    yield from _refreshing(scratch, sessions=50, fixations=1000, coded=2000)
    try:
        backbone.load()
    except GazekinError as error:
        print(error, file=sys.stderr)
        return
    yield from _with_the_backbone(scratch)


def _with_the_backbone(scratch: Path) -> Iterator[Row]:
    """The peer is the bare forward pass that a script of one's own would need."""
    import torch
    from transformers import Dinov2Model

    peer = Dinov2Model.from_pretrained(weights.require(), attn_implementation="eager")
    picture = np.random.default_rng(0).integers(0, 255, (600, 800, 3), np.uint8)
    with torch.inference_mode():
        theirs = seconds(
            lambda: peer(torch.rand(1, 3, 336, 448), output_hidden_states=True, output_attentions=True)
        )
        peer.set_attn_implementation("sdpa")
        per_crop = seconds(lambda: peer(torch.rand(16, 3, backbone.CROP_PX, backbone.CROP_PX))) / 16
    ours = seconds(lambda: saliency.learned(picture))
    yield Row("Learned saliency of an 800 × 600 picture", ours, "s", PEER, theirs, at_most=0.5)

    build_demo(scratch / "demo", small=True)
    session = Study(scratch / "demo").session("S01 kitchen")
    crops = len(embedded(session).vectors)

    def afresh() -> None:
        for file in session.study.cache_folder("embeddings").iterdir():
            file.unlink()
        embedded(session)

    yield Row("Decode, cut and embed a fixation's crop, 480p video", seconds(afresh) / crops, at_most=0.05)
    ours = seconds(lambda: backbone.load().embed([picture[:112, :112]] * 16)) / 16
    yield Row("Embed a fixation's crop", ours, "s", PEER, per_crop, at_most=0.05)


def _refreshing(scratch: Path, sessions: int, fixations: int, coded: int) -> Iterator[Row]:
    """On simulated vectors of 20 things. Our time includes writing the label and ordering the groups."""
    from sklearn.linear_model import LogisticRegression

    rng, study = np.random.default_rng(0), Study.create(scratch / f"study {sessions}")
    things, starts = rng.normal(size=(20, backbone.WIDTH)), np.arange(fixations, dtype=float)
    tier = Tier.of("fixations", starts, starts + 0.5)
    recordings = [Recording(f"S{n}", scratch / f"S{n}", "simulated", tiers=(tier,)) for n in range(sessions)]
    truth, parts = rng.integers(0, len(things), (sessions, fixations)), []
    for session, seen in zip(add_recordings(study, recordings), truth, strict=True):
        vectors = things[seen] + rng.normal(size=(fixations, backbone.WIDTH))
        parts.append(
            Embedded(session, tier, vectors / np.linalg.norm(vectors, axis=1)[:, None], [b""] * fixations)
        )
        rows = slice(coded // sessions)
        session.annotate_all(Tier.of("gaze target", starts[rows], starts[rows] + 0.5, seen[rows].astype(str)))
    gallery, rows = Gallery(parts, {}), count(fixations // 2)
    reviews = [gallery.review()]

    def label_and_refresh() -> None:
        reviews[-1].label([row := next(rows)], str(truth.flat[row]))
        reviews.append(gallery.review())
        assert reviews[-1].groups

    given = reviews[0].labels != ""

    def peer() -> None:
        fitted = LogisticRegression(C=100).fit(gallery.vectors[given], reviews[0].labels[given])
        fitted.predict_proba(gallery.vectors)

    task = f"Refresh proposals after a label, {len(gallery):,} fixations"
    yield Row(
        task, seconds(label_and_refresh), "s", "scikit-learn logistic regression", seconds(peer), at_most=0.1
    )


if __name__ == "__main__":
    main(measure)
