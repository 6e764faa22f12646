"""Putting recordings into a study."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gazekin.core.data.picture import picture_size
from gazekin.core.data.player_clock import PlayerClock
from gazekin.core.data.recording import Recording, Showing
from gazekin.core.data.stream import OVERVIEW_BLOCK, Stream
from gazekin.core.data.tier import EYE_TIERS, Tier
from gazekin.core.data.video import Video
from gazekin.core.errors import Conflict, GazekinError, ReadError
from gazekin.core.paths import written_whole
from gazekin.core.progress import Progress, portion, silent
from gazekin.core.store import files
from gazekin.core.store.entries import (
    MAX_RECORDING_S,
    MAX_SESSIONS,
    Device,
    SessionEntry,
    Stimulus,
    StreamEntry,
    TierEntry,
    Trial,
    VideoEntry,
)
from gazekin.core.store.log import Edit
from gazekin.core.store.session import Session
from gazekin.core.store.study import Study
from gazekin.core.store.tiers import annotations_of

_OVERVIEW_FROM = 1000 * OVERVIEW_BLOCK  # samples; a shorter stream's overview is quicker made than read


@dataclass(frozen=True)
class _Staged:
    """A recording whose arrays are on disk, but not yet in the catalogue."""

    recording: Recording
    device: Device
    file: str
    videos: tuple[VideoEntry, ...]


def add_recordings(
    study: Study,
    recordings: Sequence[Recording],
    session: Session | str | None = None,
    *,
    subject: str = "",
    scenario: str = "",
    condition: str = "",
    progress: Progress = silent,
) -> list[Session]:
    """Add recordings in one edit, and return the sessions that gained any. What is there already is skipped.

    Each becomes a session, unless `session` is given: that one, or a new one of that name, takes them all.
    If anything fails, the study is unchanged.
    """
    count = study.query("SELECT count(*) FROM entries WHERE kind = 'session' AND removed IS NULL")[0][0]
    if session is None and count + len(recordings) > MAX_SESSIONS:
        raise GazekinError(f"A study holds at most {MAX_SESSIONS:,} sessions. Start another for the rest.")
    staged: dict[str, _Staged] = {}
    written: list[str] = []
    sessions = []
    try:
        for number, recording in enumerate(recordings):
            stage = portion(progress, number / len(recordings), (number + 1) / len(recordings))
            stage(0, f"Storing {recording.name}")
            fingerprint = _fingerprint(study, recording)
            if fingerprint not in staged and not study.find(Device, "fingerprint", fingerprint):
                staged[fingerprint] = _stage(study, recording, fingerprint, written, stage)
        shown = {
            (trial.stimulus, trial.picture) for item in staged.values() for trial in item.recording.trials
        }
        pictures = {key: _copied(study, *key, written) for key in sorted(shown, key=str)}
        details = {"subject": subject, "scenario": scenario, "condition": condition}
        names = [item.recording.name for item in staged.values()]
        with study.edit(f"Import {names[0] if len(names) == 1 else 'recordings'}") as edit:
            # Only now is the study ours alone: another program may have imported or erased meanwhile.
            if not all((study.path / file).exists() for file in written):
                raise Conflict("A subject was erased during this import, which undid it. Import again.")
            stimuli = {key: _stimulus(study, picture) for key, picture in pictures.items()}
            edit.put(*(each for each in stimuli.values() if study.stimuli.get(each.id) != each))
            for fingerprint, item in staged.items():
                if not study.find(Device, "fingerprint", fingerprint):
                    sessions.append(_session_for(study, edit, item.recording, session, details))
                    _enter(edit, sessions[-1], item, stimuli)
    except BaseException:
        _drop_unused(study, written)  # Ctrl-C may have come just after the commit
        raise
    if len(sessions) < len(staged):
        _drop_unused(study, written)
    return list(dict.fromkeys(sessions))


def _drop_unused(study: Study, written: list[str]) -> None:
    for file in set(written) - files.in_use(study) if written else ():
        (study.path / file).unlink(missing_ok=True)


def add_stimulus(study: Study, name: str, picture: Path) -> Stimulus:
    """Copy a picture into the study. Trials that only named it so far now show it."""
    copied = _copied(study, name, picture, [])
    with study.edit(f"Add the picture {name}") as edit:
        stimulus = _stimulus(study, copied)
        edit.put(stimulus)
    return stimulus


def rewrite_arrays(study: Study, device: Device, file: str, recordings: Sequence[Recording]) -> bool:
    """Write a device's file of arrays again, if one of the recordings is the one that it was imported from."""
    for recording in recordings:
        if _fingerprint(study, recording) == device.fingerprint:
            staged = _stage(study, recording, device.fingerprint, [], silent)
            (study.path / staged.file).replace(files.inside(study.path, file))
            study.memo.clear()
            return True
    return False


