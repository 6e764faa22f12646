"""Unity logs of a VR headset: one table each for the head, the hands and what the gaze hits."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from gazekin.core.data.geometry import to_angles
from gazekin.core.data.tier import MESSAGES
from gazekin.core.errors import ReadError
from gazekin.core.formats.base import Candidate
from gazekin.core.formats.columns import free_skeleton
from gazekin.core.formats.draft import Draft, declare
from gazekin.core.formats.text import TextTable, has_columns, parse_table, read_text
from gazekin.core.methods import kinematics

FROM_UNITY = np.array([[0.0, 0, 1], [-1, 0, 0], [0, 1, 0]])
LEFT_EYE = np.array([0.0, 0.032, 0.0])
"""Where these logs cast the gaze ray from while they track the eyes, in the head frame."""
NEAREST_HIT_M, WIDEST_GAZE_DEG = 0.1, 60.0
"""A hit beyond these limits is on the avatar itself, or out of the eye's reach."""
STRAIGHT_AHEAD_DEG = 0.05
JOINTS = ("Head", "LeftHand", "RightHand")
TIME, GAME_TIME = "timeStampNs", "gameTime"

_FILE = re.compile(
    r"(head|lefthand|righthand|eyegaze|button|handgrab)(?:position)?(?:log)?(.*)\.csv(\.gz)?", re.I
)
_NUMBER = r"\s*([-+.\deE]+|NaN)\s*"
_VECTOR = re.compile(rf'"?\({_NUMBER},{_NUMBER},{_NUMBER}\)"?')
_VECTOR_NAME = re.compile(r'"?\b(?:Head|LeftHand|RightHand|Hit)(Pos|Rot)(?:ition|ation)\b"?', re.I)


def recognises(candidate: Candidate) -> bool:
    if candidate.is_folder:
        heads = [path for path in candidate.path.glob("[Hh]ead*.csv*") if recognises(Candidate(path))]
        return len(heads) == 1
    named = _FILE.fullmatch(candidate.path.name) is not None
    return named and has_columns(candidate, GAME_TIME, TIME) and "head" in _logs(candidate.path)


def _logs(source: Path) -> dict[str, Path]:
    """The files of one session by what they log. They share the ending of their names."""
    folder = source if source.is_dir() else source.parent
    named = {path: found for path in sorted(folder.iterdir()) if (found := _FILE.fullmatch(path.name))}
    heads = [found for found in named.values() if found[1].lower() == "head"]
    ending = (named.get(source) or heads[0])[2]
    return {found[1].lower(): path for path, found in named.items() if found[2] == ending}


def fill(draft: Draft) -> None:
    draft.per_second, logs = 1e9, _logs(draft.source)
    head = _table(draft, logs["head"])
    if not len(head):
        raise ReadError(logs["head"], "It holds no samples")
    timing, poses = draft.timing(head.stamps(TIME), "head"), {"Head": _pose(head)}
    for hand in JOINTS[1:]:
        try:
            if hand.lower() in logs and len(table := _table(draft, logs[hand.lower()])):
                poses[hand] = _at(_without_frozen(_pose(table)), _same_frames(head, table))
        except ReadError as error:
            draft.warnings.append(str(error))
    draft.missing += [hand.replace("Hand", " hand").lower() for hand in JOINTS if hand not in poses]
    with draft.optional("gaze"):
        if "eyegaze" in logs and len(table := _table(draft, logs["eyegaze"])):
            _gaze(draft, table, _at(poses["Head"], _same_frames(table, head)))
    stacked = np.stack(list(poses.values()), axis=1)
    draft.add(free_skeleton(timing, list(poses), stacked[..., 3:], stacked[..., :3]))
    with draft.optional("events"):
        if "button" in logs:
            table = _table(draft, logs["button"])
            draft.add_tier(MESSAGES, table.stamps(TIME), None, table.texts(table.names[2]))
        if "handgrab" in logs:
            table = _table(draft, logs["handgrab"])
            for side in ("left", "right"):
                _add_runs(draft, f"held {side}", table.rows(table.equals("hand", side)))


