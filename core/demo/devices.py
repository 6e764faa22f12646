"""What each device would have logged of a take, on its own clock and with its own faults."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gazekin.core.data.clock import ClockMap
from gazekin.core.data.geometry import to_directions
from gazekin.core.data.recording import Recording, VideoSource
from gazekin.core.data.stream import EYE_RAY_CHANNELS, EYE_RAY_UNITS, IMU_CHANNELS, IMU_UNITS, Stream
from gazekin.core.data.tier import Tier
from gazekin.core.demo import film
from gazekin.core.demo.eyes import GAZE_RATE_HZ, camera_path
from gazekin.core.demo.figure import SKELETON
from gazekin.core.demo.motion import RATE_HZ, smooth
from gazekin.core.demo.take import EGO_LENS, SCENE_LENS, Take
from gazekin.core.demo.tracker import CODER, blinks, noisy
from gazekin.core.methods import glove, kinematics
from gazekin.core.methods.glove import Side
from gazekin.core.progress import Progress

BUTTON, TASK, SUB_TASK, LOOKED_AT = "button", "task", "sub-task", "looked at"
GLOVES: dict[Side, tuple[int, int]] = {"left": (18, 140), "right": (22, 90)}
"""Sensors and samples a second, as in the embodied saliency paper."""

SLIP_DEG_PER_MINUTE = (0.25, -0.4)
"""The glasses slide down the nose, which the calibration checkpoints can measure and correct."""

HALF_EYE_DISTANCE_M = 0.032
SOUND_DELAY_S = 0.002
"""Sound reaches the scene camera a little later than it does the glasses."""


@dataclass(frozen=True, eq=False)
class Logged:
    """A recording, with the truth about it. The glasses' clock is the true one."""

    recording: Recording
    clock: ClockMap
    glove: tuple[np.ndarray, np.ndarray] | None = None
    """A glove's true gains and offsets."""


def button_presses(take: Take, random: np.random.Generator) -> np.ndarray:
    """When the experimenter pressed the button that every device logs."""
    return (np.arange(9) + random.uniform(0.2, 0.9, 9)) * take.seconds / 9


def glasses(take: Take, presses: np.ndarray, random: np.random.Generator) -> Logged:
    sight, times = take.sight, take.sight.times
    lost = blinks(times, random)
    for start, end in take.plan.checkpoints:
        lost[(times > start - 0.3) & (times < end + 0.3)] = False
    angles = sight.angles + times[:, None] / 60 * SLIP_DEG_PER_MINUTE + noisy(len(times), 0.07, random)
    angles[lost] = np.nan
    points = to_directions(angles) * sight.distances[:, None]
    rays = []
    for side in (1, -1):
        origin = np.broadcast_to((0.0, side * HALF_EYE_DISTANCE_M, 0.0), points.shape)
        jitter = np.pad(noisy(len(times), 0.0004, random), ((0, 0), (1, 0))) * sight.distances[:, None]
        rays += [origin, kinematics.normalised(points - origin + jitter)]
    pupil = 3.6 + smooth(random.normal(0, 3, (len(times), 1)), 1.5) + random.normal(0, 0.01, (len(times), 2))
    pupil[lost] = np.nan
    streams = (
        _stream("gaze", "gaze", times, EGO_LENS.to_pixels(angles), ("x", "y"), ("px", "px"), "camera"),
        _stream("eye rays", "eye_rays", times, np.hstack(rays), EYE_RAY_CHANNELS, EYE_RAY_UNITS, "head"),
        _stream("pupil", "signal", times, pupil, ("left", "right"), ("mm", "mm")),
        _stream("imu", "imu", take.motion.times, _inertial(take, random), IMU_CHANNELS, IMU_UNITS, "head"),
    )
    tiers = (
        _labelled(TASK, take.plan.tasks, take),
        _labelled(SUB_TASK, take.plan.steps, take),
        _looked_at(take),
    )
    recording = _recording(take, "glasses", streams, (*tiers, Tier.of(BUTTON, presses, labels="press")))
    return Logged(replace(recording, lens=EGO_LENS), ClockMap())


def suit(take: Take, presses: np.ndarray, random: np.random.Generator) -> Logged:
    clock = _own_clock(random)
    times, values = clock.to_device(take.motion.times[1:]), take.motion.samples()[1:]
    stream = Stream("body", "skeleton", times, values, SKELETON.channels, SKELETON.units, "world", SKELETON)
    return Logged(_recording(take, "suit", (stream,), (_markers(presses, clock, random),)), clock)


