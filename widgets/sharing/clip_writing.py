"""Writing a selection as MP4 clips. It needs a Qt application, but no window, and runs on any thread."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import numpy as np
from PySide6.QtGui import QImage, QPainter

from gazekin.core.analyses.fixations import events_of
from gazekin.core.analyses.result import Result
from gazekin.core.analyses.selection import Part, Selection
from gazekin.core.data.video import Video
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.paths import FileExists, written_whole
from gazekin.core.progress import Progress, silent
from gazekin.core.sharing.batch import Exported, Names, each_session
from gazekin.core.sharing.clip import RATE_WITHOUT_VIDEO, ClipOptions, Cut, check_blur, chosen_panes, cut_of
from gazekin.core.store.session import Session
from gazekin.widgets.player.canvas import Canvas
from gazekin.widgets.player.layers import DEFAULT_LAYERS, LAYERS
from gazekin.widgets.sharing.clip_panes import ClipPane, Dressing, mark_weight, pane_named

OVERLAYS = {name: title for name, title in LAYERS.items() if name != "replay"}
USUAL_OVERLAYS = DEFAULT_LAYERS - {"heat", "replay"}
_SOUND_RATE = 48_000
_SOUND_STEP_S = 5.0
_WIDEST = 3840


def export_clips(
    selection: Selection,
    path: Path,
    options: ClipOptions | None = None,
    *,
    result: Result | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Exported:
    """`path` is an MP4 file for one session, or a folder that gets a clip of each. `result` adds its prediction."""
    parts, names, chosen = selection.parts(), Names(), options or ClipOptions()
    if unknown := sorted(set(chosen.overlays or ()) - set(OVERLAYS)):
        raise GazekinError(f'There is no overlay "{unknown[0]}". There are: {", ".join(OVERLAYS)}.')
    if path.suffix.lower() != ".mp4":
        targets = {part: path / f"{names.free(part.session.name)}.mp4" for part in parts}
    elif len(parts) == 1:
        targets = {parts[0]: path}
    else:
        raise GazekinError(
            f"{len(parts)} sessions are selected, and a clip shows one. Choose one (--session), or give a folder."
        )
    if not overwrite and (taken := next((target for target in targets.values() if target.exists()), None)):
        raise FileExists(taken)
    outcome = Exported(path)

    def write(part: Part, stage: Progress) -> list[str]:
        return _write_clip(part, targets[part], chosen, result, stage)

    for _, warnings in each_session(parts, write, outcome, progress):
        outcome.warnings += warnings
    return outcome


def _write_clip(
    part: Part, path: Path, options: ClipOptions, result: Result | None, progress: Progress
) -> list[str]:
    session, names = part.session, chosen_panes(part.session, options.panes)
    if any(path.resolve() in video.paths for video in session.videos.values()):
        raise GazekinError(f"{path} is one of the session's own videos. Choose another name.")
    warnings, cut = check_blur(session, names, options.blur), cut_of(part, names)
    layers, events = USUAL_OVERLAYS if options.overlays is None else options.overlays, None
    if layers:
        with suppress(MissingData):
            events = events_of(session, wait=False)
    dressing = Dressing(session, layers, options.blur, events, result)
    videos = [session.videos[name] for name in names if name in session.videos]
    heard = next((video for video in (*videos, *session.videos.values()) if video.has_sound), None)
    with ExitStack() as stack:
        panes = [stack.enter_context(closing(pane_named(name, dressing))) for name in names]
        sizes = _sizes(panes, options.height or (min(videos[0].size[1], 1080) if videos else 720))
        sound = _sound(stack.enter_context(heard.copy()), cut) if heard and not options.muted else None
        writer = VideoWriter(
            stack.enter_context(written_whole(path)),
            (sum(width for width, _ in sizes), sizes[0][1]),
            videos[0].rate if videos else RATE_WITHOUT_VIDEO,
            sound_rate=_SOUND_RATE if sound else None,
        )
        with writer:
            _write_frames(writer, session, cut, list(zip(panes, sizes, strict=True)), sound, progress)
    return warnings


def _sizes(panes: list[ClipPane], height: int) -> list[tuple[int, int]]:
    """Even, as H.264 requires."""
    height = min(height, int(_WIDEST / sum(pane.shape for pane in panes))) // 2 * 2
    return [(max(2, round(height * pane.shape / 2) * 2), height) for pane in panes]


def _sound(video: Video, cut: Cut) -> Iterator[np.ndarray]:
    """In pieces whose lengths follow the clip's clock, so that rounding never adds up to a slip."""
    reached = 0.0
    for start, end in cut.stretches:
        for first in np.arange(start, end, _SOUND_STEP_S).tolist():
            length = min(_SOUND_STEP_S, end - first)
            count = round((reached + length) * _SOUND_RATE) - round(reached * _SOUND_RATE)
            reached += length
            yield video.sound(first, first + count / _SOUND_RATE, _SOUND_RATE).samples


def _write_frames(
    writer: VideoWriter,
    session: Session,
    cut: Cut,
    panes: list[tuple[ClipPane, tuple[int, int]]],
    sound: Iterator[np.ndarray] | None,
    progress: Progress,
) -> None:
    width, height = sum(size[0] for _, size in panes), panes[0][1][1]
    pixels, sounded = np.empty((height, width, 4), np.uint8), 0.0
    frame = QImage(pixels.data, width, height, pixels.strides[0], QImage.Format.Format_RGB32)
    stamp = "  ·  Simulated data" if session.simulated else ""
    for number, (time, clip_time) in enumerate(zip(cut.times.tolist(), cut.clip_times.tolist(), strict=True)):
        progress(number / len(cut.times), f"{session.name}: frame {number + 1} of {len(cut.times)}")
        with QPainter(frame) as painter:
            left = 0
            for pane, size in panes:
                painter.drawImage(left, 0, pane.picture(time, size))
                left += size[0]
            canvas = Canvas(painter, (width, height), weight=mark_weight(height))
            canvas.tag(np.array([width - 1, 0]), f"{time:.3f} s{stamp}")
        writer.write(pixels, clip_time, "bgra")
        while sound and sounded <= clip_time and (samples := next(sound, None)) is not None:
            writer.write_sound(samples)
            sounded += len(samples) / _SOUND_RATE
    for samples in sound or ():
        writer.write_sound(samples)
