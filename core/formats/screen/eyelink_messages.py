"""What EyeLink's messages say of trials, pictures and the screen, by Data Viewer's conventions."""

from __future__ import annotations

import re
from bisect import bisect_left
from pathlib import Path

import numpy as np

from gazekin.core.data.geometry import Screen
from gazekin.core.data.picture import picture_size
from gazekin.core.data.recording import Box, Showing
from gazekin.core.data.tier import Tier
from gazekin.core.errors import ReadError
from gazekin.core.formats.pictures import Pictures, stimulus_name
from gazekin.core.formats.screen.common import screen_with_scale

_COORDS = re.compile(r"(GAZE|DISPLAY)_COORDS[\s=]+" + r"[\s,]+".join([r"(-?\d+(?:\.\d*)?)"] * 4))
_IMAGE = re.compile(r"!V\s+IMGLOAD\s+(FILL|CENTER|TOP_LEFT)\s+(\S.*)")


def screen_area(messages: Tier) -> Box | None:
    """The range of gaze positions. The corners that the tracker logs are inclusive."""
    found = {
        each[1]: each for text in messages.labels if "_COORDS" in text and (each := _COORDS.search(text))
    }
    match = found.get("GAZE") or found.get("DISPLAY")
    if match is None:
        return None
    left, top, right, bottom = map(float, match.groups()[1:])
    # Many scripts send the screen's size as its far corner. Real sizes are even.
    width, height = (span + span % 2 for span in (right - left, bottom - top))
    return (left, top, width, height) if width > 0 and height > 0 else None


def screen_of(area: Box, px_per_deg: np.ndarray) -> Screen:
    """`px_per_deg` holds the tracker's own scale across and down, for each block."""
    known = px_per_deg[(px_per_deg > 0).all(axis=1)]
    if not len(known):
        return Screen(area[2], area[3])
    across, down = np.median(known, axis=0).tolist()
    return screen_with_scale(area[2:], (across, down))


def trials_of(path: Path, messages: Tier, blocks: np.ndarray, area: Box | None) -> tuple[Showing, ...]:
    """A trial for each picture loaded, or else for each TRIALID, cut to the time that was recorded."""
    times, texts = messages.starts.tolist(), messages.labels.tolist()
    opened = [
        (time, text[7:].strip()) for time, text in zip(times, texts, strict=True) if text[:7] == "TRIALID"
    ]
    if not len(blocks):
        return ()
    marks = opened or [(start, "") for start in blocks[:, 0].tolist()]
    pictures, trials = Pictures(path), []
    for (start, name), following in zip(marks, [*(time for time, _ in marks[1:]), np.inf], strict=True):
        rows = range(bisect_left(times, start), bisect_left(times, following))
        result = next((times[row] for row in rows if texts[row].startswith("TRIAL_RESULT")), following)
        inside = blocks[np.searchsorted(blocks[:, 1], start, "right") : np.searchsorted(blocks[:, 0], result)]
        if not len(inside):
            continue
        start, end = max(start, float(inside[0, 0])), min(result, float(inside[-1, 1]))
        variables = [texts[row].split(None, 3) for row in rows if texts[row].startswith("!V TRIAL_VAR ")]
        condition = next(
            (each[3] for each in variables if len(each) == 4 and each[2].lower() == "condition"), ""
        )
        # A picture that is named once the recording has stopped was on show for the whole trial.
        loads = [
            (times[row] if start < times[row] < end else start, match)
            for row in rows
            if (match := _IMAGE.match(texts[row]))
        ]
        loads.sort(key=lambda load: load[0])
        onsets = sorted({time for time, _ in loads})
        for time, match in loads:
            until = next((onset for onset in onsets if onset > time), end)
            file, box = _placed(match, pictures, area)
            trials.append(Showing(time, until, stimulus_name(file), pictures.find(file), box, condition))
        if opened and not loads and start < end:
            trials.append(Showing(start, end, f"trial {name}".strip(), condition=condition))
    return tuple(trials)


def _placed(match: re.Match[str], pictures: Pictures, area: Box | None) -> tuple[str, Box | None]:
    """The picture's file, and where it was: an anchor and a size may follow its name."""
    words, numbers = match[2].split(), list[float]()
    while len(words) > 1 and len(numbers) < 4 and re.fullmatch(r"-?\d+(\.\d*)?", words[-1]):
        numbers.insert(0, float(words.pop()))
    name = " ".join(words)
    left, top, width, height = area or (0, 0, 0, 0)
    size = numbers[2:] if len(numbers) == 4 else _size(pictures.find(name))
    if match[1] == "FILL" or size is None or not (area or len(numbers) > 1):
        return name, None
    centred = match[1] == "CENTER"
    x, y = (
        (numbers[0] - left, numbers[1] - top)
        if len(numbers) > 1
        else (centred * width / 2, centred * height / 2)
    )
    return name, (x - centred * size[0] / 2, y - centred * size[1] / 2, size[0], size[1])


def _size(picture: Path | None) -> tuple[int, int] | None:
    try:
        return None if picture is None else picture_size(picture)
    except ReadError:
        return None
