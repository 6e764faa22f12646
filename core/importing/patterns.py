"""Patterns such as `{subject}/{scenario}`, which read a recording's details from its path."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import PurePath

from gazekin.core.errors import GazekinError

FIELDS = ("subject", "scenario", "condition", "session")
MAX_BLANKS = 8
MAX_BLANKS_IN_A_NAME = 4
_BLANK = re.compile(r"(\{[^{}]*\}|\*\*/|\*)")


class PathPattern:
    """`{field}` and `*` stand for part of a name, and `**/` for any folders. Letter case does not count.

    It is laid against the start of a path, so whatever lies deeper is free, and so is a file's suffix.
    """

    def __init__(self, text: str) -> None:
        self.text = text.strip().replace("\\", "/").strip("/")
        pieces = _BLANK.split(self.text)
        in_a_name = max(len(_BLANK.findall(name)) for name in self.text.split("/"))
        if len(pieces) // 2 > MAX_BLANKS or in_a_name > MAX_BLANKS_IN_A_NAME or pieces.count("**/") > 1:
            raise GazekinError(
                f"A pattern can have {MAX_BLANKS} fields and stars, {MAX_BLANKS_IN_A_NAME} in one name, and one **/."
            )
        seen: set[str] = set()
        expression = "".join(_expression(piece, seen) for piece in pieces)
        self._expression = re.compile(expression + r"(?:/|(?:\.\d?[a-z]\w{0,7})*$)", re.I)

    def details(self, path: PurePath) -> dict[str, str] | None:
        """The fields of a path below the folder that is imported. None if it does not fit."""
        if not self.text:
            return {}
        found = self._expression.match(path.as_posix())
        return found.groupdict() if found else None


def _expression(piece: str, seen: set[str]) -> str:
    if piece in ("*", "**/"):
        return "[^/]*?" if piece == "*" else "(?:[^/]+/)*"
    if "{" not in piece and "}" not in piece:
        return re.escape(piece)
    name = piece[1:-1].strip().lower()
    if name not in FIELDS or piece[0] + piece[-1] != "{}":
        known = ", ".join(f"{{{field}}}" for field in FIELDS)
        raise GazekinError(f"The pattern has '{piece}'. Its fields can be {known}.")
    expression = f"(?P={name})" if name in seen else f"(?P<{name}>[^/]+?)"
    seen.add(name)
    return expression


def suggested_patterns(paths: Sequence[PurePath]) -> list[str]:
    """Usual layouts that fit every path."""
    usual = (
        "{subject}/{scenario}",
        "{scenario}/{subject}",
        "{subject}/{scenario}/{condition}",
        "{subject}",
        "**/{subject}_{scenario}",
        "{scenario}/{subject}_*",
    )
    return [text for text in usual if all(map(PathPattern(text).details, paths))]