def _fingerprint(study: Study, recording: Recording) -> str:
    """From the content, so that a recording is known again wherever its files are."""
    digest = hashlib.sha256(recording.name.encode(errors="replace"))
    for stream in recording.streams:
        digest.update(np.ascontiguousarray(stream.times).data)
        for first in range(0, len(stream), 65_536):
            digest.update(stream.values[first : first + 65_536].tobytes())
    for tier in recording.tiers:
        digest.update(tier.starts.tobytes() + tier.ends.tobytes() + tier.xy.tobytes())
        digest.update(repr((tier.name, tier.coder, tier.labels.tolist())).encode())
    media = [path for video in recording.videos for path in video.paths]
    for path in [*media, *(trial.picture for trial in recording.trials[:1] if trial.picture)]:
        digest.update(files.link_to(study.path, path).fingerprint.encode())
    return digest.hexdigest()[:32]


def _stage(
    study: Study, recording: Recording, fingerprint: str, written: list[str], progress: Progress
) -> _Staged:
    groups = {f"stream{number}": _arrays(stream) for number, stream in enumerate(recording.streams)}
    spans = [(stream.times[0], stream.times[-1]) for stream in recording.streams if len(stream)]
    warnings = list(recording.warnings)
    for number, source in enumerate(recording.videos):
        video = Video(source.paths, source.times, progress=progress)
        offset = source.offset_s if source.times is None else 0.0
        groups[f"video{number}"] = {**video.index, "capture_times": video.times + offset}
        spans.append((video.times[0] + offset, video.ends[-1] + offset))
        warnings += [warning for warning in video.warnings if warning not in warnings]
    if not spans:  # beside samples, a message from the calibration minutes earlier must not stretch the span
        spans += [(tier.starts[0], tier.ends.max()) for tier in recording.tiers if len(tier)]
        spans += [(trial.start, trial.end) for trial in recording.trials]
    start, end = (min(span[0] for span in spans), max(span[1] for span in spans)) if spans else (0, 0)
    if end - start > MAX_RECORDING_S:
        problem = f"it lasts {(end - start) / 86_400:,.0f} days, and the limit is {MAX_RECORDING_S // 86_400}"
        raise ReadError(recording.source, problem, "Check the unit of its times, or split it.")
    file = files.write_arrays(study.path, groups) if groups else ""
    written += [file] if file else []
    device = Device(
        name=recording.name,
        format=recording.format,
        source=files.relative_to(study.path, recording.source),
        fingerprint=fingerprint,
        start=float(start),
        end=float(end),
        epoch_ns=recording.epoch_ns,
        zero_s=recording.zero_s,
        lens=recording.lens,
        screen=recording.screen,
        simulated=recording.simulated,
        warnings=tuple(warnings),
        private=dict(recording.private),
    )
    videos = tuple(
        VideoEntry(
            name=source.name,
            role=source.role,
            parts=tuple(files.link_to(study.path, path) for path in source.paths),
            file=file,
            group=f"video{number}",
        )
        for number, source in enumerate(recording.videos)
    )
    return _Staged(recording, device, file, videos)


def _arrays(stream: Stream) -> dict[str, np.ndarray]:
    arrays = {"times": stream.times, "values": stream.values}
    return arrays | ({"overview": stream.overview} if len(stream) >= _OVERVIEW_FROM else {})


