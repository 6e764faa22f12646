"""Record live sources into a study, which is made if it is new."""

from __future__ import annotations

import argparse
import math
import queue
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from gazekin.app.terminal import complain, progress_bar
from gazekin.core.errors import GazekinError

if TYPE_CHECKING:
    from gazekin.core.recording.run import Run
    from gazekin.core.recording.source import Source
    from gazekin.core.store.study import Study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", type=Path, nargs="?", metavar="STUDY", help="the study's folder")
    add("--stream", nargs="+", action="extend", default=[], metavar="NAME", help="LSL streams, or NAME@HOST")
    add("--seconds", type=float, metavar="N", help="stop after this long; otherwise at Ctrl+C")
    add(
        "--profile",
        nargs=2,
        action="append",
        default=[],
        metavar=("STREAM", "PROFILE"),
        help="map a stream's channels",
    )
    add("--camera", action="append", default=[], metavar="DEVICE", help="a camera for scene video")
    add("--ego-camera", metavar="DEVICE", help="a camera on the head")
    add("--camera-size", type=int, nargs=2, metavar=("WIDTH", "HEIGHT"), help="what to ask the cameras for")
    add("--microphone", metavar="DEVICE")
    add("--replay", metavar="SESSION", help="rehearse, with one of the study's sessions as the source")
    add("--protocol", metavar="NAME_OR_FILE", help="a natural task; type its keys, each followed by Enter")
    add("--session", default="", metavar="NAME", help="the new session's name")
    for field in ("subject", "scenario", "condition"):
        add(f"--{field}", default="", help=f"the session's {field}")
    add("--list", action="store_true", help="only search for streams, cameras and microphones")
    add(
        "--publish",
        metavar="SESSION",
        help="record nothing, but send a session's streams to the network over LSL",
    )
    add("--recover", action="store_true", help="only store recordings that were cut short")


def run(arguments: argparse.Namespace) -> int:
    from gazekin.core.recording.protocols import Protocol, load_protocol
    from gazekin.core.recording.recorder import Details
    from gazekin.core.recording.run import Run
    from gazekin.core.store.study import Study, is_study

    if arguments.list:
        return _list()
    if arguments.study is None:
        raise GazekinError("Give the study's folder: gazekin record STUDY --stream NAME")
    if arguments.seconds is not None and not 0 < arguments.seconds < math.inf:
        raise GazekinError("--seconds must be above zero.")
    seconds = arguments.seconds or math.inf
    if arguments.publish:
        return _publish(Study(arguments.study), arguments.publish, seconds)
    failed = _recover(Study(arguments.study)) if arguments.recover or is_study(arguments.study) else 0
    if arguments.recover:
        return failed
    protocol = load_protocol(arguments.protocol) if arguments.protocol else Protocol()
    sources, study = _sources(arguments), Study.create(arguments.study)
    details = Details(arguments.session, arguments.subject, arguments.scenario, arguments.condition)
    with _interruption() as interrupted:
        started = Run(study, sources, protocol, details)
        try:
            _attend(started, seconds, interrupted)
        finally:  # also when the terminal has gone
            with progress_bar() as progress:
                session = started.recorder.finish(progress)
    for each in started.recorder.health:
        print(f"{each.name}: {each.samples:,} samples")
    for warning in session.devices[0].warnings:
        print(f"Note: {warning}")
    print(f'Stored "{session.name}" ({session.span[1] - session.span[0]:.1f} s) in {study.path}.')
    return complain(filter(None, [started.recorder.failure, *started.recorder.faults])) or failed


def _list() -> int:
    from gazekin.core.recording.capture import find_inputs
    from gazekin.core.recording.lsl import find_streams

    for each in find_inputs():
        print(f"{'--camera' if each.medium == 'video' else '--microphone'} {each.device}\t{each.title}")
    lines = [f"--stream {offer.name}\t{offer.summary}" for offer in find_streams()]
    print(*lines or ["No LSL stream answered."], sep="\n")
    return 0


