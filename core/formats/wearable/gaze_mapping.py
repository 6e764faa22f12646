"""The common form into which mobileGazeMapping converts the recordings of any glasses."""

from __future__ import annotations

import numpy as np

from gazekin.core.formats.base import Candidate
from gazekin.core.formats.draft import Draft, declare
from gazekin.core.formats.wearable import parts
from gazekin.core.formats.wearable.pupil_capture import MIN_CONFIDENCE

MAIN = "gazeData_world.tsv"
PLACE = ("norm_pos_x", "norm_pos_y")


def recognises(candidate: Candidate) -> bool:
    return parts.holds_table(candidate, MAIN, "frame_idx", "timestamp", "confidence", *PLACE)


def fill(draft: Draft) -> None:
    from gazekin.core.data.video import Video

    folder, draft.per_second = parts.folder_of(draft.source), 1000
    whole = parts.is_main(draft.source, MAIN)
    table = parts.table_at(
        draft, parts.beside(folder, MAIN) if draft.source.is_dir() else draft.source, PLACE[0]
    )
    timing, fractions = draft.timing(table.numbers("timestamp"), "gaze"), table.matrix(*PLACE)
    fractions[table.numbers("confidence") < MIN_CONFIDENCE] = np.nan
    size = parts.video_size(draft, folder / "worldCamera.mp4") if whole else None
    parts.add_gaze_fractions(draft, timing, fractions, size)
    with draft.optional("scene video"):
        if size and len(table):
            path, frames = folder / "worldCamera.mp4", table.numbers("frame_idx")[timing.order]
            draft.videos.append(parts.numbered_video(path, Video(path).times, timing.times, frames))


FORMAT = declare("mobileGazeMapping", recognises, fill)
