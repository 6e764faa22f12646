"""Which overlays go over a video or a stimulus. The player and exported clips share these."""

from __future__ import annotations

from collections.abc import Collection

from gazekin.core.analyses.fixations import Events
from gazekin.core.analyses.gaze_view import GazeView
from gazekin.core.data.stream import Stream
from gazekin.core.store.entries import Trial, VideoEntry
from gazekin.core.store.rois import rois_on, trial_rois, video_px_per_deg
from gazekin.core.store.session import Session
from gazekin.core.store.surfaces import gaze_video, stimulus_px_per_deg
from gazekin.widgets.player import overlays
from gazekin.widgets.player.canvas import Canvas, Overlay

LAYERS = {
    "cursor": "Gaze cursor",
    "trail": "Gaze trail",
    "fixations": "Fixations and scanpath",
    "replay": "Replay the scanpath while paused too",
    "heat": "Heat map",
    "saliency": "Saliency (Itti-Koch)",
    "learned": "Saliency (learned)",
    "learned-own": "Saliency (your own fit)",
    "predicted": "Predicted gaze",
    "rois": "ROIs and mapped surfaces",
    "skeleton": "Skeleton on the scene video",
}
SALIENCY_LAYERS = {"saliency": "itti-koch", "learned": "learned", "learned-own": "learned-own"}
"""The model that each of them draws."""
DEFAULT_LAYERS = frozenset(LAYERS) - {"replay", *SALIENCY_LAYERS}


def gaze_overlays(view: GazeView, layers: Collection[str], predicted: Stream | None = None) -> list[Overlay]:
    made = []
    if "predicted" in layers and predicted:
        made.append(overlays.prediction(view, predicted))
    if "trail" in layers:
        made.append(overlays.trail(view))
    if "fixations" in layers and view.trial is None:
        made.append(overlays.recent_fixations(view.scanpath()))
    if "cursor" in layers:
        made.append(overlays.cursor(view))
    return made


def video_overlays(
    session: Session,
    video: VideoEntry,
    layers: Collection[str] = DEFAULT_LAYERS,
    events: Events | None = None,
    predicted: Stream | None = None,
) -> list[Overlay]:
    """To be drawn at the time of the frame on show. Saliency needs the frame's pixels: see `heat`."""
    made = []
    has_gaze = video == gaze_video(session)
    if "skeleton" in layers and not has_gaze:
        made.append(_skeleton(session, video, predicted if "predicted" in layers else None))
    if "rois" in layers:
        shapes = [entry.roi for entry in rois_on(session.study, video)]
        made.append(overlays.rois(shapes, video_px_per_deg(session, video), session.clock_of(video)))
        made += [overlays.surfaces(session, video)] if has_gaze else []
    return made + (gaze_overlays(GazeView(session, events), layers, predicted) if has_gaze else [])


def stimulus_overlays(
    session: Session,
    trial: Trial,
    layers: Collection[str] = DEFAULT_LAYERS,
    events: Events | None = None,
    predicted: Stream | None = None,
) -> list[Overlay]:
    view, replay = GazeView(session, events, trial), "replay" in layers
    made = [overlays.strokes(*view.strokes(), replay)]
    if "rois" in layers:
        shapes = trial_rois(session, trial)
        made.append(overlays.rois(shapes, stimulus_px_per_deg(session, trial)))
    if "fixations" in layers:
        made.append(overlays.scanpath(view.scanpath(), replay))
    return made + gaze_overlays(view, layers, predicted)


def _skeleton(session: Session, video: VideoEntry, predicted: Stream | None) -> Overlay:
    def draw(canvas: Canvas, time: float) -> None:
        from gazekin.widgets.scene.over_video import paint_body_over_video

        canvas.painter.translate(*canvas.origin)
        canvas.painter.scale(canvas.scale, canvas.scale)
        paint_body_over_video(canvas.painter, session, video, time, predicted)

    return draw
