"""Xsens MVNX files, with fingers and props."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

import numpy as np

from gazekin.core.data.skeleton import Skeleton, Vector
from gazekin.core.errors import ReadError
from gazekin.core.formats.base import Candidate
from gazekin.core.formats.draft import Draft, declare, distinct
from gazekin.core.formats.text import read_blocks
from gazekin.core.formats.timestamps import cut_short
from gazekin.core.methods import kinematics

GROUPS = {
    "segments": "",
    "fingerTrackingSegmentsLeft": "FingersLeft",
    "fingerTrackingSegmentsRight": "FingersRight",
}
"""The lists of segments, each with the ending of its elements in a frame."""
TIPS = ("pTopOfHead", "pLeftTopOfHand", "pRightTopOfHand", "pLeftToe", "pRightToe")
RIGID_M = 0.005
"""A segment that strays further than this from one place on its parent keeps its own positions."""

_WANTED = {f"{part}{ending}" for part in ("orientation", "position") for ending in GROUPS.values()}


def recognises(candidate: Candidate) -> bool:
    return not candidate.is_folder and (candidate.suffix == ".mvnx" or b"<mvnx" in candidate.head[:2000])


def fill(draft: Draft) -> None:
    draft.per_second = 1000
    header, frames, numbers = _parse(draft)
    if not frames:
        return
    groups = {tag: ending for tag, ending in GROUPS.items() if f"orientation{ending}" in numbers}
    if "segments" not in groups or "position" not in numbers:
        raise ReadError(
            draft.source, "It lacks the segments' poses", "Export it with position and orientation."
        )
    segments = [segment for tag in groups for segment in header[tag]]
    turns, places = (
        np.hstack(
            [np.reshape(numbers.pop(part + ending), (len(frames), -1, width)) for ending in groups.values()]
        )
        for part, width in (("orientation", 4), ("position", 3))
    )
    skeleton, values = _local(segments, header, turns[..., [1, 2, 3, 0]], places)
    timing = draft.timing(_milliseconds(frames, float(header["subject"].get("frameRate", "nan"))), "skeleton")
    draft.add(
        timing.stream("skeleton", "skeleton", values, skeleton.channels, skeleton.units, "world", skeleton)
    )
    draft.epoch_ns = int(frames[0][2]) * 10**6 if frames[0][2] > 0 else None
    draft.private["performer"] = header["subject"].get("label", "")
    if "mvnx ended" not in header:
        draft.warnings.append(cut_short(draft.source.name, timing.times[-1]))


def _elements(draft: Draft) -> Iterator[tuple[str, str, Element]]:
    """Starts and ends of elements without their namespace, up to where the file breaks off."""
    parser: Any = XMLPullParser(("start", "end"))
    size, done = draft.source.stat().st_size, 0
    for block in read_blocks(draft.source, draft.warnings):
        done += len(block)
        draft.progress(min(done / size, 1), "Reading frames")
        parser.feed(block)
        for event, element in parser.read_events():
            yield event, element.tag.rpartition("}")[2], element


def _parse(draft: Draft) -> tuple[dict[str, Element], list[list[float]], dict[str, array[float]]]:
    """The first element of each name above the frames, each frame's times, and its numbers."""
    header: dict[str, Element] = {}
    frames: list[list[float]] = []
    numbers: dict[str, array[float]] = defaultdict(lambda: array("f"))
    try:
        for event, tag, element in _elements(draft):
            if event == "start":
                header.setdefault(tag, element)
            elif tag == "mvnx":
                header["mvnx ended"] = element
            elif tag == "frame":
                if element.get("type", "normal") == "normal":  # the others are calibration poses
                    frames.append([float(element.get(name) or "nan") for name in ("time", "index", "ms")])
                    for child in element:
                        if (name := child.tag.rpartition("}")[2]) in _WANTED:
                            numbers[name].extend(map(float, (child.text or "").replace(",", ".").split()))
                element.clear()
    except ParseError:
        if not frames:
            raise
    return header, frames, numbers


def _milliseconds(frames: list[list[float]], rate: float) -> np.ndarray:
    """The file rounds its times to milliseconds; the frame numbers give them exactly where the two agree."""
    stated, numbers, _ = np.array(frames).T
    exact = stated[0] + (numbers - numbers[0]) * 1000 / (rate or np.nan)
    return exact if np.abs(exact - stated).max() <= 1.5 else stated


def _parents(names: tuple[str, ...], header: dict[str, Element]) -> tuple[int, ...]:
    """From the file's joints. Each finger runs on from its metacarpal, and those from the wrist."""
    above = {}
    for joint in header.get("joints", ()):
        parent, child = ((connector.text or "").partition("/")[0] for connector in joint[:2])
        above[child] = parent
    for place, name in enumerate(names):
        side = "Left" if name.startswith("Left") else "Right"
        if name.endswith(("Carpus", "MC")):
            above.setdefault(name, side + ("Hand" if name.endswith("Carpus") else "Carpus"))
        elif name.endswith(("PP", "MP", "DP")):
            above.setdefault(name, names[place - 1])
    return tuple(
        names.index(above[name]) if above.get(name) in names[:place] else -1
        for place, name in enumerate(names)
    )


def _local(
    segments: list[Element], header: dict[str, Element], turns: np.ndarray, places: np.ndarray
) -> tuple[Skeleton, np.ndarray]:
    """Turn world poses into poses against each segment's parent, in place."""
    names = distinct([segment.get("label", "segment") for segment in segments])
    if not len(names) == turns.shape[1] == places.shape[1]:
        raise ValueError(f"it lists {len(names)} segments, and its frames hold {turns.shape[1]}")
    parents, turns = _parents(names, header), kinematics.normalised(turns)
    for joint, parent in reversed(list(enumerate(parents))):
        if parent >= 0:
            back = kinematics.inverse(turns[:, parent])
            places[:, joint] = kinematics.rotate(back, places[:, joint] - places[:, parent])
            turns[:, joint] = kinematics.multiply(back, turns[:, joint])
    offsets = np.nan_to_num(np.nanmedian(places[:: len(places) // 500 + 1], axis=0))
    loose = (np.abs(places - offsets) > RIGID_M).any(axis=(0, 2))
    moving = tuple(joint for joint, parent in enumerate(parents) if parent < 0 or loose[joint])
    tips = tuple(tip for tip in _tips(segments) if tip[0] not in parents)
    skeleton = Skeleton(names, parents, tuple(map(tuple, offsets.tolist())), moving, tips)
    return skeleton, skeleton.pack(turns, places[:, list(moving)])


def _tips(segments: list[Element]) -> Iterator[tuple[int, Vector]]:
    for joint, segment in enumerate(segments):
        for point in segment.iterfind(".//{*}point"):
            if point.get("label") in TIPS:
                x, y, z = map(float, (point[0].text or "").replace(",", ".").split())
                yield joint, (x, y, z)


FORMAT = declare("Xsens MVNX", recognises, fill)
