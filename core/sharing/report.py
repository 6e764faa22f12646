"""A study's report: one HTML file that needs nothing else, and runs no script."""

from __future__ import annotations

import base64
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from gazekin import __version__
from gazekin.core.analyses import kept
from gazekin.core.analyses.catalogue import analysis_named
from gazekin.core.analyses.result import Figure, Note, Result, Table
from gazekin.core.analyses.runner import run_analysis
from gazekin.core.analyses.selection import Part, Selection
from gazekin.core.errors import GazekinError, MissingData, ReadError
from gazekin.core.paths import RESOURCES, FileExists, written_whole
from gazekin.core.progress import Progress, portion, silent
from gazekin.core.sharing import methods
from gazekin.core.sharing.batch import Exported, each_session
from gazekin.core.sharing.contents import session_list
from gazekin.core.sharing.figures import figure_bytes
from gazekin.core.sharing.privacy import Privacy
from gazekin.core.sharing.text import cell_text
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study

_UNITS = {"deg_s": "°/s", "deg": "°", "hz": "Hz", "s": "s", "ms": "ms", "px": "px", "m": "m", "mm": "mm"}
_OPEN_ROWS = 30  # a longer table starts folded
_MOST_ROWS = 200  # or a row for each session, if that is more


@dataclass(frozen=True)
class _Shown:
    result: Result
    stale: str = ""
    fresh: bool = False


