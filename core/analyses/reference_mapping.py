"""Map a session's egovideo onto a picture of a flat surface, so that its gaze pools with other subjects'."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from gazekin.core.data.geometry import Lens
from gazekin.core.data.video import Video
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.progress import Progress, silent
from gazekin.core.store import files
from gazekin.core.store.entries import Stimulus, Trial, new_id
from gazekin.core.store.log import Edit
from gazekin.core.store.session import Session
from gazekin.core.store.surfaces import Surface, gaze_video, undistorted

Method = Literal["features", "markers"]

_WORKING_SIDE = {"features": 800, "markers": 1280}  # pixels; a marker must stay readable
_WIDER = 0.8  # taking out barrel distortion pushes the picture outwards, so the view is widened to keep it


def map_to_reference(
    session: Session,
    stimulus: Stimulus,
    method: Method = "features",
    *,
    span: tuple[float, float] | None = None,
    corners: tuple[float, np.ndarray] | None = None,
    progress: Progress = silent,
) -> Surface:
    """Find the stimulus in each frame, and add a trial that shows it, in place of any earlier mapping.

    With "markers", the picture must show them, unless `corners` gives a session time and where the
    picture's four corners are in that frame, clockwise from the top left.
    """
    import cv2

    from gazekin.core.methods import surface

    source = gaze_video(session)
    if source is None:
        raise MissingData(f"{session.name} has no egovideo to map.")
    video = session.video(source)
    start, end = span or (-np.inf, np.inf)
    numbers = np.flatnonzero((video.ends > start) & (video.times < end))
    if not len(numbers):
        raise MissingData(f"{session.name} has no video frames in the selected time.")
    lens = _scaled(session.lens, video.size)
    reference = cv2.cvtColor(session.study.picture(stimulus), cv2.COLOR_RGB2GRAY)
    size = stimulus.width, stimulus.height
    with video.copy() as own:
        read, to_working = _straightened(own, lens, _WORKING_SIDE[method])

        def frames() -> Iterator[np.ndarray]:
            for count, number in enumerate(numbers):
                progress(count / len(numbers), f"Finding {stimulus.name} in {session.name}")
                yield read(int(number))

        if method == "features":
            try:
                found = surface.locate_by_features(frames(), reference)
            except surface.NoFeatures as error:
                problem = f"{stimulus.name} has too little detail to be recognised. Map it by markers."
                raise GazekinError(problem) from error
        else:
            if corners is None:
                layout = surface.find_markers(reference)
            else:
                clicked = surface.apply(to_working, undistorted(lens, np.asarray(corners[1], float)))
                layout = surface.find_markers(read(_frame_at(video, corners[0])))
                layout = layout.moved(surface.from_corners(clicked, size))
            if not layout.corners:
                raise GazekinError(
                    "No ArUco or AprilTag markers were found. Use a picture that shows them, or click the "
                    "surface's corners in a sharp frame that does."
                )
            found = surface.locate_by_markers(frames(), layout, size)
    if not np.isfinite(found).any():
        raise MissingData(f"{stimulus.name} was not found in the video of {session.name}. Nothing changed.")
    return _store(session, stimulus, method, lens, numbers, found @ to_working)


def _frame_at(video: Video, time: float) -> int:
    if (number := video.index_at(time)) is None:
        raise GazekinError("The corners must be clicked on a frame of the video.")
    return number


def _scaled(lens: Lens | None, size: tuple[int, int]) -> Lens | None:
    """A lens for a video that may have been resized since it was calibrated."""
    if lens is None:
        return None
    x, y = size[0] / lens.width_px, size[1] / lens.height_px
    inner = lens.fx * x, lens.fy * y, lens.cx * x, lens.cy * y
    return Lens(*size, *inner, lens.distortion, lens.model)


def _straightened(
    video: Video, lens: Lens | None, side: int
) -> tuple[Callable[[int], np.ndarray], np.ndarray]:
    """A reader of small, grey, undistorted frames, and the homography to them from undistorted pixels."""
    import cv2

    from gazekin.core.methods import surface

    scale = min(1, side / max(video.size))
    width, height = round(video.size[0] * scale), round(video.size[1] * scale)
    shrink = surface.scaling(width / video.size[0])
    if lens is None or not (any(lens.distortion) or lens.model == "fisheye"):
        return lambda number: video.frame(number, (width, height), "gray"), shrink
    widened = replace(lens, fx=lens.fx * _WIDER, fy=lens.fy * _WIDER).matrix
    to_working = shrink @ widened @ np.linalg.inv(lens.matrix)
    make = cv2.fisheye.initUndistortRectifyMap if lens.model == "fisheye" else cv2.initUndistortRectifyMap
    coefficients = np.array(lens.distortion or (0.0,) * 4)
    maps = make(
        shrink @ lens.matrix, coefficients, np.eye(3), shrink @ widened, (width, height), cv2.CV_16SC2
    )

    def read(number: int) -> np.ndarray:
        return cv2.remap(video.frame(number, (width, height), "gray"), maps[0], maps[1], cv2.INTER_LINEAR)

    return read, to_working


def _px_per_deg(homographies: np.ndarray, lens: Lens, stimulus: Stimulus) -> float:
    """At the picture's middle: the median over frames."""
    from gazekin.core.methods.surface import apply

    places = np.linalg.inv(homographies[np.isfinite(homographies[:, 0, 0])])
    pinhole = replace(lens, distortion=(), model="radial")
    middle = np.tile([stimulus.width / 2, stimulus.height / 2], (len(places), 1))
    here, right, below = (pinhole.to_directions(apply(places, middle + step)) for step in np.eye(3, 2, -1))
    solid_angle = np.linalg.norm(np.cross(right - here, below - here), axis=1)
    return float(np.radians(1) / np.sqrt(np.nanmedian(solid_angle)))


