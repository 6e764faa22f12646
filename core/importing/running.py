"""Carries out the plan of an import, one file at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gazekin.core.data.recording import Recording
from gazekin.core.errors import GazekinError
from gazekin.core.formats.tables import read_with_profile, still
from gazekin.core.importing import inputs
from gazekin.core.importing.plan import Item, Plan, Sitting
from gazekin.core.progress import Progress, portion, silent
from gazekin.core.store import files
from gazekin.core.store.adding import add_stimulus
from gazekin.core.store.entries import Device
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study


@dataclass
class Outcome:
    sessions: list[Session] = field(default_factory=list)
    pictures: list[Path] = field(default_factory=list)
    known: list[Path] = field(default_factory=list)
    """What the study held already."""
    errors: list[GazekinError] = field(default_factory=list)
    warnings: list[tuple[Path, str]] = field(default_factory=list)
    claimed: set[Path] = field(default_factory=set)
    """Videos that came with a recording, and so need no session of their own."""

    def summary(self) -> str:
        counts = (
            (len(self.sessions), "session imported", "sessions imported"),
            (len(self.pictures), "picture added", "pictures added"),
            (len(self.known), "file was in the study already", "files were in the study already"),
            (len(self.errors), "file could not be read", "files could not be read"),
        )
        parts = [f"{count:,} {one if count == 1 else many}" for count, one, many in counts if count]
        return f"{'; '.join(parts) or 'Nothing was imported'}."


def run_plan(study: Study, plan: Plan, into: Session | None = None, progress: Progress = silent) -> Outcome:
    """Import what can be read, and list what cannot. With `into`, everything joins that session."""
    outcome = Outcome()
    total, done = sum(len(sitting.items) for sitting in plan.sittings) + len(plan.pictures), 0
    for sitting in sorted(plan.sittings, key=lambda each: min(item.found.turn for item in each.items)):
        home = into
        for item in sorted(sitting.items, key=lambda item: item.found.turn):
            stage = portion(progress, done / total, (done := done + 1) / total)
            stage(0, f"Reading {item.path.name}")
            try:
                home = _import(study, sitting, item, home, outcome, stage)
            except GazekinError as error:
                outcome.errors.append(error)
    for number, item in enumerate(plan.pictures, done):
        progress(number / total, f"Adding {item.path.name}")
        try:
            _add_picture(study, item.path, outcome)
        except GazekinError as error:
            outcome.errors.append(error)
    outcome.sessions = list(dict.fromkeys(outcome.sessions))
    return outcome


def _import(
    study: Study, sitting: Sitting, item: Item, home: Session | None, outcome: Outcome, progress: Progress
) -> Session | None:
    """Returns the session that the sitting's next item joins."""
    if item.format == still.NAME and _awaited_name(study, item.path):
        _add_picture(study, item.path, outcome)
        return home
    if item.path.resolve() in outcome.claimed:
        return home
    reading = portion(progress, 0, 0.8)
    recordings = (
        read_with_profile(item.path, item.mapping, reading)
        if item.mapping
        else inputs.read(item.found, None, reading)
    )
    target = home or _session_for(study, sitting, item, recordings)
    outcome.claimed |= inputs.videos_of(recordings)
    found = inputs.Found(item.path, None) if item.mapping else item.found
    details = {"subject": sitting.subject, "scenario": sitting.scenario, "condition": sitting.condition}
    sessions = inputs.store(study, found, recordings, target, portion(progress, 0.8, 1), **details)
    if not sessions:
        outcome.known.append(item.path)
        return home
    outcome.sessions += sessions
    warnings = dict.fromkeys(warning for recording in recordings for warning in recording.warnings)
    outcome.warnings += [(item.path, warning) for warning in warnings]
    return sessions[0] if target else home


def _session_for(
    study: Study, sitting: Sitting, item: Item, recordings: Sequence[Recording]
) -> Session | str | None:
    """A device that is added to a folder later joins those of its sitting that were imported before."""
    if sitting.chosen:
        return sitting.name
    if not sitting.name or len(recordings) > 1:
        return None
    others = {files.relative_to(study.path, other.path) for other in sitting.items if other is not item}
    earlier = next((device for device in study.entries(Device) if device.source in others), None)
    return Session(study, earlier.session) if earlier else study.free_name(sitting.name)


def _awaited_name(study: Study, picture: Path) -> str | None:
    """The name under which trials show this picture, if the study lacks its file."""
    names = (picture.name.casefold(), picture.stem.casefold())
    lacking = (stimulus.name for stimulus in study.stimuli.values() if not stimulus.file)
    return next((name for name in lacking if name.casefold() in names), None)


def _add_picture(study: Study, path: Path, outcome: Outcome) -> None:
    awaited = _awaited_name(study, path)
    present = {stimulus.name.casefold() for stimulus in study.stimuli.values()}
    if awaited or not present & {path.name.casefold(), path.stem.casefold()}:
        add_stimulus(study, awaited or path.name, path)
        outcome.pictures.append(path)


def lacking_geometry(sessions: Sequence[Session]) -> list[Session]:
    """The sessions whose gaze is on a screen of unknown size or distance, so that it has no degrees."""

    def lacks(session: Session) -> bool:
        gaze = [entry for entry in session.stream_entries.values() if entry.kind == "gaze"]
        on_screen = any(entry.units[0] in ("px", "fraction") and entry.frame != "camera" for entry in gaze)
        only_fixations = not gaze and any(name.startswith("fixations") for name in session.tier_entries)
        measured = session.screen is not None and session.screen.measured
        return (on_screen or only_fixations) and not measured and session.lens is None

    return [session for session in sessions if lacks(session)]