def write_report(
    study: Study,
    path: str | os.PathLike[str],
    sessions: Sequence[Session] | None = None,
    *,
    private: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Exported:
    """With `sessions`, only they and the results that used no others. Quality is measured afresh."""
    path, wanted = Path(path), study.sessions if sessions is None else list(sessions)
    if path.is_dir():
        raise GazekinError(f"{path} is a folder. Name the file to write, such as {path / 'report.html'}.")
    if path.exists() and not overwrite:
        raise FileExists(path)
    if not wanted:
        raise GazekinError("There are no sessions to report on. Import recordings first.")
    outcome, privacy = Exported(path), Privacy(study, private)
    checked = each_session(list(map(Part, wanted)), lambda part, _: None, outcome, portion(progress, 0, 0.1))
    sound = [part.session for part, _ in checked]
    quality = _computed("quality", sound, outcome, portion(progress, 0.1, 0.5))
    shown = list(_kept_results(study, None if sessions is None else wanted, outcome))
    if not shown and (events := _computed("events", sound, outcome, portion(progress, 0.5, 0.6))):
        shown = [_Shown(events, fresh=True)]
    shown = [replace(each, result=privacy.result(each.result)) for each in shown]
    most_rows = max(_MOST_ROWS, len(wanted))
    sections = [("Sessions", _sessions(wanted, outcome, privacy, most_rows))]
    if quality:
        sections.append(("Data quality", _items(privacy.result(quality), most_rows)))
    if coded := _annotation_summary(sound):
        sections.append(("Annotations", _table(coded, most_rows)))
    for number, each in enumerate(shown):
        progress(0.6 + 0.4 * number / len(shown), each.result.title)
        title = each.result.title + (" (stale)" if each.stale else "")
        sections.append((title, _provenance(each) + _items(each.result, most_rows)))
    sections.append(("Methods", _methods(study, sound, quality, shown)))
    with written_whole(path) as partial:
        partial.write_bytes(_page(study, wanted, sections).encode(errors="replace"))
    outcome.warnings += privacy.telling_names(wanted)
    return outcome


def _computed(name: str, sessions: list[Session], outcome: Exported, progress: Progress) -> Result | None:
    try:
        result = run_analysis(analysis_named(name), Selection(tuple(sessions)), progress=progress)
    except MissingData:
        return None
    outcome.failed |= result.failed
    return result


def _kept_results(study: Study, only: list[Session] | None, outcome: Exported) -> Iterator[_Shown]:
    """In the order in which they were made. Of runs that were set up alike, the latest stands for all."""
    latest: dict[str, Result] = {}
    for entry in sorted(study.entries(kept.KeptResult), key=lambda entry: entry.created):
        if only is None or set(entry.sessions) <= {session.id for session in only}:
            try:
                made = kept.reopen(study, entry)
            except ReadError as error:
                outcome.failed[f"The result of {entry.title}"] = str(error)
            else:
                latest[repr((made.analysis, made.parameters, made.sessions, made.selection))] = made
    for made in latest.values():
        yield _Shown(made, kept.stale_because(study, made))


def _page(study: Study, sessions: list[Session], sections: list[tuple[str, str]]) -> str:
    folder, numbered = RESOURCES / "report", list(enumerate(sections, 1))
    simulated = "Simulated data: it shows how the methods work, and is no evidence for them."
    return Template((folder / "page.html").read_text("utf-8")).substitute(
        title=escape(study.name),
        style=(folder / "style.css").read_text("utf-8"),
        byline=f"{methods.counted(len(sessions), 'session')} · {date.today()} · Gazekin {__version__}",
        banner=_note(Note(simulated, True)) if any(session.simulated for session in sessions) else "",
        contents="".join(f'<li><a href="#part-{n}">{escape(title)}</a></li>' for n, (title, _) in numbered),
        sections="\n".join(
            f'<section id="part-{n}"><h2>{escape(title)}</h2>\n{body}</section>'
            for n, (title, body) in numbered
        ),
    )


def _sessions(sessions: list[Session], outcome: Exported, privacy: Privacy, most_rows: int) -> str:
    data = [", ".join([*session.stream_entries, *session.video_entries]) for session in sessions]
    parts = [_note(Note(privacy.without_folders(problem), True)) for problem in outcome.problems]
    parts.append(_table(Table("", {**session_list(sessions).columns, "data": data}), most_rows))
    devices = [(session.name, device) for session in sessions for device in session.devices]
    warnings = [
        {"session": name, "warning": privacy.text(text)}
        for name, device in devices
        for text in device.warnings
    ]
    parts.append(_table(Table.of_rows("", warnings, "Warnings on import"), most_rows))
    if privacy.reveal:
        rows = ({"session": name, "source": device.source, **device.private} for name, device in devices)
        parts.append(_table(Table.of_rows("", rows, "Private details"), most_rows))
    return "\n".join(parts)


def _annotation_summary(sessions: list[Session]) -> Table:
    counts, having, seconds = Counter[Any](), Counter[Any](), dict[Any, float]()
    for session in sessions:
        for name, entry in session.tier_entries.items():
            if not entry.recorded:
                tier = session.tier(entry)
                inside = np.clip(tier.ends, *session.span) - np.clip(tier.starts, *session.span)
                for label, duration in zip(tier.labels.tolist(), inside.tolist(), strict=True):
                    counts[name, label] += 1
                    seconds[name, label] = seconds.get((name, label), 0.0) + duration
                having.update({(name, label) for label in tier.labels})
    rows = (
        {"tier": key[0], "label": key[1], "sessions": having[key], "count": count, "time_s": seconds[key]}
        for key, count in sorted(counts.items())
    )
    return Table.of_rows("", rows, "Labels", "Time counts only what lies inside each recording.")


def _provenance(shown: _Shown) -> str:
    result = shown.result
    made = "Computed for this report" if shown.fresh else f"Made on {date.fromtimestamp(result.created)}"
    names = ", ".join(result.sessions) if len(result.sessions) <= 6 else f"{len(result.sessions)} sessions"
    stale = f"Stale: what it used has changed since ({shown.stale}). Run it again before relying on it."
    warning = f'<p class="note stale">{escape(stale)}</p>' if shown.stale else ""
    return f'<p class="muted">{made}, from {escape(names)}.</p>{warning}\n'


def _items(result: Result, most_rows: int) -> str:
    parts = [_note(note) for note in replace(result, simulated=False).notes]  # the page's top says that once
    parts += [_figure(figure) for figure in result.of_type(Figure)]
    parts += [_table(table, most_rows) for table in result.of_type(Table)]
    return "\n".join(parts)


def _methods(study: Study, sessions: list[Session], quality: Result | None, shown: list[_Shown]) -> str:
    paragraphs = [f"<p>{escape(methods.data_paragraph(sessions, quality))}</p>"]
    for each in shown:
        title = each.result.title + (" (stale)" if each.stale else "")
        text = methods.result_paragraph(study, each.result, bool(each.stale))
        paragraphs.append(f"<p><strong>{escape(title)}.</strong> {escape(text)}</p>")
    return '<div class="prose">' + "\n".join(paragraphs) + "</div>"


def _note(note: Note) -> str:
    return f'<p class="note{" warning" * note.warning}">{escape(note.text)}</p>'


def _figure(figure: Figure) -> str:
    """As pixels, which look the same in every browser and stay small however many points there are."""
    content = figure_bytes(figure, "png", dpi=200)
    width = int.from_bytes(content[16:20]) * 0.6  # from the PNG's header, so that all lettering has one size
    picture = base64.b64encode(content).decode()
    return (
        f'<figure><img alt="{escape(figure.title or figure.name)}" width="{width:.0f}" '
        f'src="data:image/png;base64,{picture}">'
        f"<figcaption>{escape(figure.caption)}</figcaption></figure>"
    )


def _heading(column: str) -> str:
    """As "peak speed (°/s)" for peak_speed_deg_s."""
    for ending, unit in _UNITS.items():
        if column.endswith(f"_{ending}"):
            return f"{column.removesuffix(f'_{ending}')} ({unit})".replace("_", " ")
    return column.replace("_", " ")


def _table(table: Table, most_rows: int) -> str:
    """Columns without any value are left out."""
    if not len(table):
        return ""
    columns = {}
    for name, column in table.columns.items():
        values = list(column[:most_rows])
        if any(texts := [cell_text(value) for value in values]):
            numeric = all(
                value is None or type(value) in (int, float) or isinstance(value, np.number)
                for value in values
            )
            columns[name] = texts, "number" if numeric else "long" if max(map(len, texts)) > 40 else "text"
    head = "".join(f'<th class="{look}">{escape(_heading(name))}</th>' for name, (_, look) in columns.items())
    cells = (
        [f'<td class="{look}">{escape(text)}</td>' for text in texts] for texts, look in columns.values()
    )
    body = "\n".join(f"<tr>{''.join(row)}</tr>" for row in zip(*cells, strict=True))
    size = f"the first {most_rows:,} of " * (len(table) > most_rows) + methods.counted(len(table), "row")
    meanings = "".join(
        f"<dt>{escape(_heading(name))}</dt><dd>{escape(text)}</dd>"
        for name, text in table.definitions.items()
        if name in columns
    )
    return (
        f"<details{' open' * (len(table) <= _OPEN_ROWS or not table.name)}>"
        f'<summary>{escape(table.title or table.name)} <span class="muted">{size}</span></summary>'
        f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
        f'<p class="muted">{escape(table.caption)}</p><dl>{meanings}</dl></details>'
    )
