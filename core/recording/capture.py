"""Cameras and microphones, through FFmpeg's capture devices."""

from __future__ import annotations

import os
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from gazekin.core.data.recording import VideoRole
from gazekin.core.recording.source import Channel, Chunk, Description, Film, Source, SourceLost

Medium = Literal["video", "audio"]

SOUND_RATE = 48_000
_BLOCK = SOUND_RATE // 10
_WAVE_SIZE = (256, 64)
_ALSA_SETTINGS = Path("/usr/share/alsa")
_DRIVERS = {"win32": ("dshow", "dshow"), "darwin": ("avfoundation", "avfoundation")}
_SPELLINGS = {"dshow": ("video={}", "audio={}"), "avfoundation": ("{}:none", "none:{}")}


@dataclass(frozen=True)
class Input:
    """A capture device as FFmpeg names it. Without a `driver` it is this system's usual one."""

    medium: Medium
    device: str
    title: str = ""
    driver: str = ""


def find_inputs() -> list[Input]:
    import av

    found = []
    for medium in ("video", "audio"):
        with suppress(av.FFmpegError, ValueError):  # no such driver, or nothing plugged in
            found += [
                Input(medium, each.name, each.description or each.name)
                for each in av.enumerate_input_devices(_usual_driver(medium))
                if (medium in each.media_types or not each.media_types) and _is_hardware(medium, each.name)
            ]
    return found


def _is_hardware(medium: Medium, device: str) -> bool:
    """ALSA also lists its converters and sound servers, which PyAV's own build of it cannot load."""
    return _usual_driver(medium) != "alsa" or device.startswith("plughw:")


def _usual_driver(medium: Medium) -> str:
    if _ALSA_SETTINGS.is_dir():  # PyAV's own ALSA looks for them where it was built
        os.environ.setdefault("ALSA_CONFIG_DIR", str(_ALSA_SETTINGS))
    return _DRIVERS.get(sys.platform, ("v4l2", "alsa"))[medium == "audio"]


def picture_chunk(stamp: float, picture: np.ndarray) -> Chunk:
    return Chunk(np.array([stamp]), _digest(picture[::8]), picture)


def _digest(content: np.ndarray) -> np.ndarray:
    """A value that changes with the content, which is how a frozen camera or a muted microphone is noticed."""
    return np.array([[zlib.crc32(content.tobytes()) % 2**24]])


class _Captured(Source):
    """Stamps are the driver's own, and are placed by when the frames arrive."""

    def __init__(self, name: str, device: Input) -> None:
        self.name, self._input = name, device
        self._container: Any = None
        self._frames: Iterator[Any] = iter(())

    def offset(self) -> None:
        return None

    def close(self) -> None:
        self._frames = iter(())
        if self._container:
            self._container.close()
            self._container = None

    def _connect(self, options: dict[str, str]) -> Any:
        import av

        medium = self._input.medium
        driver = self._input.driver or _usual_driver(medium)
        address = _SPELLINGS.get(driver, ("{}", "{}"))[medium == "audio"].format(self._input.device)
        if driver == "avfoundation":  # its default of 29.97 is one that few cameras take
            options = {"framerate": "30", **options}
        try:
            self._container = av.open(address, format=driver, container_options=options)
            stream = getattr(self._container.streams, medium)[0]
        except (av.FFmpegError, ValueError, IndexError) as error:
            self.close()
            raise SourceLost(
                f"{self.name} ({self._input.device}) cannot be opened: {getattr(error, 'strerror', error)}. "
                "Check that it is plugged in, and that no other program is using it."
            ) from error
        self._frames = self._container.decode(stream)
        return stream

    def _next_frame(self) -> Any:
        import av

        try:
            return next(self._frames)
        except (av.error.BlockingIOError, av.error.InvalidDataError):  # none yet, or a spoilt one
            time.sleep(0.002)
            self._frames = self._container.decode(**{self._input.medium: 0})
            return None
        except (av.FFmpegError, StopIteration) as error:
            raise SourceLost(f"{self.name} has gone.") from error


class Camera(_Captured):
    def __init__(
        self, name: str, device: Input, role: VideoRole, size: tuple[int, int] | None = None
    ) -> None:
        super().__init__(name, device)
        self._role, self._size = role, size

    def open(self) -> Description:
        """A camera that returns keeps its first size, since the parts of a video must match."""
        stream = self._connect({"video_size": "{}x{}".format(*self._size)} if self._size else {})
        self._size = self._size or (stream.width, stream.height)
        rate = float(stream.average_rate or stream.guessed_rate or 30)
        return Description((Channel("picture"),), rate, "camera", film=Film(self._role, self._size))

    def read(self) -> Chunk | None:
        if (frame := self._next_frame()) is None or self._size is None:
            return None
        width, height = self._size
        picture = frame.to_ndarray(width=width, height=height, format="rgb24")
        return picture_chunk(np.nan if frame.time is None else frame.time, picture)


class Microphone(_Captured):
    """Stored as a small video of its waveform, so that it plays, and is matched, like any video's sound."""

    def open(self) -> Description:
        import av

        self._connect({})
        self._blocks = av.AudioResampler("flt", "mono", SOUND_RATE)
        self._waiting = np.empty(0, np.float32)
        film = Film("scene", _WAVE_SIZE, SOUND_RATE)
        return Description((Channel("sound"),), SOUND_RATE / _BLOCK, "microphone", film=film)

    def read(self) -> Chunk | None:
        while len(self._waiting) < _BLOCK:
            if (frame := self._next_frame()) is None:
                return None
            self._heard_until = np.nan if frame.time is None else frame.time + frame.samples / frame.rate
            pieces = [piece.to_ndarray()[0] for piece in self._blocks.resample(frame)]
            self._waiting = np.concatenate([self._waiting, *pieces])
        waited = len(self._waiting) / SOUND_RATE
        sound, self._waiting = self._waiting[:_BLOCK], self._waiting[_BLOCK:]
        return Chunk(np.array([self._heard_until - waited]), _digest(sound), _waveform(sound), sound, waited)


def _waveform(sound: np.ndarray) -> np.ndarray:
    width, height = _WAVE_SIZE
    peaks = np.abs(sound[: len(sound) // width * width]).reshape(width, -1).max(axis=1)
    inside = np.abs(np.linspace(-1, 1, height))[:, None] <= np.maximum(np.sqrt(peaks), 0.02)
    return np.where(inside[..., None], (61, 190, 150), (15, 17, 20)).astype(np.uint8)
