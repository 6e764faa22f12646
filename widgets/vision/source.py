"""Keeps a study's gallery and proposals up to date, off the main thread."""

from __future__ import annotations

from typing import Literal

from PySide6.QtCore import QObject, Signal

from gazekin.core.errors import GazekinError
from gazekin.core.progress import Progress
from gazekin.core.store.log import Change
from gazekin.core.vision import weights
from gazekin.core.vision.embeddings import NotEmbedded
from gazekin.core.vision.proposals import Gallery, Review, gallery_of
from gazekin.widgets.annotation.coding import only_coding
from gazekin.widgets.document import Document

State = Literal["looking", "no model", "not embedded", "embedding", "problem", "ready"]
_LEAVE_CROPS_ALONE = {"result", "roi", "subject"}


class ProposalSource(QObject):
    """Nothing slow starts by itself: embedding waits for `embed`, and the network is never used."""

    changed = Signal()

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self._document = document
        self.state: State = "looking"
        self.problem = ""
        self.gallery: Gallery | None = None
        self.review: Review | None = None
        self.settled = False
        """Whether `review` takes in every label that has been given."""
        self._stale, self._started, self._tier = True, False, ""
        document.study_changed.connect(self.start_over)
        document.edited.connect(self._on_edit)

    def start_over(self) -> None:
        self._stale, self._started, self.gallery = True, False, None
        self._document.jobs.cancel((self, "gallery"))
        self._set("looking")

    def refresh(self, tier: str) -> None:
        self._tier = tier
        if self._stale and self.state != "embedding":
            self._gather(wait=False)
        elif gallery := self.gallery:

            def work(progress: Progress) -> Review:
                review = gallery.review(tier)
                _ = review.groups
                return review

            self.settled = False
            self._document.jobs.start(
                "Proposing", work, self._take, failed=self._fail, key=(self, "review"), quiet=True
            )

    def embed(self) -> None:
        """From now on, crops that an edit moves or an import brings are embedded too, until that is cancelled."""
        self._started = True
        self._gather(wait=True)
        self._set("embedding")

    def _gather(self, wait: bool) -> None:
        self._stale, self.settled = False, False
        sessions = self._document.study.sessions

        def work(progress: Progress) -> Gallery | State:
            try:
                return gallery_of(sessions, wait, progress)
            except NotEmbedded:
                return "not embedded" if weights.find() else "no model"

        def done(found: Gallery | State) -> None:
            if isinstance(found, Gallery):
                self.gallery = found
                self.state = "looking" if self.state == "embedding" else self.state
                self.refresh(self._tier)
            elif self._started and found == "not embedded":
                self.embed()
            else:
                self._set(found)

        def ended() -> None:
            replaced = any(job.key == (self, "gallery") for job in self._document.jobs.running)
            if self.state == "embedding" and not replaced:  # it was cancelled
                self._started = False
                self._set("not embedded")

        self._document.jobs.cancel((self, "review"))
        self._document.jobs.start(
            "Embedding fixations",
            work,
            done,
            failed=self._fail,
            ended=ended,
            key=(self, "gallery"),
            quiet=not wait,
        )
        self.gallery = None

    def _take(self, review: Review) -> None:
        self.settled = True
        self._set("ready", review)

    def _fail(self, error: GazekinError) -> None:
        self.problem = str(error)
        self._set("problem")

    def _set(self, state: State, review: Review | None = None) -> None:
        self._document.jobs.cancel((self, "review"))
        self.state, self.review = state, review
        self.changed.emit()

    def _on_edit(self, change: Change) -> None:
        others = frozenset(place for place in change.places if place[0] not in _LEAVE_CROPS_ALONE)
        self._stale |= not only_coding(Change(others))
