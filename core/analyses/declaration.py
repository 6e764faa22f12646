"""An analysis is declared once. Its Python function, command-line flags and form all come from that."""

from __future__ import annotations

import dataclasses
import math
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

import msgspec

from gazekin.core.analyses.result import Item
from gazekin.core.analyses.selection import Part
from gazekin.core.errors import GazekinError
from gazekin.core.progress import Progress

P = TypeVar("P")
S = TypeVar("S")

Picks = Literal["", "file", "folder", "tier", "label", "joints", "channel", "stimulus"]
"""What a text parameter names, so that the form can offer what there is."""

Need = Literal["gaze", "fixations", "body", "stimulus", "pen", "video"]


@dataclass(frozen=True)
class Parameter:
    """One field of a parameters dataclass. `type` is bool, int, float or str; `many` makes it a tuple of those."""

    label: str
    default: Any
    unit: str = ""
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    picks: Picks = ""
    help: str = ""
    advanced: bool = False
    name: str = ""
    type: type = str
    many: bool = False
    optional: bool = False

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def described(self) -> str:
        """For help texts."""
        return f"{self.label}{f' ({self.unit})' if self.unit else ''}. {self.help}".strip()

    def checked(self, value: Any) -> Any:
        """The value as this parameter's type, or an error that says what is allowed."""
        if value is None and self.optional:
            return None
        if not self.many:
            return self._one(value)
        several = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(map(self._one, value if several else [value]))

    def _one(self, value: Any) -> Any:
        plain = str(value) if self.type is str else value.item() if hasattr(value, "item") else value
        try:
            if isinstance(plain, str) and self.type in (int, float):
                plain = float(plain.replace(",", "."))
            value = msgspec.convert(plain, self.type, strict=False)
        except (ValueError, msgspec.ValidationError):
            kind = {bool: "true or false", int: "a whole number", float: "a number"}[self.type]
            raise self._refusal(value, kind) from None
        if self.choices and value not in self.choices:
            raise self._refusal(value, "one of " + ", ".join(self.choices))
        if self.type in (int, float):
            if not math.isfinite(value):
                raise self._refusal(value, "a finite number")
            if self.low is not None and value < self.low:
                raise self._refusal(value, f"at least {self.low:g} {self.unit}".strip())
            if self.high is not None and value > self.high:
                raise self._refusal(value, f"at most {self.high:g} {self.unit}".strip())
        return value

    def _refusal(self, value: Any, allowed: str) -> GazekinError:
        return GazekinError(f"{self.label} ({self.flag}) must be {allowed}, not {value!r}.")


def parameter(
    default: Any,
    label: str,
    unit: str = "",
    *,
    low: float | None = None,
    high: float | None = None,
    choices: Sequence[str] = (),
    picks: Picks = "",
    help: str = "",
    advanced: bool = False,
) -> Any:
    """Declare a field: `folds: int = parameter(10, "Folds", low=2, high=50)`. `advanced` ones start folded away."""
    declared = Parameter(label, default, unit, low, high, tuple(choices), picks, help, advanced)
    return field(default=default, metadata={"parameter": declared})


def parameters_of(declared: type) -> tuple[Parameter, ...]:
    """The fields of a dataclass that were declared with `parameter`."""
    hints, found = typing.get_type_hints(declared), []
    for item in dataclasses.fields(declared):
        if "parameter" in item.metadata:
            hint, inner = hints[item.name], typing.get_args(hints[item.name])
            shape = {"many": typing.get_origin(hint) is tuple, "optional": type(None) in inner}
            plain = str if typing.get_origin(hint) is Literal else inner[0] if inner else hint
            found.append(dataclasses.replace(item.metadata["parameter"], name=item.name, type=plain, **shape))
    return tuple(found)


def configured(declared: type[P], values: Mapping[str, Any]) -> P:
    """A parameters dataclass from values that a user gave, each checked."""
    known = {item.name: item for item in parameters_of(declared)}
    if unknown := sorted(set(values) - set(known)):
        raise GazekinError(f"There is no parameter {unknown[0]!r}. There are: {', '.join(known) or 'none'}.")
    return declared(**{name: known[name].checked(value) for name, value in values.items()})


@dataclass(frozen=True)
class Analysis(Generic[P, S]):
    """`step` runs once for each session, possibly in another process: it only reads, and its value pickles.

    It raises `MissingData` for a session that lacks something, which is then left out with that reason.
    `combine` gets the steps that finished, in the selection's order, and makes what the result shows.
    """

    name: str
    """As in `gazekin run NAME`."""
    title: str
    group: str
    """The heading that it is listed under."""
    about: str
    """A few plain sentences on what it shows and how to read it."""
    parameters: type[P]
    step: Callable[[Part, P, Progress], S]
    combine: Callable[[list[tuple[Part, S]], P, Progress], Iterable[Item]]
    needs: tuple[Need, ...] = ()
    """Sessions without these are left out. So is, from a group, one whose gaze or fixations are unusable."""
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Named sets of values, such as "paper"."""
    methods: str = ""
    """Sentences for a paper's methods section, with `{parameter_name}` where a value goes."""

    def configure(self, preset: str | None = None, **values: Any) -> P:
        if preset is not None and preset not in self.presets:
            raise GazekinError(
                f"{self.name} has no preset {preset!r}. It has: {', '.join(self.presets) or 'none'}."
            )
        return configured(self.parameters, {**(self.presets[preset] if preset else {}), **values})
