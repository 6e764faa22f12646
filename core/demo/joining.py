"""What an experimenter would do after a take: join the clocks, and calibrate the glasses, gloves and camera."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gazekin.core.alignment.edits import synchronise
from gazekin.core.analyses.calibration import checkpoints, gloves, mount, scene_camera
from gazekin.core.coding.scheme import add_label, add_tier
from gazekin.core.data.roi import Roi
from gazekin.core.demo.devices import LOOKED_AT, SUB_TASK, TASK, Logged
from gazekin.core.demo.drawings import Drawing
from gazekin.core.demo.sketching import DRAWN
from gazekin.core.demo.take import EGO_LENS, SCENE_LENS, Take
from gazekin.core.errors import GazekinError
from gazekin.core.store.calibration import KnownPoint
from gazekin.core.store.rois import add_roi
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study

CLICK_ERROR_PX = 0.6
ROI_MARGIN_PX = 30


def join(session: Session, take: Take, logs: dict[str, Logged], random: np.random.Generator) -> None:
    for name, log in logs.items():
        if name != "glasses":
            (outcome,) = synchronise(session, "sound" if log.recording.videos else "markers", name, "glasses")
            if outcome.failed:
                raise GazekinError(f"The demo's {name} could not be synchronised: {outcome.text}")
    mount.set_mount(session, mount.fit_mount(session))
    for glove in gloves.gloves_of(session):
        if truth := logs[f"{glove.side} glove"].glove:
            gloves.save_glove(session, glove.tuned(*truth))
    for start, end in take.plan.checkpoints:
        if end < take.sight.times[-1]:
            seen = (take.sight.times >= start) & (take.sight.times < end)
            x, y = np.median(EGO_LENS.to_pixels(take.sight.angles[seen]), axis=0)
            checkpoints.add_checkpoint(session, start, end, (x, y))
    for video in session.video_entries.values():
        if video.role == "scene":
            scene_camera.set_points(session, video, _clicked(take, random))


def mark_objects(study: Study, drawings: Sequence[Drawing]) -> None:
    """An ROI round each object of the line drawings."""
    stimuli = {stimulus.name: stimulus for stimulus in study.stimuli.values()}
    for drawing in drawings:
        for name, contour in drawing.contours.items():
            corners = np.array([contour.min(axis=0) - ROI_MARGIN_PX, contour.max(axis=0) + ROI_MARGIN_PX])
            add_roi(study, stimuli[drawing.name], Roi.still(name, "rectangle", corners.round()))


def write_scheme(study: Study) -> None:
    """A colour for every label that the sessions use, and a key for each task."""
    for tier in (TASK, SUB_TASK, LOOKED_AT, DRAWN):
        add_tier(study, tier, within=TASK if tier == SUB_TASK else "")
        used = [session.tiers[tier].labels for session in study.sessions if tier in session.tiers]
        for label in dict.fromkeys(np.concatenate(used)):
            add_label(study, tier, label, key=None if tier == TASK else "")


def _clicked(take: Take, random: np.random.Generator) -> list[KnownPoint]:
    """Things that the scene camera sees, each clicked a little off."""
    rotation, position = take.scene_camera
    things = take.room.things[2:]
    places = np.array([thing.focus for thing in things])
    pixels = SCENE_LENS.project((places - position) @ rotation) + random.normal(
        0, CLICK_ERROR_PX, (len(things), 2)
    )
    seen = np.flatnonzero(((pixels > 0) & (pixels < SCENE_LENS.size)).all(axis=1))[:8]
    return [
        KnownPoint(things[n].name, tuple(pixels[n].round(1).tolist()), tuple(places[n].round(3).tolist()))
        for n in seen
    ]
