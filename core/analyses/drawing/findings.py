"""Our figures beside the paper's, and the analyses that are made of sections which report them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from gazekin.core.analyses.declaration import Analysis, Need
from gazekin.core.analyses.drawing.parameters import PAPER_PRESET
from gazekin.core.analyses.drawing.viewings import Cohort, Viewing, viewings_of
from gazekin.core.analyses.plots import Link
from gazekin.core.analyses.result import Item, Note, Table
from gazekin.core.analyses.selection import Part
from gazekin.core.methods.statistics import rank_sum, summarise
from gazekin.core.progress import Progress

GROUP = "Drawing and scanpaths"
MOST_GROUPS_TESTED = 6


@dataclass(frozen=True)
class Finding:
    figure: str
    measure: str
    group: str
    ours: str
    paper: str
    value: float
    n: int


@dataclass(frozen=True)
class Score:
    """One subject's value, and where to see it."""

    subject: str
    value: float
    link: Link


Scores = Mapping[str, Sequence[Score]]
"""By group."""
Section = Callable[[Cohort, Any, Progress], Iterable[Item | Finding]]


def subject_scores(values: Iterable[tuple[Viewing, float]]) -> dict[str, list[Score]]:
    """Each subject's mean over their viewings, so that tests count people and not trials."""
    own: dict[tuple[str, str], list[tuple[Viewing, float]]] = {}
    for viewing, value in values:
        if np.isfinite(value):
            own.setdefault((viewing.group, viewing.subject), []).append((viewing, value))
    scores: dict[str, list[Score]] = {}
    for (group, subject), pairs in own.items():
        mean = float(np.mean([value for _, value in pairs]))
        scores.setdefault(group, []).append(Score(subject, mean, pairs[0][0].link))
    return scores


def values_of(scores: Sequence[Score]) -> list[float]:
    return [score.value for score in scores]


def paper_value(group: str, drawing: str, free: str) -> str:
    """The paper's value for the condition that a group's name suggests, or else for both."""
    name = group.casefold()
    if "draw" in name or "copy" in name:
        return drawing
    if "free" in name or "view" in name:
        return free
    return "; ".join(f"{text} ({task})" for task, text in (("drawing", drawing), ("free", free)) if text)


def mean_finding(
    figure: str, measure: str, group: str, values: Sequence[float], paper: str, sem: bool = False
) -> Finding:
    """Mean ± standard deviation, or ± standard error."""
    summary = summarise(values)
    spread = f" ± {summary.sem if sem else summary.sd:.2f}" if summary.n > 1 else ""
    return Finding(figure, measure, group, f"{summary.mean:.2f}{spread}", paper, summary.mean, summary.n)


def rank_sum_finding(
    figure: str, measure: str, group: str, first: Sequence[Score], second: Sequence[Score], paper: str
) -> Finding:
    """The two means stand beside p, which alone does not say which way they differ."""
    p = rank_sum(values_of(first), values_of(second))
    verdict = "too few subjects" if np.isnan(p) else "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"
    ours = f"{np.mean(values_of(first)):.2f} vs {np.mean(values_of(second)):.2f}, {verdict}"
    return Finding(figure, f"{measure}, rank-sum", group, ours, paper, p, min(len(first), len(second)))


def between_groups(figure: str, measure: str, scores: Scores, paper: str) -> Iterator[Finding]:
    """A rank-sum test for each pair of groups."""
    for first, second in combinations(scores, 2) if len(scores) <= MOST_GROUPS_TESTED else ():
        yield rank_sum_finding(figure, measure, f"{first} vs {second}", scores[first], scores[second], paper)


def group_notes(scores: Scores, compared: bool = True) -> Iterator[Note]:
    """Why a spread or a test is missing."""
    if alone := [group for group, own in scores.items() if len(own) == 1]:
        names = ", ".join(alone[:5]) + (" and others" if len(alone) > 5 else "")
        yield Note(
            f"With one subject in a group ({names}) there is no spread and no test. Select more sessions."
        )
    if compared and len(scores) == 1:
        yield Note(
            "There is one group, so no groups are compared. Give sessions a condition to compare them."
        )
    if compared and len(scores) > MOST_GROUPS_TESTED:
        yield Note(f"Pairs of groups are tested only where there are {MOST_GROUPS_TESTED} groups or fewer.")


def reported(items: Iterable[Item | Finding]) -> list[Item]:
    """The items, with the findings gathered in a first table and each note said once."""
    listed = list(items)
    notes = dict.fromkeys(item for item in listed if isinstance(item, Note))
    rest = [item for item in listed if not isinstance(item, Finding | Note)]
    findings = [vars(item) for item in listed if isinstance(item, Finding)]
    definitions = {
        "figure": "The figure's number in Coen-Cagli et al.",
        "ours": "Mean ± SD over subjects, unless the measure says otherwise. Tests are two-sided and uncorrected.",
        "value": "Our mean or p, unrounded.",
        "n": "Subjects, or pictures for maps. For a test, the smaller group.",
    }
    table = Table.of_rows("findings", findings, "Ours beside the paper's", definitions=definitions)
    return [*notes, *([table] if findings else []), *rest]


def cohort_of(done: list[tuple[Part, list[Viewing]]]) -> Cohort:
    parts = [part for part, _ in done]
    return Cohort(parts[0].session.study, parts, [viewing for _, viewings in done for viewing in viewings])


def analysis_of(
    section: Section, name: str, title: str, parameters: type, about: str, methods: str
) -> Analysis:
    """An analysis of fixations on pictures that consists of one section."""
    combine = partial(_combine, section)
    needs: tuple[Need, ...] = ("fixations", "stimulus")
    return Analysis(name, title, GROUP, about, parameters, viewings_of, combine, needs, PAPER_PRESET, methods)


def _combine(
    section: Section, done: list[tuple[Part, list[Viewing]]], parameters: Any, progress: Progress
) -> list[Item]:
    return reported(section(cohort_of(done), parameters, progress))
