"""What a column's name says of its role and unit."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

UNITS = {
    spelling: unit
    for unit, spellings in {
        "s": "s sec secs second seconds",
        "ms": "ms msec millis millisecond milliseconds",
        "us": "us μs usec micros microsecond microseconds",
        "ns": "ns nsec nanosecond nanoseconds",
        "100ns": "100ns ticks",
        "min": "minutes",
        "deg": "deg degs degree degrees dva °",
        "rad": "rad rads radian radians",
        "px": "px pix pixel pixels",
        "fraction": "fraction norm normalized normalised",
        "m": "m meter meters metre metres",
        "cm": "cm",
        "mm": "mm",
        "deg/s": "dps",
    }.items()
    for spelling in spellings.split()
}

_TIME = re.compile(r"t|ts|(\w*)time(stamps?)?|stamps?|zeit|elapsed")
_EYE = re.compile(
    r"[lr]?(gaze|eye)\w*|pupil\w*|blink\w*|fix|fixat\w*|sacc\w*|por|pog|verg\w*|converg\w*|look\w*|openness|iris"
    r"|conf|confidence|valid\w*|target|hit|focus|error|aoi|roi|lid|dist|distance|depth"
    r"|pursuit|amplitude|accuracy|precision|eccentricity|stim|stimulus|dot|cursor"
)
_JOINT = re.compile(
    r"[lr]?(head|hand|neck|spine|chest|torso|trunk|pelvis|hip|shoulder|arm|forearm|upperarm|elbow|wrist|finger"
    r"|thumb|thigh|leg|knee|ankle|foot|toe|joint|body|hmd|helmet|headset|controller)s?\d*"
)
_AXES = {
    **dict.fromkeys(("x", "az", "azi", "azimuth", "h", "hor", "horiz", "horizontal"), "x"),
    **dict.fromkeys(("y", "el", "ele", "elev", "elevation", "v", "vert", "vertical"), "y"),
    "z": "z",
}
_PLAIN = frozenset(("pos", "position", "point", "coord", "coordinate", "angle", "screen", "in"))
_DIRECTION = frozenset(("dir", "direct", "direction", "vec", "vector"))
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}
_HEAD = frozenset(("head", "hmd", "helmet", "headset"))
_LABELS = frozenset(("label", "event", "trial", "condition", "marker", "task", "block", "phase"))


def gaze_unit(spelling: str) -> str:
    """Empty unless it spells a unit that a gaze stream can have."""
    unit = UNITS.get(spelling.lower(), "")
    return unit if unit in ("px", "deg", "fraction") else ""


@dataclass(frozen=True)
class Name:
    """A column's name as lower-case words, without its unit."""

    words: tuple[str, ...]
    unit: str

    @classmethod
    def of(cls, text: str) -> Name:
        text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text)).lower()
        text = re.sub(r"\b(gaze|eye|pos|rot)([xyz])(?![a-z])", r"\1 \2", text.replace("_", " "))
        words = re.findall(r"[^\W_]+|°", re.sub(r"\b([lr])(hand|eye)", r"\1 \2", text))
        if (
            len(words) > 2
            and UNITS.get(words[-1]) == "s"
            and UNITS.get(words[-2]) in ("deg", "rad", "m", "px")
        ):
            return cls(tuple(words[:-2]), f"{UNITS[words[-2]]}/s")
        for place in range(len(words) - 1, -1, -1):
            if (
                len(words) > 1
                and words[place] in UNITS
                and (len(words[place]) > 1 or place == len(words) - 1)
            ):
                return cls((*words[:place], *words[place + 1 :]), UNITS[words[place]])
        return cls(tuple(words), "")

    @property
    def side(self) -> str:
        return next((_SIDES[word] for word in self.words if word in _SIDES), "")

    @property
    def is_time(self) -> bool:
        return any(_TIME.fullmatch(word) for word in self.words) and not self.unit.endswith(("deg", "px"))

    @property
    def is_angular(self) -> bool:
        """Whether it names an azimuth or elevation, which are measured in the head."""
        return any(word.startswith(("az", "el")) and word in _AXES for word in self.words)

    @property
    def describes_eyes(self) -> bool:
        return any(_EYE.fullmatch(word) for word in self.words)

    def role(self, numeric: bool) -> str:
        """The role that the name suggests. Several names may suggest the same one."""
        words = set(self.words)
        if words <= {"subject", "participant", "observer", "id", "name"} and words - {"id", "name"}:
            return "subject"
        if words <= {"stimulus", "image", "picture", "name", "file"} and words - {"name", "file"}:
            return "stimulus"
        if self.is_time:
            return "time"
        if not numeric or (words & _LABELS and not self.unit and not words & set(_AXES)):
            return "label"
        return self._eye_role() or self._body_role() or "signal"

    def _eye_role(self) -> str | None:
        words = set(self.words) - set(_SIDES)
        part = f"{self.side} eye" if self.side else "gaze"
        rest = words - {"gaze", "eye", "por", "pog"} - ({"head"} if "in" in words else set())
        if rest & {"valid", "validity"} and len(rest) == 1:
            return f"{part} valid"
        if "pupil" in words and words <= {"pupil", "size", "diameter", "diam", "area", "eye"}:
            return "pupil"
        if words == {"blink"}:
            return "blink"
        axes = _AXES | ({"yaw": "x", "pitch": "y"} if rest != words else {})
        rest -= _PLAIN | _DIRECTION | {"cam"}
        if len(rest) == 1 and (axis := axes.get(rest.pop())):
            is_place = self.unit in ("m", "cm", "mm") or (axis == "z" and not words & _DIRECTION)
            return "signal" if is_place or self.unit.endswith("/s") else f"{part} {axis}"
        return "signal" if self.describes_eyes and not self._is_tracking_flag() else None

    def _is_tracking_flag(self) -> bool:
        return set(self.words) - set(_SIDES) - _HEAD - {"hand"} in ({"tracked"}, {"valid"})

    def _body_role(self) -> str | None:
        words = set(self.words)
        if words & {"pen", "stylus"} and len(rest := words - {"pen", "stylus"} - _PLAIN) == 1:
            return f"pen {each}" if (each := rest.pop()) in ("x", "y", "pressure") else None
        part = "head" if words & _HEAD else f"{self.side} hand" if words & {"hand", "controller"} else ""
        rest = words - _HEAD - {"hand", "controller"} - set(_SIDES) - _PLAIN
        component = self._component(rest)
        if part.split(" ")[0] and component:
            return f"{part} {component}"
        has_pose_unit = self.unit in ("deg", "rad", "m", "cm", "mm") and len(rest - set(_AXES)) > 0
        return "joint" if has_pose_unit or any(_JOINT.fullmatch(word) for word in words) else None

    def _component(self, words: set[str]) -> str | None:
        turning = words & {"rot", "rotation", "orientation", "euler"}
        quaternion = words & {"q", "quat", "quaternion"}
        rest = words - turning - quaternion
        if len(rest) != 1 or self.unit.endswith("/s"):
            return None
        last = rest.pop()
        if last in ("tracked", "valid"):
            return "valid"
        if last in ("x", "y", "z", "w") and (quaternion or (turning and last == "w")):
            return f"q{last}"
        if last in ("x", "y", "z"):
            return f"r{last}" if turning else None if self.unit in ("deg", "rad", "px") else last
        return last if last in ("yaw", "pitch", "roll", "qx", "qy", "qz", "qw", "rx", "ry", "rz") else None
