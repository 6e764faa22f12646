"""A video's sound, placed on the same clock as its frames."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gazekin.core.data.video_index import decode_packet, open_container, read_packets
from gazekin.core.data.video_times import usual_interval

_LEAD_IN = 0.3  # seconds decoded before a request, for the codec and the filter to settle
_JUMP = 0.1  # seconds by which the two clocks must part, between frames, to count as a break
_BLOCK = 150  # frames that share one straight line between the clocks


@dataclass(frozen=True)
class Sound:
    """Mono samples between -1 and 1, evenly spaced from `start`. Silent where nothing was recorded."""

    samples: np.ndarray
    rate: int
    start: float

    @property
    def times(self) -> np.ndarray:
        return self.start + np.arange(len(self.samples)) / self.rate


class SoundTrack:
    """The sound of one file, whose frames at `file_times` were captured at `times`."""

    def __init__(self, path: Path, file_times: np.ndarray, times: np.ndarray) -> None:
        self._container = open_container(path)
        self._stream = self._container.streams.audio[0]
        self._runs = _clock_runs(file_times, times)

    def close(self) -> None:
        self._container.close()

    def fill(self, samples: np.ndarray, start: float, rate: int) -> None:
        """Write this file's share of a stretch of sound into it."""
        for times, file_times in self._runs:
            first, last = np.clip(np.ceil((times[[0, -1]] - start) * rate), 0, len(samples)).astype(int)
            if first < last:
                wanted = np.interp(start + np.arange(first, last) / rate, times, file_times)
                decoded, begins = self._read(wanted[0], wanted[-1], rate)
                if len(decoded):
                    at = (wanted - begins) * rate
                    samples[first:last] = np.interp(at, np.arange(len(decoded)), decoded, left=0, right=0)

    def _read(self, start: float, end: float, rate: int) -> tuple[np.ndarray, float]:
        """Samples that cover a stretch of container time, and the time of the first."""
        import av

        stream, codec = self._stream, self._stream.codec_context
        if codec is None:
            return np.empty(0), start
        try:
            self._container.seek(max(0, int((start - _LEAD_IN) / stream.time_base)), stream=stream)
        except av.FFmpegError:
            self._container.seek(0, backward=False)
        graph, pieces = None, []
        for packet in read_packets(self._container, stream):
            frames = [frame for frame in decode_packet(codec, packet) if frame.pts is not None]
            for frame in frames:
                graph = graph or _resampler(frame, rate)
                graph.push(frame)
                pieces += _drain(graph)
            if frames and frames[-1].time > end + 0.05:
                break
        if graph is not None:
            graph.push(None)
            pieces += _drain(graph)
        if not pieces:
            return np.empty(0), start
        return np.concatenate([piece.to_ndarray()[0] for piece in pieces]), pieces[0].time


def _resampler(frame: Any, rate: int) -> Any:
    """A filter to mono at `rate` that pads or trims wherever the sound's own stamps jump."""
    import av.filter

    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_abuffer(
            sample_rate=frame.sample_rate,
            format=frame.format.name,
            layout=frame.layout.name,
            time_base=frame.time_base,
        ),
        graph.add("aresample", f"{rate}:async=1:min_hard_comp=0.02:rematrix_maxval=1"),
        graph.add("aformat", "sample_fmts=flt:channel_layouts=mono"),
        graph.add("abuffersink"),
    ).configure()
    return graph


def _drain(graph: Any) -> list[Any]:
    import av

    pieces = []
    try:
        while True:
            pieces.append(graph.pull())
    except (av.BlockingIOError, av.EOFError):
        return pieces


def _clock_runs(file_times: np.ndarray, times: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Knots of capture time against container time, for each unbroken run of frames.

    Capture stamps jitter, and following each one would make the sound flutter, so they are smoothed.
    """
    file_times = np.append(file_times, file_times[-1] + usual_interval(file_times))
    times = np.append(times, times[-1] + usual_interval(times))
    offsets = times - file_times
    if np.ptp(offsets) < 1e-4:
        return [(times[[0, -1]], file_times[[0, -1]])]
    runs = []
    for run in np.split(np.arange(len(times)), np.flatnonzero(np.abs(np.diff(offsets)) > _JUMP) + 1):
        if np.ptp(file_times[run]) > 0:
            blocks = np.array_split(run, max(1, len(run) // _BLOCK))
            knots = np.array([block[0] for block in blocks] + [run[-1]])
            smooth = [
                np.polyfit(file_times[block] - file_times[knot], offsets[block], 1)[1]
                for block, knot in zip([*blocks, blocks[-1]], knots, strict=True)
            ]
            runs.append((file_times[knots] + smooth, file_times[knots]))
    return runs
