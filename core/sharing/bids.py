"""Writing a BIDS 1.11 data set: its folders, lists and task events. `bids_signals` writes the samples."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gazekin import __version__
from gazekin.core.analyses.result import Table
from gazekin.core.data.intervals import IntervalSet
from gazekin.core.progress import Progress
from gazekin.core.sharing import bids_signals
from gazekin.core.sharing.bids_signals import Run, label_for, write_json, write_tsv
from gazekin.core.sharing.contents import Contents
from gazekin.core.store import files
from gazekin.core.store.session import Session
from gazekin.core.store.surfaces import surface_of

DESCRIPTION = "dataset_description.json"
_BOX = ("stim_left", "stim_top", "stim_width", "stim_height")
_EVENT_COLUMNS = {
    "trial_type": "The annotation's label, or the name of the stimulus.",
    "tier": "The tier that it is in. Stimuli on show are in the tier 'trials'.",
    "coder": "Who coded it.",
    "comment": "The coder's comment, or a trial's condition.",
    "x": "The horizontal position of a tracker's own event, in the unit that it recorded gaze in.",
    "y": "Its vertical position.",
    **{name: f"The {name.removeprefix('stim_')} of the stimulus on the screen, in pixels." for name in _BOX},
}
_SESSION_COLUMNS = {
    "name": "The session's name in the study.",
    "scenario": "What the subject did.",
    "condition": "The experimental condition.",
    "simulated": "True for simulated data, which is no evidence for any model.",
    "zero_s": "The session time, in Gazekin, from which the onsets and start times here count.",
}


def write_bids(sessions: Iterable[tuple[Contents, Progress]], root: Path) -> None:
    labels, subject_names = dict[str, str](), set[str]()
    session_names, listed = dict[str, set[str]](), dict[str, list[dict[str, Any]]]()
    for contents, progress in sessions:
        session, subject = contents.session, contents.part.subject
        if subject not in labels:
            labels[subject] = "sub-" + label_for(subject, subject_names)
        who = labels[subject]
        visit = "ses-" + label_for(session.name, session_names.setdefault(who, set()))
        task = label_for(session.scenario or session.condition or "task")
        run = Run.of(contents, root / who / visit, f"{who}_{visit}", task)
        bids_signals.write_signals(run, contents, progress)
        _write_events(run, contents, root)
        details = {key: getattr(session, key) for key in ("name", "scenario", "condition", "simulated")}
        listed.setdefault(who, []).append({"session_id": visit, **details, "zero_s": run.zero})
    for who, rows in listed.items():
        write_tsv(root / who / f"{who}_sessions.tsv", Table.of_rows("", rows).columns)
    write_json(root / "sessions.json", _described(_SESSION_COLUMNS))
    write_tsv(root / "participants.tsv", {"participant_id": list(labels.values()), "subject": list(labels)})
    write_json(root / "participants.json", _described({"subject": "The subject's code in the study."}))
    _describe(root, session.study.name, any(row["simulated"] for rows in listed.values() for row in rows))


def _described(columns: dict[str, str]) -> dict[str, Any]:
    return {name: {"Description": text} for name, text in columns.items()}


def _describe(root: Path, name: str, simulated: bool) -> None:
    description = {
        "Name": f"{name} (simulated data)" if simulated else name,
        "BIDSVersion": "1.11.0",
        "DatasetType": "raw",
        "GeneratedBy": [{"Name": "Gazekin", "Version": __version__}],
    }
    write_json(root / DESCRIPTION, description)
    lines = [
        f"{name}, exported by Gazekin {__version__}.",
        "The devices of each session are synchronised, and any gaze correction has been applied.",
        "Times of acquisition only place a session's files against each other: their date is not the real one.",
        "Some or all sessions are SIMULATED. The sessions.tsv files say which." if simulated else "",
    ]
    (root / "README").write_bytes("\n".join(lines).encode())


def _write_events(run: Run, contents: Contents, root: Path) -> None:
    rows = [*_annotations(contents.annotations), *_trials(contents, root)]
    rows = rows or [
        {"onset": start, "duration": end - start, "trial_type": "recording"}
        for start, end in contents.part.bounded or [contents.session.span]
    ]
    ordered = (
        {**row, "onset": row["onset"] - run.zero} for row in sorted(rows, key=lambda row: row["onset"])
    )
    columns = Table.of_rows("", ordered).columns
    write_tsv(run.file("events.tsv"), columns)
    about = _described({name: text for name, text in _EVENT_COLUMNS.items() if name in columns})
    write_json(run.file("events.json"), {**run.about, **about, **_presentation(contents.session)})


def _annotations(table: Table | None) -> Iterator[dict[str, Any]]:
    if table is not None:
        columns = {"onset": table["start_s"], "duration": table["end_s"] - table["start_s"]}
        columns["trial_type"] = table["label"]
        columns |= {name: table[name] for name in ("tier", "coder", "comment", "x", "y")}
        for cells in zip(*(column.tolist() for column in columns.values()), strict=True):
            yield dict(zip(columns, cells, strict=True))


def _trials(contents: Contents, root: Path) -> Iterator[dict[str, Any]]:
    """BIDS cannot say where a picture was shown, so `stim_file` names only one that filled the screen."""
    session, study = contents.session, contents.session.study
    for trial in session.trials:
        if not len(contents.part.intervals & IntervalSet.of([(trial.start, trial.end)])):
            continue
        stimulus = study.stimuli[trial.stimulus]
        row = {"onset": trial.start, "duration": trial.end - trial.start, "trial_type": stimulus.name}
        row |= {"tier": "trials", "comment": trial.condition}
        if trial.box and not surface_of(session, trial):
            row |= dict(zip(_BOX, map(float, trial.box), strict=True))
            whole = (0, 0, *(session.screen.size if session.screen else (stimulus.width, stimulus.height)))
            if trial.box == whole and (picture := files.inside(study.path, stimulus.file)).is_file():
                row["stim_file"] = name = f"{picture.stem[:8]}/{label_for(stimulus.name)}{picture.suffix}"
                (root / "stimuli" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(picture, root / "stimuli" / name)
        yield row


def _presentation(session: Session) -> dict[str, Any]:
    if (screen := session.screen) is None:
        return {}
    shown: dict[str, Any] = {
        "ScreenResolution": list(map(round, screen.size)),
        "ScreenOrigin": ["top", "left"],
    }
    if screen.width_mm and screen.height_mm and screen.distance_mm:
        shown["ScreenSize"] = [screen.width_mm / 1000, screen.height_mm / 1000]
        shown["ScreenDistance"] = screen.distance_mm / 1000
    return {"StimulusPresentation": shown}
