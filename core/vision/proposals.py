"""A study's fixations as one gallery, in which a person's labels propose the rest."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gazekin.core.analyses.fixations import has_events
from gazekin.core.coding.fixation_labels import GAZE_TARGET, label_fixations, labels_of
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.methods.proposals import gathered, groups_by_likeness, most_alike, most_varied, propose
from gazekin.core.progress import Progress, portion, silent
from gazekin.core.store.session import Session
from gazekin.core.vision import kept
from gazekin.core.vision.embeddings import Embedded, NotEmbedded, embedded, has_pictures
from gazekin.core.vision.weights import Unavailable

GROUP_SIZE = 15
"""As many crops as can be checked at a glance."""
PAGE = 60
"""As many as are worth scrolling through."""

Coded = tuple[np.ndarray, int, int]
"""A session's label for each fixation, how many proposals were checked, and how many of those were right."""


class Gallery:
    """The embedded fixations of some sessions. A row is a fixation; each session's rows lie together."""

    def __init__(self, parts: Sequence[Embedded], left_out: Mapping[str, str]) -> None:
        self.parts, self.left_out = list(parts), left_out
        self.study = parts[0].session.study
        self.bounds = np.cumsum([0, *(len(part.fixations) for part in parts)])
        self.vectors = np.concatenate([part.vectors for part in parts], dtype=np.float32)
        self.pictures = [picture for part in parts for picture in part.pictures]
        self.times = np.concatenate([(part.fixations.starts + part.fixations.ends) / 2 for part in parts])
        self.likeness_groups = groups_by_likeness(self.vectors, GROUP_SIZE)
        self._reading, self._asked, self._tick = threading.Lock(), ("", ""), 0
        self._known: dict[str, Coded] = {}

    def __len__(self) -> int:
        return len(self.vectors)

    def session_at(self, row: int) -> Session:
        return self.parts[int(np.searchsorted(self.bounds, row, "right")) - 1].session

    def row_at(self, session: Session | None, time: float) -> int | None:
        """The fixation at a moment, or else the last one before it."""
        for part, first in zip(self.parts, self.bounds.tolist(), strict=False):
            if part.session == session:
                return first + max(int(np.searchsorted(part.fixations.starts, time + 1e-6)) - 1, 0)
        return None

    def like(self, row: int, count: int = PAGE) -> tuple[np.ndarray, np.ndarray]:
        """The fixations of any session that look most like one, itself first, with their likeness (up to 1)."""
        return most_alike(self.vectors, row, count)

    def by_session(self, rows: np.ndarray) -> Iterator[tuple[Embedded, np.ndarray, np.ndarray]]:
        """Each session with its share of the rows, numbered as in the gallery and as in the session."""
        rows = np.unique(rows)
        shares = np.split(rows, np.searchsorted(rows, self.bounds[1:-1]))
        for part, first, own in zip(self.parts, self.bounds, shares, strict=False):
            yield part, own, own - first

    def review(self, tier: str = GAZE_TARGET) -> Review:
        """The coder's labels as they stand, and the proposals that follow from them."""
        labels, checked, right = zip(*self._coded(tier), strict=True)
        coded = np.concatenate(labels)
        proposed = propose(self.vectors, coded)
        return Review(
            self,
            tier,
            coded,
            proposed.labels,
            proposed.classes,
            proposed.confidences,
            sum(checked),
            sum(right),
        )

    def _coded(self, tier: str) -> list[Coded]:
        """Only the sessions that were edited since the last call are read again."""
        study = self.study
        study.keep_current()
        with self._reading:
            asked, tick = (tier, study.coder), study.memo.tick
            steps = study.steps_since(self._tick) if asked == self._asked else None
            edited = {row.session for step in steps or () for row in step if row}
            for part in self.parts:
                if steps is None or part.session.id in edited:
                    self._known[part.session.id] = _coded(part, tier)
            self._asked, self._tick = asked, tick
            return list(self._known.values())


def _coded(part: Embedded, tier: str) -> Coded:
    labels, checks = labels_of(part.session, tier, part.fixations), kept.checks_of(part.session, tier)
    given = labels_of(part.session, tier, checks)
    return labels, int(np.sum(given != "")), int(np.sum(given == checks.labels))