def _table(draft: Draft, path: Path) -> TextTable:
    """Vectors written as `(x, y, z)` become three columns."""
    notes: list[str] = []
    text = read_text(path, notes)
    if found := re.search(rf"(?i){GAME_TIME}\W*?([,;\t])", text[:2000]):
        names = found[1].join(rf"\1{axis}" for axis in "XYZ")
        text, renamed = _VECTOR_NAME.subn(names, text, count=2)
        text = _VECTOR.sub(found[1].join((r"\1", r"\2", r"\3")), text) if renamed else text
        if renamed and not text.endswith("\n") and re.search(r"\([-.,\d ]*$", text[-100:]):
            notes.insert(0, f"{path.name} is cut short inside a vector.")
    table = parse_table(text, path, (TIME,), warnings=notes)
    draft.warnings += table.warnings
    return table


def _positions(table: TextTable) -> np.ndarray:
    return table.matrix("posX", "posY", "posZ") @ FROM_UNITY.T


def _pose(table: TextTable) -> np.ndarray:
    """Position, then rotation."""
    turns = kinematics.from_euler("yxz", table.matrix("rotY", "rotX", "rotZ"))
    return np.hstack([_positions(table), kinematics.continuous(kinematics.in_axes(turns, FROM_UNITY))])


def _without_frozen(poses: np.ndarray) -> np.ndarray:
    """A hand that is not tracked repeats its last pose."""
    repeats = (poses[1:] == poses[:-1]).all(axis=1)
    frozen = np.r_[repeats[:1], repeats]
    return np.where(frozen[:, None], np.nan, poses)


def _same_frames(wanted: TextTable, other: TextTable) -> np.ndarray:
    """For each wanted row, the other table's row from the same frame, or -1.

    The game's time agrees between files, unless it stands still on a start screen. Stamps then have to do.
    """
    name = GAME_TIME if np.all(np.diff(other.numbers(GAME_TIME)) > 0) else TIME
    times, others = wanted.numbers(name), other.numbers(name)
    order = np.argsort(others)
    steps = np.diff(others[order])
    rows = order[np.searchsorted(others[order][:-1] + steps / 2, times)]
    return np.where(np.abs(others[rows] - times) <= (np.nanmedian(steps) / 2 if len(steps) else 0), rows, -1)


def _at(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.where(rows[:, None] >= 0, values[rows], np.nan)


def _gaze(draft: Draft, table: TextTable, head: np.ndarray) -> None:
    rays = kinematics.rotate(kinematics.inverse(head[:, 3:]), _positions(table) - head[:, :3])
    if np.mean(np.abs(to_angles(rays)).max(axis=1) < STRAIGHT_AHEAD_DEG) > 0.9:
        draft.warnings.append("Its gaze only follows the head: no eye movement was recorded.")
    else:
        rays -= LEFT_EYE
    angles, distances = to_angles(rays), np.linalg.norm(rays, axis=1, keepdims=True)
    lost = (distances[:, 0] < NEAREST_HIT_M) | (np.abs(angles) > WIDEST_GAZE_DEG).any(axis=1)
    angles[lost], distances[lost] = np.nan, np.nan
    timing = draft.timing(table.stamps(TIME), "gaze")
    draft.add(timing.stream("gaze", "gaze", angles, ("x", "y"), "deg", "head"))
    draft.add(timing.stream("gaze distance", "signal", distances, ("gaze_dist_m",), "m"))
    _add_runs(draft, "gazed object", table)


def _add_runs(draft: Draft, name: str, table: TextTable) -> None:
    """A tier from a log that has a row for each frame in which some object is named."""
    if len(table) < 2:
        return
    stamps, objects = table.stamps(TIME), table.texts("objectName")
    steps = np.diff(stamps)
    frame = np.nanmedian(steps)
    joined = (steps >= 0) & (steps < 5 * frame)
    firsts = np.flatnonzero(np.r_[True, ~joined | (objects[1:] != objects[:-1])])
    ends = np.where(np.r_[joined, False], np.r_[stamps[1:], 0], stamps + frame)
    draft.add_tier(name, stamps[firsts], ends[np.r_[firsts[1:], len(stamps)] - 1], objects[firsts])


FORMAT = declare("VR logs", recognises, fill)
