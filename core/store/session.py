"""One subject in one scenario, as recorded by any number of devices. Every time here is session time."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from gazekin.core.data.clock import ClockMap
from gazekin.core.data.geometry import Lens, Screen
from gazekin.core.data.stream import Stream
from gazekin.core.data.tier import EYE_TIERS, Tier
from gazekin.core.data.video import Video
from gazekin.core.errors import GazekinError
from gazekin.core.store import files
from gazekin.core.store.entries import (
    Annotation,
    Device,
    Entry,
    SessionEntry,
    StreamEntry,
    TierEntry,
    Trial,
    VideoEntry,
)
from gazekin.core.store.tiers import annotations_of, stored_tier

if TYPE_CHECKING:
    from gazekin.core.store.study import Study

T = TypeVar("T")
E = TypeVar("E", bound=Entry)
Named = TypeVar("Named", StreamEntry, VideoEntry, TierEntry)


@dataclass(frozen=True)
class Session:
    """A handle: what it returns follows the study's edits, and is kept until one of them changes it."""

    study: Study
    id: str

    def __repr__(self) -> str:
        return f"Session({self.name!r})"

    def entries(self, entry_type: type[E], parent: str | None = None) -> list[E]:
        return self.study.entries(entry_type, self.id, parent)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, kept until anything that it read from the study has changed."""
        return self.study.cached((self.id, key), compute)

    # What it is

    @property
    def exists(self) -> bool:
        return bool(self.entries(SessionEntry))

    @property
    def entry(self) -> SessionEntry:
        if not (found := self.entries(SessionEntry)):
            raise GazekinError("This session has been removed from the study.")
        return found[0]

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def subject(self) -> str:
        return self.entry.subject

    @property
    def scenario(self) -> str:
        return self.entry.scenario

    @property
    def condition(self) -> str:
        return self.entry.condition

    @property
    def simulated(self) -> bool:
        return any(device.simulated for device in self.devices)

    def describe(self, **fields: str) -> None:
        """Set the name, subject, scenario, condition or notes."""
        with self.study.edit("Edit a session's details") as edit:
            if (name := fields.get("name", self.name)) != self.name and self.study.free_name(name) != name:
                raise GazekinError(f'Another session is named "{name}" already.')
            if not name.strip():
                raise GazekinError("A session needs a name.")
            edit.change(self.entry, **fields)

    # Devices and clocks

    @property
    def devices(self) -> list[Device]:
        return self.entries(Device)

    def device_of(self, entry: Entry) -> Device:
        """The device whose clock a stream, video, tier or trial is on."""
        for device in self.devices:
            if device.id == entry.parent:
                return device
        raise GazekinError("That recording has been removed from this session.")

    @property
    def main_device(self) -> Device:
        """What annotations are made against: the egovideo's device, else another video's, else the gaze's."""
        videos = sorted(self.entries(VideoEntry), key=lambda video: video.role != "ego")
        return self.device_of(videos[0]) if videos else self.gaze_device or self.devices[0]

    @property
    def gaze_device(self) -> Device | None:
        entry = self._gaze_entry()
        return self.device_of(entry) if entry else None

    @property
    def span(self) -> tuple[float, float]:
        """The first and last moment of any device."""
        return span_of(self.devices)

    @property
    def opening_time(self) -> float:
        """A moment to show first: when the egovideo and the gaze have both begun, if they overlap."""
        video, gaze = self.egovideo, self.gaze
        if video is not None and gaze and video.times[0] < gaze.times[-1] and gaze.times[0] < video.times[-1]:
            return float(video.times[np.searchsorted(video.times, gaze.times[0])])
        return self.span[0]

    def starting_clock(self, device: Device) -> ClockMap:
        """Where a device that joins goes at first: by the time of day where that overlaps, else at zero."""
        for other in self.devices:
            if device.epoch_ns is not None and other.epoch_ns is not None:
                ahead = (device.epoch_ns - other.epoch_ns) / 1e9
                if device.start + ahead < other.end and device.end + ahead > other.start:
                    return ClockMap.linear(float(other.clock.to_session(ahead)), method="timestamps")
        return ClockMap()

    def clock_of(self, entry: StreamEntry | VideoEntry | TierEntry | Trial) -> ClockMap:
        """Its device's clock, less the gaze delay for what the eye tracker measured."""
        device = self.device_of(entry)
        if device.gaze_delay_s and _from_the_eyes(entry):
            return device.clock.shifted(-device.gaze_delay_s, device.clock.method)
        return device.clock

    def _by_name(self, entry_type: type[Named], tell_apart: Callable[[Named], str]) -> dict[str, Named]:
        def compute() -> dict[str, Named]:
            named: dict[str, Named] = {}
            for entry in self.entries(entry_type):
                name = entry.name if entry.name not in named else f"{entry.name} ({tell_apart(entry)})"
                named[name if name not in named else f"{name} {len(named)}"] = entry
            return named

        return self.cached(("names", entry_type.KIND), compute)

    # Streams and videos

    @property
    def stream_entries(self) -> dict[str, StreamEntry]:
        """By name. Where two devices use one name, the later has its device's name added."""
        return self._by_name(StreamEntry, lambda entry: self.device_of(entry).name)

    @property
    def streams(self) -> Mapping[str, Stream]:
        """By name, each read when it is first used. Gaze comes with its correction applied."""
        return _Lazy(
            self.stream_entries, lambda name: self.cached(("stream", name), lambda: self._stream(name))
        )

    def streams_of(self, kind: str) -> list[Stream]:
        return [self.streams[name] for name, entry in self.stream_entries.items() if entry.kind == kind]

    def recorded(self, entry: StreamEntry) -> Stream:
        """A stream as it was imported: on its device's clock, and uncorrected."""

        def read() -> Stream:
            arrays = files.read_arrays(self.study.path, entry.file, entry.group)
            layout = entry.channels, entry.units, entry.frame, entry.skeleton
            return Stream(
                entry.name, entry.kind, arrays["times"], arrays["values"], *layout, arrays.get("overview")
            )

        return self.cached(("recorded", entry.id), read)

    def _stream(self, name: str) -> Stream:
        entry = self.stream_entries[name]
        stream, correction = self.recorded(entry), self.device_of(entry).correction
        if correction and entry.kind == "gaze":
            values = stream.values.copy()
            values[:, :2] += correction.at(stream.times)
            stream = stream.with_values(values)
        return replace(stream, name=name, times=self.clock_of(entry).to_session(stream.times))

    def _gaze_entry(self) -> StreamEntry | None:
        found = [entry for entry in self.stream_entries.values() if entry.kind == "gaze"]
        return min(found, key=lambda entry: entry.name != "gaze", default=None)

    @property
    def gaze(self) -> Stream | None:
        """The gaze that is analysed, in the unit it was recorded in."""
        wanted = self._gaze_entry()
        return next(
            (self.streams[name] for name, entry in self.stream_entries.items() if entry == wanted), None
        )

    @property
    def screen(self) -> Screen | None:
        """The recording's own screen, completed by the study's where it lacks the size or distance."""
        own, study = (
            next((device.screen for device in self.devices if device.screen), None),
            self.study.screen,
        )
        if own is None or own.measured or study is None:
            return own or study
        sizes = {
            name: getattr(own, name) or getattr(study, name)
            for name in ("width_mm", "height_mm", "distance_mm")
        }
        return replace(own, **sizes)

    @property
    def lens(self) -> Lens | None:
        """The camera of the glasses."""
        devices = (self.gaze_device, self.main_device) if self.devices else ()
        return next((device.lens for device in devices if device and device.lens), None)

    @property
    def video_entries(self) -> dict[str, VideoEntry]:
        return self._by_name(VideoEntry, lambda entry: self.device_of(entry).name)

    @property
    def videos(self) -> Mapping[str, Video]:
        """By name, with `times` in session time. They open even when their files have moved."""
        return _Lazy(self.video_entries, lambda name: self.video(self.video_entries[name]))

    def video(self, entry: VideoEntry) -> Video:
        def opened() -> Video:
            index = files.read_arrays(self.study.path, entry.file, entry.group)
            times = self.clock_of(entry).to_session(index.pop("capture_times"))
            return Video([files.linked_file(self.study.path, part) for part in entry.parts], times, index)

        return self.cached(("video", entry), opened)

    @property
    def egovideo(self) -> Video | None:
        return next((self.video(entry) for entry in self.entries(VideoEntry) if entry.role == "ego"), None)

    # Trials

    @property
    def trials(self) -> list[Trial]:
        """In order, in session time, each with the box where its stimulus was shown if that can be known."""

        def placed(trial: Trial) -> Trial:
            start, end = self.clock_of(trial).to_session((trial.start, trial.end)).tolist()
            screen, stimulus = self.device_of(trial).screen, self.study.stimuli[trial.stimulus]
            width, height = screen.size if screen else (stimulus.width, stimulus.height)
            box = trial.box or ((0.0, 0.0, float(width), float(height)) if width else None)
            return replace(trial, start=start, end=end, box=box)

        return self.cached("trials", lambda: sorted(map(placed, self.entries(Trial)), key=lambda t: t.start))

    def trial_at(self, time: float) -> Trial | None:
        return next((trial for trial in reversed(self.trials) if trial.start <= time < trial.end), None)

    # Tiers

    @property
    def tier_entries(self) -> dict[str, TierEntry]:
        """By name. Where two coders use one name, the later has the coder added: "task (Ann)"."""
        return self._by_name(TierEntry, lambda entry: entry.coder or self.device_of(entry).name)

    @property
    def tiers(self) -> Mapping[str, Tier]:
        self.study.keep_current()
        return _Lazy(self.tier_entries, lambda name: self.tier(self.tier_entries[name]))

    def tier(self, entry: TierEntry) -> Tier:
        def in_session_time() -> Tier:
            tier, clock = stored_tier(self.study, entry), self.clock_of(entry)
            if (correction := self.device_of(entry).correction) and _from_the_eyes(entry):
                tier = replace(tier, xy=tier.xy + correction.at(tier.starts))
            return tier.retimed(clock.to_session(tier.starts), clock.to_session(tier.ends))

        return self.cached(("tier", entry), in_session_time)

    def tier_for(self, name: str, coder: str | None = None) -> TierEntry:
        """The tier of that name, or that coder's tier of that name. It is made if there is none."""
        with self.study.edit("Add a tier") as edit:
            named = self.tier_entries
            theirs = (entry for entry in named.values() if (entry.name, entry.coder) == (name, coder))
            entry = named.get(name) if coder is None else next(theirs, None)
            if entry is None:
                if not name.strip():
                    raise GazekinError("A tier needs a name.")
                coder = self.study.coder if coder is None else coder
                entry = TierEntry(session=self.entry.id, parent=self.main_device.id, name=name, coder=coder)
                edit.put(entry)
        return entry

    def annotate(
        self,
        tier: str,
        start: float,
        end: float,
        label: str = "",
        comment: str = "",
        coder: str | None = None,
    ) -> str:
        """Add an interval, or a point when `end` equals `start`. Returns its id, once it is on disk."""
        with self.study.edit(f"Annotate {label or tier}") as edit:
            entry = self.tier_for(tier, coder)
            first, last = self.clock_of(entry).to_device((start, end)).tolist()
            annotation = Annotation(
                session=self.id,
                parent=entry.id,
                start=first,
                end=last,
                label=str(label),
                comment=str(comment),
            )
            edit.add([annotation])
        return annotation.id

    def annotate_all(self, tier: Tier) -> None:
        """Add many annotations in one edit, to the tier with this one's name and coder."""
        with self.study.edit(f"Annotate {tier.name}") as edit:
            entry = self.tier_for(tier.name, tier.coder or None)
            clock = self.clock_of(entry)
            edit.add(
                annotations_of(tier.retimed(clock.to_device(tier.starts), clock.to_device(tier.ends)), entry)
            )

    def change_annotation(self, annotation_id: str, **fields: Any) -> None:
        """Set an annotation's start, end, label or comment."""
        with self.study.edit("Change an annotation") as edit:
            if (annotation := self.study.get(Annotation, annotation_id)) is None:
                raise GazekinError("This annotation has been removed.")
            clock = self.clock_of(
                next(tier for tier in self.entries(TierEntry) if tier.id == annotation.parent)
            )
            times = {key: float(clock.to_device(fields[key])) for key in ("start", "end") if key in fields}
            edit.change(annotation, **(fields | times))

    def remove_annotations(self, *annotation_ids: str) -> None:
        with self.study.edit(
            "Delete annotations" if len(annotation_ids) > 1 else "Delete an annotation"
        ) as edit:
            edit.remove(*annotation_ids)


def span_of(devices: list[Device]) -> tuple[float, float]:
    starts = [float(device.clock.to_session(device.start)) for device in devices]
    ends = [float(device.clock.to_session(device.end)) for device in devices]
    return min(starts, default=0.0), max(ends, default=0.0)


def _from_the_eyes(entry: Entry) -> bool:
    if isinstance(entry, StreamEntry):
        return entry.kind in ("gaze", "eye_rays") or entry.name == "pupil"
    return isinstance(entry, TierEntry) and entry.recorded and entry.name.startswith(EYE_TIERS)


class _Lazy(Mapping[str, T]):
    """A mapping that loads a value only when it is asked for."""

    def __init__(self, names: Mapping[str, Any], load: Callable[[str], T]) -> None:
        self._names, self._load = names, load

    def __getitem__(self, name: str) -> T:
        return self._load(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<{', '.join(self._names)}>"
