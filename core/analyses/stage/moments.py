"""What there is to see of a session in 3D, and where it all is at a given time."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from gazekin.core.analyses import body
from gazekin.core.analyses.calibration.gloves import gloves_of
from gazekin.core.analyses.stage import solids
from gazekin.core.analyses.stage.solids import Mannequin, Role, Solids
from gazekin.core.data.geometry import to_directions
from gazekin.core.data.stream import Stream
from gazekin.core.methods import kinematics
from gazekin.core.store.session import Session

HEAD_RAY_M, OPEN_RAY_M = 0.45, 1.2
"""The head ray's length, and that of eye rays which do not meet."""

TRAIL_S, TRAIL_STEP_S = 1.5, 1 / 30
MARKER_RADIUS_M = 0.014
_SURVEYED = 200  # samples that say how large the scene is


@dataclass(frozen=True, eq=False)
class Moment:
    """World coordinates. Rays are n × 2 × 3 by kind: "head", "eye" and "predicted". NaN is unknown."""

    solids: Solids
    centre: np.ndarray
    """What a following camera looks at."""
    rays: dict[str, np.ndarray] = field(default_factory=dict)
    eye: tuple[np.ndarray, np.ndarray] | None = None
    """The place and rotation of the first-person view."""
    trail: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    """3D gaze points up to and including the present one."""
    depth: float = np.nan
    spread: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    """A ring one standard deviation round the end of the predicted ray."""


def stage_of(session: Session) -> Stage:
    return session.cached("stage", lambda: Stage(session))


