"""What a journal holds, as a recording. The live view and the stored session both come from here."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gazekin.core.data.recording import Recording, Showing, VideoSource
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import Tier
from gazekin.core.data.video import Video
from gazekin.core.errors import GazekinError
from gazekin.core.formats.draft import Draft
from gazekin.core.progress import silent
from gazekin.core.recording import clocks
from gazekin.core.recording.channels import add_streams
from gazekin.core.recording.journal import (
    Connected,
    Corrected,
    Ended,
    Journal,
    Marked,
    Marker,
    Note,
    Shown,
    of_type,
)
from gazekin.core.recording.pointer import MOUSE_GAZE
from gazekin.core.store.surfaces import LIVE_FORMAT

ALARMS, TARGETS = "alarms", "targets"
TASK, SUB_TASK, INSTRUCTIONS, SYNC, CHECKPOINTS = (
    "task",
    "sub-task",
    "instructions",
    "sync markers",
    "checkpoints",
)
_LIVE_BYTES = 4_000_000  # of one source; a very wide or fast one is shown for a shorter time
_IRREGULAR_HZ = 500  # the rate that the live view allows for where none is stated


def assemble(journal: Journal, recent: tuple[float, float] | None = None) -> Recording:
    """All of it or, for the live view, the samples between two times, without videos."""
    notes, begun = list(journal.notes), journal.begun
    draft = Draft(journal.folder, LIVE_FORMAT, silent, zero=0.0, screen=begun.screen)
    parts = of_type(notes, Connected)
    corrections = defaultdict(list)
    for note in of_type(notes, Corrected):
        corrections[note.part].append((note.stamp, note.offset))
    reader = _Reader(journal, draft, of_type(notes, Marker), corrections, recent)
    for name, alike in _sources(parts):
        reader.add(name, alike)
    ended = next(iter(of_type(notes, Ended)), None)
    end = recent[1] if recent else ended.time if ended else _last_moment(draft, notes)
    tiers = [*draft.tiers, *_marks(of_type(notes, Marked), end, begun.coder)]
    shown = shown_intervals(notes, end)
    if targets := [(each.time, until, each.label) for each, until in shown if each.target]:
        tiers.append(Tier.of(TARGETS, *zip(*targets, strict=True)))
    mouse = any(part.source == MOUSE_GAZE for part in parts)
    replayed = sorted({part.description.replays for part in parts} - {""})
    remarks = [
        *["The mouse stood in for gaze: no eye was tracked."] * mouse,
        *(f"A rehearsal: its data was replayed from {name}." for name in replayed),
        *(() if recent else _trouble(tiers, ended, end)),
    ]
    return Recording(
        MOUSE_GAZE if mouse else "recorder",
        journal.folder,
        LIVE_FORMAT,
        tuple(draft.streams),
        tuple(draft.videos),
        tuple(tiers),
        tuple(
            Showing(each.time, until, each.stimulus, journal.study_path / each.file, each.box, each.label)
            for each, until in shown
            if each.stimulus
        ),
        draft.lens,
        draft.screen,
        begun.epoch_ns,
        begun.zero,
        begun.subject,
        begun.scenario,
        begun.condition,
        simulated=mouse or bool(replayed),
        warnings=tuple(dict.fromkeys([*remarks, *draft.warnings])),
    )


def shown_intervals(notes: Sequence[Note], end: float) -> list[tuple[Shown, float]]:
    """Everything that was on the participant's screen, with when it went."""
    shown = of_type(notes, Shown)
    ends = [*(each.time for each in shown[1:]), end]
    return [(each, until) for each, until in zip(shown, ends, strict=False) if until > each.time]


def _sources(parts: list[Connected]) -> Iterator[tuple[str, list[Connected]]]:
    """A source's connections are joined, unless it came back with other channels."""
    grouped: dict[tuple[object, ...], list[Connected]] = defaultdict(list)
    for part in parts:
        grouped[part.source, part.description.channels, part.description.text].append(part)
    return ((alike[0].source, alike) for alike in grouped.values())