def _copied(study: Study, name: str, picture: Path | None, written: list[str]) -> Stimulus:
    """A new stimulus, with its picture in the study."""
    if picture is None:
        return Stimulus(name=name)
    width, height = picture_size(picture)
    file = f"stimuli/{hashlib.sha256(picture.read_bytes()).hexdigest()[:32]}{picture.suffix.lower()}"
    if not (study.path / file).exists():
        with written_whole(study.path / file) as partial:
            shutil.copyfile(picture, partial)
        written.append(file)
    return Stimulus(name=name, file=file, width=width, height=height)


def _stimulus(study: Study, new: Stimulus) -> Stimulus:
    """The study's stimulus of that name and picture, or else the new one. A name alone matches any picture."""
    namesakes = [stimulus for stimulus in study.entries(Stimulus) if stimulus.name == new.name]
    if not new.file:
        return namesakes[0] if namesakes else new
    return replace(new, id=next((each.id for each in namesakes if each.file in (new.file, "")), new.id))


def _session_for(
    study: Study, edit: Edit, recording: Recording, wanted: Session | str | None, details: dict[str, str]
) -> Session:
    if isinstance(wanted, Session):
        entry = wanted.entry
    else:
        named = study.find(SessionEntry, "name", wanted) if wanted else None
        entry = (
            Session(study, named).entry
            if named
            else SessionEntry(name=study.free_name(wanted or recording.name))
        )
    filled = {key: given or getattr(entry, key) or getattr(recording, key) for key, given in details.items()}
    edit.put(replace(entry, **filled))
    return Session(study, entry.id)


def _enter(
    edit: Edit, session: Session, item: _Staged, stimuli: dict[tuple[str, Path | None], Stimulus]
) -> None:
    recording, tiers = item.recording, item.recording.tiers
    device = replace(item.device, session=session.id, clock=session.starting_clock(item.device))
    tier_device = device
    if recording.player_time and session.devices:
        tier_device, tiers = _on_the_video(session, tiers)
        device = replace(device, start=tier_device.start, end=tier_device.start, clock=tier_device.clock)
    edit.add([device])
    edit.add(replace(video, session=session.id, parent=device.id) for video in item.videos)
    edit.add(
        _stream_entry(device, item.file, number, stream) for number, stream in enumerate(recording.streams)
    )
    edit.add(_trial(device, trial, stimuli[trial.stimulus, trial.picture]) for trial in recording.trials)
    for tier in tiers:
        recorded = not tier.coder and bool(recording.streams or tier.name.startswith(EYE_TIERS))
        entry = TierEntry(
            session=session.id, parent=tier_device.id, name=tier.name, coder=tier.coder, recorded=recorded
        )
        edit.add([entry, *annotations_of(tier, entry)])


def _on_the_video(session: Session, tiers: tuple[Tier, ...]) -> tuple[Device, tuple[Tier, ...]]:
    """Tiers that were coded in a media player, on the clock of the device whose video was played."""
    device = session.main_device
    played = session.entries(VideoEntry, device.id)
    if not played:
        return device, tiers
    player = PlayerClock(session.video(played[0]))
    return device, tuple(
        tier.retimed(*map(device.clock.to_device, player.to_capture(tier.starts, tier.ends)))
        for tier in tiers
    )


def _stream_entry(device: Device, file: str, number: int, stream: Stream) -> StreamEntry:
    return StreamEntry(
        session=device.session,
        parent=device.id,
        name=stream.name,
        kind=stream.kind,
        file=file,
        group=f"stream{number}",
        channels=stream.channels,
        units=stream.units,
        frame=stream.frame,
        samples=len(stream),
        skeleton=stream.skeleton,
    )


def _trial(device: Device, shown: Showing, stimulus: Stimulus) -> Trial:
    return Trial(
        session=device.session,
        parent=device.id,
        start=float(shown.start),
        end=float(shown.end),
        stimulus=stimulus.id,
        box=shown.box,
        condition=shown.condition,
    )