def data_glove(take: Take, side: Side, presses: np.ndarray, random: np.random.Generator) -> Logged:
    """Raw 8-bit readings, each sensor with a gain and an offset of its own."""
    clock, (count, rate) = _own_clock(random), GLOVES[side]
    first, last = clock.to_device((0.003, take.motion.times[-1]))
    names, times = glove.LAYOUTS[count], np.arange(first, last, 1 / rate)
    true_times, fingers = clock.to_session(times), take.motion.fingers[side]
    angles = np.column_stack(
        [np.interp(true_times, take.motion.times, fingers[:, glove.SENSORS.index(name)]) for name in names]
    )
    gains, offsets = random.uniform(0.55, 0.8, count).round(2), random.uniform(50, 80, count).round()
    readings = np.clip((angles / gains + offsets).round(), 0, 255)
    stream = _stream(f"{side} hand", "hand", times, readings, names, ("raw",) * count)
    recording = _recording(take, f"{side} glove", (stream,), (_markers(presses, clock, random),))
    return Logged(recording, clock, (gains, offsets))


def with_egovideo(logged: Logged, take: Take, sound: np.ndarray, folder: Path, progress: Progress) -> Logged:
    """The glasses, with a video for as long as the sound lasts."""
    path = folder / f"{take.name} egovideo.mp4"
    frames = film.ego_frames(take, 0, len(sound) / film.SOUND_RATE_HZ)
    film.write_video(path, frames, film.EGO_RATE_HZ, sound, progress)
    return replace(
        logged, recording=replace(logged.recording, videos=(VideoSource("egovideo", "ego", (path,)),))
    )


def scene_camera(
    take: Take, sound: np.ndarray, folder: Path, random: np.random.Generator, progress: Progress
) -> Logged:
    """It logs no button, so only its sound ties its clock to the others."""
    path = folder / f"{take.name} scene video.mp4"
    heard = 0.6 * np.roll(sound, round(SOUND_DELAY_S * film.SOUND_RATE_HZ))
    counter = random.uniform(1, 9)
    frames = film.scene_frames(take, 0, len(sound) / film.SOUND_RATE_HZ)
    film.write_video(path, frames, film.SCENE_RATE_HZ, heard + random.normal(0, 0.002, len(heard)), progress)
    videos = (VideoSource("scene video", "scene", (path,), offset_s=counter),)
    recording = replace(_recording(take, "scene camera", (), ()), videos=videos, lens=SCENE_LENS)
    return Logged(recording, ClockMap.linear(-counter))


def _recording(take: Take, device: str, streams: tuple[Stream, ...], tiers: tuple[Tier, ...]) -> Recording:
    subject, scenario = take.person.name, take.room.name
    return Recording(
        take.name,
        Path(device),
        f"Simulated {device}",
        streams,
        tiers=tiers,
        subject=subject,
        scenario=scenario,
        simulated=True,
    )


def _stream(
    name: str,
    kind: str,
    times: np.ndarray,
    values: np.ndarray,
    channels: tuple[str, ...],
    units: tuple[str, ...],
    frame: str = "",
) -> Stream:
    return Stream(name, kind, times, values.astype(np.float32), channels, units, frame)


def _own_clock(random: np.random.Generator) -> ClockMap:
    """A device that was switched on some seconds before the take, and whose quartz is a little off."""
    return ClockMap.linear(-random.uniform(1, 9), random.choice((-1, 1)) * random.uniform(60, 200))


def _markers(presses: np.ndarray, clock: ClockMap, random: np.random.Generator) -> Tier:
    """One press is missed, and one is logged that never happened."""
    times = clock.to_device(presses) + random.normal(0, 0.001, len(presses))
    times[random.integers(1, len(times) - 1)] += 0.15 * (times[-1] - times[0]) / len(times)
    return Tier.of(BUTTON, times, labels="press")


def _inertial(take: Take, random: np.random.Generator) -> np.ndarray:
    rotations, places = camera_path(take.motion, take.mount)
    spin = rotations.swapaxes(1, 2) @ np.gradient(rotations, axis=0) * RATE_HZ
    gyro = np.degrees(spin[:, (2, 0, 1), (1, 2, 0)])
    force = np.gradient(np.gradient(places, axis=0), axis=0) * RATE_HZ**2 / 9.81 + (0, 0, 1)
    values = np.hstack([gyro, np.einsum("nij,ni->nj", rotations, force)])
    return values + random.normal(0, 1, values.shape) * np.repeat((0.3, 0.004), 3)


def _labelled(name: str, rows: list[tuple[float, float, str]], take: Take) -> Tier:
    starts, ends, labels = zip(*(row for row in rows if row[0] < take.seconds - 0.5), strict=True)
    return Tier.of(name, starts, np.minimum(ends, take.sight.times[-1]), labels, coder=CODER)


def _looked_at(take: Take) -> Tier:
    """The first thing that the true gaze ray hits, between saccades."""
    sight = take.sight
    things = np.where(sight.moving, "", sight.things)
    edges = np.flatnonzero(np.r_[True, things[1:] != things[:-1], True])
    first, stop = edges[:-1], edges[1:]
    kept = (things[first] != "") & (stop - first >= 0.08 * GAZE_RATE_HZ)
    return Tier.of(
        LOOKED_AT, first[kept] / GAZE_RATE_HZ, stop[kept] / GAZE_RATE_HZ, things[first[kept]], coder=CODER
    )
