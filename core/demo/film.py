"""The egovideo and the scene video of a take, with their sound."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from gazekin.core.data.geometry import Lens
from gazekin.core.data.video_writer import VideoWriter
from gazekin.core.demo import figure
from gazekin.core.demo.eyes import camera_path
from gazekin.core.demo.motion import RATE_HZ
from gazekin.core.demo.painter import Painter, Placement, Rods
from gazekin.core.demo.shapes import ITEM
from gazekin.core.demo.take import EGO_LENS, SCENE_LENS, Take
from gazekin.core.progress import Progress

EGO_RATE_HZ, SCENE_RATE_HZ = 30, 20
SOUND_RATE_HZ = 16_000
CHIME_HZ = (523, 587, 659, 784, 880, 1047, 1175, 2093)


def ego_frames(take: Take, start: float, end: float) -> Iterator[np.ndarray]:
    painter, shading = Painter(take.scenery, EGO_LENS), _vignette(EGO_LENS, 0.2)
    rotations, places = camera_path(take.motion, take.mount)
    for sample, moved, body in _moments(take, start, end, EGO_RATE_HZ, whole=False):
        image = np.zeros_like(shading)
        painter.paint(image, (rotations[sample], places[sample]), moved, body)
        yield _marked(cv2.multiply(image, shading, image, 1 / 255))


def scene_frames(take: Take, start: float, end: float) -> Iterator[np.ndarray]:
    """The room is painted once, and only the figure and what it holds for each frame."""
    painter, camera = Painter(take.scenery, SCENE_LENS), take.scene_camera
    small, shading = take.scenery.layers == ITEM, _vignette(SCENE_LENS, 0.22)
    large = Lens.from_matrix(
        (3 * SCENE_LENS.width_px, 3 * SCENE_LENS.height_px), 3 * SCENE_LENS.matrix, np.zeros(0)
    )
    room = np.zeros((large.height_px, large.width_px, 3), np.uint8)
    Painter(take.scenery, large).paint(room, camera, {}, shown=~small)
    backdrop = cv2.resize(room, shading.shape[1::-1], interpolation=cv2.INTER_AREA)
    backdrop = _marked(cv2.multiply(backdrop, shading, scale=1 / 255))
    still, was_held = None, small
    feet = [figure.JOINT[name] for name in ("Hips", "LeftFoot", "RightFoot")]
    ring = np.exp(2j * np.pi * np.arange(12) / 12)[:, None].view(float) @ np.eye(2, 3)
    for sample, moved, body in _moments(take, start, end, SCENE_RATE_HZ, whole=True):
        held = np.isin(np.arange(len(small)), list(moved))
        if still is None or (held != was_held).any():
            still, was_held = backdrop.copy(), held
            painter.paint(still, camera, {}, shown=small & ~held)
        image = still.copy()
        ground = take.motion.positions[sample, feet, None] * (1, 1, 0) + ring * [[[0.24]], [[0.15]], [[0.15]]]
        _shadow(image, SCENE_LENS.project((ground.reshape(-1, 3) - camera[1]) @ camera[0]))
        painter.paint(image, camera, moved, body, held)
        yield image


def soundtrack(take: Take, seconds: float, random: np.random.Generator) -> np.ndarray:
    """Footsteps, things being put down, and a wind chime somewhere, over the murmur of a room."""
    count = round(seconds * SOUND_RATE_HZ)
    sound = np.convolve(random.normal(0, 0.002, count), np.hanning(12), "same")
    times = np.arange(SOUND_RATE_HZ // 4) / SOUND_RATE_HZ
    events = [(time, (70, 130), 28, 0.25) for time in take.motion.footfalls]
    events += [(time, (700, 2400), 45, 0.12) for time in take.plan.knocks]
    chimes = np.cumsum(random.uniform(0.1, 0.9, int(2 * seconds)))
    events += [
        (time, (pitch, pitch), 16, 0.03)
        for time, pitch in zip(chimes, random.choice(CHIME_HZ, len(chimes)), strict=True)
    ]
    for time, pitches, decay, loudness in events:
        ring = np.sin(2 * np.pi * random.uniform(*pitches) * times) + random.normal(
            0, decay / 150, len(times)
        )
        stretch = sound[round(time * SOUND_RATE_HZ) :][: len(times)]
        stretch += (loudness * random.uniform(0.6, 1) * ring * np.exp(-decay * times))[: len(stretch)]
    return sound


def write_video(
    path: Path, frames: Iterator[np.ndarray], rate: int, sound: np.ndarray, progress: Progress
) -> None:
    size, seconds = (EGO_LENS.width_px, EGO_LENS.height_px), len(sound) / SOUND_RATE_HZ
    with VideoWriter(path, size, rate, sound_rate=SOUND_RATE_HZ, quality=24, preset="ultrafast") as writer:
        for number, image in enumerate(frames):
            writer.write(image)
            if number % rate == 0:
                writer.write_sound(sound[number // rate * SOUND_RATE_HZ :][:SOUND_RATE_HZ])
                progress(number / rate / seconds, f"Filming {path.stem}")


def _moments(
    take: Take, start: float, end: float, rate: int, whole: bool
) -> Iterator[tuple[int, dict[int, Placement], Rods]]:
    """For each frame: its sample of the motion, the things in the subject's hands, and the figure."""
    motion, placements = take.motion, take.motion.placements()
    samples = np.arange(round(start * RATE_HZ), round(end * RATE_HZ), RATE_HZ // rate)
    fingers = {side: angles[samples] for side, angles in motion.fingers.items()}
    rods, colours = figure.clothed(
        motion.positions[samples], motion.rotations[samples], fingers, take.person.shirt, whole
    )
    for sample, ends in zip(samples.tolist(), rods, strict=True):
        moved = {
            take.scenery.names.index(name): (turns[sample], shifts[sample])
            for name, (turns, shifts) in placements.items()
            if shifts[sample].any()
        }
        yield sample, moved, Rods(ends, colours)


def _vignette(lens: Lens, depth: float) -> np.ndarray:
    y, x = np.ogrid[-1 : 1 : lens.height_px * 1j, -1 : 1 : lens.width_px * 1j]
    return np.repeat((255 * (1 - depth * (x**2 + y**2) / 2)).astype(np.uint8)[..., None], 3, axis=2)


def _shadow(image: np.ndarray, pixels: np.ndarray) -> None:
    outline = cv2.convexHull(np.nan_to_num(pixels).astype(np.int32))
    left, top = np.maximum(outline.min(axis=(0, 1)) - 10, 0)
    right, bottom = np.maximum(outline.max(axis=(0, 1)) + 10, 0)
    patch = image[top:bottom, left:right]
    if patch.size:
        light = cv2.fillConvexPoly(np.full_like(patch, 255), outline - (left, top), (190, 190, 190))
        patch[:] = cv2.multiply(patch, cv2.blur(light, (15, 9)), scale=1 / 255)


def _marked(image: np.ndarray) -> np.ndarray:
    """The word stays on the frame wherever a clip or a figure takes it."""
    image[-22:-6, 6:84] //= 2
    return cv2.putText(
        image,
        "simulated",
        (11, len(image) - 10),
        cv2.FONT_HERSHEY_SIMPLEX,
        0.45,
        (255, 255, 255),
        1,
        cv2.LINE_AA,
    )
