"""Pen traces from a tablet, as OpenHandWrite and Eye and Pen export them: time, x, y and pressure."""

from __future__ import annotations

import re

from gazekin.core.formats.base import Candidate
from gazekin.core.formats.draft import Draft, declare
from gazekin.core.formats.text import parse_table, peek, read_text
from gazekin.core.formats.text_layout import key

_NOTE = re.compile(r'^"?!(\w+)(.*)$', re.M)


def recognises(candidate: Candidate) -> bool:
    if candidate.suffix in (".txyp", ".eptxyp"):
        return not candidate.is_folder
    layout = peek(candidate, ("P",))
    return layout is not None and "".join(map(key, layout.names)) == "txyp"


def fill(draft: Draft) -> None:
    draft.per_second = 1000
    text = read_text(draft.source, draft.warnings)
    table = parse_table(_NOTE.sub("", text), draft.source, ("P",))
    draft.warnings += table.warnings
    timing, units = draft.timing(table.numbers("T"), "pen"), ("tablet units", "tablet units", "")
    draft.add(
        timing.stream("pen", "pen", table.matrix("X", "Y", "P"), ("x", "y", "pressure"), units, "tablet")
    )
    if notes := _NOTE.findall(text):
        with draft.optional("trials"):
            _trials(draft, [(kind, re.findall(r'[^\s;"]+', words)) for kind, words in notes])


def _trials(draft: Draft, notes: list[tuple[str, list[str]]]) -> None:
    """One line names a trial's variables, and each later one gives their values."""
    names = next(words for kind, words in notes if kind == "TRIAL_CV_LABELS")
    trials = [dict(zip(names, words, strict=False)) for kind, words in notes if kind == "TRIAL_CV_VALUES"]
    starts, ends = (
        [float(trial.pop(name).replace(",", ".")) for trial in trials]
        for name in ("DV_TRIAL_START", "DV_TRIAL_END")
    )
    draft.add_tier("trials", starts, ends, [" ".join(trial.values()) for trial in trials])


FORMAT = declare("Pen trace", recognises, fill)