def _recover(study: Study) -> int:
    from gazekin.core.recording.sealing import recover

    sessions, errors = recover(study)
    for session in sessions:
        print(f'Recovered "{session.name}" up to {session.span[1]:.1f} s.')
    return complain(errors)


def _publish(study: Study, name: str, seconds: float) -> int:
    from gazekin.core.recording.replay import publish

    deadline = time.monotonic() + seconds
    with _interruption() as interrupted:
        publish(
            study.session(name),
            lambda: time.monotonic() < deadline and not interrupted.is_set(),
            lambda names: print(f"Sending {', '.join(names)}. Ctrl+C stops.", flush=True),
        )
    return 0


def _sources(arguments: argparse.Namespace) -> list[Source]:
    from gazekin.core.recording import capture, lsl, replay
    from gazekin.core.store.study import Study

    profiles, size = dict(arguments.profile), tuple(arguments.camera_size or ()) or None
    if stray := profiles.keys() - set(arguments.stream):
        raise GazekinError(f'--profile names "{min(stray)}", which is not among the streams given.')
    sources: list[Source] = []
    if arguments.stream:
        offers = lsl.find_named(arguments.stream)
        sources += [lsl.LslSource(offer, profiles.get(name, "")) for name, offer in offers.items()]
    if arguments.replay:
        sources += replay.replay_sources(Study(arguments.study).session(arguments.replay))
    if arguments.ego_camera:
        sources.append(capture.Camera("egovideo", capture.Input("video", arguments.ego_camera), "ego", size))
    for device in arguments.camera:
        sources.append(capture.Camera("scene camera", capture.Input("video", device), "scene", size))
    if arguments.microphone:
        sources.append(capture.Microphone("microphone", capture.Input("audio", arguments.microphone)))
    if not sources:
        raise GazekinError(
            "Say what to record, such as --stream NAME. `gazekin record --list` shows what there is."
        )
    return sources


@contextmanager
def _interruption() -> Iterator[threading.Event]:
    """Ctrl+C, or a polite request to end, is the usual way to stop."""
    asked = threading.Event()
    before = {
        number: signal.signal(number, lambda *_: asked.set()) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _attend(run: Run, seconds: float, interrupted: threading.Event) -> None:
    """Show each step, pass on what is typed, and say when an alarm comes or goes."""
    recorder, said = run.recorder, list[str]()
    typed: queue.SimpleQueue[tuple[str, float]] = queue.SimpleQueue()
    print(f"Recording {', '.join(feed.source.name for feed in recorder.feeds)}. Ctrl+C stops.", flush=True)
    if run.natural:
        listed = ", ".join(f"{key} = {label}" for key, (_, label) in run.keys.items())
        print(f"Keys, each followed by Enter: {listed}. Enter alone goes on.", flush=True)
        threading.Thread(target=_read_lines, args=(run, typed), daemon=True).start()
    while run.step and recorder.now() - recorder.started_s < seconds:
        if run.onset is None:
            run.shown(recorder.now())
            if run.step.instruction:
                print(run.step.title, flush=True)
        if interrupted.wait(0.02) or recorder.failure:
            break
        if not typed.empty():
            key, moment = typed.get()
            if not key and run.step.waits:
                run.advance()
            elif key and not run.press(key, moment):
                print(f'"{key}" is none of the keys.', file=sys.stderr)
        due = (left := run.checkpoint_in_s) is not None and left <= 0
        if (alarms := recorder.alarms + ["A checkpoint is due."] * due) != said:
            said = alarms
            print(
                f"{recorder.now():.1f} s: {' '.join(alarms) or 'All is well again.'}",
                file=sys.stderr,
                flush=True,
            )


def _read_lines(run: Run, typed: queue.SimpleQueue[tuple[str, float]]) -> None:
    """Unbuffered, because a thread that waits inside Python's own buffer of the input keeps it from exiting."""
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as lines:
        for line in lines:
            typed.put((line.decode(sys.stdin.encoding, "replace").strip(), run.recorder.now()))
