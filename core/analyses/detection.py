"""The detector's settings, and running it on a session. Others use `fixations`, which builds on this."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

import numpy as np

from gazekin.core.analyses import head_turning
from gazekin.core.analyses.declaration import configured, parameter
from gazekin.core.analyses.gaze_signal import gaze_degrees, rough_degrees
from gazekin.core.data.tier import Tier
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.methods import events, head_motion, kinematics
from gazekin.core.methods.events_adaptive import Thresholds, detect_adaptive
from gazekin.core.methods.events_idt import detect_idt
from gazekin.core.progress import Progress, silent
from gazekin.core.store.entries import Entry
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study

METHODS = ("adaptive", "idt", "tracker")
_USUAL = Thresholds()
_BENEFIT_OF_DOUBT = 0.1
"""How much less steady the tracker's own sensor may leave gaze: under a still head it can only add its noise."""


@dataclass(frozen=True)
class Detector:
    method: str = parameter(
        "adaptive",
        "Method",
        choices=METHODS,
        help="Our adaptive detector, I-DT, or the tracker's own events.",
    )
    noise_factor: float = parameter(
        _USUAL.noise_factor,
        "Threshold",
        "× noise",
        low=1,
        high=30,
        help="Adaptive: how far above the median speed around it a saccade must peak.",
    )
    min_saccade_speed: float = parameter(
        _USUAL.min_saccade_speed,
        "Min. speed",
        "°/s",
        low=1,
        high=500,
        help="Adaptive: the least peak speed of a saccade.",
    )
    min_saccade_amplitude: float = parameter(
        _USUAL.min_saccade_amplitude,
        "Min. saccade",
        "°",
        low=0,
        high=20,
        help="Adaptive: the least amplitude.",
    )
    min_fixation: float = parameter(_USUAL.min_fixation, "Min. fixation", "s", low=0, high=2)
    max_dropout: float = parameter(
        _USUAL.max_dropout,
        "Max. dropout",
        "s",
        low=0,
        high=0.2,
        help="Adaptive: an event goes on across a loss this short. The samples stay lost.",
        advanced=True,
    )
    min_pursuit_speed: float = parameter(
        _USUAL.min_pursuit_speed, "Min. pursuit", "°/s", low=0.1, high=1000, advanced=True
    )
    dispersion: float = parameter(2.0, "I-DT dispersion", "°", low=0.01, high=30, help="x range + y range.")
    min_duration: float = parameter(0.1, "I-DT duration", "s", low=0.001, high=5)
    remove_head_motion: bool = parameter(
        True, "Remove head motion", help="For glasses and headsets: by IMU, skeleton, markers or optic flow."
    )

    def used(self) -> dict[str, object]:
        """The settings that matter to this method."""
        own = {"adaptive": tuple(asdict(_USUAL)), "idt": ("dispersion", "min_duration")}.get(self.method)
        names = ("method", *own, "remove_head_motion") if own else ("method",)
        return {name: getattr(self, name) for name in names}


PAPER = Detector(method="idt")
"""The drawing paper's: 2° and 100 ms."""


@dataclass(frozen=True, kw_only=True)
class DetectorSettings(Entry):
    KIND = "detector"
    id: str = "detector"
    detector: Detector = field(default_factory=Detector)


def detector_of(study: Study) -> Detector:
    return next((saved.detector for saved in study.entries(DetectorSettings)), Detector())


def set_detector(study: Study, detector: Detector) -> None:
    """Every view and analysis of the study follows."""
    with study.edit("Change the event detector") as edit:
        edit.put(DetectorSettings(detector=configured(Detector, asdict(detector))))


@dataclass(frozen=True, eq=False)
class Trace:
    """Gaze as the detector sees it. `slip` is the drift, in deg/s, that is no sign of pursuit."""

    points: np.ndarray
    slip: np.ndarray
    head_source: str = ""