def gallery_of(sessions: Sequence[Session], wait: bool = True, progress: Progress = silent) -> Gallery:
    """Embeds whatever the cache lacks or, without `wait`, raises NotEmbedded. A damaged session is left out."""
    usable = [session for session in sessions if has_events(session) and has_pictures(session)]
    parts, left_out = [], {}
    for number, session in enumerate(usable):
        stage = portion(progress, number / len(usable), (number + 1) / len(usable))
        stage(0, session.name)
        try:
            parts.append(embedded(session, wait, stage))
        except (NotEmbedded, Unavailable):
            raise
        except GazekinError as error:
            left_out[session.name] = str(error)
    if parts := [part for part in parts if len(part.fixations)]:
        return Gallery(parts, left_out)
    remedy = "Import a recording with gaze, and an egovideo or a picture, to have labels proposed."
    raise MissingData(next(iter(left_out.values()), remedy))


@dataclass(frozen=True, eq=False)
class Review:
    """For each row of a gallery, the person's label or else the model's. Of `checked` proposals, `right` were."""

    gallery: Gallery
    tier: str
    labels: np.ndarray
    proposed: np.ndarray
    classes: np.ndarray
    confidences: np.ndarray
    checked: int
    right: int

    @cached_property
    def uncoded(self) -> np.ndarray:
        return np.flatnonzero(self.labels == "")

    @property
    def has_proposals(self) -> bool:
        return bool(np.isfinite(self.confidences).any())

    @cached_property
    def least_certain(self) -> np.ndarray:
        """The uncoded rows. Until there are proposals, the first are unlike each other and unlike those coded."""
        uncoded, gallery = self.uncoded, self.gallery
        if self.has_proposals:
            return uncoded[np.argsort(self.confidences[uncoded], kind="stable")]
        firsts = np.unique(gallery.likeness_groups[uncoded], return_index=True)[1]
        known = gallery.vectors[np.flatnonzero(self.labels != "")[:PAGE]]
        varied = firsts[most_varied(gallery.vectors[uncoded[firsts]], known, PAGE)]
        return np.r_[uncoded[varied], np.delete(uncoded, varied)]

    @cached_property
    def groups(self) -> list[np.ndarray]:
        """Uncoded rows that look alike and share a proposal. The least certain group is first, as is its row."""
        rows = self.least_certain
        keys = self.gallery.likeness_groups[rows] + len(self.gallery) * self.classes[rows]
        return gathered(rows, keys)

    def group_of(self, rows: Sequence[int], otherwise: int) -> int:
        """The number of the group that has the first of these rows that is still uncoded."""
        row = next((row for row in rows if not self.labels[row]), None)
        return otherwise if row is None else next(n for n, group in enumerate(self.groups) if row in group)

    def label(self, rows: Sequence[int] | np.ndarray, label: str) -> None:
        """Give fixations a label, or none, in one edit. Where the model had proposed one, that is a check."""
        what = "a fixation" if len(rows) == 1 else f"{len(rows)} fixations"
        with self.gallery.study.edit(f"Label {what} as {label}" if label else f"Clear the label of {what}"):
            for part, own, local in self.gallery.by_session(np.asarray(rows, int)):
                if len(own):
                    label_fixations(part.session, self.tier, part.fixations.rows(local), label)
                if label and len(checks := own[self.proposed[own] != ""]):
                    kept.note_checks(
                        part.session, self.tier, self.gallery.times[checks], self.proposed[checks]
                    )

    def accept(self, rows: Sequence[int] | np.ndarray) -> None:
        """Make the model's labels for these fixations the person's own, in one edit."""
        chosen = np.asarray(rows, int)
        if not len(chosen := chosen[self.proposed[chosen] != ""]):
            raise GazekinError("None of the selected fixations has a proposal to accept.")
        title = "Accept a proposal" if len(chosen) == 1 else f"Accept {len(chosen)} proposals"
        with self.gallery.study.edit(title):
            for label in dict.fromkeys(self.proposed[chosen]):
                self.label(chosen[self.proposed[chosen] == label], label)

    def keep(self) -> int:
        """Store the open proposals, as the model's, for exports. Returns how many there are."""
        if not len(rows := np.flatnonzero(self.proposed != "")):
            raise GazekinError(
                f'There is nothing to propose on "{self.tier}". It takes uncoded fixations, and two different labels.'
            )
        with self.gallery.study.edit("Keep the model's proposals"):
            for part, own, local in self.gallery.by_session(rows):
                proposed = replace(part.fixations.rows(local), name=self.tier, labels=self.proposed[own])
                kept.keep_proposals(part.session, proposed, self.confidences[own])
        return len(rows)