def _store(
    session: Session,
    stimulus: Stimulus,
    method: str,
    lens: Lens | None,
    numbers: np.ndarray,
    found: np.ndarray,
) -> Surface:
    study, source = session.study, gaze_video(session)
    assert source is not None
    video = session.video(source)
    start, end = (
        session.clock_of(source).to_device((video.times[numbers[0]], video.ends[numbers[-1]])).tolist()
    )
    box = (0.0, 0.0, float(stimulus.width), float(stimulus.height))
    trial = Trial(
        session=session.id, parent=source.parent, start=start, end=end, stimulus=stimulus.id, box=box
    )
    surface = Surface(
        session=session.id,
        parent=trial.id,
        video=source.id,
        method=method,
        file=files.write_arrays(study.path, {"surface": {"homographies": found}}),
        first_frame=int(numbers[0]),
        mapped_share=float(np.isfinite(found[:, 0, 0]).mean()),
        lens=lens,
        px_per_deg=_px_per_deg(found, lens, stimulus) if lens else None,
    )
    with study.edit(f"Map gaze onto {stimulus.name}") as edit:
        _make_way(session, edit, trial)
        edit.add([trial, surface])
    return surface


def _make_way(session: Session, edit: Edit, new: Trial) -> None:
    """Cut a trial's time out of earlier mappings onto its stimulus, so that no gaze counts twice."""
    surfaces = {surface.parent: surface for surface in session.entries(Surface)}
    for old in session.entries(Trial):
        if (
            old.id in surfaces
            and old.stimulus == new.stimulus
            and old.start < new.end
            and old.end > new.start
        ):
            edit.remove(old.id)
            for start, end in ((old.start, new.start), (new.end, old.end)):
                if start < end:
                    rest = replace(old, id=new_id(), start=start, end=end)
                    edit.add([rest, replace(surfaces[old.id], id=new_id(), parent=rest.id)])