def awaits_flow(session: Session, detector: Detector) -> bool:
    """Whether the final events need the egovideo's optic flow, which has not been measured yet."""
    if not detector.remove_head_motion or detector.method == "tracker" or not head_turning.is_worn(session):
        return False
    video = head_turning.egovideo_of(session)
    if video is None or head_turning.sensed_turning(session):
        return False
    at_hand = all(path.exists() for path in session.video(video).paths)
    return at_hand and not head_turning.flow_is_measured(session, video)


def why_head_stays(session: Session, detector: Detector) -> str:
    if awaits_flow(session, detector):
        return "it has yet to be measured in the egovideo"
    video = head_turning.egovideo_of(session)
    if head_turning.sensed_turning(session) or (video and head_turning.flow_is_measured(session, video)):
        return "the eyes do not counter-rotate against it. Check the synchronisation"
    return "that needs an IMU, motion capture or the egovideo in this session"


def trace_of(session: Session, remove_head: bool, flow: bool, progress: Progress = silent) -> Trace:
    def compute() -> Trace:
        points = rough_degrees(session)
        if not head_turning.is_worn(session):
            return Trace(points, _still_picture_slip(session))
        steadied = _steadied(session, points, flow, progress) if remove_head else None
        # With the head unknown, counter-rotation cannot be told from pursuit, and it is far more common.
        return steadied or Trace(points, np.broadcast_to(np.inf, len(points)))

    return session.cached(("gaze trace", remove_head, flow), compute)


def detect(session: Session, detector: Detector, trace: Trace) -> Tier:
    assert session.gaze is not None
    times = session.gaze.times
    if detector.method == "idt":
        try:
            gaze_degrees(session)  # a fixed threshold means nothing on a guessed scale
        except MissingData as error:
            raise MissingData(f"{error} I-DT needs degrees; the adaptive method does not.") from error
        runs = detect_idt(times, trace.points, detector.dispersion, detector.min_duration)
    else:
        thresholds = Thresholds(**{name: getattr(detector, name) for name in asdict(_USUAL)})
        runs = detect_adaptive(times, trace.points, thresholds, trace.slip)
    return Tier.of("events", *events.run_times(runs, times), np.array(events.LABELS, object)[runs.label])


def _still_picture_slip(session: Session) -> np.ndarray:
    """There is nothing to pursue on a still picture."""
    assert session.gaze is not None
    slip = np.zeros(len(session.gaze))
    for trial in session.trials:
        if session.study.stimuli[trial.stimulus].file:
            slip[slice(*np.searchsorted(session.gaze.times, (trial.start, trial.end)))] = np.inf
    return slip


def _steadied(session: Session, points: np.ndarray, flow: bool, progress: Progress) -> Trace | None:
    """By the first sensor that makes gaze steadier: one that is not yet synchronised would do the opposite."""
    assert session.gaze is not None
    times, candidates = session.gaze.times, head_turning.sensed_turning(session)
    if not candidates and flow and (video := head_turning.egovideo_of(session)):
        try:
            candidates = [head_turning.seen_turning(session, video, progress, at_gaze=True)]
        except GazekinError:  # the video has moved, which the player says
            return None
    for candidate in candidates:
        turning = head_turning.in_step_with_gaze(session, candidate)
        rates = np.nan_to_num(turning.rates) * (0, 0, 1) if turning.in_world else turning.rates
        steady = head_motion.without_head_motion(times, points, turning.times, rates)
        allowed = _BENEFIT_OF_DOUBT if turning.device == session.gaze_device else 0.0
        if head_motion.unsteadiness(times, steady) <= head_motion.unsteadiness(times, points) + allowed:
            slip = head_motion.slip(times, turning.times, turning.rates, _walking_speed(session, times))
            return Trace(steady, slip, turning.source)
    return None


def _walking_speed(session: Session, times: np.ndarray) -> np.ndarray | None:
    for stream in session.streams_of("skeleton"):
        if stream.skeleton and (head := stream.skeleton.head) is not None and len(stream) > 12:
            places = kinematics.joint_pose(stream.skeleton, stream.values[::6], head)[0]
            speed = np.linalg.norm(np.gradient(places, stream.times[::6], axis=0), axis=1)
            return np.interp(times, stream.times[::6], np.nan_to_num(speed))
    return None
