"""Lets any pane ask for clicks on the player's pictures, and put marks on them, without knowing the player."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from gazekin.core.store.entries import Trial, VideoEntry
from gazekin.widgets.document import Document


@dataclass(frozen=True)
class Pick:
    """A click, in the pixels of a video or of a trial's stimulus, at the session time of what was on show."""

    x: float
    y: float
    time: float
    video: VideoEntry | None = None
    trial: Trial | None = None


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    label: str = ""


class Picker(QObject):
    changed = Signal()
    """A question began or ended, or the marks changed."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.prompt = ""
        self.video_id: str | None = None
        self.marks: dict[str, Sequence[Mark]] = {}
        self.clicked: Sequence[Mark] = ()
        self._document = document
        self._done: Callable[[Pick], object] | None = None
        document.session_changed.connect(self.cancel)

    def ask(
        self,
        prompt: str,
        done: Callable[[Pick], object],
        video: VideoEntry | None = None,
        clicked: Sequence[Mark] = (),
    ) -> None:
        """The next click, on that video or on any picture, goes to `done`. Escape cancels.

        `clicked` marks the earlier points of a series while the question is open.
        """
        self.clicked = clicked
        self.prompt, self._done, self.video_id = prompt, done, video.id if video else None
        self._document.pane_wanted.emit("player")
        self.changed.emit()

    def cancel(self) -> None:
        self.prompt, self._done = "", None
        self.changed.emit()

    def answer(self, pick: Pick) -> None:
        done = self._done
        self.cancel()
        if done:
            with self._document.attempt():
                done(pick)

    def show_marks(self, video: VideoEntry, marks: Sequence[Mark]) -> None:
        """Labelled crosses on a video, until they are replaced."""
        self.marks[video.id] = marks
        self.changed.emit()


def picker_of(document: Document) -> Picker:
    return document.findChild(Picker) or Picker(document)
