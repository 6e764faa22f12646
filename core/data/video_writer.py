"""Write frames, each at its own time, and optional sound, as an H.264 MP4."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.errors import GazekinError

_TICK = Fraction(1, 90_000)


class VideoWriter:
    """Use in a `with` block. The file appears under its name only once it is complete.

    `size` is (width, height); an odd side grows by one pixel, as H.264 requires. `quality` is x264's CRF
    (lower is better) and `preset` its speed. With `sound_rate`, the file has a mono track fed by
    `write_sound`. A `live` file is written in place, in short fragments, so it still plays after a crash.
    """

    def __init__(
        self,
        path: str | Path,
        size: tuple[int, int],
        rate: float = 30,
        *,
        sound_rate: int | None = None,
        quality: int = 20,
        preset: str = "veryfast",
        keyframe_every: int = 30,
        live: bool = False,
    ) -> None:
        import av

        self.path = Path(path)
        self.frames = 0
        self._size, self._rate, self._live = size, rate, live
        self._working = self.path if live else self.path.with_name(self.path.name + ".part")
        self._last_tick, self._sound_samples, self._closed = -1, 0, False
        options = {"movie_timescale": str(_TICK.denominator)}
        codec_options = {"crf": str(quality), "preset": preset, "g": str(keyframe_every)}
        if live:
            options |= {"movflags": "empty_moov+delay_moov", "frag_duration": "400000", "flush_packets": "1"}
            codec_options["tune"] = "zerolatency"
        with self._reporting():
            self._container: Any = av.open(self._working, "w", "mp4", container_options=options)
        nominal = Fraction(rate).limit_denominator(1001)
        self._picture = self._container.add_stream("libx264", nominal, codec_options)
        codec = self._picture.codec_context
        codec.width, codec.height = (side + side % 2 for side in size)
        codec.pix_fmt = "yuv420p"
        # Threads that take a frame each work while the caller makes the next, but hold some frames back.
        codec.thread_type = "SLICE" if live else "FRAME"
        self._picture.time_base = codec.time_base = _TICK
        codec.colorspace = 6  # BT.601, as converted; players guess otherwise for HD
        self._sound = None
        if sound_rate:
            self._sound = self._container.add_stream("aac", sound_rate, {"aac_coder": "fast"}, layout="mono")

    def write(self, picture: np.ndarray, time: float | None = None, pixels: str = "rgb24") -> None:
        """Add a frame at `time` seconds from the file's start; by default, at the steady rate.

        `pixels` may also be "bgr24" or "bgra".
        """
        import av
        import cv2

        height, width = picture.shape[:2]
        if (width, height) != tuple(self._size):
            raise ValueError(f"The frame is {width}×{height}, but the video is {self._size}")
        if width % 2 or height % 2:
            picture = np.pad(picture, [(0, height % 2), (0, width % 2), (0, 0)], mode="edge")
        conversion = {"bgr24": cv2.COLOR_BGR2YUV_I420, "bgra": cv2.COLOR_BGRA2YUV_I420}
        planes: Any = cv2.cvtColor(picture, conversion.get(pixels, cv2.COLOR_RGB2YUV_I420))
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        seconds = self.frames / self._rate if time is None else time
        self._last_tick = max(round(seconds * _TICK.denominator), self._last_tick + 1)
        frame.pts, frame.time_base = self._last_tick, _TICK
        self._encode(self._picture, frame)
        self.frames += 1

    def write_sound(self, samples: np.ndarray) -> None:
        """Append mono samples between -1 and 1. The first is at time zero."""
        import av

        if self._sound is None:
            raise ValueError("This video was opened without a sound_rate")
        if len(samples):
            row = np.ascontiguousarray(samples, np.float32)[None]
            frame = av.AudioFrame.from_ndarray(row, format="fltp", layout="mono")
            rate = self._sound.codec_context.rate
            frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
            frame.pts = self._sound_samples
            self._sound_samples += len(samples)
            self._encode(self._sound, frame)

    def _encode(self, stream: Any, frame: Any) -> None:
        with self._reporting():
            for packet in stream.encode(frame):
                if stream is self._picture:  # with no length, a last frame is trimmed away on reading
                    packet.duration = round(_TICK.denominator / self._rate)
                self._container.mux(packet)

    def close(self) -> None:
        """Finish the file."""
        if self._closed:
            return
        self._closed = True
        try:
            if not self.frames:
                raise GazekinError(f"{self.path} was not written: there were no frames.")
            for stream in self._container.streams:
                self._encode(stream, None)
            with self._reporting():
                self._container.close()
                self._working.replace(self.path)
        except BaseException:
            self._abandon()
            raise

    def _abandon(self) -> None:
        import av

        self._closed = True
        with contextlib.suppress(av.FFmpegError):
            self._container.close()
        if not self._live:
            self._working.unlink(missing_ok=True)

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise GazekinError(
                f"{self.path} cannot be written ({error.strerror}). Check the folder and its free space."
            ) from error

    def __enter__(self) -> VideoWriter:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None or (self._live and self.frames):
            self.close()
        else:
            self._abandon()
