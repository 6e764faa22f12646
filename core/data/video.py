"""A video as numbered frames, each with a time. It may be split over several files."""

from __future__ import annotations

import operator
import os
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.data import video_index, video_times
from gazekin.core.data.video_decoder import Decoder
from gazekin.core.data.video_sound import Sound, SoundTrack
from gazekin.core.errors import ReadError
from gazekin.core.progress import Progress, portion, silent

CACHE_BYTES = 130_000_000
_SOUND_CHUNK = 60  # seconds decoded at a time
_ROUNDING = 1e-6  # seconds; a frame's time still finds that frame after a trip through another clock


class Video:
    """Exact frames by number, counted from zero.

    `paths` is one file, or the parts in order. `times` are capture times in seconds: one array over all
    parts, or a list with an array for each. Without them, frames have their container's times and each
    part follows the one before. `index` is the `index` of an earlier Video of the same files; with it, no
    file is touched until a picture is needed.

    A Video pickles, and is safe to share between threads. A thread that reads a lot should take a `copy`.
    """

    _decoder: Decoder | None
    _track: SoundTrack | None
    _reformatter: Any
    _open_part: int
    _sound_part: int

    def __init__(
        self,
        paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        times: np.ndarray | Sequence[Any] | None = None,
        index: Mapping[str, np.ndarray] | None = None,
        *,
        cache_bytes: int = CACHE_BYTES,
        progress: Progress = silent,
    ) -> None:
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        self.paths = tuple(Path(path).absolute() for path in listed)
        if not self.paths:
            raise ValueError("A video needs at least one file")
        self.warnings: list[str] = []
        self._cache_bytes = cache_bytes
        count = len(self.paths)
        if index:
            self._files = video_index.unpack(index, count)
        else:
            self._files = [
                video_index.index_file(path, portion(progress, part / count, (part + 1) / count))
                for part, path in enumerate(self.paths)
            ]
        self.size = self._common_size()
        self._counts = np.array(index["counts"] if index else [len(file.times) for file in self._files])
        if times is None:
            self._counts = np.array([len(file.times) for file in self._files])
            stamps = video_times.joined([file.times for file in self._files])
        else:
            stamps = self._paired(times)
        self.times = self._increasing(stamps)
        self._firsts = np.cumsum(self._counts) - self._counts
        self._forget_readers()

    def _common_size(self) -> tuple[int, int]:
        first = self._files[0]
        for path, file in zip(self.paths, self._files, strict=True):
            if (file.width, file.height) != (first.width, first.height):
                problem = f"its picture size differs from that of {self.paths[0].name}"
                raise ReadError(path, problem, "Import the two as separate videos.")
        return first.width, first.height

    def _paired(self, times: Any) -> np.ndarray:
        """One stamp for each frame. What has no partner is left out, with a warning: nothing is stretched."""
        if len(times) and np.ndim(times[0]):
            groups = [([part], stamps) for part, stamps in zip(range(len(self.paths)), times, strict=True)]
        else:
            groups = [(list(range(len(self.paths))), times)]
        kept = []
        for parts, stamps in groups:
            counts = self._counts[parts]
            frames = int(counts.sum())
            if frames != len(stamps):
                self.warnings.append(
                    f"{self.paths[parts[0]].name} has {frames} frames but {len(stamps)} time stamps. "
                    f"The first {min(frames, len(stamps))} of each are used."
                )
            self._counts[parts] = np.clip(len(stamps) - (np.cumsum(counts) - counts), 0, counts)
            kept.append(np.asarray(stamps, np.float64)[:frames])
        return np.concatenate(kept)

    def _increasing(self, stamps: np.ndarray) -> np.ndarray:
        if not np.isfinite(stamps).any():
            raise ReadError(self.paths[0], "none of its frames has a time stamp", "Import the video alone.")
        times, mended = video_times.increasing(stamps)
        if mended:
            self.warnings.append(
                f"{self.paths[0].name}: {mended} of its frame times were missing, repeated or out of order, "
                "and were estimated from their neighbours."
            )
        times.flags.writeable = False
        return times

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        return f"Video({self.paths[0].name!r}, {len(self)} frames, {self.size[0]}×{self.size[1]})"

    @property
    def index(self) -> dict[str, np.ndarray]:
        """Plain one-dimensional arrays to save, and to pass back with `times` when reopening."""
        return {**video_index.pack(self._files), "counts": self._counts}

    @cached_property
    def rate(self) -> float:
        """Frames a second, going by the usual interval."""
        return 1 / video_times.usual_interval(self.times)

    @cached_property
    def ends(self) -> np.ndarray:
        """When each frame stops being on show."""
        return video_times.end_times(self.times)

    @property
    def duration(self) -> float:
        return float(self.ends[-1] - self.times[0])

    @property
    def gaps(self) -> np.ndarray:
        """Rows of start and end, for the stretches between frames that have no picture."""
        before = np.flatnonzero(self.ends[:-1] < self.times[1:])
        return np.column_stack([self.ends[before], self.times[before + 1]])

    @cached_property
    def player_times(self) -> np.ndarray:
        """The time that a media player shows for each frame, with the parts played one after another."""
        parts = zip(self._files, self._counts, strict=True)
        return video_times.joined([file.times[:count] - file.origin for file, count in parts if count])

    def index_at(self, time: float) -> int | None:
        """The frame on show at a time. None in a gap, and outside the video."""
        number = int(self.indices_at(np.asarray(time)))
        return number if number >= 0 else None

    def indices_at(self, times: np.ndarray) -> np.ndarray:
        """`index_at` for many times, with -1 for None."""
        times = times + _ROUNDING
        numbers = np.searchsorted(self.times, times, side="right") - 1
        return np.where(times < self.ends[numbers], numbers, -1)

    def locate(self, number: int) -> tuple[int, int]:
        """The part that holds a frame, and its number within that part."""
        number = operator.index(number)
        if not -len(self) <= number < len(self):
            raise IndexError(f"There is no frame {number}: the video has frames 0 to {len(self) - 1}")
        number %= len(self)
        part = int(np.searchsorted(self._firsts, number, side="right")) - 1
        return part, number - int(self._firsts[part])

    @cached_property
    def keyframes(self) -> np.ndarray:
        """The frames that decode with no others."""
        found = []
        for file, first, count in zip(self._files, self._firsts, self._counts, strict=True):
            numbers = file.frames[file.keys]
            found.append(first + numbers[(numbers >= 0) & (numbers < count)])
        return np.unique(np.concatenate(found))

    def cost(self, number: int) -> int:
        """How many frames would be decoded to get this one now."""
        part, within = self.locate(number)
        with self._lock:
            if self._decoder is not None and self._open_part == part:
                return self._decoder.cost(within)
        return self._files[part].cost(within)

    def frame(self, number: int, size: tuple[int, int] | None = None, pixels: str = "rgb24") -> np.ndarray:
        """A frame as height × width × 3 RGB bytes.

        `size` (width, height) scales it on the way, and `pixels` may be "gray" or "bgra": both are much
        faster than converting afterwards.
        """
        from av.video.reformatter import VideoReformatter

        part, within = self.locate(number)
        turns = self._files[part].turns
        width, height = (size or self.size)[:: -1 if turns % 2 else 1]
        with self._lock:
            picture = self._decoder_of(part).picture(within)
            self._reformatter = self._reformatter or VideoReformatter()
            converted = self._reformatter.reformat(picture, width, height, pixels, threads=1)
        array = np.rot90(converted.to_ndarray(), turns)
        return array.copy() if converted is picture else np.ascontiguousarray(array)

    def _decoder_of(self, part: int) -> Decoder:
        """One part is open at a time, so that memory and file handles do not grow with their number."""
        if self._decoder is None or self._open_part != part:
            self._close_decoder()
            self._decoder = Decoder(self.paths[part], self._files[part], self._cache_bytes)
            self._open_part = part
        return self._decoder

    @property
    def has_sound(self) -> bool:
        return any(file.has_sound for file in self._files)

    def sound(
        self,
        start: float | None = None,
        end: float | None = None,
        rate: int = 16_000,
        progress: Progress = silent,
    ) -> Sound:
        """Mono sound between two times on the clock of `times`; by default all of it."""
        start = float(self.times[0]) if start is None else start
        end = float(self.ends[-1]) if end is None else end
        samples = np.zeros(max(0, round((end - start) * rate)), np.float32)
        for first in range(0, len(samples), _SOUND_CHUNK * rate):
            progress(first / len(samples), f"Reading the sound of {self.paths[0].name}")
            self._fill_sound(samples[first : first + _SOUND_CHUNK * rate], start + first / rate, rate)
        return Sound(samples, rate, start)

    def _fill_sound(self, samples: np.ndarray, start: float, rate: int) -> None:
        for part, file in enumerate(self._files):
            times = self.times[self._firsts[part] :][: self._counts[part]]
            if not file.has_sound or not len(times):
                continue
            if times[0] < start + len(samples) / rate and times[-1] + 1 > start:
                with self._lock:
                    if self._track is None or self._sound_part != part:
                        self._close_track()
                        self._track = SoundTrack(self.paths[part], file.times[: len(times)], times)
                        self._sound_part = part
                    self._track.fill(samples, start, rate)

    def copy(self, cache_bytes: int | None = None) -> Video:
        """The same video with its own decoder, so that two readers do not undo each other's position."""
        twin = object.__new__(Video)
        twin.__setstate__(self.__getstate__())
        twin._cache_bytes = self._cache_bytes if cache_bytes is None else cache_bytes
        return twin

    def close(self) -> None:
        """Release the files and the cached frames. They are opened again if needed."""
        with self._lock:
            self._close_decoder()
            self._close_track()

    def __enter__(self) -> Video:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _close_decoder(self) -> None:
        if self._decoder is not None:
            self._decoder.close()
            self._decoder = None

    def _close_track(self) -> None:
        if self._track is not None:
            self._track.close()
            self._track = None

    def _forget_readers(self) -> None:
        self._lock = threading.Lock()
        self._decoder = self._track = self._reformatter = None
        self._open_part = self._sound_part = -1

    def __getstate__(self) -> dict[str, Any]:
        readers = ("_lock", "_decoder", "_track", "_reformatter")
        return {name: value for name, value in list(vars(self).items()) if name not in readers}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget_readers()
