"""What the sample export of SMI's glasses has beyond that of a screen tracker."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from gazekin.core.data.geometry import Lens, Screen
from gazekin.core.data.stream import Stream
from gazekin.core.formats.base import bare_name
from gazekin.core.formats.draft import Draft
from gazekin.core.formats.text import TextTable
from gazekin.core.formats.timestamps import Timing
from gazekin.core.formats.wearable import lenses, parts

VIDEO_SUFFIXES = (".avi", ".wmv", ".mp4", ".mkv")
FIELD_OF_VIEW_DEG = 60
FIT_TOLERANCE_DEG = 1.5
"""Some versions round the gaze vectors to two decimals, and the eyes do not sit at the camera."""


def fill(
    draft: Draft,
    samples: TextTable,
    timing: Timing,
    picture: Screen,
    streams: Sequence[Stream],
    stimulus: str,
) -> None:
    """Add the eye rays, the lens that they imply, and the video if it lies beside the export."""
    columns = [f"{eye} {name} {axis}" for eye in "LR" for name in ("EPOS", "GVEC") for axis in "XYZ"]
    if all(column in samples for column in columns):
        # The glasses' axes are x left, y up and z forward. A lost eye is all zeros.
        eyes = samples.matrix(*columns).reshape(-1, 2, 2, 3) * (-1, -1, 1)
        eyes[~eyes[:, :, 1].any(axis=2)] = np.nan
        parts.add_eye_rays(draft, timing, eyes[:, :, 0], eyes[:, :, 1])
    rays, pixels = (
        draft.find("eye rays"),
        next((each.values for each in streams if each.name == "gaze"), None),
    )
    if pixels is not None:
        nominal = Lens.pinhole(int(picture.width_px), int(picture.height_px), FIELD_OF_VIEW_DEG)
        directions = rays.values[:, 3:6] + rays.values[:, 9:] if rays else None
        lenses.stand_in(draft, nominal, pixels, directions, FIT_TOLERANCE_DEG)
    names = (bare_name(draft.source), PureWindowsPath(stimulus).stem)
    videos = (draft.source.with_name(name + suffix) for name in names if name for suffix in VIDEO_SUFFIXES)
    with draft.optional("scene video"):
        if (video := next(filter(Path.is_file, videos), None)) and "Frame" in samples:
            _add_video(draft, video, timing, samples.texts("Frame")[timing.order])


def _add_video(draft: Draft, path: Path, timing: Timing, counters: np.ndarray) -> None:
    """A frame is given by its number, or as hours, minutes, seconds and frames."""
    from gazekin.core.data.video import Video

    video = Video(path)
    fields = np.array([(["0"] * 3 + (text or "-1").split(":"))[-4:] for text in counters], float)
    frames = np.round(fields[:, :3] @ (3600, 60, 1) * video.rate) + fields[:, 3]
    if frames.max() >= len(video):  # a video exported with the samples starts where they do
        frames -= frames[np.argmax(frames >= 0)]
    draft.videos.append(parts.numbered_video(path, video.times, timing.times, frames))
    draft.warnings.append(f"{path.name} is placed by the Frame column, which can be a few frames off.")