class Stage:
    def __init__(self, session: Session) -> None:
        self.session, self.skeleton, self.gloves = session, body.skeleton_of(session), gloves_of(session)
        self.markers = [stream for stream in session.streams_of("markers") if len(stream)]
        self.has_depth = body.GAZE_POINT in body.derived_names(session)
        self.has_gaze = self.has_depth or bool(body.worn_gaze(session))
        self.has_head, self.simulated = body.has_head(session), session.simulated
        tree = self.skeleton.skeleton if self.skeleton else None
        self.mannequin = Mannequin(tree, [glove.side for glove in self.gloves]) if tree else None
        self._marker_names = [[name.removesuffix(".x") for name in s.channels[::3]] for s in self.markers]
        self._survey()
        self._marker_radius = max(MARKER_RADIUS_M, 0.007 * self.size)

    @property
    def empty(self) -> bool:
        return not (self.skeleton or self.markers or self.gloves or self.has_gaze)

    @property
    def landmark_names(self) -> list[str]:
        joints = self.mannequin.skeleton.names if self.mannequin else ()
        return [*joints, *(name for names in self._marker_names for name in names)]

    def at(self, time: float, predicted: Stream | None = None) -> Moment:
        parts = self._body(time) + self._markers(time)
        centre = self._centre(Solids.joined(parts))
        if not (self.has_gaze or self.has_head):
            return Moment(Solids.joined(parts), centre)
        # The trail's times stay put while the present moves on, so that its points do not swim.
        steps = np.arange(-round(TRAIL_S / TRAIL_STEP_S), 0) + np.ceil(time / TRAIL_STEP_S)
        rays = body.rays_at(
            self.session, np.r_[steps * TRAIL_STEP_S, time] if self.has_gaze else np.array([time])
        )
        origin, rotation = rays.origin[-1], rays.rotation[-1]
        if self.has_gaze:
            parts += solids.glasses(
                origin, rotation, with_head=not (parts and (parts[0].roles == Role.HEAD).any())
            )
        ahead = kinematics.rotate(rotation, kinematics.FORWARD)
        lines = {"head": np.array([[origin, origin + HEAD_RAY_M * ahead]]), "eye": _eye_rays(rays)}
        spread = np.empty((0, 3))
        if predicted:
            reach = rays.depth[-1] if np.isfinite(rays.depth[-1]) else OPEN_RAY_M
            ends = origin + reach * kinematics.rotate(
                rotation, _cone(body.sampled(predicted, np.array([time]))[0])
            )
            lines["predicted"], spread = np.array([[origin, ends[0]]]), ends[1:]
        eye = (origin, rotation) if np.isfinite(rotation).all() and np.isfinite(origin).all() else None
        return Moment(Solids.joined(parts), centre, lines, eye, rays.point, float(rays.depth[-1]), spread)

    def landmarks(self, time: float) -> dict[str, np.ndarray]:
        """The joints and markers that are seen at this time, by name."""
        places: dict[str, np.ndarray] = {}
        if (pose := self._pose(time)) and self.mannequin:
            places.update(zip(self.mannequin.skeleton.names, pose[0], strict=True))
        for markers in self._markers(time):
            places.update(zip(markers.names, markers.ends[:, 0, :3], strict=True))
        return {name: place for name, place in places.items() if np.isfinite(place).all()}

    def _pose(self, time: float) -> tuple[np.ndarray, np.ndarray] | None:
        stream = self.skeleton
        if stream is None or stream.skeleton is None or (row := stream.index_at(time)) is None:
            return None
        positions, rotations = kinematics.forward_kinematics(stream.skeleton, stream.values[row : row + 1])
        return positions[0].astype(float), rotations[0].astype(float)

    def _body(self, time: float) -> list[Solids]:
        pose, mannequin = self._pose(time), self.mannequin
        parts = [mannequin.posed(*pose)] if pose and mannequin else []
        for glove in self.gloves:
            if not (mannequin and glove.side in mannequin.wrists):
                held_out = np.add(body.STANDING_EYES, (0.25, 0.13 if glove.side == "left" else -0.13, -0.35))
                parts.append(solids.hand(glove.points(time, bend_wrist=True) + held_out, glove.stream.name))
            elif pose:
                wrist = mannequin.wrists[glove.side]
                points = kinematics.rotate(
                    pose[1][wrist], glove.points(time) @ mannequin.hand_frames[glove.side].T
                )
                parts.append(solids.hand(pose[0][wrist] + points, mannequin.skeleton.names[wrist]))
        return parts

    def _markers(self, time: float) -> list[Solids]:
        found = []
        for stream, names in zip(self.markers, self._marker_names, strict=True):
            if (row := stream.index_at(time)) is not None:
                found.append(
                    Solids.of(stream.values[row].reshape(-1, 1, 3), self._marker_radius, Role.MARKER, names)
                )
        return found

    def _centre(self, shown: Solids) -> np.ndarray:
        """Over the root of a skeleton, at a height that does not bob with each step."""
        if not (self.skeleton and len(shown.ends)):
            return self.middle
        heads = shown.ends[shown.roles == Role.HEAD]
        x, y = (shown.ends[0, 0] if self.whole_body or not len(heads) else heads[0, 0])[:2]
        return np.array([x, y, self.middle[2]])

    def _survey(self) -> None:
        """Where the floor and the middle are, how far a view must take in, and which way the subject faces first."""
        clouds, self.heading, self.whole_body = [], 0.0, False
        if (stream := self.skeleton) and stream.skeleton:
            positions, rotations = kinematics.forward_kinematics(stream.skeleton, _spread_out(stream))
            clouds.append(positions)
            yaws = kinematics.yaw_pitch_roll(rotations[1:4, stream.skeleton.head or 0])[:, 0]
            self.heading = -float(np.nan_to_num(yaws[0])) if len(yaws) else 0.0
            self.whole_body = max(stream.skeleton.parents) >= 0
        clouds += [_spread_out(stream).reshape(-1, len(stream.channels) // 3, 3) for stream in self.markers]
        points = np.vstack([np.empty((0, 3)), *(cloud.reshape(-1, 3) for cloud in clouds)])
        points = points[np.isfinite(points).all(axis=1)]
        if not len(points):
            self.floor, self.size, self.extent = 0.0, 0.95 if self.has_gaze else 0.45, 2.0
            self.middle = np.add(body.STANDING_EYES, (0.3, 0, -0.1 if self.has_gaze else -0.35))
            return
        low, high = np.percentile(points, (1, 99), axis=0)
        on_feet = self.whole_body and high[2] - low[2] > 1 and abs(low[2]) > 0.15
        self.floor = float(low[2] - 0.04 if on_feet else min(low[2], 0.0))
        self.middle, self.extent = (low + high) / 2, float(np.linalg.norm(high - low)) + 0.6
        self.size = float(max(high[2] - low[2] + 0.55, 1.5)) if self.skeleton else self.extent
        self.middle[2] += 0.08 * self.whole_body


def _spread_out(stream: Stream) -> np.ndarray:
    return np.asarray(stream.values[:: len(stream) // _SURVEYED + 1])


def _eye_rays(rays: body.Rays) -> np.ndarray:
    """Each eye's ray as far as the gaze point, or one ray from the camera where the eyes are not known apart."""
    origins, directions = rays.eye_origins[-1], rays.eye_directions[-1]
    if not np.isfinite(directions).any():
        origins, directions = rays.origin[-1:], rays.gaze[-1:]
    lengths = np.nan_to_num(np.linalg.norm(rays.point[-1] - origins, axis=1, keepdims=True), nan=OPEN_RAY_M)
    return np.stack([origins, origins + lengths * kinematics.normalised(directions)], axis=1)


def _cone(prediction: np.ndarray) -> np.ndarray:
    """The predicted direction, then a ring of directions round it."""
    turns = np.linspace(0, 2 * np.pi, 33)
    ring = np.column_stack([np.cos(turns), np.sin(turns)]) * (
        prediction[2:4] if len(prediction) >= 4 else np.nan
    )
    return to_directions(prediction[:2] + np.vstack([np.zeros(2), ring]))
