"""Turns a journal into a session: when its recording ends, or at the next start after a kill."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from gazekin.core.data.recording import Box
from gazekin.core.data.roi import Roi
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.progress import Progress, portion, silent
from gazekin.core.recording import validation
from gazekin.core.recording.assembly import assemble, shown_intervals
from gazekin.core.recording.journal import Connected, Journal, Shown, journal_folders, of_type
from gazekin.core.store import files
from gazekin.core.store.adding import add_recordings
from gazekin.core.store.entries import Device, Trial
from gazekin.core.store.rois import RoiEntry
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study


class NothingRecorded(GazekinError):
    """No source sent anything, so there is no session."""


def recover(study: Study, progress: Progress = silent) -> tuple[list[Session], list[GazekinError]]:
    """Store every recording that was cut short. One that fails is left as it is, for another try."""
    sessions, errors = [], []
    for folder in journal_folders(study):
        try:
            if journal := Journal.take_over(folder):
                with suppress(NothingRecorded):
                    sessions.append(seal(study, journal, progress))
        except (GazekinError, OSError) as error:
            errors.append(
                GazekinError(f"The recording in {folder} is kept, but could not be stored yet: {error}")
            )
    return sessions, errors


def seal(study: Study, journal: Journal, progress: Progress = silent) -> Session:
    """The journal goes only once its session is in the catalogue, and doing this twice gives one session."""
    try:
        study.refresh()
        source = files.relative_to(study.path, journal.folder)
        stored = [device for device in study.entries(Device) if device.source == source]
        session = Session(study, stored[0].session) if stored else _store(study, journal, progress)
    except NothingRecorded:
        journal.discard()
        raise
    except BaseException:
        journal.release()
        raise
    journal.discard()
    return session


def _store(study: Study, journal: Journal, progress: Progress) -> Session:
    progress(0, "Reading the recording")
    if not of_type(journal.notes, Connected):
        if any(journal.folder.glob("*.samples")):
            raise GazekinError("its notes are damaged.")
        raise NothingRecorded("The recording ended before it had begun.")
    recording, begun = assemble(journal), journal.begun
    if not (recording.streams or recording.videos or recording.tiers or recording.trials):
        raise NothingRecorded("No source sent anything, so no session was made. Check the devices' programs.")
    with study.edit(f"Record {begun.name}", action="note") as edit:  # one key must not undo a participant
        name = study.free_name(begun.name)
        added = add_recordings(study, [recording], name, progress=portion(progress, 0.3, 0.9))
        if not added:
            raise NothingRecorded("The study has this recording already.")
        session, device = added[0], added[0].devices[0]
        ends = [*(tier.ends.max() for tier in recording.tiers), *(trial.end for trial in recording.trials)]
        starts = [*(tier.starts[0] for tier in recording.tiers), *(trial.start for trial in recording.trials)]
        edit.change(
            device,
            start=max(min([device.start, *starts]), min(device.start, 0)),
            end=max([device.end, *ends]),
        )
        shown = shown_intervals(journal.notes, session.span[1])
        edit.add(roi for each, _ in shown if each.canvas for roi in _halves(session, each))
        checks = validation.store_checkpoints(session, shown)
        marks = recording.warnings[:1] if recording.simulated else ()
        session.describe(notes="\n".join([*marks, *map(str, checks), begun.protocol]).strip())
    return session


def _halves(session: Session, shown: Shown) -> list[RoiEntry]:
    """The original's half and the canvas, as ROIs of their trial, in the pixels of its picture."""
    trials = [trial for trial in session.entries(Trial) if trial.start == shown.time]
    if not (trials and shown.box and shown.canvas):
        raise MissingData("A drawing's trial is missing from the recording.")
    stimulus, (left, top, width, height) = session.study.stimuli[trials[0].stimulus], shown.canvas

    def roi(name: str, box: Box, picture: Box = shown.box) -> RoiEntry:
        corners = np.array([box[:2], np.add(box[:2], box[2:])]) - picture[:2]
        corners = corners * (stimulus.width, stimulus.height) / picture[2:]
        return RoiEntry(session=session.id, parent=trials[0].id, roi=Roi.still(name, "rectangle", corners))

    return [roi("original", (0, top, left, height)), roi("canvas", (left, top, width, height))]
