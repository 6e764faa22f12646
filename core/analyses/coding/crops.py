"""What was looked at in a fixation: a square of the egovideo or the stimulus, around the gaze point."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from gazekin.core.analyses.coding.looks import positions_px
from gazekin.core.analyses.fixations import Events
from gazekin.core.errors import MissingData
from gazekin.core.store.rois import video_px_per_deg
from gazekin.core.store.session import Session
from gazekin.core.store.surfaces import gaze_video, on_stimulus, stimulus_px_per_deg, surface_of

FIELD_DEG = 16.0
_USUAL_WIDTH_DEG = {"video": 90.0, "picture": 35.0}
"""Only for sizing a crop where the lens or the screen is unknown."""


class Crops:
    """Cuts the crops of a session's fixations. It has its own decoder, and is quickest in order of time."""

    def __init__(self, session: Session, fixations: Events, field_deg: float = FIELD_DEG) -> None:
        self.session, self.fixations, self.field_deg = session, fixations, field_deg
        self._times, self._xy = fixations.middles, positions_px(session, fixations)
        self._entry = gaze_video(session)
        self._video = session.video(self._entry).copy(cache_bytes=0) if self._entry else None
        self._picture = lru_cache(maxsize=2)(lambda key: session.study.picture(session.study.stimuli[key]))
        if self._video is None and not any(session.study.stimuli[t.stimulus].file for t in session.trials):
            raise MissingData(
                "This session has no egovideo and no stimulus picture to show its fixations on."
            )

    def __len__(self) -> int:
        return len(self.fixations)

    def crop(self, index: int, size: int = 224) -> np.ndarray | None:
        """RGB bytes, centred on the gaze and grey beyond the picture. None where nothing was filmed or shown."""
        session, time, xy = self.session, float(self._times[index]), self._xy[index]
        trial = session.trial_at(time)
        if trial and session.study.stimuli[trial.stimulus].file and not surface_of(session, trial):
            picture, xy = self._picture(trial.stimulus), on_stimulus(session, trial, np.array([time]), xy)[0]
            px_per_deg = stimulus_px_per_deg(session, trial) or picture.shape[1] / _USUAL_WIDTH_DEG["picture"]
        elif self._video and self._entry and (frame := self._video.index_at(time)) is not None:
            picture = self._video.frame(frame)
            px_per_deg = (
                video_px_per_deg(session, self._entry) or picture.shape[1] / _USUAL_WIDTH_DEG["video"]
            )
        else:
            return None
        return square(picture, xy, self.field_deg * px_per_deg, size) if np.isfinite(xy).all() else None

    def close(self) -> None:
        if self._video:
            self._video.close()


def square(picture: np.ndarray, centre: np.ndarray, side_px: float, size: int) -> np.ndarray:
    """The square of a picture around a point, scaled to `size` pixels."""
    import cv2

    side = max(round(side_px), 2)
    left, top = (round(value - side / 2) for value in centre.tolist())
    cut = np.full((side, side, 3), 128, np.uint8)
    inside = picture[max(top, 0) : max(top + side, 0), max(left, 0) : max(left + side, 0)]
    if inside.size:
        cut[max(-top, 0) :, max(-left, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    return cv2.resize(cut, (size, size), interpolation=cv2.INTER_AREA if side > size else cv2.INTER_LINEAR)