class _Reader:
    def __init__(
        self,
        journal: Journal,
        draft: Draft,
        markers: list[Marker],
        corrections: dict[int, list[tuple[float, float]]],
        recent: tuple[float, float] | None,
    ) -> None:
        self._journal, self._draft, self._markers = journal, draft, markers
        self._corrections, self._recent = corrections, recent

    def add(self, name: str, parts: list[Connected]) -> None:
        description, before = parts[0].description, self._count()
        if description.text:
            self._add_markers(name, parts)
        elif not description.film:
            self._add_samples(name, parts)
        elif not self._recent:
            self._add_video(name, parts)
        if not self._recent and self._count() > before:
            self._add_clock(name, parts)
        elif not self._recent and not description.text:
            self._draft.warnings.append(f"{name} sent nothing.")

    def _count(self) -> int:
        return len(self._draft.streams) + len(self._draft.videos) + len(self._draft.tiers)

    def _times(self, part: Connected, stamps: np.ndarray, arrivals: np.ndarray) -> np.ndarray:
        measured = np.array(self._corrections[part.part]).reshape(-1, 2)
        times = clocks.by_corrections(stamps, arrivals, measured)
        if times is None:
            times = clocks.by_arrival(stamps, arrivals)
            if len(stamps) and (len(measured) or not part.description.film):
                self._draft.warnings.append(
                    f"The clock of {part.source} could not be measured, or its stamps are not on that clock. "
                    "Its samples were placed by when they arrived, so they are late by the time that takes."
                )
        return times - self._journal.begun.zero

    def _add_markers(self, name: str, parts: list[Connected]) -> None:
        times, texts = [], []
        for part in parts:
            own = [marker for marker in self._markers if marker.part == part.part]
            stamps, arrivals = np.array([(each.stamp, each.arrival) for each in own]).reshape(-1, 2).T
            times.append(self._times(part, stamps, arrivals))
            texts += [marker.text for marker in own]
        self._draft.add_tier(name, np.concatenate(times), None, texts)

    def _add_samples(self, name: str, parts: list[Connected]) -> None:
        description, recent = parts[0].description, self._recent
        last = int((recent[1] - recent[0]) * (description.rate_hz or _IRREGULAR_HZ)) + 2 if recent else None
        last = last and min(last, _LIVE_BYTES // description.row.itemsize)
        tables = [self._journal.rows(part, last) for part in (parts[-3:] if recent else parts)]
        pairs = zip(parts[-len(tables) :], tables, strict=True)
        times = np.concatenate([self._times(part, rows["stamp"], rows["arrival"]) for part, rows in pairs])
        values = np.concatenate([rows["values"] for rows in tables])
        del tables, pairs
        if (
            recent
        ):  # a stream that stopped long ago keeps its last samples, and with them its place in the view
            first = max(min(int(np.argmax(np.r_[times >= recent[0], True])), len(times) - 2), 0)
            times, values = times[first:], values[first:]
        if len(times):
            add_streams(self._draft, name, description, times, values)

    def _add_video(self, name: str, parts: list[Connected]) -> None:
        """After a kill, the last stamps may have no frame yet, and the last file may hold nothing."""
        paths, times = [], []
        for part in parts:
            rows, path = self._journal.rows(part), self._journal.study_path / part.video
            try:
                with Video(path) as video:
                    count = min(len(video), len(rows))
            except (GazekinError, OSError):
                count = 0
            if count:
                paths.append(path)
                times.append(self._times(part, rows["stamp"], rows["arrival"])[:count])
            if len(rows) - count > part.description.rate_hz:
                self._draft.warnings.append(
                    f"{len(rows) - count} frames of {name} are missing from {path.name}."
                )
        if paths and (film := parts[0].description.film):
            self._draft.videos.append(VideoSource(name, film.role, tuple(paths), tuple(times)))

    def _add_clock(self, name: str, parts: list[Connected]) -> None:
        """The offsets as they were measured, from the source's clock to the recording machine's."""
        measured = np.array([pair for part in parts for pair in self._corrections[part.part]]).reshape(-1, 2)
        if measured[:, 1].any():
            times, rows = np.unique(measured.sum(axis=1) - self._journal.begun.zero, return_index=True)
            stream = Stream(f"{name} clock", "signal", times, measured[rows, 1:], ("offset",), ("s",))
            taken = self._draft.find(stream.name)
            self._draft.add(replace(stream, name=f"{stream.name} {parts[0].part}") if taken else stream)


def _last_moment(draft: Draft, notes: list[Note]) -> float:
    times = [note.time for note in notes if isinstance(note, Marked | Shown)]
    times += [float(stream.times[-1]) for stream in draft.streams]
    times += [float(video.times[-1][-1]) for video in draft.videos if video.times is not None]
    return max(times, default=0.0)


def _marks(marks: list[Marked], end: float, coder: str) -> Iterator[Tier]:
    """Tasks are the experimenter's coding, which can be corrected later. What was still running ends at `end`."""
    rows: dict[str, list[list]] = defaultdict(list)
    running: dict[tuple[str, str], list] = {}
    for mark in marks:
        if mark.edge != "end":
            rows[mark.tier].append(
                [mark.time, mark.time if mark.edge == "point" else max(end, mark.time), mark.label]
            )
            running[mark.tier, mark.label] = rows[mark.tier][-1]
        elif row := running.pop((mark.tier, mark.label), None):
            row[1] = max(mark.time, row[0])
    for name, listed in rows.items():
        yield Tier.of(name, *zip(*listed, strict=True), coder=coder if name in (TASK, SUB_TASK) else "")


def _trouble(tiers: list[Tier], ended: Ended | None, end: float) -> Iterator[str]:
    if ended is None:
        yield f"The recording was cut short, and was recovered up to {end:.1f} s."
    elif ended.reason:
        yield ended.reason
    for tier in (tier for tier in tiers if tier.name == ALARMS):
        for label in dict.fromkeys(tier.labels):
            starts = tier.starts[tier.labels == label]
            times = "once, at" if len(starts) == 1 else f"{len(starts)} times, first at"
            yield f'Alarm "{label}" was raised {times} {starts[0]:.1f} s.'
